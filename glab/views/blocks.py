"""A tensor and its texture in space: cubes in blocks, above a plane of lanes."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from glab.views import colours
from glab.views.readback import Readback, offset_of

MOST_CUBES = 2048  # a larger tensor is shown by evenly spaced elements
MOST_TILES = 8192  # bounds the geometry that is sent to the browser
CUBE = 0.66  # of the distance between cubes; the gaps let the inner ones be seen and picked
PADDING = (150, 153, 160)
ROOM = 10.0  # the width that the tensor, and the texture, are each fitted to
FLOOR = -1.0  # the texture lies this far beneath the tensor

_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, -1), (1, 1), (-1, 1)]) / 2
# Two triangles for each face, and how brightly the face is lit.
_FACES = np.concatenate([np.insert(_SQUARE, a, s, axis=1) for a in range(3) for s in (-0.5, 0.5)])
_LIGHT = np.repeat([0.7, 0.7, 0.6, 1.0, 0.86, 0.86], len(_SQUARE))


class Blocks:
    """Triangles to draw, and the element that each stands for. Y is up, and Z comes forward."""

    def __init__(self, readback: Readback) -> None:
        self.readback = readback
        self._shape = (1,) * (3 - len(readback.placement.shape)) + readback.placement.shape
        counts = list(self._shape)
        while math.prod(counts) > MOST_CUBES:
            longest = counts.index(max(counts))
            counts[longest] = (counts[longest] + 1) // 2
        self._counts, self._steps = np.array(counts), _steps(counts)
        ends = self._steps * (self._counts - 1)[:, None]
        self._low, self._high = ends.clip(max=0).sum(0), ends.clip(min=0).sum(0)
        self.pitch = min(ROOM / float((self._high - self._low + 1).max()), 1.5)
        self._texture = readback.sheets["texture"]
        self._extent = np.array(self._texture.grid.extent())
        self.cell = min(*(np.array([ROOM, 0.7 * ROOM]) / self._extent), 1.5)

        picked = np.indices(counts).reshape(len(counts), -1).T
        elements = np.ravel_multi_index(tuple((picked * self._shape // counts).T), self._shape)
        cubes = self._centres(picked)[:, None] + _FACES * CUBE * self.pitch
        tiles, slots = self._tiles()
        held = readback.element_offsets(slots)
        lit = self._colours(readback.texel_offsets(elements))[:, None] * _LIGHT[:, None]
        flat = np.where(held[:, None] < 0, PADDING, self._colours(slots)).repeat(6, axis=0)
        self.positions = np.vstack([cubes.reshape(-1, 3), tiles]).astype(np.float32)
        self.colours = np.vstack([lit.reshape(-1, 3), flat]).astype(np.uint8)
        self.elements = np.concatenate([elements.repeat(12), held.repeat(2)])  # -1 for padding

    def ends(self, index: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """The centres of an element and of its lane."""
        padded = np.array((0,) * (len(self._shape) - len(index)) + tuple(index))
        slot = self.readback.texel_offsets(
            np.asarray(offset_of(index, self.readback.placement.shape))
        )
        corner = np.array(self._texture.grid.position(int(slot)))
        return self._centres(padded * self._counts / self._shape), self._on_floor(corner + 0.5)

    def _centres(self, picked: np.ndarray) -> np.ndarray:
        middle = (self._low + self._high) / 2
        origin = (middle[0], self._low[1] - 0.5, self._high[2] + 0.5)
        return np.asarray((picked @ self._steps - origin) * self.pitch)

    def _on_floor(self, points: np.ndarray) -> np.ndarray:
        on_plane = (points - (self._extent[0] / 2, 0)) * self.cell
        return np.asarray(np.insert(on_plane, 1, FLOOR, axis=-1))

    def _tiles(self) -> tuple[np.ndarray, np.ndarray]:
        grid = self._texture.grid
        cols, rows = grid.sample(MOST_TILES)
        row, col = np.nonzero(grid.holds(cols, rows))
        side = np.array([grid.cells(0) / len(cols.offsets), grid.cells(1) / len(rows.offsets)])
        centres = np.stack([cols.starts[col], rows.starts[row]], axis=1) + side / 2
        corners = centres[:, None] + _SQUARE * np.where(side > 1, side * 1.1, 0.92)
        return self._on_floor(corners).reshape(-1, 3), cols.offsets[col] + rows.offsets[row]

    def _colours(self, slots: np.ndarray) -> np.ndarray:
        values = self._texture.read(slots)
        return colours.mark_special(colours.shade(values, *self.readback.stats.scale), values)


def _steps(counts: Sequence[int]) -> np.ndarray:
    """For each axis, the move in space from one index to the next.

    The last axis runs right, the one before it down and the one before that away. The leading
    axes set whole blocks to the right and downwards, in turn.
    """
    *leading, depth, height, width = counts
    steps, size = [(1.0, 0.0, 0.0), (0.0, -1.0, 0.0), (0.0, 0.0, -1.0)], [float(width), height]
    for turn, count in enumerate(reversed(leading)):
        gap = 1 + 0.25 * depth + turn // 2
        pitch = size[turn % 2] + gap
        steps.append((0, -pitch, 0) if turn % 2 else (pitch, 0, 0))
        size[turn % 2] = pitch * count - gap
    return np.array(steps[::-1])
