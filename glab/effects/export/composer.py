"""A module for a composer: that of three.js, or that of pmndrs/postprocessing."""

from dataclasses import replace

from glab.compiler.glsl.printer import needs_nearest
from glab.effects.compiling import WEBGL2, FrameProgram
from glab.effects.export import javascript, merging
from glab.effects.export.hosts import Host
from glab.effects.export.properties import declarations, effect_name, properties
from glab.effects.export.text import tabbed

_DECLARED = (  # by three.js, at the top of every fragment shader
    "cameraPosition isOrthographic linearToOutputTexel luminance texture2D textureCube toneMapping "
    "toneMappingExposure viewMatrix"
)
_RESERVED = frozenset(f"{_DECLARED} {merging.RESERVED}".split())


def _module(name: str, effect: FrameProgram, host: Host) -> str:
    imported = "BlendFunction, Effect, EffectAttribute, Pass" if host.merges else "Pass"
    imports = f'import * as THREE from "three";\nimport {{ {imported} }} from "{host.package}";'
    unfiltered = any(needs_nearest(each.shader) for each in effect.program.with_setup.passes)
    heads = ["HOST", *["unfiltered"] * unfiltered, "ExportedPass"]
    heads += ["ExportedEffect"] * host.merges
    code = javascript.assembled(name, effect, host, imports, javascript.Shaders(), heads)
    own, example = properties(effect), ["scene", "camera"] if effect.reads_scene else []
    example += [f"{key}: {own[key].value}" for key in list(effect.parameters)[:1]]
    options = f"{{ {', '.join(example)} }}" if example else ""
    usage = f"/** `composer.addPass(new {name}({options}))`. The .d.ts file has its options. */"
    before, head, after = code.rpartition("export default class ")
    after = after.replace("ExportedPass", name)
    after = after.replace("class ExportedEffect", f"export class {effect_name(name)}")
    merged = tabbed(f"\nconst MERGED = {merging.merged(effect)};\n", 2) if host.merges else ""
    return f"{before}{usage}\n{head}{after}{merged}"


THREE = Host(
    name="three",
    kind="Pass",
    package="three/addons/postprocessing/Pass.js",
    members="camera|clear|constructor|convert|depthTexture|dispose|enabled|isPass|needsSwap|"
    "render|renderToScreen|scene|setSize|uniforms|compileAsync",
    # A render target of three.js can have only one of its layers drawn to at a time.
    target=replace(WEBGL2, max_targets=1, samples=True, reserved=_RESERVED),
    module=_module,
    declarations=declarations,
    demo="three",
    drawing=("supplyDrawing",),
)
PMNDRS = THREE._replace(
    name="pmndrs",
    package="postprocessing",
    members=f"{THREE.members}|initialize|isEnabled|mainCamera|mainScene|name|needsDepthBlit|"
    "renderer|rtt|screen|fullscreenMaterial|needsDepthTexture|setDepthTexture|getDepthTexture|"
    "setEnabled|setRenderer",
    merges=True,
    sets_scene=True,
)
