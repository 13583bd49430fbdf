"""Sizing rules: at what width a sequence of texels wraps into rows.

A rule lists `(height, width)` candidates, best first. The first that fits the device is taken, and
`near_square` is the last resort. The two rules here give exactly TensorFlow.js's sizes.
"""

import math
from collections.abc import Callable, Sequence
from typing import Literal

Size = tuple[int, int]
Rule = Callable[[Sequence[int]], list[Size]]
Narrow = int | Literal["auto"] | None


def near_square(count: int) -> Size:
    """The smallest texture that is about square and never wider than it is tall."""
    if count == 0:
        return 0, 0
    height = math.isqrt(count - 1) + 1
    return height, -(-count // height)


def _by_axes(dims: Sequence[int], slices_per_row: int) -> list[Size]:
    if len(dims) <= 1:
        return [(1, math.prod(dims))]
    if len(dims) == 2:
        return [(dims[0], dims[1])]
    if len(dims) > 4:
        return []
    return [
        (math.prod(dims[:-1]), dims[-1]),
        (-(-dims[0] // slices_per_row), slices_per_row * math.prod(dims[1:])),
    ]


def unpacked_sizes(shape: Sequence[int]) -> list[Size]:
    return _by_axes(shape if len(shape) == 2 else [n for n in shape if n != 1], 1)


def packed_sizes(shape: Sequence[int]) -> list[Size]:
    *leading, rows, columns = (1, 1, *shape)
    blocks = [-(-rows // 2), -(-columns // 2)]
    return _by_axes([n for n in leading if n != 1] + blocks, 2)


def wrap(count: int, candidates: list[Size], limit: int, narrow: Narrow) -> Size:
    """The size of the texture for `count` texels."""
    longest_strip = limit / 2 if narrow == "auto" else math.inf if narrow is None else narrow
    for size in candidates if count else ():
        if max(size) <= limit:
            return near_square(count) if min(size) == 1 and max(size) > longest_strip else size
    return near_square(count)
