"""Writes loops out, so that an element is followed through one as through any other ops."""

from collections.abc import Callable

import numpy as np

from glab.compiler import graph
from glab.compiler.graph import INT32, Constant, Final, Loop, Node
from glab.errors import UnsupportedError

ValuesOf = Callable[[Node], np.ndarray]  # computes a node

MOST_NODES = 2048  # in all the iterations together; following a NaN through each takes a draw
MOST_CARRIED = 1 << 26  # elements, since what every iteration carries may be kept


class Unrolling:
    """The loops of one graph. Each is written out when it is first met."""

    def __init__(self, values_of: ValuesOf) -> None:
        self.values_of = values_of
        self.carried: set[Node] = set()  # what each iteration gives the next
        self.iteration: dict[Node, tuple[int, int]] = {}  # of each copy: which, and of how many
        self._last: dict[Node, Node] = {}
        self._ends: dict[Loop, list[Node]] = {}
        self._elements = 0

    def sources(self, node: Node) -> tuple[Node, ...]:
        """A loop's result comes from its last iteration. Raises if the loop is too long."""
        if not isinstance(node, Final):
            return node.sources
        if node.loop not in self._ends:
            self._ends[node.loop] = self._written_out(node.loop)
        return (self._ends[node.loop][node.which],)

    def last_copy(self, node: Node) -> Node:
        """A node of a loop's body as it is in the last iteration, or any other as it is."""
        while node in self._last:
            node = self._last[node]
        return node

    def _written_out(self, loop: Loop) -> list[Node]:
        first, count = (int(self.values_of(bound)) for bound in loop.sources[:2])
        owners = graph.open_loops(graph.ordered(loop.nexts))
        fixed = {node: node for node, its in owners.items() if not its}
        body = [node for node, its in owners.items() if its and node.sources]
        elements = self._elements + count * sum(int(carry.size) for carry in loop.carries)
        if len(self.iteration) + count * max(len(body), 1) > MOST_NODES or elements > MOST_CARRIED:
            raise UnsupportedError(
                f"glab follows an element through loops of up to {MOST_NODES:,} ops and "
                f"{MOST_CARRIED:,} carried values in all; use fewer iterations or a smaller input"
            )
        self._elements, carries, copies = elements, list(loop.inits), {}
        for k in range(count):
            given: dict[Node, Node] = dict(zip(loop.carries, carries, strict=True))
            given[loop.counter] = Constant((), INT32, (), first + k)
            made = graph.substituted([*body, *loop.nexts], fixed | given)
            pairs = zip(body, made, strict=False)
            copies, carries = {a: b for a, b in pairs if a is not b}, made[len(body) :]
            self.iteration |= dict.fromkeys(copies.values(), (k + 1, count))
            self.carried.update(each for each in carries if each in self.iteration)
        self._last = copies | self._last  # the walk goes backwards, so the first met ran last
        return carries
