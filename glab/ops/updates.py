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
from glab.symbolic import Index, expr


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
    inside, rules, channels = astype(True, BOOL), [], _channels(x, key)
    for axis, (part, n) in enumerate(zip(key, x.shape, strict=True)):
        own = reshape(arange(n), (n, *[1] * (x.ndim - axis - 1)))
        if channels and axis == x.ndim - 1:
            rule = channels.start, 1, len(channels)
        elif not isinstance(part, slice):
            inside, rule = inside & ((own == part) | (own - n == part)), (0, 1, 1)
        else:
            start, step, length = rule = resolve_slice(n, part.start, part.stop, part.step)  # type: ignore[assignment]
            if not expr.same(length, n):
                steps = (own - start) // step
                inside &= (steps >= 0) & (steps < length) & (steps * step + start == own)
        rules.append(rule)

    def index(*i: Index) -> list[Index]:
        found = []
        for k, (start, step, n), whole in zip(i, rules, x.shape, strict=True):
            at = (k - start) // step
            # A whole axis needs no clamp. With named sizes one would stay, and hide from a loop
            # that each pixel reads only its own carry.
            found.append(at if expr.same(n, whole) else expr.clamp(at, n))
        return found

    block = node_of(reshape(values, [length for _, _, length in rules]))
    new = _applied(op, x, Traced(graph.view(block, x.shape, index)))
    if not channels:
        return where(inside, new, x)

    def is_meant(*i: Index) -> Index:
        return expr.every([expr.less(channels.start - 1, i[-1]), expr.less(i[-1], channels.stop)])

    new = new if isinstance(node_of(inside), graph.Constant) else where(inside, new, x)
    return Traced(graph.select(is_meant, node_of(new), node_of(x)))


def _channels(x: Tensor, key: list[Any]) -> range:
    """Those of a picture that are meant, if constants say so. A lane then computes only its own."""
    n = x.shape[-1] if x.ndim > 2 else 0
    if not (isinstance(n, int) and 0 < n <= 4):
        return range(0)
    if not isinstance(part := key[-1], slice):
        known = isinstance(node := node_of(part), graph.Constant)
        return range(node.value % n, node.value % n + 1) if known else range(0)  # type: ignore[attr-defined]
    is_plain = not any(isinstance(end, expr.Expr) for end in (part.start, part.stop))
    return range(n)[part] if is_plain and part.step in (None, 1) else range(0)
