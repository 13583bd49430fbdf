"""The layers that work along the spatial axes: convolutions and pools."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from glab import nn, ops
from glab.core import Tensor
from glab.errors import GlabValueError
from glab.models.layers.op import Op, Sizes, biased
from glab.ops.convolution import Padding, convolve_transposed


def _conv2d(
    x: Tensor, w: Tensor, bias: Tensor | None = None, *, groups: int | None = None, **window: Any
) -> Tensor:
    """Where the file does not give the groups, the sizes do."""
    groups = groups or max(x.shape[-1] // w.shape[2], 1)
    return biased(nn.conv2d(x, w, groups=groups, **window), bias)


def _depthwise(x: Tensor, w: Tensor, bias: Tensor | None = None, **window: Any) -> Tensor:
    if w.shape[2] != x.shape[-1]:  # TFLite merges the channels with their multiplier
        w = w.reshape(*w.shape[:2], x.shape[-1], -1)
    return biased(nn.depthwise_conv2d(x, w, **window), bias)


def _conv_transpose(
    x: Tensor,
    w: Tensor,
    bias: Tensor | None = None,
    shape: Sizes | None = None,
    *,
    strides: Sizes,
    padding: Padding,
    reach: Sizes | None = None,
    groups: int = 1,
) -> Tensor:
    """A file gives the result's `shape`, or how far it reaches from the last pixel's place."""
    size = None if shape is None else shape[1:-1]
    if reach is not None:
        size = [(n - 1) * s + r for n, s, r in zip(x.shape[1:-1], strides, reach, strict=True)]
    y = convolve_transposed(x, w, len(strides), strides, padding, size, groups)
    if shape is not None and tuple(shape) != y.shape:
        raise GlabValueError(f"it gives the shape {y.shape}, where the file says {tuple(shape)}")
    return biased(y, bias)


def _in_1d(function: Callable[..., Tensor]) -> Op:
    """The same layer on one spatial axis: a picture of one row, with a window of one row."""

    def in_1d(x: Tensor, *weights: Tensor, padding: Any, **options: Any) -> Tensor:
        for key in options.keys() & {"window", "strides", "dilations", "reach"}:
            options[key] = (1, *options[key])
        padding = padding if isinstance(padding, str) else [(0, 0), *padding]
        lifted = [w[None] for w in weights[:1]]
        return function(x[:, None], *lifted, *weights[1:], padding=padding, **options)[:, 0]

    return Op(in_1d)


def _pool(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """With `ceil`, a last window may hang over the end. `count_padding` makes the padding zeros."""

    def pool(
        x: Tensor,
        *,
        window: Sizes,
        strides: Sizes,
        padding: Any,
        ceil: bool = False,
        count_padding: bool = False,
    ) -> Tensor:
        if isinstance(padding, str) or not (ceil or count_padding):
            return function(x, window, strides, padding)
        extra = []
        for n, k, s, (before, after) in zip(x.shape[1:], window, strides, padding, strict=False):
            over = -(n + before + after - k) % s if ceil else 0
            extra.append(over if after + over < k else 0)  # it must begin within the picture
        if count_padding:
            x, padding = ops.pad(x, [(0, 0), *padding, (0, 0)]), [(0, 0)] * len(window)
        widths = [
            (before, after + over) for (before, after), over in zip(padding, extra, strict=True)
        ]
        return function(x, window, strides, widths)

    return pool


LAYERS: dict[str, Op] = {
    "conv1d": _in_1d(_conv2d),
    "conv2d": Op(_conv2d),
    "conv3d": Op(lambda x, w, bias, **window: biased(nn.conv3d(x, w, **window), bias)),
    "depthwise_conv1d": _in_1d(_depthwise),
    "depthwise_conv2d": Op(_depthwise),
    "conv1d_transpose": _in_1d(_conv_transpose),
    "conv2d_transpose": Op(_conv_transpose, 3),
    "conv3d_transpose": Op(_conv_transpose),
    "avg_pool1d": _in_1d(_pool(nn.avg_pool)),
    "avg_pool": Op(_pool(nn.avg_pool)),
    "max_pool1d": _in_1d(_pool(nn.max_pool)),
    "max_pool": Op(_pool(nn.max_pool)),
}
