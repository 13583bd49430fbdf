"""NumPy's own functions on tensors, and trips to the CPU."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import glab
from glab.errors import DeviceError, GlabError, TraceError
from tests.oracle import check, sample

X = sample((6, 8))


def life(grid):
    around = sum(np.roll(grid, (i, j), (0, 1)) for i in (-1, 0, 1) for j in (-1, 0, 1)) - grid
    return np.where((around == 3) | ((around == 2) & (grid == 1)), 1, 0)


def mixed(x):
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, 1, mode="edge"), (3, 3))
    parts = [np.median(windows, axis=(2, 3)), np.cumsum(x, axis=1)]
    parts.append(np.subtract.outer(np.add.reduce(x, 1), np.linalg.norm(x, axis=0)))
    flat = np.reshape(np.stack(parts), (3, -1), order="C") * np.ndim(x) + np.shape(x)[0]
    return np.concatenate([flat, np.zeros_like(flat)]) - np.std(x, None, None, None, 1)


@pytest.mark.parametrize(("function", "x"), [(life, np.int32(X > 0)), (mixed, X)])
def test_a_numpy_function_can_be_fused_as_it_is(function, x):
    t, fused = glab.asarray(x), glab.fuse(function)
    with glab.no_readback():
        results = [fused(t), fused(t), fused.freeze(t)(t)]
    for result in results:
        check(result, function(x), atol=1e-5)


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (np.linalg.inv, r"no numpy\.linalg\.inv"),
        (np.fft.fft, r"no numpy\.fft\.fft"),
        (lambda x: np.stack([x, x], casting="no"), r"arguments of numpy\.stack.*casting"),
        (np.asarray, r"numpy\.asarray, use glab's"),
        (np.unique, "depends on the data"),
        (lambda x: x[x > 0], r"x\.at\[mask\]"),
        (lambda x: np.bincount(x[0].astype(int)), "minlength="),
    ],
)
def test_what_cannot_be_fused_is_named(function, words):
    with pytest.raises(TraceError, match=words):
        glab.fuse(lambda x: function(x))(glab.eye(2))


@pytest.mark.parametrize(
    "call",
    [
        "where(t > 0, t, 0)",
        " stack([t, t])",
        " sort(t)",
        " argsort(t)",
        " cumsum(t)",
        " round(t, 1)",
        " take(t, [1])",
        "repeat(t, 2)",
        " swapaxes(t, 0, 1)",
        " median(t, 0)",
        " dot(t, t.T)",
        " nonzero(t)[0]",
        " copy(t)",
        "diagonal(t)",
        " cumprod(a=t)",
    ],
)
def test_on_real_tensors_numpy_returns_arrays_and_the_trip_is_seen(call):
    names, device = {"np": np, "t": glab.asarray(X)}, glab.default_device()
    before, result = device.readbacks, eval(f"np.{call.strip()}", names)
    assert type(result) is np.ndarray
    assert device.readbacks > before
    np.testing.assert_array_equal(result, eval(f"np.{call.strip()}", {"np": np, "t": X}))
    with glab.no_readback(allow=1), pytest.raises(DeviceError, match="read back"):
        eval(f"np.{call.strip()}", names)


def test_matplotlib_reads_back_once():
    t, device = glab.asarray(X.ravel()), glab.default_device()
    before, counts = device.readbacks, Figure().subplots().hist(t)[0]
    assert device.readbacks == before + 1
    assert counts.tolist() == np.histogram(X)[0].tolist()


def test_a_torch_parameter_is_detached():
    class Parameter:
        """What glab uses of torch's, which refuses to be an array while it needs a gradient."""

        dtype = "torch.float32"

        def __init__(self, requires_grad=True):
            self.requires_grad = requires_grad

        def detach(self):
            return Parameter(False)

        def cpu(self):
            return self

        def numpy(self, *args, **kwargs):
            assert not self.requires_grad
            return X

        __array__ = numpy

    check(glab.asarray(Parameter()), X)


def test_a_star_import_leaves_pythons_own_names():
    assert not {"random", "copy", "array", "divmod"} & set(glab.__all__)


@pytest.mark.parametrize(
    ("case", "kind", "words"),
    [
        ("glab.einsum('ij,jk', t, t)", ValueError, "'j' has the sizes 3 and 2"),
        ("glab.einsum('ijk', t)", ValueError, "rank 2"),
        ("glab.einsum('ij->k', t)", ValueError, "labels"),
        ("glab.einsum('ii', t)", ValueError, "sizes"),
        ("glab.split(t, 2, 1)", ValueError, "array_split"),
        ("glab.sort(t, 2)", IndexError, "axis 2"),
        ("glab.searchsorted(t, 1)", ValueError, "vector"),
        ("glab.percentile(t, 101)", ValueError, "0 to 100"),
        ("glab.quantile(t, t[0] / 1)", ValueError, "0 to 1"),
        ("glab.histogram(t / 0)", ValueError, "not finite"),
        ("glab.histogram(t, [2, 1])", ValueError, "monotonically"),
        ("glab.histogram(t, 'auto')", TypeError, "give a number"),
        ("glab.bincount(t[0] - 1)", ValueError, "negative"),
        ("glab.bincount(t[0] + 2**30)", MemoryError, "limit"),
        ("glab.fuse(glab.bincount)(t[1], None, 4)", ValueError, "minlength"),
        ("glab.nanargmax(t * np.nan)", ValueError, "all NaN"),
        ("glab.linalg.norm(t, 2)", TypeError, "singular values"),
        ("glab.convolve(t, t)", ValueError, "conv2d"),
        ("t.at[2].set(0)", IndexError, "index 2"),
        ("t.at[t[1]].add(1)", IndexError, "out of range"),
        ("t.at[0].set([1, 2])", ValueError, r"\(2,\) do not fit the \(3,\)"),
        ("t.at[0].add(0.5)", TypeError, "gives floats"),
        ("t.at[0].set(np.nan)", OverflowError, "nan"),
        ("t.at[t[0] > 0].set(1)", IndexError, "mask"),
        ("glab.random.default_rng(-1)", ValueError, "seed"),
        ("glab.random.randint(3, 3)", ValueError, "less than"),
        ("glab.random.randint(0, 300, 2, 'uint8')", OverflowError, "299"),
        ("glab.random.normal(0, -1)", ValueError, "negative"),
        ("glab.random.normal(t, size=2)", ValueError, "broadcast"),
        ("glab.random.choice(2, p=[0.5, 0.7])", ValueError, "sum to 1"),
        ("glab.random.shuffle(t)", TypeError, "permutation"),
        ("glab.random.beta", AttributeError, "leaves out beta"),
    ],
)
def test_bad_input_names_the_cause(case, kind, words):
    t = glab.arange(6).reshape(2, 3)  # noqa: F841
    with pytest.raises(kind, match=words) as caught:
        eval(case)
    assert isinstance(caught.value, GlabError)
