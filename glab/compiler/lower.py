"""Write one pass: ask the root node for its value at each lane's index, down to the loads."""

import itertools
from collections.abc import Generator, Mapping, Sequence

import numpy as np

from glab.compiler import graph, kernel, statements
from glab.compiler.access import Element, Reader, Writer
from glab.compiler.arithmetic import Arithmetic, batches
from glab.compiler.builder import Builder
from glab.compiler.graph import (
    Constant,
    Input,
    Iota,
    Kernel,
    Map,
    Node,
    Origin,
    Reduce,
    Scalar,
    Select,
    View,
)
from glab.compiler.ops import scalar_type
from glab.compiler.program import Pass
from glab.compiler.slot import Slot
from glab.compiler.statements import Call, Function, Shader, Value, Variable
from glab.compiler.target import Target
from glab.symbolic import Index, Shape, expr

# It yields the node and indices that it needs, and is sent their values. Unlike recursion, this
# lets a chain of ops be longer than Python's stack.
Evaluation = Generator[tuple[Node, list[Element]], list[Value], list[Value]]


def lower(
    root: Node, slots: Sequence[Slot], targets: int, stored: Mapping[Node, Slot], target: Target
) -> Pass:
    """The pass that writes `root` to the last slot. It loads the nodes that are `stored`."""
    nodes, slot = graph.ordered([root], stored.__contains__), slots[-1]
    shader = Shader(slot, any_shape=_texel_by_texel(nodes, stored, slot))
    builder = Builder(shader, target.reserved)
    lowering = _Lowering(builder, stored)
    if isinstance(root, Kernel) and root not in stored:
        lowering.kernel = kernel.define(root, builder, lowering.evaluate)
    writer = lowering.writer = Writer(builder, targets)
    if shader.any_shape:  # then a lane's number is all the index that is needed
        writer.store(lambda _, lanes: lowering.evaluate(root, [(lane,) for lane in lanes]))
    else:
        writer.store(lambda elements, _: lowering.evaluate(root, elements))
    name = _title([node for node in nodes if node not in stored])
    shape = "any shape" if writer.known_sizes else f"shape {slot.shape}"
    shader.title, shader.main = f"{name}: {slot.dtype}, {shape}", builder.end_body()
    return Pass(
        name,
        _origin([node for node in nodes if node not in stored] or nodes),
        shader,
        target,
        reads={sampler: slots.index(read) for read, sampler in shader.reads.items()},
        writes=len(slots) - 1,
        targets=targets,
        scalars={uniform.name: position for position, uniform in lowering.scalars.items()},
        sizes={u.name: expr.substitute(n, writer.known_sizes) for n, u in shader.sizes.items()},
    )


def _texel_by_texel(nodes: Sequence[Node], stored: Mapping[Node, Slot], out: Slot) -> bool:
    """Whether each texel comes from the texels at its own position, whatever the shape."""

    def aligned(slot: Slot) -> bool:
        return (
            slot.layout == out.layout
            and expr.same_shape(slot.shape, out.shape)
            and expr.same_shape(slot.mapping.extents, out.mapping.extents)
        )

    return all(
        (aligned(stored[node]) or (out.shape and not node.shape))
        if node in stored
        else isinstance(node, Map | Scalar | Constant)
        or (isinstance(node, View) and not node.sources[0].shape)
        for node in nodes
    ) and not any(isinstance(node, Input) and node.known is not None for node in nodes)


def _origin(nodes: Sequence[Node]) -> Origin:
    """The user's last line in the pass, and all the scopes that it has a part of."""
    scopes = list(dict.fromkeys(node.origin.scope for node in nodes if node.origin.scope))
    last = next((node.origin for node in reversed(nodes) if node.origin.place), Origin())
    return last._replace(
        scope=", ".join(scopes if len(scopes) < 4 else (scopes[0], "...", scopes[-1]))
    )


def _title(nodes: Sequence[Node]) -> str:
    reductions = {"add": "sum", "multiply": "product", "maximum": "max", "minimum": "min"}
    names = dict.fromkeys(
        reductions[node.op] if isinstance(node, Reduce) else getattr(node, "op", "kernel")
        for node in nodes
        if isinstance(node, Map | Reduce | Kernel)
    )
    listed = ", ".join(itertools.islice(names, 6)) + (", ..." if len(names) > 6 else "")
    moves = any(isinstance(node, View | Select) for node in nodes)
    return listed or ("move" if moves else "fill" if nodes else "copy")


class _Lowering:
    writer: Writer
    kernel: Function

    def __init__(self, builder: Builder, stored: Mapping[Node, Slot]) -> None:
        self.builder, self.stored, self.arithmetic = builder, stored, Arithmetic(builder)
        self.scalars: dict[int, Variable] = {}

    def evaluate(self, root: Node, elements: list[Element]) -> list[Value]:
        """The values of `root` at these indices, computing no node twice at one index."""
        known: dict[Node, dict[Element, Value]] = {}

        def remembering(node: Node, wanted: list[Element]) -> Evaluation:
            values = known.setdefault(node, {})
            if missing := [element for element in dict.fromkeys(wanted) if element not in values]:
                values.update(zip(missing, (yield from self.compute(node, missing)), strict=True))
            return [values[element] for element in wanted]

        stack, answer = [remembering(root, elements)], None
        while stack:
            try:
                stack.append(remembering(*stack[-1].send(answer)))  # type: ignore[arg-type]
                answer = None
            except StopIteration as done:
                stack.pop()
                answer = done.value
        return answer or []

    def compute(self, node: Node, elements: list[Element]) -> Evaluation:
        builder = self.builder
        if any(expr.same(n, 0) for n in node.shape):  # read only where the result is not kept
            return [builder.literal(0, node.dtype)] * len(elements)
        if node in self.stored:
            return self.load(node, elements)
        match node:
            case Constant(value=value):
                return [builder.literal(value, node.dtype)] * len(elements)
            case Scalar(name=name, position=position):
                if position not in self.scalars:
                    self.scalars[position] = builder.uniform(scalar_type(node.dtype), name)
                return self.scalars[position].lanes * len(elements)
            case Iota(value=value):
                return [builder.as_value(_at(value, node, element)) for element in elements]
            case Map():
                operands = []
                for source in node.sources:
                    whole = len(source.shape) == len(node.shape)
                    operands.append((yield source, elements if whole else [()] * len(elements)))
                return self.arithmetic.elementwise(node, operands)
            case View():
                return (yield from self.view(node, elements))
            case Select():
                return (yield from self.select(node, elements))
            case Reduce():
                return (yield from self.reduce(node, elements))
        assert isinstance(node, Kernel)
        return [kernel.call(node, self.kernel, builder, element) for element in elements]

    def load(self, node: Node, elements: list[Element]) -> list[Value]:
        slot = self.stored[node]
        known = node.known if isinstance(node, Input) else None
        if known is not None and all(isinstance(i, int) for e in elements for i in e):
            last = np.subtract(known.shape, 1)
            inside = [tuple(np.clip(np.array(e, int), 0, last)) for e in elements]
            return [self.builder.literal(known[e], node.dtype) for e in inside]
        reader = Reader(self.builder, slot)
        if self.builder.shader.any_shape and elements[0]:
            texel = reader.fetch(self.writer.x, self.writer.y, self.writer.layer)
            return [texel[lane] for (lane,) in elements]
        return reader.load(elements)

    def view(self, node: View, elements: list[Element]) -> Evaluation:
        source, *tables = node.sources
        if not source.shape:
            return (yield source, [()] * len(elements))
        variables = (*graph.axes(node.shape), *node.lookups)
        for table, lookup in zip(tables, node.lookups, strict=True):
            extent = expr.bounds(lookup)[1] + 1
            found = yield table, [element[: len(table.shape)] for element in elements]
            elements = [
                (*element, self.builder.as_index(value, extent))
                for element, value in zip(elements, found, strict=True)
            ]
        bindings = (graph.bind(variables, element) for element in elements)
        return (yield source, [tuple(expr.substitute(i, b) for i in node.index) for b in bindings])

    def select(self, node: Select, elements: list[Element]) -> Evaluation:
        """A branch is computed only for the lanes that may take it."""
        conditions = {element: _at(node.condition, node, element) for element in elements}
        branches = []
        for source, never in zip(node.sources, (0, 1), strict=True):
            wanted = [e for e, condition in conditions.items() if not expr.same(condition, never)]
            branches.append(dict(zip(wanted, (yield source, wanted), strict=True)))
        first, second = branches
        result = second | first
        undecided = [element for element in first if element in second]
        for _, group in itertools.groupby(undecided, lambda element: id(conditions[element])):
            for batch in batches(list(group)):
                condition = self.builder.index(conditions[batch[0]])
                a, b = tuple(first[e] for e in batch), tuple(second[e] for e in batch)
                depth = max(self.builder.depth_of(condition), *(v.depth for v in a + b))
                variable = Variable("chosen", a[0].scalar, len(batch), depth)
                chosen = self.builder.once(statements.Select, variable, condition, a, b)
                result.update(zip(batch, chosen, strict=True))
        return [result[element] for element in elements]

    def reduce(self, node: Reduce, elements: list[Element]) -> Evaluation:
        def fold(suffixes: Sequence[Element]) -> Evaluation:
            """The source at these positions along the reduced axes, combined pairwise."""
            if len(suffixes) == 1:
                return (yield node.sources[0], [element + suffixes[0] for element in elements])
            middle = len(suffixes) // 2
            halves = [(yield from fold(suffixes[:middle])), (yield from fold(suffixes[middle:]))]
            return self.arithmetic.apply(node.op, halves, node.dtype)

        def accumulate(suffixes: Sequence[Element]) -> Evaluation:
            terms = yield from fold(suffixes)
            for total, batch in zip(totals, batches(terms), strict=True):
                builder.add(Call(total, node.op, [total.lanes, batch], updates=True))
            return []

        def walk(prefix: Element, extents: Shape) -> Evaluation:
            if prefix and (not extents or node.unrolls(extents)):
                yield from accumulate([prefix + rest for rest in _positions(extents)])
                return []
            n, *inner = extents
            stride = 1 if inner else node.stride
            with builder.loop(n // stride) as k:
                if inner:
                    yield from walk((*prefix, k), tuple(inner))
                else:
                    yield from accumulate([(*prefix, k * stride + u) for u in range(stride)])
            if stride > 1 and n % stride:
                yield from accumulate([(*prefix, u) for u in range(n - n % stride, n)])
            return []

        builder = self.builder
        initial = builder.literal(node.initial, node.dtype)
        if not node.loops:
            positions = _positions(node.extents)
            return (yield from fold(positions)) if positions else [initial] * len(elements)
        totals = [builder.mutable([initial] * len(batch), "total") for batch in batches(elements)]
        yield from walk((), node.extents)
        return [value for total in totals for value in total.lanes]


def _at(e: Index, node: Node, element: Element) -> Index:
    return expr.substitute(e, graph.bind(graph.axes(node.shape), element))


def _positions(extents: Shape) -> list[Element]:
    return list(itertools.product(*map(range, extents)))
