"""Checks on GL objects that others made. A wrong name, size or format raises nothing in GL."""

import ctypes

from glab.errors import GlabValueError, ReleasedError
from glab.gl import raw
from glab.gl.pool import Storage
from glab.gl.runner import Runner

_WIDTH, _HEIGHT, _DEPTH, _INTERNAL_FORMAT, _RED_TYPE = 0x1000, 0x1001, 0x8071, 0x1003, 0x8C10
_BASE_LEVEL, _BUFFER_SIZE = 0x813C, 0x8764
_KINDS = {"i": "signed integers", "u": "unsigned integers"}


def check_texture(runner: Runner, storage: Storage, exactly: bool) -> None:
    """Refuse a texture that is not what `storage` says; `exactly` includes its internal format."""
    gl, format, name = runner.gl, storage.format, f"texture {storage.glo}"
    if not gl.IsTexture(storage.glo):
        raise ReleasedError(f"there is no {name} in this context; was it released by its owner?")
    runner.bind([storage])
    if gl.take_error():
        kind = "a 2-D array" if format.layered else "2-D"
        raise GlabValueError(f"{name} is not {kind}; check the length of its size")
    width, height, layers, internal, lane_type = (
        gl.parameter(gl.GetTexLevelParameteriv, format.target, 0, query)
        for query in (_WIDTH, _HEIGHT, _DEPTH, _INTERNAL_FORMAT, _RED_TYPE)
    )
    if (layers, height, width) != format[:3]:
        raise GlabValueError(
            f"{name} has (width, height, layers) = {(width, height, layers)}, "
            f"not {(format.width, format.height, format.layers)}"
        )
    held = {raw.INT: _KINDS["i"], raw.UNSIGNED_INT: _KINDS["u"]}.get(lane_type, "floats")
    if held != _KINDS.get(format.code[0], "floats"):
        raise GlabValueError(f"{name} holds {held}, and was described as {format.code!r}")
    if exactly and internal != format.internal and (format.code, internal) != ("f1", raw.RGBA):
        raise GlabValueError(f"{name} has the format {internal:#x}, not RGBA {format.dtype}")
    if level := gl.parameter(gl.GetTexParameteriv, format.target, _BASE_LEVEL):
        raise GlabValueError(
            f"{name} has base level {level}, which hides its full-size image from shaders; "
            "call build_mipmaps(base=0)"
        )


def buffer_size(gl: raw.GL, glo: int) -> int:
    """The bytes that a buffer really has."""
    if not gl.IsBuffer(glo):
        raise ReleasedError(f"there is no buffer {glo} in this context; was it released?")
    size = ctypes.c_int64()
    gl.BindBuffer(raw.COPY_READ_BUFFER, glo)
    gl.GetBufferParameteri64v(raw.COPY_READ_BUFFER, _BUFFER_SIZE, ctypes.byref(size))
    return size.value
