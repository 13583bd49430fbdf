"""Slopes, areas and interpolation of sampled functions."""

from __future__ import annotations

from typing import Any

import numpy as np

from glab.compiler.graph import FLOAT32
from glab.core import Axes, Operand, Tensor, TensorLike, dtypes
from glab.core.operation import first_within, operation
from glab.errors import GlabValueError
from glab.ops import shapes
from glab.ops.creation import asarray, zeros_like
from glab.ops.differences import difference, floating, is_wide, steps
from glab.ops.elementwise import astype, isfinite, isnan, subtract, where
from glab.ops.manipulation import concat, moveaxis, unstack
from glab.ops.reductions import as_float
from glab.ops.searching import picked, searchsorted
from glab.ops.sorting import argsort

__all__ = ["gradient", "interp", "polyval", "trapezoid"]


@operation
def gradient(f: TensorLike, *varargs: TensorLike, axis: Axes = None, edge_order: int = 1) -> Any:
    """The slope along each axis, by central differences; a tuple if there are several.

    `varargs` is one spacing for all the axes, or a spacing or the coordinates for each.

    >>> gradient([1, 2, 4, 8]).tolist()
    [1.0, 1.5, 3.0, 4.0]
    """
    axes, spacings = shapes.many_axes(axis, f.ndim), varargs
    if not spacings or (len(spacings) == 1 and not spacings[0].ndim):
        spacings = (spacings or (asarray(1.0),)) * len(axes)
    if len(spacings) != len(axes) or edge_order not in (1, 2):
        raise GlabValueError(
            f"gradient takes one spacing or {len(axes)}, and an edge_order of 1 or 2"
        )
    slopes = tuple(
        as_float(_slope(_in_32_bits(f), _in_32_bits(h), k, edge_order), f)
        for h, k in zip(spacings, axes, strict=True)
    )
    return slopes[0] if len(slopes) == 1 else slopes


def _in_32_bits(x: Tensor) -> Tensor:
    """`x` as float32, unless that would round its integers."""
    return x if is_wide(x) else astype(x, FLOAT32)


def _slope(f: Tensor, spacing: Tensor, axis: int, order: int) -> Tensor:
    f = moveaxis(f, axis, -1)
    if f.shape[-1] <= order or spacing.shape not in ((), f.shape[-1:]):
        raise GlabValueError(
            f"axis {axis} has {f.shape[-1]} elements; it needs {order + 1}, and one spacing or a "
            "coordinate for each"
        )
    gaps = steps(spacing) if spacing.ndim else floating(spacing)
    chords = steps(f) / gaps
    first, last = chords[..., :1], chords[..., -1:]
    if spacing.ndim:
        middle = _parabola(f, gaps[:-1], gaps[1:], 1)
    else:
        middle = difference(f[..., 2:], f[..., :-2]) / (2 * gaps)
    if order == 2:
        ends = (gaps[0], gaps[1], gaps[-2], gaps[-1]) if spacing.ndim else (gaps,) * 4
        first, last = _parabola(f[..., :3], *ends[:2], 0), _parabola(f[..., -3:], *ends[2:], 2)
    return moveaxis(concat([first, middle, last], -1), -1, axis)


def _parabola(f: Tensor, before: Tensor, after: Tensor, at: int) -> Tensor:
    """The slope of the parabola through each three neighbours, at the first, second or third."""
    a, b, c = f[..., :-2], f[..., 1:-1], f[..., 2:]
    # A parabola's slope is straight, and halfway along a chord it is the chord's.
    share = (-before, before, before + 2 * after)[at] / (before + after)
    early, late = (1 - share) / before, share / after
    slope = difference(b, a) * early + difference(c, b) * late
    if is_wide(f):
        return slope
    # Beside an infinity two chords may cancel, so there each value is weighed once, as in NumPy.
    centre = where(before == after, 0, b * (early - late)) if at == 1 else b * (early - late)
    return where(isfinite(slope), slope, centre - a * early + c * late)


@operation
def trapezoid(
    y: TensorLike, x: TensorLike | None = None, dx: TensorLike = 1.0, axis: int = -1
) -> Tensor:
    """The area under `y` along an axis, at the coordinates `x` or at steps of `dx`.

    >>> trapezoid([0, 1, 4]).item()
    3.0
    """
    if x is not None and not x.ndim:
        raise GlabValueError("x holds a coordinate for each sample; pass one spacing as dx=")
    y = moveaxis(floating(y), axis, -1)
    gaps = dx if x is None else steps(moveaxis(x, axis, -1) if x.ndim > 1 else x)
    return (gaps * (y[..., 1:] + y[..., :-1]) / 2).sum(-1)


def interp(
    x: Operand, xp: Operand, fp: Operand, left: Operand | None = None,
    right: Operand | None = None, period: float | None = None,
) -> Tensor:  # fmt: skip
    """The straight lines through the points `(xp, fp)`, at `x`. `xp` must rise.

    Outside them the value is `left` or `right`, which are by default the ends of `fp`.

    >>> interp([0.5, 9], [0, 1], [10, 20]).tolist()
    [15.0, 20.0]
    """
    if period is None and first_within([x]) is None:
        values = dtypes.rectangular(x)
        large = values.dtype == float and values.size and 2**24 < abs(values.flat[0]) < 2**31
        if large and (xp := asarray(xp)).dtype.kind == "i":  # float times among integer ones
            origin = float(np.float32(values.flat[0]))
            x, xp = values - origin, subtract(xp, origin)
    return _on_lines(x, xp, fp, left, right, period)


@operation
def _on_lines(
    x: TensorLike, xp: TensorLike, fp: TensorLike, left: TensorLike | None,
    right: TensorLike | None, period: float | None,
) -> Tensor:  # fmt: skip
    if xp.ndim != 1 or xp.shape != fp.shape or not xp.size or period == 0:
        raise GlabValueError(
            f"interp needs xp and fp as vectors of one length, not {xp.shape} and {fp.shape}, and "
            "a period that is not 0"
        )
    x, xp, fp = map(_in_32_bits, (x, xp, fp))
    if period is not None:
        period = int(abs(period)) if period % 1 == 0 and abs(period) < 2**30 else abs(float(period))
        x, order = x % period, argsort(xp % period)
        xp, fp = picked(xp % period, order), picked(fp, order)
        xp, fp = concat([xp[-1:] - period, xp, xp[:1] + period]), concat([fp[-1:], fp, fp[:1]])
    at = searchsorted(xp, x, "right") - 1
    x0, x1, f0, f1 = (picked(table, k) for table in (xp, fp) for k in (at, at + 1))
    slope = difference(f1, f0) / difference(x1, x0)
    line = difference(x, x0) * slope + f0
    # From the other end, if one is infinite.
    line = where(isnan(line), difference(x, x1) * slope + f1, line)
    line = where((x == x0) | ((f0 == f1) & ~isnan(x)), f0, line)
    line = where(x < xp[0], fp[0] if left is None else left, line)
    return where(x > xp[-1], fp[-1] if right is None else right, line)


@operation
def polyval(p: TensorLike, x: TensorLike) -> Tensor:
    """The polynomial with the coefficients `p`, the highest power's first, at `x`.

    >>> polyval([1, 0, -1], [2, 3]).tolist()
    [3, 8]
    """
    total = zeros_like(x)
    for coefficient in unstack(p):
        total = total * x + coefficient
    return total
