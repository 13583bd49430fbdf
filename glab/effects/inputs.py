"""What a host gives an effect, as against the parameters that a user sets.

The live runner (widgets/src/three/pipeline.ts) and the exported pass (export/pass.js) know origins
and not names, so each input has an origin of its own. docs/threejs.md says how to add one.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from glab.core import Tensor
from glab.ops import stack
from glab.ops.shading import Camera, Pointer

Number: TypeAlias = bool | int | float
Origin = Literal[
    "colour",  # the source's picture, in linear light
    "picture",  # the same of a second source, which an `Image` parameter names
    "result",  # what the effect returned for the last frame; at first zeros
    "depth",  # the distance in front of the camera
    "normal",  # this and the next two are drawn by surfaces.js
    "velocity",
    "mask",
    "camera",  # the projection, view and world matrices, each by columns; then near and far
    "jitter",  # the rows and columns by which the host has shifted this frame's picture
    "pointer",  # down and across, as shares of the frame; the change in each; whether it is pressed
    "clock",  # seconds
    "step",  # seconds since the last frame
    "count",  # frames since the first
    "fresh",  # whether the state has yet to be set
]
OF_SCENES = ("depth", "normal", "velocity", "mask", "camera", "jitter")
Numbers: TypeAlias = Sequence[Any]  # Python's, or traced ones


@dataclass(frozen=True)
class Input:
    name: str
    origin: Origin  # where a host gets it
    channels: int = 0  # the first lanes of an RGBA texture, if it is an image
    filtered: bool = False  # whether the host's own sampler may filter it
    numbers: tuple[Number, ...] = ()  # if it is no image: what a host might give for a first frame
    argument: Callable[[Numbers, int, int], object] = lambda numbers, height, width: numbers[0]

    @property
    def index(self) -> tuple[slice, slice, int | slice]:
        """Picks the function's argument from pixels. One channel makes `(height, width)`."""
        return slice(None), slice(None), 0 if self.channels == 1 else slice(self.channels)

    def to_json(self) -> dict[str, object]:
        return {"name": self.name, "origin": self.origin, "channels": self.channels}


def _camera(numbers: Numbers, height: int, width: int) -> Camera:
    def matrix(first: int) -> Tensor:
        return stack([stack(numbers[first + row : first + 16 : 4]) for row in range(4)])

    return Camera(matrix(0), matrix(16), matrix(32), numbers[48], numbers[49])


def _pointer(numbers: Numbers, height: int, width: int) -> Pointer:
    v, u, dv, du, pressed = numbers
    return Pointer(v * height - 0.5, u * width - 0.5, stack([dv * height, du * width]), pressed)


_LENS = np.array([[1, 0, 0, 0], [0, 2, 0, 0], [0, 0, -1.002, -0.2], [0, 0, -1, 0]])
_CAMERA = (*np.ravel([_LENS.T, np.eye(4), np.eye(4)]).tolist(), 0.1, 100.0)

FRAME = Input("frame", "colour", 4, filtered=True)  # the first argument, whatever its name
NAMED = {
    each.name: each
    for each in (
        Input("depth", "depth", 1),
        Input("previous", "result", 4),
        Input("time", "clock", numbers=(0.0,)),
        Input("normal", "normal", 3),
        Input("velocity", "velocity", 2),
        Input("mask", "mask", 1),
        Input("camera", "camera", numbers=_CAMERA, argument=_camera),
        Input("jitter", "jitter", numbers=(0.0, 0.0), argument=lambda numbers, *_: stack(numbers)),
        Input("pointer", "pointer", numbers=(0.5, 0.5, 0.0, 0.0, False), argument=_pointer),
        Input("dt", "step", numbers=(1 / 60,)),
        Input("frame_number", "count", numbers=(0,)),
        Input("state", "fresh", numbers=(False,)),
    )
}
RESERVED = ("depth", "previous", "time")  # these are inputs even if the parameter has a default


def input_of(parameter: inspect.Parameter, given: Container[str] = ()) -> Input | None:
    """The input that a parameter after the first asks for, unless it has a value of its own."""
    variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    is_free = parameter.default is parameter.empty and parameter.name not in given
    asks = not variadic and (is_free or parameter.name in RESERVED)
    return NAMED.get(parameter.name) if asks else None
