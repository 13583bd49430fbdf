"""The coordinate map's pythreejs view. Its instancing is faulty, so all cells are one mesh."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pythreejs as three

from glab.views.blocks import Blocks
from glab.views.readback import Readback, index_of

SIZE = (390, 320)
FIELD_OF_VIEW = 28  # degrees
VIEWPOINT = np.array([0.36, 0.45, 0.82])  # the direction from the scene to the camera
ACCENT = "#f2451d"


class Space:
    """`renderer` is the pythreejs widget. `pick` is called with the index of a clicked cell."""

    def __init__(self, pick: Callable[[tuple[int, ...]], None]) -> None:
        self._pick = pick
        self.blocks: Blocks | None = None
        self._parts: list[three.ThreeWidget] = []
        self._geometry: list[three.ThreeWidget] = []
        keep = self._keep
        paint = keep(three.MeshBasicMaterial(vertexColors="VertexColors", side="DoubleSide"))
        self._cells = keep(three.Mesh(keep(three.BufferGeometry()), paint, frustumCulled=False))
        # Drawn last and through everything, since the chosen element may lie inside a block.
        accent = keep(three.MeshBasicMaterial(color=ACCENT, depthTest=False, transparent=True))
        box, rod = keep(three.BoxBufferGeometry()), keep(three.CylinderBufferGeometry(1, 1, 1))
        self._marks = [keep(three.Mesh(each, accent, visible=False)) for each in (box, box, rod)]
        self.camera = keep(three.PerspectiveCamera(fov=FIELD_OF_VIEW, aspect=SIZE[0] / SIZE[1]))
        self._orbit = keep(three.OrbitControls(controlling=self.camera, enableKeys=False))
        self._picker = keep(three.Picker(controlling=self._cells, event="click"))
        self._picker.observe(self._picked, "point")
        scene = keep(three.Scene(children=[self._cells, *self._marks], background=None))
        controls = [self._orbit, self._picker]
        look = {"antialias": True, "alpha": True, "clearOpacity": 0}
        self.renderer = keep(
            three.Renderer(scene, self.camera, controls, width=SIZE[0], height=SIZE[1], **look)
        )

    def show(self, readback: Readback) -> None:
        """Draw a new tensor. The camera stays where the user left it, unless the shape changed."""
        before, self.blocks = self.blocks, Blocks(readback) if readback.size else None
        self._cells.visible = self.blocks is not None
        if self.blocks is None:
            return
        attributes = {
            "position": three.BufferAttribute(self.blocks.positions, normalized=False),
            "color": three.BufferAttribute(self.blocks.colours, normalized=True),
        }
        self._cells.geometry = three.BufferGeometry(attributes=attributes)
        old, self._geometry = self._geometry, [self._cells.geometry, *attributes.values()]
        for part in old:
            part.close()
        if before is None or before.readback.placement.shape != readback.placement.shape:
            self._frame(self.blocks.positions)

    def select(self, index: Sequence[int] | None) -> None:
        """Mark an element and its lane, and join them."""
        if index is not None and self.blocks is not None:
            start, end = self.blocks.ends(index)
            cube, tile = max(self.blocks.pitch * 0.8, 0.2), max(self.blocks.cell, 0.2)
            length = float(np.linalg.norm(start - end))
            x, y, z = (start - end) / length
            turn = np.array([z, 0, -x, 1 + y])  # the quaternion from straight up to that direction
            self._marks[2].quaternion = tuple((turn / np.linalg.norm(turn)).tolist())
            centres = (start, end, (start + end) / 2)
            sizes = ((cube, cube, cube), (tile, 0.05, tile), (0.045, length, 0.045))
            for mark, centre, size in zip(self._marks, centres, sizes, strict=True):
                mark.position, mark.scale = tuple(centre.tolist()), tuple(map(float, size))
        for mark in self._marks:
            mark.visible = index is not None

    def close(self) -> None:
        for part in (*reversed(self._parts), *self._geometry):
            part.close()

    def _keep(self, part: Any) -> Any:
        self._parts.append(part)
        return part

    def _frame(self, points: np.ndarray) -> None:
        """Stand back just far enough to see every point."""
        forward = VIEWPOINT / np.linalg.norm(VIEWPOINT)
        right = np.cross((0, 1, 0), forward)
        right /= np.linalg.norm(right)
        axes = np.array([right, np.cross(forward, right), forward])
        seen = points @ axes.T
        middle = (seen.min(0) + seen.max(0)) / 2
        x, y, z = (seen - middle).T
        slope = math.tan(math.radians(FIELD_OF_VIEW / 2))
        distance = 1.04 * (np.maximum(abs(x) * SIZE[1] / SIZE[0], abs(y)) / slope + z).max()
        target = middle @ axes
        self.camera.position = tuple((target + forward * distance).tolist())
        self._orbit.target = tuple(target.tolist())
        # The orbit turns the camera only once it is dragged.
        yaw, pitch = math.atan2(forward[0], forward[2]) / 2, -math.asin(forward[1]) / 2
        (sy, sp), (cy, cp) = np.sin([yaw, pitch]).tolist(), np.cos([yaw, pitch]).tolist()
        self.camera.quaternion = (cy * sp, sy * cp, -sy * sp, cy * cp)

    def _picked(self, _: object) -> None:
        face, blocks = self._picker.faceIndex, self.blocks
        if blocks is None or self._picker.object is None or face not in range(len(blocks.elements)):
            return
        if (element := blocks.elements[face]) >= 0:
            self._pick(index_of(element, blocks.readback.placement.shape))
