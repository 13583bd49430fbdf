"""What people do to an array by mistake: they move its elements, or convert its values."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

MOST_CHANNELS = 4  # of a picture
MOST_PERMUTED = 5  # axes, which have 120 orders

# By name: whether the rows are reversed, whether the columns are, and whether they then swap.
_ORIENTATIONS = {
    "": (False, False, False),
    "mirrored left to right": (False, True, False),
    "flipped top to bottom": (True, False, False),
    "turned 180°": (True, True, False),
    "transposed": (False, False, True),
    "turned 90° clockwise": (True, False, True),
    "turned 90° anticlockwise": (False, True, True),
    "transposed and turned 180°": (True, True, True),
}


def subscript(rank: int, parts: Mapping[int, str]) -> str:
    """Code that indexes some axes of `x`.

    >>> subscript(3, {1: "::-1"}), subscript(3, {2: ":3"})
    ('x[:, ::-1]', 'x[..., :3]')
    """
    if rank > 2 and set(parts) == {rank - 1}:
        return f"x[..., {parts[rank - 1]}]"
    return f"x[{', '.join(parts.get(axis, ':') for axis in range(max(parts) + 1))}]"


def channel_axes(shape: Sequence[int]) -> list[int | None]:
    """Where the channels may be, the likeliest first."""
    rank = len(shape)
    if rank < 3:
        return [None]
    last, first = (shape[axis] <= MOST_CHANNELS for axis in (-1, -3))
    return [rank - 1, rank - 3] if last == first else [rank - 1 if last else rank - 3]


@dataclass(frozen=True)
class Arrangement:
    """The channels are reordered, some axes are reversed, and then the axes are put in `order`."""

    shape: tuple[int, ...]  # before
    axis: int | None  # of the channels
    order: tuple[int, ...]
    reversed: tuple[int, ...] = ()
    channels: tuple[int, ...] = ()  # where each one goes, if any moves
    words: tuple[str, ...] = ()  # a name for each mistake

    @property
    def stored_shape(self) -> tuple[int, ...]:
        return tuple(self.shape[axis] for axis in self.order)

    @property
    def channels_last(self) -> bool:
        """Whether they are stored so."""
        return self.axis is not None and self.order[-1] == self.axis

    @property
    def is_likely(self) -> bool:
        return self.axis == channel_axes(self.shape)[0]

    def moved(self, elements: np.ndarray) -> list[np.ndarray]:
        """From offsets in the array to indices in what is stored."""
        index = list(np.unravel_index(elements, self.shape) if self.shape else ())
        for axis in self.reversed:
            index[axis] = self.shape[axis] - 1 - index[axis]
        if self.axis is not None and self.channels:
            index[self.axis] = np.take(self.channels, index[self.axis])
        return [index[axis] for axis in self.order]

    def undoing(self) -> Iterator[str]:
        """The lines of code that put `x` back."""
        rank = len(self.shape)
        if self.order != tuple(range(rank)):
            yield f"x = x.transpose{tuple(np.argsort(self.order).tolist())}"
        if self.reversed:
            yield f"x = {subscript(rank, dict.fromkeys(self.reversed, '::-1'))}"
        if self.axis is not None and self.channels:
            yield f"x = {subscript(rank, {self.axis: str(list(self.channels))})}"


def arrangements(shape: tuple[int, ...]) -> Iterator[Arrangement]:
    """Every orientation, with the channels on either side and in any order. The first is none."""
    rank = len(shape)
    axes = tuple(range(rank))
    if rank < 2:
        yield Arrangement(shape, None, axes)
        yield from [Arrangement(shape, None, axes, axes, words=("reversed",))] * rank
        return
    for axis in channel_axes(shape):
        height, width = [each for each in axes if each != axis][-2:]
        count = 1 if axis is None else shape[axis]
        same = tuple(range(count if count <= MOST_CHANNELS else 0))
        sides = [False] if count == 1 else [False, True]
        ways = itertools.product(itertools.permutations(same), sides, _ORIENTATIONS.items())
        for channels, changes_side, (name, (rows, columns, swaps)) in ways:
            order = [width, height] if swaps else [height, width]
            was_last = axis == rank - 1
            if axis is not None:
                order.insert(2 * (was_last != changes_side), axis)
            side = "planar (CHW)" if was_last else "interleaved (HWC)"
            channels = () if channels == same else channels
            letters = "".join("RGBA"[k] for k in channels)
            words = (side * changes_side, name, letters and f"channels {letters}")
            yield Arrangement(
                shape,
                axis,
                (*axes[: rank - len(order)], *order),
                (height,) * rows + (width,) * columns,
                channels,
                tuple(filter(None, words)),
            )


def transpositions(shape: tuple[int, ...]) -> Iterator[Arrangement]:
    """The orders of the axes for which `arrangements` has no name, as in weights of a network."""
    named = {each.order for each in arrangements(shape)}
    for order in itertools.permutations(range(len(shape))) if len(shape) <= MOST_PERMUTED else ():
        if order not in named:
            yield Arrangement(shape, None, order, words=(f"axes transposed to {order}",))


class _Change(NamedTuple):
    """A change to colours from 0 to 1, which leaves alpha as it is."""

    inverse: str
    apply: Callable[[np.ndarray, np.ndarray], np.ndarray]
    code: str  # the same, in terms of `c` and `alpha`
    assumes: str


_ENCODED, _DECODED = "sRGB for linear", "linear for sRGB"
_PREMULTIPLIED, _STRAIGHT = "premultiplied alpha", "straight alpha for premultiplied"
_CHANGES = {
    _ENCODED: _Change(
        _DECODED,
        lambda c, _: np.where(c <= 0.0031308, c * 12.92, 1.055 * abs(c) ** (1 / 2.4) - 0.055),
        "np.where(c <= 0.0031308, c * 12.92, 1.055 * abs(c) ** (1 / 2.4) - 0.055)",
        "encoded as sRGB",
    ),
    _DECODED: _Change(
        _ENCODED,
        lambda c, _: np.where(c <= 0.04045, c / 12.92, (abs(c + 0.055) / 1.055) ** 2.4),
        "np.where(c <= 0.04045, c / 12.92, (abs(c + 0.055) / 1.055) ** 2.4)",
        "decoded from sRGB to linear",
    ),
    _PREMULTIPLIED: _Change(
        _STRAIGHT,
        lambda c, alpha: c * alpha,
        "c * alpha",
        "multiplied by alpha (which loses them where alpha is 0)",
    ),
    _STRAIGHT: _Change(
        _PREMULTIPLIED,
        lambda c, alpha: c / np.where(alpha == 0, np.inf, alpha),
        "c / np.where(alpha == 0, np.inf, alpha)",
        "divided by alpha",
    ),
}
_SCALES = {1: "", 255: "0..255 for 0..1", 1 / 255: "0..1 for 0..255"}


@dataclass(frozen=True)
class Conversion:
    """The values are perhaps rounded to half floats, changed as colours, and then scaled."""

    halved: bool = False
    changes: tuple[str, ...] = ()
    scale: float = 1
    white: int = 1  # in the expected array
    axis: int | None = None  # of the channels, if the last of them is alpha
    whole: bool = False  # whether the expected array holds integers
    via_bytes: bool = False  # whether the colours were rounded to bytes between two changes

    @property
    def words(self) -> tuple[str, ...]:
        """A name for each mistake."""
        every = ("from half floats" * self.halved, *self.changes, _SCALES[self.scale])
        return tuple(filter(None, every))

    @property
    def assumptions(self) -> Iterator[str]:
        if self.changes:
            then = f", {'rounded to bytes, ' * self.via_bytes}and then "
            done = then.join(_CHANGES[name].assumes for name in self.changes)
            alpha = " The last channel is alpha, and is left as it is." * (self.axis is not None)
            yield f"The expected colours, with {self.white} for white, were {done}.{alpha}"

    def applied(self, array: np.ndarray, elements: np.ndarray) -> np.ndarray:
        """What becomes of the elements at these offsets."""
        if not self.words:
            return np.asarray(array.reshape(-1)[elements])
        values = self._changed(array, elements, self.changes, self.white, rounds=True)
        return np.asarray(values * (self.white * self.scale))

    def undone(self, array: np.ndarray, elements: np.ndarray) -> np.ndarray:
        """What the elements at these offsets were."""
        if not self.words:
            return np.asarray(array.reshape(-1)[elements])
        values = self._changed(array, elements, self._inverses, self.white * self.scale)
        return np.asarray(np.rint(values * self.white) if self.whole else values * self.white)

    def undoing(self, shape: tuple[int, ...]) -> Iterator[str]:
        """The lines of code that put `x` back."""
        if not self.words:
            return
        top = round(self.white * self.scale, 9)
        yield "x = x.astype(float)" + (f" / {top:g}" if top > 1 else " * 255" * (top < 1))
        if self.changes and self.axis is not None:
            cuts = (subscript(len(shape), {self.axis: cut}) for cut in (":-1", "-1:"))
            yield f"c, alpha = {', '.join(cuts)}"
        elif self.changes:
            yield "c = x"
        yield from (f"c[...] = {_CHANGES[name].code}" for name in self._inverses)
        scaled = "x" if self.white == 1 else f"x * {self.white}"
        if self.whole or self.white != 1:
            yield f"x = np.rint({scaled})" if self.whole else f"x = {scaled}"

    @property
    def _inverses(self) -> list[str]:
        return [_CHANGES[name].inverse for name in reversed(self.changes)]

    def _changed(
        self,
        array: np.ndarray,
        at: np.ndarray,
        changes: Sequence[str],
        white: float,
        rounds: bool = False,
    ) -> np.ndarray:
        """From 0 to 1."""

        def read(offsets: np.ndarray) -> np.ndarray:
            values = array.reshape(-1)[offsets]
            values = values.astype(np.float16) if rounds and self.halved else values
            return np.asarray(values.astype(float) / white)

        with np.errstate(all="ignore"):
            values, alpha, before_alpha = read(at), np.ones(()), np.ones((), int)
            if self.axis is not None:
                stride, count = math.prod(array.shape[self.axis + 1 :]), array.shape[self.axis]
                before_alpha = count - 1 - at // stride % count
                alpha = read(at + before_alpha * stride)
            for k, name in enumerate(changes):
                values = np.rint(values * 255) / 255 if k and rounds and self.via_bytes else values
                values = np.where(before_alpha, _CHANGES[name].apply(values, alpha), values)
        return values


def conversions(expected: np.ndarray) -> Iterator[Conversion]:
    """Those that could apply to this array. The first is none."""
    whole, axis = expected.dtype.kind != "f", channel_axes(expected.shape)[0]
    axis = axis if axis is not None and expected.shape[axis] in (2, 4) else None
    if whole:
        whites = [255] * bool(expected.min() >= 0 and expected.max() <= 255)
    else:
        whites = [1, 255] if (expected > 1).any() else [1]
    curves, alphas = [_ENCODED, _DECODED], [_PREMULTIPLIED, _STRAIGHT] * (axis is not None)
    pairs = list(itertools.product(curves, alphas))
    changes = [*((name,) for name in curves + alphas), *pairs, *(pair[::-1] for pair in pairs)]
    yield Conversion()
    with np.errstate(over="ignore"):
        halves = expected.astype(np.float16)
    loses = ((np.isinf(halves) != np.isinf(expected)) | ((halves == 0) != (expected == 0))).any()
    for halved in [False] if whole or loses or expected.dtype == np.float16 else [False, True]:
        yield Conversion(halved, (), 255, 1, None, whole)
        yield Conversion(halved, (), 1 / 255, 255, None, whole)
        for white, chain in itertools.product(whites, changes):
            for scale in (1, 255 if white == 1 else 1 / 255):
                for via_bytes in (False, True)[: 1 if halved else len(chain)]:
                    yield Conversion(halved, chain, scale, white, axis, whole, via_bytes)
