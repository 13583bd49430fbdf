"""What a host gives an effect, as against the parameters that a user sets.

Each input has a row here, and a module of the same name in widgets/src/inputs that reads it, both
for the live effect and for an export. To add one, such as the camera's position:

1. Add `Input("eye", numbers=(0.0, 0.0, 0.0), argument=_vector, of_scene=True)` to `NAMED`.
2. Write `readEye(frame)` in widgets/src/inputs/eye.ts, and list it in index.ts there. It returns
   the numbers. The reader of an image returns `frame.draw(name, glsl, uniforms)`, as in depth.ts.
3. If it needs something that `Frame` lacks, fill that in for the live effect in three/pipeline.ts
   or three/space.ts, and for exports in a supplier, which export/suppliers.py names.
4. List it in docs/threejs.md and in the docstring of `Effect`.
"""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from glab.core import Tensor
from glab.ops import stack
from glab.ops.parameter_types import Camera, Light, Pointer

Number: TypeAlias = bool | int | float
Numbers: TypeAlias = Sequence[Any]  # Python's, or traced ones


@dataclass(frozen=True, eq=False)
class Input:
    name: str
    channels: int = 0  # the first lanes of an RGBA texture, if it is an image
    filtered: bool = False  # whether the host's own sampler may filter it
    numbers: tuple[Number, ...] = ()  # if it is no image: what a host might give for a first frame
    argument: Callable[[Numbers, int, int], object] = lambda numbers, height, width: numbers[0]
    own_size: bool = False  # whether it is a `Texture`, of a size that only the host knows
    of_scene: bool = False  # whether only a 3D scene has it
    moves: bool = False  # whether it changes while the source stands still
    remembers: bool = False  # whether it depends on earlier frames

    @property
    def index(self) -> tuple[slice, slice, int | slice]:
        """Picks the function's argument from pixels. One channel makes `(height, width)`."""
        return slice(None), slice(None), 0 if self.channels == 1 else slice(self.channels)


def matrix_of(numbers: Numbers) -> Tensor:
    """A square matrix, from its numbers by columns, as three.js has them."""
    side = math.isqrt(len(numbers))
    return stack([stack(numbers[row::side]) for row in range(side)])


def _camera(numbers: Numbers, height: int, width: int) -> Camera:
    projection, view, world = (matrix_of(numbers[k : k + 16]) for k in (0, 16, 32))
    return Camera(projection, view, world, numbers[48], numbers[49])


def _light(numbers: Numbers, height: int, width: int) -> Light:
    direction, position, color = (stack(numbers[k : k + 3]) for k in (0, 3, 6))
    return Light(direction, position, color, numbers[9], matrix_of(numbers[10:]))


def _vector(numbers: Numbers, height: int, width: int) -> Tensor:
    return stack(numbers)


def _pointer(numbers: Numbers, height: int, width: int) -> Pointer:
    v, u, dv, du, pressed = numbers
    return Pointer(v * height - 0.5, u * width - 0.5, stack([dv * height, du * width]), pressed)


_LENS = np.array([[1, 0, 0, 0], [0, 2, 0, 0], [0, 0, -1.002, -0.2], [0, 0, -1, 0]])
_CAMERA = (*np.ravel([_LENS.T, np.eye(4), np.eye(4)]).tolist(), 0.1, 100.0)
_SUN = (0.0, 1.0, 0.0, 0.0, 9.0, 0.0, 1.0, 1.0, 1.0, -1.0, *np.eye(4).ravel().tolist())

FRAME = Input("frame", 4, filtered=True)  # the first argument, whatever its name; in linear light
NAMED = {
    each.name: each
    for each in (
        Input("depth", 1, of_scene=True),
        Input("previous", 4, remembers=True),
        Input("time", numbers=(0.0,), moves=True),
        Input("normal", 3, of_scene=True),
        Input("velocity", 2, of_scene=True, remembers=True),
        Input("mask", 1, of_scene=True),
        Input("base_color", 3, of_scene=True),
        Input("roughness", 1, of_scene=True),
        Input("metalness", 1, of_scene=True),
        # The projection, view and world matrices, each by columns; then near and far.
        Input("camera", numbers=_CAMERA, argument=_camera, of_scene=True),
        Input("previous_camera", numbers=_CAMERA, argument=_camera, of_scene=True, remembers=True),
        # Its direction, position, colour and cone; then its shadow's matrix.
        Input("light", numbers=_SUN, argument=_light, of_scene=True),
        Input("shadow_map", own_size=True, of_scene=True),
        Input("jitter", numbers=(0.0, 0.0), argument=_vector, of_scene=True, remembers=True),
        # Down and across, as shares of the frame; the change in each; whether it is pressed.
        Input("pointer", numbers=(0.5, 0.5, 0.0, 0.0, False), argument=_pointer, moves=True),
        Input("dt", numbers=(1 / 60,), remembers=True),
        Input("frame_number", numbers=(0,), remembers=True),
        # Its number says whether the state has yet to be set.
        Input("state", numbers=(False,), remembers=True),
    )
}
PREVIOUS, STATE = NAMED["previous"], NAMED["state"]


def input_of(parameter: inspect.Parameter, given: Container[str] = ()) -> Input | None:
    """The input that a parameter after the first asks for, unless it has a value of its own."""
    variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    has_value = parameter.default is not parameter.empty or parameter.name in given
    return None if variadic or has_value else NAMED.get(parameter.name)
