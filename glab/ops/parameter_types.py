"""The types with which an effect describes its parameters. `glab.shading` offers them."""

from __future__ import annotations

from typing import Annotated, Literal, NamedTuple, Protocol, TypeAlias

from glab.core import Operand, Tensor


class Marker(NamedTuple):
    """What an annotation tells `Effect` and `export_threejs` about a parameter."""

    kind: Literal["color", "vector", "matrix", "image", "premultiplied", "device pixels"]


Color: TypeAlias = Annotated[Operand, Marker("color")]  # red, green and blue, in linear light
Vector: TypeAlias = Annotated[Operand, Marker("vector")]  # 2, 3 or 4 floats
Matrix: TypeAlias = Annotated[Operand, Marker("matrix")]  # (3, 3) or (4, 4), to act on a column
Image: TypeAlias = Annotated[Operand | None, Marker("image")]  # a table, or a second picture
# For the frame: it then has premultiplied alpha from every source, as it has from a 3D scene.
Premultiplied: TypeAlias = Annotated[Tensor, Marker("premultiplied")]
# The same, and an export then counts in the screen's own pixels, and not in CSS pixels.
DevicePixels: TypeAlias = Annotated[Premultiplied, Marker("device pixels")]


class Camera(NamedTuple):
    """What an effect's `camera` and `previous_camera` parameters get.

    Each matrix is `(4, 4)`, and multiplies a column vector. In view space, the camera looks along
    -z, with y up.

    projection: The matrix from view space to clip space.
    view: The matrix from the world to view space.
    world: The matrix from view space to the world.
    near, far: The distances to the clipping planes.
    """

    projection: Tensor
    view: Tensor
    world: Tensor
    near: Tensor | float
    far: Tensor | float


class Light(NamedTuple):
    """What an effect's `light` parameter gets: a directional light or a spot, in world space.

    direction: A unit vector that points from the light's target towards the light.
    position: Where the light is.
    color: Its colour in linear light, multiplied by its intensity.
    cone: The cosine of a spot's angle, or -1 for a directional light.
    shadow_matrix: The matrix that takes a point to its `u`, `v` and depth in the `shadow_map`
        input, through `transform`. The point is in shadow where `shadow_map.sample(u, v)[..., 0]`
        is less than that depth.
    """

    direction: Tensor
    position: Tensor
    color: Tensor
    cone: Tensor | float
    shadow_matrix: Tensor


class Pointer(NamedTuple):
    """What an effect's `pointer` parameter gets. It starts in the middle of the frame.

    row, column: Its position, in pixels from the top left.
    motion: The rows and columns that it has moved since the last frame.
    pressed: Whether its button is down.
    """

    row: Tensor | float
    column: Tensor | float
    motion: Operand = (0.0, 0.0)
    pressed: Tensor | bool = False


class State(Protocol):
    """What an effect's `state` parameter gets: tensors that last from one frame to the next.

    They may have any shapes and dtypes. To call such an effect on tensors yourself, pass a dict.
    """

    def get(self, name: str, first: Tensor, /) -> Tensor:
        """What was set under this name in the last frame, or else `first`."""

    def __setitem__(self, name: str, value: Tensor, /) -> None: ...
