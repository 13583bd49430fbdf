"""The layout editor: type a pattern, and see a tensor in it."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from glab.core import Tensor
from glab.errors import GlabTypeError, LayoutError
from glab.layout import NAMED, Layout, Placement, place
from glab.layout.named import packed_along
from glab.layout.pattern import MAX_PATTERN_LENGTH
from glab.layout.placement import MAX_RANK
from glab.views import choices, sheets
from glab.views.readback import Drawable, Readback, tensor_or_shape
from glab.widgets.pasting import with_import
from glab.widgets.view import ColourMode, Outcome, Setting, Shown, ViewWidget

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_PADDING = 1 << 26  # lanes, which is 256 MB of float32
EXAMPLES = ("width-packed", "height-packed", "channel-packed", "Morton", "XOR swizzle")
MOST_TYPED = 1 << 20  # elements, in a shape that is typed with its strides


class LayoutEditor(ViewWidget[Readback]):
    """Shows a layout as you type its pattern, and marks any mistake in the text.

    `x` is a tensor, an array, or a tuple for a shape that is filled with 0, 1, 2, ... Ctrl+Z undoes
    a change to the text, and Ctrl+Shift+Z redoes it. The traits are:

    pattern: This is the text, with the sizes at its end. You can set it to text, a layout's name or
        a `Layout`. Text with a colon is read as `shape:stride`, and if `x` was a tuple, that shape
        replaces it.
    problem: This says what is wrong with the text, or is None. A mistake does not raise an error.
    texel_layout: This is the last `Layout` that worked, ready for `glab.asarray` or another widget.
        You cannot set it.
    tensor, selection, color_by: These are as in `glab.show`.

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
    _source = Outcome()  # `x`, so that its shape comes back after strides for another
    color_by = ColourMode("value").tag(sync=True)

    def __init__(
        self,
        x: Drawable = (3, 4, 6),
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
        source = self._shown.traits["_source"] if changed == "pattern" else wanted["tensor"]
        tensor, given = tensor_or_shape(source), wanted["pattern"]
        numbered = isinstance(source, tuple) and source == tensor.shape
        if isinstance(given, Layout) and _text(given) is None:
            self._own, given = choices.including(self._own, given)
        if not isinstance(given, Layout | str):
            raise GlabTypeError(f"pattern is text or a glab.Layout, not {type(given).__name__}")
        spelled = _examples(tensor) | {name: name for name in self._own}
        text = str(_text(given)) if isinstance(given, Layout) else spelled.get(given, given)
        problem, span = None, None
        try:
            layout = (NAMED | self._own).get(text.strip()) or _parse(text)
            shown = tensor
            if numbered and layout.shape not in (None, tensor.shape):
                _check_size(layout.shape or ())
                shown = tensor_or_shape(layout.shape)
            limit = tensor.device.capabilities.max_texture_size
            _check_padding(place(shown.shape, layout, limit, overlap=True))
            tensor, readback = shown, Readback.of(shown, layout)
        except LayoutError as error:
            problem, span = error.summary, _span(error, text)
            if changed == "pattern":
                tensor, readback = self.tensor, self._shown.subject
            else:
                readback = Readback.of(tensor)
            layout = readback.placement.layout
        data = sheets.readback_data(readback) | {
            "layout": repr(layout),
            "text": text,
            "problem": problem,
            "span": span,
            "examples": [
                {"value": name, "text": spelling, "hint": spelling}
                for name, spelling in spelled.items()
            ],
            "more": choices.menu(EXAMPLES),
            "code": _code(readback.placement),
        }
        traits = {"tensor": tensor, "pattern": text, "problem": problem, "texel_layout": layout}
        traits["_source"] = source if numbered else tensor
        return Shown(readback, tensor.shape, traits, data)


def _examples(tensor: Tensor) -> dict[str, str]:
    """The text that each example button puts in the field."""
    axes = {name: name.removesuffix("-packed") for name in EXAMPLES[:3]}
    patterns = {name: f"{packed_along(axis, tensor.ndim)}, i=4" for name, axis in axes.items()}
    # Column-major with a gap after each column, for whatever shape there is.
    strides = [math.prod(n + 1 for n in tensor.shape[:axis]) for axis in range(tensor.ndim)]
    text = f"{tensor.shape}:{tuple(strides)}".replace(" ", "")
    return {name: patterns.get(name, name) for name in EXAMPLES} | {"strides": text}


def _text(layout: Layout) -> str | None:
    """None for a user's index functions, which no text can spell."""
    if layout.pattern is None and layout.shape is None and NAMED.get(layout.name) != layout:
        return None
    sizes = {} if layout.name in NAMED else layout.sizes
    return ", ".join([layout.name, *(f"{digit}={n}" for digit, n in sizes.items())])


def _code(placement: Placement) -> str:
    """What to paste elsewhere. Index functions have no spelling, so they show as their GLSL."""
    layout = placement.layout
    if _text(layout) is None:
        return placement.glsl()
    spelling = repr(layout.name) if layout.name in NAMED else f"glab.{layout!r}"
    return with_import(f"layout = {spelling}")


def _check_size(shape: tuple[int, ...]) -> None:
    if len(shape) > MAX_RANK or math.prod(max(n, 1) for n in shape) > MOST_TYPED:
        raise LayoutError(
            f"a shape typed here has up to {MAX_RANK} axes and {MOST_TYPED:,} elements"
        )


def _parse(text: str) -> Layout:
    if len(text) > MAX_PATTERN_LENGTH:
        raise LayoutError(f"this has {len(text)} characters; shorten it to {MAX_PATTERN_LENGTH}")
    if "->" not in text and (":" in text or re.match(r"[\s(_]*[0-9]", text)):
        return Layout.from_strides(text)
    return Layout(text)


def _check_padding(placement: Placement) -> None:
    """A slip of the finger in a size must not fill the kernel's memory."""
    padding = math.prod(placement.texel_shape) - math.prod(placement.shape)
    if padding > MOST_PADDING:
        raise LayoutError(f"this makes {padding:,} lanes of padding; use smaller sizes")


def _span(error: LayoutError, text: str) -> tuple[int, int]:
    """A pattern that suits some shapes and not this one has no span of its own."""
    clause = error.target and re.search(rf"\b{error.target}\s*=\s*(\([^)]*\)|[\w.]+)", text)
    return error.span or (clause.span() if clause else (0, len(text)))
