"""The GL state that glab's draws depend on: set to neutral values, and put back for a host."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from glab.gl import raw
from glab.gl.raw import GL

UNITS = 16
_SWITCHES = (
    0x0C11,  # SCISSOR_TEST
    0x0B71,  # DEPTH_TEST
    0x0B90,  # STENCIL_TEST
    0x0B44,  # CULL_FACE
    0x0BD0,  # DITHER
    0x0BF2,  # COLOR_LOGIC_OP
    0x0B41,  # POLYGON_SMOOTH
    0x8C89,  # RASTERIZER_DISCARD
    0x8DB9,  # FRAMEBUFFER_SRGB
    *range(0x3000, 0x3008),  # CLIP_DISTANCE0 to 7
)
# Swap bytes, row length, skipped rows and pixels, image height, skipped images; unpack, then pack.
_PIXEL_STORE = (
    0xCF0,
    0xCF2,
    0xCF3,
    0xCF4,
    0x806E,
    0x806D,
    0xD00,
    0xD02,
    0xD03,
    0xD04,
    0x806C,
    0x806B,
)
_ALIGNMENTS = (0x0CF5, 0x0D05)
_PIXEL_BUFFERS = {0x88EB: 0x88ED, 0x88EC: 0x88EF}  # a target, and the query for its binding
_OTHER_BUFFERS = {0x8892: 0x8894, 0x8F36: 0x8F36, 0x8F37: 0x8F37}  # array, copy read, copy write
_TEXTURES = {raw.TEXTURE_2D: 0x8069, raw.TEXTURE_2D_ARRAY: 0x8C1D}
_BLEND, _COLOR_WRITEMASK, _MAX_DRAW_BUFFERS = 0x0BE2, 0x0C23, 0x8824
_POLYGON_MODE, _FRONT_AND_BACK, _FILL, _CLAMP_READ_COLOR = 0x0B40, 0x0408, 0x1B02, 0x891C


def neutralise(gl: GL, framebuffer: int, sampler: int) -> None:
    """Switch off everything that could change what a pass reads or writes."""
    for switch in (_BLEND, *_SWITCHES):
        gl.Disable(switch)
    for target in range(gl.integer(_MAX_DRAW_BUFFERS)):
        gl.ColorMaski(target, 1, 1, 1, 1)
    for name in _PIXEL_STORE:
        gl.PixelStorei(name, 0)
    for target in _PIXEL_BUFFERS:
        gl.BindBuffer(target, 0)
    for unit in range(UNITS):  # its nearest filter makes any texture complete
        gl.BindSampler(unit, sampler)
    gl.PolygonMode(_FRONT_AND_BACK, _FILL)
    gl.ClampColor(_CLAMP_READ_COLOR, 0)
    gl.BindFramebuffer(raw.FRAMEBUFFER, framebuffer)


@contextmanager
def preserved(gl: GL, ctx: Any) -> Iterator[None]:
    """Put back whatever glab, or moderngl on its behalf, changes inside the block."""
    gl.take_error()  # the host's own, which must not be taken for glab's
    undo = list(_snapshot(gl, ctx))
    try:
        yield
    finally:
        for function, *arguments in undo:
            function(*arguments)
        gl.take_error()  # rebinding an object that the host deleted while it was bound


def _snapshot(gl: GL, ctx: Any) -> Iterator[tuple[Callable[..., None], *tuple[Any, ...]]]:
    """The calls that bring back the present state."""
    active = gl.integer(0x84E0)
    for unit in {*range(UNITS), ctx.default_texture_unit}:
        gl.ActiveTexture(raw.TEXTURE0 + unit)
        yield gl.ActiveTexture, raw.TEXTURE0 + unit
        yield gl.BindSampler, unit, gl.integer(0x8919)
        for target, query in _TEXTURES.items():
            yield gl.BindTexture, target, gl.integer(query)
    yield gl.ActiveTexture, active
    for switch in _SWITCHES:
        yield gl.Enable if gl.IsEnabled(switch) else gl.Disable, switch
    for target in range(gl.integer(_MAX_DRAW_BUFFERS)):
        yield gl.Enablei if gl.IsEnabledi(_BLEND, target) else gl.Disablei, _BLEND, target
        yield gl.ColorMaski, target, *gl.integers(_COLOR_WRITEMASK, 4, target)
    for name in (*_PIXEL_STORE, *_ALIGNMENTS):
        yield gl.PixelStorei, name, gl.integer(name)
    for target, query in (_PIXEL_BUFFERS | _OTHER_BUFFERS).items():
        yield gl.BindBuffer, target, gl.integer(query)
    if ctx.version_code >= 430:
        for point in range(2):  # the converters' source and destination
            name, start, size = (gl.integer(query, point) for query in (0x90D3, 0x90D4, 0x90D5))
            bind = (gl.BindBufferRange, start, size) if size else (gl.BindBufferBase,)
            yield bind[0], raw.SHADER_STORAGE_BUFFER, point, name, *bind[1:]
        yield gl.BindBuffer, raw.SHADER_STORAGE_BUFFER, gl.integer(0x90D3)
    yield gl.PolygonMode, _FRONT_AND_BACK, gl.integer(_POLYGON_MODE) or _FILL
    yield gl.ClampColor, _CLAMP_READ_COLOR, gl.integer(_CLAMP_READ_COLOR)
    yield gl.BindFramebuffer, raw.DRAW_FRAMEBUFFER, gl.integer(0x8CA6)
    yield gl.BindFramebuffer, raw.READ_FRAMEBUFFER, gl.integer(0x8CAA)
    yield gl.Viewport, *gl.integers(0x0BA2, 4)
    yield gl.UseProgram, gl.integer(0x8B8D)
    yield gl.BindVertexArray, gl.integer(0x85B5)
