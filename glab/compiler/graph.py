"""The graph that a function is traced to. Each node says what its value is at any one index."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from glab.compiler import ops
from glab.compiler.slot import Slot
from glab.symbolic import Expr, Index, Shape, expr

FLOAT32, FLOAT16, INT32, UINT8, BOOL = map(np.dtype, ("f4", "f2", "i4", "u1", "?"))
CUT_SHORT = 0x7FC5A3E1  # a NaN that no arithmetic makes
UNROLL = 27  # the most terms of a reduction that are written out: a 3x3 window of RGB
_UNROLLED_CODE = 250  # beyond this much, compiling costs more than the loop would


class Origin(NamedTuple):
    """Where a user's function made a node."""

    scope: str = ""
    place: str = ""  # the function and the line's number
    line: str = ""


origin: ContextVar[Origin] = ContextVar("origin", default=Origin())  # noqa: B039


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    shape: Shape
    dtype: np.dtype
    sources: tuple[Node, ...]
    origin: Origin = field(default_factory=origin.get, kw_only=True)

    @property
    def size(self) -> int:
        """The number of elements; with named sizes, the typical number."""
        return math.prod(map(expr.typical, self.shape))

    @property
    def long_axes(self) -> list[int]:
        """The axes of more than one element. Between passes, the last of them fills the lanes."""
        return [axis for axis, n in enumerate(self.shape) if expr.typical(n) > 1]


@dataclass(frozen=True, eq=False, repr=False)
class Input(Node):
    """A texture. If its values are `known`, a read at a constant index becomes a literal."""

    slot: Slot
    known: np.ndarray | None = None
    constant: bool = False  # whether it is likely to be the same texture in the next run


@dataclass(frozen=True, eq=False, repr=False)
class Scalar(Node):
    """A uniform: the program's scalar argument number `position`."""

    name: str
    position: int


@dataclass(frozen=True, eq=False, repr=False)
class Constant(Node):
    value: Any  # a Python number of its dtype


@dataclass(frozen=True, eq=False, repr=False)
class Iota(Node):
    """An integer computed from the index."""

    value: Index


@dataclass(frozen=True, eq=False, repr=False)
class Map(Node):
    """An elementwise op. Each source has this node's shape, or rank 0."""

    op: str


@dataclass(frozen=True, eq=False, repr=False)
class View(Node):
    """The first source, read at `index`. All movement ops are views.

    Any further sources have this node's shape and hold indices, which `index` names `lookups`.
    """

    index: tuple[Index, ...]
    lookups: tuple[Index, ...] = ()

    @property
    def divides(self) -> bool:
        """Whether the index is more than a weighted sum. Chains of such grow long."""
        return any(term.variables for i in self.index for term, _ in expr.linear(i)[1])


@dataclass(frozen=True, eq=False, repr=False)
class Select(Node):
    """The first source where `condition` holds for the index, and the second elsewhere."""

    condition: Index


@dataclass(frozen=True, eq=False, repr=False)
class Reduce(Node):
    """Folds the source's extra trailing axes with `op`, whose neutral element is `initial`."""

    op: str
    initial: float

    @property
    def extents(self) -> Shape:
        return self.sources[0].shape[len(self.shape) :]

    @property
    def length(self) -> int:
        return math.prod(map(expr.typical, self.extents))

    @cached_property
    def weight(self) -> int:
        """About how much code one term is. What is read many times counts as one load."""

        def loaded(node: Node) -> bool:
            widens = isinstance(node, View) and node.size > 2 * node.sources[0].size
            return widens or isinstance(node, Input | Reduce | Kernel)

        nodes = ordered(self.sources, loaded)
        return sum(4 if loaded(node) else op_cost(node) for node in nodes)

    def unrolls(self, extents: Shape) -> bool:
        """Whether the terms along these axes are written out, with no loop."""
        if not all(isinstance(n, int) for n in extents):
            return False
        count = math.prod(map(int, extents))
        return (
            count <= (UNROLL if len(extents) == 1 else 9) and count * self.weight <= _UNROLLED_CODE
        )

    @property
    def loops(self) -> bool:
        return not self.unrolls(self.extents)

    @property
    def stride(self) -> int:
        """Terms per turn of the innermost loop: four share a texel, unless they are long."""
        return 4 if self.unrolls((4,)) and isinstance(self.extents[-1], int) else 1


@dataclass(frozen=True, eq=False, repr=False)
class Kernel(Node):
    """A user's GLSL. It knows its own index as `axes` and the sources as `names`."""

    body: str
    returns: str  # the GLSL type of the body
    axes: tuple[str, ...]
    names: tuple[str, ...]
    watched: bool  # whether the value is CUT_SHORT's bits when the driver ends a loop early


def op_cost(node: Node) -> int:
    """The cost of a node's arithmetic, in additions."""
    if not isinstance(node, Map):
        return 0
    return ops.lookup(node.op, node.sources[-1].dtype).cost


def axes(shape: Shape) -> tuple[Index, ...]:
    """The variables in which a node of this shape writes its index expressions."""
    return tuple(expr.var(f"i{axis}", n) for axis, n in enumerate(shape))


def bind(variables: Sequence[Index], values: Sequence[Index]) -> dict[Expr, Index]:
    """A substitution; the variable of an axis of length 1 is already the constant 0."""
    return {v: value for v, value in zip(variables, values, strict=True) if isinstance(v, Expr)}


def view(source: Node, shape: Shape, index: Callable[..., Iterable[Index]]) -> Node:
    """`result[i, j, ...] = source[index(i, j, ...)]`."""
    if isinstance(source, Constant):
        return Constant(shape, source.dtype, (), source.value)
    own = axes(shape)
    mapped = tuple(index(*own))
    if isinstance(source, View) and not source.lookups and not source.divides:
        known = bind(axes(source.shape), mapped)
        mapped = tuple(expr.substitute(i, known) for i in source.index)
        source = source.sources[0]
    if expr.same_shape(shape, source.shape) and expr.same_shape(mapped, own):
        return source
    return View(shape, source.dtype, (source,), mapped)


def in_half_precision(node: Node) -> Node:
    """`node` as a device that has only half floats would store it."""
    source = node
    while isinstance(source, View):
        source = source.sources[0]
    rounded = isinstance(source, Input) or (isinstance(source, Map) and source.op == "to_half")
    return (
        node if rounded or node.dtype != FLOAT32 else Map(node.shape, FLOAT32, (node,), "to_half")
    )


def select(condition: Callable[..., Index], a: Node, b: Node) -> Node:
    holds = condition(*axes(a.shape))
    if isinstance(holds, int):
        return a if holds else b
    return Select(a.shape, a.dtype, (a, b), holds)


def ordered(outputs: Iterable[Node], stop: Callable[[Node], bool] = lambda _: False) -> list[Node]:
    """Every node that `outputs` need, sources first, not looking behind those that `stop`."""
    order: list[Node] = []
    seen: set[Node] = set()
    stack = [(node, False) for node in reversed(list(outputs))]
    while stack:
        node, done = stack.pop()
        if done:
            order.append(node)
        elif node not in seen:
            seen.add(node)
            stack.append((node, True))
            stack.extend((source, False) for source in reversed(node.sources) if not stop(node))
    return order
