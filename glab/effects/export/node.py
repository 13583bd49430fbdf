"""A module for `host="webgpu"`: its shaders in two languages, and its node's types."""

from __future__ import annotations

import json
from dataclasses import replace

from glab.compiler import Pass, Slot
from glab.compiler.glsl.printer import to_glsl_function
from glab.compiler.printing import scalar_of
from glab.compiler.wgsl.printer import to_wgsl_function
from glab.compiler.wgsl.words import RESERVED
from glab.effects.compiling import WEBGL2, FrameProgram
from glab.effects.export import javascript
from glab.effects.export.hosts import Host
from glab.effects.export.properties import POINTER, Property, options_of, properties
from glab.effects.export.suppliers import from_scene_pass
from glab.effects.export.text import inline, template

_DECLARED = "fragColor object render texture"  # by three.js, or used, in the shaders it builds
# It takes every texture of bytes for a normalised one.
_TARGET = replace(
    WEBGL2, max_targets=1, byte_textures=False, reserved=RESERVED | {*_DECLARED.split()}
)
# What three.js reads on a node, and the methods that its own nodes call on their input.
_MEMBERS = (
    r"[xyzw]{1,4}|[rgba]{1,4}|[stpq]{1,4}|(generate|get|is|on|to|update)[A-Z]\w*|add|analyze|"
    r"assignable|before|build|constructor|context|convert|customCacheKey|dispose|div|generate|global|"
    r"id|inputNodes|mul|name|nodeType|needsUpdate|parents|reset|sample|setup|stackTrace|sub|traverse|"
    r"type|uniforms|update|uuid|value|version"
)
_MOST_INLINED = 8  # textures, of the 16 that a shader may have; the rest are for other nodes
_UNIFORMS = {"number": "float", "boolean": "bool", "THREE.Color": "color"}
_UNIFORMS |= {f"THREE.Vector{n}": f"vec{n}" for n in (2, 3, 4)}
_UNIFORMS |= {f"THREE.Matrix{n}": f"mat{n}" for n in (2, 3, 4)}
_DEFAULT = """
/** `pipeline.outputNode = effect(scenePass.getTextureNode())`. The .d.ts file has its options. */
export default (colour, options) => new {name}(colour, options);
"""
_DECLARATIONS = """// The types of {name}, exported by glab.
import type * as THREE from "three/webgpu";

{pointer}export interface {name}Options {{
{options}}}

export declare class {name} extends THREE.Node<"vec4"> {{
  constructor(colour: THREE.Node, options{optional}: {name}Options);
{members}  /** The result as a texture, for a node that reads neighbouring pixels. */
  getTextureNode(): THREE.TextureNode;
  /** Forgets what earlier frames left, as a change of size does. */
  reset(): void;
}}

/** It works in linear light, so it belongs before tone mapping. */
export default function (colour: THREE.Node, options{optional}: {name}Options): {name};
"""


class _Shaders(javascript.Shaders):
    """Each is a `NodeShader` of widgets/src/export/webgpu/parts.d.ts."""

    def __init__(self, effect: FrameProgram) -> None:
        self.effect, self.inlined = effect, "null"

    def step(self, pass_: Pass, fields: str) -> str:
        return fields

    def fields(self, pass_: Pass, is_result: bool) -> dict[str, str]:
        effect, shader = self.effect, pass_.shader
        # three.js declares no `invariant`, and on WebGPU its pictures have the top row first.
        glsl = "#define NO_INVARIANT\n" * (not shader.fast) + to_glsl_function(shader, pass_.target)
        pictures = (*range(len(effect.images)), effect.program.outputs[-1])
        flipped = {slot for slot, name in shader.reads.items() if pass_.reads[name] in pictures}
        textures = {
            name: _kind(slot, name in shader.filters) for slot, name in shader.reads.items()
        }
        about = {
            "numbers": inline({each.name: f'"{each.scalar}"' for each in shader.uniforms}),
            "textures": inline(textures),
            "returns": '"vec4"' if scalar_of(shader.writes) == "float" else '"ivec4"',
            "isResult": json.dumps(is_result),
        }
        texts = {"wgsl": to_wgsl_function(shader, flipped), "glsl": glsl}
        lines = [f"    {key}: {value},\n" for key, value in about.items()]
        lines += [f"    {key}: {template(text, key)},\n" for key, text in texts.items()]
        name = self.name_of(f"{{\n{''.join(lines)}  }}")
        is_last = pass_ is effect.program.passes[-1] and isinstance(effect.program.steps[-1], int)
        fits = len(textures) <= _MOST_INLINED and not effect.needs("previous")
        if is_result and is_last and fits:
            self.inlined = name
        return {f"...{name}": f"...{name}"}

    def extras(self) -> dict[str, str]:
        inputs = from_scene_pass(self.effect, WEBGPU)
        return {"INLINED": self.inlined, "SCENE_INPUTS": json.dumps(inputs)}


def _kind(slot: Slot, is_filtered: bool) -> str:
    kind = "filtered" if is_filtered else scalar_of(slot)
    return json.dumps(kind + "[]" * slot.mapping.layered)


def _module(name: str, effect: FrameProgram, host: Host) -> str:
    imports = f'import * as TSL from "three/tsl";\nimport * as THREE from "{host.package}";'
    code = javascript.assembled(name, effect, host, imports, _Shaders(effect), ["ExportedNode"])
    before, _, after = code.rpartition("class ExportedNode")
    return f"{before}export class {name}{after}{_DEFAULT.format(name=name)}"


def _declarations(name: str, effect: FrameProgram, host: Host) -> str:
    own, added = properties(effect), options_of(effect, host)
    options = [
        f"  /** {each.doc} */\n  {each.name}{'?' * (not each.is_required)}: {each.type};\n"
        for each in added
    ]
    options += [
        f"  /** @default {p.value} */\n  {n}?: {p.gives}{p.takes} | {_uniform(p, True)};\n"
        for n, p in own.items()
    ]
    members = [
        f"  {each.name}{'?' * (not each.has_default and not each.is_required)}: {each.type};\n"
        for each in added
        if each.name not in from_scene_pass(effect, host)
    ]
    members += [f"  readonly {key}: {_uniform(each)};\n" for key, each in own.items()]
    return _DECLARATIONS.format(
        name=name,
        pointer=POINTER if effect.needs("pointer") else "",
        options="".join(options),
        optional="" if any(each.is_required for each in added) else "?",
        members="".join(members),
    )


def _uniform(each: Property, is_given: bool = False) -> str:
    if each.gives in _UNIFORMS:
        return f'THREE.UniformNode<"{_UNIFORMS[each.gives]}">'
    return "THREE.TextureNode" if is_given else f"{{ value: {each.gives} }}"


WEBGPU = Host(
    name="webgpu",
    kind="Node",
    package="three/webgpu",
    members=_MEMBERS,
    target=_TARGET,
    module=_module,
    declarations=_declarations,
    demo="webgpu",
    has_camera=False,
    draws_surfaces=True,
    supplied=("shadow_map",),
)
