"""The model explorer: a network layer by layer, with what each costs and what half floats do."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any

import traitlets

from glab.core import Operand
from glab.errors import GlabTypeError, GlabValueError, LayoutError
from glab.layout import BUILT_IN, NAMED
from glab.models.model import Given, Model
from glab.models.profiling import profile
from glab.views import choices
from glab.views import model as view
from glab.views.readback import Readback, drawable
from glab.widgets.view import Outcome, Setting, Shown, ViewWidget

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class ModelExplorer(ViewWidget[Readback | None]):
    """The layers of `model(x)`: their shapes, textures and times, and the error of half floats.

    layer: the name of the layer that is open in the texel explorer, or None.
    part: what is shown of it: "activations", "half floats", "error", "weights" or "bias".
    tensor: that, as a tensor. `texel_layout` and `selection` are as in `glab.show`.
    sort_by, descending: the order of the rows. `sort_by` is a key of those in `table`, except
    "reads", "largest" and "fused_into".
    """

    entry = "model"
    editable = frozenset({"layer", "part", "texel_layout", "selection", "sort_by", "descending"})
    _exported = ("_table",)

    layer = Setting().tag(sync=True)
    part = Setting().tag(sync=True)
    texel_layout = Setting().tag(sync=True)
    tensor = Outcome()
    sort_by = traitlets.Enum(list(view.COLUMNS), "layer").tag(sync=True)
    descending = traitlets.Bool(False).tag(sync=True)
    _table = traitlets.Dict().tag(sync=True)

    def __init__(
        self,
        model: Model,
        /,
        *inputs: Given,
        layer: str | None = None,
        sort_by: str = "layer",
        descending: bool = False,
        **named: Operand,
    ) -> None:
        if not isinstance(model, Model):
            raise GlabTypeError(
                f"expected a model from glab.load_model, not {type(model).__name__}; "
                "PixelHistory shows a function of your own"
            )
        if sort_by not in view.COLUMNS:
            raise GlabValueError(f"sort_by is one of {list(view.COLUMNS)}, not {sort_by!r}")
        measured = profile(model, model.bind(*inputs, **named))
        if not measured:
            raise GlabValueError(f"{model.name} has no layer that computes anything")
        self._name, self._layers = model.name, {each.layer.name: each for each in measured}
        self._rows = list(map(view.row_of, measured))
        self._layouts = dict(NAMED)
        super().__init__(
            {"layer": layer, "part": "activations", "texel_layout": "dhwc4"},
            sort_by=sort_by,
            descending=descending,
            _table=view.table_data(model.name, self._rows),
        )

    @property
    def table(self) -> list[view.Row]:
        """A dict for each layer, in the order that they run. `pandas.DataFrame` takes it."""
        return [row.copy() for row in self._rows]

    @property
    def first_overflow(self) -> str | None:
        """The first layer in which half floats give an infinity or a NaN, and 32 bits do not."""
        return view.first_overflow(self._rows)

    def figure(self) -> Figure:
        """The layer that is open, or else the whole network, as a matplotlib figure."""
        from glab.plot.explorer import readback_figure
        from glab.plot.model import model_figure

        if (readback := self._shown.subject) is not None:
            notes = f"{self.layer}: {self.part}\n"
            return readback_figure(readback, self.selection, "RGBA", "value", None, notes)
        listed = view.ordered(self._rows, self.sort_by, self.descending)
        return model_figure(self._name, self._rows, listed)

    def __repr__(self) -> str:
        return f"ModelExplorer({self._name}, {len(self._rows)} layers)"

    def _build(self, wanted: dict[str, Any], changed: str | None) -> Shown[Readback | None]:
        layer, part = wanted["layer"], wanted["part"]
        if not isinstance(part, str):
            raise GlabTypeError(f"part is a name such as 'weights', not {part!r}")
        layouts, layout = choices.including(self._layouts, wanted["texel_layout"])
        if layer is None:
            self._layouts = layouts
            traits = wanted | {"texel_layout": layout, "tensor": None}
            return Shown(None, (0,), traits, {"layer": None})
        if not isinstance(layer, str) or layer not in self._layers:
            raise GlabValueError(f"there is no layer {layer!r}; `table` has their names")
        parts = view.parts_of(self._layers[layer])
        if part not in parts:
            if changed == "part":
                raise GlabValueError(f"this layer's parts are {list(parts)}, not {part!r}")
            part = "activations"
        tensor = drawable(parts[part])
        try:
            readback = Readback.of(tensor, layouts[layout])
        except LayoutError:
            if changed == "texel_layout":
                raise
            readback, layout = Readback.of(tensor), "dense"
        is_image = tensor.ndim == 4 and part in view.RESULTS
        readback = dataclasses.replace(readback, channels_last=is_image or None, aspect=1.6)
        offered = {k: v for k, v in layouts.items() if k in BUILT_IN or k == layout}
        data = {
            "layer": layer,
            "parts": list(parts),
            "readback": view.picture_data(readback, parts[part], is_image),
            "layouts": choices.buttons(tensor, offered),
        }
        self._layouts = layouts
        traits = {"layer": layer, "part": part, "texel_layout": layout, "tensor": tensor}
        return Shown(readback, tensor.shape, traits, data)
