"""Why is this dump scrambled? Tries each way that it could hold an array, and ranks them.

There are some hundred thousand ways. All are tried at once on a few elements, the best of them on
a sample, and the last few on every element.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from glab.interop.explanations import BLOCK, Explanation, unit_of
from glab.interop.geometries import Dump, Geometry, plain_geometries, texture_geometries
from glab.interop.mistakes import Arrangement, Conversion, arrangements, conversions, transpositions
from glab.interop.tolerance import Tolerance, demerit
from glab.layout import BUILT_IN, NAMED, Layout

PROBE = 32  # elements on which every explanation is tried
SHORTLIST = 160  # explanations that are then tried on the sample
SAMPLE = 2048
FINALISTS = 12  # explanations that are then tried on every element
# How many mistakes are combined, besides padding and a loss of precision.
MOST_IN_ARRAY, MOST_IN_TEXTURE = 3, 2
_PIXELS = {"one pixel a texel": Layout("... w c -> y=... x=w lane=c")}
_USUAL_SWAPS = ((), (2, 1, 0), (2, 1, 0, 3))  # in a texture, which also has its lanes to swap


class _Variant(NamedTuple):
    """How a layout lies in the dump."""

    channels: str
    flip_y: bool
    origin: tuple[int, int]


class _Family(NamedTuple):
    """Arrangements that give one shape, and the geometries that have room for it."""

    arrangements: list[Arrangement]
    geometries: list[Geometry]


class _Scored(NamedTuple):
    demerit: int
    complexity: float  # the mistakes, and halves for what else it assumes
    precedence: int  # among those that are as simple
    explanation: Explanation

    def key(self) -> tuple[float, ...]:
        return self.demerit, self.complexity, self.precedence

    @property
    def is_vacuous(self) -> bool:
        """Whether it takes most values for lost, as it can of any blank lane."""
        return self.demerit > self.explanation.mismatches


def known_layouts(rank: int) -> dict[str, Layout]:
    return BUILT_IN | (_PIXELS if rank >= 3 else {}) | NAMED


def rank_explanations(
    dumps: Sequence[Dump],
    expected: np.ndarray,
    layouts: Mapping[str, Layout],
    within: Tolerance,
    mistakes: bool = True,
) -> list[Explanation]:
    """The best explanations first: the fewest mismatches, and then the simplest.

    `dumps` are the ways to read the bytes, such as float32 and float16. Without `mistakes`, only
    the layouts are tried, with their lanes, rows and precision.
    """
    expected = np.asarray(expected, order="C")
    converted = list(conversions(expected)) if mistakes else [Conversion()]
    spaces = [(dump, list(_families(dump, expected.shape, layouts, mistakes))) for dump in dumps]

    def search(sample: np.ndarray) -> list[_Scored]:
        probe = sample[:PROBE]
        found = [_probed(*space, converted, expected, probe, within) for space in spaces]
        shortlist = sorted(itertools.chain(*found), key=_Scored.key)[:SHORTLIST]
        return _finalists(_distinct(shortlist, expected, sample, within), expected, sample, within)

    sample = _sample(expected.reshape(-1))
    ranked = search(sample)
    if (
        ranked
        and expected.size > PROBE
        and 0 < 2 * ranked[0].explanation.mismatches < expected.size
    ):
        # What tells the right one apart may be rare, such as the edge of a cut-out.
        wrong = ranked[0].explanation.differences(expected, within)
        telling = np.random.default_rng(0).choice(wrong, min(len(wrong), PROBE // 4), False)
        again = search(np.concatenate([telling, sample[~np.isin(sample, telling)]]))
        ranked = again if again[0].key() < ranked[0].key() else ranked
    return [each.explanation for each in ranked if ranked[0].is_vacuous or not each.is_vacuous]


def _sample(flat: np.ndarray) -> np.ndarray:
    """Offsets, half of them of values that stand out. The first have many different values."""
    random = np.random.default_rng(0)
    chosen = np.arange(min(flat.size, SAMPLE))
    if flat.size > SAMPLE:
        chosen = random.integers(flat.size, size=SAMPLE // 2)
        values, counts = np.unique(flat[chosen], return_counts=True)
        unusual = np.flatnonzero(flat != values[counts.argmax()])
        chosen = np.union1d(chosen, random.choice(unusual, SAMPLE // 2) if len(unusual) else chosen)
    chosen = random.permutation(chosen)
    chosen = chosen[np.argsort(flat[chosen], kind="stable")]
    repeats = np.arange(len(chosen)) - np.searchsorted(flat[chosen], flat[chosen])
    return np.asarray(chosen[np.lexsort((random.random(len(chosen)), repeats))])


def _families(
    dump: Dump, shape: tuple[int, ...], layouts: Mapping[str, Layout], mistakes: bool
) -> Iterator[_Family]:
    if dump.values.size < np.prod(shape):
        return
    groups = defaultdict(list)
    for each in itertools.islice(arrangements(shape), None if mistakes else 1):
        groups[each.stored_shape, each.channels_last].append(each)
    for (stored, channels_last), group in groups.items():
        if mistakes:
            yield _Family(group, list(plain_geometries(dump, stored, channels_last)))
        textures = (texture_geometries(dump, stored, *named) for named in layouts.items())
        usual = [each for each in group if each.channels in _USUAL_SWAPS]
        yield _Family(usual, list(itertools.chain(*textures)))
    for each in transpositions(shape) if mistakes else ():
        yield _Family([each], list(plain_geometries(dump, each.stored_shape, False)))


def _variants(geometry: Geometry) -> tuple[list[_Variant], np.ndarray]:
    _, height, width, lanes = geometry.size
    spare = (width - geometry.placement.width) * (height > 1), height - geometry.placement.height
    flips = geometry.placement.height > 1
    return _variants_of(lanes, geometry.lanes_used, flips, spare)


@lru_cache(maxsize=256)
def _variants_of(
    lanes: int, used: int, flips: bool, spare: tuple[int, int]
) -> tuple[list[_Variant], np.ndarray]:
    """Also as a table, with columns for their mistakes, flip, column, row and four lanes."""
    orders = map("".join, itertools.permutations("RGBA"[:lanes], used))
    corners = dict.fromkeys((x, y) for x in (0, spare[0]) for y in (0, spare[1]))
    variants = [
        _Variant(*each) for each in itertools.product(orders, (False, True)[: 1 + flips], corners)
    ]
    table = [
        [flip + (not "RGBA".startswith(order)), flip, *origin, *map("RGBA".find, order.ljust(4))]
        for order, flip, origin in variants
    ]
    return variants, np.array(table)


def _precedence(geometry: Geometry) -> int:
    """The user's layouts, a texture just as glab stores it, a plain array, and then the rest."""
    if geometry.is_plain:
        return 2
    if geometry.name not in NAMED and geometry.name not in _PIXELS:
        return 0
    if geometry.usual.texel_shape != geometry.size:
        return 4
    return 1 if geometry.dump.values.shape == geometry.size else 3


def _gathered(
    family: _Family, probe: np.ndarray
) -> Iterator[tuple[Geometry, np.ndarray, np.ndarray]]:
    """For each geometry, a row for each pair of an arrangement and a variant, in two arrays.

    One has the values at the probe. The other has the pair, the mistakes that may still be added,
    twice the complexity, and the precedence.
    """
    first = family.arrangements[0]
    moves = np.array([len(each.words) for each in family.arrangements])
    unlikely = np.array([not each.is_likely for each in family.arrangements])
    index = [
        np.stack(axis) for axis in zip(*(a.moved(probe) for a in family.arrangements), strict=True)
    ]
    for geometry in family.geometries:
        table, (_, height, width, lanes) = _variants(geometry)[1], geometry.size
        most = MOST_IN_ARRAY if geometry.is_plain else MOST_IN_TEXTURE
        a, v = np.nonzero(moves[:, None] + table[:, 0] <= most)
        location = geometry.placement.locate_all(*index)
        x, y, layer, lane = (np.broadcast_to(p, (len(moves), len(probe)))[a] for p in location)
        count, flip, column, row = table[v, :4].T[..., None]
        y = row + np.where(flip, geometry.placement.height - 1 - y, y)
        slots = ((layer * height + y) * width + column + x) * lanes + table[v[:, None], 4 + lane]
        count = count[:, 0] + moves[a]
        # The dump's own shape may show that the axes have moved, however unlikely that was.
        is_shown = geometry.dump.values.shape == first.stored_shape != first.shape
        complexity = 2 * count + 3 * unlikely[a] * (not is_shown) + int(2 * geometry.doubt)
        precedence = 2 * (_precedence(geometry) * (MOST_IN_ARRAY + 1) + moves[a]) + unlikely[a]
        about = np.stack([a, v, most - count, complexity, precedence], axis=1)
        yield geometry, geometry.texels.reshape(-1)[slots], about


def _probed(
    dump: Dump,
    families: Sequence[_Family],
    converted: Sequence[Conversion],
    expected: np.ndarray,
    probe: np.ndarray,
    within: Tolerance,
) -> list[_Scored]:
    """The explanations that do best on a few elements."""
    parts = [(family, *part) for family in families for part in _gathered(family, probe)]
    if not parts:
        return []
    found, about = (np.concatenate([part[k] for part in parts]) for k in (2, 3))
    owner = np.repeat(np.arange(len(parts)), [len(part[3]) for part in parts])
    ways = [
        (c, p) for c in converted for p in dump.precisions if _is_possible(c, p, dump, expected)
    ]
    scores = []
    for way, (conversion, precision) in enumerate(ways):
        rows = np.flatnonzero(about[:, 2] >= len(conversion.words))
        unit, wanted = unit_of(dump.values, precision), conversion.applied(expected, probe)
        values = found[rows] if unit == 1 else found[rows] / unit
        wrong = demerit(
            within.scaled(conversion.scale).tally(values, wanted, precision), len(probe)
        )
        complexity = about[rows, 3] + 2 * (len(conversion.words) + (precision != "full"))
        score = np.stack([wrong, complexity, about[rows, 4], rows, np.full(len(rows), way)])
        scores.append(_best(score))

    def scored(wrong: int, complexity: int, precedence: int, row: int, way: int) -> _Scored:
        (family, geometry, *_), (conversion, precision) = parts[owner[row]], ways[way]
        moves, variant = (
            family.arrangements[about[row, 0]],
            _variants(geometry)[0][int(about[row, 1])],
        )
        lanes, flip_y, origin = variant
        explanation = Explanation(conversion, moves, geometry, lanes, flip_y, origin, precision)
        return _Scored(wrong, complexity / 2, precedence, explanation)

    return [scored(*each) for each in _best(np.concatenate(scores, axis=1)).T.tolist()]


def _best(scores: np.ndarray) -> np.ndarray:
    """The columns that sort first, by their first three entries."""
    return np.asarray(scores[:, np.lexsort(scores[2::-1])[:SHORTLIST]])


def _is_possible(conversion: Conversion, precision: str, dump: Dump, expected: np.ndarray) -> bool:
    if precision in ("full", "half"):
        return True
    has_fractions = bool(conversion.words) or expected.dtype.kind == "f"
    if unit_of(dump.values, precision) == 1:
        return has_fractions
    return expected.dtype.kind == "f" and conversion.scale == 1


def _distinct(
    shortlist: Sequence[_Scored], expected: np.ndarray, sample: np.ndarray, within: Tolerance
) -> list[_Scored]:
    """Scored on the sample, and without those that only say the same in a longer way."""
    scored = []
    for each in shortlist:
        slots = each.explanation.slots(sample)
        tally = each.explanation.tally(expected, slots, sample, within)
        counted = replace(each.explanation, mismatches=int(tally[0]))
        wrong = int(demerit(tally, len(sample)))
        reads = id(counted.geometry.dump), hash(slots.tobytes())
        scored.append((each._replace(demerit=wrong, explanation=counted), reads))
    kept: dict[str, _Scored] = {}
    alike: defaultdict[object, list[_Scored]] = defaultdict(list)
    for each, reads in sorted(scored, key=lambda pair: pair[0].key()):
        name = str(each.explanation).removesuffix(", half precision")
        if name not in kept and not any(_covers(other, each) for other in alike[reads]):
            kept[name] = each
            alike[reads].append(each)
    return list(kept.values())


def _covers(better: _Scored, other: _Scored) -> bool:
    """Of two that read the same slots, whether the second adds nothing.

    Layouts that happen to agree for this shape are all named, unless the dump is a plain array.
    """
    a, b = better.explanation, other.explanation
    # Bytes that stand for 0..1 are both "8-bit precision" and "0..255 for 0..1".
    first, second = (replace(e.conversion, scale=e.conversion.scale * e.unit) for e in (a, b))
    is_alike = a.conversion == b.conversion or first == second
    is_alias = is_alike and (a.geometry.is_plain or a.name == b.name)
    return is_alias or better.complexity < other.complexity


def _finalists(
    ranked: list[_Scored], expected: np.ndarray, sample: np.ndarray, within: Tolerance
) -> list[_Scored]:
    """The best few, with exact counts."""
    if len(sample) == expected.size:
        return ranked[:FINALISTS]

    def counted(each: _Scored) -> _Scored:
        tally = each.explanation.whole_tally(expected, within)
        explanation = replace(each.explanation, mismatches=int(tally[0]))
        return each._replace(demerit=int(demerit(tally, expected.size)), explanation=explanation)

    # Ties on the sample go on too, since the rest of the array may tell them apart.
    tied = sum(each.demerit == ranked[0].demerit for each in ranked)
    fewest, most = (FINALISTS, len(ranked)) if expected.size <= BLOCK else (4, FINALISTS)
    finalists = map(counted, ranked[: max(fewest, min(tied, most))])
    return sorted(finalists, key=_Scored.key)[:FINALISTS]
