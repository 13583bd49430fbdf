"""What is known of int32 nodes before a run: their arithmetic as index expressions, and ranges.

So `x[clip(arange(n) + 1, 0, n - 1)]` is the same view as padding and slicing gives.
"""

from collections.abc import Callable, Sequence

import numpy as np

from glab.compiler.graph import nodes
from glab.compiler.graph.intervals import INT32_RANGE, limits, within
from glab.compiler.graph.nodes import (
    INT32,
    Bounded,
    Carry,
    Constant,
    Input,
    Iota,
    Map,
    Node,
    Scalar,
    View,
)
from glab.symbolic import Index, expr

LOWEST, HIGHEST = INT32_RANGE
_OPS: dict[str, Callable[..., Index]] = {
    "add": expr.add,
    "subtract": expr.subtract,
    "multiply": expr.multiply,
    "floor_divide": expr.divide,
    "remainder": expr.modulo,
    "minimum": expr.minimum,
    "maximum": expr.maximum,
    "negative": lambda a: -a,
    "abs": abs,
}


def applied(op: str, operands: list[Index | None]) -> Index | None:
    """An op on index expressions; None if it is no such op, or might divide by less than 1."""
    known = [e for e in operands if e is not None]
    if op not in _OPS or len(known) < len(operands):
        return None
    divides_badly = op in ("floor_divide", "remainder") and expr.bounds(known[1])[0] < 1
    return None if divides_badly else _OPS[op](*known)


def fits(e: Index) -> bool:
    return expr.bounds(e)[0] >= LOWEST and expr.bounds(e)[1] <= HIGHEST


def of_index(node: Node) -> Index | None:
    """An int32 node's value in terms of its own index, if nothing else goes into it."""
    if node.dtype != INT32:
        return None
    table, (element,) = nodes.unmoved(node, [node.own_index])
    value: Index | None = node.value if isinstance(node, Constant | Iota) else None
    if isinstance(table, Input) and table.known is not None and table.size:
        value = _formula(table.known.ravel().astype(np.int64), expr.ravel(element, table.shape))
    return value if value is not None and expr.height(value) < nodes.SHALLOW else None


def _formula(values: np.ndarray, at: Index) -> Index | None:
    """`values[at]`, if they count in even steps as nested loops do, like a window's offsets."""
    if len(values) == 1:
        return int(values[0])
    steps = np.diff(values)
    run = 1 + int(np.argmax(np.append(steps != steps[0], True)))
    if len(values) % run or (np.diff(values.reshape(-1, run)) != steps[0]).any():
        return None
    start = _formula(values[::run], at // run)
    return None if start is None else start + at % run * int(steps[0])


def _name(leaf: Scalar | Carry) -> str:
    return f"scalar{leaf.position}" if isinstance(leaf, Scalar) else f"counter{leaf.serial}"


def on_host(
    node: Node, name_of: Callable[[Scalar | Carry], str] = _name, usually: bool = False
) -> Index | None:
    """An int32 of rank 0 in terms of sizes, scalars and counters; None if only shaders know it.

    With `usually`, the expression holds only while each slider is within its range.
    """
    if node.shape or node.dtype != INT32:
        return None
    match node:
        case Scalar(usual=usual):
            return expr.size(name_of(node), *(usual if usually and usual else INT32_RANGE))
        case Carry(bounds=(low, high), usual=usual):
            return expr.size(name_of(node), *(usual if usually and usual else (low, high)))
        case Map() if nodes.changes_kind(node):
            return on_host(node.sources[0], name_of, usually)
        case Map():
            return applied(node.op, [on_host(each, name_of, usually) for each in node.sources])
        case Constant(value=value) | Iota(value=value):
            return value
    return None


def usual_most(count: Node) -> int:
    """The most that a loop's count is while each slider is within its range."""
    found, most = on_host(count, usually=True), bounds(count)[1]
    # At least 2, or a shader's counter would be taken for a constant.
    return most if found is None else min(max(expr.bounds(found)[1], 2), most)


def is_whole(node: Node, depth: int = 8) -> bool:
    """Whether its values are sure to be whole numbers, whatever its dtype."""
    match node:
        case _ if node.dtype.kind != "f":
            return True
        case Constant(value=value):
            return float(value).is_integer()
        case Input(known=known) if known is not None:
            return all(value.is_integer() for value in known.ravel().tolist())
        case View() | Map(op="cast" | "add" | "subtract" | "multiply" | "negative") if depth:
            return all(is_whole(source, depth - 1) for source in node.sources)
    return False


def bounds(node: Node, depth: int = 8) -> tuple[int, int]:
    """A range that holds every value of an int32 node. It looks `depth` nodes back."""
    match node:
        case Constant() | Iota():
            return expr.bounds(node.value)
        case Input(known=known) if known is not None and known.size:
            return int(known.min()), int(known.max())
        case Carry(bounds=(low, high)) | Bounded(bounds=(low, high)):
            return low, high
        case Scalar():
            return LOWEST, HIGHEST
        case View() if depth:
            return bounds(node.sources[0], depth - 1)
        case Map(op="cast") if node.sources[0].dtype.kind in "bu":
            return 0, 1 if node.sources[0].dtype.kind == "b" else 255
        case Map() if nodes.changes_kind(node):
            if within(inner := bounds(node.sources[0], depth), limits(node.dtype)):
                return inner
        case Map() if depth and node.op in _OPS:
            ranges = (bounds(source, depth - 1) for source in node.sources)
            found = applied(node.op, [expr.size(f"n{k}", *each) for k, each in enumerate(ranges)])
            if found is not None and within(expr.bounds(found), limits(node.dtype)):
                return expr.bounds(found)
    return limits(node.dtype)


def in_32_bits(outputs: Sequence[Node]) -> list[Node]:
    """The graph as a shader computes it, where both kinds of integer are their lowest 32 bits."""
    new: dict[Node, Node] = {}
    for node in nodes.ordered(outputs):
        if nodes.changes_kind(node):
            new[node] = new[node.sources[0]]
        elif isinstance(node, Constant) and node.dtype == INT32 and not fits(node.value):
            new[node] = nodes.cast(node, INT32)
        else:
            new[node] = nodes.with_sources(node, map(new.__getitem__, node.sources))
    taken: set[Node] = set()
    for node in dict.fromkeys(outputs):  # each keeps a texture of its own
        if new[node] in taken:
            new[node] = Map(node.shape, node.dtype, (new[node],), "cast")
        taken.add(new[node])
    return [new[node] for node in outputs]
