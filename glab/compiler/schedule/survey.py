"""What is known of a graph before any choice is weighed, and the textures that it must have."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from glab.compiler import graph
from glab.compiler.graph import (
    Carry,
    Final,
    Hint,
    Input,
    Kernel,
    Loop,
    Node,
    Reduce,
    Scalar,
    Tap,
    View,
    has_texture,
    integers,
)
from glab.compiler.schedule import tiling
from glab.compiler.schedule.effort import LANES, effort, lanes_of
from glab.compiler.schedule.plan import Plan
from glab.compiler.schedule.unrolling import plan_loops
from glab.symbolic import expr

SETUP = "it is the same in every run"
_UNBOUNDED = 1e9  # a time that is never worth repeating; the cap keeps the floats finite


class Survey:
    def __init__(self, outputs: Collection[Node], plan: Plan) -> None:
        self.plan, self.costs, self.nodes = plan, plan.target.costs, graph.ordered(outputs)
        self.outputs = set(outputs)
        self.roots = roots_of(self.nodes, outputs)
        self.numbers = {node: k for k, node in enumerate(self.nodes)}
        self.users: defaultdict[Node, list[Node]] = defaultdict(list)  # one for each edge
        self.varying: set[Node] = set()  # it may differ from run to run
        for node in self.nodes:
            given = isinstance(node, Input) and not node.constant
            repeats = isinstance(node, Loop) and node.pixels is None
            if given or repeats or isinstance(node, Scalar) or self.varying & set(node.sources):
                self.varying.add(node)
            for source in node.sources:
                self.users[source].append(node)
        plan_loops(self.nodes, plan)
        # Of what a loop computes. In a shader: how many times, and how many times it is written.
        self.pinned: dict[Node, int] = {}
        self.copies: dict[Node, int] = {}
        # In repeated passes: how many times they are drawn, and the innermost such loop.
        self.draws: dict[Node, float] = {}
        self.repeats: dict[Node, Loop] = {}
        self._find_bodies()
        self.varying.update(self.pinned, self.repeats)  # from iteration to iteration
        self._store_what_must_be()
        # Of each node with all that is behind it, as far as what has a texture:
        self.times: dict[Node, float] = {}  # for one element, if nothing were shared
        self.depths: dict[Node, float] = {}  # of its longest chain
        self.scattered: dict[Node, set[int]] = {}  # axes along which its gathers or loops differ
        self.shared: dict[Node, int] = {}  # a bit for each costly node that others read too
        self.constants: dict[Node, int] = {}  # the size of the largest constant input
        self._bits = 0
        for node in self.nodes:
            self._measure(node)

    def is_written(self, node: Node) -> bool:
        """Whether it is read from a texture."""
        given = isinstance(node, Input) or (isinstance(node, Carry) and node not in self.pinned)
        return given or node in self.plan.stored or node in self.roots or has_texture(node)

    def is_setup(self, node: Node) -> bool:
        return self.plan.hoist and node not in self.varying and node not in self.roots

    def fetch_of(self, node: Node) -> float:
        if node in self.plan.filtered:
            return self.costs.tap / LANES  # which serves four corners
        is_hosts = isinstance(node, Input) and node.slot.filtered
        return self.costs.hosted if is_hosts else self.costs.fetch

    def fetch_time(self, node: Node) -> float:
        """For one element, if it had a texture."""
        if isinstance(node, Input) and node.known is not None:
            return self.costs.lookup
        is_pixel = len(node.long_axes) > 2
        return self.fetch_of(node) / (lanes_of(node) if is_pixel else 1)

    def _find_bodies(self) -> None:
        for loop in (node for node in reversed(self.nodes) if isinstance(node, Loop)):
            if loop.pixels is None:
                most = integers.usual_most(loop.sources[1])
                count: float = most if most < integers.HIGHEST // 2 else self.costs.iterations
                count = max(count * loop.weight, self.costs.once) * self.draws.get(loop, 1)
                self.draws |= dict.fromkeys(loop.body, count)
                self.repeats |= dict.fromkeys(loop.body, loop)
            else:
                written = loop.most if loop in self.plan.unrolled else 1
                self.pinned |= dict.fromkeys(loop.body, self.pinned.get(loop, 1) * loop.most)
                self.copies |= dict.fromkeys(loop.body, self.copies.get(loop, 1) * written)

    def _store_what_must_be(self) -> None:
        plan = self.plan
        for node in self.nodes:
            if isinstance(node, Kernel):
                read = (source for source in node.sources if source.sources)
                plan.stored |= {node: "a kernel"} | dict.fromkeys(read, "a kernel reads it")
            elif (
                isinstance(node, Hint)
                and node.size
                and not (node in self.pinned or node in self.roots)
            ):
                plan.stored[node] = "glab.store"  # or glab.inline, which is planned as if it were
            elif isinstance(node, Tap) and plan.target.fast:
                self._filter(node)
            elif isinstance(node, Reduce) and node not in self.pinned:
                last = self._epilogue(node)
                if not any(map(graph.is_inline, (last, *self.users[last]))):
                    operands = tiling.plan_contraction(node, last, last in self.roots, plan)
                    weights = (each for each in operands if each.sources and self.is_setup(each))
                    plan.stored |= dict.fromkeys(weights, SETUP)
            elif isinstance(node, View) and node in self.outputs:
                tiling.plan_transpose(node, plan)

    def _epilogue(self, node: Reduce) -> Node:
        def when(each: Node) -> object:
            places = self.varying, self.pinned, self.roots
            return self.repeats.get(each), *(each in place for place in places)

        def joins(step: Node) -> bool:
            is_cheap = graph.op_cost(step) < self.costs.iteration / 2  # it is written for each row
            return when(step) == when(node) and step not in self.plan.tiles and is_cheap

        if node in self.roots or not node.shape:
            return node
        return tiling.epilogue(node, self.users, self.numbers.__getitem__, joins)

    def _filter(self, tap: Tap) -> None:
        """If a tap's image gets a texture, it is one that a sampler can filter."""
        image = graph.unmoved(tap.sources[0])[0]
        fixed = image in self.pinned or (isinstance(image, Input) and not image.constant)
        if fixed or has_texture(image) or graph.is_inline(image):
            return
        if image.sources or isinstance(image, Input):
            self.plan.filtered.add(image)
            if len(image.long_axes) <= len(tap.extents):
                self.plan.unpacked.add(image)

    def _measure(self, node: Node) -> None:
        inline = [source for source in node.sources if not self.is_written(source)]
        own, behind = effort(node, self.plan.target), 0.0
        for source in dict.fromkeys(node.sources):
            behind += self.times[source] if source in inline else self.fetch_time(source)
        if isinstance(node, Reduce):
            behind = (behind + 1) * node.length
        elif isinstance(node, Loop | Tap):
            behind *= node.most if isinstance(node, Loop) else node.corners
        self.times[node] = min(own.time + behind, _UNBOUNDED)
        self.depths[node] = own.depth + max(map(self.depths.__getitem__, inline), default=0)
        self.scattered[node] = _scattered(node, {each: self.scattered[each] for each in inline})
        shared = 0
        for source in _in_place(node):
            shared |= self.shared[source] if source in inline else 0
        if len(self.users[node]) > 1 and self.times[node] > self.costs.store:
            shared, self._bits = shared | 1 << self._bits, self._bits + 1
        self.shared[node] = shared
        sizes = map(self.constants.__getitem__, node.sources)
        self.constants[node] = node.size if isinstance(node, Input) else max(sizes, default=0)


def roots_of(nodes: Collection[Node], outputs: Collection[Node]) -> set[Node]:
    """Those that have a pass of their own, whatever is decided."""
    repeated = (node for node in nodes if isinstance(node, Loop) and node.pixels is None)
    return {*outputs, *(root for loop in repeated for root in loop.sources[2:])}


def _scattered(node: Node, behind: Mapping[Node, set[int]]) -> set[int]:
    """The axes along which neighbours share no gather or loop, given those of inline sources."""
    if isinstance(node, Tap | Final):
        return set(node.long_axes)
    if not isinstance(node, View):
        return set(node.long_axes) & set().union(*behind.values())
    source, *tables = node.sources
    found = node.axes_in(node.index[axis] for axis in behind.get(source, ()))
    for table in tables:
        if isinstance(table, View) and not table.lookups:
            found |= table.axes_in(table.index)
        else:
            found.update(table.long_axes)
    return found & set(node.long_axes)


def _in_place(node: Node) -> Sequence[Node]:
    """The sources that a pixel reads at that pixel alone."""
    moves = isinstance(node, View) and not expr.same_shape(node.index[:2], node.own_index[:2])
    return node.sources[moves or isinstance(node, Tap) :]
