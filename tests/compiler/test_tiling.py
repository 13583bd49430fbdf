"""A tiled sum gives NumPy's answer whatever is left over at its edges, and saves fetches."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

import glab
from glab import nn
from tests.oracle import check, sample


@pytest.fixture(scope="module", params=[8, 2])
def device(request):
    with glab.Device(max_targets=request.param) as device:
        yield device


def windows(x, window, stride, dilation):
    reach = [(k - 1) * dilation + 1 for k in window]
    padded = np.pad(x, [(0, 0), (1, 2), (2, 1), (0, 0)])
    return sliding_window_view(padded, reach, (1, 2))[
        :, ::stride, ::stride, :, ::dilation, ::dilation
    ]


@settings(max_examples=10)
@given(
    st.sampled_from([(3, 3), (5, 5), (2, 7), (1, 9), (9, 1)]),
    st.integers(29, 36),
    st.sampled_from([14, 15, 16, 21]),
    st.integers(1, 2),
    st.integers(1, 2),
    st.booleans(),
)
def test_windows_slide_along_a_tile(device, window, width, channels, stride, dilation, depthwise):
    x, w = sample((2, 38, width, channels)), sample((*window, channels, 1 if depthwise else 6))
    convolve = nn.depthwise_conv2d if depthwise else nn.conv2d

    @glab.fuse
    def layer(x, w):
        return nn.relu(convolve(x + 1, w, stride, ((1, 2), (2, 1)), dilation))[:, ::-1]

    arguments = glab.asarray(x, device=device), glab.asarray(w, device=device)
    pattern = "nhwcij,ijco->nhwc" if depthwise else "nhwcij,ijco->nhwo"
    expected = np.einsum(pattern, windows(x.astype("f8") + 1, window, stride, dilation), w)
    check(layer(*arguments), np.maximum(expected, 0)[:, ::-1], atol=1e-4)
    assert max(each.targets for each in layer.program(*arguments).passes) > 1


def test_a_depthwise_tile_reads_each_weight_once_and_shares_its_pixels():
    layer = glab.fuse(lambda x, w: nn.depthwise_conv2d(x, w)[::-1])
    tiled, _ = layer.program(glab.ones((34, 34, 16)), glab.ones((3, 3, 16, 1))).summary().rows
    assert tiled.fetches == 32 * 32 * 16 // 16 * (3 * 6 + 9)


@pytest.mark.parametrize(("window", "inputs", "outputs"), [(1, 16, 16), (3, 3, 7), (1, 9, 26)])
def test_a_few_known_weights_are_written_into_the_shader(window, inputs, outputs):
    x, w = sample((40, 37, inputs)), sample((window, window, inputs, outputs))
    x[5, 5, 0], w[0, 0, 0, :2] = np.inf, (0, 1)  # as literals, these must not be simplified away
    layer = glab.fuse(lambda x: nn.conv2d(x, w)[::-1]).freeze(x)
    expected = np.einsum("hwcij,ijco->hwo", sliding_window_view(x, (window, window), (0, 1)), w)
    check(layer(x), expected[::-1], atol=1e-4)
    tiled, _ = layer.program.passes
    assert (tiled.targets, list(tiled.reads)) == (-(-outputs // 4), ["x_texture"])


def test_a_small_product_is_one_pass():
    assert len(glab.fuse(glab.matmul).program(glab.ones((64, 64)), glab.ones((64, 64))).passes) == 1


def test_pooling_a_whole_image_reads_each_texel_once():
    first = glab.fuse(lambda x: nn.avg_pool(x, 128)).program(glab.ones((128, 128, 16))).summary()
    assert first.rows[0].fetches == pytest.approx(128 * 128 * 4, rel=0.02)  # and padding


def test_an_activation_after_the_sum_of_two_tiled_products(device):
    """As in a residual block. It gets a pass of its own, from one tiled texture to another."""
    x, u, v, w = sample((64, 32)), sample((32, 48)), sample((32, 48))[::-1], sample((48, 32))
    block = glab.fuse(lambda x, u, v, w: nn.relu(x @ u + x @ v) @ w)
    arguments = [glab.asarray(each, device=device) for each in (x, u, v, w)]
    check(block(*arguments), np.maximum(x @ u + x @ v, 0) @ w, rtol=1e-4, atol=1e-3)
    assert any(p.name == "maximum" and p.targets > 1 for p in block.program(*arguments).passes)


def test_a_convolution_stays_tiled_beside_its_shortcut():
    shapes = (1, 28, 28, 128), (3, 3, 128, 128), (1, 56, 56, 64), (1, 1, 64, 128)
    x, w, y, v = map(glab.zeros, shapes)

    def fetches(shortcut):
        def block(x, y):
            joined = nn.relu(shortcut(y) + nn.conv2d(x, w, padding="same"))
            return nn.conv2d(joined, w, padding="same") + joined

        return glab.fuse(block).program(x, y).summary().fetches

    assert fetches(lambda y: nn.conv2d(y, v, 2)) < 1.3 * fetches(lambda y: 1)


STEPS = {
    "product": lambda xp, a, b, w: a @ w,
    "product of a sum": lambda xp, a, b, w: (a + b) @ w,
    "sum of products": lambda xp, a, b, w: a @ w + b @ w.T,
    "gate": lambda xp, a, b, w: (a @ w) * xp.tanh(b @ w),
    "activation": lambda xp, a, b, w: xp.maximum(a, 0),
    "sum": lambda xp, a, b, w: a + b,
    "centring": lambda xp, a, b, w: a - b.mean(-1, keepdims=True),
    "flip": lambda xp, a, b, w: a[::-1],
}


def check_network(device, rows, columns, steps):
    def network(xp, x, w):
        values = [x]
        for name, a, b in steps:
            values.append(STEPS[name](xp, values[-1 - a % len(values)], values[b % len(values)], w))
        return values[-1], values[len(values) // 2] @ w

    x, w = (np.random.default_rng(0).uniform(-1, 1, (n, columns)) for n in (rows, columns))
    x, w = x.astype("f4"), (w / columns**0.5).astype("f4")
    results = glab.fuse(partial(network, glab))(*(glab.asarray(a, device=device) for a in (x, w)))
    for result, expected in zip(results, network(np, x, w), strict=True):
        check(result, expected, atol=1e-4)


@settings(max_examples=12)
@given(
    st.sampled_from([37, 64]),
    st.sampled_from([30, 32]),
    st.lists(
        st.tuples(st.sampled_from([*STEPS]), st.integers(0, 1), st.integers(0, 9)), min_size=4
    ),
)
def test_tiled_products_may_be_wired_in_any_way(device, rows, columns, steps):
    check_network(device, rows, columns, steps[:7])
