"""The table of layers: what each one computes, in glab's ops."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from glab import image, nn, ops
from glab.core import Operand, Tensor
from glab.errors import GlabValueError
from glab.models.network import Grid
from glab.ops.convolution import Padding

Sizes = Sequence[int]


class Op(NamedTuple):
    """The first `tensors` inputs of a layer (None: all) are operands; the rest are plain numbers.

    Files work out shapes with the same ops as data. `on_sizes` does that, on the CPU.
    """

    function: Callable[..., Any]
    tensors: int | None = None
    on_sizes: Callable[..., Any] | None = None


def _biased(y: Tensor, bias: Tensor | None) -> Tensor:
    return y if bias is None else y + bias


def _conv2d(x: Tensor, w: Tensor, bias: Tensor | None = None, **window: Any) -> Tensor:
    groups = max(x.shape[-1] // w.shape[2], 1)
    return _biased(nn.conv2d(x, w, groups=groups, **window), bias)


def _depthwise(x: Tensor, w: Tensor, bias: Tensor | None = None, **window: Any) -> Tensor:
    if w.shape[2] != x.shape[-1]:  # TFLite merges the channels with their multiplier
        w = w.reshape(*w.shape[:2], x.shape[-1], -1)
    return _biased(nn.depthwise_conv2d(x, w, **window), bias)


def _conv2d_transpose(
    x: Tensor,
    w: Tensor,
    bias: Tensor | None = None,
    shape: Sizes | None = None,
    *,
    strides: Sizes,
    padding: Padding,
) -> Tensor:
    size = None if shape is None else shape[1:3]
    return _biased(nn.conv2d_transpose(x, w, strides, padding, size), bias)


def _dense(x: Tensor, w: Tensor, bias: Tensor | None = None, *, flatten: bool = False) -> Tensor:
    return _biased((x.reshape(-1, w.shape[0]) if flatten else x) @ w, bias)


def _matmul(a: Tensor, b: Tensor, *, transposed: Sequence[bool]) -> Tensor:
    return (a.mT if transposed[0] else a) @ (b.mT if transposed[1] else b)


def _reduction(function: Callable[..., Tensor]) -> Op:
    def reduce(x: Tensor, axes: int | Sizes, *, keepdims: bool = False) -> Tensor:
        listed = {axis + x.ndim * (axis < 0) for axis in np.ravel(axes).tolist()}
        return function(x, axis=tuple(sorted(listed)), keepdims=keepdims)

    return Op(reduce, 1)


def _layer_norm(
    x: Tensor, scale: Tensor | None, offset: Tensor | None, *, axes: Sizes, epsilon: float
) -> Tensor:
    axes = tuple(axis % x.ndim for axis in axes)
    shape = [n if axis in axes else 1 for axis, n in enumerate(x.shape)]
    mean, variance = x.mean(axes, keepdims=True), ops.var(x, axis=axes, keepdims=True)
    y = nn.batch_norm(x, mean, variance, epsilon=epsilon)
    y = y if scale is None else y * scale.reshape(shape)
    return y if offset is None else y + offset.reshape(shape)


def _batch_norm(x: Tensor, *statistics: Tensor | None, axis: int = -1, epsilon: float) -> Tensor:
    names = ("scale", "offset", "mean", "variance")
    given: dict[str, Any] = {k: v for k, v in zip(names, statistics, strict=True) if v is not None}
    if axis in (-1, x.ndim - 1):
        return nn.batch_norm(x, **given, epsilon=epsilon)
    return ops.moveaxis(
        nn.batch_norm(ops.moveaxis(x, axis, -1), **given, epsilon=epsilon), -1, axis
    )


def _upsample(x: Tensor, *, factors: Sizes, method: str) -> Tensor:
    size = (x.shape[1] * factors[0], x.shape[2] * factors[1])
    return image.resize(x, size, method, half_pixel_centers=False)


def _pad(x: Tensor, widths: Sequence[Sizes], fill: Any = 0, *, mode: str = "constant") -> Tensor:
    return ops.pad(x, widths, mode, constant_values=np.ravel(fill).tolist()[0])


def _reshape(x: Tensor, shape: Sizes, *, keep_batch: bool = False) -> Tensor:
    return x.reshape((x.shape[0], *shape) if keep_batch else tuple(shape))


def _squeeze(x: Tensor, *, axes: Sizes) -> Tensor:
    return x.squeeze(tuple(axes or (axis for axis, n in enumerate(x.shape) if n == 1)))


def _slice(x: Tensor, begin: Sizes, size: Sizes) -> Tensor:
    spans = zip(begin, size, strict=True)
    return x[tuple(slice(start, None if n == -1 else start + n) for start, n in spans)]


def _strided_slice(
    x: Tensor, begin: Sizes, end: Sizes, strides: Sizes, *, masks: Sizes, offset: bool = False
) -> Tensor:
    """Each mask has a bit for each entry: begin, end, ellipsis, new axis and shrink, in order."""
    index: list[Any] = []
    for k, (start, stop, step) in enumerate(zip(begin, end, strides, strict=True)):
        from_start, to_end, ellipsis, new, shrink = (mask >> k & 1 for mask in masks)
        span = slice(None if from_start else start, None if to_end else stop + start * offset, step)
        index.append(... if ellipsis else None if new else (span.start or 0) if shrink else span)
    return x[tuple(index)]


def _split(x: Tensor, axis: int | Sizes, sizes: Sizes | None = None, *, count: int) -> list[Tensor]:
    axis = range(x.ndim)[np.ravel(axis).item()]
    n = x.shape[axis]
    sizes = [n // count] * count if sizes is None else sizes
    sizes = [n - sum(sizes) - 1 if size == -1 else size for size in sizes]
    if sum(sizes) != n or len(sizes) != count:
        raise GlabValueError(f"an axis of {n} does not split into {count} parts")
    ends = itertools.pairwise([0, *itertools.accumulate(sizes)])
    return [x[(slice(None),) * axis + (slice(*span),)] for span in ends]


def _space_to_batch(x: Tensor, block: Sizes, widths: Sequence[Sizes]) -> Tensor:
    x = ops.pad(x, [(0, 0), *widths, (0, 0)])
    (n, height, width, c), (down, across) = x.shape, block
    cut = x.reshape(n, height // down, down, width // across, across, c)
    return ops.permute_dims(cut, (2, 4, 0, 1, 3, 5)).reshape(-1, cut.shape[1], cut.shape[3], c)


def _batch_to_space(x: Tensor, block: Sizes, crops: Sequence[Sizes]) -> Tensor:
    (_, height, width, c), (down, across) = x.shape, block
    cut = ops.permute_dims(x.reshape(down, across, -1, height, width, c), (2, 3, 0, 4, 1, 5))
    return _crop(cut.reshape(-1, height * down, width * across, c), crops)


def _crop(x: Tensor, widths: Sequence[Sizes]) -> Tensor:
    (top, bottom), (left, right) = widths
    return x[:, top : x.shape[1] - bottom, left : x.shape[2] - right]


def _gather(x: Tensor, indices: Operand, axis: int = 0) -> Tensor:
    return x[(slice(None),) * range(x.ndim)[axis] + (indices,)]


def _relu(
    x: Tensor, *, most: float | None = None, slope: float = 0, threshold: float = 0
) -> Tensor:
    y = ops.where(x > threshold, x, slope * (x - threshold)) if slope or threshold else nn.relu(x)
    return y if most is None else ops.minimum(y, most)


def _log_softmax(x: Tensor) -> Tensor:
    shifted = x - x.max(-1, keepdims=True)
    return shifted - ops.log(ops.exp(shifted).sum(-1, keepdims=True))


def _l2_norm(x: Tensor) -> Tensor:
    return x / ops.maximum(ops.sqrt((x * x).sum(-1, keepdims=True)), 1e-6)


def _cast_sizes(x: np.ndarray, *, dtype: np.dtype) -> np.ndarray:
    return x if x.dtype == object and dtype.kind == "i" else x.astype(dtype)


def quantize(x: Tensor, grid: Grid) -> Tensor:
    """The whole numbers, as floats, that stand for `x`."""
    steps = ops.floor(x * (1 / grid.scale) + 0.5)
    return ops.clip(steps + grid.zero, grid.low, grid.high)


def dequantize(q: Tensor, grid: Grid) -> Tensor:
    return (ops.astype(q, np.float32) - grid.zero) * grid.scale


def _both(function: Callable[..., Any], tensors: int | None = 1) -> Op:
    """A function that serves NumPy's arrays as it does tensors."""
    return Op(function, tensors, function)


def _folded(function: Callable[..., Any]) -> Callable[..., Tensor]:
    return lambda *operands: functools.reduce(function, operands)


_ELEMENTWISE = (
    "abs ceil cos equal exp floor greater greater_equal less less_equal log logical_and "
    "logical_not logical_or negative not_equal pow reciprocal remainder round sign sin sqrt square "
    "tanh where"
)

LAYERS: dict[str, Op] = {
    "conv2d": Op(_conv2d),
    "depthwise_conv2d": Op(_depthwise),
    "conv2d_transpose": Op(_conv2d_transpose, 3),
    "dense": Op(_dense),
    "matmul": Op(_matmul),
    "avg_pool": Op(nn.avg_pool),
    "max_pool": Op(nn.max_pool),
    "batch_norm": Op(_batch_norm),
    "layer_norm": Op(_layer_norm),
    "l2_norm": Op(_l2_norm),
    "mean": _reduction(ops.mean),
    "sum": _reduction(ops.sum),
    "max": _reduction(ops.max),
    "min": _reduction(ops.min),
    "prod": _reduction(ops.prod)._replace(on_sizes=_reduction(np.prod).function),
    "argmax": Op(lambda x, axis: ops.argmax(x, axis=np.ravel(axis).item()), 1),
    "argmin": Op(lambda x, axis: ops.argmin(x, axis=np.ravel(axis).item()), 1),
    # Moves
    "resize": Op(image.resize, 1),
    "upsample": Op(_upsample),
    "depth_to_space": Op(nn.depth_to_space),
    "space_to_depth": Op(nn.space_to_depth),
    "space_to_batch": Op(_space_to_batch, 1),
    "batch_to_space": Op(_batch_to_space, 1),
    "pad": Op(_pad, 1),
    "crop": Op(_crop),
    "concat": Op(
        lambda *x, axis: ops.concat(x, axis=axis), None, lambda *x, axis: np.concat(x, axis)
    ),
    "stack": Op(lambda *x, axis: ops.stack(x, axis=axis), None, lambda *x, axis: np.stack(x, axis)),
    "unstack": Op(ops.unstack, None, np.unstack),
    "split": _both(_split),
    "reshape": _both(_reshape),
    "flatten": Op(lambda x: x.reshape(x.shape[0], math.prod(x.shape[1:]))),
    "squeeze": _both(_squeeze),
    "expand_dims": Op(
        lambda x, axis: ops.expand_dims(x, axis=np.ravel(axis).item()), 1, np.expand_dims
    ),
    "transpose": Op(lambda x, order: ops.permute_dims(x, tuple(order)), 1),
    "slice": _both(_slice),
    "strided_slice": _both(_strided_slice),
    "tile": Op(ops.tile, 1),
    "broadcast_to": Op(ops.broadcast_to, 1),
    "gather": _both(_gather, 2),
    "gather_nd": Op(lambda x, indices: x[tuple(ops.unstack(indices, axis=-1))]),
    "shape": _both(lambda x: np.array(x.shape)),
    "identity": _both(lambda x: x),
    # Arithmetic
    "add": Op(_folded(ops.add), None, _folded(operator.add)),
    "subtract": Op(ops.subtract, None, operator.sub),
    "multiply": Op(_folded(ops.multiply), None, _folded(operator.mul)),
    "divide": Op(ops.divide, None, operator.truediv),
    "floor_divide": Op(ops.floor_divide, None, operator.floordiv),
    "maximum": Op(_folded(ops.maximum), None, _folded(np.maximum)),
    "minimum": Op(_folded(ops.minimum), None, _folded(np.minimum)),
    "average": Op(lambda *x: _folded(ops.add)(*x) / len(x)),
    "rescale": Op(lambda x, scale, offset: x * scale + offset),
    "squared_difference": Op(lambda a, b: ops.square(a - b)),
    "rsqrt": Op(lambda x: 1 / ops.sqrt(x)),
    "clip": Op(ops.clip),
    "cast": Op(lambda x, dtype: ops.astype(x, dtype), None, _cast_sizes),
    "quantize": Op(lambda x, to, dtype: ops.astype(quantize(x, to), dtype)),
    "dequantize": Op(lambda x, of: dequantize(x, of)),
    **{name: Op(getattr(ops, name)) for name in _ELEMENTWISE.split()},
    # Activations
    "relu": Op(_relu),
    "relu6": Op(nn.relu6),
    "relu_n1_to_1": Op(lambda x: ops.clip(x, -1, 1)),
    "relu_0_to_1": Op(lambda x: ops.clip(x, 0, 1)),
    "prelu": Op(nn.prelu),
    "leaky_relu": Op(lambda x, slope=0.2: nn.prelu(x, slope)),
    "elu": Op(nn.elu),
    "selu": Op(lambda x: 1.0507009873554805 * nn.elu(x, 1.6732632423543772)),
    "gelu": Op(nn.gelu),
    "gelu_new": Op(lambda x: nn.gelu(x, approximate=True)),
    "sigmoid": Op(nn.sigmoid),
    "hard_sigmoid": Op(lambda x: ops.clip(0.2 * x + 0.5, 0, 1)),
    "relu6_sigmoid": Op(lambda x: nn.relu6(x + 3) / 6),
    "silu": Op(nn.silu),
    "hard_swish": Op(nn.hard_swish),
    "softplus": Op(lambda x: ops.logaddexp(x, 0)),
    "softsign": Op(lambda x: x / (1 + abs(x))),
    "mish": Op(lambda x: x * ops.tanh(ops.logaddexp(x, 0))),
    "softmax": Op(lambda x, axis=-1, beta=1: nn.softmax(x if beta == 1 else x * beta, axis)),
    "log_softmax": Op(_log_softmax),
}
