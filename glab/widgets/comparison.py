"""Layouts side by side: one tensor, one selection, and what each layout costs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import traitlets

from glab.errors import GlabTypeError, GlabValueError
from glab.layout import BUILT_IN, Layout, integers
from glab.layout.labels import labelled
from glab.views import choices, sheets
from glab.views.comparison import ACCESSES, ComparedLayouts, accessed, reaches, renumbered
from glab.views.readback import Drawable, tensor_or_shape
from glab.widgets.view import Outcome, Setting, Shown, ViewWidget

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class LayoutComparison(ViewWidget[ComparedLayouts]):
    """Shows one tensor in several layouts, with the texels that an access touches in each.

    `x` is a tensor, an array, or a tuple for a shape that is filled with 0, 1, 2, ... The traits
    are:

    tensor, shape: These are what is shown. Setting the shape makes a new tensor of 0, 1, 2, ...
    layouts: This is a list of layouts, or a dict that names them.
    max_texture_size: This limits a texture's side. A layout that does not fit says why.
    access: This is "element", "row", "column", "window" (3×3) or "channels", and it goes through
        the selection.
    channels_last: If this is true, a tensor of rank 3 or more ends in (height, width, channels).
        Otherwise it ends in (channels, height, width).
    placements: This maps each layout's name to its `Placement`, or to None if no texture can hold
        it. You cannot set it.

    The texels are read back from OpenGL, unless the limit gives a texture another size than the
    device would. The browser counts only the first 65,536 elements of an access, but `touched`
    counts them all.

    >>> LayoutComparison((4, 8), access="row", selection=(1, 0)).touched
    {'unpacked': 8, 'packed': 4, 'dense': 2, 'dhwc4': 2}
    """

    entry = "comparison"
    editable = frozenset({"shape", "max_texture_size", "access", "selection"})

    tensor = Setting()
    shape = Setting().tag(sync=True)
    layouts = Setting()
    max_texture_size = Setting().tag(sync=True)
    channels_last = Setting()
    placements = Outcome()
    access = traitlets.Any("row").tag(sync=True)

    def __init__(
        self,
        x: Drawable = (4, 6, 3),
        layouts: Sequence[Layout | str] | Mapping[str, Layout | str] = tuple(BUILT_IN),
        *,
        max_texture_size: int | None = None,
        access: str = "row",
        channels_last: bool = True,
        names: Sequence[str] | None = None,
        selection: Sequence[int] | int | None = None,
    ) -> None:
        tensor = tensor_or_shape(x)
        self._names = choices.axis_names(names, tensor.ndim)
        settings = {
            "tensor": tensor,
            "shape": tensor.shape,
            "layouts": layouts,
            "max_texture_size": max_texture_size,
            "channels_last": channels_last,
        }
        if selection is None and tensor.size:
            selection = [(n - 1) // 2 for n in tensor.shape]
        super().__init__(settings, access=access, selection=selection)

    @property
    def touched(self) -> dict[str, int]:
        """How many texels the access at the selection touches, in each layout that fits."""
        if self.selection is None:
            return {}
        reach = reaches(self.shape, self.channels_last)[self.access]
        return self._shown.subject.touched(accessed(self.shape, self.selection, reach))

    def figure(self) -> Figure:
        """The comparison as it stands, as a matplotlib figure."""
        from glab.plot.comparison import comparison_figure

        return comparison_figure(self._shown.subject, self.selection, self.access)

    def __repr__(self) -> str:
        return f"LayoutComparison(shape={self.shape}, layouts={list(self.layouts)})"

    def _build(self, wanted: dict[str, Any], changed: str | None) -> Shown[ComparedLayouts]:
        tensor = tensor_or_shape(wanted["tensor"])
        if changed == "shape" and (shape := integers(wanted["shape"], "a shape")) != tensor.shape:
            tensor = renumbered(tensor, shape)
        layouts, channels_last = labelled(wanted["layouts"]), wanted["channels_last"]
        if not isinstance(channels_last, bool):
            raise GlabTypeError(f"channels_last is True or False, not {channels_last!r}")
        most = tensor.device.capabilities.max_texture_size
        limit = most if wanted["max_texture_size"] is None else wanted["max_texture_size"]
        if not isinstance(limit, int | np.integer) or not 1 <= limit <= most:
            raise GlabValueError(f"max_texture_size is an int from 1 to {most}, not {limit!r}")
        comparison = ComparedLayouts.of(tensor, layouts, int(limit), channels_last)
        names = self._axes(tensor.ndim, channels_last)
        own = sheets.readback_data(comparison.own)
        own["captions"]["tensor"] = f"[{', '.join(names)}]"
        data = {
            "own": own,
            "names": names,
            "reaches": reaches(tensor.shape, channels_last),
            "largest": most,
            "layouts": [
                {"name": name, "problem": readback}
                if isinstance(readback, str)
                else {"name": name, "readback": sheets.readback_data(readback)}
                for name, readback in comparison.readbacks.items()
            ],
        }
        traits = {
            "tensor": tensor,
            "shape": tensor.shape,
            "layouts": layouts,
            "max_texture_size": int(limit),
            "channels_last": channels_last,
            "placements": {
                name: None if isinstance(readback, str) else readback.placement
                for name, readback in comparison.readbacks.items()
            },
        }
        return Shown(comparison, tensor.shape, traits, data)

    def _displaced(self, selection: tuple[int, ...]) -> tuple[int, ...] | None:
        """A slider that cuts the pin off pushes it along."""
        if len(selection) != len(self.shape) or 0 in self.shape:
            return None
        return tuple(min(i, n - 1) for i, n in zip(selection, self.shape, strict=True))

    def _axes(self, rank: int, channels_last: bool) -> list[str]:
        if self._names and len(self._names) == rank:
            return list(self._names)
        image = ["height", "width", "channels"]
        known = image if channels_last and rank >= 3 else [image[2], *image[:2]]
        return [f"axis {k}" for k in range(rank - 3)] + known[max(3 - rank, 0) :]

    @traitlets.validate("access")
    def _check_access(self, proposal: traitlets.Bunch) -> str:
        if not isinstance(proposal.value, str) or proposal.value not in ACCESSES:
            raise GlabValueError(f"access is one of {', '.join(ACCESSES)}, not {proposal.value!r}")
        return proposal.value
