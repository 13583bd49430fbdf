"""Medians and quantiles, which find the elements of given ranks without always sorting."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from glab.compiler.graph import FLOAT32, INT32
from glab.core import Axes, Operand, Tensor, TensorLike
from glab.core.destinations import with_out
from glab.core.operation import operation
from glab.errors import GlabValueError, UnsupportedError
from glab.ops import shapes
from glab.ops.checks import raise_if
from glab.ops.creation import asarray, full
from glab.ops.differences import is_wide, split
from glab.ops.elementwise import astype, isfinite, isnan, where
from glab.ops.loops import fori_loop
from glab.ops.manipulation import moveaxis, reshape, stack, unstack
from glab.ops.reductions import as_float
from glab.ops.searching import picked
from glab.ops.sorting import LAST, from_keys, network, sorted_keys, to_keys
from glab.symbolic import expr

__all__ = ["median", "nanmedian", "nanpercentile", "nanquantile", "percentile", "quantile"]

_WINDOW = 27  # elements up to which a network, in one pass, is the cheapest
_FEW = 8  # ranks up to which a count for each bit of each is cheaper than a sort
_OUTSIDE = "a quantile lies from 0 to 1, and a percentile from 0 to 100"
# How far to go from the element below a position to the one above, given the rank and the rest.
_METHODS: dict[str, Callable[[Any, Any], Any]] = {
    "linear": lambda rank, rest: rest,
    "midpoint": lambda rank, rest: (rest > 0) * 0.5,
    "lower": lambda rank, rest: rest < 0,
    "higher": lambda rank, rest: rest > 0,
    "nearest": lambda rank, rest: (rest > 0.5) | ((rest == 0.5) & (rank % 2 == 1)),
}


def _neighbours(rows: Tensor, ranks: Tensor | int) -> tuple[Tensor, Tensor, Tensor]:
    """In each row: the keys of these ranks, those of the ranks after them, and the largest."""
    n = rows.shape[-1]
    if isinstance(n, int) and n <= _WINDOW and isinstance(ranks, int):
        (keys,) = network([to_keys(part) for part in unstack(rows, -1)])
        return keys[ranks][..., None], keys[min(ranks + 1, n - 1)][..., None], keys[-1][..., None]
    ranks = asarray([ranks]) if isinstance(ranks, int) else ranks
    if expr.bounds(n)[1] <= _WINDOW or ranks.shape[-1] > _FEW:
        (ordered,) = sorted_keys(to_keys(rows))
        return picked(ordered, ranks), picked(ordered, ranks + 1), ordered[..., -1:]
    every, bits = to_keys(rows)[..., None, :], 32 if rows.dtype.kind in "fi" else 8

    def decide(step: Tensor, found: Tensor) -> Tensor:
        higher = found + (1 << bits - 1 - step)
        return where((every < higher[..., None]).sum(-1) <= ranks, higher, found)

    least = full((*rows.shape[:-1], ranks.shape[-1]), -(2**31) if bits == 32 else 0, INT32)
    below = fori_loop(0, bits, decide, least)
    later, largest = every > below[..., None], every.max(-1)
    above = where(later, every, largest[..., None]).min(-1)
    return below, where((~later).sum(-1) > ranks + 1, below, above), largest


def _rows(x: Tensor, axis: Axes) -> Tensor:
    """`x` with the axes to reduce as one last axis."""
    axes = shapes.many_axes(axis, x.ndim)
    moved, kept = moveaxis(x, axes, range(-len(axes), 0)), x.ndim - len(axes)
    return reshape(moved, (*moved.shape[:kept], math.prod(moved.shape[kept:])))


def _between(a: Tensor, b: Tensor, weight: Tensor | float) -> Tensor:
    near = where(weight < 0.5, a + (b - a) * weight, b - (b - a) * (1 - weight))
    return where(weight == 0, a, where(isfinite(b - a), near, a * (1 - weight) + b * weight))


def _blended(rows: Tensor, ranks: Tensor | int, weight: Tensor | float, skip_nan: bool) -> Tensor:
    """Values between each rank and the next, along a last axis. A bool weight picks one of them."""
    if expr.same(rows.shape[-1], 0):
        return as_float(full((*rows.shape[:-1], *(np.shape(ranks)[-1:] or [1])), math.nan), rows)
    below, above, largest = _neighbours(rows, ranks)
    a, b = from_keys(below, rows.dtype), from_keys(above, rows.dtype)
    if isinstance(weight, Tensor) and weight.dtype.kind == "b":
        result = where(weight, b, a)
    elif isinstance(weight, float) and not weight:
        result = as_float(a, rows)
    else:
        (most_a, rest_a), (most_b, rest_b) = split(a), split(b)
        between = _between(most_a, most_b, weight)
        if is_wide(a):
            between = between + (rest_a + (rest_b - rest_a) * weight)
            between = between.clip(astype(a, FLOAT32), astype(b, FLOAT32))
        result = as_float(between, rows)
    return (
        result if skip_nan or rows.dtype.kind != "f" else where(largest == LAST, math.nan, result)
    )


def _shaped(values: Tensor, x: Tensor, q: tuple[int, ...], axis: Axes, keepdims: bool) -> Tensor:
    axes = shapes.many_axes(axis, x.ndim)
    kept = [1 if k in axes else n for k, n in enumerate(x.shape) if keepdims or k not in axes]
    return reshape(moveaxis(values, -1, 0), (*q, *kept))


@operation
def median(a: TensorLike, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """The middle value over some axes, or the mean of the middle two. Any NaN makes it NaN.

    >>> median([[1, 9, 2], [4, 4, 5]], axis=1).tolist(), median([1, 2]).item()
    ([2.0, 4.0], 1.5)
    """
    rows = _rows(a, axis)
    n = rows.shape[-1]
    if not isinstance(n, int):
        return _at_fractions(a, 0.5, 1, axis, "linear", keepdims, False)
    return _shaped(_blended(rows, (n - 1) // 2, (n - 1) % 2 / 2, False), a, (), axis, keepdims)


@operation
def at_ranks(
    x: TensorLike, ranks: TensorLike, weights: TensorLike, axis: Axes, keepdims: bool
) -> Tensor:
    values = _blended(_rows(x, axis), ranks.ravel(), weights.ravel(), False)
    return _shaped(values, x, ranks.shape, axis, keepdims)


@operation
def _at_fractions(
    x: TensorLike,
    q: TensorLike,
    whole: int,
    axis: Axes,
    method: str,
    keepdims: bool,
    skip_nan: bool,
) -> Tensor:
    raise_if(~((q >= 0) & (q <= whole)), GlabValueError, _OUTSIDE)
    rows = _rows(x, axis)
    count = (~isnan(rows)).sum(-1, keepdims=True) if skip_nan else asarray(rows.shape[-1])
    position = astype(q, FLOAT32).ravel() * (count - 1).clip(0) / whole
    ranks = astype(position, INT32).clip(max=(count - 1).clip(0))
    values = _blended(rows, ranks, _METHODS[method](ranks, position % 1), skip_nan)
    return _shaped(values, x, q.shape, axis, keepdims)


def _quantiles(
    a: Operand, q: Operand, whole: int, axis: Axes, method: str, keepdims: bool, skip_nan: bool
) -> Tensor:
    if method not in _METHODS:
        raise UnsupportedError(f"the method is one of {', '.join(_METHODS)}; not {method!r}")
    shape = shapes.shape_of(a)
    count = math.prod(shape[k] for k in shapes.many_axes(axis, len(shape)))
    if isinstance(q, tuple | list) and any(isinstance(each, Tensor) for each in q):
        q = stack(q)
    if skip_nan or isinstance(q, Tensor) or not isinstance(count, int):
        return _at_fractions(a, q, whole, axis, method, keepdims, skip_nan)
    fractions = np.asarray(q, float) / whole  # in float64, which places a rank among millions
    if not ((fractions >= 0) & (fractions <= 1)).all():
        raise GlabValueError(_OUTSIDE)
    ranks, rest = np.divmod(fractions * max(count - 1, 0), 1)
    weights = _METHODS[method](ranks, rest)
    weights = weights if weights.dtype == bool else weights.astype(np.float32)
    return at_ranks(a, ranks.astype(int), weights, axis, keepdims)


@with_out
def quantile(
    a: Operand, q: Operand, axis: Axes = None, *, method: str = "linear", keepdims: bool = False
) -> Tensor:
    """The values that the fractions `q` of the elements lie below. The axes of `q` come first.

    `method` is "linear", "midpoint", "lower", "higher" or "nearest". Next to an infinity the result
    is that infinity, where NumPy may give NaN. If `q` is a tensor, and in `nanquantile`, its
    position among the elements is computed in float32.

    Up to 27 elements take a single pass. For more, up to 8 ranks are found by counting, bit by bit,
    and any more than that by sorting.

    >>> quantile([0, 10, 20], [0.25, 1]).tolist()
    [5.0, 20.0]
    """
    return _quantiles(a, q, 1, axis, method, keepdims, False)


@with_out
def percentile(
    a: Operand, q: Operand, axis: Axes = None, *, method: str = "linear", keepdims: bool = False
) -> Tensor:
    """`quantile`, with `q` from 0 to 100.

    >>> percentile([0, 10, 20], 75).item()
    15.0
    """
    return _quantiles(a, q, 100, axis, method, keepdims, False)


@with_out
def nanquantile(
    a: Operand, q: Operand, axis: Axes = None, *, method: str = "linear", keepdims: bool = False
) -> Tensor:
    """`quantile` of the elements that are not NaN.

    >>> nanquantile([0, math.nan, 20], 0.25).item()
    5.0
    """
    return _quantiles(a, q, 1, axis, method, keepdims, True)


@with_out
def nanpercentile(
    a: Operand, q: Operand, axis: Axes = None, *, method: str = "linear", keepdims: bool = False
) -> Tensor:
    """`percentile` of the elements that are not NaN.

    >>> nanpercentile([0, math.nan, 20], 25).item()
    5.0
    """
    return _quantiles(a, q, 100, axis, method, keepdims, True)


@operation
def nanmedian(a: TensorLike, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """`median` of the elements that are not NaN.

    >>> nanmedian([1, math.nan, 2]).item()
    1.5
    """
    rows = _rows(a, axis)
    last = ((~isnan(rows)).sum(-1, keepdims=True) - 1).clip(0)
    return _shaped(_blended(rows, last // 2, last % 2 / 2, True), a, (), axis, keepdims)
