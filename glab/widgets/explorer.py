"""The texel explorer: a tensor beside the texels that the GPU holds for it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import traitlets

from glab.layout import BUILT_IN, NAMED, Layout
from glab.views import choices, sheets
from glab.views.readback import Readback, drawable, lane_letters
from glab.widgets.view import ColourMode, Setting, Shown, ViewWidget

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class TexelExplorer(ViewWidget[Readback]):
    """The widget that `glab.show` returns. Its state is in traits, which can be set and linked.

    tensor: what is shown; set it to an array or a tensor to show that instead.
    texel_layout: the name of the layout shown; set it to a name, a pattern or a `Layout`.
        (`layout` is what ipywidgets calls a widget's CSS.)
    selection: the pinned index, or None.
    lanes: the letters of the lanes that are not dimmed.
    color_by: "value", "position" or "lane".
    """

    entry = "explorer"
    editable = frozenset({"texel_layout", "selection", "lanes", "color_by"})

    tensor = Setting()
    texel_layout = Setting().tag(sync=True)
    lanes = traitlets.Any("RGBA").tag(sync=True)
    color_by = ColourMode("value").tag(sync=True)

    def __init__(
        self,
        x: Any,
        layout: Layout | str | None = None,
        *,
        names: Sequence[str] | None = None,
        selection: Sequence[int] | int | None = None,
        lanes: str = "RGBA",
        color_by: str = "value",
    ) -> None:
        tensor = drawable(x)
        self._names = choices.axis_names(names, tensor.ndim)
        self._layouts = choices.including(NAMED, tensor.layout)[0]
        settings = {"tensor": tensor, "texel_layout": tensor.layout if layout is None else layout}
        super().__init__(settings, selection=selection, lanes=lanes, color_by=color_by)

    def figure(self) -> Figure:
        """The explorer as it stands, as a matplotlib figure."""
        from glab.plot.explorer import readback_figure  # matplotlib is slow to import

        names = self._axes(self.tensor.ndim)
        return readback_figure(
            self._shown.subject, self.selection, self.lanes, self.color_by, names
        )

    def __repr__(self) -> str:
        return f"{type(self).__name__}(shape={self._shown.shape}, layout={self.texel_layout!r})"

    def _build(self, wanted: dict[str, Any], changed: str | None) -> Shown[Readback]:
        tensor = drawable(wanted["tensor"])
        layouts, name = choices.including(self._layouts, wanted["texel_layout"])
        readback = Readback.of(tensor, layouts[name])
        self._layouts = layouts
        data = sheets.readback_data(readback, self._axes(tensor.ndim))
        buttons = {k: v for k, v in layouts.items() if k in BUILT_IN or k not in NAMED}
        data |= {
            "layout": name,
            "layouts": choices.buttons(tensor, buttons),
            "more": choices.menu(),
        }
        return Shown(readback, tensor.shape, {"tensor": tensor, "texel_layout": name}, data)

    @traitlets.validate("lanes")
    def _check_lanes(self, proposal: traitlets.Bunch) -> str:
        return lane_letters(proposal.value)

    def _axes(self, rank: int) -> tuple[str, ...] | None:
        """The names given for the axes, while they suit the tensor's rank."""
        return self._names if self._names and len(self._names) == rank else None


def show(
    x: Any,
    layout: Layout | str | None = None,
    *,
    names: Sequence[str] | None = None,
    selection: Sequence[int] | int | None = None,
    lanes: str = "RGBA",
    color_by: str = "value",
) -> TexelExplorer:
    """Explore a tensor, or anything that `glab.asarray` takes, beside the texels that hold it.

    Leave the result at the end of a cell to see it. `layout` is the layout shown first (by default
    the tensor's own), `names` names the axes, and `selection` pins an index. `color_by` is "value",
    "position" or "lane", and the lanes left out of `lanes` are dimmed.

    >>> explorer = show([[0, 1, 2], [3, 4, 5]], "packed", selection=(1, -1))
    >>> explorer
    TexelExplorer(shape=(2, 3), layout='packed')
    >>> explorer.selection
    (1, 2)
    """
    return TexelExplorer(
        x, layout, names=names, selection=selection, lanes=lanes, color_by=color_by
    )
