"""Sorting: a network for a short axis, and merging for a long one.

A fragment cannot choose where it writes, so in a merge it finds by bisection how much of each run
comes before it, and merges the next four elements from there. One shader serves every level.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from glab.compiler.graph import FLOAT32, INT32
from glab.core import Axes, Operand, Tensor, TensorLike, Traced, node_of
from glab.core.methods import method
from glab.core.operation import operation
from glab.errors import GlabValueError
from glab.ops import shapes
from glab.ops.creation import arange, zeros
from glab.ops.elementwise import astype, isnan, maximum, minimum, where, within_32_bits
from glab.ops.loops import fori_loop
from glab.ops.manipulation import broadcast_to, moveaxis, pad, parts_of, reshape, stack, unstack
from glab.ops.searching import bits_for, picked, searchsorted
from glab.symbolic import expr

__all__ = ["argpartition", "argsort", "isin", "lexsort", "partition", "sort"]

LAST = 2**31 - 1  # the key of NaN, and of padding
_SHORT = 9  # each element of the result runs the whole network, so a longer one does not pay


def to_keys(x: Tensor, *, zeros_tie: bool = False) -> Tensor:
    """Integers in the order of `x`, with NaN last."""
    if x.dtype.kind != "f":
        return within_32_bits(x)
    bits: Tensor = Traced(shapes.combined("float_bits", INT32, node_of(x, FLOAT32)))
    keys = where(isnan(x), LAST, bits ^ ((bits >> 31) & LAST))
    return where(keys == -1, 0, keys) if zeros_tie else keys


def from_keys(keys: Tensor, dtype: np.dtype) -> Tensor:
    if dtype.kind == "f":
        keys = Traced(shapes.combined("from_bits", FLOAT32, node_of(keys ^ ((keys >> 31) & LAST))))
    return astype(keys, dtype)


def _comparators(n: int) -> Iterator[tuple[int, int]]:
    """Batcher's odd-even merge network."""
    for run in (1 << bit for bit in range((n - 1).bit_length())):
        for gap in (run >> bit for bit in range(run.bit_length())):
            for start in range(gap % run, n - gap, 2 * gap):
                for a in range(start, min(start + gap, n - gap)):
                    if a // (2 * run) == (a + gap) // (2 * run):
                        yield a, a + gap


def network(keys: Sequence[Tensor], positions: Sequence[Tensor] = ()) -> list[list[Tensor]]:
    """The keys in order, element by element; and their positions, which break ties, if given."""
    k, p = list(keys), list(positions)
    for a, b in _comparators(len(k)):
        if p:
            swap = (k[b] < k[a]) | ((k[b] == k[a]) & (p[b] < p[a]))
            p[a], p[b] = where(swap, p[b], p[a]), where(swap, p[a], p[b])
        k[a], k[b] = minimum(k[a], k[b]), maximum(k[a], k[b])
    return [k, p] if p else [k]


def _by_network(parts: Sequence[Tensor]) -> list[Tensor]:
    return [stack(each, -1) for each in network(*(unstack(part, -1) for part in parts))]


def _merged(level: Tensor, parts: Sequence[Tensor]) -> list[Tensor]:
    """Join each two sorted runs of `4 << level` keys. Of equal keys, the left run's go first."""
    keys, run = parts[0], 4 << level
    n = keys.shape[-1]
    first = broadcast_to(arange(n // 4, dtype=INT32) * 4, (*keys.shape[:-1], n // 4))
    start = first & -(2 * run)
    middle, end = minimum(start + run, n), minimum(start + 2 * run, n)

    def halve(step: Tensor, left: Tensor) -> Tensor:
        further = left + (run >> step)
        in_order = picked(keys, further - 1) <= picked(keys, middle + first - further)
        return where(in_order & (further <= minimum(first, middle)), further, left)

    left = fori_loop(0, level + 3, halve, maximum(start, first - (end - middle)))
    taken, sources = [], []
    for k in range(4):
        right = middle + first + k - left
        a, b = picked(keys, left), picked(keys, right)
        from_left = (left < middle) & ((right >= end) | (a <= b))
        taken.append(where(from_left, a, b))
        sources.append(where(from_left, left, right))
        left = left + from_left
    if len(parts) == 1:
        return [reshape(stack(taken, -1), keys.shape)]
    return [picked(part, reshape(stack(sources, -1), keys.shape)) for part in parts]


def sorted_keys(keys: Tensor, *, positions: bool = False) -> list[Tensor]:
    """The keys in order along the last axis; and with `positions`, where each came from."""
    keys, (*lead, n) = astype(keys, INT32), keys.shape
    if expr.same(keys.size, 0):
        return [keys] * (1 + positions)
    if isinstance(n, int) and n <= (4 if positions else _SHORT):
        return _by_network(
            [keys, broadcast_to(arange(n, dtype=INT32), keys.shape)][: 1 + positions]
        )
    groups = (n + 3) // 4
    keys = pad(keys, [*[(0, 0)] * len(lead), (0, 4 * groups - n)], constant_values=LAST)
    parts = [keys, broadcast_to(arange(keys.shape[-1], dtype=INT32), keys.shape)][: 1 + positions]
    fours = _by_network([reshape(part, (*lead, groups, 4)) for part in parts])
    runs = fori_loop(
        0, bits_for(groups - 1), _merged, [reshape(part, keys.shape) for part in fours]
    )
    return [Traced(shapes.along(node_of(part), len(lead), n, lambda i: i)) for part in runs]


def _along(x: Tensor, axis: int | None) -> tuple[Tensor, int]:
    """`x` with the axis to sort last, and where that belongs."""
    return (reshape(x, -1), 0) if axis is None else (moveaxis(x, axis, -1), axis)


@operation
def sort(
    x: TensorLike, /, axis: int | None = -1, kind: str | None = None, *, descending: bool = False,
    stable: bool | None = True,
) -> Tensor:  # fmt: skip
    """The elements in order along an axis, with NaN as the largest.

    The sort is always stable. A short axis takes a sorting network, and a long one a merge sort,
    with one pass for each doubling of its length.

    >>> sort([3.0, float("nan"), -1.0]).tolist()
    [-1.0, 3.0, nan]
    """
    rows, place = _along(x, axis)
    (keys,) = sorted_keys(to_keys(rows))
    return moveaxis(from_keys(keys[..., ::-1] if descending else keys, x.dtype), -1, place)


@method
@operation
def argsort(
    x: TensorLike, /, axis: int | None = -1, kind: str | None = None, *, descending: bool = False,
    stable: bool | None = True,
) -> Tensor:  # fmt: skip
    """The positions that would sort an axis. Equal elements always keep their order.

    >>> argsort([3, 1, 3, 0]).tolist(), argsort([3, 1, 3, 0], descending=True).tolist()
    ([3, 1, 0, 2], [0, 2, 1, 3])
    """
    rows, place = _along(x, axis if x.ndim else None)
    keys = to_keys(rows, zeros_tie=True)
    order = sorted_keys(~keys if descending else keys, positions=True)[1]
    return shapes.positions(moveaxis(order, -1, place), keys.shape[-1])


@operation
def lexsort(keys: Sequence[TensorLike], axis: int = -1) -> Tensor:
    """The positions that sort by the last key, then by the one before, and so on.

    >>> lexsort([[2, 1, 0], [1, 1, 0]]).tolist()
    [2, 1, 0]
    """
    keys = parts_of(keys, "lexsort")
    if any(key.shape != keys[0].shape for key in keys):
        raise GlabValueError(f"the keys need one shape, not {[key.shape for key in keys]}")
    order = argsort(moveaxis(keys[0], axis, -1))
    for key in keys[1:]:
        order = picked(order, argsort(picked(moveaxis(key, axis, -1), order)))
    return moveaxis(order, -1, axis)


def partition(a: Operand, kth: Axes, axis: int | None = -1) -> Tensor:
    """The same as `sort`, which puts element `kth` in its place along with all the others.

    >>> partition([3, 1, 2], 1).tolist()
    [1, 2, 3]
    """
    return sort(a, axis)


@method
def argpartition(a: Operand, kth: Axes, axis: int | None = -1) -> Tensor:
    """The same as `argsort`, which puts element `kth` in its place along with all the others.

    >>> argpartition([3, 1, 2], 1).tolist()
    [1, 2, 0]
    """
    return argsort(a, axis)


@operation
def isin(
    element: TensorLike,
    test_elements: TensorLike,
    assume_unique: bool = False,
    invert: bool = False,
) -> Tensor:
    """Whether each element is among `test_elements`.

    >>> isin([1, 2, 3], [3, 1]).tolist()
    [True, False, True]
    """
    table = sort(test_elements, None)
    found = (
        picked(table, searchsorted(table, element)) == element
        if table.size
        else zeros(element.shape, bool)
    )
    return ~found if invert else found
