"""The coordinate map's pythreejs view. Its instancing is faulty, so all cells are one mesh."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TypedDict, TypeVar

import numpy as np
import pythreejs as three

from glab.views.blocks import Blocks, Guide
from glab.views.readback import Readback, index_of

SIZE = (480, 280)  # until the browser fits it, and its field of view, to the window
FIELD_OF_VIEW = 16  # degrees; narrow, so that blocks look alike wherever they stand
VIEWPOINT = np.array([0.3, 0.3, 0.9])  # the direction from the scene to the camera
ACCENT = "#f2451d"
_BACK = VIEWPOINT / np.linalg.norm(VIEWPOINT)
_NOWHERE = (0.0, 0.0, 0.0)  # it lies between the tensor and the texture, so no click lands on it
Part = TypeVar("Part", bound=three.ThreeWidget)


class Overlay(TypedDict):
    """What `widgets/src/views/space.ts` needs to label the view, to fit it and to reset it."""

    guides: list[Guide]
    key: str
    position: list[float]
    target: list[float]
    slopes: list[float]  # how far the picture reaches sideways and up, for each unit ahead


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

    def show(
        self, readback: Readback, names: Sequence[str], mode: str, lanes: str
    ) -> Overlay | None:
        """Draw a tensor. The camera stays where the user left it, unless the shape changed."""
        before = self.blocks
        if before is None or before.readback is not readback:
            self.blocks = Blocks(readback) if readback.size else None
        self._cells.visible = self.blocks is not None
        if self.blocks is None:
            return None
        attributes = {
            "position": three.BufferAttribute(self.blocks.positions, normalized=False),
            "color": three.BufferAttribute(self.blocks.colours(mode, lanes), normalized=True),
        }
        self._cells.geometry = three.BufferGeometry(attributes=attributes)
        old, self._geometry = self._geometry, [self._cells.geometry, *attributes.values()]
        for part in old:
            part.close()
        overlay = _framed(self.blocks.positions, self.blocks.guides(names), self.blocks.key(names))
        if before is None or before.readback.placement.shape != readback.placement.shape:
            self._go_home(overlay)
        return overlay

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
            sizes = ((cube, cube, cube), (tile, tile, 0.05), (0.045, length, 0.045))
            for mark, centre, size in zip(self._marks, centres, sizes, strict=True):
                mark.position, mark.scale = tuple(centre.tolist()), tuple(map(float, size))
        for mark in self._marks:
            mark.visible = index is not None

    def close(self) -> None:
        for part in (*reversed(self._parts), *self._geometry):
            part.close()

    def _keep(self, part: Part) -> Part:
        self._parts.append(part)
        return part

    def _go_home(self, overlay: Overlay) -> None:
        self.camera.position, self._orbit.target = map(
            tuple, (overlay["position"], overlay["target"])
        )
        # The orbit turns the camera only once it is dragged.
        yaw, pitch = math.atan2(_BACK[0], _BACK[2]) / 2, -math.asin(_BACK[1]) / 2
        (sy, sp), (cy, cp) = np.sin([yaw, pitch]).tolist(), np.cos([yaw, pitch]).tolist()
        self.camera.quaternion = (cy * sp, sy * cp, -sy * sp, cy * cp)

    def _picked(self, _: object) -> None:
        face, blocks = self._picker.faceIndex, self.blocks
        if blocks is None or self._picker.object is None or self._picker.point == _NOWHERE:
            return
        self._picker.point = _NOWHERE  # or a second click on the same spot would be no change
        if face in range(len(blocks.elements)) and (element := blocks.elements[face]) >= 0:
            self._pick(index_of(element, blocks.readback.placement.shape))


def _framed(corners: np.ndarray, guides: list[Guide], key: str) -> Overlay:
    """Stand back just far enough to see everything."""
    right = np.cross((0, 1, 0), _BACK)
    right /= np.linalg.norm(right)
    axes = np.array([right, np.cross(_BACK, right), _BACK])
    seen = np.vstack([corners, *(each["points"] for each in guides)]) @ axes.T
    middle = (seen.min(0) + seen.max(0)) / 2
    (x, y), z = abs(seen - middle).T[:2], (seen - middle).T[2]
    slope = math.tan(math.radians(FIELD_OF_VIEW / 2))
    distance = (np.maximum(x * SIZE[1] / SIZE[0], y) / slope + z).max()
    return {
        "guides": guides,
        "key": key,
        "position": (middle @ axes + _BACK * distance).tolist(),
        "target": (middle @ axes).tolist(),
        "slopes": [float((side / (distance - z)).max()) for side in (x, y)],
    }
