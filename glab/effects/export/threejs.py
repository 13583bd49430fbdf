"""`glab.export_threejs`: an effect as an EffectComposer pass, and a page that shows it."""

from __future__ import annotations

import os
import re
import traceback
import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from glab.compiler import Target
from glab.core.dispatch import FUNCTIONS
from glab.effects.compiling import WEBGL2, FrameProgram, compile_effect, with_precision
from glab.effects.export import javascript
from glab.effects.export.demo import page
from glab.effects.export.templates import filled, shared
from glab.effects.export.verifying import verify
from glab.effects.inputs import OF_SCENES
from glab.effects.parameters import (
    DemoScene,
    Function,
    Values,
    function_name,
    like_default,
    parameters_of,
    settings_of,
    source_of,
)
from glab.errors import GlabError, GlabValueError, SizeError
from glab.io import files

_DECLARED = (  # by three.js, at the top of every fragment shader
    "cameraPosition isOrthographic linearToOutputTexel luminance texture2D textureCube toneMapping "
    "toneMappingExposure viewMatrix"
)
# A render target of three.js can have only one of its layers drawn to at a time.
_THREE = replace(WEBGL2, max_targets=1, samples=True, reserved=frozenset(_DECLARED.split()))
_LARGEST_SIDE = 16384  # of a texture, on most GPUs
_PACKAGE = Path(__file__).parents[2]
_LIBRARIES = {_PACKAGE, Path(np.__file__).parent}
_HOSTS = {  # where `Pass` comes from
    "three": "three/addons/postprocessing/Pass.js",
    "pmndrs": "postprocessing",
}
_MEMBERS = {  # the names that a pass with each feature has for itself
    "three": "camera clear constructor convert depthTexture dispose enabled isPass needsSwap "
    "render renderToScreen scene setSize uniforms compileAsync",
    "pmndrs": "initialize isEnabled mainCamera mainScene name needsDepthBlit renderer rtt screen "
    "fullscreenMaterial needsDepthTexture setDepthTexture getDepthTexture setEnabled setRenderer",
    "depth": "needsDepthTexture setDepthTexture getDepthTexture",
    "mask": "selection",
    "normal": "normalTexture",
}
# The memory that an input's targets take, in float32 frames.
_FRAMES = {"depth": 0.75, "picture": 1, "normal": 1.25, "velocity": 1.25, "mask": 1.25}
_ADVICE = (
    "An export serves every size: write width // 4 for int(width / 4), glab.where for if, and "
    "glab's functions for min, max, math and NumPy. Crop or pad before reshaping into blocks."
)


def export_threejs(
    function: Function,
    path: str | os.PathLike[str],
    *,
    demo: bool | str | os.PathLike[str] = False,
    values: Mapping[str, object] | None = None,
    precision: str = "exact",
    host: str = "three",
) -> Path:
    """Write an effect as an ES module whose default export is a pass, and its types beside it.

    `host` is "three", for three.js's EffectComposer, or "pmndrs", for pmndrs/postprocessing's.

    The pass follows the composer to any size; a function that cannot is refused, naming the op.
    `values` replace the parameters' defaults, so `values=effect.values` ships what the sliders
    show. `demo=True` also writes a page beside it that needs no server; a path names the page.
    `precision="fast"` allows the sampler's filter, half floats and the driver's own functions.

    >>> import tempfile
    >>> def brighten(frame, gain=2.0):
    ...     return frame[..., :3] * gain
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     module = export_threejs(brighten, f"{folder}/brighten.js").read_text()
    BrightenPass: 1 pass, and 0 MB of textures at 1920×1080
    >>> "export default class BrightenPass extends Pass" in module
    True
    """
    destination = files.as_path(path)
    if not isinstance(host, str) or host not in _HOSTS:
        raise GlabValueError(f"host is 'three' or 'pmndrs', not {host!r}")
    parameters = parameters_of(function, values or ())
    given = {name: like_default(parameters[name], value) for name, value in (values or {}).items()}
    effect = _compile(function, given, with_precision(_THREE, precision))
    _check_names(effect, host)
    words = re.findall(r"[A-Za-z][A-Za-z0-9]*", function_name(function))
    name = ("".join(word[0].upper() + word[1:] for word in words) or "Effect") + "Pass"
    module, types = _module(function, name, effect, host)
    types_path = destination.with_suffix(".d.mts" if destination.suffix == ".mjs" else ".d.ts")
    written = {destination: module, types_path: types}
    if demo:
        page_path = destination.with_suffix(".html") if demo is True else files.as_path(demo)
        if page_path in written:
            raise GlabValueError(f"the module and its demo would both be {page_path}; name it .js")
        controls = {key: each for key, (each, _) in settings_of(function, given).items()}
        scene: DemoScene = {}
        if isinstance(values, Values):
            controls, scene = controls | {**values.controls}, values.scene()
        shown = _module(function, name, effect, "three")[0]  # the page has only that composer
        written[page_path] = page(name, shown, effect, controls.values(), scene)
    for file, content in written.items():
        files.write(file, content.encode())
    print(_report(name, effect))
    return destination


def _check_names(effect: FrameProgram, host: str) -> None:
    features = {"three", host, *(each.origin for each in effect.inputs)}
    members = {name for feature in features for name in _MEMBERS.get(feature, "").split()}
    for name in javascript.properties(effect):
        is_image = effect.kinds.get(name) in ("picture", "table")
        if name in members or name[0] == "_" or (is_image and name in ("frame", "result")):
            raise GlabValueError(f"a three.js pass has its own {name!r}; rename that parameter")


def _compile(function: Function, values: Mapping[str, object], target: Target) -> FrameProgram:
    try:
        effect = compile_effect(function, values=values, target=target)
    except Exception as error:
        reason, place = str(error), _place(error)
        if not isinstance(error, SizeError):
            compile_effect(function, (720, 1280), values, target)  # any other fault shows here too
            if not isinstance(error, GlabError):  # Python and NumPy fail in their own ways
                reason = f"the size is needed as a plain number ({type(error).__name__}: {error})"
        raise SizeError(f"{reason}{place}\n{_ADVICE}" if place else reason) from error
    verify(function, values, effect, target)
    return effect


def _report(name: str, effect: FrameProgram) -> str:
    """What the pass costs at 1080p, besides the composer's own targets."""
    program = effect.program.at(height=1080, width=1920)
    summary, result = program.summary(), program.slots[program.outputs[-1]]
    for pass_ in program.passes:
        slot = program.slots[pass_.writes]
        if max(slot.placement.texel_shape) > _LARGEST_SIDE:
            warnings.warn(
                f"at 1920×1080, {pass_.label} stores shape {slot.shape}, which few devices can; "
                "use fewer values for each pixel, or sum them with glab.fori_loop",
                RuntimeWarning,
                stacklevel=3,
            )
    # The last pass draws straight to the composer's target, unless its result must be kept.
    frames = 2.0 * effect.needs("result") - 1
    frames += sum(_FRAMES.get(each.origin, 0) for each in effect.images)
    state = sum(program.slots[slot].nbytes for slot, _ in effect.state.values())
    constants = sum(texels.nbytes for texels in effect.constants if texels is not None)
    megabytes = (summary.nbytes + frames * result.nbytes + constants + state) / 1e6
    passes = f"{summary.passes} pass{'es' * (summary.passes != 1)}"
    pictures = [each.name for each in effect.inputs if each.origin == "picture"]
    needs = "".join(
        f"; its {picture} is empty until you set it to a texture" for picture in pictures
    )
    return f"{name}: {passes}, and {megabytes:.0f} MB of textures at 1920×1080{needs}"


def _place(error: Exception) -> str:
    """The user's line at fault, and the function of glab's that it called."""
    calls = traceback.extract_tb(error.__traceback__)
    theirs = [
        i for i, call in enumerate(calls) if _LIBRARIES.isdisjoint(Path(call.filename).parents)
    ]
    if not theirs:
        return ""
    line, *inner = calls[theirs[-1] :]
    op = inner[0].name if inner and _PACKAGE in Path(inner[0].filename).parents else ""
    within = f"in {op}, " if op in FUNCTIONS else ""
    return f"\n{within}at line {line.lineno} of {line.name}: {line.line}"


def _module(function: Function, name: str, effect: FrameProgram, host: str) -> tuple[str, str]:
    """The JavaScript, and its declarations for TypeScript."""
    heading = [f"{name}, exported by glab. Change the Python and export again; do not edit this."]
    try:
        source = source_of(function)
        heading += ["", *(f"  {line}" for line in source.splitlines())]
    except (OSError, TypeError):  # typed at a prompt, or not a plain function
        pass
    fields, features = javascript.tables(effect)
    own = javascript.properties(effect)
    features |= {host} | ({"resets"} if "reset" not in own else set())
    reads_scene = not features.isdisjoint(OF_SCENES)
    example = ["scene", "camera"] * reads_scene
    example += [f"{key}: {own[key].value}" for key in list(effect.parameters)[:1]]
    fields |= {
        "heading": "\n".join(f"// {line}".rstrip() for line in heading),
        "name": name,
        "example": f"{{ {', '.join(example)} }}" if example else "",
        "distance": shared("distance.glsl"),
        "jitter": shared("jitter.js"),
        "surfaces": shared("surfaces.js"),
        "host": _HOSTS[host],
    }
    types = javascript.declarations(effect) | {
        "optional": "?" * (host != "three" or not reads_scene)
    }
    return filled("pass.js", features, **fields), filled(
        "declarations.txt", features, **fields | types
    )
