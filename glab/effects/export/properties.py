"""What an application can set on a pass, and the `.d.ts` file that says so."""

from __future__ import annotations

import json
from typing import NamedTuple

import numpy as np

from glab.effects.compiling import FrameProgram
from glab.effects.export.hosts import Host
from glab.effects.export.suppliers import Option, needs_of
from glab.effects.inputs import Number

_SCENE = Option(
    "scene",
    "THREE.Scene",
    "Drawn again for its surfaces, such as normals, and for depth if no composer gives it.",
    has_default=False,
)
_CAMERA = Option(
    "camera",
    "THREE.Camera",
    "The scene's camera, for an effect that reads more of a scene than its colours.",
    has_default=False,
)
_DEPTH = Option("depthTexture", "THREE.Texture", "A depth buffer of your own.", has_default=False)
_CONVERT = Option(
    "convert",
    "boolean",
    "Whether to convert to the renderer's colour space when drawing to the screen; true at first.",
)
_PIXEL_RATIO = Option(
    "pixelRatio",
    "number",
    "The frame's pixels for each of the effect's. By default the effect's are CSS pixels.",
    has_default=False,
)
POINTER = """/** `x` and `y` are shares of the canvas, from its top left. */
export interface Pointer {
  x: number;
  y: number;
  pressed?: boolean;
}

"""
_RESET = """  /** Forgets what earlier frames left, as a change of size does. */
  reset(): void;
"""
_DECLARATIONS = """// The types of {name}, exported by glab.
import {{ {imported} }} from "{host}";
import type * as THREE from "three";

{pointer}export interface {name}Options {{
{options}}}

/** It works in linear light, so it belongs before tone mapping. */
export default class {name} extends Pass {{
  constructor(options{optional}: {name}Options);
{members}  readonly uniforms: {{
{uniforms}  }};
  /** Compiles the shaders, so that the first frame need not. Add the pass to its composer first. */
  compileAsync(renderer: THREE.WebGLRenderer): Promise<void>;
{reset}}}
{effect}"""
_EFFECT = """
/** The same, for an `EffectPass` to merge with other effects. */
export declare class {effect} extends Effect {{
  constructor(options?: {name}Options & {{ blendFunction?: BlendFunction }});
{members}}}
"""


class Property(NamedTuple):
    value: str  # its default, as JavaScript
    gives: str  # its type, as TypeScript
    takes: str = ""  # the other types that it can be set to
    checker: str = ""  # the function in widgets/src/export that makes its uniform, if it needs one


def properties(effect: FrameProgram) -> dict[str, Property]:
    """The parameters, and the clock. Each has a uniform."""
    found = {"time": Property("0", "number")} if effect.needs("time") else {}
    for name, value in effect.parameters.items():
        kind = effect.kinds[name]
        if kind == "matrix":
            found[name] = _matrix(value)
        else:
            found[name] = _vector(value, kind) if isinstance(value, tuple) else _number(value)
    for name in [*effect.pictures, *effect.tables]:
        is_volume = name in effect.tables and len(effect.tables[name].shape) == 4
        found[name] = Property("null", f"THREE.{'Data3D' * is_volume}Texture | null")
    for name in effect.kinds:
        if name in effect.textures:
            is_cube = effect.kinds[name] == "cube"
            found[name] = Property("null", f"THREE.{'Cube' * is_cube}Texture | null")
    return found


def _number(value: Number) -> Property:
    kind = np.asarray(value).dtype.kind
    gives = "boolean" if kind == "b" else "number"
    return Property(literal(value), gives, checker="integer" if kind in "iu" else "")


def _vector(parts: tuple[float, ...], kind: str) -> Property:
    gives = "THREE.Color" if kind == "color" else f"THREE.Vector{len(parts)}"
    takes = f" | readonly [{', '.join(['number'] * len(parts))}]"
    takes += " | string | number" if kind == "color" else ""
    return Property(f"new {gives}({', '.join(map(literal, parts))})", gives, takes, "vector")


def _matrix(rows: tuple[tuple[float, ...], ...]) -> Property:
    gives, numbers = f"THREE.Matrix{len(rows)}", (literal(n) for row in rows for n in row)
    return Property(f"new {gives}({', '.join(numbers)})", gives, " | readonly number[]", "vector")


def literal(value: Number | np.generic) -> str:
    return json.dumps(np.asarray(value).item())  # it writes NaN and Infinity as JavaScript does


def options_of(effect: FrameProgram, host: Host) -> list[Option]:
    """Those that its inputs bring, and `pixelRatio`."""
    every = (needs.option for needs in needs_of(effect, host).values() if needs.option)
    options = list(dict.fromkeys(every))
    if not host.has_camera:
        options.append(_CAMERA._replace(is_required=effect.reads_scene))
    return [*options, _PIXEL_RATIO]


def effect_name(name: str) -> str:
    return name.removesuffix("Pass") + "Effect"


def declarations(name: str, effect: FrameProgram, host: Host) -> str:
    own, added = properties(effect), options_of(effect, host)
    required = {"camera"} if effect.reads_scene and not host.sets_scene else set()
    options = [
        f"  /** {each.doc} */\n  {each.name}{'?' * (each.name not in required)}: {each.type};\n"
        for each in (_SCENE, _CAMERA, _DEPTH, *added, _CONVERT)
    ]
    options += [
        f"  /** @default {p.value} */\n  {n}?: {p.gives}{p.takes};\n" for n, p in own.items()
    ]
    kept = (_DEPTH,) if host.sets_scene else (_SCENE, _CAMERA, _DEPTH)  # it protects what it sets
    members = [
        f"  {each.name}{'?' * (not each.has_default)}: {each.type};\n" for each in (*kept, *added)
    ]
    members += [_member(key, each) for key, each in own.items()]
    subclass = _EFFECT.format(effect=effect_name(name), name=name, members="".join(members[1:]))
    return _DECLARATIONS.format(
        imported="type BlendFunction, Effect, Pass" if host.merges else "Pass",
        effect=subclass if host.merges else "",
        name=name,
        host=host.package,
        pointer=POINTER if effect.needs("pointer") else "",
        options="".join(options),
        optional="" if required else "?",
        members="".join(members),
        uniforms="".join(f"    {key}: {{ value: {each.gives} }};\n" for key, each in own.items()),
        reset="" if "reset" in own else _RESET,
    )


def _member(name: str, each: Property) -> str:
    if not each.takes:
        return f"  {name}: {each.gives};\n"
    return f"  get {name}(): {each.gives};\n  set {name}(value: {each.gives}{each.takes});\n"
