"""Accesses: which elements some threads read, and in what order. They know no layout."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np

from glab.errors import GlabIndexError, GlabTypeError, GlabValueError
from glab.layout.placement import integers

Shape = tuple[int, ...]
IDLE = -1  # in place of an element, for a thread that reads nothing at that step
LAST_TWO = (-2, -1)  # the default axes, which `is` tells from a caller's own
MOST_READS = 1 << 22  # the cache is simulated a read at a time


@dataclass(frozen=True, eq=False)
class Access:
    """What each thread reads at each step. `row`, `window`, `indexed` and others make one.

    Threads come in blocks that take their steps together. `plan(shape, at)` gives the row-major
    number of each element that is read, as an array of `(blocks, steps, threads)`.
    """

    name: str
    plan: Callable[[Shape, Shape], np.ndarray] = field(repr=False)
    size: Shape | None = None  # of a window, a filter or a tile; None for a user's own access
    axes: tuple[int, int] = (-2, -1)
    on_pictures: Access | None = field(default=None, repr=False)  # if it was given no axes

    def reads(self, shape: Shape, at: Shape, warp: int) -> tuple[np.ndarray, ...]:
        """Each read's element, its request (one step of one warp), and its thread in the warp."""
        plan = np.zeros((0, 0, 0), np.int64) if 0 in shape else self.plan(shape, at)
        blocks, steps, threads = plan.shape
        warp = max(min(warp, threads), 1)
        warps = -(-threads // warp)
        plan = np.pad(plan, ((0, 0), (0, 0), (0, warps * warp - threads)), constant_values=IDLE)
        requests = plan.reshape(blocks, steps, warps, warp).swapaxes(1, 2).reshape(-1, warp)
        requests = requests[(requests != IDLE).any(axis=1)]
        return requests[requests != IDLE], *np.nonzero(requests != IDLE)


AccessLike = Access | str | Callable[..., object] | Sequence[object] | np.ndarray


def positive(value: object, name: str) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) < 2**31:
        raise GlabValueError(f"{name} is a positive int, not {value!r}")
    return int(value)


def _pair(value: object, name: str) -> tuple[int, int]:
    given = integers(value, name)
    if len(given) not in (1, 2):
        raise GlabValueError(f"{name} is one size, or a height and a width, not {value!r}")
    return positive(given[0], name), positive(given[-1], name)


def _grid(*counts: int) -> tuple[np.ndarray, ...]:
    if (reads := math.prod(counts)) > MOST_READS:
        raise GlabValueError(
            f"that makes {reads:,} reads, past the limit of {MOST_READS:,}; use a smaller shape"
        )
    return np.ix_(*map(np.arange, counts))


class _Plane:
    """The height and the width of a tensor, through the element `at`. A vector is one row."""

    def __init__(self, shape: Shape, at: Shape, axes: Sequence[int]) -> None:
        missing = max(2 - len(shape), 0)
        self.shape, index = (1,) * missing + shape, (0,) * missing + at
        rank = len(self.shape)
        if not all(-rank <= a < rank for a in axes) or len({a % rank for a in axes}) < len(axes):
            raise GlabValueError(f"shape {shape} has no distinct axes {tuple(axes)}")
        self.strides = [math.prod(self.shape[a % rank + 1 :]) for a in axes]
        self.height, self.width = (self.shape[a] for a in axes[:2])
        self.row, self.col = (index[a] for a in axes[:2])
        start = [0 if a in {b % rank for b in axes} else i for a, i in enumerate(index)]
        self.start = int(np.ravel_multi_index(start, self.shape))

    def elements(self, row: Any, col: Any) -> np.ndarray:
        """Those past an edge are not read."""
        inside = (row >= 0) & (row < self.height) & (col >= 0) & (col < self.width)
        return np.where(inside, self.start + row * self.strides[0] + col * self.strides[1], IDLE)


def _planar(
    name: str, plan: Callable[[_Plane], np.ndarray], size: Shape, axes: Any, *more: int
) -> Access:
    if len(given := integers(axes, "axes")) != 2:
        raise GlabValueError(f"axes are the height's and the width's, such as (1, 2), not {axes!r}")
    pair = (given[0], given[1])
    other = _planar(name, plan, size, (-3, -2), *more) if axes is LAST_TWO else None
    return Access(
        name, lambda shape, at: plan(_Plane(shape, at, (*pair, *more))), size, pair, other
    )


def row(*, axes: Sequence[int] = LAST_TWO) -> Access:
    """An access in which each thread reads one element of the row through `at`.

    Here and in the other accesses, `axes` names the height and the width axes, which are by default
    the last two.

    >>> row().reads((2, 3), (1, 0), 32)[0].tolist()
    [3, 4, 5]
    """
    return _planar("row", lambda p: p.elements(p.row, _grid(1, 1, p.width)[2]), (), axes)


def column(*, axes: Sequence[int] = LAST_TWO) -> Access:
    """An access in which each thread reads one element of the column through `at`.

    >>> column().reads((2, 3), (0, 1), 32)[0].tolist()
    [1, 4]
    """
    return _planar("column", lambda p: p.elements(_grid(1, 1, p.height)[2], p.col), (), axes)


def window(size: int | Sequence[int] = 8, *, axes: Sequence[int] = LAST_TWO) -> Access:
    """An access in which each thread reads one element of a square window.

    The window's top left corner is `at`, or as near to it as fits.

    >>> window(2).reads((3, 3), (1, 2), 32)[0].tolist()
    [4, 5, 7, 8]
    """
    height, width = _pair(size, "a window's size")

    def plan(p: _Plane) -> np.ndarray:
        h, w = min(height, p.height), min(width, p.width)
        rows, cols = _grid(h, w)
        top, left = min(p.row, p.height - h), min(p.col, p.width - w)
        return p.elements(top + rows, left + cols).reshape(1, 1, -1)

    return _planar("window", plan, (height, width), axes)


def convolution(
    size: int | Sequence[int] = 3,
    *,
    stride: int = 1,
    tile: int | Sequence[int] = (4, 8),
    axes: Sequence[int] = LAST_TWO,
    channels: int | None = None,
) -> Access:
    """The reads of a convolution, with a thread for each output and a step for each tap.

    The outputs are computed one `tile` at a time. The padding is "same", and is not read. If
    `channels` names an axis, each tap also steps along it.

    >>> convolution((1, 3)).reads((1, 3), (0, 0), 32)[0].tolist()
    [0, 1, 0, 1, 2, 1, 2]
    """
    taps, block = _pair(size, "a filter's size"), _pair(tile, "tile")
    by = positive(stride, "stride")
    more = () if channels is None else integers(channels, "channels")[:1]

    def plan(p: _Plane) -> np.ndarray:
        extents = (p.height, p.width)
        outputs = [-(-n // by) for n in extents]
        before = [
            max((o - 1) * by + k - n, 0) // 2
            for o, k, n in zip(outputs, taps, extents, strict=True)
        ]
        th, tw = map(min, block, outputs)
        depth = p.shape[more[0]] if more else 1
        i, j, dy, dx, c, y, x = _grid(
            -(-outputs[0] // th), -(-outputs[1] // tw), *taps, depth, th, tw
        )
        y, x = i * th + y, j * tw + x
        read = p.elements(y * by + dy - before[0], x * by + dx - before[1])
        busy = (read != IDLE) & (y < outputs[0]) & (x < outputs[1])
        found = np.where(busy, read + c * p.strides[-1], IDLE)
        return found.reshape(-1, math.prod(taps) * depth, th * tw)

    return _planar("convolution", plan, taps, axes, *more)


def matmul(tile: int = 8, *, operand: str = "right", axes: Sequence[int] = LAST_TWO) -> Access:
    """What a tiled product reads of its "left" or "right" operand, when the other is square.

    For each tile of the result, a block of threads loads a tile of the operand at each step.

    >>> matmul(1).reads((2, 2), (0, 0), 32)[0].tolist()
    [0, 2, 1, 3, 0, 2, 1, 3]
    """
    side = positive(tile, "tile")
    if operand not in ("left", "right"):
        raise GlabValueError(f"operand is 'left' or 'right', not {operand!r}")

    def plan(p: _Plane) -> np.ndarray:
        down, across = -(-p.height // side), -(-p.width // side)
        inner = across if operand == "left" else down
        th, tw = min(side, p.height), min(side, p.width)
        i, j, k, y, x = _grid(down, across, inner, th, tw)
        rows, cols = (i + 0 * j, k) if operand == "left" else (k + 0 * i, j)
        return p.elements(rows * side + y, cols * side + x).reshape(-1, inner, th * tw)

    return _planar("matmul", plan, (side, side), axes)


def indexed(function: Callable[..., Any], threads: int = 32, steps: int = 1) -> Access:
    """`function(thread)` or `function(thread, step)` gives the index that is read, or None.

    >>> indexed(lambda thread: (thread, thread), 3).reads((3, 3), (0, 0), 32)[0].tolist()
    [0, 4, 8]
    """
    if not callable(function):
        raise GlabTypeError(f"indexed takes a function of a thread's number, not {function!r:.60}")
    _grid(positive(steps, "steps"), positive(threads, "threads"))
    parameters = inspect.signature(function).parameters.values()
    stepped = steps > 1 or sum(each.default is each.empty for each in parameters) > 1

    def plan(shape: Shape, _: Shape) -> np.ndarray:
        calls = ((t, s)[: 1 + stepped] for s in range(steps) for t in range(threads))
        return _elements([function(*each) for each in calls], shape).reshape(1, steps, threads)

    name = getattr(function, "__name__", "")
    return Access(name if name.isidentifier() else "custom", plan)


def _elements(indices: Sequence[Any], shape: Shape) -> np.ndarray:
    def number(given: Any) -> int:
        index = integers(given, "an index")
        if len(index) != len(shape) or not all(
            0 <= i < n for i, n in zip(index, shape, strict=True)
        ):
            raise GlabIndexError(
                f"the access reads {index}, which is outside shape {shape}; "
                "give None for a thread that reads nothing"
            )
        return sum(i * stride for i, stride in zip(index, strides, strict=True))

    strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    return np.array([IDLE if each is None else number(each) for each in indices], np.int64)


STANDARD = {each.name: each for each in (row(), column(), window(), convolution(), matmul())}


def as_access(given: AccessLike, warp: int = 32) -> Access:
    """From itself, a name, a function for one warp, or a list with an index for each thread."""
    if isinstance(given, Access):
        return given
    if isinstance(given, str) and given in STANDARD:
        return STANDARD[given]
    if callable(given):
        is_maker = given in (row, column, window, convolution, matmul)
        return STANDARD[given.__name__] if is_maker else indexed(given, warp)
    if isinstance(given, list | tuple | range) or (isinstance(given, np.ndarray) and given.ndim):
        _grid(len(given))
        indices = list(given)
        return Access("custom", lambda shape, _: _elements(indices, shape).reshape(1, 1, -1))
    raise GlabValueError(
        f"an access is one of {', '.join(STANDARD)}, a function from a thread to an index, "
        f"or a list of indices; not {given!r:.60}"
    )
