"""`Effect`: a Python function, run by the browser on every frame of a source."""

from __future__ import annotations

import numbers
import textwrap
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import ipywidgets
import numpy as np
import pythreejs
import traitlets

from glab.compiler.summary import Summary
from glab.effects import description
from glab.effects.chains import Chain, Stage, Values
from glab.effects.checking import Comparison, compare, first_frame, needed
from glab.effects.compiling import WEBGL2, FrameProgram, compile_effect, with_precision
from glab.effects.marks import Marks, compile_with_marks
from glab.effects.parameters import (
    UNIFORMS,
    Control,
    Function,
    Hint,
    function_name,
    parameters_of,
    settings_of,
)
from glab.effects.trial import measured
from glab.errors import BrowserError, GlabTypeError, GlabValueError
from glab.views.sheets import Reply
from glab.widgets.live import LiveWidget, Read, Size
from glab.widgets.options import IMAGES, Link, interpret, is_followed
from glab.widgets.pixels import as_floats
from glab.widgets.sources import Picture, SourceLike, as_source

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _plain(values: Mapping[str, object], effect: Effect) -> dict[str, object]:
    """The values that the browser has controls for."""
    kinds = {name: each.kind for name, each in effect._controls.items()}
    return {name: value for name, value in values.items() if kinds.get(name) not in IMAGES}


class _LiveValues(Values):
    """`effect.values` itself, as against a copy. Changing an entry moves its control."""

    effect: Effect

    def update(self, *args: Any, **values: Any) -> None:
        self.effect.values = dict(*args, **values)
        super().update(self.effect.values)

    def __setitem__(self, name: str, value: object) -> None:
        self.update({name: value})

    def __ior__(self, other: Any) -> Any:
        self.update(other)
        return self


class Effect(LiveWidget):
    """Run `function(frame, ...)` in the browser, on every frame of a source.

    `source` is a `Scene`, `Canvas`, `Picture`, `Video`, `Camera` or `Effect`, a pythreejs
    `Renderer`, an image, a tensor, or the name of a built-in scene: "shapes", "columns" or "neon".
    For a name, `width=` and `height=` set the size. The frame is `(height, width, 4)`, in linear
    light, with the top row first. The function returns 4 channels, or 1 or 3 to keep the frame's
    alpha. A uint8 result is scaled to 0..1.

    The function is traced once, so whatever it reads from outside keeps its value until
    `refresh()`, and it cannot write to a tensor from outside. An `Effect` that is the source of
    several others is run for each of them, with a separate state.

    **Inputs.** A parameter with no default gets the input of the same name. An input is drawn only
    if the function asks for it.

    time, dt, frame_number: The time in seconds, the seconds since the last frame, and the frame's
        number, from 0.
    pointer, state: A `glab.shading.Pointer` and a `glab.shading.State`.
    previous: The last result, as `(height, width, 4)`. It is zeros at first, and after a resize.
    depth: The distance in front of the camera, as `(height, width)`. It is `camera.far` where
        nothing was drawn. This input and the ones below need a 3D scene.
    normal: The unit normal that the material shades with, in view space, as `(height, width, 3)`. A
        `ShaderMaterial` that moves vertices without three.js's chunks gets its triangles' normals.
    velocity: The rows and columns moved since the last frame, as `(height, width, 2)`. It follows
        objects, the camera, bones, morphs, instances, the `position` attribute and a vertex
        shader's uniforms. It does not follow the background, other attributes, a `UniformsGroup`,
        or a texture that a vertex shader reads.
    mask: 1 where a selected object or one of its children is visible, as `(height, width)`.
    base_color: The material's colour before lighting, with its map and vertex colours, as `(height,
        width, 3)`.
    roughness, metalness: The material's values, with their maps, as `(height, width)`. A material
        without them gives 1 and 0.
    camera, previous_camera: A `glab.shading.Camera`. In the first frame, the two are the same.
    light, shadow_map: A `glab.shading.Light`, and a `glab.shading.Texture` that has the light's
        depths, from 0 to 1, in its red channel.
    jitter: Asking for this shakes the camera by less than half a pixel. It is this frame's shift,
        in rows and columns.

    The inputs from `normal` to `metalness` are not antialiased, and are zero where nothing was
    drawn. A transparent material counts wherever it is visible. If it writes no depth, it counts
    only where it is more than half opaque, and never if it only adds or multiplies light. A
    material that glab cannot follow raises an error that names its object. pythreejs's colours are
    taken to be sRGB, and one effect cannot read both a pythreejs `Renderer` and a `Scene`.

    **Parameters.** Each number with a default gets a slider, and `glab.shading` has types for
    colours, vectors, matrices and images. Any other value is compiled in, and so is one that is
    named in `glab.fuse(function, static=...)`. Setting a string, a table or a texture compiles the
    effect again, which resets its state. As with `ipywidgets.interact`, a keyword gives a parameter
    its first value, a range `(low, high[, step])`, a list of strings to choose from, or a widget
    whose `value` it follows.

    **Traits.** You can pass these as keywords, or set them later.

    function: The effect. If a new one has an error, setting it raises, and the old one runs on.
    values: The parameters' values, as a dict. Assign to an entry, or assign a dict of the ones to
        change.
    precision: "exact", or "fast" for the GPU's own filtering and functions, and half floats.
    wipe: The fraction of the picture, on the left, that shows the source unchanged.
    view: The name of a mark, the index of a pass, or None for the result. A tensor that is not an
        image is shown as a grey matrix.
    selection: The objects in `mask`, by name or as pythreejs objects. None leaves it to the scene.
    light_source: The name of the light to read. None takes the first that casts a shadow, or else
        the first.
    playing: Whether the clock runs.

    `error` is the error that the widget is showing. An effect draws nothing while it is off screen
    or nothing changes, and recovers from a lost context. It frees its textures when it is closed,
    when the kernel stops, and three seconds after it was last displayed or captured. Of the effects
    that are captured but never displayed, the last eight keep their state.

    >>> def brighten(frame, gain=2.0):
    ...     return frame[..., :3] * gain
    >>> effect = Effect("shapes", brighten, gain=(0, 4))
    >>> effect.values = {"gain": 3}
    >>> effect.values
    {'gain': 3.0}
    """

    editable = LiveWidget.editable | {"values", "view", "wipe", "_presses"}

    function = traitlets.Any(help="Setting it swaps the effect in place.")
    precision = traitlets.Unicode("exact", help='"fast" is as in `glab.export_threejs`.')
    values = traitlets.Dict(help="The parameters' values, by name.").tag(sync=True, to_json=_plain)
    selection = traitlets.Any(help="The objects in `mask`, by name; None for the scene's.").tag(
        sync=True, **ipywidgets.widget_serialization
    )
    light_source = traitlets.Any(help="The light that is read, by name; None for the first.").tag(
        sync=True, **ipywidgets.widget_serialization
    )
    view = traitlets.Any(help="The mark, or the index of the pass, in view; or None.").tag(
        sync=True
    )
    wipe = traitlets.Float(0.5, min=0.0, max=1.0, help="The part left as it was.").tag(sync=True)

    _source = traitlets.Unicode().tag(sync=True)
    _pictures = traitlets.Dict().tag(sync=True)  # for each `Image` that is a source, its widget
    _effect = traitlets.Dict().tag(sync=True)
    _viewer = traitlets.Any().tag(sync=True)
    # Counts and not messages, so that a browser that has yet to start loses none.
    _presses = traitlets.Dict(traitlets.Int(), default_value={"resets": 0, "steps": 0}).tag(
        sync=True
    )

    def __init__(self, source: SourceLike, function: Function, **options: Any) -> None:
        names = parameters_of(function)
        traits = {k: v for k, v in options.items() if k not in names and self.has_trait(k)}
        size = {k: options[k] for k in ("width", "height") if k in options and k not in names}
        self._options = {k: v for k, v in options.items() if k not in traits | size}
        parameters_of(function, self._options)
        self._controls: dict[str, Control] = {}
        self._defaults: dict[str, object] = {}
        self._values: dict[str, object] = {}
        self._sources: dict[str, LiveWidget] = {}  # of the pictures
        self._followed: list[tuple[ipywidgets.Widget, Callable[[object], None], list[str]]] = []
        self._input = as_source(source, **size)
        self._owned = [self._input] * (self._input is not source)
        try:
            super().__init__(_kind="effect", _source=self._input._key)
            self.precision = traits.pop("precision", self.precision)
            self.function = function
            for name, value in traits.items():
                setattr(self, name, value)
        except BaseException:
            self.close()
            raise
        sides = ["_effect"] if isinstance(self._input, Effect) else ["width", "height"]
        self._follow(self._input, lambda _: self._resize(), sides)
        for name, option in self._options.items():
            if is_followed(option):
                link = Link(self, name, option)
                self._follow(option, link.pull, ["value"])
                self._follow(self, link.push, ["values"])

    @property
    def source(self) -> LiveWidget:
        return self._input

    @property
    def size(self) -> Size:
        return self._input.size

    @property
    def has_depth(self) -> bool:
        return self._input.has_depth

    @property
    def marks(self) -> list[str]:
        """The names that the function gave to `glab.shading.mark`. Set `view` to one to see it."""
        return [*self._marks.shapes] if self._marks else []

    def step(self, frames: int = 1) -> None:
        """Pause, and draw this many more frames, each a sixtieth of a second after the last."""
        if not isinstance(frames, numbers.Integral) or frames < 0:
            raise GlabValueError(f"frames is a whole number from 0, not {frames!r}")
        with self.hold_sync():
            self.playing = False
            self._presses = self._presses | {"steps": self._presses["steps"] + int(frames)}

    def reset(self) -> None:
        """Clear `state` and `previous`, so that the effect starts afresh on the next frame."""
        self._presses = {"resets": self._presses["resets"] + 1, "steps": 0}

    async def check(self, time: float | None = None, timeout: float = 30) -> Comparison:
        """Run one frame both in the browser and in Python, and compare the results.

        In a notebook, write `(await effect.check()).largest_difference`. The comparison also has
        the `index` of that difference, the `inputs` that both sides were given, their results as
        `browser` and `kernel`, and `state_differences`. An integer overflow in that frame raises.
        """
        compiled, function, values = self._compiled, self.function, self._given | self._values
        reads = [Read(slot, lanes=[*range(n)], size=size) for slot, n, size in needed(compiled)]
        about, arrays = await self._fetch([*reads, Read("output")], self.size, time, timeout)
        given = about.get("numbers", {})
        names = {key.split(".")[0] for key in compiled.scalars} - {*compiled.textures}
        if compiled is not self._compiled or names - {*given}:
            raise BrowserError("the effect changed while it was being checked; try again")
        given |= {name: self._controls[name].checked(given[name]) for name in compiled.parameters}
        return compare(function, compiled, values, given, arrays)

    def summary(self) -> Summary:
        """A table of the passes that draw one frame, at the effect's size and present values.

        It leaves out the source, and the renders of the scene that give inputs such as `depth`.
        If the function returns no alpha, the last pass also lists the ops that copy the frame's.
        A `glab.kernel`'s fetches are counted by running the effect on a frame of noise.

        >>> Effect("shapes", lambda frame, depth: frame / depth[..., None]).summary().passes
        1
        """
        effect = self._compile_at(self.size)
        if not effect.program.has_kernels:
            return effect.program.summary()
        return replace(measured(effect, *self.size).summary(), counted_on="a frame of noise")

    def refresh(self) -> None:
        """Trace the function again, so that it sees the present values of what it reads outside."""
        self._swap(traitlets.Bunch(value=self.function))

    def figure(self) -> Figure:
        """The frame before and after the effect, as a matplotlib figure.

        For a `Picture` it is computed now. For other sources, it shows the frames last captured.
        """
        from glab.plot.frames import frames_figure

        before, after = self._input._still, self._still
        if isinstance(self._input, Picture) and not self._sources:
            picture, values = as_floats(self._input.image), self._given | self.values
            before, after = first_frame(self.function, values, picture, self._input.linear)
        frames = {"source": before} if before is not None else {}
        return frames_figure(frames | {self._effect["name"]: after}, self.size)

    def close(self) -> None:
        """Free the effect's GL objects, and the sources that it made."""
        for widget, handler, names in self.__dict__.pop("_followed", ()):
            widget.unobserve(handler, names)
        super().close()
        for source in self.__dict__.pop("_owned", ()):
            source.close()

    @traitlets.validate("function")
    def _swap(self, proposal: traitlets.Bunch) -> object:
        """A faulty function is refused and its error shown, while the old one runs on."""
        try:
            self._reinstall(proposal.value)
        except Exception as error:
            self._error = f"{type(error).__name__}: {error}"
            raise
        return proposal.value

    @traitlets.validate("precision")
    def _change_precision(self, proposal: traitlets.Bunch) -> object:
        with_precision(WEBGL2, proposal.value)
        if self.function is not None:
            self._reinstall(self.function, proposal.value)
        return proposal.value

    def _reinstall(self, function: Function, precision: str = "") -> None:
        parameters = parameters_of(function)
        given: dict[str, object] = {}
        hints: dict[str, Hint] = {}
        for name in self._options.keys() & parameters.keys():
            given[name], hints[name] = interpret(self._options[name], parameters[name])
        settings = settings_of(function, given, hints)
        for name in hints.keys() - settings.keys():
            if hints[name].bounds and not is_followed(self._options[name]):
                raise GlabValueError(f"{name} is compiled in, so it takes a value and no slider")
        controls = {name: each for name, (each, _) in settings.items()}
        defaults = {name: each.checked(value) for name, (each, value) in settings.items()}
        values = dict(defaults)
        for name in defaults.keys() & self._values.keys():
            # A control stays where it was put, unless its default has been edited.
            was, old = self._controls[name], self._defaults[name]
            alike = was.kind == controls[name].kind and was.choices == controls[name].choices
            if alike and _same(old, defaults[name]):
                values[name] = self._values[name]
        with self.hold_sync():
            self._install(function, precision or self.precision, given, controls, values)
            self._defaults, self.values = defaults, values

    def _install(
        self,
        function: Function,
        precision: str,
        given: dict[str, object],
        controls: dict[str, Control],
        values: dict[str, object],
    ) -> None:
        """Compile, and only if that works, take it all on."""
        target = with_precision(WEBGL2, precision)
        compiled, marks = compile_with_marks(
            partial(compile_effect, function, self.size, given | values, target, controls)
        )
        asked = [each.name for each in compiled.inputs if each.of_scene]
        if asked and not self.has_depth:
            raise GlabValueError(f"the effect asks for {asked[0]}, which only a 3D scene has")
        self._show_pictures({k: v for k, v in values.items() if controls[k].kind == "picture"})
        self._compiled, self._given, self._still = compiled, given, None
        self._controls, self._values = controls, values
        self._title = function_name(function)
        self._effect, self._marks = self._describe(compiled, marks), marks
        self._error, self.view = "", self.view if self.view in self.marks else None

    def _show_pictures(self, pictures: dict[str, object]) -> None:
        sources = {}
        for name, value in pictures.items():
            if name in self._sources and _same(value, self._values[name]):
                sources[name] = self._sources[name]
            elif value is not None:
                sources[name] = as_source(value)
                self._owned += [sources[name]] * (sources[name] is not value)
                if self in sources[name]._depends_on():
                    raise GlabValueError(f"{name} is made from this effect; ask for `previous`")
        self._sources, self._pictures = sources, {k: v._key for k, v in sources.items()}
        for unused in {*self._owned} - {self._input, *sources.values()}:
            self._owned.remove(unused)
            unused.close()

    def _describe(self, compiled: FrameProgram, marks: Marks | None = None) -> dict[str, Any]:
        return description.describe(self._title, compiled, self._controls.values(), marks)

    def _compile_at(self, size: Size) -> FrameProgram:
        target = with_precision(WEBGL2, self.precision)
        values = self._given | self._values
        return compile_effect(self.function, size, values, target, self._controls)

    def _compiled_for(self, size: Size) -> dict[str, Any]:
        own = self._describe(self._compile_at(size))
        return self._input._compiled_for(size) | {self._key: own}

    def _chain(self) -> Chain:
        stages, scene = self._input._chain()
        needs, light = self._compiled.needs, getattr(self.light_source, "name", self.light_source)
        names = self.selection and [getattr(each, "name", each) for each in self.selection]
        if (needs("mask") and scene.setdefault("selection", names) != names) or (
            (needs("light") or needs("shadow_map")) and scene.setdefault("light", light) != light
        ):
            raise GlabValueError(
                "a pass has one selection and one light, and two effects of this chain differ in "
                "that. Export each alone: export_threejs(e.function, path, values=dict(e.values))"
            )
        now = self._describe(self._compile_at(self.size))
        if any(now[part] != self._effect[part] for part in ("program", "constants")):
            warnings.warn(
                f"what {self._title} reads from outside has changed since its snapshot, and the "
                "export takes it as it is now; effect.refresh() shows that",
                RuntimeWarning,
                stacklevel=2,
            )
        own = Stage(self.function, self._given | self._values, self._controls, self.precision)
        return Chain((*stages, own), scene)

    def _depends_on(self) -> Iterator[ipywidgets.Widget]:
        if self._effect and (self._effect["height"], self._effect["width"]) != self.size:
            raise GlabValueError(f"the effect cannot run at its source's new size. {self._error}")
        for source in self._input, *self._sources.values():
            yield from source._depends_on()
        yield self

    def _resize(self) -> None:
        if (self._effect["height"], self._effect["width"]) != self.size:
            self._retry()

    def _retry(self) -> None:
        try:
            self._reinstall(self.function)
        except Exception as error:  # what has changed stands, so there is nobody to raise to
            self._error = f"{type(error).__name__}: {error}"

    @traitlets.validate("values")
    def _check_values(self, proposal: traitlets.Bunch) -> Values:
        controls = self._controls
        if unknown := [name for name in proposal.value if name not in controls]:
            raise GlabValueError(f"there is no slider {unknown[0]!r}; there are {[*controls]}")
        merged = self._values | proposal.value  # during a sync, `values` is already the proposal
        values = {name: each.checked(merged[name]) for name, each in controls.items()}
        changed = {controls[k].kind for k in values if not _same(values[k], self._values[k])}
        limits = self._compiled.limits.items()  # past these, a loop needs more than one draw
        if changed - {*UNIFORMS, "picture"} or any(not a <= values[k] <= b for k, (a, b) in limits):
            with self.hold_sync():
                self._install(self.function, self.precision, self._given, controls, values)
        elif "picture" in changed:
            self._show_pictures({k: v for k, v in values.items() if controls[k].kind == "picture"})
        self._values = values
        return _LiveValues(values, self)

    @traitlets.validate("selection")
    def _check_selection(self, proposal: traitlets.Bunch) -> list[object] | None:
        kinds, value = str | pythreejs.Object3D, proposal.value
        objects = [*value] if isinstance(value, list | tuple | set) else [value]
        if value is not None and not all(isinstance(each, kinds) for each in objects):
            raise GlabTypeError(f"selection is a list of names or pythreejs objects, not {value!r}")
        return None if value is None else objects

    @traitlets.validate("light_source")
    def _check_light(self, proposal: traitlets.Bunch) -> object:
        if not isinstance(proposal.value, str | pythreejs.Light | None):
            raise GlabTypeError(
                f"light_source is a name or a pythreejs light, not {proposal.value!r}"
            )
        return proposal.value

    @traitlets.validate("view")
    def _check_view(self, proposal: traitlets.Bunch) -> int | str | None:
        index, count = proposal.value, len(self._compiled.program.passes)
        if isinstance(index, str):
            if index not in self.marks:
                raise GlabValueError(f"there is no mark {index!r}; there are {self.marks}")
            return index
        if index is not None and not (
            isinstance(index, numbers.Integral) and 0 <= int(index) < count
        ):
            raise GlabValueError(f"view is None or a pass from 0 to {count - 1}, not {index!r}")
        return None if index is None else int(index)

    @traitlets.observe("view")
    def _show_pass(self, _: object) -> None:
        is_pass = isinstance(self.view, int)
        self._viewer = description.viewer(self._compiled, self.view) if is_pass else None

    def answer(self, name: str, request: dict[str, Any]) -> Reply | None:
        passes = self._compiled.program.passes
        if name != "wgsl" or request.get("pass") not in range(len(passes)):
            return None
        try:
            return {"wgsl": passes[request["pass"]].wgsl}, []
        except GlabValueError as error:  # a kernel that cannot be translated
            return {"wgsl": textwrap.indent(textwrap.fill(str(error), 50), "// ")}, []

    def set_state(self, sync_data: dict[str, Any]) -> None:
        """The browser has no say in an image, which may name a file."""
        if isinstance(values := sync_data.get("values"), dict):
            sync_data = sync_data | {"values": _plain(values, self)}
        super().set_state(sync_data)

    def _follow(
        self, widget: ipywidgets.Widget, handler: Callable[[object], None], names: list[str]
    ) -> None:
        widget.observe(handler, names)
        self._followed.append((widget, handler, names))


def _same(a: object, b: object) -> bool:
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        return np.array_equal(a, b, equal_nan=True)
    return a is b or (isinstance(a, int | float | str | tuple) and type(a) is type(b) and a == b)
