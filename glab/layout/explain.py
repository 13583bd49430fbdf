"""A layout's steps written out for people, for their shaders, and for widgets."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glab.layout import expr
from glab.layout.expr import Expr, Index
from glab.layout.mapping import COORDINATES, Mapping, Step
from glab.layout.render import is_condition, to_glsl, to_json, to_text


def worked(m: Mapping, index: Sequence[int]) -> str:
    values = dict(zip(m.axes, index, strict=True))

    def number(e: Expr) -> str | None:
        return None if e.variables else str(values[e.args[0]])

    lines = [", ".join(f"{name} = {i}" for name, i in values.items())] if values else []
    for name, _, value in m.forward:
        values[name] = int(expr.evaluate(value, values))
        forms = dict.fromkeys((to_text(value), to_text(value, number), str(values[name])))
        lines.append(" = ".join((name, *forms)))
    layer = "" if expr.same(m.extents[2], 1) else f", layer={values['layer']}"
    lines.append(f"-> texel (x={values['x']}, y={values['y']}{layer}).{'RGBA'[values['lane']]}")
    return "\n".join(lines)


def shader_functions(m: Mapping, title: str) -> str:
    rank = len(m.axes)
    kind = "int" if rank <= 1 else f"ivec{rank}" if rank <= 4 else f"ivec{rank}_t"
    fields = [""] if rank == 1 else [f".{f}" for f in ("xyzw"[:rank] if rank <= 4 else m.axes)]
    width, height, layers, lanes = m.extents
    printable = "".join(c if " " <= c <= "~" and c != "\\" else "?" for c in title)
    lines = [
        f"// {printable}",
        f"// {width}x{height} texels, {layers} layer(s), {lanes} lane(s)",
        "",
    ]
    if rank > 4:
        lines += [f"// GLSL has no ivec{rank}, so a struct holds the index."]
        lines += [f"struct {kind} {{ int {', '.join(m.axes)}; }};", ""]
    valid = " && ".join(_condition(c) for c in m.valid) or "true"
    lines += [
        "// From an index to (x, y, layer, lane).",
        f"ivec4 locate({kind} index) {{",
        *(f"    int {axis} = index{field};" for axis, field in zip(m.axes, fields, strict=True)),
        *_statements(m.forward),
        "    return ivec4(x, y, layer, lane);",
        "}",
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


def _condition(e: Index) -> str:
    return to_glsl(e) if is_condition(e) else f"bool({to_glsl(e)})"


def _statements(steps: Sequence[Step]) -> list[str]:
    texts = [
        f"int({to_glsl(s.value)})" if is_condition(s.value) else to_glsl(s.value) for s in steps
    ]
    return [f"    int {s.name} = {text};" for s, text in zip(steps, texts, strict=True)]


def as_data(m: Mapping) -> dict[str, Any]:
    def listed(steps: Sequence[Step]) -> list[dict[str, Any]]:
        return [{"name": name, "expr": to_json(value)} for name, _, value in steps]

    return {
        "axes": list(m.axes),
        "forward": listed(m.forward),
        "backward": listed(m.backward),
        "valid": [to_json(condition) for condition in m.valid],
    }
