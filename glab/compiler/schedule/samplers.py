"""Stores more nodes wherever a pass would read too many textures."""

from collections.abc import Sequence

from glab.compiler import graph
from glab.compiler.graph import Carry, Input, Loop, Node, View, has_texture
from glab.compiler.schedule.plan import Plan
from glab.compiler.schedule.survey import roots_of

MAX_SAMPLERS = 16  # the least that GL 3.3 and WebGL2 promise


def cut_for_samplers(outputs: Sequence[Node], plan: Plan) -> None:
    nodes, stored = graph.ordered(outputs), plan.stored
    roots, largest = roots_of(nodes, outputs), plan.target.costs.roomy
    largest = max([largest, *(2 * node.size for node in nodes if isinstance(node, Input))])
    loops = (node for node in nodes if isinstance(node, Loop) and node.pixels is not None)
    pinned = {node for loop in loops for node in loop.body}  # which cannot be stored
    textures: dict[Node, set[Node]] = {}

    def seen_from(node: Node) -> set[Node]:
        if isinstance(node, Input) and node.is_literal and node not in stored:
            return set()
        given = isinstance(node, Input) or (isinstance(node, Carry) and node not in pinned)
        written = has_texture(node) or node in roots or node in stored
        return {node} if given or written else textures[node]

    def count(node: Node) -> None:
        repeated = isinstance(node, Loop) and node.pixels is None
        textures[node] = set() if repeated else set().union(*map(seen_from, node.sources))

    def cut(node: Node, needed: bool) -> bool:
        """Store the busiest source, or better something behind it. Returns whether it could."""
        for source in sorted(node.sources, key=lambda each: -len(seen_from(each))):
            if len(seen_from(source)) < 2:
                break
            fixed = source in pinned or isinstance(source, Loop)
            awkward = isinstance(source, View) or source.size > largest
            if not ((fixed or awkward) and cut(source, needed and fixed)):
                if fixed or (awkward and not needed):
                    continue
                stored[source] = "one shader would read too many textures"
            count(node)
            return True
        return False

    before = -1
    while before != len(stored):  # a cut within one node may have added a texture to another
        before = len(stored)
        for node in nodes:
            count(node)
            while len(textures[node]) > MAX_SAMPLERS and cut(node, True):
                pass
