"""What a device can do, and making it do less."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from glab.compiler.tables import Tabular
from glab.errors import GlabTypeError, GlabValueError, UnsupportedError

_SOFTWARE = ("llvmpipe", "softpipe", "swiftshader", "software", "basic render")


@dataclass(frozen=True, repr=False)
class Capabilities(Tabular):
    """What a device can do. Pass any field to `glab.Device` to make a device that does less.

    float32_render: Without this, floats are stored in half-float textures, with one warning.
    float16_render: Without this, float16 is stored in float32 textures. A device needs at least one
        of the two.
    float_readback: Without this, floats still come back exactly, through a pass that encodes them
        as bytes.
    fences: Without these, `numpy_async` cannot wait for the GPU before it reads. In your own
        context, that blocks the event loop.
    compute_shaders: Without these, converting a buffer and `bind_image` raise an error.
    max_texture_size, max_layers, max_buffer_bytes: Anything larger raises a `MemoryError` before it
        is allocated.
    max_targets, max_work_groups: Work beyond these is split into more draws or dispatches.

    Some drivers report their extensions wrongly, so glab finds the first five, and the texture
    size, by trying them. The other limits are as the driver reports them.
    """

    float32_render: bool
    float16_render: bool
    float_readback: bool
    fences: bool
    compute_shaders: bool
    max_texture_size: int
    max_layers: int
    max_targets: int  # textures that one draw may write
    max_buffer_bytes: int  # of a shader storage buffer
    max_work_groups: int  # along one axis of a dispatch

    def require_compute(self, purpose: str) -> None:
        if not self.compute_shaders:
            raise UnsupportedError(
                f"{purpose} needs compute shaders (OpenGL 4.3), which this device lacks; macOS "
                "stops at 4.1, and WebGL2 has none. Tensors, layouts and textures work without them"
            )

    def _cells(self) -> list[list[str]]:
        def text(value: int) -> str:
            return ("yes" if value else "no") if isinstance(value, bool) else f"{value:,}"

        rows = ([name, text(value)] for name, value in vars(self).items())
        return [["capability", "on this device"], *rows]


def is_software(renderer: str) -> bool:
    return any(name in renderer.lower() for name in _SOFTWARE)


def check_overrides(overrides: Mapping[str, int]) -> None:
    kinds = Capabilities.__annotations__
    for name, value in overrides.items():
        if name not in kinds:
            raise GlabTypeError(f"{name!r} is not a capability; they are {', '.join(kinds)}")
        if kinds[name] is bool and not isinstance(value, bool):
            raise GlabTypeError(f"{name} must be True or False, not {value!r}")
        whole = isinstance(value, int | np.integer) and not isinstance(value, bool)
        if kinds[name] is int and not (whole and value >= 1):
            raise GlabValueError(f"{name} must be a positive integer, not {value!r}")


def override(found: Capabilities, overrides: Mapping[str, int]) -> Capabilities:
    for name, value in overrides.items():
        if value > getattr(found, name):
            raise GlabValueError(
                f"{name}={value} is more than this device has ({getattr(found, name)}); "
                "a capability can only be lowered"
            )
    return dataclasses.replace(
        found, **{n: type(getattr(found, n))(v) for n, v in overrides.items()}
    )
