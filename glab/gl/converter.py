"""The compute shader that moves a tensor from one layout to another, in buffers or textures."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from glab.compiler import ops
from glab.layout import expr, mapping
from glab.layout.expr import Index
from glab.layout.mapping import Mapping
from glab.layout.render import is_condition, to_glsl

GROUP_SIZE = 64
_IMAGE_FORMATS = {"f4": "rgba32f", "f2": "rgba16f", "i4": "rgba32i"}
_SHADER = """#version 430
layout(local_size_x = {group_size}) in;
{declarations}
uniform int first;  // the texel that this dispatch starts from

// The 32 bits that belong in one lane of the destination.
int element(int x, int y, int layer, int lane) {{
    if (!({valid})) return 0;  // padding is zero
    {index}
    return {load};
}}

void main() {{
    int texel = first + int(gl_GlobalInvocationID.x);
    if (texel >= {texels}) return;
    int x = texel % {width}, y = texel / {width} % {height}, layer = texel / {area};
    {store}
}}
"""


class Side(NamedTuple):
    """How a tensor lies in the source or the destination.

    A buffer holds its texels one after another, layer by layer and row by row.
    """

    mapping: Mapping
    texture: str | None = None  # a texture's moderngl dtype; None for a buffer

    @property
    def texels(self) -> int:
        return math.prod(map(int, self.mapping.extents[:3]))

    @property
    def buffer_bytes(self) -> int:
        return self.texels * int(self.mapping.extents[3]) * 4


def shader(shape: Sequence[int], source: Side, destination: Side) -> str:
    """Each invocation writes one texel of the destination. A texture written is 2-D and RGBA."""
    m = destination.mapping
    width, height, _, _ = map(int, m.extents)
    index, valid = mapping.index_at(m, m.location)
    names = list("bhwc") if len(shape) == 4 else [f"i{axis}" for axis in range(len(shape))]
    steps = [f"int {name} = {_integer(i)};" for name, i in zip(names, index, strict=True)]
    source_declaration, load = _load(source, list(map(expr.var, names, shape)))
    destination_declaration, store = _store(destination)
    return _SHADER.format(
        group_size=GROUP_SIZE,
        declarations=f"{source_declaration}\n{destination_declaration}",
        valid=to_glsl(valid) if is_condition(valid) else f"bool({to_glsl(valid)})",
        index="\n    ".join(steps),
        load=load,
        texels=destination.texels,
        width=width,
        height=height,
        area=width * height,
        store=store,
    )


def _load(side: Side, index: Sequence[Index]) -> tuple[str, str]:
    x, y, layer, lane = mapping.locate(side.mapping, index)
    if side.texture is None:
        width, height, layers, lanes = side.mapping.extents
        offset = expr.ravel((layer, y, x, lane), (layers, height, width, lanes))
        declaration = "layout(std430, binding = 0) readonly buffer Source { int source[]; };"
        return declaration, f"source[{_integer(offset)}]"
    at = [_integer(e) for e in (x, y, layer)[: 2 + side.mapping.layered]]
    value = f"texelFetch(source, ivec{len(at)}({', '.join(at)}), 0)[{_integer(lane)}]"
    sampler = "sampler2DArray" if side.mapping.layered else "sampler2D"
    if side.texture == "i4":
        return f"layout(binding = 0) uniform i{sampler} source;", value
    return f"layout(binding = 0) uniform {sampler} source;", f"floatBitsToInt({value})"


def _store(side: Side) -> tuple[str, str]:
    lanes = int(side.mapping.extents[3])
    values = [f"element(x, y, layer, {lane})" for lane in range(lanes)]
    if side.texture is None:
        lines = [f"destination[texel * {lanes} + {k}] = {value};" for k, value in enumerate(values)]
        block = "buffer Destination { int destination[]; };"
        return f"layout(std430, binding = 1) writeonly {block}", "\n    ".join(lines)
    qualifiers = f"layout({_IMAGE_FORMATS[side.texture]}, binding = 0) writeonly uniform"
    kind = "i" if side.texture == "i4" else ""
    declaration = f"{qualifiers} {kind}image2D destination;"
    if not kind:
        values = [f"intBitsToFloat({value})" for value in values]
    if side.texture == "f2":
        rounding = ops.find("np_to_half", ("float",))
        declaration += "".join(f"\n\n{part.text}\n" for part in ops.with_dependencies(rounding))
        values = [f"{rounding.name}({value})" for value in values]
    texel = ",".join(f"\n        {value}" for value in values)
    return declaration, f"imageStore(destination, ivec2(x, y), {kind}vec4({texel}));"


def _integer(e: Index) -> str:
    return f"int({to_glsl(e)})" if is_condition(e) else to_glsl(e)
