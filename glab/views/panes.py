"""Sheets as still pictures, in rows: the static counterpart of `widgets/src/core/pane.ts`.

It gives pixels and labels, which `plot/page.py` draws with matplotlib and `svg.py` without.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from glab.views import captions, colours
from glab.views.grid import Grid, Tracks
from glab.views.readback import Sheet

# From offsets and their values to RGBA bytes. An alpha of zero marks padding.
Paint = Callable[[np.ndarray, np.ndarray], np.ndarray]

FAINT = 40  # the alpha of a cell that is dimmed
GREY = "#7b8089"  # can be read on white and on black
HATCH: dict[str, Any] = {"fc": f"{GREY}24", "ec": f"{GREY}b0", "hatch": "////", "lw": 0}
RING = (("white", 4), ("#f2451d", 2))  # the colour and the width in points of each stroke

# Lengths are in the figure's pixels.
DPI = 100
WIDTH = 800
MARGIN = 20
TITLE = 42
ROW_GAP = 8
LINE = 15
LARGEST_CELL = 42  # pixels, so that a tiny tensor does not fill the page
THINNEST_BLOCK = 48  # pixels, so that a long row is a ribbon and not a hair,
WIDEST_STRETCHED = 24  # but none of its cells is stretched beyond this
SMALLEST_LANE = 2.5  # pixels; smaller channels are blended, or they would make moiré
CHARACTER = 6.0  # pixels, of a digit or a label at 7 points
LABEL = 9  # pixels, the height of a label
SMALLEST_TILE = 6  # pixels; the gaps between smaller cells would hide their colour
SMALLEST_NUMBERED = 19  # pixels; a smaller cell has no room for digits
MOST_TICKS = 16  # along a side, where more would run together
OVERSAMPLING = 2  # image pixels for each of the figure's, so that tiles stay sharp in print


class Panel(NamedTuple):
    title: str
    sheet: Sheet
    paint: Paint
    ring: int | None = None  # the offset of a cell to outline


class Placed(NamedTuple):
    panel: Panel
    left: float
    top: float
    size: tuple[float, float]


class Label(NamedTuple):
    """Text at a place in the grid. Its alignments and its `shift`, in points, are matplotlib's."""

    x: float
    y: float
    text: str
    ha: str = "left"
    va: str = "bottom"
    points: float = 7
    colour: str = GREY
    shift: tuple[float, float] = (0, 0)


class Drawing(NamedTuple):
    """A panel, in the grid's coordinates."""

    extent: tuple[float, float]
    image: np.ndarray  # RGBA bytes, which cover the extent
    labels: list[Label]
    ring: tuple[float, float, float, float] | None  # its corner, width and height


def by_value(scale: colours.Scale, lit: Callable[[np.ndarray], np.ndarray] | None = None) -> Paint:
    """Colours cells by value. Those whose offsets `lit` turns down are faint."""

    def paint(offsets: np.ndarray, values: np.ndarray) -> np.ndarray:
        alpha = np.where(lit(offsets) if lit else np.ones(offsets.shape, bool), 255, FAINT)
        rgb = colours.by_value(values, scale)
        return np.dstack([rgb, alpha.astype(np.uint8)])

    return paint


def by_offset(rgba: np.ndarray) -> Paint:
    """Looks each cell up in a table of `(cells, 4)` bytes."""
    return lambda offsets, _: rgba[offsets]


def arranged(
    rows: Sequence[Sequence[Panel]], top: float, gutter: float = 0
) -> tuple[list[Placed], float]:
    """Where each panel goes, under its title, and where the last row ends."""
    placed: list[Placed] = []
    for row in filter(None, rows):
        pitch = (WIDTH - MARGIN) / max(len(row), 2)
        room = (pitch - MARGIN - gutter, min(pitch * 1.1, 400 if len(rows) == 1 else 240))
        sizes = [fitted_size(panel.sheet, room) for panel in row]
        top += ROW_GAP * bool(placed) + TITLE + LINE * max(panel.title.count("\n") for panel in row)
        placed += [
            Placed(each, MARGIN + gutter + i * pitch, top, sizes[i]) for i, each in enumerate(row)
        ]
        top += max(height for _, height in sizes)
    return placed, top


def fitted_size(sheet: Sheet, room: tuple[float, float]) -> tuple[float, float]:
    """Cells are square, unless spare room can thicken a thin block or show an integer in full."""
    extent, block = np.array(sheet.grid.extent()), np.array(sheet.grid.extent(sheet.grid.plane))
    most = room / extent
    stretched = np.minimum(most, np.minimum(THINNEST_BLOCK / block, WIDEST_STRETCHED))
    cell = np.maximum(min(*most, LARGEST_CELL), stretched)
    if cell.min() >= SMALLEST_NUMBERED:
        values = sheet.read(np.arange(sheet.size))
        digits = max(len(str(end)) for end in (values.min(), values.max()))
        if values.dtype.kind in "iu":
            cell[0] = max(cell[0], min(most[0], (digits + 1) * CHARACTER))
    width, height = np.maximum(extent * cell, 1).tolist()
    return width, height


def drawing(panel: Panel, size: tuple[float, float], rulers: bool) -> Drawing:
    sheet, grid = panel.sheet, panel.sheet.grid
    width, height = grid.extent()
    cell = (size[0] / width, size[1] / height)
    cols, rows = (grid.tracks(axis, int(size[axis])) for axis in (0, 1))
    held = grid.holds(cols, rows)
    offsets = np.where(held, rows.offsets[:, None] + cols.offsets, 0)
    values = sheet.read(offsets)
    rgba = panel.paint(offsets, values)

    col, in_col = _pixels(cols, width, int(size[0] * OVERSAMPLING), cell[0])
    row, in_row = _pixels(rows, height, int(size[1] * OVERSAMPLING), cell[1])
    image, drawn = np.where(held[..., None], rgba, 0), held
    if max(cell) < SMALLEST_LANE:
        image = _blended(image, grid.period)
        drawn = held | (image[..., 3] > 0)  # a texel of three lanes has a hole
    image = image[row][:, col]
    stripes = (
        np.add.outer(np.arange(len(row)), np.arange(len(col))) % (6 * OVERSAMPLING) < OVERSAMPLING
    )
    padding = image[..., 3] == 0
    image[padding] = colours.rgb(HATCH["fc"])
    image[padding & stripes] = colours.rgb(HATCH["ec"])
    image[~(drawn[row][:, col] & in_row[:, None] & in_col)] = (255, 255, 255, 0)

    labels: list[Label] = []
    if min(cell) >= SMALLEST_NUMBERED:
        labels += _numbers(cols, rows, values, rgba, held & (rgba[..., 3] == 255), cell[0])
    labels += [*_block_labels(grid, cell), *(_rulers(grid, cell) if rulers else ())]
    ring = None if panel.ring is None else _ring(grid, panel.ring, size)
    return Drawing((width, height), image, labels, ring)


def _rulers(grid: Grid, cell: tuple[float, float]) -> Iterator[Label]:
    """Number the columns and rows along the edges: as x and y, if it is a texture."""
    is_texture, plane = grid.plane < len(grid.levels) - 1, grid.levels[grid.plane]
    item, (_, bottom) = grid.extent(grid.plane + 1), grid.extent()
    for axis, name in enumerate("xy"):
        tracks = grid.tracks(axis, grid.cells(axis))
        room = LABEL if axis else (len(str(plane.along(axis)[0] - 1)) + 0.5) * CHARACTER
        least = max(
            tracks.starts.size / MOST_TICKS / (1 + is_texture), room / item[axis] / cell[axis]
        )
        every = next(n * 10**k for k in itertools.count() for n in (1, 2, 5) if n * 10**k >= least)
        free = -np.inf  # where the last number ends, in pixels
        for start, *digits in zip(tracks.starts, *tracks.digits, strict=True):
            number, *lanes = digits[grid.plane :]
            if number % every or any(lanes) or (plane.along(axis)[0] == 1 and not is_texture):
                continue
            text = f"{f'{name}=' * (is_texture and not number)}{number * grid.row_step**axis}"
            middle = start + item[axis] / 2
            half = (LABEL if axis else (len(text) + 0.5) * CHARACTER) / 2
            if middle * cell[axis] - half < free:
                continue
            free = middle * cell[axis] + half
            if axis:
                yield Label(0, middle, text, "right", "center", shift=(-2, 0))
            else:
                yield Label(middle, bottom, text, "center", "top", shift=(0, -2))


def _ring(grid: Grid, offset: int, size: tuple[float, float]) -> tuple[float, float, float, float]:
    """Ring a cell, at a size that can be seen."""
    x, y = grid.position(offset)
    w, h = (max(1, 9 * extent / pixels) for extent, pixels in zip(grid.extent(), size, strict=True))
    return x + (1 - w) / 2, y + (1 - h) / 2, w, h


def _blended(rgba: np.ndarray, period: tuple[int, int]) -> np.ndarray:
    """Each pixel's channels, all in the mean of their colours."""
    across, down = period
    groups = rgba.reshape(-1, down, rgba.shape[1] // across, across, 4).astype(np.float32)
    weights = groups[..., 3:]
    total = weights.sum((1, 3))
    mean = (groups[..., :3] * weights).sum((1, 3)) / np.maximum(total, 1)
    blend = np.concatenate([mean, np.ceil(total / (across * down))], axis=-1).astype(np.uint8)
    return blend.repeat(down, 0).repeat(across, 1)


def _pixels(tracks: Tracks, extent: float, count: int, cell: float) -> tuple[np.ndarray, ...]:
    """For each of `count` pixels, its track, and whether it is on that and not in a gap."""
    positions = (np.arange(count) + 0.5) * extent / count
    track = np.searchsorted(tracks.starts, positions, side="right") - 1
    bridged = 1.5 if cell >= 1 else 4.5  # pixels: a thin gap, or the way to the next four channels
    reach = 1 - 1 / cell if cell >= SMALLEST_TILE else 1 + bridged / cell
    return track, positions - tracks.starts[track] < reach


def _numbers(
    cols: Tracks,
    rows: Tracks,
    values: np.ndarray,
    rgba: np.ndarray,
    shown: np.ndarray,
    cell: float,
) -> Iterator[Label]:
    for digits in (3, 2):
        texts = [captions.number(value, digits) for value in values[shown]]
        points = min((cell - 4) / max(map(len, texts), default=1) * 1.15, 9)
        if points >= 5:
            break
    else:
        return
    for (row, col), text in zip(np.argwhere(shown), texts, strict=True):
        x, y = cols.starts[col] + 0.5 - 0.5 / cell, rows.starts[row] + 0.5
        yield Label(x, y, text, "center", "center", points, colours.ink(rgba[row, col]))


def _block_labels(grid: Grid, cell: tuple[float, float]) -> Iterator[Label]:
    """Label every block or, if they are too small for that, the groups of them that are not."""
    for depth in range(grid.plane, 0, -1):
        outer = grid.levels[:depth]
        gaps = [[each.gap[axis] for each in outer if each.along(axis)[0] > 1] for axis in (0, 1)]
        if min(gaps[1], default=np.inf) * cell[1] < LABEL:
            continue
        room = (grid.extent(depth)[0] + min(gaps[0], default=np.inf)) * cell[0]
        counts = [each.count for each in outer]
        full = grid.label
        if depth < grid.plane:
            full = full.partition(f",{{{depth}}}")[0] + ",…]"
        for template in (full, re.sub(r"[][]|[a-z]+ ", "", full)):
            if (len(template.format(*(n - 1 for n in counts))) - 1) * CHARACTER <= room:
                for items in np.ndindex(*counts):
                    offset = sum(i * each.stride for i, each in zip(items, outer, strict=True))
                    yield Label(*grid.position(offset), template.format(*items))
                return
