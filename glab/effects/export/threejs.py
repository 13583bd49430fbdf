"""`glab.export_threejs`: an effect as a pass or a node for three.js, and a page that shows it."""

from __future__ import annotations

import os
import re
import traceback
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from glab.compiler import Target
from glab.core.dispatch import FUNCTIONS
from glab.effects.chains import Chain, Live, Stage, Values, chain_of
from glab.effects.compiling import FrameProgram, compile_effect, with_precision
from glab.effects.export.composer import PMNDRS, THREE
from glab.effects.export.demo import page
from glab.effects.export.hosts import Host
from glab.effects.export.merging import can_merge
from glab.effects.export.node import WEBGPU
from glab.effects.export.properties import effect_name, options_of, properties
from glab.effects.export.report import kernels_report, report
from glab.effects.export.suppliers import needs_of
from glab.effects.export.verifying import verify
from glab.effects.parameters import (
    ARRAYS,
    Function,
    function_name,
    parameters_of,
    settings_of,
    source_of,
)
from glab.errors import GlabError, GlabValueError, SizeError
from glab.io import files

HOSTS = {host.name: host for host in (THREE, PMNDRS, WEBGPU)}
_MOST_EMBEDDED = 1 << 16  # texels in a default: a 256x256 image, or a colour table of 40 a side
_PACKAGE = Path(__file__).parents[2]
_LIBRARIES = {_PACKAGE, Path(np.__file__).parent}
_ADVICE = (
    "An export serves every size: write width // 4 for int(width / 4), glab.where for if, and "
    "glab's functions for min, max, math and NumPy. Crop or pad before reshaping into blocks."
)


class _Default(str):
    """Tells a default from the same word when it is passed."""


_ITS_OWN = _Default("exact")


def export_threejs(
    function: Function | Live,
    path: str | os.PathLike[str],
    *,
    demo: bool | str | os.PathLike[str] = False,
    values: Mapping[str, object] | None = None,
    precision: str = _ITS_OWN,
    host: str = "three",
) -> Path:
    """Write an effect as an ES module for three.js, with its TypeScript types beside it.

    function: A function of a frame, or a `glab.widgets.Effect`, which brings its values, ranges,
        precision and scene, and every effect before it in its chain. If two effects in a chain have
        a parameter of the same name, the earlier one gets its function's name in front, as in
        `bloom_sigma`.
    demo: True also writes a page that contains three.js and needs no server, and a path names that
        page. It shows the effect's `Scene` or `Picture`, or else a built-in scene. It leaves a
        second source empty, and uses three.js's composer in place of pmndrs's.
    values: New defaults for the parameters. A choice among strings is compiled in.
    precision: "exact", or "fast" for the GPU's own filtering and functions, and half floats.
    host: "three" for three.js's `EffectComposer`, "pmndrs" for pmndrs/postprocessing, or "webgpu"
        for a node of `WebGPURenderer`.

    The export works at any size, and a function that cannot raises `SizeError`. glab also runs the
    export and the live effect on a small frame, and refuses if they differ. Either every file is
    written, or none is. The module starts with your Python, as a comment, and holds only the code
    that the effect needs.

    **Setting a pass's parameters.** A `Color`, `Vector` or `Matrix` is three.js's class of that
    kind: change it in place, or assign another, or an array. An `Image` takes a `Texture`, upright
    as on a mesh, or a `Data3DTexture` for a table of three axes. It is resampled on each frame, and
    `null` restores the exported table. A `Texture` or a `CubeMap` takes a texture of any size. A
    cube map, or a texture whose mip levels are read, is copied to floats whenever it changes, which
    takes 32 bytes a texel with levels.

    A table or a texture is embedded in the module, unless it is a default of more than 65,536
    texels that are not all alike. The pass then throws until you set it. To embed it anyway, name
    it in `values`.

    **A pass's inputs.** `pass.time` advances by the composer's delta, and can be set. To control
    the pointer yourself, pass `pointer: { x, y, pressed }`, with `x` and `y` as fractions of the
    canvas from its top left. `normalTexture`, such as a `NormalPass`'s, saves drawing the normals,
    but has that pass's background where nothing was drawn. `jitter` changes the camera's
    `projectionMatrix` between frames, so it is 0 if you rebuild that matrix on every frame.

    To draw normals and the like, the pass wraps `renderer.renderBufferDirect` for one render, and
    calls each material's `onBeforeCompile` again. Those shaders are compiled on the first frame,
    not by `compileAsync`. The pass also reads back one pixel, once, to learn whether the driver
    reorders float arithmetic.

    **Merging in pmndrs.** A merged effect has the same options and properties as the pass. If it
    reads other pixels, it is marked as a convolution, and an `EffectPass` allows only one of those.
    pmndrs moves it to the front, as it does an effect that reads depth. An effect is not merged if
    it reads `previous`, `velocity` or `jitter`, or is too heavy for one draw at 4K.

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
    if not isinstance(host, str) or host not in HOSTS:
        raise GlabValueError(f"host is 'three', 'pmndrs' or 'webgpu', not {host!r}")
    into, chain = HOSTS[host], chain_of(function, values)
    whole = chain.joined(values or {})
    target = with_precision(into.target, whole.precision if precision is _ITS_OWN else precision)
    effect = _compile(whole, target)
    _check_names(effect, into)
    into = into._replace(merges=into.merges and can_merge(effect))
    named = () if isinstance(values, Values) else values or ()
    shipped = effect.without([name for name in _placeholders(whole) if name not in named])
    words = re.findall(r"[A-Za-z][A-Za-z0-9]*", function_name(whole.function))
    name = ("".join(word[0].upper() + word[1:] for word in words) or "Effect") + into.kind
    module, types = _module(chain, name, shipped, into), into.declarations(name, effect, into)
    types_path = destination.with_suffix(".d.mts" if destination.suffix == ".mjs" else ".d.ts")
    written = {destination: module, types_path: types}
    if demo:
        page_path = destination.with_suffix(".html") if demo is True else files.as_path(demo)
        if page_path in written:
            raise GlabValueError(f"the module and its demo would both be {page_path}; name it .js")
        settings = settings_of(whole.function, whole.values)
        controls = [whole.controls.get(key, each) for key, (each, _) in settings.items()]
        code = _module(chain, name, effect, HOSTS[into.demo])
        written[page_path] = page(name, code, into.demo, effect, controls, chain.scene)
    more = kernels_report(effect) + f"; an EffectPass can merge {effect_name(name)}" * into.merges
    files.write_all({file: content.encode() for file, content in written.items()})
    print(report(name, shipped, into) + more)
    return destination


def _check_names(effect: FrameProgram, host: Host) -> None:
    members = {name for needs in needs_of(effect, host).values() for name in needs.members}
    members |= {option.name for option in options_of(effect, host)}
    for name in properties(effect):
        if name in members or name[0] == "_" or re.fullmatch(host.members, name):
            kind = host.kind.lower()
            raise GlabValueError(f"a three.js {kind} has its own {name!r}; rename that parameter")


def _placeholders(stage: Stage) -> list[str]:
    """The tables and textures that still have their defaults, where those are none, or large."""
    found, parameters = [], parameters_of(stage.function)
    for name, (control, array) in settings_of(stage.function, stage.values).items():
        default = parameters[name].default
        default = None if default is parameters[name].empty else default
        if control.kind in ARRAYS and np.array_equal(control.checked(default), array, True):
            texels = array.reshape(-1, array.shape[-1] if array.ndim > 2 else 1)
            is_large = len(texels) > _MOST_EMBEDDED and (texels != texels[0]).any()
            found += [name] * bool(default is None or is_large)
    return found


def _compile(stage: Stage, target: Target) -> FrameProgram:
    function, values = stage.function, stage.values
    try:
        effect = compile_effect(function, None, values, target, stage.controls)
    except Exception as error:
        reason, place = str(error), _place(error)
        if not isinstance(error, SizeError):
            compile_effect(function, (720, 1280), values, target)  # any other fault shows here too
            if not isinstance(error, GlabError):  # Python and NumPy fail in their own ways
                reason = f"the size is needed as a plain number ({type(error).__name__}: {error})"
        raise SizeError(f"{reason}{place}\n{_ADVICE}" if place else reason) from error
    verify(function, values, effect, target)
    return effect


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


def _module(chain: Chain, name: str, effect: FrameProgram, host: Host) -> str:
    """The JavaScript, under a comment that quotes the Python."""
    heading = [f"{name}, exported by glab. Change the Python and export again; do not edit this."]
    for stage in chain.stages:
        with suppress(OSError, TypeError):  # typed at a prompt, or not a plain function
            heading += ["", *(f"  {line}" for line in source_of(stage.function).splitlines())]
    comment = "".join(f"// {line}".rstrip() + "\n" for line in heading)
    return comment + host.module(name, effect, host)
