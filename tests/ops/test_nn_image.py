import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import glab
from glab import image, nn
from tests.oracle import LAYOUTS, check, sample


def convolution(function):
    return lambda x, w, strides, pad, dilations: function(x, w, strides, pad, dilations)


def pooling(function):
    return lambda x, **a: function(x, a["filterSize"], a["strides"], a["pad"])


def resizing(method):
    return lambda x, **a: image.resize(
        x, a["size"], method, a["alignCorners"], a["halfPixelCenters"]
    )


TFJS_OPS = {
    "conv2d": convolution(nn.conv2d),
    "depthwiseConv2d": convolution(nn.depthwise_conv2d),
    "conv3d": convolution(nn.conv3d),
    "maxPool": pooling(nn.max_pool),
    "maxPool3d": pooling(nn.max_pool),
    "avgPool": pooling(nn.avg_pool),
    "resizeBilinear": resizing("bilinear"),
    "resizeNearestNeighbor": resizing("nearest"),
    "softmax": nn.softmax,
    "matMul": lambda a, b, **t: (a.mT if t["transposeA"] else a) @ (b.mT if t["transposeB"] else b),
    "transpose": lambda x, perm: glab.permute_dims(x, perm),
    "add": glab.add,
    "sub": glab.subtract,
    "broadcastTo": glab.broadcast_to,
    "mirrorPad": lambda x, paddings, mode: glab.pad(x, paddings, mode),
}


def array(recorded):
    return np.reshape(recorded["values"], recorded["shape"])


@pytest.mark.parametrize("op", TFJS_OPS)
def test_against_tfjs(op, recorded):
    assert {case["op"] for case in recorded("ops")} == set(TFJS_OPS)
    for k, case in enumerate(case for case in recorded("ops") if case["op"] == op):
        inputs = [glab.asarray(array(i), layout=LAYOUTS[k % len(LAYOUTS)]) for i in case["inputs"]]
        result = TFJS_OPS[op](*inputs, **case["args"])
        check(result, array(case["output"]), atol=3e-6, note=str(case["args"]))


@pytest.mark.parametrize(("channels", "filters"), [(8, 12), (5, 7)])
def test_a_convolution_large_enough_to_be_tiled(channels, filters):
    x, w = sample((2, 45, 43, channels)), sample((3, 3, channels, filters))
    windows = sliding_window_view(np.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)]), (3, 3), (1, 2))
    expected = np.einsum("bhwcij,ijco->bhwo", windows.astype(float), w)
    check(nn.conv2d(x, w, padding="same"), expected, atol=2e-5)


def test_average_pooling_in_3d_leaves_out_padding():
    x = sample((3, 4, 5, 2))
    padded = np.pad(x, [(0, 1), (1, 1), (1, 1), (0, 0)], constant_values=np.nan)
    expected = np.nanmean(sliding_window_view(padded, (2, 3, 3), (0, 1, 2)), axis=(-3, -2, -1))
    check(nn.avg_pool(x, (2, 3, 3), 1, "same"), expected, atol=1e-6)


def test_activations():
    x = np.array([[-np.inf, -80, -1e-9, 0, 3], [1e4, 1e4, -1e4, 2, 9]], "float32")
    check(nn.relu(x), np.maximum(x, 0))
    check(nn.sigmoid(x), np.exp(-np.logaddexp(0, -x.astype(float))))
    powers = np.exp(x.astype(float) - x.max(axis=1, keepdims=True))
    check(nn.softmax(x), powers / powers.sum(axis=1, keepdims=True))


def test_sampling_interpolates_and_clamps():
    x = sample((6, 9, 3))
    rows, columns = sample((4, 1), seed=1) * 3 + 2, sample((5,), seed=2) * 4 + 4

    def at(row, column, channel):
        line = [np.interp(column, np.arange(9), x[r, :, channel]) for r in range(6)]
        return np.interp(row, np.arange(6), line)

    expected = np.vectorize(at)(rows[..., None], columns[:, None], np.arange(3))
    check(image.sample(x, rows, columns), expected, atol=1e-6)


@pytest.mark.parametrize(("sigma", "mode"), [(1.2, "edge"), (5.0, "reflect")])
def test_gaussian_blur(sigma, mode):
    x = sample((19, 22, 3))
    radius = int(np.ceil(3 * sigma))
    weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    padded = np.pad(x, [(radius, radius)] * 2 + [(0, 0)], mode)
    windows = sliding_window_view(padded, (len(weights),) * 2, (0, 1))
    expected = windows @ weights @ weights / weights.sum() ** 2
    check(image.gaussian_blur(x, sigma, mode=mode), expected, atol=1e-6)
    fused = glab.fuse(lambda x: image.gaussian_blur(x, sigma, mode=mode))
    check(fused(x), expected, atol=1e-6)


def test_srgb():
    encoded = np.arange(256) / 255
    linear = np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)
    check(image.srgb_to_linear(encoded), linear)
    check(image.linear_to_srgb(linear), encoded)
