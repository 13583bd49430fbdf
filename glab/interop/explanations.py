"""One way to read a dump: what it assumes, where each element is, and the code that undoes it."""

import math
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from glab.errors import GlabError
from glab.interop.geometries import NO_LIMIT, Geometry
from glab.interop.mistakes import Arrangement, Conversion, subscript
from glab.interop.tolerance import PRECISIONS, Loss, Tolerance, is_constant
from glab.layout import NAMED, Layout, Placement, place
from glab.symbolic.glsl import printable

BLOCK = 1 << 18  # elements that are compared at a time


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """One way to read a dump. `glab.identify` gives a list of them, and each prints as its name.

    mismatches: This counts the expected values that it gets wrong.
    layout: This is the `Layout` in which the values were stored, after any conversion or
        rearrangement.
    channels: These letters are the lanes of the dump that hold the layout's first, second and later
        lanes.
    flip_y: This is true if the rows are in reverse order.
    precision: This is "full", "half", "byte" for 0..1 stored in 8 bits, or "whole" for values
        rounded to integers.
    """

    conversion: Conversion
    arrangement: Arrangement
    geometry: Geometry
    channels: str  # the dump's lanes that hold the layout's first, second, ... lane
    flip_y: bool
    origin: tuple[int, int]  # the dump's first column and row that it takes
    precision: str  # "full", "half", "byte" or "whole"
    mismatches: int = field(default=0, kw_only=True)

    @property
    def name(self) -> str:
        return self.geometry.name

    @property
    def placement(self) -> Placement:
        return self.geometry.placement

    @property
    def layout(self) -> Layout:
        return self.placement.layout

    @property
    def texels(self) -> np.ndarray:
        """The dump as (layers, height, width, lanes)."""
        return self.geometry.texels

    @property
    def lanes(self) -> list[int]:
        return ["RGBA".index(letter) for letter in self.channels]

    @property
    def row_zero(self) -> int:
        """The dump's row that holds the layout's first."""
        return self.origin[1] + (self.placement.height - 1) * self.flip_y

    @property
    def unit(self) -> int:
        """What the dump holds for a value of 1."""
        return unit_of(self.texels, self.precision)

    @property
    def departures(self) -> list[str]:
        """How the dump departs from the plain layout."""
        is_padded = self.geometry.is_plain and self.texels.shape[2] > self.placement.width
        words = (
            *self.arrangement.words,
            "" if "RGBA".startswith(self.channels) else f"channels {self.channels}",
            "rows flipped" * self.flip_y,
            "rows padded" * is_padded,
            *self.conversion.words,
            PRECISIONS[self.precision],
        )
        return list(filter(None, words))

    @property
    def assumptions(self) -> list[str]:
        """In sentences, all that it takes for granted and that its name does not say."""
        return [*filter(None, self._assumptions()), *self.conversion.assumptions]

    @property
    def code(self) -> str:
        """Python that defines `undo(dump)`, which gives the expected array from such a dump."""
        layout = _spelling(self.layout)
        steps = self._unpadding() if self.geometry.is_plain else self._unpacking(layout or "layout")
        lines = [
            f"x = {self.geometry.dump.code}",
            *steps,
            *["x = x / 255"] * (self.unit != 1),
            *self.arrangement.undoing(),
            *self.conversion.undoing(self.arrangement.shape),
            "return x",
        ]
        body = textwrap.indent("\n".join(lines), "    ")
        about = printable(" ".join([f"{self}.", *self.assumptions]).replace("°", " degrees"))
        used = {"glab": "glab", "np": "numpy as np"}
        imports = [f"import {module}" for name, module in used.items() if f"{name}." in body]
        head = f"def undo(dump{'' if layout else ', layout'}):"
        comments = textwrap.wrap(about, 80, initial_indent="    # ", subsequent_indent="    # ")
        return "\n".join([*imports, head, *comments, body])

    def __str__(self) -> str:
        return ", ".join([self.name, *self.departures])

    def __repr__(self) -> str:
        return f"<Explanation: {self}; {self.mismatches:,} mismatches>"

    def slots(self, elements: np.ndarray) -> np.ndarray:
        """From offsets in the array to offsets in the dump."""
        location = self.placement.locate_all(*self.arrangement.moved(elements))
        x, y, layer, lane = (np.broadcast_to(part, elements.shape) for part in location)
        _, height, width, lanes = self.texels.shape
        row, x = self.row_zero + (-y if self.flip_y else y), self.origin[0] + x
        return np.asarray(((layer * height + row) * width + x) * lanes + np.take(self.lanes, lane))

    def decode(self) -> np.ndarray:
        """The array that the dump holds, if this explanation is right, with each mistake undone."""
        held = self._held()
        parts = [self.conversion.undone(held, part) for part in _blocks(held.size)]
        return np.concatenate(parts).reshape(held.shape)

    def tally(
        self, expected: np.ndarray, slots: np.ndarray, at: np.ndarray, within: Tolerance
    ) -> np.ndarray:
        """As `Tolerance.tally`, for the elements at these offsets, which are in these slots."""
        wanted, within = self.conversion.applied(expected, at), within.scaled(self.conversion.scale)
        return within.tally(self._read(slots), wanted, self.precision)

    def whole_tally(self, expected: np.ndarray, within: Tolerance) -> np.ndarray:
        parts = (self.tally(expected, self.slots(at), at, within) for at in _blocks(expected.size))
        return np.asarray(sum(parts))

    def differences(self, expected: np.ndarray, within: Tolerance) -> np.ndarray:
        """The offsets of the elements that it gets wrong."""
        held, within = self._held().reshape(-1), within.scaled(self.conversion.scale)
        if not within.forgiving and is_constant(held):
            return np.arange(held.size)
        wrong = (
            at[~within.agree(held[at], self.conversion.applied(expected, at), self.precision)]
            for at in _blocks(held.size)
        )
        return np.concatenate(list(wrong))

    def loss(self, expected: np.ndarray, within: Tolerance) -> Loss:
        _, saturated, flushed, nonzero = self.whole_tally(expected, within).tolist()
        constant = is_constant(self._held()) and not is_constant(expected)
        return Loss(saturated, flushed, constant, nonzero - saturated - flushed)

    def leaves_data_unread(self) -> bool:
        """Whether the rest of the dump holds more than a filler for each lane."""
        return len(np.unique(self.texels)) > len(np.unique(self._held())) + self.geometry.size[3]

    def _read(self, slots: np.ndarray) -> np.ndarray:
        values = self.texels.reshape(-1)[slots]
        return np.asarray(values if self.unit == 1 else values / np.float32(self.unit))

    def _held(self) -> np.ndarray:
        """Each element in its place, and not yet converted back."""
        shape = self.arrangement.shape
        parts = [self._read(self.slots(part)) for part in _blocks(math.prod(shape))]
        return np.concatenate(parts).reshape(shape)

    def _assumptions(self) -> Iterator[str]:
        geometry, placement, moves = self.geometry, self.placement, self.arrangement
        layers, height, width, lanes = geometry.size
        yield geometry.dump.assumes
        if moves.axis is not None and moves.words:
            is_last = moves.axis == len(moves.shape) - 1
            axes = "height, width, channels" if is_last else "channels, height, width"
            yield f"The expected array's {'last ' * (len(moves.shape) > 3)}axes are ({axes})."
        if geometry.is_plain:
            if width > placement.width:
                used, pitch = placement.width * lanes, width * lanes
                size = f"{pitch:,} values ({pitch * self.texels.itemsize:,} bytes)"
                yield f"Its row pitch is {size}, of which {used:,} are used."
            yield f"Its values are reshaped to {geometry.array_shape}." * geometry.reshaped
        else:
            if geometry.reshaped:
                yield f"It is reshaped to (layers, height, width, lanes) = {geometry.size}."
            if placement.width != geometry.usual.width:
                yield f"The texels wrap at a width of {placement.width:,}."
            if width > placement.width:
                yield f"Its rows are padded to a pitch of {width:,} texels."
        for noun, used, count in (
            ("rows", placement.height, height),
            ("layers", placement.layers, layers),
        ):
            yield f"Only {used:,} of its {count:,} {noun} are used." * (used < count)
        yield "It starts at column {}, row {}.".format(*self.origin) * any(self.origin)
        if len(self.lanes) < lanes and not (len(self.lanes) == 3 and "A" not in self.channels):
            yield f"Of each texel, only {self.channels} is read."
        elif len(self.lanes) < lanes:
            yield "Its lane A is not read."
        for order in filter(None, (moves.channels, self.lanes)):
            if list(order) != sorted(order):
                letters = ", ".join("RGBA"[k] for k in order)
                yield f"Its channels are swapped: read them in the order {letters}."
        yield "Its bytes 0..255 stand for 0..1." * (self.unit != 1)

    def _cropping(self) -> Iterator[str]:
        spans = zip((0, *self.origin[::-1]), self.placement.texel_shape, strict=False)
        cuts = {
            axis: f"{start or ''}:{start + n}"
            for axis, (start, n) in enumerate(spans)
            if n < self.geometry.size[axis]
        }
        yield from [f"x = {subscript(4, cuts)}"] if cuts else []

    def _reshaping(self) -> Iterator[str]:
        values, size = self.geometry.dump.values, self.geometry.size
        if values.size < math.prod(size):
            yield f"x = np.resize(x, {size})"
        elif values.shape != size:
            yield f"x = x.reshape({size})"

    def _unpadding(self) -> Iterator[str]:
        """The lines that give the stored array from a dump that is no texture."""
        shape = self.geometry.array_shape
        if self.geometry.has_room:
            yield from (*self._reshaping(), *self._cropping())
        if self.geometry.has_room or self.geometry.reshaped:
            yield f"x = x.reshape({shape})"
        if self.flip_y:
            rows = len(shape) - 2 - self.arrangement.channels_last
            yield f"x = {subscript(len(shape), {rows: '::-1'})}"
        if self.lanes != list(range(self.geometry.size[3])):
            yield f"x = x[..., {self.lanes}]"

    def _unpacking(self, layout: str) -> Iterator[str]:
        """The lines that give the stored array from a texture."""
        placement, usual = self.placement, self.geometry.usual
        yield from (*self._reshaping(), *self._cropping(), *["x = x[:, ::-1]"] * self.flip_y)
        lanes = self.lanes + self.lanes[:1] * (placement.lanes - len(self.lanes))  # with padding
        if lanes != list(range(self.geometry.size[3])):
            yield f"x = x[..., {lanes}]"
        if placement.texel_shape != usual.texel_shape:
            yield f"x = np.stack([np.resize(layer, {usual.texel_shape[1:]}) for layer in x])"
        limits = "" if _is_default(usual) else f", {NO_LIMIT}, max_layers={NO_LIMIT}"
        yield f"x = glab.place({placement.shape}, {layout}{limits}).unpack(x)"


def unit_of(texels: np.ndarray, precision: str) -> int:
    return 255 if precision == "byte" and texels.dtype == np.uint8 else 1


def _blocks(size: int) -> Iterator[np.ndarray]:
    return (np.arange(start, min(start + BLOCK, size)) for start in range(0, size, BLOCK))


def _spelling(layout: Layout) -> str | None:
    """Code for a layout, unless it was made from functions."""
    if NAMED.get(layout.name) == layout:
        return f'"{layout.name}"'
    return f"glab.{layout!r}" if repr(layout).startswith("Layout") else None


def _is_default(placement: Placement) -> bool:
    try:
        return place(placement.shape, placement.layout) == placement
    except GlabError:
        return False
