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
    """The widget that `glab.show` returns. You can read, set and link these traits:

    tensor: Set this to an array or a tensor to show that instead. The layout stays, and so does the
        selection if it still fits.
    texel_layout: This is the name of the layout shown. You can set it to a name, a pattern, strides
        or a `Layout`. (ipywidgets uses `layout` for a widget's CSS.)
    selection: This is the pinned index, or None.
    lanes: The lanes whose letters are not in this string are dimmed.
    color_by: Cells are coloured by "value", by "position" in row-major order, or by "lane".

    In this and the other widgets, you can set a trait from any thread. A value that cannot be shown
    raises a `GlabError`, and changes nothing.

    To use the keyboard, Tab to a pane. While a widget has the focus, JupyterLab's shortcuts are
    off, except for the one that saves.

    - The arrows move the pin by 1. They move it by 10 with Shift, by 100 with Ctrl or ⌘, and by
      1,000 with both.
    - Home, End, Page Up and Page Down go to the ends of the row or the column.
    - `[` lets you type an index, such as `700, 1234, -1`.
    - `+` and `-` zoom, and `0` shows everything. A double click zooms every pane to one element,
      and once you have clicked in a pane, the wheel zooms without Ctrl.
    - Esc unpins. If nothing is pinned, it returns the focus to the notebook.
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
    """Shows a tensor beside the texels that hold it. Leave the result at the end of a cell.

    x: This is a tensor, anything that `glab.asarray` takes, or a file that `glab.load` reads. A
        tensor in your own GL context is first copied to the default device.
    layout: This layout is shown first. By default it is the tensor's own.
    names: These name the axes in the arithmetic, as in "ndhwc".
    selection, lanes, color_by: These set the traits of the `TexelExplorer` that is returned.

    A shape that ends in (6 or more, 6 or more, up to 4) is taken for an image, and is shown channel
    by channel. Each matrix has its index above it, or rulers if there is no room for that. A long
    vector or a long row of matrices wraps, and its index is then the number on the left plus the
    `+` number above. An integer is shown in full or not at all.

    A pane of more than about 65,000 cells is sent to the browser in parts, which wait while the
    kernel is busy. A change of layout is animated for up to 4,096 elements.

    >>> explorer = show([[0, 1, 2], [3, 4, 5]], "packed", selection=(1, -1))
    >>> explorer
    TexelExplorer(shape=(2, 3), layout='packed')
    >>> explorer.selection
    (1, 2)
    """
    return TexelExplorer(
        x, layout, names=names, selection=selection, lanes=lanes, color_by=color_by
    )
