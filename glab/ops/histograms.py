"""Counting values into bins."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np

from glab.compiler.graph import FLOAT32, INT32, UINT8
from glab.core import Operand, Tensor, TensorLike, dtypes
from glab.core.dtypes import finfo
from glab.core.operation import operation
from glab.errors import GlabTypeError, GlabValueError, TraceError, UnsupportedError
from glab.layout import check_shape
from glab.ops import shapes
from glab.ops.checks import raise_if
from glab.ops.creation import arange, asarray
from glab.ops.differences import difference, steps
from glab.ops.elementwise import astype, isfinite, maximum, where
from glab.ops.manipulation import broadcast_to
from glab.ops.scatter import counts, scatter
from glab.ops.searching import picked, searchsorted

__all__ = ["bincount", "histogram"]

_FAR = 2.0**60  # beyond this size or its inverse, a range is scaled, so that nothing overflows


def _totals(places: Tensor, values: Tensor | None, size: int) -> Tensor:
    if values is None:
        return counts(places.ravel(), size)
    if values.shape != places.shape:
        raise GlabValueError(f"weights of shape {values.shape} do not match shape {places.shape}")
    wide = astype(values, dtypes.for_totals(values.dtype))
    return scatter("add", places.ravel(), wide.ravel(), size)


def bincount(x: Operand, /, weights: Operand | None = None, minlength: int = 0) -> Tensor:
    """How often each of 0, 1, ... occurs in a vector, or the sum of the weights of each.

    The largest value sets the length, so it is read back. A fused function cannot read it: there
    the length is `minlength`, and a value beyond that raises.

    >>> bincount([0, 2, 2]).tolist(), bincount([1, 1], [0.5, 2.0], minlength=3).tolist()
    ([1, 0, 2], [0.0, 2.5, 0.0])
    """
    values, length = asarray(x), int(shapes.sizes(minlength)[0])
    if values.ndim != 1 or (values.dtype.kind == "f" and values.size):
        error = GlabValueError if values.ndim != 1 else GlabTypeError
        raise error(
            f"bincount takes a vector of integers, not {values.dtype} of shape {values.shape}"
        )
    try:
        if values.size and not (values.dtype == UINT8 and length > 255):
            length = max(length, int(values.max()) + 1)
    except TraceError:
        if not length:
            raise TraceError(
                "in a fused function, give bincount its length as minlength="
            ) from None
    check_shape((length,))
    return _tally(values, weights, length)


@operation
def _tally(x: TensorLike, weights: TensorLike | None, length: int) -> Tensor:
    if x.dtype != UINT8 or length < 256:
        message = "bincount takes no negative value, and in a fused function none from minlength up"
        raise_if((x < 0) | (x >= length), GlabValueError, message)
    return _totals(astype(x, INT32), None if weights is None else astype(weights, FLOAT32), length)


def histogram(
    a: Operand, bins: Operand = 10, range: tuple[float, float] | None = None,
    density: bool | None = None, weights: Operand | None = None,
) -> tuple[Tensor, Tensor]:  # fmt: skip
    """The count in each bin, and the edges. The last bin includes its upper edge.

    `bins` is the edges, or a number of equal bins over `range`, which is by default that of `a`.
    Named rules such as "auto" are not supported. Every value in the range is counted, but the edges
    are float32, so a value within rounding of an edge may land on its other side. More than 1,024
    bins take a sort, which is slower.

    >>> [t.tolist() for t in histogram([0, 1, 1, 4], bins=2)]
    [[3, 1], [0.0, 2.0, 4.0]]
    """
    x = asarray(a)
    if isinstance(bins, str):
        raise UnsupportedError(
            f"bins={bins!r} would depend on the data; give a number, or the edges"
        )
    count = None if shapes.shape_of(bins) else int(shapes.integer(bins, "bins"))
    if count is not None:
        if count < 1:
            raise GlabValueError(f"a histogram needs at least one bin, not {count}")
        check_shape((count,))
        if range is None or any(isinstance(end, Tensor) for end in range):
            low, high = range if range is not None else (x.min(), x.max()) if x.size else (0, 1)
            return _over_range(x, low, high, weights, count=count, density=bool(density))
    if isinstance(bins, Tensor):
        return _between(x, bins, bins, None, weights, even=False, density=bool(density))
    try:
        edges, limits = _edges(x.dtype, bins, range)
    except ValueError as error:
        raise GlabValueError(f"these are no bins: {error}") from None
    with np.errstate(over="ignore", invalid="ignore"):
        widths = np.diff(edges.astype(float)).astype(np.float32)
    even = count is not None and limits is edges and _is_plain(edges, widths)
    edges = edges.astype(np.float32) if limits is not edges and edges.dtype == float else edges
    return _between(x, edges, limits, widths, weights, even=even, density=bool(density))


def _edges(dtype: np.dtype, bins: Any, range: Any) -> tuple[np.ndarray, np.ndarray]:
    """NumPy's edges, and the limits that values of this dtype are compared with."""
    if dtype.kind == "f":
        with suppress(ValueError):  # the edges are too close for the dtype
            edges = np.histogram_bin_edges(np.empty(0, dtype), bins, range)
            return edges, edges
    edges = np.histogram_bin_edges([], bins, range)
    # Each bin starts at the first value that is in it, and the last ends at its last.
    if dtype.kind != "f":
        limits = np.append(np.ceil(edges[:-1]), np.floor(edges[-1]))
        return edges, limits.clip(-(2**31), 2**31 - 1).astype(int)
    near = edges.astype(np.float32)
    starts = np.where(near < edges, np.nextafter(near, np.inf), near)
    ends = np.where(near > edges, np.nextafter(near, -np.inf), near)
    return edges, np.append(starts[:-1], ends[-1])


def _is_plain(edges: np.ndarray, widths: np.ndarray) -> bool:
    """Whether arithmetic in float32 finds the nearest of these even edges."""
    size = float(np.abs(edges).max())
    return 1 / _FAR < size < _FAR and bool(widths.min() > size * 4 * np.finfo(edges.dtype).eps)


@operation
def _between(
    x: TensorLike, edges: TensorLike, limits: TensorLike, widths: TensorLike | None,
    weights: TensorLike | None, even: bool, density: bool,
) -> tuple[Tensor, Tensor]:  # fmt: skip
    """With no `widths`, the host has not seen the edges."""
    if edges.ndim != 1 or not edges.size:
        raise GlabValueError(f"the edges of bins are a vector, not shape {edges.shape}")
    if widths is None:
        raise_if(edges[1:] < edges[:-1], GlabValueError, "the edges of bins must rise")
        widths = steps(edges if edges.dtype.kind != "f" else astype(edges, FLOAT32))
    x, weights = _by_value(x, weights)
    inside = (x >= limits[0]) & (x <= limits[-1])
    totals = _binned(x, inside, limits, weights, even)
    return totals / widths / totals.sum() if density else totals, edges


@operation
def _over_range(
    x: TensorLike, low: TensorLike, high: TensorLike, weights: TensorLike | None, count: int,
    density: bool,
) -> tuple[Tensor, Tensor]:  # fmt: skip
    message = "the histogram's range is not finite, or runs backwards; pass range=(low, high)"
    raise_if(~(isfinite(low) & isfinite(high) & (low <= high)), GlabValueError, message)
    x, weights = _by_value(x, weights)
    margin = where(low == high, 0.5, 0.0)
    inside = (x >= low) & (x <= high)
    # Values are placed as `x * scale - origin`, in which float32 can tell the edges apart.
    if x.dtype.kind == "f":
        dtype, table = x.dtype, _float_bins(low, high, margin, count, x.dtype)
        limits, scale, origin = table[:-2], table[-2], table[-1]
        x = astype(x, FLOAT32) * scale - origin
    else:  # in this order, whole edges stay whole
        numbers, span = arange(count + 1), difference(high, low) + 2 * margin
        limits = where(numbers == count, span, numbers * span / count) - margin
        dtype, scale, origin, x = FLOAT32, asarray(1.0), astype(low, FLOAT32), difference(x, low)
    inside = inside | ((x >= limits[0]) & (x <= limits[-1]) & (margin > 0))
    totals = _binned(x, inside, limits, weights, even=True)
    totals = totals / steps(limits) * scale / totals.sum() if density else totals
    return totals, astype((limits + origin) / scale, dtype)


def _float_bins(low: Tensor, high: Tensor, margin: Tensor, count: int, dtype: np.dtype) -> Tensor:
    """The edges as they are placed, then the scale and the origin: one vector, so one pass."""
    low, high = (broadcast_to(astype(end, FLOAT32), count + 3) for end in (low, high))
    numbers, size = arange(count + 3), maximum(abs(low), abs(high)) + margin
    scale = where(size > _FAR, 1 / _FAR, where(size < 1 / _FAR, _FAR, 1.0))
    low, high, margin = low * scale, high * scale, margin * scale
    shifts = (high - low + 2 * margin) / count < size * scale * (4 * finfo(dtype).eps)
    origin = where(shifts, low, 0)
    low, high = low - origin - margin, high - origin + margin
    plain = astype(numbers * ((high - low) / count) + low, dtype)  # NumPy's own roundings
    edges = where(shifts, numbers * (high - low) / count + low, plain)
    rest = where(numbers == count, high, where(numbers == count + 1, scale, origin))
    return where(numbers < count, edges, rest)


def _by_value(x: Tensor, weights: Tensor | None) -> tuple[Tensor, Tensor | None]:
    """Placing each byte's count is cheaper than placing each byte."""
    if x.dtype == UINT8 and weights is None:
        return arange(256), counts(astype(x, INT32).ravel(), 256)
    return x, weights


def _binned(
    x: Tensor, inside: Tensor, limits: Tensor, weights: Tensor | None, even: bool
) -> Tensor:
    """The total in each bin. Every value that is `inside` goes into one."""
    size = limits.size - 1
    if even:  # the nearest edge is found by arithmetic, and then which side of it a value is on
        low, high = astype(limits[0], FLOAT32), astype(limits[-1], FLOAT32)
        nearest = astype(((x - low) * (size / (high - low)) + 0.5).clip(0, size), INT32)
        found = nearest - (x < picked(limits, nearest))
    else:
        found = searchsorted(limits[:-1], x, "right") - 1
    return _totals(where(inside, found.clip(0, max(size - 1, 0)), -1), weights, size)
