"""The layers that work element by element: arithmetic, conversions and activations."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from glab import nn, ops
from glab.core import Tensor
from glab.errors import UnsupportedError
from glab.models.layers.op import Op, both, is_whole
from glab.models.network import Grid, held_as
from glab.ops.nn import normal_mass_below


def _joined(function: Callable[..., Any]) -> Callable[..., Any]:
    """Folds the operands. With `from_batch`, those of lower rank share the batch axis too."""

    def joined(*operands: Tensor, from_batch: bool = False) -> Any:
        if from_batch:
            rank = max(x.ndim for x in operands)
            operands = tuple(x[(slice(None), *[None] * (rank - x.ndim))] for x in operands)
        return functools.reduce(function, operands)

    return joined


def _average(*operands: Tensor, from_batch: bool = False) -> Any:
    return _joined(ops.add)(*operands, from_batch=from_batch) / len(operands)


def truncated(a: Any, b: Any) -> Any:
    """The quotient of integers, rounded towards zero as in C."""
    if isinstance(a, np.ndarray) and object in (a.dtype, b.dtype):  # named sizes
        return np.frompyfunc(lambda m, n: m // n if m * n >= 0 else -(-m // n), 2, 1)(a, b)
    floored = a // b
    return floored + ((floored < 0) & (floored * b != a))


def _divide(a: Tensor, b: Tensor, *, integers: str = "exact") -> Any:
    """Formats differ on what a quotient of `integers` is: "exact", "floored" or "truncated"."""
    if integers == "exact" or not (is_whole(a) and is_whole(b)):
        return a / b
    return a // b if integers == "floored" else truncated(a, b)


def _cast(x: Any, *, dtype: np.dtype) -> Any:
    """To the values that `dtype` has, in the wider dtype that glab holds those in."""
    if x.dtype == object and dtype.kind == "i":  # named sizes
        return x
    if dtype == np.float16:
        return x.astype(dtype).astype(np.float32)
    if dtype.kind not in "iu" or dtype.itemsize >= 4:
        return x.astype(held_as(dtype))
    low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    return (((x.astype(np.int32) - low) & (high - low)) + low).astype(held_as(dtype))


def quantize(x: Tensor, grid: Grid) -> Tensor:
    """The whole numbers, as floats, that stand for `x`."""
    steps = ops.floor(x * (1 / grid.scale) + 0.5)
    return ops.clip(steps + grid.zero, grid.low, grid.high)


def dequantize(q: Tensor, grid: Grid) -> Tensor:
    return (ops.astype(q, np.float32) - grid.zero) * grid.scale


def _along_axis(x: Tensor, values: Tensor | None, axis: int | None) -> Tensor | int:
    if values is None or axis is None or values.size == 1:
        return 0 if values is None else ops.astype(values, np.float32)
    return ops.astype(values, np.float32).reshape(-1, *[1] * (x.ndim - 1 - axis % x.ndim))


def _quantize_linear(
    x: Tensor, scale: Tensor, zero: Tensor | None, *, axis: int | None, dtype: np.dtype
) -> Tensor:
    steps = ops.round(x / _along_axis(x, scale, axis)) + _along_axis(x, zero, axis)
    limits = np.iinfo(dtype)
    return ops.astype(ops.clip(steps, int(limits.min), int(limits.max)), held_as(dtype))


def _dequantize_linear(q: Tensor, scale: Tensor, zero: Tensor | None, *, axis: int | None) -> Any:
    return (ops.astype(q, np.float32) - _along_axis(q, zero, axis)) * _along_axis(q, scale, axis)


def _select(condition: Tensor, a: Tensor, b: Tensor) -> Any:
    """`where`, but a vector of conditions chooses among the rows."""
    rows = (..., *[None] * (a.ndim - 1)) if condition.ndim == 1 else ...
    return ops.where(condition[rows], a, b)


def _relu(
    x: Tensor, *, most: float | None = None, slope: float = 0, threshold: float = 0
) -> Tensor:
    if is_whole(x) and any(number % 1 for number in (most or 0, slope, threshold)):
        raise UnsupportedError("its input holds integers, and its limits do not; cast the input")
    y = ops.where(x > threshold, x, 0) if threshold else nn.relu(x)
    if most is not None:
        y = ops.clip(y, 0, most) if threshold < 0 else ops.minimum(y, most)
    return y - slope * nn.relu(threshold - x) if slope else y


# The layers that are NumPy's function of the same name.
_AS_IN_NUMPY = (  # noqa: SIM905
    "abs arccos arcsin arctan arctan2 ceil cos cosh equal exp expm1 floor floor_divide fmod "
    "greater greater_equal isfinite isnan less less_equal log log10 log1p log2 logical_and "
    "logical_not logical_or logical_xor negative not_equal pow remainder round sign sin sinh sqrt "
    "square tan tanh where"
).split()

LAYERS: dict[str, Op] = {
    **{name: Op(getattr(ops, name), None, getattr(np, name)) for name in _AS_IN_NUMPY},
    **{
        name: Op(_joined(getattr(ops, name)), None, _joined(getattr(np, name)))
        for name in ("add", "subtract", "multiply", "maximum", "minimum")
    },
    "average": Op(_average),
    "divide": both(_divide, None),
    "power": both(lambda x, y: (x**y).astype(x.dtype), None),
    "isinf": Op(lambda x, above, below: ops.isinf(x) & ops.where(x > 0, above, below)),
    "select": Op(_select),
    "zeros_like": Op(ops.zeros_like, None, np.zeros_like),
    "ones_like": Op(ops.ones_like, None, np.ones_like),
    "reciprocal": both(lambda x: 1 / x),
    "rescale": Op(lambda x, scale, offset: ops.astype(x, np.float32) * scale + offset),
    "squared_difference": Op(lambda a, b: ops.square(a - b)),
    "rsqrt": Op(lambda x: 1 / ops.sqrt(x)),
    "erf": Op(lambda x: 2 * normal_mass_below(x * math.sqrt(2)) - 1),
    "erfc": Op(lambda x: 2 * normal_mass_below(x * -math.sqrt(2))),
    "clip": Op(ops.clip, None, lambda x, low=None, high=None: np.clip(x, low, high)),
    "cast": both(_cast),
    "quantize": Op(lambda x, to, dtype: ops.astype(quantize(x, to), dtype)),
    "dequantize": Op(lambda x, of: dequantize(x, of)),
    "quantize_linear": Op(_quantize_linear),
    "dequantize_linear": Op(_dequantize_linear),
    # Activations
    "relu": Op(_relu),
    "relu6": Op(nn.relu6),
    "relu_n1_to_1": Op(lambda x: ops.clip(x, -1, 1)),
    "relu_0_to_1": Op(lambda x: ops.clip(x, 0, 1)),
    "prelu": Op(nn.prelu),
    "leaky_relu": Op(lambda x, slope=0.2: nn.prelu(x, slope)),
    "elu": Op(nn.elu),
    "celu": Op(lambda x, alpha: ops.where(x > 0, x, alpha * ops.expm1(x / alpha))),
    "selu": Op(
        lambda x, alpha=1.6732632423543772, gamma=1.0507009873554805: gamma * nn.elu(x, alpha)
    ),
    "gelu": Op(nn.gelu),
    "gelu_new": Op(lambda x: nn.gelu(x, approximate=True)),
    "sigmoid": Op(nn.sigmoid),
    "log_sigmoid": Op(lambda x: -ops.logaddexp(-x, 0)),
    "hard_sigmoid": Op(lambda x, alpha=0.2, beta=0.5: ops.clip(alpha * x + beta, 0, 1)),
    "relu6_sigmoid": Op(lambda x: nn.relu6(x + 3) / 6),
    "silu": Op(nn.silu),
    "hard_swish": Op(nn.hard_swish),
    "softplus": Op(lambda x: ops.logaddexp(x, 0)),
    "softsign": Op(lambda x: x / (1 + abs(x))),
    "mish": Op(lambda x: x * ops.tanh(ops.logaddexp(x, 0))),
}
