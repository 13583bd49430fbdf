"""Decides which nodes get a texture of their own, and so where one pass ends and the next begins.

Everything else is fused into the pass that reads it. Each choice goes to what the target's `Costs`
make cheaper, unless a driver's limit or the user decides it.
"""

from collections.abc import Sequence

from glab.compiler import graph
from glab.compiler.graph import Node
from glab.compiler.schedule.merging import merged
from glab.compiler.schedule.packing import pack_carries, pack_groups, with_twins
from glab.compiler.schedule.plan import Plan
from glab.compiler.schedule.samplers import cut_for_samplers
from glab.compiler.schedule.survey import Survey
from glab.compiler.schedule.walk import Walk
from glab.compiler.target import Target


def schedule(
    outputs: Sequence[Node], target: Target, hoist: bool, repack: bool
) -> tuple[list[Node], Plan]:
    """The plan, and the outputs of the graph that it is for, in which pictures may be packed."""

    def walked(roots: Sequence[Node]) -> Walk:
        walk = Walk(Survey(roots, Plan(target, hoist, repack)))
        walk.run()
        return walk

    roots, walk = list(outputs), walked(outputs)
    if len(walk.plan.stored) > 1 and (fewer := merged(roots, walk.plan.stored)):
        roots, walk = fewer, walked(fewer)
    ways = [(roots, walk)]
    if packed := pack_carries(roots):
        ways.append((packed, walked(packed)))
    twinned = [with_twins(roots, walk.hosts, walk.plan) for roots, walk in ways if walk.hosts]
    ways += [(roots, walked(roots)) for roots in twinned]
    roots, plan = min((_finished(*way) for way in ways), key=lambda each: each[1].cost)
    cut_for_samplers(roots, plan)
    return roots, plan


def _finished(outputs: list[Node], walk: Walk) -> tuple[list[Node], Plan]:
    plan = walk.plan
    # What lies behind glab.inline has been planned as for a pass, which its readers now take over.
    if inlined := [node for node in plan.stored if graph.is_inline(node)]:
        for node in inlined:
            del plan.stored[node]
        Walk(walk.survey, compares=False).run()
    return pack_groups(outputs, walk.groups, plan) if walk.groups else outputs, plan
