"""Lowers the nodes that loop within a shader: reductions, and loops with a carry."""

from collections.abc import Generator, Sequence

from glab.compiler import graph
from glab.compiler.graph import Element, Final, Loop, Map, Mean, Node, Reduce, Scan, integers
from glab.compiler.lower.arithmetic import batches
from glab.compiler.lower.evaluation import Evaluation, Evaluator
from glab.compiler.lower.totals import MeanTotals, Totals
from glab.compiler.schedule.effort import LANES
from glab.compiler.statements import Break, Call, Literal, Value
from glab.symbolic import Shape, expr

_TOGETHER = 32  # indices for which one loop is run, if one of them is asked for
Folding = Generator[tuple[Node, list[Element]], list[Value], list[list[Value]]]


def reduce(lowering: Evaluator, node: Reduce, wanted: list[Element], steps: Shape) -> Evaluation:
    builder, loops = lowering.builder, not expr.same_shape(steps, node.extents)
    elements = _with_neighbours(node.shape, wanted, LANES) if loops else wanted
    in_order = isinstance(node, Scan) and node.in_order
    totals = (MeanTotals if isinstance(node, Mean) else Totals)(lowering, node, elements)

    def fold(terms: Sequence[Element]) -> Folding:
        """The source at these positions along the reduced axes, for each total.

        A tile loads all that it needs, and then finishes one row at a time. So few values are in
        flight: llvmpipe saves every one of them around each fetch.
        """
        (source,), rows = node.sources, []
        if len(elements) > LANES and isinstance(source, Map):
            for operand in (each for each in source.sources if each.shape):
                yield operand, [element + term for term in terms for element in elements]
        for row in batches(elements):
            rows.append((yield from pairwise(row, terms)))
        return [[value for row in rows for value in row[k]] for k in range(len(totals.kept))]

    def pairwise(row: list[Element], terms: Sequence[Element]) -> Folding:
        if totals.takes(len(terms)):
            indices, values = [[element + term for element in row] for term in terms], []
            for each in indices:
                values.append((yield node.sources[0], each))
            return totals.terms(values, indices[0])
        middle = len(terms) - 1 if in_order else len(terms) // 2
        first = yield from pairwise(row, terms[:middle])
        second = yield from pairwise(row, terms[middle:])
        return [
            lowering.arithmetic.apply(total.op, pair, node.dtype)
            for total, *pair in zip(totals.kept, first, second, strict=True)
        ]

    def walk(terms: Sequence[Element]) -> Evaluation:
        """Add to the totals all the terms whose first coordinates are these."""
        if (axis := len(terms[0])) == len(steps):
            for run in [[term] for term in terms] if in_order else [terms]:
                parts = yield from fold(run)
                for total, own, part in zip(totals.kept, variables, parts, strict=True):
                    for variable, batch in zip(own, batches(part), strict=True):
                        builder.add(Call(variable, total.op, [variable.lanes, batch], updates=True))
            return []
        n, step = node.extents[axis], int(steps[axis])
        if expr.same(n, step):
            return (yield from walk([(*term, u) for term in terms for u in range(step)]))
        with builder.loop(n // step) as k:
            yield from walk([(*term, k * step + u) for term in terms for u in range(step)])
        if step > 1 and n % step:
            yield from walk([(*term, u) for term in terms for u in range(n - n % step, n)])
        return []

    initials = [[builder.literal(t.initial, node.dtype)] * len(elements) for t in totals.kept]
    if not loops:
        terms = graph.positions(node.extents)
        return totals.result((yield from fold(terms)) if terms else initials)
    with builder.outside(lowering.depth_of(node, elements)):
        variables = [
            [builder.mutable(batch, total.name) for batch in batches(initial)]
            for total, initial in zip(totals.kept, initials, strict=True)
        ]
        yield from walk([()])
        results = totals.result([[v for each in own for v in each.lanes] for own in variables])
    known = lowering.known[node]
    known.update(zip(elements, results, strict=True))
    return [known[element] for element in wanted]


def _with_neighbours(shape: Shape, indices: list[Element], most: int) -> list[Element]:
    """With the rest of each pixel, so that asking for that later does not take another loop."""
    rank = len(shape)
    while rank and isinstance(n := shape[rank - 1], int) and n * expr.product(shape[rank:]) <= most:
        if not all(isinstance(index[rank - 1], int) for index in indices):
            break
        rank -= 1
    others = (index[:rank] + rest for index in indices for rest in graph.positions(shape[rank:]))
    return list(dict.fromkeys([*others, *indices]))


def final(lowering: Evaluator, node: Final, elements: list[Element], unrolled: bool) -> Evaluation:
    """A carry after the loop, which is run once for all the carries of these pixels."""
    builder, loop = lowering.builder, node.loop
    rank, results = loop.pixel_rank(node), lowering.known.setdefault(loop, {})
    tail = graph.positions(node.shape[rank:])
    pixels = [
        tuple(0 if expr.same(n, 1) else i for i, n in zip(element[:rank], node.shape, strict=False))
        for element in elements
    ]
    if new := [p for p in dict.fromkeys(pixels) if (node.which, *p, *tail[0]) not in results]:
        new = _with_neighbours(node.shape[:rank], new, _TOGETHER)
        with builder.outside(lowering.depth_of(loop, new)):
            ends = yield from (_unrolled if unrolled else _looped)(lowering, loop, new)
        for which, carry in enumerate(loop.carries):
            keys = ((which, *element) for element in loop.state(carry, new))
            results.update(zip(keys, ends[which], strict=True))
    return [
        builder.choose(
            expr.ravel(element[rank:], node.shape[rank:]),
            [results[node.which, *pixel, *rest] for rest in tail],
        )
        for pixel, element in zip(pixels, elements, strict=True)
    ]


def _unrolled(lowering: Evaluator, loop: Loop, pixels: list[Element]) -> Folding:
    """Each carry's last values."""
    known, states = lowering.known, [loop.state(carry, pixels) for carry in loop.carries]
    (first,), sources = (yield loop.sources[0], [()]), loop.inits
    assert isinstance(first, Literal)
    lowering.depths |= dict.fromkeys(loop.body, lowering.builder.depth)
    for k in range(loop.most + 1):
        values: list[list[Value]] = []
        for source, state in zip(sources, states, strict=True):
            values.append((yield source, state))
        for node in loop.body:
            known.pop(node, None)
        if k < loop.most:
            sources, known[loop.counter] = loop.nexts, {(): Literal.of(first.number + k, "int")}
            for carry, state, own in zip(loop.carries, states, values, strict=True):
                known[carry] = dict(zip(state, own, strict=True))
    return values


def _looped(lowering: Evaluator, loop: Loop, pixels: list[Element]) -> Folding:
    """Each carry's last values."""
    builder, known = lowering.builder, lowering.known
    (first,), (count,) = (yield loop.sources[0], [()]), (yield loop.sources[1], [()])
    states = [loop.state(carry, pixels) for carry in loop.carries]
    variables = []
    for init, state in zip(loop.inits, states, strict=True):
        variables.append([builder.mutable(part, "carry") for part in batches((yield init, state))])

    def name_of(leaf: Node) -> str:
        value = known[leaf][()]
        return "" if isinstance(value, Literal) else value.variable.name

    given = None if isinstance(count, Literal) else integers.on_host(loop.sources[1], name_of)
    with builder.loop(builder.as_index(count, loop.most + 1), given) as k:
        lowering.depths |= dict.fromkeys(loop.body, builder.depth)
        iteration = [[builder.as_value(k)], [first]]
        known[loop.counter] = {(): lowering.arithmetic.apply("add", iteration, graph.INT32)[0]}
        for carry, state, own in zip(loop.carries, states, variables, strict=True):
            copies = (builder.mutable(variable.lanes, "last") for variable in own)
            known[carry] = dict(zip(state, (v for each in copies for v in each.lanes), strict=True))
        for done in loop.done:
            if state := loop.state(done, pixels):
                builder.add(Break((yield done, state)))
                if len(state) == 1 and done in loop.body:  # past here, it is known to be false
                    known[done][state[0]] = Literal.of(0, "int")
        for source, state, own in zip(loop.nexts, states, variables, strict=True):
            values: list[Value] = yield source, state
            for variable, batch in zip(own, batches(values), strict=True):
                builder.add(Call(variable, "copy", [batch], updates=True))
    for node in loop.body:
        known.pop(node, None)
    return [[value for variable in own for value in variable.lanes] for own in variables]
