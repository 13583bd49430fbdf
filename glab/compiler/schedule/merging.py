"""Finds what a function computes twice, so that it is stored only once."""

import dataclasses
from collections import Counter
from collections.abc import Collection, Hashable, Sequence

from glab.compiler import graph
from glab.compiler.graph import Carry, Constant, Input, Loop, Node, Scalar

_HISTORY = ("sources", "origin", "serial")


def merged(outputs: Sequence[Node], stored: Collection[Node]) -> list[Node] | None:
    """The graph with one node for those of `stored` that are equal; None if none are.

    Other equal nodes stay apart. One pass computes them once anyway.
    """
    nodes, first, same = graph.ordered(outputs), dict[Hashable, Node](), dict[Node, Node]()
    for node in nodes:
        same[node] = first.setdefault((*_facts(node), *map(same.get, node.sources)), node)
    counts = Counter(same[node] for node in stored if node not in outputs)
    if max(counts.values(), default=0) < 2:
        return None
    new: dict[Node, Node] = {}
    for node in nodes:
        if counts[same[node]] > 1 and same[node] is not node and node not in outputs:
            new[node] = new[same[node]]
        else:
            new[node] = graph.with_sources(node, map(new.__getitem__, node.sources))
    return [new[node] for node in outputs]


def _facts(node: Node) -> list[object]:
    """All that its values depend on, besides its sources."""
    if isinstance(node, Input | Scalar | Carry | Loop):
        return [node]
    own = [getattr(node, f.name) for f in dataclasses.fields(node) if f.name not in _HISTORY]
    return [type(node), *own, isinstance(node, Constant) and repr(node.value)]  # 0.0 is not -0.0
