"""Walks a graph back from its outputs, and gives a node a texture wherever that is cheaper.

A node is reached once all that passes ask of it is known. If a texture might pay, it waits until
the walk can go no further. Those that wait need none of each other, so they may share a pass.
"""

import heapq
import itertools
import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from glab.compiler.graph import Constant, Element, Final, Input, Map, Node, Reduce, has_texture, ops
from glab.compiler.schedule.effort import FETCH_CODE, LANES, effort, is_move, is_plane
from glab.compiler.schedule.layouts import is_spaced
from glab.compiler.schedule.packing import channels_of
from glab.compiler.schedule.pricing import Comparison, Draft, Pricing, Reads
from glab.compiler.schedule.survey import SETUP, Survey
from glab.symbolic import Index, Shape, expr

MAX_ITERATIONS = 16_384  # of all the loops in a fragment; Mesa 22 silently stops at 65,535
_HEIGHT = 64  # index expressions any deeper would overflow Python's stack
_TOO_LONG = "one shader would be slow to compile"


class _Loops(NamedTuple):
    """A node's own, for the elements that one fragment needs."""

    written: int  # in the shader
    iterations: int


class Walk:
    """Adds to the survey's plan. Unless it `compares`, it stores only what a limit forces."""

    def __init__(self, survey: Survey, compares: bool = True) -> None:
        self.survey, self.plan, self.costs = survey, survey.plan, survey.costs
        self.pricing, self.compares = Pricing(survey), compares
        self.groups: list[list[Node]] = []  # those that share a texture
        self.hosts: dict[Node, Sequence[Node]] = {}  # a group that needs it, and has room for it
        self.reads: defaultdict[Node, Reads] = defaultdict(dict)
        self.ahead: defaultdict[Node, float] = defaultdict(float)  # the longest chain to a root
        self.unseen = {node: len(survey.users[node]) for node in survey.nodes}  # of its users
        self.ready: list[tuple[int, int]] = []
        self.required: dict[Node, str] = {}  # of those that wait, with the reason
        self.candidates: list[Node] = []
        self.companions: list[Node] = []  # they share costly work with one of the above
        self.entangled = 0  # that work, as the bits of `Survey.shared`
        self.last_cut: object = None
        self.regrets: dict[Node, float] = {}  # what it has cost to leave the storing to a node
        self.settled: set[Node] = set()  # they have lost a comparison, as part of another node

    def run(self) -> None:
        self.plan.cost = 0
        for node in self.survey.nodes:
            if not self.unseen[node]:
                self._arrive(node)
        while self.ready or self.required or self.candidates or self.companions:
            if self.ready:
                self._take(self.survey.nodes[heapq.heappop(self.ready)[1]])
            else:
                self._decide()

    def _arrive(self, node: Node) -> None:
        """All its users have been visited."""
        if reason := self._forced(node, self.reads[node]):
            self.required[node] = reason
            self.entangled |= self.survey.shared[node]
            return
        for draft, elements in self.reads[node].items():
            if count := self._loops(node, elements).written:
                draft.loops[_looping(node)] = count
        if self._is_open(node) and self.pricing.may_pay(node, self.reads[node]):
            self.candidates.append(node)
            self.entangled |= self.survey.shared[node]
        else:  # the last that the function made comes first, so that few values are in flight
            heapq.heappush(self.ready, (-node.serial, self.survey.numbers[node]))

    def _is_open(self, node: Node) -> bool:
        return self.compares and node not in self.settled and self.pricing.may_store(node)

    def _take(self, node: Node) -> None:
        survey = self.survey
        is_entangled = survey.shared[node] & self.entangled and not is_move(node)
        joins = isinstance(node, Final) or (is_entangled and self._kind(node) is not node)
        if joins and self._is_open(node):
            self.companions.append(node)
            return
        if isinstance(node, Input):
            self._repack(node, self.reads[node])
        elif node in survey.outputs and self._is_better_copied(node):
            self.plan.stored.setdefault(node, "it is quicker pixel by pixel")
        is_root = node in self.plan.stored or node in survey.roots
        self._visit([node], self._draft([node]) if is_root else None)

    def _forced(self, node: Node, reads: Reads) -> str:
        """Why a node must be stored, if it must."""
        if not self.pricing.may_store(node):
            return ""
        if self.compares and self._is_nested(node, reads):
            return self._reason(node)
        for draft, elements in reads.items():
            iterations = self._iterations(node, elements)
            if iterations and draft.iterations + iterations > MAX_ITERATIONS:
                return "one shader would loop too long"
            if is_move(node) and any(expr.height(i) > _HEIGHT for e in elements for i in e):
                return "its index would be too long"
            if self.compares and self._is_full(draft, node):
                return _TOO_LONG
            if self.compares and self._is_crowded(draft, node, elements):
                return "one shader would have too many loops"
        return ""

    def _is_nested(self, node: Node, reads: Reads) -> bool:
        """Whether each fragment would repeat a reduction, which pays only on a toy's data.

        It is stored there too, so that a small example has the passes of a large one.
        """
        if not isinstance(node, Reduce) or node.length <= LANES:
            return False
        counts = (self.pricing.demand.count(node, each) / d.rows for d, each in reads.items())
        return max(counts, default=0) > LANES and self._is_read_often(node)

    def _is_full(self, draft: Draft, node: Node) -> bool:
        """Whether a cut here saves more in compiling than its passes cost.

        A driver takes the square of a chain's length. Every long chain in flight must be cut.
        """
        ahead, depths = self.ahead[node], self.survey.depths
        if 2 * depths[node] < ahead:
            return False
        saving = self.costs.of_chain(draft.code, ahead)
        price = self.costs.of_pass(self.pricing.draws_of(node) * node.size / LANES)
        # Pieces that end alike may share a shader, so it pays to wait for such a place.
        if saving < price * (1 if self.last_cut in (None, _op_of(node)) else 2):
            return False
        others = (n for n, reads in self.reads.items() if draft in reads and n not in self.required)
        return saving > price * sum(2 * depths[each] >= ahead for each in others) ** 2

    def _is_crowded(self, draft: Draft, node: Node, elements: set[Element]) -> bool:
        """Whether a node's loops would add more to a shader's compiling than their own pass."""
        if not (own := self._loops(node, elements).written) or _looping(node) in draft.loops:
            return False
        others = sum(n for each, n in draft.loops.items() if not self.survey.is_written(each))
        added = self.costs.of_loops(others + own) - self.costs.of_loops(others)
        # In a tiled pass its rows share their fetches, and in one of its own they would not.
        terms = node.size * node.length / LANES if isinstance(node, Reduce) else 0
        untiled = self.pricing.draws_of(node) * terms * self.costs.fetch * (1 - 1 / draft.rows)
        return added - self.costs.of_loops(min(own, LANES)) > self.pricing.of_pass(node) + untiled

    def _repack(self, node: Input, reads: Reads) -> None:
        """A copy of a constant is made once, and then each row is one fetch."""
        plan, costs, axes = self.plan, self.costs, node.long_axes
        if node in plan.filtered:
            plan.stored[node] = "a sampler filters it"
        elif node.constant and node.known is None and plan.hoist and plan.repack and axes[1:]:
            evaluations = self.pricing.evaluations(node, reads)
            saving = (evaluations * costs.fetch - node.size * costs.store) / LANES
            price = 0 if plan.target.webgl else costs.shader  # an effect's is packed by the host
            if node.shape[axes[-1]] % LANES != 0 and saving > price:
                plan.stored.setdefault(node, "its rows start at whole texels")

    def _is_better_copied(self, output: Node) -> bool:
        """In its own layout, each lane may be another pixel, which shares no gather or loop."""
        axes, time = output.long_axes, self.survey.times[output]
        if not self.survey.scattered[output] or self._is_pixels(output):
            return False
        if is_plane(output) and axes[-1] in self.survey.scattered[output]:
            saving = self.costs.of_code((LANES - 1) * time, output.size / LANES)
            return saving > self.costs.of_pass(output.size)
        is_aligned = expr.same(output.shape[axes[-1]] % LANES, 0)
        repeats = 0.5 if expr.same(output.shape[-1], 3) else 2  # a texel is in two pixels
        saving = repeats * time * (output.size + LANES * self.costs.code)
        return not is_aligned and saving > self.costs.of_pass(output.size / 2)

    def _is_pixels(self, root: Node) -> bool:
        """An effect's results, and the pictures that it keeps, have a texel for each pixel."""
        is_picture = 0 < channels_of(root) <= LANES
        return self.plan.target.webgl and is_picture and root in self.survey.outputs

    def _decide(self) -> None:
        """A loop's results are decided together, so one may have to wait for the others."""
        waiting = {*self.required, *self.candidates, *self.companions}

        def siblings(node: Node) -> list[Node]:
            return self.survey.users[node.loop] if isinstance(node, Final) else [node]

        def is_due(node: Node) -> bool:
            return not any(self.unseen[each] for each in siblings(node))

        def is_split(node: Node) -> bool:
            return len({d for each in waiting & {*siblings(node)} for d in self.reads[each]}) > 1

        leaders = [*self.required, *self.candidates, *filter(is_split, self.companions)]
        leaders, rest = [*filter(is_due, leaders)], [*filter(is_due, self.companions)]
        groups = self._groups(leaders, [node for node in rest if node not in leaders])
        grouped = {node for group in groups for node in group}
        self.candidates = [node for node in self.candidates if node not in grouped]
        self.companions = [node for node in self.companions if not is_due(node)]
        self.entangled = 0
        for group in groups:
            self._choose(group)
        for node in rest:
            if node not in grouped:
                self._visit([node], None)

    def _groups(self, leaders: Sequence[Node], companions: Sequence[Node]) -> list[list[Node]]:
        """Each leader joins the first group with lanes to spare, or begins one."""
        groups: list[list[Node]] = []
        spare: defaultdict[Hashable, list[list[Node]]] = defaultdict(list)
        for k, node in enumerate([*leaders, *companions]):
            alike = spare[self._kind(node)]
            fitting = (group for group in alike if self._fits(node, group))
            if (group := next(fitting, None)) is not None:
                group.append(node)
            elif k < len(leaders):
                groups.append([node])
                alike.append(groups[-1])
        return groups

    def _fits(self, node: Node, group: list[Node]) -> bool:
        """A plane that would have four pixels to a fragment gives that up only to share work."""
        if sum(map(channels_of, [*group, node])) > LANES:
            return False
        shares = any(self.survey.shared[node] & self.survey.shared[each] for each in group)
        return shares or all(self._is_unpacked(n) or not is_plane(n) for n in (node, *group))

    def _kind(self, node: Node) -> Hashable:
        """Equal for nodes that one pass could write to one texture. For others it is the node."""
        survey, filtered = self.survey, node in self.plan.filtered
        if not 0 < channels_of(node) < LANES:
            return node
        when = survey.repeats.get(node), survey.is_setup(node)
        return node.shape[:2], when, filtered and node.dtype.kind

    def _choose(self, group: list[Node]) -> None:
        required = {node: self.required.pop(node) for node in group if node in self.required}
        stored = group
        if len(required) < len(group):
            draft, fragments = self._draft(group, keep=False)
            comparison = Comparison(self.pricing, fragments, draft, self.reads)
            regret = max(self.regrets.get(node, 0) for node in group)
            stored, loss = comparison.cheapest(required, regret)
            if not stored and len(group) == 1:
                self.settled |= comparison.region
            # Each of a long chain of cheap steps could leave it to the one before.
            if not stored and any(map(self._is_read_often, group)):
                self.regrets |= dict.fromkeys(comparison.ends, regret + loss)
        rest = [node for node in group if node not in stored]
        if stored and rest and not required:  # what lies behind the rest may fill the spare lanes
            self.candidates += stored
            stored = []
        for node in stored:
            self.plan.stored[node] = required.get(node) or self._reason(node)
            if required.get(node) == _TOO_LONG:
                self.plan.pieces.add(node)
                self.last_cut = _op_of(node)
            elif host := self._host(node):
                self.hosts[node] = host
        if stored:
            self.groups += [stored] * (len(stored) > 1)
            self._visit(stored, self._draft(stored))
        self._visit(rest, None)

    def _host(self, node: Node) -> Sequence[Node]:
        """What a pass writes that needs only its own pixel of a node, and could write that too."""
        for draft, elements in self.reads[node].items() if len(self.reads[node]) > 1 else ():
            first = draft.nodes[0]
            fits = sum(map(channels_of, [*draft.nodes, node])) <= LANES
            is_open = first not in self.survey.roots and self._kind(first) == self._kind(node)
            if fits and is_open and round(self.pricing.repeats(node, {draft: elements})) <= 1:
                return draft.nodes
        return ()

    def _is_read_often(self, node: Node) -> bool:
        """By one pass."""
        reads = self.reads[node].items()
        return any(self.pricing.repeats(node, {draft: each}) >= 2 for draft, each in reads)

    def _reason(self, node: Node) -> str:
        reads = self.reads[node]
        if self.survey.is_setup(node) and not all(draft.is_setup for draft in reads):
            return SETUP
        if (times := round(self.pricing.repeats(node, reads))) > 1:
            return f"it is read {times} times" if times < 1000 else "it is read many times"
        return "partial results" if isinstance(node, Reduce) else "it saves repeating work"

    def _is_unpacked(self, node: Node) -> bool:
        """Whether a plane is better with one element to a texel, and so to a fragment."""
        if node in self.plan.unpacked:
            return True
        if not is_plane(node) or isinstance(node, Input) or node in self.plan.tiles:
            return False
        last, sets = node.long_axes[-1], self.reads[node].values()
        if last in self.survey.scattered[node] and self.survey.times[node] > self.costs.store:
            return True
        if isinstance(node, Reduce) and self.plan.loops(node):
            return False
        picked = [not isinstance(element[last] % LANES, int) for each in sets for element in each]
        return bool(picked) and all(picked)

    def _draft(
        self, nodes: Sequence[Node], keep: bool = True
    ) -> tuple[Draft, dict[Node, set[Element]]]:
        """A pass that writes these nodes, and the elements of each that one fragment writes."""
        plan, fragments = self.plan, {}
        for node in nodes:
            is_own = node in plan.stored or node not in self.survey.roots  # its layout
            is_pixel = is_plane(node) and (len(nodes) > 1 or self._is_pixels(node))
            unpacked, axes = is_pixel or (is_own and self._is_unpacked(node)), node.long_axes
            if unpacked and keep:
                plan.unpacked.add(node)
            runs = {axis: min(expr.bounds(node.shape[axis])[1], LANES) for axis in axes[-1:]}
            runs = {} if unpacked or (is_own and is_spaced(node, plan)) else runs
            if tile := plan.tiles.get(node):
                runs[tile.axis] = runs.get(tile.axis, 1) * tile.rows
            fragments[node] = _fragment(node.shape, runs)
        count, draws = node.size / math.prod(runs.values()), self.pricing.draws_of(node)
        rows = tile.rows if tile else 1
        return Draft(nodes, count, draws, rows, self.survey.is_setup(node)), fragments

    def _visit(
        self, nodes: Sequence[Node], written: tuple[Draft, Mapping[Node, set[Element]]] | None
    ) -> None:
        """Hands what is asked of these nodes on to their sources."""
        pricing = self.pricing
        self.plan.cost += pricing.drawing(nodes, written[0]) if written else 0
        fetched: defaultdict[Draft, set[Element]] = defaultdict(set)  # of a texture that they share
        for node in nodes:
            reads, ahead = self.reads.pop(node, {}), self.ahead.pop(node, 0)
            if written or self.survey.is_written(node):
                for draft, elements in reads.items():
                    texels = pricing.texels(node, elements) - fetched[draft]
                    fetched[draft].update(texels if written else ())
                    self.plan.cost += pricing.fetching(node, draft, texels)
                    draft.code += len(texels) * FETCH_CODE
                reads, ahead = {written[0]: written[1][node]} if written else {}, 0
            ahead += effort(node, self.plan.target).depth
            for draft, elements in {}.items() if has_texture(node) else reads.items():
                self.plan.cost += pricing.computing(node, draft, elements)
                draft.code += pricing.code(node, elements)
                draft.iterations += self._iterations(node, elements)
                for source, wanted in pricing.demand.of_sources(node, elements):
                    self.reads[source].setdefault(draft, set()).update(wanted)
            for source in node.sources:
                self.ahead[source] = max(self.ahead[source], ahead)
                self.unseen[source] -= 1
                if not self.unseen[source]:
                    self._arrive(source)

    def _iterations(self, node: Node, elements: set[Element]) -> int:
        """Of this node's own loops, in one fragment."""
        iterations = self._loops(node, elements).iterations
        weights = (self.pricing.demand.weight(node, each) for each in elements)
        return iterations and iterations * max(weights, default=0)

    def _loops(self, node: Node, elements: set[Element]) -> _Loops:
        match node:
            case Reduce() if self.plan.loops(node):
                iterations = node.length // math.prod(map(int, self.plan.steps[node]))
                count = -(-len(elements) // max(LANES, len(elements) // LANES))
            case Final() if node.loop.pixels is not None:
                pixels = {element[: node.loop.pixel_rank(node)] for element in elements}
                iterations, count = node.loop.most * node.loop.weight, len(pixels)
            case Map() if ops.lookup(node.op, node.sources[-1].dtype).loops:
                iterations, count = ops.ITERATIONS, len(elements)
            case _:
                return _Loops(0, 0)
        is_known = isinstance(node.sources[-1], Constant)  # as an exponent: the driver unrolls that
        written = 0 if is_known or _looping(node) in self.plan.unrolled else count
        return _Loops(written * self.survey.copies.get(node, 1), iterations * count)


def _looping(node: Node) -> Node:
    return node.loop if isinstance(node, Final) else node


def _op_of(node: Node) -> object:
    return type(node), getattr(node, "op", None), node.dtype


def _fragment(shape: Shape, runs: Mapping[int, int]) -> set[Element]:
    """The elements that one fragment computes, if it takes so many along each of these axes."""

    def along(axis: int, n: Index) -> Iterator[Index]:
        count = runs.get(axis, 1)
        block = expr.var(f"t{axis}", expr.ceil_divide(n, count))
        return (block * count + k for k in range(count))

    return set(itertools.product(*itertools.starmap(along, enumerate(shape))))
