"""Pixel history: a fused function pass by pass, and all that one element read."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import traitlets

from glab.compiler.provenance.regions import Region
from glab.core import Tensor
from glab.core.fusion import Fused
from glab.errors import GlabValueError, UnsupportedError
from glab.views import sheets
from glab.views.history import Stage, Trail, beside, nan_trail, stages_of
from glab.views.readback import checked_index, drawable, index_of
from glab.widgets.view import Shown, ViewWidget

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Element = tuple[str, tuple[int, ...]]  # a stage, and an index in it


class PixelHistory(ViewWidget[list[Stage]]):
    """Shows the passes of `function(*args, **kwargs)`, and all that any one element read.

    The function is fused, if it is not already, and run once. Each input and each pass is a
    *stage*, which is drawn with its tensor and its texture. A pass also shows its GLSL, the time of
    one draw, and the `glab.scope` or the line of Python that it comes from. The traits are:

    stage: This names the stage whose GLSL is shown, and that `selection` indexes. It starts as the
        pass that writes the result, and `stages` lists the names.
    selection: This is the index that is followed back, or None.

    Reads cannot be followed through a `glab.kernel`, through loops of more than 2,048 ops in all,
    or through a step that reads more than 2^24 scattered elements. The widget says so when that
    happens. A pass that a loop repeats shows its last iteration.

    >>> history = PixelHistory(lambda x: x[1:] - x[:-1], np.arange(4.0), selection=1)
    >>> history.reads["x"].tolist()
    [[1], [2]]
    """

    entry = "history"
    editable = frozenset({"_picked"})
    _exported = ("stage", "selection", "_reads")

    stage = traitlets.Any().tag(sync=True)
    _picked = traitlets.Any().tag(sync=True)  # the browser sets the stage and selection as one
    _reads = traitlets.Dict().tag(sync=True)

    def __init__(self, function: Callable[..., object], /, *args: object, **kwargs: object) -> None:
        fused = function if isinstance(function, Fused) else Fused(function)
        self._name = getattr(fused, "__name__", "function")
        selection = (
            None if "selection" in fused._signature.parameters else kwargs.pop("selection", None)
        )
        self._history = fused.history(*_moved(args), **_moved(kwargs))
        self._stages: dict[str, Stage] = {}
        for stage in stages_of(self._history):
            name = f"{stage.name} ({stage.slot})" if stage.name in self._stages else stage.name
            self._stages[name] = stage._replace(name=name)
        by_slot = {stage.slot: name for name, stage in self._stages.items()}
        results = [by_slot[slot] for slot in self._history.program.outputs if slot in by_slot]
        if not results:
            raise GlabValueError(f"{self._name} returns no elements, so it has no history")
        self._regions: dict[str, Region] = {}
        self._nan = self._first_nan(results)
        self._trails: dict[Element, Trail] = {}
        self.stage = results[0]
        self._follow(None)
        super().__init__({})
        self.observe(self._change_stage, "stage")
        self.observe(self._follow, "selection")
        if selection is not None:
            self.selection = selection
        self.observe(self._pick, "_picked")

    @property
    def stages(self) -> list[str]:
        """The names of the inputs and the passes, in order."""
        return list(self._stages)

    @property
    def labels(self) -> dict[str, str]:
        """For each pass, the scope or the line of Python that it comes from."""
        return {name: stage.label for name, stage in self._stages.items() if stage.label}

    @property
    def nan_cause(self) -> str | None:
        """A sentence that names the op that made the NaN, or None if there is no NaN.

        It is about the selected element, or with no selection, the result's first NaN. If the NaN
        began as an infinity, it also names the op that made that.
        """
        start = self._nan if self.selection is None else self._selected_nan()
        return start and self._trail(start).story

    @property
    def reads(self) -> dict[str, np.ndarray]:
        """For each stage, the indices that the selection read, as an array of `(count, rank)`."""
        if self.selection is None:
            return {}
        found = self._history.reads(self.selection, self._stages[self.stage].slot)
        return {name: found[stage.slot] for name, stage in self._stages.items()}

    def find_nan(self) -> str | None:
        """Goes to where a NaN was first written, and returns the name of that pass.

        It follows the selection if that is a NaN, and otherwise the result's first NaN. A NaN that
        is replaced or cropped away before it gets there is not blamed.

        >>> import glab
        >>> history = PixelHistory(glab.sqrt, np.array([4.0, -1.0]))
        >>> history.find_nan(), history.selection
        ('pass 0', (1,))
        """
        if (start := self._selected_nan() or self._nan) is None:
            return None
        trail = self._trails[self._trail(start)[:2]] = self._trail(start)
        self.stage, self.selection = trail.stage, trail.element
        return trail.stage

    def figure(self) -> Figure:
        """The history as it stands, as a matplotlib figure."""
        from glab.plot.history import history_figure

        drawn = beside(self._shown.subject, self._stages[self.stage]) if self._regions else []
        reads = {self.stages.index(each.name): self._offsets(each.name) for each in drawn}
        chosen = self.stages.index(self.stage)
        return history_figure(self._name, self._shown.subject, chosen, self.selection, reads)

    def __repr__(self) -> str:
        return f"PixelHistory({self._name}, stages={self.stages})"

    def _build(self, wanted: dict[str, Any], changed: str | None) -> Shown[list[Stage]]:
        stages, program = list(self._stages.values()), self._history.program
        names = {stage.slot: stage.name for stage in stages}
        data = {
            "name": self._name,
            "nan": self._nan,
            "stages": [
                {
                    "name": stage.name,
                    "label": stage.label,
                    "cost": stage.cost,
                    "glsl": stage.glsl,
                    "result": stage.slot in program.outputs,
                    "sources": [names[k] for k in stage.sources if k in names],
                    "beside": [each.name for each in beside(stages, stage)],
                    "readback": sheets.readback_data(stage.readback),
                }
                for stage in stages
            ],
        }
        return Shown(stages, self._shape(self.stage), {}, data)

    def _shape(self, stage: object) -> tuple[int, ...]:
        if not isinstance(stage, str) or stage not in self._stages:
            raise GlabValueError(f"stage is one of {self.stages}, not {stage!r}")
        return self._stages[stage].readback.placement.shape

    def _first_nan(self, results: list[str]) -> Element | None:
        for name in results:
            if nan := self._stages[name].readback.stats.special.get("nan"):
                return name, index_of(nan[1], self._shape(name))
        return None

    def _selected_nan(self) -> Element | None:
        if self.selection is None:
            return None
        readback = self._stages[self.stage].readback
        value = readback.texels.flat[int(readback.placement.offsets(*self.selection))]
        return (self.stage, self.selection) if np.isnan(value) else None

    def _trail(self, start: Element) -> Trail:
        if start not in self._trails:
            stages, (name, index) = self._stages, start
            self._trails[start] = nan_trail(self._history, [*stages.values()], stages[name], index)
        return self._trails[start]

    @traitlets.validate("stage")
    def _check_stage(self, proposal: traitlets.Bunch) -> object:
        self._shape(proposal.value)
        return proposal.value

    @traitlets.validate("selection")
    def _check_selection(self, proposal: traitlets.Bunch) -> tuple[int, ...] | None:
        index = proposal.value
        return None if index is None else checked_index(self._shape(self.stage), index)

    @traitlets.validate("_picked")
    def _check_picked(self, proposal: traitlets.Bunch) -> object:
        match proposal.value:
            case {"stage": stage, "index": index}:
                shape = self._shape(stage)
                if index is not None:
                    checked_index(shape, index)
                return proposal.value
        raise GlabValueError(f"a pick names a stage and an index, unlike {proposal.value!r}")

    def _pick(self, change: traitlets.Bunch) -> None:
        with self.hold_sync():
            self.stage, self.selection = change.new["stage"], change.new["index"]
            if change.new.get("nan") and self.find_nan():
                self._reads = self._reads | {"at": change.new.get("at")}  # so that it is news

    def _change_stage(self, _: object) -> None:
        if self.selection is None:
            self._follow(None)
        self.selection = None

    def _follow(self, _: object) -> None:
        stage, chosen = self._stages[self.stage], (self.stage, self.selection)
        found, note = {}, ""
        try:
            if self.selection is not None:
                note = self.nan_cause or ""
                found = self._history._regions(self.selection, stage.slot)
        except UnsupportedError as error:
            note = f"{note} {error}".strip()
        self._regions = {k: found[v.slot] for k, v in self._stages.items() if v.slot in found}
        drawn = beside(list(self._stages.values()), stage) if found else []
        self._reads = {
            "of": chosen,
            "counts": [[name, region.count] for name, region in self._regions.items()],
            "offsets": [[each.name, self._offsets(each.name).tobytes()] for each in drawn],
            "note": note,
        }

    def _offsets(self, stage: str) -> np.ndarray:
        region = self._regions.get(stage)
        return np.asarray(region.offsets() if region else (), np.int32)


def _moved(value: Any) -> Any:
    """Arguments with their tensors where any thread may use them."""
    if type(value) in (tuple, list):
        return type(value)(map(_moved, value))
    if type(value) is dict:
        return {key: _moved(item) for key, item in value.items()}
    return drawable(value) if isinstance(value, Tensor) else value
