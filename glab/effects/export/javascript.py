"""An exported module: an effect's program as JavaScript that a person can read, and its runner.

`widgets/src/export/effect.d.ts` and `parts.d.ts` declare what is written here, for the modules that
are linked after it.
"""

from __future__ import annotations

import base64
import json
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from glab.compiler import Pass, Slot
from glab.compiler.glsl.printer import needs_nearest, to_glsl
from glab.effects.compiling import FrameProgram
from glab.effects.export.hosts import Host
from glab.effects.export.linking import linked
from glab.effects.export.pointwise import suits_any_ratio
from glab.effects.export.properties import literal, options_of, properties
from glab.effects.export.suppliers import from_scene_pass, needs_of
from glab.effects.export.text import block, indented, inline, listed, tabbed, template
from glab.effects.inputs import PREVIOUS
from glab.effects.steps import (
    RESULT,
    NamedPass,
    NamedProgram,
    NamedRepeat,
    Source,
    constants_of,
    name_effect,
)
from glab.symbolic import Expr, Index
from glab.symbolic.notation import to_json, to_text

_TYPES = {"f4": "FloatType", "f2": "HalfFloatType", "i4": "IntType", "u1": "UnsignedByteType"}
_ARRAYS = {"f4": "Float32Array", "f2": "Uint16Array", "i4": "Int32Array", "u1": "Uint8Array"}
_FRAME = {"width": "width", "height": "height", "type": "THREE.FloatType"}
_FILTERED = _FRAME | {"type": "THREE.HalfFloatType", "magFilter": "THREE.LinearFilter"}
_DEPTHS = {"width": "1", "height": "1", "type": "THREE.FloatType", "format": "THREE.RedFormat"}
_LISTED = 256  # values in the largest constant that is written out as numbers
_EPILOGUE = "CONVERSION_GOES_HERE"
_MODULE = """{imports}

const NAME = "{name}";
const SUPPLIERS = [{suppliers}];
const OPTIONS = {options};
{facts}
// The parameters and their defaults. Each is an option of the constructor and a property.
const parameters = () => ({parameters});

// What is drawn for a frame. A size is in texels, and one draw covers at most `side` squared.
function programFor(width, height) {{
{program}
}}

const SHADERS = {{
{shaders}}};
{extras}{constants}
"""


class Shaders(dict[str, str]):
    """The name of each shader, by its JavaScript, which like passes share."""

    def name_of(self, code: str) -> str:
        return f"SHADERS.{self.setdefault(code, f'pass{len(self) + 1}')}"

    def fields(self, pass_: Pass, is_result: bool) -> dict[str, str]:
        """Those by which a step names its shader."""
        glsl = template(to_glsl(pass_.shader, pass_.target, _EPILOGUE if is_result else ""), "glsl")
        if is_result:
            before, _, after = glsl.rpartition(_EPILOGUE)
            glsl = f'{before}${{conversion("{pass_.shader.outputs[0]}")}}{after}'
        return {"glsl": self.name_of(glsl)}

    def step(self, pass_: Pass, fields: str) -> str:
        """The step that draws a pass."""
        is_plain = not needs_nearest(pass_.shader)
        return fields if is_plain else f"unfiltered({len(pass_.reads)}, {fields})"

    def extras(self) -> dict[str, str]:
        """Further constants of the module, once every pass has its shader."""
        return {}


def assembled(
    name: str,
    effect: FrameProgram,
    host: Host,
    imports: str,
    shaders: Shaders,
    heads: Sequence[str],
) -> str:
    """The effect's own tables, and then the modules that export the `heads`, and all they need."""
    named, own = name_effect(effect, _fields(effect)), properties(effect)
    constants = {key: _constant(*each) for key, each in constants_of(effect, named).items()}
    supplied = [*from_scene_pass(effect, host), *host.supplied]
    read = (each.name for each in effect.read if each.name not in supplied)
    readers = {name: f"read{name.title().replace('_', '')}" for name in read}
    suppliers = _suppliers(effect, host, bool(constants), bool(readers))
    uniforms = {
        key: f'{p.checker}("{key}", {p.value})' if p.checker else f"{{ value: {p.value} }}"
        for key, p in own.items()
    }
    facts = {
        "INPUTS": inline(readers),
        "IMAGES": _images(effect),
        "TEXTURES": _textures(effect),
        "REQUIRED": json.dumps(effect.left_out),
        "FRAMED": json.dumps(_framed(effect, named) if "supplyInterleaving" in suppliers else []),
        "SWAPS": json.dumps(named.swaps),
    }
    tables = _MODULE.format(
        imports=imports,
        name=name,
        suppliers=", ".join(suppliers),
        options=json.dumps([each.name for each in options_of(effect, host)]),
        facts="".join(f"const {key} = {text};\n" for key, text in facts.items() if len(text) > 2),
        parameters=block(uniforms) if len(uniforms) > 1 else inline(uniforms),
        program=indented([_program(effect, host, named, shaders)], 2),
        shaders="".join(f"  {key}: {code},\n" for code, key in shaders.items()),
        extras="".join(f"const {key} = {text};\n" for key, text in shaders.extras().items()),
        constants=_constants(constants),
    )
    helpers = [each.checker for each in own.values() if each.checker]
    helpers += ["checkSize"] if effect.guards else []
    helpers += ["checkRange"] if effect.limits else []
    helpers += ["once"] if named.setup else []
    helpers += ["repeat"] if effect.program.repeats else []
    return tabbed(tables + linked([*heads, *suppliers, *readers.values(), *helpers], host.name), 2)


def _fields(effect: FrameProgram) -> dict[str, str]:
    """What three.js calls the parts of each parameter that is a Color or a Vector."""
    fields = {"color": "rgb", "vector": "xyzw"}
    return {name: fields[kind] for name, kind in effect.kinds.items() if kind in fields}


def _suppliers(effect: FrameProgram, host: Host, has_constants: bool, reads: bool) -> list[str]:
    found = [] if suits_any_ratio(effect) else ["supplyInterleaving"]
    drawn = [
        *effect.pictures,
        *effect.tables,
        *(x for x in effect.read if x.channels or x.own_size),
    ]
    found += host.drawing if drawn or _filters_frame(effect) else []
    found += ["supplyCamera"] if effect.reads_scene else []
    found += [name for needs in needs_of(effect, host).values() for name in needs.suppliers]
    found += ["supplyFiltering"] if _filters_frame(effect) else []
    found += ["supplyRequired"] if effect.left_out else []
    found += ["supplyConstants"] if has_constants else []
    found += ["supplyImages"] if effect.pictures or effect.tables else []
    found += ["supplyTextures"] if effect.textures.keys() & effect.kinds else []
    found += ["supplyInputs"] if reads else []
    found += ["supplyNextJitter"] if effect.needs("jitter") else []
    found += ["supplyHistory"] if effect.swaps else []
    return list(dict.fromkeys(found))


def _framed(effect: FrameProgram, named: NamedProgram) -> list[str]:
    return [named.names[k] for k, each in enumerate(effect.images) if each is not PREVIOUS]


def _filters_frame(effect: FrameProgram) -> bool:
    passes = effect.program.with_setup.passes
    return any(pass_.reads[name] == 0 for pass_ in passes for name in pass_.shader.filters)


def _images(effect: FrameProgram) -> str:
    images = dict.fromkeys([*effect.pictures, *effect.tables], "null")
    for name, (_, shape) in effect.tables.items():
        if len(shape) == 4:
            images[name] = "{{ planes: {}, rows: {}, columns: {} }}".format(*shape)
    return inline(images)


def _textures(effect: FrameProgram) -> str:
    found = {}
    for name in (name for name in effect.kinds if name in effect.textures):
        faces = 6 if effect.kinds[name] == "cube" else 1
        about = {"faces": faces, "hasLevels": effect.reads_levels(name), **effect.sizes_of(name)}
        found[name] = inline({key: json.dumps(value) for key, value in about.items()})
    return inline(found)


def _constants(textures: Mapping[str, str]) -> str:
    comment = "// The tensors that the function captured, and the tables' first values."
    return f"\n{comment}\nconst CONSTANTS = {block(textures)};\n" if textures else ""


def _program(effect: FrameProgram, host: Host, named: NamedProgram, shaders: Shaders) -> str:
    """The body of `programFor`."""
    textures = {name: _format(slot) for name, slot in named.textures.items()} | {RESULT: _FRAME}
    textures |= {name: _format(effect.program.slots[t.slot]) for name, t in effect.tables.items()}
    needs = needs_of(effect, host)
    for each in effect.images[1:]:
        textures.setdefault(each.name, _FRAME | needs[each.name].texture)
    textures |= {each.name: _DEPTHS for each in effect.inputs if each.own_size}
    textures |= {"$frame": _FILTERED} if _filters_frame(effect) else {}
    last = next(p for p in effect.program.passes if named.names[p.writes] == RESULT)
    setup = [f"once({listed(_step(step, shaders) for step in named.setup)})"] if named.setup else []
    checks = [f'checkRange("{key}", {low}, {high})' for key, (low, high) in effect.limits.items()]
    fields = {
        "textures": block({name: inline(each) for name, each in textures.items()}),
        "steps": listed([*checks, *setup, *(_step(step, shaders) for step in named.steps)]),
        "direct": "false"
        if effect.needs("previous")
        else f"width * height <= {last.draw_side} ** 2",
    }
    conditions = dict(_condition(guard, truth) for guard, truth in effect.guards.items())
    check = f"checkSize(width, height, {block(conditions)});\n" if conditions else ""
    return f"{check}return {block(fields)};"


def _step(step: NamedPass | NamedRepeat, shaders: Shaders) -> str:
    reads = inline({key: _source(source) for key, source in step.reads.items()})
    if isinstance(step, NamedRepeat):
        count = f"({inline({key: key for key in step.reads})}) => {_size(step.iterations)}"
        fields = {"counter": json.dumps(step.counter), "reads": reads, "iterations": count}
        fields |= {"until": json.dumps(step.until)} if step.until else {}
        steps = listed(_step(inner, shaders) for inner in step.steps)
        return f"repeat({block(fields | {'steps': steps, 'swaps': json.dumps(step.swaps)})})"
    fields = {"reads": reads, "writes": json.dumps(step.writes), "side": str(step.pass_.draw_side)}
    fields = shaders.fields(step.pass_, step.writes == RESULT) | fields
    return step.pass_.heading + shaders.step(step.pass_, block(fields))


def _source(source: Source) -> str:
    return json.dumps(source) if isinstance(source, str | tuple) else _size(source)


def _condition(guard: Expr, truth: bool) -> tuple[str, str]:
    """A guard in words, and as JavaScript."""
    op, (a, b) = (guard.op, guard.args) if guard.op in ("<", "==") else ("!=", (guard, 0))
    op = op if truth else {"<": ">=", "==": "!=", "!=": "=="}[op]
    left, right = (_expression(to_json(side), nested=True) for side in (a, b))
    return json.dumps(f"{to_text(a)} {op} {to_text(b)}"), f"{left} {op} {right}"


def _kind(slot: Slot) -> dict[str, str]:
    """Its type and format, as three.js has them. RGBA is the default."""
    lanes = {1: "Red", 2: "RG", 4: "RGBA"}[slot.lanes] + (
        "" if slot.format[0] == "f" else "Integer"
    )
    kind = {"type": f"THREE.{_TYPES[slot.format]}"}
    return kind if lanes == "RGBA" else kind | {"format": f"THREE.{lanes}Format"}


def _format(slot: Slot) -> dict[str, str]:
    """`Format` in widgets/src/export/device.ts."""
    width, height, *_ = slot.mapping.extents
    assert not slot.mapping.layered, "three.js draws to one layer at a time"
    fields = {"width": _size(width), "height": _size(height)} | _kind(slot)
    return fields | ({"magFilter": "THREE.LinearFilter"} if slot.filtered else {})


def _constant(slot: Slot, texels: np.ndarray) -> str:
    layers, height, width, lanes = texels.shape
    values = texels.view(np.uint16) if slot.format == "f2" else texels
    first = values[0, 0, 0]
    if values.size <= _LISTED:
        data = "[\n" + indented(textwrap.wrap(_numbers(values), 90), 2) + "\n]"
    elif (values == first).all():
        texel = f"[{_numbers(first)}]"
        data = f"Array.from({{ length: {values.size} }}, (_, i) => {texel}[i % {lanes}])"
    else:
        text = base64.b64encode(values.tobytes()).decode()
        data = f'Uint8Array.from(atob("{text}"), (c) => c.charCodeAt(0)).buffer'
    array, kinds = f"new {_ARRAYS[slot.format]}({data})", _kind(slot)
    kinds |= dict.fromkeys(("minFilter", "magFilter") * slot.filtered, "THREE.LinearFilter")
    texture = f"new THREE.DataTexture({array}, {width}, {height})"
    if slot.mapping.layered:
        texture = f"new THREE.DataArrayTexture({array}, {width}, {height}, {layers})"
    return f"() => Object.assign({texture}, {inline(kinds)})"


def _numbers(values: np.ndarray) -> str:
    return ", ".join(str(v) if np.isfinite(v) else literal(v) for v in values.flat)


def _size(size: Index) -> str:
    return _expression(to_json(size))


def _expression(tree: Any, nested: bool = False) -> str:
    """A size as JavaScript, where `/` does not round and `%` keeps the dividend's sign."""
    if not isinstance(tree, list):
        return str(tree)
    op, a, b = tree
    if op in ("min", "max"):
        return f"Math.{op}({_expression(a)}, {_expression(b)})"
    if op == "%":
        return f"THREE.MathUtils.euclideanModulo({_expression(a)}, {_expression(b)})"
    text = f"{_expression(a, True)} {'/' if op == '//' else op} {_expression(b, True)}"
    return f"Math.floor({text})" if op == "//" else f"({text})" if nested else text
