"""`glab.shading` against NumPy and Python's own integers."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glab
from glab import shading

A, B = np.random.default_rng(0).normal(size=(2, 4, 5, 3)).astype(np.float32)
T = np.clip((A + 1) / 3, 0, 1)
MATRIX = np.eye(4) + np.random.default_rng(1).random((4, 4)) / 9
MOVED = np.dstack([A, np.ones((4, 5))]) @ MATRIX.T
CASES = {
    "mix": ((A, B, 0.25), 0.75 * A + 0.25 * B),
    "smoothstep": ((-1, 2, A), 3 * T**2 - 2 * T**3),
    "fract": ((A,), A % 1),
    "dot": ((A, B), np.vecdot(A, B)),
    "length": ((A,), np.linalg.norm(A, axis=-1)),
    "normalize": ((A,), A / np.linalg.norm(A, axis=-1, keepdims=True)),
    "cross": ((A, B), np.cross(A, B)),
    "reflect": ((A, [0, 0, 1]), A * [1, 1, -1]),
    "transform": ((MATRIX, A), MOVED[..., :3] / MOVED[..., 3:]),
    "luma": ((A,), A @ [0.2126, 0.7152, 0.0722]),
    "rgba": ((A, B[..., 0]), np.dstack([A, B[..., 0]])),
    "shift": ((A, -1, 7, "wrap"), np.roll(A, (1, -7), (0, 1))),
}


@pytest.mark.parametrize("name", CASES)
def test_it_agrees_with_numpy(name):
    arguments, expected = CASES[name]
    np.testing.assert_allclose(getattr(shading, name)(*arguments).numpy(), expected, atol=1e-5)


def hashed(*keys):
    x = 0
    for key in keys:
        x = (x + key + 0x3C6EF372) % 2**32
        x = (x ^ x >> 16) * 0x7FEB352D % 2**32
        x = (x ^ x >> 15) * 0x846CA68B % 2**32
        x ^= x >> 16
    return (x >> 8) / 2**24


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.integers(-(2**31), 2**31 - 1), min_size=1, max_size=3))
def test_a_hash_has_exactly_these_bits(keys):
    assert shading.hash(*keys).item() == hashed(*keys)


def test_hashes_of_neighbours_are_even_and_unrelated():
    values = shading.hash(*shading.grid(glab.zeros((200, 200)))).numpy()
    assert abs(np.histogram(values, 10, (0, 1))[0] - 4000).max() < 250
    for other in (np.roll(values, 1, 0), np.roll(values, 1, 1), values.T):
        assert abs(np.corrcoef(values.ravel(), other.ravel())[0, 1]) < 0.02


def test_noise_eases_between_hashes():
    across = [0.84375 * hashed(y, 3) + 0.15625 * hashed(y, 4) for y in (-1, 0)]
    assert shading.noise(-0.5, 3.25).item() == pytest.approx(np.mean(across), abs=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: shading.cross([1, 2], [3, 4]), "last axis of 3"),
        (lambda: shading.luma(A[..., 0]), "3 or 4 channels"),
        (lambda: shading.shift(A, 0.5, 0), r"image\.sample"),
        (lambda: shading.rgba(A[..., :2]), "1, 3 or 4 channels"),
        (lambda: shading.look_up(A, B), "a table of shape"),
        (shading.hash, "a key or more"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(glab.GlabError, match=message):
        call()
