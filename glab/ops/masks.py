"""Results whose shape depends on the data. Each reads back one number: how many there are.

They are padded to a standard length, as `core/padding.py` explains.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from glab.compiler.graph import BOOL
from glab.core import Operand, Tensor, TensorLike, Traced, handles
from glab.core.methods import method
from glab.core.operation import operation
from glab.core.padding import Padded, across_rows, capacity, rows_of, true_rows
from glab.core.recording import active
from glab.errors import GlabIndexError, GlabTypeError, GlabValueError, TraceError
from glab.ops import elements, elementwise, masked, shapes
from glab.ops.creation import arange, asarray, zeros
from glab.ops.elementwise import astype
from glab.ops.indexing import get_item
from glab.ops.manipulation import moveaxis, pad, reshape, stack, unstack
from glab.ops.masked import check_mask
from glab.ops.reductions import cumulative_sum, diff
from glab.ops.searching import bisect, picked
from glab.ops.sorting import LAST, argsort, lexsort, sort, to_keys

__all__ = [
    "argwhere", "flatnonzero", "nonzero", "unique", "unique_all", "unique_counts",
    "unique_inverse", "unique_values", "where",
]  # fmt: skip


@operation
def _running_count(x: TensorLike) -> tuple[Tensor, Tensor]:
    found = astype(x, BOOL).ravel()
    return cumulative_sum(found), found.sum()


@across_rows(_running_count)
def _padded_running_count(count: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
    return _running_count(astype(x, BOOL) & true_rows(x, count))


@operation
def _positions(running: TensorLike, count: TensorLike, length: int) -> Tensor:
    """Where the running count first passes 0, 1, ... `count - 1`; then padding, up to `length`."""
    wanted = arange(length)
    found = bisect(running, wanted, "right", idle=wanted >= count)
    return where(wanted < count, found, found[0]) if length else found


def flatnonzero(a: Operand) -> Tensor:
    """The row-major offsets of the elements that are not zero.

    >>> flatnonzero([[0, 5], [7, 0]]).tolist()
    [1, 2]
    """
    running, total = _running_count(a)
    try:
        count = int(total)
    except TraceError:
        raise TraceError(
            "a boolean mask, nonzero or unique gives a shape that depends on the data, which a "
            "fused function cannot have; use glab.where(mask, x, 0) or x.at[mask].set(0), or "
            "select outside it"
        ) from None
    if not count or active() is not None:
        return _positions(running, count, count)
    return Padded(_positions(running, count, capacity(max(running.size, 2), count)), count)


@operation
def _digits(offsets: TensorLike, shape: tuple[int, ...]) -> tuple[Tensor, ...]:
    return tuple(offsets // math.prod(shape[k + 1 :]) % n for k, n in enumerate(shape))


@method
def nonzero(x: Operand, /) -> tuple[Tensor, ...]:
    """The indices of the elements that are not zero, as a vector for each axis.

    The length depends on the data, so this reads one number back, and a fused function cannot use
    it. The same goes for `t[mask]`, `argwhere`, `flatnonzero` and the `unique` functions.

    Such a result is stored with padding, so that most ops need no new shader when its length
    changes. That holds for any op that works row by row, such as arithmetic, `s[:, 0]`, `s @
    matrix` or indexing with it. It also holds for the common reductions along the rows, norms,
    `median`, `quantile`, `cumsum`, `sort`, `dot`, `s[i]` and a further mask. Other ops, such as
    `s.T` and `concat`, and fused functions, compile for each new length. A large tensor has a few
    padded lengths, each an eighth of the last, and each of those compiles once.

    >>> [t.tolist() for t in nonzero([[0, 5], [7, 0]])]
    [[0, 1], [1, 0]]
    """
    shape = shapes.shape_of(x)
    if not shape:
        raise GlabValueError("a tensor of rank 0 has no indices; reshape it to (1,) first")
    return (flatnonzero(x),) if len(shape) == 1 else _digits(flatnonzero(x), shape)


def argwhere(a: Operand) -> Tensor:
    """The indices of the elements that are not zero, one to a row.

    >>> argwhere([[0, 5], [7, 0]]).tolist()
    [[0, 1], [1, 0]]
    """
    return stack(nonzero(a), 1) if shapes.shape_of(a) else flatnonzero(a)[:, None][:, :0]


def where(condition: Operand, x1: Operand | None = None, x2: Operand | None = None, /) -> Any:
    """`x1` where `condition` is non-zero, and `x2` elsewhere. With neither, `nonzero`.

    >>> where([True, False], [1, 2], 0).tolist()
    [1, 0]
    """
    if x1 is not None and x2 is not None:
        return elementwise.where(condition, x1, x2)
    if x1 is not None or x2 is not None:
        raise GlabTypeError("where takes two values to choose between, or none")
    return nonzero(condition)


def is_mask(part: object) -> bool:
    """Whether a part of an index holds booleans."""
    while type(part) in (list, tuple) and part:
        part = part[0]  # type: ignore[index]
    return type(part) is bool or (
        isinstance(part, Tensor | np.ndarray | np.bool_) and part.dtype == BOOL
    )


def without_masks(shape: tuple[int, ...], parts: tuple[Any, ...]) -> tuple[Any, ...]:
    """An index with each mask replaced by the indices at which it is true."""
    ranks = [np.ndim(p) if is_mask(p) else int(p is not None and p is not ...) for p in parts]
    plain: list[Any] = []
    axis = 0
    for part, rank in zip(parts, ranks, strict=True):
        if is_mask(part):
            if not rank:
                raise GlabIndexError("a single boolean must be the whole index")
            check_mask(part, shape, axis)
            plain += nonzero(part) if isinstance(part, Tensor) else np.nonzero(part)
        else:
            plain.append(part)
        axis += len(shape) - sum(ranks) if part is ... else rank
    return tuple(plain)


def lone_mask(x: Tensor, parts: tuple[Any, ...]) -> masked.Masked | None:
    """The index, if it has one mask, and otherwise only integers and slices."""
    found = [k for k, part in enumerate(parts) if is_mask(part)]
    return masked.around_mask(x, parts, found[0]) if len(found) == 1 else None


def _is_unknown(mask: object) -> bool:
    """Whether a mask's count cannot be read, as it depends on what is being traced."""
    value = mask._now() if isinstance(mask, Tensor) else None
    return isinstance(value, Traced) and value._is_being_traced and not value.is_computable


@method
def __getitem__(x: Tensor, key: object) -> Tensor:  # noqa: N807
    """`x[key]`, with any index that NumPy takes."""
    parts = key if isinstance(key, tuple) else (key,)
    if (plain := elements.basic(parts)) is not None:
        return elements.indexed(x, plain)
    if not any(map(is_mask, parts)):
        return get_item(x, parts)
    index = lone_mask(x, parts)
    if index and _is_unknown(index.mask) and index.mask.ndim and not handles.within_op():
        return masked.selected(x, index)
    if len(parts) > 1:
        return get_item(x, without_masks(x.shape, parts))
    (mask,) = parts
    check_mask(mask, x.shape, 0)
    offsets = flatnonzero(mask) if isinstance(mask, Tensor) else np.flatnonzero(mask)
    rank = np.ndim(mask)
    return _rows_at(rows_of(x) if rank else x, offsets, rank)


@operation
def _rows_at(x: TensorLike, offsets: TensorLike, rank: int) -> Tensor:
    """`x` at these offsets into its first `rank` axes, which need no check."""
    rest = x.shape[rank:]
    rows = reshape(x, (math.prod(x.shape[:rank]), *rest))
    return moveaxis(picked(moveaxis(rows, 0, -1), offsets), -1, 0)


@operation
def _runs(x: TensorLike, equal_nan: bool, ordered: bool) -> tuple[Tensor, ...]:
    """Whether each sorted row of `x` differs from the last; those rows; and maybe their order."""
    rows = reshape(x, (len(x), math.prod(x.shape[1:])))
    order = [lexsort(unstack(rows, 1)[::-1] or [zeros(len(x))])] if ordered or x.ndim > 1 else []
    x = _rows_at(x, order[0], 1) if order else sort(x)
    keys = to_keys(reshape(x, rows.shape), zeros_tie=True)
    differs = keys[1:] != keys[:-1]
    if x.dtype.kind == "f" and not equal_nan:
        differs |= keys[1:] == LAST
    return pad(differs.any(1), (1, 0), constant_values=True)[: len(x)], x, *order


@operation
def _inverse(starts: TensorLike, order: TensorLike, shape: tuple[int, ...]) -> Tensor:
    return reshape(picked(cumulative_sum(starts) - 1, argsort(order)), shape)


@operation
def _run_lengths(firsts: TensorLike, total: TensorLike) -> Tensor:
    return diff(firsts, append=total)


@across_rows(_run_lengths, keeps_rows=True)
def _padded_run_lengths(count: Tensor, firsts: Tensor, total: Tensor) -> Tensor:
    true = true_rows(firsts, count)
    lengths = _run_lengths(where(true, firsts, total), total)
    return elementwise.where(true, lengths, lengths[0])


def unique(
    ar: Operand, return_index: bool = False, return_inverse: bool = False,
    return_counts: bool = False, axis: int | None = None, *, equal_nan: bool = True,
) -> Any:  # fmt: skip
    """The distinct elements, or slices along an axis, in order.

    If asked: where each first occurs, the indices that rebuild `ar` from them, and their counts.

    >>> [t.tolist() for t in unique([7, 3, 7], return_counts=True)]
    [[3, 7], [1, 2]]
    """
    given = asarray(ar)
    x = given.ravel() if axis is None else moveaxis(given, axis, 0)
    starts, rows, *order = _runs(x, equal_nan and x.ndim == 1, return_index or return_inverse)
    firsts = flatnonzero(starts)
    values = _rows_at(rows, firsts, 1)
    results = [moveaxis(values, 0, axis) if axis else values]
    if return_index:
        results.append(_rows_at(order[0], firsts, 1))
    if return_inverse:
        results.append(_inverse(starts, order[0], given.shape if axis is None else (len(x),)))
    if return_counts:
        results.append(_run_lengths(firsts, len(x)))
    return tuple(results) if len(results) > 1 else results[0]


class UniqueAll(NamedTuple):
    values: Tensor
    indices: Tensor
    inverse_indices: Tensor
    counts: Tensor


class UniqueCounts(NamedTuple):
    values: Tensor
    counts: Tensor


class UniqueInverse(NamedTuple):
    values: Tensor
    inverse_indices: Tensor


def unique_values(x: Operand, /) -> Tensor:
    """The distinct elements, in order. Each NaN is distinct.

    >>> unique_values([7, 3, 7]).tolist()
    [3, 7]
    """
    return unique(x, equal_nan=False)  # type: ignore[no-any-return]


def unique_counts(x: Operand, /) -> UniqueCounts:
    """`unique_values`, and how often each occurs.

    >>> unique_counts([7, 3, 7]).counts.tolist()
    [1, 2]
    """
    return UniqueCounts(*unique(x, return_counts=True, equal_nan=False))


def unique_inverse(x: Operand, /) -> UniqueInverse:
    """`unique_values`, and the indices that rebuild `x` from them.

    >>> unique_inverse([7, 3, 7]).inverse_indices.tolist()
    [1, 0, 1]
    """
    return UniqueInverse(*unique(x, return_inverse=True, equal_nan=False))


def unique_all(x: Operand, /) -> UniqueAll:
    """`unique_values`, where each first occurs, the inverse indices, and the counts.

    >>> unique_all([7, 3, 7]).indices.tolist()
    [1, 0]
    """
    return UniqueAll(*unique(x, True, True, True, equal_nan=False))
