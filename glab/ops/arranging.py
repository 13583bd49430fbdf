"""NumPy's further ways to turn, cut and join tensors."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from glab.compiler import graph
from glab.core import Axes, Operand, Tensor, TensorLike, Traced, node_of
from glab.core.methods import method
from glab.core.operation import operation
from glab.core.static import hashable
from glab.errors import GlabIndexError, GlabValueError
from glab.ops import shapes, views
from glab.ops.creation import asarray, eye
from glab.ops.elements import INDEX
from glab.ops.elementwise import where
from glab.ops.indexing import take
from glab.ops.manipulation import concat, flip, pad, parts_of, permute_dims, reshape
from glab.ops.shapes import ShapeLike, many_axes, one_axis, replaced
from glab.ops.views import own_inverse, read_only, view_op
from glab.symbolic import Index, expr

__all__ = [
    "append", "array_split", "atleast_1d", "atleast_2d", "atleast_3d", "column_stack", "delete",
    "diag", "diagonal", "dsplit", "dstack", "fliplr", "flipud", "hsplit", "hstack", "rot90",
    "sliding_window_view", "split", "swapaxes", "vsplit", "vstack",
]  # fmt: skip

Sections = Operand | Sequence[Index]  # static, since they set the shapes


def cut(x: Tensor, axis: int, start: Index | None, stop: Index | None) -> Tensor:
    return x[(*[slice(None)] * axis, slice(start, stop))]


def flipud(m: Operand) -> Tensor:
    """`m` upside down.

    >>> flipud([[1], [2]]).tolist()
    [[2], [1]]
    """
    return flip(m, 0)


def fliplr(m: Operand) -> Tensor:
    """`m` mirrored left to right.

    >>> fliplr([[1, 2]]).tolist()
    [[2, 1]]
    """
    return flip(m, 1)


def _turned_back(x: Tensor, value: Tensor, k: int = 1, axes: Sequence[int] = (0, 1)) -> Tensor:
    return rot90(value, -k, axes)


@method
@own_inverse
@operation
def swapaxes(a: TensorLike, axis1: int, axis2: int) -> Tensor:
    """`a` with two axes exchanged.

    >>> swapaxes([[1, 2]], 0, 1).shape
    (2, 1)
    """
    first, second = one_axis(axis1, a.ndim), one_axis(axis2, a.ndim)
    return permute_dims(a, [{first: second, second: first}.get(k, k) for k in range(a.ndim)])


def _plane(axes: Axes, rank: int) -> tuple[int, int]:
    found = many_axes(axes, rank)
    if len(found) != 2:
        raise GlabValueError(f"a plane has two axes, not {axes}")
    return found[0], found[1]


@view_op(_turned_back)
@operation
def rot90(m: TensorLike, k: int = 1, axes: Sequence[int] = (0, 1)) -> Tensor:
    """`m` rotated by `k` quarter turns, from the first of `axes` towards the second.

    >>> rot90([[1, 2], [3, 4]]).tolist()
    [[2, 4], [1, 3]]
    """
    first, second = _plane(axes, m.ndim)
    for _ in range(shapes.integer(k, "k") % 4):
        m = swapaxes(flip(m, second), first, second)
    return m


@method
@read_only
@operation
def diagonal(a: TensorLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    """The elements `[i, i + offset]` of two axes, as a new last axis.

    >>> diagonal([[1, 2], [3, 4]]).tolist()
    [1, 4]
    """
    plane, k = _plane((axis1, axis2), a.ndim), int(shapes.integer(offset, "offset"))
    a = permute_dims(a, [*(axis for axis in range(a.ndim) if axis not in plane), *plane])
    row, column = max(-k, 0), max(k, 0)
    length = expr.maximum(expr.minimum(a.shape[-2] - row, a.shape[-1] - column), 0)
    shape = (*a.shape[:-2], length)
    return Traced(graph.view(node_of(a), shape, lambda *i: (*i[:-1], i[-1] + row, i[-1] + column)))


def diag(v: Operand, k: int = 0) -> Tensor:
    """Diagonal `k` of a matrix, or the matrix that has a vector there.

    >>> diag([1, 2]).tolist()
    [[1, 0], [0, 2]]
    """
    if len(shape := shapes.shape_of(v)) not in (1, 2):
        raise GlabValueError(f"diag takes a vector or a matrix, not shape {shape}")
    return diagonal(v, k) if len(shape) == 2 else _on_diagonal(v, k)


@operation
def _on_diagonal(v: TensorLike, k: int) -> Tensor:
    row = pad(v, (max(k, 0), max(-k, 0)))
    return where(eye(row.size, k=k, dtype=bool), row, v.dtype.type(0))


@view_op(None, np.lib.stride_tricks.sliding_window_view)
@operation
def sliding_window_view(x: TensorLike, window_shape: ShapeLike, axis: Axes = None) -> Tensor:
    """Each window of this shape, along new last axes. Fused, the windows are never stored.

    >>> sliding_window_view([1, 2, 3], 2).tolist()
    [[1, 2], [2, 3]]
    """
    window, axes, node = shapes.sizes(window_shape), many_axes(axis, x.ndim), node_of(x)
    if len(window) != len(axes) or any(w > x.shape[k] for w, k in zip(window, axes, strict=True)):
        raise GlabValueError(f"a window of {window} does not fit axes {axes} of shape {x.shape}")
    for width, k in zip(window, axes, strict=True):
        shape = (*replaced(node.shape, k, node.shape[k] - width + 1), width)
        node = graph.view(node, shape, lambda *i, k=k: replaced(i[:-1], k, i[k] + i[-1]))
    return Traced(node)


def array_split(ary: Operand, indices_or_sections: Sections, axis: int = 0) -> list[Tensor]:
    """`ary` cut at these positions, or into this many parts of nearly equal length.

    >>> [part.tolist() for part in array_split([1, 2, 3], 2)]
    [[1, 2], [3]]
    """
    shape = shapes.shape_of(ary)
    axis, cuts = one_axis(axis, len(shape)), hashable(indices_or_sections)
    if not isinstance(cuts, tuple):
        count, n = int(shapes.integer(cuts, "a number of sections")), shape[axis]
        if count < 1:
            raise GlabValueError(f"{n} elements do not make {count} parts")
        cuts = [k * (n // count) + expr.minimum(k, n % count) for k in range(1, count)]
    ends = list(pairwise([None, *cuts, None]))
    parts = _cut_apart(ary, axis, ends)
    if isinstance(ary, Tensor) and views.can_view(ary):
        for part, (start, stop) in zip(parts, ends, strict=True):
            views.attach(part, ary, (INDEX, ((*[slice(None)] * axis, slice(start, stop)),), {}))
    return parts


@operation
def _cut_apart(x: TensorLike, axis: int, ends: Sequence[Any]) -> list[Tensor]:
    return [cut(x, axis, start, stop) for start, stop in ends]


def split(ary: Operand, indices_or_sections: Sections, axis: int = 0) -> list[Tensor]:
    """`ary` cut at these positions, or into this many equal parts.

    >>> [part.tolist() for part in split([1, 2, 3], [1])]
    [[1], [2, 3]]
    """
    parts, shape = array_split(ary, indices_or_sections, axis), shapes.shape_of(ary)
    n = shape[one_axis(axis, len(shape))]
    if not isinstance(hashable(indices_or_sections), tuple) and n % len(parts):
        raise GlabValueError(f"{n} elements do not make {len(parts)} equal parts; see array_split")
    return parts


def vsplit(ary: Operand, indices_or_sections: Sections) -> list[Tensor]:
    """`split` between rows.

    >>> vsplit([[1], [2]], 2)[1].tolist()
    [[2]]
    """
    return split(ary, indices_or_sections, 0)


def hsplit(ary: Operand, indices_or_sections: Sections) -> list[Tensor]:
    """`split` between columns.

    >>> hsplit([[1, 2]], 2)[1].tolist()
    [[2]]
    """
    return split(ary, indices_or_sections, int(len(shapes.shape_of(ary)) > 1))


def dsplit(ary: Operand, indices_or_sections: Sections) -> list[Tensor]:
    """`split` between channels.

    >>> dsplit([[[1, 2]]], 2)[1].tolist()
    [[[2]]]
    """
    return split(ary, indices_or_sections, 2)


def _ranked(x: Operand, rank: int) -> Tensor:
    if len(shape := shapes.shape_of(x)) >= rank:
        return x if isinstance(x, Tensor) else reshape(x, shape)
    plane = (1, 1, *shape)[-2:]
    return reshape(x, {1: (1,), 2: plane, 3: (*plane, 1)}[rank])


def _each(arrays: Sequence[Operand], rank: int) -> Any:
    results = tuple(_ranked(x, rank) for x in arrays)
    return results[0] if len(results) == 1 else results


def atleast_1d(*arys: Operand) -> Any:
    """Each argument as a tensor with at least one axis.

    >>> atleast_1d(1).shape
    (1,)
    """
    return _each(arys, 1)


def atleast_2d(*arys: Operand) -> Any:
    """Each argument as a tensor with at least two axes. A vector becomes a row.

    >>> atleast_2d([1, 2]).shape
    (1, 2)
    """
    return _each(arys, 2)


def atleast_3d(*arys: Operand) -> Any:
    """Each argument as a tensor with at least three axes. A matrix gets one channel.

    >>> atleast_3d([[1, 2]]).shape
    (1, 2, 1)
    """
    return _each(arys, 3)


@operation
def vstack(tup: Sequence[TensorLike]) -> Tensor:
    """The tensors one below another.

    >>> vstack([[1, 2], [3, 4]]).tolist()
    [[1, 2], [3, 4]]
    """
    return concat([_ranked(x, 2) for x in parts_of(tup, "vstack")], 0)


@operation
def hstack(tup: Sequence[TensorLike]) -> Tensor:
    """The tensors side by side.

    >>> hstack([[1, 2], 3]).tolist()
    [1, 2, 3]
    """
    parts = [_ranked(x, 1) for x in parts_of(tup, "hstack")]
    return concat(parts, int(parts[0].ndim > 1))


@operation
def dstack(tup: Sequence[TensorLike]) -> Tensor:
    """The tensors as channels.

    >>> dstack([[1, 2], [3, 4]]).tolist()
    [[[1, 3], [2, 4]]]
    """
    return concat([_ranked(x, 3) for x in parts_of(tup, "dstack")], 2)


@operation
def column_stack(tup: Sequence[TensorLike]) -> Tensor:
    """Vectors, and the columns of matrices, as columns.

    >>> column_stack([[1, 2], [3, 4]]).tolist()
    [[1, 3], [2, 4]]
    """
    parts = parts_of(tup, "column_stack")
    return concat([reshape(x, (-1, 1)) if x.ndim < 2 else x for x in parts], 1)


def append(arr: Operand, values: Operand, axis: int | None = None) -> Tensor:
    """`values` after `arr`. With no axis, both are flattened first.

    >>> append([1, 2], 3).tolist()
    [1, 2, 3]
    """
    return concat([arr, values], axis)


def delete(arr: Operand, obj: Any, axis: int | None = None) -> Tensor:
    """`arr` without some positions along an axis. A tensor of positions is read back first.

    >>> delete([5, 6, 7], [0, -1]).tolist()
    [6]
    """
    x = asarray(arr)
    n = x.size if axis is None else x.shape[one_axis(axis, x.ndim)]
    try:
        kept = np.delete(np.arange(n), obj.numpy() if isinstance(obj, Tensor) else obj)
    except IndexError as error:
        raise GlabIndexError(str(error)) from None
    return take(x, kept, axis)
