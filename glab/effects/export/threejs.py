"""`glab.export_threejs`: an effect as an EffectComposer pass, and a page that shows it."""

from __future__ import annotations

import base64
import inspect
import json
import os
import re
import textwrap
import traceback
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from glab.core.dispatch import FUNCTIONS
from glab.effects import scenes
from glab.effects.compiling import WEBGL2, FrameProgram, compile_effect
from glab.effects.export import javascript
from glab.effects.parameters import Function, function_name, like_default, parameters_of, slider
from glab.errors import GlabValueError, SizeError
from glab.io import files

_DECLARED = (  # by three.js, at the top of every fragment shader
    "cameraPosition isOrthographic linearToOutputTexel luminance texture2D textureCube toneMapping "
    "toneMappingExposure viewMatrix"
)
# A render target of three.js can have only one of its layers drawn to at a time.
_THREE = replace(WEBGL2, max_targets=1, samples=True, reserved=frozenset(_DECLARED.split()))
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
) -> Path:
    """Write an effect as an ES module whose default export is an EffectComposer pass.

    The pass follows the composer to any size; a function that cannot is refused, naming the op.
    `values` replace the parameters' defaults, so `values=effect.values` ships what the sliders
    show. `demo=True` also writes a page beside it that needs no server; a path names the page.

    >>> import tempfile
    >>> def brighten(frame, gain=2.0):
    ...     return frame[..., :3] * gain
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     module = export_threejs(brighten, f"{folder}/brighten.js").read_text()
    >>> "export default class BrightenPass extends Pass" in module
    True
    """
    destination = files.as_path(path)
    parameters = parameters_of(function, values or ())
    given = {name: like_default(parameters[name], value) for name, value in (values or {}).items()}
    effect = _compile(function, given)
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
    return destination


def _compile(function: Function, values: Mapping[str, object]) -> FrameProgram:
    try:
        return compile_effect(function, values=values, target=_THREE)
    except Exception as error:
        reason = str(error)
        if not isinstance(error, SizeError):
            # Python and NumPy fail in their own ways on a named size. Other faults show here too.
            compile_effect(function, (720, 1280), values, _THREE)
            reason = "the size is needed as a plain number"
        raise SizeError(f"{reason}{_place(error)}\n{_ADVICE}") from error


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
