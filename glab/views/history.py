"""A fused function's inputs and passes as a row of stages, each with what it holds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from glab.compiler.graph import Final, Input, Map, Node, Reduce, Scalar
from glab.core.history import History
from glab.views import captions
from glab.views.readback import Readback

MOST_SHOWN = 8  # stages side by side; of more, only some are drawn at a time
_FEW = 6


class Stage(NamedTuple):
    """An input or a pass. An input has no GLSL and takes no time."""

    name: str
    slot: int
    readback: Readback
    glsl: str | None = None
    seconds: float | None = None
    label: str = ""  # of a pass: its scope, or its line of Python
    sources: tuple[int, ...] = ()  # the slots that it reads

    @property
    def cost(self) -> str:
        size = captions.byte_size(self.readback.texels.nbytes)
        if self.seconds is None:
            return size
        return f"{size} · {captions.number(self.seconds * 1000, 2)} ms"


def stages_of(history: History) -> list[Stage]:
    slots = history.program.slots
    inputs = [
        Stage(slots[slot].name, slot, Readback.of(tensor))
        for slot, tensor in history.inputs.items()
    ]
    return inputs + [
        Stage(
            f"pass {k}",
            pass_.writes,
            Readback.of(result),
            pass_.glsl,
            seconds,
            pass_.label,
            tuple(pass_.reads.values()),
        )
        for k, (pass_, result, seconds) in enumerate(history.steps)
    ]


def beside(stages: Sequence[Stage], chosen: Stage) -> list[Stage]:
    """The stages to draw: all of a few, or else the chosen one, its sources and the first input."""
    if len(stages) <= MOST_SHOWN:
        return list(stages)
    slots = list(dict.fromkeys([chosen.slot, stages[0].slot, *chosen.sources]))[:_FEW]
    return [stage for stage in stages if stage.slot in slots]


def nan_story(history: History, stage: Stage, index: Sequence[int]) -> str:
    """Where the NaN at this index came from."""
    first = f"{stage.name} is the first to write a NaN."
    if (cause := history._nan_cause(index, stage.slot)) is None:
        return first
    nan, infinity = cause
    if not nan.sources:
        return f"{first} It was in {_named(nan)} already."
    if infinity is None:
        return f"{first} It comes from {_named(nan)}."
    return f"{first} It began as an infinity in {_named(infinity)}; {_named(nan)} made it NaN."


def _named(node: Node) -> str:
    match node:
        case Input():
            return node.slot.name
        case Scalar():
            return node.name
        case Map() | Reduce():
            name = node.op
        case Final():
            name = "a loop"
        case _:
            name = f"a {type(node).__name__.lower()}"
    where = node.origin.scope or node.origin.place
    return f"{name} ({where})" if where else name
