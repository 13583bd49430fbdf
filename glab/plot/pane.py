"""One sheet on matplotlib axes: the static counterpart of `widgets/src/core/pane.ts`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from glab.views import captions, colours
from glab.views.grid import Grid, Tracks
from glab.views.readback import Sheet

# From offsets and their values to RGBA bytes. An alpha of zero marks padding.
Paint = Callable[[np.ndarray, np.ndarray], np.ndarray]

FAINT = 40  # the alpha of a cell that is dimmed
GREY = "#7b8089"  # can be read on white and on black
HATCH: dict[str, Any] = {"fc": f"{GREY}24", "ec": f"{GREY}b0", "hatch": "////", "lw": 0}

# Lengths are in the figure's pixels.
LARGEST_CELL = 42  # pixels, so that a tiny tensor does not fill the page
THINNEST_GRID = 18  # pixels, so that a long vector is still seen
SMALLEST_TILE = 6  # pixels; the gaps between smaller cells would hide their colour
SMALLEST_NUMBERED = 19  # pixels; a smaller cell has no room for digits
OVERSAMPLING = 2  # image pixels for each of the figure's, so that tiles stay sharp in print


def by_value(scale: colours.Scale, lit: Callable[[np.ndarray], np.ndarray] | None = None) -> Paint:
    """Colours cells by value. Those whose offsets `lit` turns down are faint."""

    def paint(offsets: np.ndarray, values: np.ndarray) -> np.ndarray:
        alpha = np.where(lit(offsets) if lit else np.ones(offsets.shape, bool), 255, FAINT)
        rgb = colours.mark_special(colours.shade(values, *scale), values)
        return np.dstack([rgb, alpha.astype(np.uint8)])

    return paint


def fitted_size(grid: Grid, room: tuple[float, float]) -> tuple[float, float]:
    width, height = grid.extent()
    cell = min(room[0] / width, room[1] / height, LARGEST_CELL)
    return max(width * cell, THINNEST_GRID), max(height * cell, THINNEST_GRID)


def draw_pane(axes: Axes, sheet: Sheet, size: tuple[float, float], paint: Paint) -> None:
    """Fill `axes`, whose data coordinates become the grid's."""
    grid = sheet.grid
    width, height = grid.extent()
    cell = min(size[0] / width, size[1] / height)
    cols, rows = (grid.tracks(axis, int(size[axis])) for axis in (0, 1))
    held = grid.holds(cols, rows)
    offsets = np.where(held, rows.offsets[:, None] + cols.offsets, 0)
    values = sheet.read(offsets)
    rgba = paint(offsets, values)

    col, in_col = _pixels(cols, width, int(size[0] * OVERSAMPLING), cell)
    row, in_row = _pixels(rows, height, int(size[1] * OVERSAMPLING), cell)
    image = rgba[row][:, col]
    stripes = (
        np.add.outer(np.arange(len(row)), np.arange(len(col))) % (6 * OVERSAMPLING) < OVERSAMPLING
    )
    padding = image[..., 3] == 0
    image[padding] = colours.rgb(HATCH["fc"])
    image[padding & stripes] = colours.rgb(HATCH["ec"])
    image[~(held[row][:, col] & in_row[:, None] & in_col)] = (255, 255, 255, 0)
    axes.imshow(image, extent=(0, width, height, 0), aspect="auto", interpolation="antialiased")
    axes.set_axis_off()

    if cell >= SMALLEST_NUMBERED:
        _numbers(axes, cols, rows, values, rgba, held & (rgba[..., 3] == 255), cell)
    if grid.plane and grid.levels[grid.plane - 1].gap[1] * cell >= 10:
        _labels(axes, grid, cols, rows, cell)


def outline(axes: Axes, grid: Grid, offset: int, size: tuple[float, float]) -> None:
    """Ring a cell, at a size that can be seen."""
    x, y = grid.position(offset)
    w, h = (max(1, 9 * extent / pixels) for extent, pixels in zip(grid.extent(), size, strict=True))
    corner = (x + (1 - w) / 2, y + (1 - h) / 2)
    for colour, width in (("white", 4), ("#f2451d", 2)):
        axes.add_artist(Rectangle(corner, w, h, fill=False, ec=colour, lw=width, clip_on=False))


def _pixels(tracks: Tracks, extent: float, count: int, cell: float) -> tuple[np.ndarray, ...]:
    """For each of `count` pixels, its track, and whether it is on that and not in a gap."""
    positions = (np.arange(count) + 0.5) * extent / count
    track = np.searchsorted(tracks.starts, positions, side="right") - 1
    reach = 1 - 1 / cell if cell >= SMALLEST_TILE else 1 + 1.5 / cell
    return track, positions - tracks.starts[track] < reach


def _numbers(
    axes: Axes,
    cols: Tracks,
    rows: Tracks,
    values: np.ndarray,
    rgba: np.ndarray,
    shown: np.ndarray,
    cell: float,
) -> None:
    for digits in (3, 2):
        texts = [captions.number(value, digits) for value in values[shown]]
        points = min((cell - 4) / max(map(len, texts), default=1) * 1.15, 9)
        if points >= 5:
            break
    else:
        return
    for (row, col), text in zip(np.argwhere(shown), texts, strict=True):
        x, y = cols.starts[col] + 0.5 - 0.5 / cell, rows.starts[row] + 0.5
        axes.text(x, y, text, ha="center", va="center", size=points, c=colours.ink(rgba[row, col]))


def _labels(axes: Axes, grid: Grid, cols: Tracks, rows: Tracks, cell: float) -> None:
    def firsts(tracks: Tracks) -> np.ndarray:
        return np.flatnonzero(~np.any(tracks.digits[grid.plane :], axis=0))

    longest = len(grid.label.format(*(level.count - 1 for level in grid.levels)))
    if (grid.extent(grid.plane)[0] + grid.levels[grid.plane - 1].gap[0]) * cell < 5.5 * longest:
        return
    held = grid.holds(cols, rows)
    for row in firsts(rows):
        for col in firsts(cols):
            if held[row, col]:
                text = grid.label.format(*grid.items(int(cols.offsets[col] + rows.offsets[row])))
                axes.text(cols.starts[col], rows.starts[row], text, va="bottom", size=7, c=GREY)
