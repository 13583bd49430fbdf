"""The graph that a function is traced to. Each node says what its value is at any one index."""

from __future__ import annotations

import itertools
import math
import operator
import typing
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from glab.compiler.graph import ops
from glab.compiler.slot import Slot
from glab.symbolic import Expr, Index, Shape, expr

Element = tuple[Index, ...]  # an index into a tensor
FLOAT32, FLOAT16, INT32, UINT8, BOOL = map(np.dtype, ("f4", "f2", "i4", "u1", "?"))
# What NumPy would hold in 64 bits: an int32 that gives NumPy's answer or raises, and never wraps.
# It equals INT32, so only `is_checked` tells them apart, and a cache's key must ask that too.
CHECKED = np.dtype("i4", metadata={"checked": True})
CUT_SHORT = 0x7FC5A3E1  # a NaN that no arithmetic makes
SHALLOW = 8  # an index expression is folded into another only if it is less deep than this
KNOWN = 1024  # the most elements of a constant that may be written into a shader


class Origin(NamedTuple):
    """Where a user's function made a node."""

    scope: str = ""
    place: str = ""  # the function and the line's number
    line: str = ""


origin: ContextVar[Origin] = ContextVar("origin", default=Origin())  # noqa: B039


@typing.dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(field,))
class _Record:
    """Makes each subclass a frozen dataclass that is equal only to itself."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, eq=False, repr=False)(cls)


class Node(_Record):
    shape: Shape
    dtype: np.dtype
    sources: tuple[Node, ...]
    origin: Origin = field(default_factory=origin.get, kw_only=True)
    serial: int = field(default_factory=itertools.count().__next__, kw_only=True)  # as made

    @cached_property
    def size(self) -> int:
        """The number of elements; with named sizes, the typical number."""
        return math.prod(map(expr.typical, self.shape))

    @cached_property
    def own_index(self) -> Element:
        return axes(self.shape)

    @cached_property
    def long_axes(self) -> list[int]:
        """The axes of more than one element. Between passes, the last of them fills the lanes."""
        return [axis for axis, n in enumerate(self.shape) if expr.typical(n) > 1]


class Input(Node):
    """A texture. If its values are `known`, a read at a constant index becomes a literal."""

    slot: Slot
    known: np.ndarray | None = None
    constant: bool = False  # whether it is likely to be the same texture in the next run

    @property
    def is_literal(self) -> bool:
        """Whether every read of it is written into the shader, as a colour's or a vector's is."""
        return self.known is not None and self.size <= 4


class Scalar(Node):
    """A uniform: the program's scalar argument number `position`."""

    name: str
    position: int
    usual: tuple[int, int] | None = None  # the range of an integer's slider, which it may leave


class Constant(Node):
    value: Any  # a Python number of its dtype


class Neutral(Constant):
    """Pads the terms of a reduction, each of whose results has a real term too."""


class Iota(Node):
    """An integer computed from the index."""

    value: Index


class Map(Node):
    """An elementwise op. Each source has this node's shape, or rank 0."""

    op: str


class Bounded(Map):
    """A cast to the checked dtype, of integers that are known to lie within `bounds`."""

    bounds: tuple[int, int]


class Hint(Map):
    """A cast that changes nothing, by which a user says whether a value gets a texture."""

    store: bool


class View(Node):
    """The first source, read at `index`. All movement ops are views.

    Any further sources have this node's shape and hold indices, which `index` names `lookups`.
    """

    index: tuple[Index, ...]
    lookups: tuple[Index, ...] = ()

    @property
    def divides(self) -> bool:
        """Whether the index is more than a weighted sum. Chains of such grow long."""
        return any(term.height for i in self.index for term, _ in expr.linear(i)[1])

    def axes_in(self, index: Iterable[Index]) -> set[int]:
        """Its own axes on which these parts of its index depend."""
        leaves = {leaf for i in index for leaf in expr.leaves(i)}
        return {axis for axis, variable in enumerate(self.own_index) if variable in leaves}


class Select(Node):
    """The first source where `condition` holds for the index, and the second elsewhere."""

    condition: Index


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


class Mean(Reduce):
    """A sum, divided by its count and kept between its smallest and its largest term.

    In a later stage of a long mean, a term is the mean of `unit` elements, except that they run
    out: `left` says how many there are from a term on, by the source's index. The rest are 0.
    """

    unit: int = 1
    left: Index | None = None  # None if every term counts the same


class Scan(Reduce):
    """Running totals: along `axis`, an element has the terms of the one before, and one more."""

    axis: int
    in_order: bool  # one by one from the first, so that it overflows only where a loop would


class Kernel(Node):
    """A user's GLSL. It knows its own index as `axes` and the sources as `names`."""

    body: str
    returns: str  # the GLSL type of the body
    axes: tuple[str, ...]
    names: tuple[str, ...]
    watched: bool  # whether the value is CUT_SHORT's bits when the driver ends a loop early
    channels: int = 0  # the size of the last axis, if the body returns all of it as a vector
    extras: frozenset[str] = frozenset()  # the accessors of pixels and taps that it calls


class Tap(Node):
    """The first source, interpolated between its elements and clamped at its edges.

    Each further source holds positions along one of its axes, from `first` on. Their shape, the
    grid, takes those axes' place. One of rank 0 serves the whole grid.
    """

    first: int
    whole: frozenset[int] = frozenset()  # which positions are never between two elements

    @property
    def corners(self) -> int:
        return 1 << len(self.extents) - len(self.whole)

    def split(self, element: Element) -> tuple[Element, Element, Element]:
        """The index before the grid, within it and after it."""
        after = len(self.sources[0].shape) - self.first - len(self.extents)
        end = len(element) - after
        return element[: self.first], element[self.first : end], element[end:]

    @property
    def extents(self) -> Shape:
        return self.sources[0].shape[self.first : self.first + len(self.sources) - 1]


class Carry(Node):
    """What a loop's body is given: the last iteration's result, or the loop's counter."""

    owner: object  # the same for all of one loop's
    bounds: tuple[int, int] | None = None  # of a counter
    usual: tuple[int, int] | None = None  # its range while each slider is within its own


class Loop(Node):
    """Repeats `carries = nexts`, starting from `inits`. Its results are read through a `Final`.

    With `pixels`, it stays in the shader: an index on those leading axes is a pixel, and each
    pixel needs only its own carry. Without, its passes are repeated over swapped textures.
    """

    counter: Carry
    carries: tuple[Carry, ...]
    pixels: Shape | None = None  # a carry that does not begin with these axes is shared by all
    most: int = 0  # iterations, if it stays in the shader
    weight: int = 1  # iterations, with inner loops', for each of its own; 0 if it hardly ever runs

    # The sources are the counter's first value, the count of iterations, the inits, the nexts, and
    # perhaps which elements have stopped changing: for repeated passes, whether all have.
    @property
    def inits(self) -> tuple[Node, ...]:
        return self.sources[2 : 2 + len(self.carries)]

    @property
    def nexts(self) -> tuple[Node, ...]:
        return self.sources[2 + len(self.carries) : 2 + 2 * len(self.carries)]

    @property
    def done(self) -> tuple[Node, ...]:
        return self.sources[2 + 2 * len(self.carries) :]

    @cached_property
    def body(self) -> list[Node]:
        """The nodes that change from iteration to iteration, sources first."""
        owners = open_loops(ordered((*self.nexts, *self.done)))
        return [node for node, its in owners.items() if self.counter.owner in its]

    def pixel_rank(self, node: Node) -> int:
        pixels = self.pixels or ()
        return len(pixels) * expr.same_shape(node.shape[: len(pixels)], pixels)

    def state(self, node: Node, pixels: Iterable[Element]) -> list[Element]:
        """The elements of a carry, or of `done`, that belong to these pixels."""
        rank = self.pixel_rank(node)
        own = (pixel for pixel in pixels if len(pixel) == rank) if rank else [()]
        return [pixel + rest for pixel in own for rest in positions(node.shape[rank:])]


class Final(Node):
    """Carry number `which` of its source, after the last iteration."""

    which: int

    @property
    def loop(self) -> Loop:
        return typing.cast(Loop, self.sources[0])


def is_checked(dtype: np.dtype) -> bool:
    return dtype.metadata is not None and "checked" in dtype.metadata


def same_dtype(a: np.dtype, b: np.dtype) -> bool:
    return a == b and is_checked(a) == is_checked(b)


def cast(node: Node, dtype: np.dtype) -> Node:
    if same_dtype(node.dtype, dtype):
        return node
    if node.dtype == dtype and isinstance(node, Iota):
        return replace(node, dtype=dtype)
    if node.dtype == dtype and isinstance(node, Constant):
        return replace(node, dtype=dtype, value=low_word(node.value))
    return Map(node.shape, dtype, (node,), "cast")


def low_word(value: int) -> int:
    return (value + 2**31) % 2**32 - 2**31


def changes_kind(node: Node) -> bool:
    """Whether it is a cast to or from the checked dtype that leaves the 32 bits as they are."""
    if not isinstance(node, Map) or node.op != "cast" or node.sources[0].dtype != node.dtype:
        return False
    is_either = is_checked(node.dtype) or is_checked(node.sources[0].dtype)
    return is_either and not isinstance(node, Hint)


def is_store(node: Node) -> bool:
    return isinstance(node, Hint) and node.store


def is_inline(node: Node) -> bool:
    return isinstance(node, Hint) and not node.store


def constant_count(loop: Loop) -> int | None:
    """Its iterations, if both its bounds are constants."""
    first, count = (getattr(bound, "value", None) for bound in loop.sources[:2])
    return count if isinstance(first, int) and isinstance(count, int) else None


def with_sources(node: Node, sources: Iterable[Node]) -> Node:
    """`node` itself, if they are its own."""
    new = tuple(sources)
    return node if new == node.sources else replace(node, sources=new)


def substituted(outputs: Sequence[Node], values: Mapping[Node, Node]) -> list[Node]:
    """The same graph with other nodes in the place of some."""
    new = dict(values)
    for node in ordered(outputs, values.__contains__):
        if node not in new:
            new[node] = with_sources(node, map(new.__getitem__, node.sources))
    return [new[node] for node in outputs]


def op_cost(node: Node) -> int:
    """The cost of a node's arithmetic, in additions."""
    if not isinstance(node, Map):
        return 0
    return ops.lookup(node.op, node.sources[-1].dtype).cost


def axes(shape: Shape) -> Element:
    """The variables in which a node of this shape writes its index expressions."""
    return tuple(expr.var(f"i{axis}", n) for axis, n in enumerate(shape))


def bind(variables: Sequence[Index], values: Sequence[Index]) -> dict[Expr, Index]:
    """A substitution; the variable of an axis of length 1 is already the constant 0."""
    return {v: value for v, value in zip(variables, values, strict=True) if isinstance(v, Expr)}


def at(e: Index, node: Node, element: Element) -> Index:
    """One of a node's expressions, at an index."""
    return expr.substitute(e, bind(node.own_index, element))


def moved(node: View, element: Element) -> Element:
    """The index that a view reads. `element` ends with the values that it has looked up."""
    known = bind((*node.own_index, *node.lookups), element)
    return tuple(expr.substitute(i, known) for i in node.index)


def unmoved(
    node: Node, elements: Sequence[Element] = (), stop: Container[Node] = ()
) -> tuple[Node, Sequence[Element]]:
    """What lies behind any views that look nothing up, and where these elements are in it."""
    while isinstance(node, View) and not node.lookups and node not in stop:
        elements = [moved(node, element) for element in elements]
        node = node.sources[0]
    return node, elements


def has_texture(node: Node) -> bool:
    """Whether a loop of passes has left it in a texture."""
    return isinstance(node, Final) and node.loop.pixels is None


def positions(extents: Shape) -> list[Element]:
    return list(itertools.product(*map(range, extents)))


def view(source: Node, shape: Shape, index: Callable[..., Iterable[Index]]) -> Node:
    """`result[i, j, ...] = source[index(i, j, ...)]`."""
    if isinstance(source, Constant):
        return Constant(shape, source.dtype, (), source.value)
    own = axes(shape)
    mapped = tuple(index(*own))
    if isinstance(source, Iota) and expr.height(source.value) < SHALLOW:
        return Iota(shape, source.dtype, (), at(source.value, source, mapped))
    if isinstance(source, View) and not source.lookups and not source.divides:
        mapped, source = moved(source, mapped), source.sources[0]
    if expr.same_shape(shape, source.shape) and expr.same_shape(mapped, own):
        return source
    return View(shape, source.dtype, (source,), mapped)


def in_half_precision(node: Node) -> Node:
    """`node` as a device that has only half floats would store it."""
    source = node
    while isinstance(source, View):
        source = source.sources[0]
    rounded = isinstance(source, Input | Carry | Final) or getattr(source, "op", "") == "to_half"
    if rounded or node.dtype != FLOAT32:
        return node
    return Map(node.shape, FLOAT32, (node,), "to_half")


def select(condition: Callable[..., Index], a: Node, b: Node) -> Node:
    holds = condition(*axes(a.shape))
    if isinstance(holds, int):
        return a if holds else b
    return Select(a.shape, a.dtype, (a, b), holds)


def ordered(
    outputs: Iterable[Node],
    stop: Callable[[Node], bool] = lambda _: False,
    sources: Callable[[Node], Sequence[Node]] = operator.attrgetter("sources"),
) -> list[Node]:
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
            if not stop(node):
                stack.extend((source, False) for source in reversed(sources(node)))
    return order


def open_loops(nodes: Iterable[Node]) -> dict[Node, frozenset[object]]:
    """For each of these nodes, sources first, the owners of the carries that it depends on."""
    owners: dict[Node, frozenset[object]] = {}
    for node in nodes:
        found = frozenset({node.owner} if isinstance(node, Carry) else ())
        found = found.union(*(owners[source] for source in node.sources))
        owners[node] = found - {node.counter.owner} if isinstance(node, Loop) else found
    return owners
