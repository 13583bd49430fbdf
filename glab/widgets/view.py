"""`ViewWidget`: a widget whose picture is worked out from a few settings, and has one selection."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import traitlets

from glab.core import Tensor
from glab.errors import GlabValueError
from glab.views import sheets
from glab.views.colours import colour_mode
from glab.views.readback import Sheet, checked_index
from glab.widgets import standalone
from glab.widgets.base import Widget

Subject = TypeVar("Subject")


@dataclass(frozen=True, eq=False)
class Shown(Generic[Subject]):
    """All that follows from one choice of a view's settings."""

    subject: Subject  # what the matplotlib twin draws
    shape: tuple[int, ...]  # that `selection` is an index into
    traits: dict[str, Any]  # every `Setting`, tidied, and every `Outcome`
    data: dict[str, Any]  # for the browser, with a `Sheet` wherever it needs one


class _ShownTrait(traitlets.Any):
    """A trait whose value is kept in the widget's `Shown`, so that all of them change as one."""

    def get(self, view: Any, cls: object = None) -> Any:
        return view._shown.traits[self.name]


class Outcome(_ShownTrait):
    """A trait that follows from the settings. It can be observed and not set."""

    def __set__(self, view: object, value: object) -> None:
        raise GlabValueError(f"{self.name} follows from the widget's settings; change those")

    def set(self, view: object, value: object) -> None:
        """traitlets sets each changed trait once more when it stops holding notifications."""


class Setting(_ShownTrait):
    """A trait that the picture is worked out from. A value that cannot be shown changes nothing."""

    allow_none = False  # so that None is tried like any other value

    def validate(self, view: ViewWidget[Any], value: Any) -> Any:
        return view._attempt(str(self.name), value).traits[str(self.name)]

    def set(self, view: Any, value: Any) -> None:
        view._show(view._attempt(str(self.name), value))


class ColourMode(traitlets.Any):
    """The `color_by` trait: "value", "position" or "lane"."""

    allow_none = False

    def validate(self, view: Any, value: Any) -> str:
        return colour_mode(value)


class ViewWidget(Widget, Generic[Subject]):
    """The base of the widgets that draw tensors. A subclass has `Setting`s and a `_build`."""

    _exported: tuple[str, ...] = ()  # what `to_html` needs besides the data and `editable`

    selection = traitlets.Any().tag(sync=True)
    _data = traitlets.Dict().tag(sync=True)

    def __init__(self, settings: dict[str, Any], **traits: Any) -> None:
        self._settings = tuple(settings)
        self._tried: tuple[str, Any, Shown[Subject]] | None = None
        # Swapped as one, so that `answer` needs no lock.
        self._served: tuple[int, dict[str, Sheet]] = (-1, {})
        data = self._adopt(self._build(settings, None))
        super().__init__(_data=data, _remote=sorted(self.editable & {*settings}), **traits)

    def to_html(self, path: str | Path | None = None) -> str:
        """Returns the widget as one HTML page, and also saves it to `path` if that is given.

        The page needs no kernel and no network. Pointing, pinning, zooming and colours work there,
        with exact values for up to 2^20 cells in a pane. A 3D view is left out, and a pixel history
        knows the reads of only the selection that it was saved with.

        >>> import glab
        >>> glab.show([1, 2, 3]).to_html().startswith("<!doctype html>")
        True
        """
        state = {name: getattr(self, name) for name in (*self.editable, *self._exported)}
        state["_data"] = sheets.for_browser(self._shown.data, sheets.WINDOW_CELLS)[0]
        local = sorted(self.editable - set(self._settings))
        return standalone.page(self.entry, repr(self), state | {"_error": ""}, local, path)

    def answer(self, name: str, request: dict[str, Any]) -> sheets.Reply | None:
        revision, served = self._served
        if name != "window":
            return super().answer(name, request)
        if request.get("revision") != revision:
            return None
        if (sheet := served.get(str(request.get("sheet")))) is None:
            raise GlabValueError(f"there is no sheet {request.get('sheet')!r}")
        return sheets.window(sheet, request)

    def _build(self, wanted: dict[str, Any], changed: str | None) -> Shown[Subject]:
        """Work everything out, or raise. The other settings may give way to the one `changed`."""
        raise NotImplementedError

    def _attempt(self, name: str, value: Any) -> Shown[Subject]:
        if value is self._shown.traits[name] and self._has_shown(name, value):
            return self._shown
        if not self._tried or self._tried[0] != name or self._tried[1] is not value:
            wanted = {each: self._shown.traits[each] for each in self._settings} | {name: value}
            self._tried = (name, value, self._build(wanted, name))
        return self._tried[2]

    def _has_shown(self, name: str, value: object) -> bool:
        """False for a tensor that has another value now, as after `widget.tensor += 1`."""
        return not isinstance(value, Tensor) or self._values.get(name) == _value_of(value)

    def _adopt(self, shown: Shown[Subject]) -> dict[str, Any]:
        self._values = {k: _value_of(x) for k, x in shown.traits.items() if isinstance(x, Tensor)}
        data, served = sheets.for_browser(shown.data)
        self._shown, self._served = shown, (self._served[0] + 1, served)
        return {**data, "revision": self._served[0]}

    def _show(self, shown: Shown[Subject]) -> None:
        """Change every trait before any observer runs, so that none sees half of a change."""
        self._tried, before = None, self._shown
        if shown is before:
            return
        kept = {name for name, new in shown.traits.items() if self._has_shown(name, new)}
        data = self._adopt(shown)
        with self.hold_sync(), self.hold_trait_notifications():
            self._data = data
            for name, new in shown.traits.items():
                old = before.traits[name]
                if name not in kept if isinstance(new, Tensor) else old is not new and old != new:
                    change = {"name": name, "old": old, "new": new, "type": "change"}
                    self.notify_change(traitlets.Bunch(change, owner=self))
            if self.selection is not None and not _inside(self.selection, shown.shape):
                self.selection = self._displaced(self.selection)

    def _displaced(self, selection: tuple[int, ...]) -> tuple[int, ...] | None:
        """What becomes of a selection that is outside a new shape."""
        return None

    @traitlets.observe(traitlets.All)
    def _clear_error(self, change: traitlets.Bunch) -> None:
        if not change.name.startswith("_"):
            self._error = ""

    @traitlets.validate("selection")
    def _check_selection(self, proposal: traitlets.Bunch) -> tuple[int, ...] | None:
        return None if proposal.value is None else checked_index(self._shown.shape, proposal.value)


def _inside(index: tuple[int, ...], shape: tuple[int, ...]) -> bool:
    return len(index) == len(shape) and all(i < n for i, n in zip(index, shape, strict=True))


def _value_of(tensor: Tensor) -> tuple[object, object]:
    """What a tensor and its copies have in common, until one is written to."""
    return tensor._slot, tensor._storage
