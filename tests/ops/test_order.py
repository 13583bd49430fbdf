"""Sorting, ranks, counts and updates against NumPy, on values full of ties and specials."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glab
from tests.oracle import LAYOUTS, check

SPECIAL = {
    "float32": [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 3e38, -3e38, 1, 1 + 2**-23],
    "int32": [2**31 - 1, -(2**31), 2**31 - 2, 0, -1],
    "uint8": [0, 255],
}
# A few shapes, one on each side of each change of method, so that shaders serve many examples.
SHAPES = [("float32", (3, 9)), ("float32", (2, 29)), ("int32", (1, 130)), ("uint8", (2, 65))]
each_shape = pytest.mark.parametrize(("dtype", "shape"), SHAPES)
examples = given(
    seed=st.integers(0, 2**32), spread=st.sampled_from([2, 20, 250]), odd=st.booleans()
)
briefly = settings(max_examples=12)


def values(dtype, shape, seed, spread, odd):
    rng = np.random.default_rng(seed)
    plain = rng.integers(0, spread, shape) - (0 if dtype == "uint8" else spread // 2)
    return np.where(
        odd & (rng.random(shape) < 0.2), rng.choice(SPECIAL[dtype], shape), plain
    ).astype(dtype)


def placed(x):
    return glab.asarray(x, layout=LAYOUTS[x.size % len(LAYOUTS)])


@each_shape
@briefly
@examples
def test_sorting_is_stable_with_nan_last(dtype, shape, seed, spread, odd):
    x = values(dtype, shape, seed, spread, odd)
    check(glab.sort(placed(x)), np.sort(x), rtol=0)
    check(glab.argsort(placed(x)), np.argsort(x, stable=True))
    backwards = shape[1] - 1 - np.argsort(x[:, ::-1], stable=True)[:, ::-1]
    check(glab.argsort(placed(x), descending=True), backwards)
    table = np.sort(x[0])
    for side in ("left", "right"):
        check(glab.searchsorted(table, placed(x), side=side), np.searchsorted(table, x, side))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@each_shape
@briefly
@examples
def test_ranks(dtype, shape, seed, spread, odd):
    x = values(dtype, shape, seed, spread, odd)
    q = np.random.default_rng(seed).random(2)
    check(glab.median(placed(x), 1), np.median(x.astype(float), 1))
    check(glab.nanmedian(placed(x), 1), np.nanmedian(x.astype(float), 1))
    check(glab.quantile(placed(x), q, 1, method="lower"), np.quantile(x, q, 1, method="lower"), 0)
    x = values(dtype, shape, seed, spread, False)
    check(glab.quantile(placed(x), q, 1), np.quantile(x, q, 1), atol=1e-4)


@each_shape
@settings(max_examples=3)
@examples
def test_distinct_values_and_masks(dtype, shape, seed, spread, odd):
    x = values(dtype, shape, seed, spread, odd)
    t = placed(x)
    for part, wanted in zip(glab.unique_all(t), np.unique_all(x), strict=True):
        check(part, wanted, rtol=0)
    check(t[t > 0], x[x > 0], rtol=0)


@pytest.mark.parametrize("dtype", ["float32", "int32", "uint8"])
@pytest.mark.parametrize("bins", [10, 1100])
@briefly
@examples
def test_counts(dtype, bins, seed, spread, odd):
    x = values(dtype, (600,), seed, spread, odd)
    span, weights = (-spread / 3, spread / 2), np.float32(np.arange(600) % 7 / 4)
    check(glab.histogram(placed(x), bins, span)[0], np.histogram(x, bins, span)[0])
    if dtype == "int32":
        places = x % bins
        check(glab.bincount(places, weights, bins), np.bincount(places, weights, bins), rtol=0)
    elif dtype == "float32":
        x = np.random.default_rng(seed).normal(size=600).astype(dtype)
        counts, edges = glab.histogram(placed(x), bins)
        check(edges, np.histogram(x, bins)[1], atol=1e-6)
        check(counts, np.histogram(x, edges.numpy())[0])


UPDATES = {"add": np.add, "multiply": np.multiply, "min": np.minimum, "max": np.maximum}


@pytest.mark.parametrize("op", ["set", *UPDATES])
@pytest.mark.parametrize("count", [5, 150])
@briefly
@given(seed=st.integers(0, 2**32))
def test_updates_at_indices_that_repeat(op, count, seed):
    rng = np.random.default_rng(seed)
    x, new = rng.integers(-9, 9, (40, 2), "int32"), rng.integers(-3, 4, (count, 2), "int32")
    rows = rng.integers(-40, 40, count)
    result = getattr(placed(x).at[glab.asarray(rows)], op)(new)
    x.__setitem__(rows, new) if op == "set" else UPDATES[op].at(x, rows, new)
    check(result, x)


X = np.arange(60, dtype="float32").reshape(3, 4, 5)
S = np.s_
KEYS = [
    S[1], S[-1, 2, -2], S[:, 1:-1], S[..., ::-2], S[None, 2:0:-1, None, 1], S[5:], S[...], S[()],
    S[[0, 2], :, [1, 1]], S[1, [3, 0]], X % 7 < 2, X[..., 0] > 22, S[:, X[0] > 11],
    S[X[..., 0] > 22, 1],
]  # fmt: skip


@pytest.mark.parametrize("number", range(len(KEYS)))
def test_updates_by_any_index(number):
    key, expected = KEYS[number], X.copy()
    new = -np.arange(X[key].size, dtype="float32").reshape(X[key].shape)
    expected[key] = new
    expected[key] += 0.5

    def update(t):
        return t.at[key].set(new).at[key].add(0.5)

    t = glab.asarray(X, layout=LAYOUTS[number % 5])
    result = (glab.fuse(update) if number % 2 else update)(t)
    check(result, expected, rtol=0)
    assert (result.layout, t.tolist()) == (t.layout, X.tolist())
