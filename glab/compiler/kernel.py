"""The functions around a user's kernel: an accessor for each input, and one for the body."""

import re
from collections.abc import Callable

from glab.compiler.access import Element
from glab.compiler.builder import Builder
from glab.compiler.graph import CUT_SHORT, Kernel, Node
from glab.compiler.ops import scalar_type
from glab.compiler.statements import Function, Literal, UserCode, Value, Variable


def define(
    node: Kernel, builder: Builder, evaluate: Callable[[Node, list[Element]], list[Value]]
) -> Function:
    """The function that gives the kernel's value at an index."""
    builder.taken |= {*node.names, *node.axes, *(f"{name}_shape" for name in node.names)}
    builder.taken |= set(re.findall(r"\w+", node.body))  # a uniform `mix` would hide the built-in
    inputs = {}
    for name, source in zip(node.names, node.sources, strict=True):
        parameters = [builder.name(f"{name}_i{axis}") for axis in range(len(source.shape))]
        element = []
        for parameter, n in zip(parameters, source.shape, strict=True):
            operands = [Variable(parameter, "int").lanes, [builder.as_value(n)]]
            (inside,) = builder.call("clamp_index", operands, Variable(parameter, "int"))
            element.append(builder.as_index(inside, n))
        (value,) = evaluate(source, [tuple(element)])
        own = (
            name if source.shape and name not in builder.reserved else builder.name(f"{name}_value")
        )
        returns = "bool" if source.dtype.kind == "b" else scalar_type(source.dtype)
        inputs[name] = Function(own, returns, parameters, builder.end_body(), value), source.shape
    for _, shape in inputs.values():
        for n in shape:
            builder.index(n)
    builder.add(UserCode(node.body, inputs))
    body = Function(builder.name("kernel"), node.returns, node.axes, builder.end_body())
    builder.shader.functions += [*(accessor for accessor, _ in inputs.values()), body]
    return body


def call(node: Kernel, body: Function, builder: Builder, element: Element) -> Value:
    scalar = scalar_type(node.dtype)
    value = builder.call(body, [[builder.as_value(i)] for i in element], Variable("value", scalar))
    if not node.watched:
        return value[0]
    mark: list[Value] = [Literal.of(CUT_SHORT, "int")]
    if scalar == "float":
        mark = builder.call("from_bits", [mark], Variable("mark", scalar))
    return builder.call("unless_cut_short", [value, mark], Variable("value", scalar))[0]
