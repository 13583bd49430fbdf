"""The layout editor: type a pattern, and see a tensor in it."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from glab.errors import GlabTypeError, LayoutError
from glab.layout import BUILT_IN, Layout, Placement, examples, place
from glab.layout.pattern import MAX_PATTERN_LENGTH
from glab.views import choices, sheets
from glab.views.readback import Readback, tensor_or_shape
from glab.widgets.view import ColourMode, Outcome, Setting, Shown, ViewWidget

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_PADDING = 1 << 26  # lanes, which is 256 MB of float32


class LayoutEditor(ViewWidget[Readback]):
    """A text field for a layout's pattern, with mistakes marked in place, over the result.

    `x` is a tensor, an array, or a tuple for a shape that is filled with 0, 1, 2, ...

    pattern: the text, with sizes after commas. Set it to text, a layout's name or a `Layout`.
    problem: what is wrong with the text, or None. A mistake does not raise.
    texel_layout: the last `Layout` that worked, ready for `glab.asarray` or another widget.
    tensor, selection, color_by: as in `glab.show`.

    >>> editor = LayoutEditor((2, 6), "h (w c) -> y=h x=w lane=c, c=4")
    >>> editor.texel_layout
    Layout('h (w c) -> y=h x=w lane=c', c=4)
    >>> editor.pattern = "h w -> y=h"
    >>> editor.problem
    "'w' is lost: give it to a target right of '->'"
    """

    entry = "editor"
    editable = frozenset({"pattern", "selection", "color_by"})

    tensor = Setting()
    pattern = Setting().tag(sync=True)
    problem = Outcome()
    texel_layout = Outcome()
    color_by = ColourMode("value").tag(sync=True)

    def __init__(
        self,
        x: Any = (3, 4, 6),
        pattern: Layout | str = "width-packed",
        *,
        selection: Sequence[int] | int | None = None,
        color_by: str = "value",
    ) -> None:
        self._own: dict[str, Layout] = {}  # the user's layouts that no text can spell
        super().__init__({"tensor": x, "pattern": pattern}, selection=selection, color_by=color_by)

    def figure(self) -> Figure:
        """The editor as it stands, as a matplotlib figure."""
        from glab.plot.explorer import readback_figure

        notes = f"{self.pattern}\n"
        if self.problem:
            start, stop = self._shown.data["span"]
            notes += f"{' ' * start}{'^' * max(stop - start, 1)} {self.problem}\n"
        return readback_figure(
            self._shown.subject, self.selection, "RGBA", self.color_by, None, notes
        )

    def __repr__(self) -> str:
        return f"LayoutEditor(shape={self._shown.shape}, pattern={self.pattern!r})"

    def _build(self, wanted: dict[str, Any], changed: str | None) -> Shown[Readback]:
        tensor, given = tensor_or_shape(wanted["tensor"]), wanted["pattern"]
        if isinstance(given, Layout) and given.pattern is None:
            self._own, given = choices.including(self._own, given)
        named = examples.packed_along(tensor.ndim) | examples.FROM_FUNCTIONS | self._own
        spelled = {name: _text(each) if each.pattern else name for name, each in named.items()}
        if not isinstance(given, Layout | str):
            raise GlabTypeError(f"pattern is text or a glab.Layout, not {type(given).__name__}")
        text = _text(given) if isinstance(given, Layout) else spelled.get(given, given)
        problem, span = None, None
        try:
            layout = (BUILT_IN | named).get(text.strip()) or _parse(text)
            _check_padding(place(tensor.shape, layout, tensor.device.capabilities.max_texture_size))
            readback = Readback.of(tensor, layout)
        except LayoutError as error:
            problem, span = error.summary, _span(error, text)
            readback = self._shown.subject if changed == "pattern" else Readback.of(tensor)
            layout = readback.placement.layout
        # Checking index functions takes a pass over the tensor, so it waits until one is chosen.
        patterns = choices.buttons(tensor, {k: v for k, v in named.items() if v.pattern})
        hints = {button["value"]: button for button in patterns}
        if tensor.ndim < 2:
            too_flat = {"hint": "This needs a rank from 2 up", "disabled": True}
            hints |= dict.fromkeys(examples.FROM_FUNCTIONS, too_flat)
        data = sheets.readback_data(readback) | {
            "layout": repr(layout),
            "text": text,
            "problem": problem,
            "span": span,
            "examples": [
                {"value": name, "hint": "A pair of index functions", "text": spelling}
                | hints.get(name, {})
                for name, spelling in spelled.items()
            ],
            "code": _code(readback.placement),
        }
        traits = {"tensor": tensor, "pattern": text, "problem": problem, "texel_layout": layout}
        return Shown(readback, tensor.shape, traits, data)


def _text(layout: Layout) -> str:
    if layout.name in BUILT_IN:
        return layout.name
    return ", ".join([layout.name, *(f"{digit}={n}" for digit, n in layout.sizes.items())])


def _code(placement: Placement) -> str:
    """What to paste elsewhere. Index functions have no spelling, so they show as their GLSL."""
    layout = placement.layout
    if layout.pattern is None:
        return placement.glsl()
    return f"layout = {repr(layout.name) if layout.name in BUILT_IN else f'glab.{layout!r}'}"


def _parse(text: str) -> Layout:
    if len(text) > MAX_PATTERN_LENGTH:
        raise LayoutError(f"this has {len(text)} characters; shorten it to {MAX_PATTERN_LENGTH}")
    pattern, sizes = text.partition(",")[0], {}
    for part in re.finditer(r"(?<=,)\s*([^,\s][^,]*)", text):
        size = re.fullmatch(r"([A-Za-z]\w*)\s*=\s*([0-9]+)\s*", part[1])
        if not size:
            raise LayoutError("after a comma comes a digit's size, such as c=4", part.span(1))
        if size[1] in sizes:
            raise LayoutError(f"{size[1]!r} is sized twice; keep one", part.span(1))
        if size[1] not in re.findall(r"\w+", pattern):
            raise LayoutError(f"{size[1]!r} is not in the pattern; remove it", part.span(1))
        sizes[size[1]] = int(size[2])
    return Layout(pattern, **sizes)


def _check_padding(placement: Placement) -> None:
    """A slip of the finger in a size must not fill the kernel's memory."""
    padding = math.prod(placement.texel_shape) - math.prod(placement.shape)
    if padding > MOST_PADDING:
        raise LayoutError(f"this makes {padding:,} lanes of padding; use smaller sizes")


def _span(error: LayoutError, text: str) -> tuple[int, int]:
    """A pattern that suits some shapes and not this one has no span of its own."""
    clause = error.target and re.search(rf"\b{error.target}\s*=\s*(\([^)]*\)|[\w.]+)", text)
    return error.span or (clause.span() if clause else (0, len(text)))
