"""`glab.export_threejs`: an effect as an EffectComposer pass, and a page that shows it."""

from __future__ import annotations

import base64
import inspect
import json
import os
import re
import textwrap
import traceback
import warnings
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from glab.compiler import Target
from glab.core.dispatch import FUNCTIONS
from glab.effects import scenes
from glab.effects.compiling import WEBGL2, FrameProgram, compile_effect, with_precision
from glab.effects.export import javascript
from glab.effects.export.verifying import verify
from glab.effects.parameters import Function, function_name, like_default, parameters_of, slider
from glab.errors import GlabError, GlabValueError, SizeError
from glab.io import files

_DECLARED = (  # by three.js, at the top of every fragment shader
    "cameraPosition isOrthographic linearToOutputTexel luminance texture2D textureCube toneMapping "
    "toneMappingExposure viewMatrix"
)
# A render target of three.js can have only one of its layers drawn to at a time.
_THREE = replace(WEBGL2, max_targets=1, samples=True, reserved=frozenset(_DECLARED.split()))
_LARGEST_SIDE = 16384  # of a texture, on most GPUs
_FOLDER = Path(__file__).parent
_PACKAGE = Path(__file__).parents[2]
_LIBRARIES = {_PACKAGE, Path(np.__file__).parent}
_BUNDLE = _PACKAGE / "widgets" / "static" / "runtime.js"
_ADDONS = ["controls/OrbitControls"]
_ADDONS += [f"postprocessing/{n}" for n in ("EffectComposer", "OutputPass", "Pass", "RenderPass")]
_MEMBERS = re.compile(
    r"camera|clear|constructor|convert|depthTexture|dispose|enabled|isPass|needsSwap|render|"
    r"renderToScreen|scene|setSize|uniforms|_\w*"
)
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
) -> Path:
    """Write an effect as an ES module whose default export is an EffectComposer pass.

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
    parameters = parameters_of(function, values or ())
    given = {name: like_default(parameters[name], value) for name, value in (values or {}).items()}
    effect = _compile(function, given, with_precision(_THREE, precision))
    if taken := [name for name in effect.scalars if _MEMBERS.fullmatch(name)]:
        raise GlabValueError(f"a three.js pass has its own {taken[0]!r}; rename that parameter")
    words = re.findall(r"[A-Za-z][A-Za-z0-9]*", function_name(function))
    name = ("".join(word[0].upper() + word[1:] for word in words) or "Effect") + "Pass"
    written = {destination: _module(function, name, effect)}
    if demo:
        page = destination.with_suffix(".html") if demo is True else files.as_path(demo)
        if page == destination:
            raise GlabValueError(f"the module and its demo would both be {page}; name it .js")
        sliders = [
            asdict(slider(key, value, parameters[key].annotation))
            for key, value in effect.parameters.items()
            if np.isfinite(value)
        ]
        scene = scenes.snippet("columns" if effect.needs("depth") else "shapes")
        written[page] = _filled(
            "demo.html",
            name=name,
            imports=_import_map(written[destination]),
            sliders=json.dumps(sliders),
            scene=textwrap.indent(scene.rstrip(), "  "),
        )
    for file, content in written.items():
        files.write(file, content.encode())
    print(_report(name, effect))
    return destination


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
    summary, result = program.summary(), program.slots[program.outputs[0]]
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
    frames = 2 * effect.needs("result") + 0.75 * effect.needs("depth") - 1
    constants = sum(texels.nbytes for texels in effect.constants if texels is not None)
    megabytes = (summary.nbytes + frames * result.nbytes + constants) / 1e6
    passes = f"{summary.passes} pass{'es' * (summary.passes != 1)}"
    return f"{name}: {passes}, and {megabytes:.0f} MB of textures at 1920×1080"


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


def _module(function: Function, name: str, effect: FrameProgram) -> str:
    heading = [f"{name}, exported by glab. Change the Python and export again; do not edit this."]
    try:
        source = textwrap.dedent(inspect.getsource(function))
        heading += ["", *(f"  {line}" for line in source.splitlines())]
    except (OSError, TypeError):  # typed at a prompt, or not a plain function
        pass
    first = list(effect.parameters.items())[:1]
    example = ["scene", "camera"] * effect.needs("depth")
    example += [f"{key}: {javascript.literal(value)}" for key, value in first]
    return _filled(
        "pass.js",
        heading="\n//".join(f" {line}".rstrip() for line in heading).lstrip(),
        name=name,
        example=f"{{ {', '.join(example)} }}" if example else "",
        distance=(_FOLDER.parent / "distance.glsl").read_text("utf-8").rstrip(),
        **javascript.tables(effect),
    )


def _filled(file: str, /, **fields: str) -> str:
    """A template, with each `$field` replaced. JavaScript's own `${...}` is left alone."""
    return re.sub(
        r"\$([a-z]+)", lambda found: fields[found[1]], (_FOLDER / file).read_text("utf-8")
    )


def _import_map(module: str) -> str:
    def url(code: bytes) -> str:
        return "data:text/javascript;base64," + base64.b64encode(code).decode()

    with files.naming(_BUNDLE):
        three = _BUNDLE.read_bytes()  # it exports three.js and these addons
    imports = {f"three/addons/{name}.js": url(b'export * from "three"') for name in _ADDONS}
    return json.dumps({"imports": imports | {"effect": url(module.encode()), "three": url(three)}})
