"""Layouts given as a pair of index functions, for orders that no pattern expresses."""

import inspect
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from glab.errors import LayoutError
from glab.layout.mapping import (
    COORDINATES,
    Step,
    TexelMapping,
    axis_names,
    location_variables,
    step,
    stored_lanes,
)
from glab.symbolic import Expr, Index, expr

IndexFunction = Callable[..., Sequence[Any]]
_BLOCK = 1 << 14


def blocks(shape: Sequence[int]) -> Iterator[tuple[tuple[slice, ...], tuple[np.ndarray, ...]]]:
    """Cover a shape with small blocks: the slices of each, and an open grid of its indices."""
    if 0 in shape:
        return
    steps = [max(_BLOCK // math.prod(shape[axis + 1 :]), 1) for axis in range(len(shape))]
    cuts = [
        [slice(start, min(start + by, n)) for start in range(0, n, by)]
        for n, by in zip(shape, steps, strict=True)
    ]
    for block in itertools.product(*cuts):
        yield block, np.ix_(*(np.arange(cut.start, cut.stop) for cut in block))


def _trace(function: IndexFunction, values: Sequence[Index], shape: Sequence[int]) -> list[Index]:
    """Call a user's function on expressions, and so record its arithmetic."""
    try:
        keywords = {"shape": shape} if "shape" in inspect.signature(function).parameters else {}
        result: Any = function(*values, **keywords)
        parts: list[Any] = [result] if isinstance(result, Integral | Expr) else list(result)
        parts = [part if isinstance(part, Expr) else part.__index__() for part in parts]
    except Exception as error:
        raise LayoutError(
            f"{getattr(function, '__name__', 'a function')}() failed on {len(values)} "
            f"coordinates: {error}. An index function returns integers, computed with "
            "+ - * // % & | ^, shifts by constants and comparisons, and without `if`"
        ) from error
    pending = {part for part in parts if isinstance(part, Expr)}
    while pending:
        if max(max(e.hi, -e.lo) for e in pending) >= 2**31:
            raise LayoutError(
                "a step of an index function may overflow 32 bits; use smaller factors"
            )
        pending = {a for e in pending for a in e.args if isinstance(a, Expr)}
    return parts


def _extents(where: Sequence[Index], axes: Sequence[str], shape: Sequence[int]) -> list[int]:
    extents = [0, 0, 1, 1]
    for _, grid in blocks(shape):
        for k, part in enumerate(where):
            values = expr.evaluate(part, dict(zip(axes, grid, strict=True)))
            if np.min(values) < 0:
                raise LayoutError(f"locate() gives {COORDINATES[k]} = {np.min(values)}, below 0")
            extents[k] = max(extents[k], int(np.max(values)) + 1)
    if extents[3] > 4:
        raise LayoutError(f"locate() gives lane {extents[3] - 1}, and a texel has lanes 0 to 3")
    return [*extents[:3], stored_lanes(extents[3])]


def _check_round_trip(
    where: Sequence[Index], back: Sequence[Index], axes: Sequence[str], shape: Sequence[int]
) -> None:
    for _, grid in blocks(shape):
        there = [expr.evaluate(part, dict(zip(axes, grid, strict=True))) for part in where]
        again = [expr.evaluate(part, dict(zip(COORDINATES, there, strict=True))) for part in back]
        table = np.stack(np.broadcast_arrays(*grid, *again, *there)).reshape(2 * len(grid) + 4, -1)
        start, end, via = np.split(table, [len(grid), 2 * len(grid)])
        wrong = np.flatnonzero((start != end).any(axis=0))
        if wrong.size:
            index, texel, other = (tuple(part[:, wrong[0]].tolist()) for part in (start, via, end))
            raise LayoutError(
                f"the round trip fails: locate() sends {index} to (x, y, layer, lane) = {texel}, "
                f"and index_at() sends that to {other}; make one the inverse of the other"
            )


def from_functions(
    locate: IndexFunction,
    index_at: IndexFunction,
    shape: Sequence[int],
    names: Sequence[str] | None = None,
) -> TexelMapping:
    axes = axis_names(names or [f"i{axis}" for axis in range(len(shape))])
    index = tuple(expr.var(name, n) for name, n in zip(axes, shape, strict=True))
    where = _trace(locate, index, shape)
    given = len(where)
    if not 2 <= given <= 4:
        raise LayoutError(f"locate() must return (x, y) or (x, y, layer, lane), not {given} values")
    where += [0] * (4 - given)
    width, height, layers, lanes = extents = _extents(where, axes, shape)
    location = location_variables(extents)
    back = _trace(index_at, location[:given], shape)
    if len(back) != len(shape):
        raise LayoutError(f"index_at() returns {len(back)} values for {len(shape)} axes")
    _check_round_trip(where, back, axes, shape)

    forward: list[Step] = []
    for name, part, extent in zip(COORDINATES, where, extents, strict=True):
        step(forward, name, part, extent)
    backward = tuple(Step(name, i, part) for name, i, part in zip(axes, index, back, strict=True))
    # A lane holds data if its index is in the tensor, and that index is stored in this very lane.
    known = {i: part for i, part in zip(index, back, strict=True) if isinstance(i, Expr)}
    valid = [
        *(expr.less(-1, part) for part in back),
        *(expr.less(part, n) for part, n in zip(back, shape, strict=True)),
        *(expr.equal(expr.substitute(w, known), at) for w, at in zip(where, location, strict=True)),
    ]
    padded = math.prod(extents) != math.prod(shape)
    needed = tuple(v for v in valid if padded and not expr.same(v, 1))
    size = (width, height, layers, lanes)
    return TexelMapping(
        size, layers > 1, tuple(axes), index, tuple(forward), location, backward, needed
    )
