"""The functions of `glab.nn`. Those that slide a window are in `convolution.py`."""

from __future__ import annotations

import math

from glab.compiler import graph
from glab.compiler.graph import FLOAT32
from glab.core import Tensor, TensorLike, Traced, node_of
from glab.core.operation import operation
from glab.errors import GlabValueError
from glab.ops import shapes
from glab.ops.convolution import (
    avg_pool,
    conv2d,
    conv2d_transpose,
    conv3d,
    depthwise_conv2d,
    max_pool,
)
from glab.ops.elementwise import astype, exp, expm1, maximum, minimum, sqrt, where
from glab.ops.reductions import as_float
from glab.symbolic import Index, expr

__all__ = [
    "avg_pool", "batch_norm", "conv2d", "conv2d_transpose", "conv3d", "depth_to_space",
    "depthwise_conv2d", "elu", "gelu", "hard_swish", "max_pool", "prelu", "relu", "relu6",
    "sigmoid", "silu", "softmax", "space_to_depth",
]  # fmt: skip


@operation
def relu(x: TensorLike) -> Tensor:
    """The rectified linear unit, `maximum(x, 0)`.

    >>> relu([-1.0, 2.0]).tolist()
    [0.0, 2.0]
    """
    return maximum(x, 0)


@operation
def sigmoid(x: TensorLike) -> Tensor:
    """The logistic function, `1 / (1 + exp(-x))`.

    >>> sigmoid([0.0, 1000.0]).tolist()
    [0.5, 1.0]
    """
    return as_float(1 / (1 + exp(-astype(x, FLOAT32))), x)


@operation
def relu6(x: TensorLike) -> Tensor:
    """The rectified linear unit capped at six, `clip(x, 0, 6)`.

    >>> relu6([-1.0, 2.0, 7.0]).tolist()
    [0.0, 2.0, 6.0]
    """
    return minimum(maximum(x, 0), 6)


@operation
def prelu(x: TensorLike, slope: TensorLike) -> Tensor:
    """`x`, times `slope` where it is negative. With one number as `slope`, a leaky ReLU.

    >>> prelu([-4.0, -4.0, 2.0], [0.5, 0.25, 0.5]).tolist()
    [-2.0, -1.0, 2.0]
    """
    return where(x < 0, x * slope, x)


@operation
def elu(x: TensorLike, alpha: float = 1.0) -> Tensor:
    """`x`, or `alpha * (exp(x) - 1)` where it is negative.

    >>> elu([-100.0, 2.0]).tolist()
    [-1.0, 2.0]
    """
    v = astype(x, FLOAT32)
    return as_float(where(v < 0, alpha * expm1(v), v), x)


@operation
def hard_swish(x: TensorLike) -> Tensor:
    """`x * relu6(x + 3) / 6`.

    >>> hard_swish([-3.0, 1.5, 4.0]).numpy().round(3).tolist()
    [-0.0, 1.125, 4.0]
    """
    v = astype(x, FLOAT32)
    return as_float(v * (relu6(v + 3) * (1 / 6)), x)


@operation
def silu(x: TensorLike) -> Tensor:
    """`x * sigmoid(x)`, also called swish.

    >>> silu([0.0, 100.0]).tolist()
    [0.0, 100.0]
    """
    v = astype(x, FLOAT32)
    return as_float(v * sigmoid(v), x)


@operation
def gelu(x: TensorLike, approximate: bool = False) -> Tensor:
    """`x` times the normal distribution's mass below `x`; by a `tanh` if `approximate`.

    >>> round(gelu(1.0).item(), 4)
    0.8413
    """
    v = astype(x, FLOAT32)
    if approximate:
        return as_float(v * sigmoid(math.sqrt(8 / math.pi) * (v + 0.044715 * v * v * v)), x)
    return as_float(v * normal_mass_below(v), x)


def normal_mass_below(v: Tensor) -> Tensor:
    """By Abramowitz and Stegun's formula 7.1.26 for erf, which is within 1.5e-7."""
    t = 1 / (1 + 0.3275911 / math.sqrt(2) * abs(v))
    series = 0.254829592 + t * (
        -0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))
    )
    tail = 0.5 * t * series * exp(-0.5 * v * v)
    return where(v < 0, tail, 1 - tail)


@operation
def softmax(x: TensorLike, axis: int = -1) -> Tensor:
    """`exp(x)` scaled to sum to 1 along an axis, without overflow.

    >>> softmax([1000.0, 1000.0]).tolist()
    [0.5, 0.5]
    """
    values = astype(x, FLOAT32)
    if expr.same(x.size, 0):
        return as_float(values, x)
    powers = exp(values - values.max(axis, keepdims=True))
    return as_float(powers / powers.sum(axis, keepdims=True), x)


@operation
def batch_norm(
    x: TensorLike,
    mean: TensorLike,
    variance: TensorLike,
    offset: TensorLike = 0.0,
    scale: TensorLike = 1.0,
    epsilon: TensorLike = 1e-3,
) -> Tensor:
    """`(x - mean) / sqrt(variance + epsilon) * scale + offset`, with statistics that are given.

    >>> batch_norm([1.0, 5.0], 3.0, 4.0, epsilon=0).tolist()
    [-1.0, 1.0]
    """
    statistics = mean, variance, offset, scale, epsilon
    mean, variance, offset, scale, epsilon = (astype(each, FLOAT32) for each in statistics)
    return as_float((x - mean) * (scale / sqrt(variance + epsilon)) + offset, x)


@operation
def depth_to_space(x: TensorLike, block: int) -> Tensor:
    """Each pixel's channels, as `(block, block, channels)`, spread over a square of pixels.

    >>> depth_to_space([[[1, 2, 3, 4]]], 2)[..., 0].tolist()
    [[1, 2], [3, 4]]
    """
    if x.ndim not in (3, 4) or shapes.integer(block, "block") < 1 or x.shape[-1] % block**2:
        raise GlabValueError(
            f"expected ([batch,] height, width, a multiple of {block}² channels), got {x.shape}"
        )
    *batch, height, width, channels = x.shape
    depth = channels // block**2

    def index(*i: Index) -> list[Index]:
        row, column, channel = i[-3:]
        within = row % block * block + column % block
        return [*i[:-3], row // block, column // block, within * depth + channel]

    return Traced(graph.view(node_of(x), (*batch, height * block, width * block, depth), index))


@operation
def space_to_depth(x: TensorLike, block: int) -> Tensor:
    """The inverse of `depth_to_space`.

    >>> space_to_depth([[[1], [2]], [[3], [4]]], 2).tolist()
    [[[1, 2, 3, 4]]]
    """
    sized = x.ndim in (3, 4) and shapes.integer(block, "block") > 0
    if not sized or x.shape[-3] % block or x.shape[-2] % block:
        raise GlabValueError(
            f"expected ([batch,] height, width, channels) in whole blocks of {block}, got {x.shape}"
        )
    *batch, height, width, depth = x.shape

    def index(*i: Index) -> list[Index]:
        down, across, channel = expr.unravel(i[-1], (block, block, max(depth, 1)))
        return [*i[:-3], i[-3] * block + down, i[-2] * block + across, channel]

    shape = (*batch, height // block, width // block, depth * block**2)
    return Traced(graph.view(node_of(x), shape, index))
