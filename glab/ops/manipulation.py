"""Functions that move elements. Each is a rewrite of the index, so they fuse into one pass."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial, wraps
from typing import Any, TypeAlias, cast

import numpy as np

from glab.compiler import graph
from glab.compiler.graph import Constant, Iota, Node
from glab.core import Axes, Operand, Tensor, TensorLike, Traced, dtypes, node_of
from glab.core.methods import method
from glab.core.operation import operation
from glab.core.paths import Move
from glab.core.recording import active
from glab.errors import GlabTypeError, GlabValueError, UnsupportedError
from glab.layout import check_shape
from glab.ops import shapes, views
from glab.ops.indexing import gather, take
from glab.ops.shapes import ShapeLike, T, along, is_one, many_axes, one_axis, replaced
from glab.ops.views import F, if_strides_allow, own_inverse, read_only, reshaping, view_op
from glab.symbolic import Index, Shape, expr

__all__ = [
    "broadcast_arrays", "broadcast_to", "concat", "expand_dims", "flip", "matrix_transpose",
    "moveaxis", "pad", "permute_dims", "repeat", "reshape", "roll", "squeeze", "stack", "tile",
    "unstack",
]  # fmt: skip


def _permuted_back(x: Tensor, value: Tensor, axes: Sequence[int]) -> Tensor:
    return permute_dims(value, np.argsort(many_axes(axes, x.ndim)).tolist())


def _moved_back(x: Tensor, value: Tensor, source: Axes, destination: Axes) -> Tensor:
    return moveaxis(value, destination, source)


@if_strides_allow
@operation
def reshape(
    x: TensorLike, /, shape: ShapeLike, order: str = "C", *, copy: bool | None = None
) -> Tensor:
    """The same elements, in row-major order, in another shape. One size may be -1.

    It is a view where NumPy's is. `copy=True` always copies, and `copy=False` raises if it must.

    >>> reshape([0, 1, 2, 3], (2, -1)).tolist()
    [[0, 1], [2, 3]]
    """
    asked = new = shapes.integers(shape, "each size in a shape")
    open_axes = [axis for axis, n in enumerate(new) if expr.same(n, -1)]
    if len(open_axes) == 1:
        left, known = list(x.shape), 1
        for n in replaced(new, open_axes[0]):  # named sizes cancel only by name
            if match := [k for k, own in enumerate(left) if expr.same(own, n) and n]:
                del left[match[0]]
            else:
                known *= n
        if known:
            new = replaced(new, open_axes[0], math.prod(left) // known)
    if any(n < 0 for n in new) or math.prod(new) != x.size:
        raise GlabValueError(f"shape {x.shape} has {x.size} elements, so it cannot become {asked}")
    return Traced(shapes.reshaped(node_of(x), new))


@view_op(_permuted_back)
@operation
def permute_dims(x: TensorLike, /, axes: Sequence[int]) -> Tensor:
    """`x` with its axes in the order given.

    >>> permute_dims([[1, 2]], (1, 0)).tolist()
    [[1], [2]]
    """
    order = many_axes(axes, x.ndim)
    if len(order) != x.ndim:
        raise GlabValueError(f"shape {x.shape} needs an order of {x.ndim} axes, not {axes}")
    return Traced(shapes.permuted(node_of(x), order))


@own_inverse
@operation
def matrix_transpose(x: TensorLike, /) -> Tensor:
    """`x` with its last two axes swapped.

    >>> matrix_transpose([[1, 2]]).shape
    (2, 1)
    """
    if x.ndim < 2:
        raise GlabValueError(f"shape {x.shape} is not a matrix or a stack of them")
    return moveaxis(x, -1, -2)


@view_op(_moved_back)
@operation
def moveaxis(x: TensorLike, /, source: Axes, destination: Axes) -> Tensor:
    """`x` with some axes moved, and the others left in order.

    >>> moveaxis(np.zeros((2, 3, 4)), 0, -1).shape
    (3, 4, 2)
    """
    sources, destinations = many_axes(source, x.ndim), many_axes(destination, x.ndim)
    if len(sources) != len(destinations):
        raise GlabValueError(
            f"moveaxis needs a destination for each source: {source}, {destination}"
        )
    order = [axis for axis in range(x.ndim) if axis not in sources]
    for place, axis in sorted(zip(destinations, sources, strict=True)):
        order.insert(place, axis)
    return permute_dims(x, order)


@view_op(views.reshaped_back, lambda array, axis=0: np.expand_dims(array, axis))
@operation
def expand_dims(x: TensorLike, /, axis: int | Sequence[int] = 0) -> Tensor:
    """`x` with new axes of size 1.

    >>> expand_dims([1, 2], axis=1).shape
    (2, 1)
    """
    rank = x.ndim + len(shapes.integers(axis, "an axis"))
    new, old = many_axes(axis, rank), iter(x.shape)
    return reshape(x, [1 if k in new else next(old) for k in range(rank)])


@method
@reshaping
@operation
def squeeze(x: TensorLike, /, axis: Axes = None) -> Tensor:
    """`x` without these axes of size 1, or without all of them.

    >>> squeeze([[1, 2]], axis=0).shape
    (2,)
    """
    dropped = [k for k in many_axes(axis, x.ndim) if axis is not None or is_one(x.shape[k])]
    if not all(is_one(x.shape[k]) for k in dropped):
        raise GlabValueError(f"only axes of size 1 can be squeezed, not axis {axis} of {x.shape}")
    return reshape(x, [n for k, n in enumerate(x.shape) if k not in dropped])


@read_only
@operation
def broadcast_to(x: TensorLike, /, shape: ShapeLike) -> Tensor:
    """`x` repeated along new axes and axes of size 1.

    >>> broadcast_to([1, 2], (2, 2)).tolist()
    [[1, 2], [1, 2]]
    """
    return Traced(shapes.broadcast(node_of(x), shapes.sizes(shape)))


def _views_of_each(op: F) -> F:
    move = Move(broadcast_to, None, np.broadcast_to)

    @wraps(op)
    def function(*arrays: Any) -> list[Tensor]:
        results: list[Tensor] = op(*arrays)
        for k, x in enumerate(arrays):
            if views.can_view(x) and expr.same_shape(x.shape, results[k].shape):
                results[k] = x
            elif views.can_view(x):
                views.attach(results[k], x, (move, (results[k].shape,), {}))
        return results

    return cast(F, function)


@_views_of_each
@operation
def broadcast_arrays(*arrays: TensorLike) -> list[Tensor]:
    """Each tensor broadcast to their common shape, as a read-only view unless it has that shape.

    >>> [t.shape for t in broadcast_arrays([1, 2], [[3], [4]])]
    [(2, 2), (2, 2)]
    """
    shape = shapes.broadcast_shapes(*(x.shape for x in arrays))
    return [broadcast_to(x, shape) for x in arrays]


@own_inverse
@operation
def flip(x: TensorLike, /, axis: Axes = None) -> Tensor:
    """`x` reversed along these axes, or along all.

    >>> flip([1, 2, 3]).tolist()
    [3, 2, 1]
    """
    node = node_of(x)
    for k in many_axes(axis, x.ndim):
        node = along(node, k, x.shape[k], partial(expr.subtract, x.shape[k] - 1))
    return Traced(node)


def roll(x: Operand, /, shift: Operand, axis: Axes = None) -> Tensor:
    """`x` shifted along these axes, wrapping round. With no axis, in row-major order.

    >>> roll([1, 2, 3], 1).tolist()
    [3, 1, 2]
    """
    given: Any = shift if shapes.shape_of(shift) else [shift]
    amounts = [by if isinstance(by, Tensor) else shapes.integer(by, "a shift") for by in given]
    if active() is None and not any(isinstance(by, Tensor) for by in amounts):
        return _wrap_round(x, [], amounts, axis)  # compiled in, so that lanes share their fetches
    return _wrap_round(x, amounts, [], axis)  # a shift that changes is a uniform


@operation
def _wrap_round(x: TensorLike, given: Sequence[TensorLike], fixed: Any, axis: Axes) -> Tensor:
    if any(by.ndim or by.dtype.kind == "f" for by in given):
        raise GlabTypeError("a shift must be an integer; use glab.astype(shift, glab.int32)")
    known = [by.node.value if isinstance(by.node, Constant | Iota) else by for by in given]
    amounts = known or fixed
    shape = x.shape
    if axis is None:
        x, amounts, axis = reshape(x, -1), [sum(amounts)], 0
    axes = [one_axis(k, x.ndim) for k in shapes.integers(axis, "an axis")]
    if len(amounts) != len(axes) and 1 not in (len(amounts), len(axes)):
        raise GlabValueError(
            f"roll needs one shift, or one for each axis; got {len(amounts)} for the axes {axis}"
        )
    node = node_of(x)
    for k in range(max(len(amounts), len(axes)) if axes and amounts else 0):
        node = _rolled(node, amounts[k % len(amounts)], axes[k % len(axes)])
    return reshape(Traced(node), shape)


def _rolled(node: Node, by: Index | Traced, axis: int) -> Node:
    n = expr.maximum(node.shape[axis], 1)
    if not isinstance(by, Traced):
        return along(node, axis, node.shape[axis], lambda i: (i - by) % n)
    table = node_of(Traced(node_of(by, graph.INT32)) % n), n
    return gather(
        node, node.shape, [table], lambda i, by: replaced(i, axis, (i[axis] + n - by[0]) % n)
    )


@operation
def tile(x: TensorLike, /, reps: int | Sequence[int]) -> Tensor:
    """The whole of `x` repeated along each axis.

    >>> tile([1, 2], (2,)).tolist()
    [1, 2, 1, 2]
    """
    counts = shapes.sizes(reps)
    node = shapes.reshaped(node_of(x), (1,) * (len(counts) - x.ndim) + x.shape)
    for axis, count in enumerate(counts, len(node.shape) - len(counts)):
        n = node.shape[axis]
        node = along(node, axis, n * count, partial(expr.modulo, d=expr.maximum(n, 1)))
    return Traced(node)


@method
@operation
def repeat(x: TensorLike, /, repeats: Operand, axis: int | None = None) -> Tensor:
    """Each element repeated along an axis. A tensor of counts is read back, to find the shape.

    >>> repeat([1, 2], 2).tolist(), repeat([1, 2], [0, 3]).tolist()
    ([1, 1, 2, 2], [2, 2, 2])
    """
    x, axis = (reshape(x, -1), 0) if axis is None or not x.ndim else (x, one_axis(axis, x.ndim))
    counts = shapes.integers(repeats, "a count of repeats")
    if any(count < 0 for count in counts) or (len(counts) != 1 and len(counts) != x.shape[axis]):
        raise GlabValueError(
            f"repeat needs one count, or {x.shape[axis]}, and none negative; got {repeats}"
        )
    if len(counts) == 1:
        length, run = x.shape[axis] * counts[0], expr.maximum(counts[0], 1)
        return Traced(along(node_of(x), axis, length, lambda i: i // run))
    check_shape((sum(map(int, counts)),))
    return take(x, np.repeat(np.arange(len(counts)), [*map(int, counts)]), axis=axis)


def parts_of(arrays: Iterable[T], name: str) -> list[T]:
    if not np.iterable(arrays):
        raise GlabTypeError(f"{name} takes a list of tensors, not one number")
    parts = list(arrays)
    if not parts:
        raise GlabValueError(f"{name} needs at least one tensor")
    return parts


@operation
def concat(arrays: Sequence[TensorLike], /, axis: int | None = 0) -> Tensor:
    """The tensors joined along an axis that they have. With `axis=None`, flattened first.

    >>> concat([[1, 2], [3]]).tolist()
    [1, 2, 3]
    """
    parts = parts_of(arrays, "concat")
    dtype = dtypes.result_type(*parts)
    if axis is None:
        parts, axis = [reshape(x, -1) for x in parts], 0
    first = parts[0].shape
    axis = one_axis(axis, len(first))
    for x in parts:
        if x.ndim != len(first) or replaced(x.shape, axis) != replaced(first, axis):
            raise GlabValueError(
                f"shapes {first} and {x.shape} cannot be joined: all but axis {axis} must match"
            )
    nodes = [node_of(x, dtype) for x in parts]
    return Traced(_join([n for n in nodes if not expr.same(n.shape[axis], 0)] or nodes[:1], axis))


def _join(nodes: list[Node], axis: int) -> Node:
    """In halves, so that a pass that runs out of samplers can store a half on its own."""
    if len(nodes) == 1:
        return nodes[0]
    a, b = _join(nodes[: len(nodes) // 2], axis), _join(nodes[len(nodes) // 2 :], axis)
    cut = a.shape[axis]
    shape = replaced(a.shape, axis, cut + b.shape[axis])

    def shifted(node: Node, by: Index) -> Node:
        unit = is_one(node.shape[axis])
        return graph.view(node, shape, lambda *i: replaced(i, axis, 0 if unit else i[axis] - by))

    return graph.select(lambda *i: expr.less(i[axis], cut), shifted(a, 0), shifted(b, cut))


@operation
def stack(arrays: Sequence[TensorLike], /, axis: int = 0) -> Tensor:
    """Tensors of one shape joined along a new axis.

    >>> stack([[1, 2], [3, 4]], axis=1).tolist()
    [[1, 3], [2, 4]]
    """
    parts = parts_of(arrays, "stack")
    dtype = dtypes.result_type(*parts)
    for x in parts:
        if x.shape != parts[0].shape:
            raise GlabValueError(f"stack needs one shape, and got {parts[0].shape} and {x.shape}")
    return concat([expand_dims(Traced(node_of(x, dtype)), axis) for x in parts], axis)


def unstack(x: Tensor, /, axis: int = 0) -> tuple[Tensor, ...]:
    """The slices of `x` along an axis.

    >>> import glab
    >>> [t.tolist() for t in unstack(glab.asarray([[1, 2], [3, 4]]), axis=1)]
    [[1, 3], [2, 4]]
    """
    x = x if isinstance(x, Tensor) else reshape(x, shapes.shape_of(x))
    axis = one_axis(axis, x.ndim)
    return tuple(x[(*[slice(None)] * axis, i)] for i in range(x.shape[axis]))


def _mirror(i: Index, n: Index, gap: int, reach: Index) -> Index:
    """`i` reflected into `0..n-1`. With `gap=1` the edge element is repeated."""
    period = expr.maximum(2 * (n - 1 + gap), 1)
    within_one = isinstance(n, int) and isinstance(reach, int) and reach < n
    folded = expr.maximum(i, -gap - i) if within_one else i % period
    return expr.minimum(folded, period - gap - folded)


Widths = Operand | Sequence[ShapeLike]
Fills: TypeAlias = TensorLike | Sequence[TensorLike | Sequence[TensorLike]]
_PAD_MODES: dict[str, Callable[[Index, Index, Index], Index]] = {
    "edge": lambda i, n, reach: expr.clamp(i, n),
    "wrap": lambda i, n, reach: i % n,
    "reflect": lambda i, n, reach: 0 if is_one(n) else _mirror(i, n, 0, reach),
    "symmetric": lambda i, n, reach: _mirror(i, n, 1, reach),
}


def _pairs(value: Any, rank: int, what: str) -> list[list[Any]]:
    """`value` broadcast to `(rank, 2)`. Its items may be traced, so NumPy is not shown them."""

    def many(part: object) -> bool:
        return isinstance(part, tuple) or (isinstance(part, Tensor) and part.ndim > 0)

    rows = [*value] if many(value) and all(map(many, value)) else [value]
    table = [[*row] if many(row) else [row] for row in rows]
    pairs = all(len(row) in (1, 2) and not any(map(many, row)) for row in table)
    if len(table) not in (1, rank) or not pairs:
        raise GlabValueError(
            f"{what} must be a number, (before, after), or such a pair for each of {rank} axes; "
            f"got {value!r}"
        )
    return [[row[0], row[-1]] for row in table] * (rank // len(table))


@operation
def pad(
    x: TensorLike, pad_width: Widths, mode: str = "constant", *, constant_values: Fills = 0
) -> Tensor:
    """`x` with a border, as `numpy.pad`: "constant", "edge", "reflect", "symmetric" or "wrap".

    >>> pad([1, 2, 3], (2, 1), mode="reflect").tolist()
    [3, 2, 1, 2, 3, 2]
    """
    if mode != "constant" and mode not in _PAD_MODES:
        raise UnsupportedError(f"pad's mode is constant, {', '.join(_PAD_MODES)}; not {mode!r}")
    pairs = [
        shapes.integers(pair, "a pad width") for pair in _pairs(pad_width, x.ndim, "pad_width")
    ]
    if any(width < 0 for pair in pairs for width in pair):
        raise GlabValueError(f"pad widths cannot be negative: {pad_width}; slice to crop")
    node = node_of(x)
    if mode == "constant" and isinstance(constant_values, Traced) and not constant_values.ndim:
        return Traced(_border(node, pairs, shapes.fill_of(constant_values, x.dtype)))
    fills = _pairs(constant_values, x.ndim, "constant_values")
    for axis, (before, after) in enumerate(pairs):
        n = x.shape[axis]
        if mode == "constant":  # later axes overwrite the corners, as in NumPy
            for side, fill in zip(((before, 0), (0, after)), fills[axis], strict=True):
                node = _border(
                    node, replaced([(0, 0)] * x.ndim, axis, side), shapes.fill_of(fill, x.dtype)
                )
        elif not expr.same(before + after, 0):
            if expr.same(n, 0):
                raise GlabValueError(f"axis {axis} is empty, so mode {mode!r} has nothing to copy")
            rule, reach = _PAD_MODES[mode], expr.maximum(before, after)
            node = along(node, axis, before + n + after, lambda i: rule(i - before, n, reach))  # noqa: B023
    return Traced(node)


def _border(node: Node, pairs: Sequence[Shape], fill: Node) -> Node:
    old = node.shape
    shape = tuple(before + n + after for n, (before, after) in zip(old, pairs, strict=True))

    def inside(*index: Index) -> Index:
        tests = []
        for i, n, (before, after) in zip(index, old, pairs, strict=True):
            tests += [] if expr.same(before, 0) else [expr.less(before - 1, i)]
            tests += [] if expr.same(after, 0) else [expr.less(i, before + n)]
        return expr.every(tests)

    moved = graph.view(node, shape, lambda *i: [k - p[0] for k, p in zip(i, pairs, strict=True)])
    return graph.select(inside, moved, shapes.broadcast(fill, shape))
