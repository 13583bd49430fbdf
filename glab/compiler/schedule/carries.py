"""Decides whether a loop can stay in the shader: whether each pixel needs only its own carry."""

import dataclasses
import math
from collections import defaultdict

from glab.compiler import graph
from glab.compiler.graph import (
    Element,
    Input,
    Kernel,
    Loop,
    Map,
    Node,
    Reduce,
    integers,
    ops,
)
from glab.compiler.schedule.demand import Demand
from glab.compiler.schedule.effort import FETCH_CODE, LANES, Effort, effort
from glab.compiler.schedule.plan import Plan
from glab.compiler.schedule.samplers import MAX_SAMPLERS
from glab.compiler.schedule.unrolling import plan_loops
from glab.compiler.schedule.walk import MAX_ITERATIONS
from glab.compiler.target import Target
from glab.symbolic import expr

_MAX_STATE = 1024  # numbers that a pixel may carry; a GPU has no room for more
_MAX_ELEMENTS = 1 << 15  # that a pixel computes in one iteration, and that are worth following


def in_shader(loop: Loop, target: Target) -> Loop | None:
    """`loop` with as many leading axes as may be its `pixels`; None if it should repeat passes."""
    body = set(loop.body)
    if any(map(_needs_a_pass, body)):
        return None
    given = {source for node in (*body, loop) for source in node.sources} - body
    textures = (sum(isinstance(n, Input) for n in graph.ordered([node])) for node in given)
    inputs = sum(isinstance(node, Input) for node in graph.ordered(given))
    most = integers.usual_most(loop.sources[1])
    spare = MAX_SAMPLERS - len(loop.carries) * (most > MAX_ITERATIONS)  # as a later draw reads them
    if min(inputs, sum(map(bool, textures))) > spare:
        return None
    plan = Plan(target, False, False)
    plan_loops(loop.body, plan)
    shape = max(loop.carries, key=lambda carry: carry.size).shape
    for rank in range(len(shape), -1, -1):
        trial = dataclasses.replace(loop, pixels=shape[:rank])
        tails = [node.shape[trial.pixel_rank(node) :] for node in (*loop.carries, *loop.done)]
        fixed = all(isinstance(n, int) for tail in tails for n in tail)
        if fixed and 0 < sum(math.prod(map(int, tail)) for tail in tails) <= _MAX_STATE:
            found = _iteration(trial, plan)
            if found is not None and found[1] < MAX_ITERATIONS:
                can_repeat = integers.on_host(loop.sources[1]) is not None
                if not can_repeat or _is_cheaper(trial, found[0], most, plan):
                    return dataclasses.replace(trial, weight=1 + found[1])
    return None


def _needs_a_pass(node: Node) -> bool:
    repeats = isinstance(node, Loop) and node.pixels is None
    return repeats or isinstance(node, Kernel) or graph.is_store(node)


def _is_cheaper(loop: Loop, pixel: Effort, most: int, plan: Plan) -> bool:
    """Than repeated passes, which share the work out evenly, and in which a long body is cut."""
    target, inner = plan.target, (n for n in loop.body if n not in plan.unrolled)
    costs, count = target.costs, most if most <= MAX_ITERATIONS else target.costs.iterations
    pixels = math.prod(map(expr.typical, loop.pixels or ()))
    texels = [max(carry.size / LANES, 1) for carry in loop.carries]
    # If a carry is a result, each of its texels runs the whole pixel's loop. An effect's never is.
    together = max(pixels / max(texels), 1)  # pixels in a fragment
    fragments = pixels / together if target.webgl else max(texels)
    running = count * costs.of_work(pixel.time * together, fragments)
    tangle = costs.of_chain(together * pixel.code, pixel.depth)
    drawing = [costs.of_pass(each) - costs.shader for each in texels]
    pieces = max(math.sqrt(tangle / (count * drawing[0] + costs.shader)), 1)
    repeated = count * (pixel.time * pixels + pieces * sum(drawing)) + sum(drawing)
    compiling = (2 * len(texels) + pieces) * costs.shader + tangle / pieces
    nesting = costs.of_loops(sum(_iterations(node, 1, plan) > 0 for node in inner))
    return running + tangle + nesting <= repeated + compiling


def _iteration(loop: Loop, plan: Plan) -> tuple[Effort, int] | None:
    """Its effort for a pixel, and its own loops' iterations. None if it needs another's carry."""
    pixel = graph.axes(loop.pixels or ())
    own, demand = {i for i in pixel if not isinstance(i, int)}, Demand({}, plan.steps)
    carried = set[Node](loop.carries)
    for node in loop.body:
        if not carried.isdisjoint(node.sources):
            carried.add(node)
    wanted: defaultdict[Node, set[Element]] = defaultdict(set)
    for node in (*loop.nexts, *loop.done):
        wanted[node].update(loop.state(node, [pixel]))
    depths: defaultdict[Node, float] = defaultdict(float)
    iterations = count = 0
    time = code = 0.0
    for node in reversed(loop.body):
        elements = wanted.pop(node, set())
        count += len(elements)
        # Only a bare index is sure to come out the same for every pixel that lowering asks for.
        indices = (i for element in elements for i in element) if node in carried else ()
        if count > _MAX_ELEMENTS or any(i not in own and own & expr.leaves(i) for i in indices):
            return None
        if node in loop.carries and not elements <= set(loop.state(node, [pixel])):
            return None
        weight = max((demand.weight(node, element) for element in elements), default=0)
        iterations += weight * _iterations(node, len(elements), plan)
        each = effort(node, plan.target)
        time, code = time + each.time * weight * len(elements), code + each.code * len(elements)
        for source, theirs in demand.of_sources(node, elements):
            wanted[source].update(theirs)
            depths[source] = max(depths[source], depths[node] + each.depth)
    for node, elements in wanted.items():  # what it reads from outside
        moving = [each for each in elements if any(expr.leaves(i) - own for i in each)]
        time += demand.count(node, moving) * plan.target.costs.fetch / LANES
        code += len(moving) * FETCH_CODE / LANES
    return Effort(time, code, max(depths.values(), default=0)), iterations


def _iterations(node: Node, elements: int, plan: Plan) -> int:
    if isinstance(node, Map):
        return ops.ITERATIONS * elements * ops.lookup(node.op, node.sources[-1].dtype).loops
    if isinstance(node, Reduce):
        return node.length * plan.loops(node)
    return node.most * node.weight * elements if isinstance(node, Loop) else 0
