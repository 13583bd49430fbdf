"""The coordinate map: from an index of any rank to its texel and UV, and back."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import traitlets

from glab.layout import Layout, Location
from glab.views.blocks import Blocks
from glab.views.readback import Drawable, Readback, offset_of, tensor_or_shape
from glab.widgets.explorer import TexelExplorer
from glab.widgets.view import Outcome, Shown

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class CoordinateMap(TexelExplorer):
    """Shows the steps from an index to its texel and UV, as numbers, in 3D and as GLSL.

    `x` is a tensor, an array, or a tuple for a shape that is filled with 0, 1, 2, ... The traits
    are those of `glab.show`, and `glsl`, which is the shader code shown.

    The 3D view is the pythreejs widget `renderer`. In it, the last three axes make a block of
    cubes, and the texture's layers stand beside the blocks. Click a cube or a lane to select it.
    Drag or use the arrows to orbit, press `+` or `-` to zoom, and press `0` to reset the view.
    Beyond 2,048 elements or 8,192 lanes, it shows an evenly spaced sample. pythreejs keeps only
    eight views live, and freezes the others until the pointer enters them.

    >>> mapped = CoordinateMap((2, 2, 3, 4, 5), names="ndhwc", selection=(1, 0, 2, 3, 4))
    >>> mapped.location, mapped.uv
    (Location(x=4, y=5, layer=0, lane=3), (0.5625, 0.6875))
    """

    entry = "coordinates"

    glsl = Outcome()
    _space = traitlets.Unicode().tag(sync=True)  # the renderer's model
    _overlay = traitlets.Any().tag(sync=True)

    def __init__(
        self,
        x: Drawable = (2, 2, 3, 3, 4),
        layout: Layout | str | None = None,
        *,
        names: Sequence[str] | None = None,
        selection: Sequence[int] | int | None = None,
    ) -> None:
        from glab.widgets.space import Space  # pythreejs is slow to import

        tensor = tensor_or_shape(x)
        if selection is None and tensor.size:
            selection = [n // 2 for n in tensor.shape]
        super().__init__(tensor, layout, names=names, selection=selection)
        self._view = Space(lambda index: setattr(self, "selection", index))
        self.renderer = self._view.renderer
        self._update_space()
        self._space = self.renderer.model_id
        self.observe(self._update_space, ["_data", "color_by", "lanes"])
        self.observe(self._mark, "selection")

    @property
    def location(self) -> Location | None:
        """The texel and lane of the selection."""
        placement = self._shown.subject.placement
        return None if self.selection is None else placement.locate(self.selection)

    @property
    def uv(self) -> tuple[float, float] | None:
        """The texture coordinates of the centre of that texel."""
        at, placement = self.location, self._shown.subject.placement
        return at and ((at.x + 0.5) / placement.width, (at.y + 0.5) / placement.height)

    def figure(self) -> Figure:
        """The map as it stands, above its 3D view, as a matplotlib figure."""
        from glab.plot.explorer import readback_figure
        from glab.plot.space import add_space

        shown, chain = self._shown, ""
        if (at := self.location) and (uv := self.uv):
            chain = (
                f"index {self.selection} -> offset {offset_of(self.selection, shown.shape)} -> "
                f"texel ({at.x}, {at.y}).{'RGBA'[at.lane]} -> UV ({uv[0]:.4g}, {uv[1]:.4g})\n\n"
            )
        names = self._axes(len(shown.shape))
        figure = readback_figure(
            shown.subject, self.selection, self.lanes, self.color_by, names, chain
        )
        if shown.subject.size:
            blocks = Blocks(shown.subject)
            add_space(figure, blocks, blocks.colours(self.color_by, self.lanes), self.selection)
        return figure

    def close(self) -> None:
        """Close the widget and its 3D view."""
        super().close()  # first, so that the browser lets go of the view before its parts close
        if view := self.__dict__.pop("_view", None):
            self.unobserve(self._update_space, ["_data", "color_by", "lanes"])
            self.unobserve(self._mark, "selection")
            view.close()

    def _build(self, wanted: dict[str, Any], changed: str | None) -> Shown[Readback]:
        shown = super()._build(wanted | {"tensor": tensor_or_shape(wanted["tensor"])}, changed)
        names = self._axes(len(shown.shape))
        glsl = {"glsl": shown.subject.placement.glsl(names)}
        labels = {"names": list(names or shown.data["placement"]["axes"])}
        return replace(shown, traits=shown.traits | glsl, data=shown.data | glsl | labels)

    def _update_space(self, _: object = None) -> None:
        shown = self._shown
        self._overlay = self._view.show(
            shown.subject, shown.data["names"], self.color_by, self.lanes
        )
        self._mark()

    def _mark(self, _: object = None) -> None:
        self._view.select(self.selection)
