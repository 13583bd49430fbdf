"""`glab.identify`: the explanations of a dump of texels, and where the best one still differs."""

from __future__ import annotations

import functools
import math
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from glab.core import Tensor
from glab.errors import FileError, GlabTypeError, GlabValueError, MissingFileError
from glab.gl import Texture
from glab.interop.dumps import known_layouts, rank_explanations
from glab.interop.explanations import Explanation
from glab.interop.geometries import Dump
from glab.interop.textures import from_texture
from glab.interop.tolerance import Loss, Tolerance, is_constant
from glab.io import files
from glab.layout import Layout
from glab.views import choices, sheets
from glab.views.colours import Statistics
from glab.views.grid import texture_grid
from glab.views.readback import Drawable, Sheet, drawable, offset_of
from glab.widgets.view import Setting, Shown, ViewWidget

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_RAW = (".raw", ".bin")  # any bytes may look like a header, so the content cannot decide


class Identification(ViewWidget[np.ndarray]):
    """The widget that `glab.identify` returns.

    verdict: This says in words what was found, what was assumed, and whether several explanations
        fit equally well.
    fits: This is true if the best explanation matches every value. It is false for a dump that is
        blank, or in which most values were saturated or flushed to zero.
    explanations: This has up to 12 `Explanation`s. Those with the fewest mismatches come first, and
        among equals the simplest does.
    best: This is the first of them, even if it does not fit. It is None if the dump is too small
        for any layout.
    choice: This trait is the position in `explanations` of the one shown.
    """

    entry = "identification"
    editable = frozenset({"choice", "selection"})

    choice = Setting().tag(sync=True)

    def __init__(
        self,
        explanations: Sequence[Explanation],
        expected: np.ndarray,
        within: Tolerance,
        loss: Loss | None = None,
        blank: str = "",
    ) -> None:
        self.explanations = tuple(explanations)
        self.best = explanations[0] if explanations else None
        self.fits = self.best is not None and self.best.mismatches == 0 and within.forgiving
        self._expected, self._within, self._stats = expected, within, Statistics.of(expected)
        self.verdict = self._judge(loss, blank)
        super().__init__({"choice": 0})

    @property
    def code(self) -> str | None:
        """Python that defines `undo(dump)` for the explanation shown, if there is one."""
        return self.explanations[self.choice].code if self.explanations else None

    @property
    def differences(self) -> np.ndarray:
        """The indices that the explanation shown gets wrong, as an array of `(count, rank)`."""
        wrong = np.zeros(self._expected.shape, bool)
        wrong.flat[self._shown.subject] = True
        return np.argwhere(wrong)

    def figure(self) -> Figure:
        """The verdict, the ranking and the differences, as a matplotlib figure."""
        from glab.plot.page import page
        from glab.views.panes import Panel, by_value

        wrong, scale = self._shown.subject, self._stats.scale
        ring = None if self.selection is None else offset_of(self.selection, self._shown.shape)
        differing = by_value(scale, (lambda at: np.isin(at, wrong)) if len(wrong) else None)
        panels = [
            Panel(name, sheet, by_value(scale))
            if name == "dump"
            else Panel(name, sheet, differing, ring)
            for name, sheet in self._shown.data["sheets"].items()
        ]
        ranking = [f"{each.mismatches:>9,} differ: {each}" for each in self.explanations[:5]]
        heading = str(self.explanations[self.choice]) if self.best else "No layout fits"
        return page(heading, "", [panels], "\n".join([self.verdict, "", *ranking]))

    def __repr__(self) -> str:
        return self.verdict

    def _judge(self, loss: Loss | None, blank: str) -> str:
        best, flat = self.best, self._expected.reshape(-1)
        if blank and not self.fits:
            return f"No explanation fits. {blank}"
        if best is None:
            shape = self._expected.shape
            advice = " If it has no alpha, pass expected[..., :3]." * (shape[2:] == (4,))
            few = f"the dump has too few values for shape {shape} in any layout tried"
            return f"No explanation fits: {few}.{advice}"
        assumed = "".join(f" {each}" for each in best.assumptions)
        if loss and not self._within.forgiving:
            gone = (
                f"of {flat.size:,} values it has {loss}" if str(loss) else "its values are constant"
            )
            return (
                f"No explanation fits. The information is gone: if the dump is {best}, {gone}. "
                "Scale the values into the texture's range, or use a float32 texture."
            )
        if self.fits:
            rivals = [str(each) for each in self.explanations[1:] if each.mismatches == 0]
            more = " and others" * (len(rivals) > 2)
            named = f"{'; '.join(rivals[:2])}{more}"
            tie = f" Several explanations fit, and it cannot be told from: {named}." * bool(rivals)
            all_of_them = f"all {flat.size:,} values match" if flat.size > 1 else "it matches"
            lost = f", with {loss}" if loss and str(loss) else ""
            return f"The dump is {best}: {all_of_them}{lost}.{assumed}{tie}"
        # A constant guess gets the commonest value right, so a real lead must do much better.
        by_chance = flat.size - np.unique(flat, return_counts=True)[1].max()
        closest = f"{best}, where {best.mismatches:,} of {flat.size:,} values differ"
        if best.mismatches <= by_chance / 2:
            return f"No explanation fits exactly. The closest is {closest}.{assumed}"
        return (
            f"No explanation fits. Even the closest is {closest}. Check the expected array, "
            "pass your own layouts=, or widen rtol= and atol=."
        )

    def _build(self, wanted: dict[str, Any], changed: str | None) -> Shown[np.ndarray]:
        choice, expected = wanted["choice"], self._expected
        count = max(len(self.explanations), 1)
        if type(choice) is not int or not 0 <= choice < count:
            raise GlabValueError(f"choice is an int from 0 to {count - 1}, not {choice!r}")
        wrong, drawn = np.arange(0), {"expected": Sheet.of(expected)}
        data: dict[str, Any] = {"placement": None}
        if self.explanations:
            guess = self.explanations[choice]
            wrong = guess.differences(expected, self._within)
            drawn["decoded"] = Sheet.of(guess.decode())
            drawn["dump"] = Sheet.of(guess.texels, texture_grid(guess.texels.shape))
            data = {
                "placement": _placement_data(guess),
                "scale": guess.unit * guess.conversion.scale,
                "converted": guess.unit != 1 or bool(guess.conversion.words),
                "code": guess.code,
            }
        data |= {
            "verdict": self.verdict,
            "fits": self.fits,
            "shape": expected.shape,
            "ranking": [
                {"name": str(e), "assumptions": e.assumptions, "mismatches": e.mismatches}
                for e in self.explanations
            ],
            "wrong": wrong.astype(np.int32).tobytes(),
            "dtype": expected.dtype.name,
            "palette": sheets.palette_data(self._stats.scale),
            "special": self._stats.special,
            "sheets": drawn,
        }
        return Shown(wrong, expected.shape, {"choice": choice}, data)


def identify(
    texels: Any,
    expected: Drawable,
    layouts: Sequence[Layout | str] = (),
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
) -> Identification:
    """Works out how raw `texels` hold `expected`, and gives the code that undoes it.

    texels: The dump is an array of `(layers, height, width, lanes)`, `(height, width, lanes)`,
        `(height, width)` or one dimension. It can also be raw bytes, a texture, or a tensor, whose
        texels are taken. A path that ends in `.raw` or `.bin` is read as raw bytes, and any other
        as `glab.load` reads it. The data may lie in any corner of a larger texture, but you must
        cut off a header yourself.
    expected: This is the array that the dump should hold, or the path of a picture or a `.npy`
        file. A picture's values run from 0 to 1.
    layouts: These are tried as well as row-major order and every layout that has a name.
    rtol, atol: Values match if they agree within these tolerances.

    It looks for these mistakes, up to three at once in a plain array and two in a texture:

    - The picture is mirrored, flipped, turned or transposed.
    - The channels are planar (CHW) instead of interleaved (HWC), or the other way round.
    - The channels are in another order, or the axes of an array of up to five are.
    - The values are scaled between 0..1 and 0..255, converted between sRGB and linear, or converted
      between premultiplied and straight alpha.

    On top of those, the rows may be padded, RGB may have a fourth lane, and the values may be
    rounded to half floats, bytes or whole numbers. Raw bytes are read as floats of each size, int32
    and uint8. A uint16 array is also read as the bits of half floats, and a uint32 array as bytes.
    Explanations are shortlisted on a sample of the elements, but the counts that you see are exact.

    >>> import glab
    >>> expected = np.arange(24.0).reshape(4, 6) + 0.1
    >>> dump = glab.place((4, 6), "packed").pack(expected, "float16")[:, ::-1]
    >>> identify(dump, expected)
    The dump is packed, rows flipped, half precision: all 24 values match.
    >>> print(identify(expected[:, ::-1], expected).code)
    import numpy as np
    def undo(dump):
        # row-major, mirrored left to right.
        x = np.asarray(dump)
        x = x[:, ::-1]
        return x
    """
    wanted = _numbers(expected, "expected")
    for name, value in (("rtol", rtol), ("atol", atol)):
        if not isinstance(value, int | float | np.floating) or not 0 <= value < math.inf:
            raise GlabValueError(f"{name} is a finite number from 0 up, not {value!r}")
    tried: dict[str, Layout] = {}
    for layout in layouts if isinstance(layouts, list | tuple) else [layouts]:
        tried = choices.including(tried, layout)[0]
    tried |= {k: v for k, v in known_layouts(wanted.ndim).items() if k not in tried}
    dumps, within = _dumps(texels), Tolerance(rtol, atol)
    ranked = rank_explanations(dumps, wanted, tried, within)
    loss = ranked[0].loss(wanted, within) if ranked else None
    if loss and loss.grave and ranked[0].mismatches < wanted.size / 2:
        within = Tolerance(rtol, atol, forgiving=False)  # so that what is gone counts as wrong
        ranked = [replace(e, mismatches=len(e.differences(wanted, within))) for e in ranked]
        if ranked[0].leaves_data_unread():  # so it found a blank lane, and no loss
            ranked, loss = sorted(ranked, key=lambda each: each.mismatches), None
    return Identification(ranked, wanted, within, loss, _blank(dumps) if ranked else "")


def _blank(dumps: Sequence[Dump]) -> str:
    """In words, what the dump is if it holds no picture at all."""
    for values in (dump.values for dump in dumps):
        if values.size % 4 == 0 and (values.ndim < 3 or values.shape[-1] == 4):
            texels = values.reshape(-1, 4)
            if texels[0].tolist() in ([0, 0, 0, 1], [0, 0, 0, 255]) and (texels == texels[0]).all():
                return (
                    "The dump is all opaque black. GL reads that from a texture that is not bound "
                    "or is incomplete, as when its filter needs mipmaps that it lacks. A target "
                    "that was cleared and never drawn to can look the same."
                )
    if constant := [dump.values for dump in dumps if is_constant(dump.values)]:
        return (
            f"The dump is constant, with {constant[-1].flat[0]:g} in every lane. It is blank, "
            "saturated or flushed to zero, so it shows no layout."
        )
    return ""


def _numbers(given: object, name: str) -> np.ndarray:
    if isinstance(given, str | os.PathLike):
        given = drawable(given)
    try:
        array = np.array(given, order="C")  # a copy, since the widget outlives the call
    except ValueError as error:
        raise GlabValueError(f"{name} is not a regular array: {error}") from None
    if array.dtype.kind not in "fiub":
        raise GlabTypeError(f"{name} must hold real numbers, not {array.dtype}")
    if not array.size:
        raise GlabValueError(f"{name} has no values, so there is nothing to compare")
    return array


def _dumps(texels: Any) -> list[Dump]:
    """Each way to read the dump's bytes as numbers."""
    if isinstance(texels, bytes | bytearray | memoryview):
        return _raw_dumps(bytes(texels), "np.frombuffer(bytes(dump), np.{})")
    code = Dump.code
    if isinstance(texels, str | os.PathLike):
        if files.as_path(texels).suffix.lower() in _RAW:
            with files.reading(texels) as stream:
                return _raw_dumps(stream.read(), "np.fromfile(dump, np.{})")
        try:
            texels, code = drawable(texels), "glab.load(dump).numpy()"
        except MissingFileError:
            raise
        except FileError as error:
            advice = "If it holds raw bytes, pass pathlib.Path(path).read_bytes()"
            raise FileError(f"{error}. {advice}") from error.__cause__
    elif isinstance(texels, Tensor):
        texels, code = texels.texels(), "dump.texels()"
    elif isinstance(texels, Texture):
        texels, code = texels.read(), "dump.read()"
    elif hasattr(texels, "glo"):  # moderngl's
        dtype = "uint8" if texels.dtype == "f1" else None
        rows = from_texture(texels, dtype=dtype).numpy()
        texels = rows.reshape(*rows.shape[:-1], -1, texels.components)
        code = f"glab.from_texture(dump, dtype={dtype!r}).numpy().reshape({texels.shape})"
    values = _numbers(texels, "texels")
    dumps = [Dump(values, code)]
    if values.dtype == np.uint16:  # as WebGL gives halves
        assumes = "Its integers are the bits of half floats."
        dumps.append(Dump(values.view(np.float16), f"{code}.view(np.float16)", assumes))
    if values.dtype == np.uint32 and values.ndim:  # as a canvas's pixels are often read
        channels = values[..., None].view(np.uint8)
        assumes = "Each of its integers is four bytes, the lowest first."
        dumps.append(Dump(channels, f"{code}[..., None].view(np.uint8)", assumes))
    return dumps


def _raw_dumps(content: bytes, code: str) -> list[Dump]:
    """`code` reads the content, given the name of a dtype."""
    raw = _numbers(np.frombuffer(content, np.uint8), "texels")
    types = map(np.dtype, (np.float32, np.float16, np.float64, np.int32, np.uint8))
    return [
        Dump(raw.view(t), code.format(t), f"Its bytes are read as {t}.")
        for t in types
        if raw.size % t.itemsize == 0
    ]


def _step(name: str, expr: object) -> dict[str, Any]:
    return {"name": name, "expr": expr}


def _looked_up(name: str, table: dict[int, int]) -> object:
    terms: list[object] = [["*", ["==", name, k], value] for k, value in table.items()]
    return functools.reduce(lambda a, b: ["+", a, b], terms)


def _placement_data(guess: Explanation) -> dict[str, Any]:
    """The layout's steps, with more for the explanation's departures and the dump's spare room."""
    data, moves = guess.placement.describe(), guess.arrangement
    sizes = dict(zip(("layers", "height", "width", "lanes"), guess.texels.shape, strict=True))
    axes = [f"axis {k}" for k in range(len(moves.shape))]  # no layout has such a name

    def moved(axis: int, name: str, channels: dict[int, int]) -> object:
        if axis in moves.reversed:
            return ["-", moves.shape[axis] - 1, name]
        return _looked_up(name, channels) if axis == moves.axis and channels else name

    stored, goes = (
        list(zip(data["axes"], moves.order, strict=True)),
        dict(enumerate(moves.channels)),
    )
    comes = {to: k for k, to in goes.items()}
    column, row = guess.origin[0], guess.row_zero
    lanes = {k: guess.lanes.index(k) if k in guess.lanes else 4 for k in range(sizes["lanes"])}
    room = {"x": data["width"], "y": data["height"], "layer": data["layers"], "lane": 4}
    forward = [
        *(_step(name, moved(axis, axes[axis], goes)) for name, axis in stored),
        *data["forward"],
        _step("x", ["+", "x", column]),
        _step("y", ["-" if guess.flip_y else "+", row, "y"]),
        _step("lane", _looked_up("lane", dict(enumerate(guess.lanes)))),
    ]
    backward = [
        _step("x", ["-", "x", column]),
        _step("y", ["-", row, "y"] if guess.flip_y else ["-", "y", row]),
        _step("lane", _looked_up("lane", lanes)),
        *data["backward"],
        *(_step(axes[axis], moved(axis, name, comes)) for name, axis in stored),
    ]
    inside = [*(["<", name, n] for name, n in room.items()), ["<", -1, "x"], ["<", -1, "y"]]
    steps = {"forward": forward, "backward": backward, "valid": [*data["valid"], *inside]}
    return data | sizes | steps | {"shape": list(moves.shape), "axes": axes}
