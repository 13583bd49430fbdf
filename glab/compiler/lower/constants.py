"""Reads a small tensor whose values are known from the shader's own text, and from no texture."""

from collections.abc import Sequence

import numpy as np

from glab.compiler.graph import Element, Input
from glab.compiler.graph.ops import scalar_type
from glab.compiler.lower.builder import Builder
from glab.compiler.slot import Slot
from glab.compiler.statements import Lane, Literal, Lookup, Table, Value, Variable
from glab.compiler.target import Costs
from glab.layout import mapping
from glab.symbolic import Index, expr


class Constants:
    def __init__(self, builder: Builder, costs: Costs) -> None:
        self._builder, self._costs = builder, costs
        self._tables: dict[Input, Table] = {}

    def read(self, node: Input, slot: Slot, elements: Sequence[Element]) -> list[Value] | None:
        """Literals, and look-ups in a table. None if the values must come from the texture."""
        if node.known is None:
            return None
        if node.is_literal:
            literals = [self._builder.literal(each, node.dtype) for each in node.known.ravel()]
            return [self._chosen(expr.ravel(e, node.shape), literals) for e in elements]
        moving = [e for e in elements if not all(isinstance(i, int) for i in e)]
        texels = {mapping.locate(slot.mapping, element)[:3] for element in moving}
        if len(moving) * self._costs.lookup > len(texels) * self._costs.fetch:
            return None
        if moving and not np.isfinite(node.known).all():  # which no literal can say
            return None
        return [self._value(node, node.known.ravel(), element) for element in elements]

    def _chosen(self, at: Index, literals: list[Value]) -> Value:
        value = self._builder.choose(at, literals)
        if isinstance(value, Lane):  # the driver can see a zero in it
            value.variable.constant = True
        return value

    def _value(self, node: Input, values: np.ndarray, element: Element) -> Value:
        builder, scalar = self._builder, scalar_type(node.dtype)
        at = expr.clamp(expr.ravel(element, node.shape), values.size)  # padding may lie outside
        if isinstance(at, int):
            return builder.literal(values[at], node.dtype)
        if node not in self._tables:
            numbers = [Literal.of(value, scalar) for value in values.astype(scalar).tolist()]
            self._tables[node] = Table(builder.name("table"), numbers)
        result = Variable("entry", scalar, 1, builder.depth_of(at), constant=True)
        return builder.once(Lookup, result, self._tables[node], builder.index(at))[0]
