"""Write one pass: ask the root node for its value at each lane's index, down to the loads."""

from __future__ import annotations

import itertools
from collections.abc import Generator, Mapping, Sequence

import numpy as np

from glab.compiler import graph, kernel, ops
from glab.compiler.access import Element, Reader, Writer, layout_words
from glab.compiler.arithmetic import Arithmetic, batches
from glab.compiler.graph import (
    Constant,
    Input,
    Iota,
    Kernel,
    Map,
    Node,
    Reduce,
    Scalar,
    Select,
    View,
)
from glab.compiler.ops import scalar_type
from glab.compiler.program import Pass, Slot
from glab.compiler.shader import Shader, Value, vector
from glab.layout import expr
from glab.layout.expr import Index

# A step yields the node and indices that it needs, and is sent their values. Unlike recursion,
# this lets a chain of ops be longer than Python's stack.
Step = Generator[tuple[Node, list[Element]], list[Value], list[Value]]


def lower(
    root: Node, slot: Slot, targets: int, stored: Mapping[Node, Slot], slots: Sequence[Slot]
) -> Pass:
    """The pass that writes `root` to `slot`. It loads the nodes that are already `stored`."""
    nodes = graph.ordered([root], stored.__contains__)
    lowering = _Lowering(stored, _texel_by_texel(nodes, stored, slot))
    shader = lowering.shader
    functions: list[str] = []
    if isinstance(root, Kernel) and root not in stored:
        lowering.kernel, functions = kernel.define(root, shader, lowering.evaluate)
    writer = lowering.writer = Writer(shader, slot, targets, any_shape=lowering.any_shape)
    if lowering.any_shape:  # then a lane's number is all the index that is needed
        writer.store(lambda _, lanes: lowering.evaluate(root, [(lane,) for lane in lanes]))
    else:
        writer.store(lambda elements, _: lowering.evaluate(root, elements))
    name = _title([node for node in nodes if node not in stored])
    shape = "any shape" if writer.known_sizes else f"shape {slot.shape}"
    glsl = shader.text(
        f"{name}: {slot.dtype}, {shape}", *functions, shader.end_function("void main()")
    )
    return Pass(
        name,
        glsl,
        reads={reader.sampler: slots.index(read) for read, reader in lowering.readers.items()},
        writes=slots.index(slot),
        targets=targets,
        scalars={value.name: position for position, value in lowering.scalars.items()},
        sizes={name: expr.substitute(n, writer.known_sizes) for name, n in shader.sizes.items()},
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
    kernel: str

    def __init__(self, stored: Mapping[Node, Slot], any_shape: bool) -> None:
        self.stored, self.any_shape = stored, any_shape
        self.shader = Shader()
        self.readers: dict[Slot, Reader] = {}
        self.scalars: dict[int, Value] = {}
        self.arithmetic = Arithmetic(self.shader)

    def evaluate(self, root: Node, elements: list[Element]) -> list[Value]:
        """The values of `root` at these indices, computing no node twice at one index."""
        known: dict[Node, dict[Element, Value]] = {}

        def remembering(node: Node, wanted: list[Element]) -> Step:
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

    def compute(self, node: Node, elements: list[Element]) -> Step:
        shader = self.shader
        if any(expr.same(n, 0) for n in node.shape):  # read only where the result is not kept
            return [shader.literal(0, node.dtype)] * len(elements)
        if node in self.stored:
            return self.load(node, elements)
        match node:
            case Constant(value=value):
                return [shader.literal(value, node.dtype)] * len(elements)
            case Scalar(name=name, position=position):
                if position not in self.scalars:
                    kind = scalar_type(node.dtype)
                    self.scalars[position] = Value(shader.uniform(kind, name), kind)
                return [self.scalars[position]] * len(elements)
            case Iota(value=value):
                return [self.integer(_at(value, node, element)) for element in elements]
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
        calls = (f"{self.kernel}({', '.join(map(shader.integer, e))})" for e in elements)
        return [shader.values(scalar_type(node.dtype), 1, call, 0, "value")[0] for call in calls]

    def load(self, node: Node, elements: list[Element]) -> list[Value]:
        slot = self.stored[node]
        known = node.known if isinstance(node, Input) else None
        if known is not None and all(isinstance(i, int) for e in elements for i in e):
            inside = [
                tuple(np.clip(np.array(e, int), 0, np.subtract(known.shape, 1))) for e in elements
            ]
            return [self.shader.literal(known[e], node.dtype) for e in inside]
        if slot not in self.readers:
            shape = "" if self.any_shape else f", shape {slot.shape}"
            self.readers[slot] = Reader(
                self.shader, slot, f"{slot.dtype}{shape}, {layout_words(slot)}"
            )
        if self.any_shape and elements[0]:
            texel = self.readers[slot].fetch(self.writer.x, self.writer.y, self.writer.layer)
            return [texel[lane] for (lane,) in elements]
        return self.readers[slot].load(elements)

    def integer(self, e: Index) -> Value:
        if isinstance(e, int):
            return self.shader.literal(e, graph.INT32)
        return self.shader.values("int", 1, self.shader.integer(e), self.shader.depth_of(e), "i")[0]

    def view(self, node: View, elements: list[Element]) -> Step:
        source, *tables = node.sources
        if not source.shape:
            return (yield source, [()] * len(elements))
        variables = (*graph.axes(node.shape), *node.lookups)
        for table, lookup in zip(tables, node.lookups, strict=True):
            extent = expr.bounds(lookup)[1] + 1
            found = yield table, [element[: len(table.shape)] for element in elements]
            elements = [
                (*element, self.shader.variable(str(value), extent, value.depth))
                for element, value in zip(elements, found, strict=True)
            ]
        bindings = (graph.bind(variables, element) for element in elements)
        return (yield source, [tuple(expr.substitute(i, b) for i in node.index) for b in bindings])

    def select(self, node: Select, elements: list[Element]) -> Step:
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
                condition = conditions[batch[0]]
                a, b = [first[e] for e in batch], [second[e] for e in batch]
                text = f"{self.shader.condition(condition)} ? {vector(a)} : {vector(b)}"
                depth = max(self.shader.depth_of(condition), *(v.depth for v in a + b))
                chosen = self.shader.values(a[0].scalar, len(batch), text, depth, "chosen")
                result.update(zip(batch, chosen, strict=True))
        return [result[element] for element in elements]

    def reduce(self, node: Reduce, elements: list[Element]) -> Step:
        def fold(suffixes: Sequence[Element]) -> Step:
            """The source at these positions along the reduced axes, combined pairwise."""
            if len(suffixes) == 1:
                return (yield node.sources[0], [element + suffixes[0] for element in elements])
            middle = len(suffixes) // 2
            halves = [(yield from fold(suffixes[:middle])), (yield from fold(suffixes[middle:]))]
            return self.arithmetic.apply(node.op, halves, node.dtype)

        def accumulate(suffixes: Sequence[Element]) -> Step:
            terms = yield from fold(suffixes)
            for total, batch in zip(totals, batches(terms), strict=True):
                shader.line(f"{total[0].name} = {self.arithmetic.call(node.op, [total, batch])};")
            return []

        def walk(prefix: Element, extents: graph.Shape) -> Step:
            if prefix and (not extents or node.unrolls(extents)):
                yield from accumulate([prefix + rest for rest in _positions(extents)])
                return []
            n, *inner = extents
            stride = 1 if inner else node.stride
            with shader.loop(n // stride) as k:
                if inner:
                    yield from walk((*prefix, k), tuple(inner))
                else:
                    yield from accumulate([(*prefix, k * stride + u) for u in range(stride)])
            if stride > 1 and n % stride:
                yield from accumulate([(*prefix, u) for u in range(n - n % stride, n)])
            return []

        shader = self.shader
        initial = shader.literal(node.initial, node.dtype)
        if not node.loops:
            positions = _positions(node.extents)
            return (yield from fold(positions)) if positions else [initial] * len(elements)
        totals = []
        for batch in batches(elements):
            name, width = shader.name("total"), len(batch)
            kind = ops.vector_type(initial.scalar, width)
            shader.line(f"{kind} {name} = {vector([initial] * width)};")
            totals.append(
                [Value(name, initial.scalar, shader.depth, k, width) for k in range(width)]
            )
        yield from walk((), node.extents)
        return [value for total in totals for value in total]


def _at(e: Index, node: Node, element: Element) -> Index:
    return expr.substitute(e, graph.bind(graph.axes(node.shape), element))


def _positions(extents: graph.Shape) -> list[Element]:
    return list(itertools.product(*map(range, extents)))
