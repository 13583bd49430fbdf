import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

import glab
from glab import nn
from glab.errors import GlabValueError
from tests.oracle import check, sample


def pairs(least, most):
    return st.tuples(st.integers(least, most), st.integers(least, most))


def test_a_transposed_convolution_of_ones_is_even():
    y = nn.conv2d_transpose(glab.ones((1, 144, 256, 3)), glab.ones((2, 2, 1, 3)), 2, "same")
    np.testing.assert_array_equal(y.numpy(), np.full((1, 288, 512, 1), 3))


def test_average_pooling_leaves_out_explicit_padding():
    y = nn.avg_pool(glab.ones((1, 3, 3, 2)), 2, 1, ((0, 1), (1, 1)))
    np.testing.assert_array_equal(y.numpy(), np.ones((1, 3, 4, 2)))


@settings(max_examples=12)
@given(pairs(1, 3), pairs(1, 3), st.tuples(pairs(0, 2), pairs(0, 2)), st.integers(1, 3))
def test_groups_and_explicit_padding(window, strides, padding, groups):
    x, w = sample((4, 5, 2 * groups)), sample((*window, 2, 3 * groups))
    windows = sliding_window_view(np.pad(x, [*padding, (0, 0)]), window, (0, 1))
    windows = windows[:: strides[0], :: strides[1]]
    runs = zip(np.split(windows, groups, 2), np.split(w, groups, 3), strict=True)
    expected = np.concatenate([np.einsum("hwcij,ijco->hwo", *run) for run in runs], -1)
    check(nn.conv2d(x, w, strides, padding, groups=groups), expected, atol=1e-5)


@settings(max_examples=12)
@given(pairs(1, 4), pairs(1, 3), st.tuples(pairs(0, 1), pairs(0, 1)))
def test_a_transposed_convolution_scatters(window, strides, padding):
    x, w = sample((3, 4, 2)), sample((*window, 3, 2))
    sides = [(n - 1) * s + max(k, s) for n, s, k in zip(x.shape, strides, window, strict=False)]
    whole = np.zeros((*sides, 3))
    for i, j in np.ndindex(3, 4):
        whole[i * strides[0] :, j * strides[1] :][: window[0], : window[1]] += w @ x[i, j]
    kept = tuple(
        slice(before, n - after) for n, (before, after) in zip(sides, padding, strict=True)
    )
    check(nn.conv2d_transpose(x, w, strides, padding), whole[kept], atol=1e-5)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda x: nn.conv2d(x, np.ones((1, 1, 2, 3)), groups=2), "groups must divide"),
        (lambda x: nn.conv2d(x, np.ones((1, 1, 4, 4)), groups=2), "divided by the 2 groups"),
        (lambda x: nn.conv2d(x, np.ones((1, 1, 4, 4)), padding=((0, -1), (0, 0))), "padding is"),
        (lambda x: nn.max_pool(x, 2, padding=2), "narrower than the window"),
        (lambda x: nn.conv2d_transpose(x, np.ones((2, 2, 4, 1))), r"out, in\)"),
        (lambda x: nn.conv2d_transpose(x, np.ones((2, 2, 1, 4)), 2, "same", 9), "5 to 6 would"),
        (lambda x: nn.depth_to_space(x, 3), "multiple of 3²"),
        (lambda x: nn.space_to_depth(x, 2), "whole blocks"),
    ],
)
def test_mistakes_are_named(call, cause):
    with pytest.raises(GlabValueError, match=cause):
        call(glab.ones((3, 3, 4)))
