"""`t.at[index].set(value)`: a new tensor with some elements changed, as in JAX."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from glab.compiler import graph
from glab.compiler.graph import BOOL, is_checked
from glab.core import Operand, Tensor, TensorLike, Traced, dtypes, node_of
from glab.core.methods import Methods
from glab.core.operation import operation
from glab.core.selections import Selected
from glab.errors import GlabTypeError, GlabValueError
from glab.ops import elementwise, masked, shapes
from glab.ops.creation import arange, asarray
from glab.ops.elementwise import astype, where, within_32_bits
from glab.ops.indexing import get_item, resolve_slice
from glab.ops.manipulation import broadcast_to, reshape
from glab.ops.masks import lone_mask, without_masks
from glab.ops.scatter import scatter
from glab.ops.searching import picked
from glab.symbolic import expr


@dataclass(frozen=True, eq=False)
class Selection:
    """`t.at[index]`, which has `set`, `add`, `subtract`, `multiply`, `divide`, `min` and `max`.

    Each returns a new tensor, with the dtype and layout of `t`. If an index repeats, `set` keeps
    the last value, and the others apply every one. An index that is out of range raises. An index
    array takes a sort, unless there are at most 64 places or at most 64 values.

    >>> import glab
    >>> t = glab.zeros(4, "int32")
    >>> t.at[1:3].set(7).tolist(), t.at[[0, 0, 3]].add(1).tolist()
    ([0, 7, 7, 0], [2, 0, 0, 1])
    """

    tensor: Tensor
    key: object

    def get(self) -> Tensor:
        return self.tensor[self.key]

    def set(self, values: Operand) -> Tensor:
        return self._updated("set", values)

    def add(self, values: Operand) -> Tensor:
        return self._updated("add", values)

    def subtract(self, values: Operand) -> Tensor:
        return self._updated("subtract", values)

    def multiply(self, values: Operand) -> Tensor:
        return self._updated("multiply", values)

    def divide(self, values: Operand) -> Tensor:
        return self._updated("divide", values)

    def min(self, values: Operand) -> Tensor:
        return self._updated("minimum", values)

    def max(self, values: Operand) -> Tensor:
        return self._updated("maximum", values)

    def _updated(self, op: str, values: Operand) -> Tensor:
        x, parts = self.tensor, self.key if isinstance(self.key, tuple) else (self.key,)
        if isinstance(values, tuple | list):
            values = asarray(values, device=x.device)
        if index := lone_mask(x, parts):
            part, rank = get_item(x, index.key) if index.key else x, np.ndim(index.mask)
            placed = isinstance(values, Selected)
            if isinstance(values, Selected):
                values = masked.from_selection(values, part, index)
            same_for_all = len(shapes.shape_of(values)) <= part.ndim - rank - index.axis
            if placed or same_for_all or not rank or isinstance(index.mask, Tensor):
                count = None
                if not (placed or same_for_all):
                    values, count = masked.padded_rows(values, part.ndim - rank + 1, index.axis)
                new = _under_mask(
                    part, values, index.mask, count, op, index.source, index.axis, placed
                )
                return x.at[index.key].set(new) if index.key else new
        pattern: list[object] = []
        operands = []
        for part in without_masks(x.shape, parts):
            if isinstance(part, slice):
                pattern.append((part.start, part.stop, part.step))
            elif part is None or part is ...:
                pattern.append(part)
            else:
                pattern.append("operand")
                operands.append(part)
        return _at_index(x, values, *operands, pattern=pattern, op=op)


@dataclass(frozen=True, eq=False)
class Indexer:
    """`t.at[index].set(v)` is `t` with `v` there. So are `add`, `multiply`, `min` and more."""

    tensor: Tensor

    def __getitem__(self, key: object) -> Selection:
        return Selection(self.tensor, key)


Methods.at = property(Indexer)  # type: ignore[assignment,method-assign]


def _fitted(x: Tensor, values: TensorLike, shape: Sequence[int], op: str) -> Tensor:
    """The values in the dtype of `x`, broadcast to the shape of what is selected."""
    if op != "set" and x.dtype.kind != "f" and (op == "divide" or values.dtype.kind == "f"):
        raise GlabTypeError(f"this {op} gives floats, and the tensor is {x.dtype}; use glab.astype")
    values = Traced(shapes.fill_of(values, x.dtype))
    while values.ndim > len(shape) and shapes.is_one(values.shape[0]):
        values = values[0]
    try:
        return broadcast_to(values, shape)
    except GlabValueError:
        raise GlabValueError(
            f"values of shape {values.shape} do not fit the {tuple(shape)} selected"
        ) from None


def _applied(op: str, x: Tensor, values: Tensor) -> Tensor:
    return values if op == "set" else astype(getattr(elementwise, op)(x, values), x.dtype)


@operation
def _under_mask(
    x: TensorLike, values: TensorLike, mask: TensorLike, count: TensorLike | None, op: str,
    source: int, axis: int, placed: bool,
) -> Tensor:  # fmt: skip
    """`source` and `axis` are a `Masked`'s. Values that are `placed` have the mask's own axes."""
    masked.check_mask(mask, x.shape, source)
    if not placed:
        values = masked.from_rows(values, mask, x.ndim - mask.ndim + 1, axis, count)
    turned = masked.moved(x, mask.ndim, source, 0)
    values = _fitted(x, values, turned.shape, op)
    if not mask.size:
        return x
    new = where(masked.spread(mask, x.ndim), _applied(op, turned, values), turned)
    return masked.moved(new, mask.ndim, 0, source)


@operation
def _at_index(
    x: TensorLike, values: TensorLike, *operands: TensorLike, pattern: Sequence[Any], op: str
) -> Tensor:
    pending = iter(operands)
    key = [
        slice(*p) if isinstance(p, tuple | list) else next(pending) if p == "operand" else p
        for p in pattern
    ]
    offsets = Traced(shapes.iota(x.shape, lambda *i: expr.ravel(i, x.shape)))[tuple(key)]
    values = _fitted(x, values, offsets.shape, op)
    if expr.same(offsets.size, 0):
        return x
    if not any(operand.ndim for operand in operands):
        return _in_block(x, values, [part for part in key if part is not None], op)
    if op == "set":
        last = reshape(scatter("maximum", offsets.ravel(), arange(offsets.size), x.size), x.shape)
        return where(last < 0, x, picked(values.ravel(), last))
    gathering = {"subtract": "add", "divide": "multiply"}.get(op, op)
    wide = dtypes.for_totals(x.dtype)
    if op in ("minimum", "maximum") and is_checked(wide):  # other places meet int32's extreme
        x = astype(within_32_bits(x), wide)
    totals = scatter(gathering, offsets.ravel(), astype(values, wide).ravel(), x.size)
    return astype(_applied(op, astype(x, wide), reshape(totals, x.shape)), x.dtype)


def _in_block(x: Tensor, values: Tensor, key: list[Any], op: str) -> Tensor:
    """With only integers and slices, each element can work out whether it is meant."""
    dots = next((k for k, part in enumerate(key) if part is ...), len(key))
    named = [part for part in key if part is not ...]
    key = [*named[:dots], *[slice(None)] * (x.ndim - len(named)), *named[dots:]]
    inside, meant, index, lengths = astype(True, BOOL), list[expr.Index](), [], []
    for axis, (part, n, i) in enumerate(zip(key, x.shape, graph.axes(x.shape), strict=True)):
        if isinstance(part := _channel(x, axis, part), slice):
            start, step, length = resolve_slice(n, part.start, part.stop, part.step)
            at = (i - start) // step  # not clamped, so that `x[1:] += y` reads `x` in one place
            if not expr.same(length, n):
                meant += expr.less(-1, at), expr.less(at, length), expr.equal(at * step + start, i)
        else:
            own = reshape(arange(n), (n, *[1] * (x.ndim - axis - 1)))
            inside, at, length = inside & ((own == part) | (own - n == part)), 0, 1
        index.append(0 if shapes.is_one(length) else at)
        lengths.append(length)
    block = graph.view(node_of(reshape(values, lengths)), x.shape, lambda *_: index)
    new = _applied(op, x, Traced(block))
    new = new if isinstance(node_of(inside), graph.Constant) else where(inside, new, x)
    return Traced(graph.select(lambda *_: expr.every(meant), node_of(new), node_of(x)))


def _channel(x: Tensor, axis: int, part: Any) -> Any:
    """A picture's channel as a slice, if it is a constant. A lane then computes only its own."""
    n = x.shape[axis]
    if isinstance(part, slice) or not (1 < axis == x.ndim - 1 and isinstance(n, int) and n <= 4):
        return part
    node = node_of(part)
    return slice(node.value % n, node.value % n + 1) if isinstance(node, graph.Constant) else part
