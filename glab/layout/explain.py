"""A layout's steps written out for people, for their shaders, and for widgets."""

from collections.abc import Sequence
from typing import Any

from glab.layout.mapping import COORDINATES, Step, TexelMapping
from glab.symbolic import expr
from glab.symbolic.glsl import GLSLNotation, printable
from glab.symbolic.notation import to_json, to_text


def worked(m: TexelMapping, index: Sequence[int]) -> str:
    values = dict(zip(m.axes, index, strict=True))
    lines = [", ".join(f"{name} = {i}" for name, i in values.items())] if values else []
    for name, _, value in m.forward:
        values[name] = int(expr.evaluate(value, values))
        numbers = {leaf: str(values[leaf.args[0]]) for leaf in expr.leaves(value)}
        forms = dict.fromkeys((to_text(value), to_text(value, numbers), str(values[name])))
        lines.append(" = ".join((name, *forms)))
    layer = "" if expr.same(m.extents[2], 1) else f", layer={values['layer']}"
    lines.append(f"-> texel (x={values['x']}, y={values['y']}{layer}).{'RGBA'[values['lane']]}")
    return "\n".join(lines)


def shader_functions(m: TexelMapping, title: str) -> str:
    rank = len(m.axes)
    kind = "int" if rank <= 1 else f"ivec{rank}" if rank <= 4 else f"ivec{rank}_t"
    fields = [""] if rank == 1 else [f".{f}" for f in ("xyzw"[:rank] if rank <= 4 else m.axes)]
    width, height, layers, lanes = m.extents
    lines = [
        f"// {printable(title)}",
        f"// {width}x{height} texels, {layers} layer(s), {lanes} lane(s)",
        "",
    ]
    if rank > 4:
        lines += [f"// GLSL has no ivec{rank}, so a struct holds the index."]
        lines += [f"struct {kind} {{ int {', '.join(m.axes)}; }};", ""]
    valid = " && ".join(map(GLSLNotation().condition, m.valid)) or "true"
    lines += [
        "// From an index to (x, y, layer, lane).",
        f"ivec4 locate({kind} index) {{",
        *(f"    int {axis} = index{field};" for axis, field in zip(m.axes, fields, strict=True)),
        *_statements(m.forward),
        "    return ivec4(x, y, layer, lane);",
        "}",
    ]
    if m.overlaps:
        return "\n".join([*lines, "", "// Elements share texels, so there is no way back.", ""])
    lines += [
        "",
        "// From (x, y, layer, lane) to the index. Returns false for padding.",
        f"bool index_at(ivec4 at, out {kind} index) {{",
        "    int "
        + ", ".join(f"{c} = at.{f}" for c, f in zip(COORDINATES, "xyzw", strict=True))
        + ";",
        *_statements(m.backward),
        f"    index = {kind}({', '.join(m.axes) or 0});",
        f"    return {valid};",
        "}",
    ]
    return "\n".join(lines) + "\n"


def _statements(steps: Sequence[Step]) -> list[str]:
    return [f"    int {name} = {GLSLNotation().integer(value)};" for name, _, value in steps]


def as_data(m: TexelMapping) -> dict[str, Any]:
    def listed(steps: Sequence[Step]) -> list[dict[str, Any]]:
        return [{"name": name, "expr": to_json(value)} for name, _, value in steps]

    return {
        "axes": list(m.axes),
        "forward": listed(m.forward),
        "backward": listed(m.backward),
        "valid": [to_json(condition) for condition in m.valid],
        **({"overlaps": True} if m.overlaps else {}),
    }
