"""What a host gives an effect, as against the parameters that a user sets.

The live runner (widgets/src/three/pipeline.ts) and the exported pass (export/pass.js) know origins
and not names. A new input is a row here, and a case in each of them if its origin is new.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

# "colour": the source's picture, in linear light. "depth": the distance in front of the camera.
# "result": what the effect returned for the last frame, at first zeros. "clock": seconds.
Origin = Literal["colour", "depth", "result", "clock"]


@dataclass(frozen=True)
class Input:
    name: str
    origin: Origin  # where a host gets it
    channels: int  # the first lanes of an RGBA texture; 0 for a number
    filtered: bool = False  # whether the host's own sampler may filter it

    @property
    def index(self) -> tuple[slice, slice, int | slice]:
        """Picks the function's argument from pixels. One channel makes `(height, width)`."""
        return slice(None), slice(None), 0 if self.channels == 1 else slice(self.channels)


FRAME = Input("frame", "colour", 4, filtered=True)  # the first argument, whatever its name
# A later parameter that has one of these names gets that input.
NAMED = {
    each.name: each
    for each in (
        Input("depth", "depth", 1),
        Input("previous", "result", 4),
        Input("time", "clock", 0),
    )
}
