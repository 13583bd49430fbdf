"""Reductions and running totals."""

from __future__ import annotations

import builtins
import math

import numpy as np

from glab.compiler.graph import BOOL, CHECKED, FLOAT32, INT32, UINT8, Node, is_checked
from glab.compiler.graph.intervals import INT32_RANGE
from glab.core import (
    Axes,
    DType,
    Tensor,
    TensorLike,
    Traced,
    cast,
    current,
    dtypes,
    labels,
    node_of,
    optional_dtype,
)
from glab.core.methods import method
from glab.core.operation import operation
from glab.core.overflows import message
from glab.errors import GlabOverflowError, GlabValueError
from glab.ops import shapes
from glab.ops.checks import require_within
from glab.ops.differences import rebased
from glab.ops.elementwise import astype, isfinite, isnan, log2, sqrt, where
from glab.ops.folding import fold, is_quicker_in_order, neutral, scan
from glab.ops.manipulation import broadcast_to, concat, pad, reshape
from glab.ops.shapes import many_axes, one_axis
from glab.symbolic import expr

__all__ = [
    "all", "any", "argmax", "argmin", "count_nonzero", "cumprod", "cumsum",
    "cumulative_prod", "cumulative_sum", "diff", "max", "mean", "min", "prod", "std", "sum",
    "var",
]  # fmt: skip


def widened(x: Tensor, dtype: np.dtype) -> Node:
    """`x` as `dtype`, in the 32-bit type that totals are kept in."""
    return cast(node_of(x, dtype), dtypes.for_totals(dtype))


def _reduce(op: str, x: Tensor, axis: Axes, keepdims: bool, dtype: np.dtype) -> Tensor:
    axes = many_axes(axis, x.ndim)
    if dtype == BOOL:
        op = {"add": "maximum", "multiply": "minimum"}.get(op, op)
    source = widened(x, dtype) if op in ("add", "multiply") else node_of(x, dtype)
    node = cast(fold(op, [source], axes), dtype)
    if keepdims:
        node = shapes.reshaped(node, tuple(1 if k in axes else n for k, n in enumerate(x.shape)))
    return Traced(node)


def _total_dtype(x: Tensor, dtype: DType) -> np.dtype:
    return optional_dtype(dtype, x.dtype if x.dtype.kind == "f" else CHECKED)


def _count(x: Tensor, axis: Axes) -> int:
    return math.prod(x.shape[k] for k in many_axes(axis, x.ndim))


def _total(op: str, x: Tensor, axis: Axes, dtype: DType, keepdims: bool) -> Tensor:
    return _raising_at_once(op, x, _reduce(op, x, axis, keepdims, _total_dtype(x, dtype)))


def _raising_at_once(op: str, x: Tensor, total: Tensor) -> Tensor:
    """An unfused total of bytes raises when it is called, and not only when it is read."""
    recording = current()
    if x.dtype != UINT8 or not is_checked(total.dtype) or recording.fused or not recording.hosted:
        return total
    what = f"this {'sum' if op == 'add' else 'product'} of uint8 values"
    require_within(
        node_of(total), *INT32_RANGE, lambda *_: GlabOverflowError(message(labels.origin(), what))
    )
    return total


def _extreme(op: str, x: Tensor, axis: Axes, keepdims: bool) -> Tensor:
    if expr.same(_count(x, axis), 0):
        raise GlabValueError(f"an empty axis of shape {x.shape} has no {op}")
    return _reduce(op, x, axis, keepdims, x.dtype)


@method
@operation
def sum(
    x: TensorLike, /, axis: Axes = None, dtype: DType = None, *, keepdims: bool = False
) -> Tensor:
    """The sum over some axes, or all. A sum of integers that does not fit int32 raises.

    Floats are added in pairs, in float32, so the rounding error is about as small as NumPy's.

    >>> sum([[1, 2], [3, 4]], axis=0).tolist()
    [4, 6]
    """
    return _total("add", x, axis, dtype, keepdims)


@method
@operation
def prod(
    x: TensorLike, /, axis: Axes = None, dtype: DType = None, *, keepdims: bool = False
) -> Tensor:
    """The product over some axes, or all.

    >>> prod([2, 3, 4]).item()
    24
    """
    result = _total("multiply", x, axis, dtype, keepdims)
    if result.dtype.kind != "f":
        return result
    # Part of a product may overflow before it meets a zero, which would make it NaN.
    worst = _reduce("maximum", where(isfinite(x), x == 0, 2), axis, keepdims, INT32)
    return where(isnan(result) & (worst == 1), 0, result)


@method
@operation
def max(x: TensorLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """The largest element over some axes, or all; NaN if there is one.

    >>> max([[1, 5], [3, 4]], axis=1).tolist()
    [5, 4]
    """
    return _extreme("maximum", x, axis, keepdims)


@method
@operation
def min(x: TensorLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """The smallest element over some axes, or all; NaN if there is one.

    >>> min([3, 1, 2]).item()
    1
    """
    return _extreme("minimum", x, axis, keepdims)


@method
@operation
def any(x: TensorLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """Whether some element is non-zero.

    >>> any([0, 2]).item()
    True
    """
    return _reduce("maximum", x, axis, keepdims, BOOL)


@method
@operation
def all(x: TensorLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """Whether every element is non-zero.

    >>> all([0, 2]).item()
    False
    """
    return _reduce("minimum", x, axis, keepdims, BOOL)


@operation
def count_nonzero(x: TensorLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """How many elements are non-zero.

    >>> count_nonzero([0, 2, 5]).item()
    2
    """
    return sum(astype(x, BOOL), axis, keepdims=keepdims)


def as_float(result: Tensor, x: Tensor, dtype: DType = None) -> Tensor:
    """A float32 result in `dtype`, or else in the float dtype of `x`, if it has one."""
    return astype(result, optional_dtype(dtype, x.dtype if x.dtype.kind == "f" else FLOAT32))


@method
@operation
def mean(
    x: TensorLike, /, axis: Axes = None, dtype: DType = None, *, keepdims: bool = False
) -> Tensor:
    """The mean over some axes, or all. As in NumPy, the elements become `dtype` first.

    A float mean never lies outside the smallest and the largest element. The sum is scaled so that
    it cannot overflow, so a mean of values under about 1e-30 may lose digits.

    >>> mean([1, 2]).item()
    1.5
    """
    wanted, count = optional_dtype(dtype, FLOAT32), _count(x, axis)
    if wanted.kind == "f":
        x = x if wanted == FLOAT32 else astype(x, wanted)
        return as_float(_reduce("mean", x, axis, keepdims, FLOAT32), x, dtype)
    return _shared(sum(x, axis, dtype, keepdims=keepdims), count)


def _shared(total: Tensor, count: float) -> Tensor:
    """`total / count` in the dtype of `total`, which is no float: so cut towards 0."""
    if total.dtype == BOOL:
        return total
    wide = astype(total, dtypes.for_totals(total.dtype))
    return astype(wide // count + ((wide < 0) & (wide % count != 0)), total.dtype)


def sum_of_squares(deviation: Tensor, count: Tensor | int, axis: Axes, keepdims: bool) -> Tensor:
    """Of `count` deviations from a mean. It was rounded, so they drift, which this takes out."""
    drift = sum(deviation, axis, keepdims=keepdims)
    squares = sum(deviation * deviation, axis, keepdims=keepdims)
    return where(squares < math.inf, (squares - drift * (drift / count)).clip(0), squares)


def _variance(x: Tensor, axis: Axes, dtype: DType, correction: float, keepdims: bool) -> Tensor:
    if optional_dtype(dtype, FLOAT32).kind != "f":  # as in NumPy, each square is cut first
        squares = (x - mean(x, axis, dtype, keepdims=True)) ** 2
        total = sum(squares, axis, dtype, keepdims=keepdims)
        return _shared(total, builtins.max(_count(x, axis) - correction, 0))
    values, count = rebased(x, many_axes(axis, x.ndim)), _count(x, axis)
    squares = sum_of_squares(values - mean(values, axis, keepdims=True), count, axis, keepdims)
    return squares / builtins.max(count - correction, 0) if correction else squares / count


@method
@operation
def var(
    x: TensorLike,
    /,
    axis: Axes = None,
    dtype: DType = None,
    *,
    correction: float = 0,
    ddof: float = 0,
    keepdims: bool = False,
) -> Tensor:
    """The variance. `correction=1`, or `ddof=1`, divides by `n - 1` instead of `n`.

    >>> var([1, 3]).item()
    1.0
    """
    return as_float(_variance(x, axis, dtype, ddof or correction, keepdims), x, dtype)


@method
@operation
def std(
    x: TensorLike,
    /,
    axis: Axes = None,
    dtype: DType = None,
    *,
    correction: float = 0,
    ddof: float = 0,
    keepdims: bool = False,
) -> Tensor:
    """The standard deviation. `correction=1`, or `ddof=1`, divides by `n - 1` instead of `n`.

    >>> std([0, 4]).item()
    2.0
    """
    return as_float(sqrt(_variance(x, axis, dtype, ddof or correction, keepdims)), x, dtype)


def _position_of(op: str, x: Tensor, axis: int | None, keepdims: bool) -> Tensor:
    axes = many_axes(None if axis is None else one_axis(axis, x.ndim), x.ndim)
    extents = [x.shape[k] for k in axes]
    position = Traced(shapes.iota(x.shape, lambda *i: expr.ravel([i[k] for k in axes], extents)))
    best = (x == _extreme(op, x, axes, True)) | isnan(x)
    first = min(where(best, position, neutral("minimum", INT32)), axes, keepdims=keepdims)
    return shapes.positions(first, expr.product(extents))


@method
@operation
def argmax(x: TensorLike, /, axis: int | None = None, *, keepdims: bool = False) -> Tensor:
    """The position of the first largest element, or of the first NaN.

    >>> argmax([1, 7, 7]).item()
    1
    """
    return _position_of("maximum", x, axis, keepdims)


@method
@operation
def argmin(x: TensorLike, /, axis: int | None = None, *, keepdims: bool = False) -> Tensor:
    """The position of the first smallest element, or of the first NaN.

    >>> argmin([[3, 1], [0, 2]], axis=1).tolist()
    [1, 0]
    """
    return _position_of("minimum", x, axis, keepdims)


def _scaled_products(source: Node, axis: int) -> Node:
    """Running products, with powers of 2 kept apart so that no block's own product overflows."""
    if is_quicker_in_order(source, axis, scans=2):  # which has no blocks
        return scan("multiply", source, axis, in_order=True)
    x: Tensor = Traced(source)
    bits = where(isfinite(x) & (x != 0), log2(abs(x)), 0)
    powers = astype(cumulative_sum(bits, axis).clip(-1e9, 1e9), INT32)
    factors = shapes.combined(
        "ldexp", FLOAT32, source, node_of(-diff(powers, 1, axis, prepend=np.int32(0)))
    )
    return shapes.combined("ldexp", FLOAT32, scan("multiply", factors, axis), node_of(powers))


def _running(op: str, x: Tensor, axis: int | None, dtype: DType, include_initial: bool) -> Tensor:
    if axis is None and x.ndim > 1:
        raise GlabValueError(f"shape {x.shape} has several axes; pass axis=, or reshape to -1")
    x = x if x.ndim else reshape(x, 1)
    at, dtype = one_axis(axis or 0, x.ndim), _total_dtype(x, dtype)
    source = widened(x, dtype)
    scaled = op == "multiply" and dtype.kind == "f"
    result: Tensor = Traced(
        cast(_scaled_products(source, at) if scaled else scan(op, source, at), dtype)
    )
    result = _raising_at_once(op, x, result)
    if include_initial:
        widths = shapes.replaced([(0, 0)] * x.ndim, at, (1, 0))
        result = pad(result, widths, constant_values=neutral(op, dtype))
    return result


@operation
def cumulative_sum(
    x: TensorLike, /, axis: int | None = None, dtype: DType = None, *, include_initial: bool = False
) -> Tensor:
    """The running sum along an axis.

    >>> cumulative_sum([1, 2, 3], include_initial=True).tolist()
    [0, 1, 3, 6]
    """
    return _running("add", x, axis, dtype, include_initial)


@operation
def cumulative_prod(
    x: TensorLike, /, axis: int | None = None, dtype: DType = None, *, include_initial: bool = False
) -> Tensor:
    """The running product along an axis.

    >>> cumulative_prod([1, 2, 3]).tolist()
    [1, 2, 6]
    """
    return _running("multiply", x, axis, dtype, include_initial)


@method
@operation
def cumsum(a: TensorLike, axis: int | None = None, dtype: DType = None) -> Tensor:
    """`cumulative_sum`; with no axis, of the flattened tensor.

    >>> cumsum([[1, 2], [3, 4]]).tolist()
    [1, 3, 6, 10]
    """
    return cumulative_sum(reshape(a, -1) if axis is None else a, axis, dtype)


@method
@operation
def cumprod(a: TensorLike, axis: int | None = None, dtype: DType = None) -> Tensor:
    """`cumulative_prod`; with no axis, of the flattened tensor.

    >>> cumprod([[1, 2], [3, 4]]).tolist()
    [1, 2, 6, 24]
    """
    return cumulative_prod(reshape(a, -1) if axis is None else a, axis, dtype)


@operation
def diff(
    x: TensorLike,
    /,
    n: int = 1,
    axis: int = -1,
    prepend: TensorLike | None = None,
    append: TensorLike | None = None,
) -> Tensor:
    """The differences between neighbours along an axis, taken `n` times.

    >>> diff([1, 4, 9], prepend=0).tolist()
    [1, 3, 5]
    """
    if shapes.integer(n, "n") < 0:
        raise GlabValueError(f"diff needs n >= 0, not {n}")
    at = one_axis(axis, x.ndim)
    given = [part for part in (prepend, x, append) if part is not None]
    parts = [e if e.ndim else broadcast_to(e, shapes.replaced(x.shape, at, 1)) for e in given]
    result: Tensor = concat(parts, at) if n else x
    skip = [slice(None)] * at
    for _ in range(builtins.min(n, expr.bounds(result.shape[at])[1])):
        later, earlier = result[(*skip, slice(1, None))], result[(*skip, slice(-1))]
        result = later != earlier if result.dtype == BOOL else later - earlier
    return result
