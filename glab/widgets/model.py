"""The model explorer: a network layer by layer, with what each costs and what half floats do."""

from __future__ import annotations

import math
import numbers
import os
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

import traitlets

from glab.core import Operand
from glab.core.progress import progress
from glab.errors import GlabTypeError, GlabValueError, LayoutError
from glab.io.arrays import load
from glab.layout import BUILT_IN, NAMED
from glab.models.comparing import Comparison, compare
from glab.models.model import Given, Model
from glab.models.precision import layer_names
from glab.models.profiling import Profile
from glab.views import choices
from glab.views import model as view
from glab.views.findings import Findings
from glab.views.readback import Readback, drawable
from glab.widgets.view import Outcome, Setting, Shown, ViewWidget

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class ModelExplorer(ViewWidget[Readback | None]):
    """List the layers of `model(x)`, with their times, their memory and the error of half floats.

    After the model, pass its inputs as you would to the model itself. The traits are:

    layer: The name of the layer that is open in the texel explorer, or None.
    part: What is shown of that layer: "activations", "half floats", "error", "weights" or "bias".
        After `compare`, it may also be "theirs" or "difference".
    tensor: That part, as a tensor. `texel_layout` and `selection` are as in `glab.show`.
    keep: The names of the layers that stay in float32 while the rest use half floats.
    topic: Which columns are shown: "time", "memory", "precision" or "comparison".
    sort_by, descending: The order of the rows. `sort_by` is any key of the rows of `table`, except
        "reads" and "fused_into".

    The widget shortens long names, and shows the whole name when you point at one. Python always
    uses whole names. If a few values lie far beyond the rest, the colours leave out the largest 1%.
    A page saved with `to_html` can be sorted, but shows only the layer that was open.

    The explorer compiles each layer separately as well as the whole model, and keeps every layer's
    result in main memory.
    """

    entry = "model"
    editable = frozenset(
        {"layer", "part", "texel_layout", "selection", "keep", "topic", "sort_by", "descending"}
    )
    _exported = ("_table",)

    layer = Setting().tag(sync=True)
    part = Setting().tag(sync=True)
    texel_layout = Setting().tag(sync=True)
    keep = Setting().tag(sync=True)
    tensor = Outcome()
    topic = traitlets.Enum(list(view.TOPICS), "time").tag(sync=True)
    sort_by = traitlets.Enum(list(view.COLUMNS), "layer").tag(sync=True)
    descending = traitlets.Bool(False).tag(sync=True)
    _comparison = Setting()
    _findings = Outcome()
    _table = Outcome().tag(sync=True)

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
        if sort_by not in view.COLUMNS or sort_by == "difference":
            columns = [key for key in view.COLUMNS if key != "difference"]
            raise GlabValueError(f"sort_by is one of {columns}, not {sort_by!r}")
        profile = Profile(model, model.bind(*inputs, **named))
        if not profile.layers:
            raise GlabValueError(f"{model.name} has no layer that computes anything")
        halves = profile.in_half_floats(())
        self._latest = Findings(model.name, profile, (), halves, profile.error_of(halves))
        self._layouts = dict(NAMED)
        settings = {"layer": layer, "part": "activations", "texel_layout": "dhwc4"}
        super().__init__(
            settings | {"keep": model.network.keep, "_comparison": None},
            topic=view.topic_for(sort_by),
            sort_by=sort_by,
            descending=descending,
        )

    @property
    def table(self) -> list[view.Row]:
        """A dict for each layer, in the order in which they run. `pandas.DataFrame` accepts it.

        layer, op, reads: The layer's name, what it computes, and the layers that feed it.
        shape, weights: The shape of its result, and the number of its weights.
        multiply_adds: The terms in its sums of products, including those on padding.
        passes, fetches, bytes: The cost of its passes in the whole model's program. A pass that
            serves several layers counts for the last one that sums in it, or else for the last one.
        time: The time of those passes in seconds, as the best of 5 to 40 runs of each on its own.
        texture, padding: The `(width, height, layers)` of the texture that its last pass writes,
            and the fraction of it that is padding.
        fused_into: For a layer with no pass, the layer whose pass does its work.
        largest: The largest magnitude in its result.
        own_error: The largest error with half floats in this layer alone, as a fraction of the
            result's range. It is infinite if a value overflows.
        total_error: The same, with half floats in all the layers up to this one that are not kept.
        float32: Whether the layer is kept in float32, or None if it only moves values.
        difference: The difference from the array given to `compare`, as a fraction of the range, or
            None if there was none.
        """
        return [row.copy() for row in self._found.rows]

    @property
    def first_overflow(self) -> str | None:
        """The first layer in which half floats give an infinity or a NaN, and 32 bits do not."""
        return view.first_overflow(self._found.rows)

    @property
    def output_error(self) -> float:
        """The largest error that half floats cause in an output, as a fraction of its range."""
        return self._found.error

    def keep_within(self, tolerance: float) -> tuple[str, ...]:
        """Choose layers to keep in float32, so that the output's error is at most `tolerance`.

        This sets `keep` and returns it. It takes the most harmful layers first, so a smaller set
        may exist. The error is that of `mixed_model()` on this one input.
        """
        self.keep = self._found.profile.enough_for(_checked(tolerance))
        self.topic = "precision"
        return self._found.keep

    def mixed_model(self) -> Model:
        """The model with half floats in every layer but those in `keep`.

        You can call it, fuse it, or use it in an effect and export that. glab does not write it
        back to a model file.
        """
        return self._found.profile.mixed_model(self._found.keep)

    def compare(
        self, activations: Mapping[str, Any] | str | os.PathLike[str], tolerance: float = 1e-3
    ) -> Comparison:
        """Find the first layer at which another runtime differs on the same input, and why.

        activations: That runtime's arrays for any of the layers and inputs, by name, with their
            axes as in the model's file. Pass a dict, or an `.npz` or `.safetensors` file. A
            quantised layer's integers are scaled for you, and may be one step away.
        tolerance: The difference to accept, as a fraction of each array's range.

        For an array that differs, glab first tests whether the right values are in another layout.
        It tries every order of up to five axes, one or two reversed axes, and the named texture
        layouts, and if one fits, it goes on to later layers. It then tests whether the layer read
        its input or its weights with the axes reordered or reversed, as with a flipped filter.

        The result prints as a verdict in words. Its `layer` is the first layer that differs,
        `mixup` is the explanation or None, and `wrong` is the first layer that differs in more than
        its layout. `errors` has the error of each array, once any such layout is undone.
        """
        profile = self._found.profile
        if isinstance(activations, str | os.PathLike):
            activations = load(activations, device=profile.device)
        self._comparison = found = compare(profile, activations, _checked(tolerance))
        self.topic = "comparison"
        return found

    def figure(self) -> Figure:
        """The layer that is open, or else the whole network, as a matplotlib figure."""
        from glab.plot.explorer import readback_figure
        from glab.plot.model import model_figure

        found = self._found
        if (readback := self._shown.subject) is not None:
            notes = f"{found.labels[self.layer]}: {self.part}\n"
            return readback_figure(readback, self.selection, "RGBA", "value", None, notes)
        listed = view.ordered(found.rows, self.sort_by, self.descending)
        return model_figure(found, listed, self.topic)

    def __repr__(self) -> str:
        return f"ModelExplorer({self._found.name}, {len(self._found.rows)} layers)"

    @property
    def _found(self) -> Findings:
        return cast(Findings, self._findings)

    @traitlets.validate("topic", "sort_by")
    def _check_compared(self, proposal: traitlets.Bunch) -> object:
        if proposal.value in ("comparison", "difference") and self._comparison is None:
            raise GlabValueError("nothing has been compared yet; call compare(activations) first")
        return proposal.value

    @traitlets.observe("sort_by")
    def _show_sorted_column(self, change: traitlets.Bunch) -> None:
        self.topic = view.topic_for(change.new, self.topic)

    def _findings_for(self, wanted: dict[str, Any]) -> Findings:
        """The layers are run again only if others are kept."""
        found = self._latest
        keep = layer_names(found.profile.network, wanted["keep"])
        if keep != found.keep:
            with progress(lambda: "running each layer"):
                found = replace(found, keep=keep, halves=found.profile.in_half_floats(keep))
        if wanted["_comparison"] is not found.comparison:
            found = replace(found, comparison=wanted["_comparison"])
        self._latest = found
        return found

    def _build(self, wanted: dict[str, Any], changed: str | None) -> Shown[Readback | None]:
        layer, part = wanted["layer"], wanted["part"]
        if not isinstance(part, str):
            raise GlabTypeError(f"part is a name such as 'weights', not {part!r}")
        layouts, layout = choices.including(self._layouts, wanted["texel_layout"])
        found = self._findings_for(wanted)
        wanted = wanted | {"keep": found.keep, "_findings": found, "_table": found.table_data}
        if layer is None:
            self._layouts = layouts
            traits = wanted | {"texel_layout": layout, "tensor": None}
            return Shown(None, (0,), traits, {"layer": None})
        if not isinstance(layer, str) or layer not in found.profile.layers:
            raise GlabValueError(f"there is no layer {layer!r}; `table` has their names")
        parts = found.parts(layer)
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
        readback = replace(readback, channels_last=is_image or None, aspect=1.6)
        offered = {k: v for k, v in layouts.items() if k in BUILT_IN or k == layout}
        data = {
            "layer": layer,
            "parts": list(parts),
            "readback": view.picture_data(readback, parts[part], is_image),
            "layouts": choices.buttons(tensor, offered),
        }
        self._layouts = layouts
        traits = wanted | {"part": part, "texel_layout": layout, "tensor": tensor}
        return Shown(readback, tensor.shape, traits, data)


def _checked(tolerance: float) -> float:
    if not isinstance(tolerance, numbers.Real) or not 0 <= tolerance < math.inf:
        raise GlabValueError(f"tolerance is a number from 0 up, such as 1e-3, not {tolerance!r}")
    return float(tolerance)
