"""A fused function's inputs and passes as a row of stages, each with what it holds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from glab.compiler.graph import Final, Input, Kernel, Map, Node, Reduce, Scalar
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


class Trail(NamedTuple):
    """Where the NaN that reaches an element was first written, and its story in words."""

    stage: str
    element: tuple[int, ...]
    story: str


def nan_trail(
    history: History, stages: Sequence[Stage], start: Stage, index: tuple[int, ...]
) -> Trail:
    """Follow the NaN at this index back. NaNs that do not reach it play no part."""
    cause = history._nan_cause(index, start.slot)
    passes = {history._nodes[each.slot]: each for each in reversed(stages) if each.glsl}
    written = [(start, index)] + [
        (passes[node], tuple(element.tolist()))
        for node, element in (cause.path if cause else ())
        if node in passes
    ]
    stage, element = written[-1]
    first = f"{stage.name} is the first to write a NaN that reaches {start.name} {list(index)}"

    def named(node: Node) -> str:
        at = history._loops.iteration.get(node)
        return _named(node) + (f" in iteration {at[0]:,} of {at[1]:,}" if at else "")

    if cause is None:
        story = f"{first}, as far as glab can follow it: an earlier iteration may have made it."
    elif not (nan := cause.path[-1].node).sources:
        story = f"{first}. " * bool(stage.glsl) + f"It was in {_named(nan)} already."
    elif isinstance(nan, Final | Kernel) or getattr(nan, "op", "") == "from_bits":
        story = f"{first}. It comes from {named(nan)}, which made it or was given it."
    elif cause.infinity is None:
        story = f"{first}. It comes from {named(nan)}."
    else:
        began = named(cause.infinity)
        story = f"{first}. It began as an infinity in {began}; {named(nan)} made it NaN."
    return Trail(stage.name, element, story)


def _named(node: Node) -> str:
    match node:
        case Input():
            return node.slot.name
        case Scalar():
            return node.name
        case Map() | Reduce():
            name = node.op
        case Final():
            name = "a loop too long to follow"
        case _:
            name = f"a {type(node).__name__.lower()}"
    where = node.origin.scope or node.origin.place
    return f"{name} ({where})" if where else name
