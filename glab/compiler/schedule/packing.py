"""Puts several pictures in the lanes of one, so that one pass writes them all."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from glab.compiler import graph
from glab.compiler.graph import FLOAT32, INT32, Carry, Final, Loop, Map, Node
from glab.compiler.schedule.effort import LANES
from glab.compiler.schedule.plan import Plan
from glab.symbolic import expr


def channels_of(node: Node) -> int:
    """Those of a picture, which is `(height, width)` with perhaps one more axis; otherwise 0."""
    channels = node.shape[2] if len(node.shape) == 3 else 1
    is_picture = len(node.shape) in (2, 3) and min(map(expr.typical, node.shape[:2])) > LANES
    return channels if is_picture and isinstance(channels, int) else 0


def pack_groups(outputs: Sequence[Node], groups: Sequence[list[Node]], plan: Plan) -> list[Node]:
    """The graph in which each group is stored as one node. `plan` becomes that graph's."""
    group_of = {node: group for group in groups for node in group}
    new: dict[Node, Node] = {}  # as its readers see it
    planned: dict[Node, Node] = {}  # the node that the plan's facts pass to

    def needs(node: Node) -> list[Node]:
        return [source for each in group_of.get(node, [node]) for source in each.sources]

    for node in graph.ordered(outputs, sources=needs):
        if node not in new:
            group = group_of.get(node, [node])
            parts = [graph.with_sources(n, map(new.__getitem__, n.sources)) for n in group]
            planned |= zip(group, parts, strict=True)
            if node in group_of:
                whole = _packed(parts)
                planned[whole] = whole
                plan.stored[whole], *_ = map(plan.stored.pop, group)
                for facts in plan.filtered, plan.pieces:
                    facts.update([whole] if facts & {*group} else [])
                parts = _unpacked(whole, group)
            new |= zip(group, parts, strict=True)
    plan.carry_over(planned)
    return [new[node] for node in outputs]


def with_twins(
    outputs: Sequence[Node], hosts: Mapping[Node, Sequence[Node]], plan: Plan
) -> list[Node]:
    """The graph in which all but its host's pass read a twin of each node in `hosts`.

    The host does not need the twin, so the two may share a texture.
    """

    def pass_of(host: Sequence[Node]) -> set[Node]:
        return set(graph.ordered(host, lambda node: node in plan.stored and node not in host))

    passes = {node: pass_of(host) for node, host in hosts.items()}
    new, twins = dict[Node, Node](), dict[Node, Node]()
    for node in graph.ordered(outputs):
        sources = (new[s] if node in passes.get(s, [node]) else twins[s] for s in node.sources)
        new[node] = graph.with_sources(node, sources)
        if node in hosts:
            twins[node] = Map(
                node.shape, node.dtype, (new[node],), "cast", origin=node.origin, serial=node.serial
            )
    return [new[node] for node in outputs]


def pack_carries(outputs: Sequence[Node]) -> list[Node] | None:
    """The graph in which loops of passes carry their pictures packed; None if none can."""
    nodes, new = graph.ordered(outputs), dict[Node, Node]()
    loops = {n: _groups(n) for n in nodes if isinstance(n, Loop) and n.pixels is None}
    loops = {loop: groups for loop, groups in loops.items() if len(groups) < len(loop.carries)}
    if not loops:
        return None
    carries: dict[Loop, list[Carry]] = {loop: [] for loop in loops}
    for loop, groups in loops.items():
        for members in ([loop.carries[k] for k in group] for group in groups):
            whole = _packed(members)
            carries[loop].append(Carry(whole.shape, whole.dtype, (), loop.counter.owner))
            new |= zip(members, _unpacked(carries[loop][-1], members), strict=True)

    def packed(loop: Loop, parts: Sequence[Node]) -> list[Node]:
        return [_packed([new[parts[k]] for k in group]) for group in loops[loop]]

    finals: dict[Loop, dict[int, Node]] = {}
    for node in nodes:
        if isinstance(node, Loop) and node in loops:
            span, done = (map(new.__getitem__, each) for each in (node.sources[:2], node.done))
            sources = (*span, *packed(node, node.inits), *packed(node, node.nexts), *done)
            loop = dataclasses.replace(node, sources=sources, carries=tuple(carries[node]))
            finals[node] = {}
            for which, (carry, group) in enumerate(zip(loop.carries, loops[node], strict=True)):
                final = Final(carry.shape, carry.dtype, (loop,), which, origin=node.origin)
                parts = _unpacked(final, [node.carries[k] for k in group])
                finals[node] |= zip(group, parts, strict=True)
        elif isinstance(node, Final) and node.loop in loops:
            new[node] = finals[node.loop][node.which]
        elif node not in new:
            new[node] = graph.with_sources(node, map(new.__getitem__, node.sources))
    return [new[node] for node in outputs]


def _groups(loop: Loop) -> list[list[int]]:
    """Its carries, by number. Each joins the first of its size that has lanes to spare."""
    groups: list[list[int]] = []
    for which, carry in enumerate(loop.carries):
        for group in groups:
            parts = [carry, *(loop.carries[k] for k in group)]
            alike = expr.same_shape(carry.shape[:2], parts[1].shape[:2])
            if alike and all(map(channels_of, parts)) and sum(map(channels_of, parts)) <= LANES:
                group.append(which)
                break
        else:
            groups.append([which])
    return groups


def _packed(parts: Sequence[Node]) -> Node:
    """Their channels, one after another. If their dtypes differ, each is kept as its bits."""
    if len(parts) == 1:
        return parts[0]
    if len({part.dtype for part in parts}) > 1:
        parts = [_as_bits(part) for part in parts]
    shape, start = (*parts[0].shape[:2], sum(map(channels_of, parts))), 0
    whole: Node | None = None
    for part in parts:
        placed = graph.view(part, shape, _moved(part, -start))
        is_before = lambda *i, start=start: expr.less(i[2], start)  # noqa: E731
        whole = placed if whole is None else graph.select(is_before, whole, placed)
        start += channels_of(part)
    assert whole is not None
    return dataclasses.replace(whole, serial=max(part.serial for part in parts))


def _moved(source: Node, by: int) -> Callable[..., tuple[expr.Index, ...]]:
    def index(row: expr.Index, column: expr.Index, channel: expr.Index = 0) -> expr.Shape:
        own = channel + by if channels_of(source) > 1 else 0
        return (row, column, own)[: len(source.shape)]

    return index


def _unpacked(whole: Node, parts: Sequence[Node]) -> list[Node]:
    """Nodes like `parts` that read them from `whole`."""
    if len(parts) == 1:
        return [whole]
    found, start = [], 0
    for part in parts:
        lanes = graph.view(whole, part.shape, _moved(whole, start))
        found.append(lanes if lanes.dtype == part.dtype else _from_bits(lanes, part.dtype))
        start += channels_of(part)
    return found


def _as_bits(node: Node) -> Node:
    if node.dtype.kind != "f":
        return node if node.dtype == INT32 else graph.cast(node, INT32)
    return Map(node.shape, INT32, (graph.cast(node, FLOAT32),), "float_bits")


def _from_bits(node: Node, dtype: np.dtype) -> Node:
    floats = Map(node.shape, FLOAT32, (node,), "from_bits")
    return graph.cast(floats if dtype.kind == "f" else node, dtype)
