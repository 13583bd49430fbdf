"""Prices what a pass computes and fetches, and so compares storing some nodes with not."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import dataclass, field

from glab.compiler.graph import Element, Input, Loop, Node, Reduce
from glab.compiler.schedule.demand import Demand
from glab.compiler.schedule.effort import (
    FETCH_CODE,
    LANES,
    LOOP_CODE,
    effort,
    is_move,
)
from glab.compiler.schedule.survey import Survey
from glab.symbolic import expr


@dataclass(eq=False)
class Draft:
    """A pass that is being planned."""

    nodes: Sequence[Node]  # that it writes
    fragments: float  # in one draw
    draws: float  # in one run
    rows: int = 1  # texels that a fragment writes
    is_setup: bool = False
    code: float = 0  # so far
    iterations: int = 0  # of all the loops in a fragment, so far
    loops: dict[Node, int] = field(default_factory=dict)  # how many it writes for each node


Reads = dict[Draft, set[Element]]  # for each pass, the elements of a node that one fragment needs


class Pricing:
    def __init__(self, survey: Survey) -> None:
        self.survey, self.plan, self.costs = survey, survey.plan, survey.costs
        self.demand = Demand(survey.pinned, self.plan.steps)

    def repeats(self, node: Node, reads: Reads) -> float:
        """How many times each element is needed, for each time that it could be stored."""
        return self.evaluations(node, reads) / (max(node.size, 1) * self.draws_of(node))

    def evaluations(self, node: Node, reads: Reads) -> float:
        """In a run."""
        return sum(
            draft.fragments * draft.draws * self.demand.count(node, elements)
            for draft, elements in reads.items()
        )

    def is_dear(self, node: Node, reads: Reads, needed: float) -> bool:
        """Whether a pass could pay for it, if nothing behind it were shared.

        `needed` is how many of its elements would still be computed for these readers.
        """
        time = self.survey.times[node]
        counts = ((d, self.demand.count(node, each), len(each)) for d, each in reads.items())
        most = sum(self._price(d, time * count, time * written) for d, count, written in counts)
        return most - time * needed > self.of_pass(node)

    def of_pass(self, node: Node) -> float:
        """Of storing a node, before its layout is known."""
        texels = node.size / LANES * (1 + node.size / self.costs.roomy)
        return self.costs.of_pass(texels * self.draws_of(node))

    def draws_of(self, node: Node) -> float:
        return self.costs.once if self.survey.is_setup(node) else self.survey.draws.get(node, 1)

    def may_store(self, node: Node) -> bool:
        survey = self.survey
        fixed = survey.is_written(node) or node in survey.pinned or isinstance(node, Loop)
        widens = is_move(node) and node.size > node.sources[0].size  # better store its source
        fits = 0 < node.size <= self.plan.target.max_stored_elements
        return bool(node.sources) and fits and not fixed and not widens

    def may_pay(self, node: Node, reads: Reads) -> bool:
        """Whether a texture might save anything: time, code, or the wait for a few fragments."""
        survey = self.survey
        if is_move(node) or not self.may_store(node) or not reads:
            return False
        draft, elements = next(iter(reads.items()))
        is_repeated = len(reads) > 1 or self.repeats(node, reads) > 1 + 1 / LANES  # past a border
        if isinstance(node, Reduce):
            is_many = self.demand.count(node, elements) > LANES * draft.rows
        else:
            is_many = len(elements) > LANES * draft.rows and len(survey.users[node]) > 1
        return (is_repeated or is_many) and self.is_dear(
            node, reads, node.size * self.draws_of(node)
        )

    def code(self, node: Node, elements: Collection[Element]) -> float:
        """Of a node's own ops."""
        code = len(elements) * effort(node, self.plan.target).code
        if isinstance(node, Reduce):
            code += len(elements) * math.prod(map(int, self.plan.steps[node]))
            code += math.ceil(len(elements) / LANES) * LOOP_CODE * self.plan.loops(node)
        elif isinstance(node, Loop) and node not in self.plan.unrolled:
            code += len(elements) * LOOP_CODE
        return code * self.survey.copies.get(node, 1)

    def computing(self, node: Node, draft: Draft, elements: Set[Element]) -> float:
        time = effort(node, self.plan.target).time
        if isinstance(node, Reduce):
            steps = math.prod(map(int, self.plan.steps[node]))
            looping = self.costs.iteration / (steps * LANES) * self.plan.loops(node)
            time = node.length * (1 + looping)
        elif isinstance(node, Loop) and node not in self.plan.unrolled:
            time = node.most * self.costs.iteration
        count = self.demand.count(node, elements) if time else 0
        time *= count
        if isinstance(node, Loop):  # its body counts its own iterations, and not its reader's
            again = self.demand.count(node, elements) - len(elements) * self.survey.pinned.get(
                node, 1
            )
            time += again * self.survey.times[node]
        return self._price(draft, time, self.code(node, elements))

    def texels(self, node: Node, elements: Set[Element]) -> Set[Element]:
        """The fetches that serve these elements. A known value at a constant index takes none."""
        if isinstance(node, Input) and node.known is not None:
            elements = {e for e in elements if not all(isinstance(i, int) for i in e)}
        if not node.long_axes:
            return elements
        last = node.long_axes[-1]
        if expr.bounds(node.shape[last])[1] <= LANES:
            return {element[:last] for element in elements}
        return {(*element[:last], element[last] // LANES) for element in elements}

    def fetching(self, node: Node, draft: Draft, texels: Set[Element]) -> float:
        time = self.demand.count(node, texels) * self.survey.fetch_of(node)
        return self._price(draft, time, 2 * len(texels) * FETCH_CODE)  # with its index

    def drawing(self, nodes: Sequence[Node], draft: Draft) -> float:
        """Of a pass that stores these, besides what it computes."""
        costs, size = self.costs, sum(node.size for node in nodes)
        # Memory that is kept counts in every run, unless it is no more than the constants take.
        is_kept = draft.is_setup and size > self.survey.constants[nodes[0]]
        writing = draft.fragments * draft.rows * costs.store * (1 + size / costs.roomy)
        return costs.shader + draft.draws * costs.draw + writing * (1 if is_kept else draft.draws)

    def _price(self, draft: Draft, time: float, code: float) -> float:
        running = draft.draws * self.costs.of_work(time, draft.fragments)
        return running + self.costs.of_code(code, draft.fragments * min(draft.draws, 1))


class Comparison:
    """Prices the ways to compute a group of nodes, whose readers are all known.

    It looks back only as far as the `region` that serves the group alone, and once for each of its
    elements. What lies behind is taken to have a texture, since that will be compared in its turn.
    """

    def __init__(
        self, pricing: Pricing, group: Mapping[Node, set[Element]], draft: Draft,
        reads: Mapping[Node, Reads],
    ) -> None:  # fmt: skip
        """`group` has what a fragment of `draft` would write. `reads` are all that passes need."""
        self.pricing, self.survey = pricing, pricing.survey
        self.group, self.draft, self.reads = group, draft, reads
        self.region = set(group)
        self.ends: list[Node] = []  # of the region, which are yet to be compared
        self._edges: Counter[Node] | None = Counter()  # from the region, while that is being found
        self._all_stored = self._price(list(group), math.inf)
        self._edges = None

    def cheapest(self, required: Collection[Node], regret: float) -> tuple[list[Node], float]:
        """The nodes to store; or none and the work that repeats, if that is better by `regret`."""
        best, least = list(self.group), self._all_stored
        options = [node for node in reversed(best) if node not in required]
        for node in options:
            fewer = [each for each in best if each is not node]
            if fewer and (price := self._price(fewer, least)) < least:
                best, least = fewer, price
        if required or (inline := self._price([], least - regret)) > least - regret:
            return best, 0
        return [], max(inline - least + self._of_pass(best), 0)

    def _price(self, stored: Sequence[Node], enough: float) -> float:
        pricing, numbers = self.pricing, self.survey.numbers
        total = self._of_pass(stored) if stored else 0
        wanted: defaultdict[Node, Reads] = defaultdict(dict)
        for node, fragment in self.group.items():
            wanted[node] = {self.draft: fragment} if node in stored else self.reads[node]
        for draft in {draft for node in stored for draft in self.reads[node]}:
            parts = (pricing.texels(n, self.reads[n].get(draft, set())) for n in stored)
            total += pricing.fetching(stored[0], draft, set().union(*parts))
        pending = sorted(-numbers[node] for node in wanted)
        while pending and total <= enough:
            node = self.survey.nodes[-heapq.heappop(pending)]
            if not self._is_in_region(node, reads := wanted.pop(node)):
                total += sum(self._reading(node, *each) for each in reads.items())
                continue
            for draft, elements in reads.items():
                new = elements if node in self.group else elements - self._had(node, draft)
                total += pricing.computing(node, draft, new)
                for source, theirs in pricing.demand.of_sources(node, new):
                    if source not in wanted:
                        heapq.heappush(pending, -numbers[source])
                    wanted[source].setdefault(draft, set()).update(theirs)
        return total

    def _of_pass(self, stored: Sequence[Node]) -> float:
        readers = (draft.fragments * draft.draws for node in stored for draft in self.reads[node])
        margin = self.pricing.costs.margin * max(readers, default=0)
        return self.pricing.drawing(stored, self.draft) + margin

    def _is_in_region(self, node: Node, reads: Reads) -> bool:
        if self._edges is None:
            return node in self.region
        pricing, is_own = self.pricing, self._edges[node] == len(self.survey.users[node])
        if node not in self.group:
            if self.survey.is_written(node) or not node.sources:
                return False
            ends = pricing.may_pay(node, reads) if is_own else pricing.is_dear(node, reads, 0)
            if ends and pricing.may_store(node) and not is_move(node):
                self.ends.append(node)
                return False
        self.region.add(node)
        if is_own or node in self.group:
            self._edges.update(node.sources)
        return True

    def _had(self, node: Node, draft: Draft) -> Set[Element]:
        """What the rest of a pass asks of a node."""
        return self.reads.get(node, {}).get(draft, set())

    def _reading(self, node: Node, draft: Draft, elements: Set[Element]) -> float:
        """What a pass must fetch, or work out if that is quicker, beyond what it does anyway."""
        pricing, had = self.pricing, self._had(node, draft)
        if not (self.survey.is_written(node) or node.sources):
            return 0
        texels = pricing.texels(node, elements) - pricing.texels(node, had)
        price = pricing.fetching(node, draft, texels)
        if self.survey.is_written(node):
            return price
        share = self.survey.times[node] * len(elements - had) / pricing.costs.fetch
        return price * min(share / max(len(texels), 1), 1)
