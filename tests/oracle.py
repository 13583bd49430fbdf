"""NumPy as the reference: sample data, and a comparison that knows glab's narrowing."""

import math

import numpy as np

import glab

DTYPES = ["float32", "float16", "int32", "uint8", "bool"]
LAYOUTS = [
    "dense",
    "packed",
    "unpacked",
    "dhwc4",
    glab.Layout("... (h i) w -> texel=(w ... h) lane=i", i=3),
]


def sample(shape, dtype="float32", seed=0):
    rng = np.random.default_rng([seed, *shape])
    if dtype == "bool":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.startswith("float"):
        return np.asarray(rng.uniform(-2, 2, shape), dtype)
    return np.asarray(rng.integers(0 if dtype == "uint8" else -100, 200, shape), dtype)


def counting(*shape, dtype="int32"):
    return np.arange(math.prod(shape), dtype=dtype).reshape(shape)


def narrowed(array):
    array = np.asarray(array)
    if array.dtype.name in DTYPES:
        return array.astype(array.dtype.name)
    return array.astype("float32" if array.dtype.kind == "f" else "int32")


def check(tensor, expected, rtol=1e-5, atol=0.0, note=""):
    """The values, shape and dtype are NumPy's, and the texture's padding is zero."""
    expected = narrowed(expected)
    assert (tensor.shape, tensor.dtype) == (expected.shape, expected.dtype), note
    texels = tensor.texels()
    values = tensor.placement.unpack(texels)
    if expected.dtype.kind == "f":
        rtol = max(rtol, 2e-3) if rtol and expected.dtype == "float16" else rtol
        np.testing.assert_allclose(values, expected, rtol=rtol, atol=atol, err_msg=note)
    else:
        np.testing.assert_array_equal(values, expected, err_msg=note)
    np.testing.assert_array_equal(texels, tensor.placement.pack(values), err_msg=f"padding {note}")
