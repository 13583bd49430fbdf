"""Which layout is this dump? Tries each way that raw texels could hold an array, and ranks them."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from glab.errors import LayoutError
from glab.layout import BUILT_IN, NAMED, Layout, Placement, map_shape, place
from glab.layout.placement import from_mapping
from glab.symbolic import Index, expr

SAMPLE = 2048  # elements on which every explanation is tried
FINALISTS = 12  # explanations that are then tried on all of them
BLOCK = 1 << 18
PRECISIONS = {"full": "", "half": "half precision", "byte": "8-bit precision"}


@dataclass(frozen=True, eq=False)
class Explanation:
    """One way to read a dump, and how many of the expected values it gets wrong."""

    name: str
    channels: str  # the dump's lanes that hold the layout's first, second, ... lane
    flip_y: bool
    precision: str  # "full", "half" or "byte"
    placement: Placement = field(repr=False)
    texels: np.ndarray = field(repr=False)  # the dump as (layers, height, width, lanes)
    usual_size: bool = field(repr=False)  # whether the texture is the size that glab would choose
    origin: tuple[int, int] = field(repr=False)  # the dump's first column and row that it takes
    mismatches: int = 0

    @property
    def layout(self) -> Layout:
        return self.placement.layout

    @property
    def lanes(self) -> list[int]:
        return ["RGBA".index(letter) for letter in self.channels]

    @property
    def departures(self) -> list[str]:
        """How the dump departs from the plain layout."""
        order = "" if "RGBA".startswith(self.channels) else f"channels {self.channels}"
        return list(filter(None, (order, "rows flipped" * self.flip_y, PRECISIONS[self.precision])))

    def __str__(self) -> str:
        return ", ".join([self.name, *self.departures])

    @property
    def row_zero(self) -> int:
        """The dump's row that holds the layout's first."""
        return self.origin[1] + (self.placement.height - 1) * self.flip_y

    def slots(self, elements: np.ndarray) -> np.ndarray:
        """From offsets in the array to offsets in the dump."""
        return self._slots(_locate(self.placement, elements))

    def decode(self) -> np.ndarray:
        """The array that the dump holds, if this explanation is right."""
        shape, flat = self.placement.shape, self.texels.reshape(-1)
        values = np.concatenate([flat[self.slots(part)] for part in _blocks(math.prod(shape))])
        return (values / np.float32(255) if self.precision == "byte" else values).reshape(shape)

    def _slots(self, location: tuple[np.ndarray, ...]) -> np.ndarray:
        x, y, layer, lane = location
        _, height, width, lanes = self.texels.shape
        row, x = self.row_zero + (-y if self.flip_y else y), self.origin[0] + x
        return np.asarray(((layer * height + row) * width + x) * lanes + np.take(self.lanes, lane))


@dataclass(frozen=True)
class Tolerance:
    rtol: float
    atol: float
    forgiving: bool = True  # whether a value that was saturated or flushed to zero agrees

    def agree(self, found: np.ndarray, expected: np.ndarray, precision: str) -> np.ndarray:
        """Whether each decoded value is what a texture of that precision would hold."""
        rounded = self._rounded(found, expected, precision)
        return (
            rounded
            if self.forgiving
            else rounded & ~np.logical_or(*_lost(found, expected, precision))
        )

    def _rounded(self, found: np.ndarray, expected: np.ndarray, precision: str) -> np.ndarray:
        with np.errstate(all="ignore"):
            a, b = found.astype(np.float64), expected.astype(np.float64)
            slack = self.atol + (self.rtol * abs(b) if expected.dtype.kind == "f" else 0)
            if precision == "byte":
                return np.asarray(abs(a - b.clip(0, 1)) <= 0.501 / 255 + slack)
            same = (a == b) | (np.isnan(a) & np.isnan(b))
            if precision == "half":  # a GPU may round either way, and flush tiny values to zero
                step = np.spacing(abs(b).astype(np.float16)).astype(np.float64)
                rounded = (abs(a - b) < step + slack) | ((a == 0) & (abs(b) < 2**-14))
                same |= (a == a.astype(np.float16)) & (rounded | (a == b.astype(np.float16)))
            return np.asarray(same | ((abs(a - b) <= slack) & np.isfinite(b)))


def _lost(found: np.ndarray, expected: np.ndarray, precision: str) -> tuple[np.ndarray, np.ndarray]:
    """Which values were saturated, and which were flushed to zero."""
    saturated = np.isinf(found) & np.isfinite(expected)
    if precision == "byte":
        saturated = abs(expected - expected.clip(0, 1)) > 1 / 255
    return saturated, (found == 0) & (expected != 0) & ~saturated


@dataclass(frozen=True)
class Loss:
    """What an explanation accepts only because the dump can no longer show it."""

    saturated: int
    flushed: int
    constant: bool  # whether values that should differ are all one
    kept: int  # the values, other than 0, that can be compared

    @classmethod
    def of(cls, guess: Explanation, expected: np.ndarray, within: Tolerance) -> "Loss":
        found = guess.decode()
        agrees = within.agree(found, expected, guess.precision)
        counts = [
            np.count_nonzero(agrees & lost) for lost in _lost(found, expected, guess.precision)
        ]
        constant = is_constant(found) and not is_constant(expected)
        return cls(
            int(counts[0]), int(counts[1]), constant, int(np.count_nonzero(expected) - sum(counts))
        )

    @property
    def grave(self) -> bool:
        return self.constant or self.saturated + self.flushed > self.kept

    def __str__(self) -> str:
        counts = {"saturated": self.saturated, "flushed to zero": self.flushed}
        return " and ".join(f"{n:,} {fate}" for fate, n in counts.items() if n)


def is_constant(values: np.ndarray) -> bool:
    return bool((values == values.flat[0]).all() or np.isnan(values).all())


def known_layouts(rank: int) -> dict[str, Layout]:
    pixels = {"one pixel a texel": Layout("... w c -> y=... x=w lane=c")} if rank >= 3 else {}
    return BUILT_IN | pixels | NAMED


def rank_explanations(
    dumps: list[np.ndarray], expected: np.ndarray, layouts: Mapping[str, Layout], within: Tolerance
) -> list[Explanation]:
    """The best explanations first: the fewest mismatches, and then the fewest departures.

    `dumps` are the ways to read the bytes, such as float32 and float16.
    """
    flat = expected.reshape(-1)
    sample = _sample(flat)
    scored = []
    for dump, (name, layout) in itertools.product(dumps, layouts.items()):
        for placement, texels, usual in _geometries(dump, expected.shape, layout):
            location = _locate(placement, sample)
            for guess in _variants(name, placement, texels, usual, flat.dtype):
                found = texels.reshape(-1)[guess._slots(location)]
                found = found / 255 if guess.precision == "byte" else found
                wrong = np.count_nonzero(~within.agree(found, flat[sample], guess.precision))
                scored.append(replace(guess, mismatches=int(wrong)))

    def merit(guess: Explanation) -> tuple[int, int, bool]:
        return guess.mismatches, len(guess.departures), not guess.usual_size

    distinct: dict[tuple[str, str, bool], Explanation] = {}
    for guess in sorted(scored, key=merit):
        distinct.setdefault((guess.name, guess.channels, guess.flip_y), guess)
    ranked = list(distinct.values())
    # Ties on the sample go on too, since the rest of the array may tell them apart.
    tied = sum(guess.mismatches == ranked[0].mismatches for guess in ranked)
    fewest, most = (FINALISTS, len(ranked)) if flat.size <= BLOCK else (4, FINALISTS)
    finalists = ranked[: max(fewest, min(tied, most))]
    if len(sample) < flat.size:
        finalists = [
            replace(guess, mismatches=len(differences(guess, expected, within)))
            for guess in finalists
        ]
    return sorted(finalists, key=merit)[:FINALISTS]


def differences(guess: Explanation, expected: np.ndarray, within: Tolerance) -> np.ndarray:
    """The offsets of the elements that an explanation gets wrong."""
    found, flat = guess.decode().reshape(-1), expected.reshape(-1)
    if not within.forgiving and is_constant(found):
        return np.arange(flat.size)
    parts = _blocks(flat.size)
    return np.concatenate([p[~within.agree(found[p], flat[p], guess.precision)] for p in parts])


def _blocks(size: int) -> Iterator[np.ndarray]:
    return (np.arange(start, min(start + BLOCK, size)) for start in range(0, size, BLOCK))


def _locate(placement: Placement, elements: np.ndarray) -> tuple[np.ndarray, ...]:
    index = np.unravel_index(elements, placement.shape) if placement.shape else ()
    return tuple(np.broadcast_to(part, elements.shape) for part in placement.locate_all(*index))


def _sample(flat: np.ndarray) -> np.ndarray:
    """Half at random, and half from the values that stand out, which may be few."""
    if flat.size <= SAMPLE:
        return np.arange(flat.size)
    random = np.random.default_rng(0)
    chosen = random.integers(flat.size, size=SAMPLE // 2)
    values, counts = np.unique(flat[chosen], return_counts=True)
    unusual = np.flatnonzero(flat != values[counts.argmax()])
    return np.union1d(chosen, random.choice(unusual, SAMPLE // 2) if len(unusual) else chosen)


def _geometries(
    dump: np.ndarray, shape: tuple[int, ...], layout: Layout
) -> Iterator[tuple[Placement, np.ndarray, bool]]:
    """The ways to see the dump as a texture that has room for the layout."""
    try:
        own = place(shape, layout, 1 << 30, max_layers=1 << 30)
    except LayoutError:
        return
    given = {4: dump.shape, 3: (1, *dump.shape), 2: (1, *dump.shape, 1)}.get(dump.ndim)
    sizes = [given] if given and given[-1] <= 4 else []
    stated = sizes[0] if sizes and dump.ndim > 2 else None
    for lanes in [stated[-1]] if stated else dict.fromkeys((own.lanes, 4, 3)):
        # The dump's own shape may say nothing: a flat list, or layers stacked into one image.
        if math.prod(own.texel_shape[:3]) * lanes == dump.size:
            sizes.append((*own.texel_shape[:3], lanes))
        elif dump.size % lanes == 0:
            sizes.append((1, 1, dump.size // lanes, lanes))
    for size in dict.fromkeys(sizes):
        layers, height, width, lanes = size

        def wrap(count: Index, width: int = width) -> tuple[Index, Index]:
            return expr.ceil_divide(count, width), width

        # The layout may wrap at the dump's width, or keep its own size in a corner of the dump.
        wrapped = from_mapping(shape, layout, map_shape(layout, shape, wrap))
        for placement in {p.texel_shape: p for p in (own, wrapped)}.values():
            n, h, w, _ = placement.texel_shape
            if w <= width and h <= height and n <= layers and _lanes_used(placement) <= lanes:
                yield placement, dump.reshape(size), own.texel_shape == size == (stated or size)


def _lanes_used(placement: Placement) -> int:
    size = math.prod(placement.shape)
    if size > BLOCK:  # the corner of the array goes through every lane
        corner = np.ix_(*(np.arange(min(n, 4)) for n in placement.shape))
        return int(placement.locate_all(*corner)[3].max()) + 1
    return int(_locate(placement, np.arange(size))[3].max()) + 1


def _variants(
    name: str, placement: Placement, texels: np.ndarray, usual: bool, expected: np.dtype
) -> Iterator[Explanation]:
    precisions = ["full"]
    if texels.dtype.kind == "f":
        precisions = ["half"] if texels.dtype == np.float16 else ["full", "half"]
    elif texels.dtype == np.uint8 and expected.kind == "f":
        precisions = ["full", "byte"]
    _, height, width, lanes = texels.shape
    orders = itertools.permutations("RGBA"[:lanes], _lanes_used(placement))
    columns = dict.fromkeys((0, width - placement.width if height > 1 else 0))
    corners = list(itertools.product(columns, dict.fromkeys((0, height - placement.height))))
    flips = (False, True)[:height]
    for order, flip_y, precision, corner in itertools.product(orders, flips, precisions, corners):
        yield Explanation(name, "".join(order), flip_y, precision, placement, texels, usual, corner)
