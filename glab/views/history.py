"""A fused function's inputs and passes as a row of stages, each with what it holds."""

from __future__ import annotations

from typing import NamedTuple

from glab.core.history import History
from glab.views import captions
from glab.views.readback import Readback


class Stage(NamedTuple):
    """An input or a pass. An input has no GLSL and takes no time."""

    name: str
    slot: int
    readback: Readback
    glsl: str | None = None
    seconds: float | None = None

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
        Stage(f"pass {k}", pass_.writes, Readback.of(result), pass_.glsl, seconds)
        for k, (pass_, result, seconds) in enumerate(history.steps)
    ]
