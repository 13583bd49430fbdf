"""Decides how much of a loop is written out.

That saves the loop's own time, and all that follows from its counter alone, such as a tap's offset.
It costs more code. The loops are those of reductions, and a `fori_loop`'s within a shader.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from glab.compiler import graph
from glab.compiler.graph import (
    Carry,
    Constant,
    Final,
    Input,
    Kernel,
    Loop,
    Node,
    Reduce,
    Scalar,
    Scan,
    Select,
    Tap,
    View,
)
from glab.compiler.schedule.effort import FETCH_CODE, LANES, LOOP_CODE, effort, is_plane, lanes_of
from glab.compiler.schedule.plan import Plan
from glab.symbolic import Index, Shape, expr


@dataclass
class _Body:
    """One iteration, for one fragment."""

    code: float = 0
    depth: float = 0
    counting: float = 0  # time that is spent only because the counter is not a constant
    in_a_row: float = 0  # fetches of a texel that also serves the next three iterations


def plan_loops(nodes: Sequence[Node], plan: Plan) -> None:
    """Fills in `plan.steps` and `plan.unrolled` for these nodes, which have their sources first."""
    unroller = _Unroller(nodes, plan)
    for node in nodes:
        unroller.note(node)
        if isinstance(node, Reduce):
            plan.steps[node] = unroller.steps(node)
        elif isinstance(node, Loop) and unroller.unrolls(node):
            plan.unrolled.add(node)


class _Unroller:
    def __init__(self, nodes: Sequence[Node], plan: Plan) -> None:
        self.plan, self.target, self.costs = plan, plan.target, plan.target.costs
        # The nodes that a driver works out as it compiles, if their index and every counter are
        # constants; with the time that one element takes otherwise.
        self.foldable: dict[Node, float] = {}
        self.untextured: set[Node] = set()  # they come from indices, numbers and tables alone
        self.largest = max((node.size for node in nodes if isinstance(node, Input)), default=0)
        self.uses = Counter(source for node in nodes for source in node.sources)

    def note(self, node: Node) -> None:
        is_texture = isinstance(node, Input | Carry) and getattr(node, "known", None) is None
        is_texture |= graph.is_store(node)
        if not is_texture and self.untextured.issuperset(node.sources):
            self.untextured.add(node)
        if isinstance(node, Input):
            if node.known is not None:
                self.foldable[node] = self.costs.lookup
        elif isinstance(node, Constant) or (isinstance(node, Carry) and node.bounds):
            self.foldable[node] = 0
        elif not isinstance(node, Scalar | Carry | Kernel | Loop) and node.size <= graph.KNOWN:
            behind = [self.foldable.get(source, -1) for source in node.sources]
            if min(behind, default=0) >= 0:
                self.foldable[node] = effort(node, self.target).time + max(behind, default=0)

    def steps(self, node: Reduce) -> Shape:
        """The last few axes are written out, or else a texel's worth of the last, or one term."""
        extents, rank = node.extents, len(node.extents)
        fixed = next((k for k in range(rank) if all(isinstance(n, int) for n in extents[k:])), rank)
        if not fixed and node.length <= LANES:  # as a sum of channels is
            return extents
        options = [(1,) * looped + extents[looped:] for looped in range(fixed, rank + 1)]
        if fixed < rank and extents[-1] > LANES:
            options.append((1,) * (rank - 1) + (LANES,))
        fragments = self._fragments(node)
        body = self._term(node, fragments)
        if isinstance(node, Scan) and node.size > self.largest:  # too large to store, as below
            body.counting += self.costs.fetch

        def cost(steps: Shape) -> float:
            loops = sum(not expr.same(*pair) for pair in zip(steps, extents, strict=True))
            written, run = math.prod(map(int, steps)), min(int(steps[-1]), LANES)
            return self._cost(body, fragments, node.length, written, loops, run)

        return min(options, key=cost)

    def unrolls(self, loop: Loop) -> bool:
        count = graph.constant_count(loop)
        if loop.pixels is None or loop.done or not count:
            return False
        fragments = self._fragments(max(loop.carries, key=lambda carry: carry.size))
        body, inside, depths = _Body(), set(loop.body), dict[Node, float]()
        copies: defaultdict[Node, float] = defaultdict(lambda: 1)
        for node in reversed(loop.body):
            if isinstance(node, Loop) and node in self.plan.unrolled:
                copies |= dict.fromkeys(node.body, copies[node] * node.most)
            elements = copies[node] * max(node.size / fragments, 1)
            own = effort(node, self.target)
            if node in self.foldable:
                tables = sum(self.foldable[each] for each in node.sources if each not in inside)
                body.counting += copies[node] * node.size * (own.time + tables)
                continue
            body.code += elements * own.code + LOOP_CODE * self._loops(node)
            if _is_read(node) and node.sources[0] not in inside:
                self._read(body, node, elements)
            for source in node.sources:
                depths[source] = max(depths.get(source, 0), depths.get(node, 0) + own.depth)
        body.depth = max((depths.get(carry, 0) for carry in loop.carries), default=0)
        whole = self._cost(body, fragments, count, count, 0)
        return whole < self._cost(body, fragments, count, 1, 1)

    def _cost(
        self, body: _Body, fragments: float, count: int, written: int, loops: int, run: int = 1
    ) -> float:
        """Of `count` iterations, with `written` of them in the body of so many nested loops."""
        costs, fetches = self.costs, body.in_a_row / run
        time = fetches * costs.fetch + (costs.iteration / written + body.counting) * bool(loops)
        code = written * (1 + body.code + fetches * FETCH_CODE) + loops * LOOP_CODE
        depth = written * (body.depth + 0.25)
        return costs.of_work(count * time, fragments) + costs.of_code(code, fragments, depth)

    def _fragments(self, node: Node) -> float:
        """A picture with no channels is mostly read by a pass that has a pixel to a fragment."""
        per_pixel = is_plane(node)
        return max(node.size / (1 if per_pixel else lanes_of(node)), 1)

    def _loops(self, node: Node) -> bool:
        if isinstance(node, Reduce):
            return self.plan.loops(node)
        return isinstance(node, Loop) and node not in self.plan.unrolled

    def _term(self, reduction: Reduce, fragments: float) -> _Body:
        """Follows the reduced axes back, to where something is read that is not their own."""
        (terms,), body = reduction.sources, _Body()
        pending = [(terms, frozenset(range(len(reduction.shape), len(terms.shape))), 1.0)]
        seen, uses = set[Node](), Counter(reduction.sources)
        while pending:
            node, axes, share = pending.pop()
            if not axes or node in seen or isinstance(node, Constant):
                continue
            seen.add(node)
            elements = max(share * node.size / (fragments * reduction.length), 1)
            if node in self.foldable:
                body.counting += self.foldable[node] * max(node.size / reduction.length, 1)
            elif isinstance(node, Final) and node.loop.pixels is not None:  # one loop serves all
                body.counting += node.loop.most * (self.costs.iteration + self.costs.fetch)
            elif not node.sources or _is_stored(node) or self._loops(node):
                self._read(body, node, elements, node.long_axes[-1:] == [max(axes)])
            elif isinstance(node, Scan) and node.axis in axes:  # a loop would begin each afresh
                body.counting += node.length * self.costs.fetch
                pending.append((node.sources[0], axes | {len(node.shape)}, share / node.length))
            else:
                own, others = effort(node, self.target), frozenset(range(len(node.shape))) - axes
                if isinstance(node, Select) and not _varying([node.condition], node, others):
                    body.counting += elements  # as in a stack
                else:
                    body.code += elements * own.code
                sources = [(source, axes, share) for source in node.sources if source.shape]
                if isinstance(node, Tap):
                    grid = frozenset(axis - node.first for axis in axes)
                    sources = [(table, grid, share) for table in node.sources[1:] if table.shape]
                    self._read(body, node, elements)
                elif isinstance(node, View):
                    source, moved = node.sources[0], _varying(node.index, node, axes)
                    read = source not in self.untextured and _is_read(node)
                    sources[: bool(source.shape)] = [] if read else [(source, moved, share)]
                    if read and source.sources and source.size > LANES * reduction.size:
                        body.counting += self.costs.fetch  # too large to store, so each repeats it
                    if read and moved:
                        in_a_row = not node.lookups and source.long_axes[-1:] == [max(moved)]
                        self._read(body, node, elements, in_a_row and lanes_of(source) == LANES)
                pending += sources
                uses.update(node.sources)
        # What is larger than any input is on its way into another reduction too. Two loops would
        # both compute it.
        computed = (node for node in seen if node.sources and node not in self.untextured)
        if any(uses[node] < self.uses[node] and node.size > self.largest for node in computed):
            body.counting += body.code / 2
        return body

    def _read(self, body: _Body, node: Node, elements: float, in_a_row: bool = False) -> None:
        if node.sources and node.sources[0] in self.foldable:
            body.counting += self.foldable[node.sources[0]]
        elif isinstance(node, View) and node.lookups and node.size <= LANES:  # a small table's row
            body.counting += self.costs.fetch * (1 - 1 / LANES)
        elif in_a_row:
            body.in_a_row += elements
        else:
            corners = node.corners if isinstance(node, Tap) and not self.target.fast else 1
            body.code += math.ceil(elements / LANES) * corners * FETCH_CODE
            body.counting += 2 * isinstance(node, View)  # its index


def _is_stored(node: Node) -> bool:
    return isinstance(node, Final | Kernel) or graph.is_store(node)


def _is_read(node: Node) -> bool:
    """Whether it reads each element of its source many times, so that a texture should hold it."""
    if isinstance(node, View):
        return bool(node.lookups) or node.size > LANES * node.sources[0].size
    return isinstance(node, Tap)


def _varying(index: Sequence[Index], node: Node, axes: frozenset[int]) -> frozenset[int]:
    """Which of these expressions depend on those axes of a node, or on what it looks up."""
    variables = {*(node.own_index[axis] for axis in axes), *getattr(node, "lookups", ())}
    return frozenset(k for k, i in enumerate(index) if not variables.isdisjoint(expr.leaves(i)))
