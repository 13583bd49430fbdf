"""What a check finds, and the pictures that show it."""

from __future__ import annotations

import base64
import io
import math
import numbers
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from html import escape
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from glab import native
from glab.errors import GlabTypeError, GlabValueError
from glab.layout import Placement
from glab.views import colours, svg
from glab.views.grid import tensor_grid, texture_grid
from glab.views.panes import DPI, GREY, Panel, by_offset
from glab.views.readback import Sheet, index_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Pictured: TypeAlias = ArrayLike | Placement

RIGHT, WRONG, HIDDEN = "#a9cbe6", "#d55e00", f"{GREY}48"
STATES = {
    "solved": ("Solved.", "var(--jp-success-color1,#388e3c)"),
    "wrong": ("Not yet.", WRONG),
    "untried": ("Your turn.", "var(--jp-border-color1,#bbb)"),
}


@dataclass(frozen=True, eq=False)
class Verdict:
    """The result of `Puzzle.check`. It is true if the puzzle was solved.

    state: A judge gives "solved" or "wrong". An answer that is still blank is "untried".
    message: This tells the student what happened.
    panels: These are pictures from `picture`, to show with the message.
    score: A judge gives a right answer a score to have it compared with the puzzle's par. It is any
        finite number, and lower is better.

    >>> bool(Verdict("wrong", "Two elements share a lane."))
    False
    """

    state: Literal["solved", "wrong", "untried"]
    message: str
    panels: Sequence[Panel] = ()
    score: float | None = None
    given: Sequence[Panel] = ()  # the puzzle's own pictures, which a wrong answer must not hide

    def __post_init__(self) -> None:
        if self.state not in STATES:
            raise GlabValueError(f'a verdict is "solved" or "wrong", not {self.state!r:.60}')
        if self.score is not None:
            object.__setattr__(self, "score", as_score(self.score))

    def figure(self) -> Figure | None:
        """The picture, if there is one. What is wrong is orange, and the first of it is ringed."""
        from glab.plot.page import page

        rows = self._rows()
        return page("", "", rows, title_colour=GREY, rulers=True) if rows else None

    def _rows(self) -> list[Sequence[Panel]]:
        panels = [*self.given, *self.panels]
        return [self.given, self.panels] if len(panels) > 3 else [panels] * bool(panels)

    def __bool__(self) -> bool:
        return self.state == "solved"

    def __repr__(self) -> str:
        return f"{STATES[self.state][0]} {self.message}".rstrip()

    def _repr_html_(self) -> str:
        word, colour = STATES[self.state]
        first, _, code = escape(self.message).partition("\n")  # an error quotes the line at fault
        text = f"<div><b>{word}</b> {first}</div>" + (f"<pre>{code}</pre>" if code else "")
        style = f"border-left:4px solid {colour};padding:4px 12px"
        return f"<div style='{style}'>{text}{self._image()}</div>"

    def _image(self) -> str:
        if not self._rows():
            return ""
        if native.has("matplotlib") and (figure := self.figure()):
            png = io.BytesIO()
            # Clear, to suit either theme, and at twice the size shown, to suit any screen.
            figure.savefig(png, format="png", dpi=2 * DPI, transparent=True, bbox_inches="tight")
            kind, content = "png", png.getvalue()
            width = int.from_bytes(content[16:20]) // 2  # from its header
        else:
            markup, width = svg.panels(self._rows())
            kind, content = "svg+xml", markup.encode()
        source = f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
        titles = escape("; ".join(" ".join(x.title.split()) for x in (*self.given, *self.panels)))
        return f"<img src='{source}' alt='{titles}' width='{width}' style='margin:4px 0 0'>"


def image_html(given: Sequence[Panel]) -> str:
    """A puzzle's own pictures as an `img` element, or nothing if there are none."""
    return Verdict("untried", "", given=given)._image()


def as_score(value: Any, name: str = "a score") -> float:
    """A Python int or float, which a progress file can hold, from any kind of finite number."""
    number = np.asarray(value)[()] if getattr(value, "shape", None) == () else value
    if not isinstance(number, numbers.Real | Decimal | np.bool):
        raise GlabTypeError(f"{name} is a number, not {value!r:.60}")
    if not math.isfinite(number):
        raise GlabValueError(f"{name} is a finite number, not {value!r:.60}")
    if isinstance(number, numbers.Integral | np.bool):
        return int(number)
    return float(str(number) if isinstance(number, np.floating) else number)  # 2.8, not 2.79999995


def numbered(shape: Sequence[int]) -> np.ndarray:
    """0, 1, 2, ... in row-major order."""
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


def holds_element(placement: Placement) -> np.ndarray:
    """For each lane of the texture, whether it is not padding."""
    return placement.pack(np.ones(placement.shape, bool))


def panel(
    title: str,
    values: np.ndarray,
    *,
    held: np.ndarray | None = None,
    wrong: np.ndarray | None = None,
    shown: np.ndarray | None = None,
    ring: int | None = None,
) -> Panel:
    """An array, coloured by value or else by what is `wrong`, and blank where not `shown`.

    With `held`, which is false for padding, it is the texels of a texture.
    """
    if wrong is None:
        rgb = colours.by_value(values, colours.Statistics.of(values).scale)
    else:
        rgb = np.where(wrong[..., None], colours.rgb(WRONG), colours.rgb(RIGHT))
        ring = int(wrong.argmax()) if ring is None and wrong.any() else ring
    rgba = np.concatenate([rgb, np.full((*values.shape, 1), 255)], axis=-1).astype(np.uint8)
    if held is not None:
        rgba[~held if wrong is None else ~held & ~wrong] = 0
    if shown is not None:
        rgba[~shown] = colours.rgb(HIDDEN)
    grid = tensor_grid(values.shape) if held is None else texture_grid(values.shape)
    return Panel(title, Sheet.of(values, grid), by_offset(rgba.reshape(-1, 4)), ring)


def texture_panel(title: str, placement: Placement, **marks: Any) -> Panel:
    """The texture that holds 0, 1, 2, ..."""
    texels = placement.pack(numbered(placement.shape))
    return panel(title, texels, held=holds_element(placement), **marks)


def picture(subject: Pictured, title: str = "", wrong: ArrayLike | None = None) -> Panel:
    """A picture for a puzzle or a verdict: of an array, or of a placement that holds 0, 1, 2, ...

    `wrong` has a bool for each element, and marks the true ones in orange.

    >>> from glab import place
    >>> picture(place((3, 3), "packed"), "the texture").title
    'the texture'
    """
    values = numbered(subject.shape) if isinstance(subject, Placement) else _numbers(subject)
    marks = None if wrong is None else np.asarray(wrong, bool)
    if not values.size or (marks is not None and marks.shape != values.shape):
        raise GlabValueError(
            f"a picture needs elements, and `wrong` one bool for each; the shape is {values.shape}"
        )
    if isinstance(subject, Placement):
        return texture_panel(title, subject, wrong=None if marks is None else subject.pack(marks))
    return panel(title, values, wrong=marks)


def matches(found: object, wanted: ArrayLike, rtol: float = 1e-5, atol: float = 1e-6) -> Verdict:
    """Solved if two arrays agree. If not, it says where and draws them both.

    >>> matches([1, 5], [1, 2])
    Not yet. In your result, 1 of 2 values are wrong. The first is at [1]: 5 in place of 2.
    """
    mistake = differences(found, _numbers(wanted), "In your result", rtol=rtol, atol=atol)
    return Verdict("solved", "Every value is right.") if mistake is None else mistake


def lane_name(offset: int, texel_shape: Sequence[int]) -> str:
    layer, y, x, lane = index_of(offset, texel_shape)
    within = f", layer={layer}" if texel_shape[0] > 1 else ""
    return f"texel (x={x}, y={y}{within}).{'RGBA'[lane]}"


def differences(
    found: object,
    wanted: np.ndarray,
    case: str,
    held: np.ndarray | None = None,
    rtol: float = 0.0,
    atol: float = 0.0,
) -> Verdict | None:
    """Where `found` is not `wanted`, if anywhere. With `held` they are texels, padding apart."""
    found = _numbers(found)
    if found.shape != wanted.shape:
        message = f"{case}, the shape is {found.shape}, and should be {wanted.shape}."
        yours = [panel("yours", found, wrong=np.ones(found.shape, bool))] if found.size else []
        return Verdict("wrong", message, [panel("wanted", wanted), *yours])
    wrong = ~np.isclose(found, wanted, rtol=rtol, atol=atol, equal_nan=True) & (
        True if held is None else held
    )
    if not wrong.any():
        return None
    first = int(wrong.argmax())
    where = list(index_of(first, wrong.shape)) if held is None else lane_name(first, wrong.shape)
    got, want = (each.flat[first].item() for each in (found, wanted))
    digits = 10 if wanted.dtype.kind in "iu" or f"{got:g}" == f"{want:g}" else 6
    message = (
        f"{case}, {wrong.sum()} of {wrong.size if held is None else held.sum()} values are wrong. "
        f"The first is at {where}: {got:.{digits}g} in place of {want:.{digits}g}."
    )
    return Verdict(
        "wrong",
        message,
        [
            panel("wanted", wanted, held=held, wrong=np.zeros_like(wrong), ring=first),
            panel("yours, with the wrong values in orange", found, held=held, wrong=wrong),
        ],
    )


def _numbers(result: object) -> np.ndarray:
    with suppress(ValueError):  # a ragged list
        if (array := np.asarray(result)).dtype.kind in "fiub":
            return array
    raise GlabValueError(f"The result should be an array of numbers, not {result!r:.80}.")
