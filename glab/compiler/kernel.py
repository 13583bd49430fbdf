"""The GLSL around a user's kernel: an accessor for each input, and a function for the body."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable

from glab.compiler.access import Element
from glab.compiler.graph import CUT_SHORT, Kernel, Node
from glab.compiler.ops import scalar_type
from glab.compiler.program import KERNEL_BEGINS, KERNEL_ENDS
from glab.compiler.shader import Shader, Value
from glab.layout import expr


def define(
    node: Kernel, shader: Shader, evaluate: Callable[[Node, list[Element]], list[Value]]
) -> tuple[str, list[str]]:
    """The name of the function that gives the kernel's value at an index, and the definitions."""
    shader.taken |= {*node.names, *node.axes, *(f"{name}_shape" for name in node.names)}
    shader.taken |= set(re.findall(r"\w+", node.body))  # a uniform `mix` would hide the built-in
    definitions, preamble = [], []
    for name, source in zip(node.names, node.sources, strict=True):
        kind = "bool" if source.dtype.kind == "b" else scalar_type(source.dtype)
        parameters = [shader.name(f"{name}_i{axis}") for axis in range(len(source.shape))]
        for parameter, n in zip(parameters, source.shape, strict=True):
            shader.line(
                f"{parameter} = clamp({parameter}, 0, {shader.index(expr.maximum(n - 1, 0))});"
            )
        element = tuple(map(shader.variable, parameters, source.shape))
        shader.line(f"return {kind}({evaluate(source, [element])[0]});")
        accessor = name if source.shape else shader.name(f"{name}_value")
        signature = f"{kind} {accessor}({', '.join(f'int {p}' for p in parameters)})"
        definitions.append(shader.end_function(signature))
        if not source.shape:
            preamble.append(f"{kind} {name} = {accessor}();")
        else:
            array = f"int[{len(source.shape)}]"
            sizes = ", ".join(map(shader.index, source.shape))
            preamble.append(f"{array} {name}_shape = {array}({sizes});")
    name = shader.name("kernel")
    for line in (*preamble, KERNEL_BEGINS, *textwrap.dedent(node.body).split("\n"), KERNEL_ENDS):
        shader.line(line)
    parameters = [f"int {axis}" for axis in node.axes]
    definitions.append(shader.end_function(f"{node.returns} {name}({', '.join(parameters)})"))
    if node.returns == "bool" or node.watched:
        kind, parameters = scalar_type(node.dtype), [f"int i{k}" for k in range(len(node.axes))]
        index = ", ".join(f"i{k}" for k in range(len(node.axes)))
        shader.line(f"{kind} kernel_value = {kind}({name}({index}));")
        if node.watched:
            _watch_loops(shader, kind)
        shader.line("return kernel_value;")
        name = shader.name("checked_kernel")
        definitions.append(shader.end_function(f"{kind} {name}({', '.join(parameters)})"))
    return name, definitions


def _watch_loops(shader: Shader, kind: str) -> None:
    shader.line(
        "int laps = 0;", "after 65,535 iterations in all, llvmpipe runs each loop only once"
    )
    shader.line("for (int lap = 0; lap < 2 + int(gl_FragCoord.x < 0.0); lap++) laps++;")
    mark = f"intBitsToFloat({CUT_SHORT:#x})" if kind == "float" else f"{CUT_SHORT:#x}"
    shader.line(f"if (laps < 2) kernel_value = {mark};")
