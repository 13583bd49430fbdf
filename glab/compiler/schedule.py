"""Decide which nodes get a texture of their own, and so where one pass ends and the next begins.

Everything else is fused into the pass that reads it. Costs are in additions, roughly.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from glab.compiler import graph, ops
from glab.compiler.graph import Input, Kernel, Map, Node, Reduce, Select, View
from glab.compiler.target import Costs, Target
from glab.symbolic import expr

MAX_SAMPLERS = 16  # the least that GL 3.3 and WebGL2 promise
NESTING = 24  # index expressions any deeper would overflow Python's stack
HEAVY = 1 << 20  # products in a contraction, or elements moved, from which tiles pay
_SMALL = 1 << 21  # elements that are cheap to store (8 MB), however small the inputs are
_REPEATED = 1.5  # reads of each element; fewer come from a border, and are no repeated work
_UNBOUNDED = 1 << 20  # a cost that is never worth repeating; the cap keeps the ints small
_REUSED = 8  # reads of each element of an operand, from which copying it for a tile pays
_LONG_SUM = 16  # terms; a shorter sum spends more on storing a tile than it saves


class Tile(NamedTuple):
    """One fragment computes `rows` neighbours along `axis`, so that what it fetches serves all."""

    axis: int
    rows: int


@dataclass
class Schedule:
    target: Target
    stored: set[Node]  # the nodes that a pass writes; an input here is copied to a better layout
    tiles: dict[Node, Tile] = field(default_factory=dict)


class _Use(NamedTuple):
    """One way in which a pass reaches a node."""

    root: Node
    path: int  # the same for reads at the same index
    evaluations: int  # in the whole pass
    copies: int  # times that the node's code is written out
    in_loop: bool
    nesting: int = 0  # views on the way that divide the index


def schedule(outputs: Sequence[Node], target: Target) -> Schedule:
    nodes = graph.ordered(outputs)
    plan = Schedule(target, set())
    real = [node.size for node in nodes if isinstance(node, Input) or node in outputs]
    # A node larger than this is a product on its way into a sum, and is never cut for size.
    max_cut = min(2 * max([*real, _SMALL]), 4 * target.max_stored_elements)
    for node in nodes:
        if isinstance(node, Kernel):
            plan.stored |= {node, *(source for source in node.sources if source.sources)}
        elif isinstance(node, Reduce):
            _plan_contraction(node, plan)
        elif isinstance(node, View) and node in outputs:
            _plan_transpose(node, plan)
    _cut_repeated_work(nodes, outputs, plan, max_cut)
    while _cut_for_samplers(nodes, plan.stored | set(outputs), plan.stored, max_cut):
        pass
    return plan


def _own_cost(node: Node, price: Costs) -> int:
    match node:
        case Input():
            return price.load
        case Reduce():
            return price.loop if node.loops else 1
        case View():
            return 4 * node.divides
    return int(isinstance(node, Select)) + graph.op_cost(node)


def _code_size(node: Node, price: Costs) -> int:
    """Compile time grows faster than the cost for library functions, which are inlined per lane."""
    cost = _own_cost(node, price)
    return 8 * cost if isinstance(node, Map) and cost > 8 else cost


def _cost(node: Node, costs: dict[Node, int], stored: set[Node], price: Costs) -> int:
    """The cost of one element, given that of the sources."""
    behind = sum(price.load if source in stored else costs[source] for source in node.sources)
    return min(
        _own_cost(node, price) + behind * (node.length if isinstance(node, Reduce) else 1),
        _UNBOUNDED,
    )


def _pays(node: Node, reads: set[_Use], cost: int, price: Costs) -> bool:
    """Whether storing a node is cheaper than computing it for each read."""
    repeats = sum(use.evaluations for use in reads) / node.size
    # Loads count twice, since a close call is not worth a pass.
    saving = (repeats - 1) * cost - repeats * 2 * price.load - price.store
    written_once = sum(use.copies for use in reads) == 1
    if repeats < _REPEATED:
        return False
    return saving * node.size > (price.start if written_once else 0)


def _cut_repeated_work(
    nodes: Sequence[Node], outputs: Sequence[Node], plan: Schedule, max_cut: int
) -> None:
    """Count reads from the outputs back, cutting wherever it might pay; then keep what does."""
    stored, price = plan.stored, plan.target.costs
    costs: dict[Node, int] = {}
    for node in nodes:
        costs[node] = _cost(node, costs, stored, price)
    optional: dict[Node, set[_Use]] = {}

    def worth_storing(node: Node, reads: set[_Use]) -> bool:
        copies = sum(use.copies for use in reads)
        plain_view = isinstance(node, View) and not node.lookups
        if _has_loop(node) and any(use.in_loop for use in reads):
            return True  # loops within loops would multiply past Mesa's limit
        if isinstance(node, Reduce) and copies > 1 and not node.unrolls((copies * node.length,)):
            return True  # it would be written out again and again
        if plain_view and node.size > node.sources[0].size:
            return False  # its source is smaller
        if node.size <= max_cut and any(
            code[u.root] > price.code or u.nesting > NESTING for u in reads
        ):
            return True  # the pass is full
        if plain_view:
            return False  # it computes nothing
        if node.size <= max_cut and copies > 2 * graph.UNROLL and costs[node] > price.store:
            return True  # the copies of what is behind it would go on doubling
        if node.size <= plan.target.max_stored_elements and _pays(node, reads, costs[node], price):
            optional[node] = reads
        return node in optional

    uses: dict[Node, set[_Use]] = {node: set() for node in nodes}
    paths: dict[object, int] = {}
    code: Counter[Node] = Counter()
    for node in reversed(nodes):
        reads = uses.pop(node)
        free = node.sources and node.size and node not in outputs and node not in stored
        if free and worth_storing(node, reads):
            stored.add(node)
        if node in stored or node in outputs:
            reads = {_Use(node, 0, node.size, 1, False)}
        for use in reads:
            code[use.root] += use.copies * _code_size(node, price)
            for position, source in enumerate(node.sources):
                onward = use
                if isinstance(node, Reduce):
                    copies = use.copies * (2 * node.stride if node.loops else node.length)
                    path = paths.setdefault((use.path, node), len(paths) + 1)
                    loops, evaluations = use.in_loop or node.loops, use.evaluations * node.length
                    onward = _Use(use.root, path, evaluations, copies, loops, use.nesting)
                elif isinstance(node, View) and position == 0:
                    key = node if node.lookups else (node.shape, node.index)
                    path = paths.setdefault((use.path, key), len(paths) + 1)
                    onward = use._replace(path=path, nesting=use.nesting + node.divides)
                uses[source].add(onward)

    for node in nodes:  # a cut further back can make this node cheap
        costs[node] = _cost(node, costs, stored, price)
        if node in optional and not _pays(node, optional[node], costs[node], price):
            stored.remove(node)


def _has_loop(node: Node) -> bool:
    if isinstance(node, Map):
        return ops.lookup(node.op, node.sources[-1].dtype).loops
    return isinstance(node, Reduce) and node.loops


def _cut_for_samplers(
    nodes: Sequence[Node], written: set[Node], stored: set[Node], max_cut: int
) -> bool:
    """Store more nodes where a pass would read too many textures. Returns whether it did."""
    textures: dict[Node, set[Node]] = {}

    def seen_from(node: Node) -> set[Node]:
        return {node} if node in written or isinstance(node, Input) else textures[node]

    before = len(stored)
    for node in nodes:
        textures[node] = set().union(*map(seen_from, node.sources))
        while len(textures[node]) > MAX_SAMPLERS:
            trail = [node, max(node.sources, key=lambda source: len(seen_from(source)))]
            while isinstance(trail[-1], View) or trail[-1].size > max_cut:
                deeper = max(trail[-1].sources, key=lambda source: len(seen_from(source)))
                if len(seen_from(deeper)) < 2:
                    break
                trail.append(deeper)
            written.add(trail[-1])
            stored.add(trail[-1])
            for reader in reversed(trail[:-1]):
                textures[reader] = set().union(*map(seen_from, reader.sources))
    return len(stored) > before


def _plan_contraction(node: Reduce, plan: Schedule) -> None:
    """Tile a sum of products, such as a matmul or a convolution, that reads its operands often.

    Its operands are copied to a layout where four neighbours share a texel, and each fragment
    computes several rows, so that what it fetches serves all of them.
    """
    product = node.sources[0]
    if isinstance(product, Select):  # the mask on the last stage of a long sum
        product = product.sources[0]
    if not isinstance(product, Map) or product.size < HEAVY or node.length < _LONG_SUM:
        return
    views = [source for source in product.sources if isinstance(source, View)]
    reused = [view for view in views if view.size >= _REUSED * view.sources[0].size]
    own = graph.axes(product.shape)
    varying = [
        {axis for axis in node.long_axes if any(own[axis] in expr.leaves(i) for i in view.index)}
        for view in reused
    ]
    if len(reused) < 2 or not all(varying):  # a filter's few weights are read well as they are
        return
    if any(view.sources[0].size > plan.target.max_stored_elements for view in reused):
        return
    plan.stored |= {view.sources[0] for view in reused}
    for axis in reversed(node.long_axes[:-1]):
        if any(axis not in axes for axes in varying) and expr.typical(node.shape[axis]) >= 4:
            plan.stored.add(node)
            plan.tiles[node] = Tile(axis, 8)  # the most that a device draws to at once
            return


def _plan_transpose(node: View, plan: Schedule) -> None:
    """Tile a large move of the last axis, which would use only one lane of each fetch."""
    source = node.sources[0]
    if not source.shape or not isinstance(source.shape[-1], int):
        return
    # Rows that start within a texel take two fetches, which pays only when the cache is outgrown.
    if node.size < (8 * HEAVY if source.shape[-1] % 4 else HEAVY):
        return
    for axis in node.long_axes[:-1]:
        if node.index[-1] is graph.axes(node.shape)[axis]:
            plan.stored.add(node)
            plan.tiles[node] = Tile(axis, 4)
