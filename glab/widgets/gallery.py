"""`Gallery`: the built-in effects, live, each beside its source."""

from __future__ import annotations

import inspect
import re
import typing

import traitlets

import glab.effects
from glab.effects.gallery import KINDS
from glab.effects.inputs import input_of
from glab.effects.parameters import Control, Function, source_of
from glab.errors import GlabValueError
from glab.widgets.effect import Effect
from glab.widgets.sources import SourceLike

_OPTIONS: dict[str, object] = {"other": "neon"}  # for `transition` to lead to


class _Settings(typing.NamedTuple):
    options: dict[str, object]
    controls: dict[str, Control]
    defaults: dict[str, object]
    values: dict[str, object]


class Gallery(Effect):
    """An `Effect` with a menu of the effects in `glab.effects`, and their code beside the picture.

    The menu lists the effects that suit the source, and `name` is the one that is shown.

    >>> gallery = Gallery("neon", name="trails")
    >>> gallery.name = "grain"
    >>> gallery.values
    {'amount': 0.3, 'size': 1.5}
    """

    editable = Effect.editable | {"name"}

    name = traitlets.Unicode(help="Which of `glab.effects` is shown.").tag(sync=True)

    _kinds = traitlets.Dict().tag(sync=True)
    _code = traitlets.Unicode().tag(sync=True)

    def __init__(
        self, source: SourceLike = "shapes", name: str = "mip_bloom", **options: object
    ) -> None:
        super().__init__(source, _effect(name), **{"wipe": 0.3} | options)
        # Each effect has its own options and values, though their parameters share names.
        self._kept: dict[Function, _Settings] = {}
        self._options = _OPTIONS | self._options
        self._kinds = {
            kind: [each for each in names if self.has_depth or not _needs_scene(_effect(each))]
            for kind, names in KINDS.items()
        }
        self.refresh()  # with those options
        self.name = name

    @traitlets.validate("name")
    def _choose(self, proposal: traitlets.Bunch) -> str:
        function = _effect(proposal.value)
        if function is not self.function or not self._code:
            with self.hold_sync():
                if function is not self.function:
                    self._switch_to(function)
                self._code = _source(proposal.value)
        return str(proposal.value)

    def _switch_to(self, function: Function) -> None:
        before = _Settings(self._options, self._controls, self._defaults, self._values)
        self._kept[self.function] = before
        chosen = self._kept.get(function, _Settings(_OPTIONS, {}, {}, {}))
        self._options, self._controls, self._defaults, self._values = chosen
        try:
            self.function = function
        except Exception:
            self._options, self._controls, self._defaults, self._values = before
            raise


def _effect(name: str) -> Function:
    if name not in glab.effects.__all__:
        raise GlabValueError(f"there is no effect {name!r}; there are {glab.effects.__all__}")
    function: Function = getattr(glab.effects, name)
    return function


def _needs_scene(function: Function) -> bool:
    inputs = map(input_of, inspect.signature(function).parameters.values())
    return any(each and each.of_scene for each in inputs)


def _source(name: str) -> str:
    """The function without its examples, after the imports that make it run when pasted."""
    function = inspect.unwrap(_effect(name))
    code = source_of(function)
    module = inspect.getmodule(function) or glab.effects
    used = {*re.findall(r"(?<![.\w])\w+", code)} & {*vars(module)} - {name, "glab", "np"}
    lines = ["import glab", *["import numpy as np"] * ("np." in code)]
    homes = {"typing": typing, "glab.shading": glab.shading, "glab.image": glab.image, "glab": glab}
    offers = {home: each.__all__ for home, each in homes.items()} | {module.__name__: [*used]}
    for home, names in offers.items():
        if own := sorted(used & {*names}):
            lines.append(f"from {home} import {', '.join(own)}")
            used -= {*own}
    return "\n".join([*lines, "", code])
