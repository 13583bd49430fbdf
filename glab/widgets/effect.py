"""`Effect`: a Python function, run by the browser on every frame of a source."""

from __future__ import annotations

import inspect
import numbers
from collections.abc import Callable, Iterator
from typing import Any

import ipywidgets
import traitlets
from matplotlib.figure import Figure

from glab.core.scalars import is_uniform
from glab.effects import description
from glab.effects.checking import Comparison, compare, first_frame
from glab.effects.compiling import WEBGL2, FrameProgram, compile_effect, with_precision
from glab.effects.parameters import (
    Bounds,
    Function,
    Number,
    Slider,
    function_name,
    like_default,
    parameters_of,
    slider,
    within,
)
from glab.errors import BrowserError, GlabValueError
from glab.ops import asarray
from glab.plot.frames import frames_figure
from glab.widgets.live import FrameSource, LiveWidget, Read, Size
from glab.widgets.pixels import as_floats
from glab.widgets.sources import Picture, as_source


class Effect(LiveWidget):
    """Run `function(frame, ...)` on every frame of a source, in the browser, with no readback.

    `source` is a `Scene`, `Canvas` or `Picture`, a pythreejs `Renderer`, a built-in scene's name,
    an image or a tensor. The frame is `(height, width, 4)` in linear light, top row first, and the
    function returns 1, 3 or 4 channels. Parameters named `depth`, `time` and `previous` get those.

    Each other number with a default gets a slider. As with `interact`, a keyword here gives its
    first value, its range as `(low, high[, step])`, or a widget to follow.

    An effect is a snapshot: all else that the function reads is kept as it was, until `refresh()`.

    >>> def brighten(frame, gain=2.0):
    ...     return frame[..., :3] * gain
    >>> effect = Effect("shapes", brighten, gain=(0, 4))
    >>> effect.values = {"gain": 3}
    >>> effect.values
    {'gain': 3.0}
    """

    editable = LiveWidget.editable | {"values", "view", "wipe"}

    function = traitlets.Any(help="Setting it swaps the effect in place.")
    precision = traitlets.Unicode("exact", help='"fast" is as in `glab.export_threejs`.')
    values = traitlets.Dict(help="The sliders' values; those left out stay.").tag(sync=True)
    view = traitlets.Any(help="The index of the pass shown; None for the result.").tag(sync=True)
    wipe = traitlets.Float(0.5, min=0.0, max=1.0, help="The share left as it was.").tag(sync=True)

    _source = traitlets.Unicode().tag(sync=True)
    _effect = traitlets.Dict().tag(sync=True)
    _viewer = traitlets.Any().tag(sync=True)

    def __init__(self, source: Any, function: Function, **options: Any) -> None:
        names = parameters_of(function)
        traits = {k: v for k, v in options.items() if k not in names and self.has_trait(k)}
        self._options = {k: v for k, v in options.items() if k not in traits}
        parameters_of(function, self._options)
        self._sliders: dict[str, Slider] = {}
        self._defaults: dict[str, Number] = {}
        self._values: dict[str, Number] = {}
        self._followed: list[
            tuple[ipywidgets.Widget, Callable[[object], None], str | list[str]]
        ] = []
        self._input = as_source(source)
        self._owns_input = self._input is not source
        try:
            super().__init__(_kind="effect", _source=self._input._key)
            self.precision = traits.pop("precision", self.precision)
            self.function = function
            for name, value in traits.items():
                setattr(self, name, value)
        except BaseException:
            self.close()
            raise
        self._follow(self._input, lambda _: self._resize(), ["width", "height"])
        for name, option in self._options.items():
            if isinstance(option, ipywidgets.ValueWidget):
                self._link(name, option)

    @property
    def source(self) -> FrameSource:
        return self._input

    @property
    def size(self) -> Size:
        return self._input.size

    @property
    def has_depth(self) -> bool:
        return self._input.has_depth

    async def check(self, time: float | None = None, timeout: float = 30) -> Comparison:
        """Put one frame through the browser and the kernel, and find the largest difference.

        In a notebook: `(await effect.check()).largest_difference`.
        """
        function, given, compiled, sliders = (
            self.function,
            self._given,
            self._compiled,
            self._sliders,
        )
        reads = [Read(each.origin, lanes=[*range(each.channels)]) for each in compiled.images]
        about, images = await self._fetch([*reads, Read("output")], self.size, time, timeout)
        *arrays, browser = images
        inputs: dict[str, object] = {
            each.name: asarray(array[each.index])
            for each, array in zip(compiled.images, arrays, strict=True)
        }
        match about:
            case {"time": int(now) | float(now), "values": dict(values)} if (
                values.keys() == sliders.keys() and function is self.function
            ):
                inputs |= {name: sliders[name].checked(value) for name, value in values.items()}
                inputs |= {
                    each.name: float(now) for each in compiled.inputs if each.origin == "clock"
                }
            case _:
                raise BrowserError("the effect changed while it was being checked; try again")
        return compare(function, given, inputs, browser)

    def refresh(self) -> None:
        """Take a new snapshot of the function, with all that it reads from outside as it is now."""
        self._swap(traitlets.Bunch(value=self.function))

    def figure(self) -> Figure:
        """Before and after. The kernel can draw a picture's; a scene's are the last captured."""
        before, after = self._input._still, self._still
        if isinstance(self._input, Picture):
            picture, values = as_floats(self._input.image), self._given | self.values
            before, after = first_frame(self.function, values, picture, self._input.linear)
        frames = {"source": before} if before is not None else {}
        return frames_figure(frames | {self._effect["name"]: after}, self.size)

    def close(self) -> None:
        """Free the effect's GL objects, and its source too if the effect made it."""
        for widget, handler, names in self.__dict__.pop("_followed", ()):
            widget.unobserve(handler, names)
        super().close()
        if self.__dict__.pop("_owns_input", False):
            self._input.close()

    @traitlets.validate("function")
    def _swap(self, proposal: traitlets.Bunch) -> Any:
        """A faulty function is refused and its error shown, while the old one runs on."""
        try:
            self._install(proposal.value)
        except Exception as error:
            self._error = f"{type(error).__name__}: {error}"
            raise
        return proposal.value

    @traitlets.validate("precision")
    def _change_precision(self, proposal: traitlets.Bunch) -> object:
        with_precision(WEBGL2, proposal.value)
        if self.function is not None:
            self._install(self.function, proposal.value)
        return proposal.value

    def _install(self, function: Function, precision: str = "") -> None:
        parameters = parameters_of(function)
        given, bounds = {}, {}
        for name in self._options.keys() & parameters.keys():
            given[name], bounds[name] = _interpret(self._options[name], parameters[name])
        compiled = compile_effect(
            function, self.size, given, with_precision(WEBGL2, precision or self.precision)
        )
        if compiled.needs("depth") and not self.has_depth:
            raise GlabValueError("the effect asks for depth, which only a 3D scene has")
        defaults = compiled.parameters
        if ranged := [name for name in bounds if bounds[name] and name not in defaults]:
            raise GlabValueError(f"{ranged[0]} is compiled in, so it takes a value and no slider")
        sliders = {
            name: slider(name, value, parameters[name].annotation, bounds.get(name))
            for name, value in defaults.items()
        }
        # A slider stays where it was put, unless its default has been edited.
        kept = {k: v for k, v in self._values.items() if self._defaults[k] == defaults.get(k)}
        values = {name: sliders[name].checked(value) for name, value in defaults.items()}
        values |= {name: type(values[name])(value) for name, value in kept.items()}
        self._compiled, self._given, self._still = compiled, given, None
        self._sliders, self._defaults = sliders, defaults
        with self.hold_sync():
            self._effect = self._describe(function, compiled)
            self._error, self.view, self.values = "", None, values

    def _describe(self, function: Function, compiled: FrameProgram) -> dict[str, Any]:
        return description.describe(function_name(function), compiled, self._sliders.values())

    def _compiled_for(self, size: Size) -> dict[str, Any]:
        target = with_precision(WEBGL2, self.precision)
        return self._describe(
            self.function, compile_effect(self.function, size, self._given, target)
        )

    def _depends_on(self) -> Iterator[ipywidgets.Widget]:
        if (self._effect["height"], self._effect["width"]) != self.size:
            raise GlabValueError(f"the effect cannot run at its source's new size. {self._error}")
        yield from self._input._depends_on()
        yield self

    def _resize(self) -> None:
        try:
            self._install(self.function)
        except Exception as error:  # the source's new size stands, so there is nobody to raise to
            self._error = f"{type(error).__name__}: {error}"

    @traitlets.validate("values")
    def _check_values(self, proposal: traitlets.Bunch) -> dict[str, Any]:
        if unknown := [name for name in proposal.value if name not in self._sliders]:
            raise GlabValueError(f"there is no slider {unknown[0]!r}; there are {[*self._sliders]}")
        merged = self._values | proposal.value  # during a sync, `values` is already the proposal
        self._values = {name: each.checked(merged[name]) for name, each in self._sliders.items()}
        return dict(self._values)

    @traitlets.validate("view")
    def _check_view(self, proposal: traitlets.Bunch) -> int | None:
        index, count = proposal.value, len(self._compiled.program.passes)
        if index is not None and not (
            isinstance(index, numbers.Integral) and 0 <= int(index) < count
        ):
            raise GlabValueError(f"view is None or a pass from 0 to {count - 1}, not {index!r}")
        return None if index is None else int(index)

    @traitlets.observe("view")
    def _show_pass(self, _: object) -> None:
        self._viewer = None if self.view is None else description.viewer(self._compiled, self.view)

    def _follow(
        self, widget: ipywidgets.Widget, handler: Callable[[object], None], names: str | list[str]
    ) -> None:
        widget.observe(handler, names)
        self._followed.append((widget, handler, names))

    def _link(self, name: str, widget: ipywidgets.Widget) -> None:
        def pull(_: object) -> None:
            if name in self.values:
                self.values = {name: widget.value}

        def push(_: object) -> None:
            widget.value = self.values.get(name, widget.value)

        self._follow(widget, pull, "value")
        self._follow(self, push, "values")


def _interpret(option: Any, parameter: inspect.Parameter) -> tuple[object, Bounds | None]:
    """A keyword's first value, and its slider's range if it gives one."""
    bounds, default = None, parameter.default
    if isinstance(option, ipywidgets.ValueWidget):
        if hasattr(option, "min") and hasattr(option, "max"):
            bounds = option.min, option.max
        option = option.value
    elif isinstance(option, tuple) and (is_uniform(default) or default is inspect.Parameter.empty):
        option, bounds = within(option, parameter), option
    return like_default(parameter, option), bounds
