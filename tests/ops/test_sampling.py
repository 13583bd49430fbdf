"""Taps, in `image.sample` and in kernels, against interpolation worked out in NumPy."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glab
from glab import image
from tests.oracle import LAYOUTS, check, sample

MODES = ["edge", "wrap", "reflect", "symmetric", "constant"]
BORDER = 24


def interpolated(x, positions, method="bilinear", mode="edge"):
    """The first axes of `x`, padded by NumPy far enough for these positions."""
    n = len(positions)
    padded = np.pad(x.astype(float), [(BORDER, BORDER)] * n + [(0, 0)] * (x.ndim - n), mode)
    at = np.broadcast_arrays(*(np.asarray(p, float) + BORDER for p in positions))
    if method == "nearest":
        return padded[tuple(np.floor(p + 0.5).astype(int) for p in at)].astype(x.dtype)
    total = 0
    for corner in itertools.product((0, 1), repeat=n):
        index = tuple(np.floor(p).astype(int) + k for p, k in zip(at, corner, strict=True))
        weight = np.prod([1 - abs(p - i) for p, i in zip(at, index, strict=True)], axis=0)
        total = total + padded[index] * weight.reshape(weight.shape + (1,) * (x.ndim - n))
    return total


def positions(shape, seed):
    return (np.round(sample(shape, seed=seed) * 40) / 8 + 1 / 16).astype("f4")


@pytest.mark.parametrize("method", ["bilinear", "nearest"])
@pytest.mark.parametrize("mode", MODES)
def test_every_mode_of_an_image_and_a_table(method, mode):
    x, at = sample((4, 5, 3)), [positions((6, 1), 1), positions((7,), 2), positions((6, 7), 3)]
    for count in (2, 3):
        result = image.sample(x, *at[:count], method=method, mode=mode)
        check(result, interpolated(x, at[:count], method, mode), atol=1e-5)


@settings(max_examples=20)
@given(
    st.lists(st.integers(1, 6), min_size=2, max_size=4),
    st.sampled_from(LAYOUTS),
    st.sampled_from(MODES),
    st.sampled_from([(), (5,), (2, 3)]),
)
def test_any_shape_and_layout_of_image(shape, layout, mode, grid):
    x, count = sample(tuple(shape)), 3 if len(shape) == 4 else 2
    at = [positions(grid, seed) for seed in range(count)]
    result = image.sample(glab.asarray(x, layout=layout), *at, mode=mode)
    check(result, interpolated(x, at, mode=mode), atol=1e-5)


def test_special_values_stay_where_they_are():
    x = np.array([[1, np.inf], [np.nan, 4]], "f4")
    result = image.sample(x, [0, 1, -np.inf, np.nan, 0], [0, np.inf, 1, 0, 0.5])
    check(result, np.array([1, 4, np.inf, np.nan, np.inf]))


def test_a_tap_reads_its_corners():
    tap = glab.fuse(lambda x, at: image.sample(x, at, 1.5))
    corners = {(row, column) for row in (2, 3) for column in (1, 2)}
    assert tap.reads((1,), sample((4, 4)), np.array([0.0, 2.5])) == (corners, {(1,)})


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
@pytest.mark.parametrize("channels", [3, 4])
def test_a_kernel_returns_whole_pixels_and_takes_taps(layout, channels):
    body = """// do not discard
        return x_sample(float(i) + 0.25, float(j) - light_sample(0.5, 1.0)) + x_pixel(i, j + 1);"""
    x, light = sample((5, 6, channels)), np.array([[0, 1], [2, 2]], "int32")
    rows, columns = np.indices((5, 6))
    expected = interpolated(x, [rows + 0.25, columns - 1.5]) + interpolated(x, [rows, columns + 1])
    check(
        glab.kernel(body, "i j")(x=glab.asarray(x, layout=layout), light=light), expected, atol=1e-5
    )


def test_mistaken_taps_are_named():
    with pytest.raises(ValueError, match="'bilinear' or 'nearest'"):
        image.sample(sample((2, 2)), 0, 0, method="cubic")
    with pytest.raises(ValueError, match=r"a table is .* not \(2, 2\)"):
        image.sample(sample((2, 2)), 0, 0, 0)
    with pytest.raises(ValueError, match="up to 4 channels"):
        glab.kernel("return x_pixel(i).r;", "i j")(x=sample((2, 5)))
