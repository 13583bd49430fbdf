"""Decides which nodes get a texture of their own, and so where one pass ends and the next begins.

Everything else is fused into the pass that reads it. Each choice goes to what the target's `Costs`
make cheaper, unless a driver's limit or the user decides it.
"""

from collections.abc import Iterator, Sequence

from glab.compiler import graph
from glab.compiler.graph import Node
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
    graphs = [list(outputs), *filter(None, [pack_carries(outputs)])]
    planned = [way for each in graphs for way in _ways(each, Plan(target, hoist, repack))]
    roots, plan = min(planned, key=lambda each: each[1].cost)
    cut_for_samplers(roots, plan)
    return roots, plan


def _ways(outputs: list[Node], plan: Plan, twins: bool = True) -> Iterator[tuple[list[Node], Plan]]:
    survey = Survey(outputs, plan)
    walk = Walk(survey)
    walk.run()
    groups, hosts = walk.groups, walk.hosts
    if hosts and twins:
        blank = Plan(plan.target, plan.hoist, plan.repack)
        yield from _ways(with_twins(outputs, hosts, plan), blank, False)
    # What lies behind glab.inline has been planned as for a pass, which its readers now take over.
    if inlined := [node for node in plan.stored if graph.is_inline(node)]:
        for node in inlined:
            del plan.stored[node]
        walk = Walk(survey, compares=False)
        walk.run()
    yield pack_groups(outputs, groups, plan) if groups else outputs, plan
