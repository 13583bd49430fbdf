"""Moving data between shader storage buffers, arrays and textures."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import moderngl
import numpy as np

from glab.errors import GlabTypeError, ReleasedError, TooLargeError
from glab.gl import contexts, converter, foreign, raw, readback
from glab.gl.converter import Side
from glab.gl.device import Device
from glab.gl.pool import Storage
from glab.gl.texture import require_compute


def context_of(buffer: Any, role: str, expected: str = "a moderngl.Buffer") -> Any:
    """The context that a user's buffer belongs to."""
    if not isinstance(buffer, moderngl.Buffer):
        found = "and it is missing" if buffer is None else f"not {type(buffer).__name__}"
        raise GlabTypeError(f"{role} must be {expected}, {found}")
    if contexts.is_released(buffer):
        raise ReleasedError(f"{role} was released; use it before calling release()")
    return buffer.ctx


def size_of(device: Device, buffer: Any) -> int:
    return device._call(foreign.buffer_size, device._runner.gl, buffer.glo)


def check_conversion(device: Device, *sides: Side) -> None:
    """Refuse a conversion that the device cannot run."""
    require_compute(device, "converting a buffer")
    limit = device.capabilities.max_buffer_bytes
    for side in sides:
        if side.texture is None and side.buffer_bytes > limit:
            raise TooLargeError(
                f"a buffer of {side.buffer_bytes:,} bytes is past the {limit:,} that this "
                "device's shaders can address; convert a part of the batch at a time"
            )


def copy(device: Device, source: Any, destination: Any) -> None:
    """Copy between buffers and contiguous arrays of one size. Run it inside `device._call`."""
    runner = device._runner
    if device.capabilities.compute_shaders:
        runner.ctx.memory_barrier()
    if isinstance(destination, np.ndarray):
        if isinstance(source, np.ndarray):
            destination[...] = source.reshape(destination.shape)
        else:
            readback.download(runner.gl, source.glo, destination)
    elif isinstance(source, np.ndarray):
        destination.write(source)
    else:
        runner.ctx.copy_buffer(destination, source)
    runner.gl.check("copying a buffer")


def convert(
    device: Device, source: Any, destination: Any, shape: Sequence[int], sides: tuple[Side, Side]
) -> None:
    """Rearrange between buffers, contiguous arrays and textures. Run it inside `device._call`."""
    pool = device._runner.pool
    with ExitStack() as cleanup:
        read, written = (
            pool.scratch(end.nbytes, cleanup) if isinstance(end, np.ndarray) else end
            for end in (source, destination)
        )
        if read is not source:
            copy(device, source, read)
        _dispatch(device, read, written, converter.shader(shape, *sides), sides[1].texels)
        if written is not destination:
            copy(device, written, destination)


def _dispatch(device: Device, source: Any, destination: Any, glsl: str, texels: int) -> None:
    runner, gl = device._runner, device._runner.gl
    shader = runner.compile(glsl)
    if isinstance(source, Storage):
        runner.bind([source])
    else:
        gl.BindBufferBase(raw.SHADER_STORAGE_BUFFER, 0, source.glo)
    if isinstance(destination, Storage):
        format = destination.format.internal
        gl.BindImageTexture(0, destination.glo, 0, False, 0, raw.WRITE_ONLY, format)
    else:
        gl.BindBufferBase(raw.SHADER_STORAGE_BUFFER, 1, destination.glo)
    runner.ctx.memory_barrier()  # the user's shaders may have just written the source
    most = device.capabilities.max_work_groups * converter.GROUP_SIZE
    for first in range(0, texels, most):
        shader.set({"first": first})
        shader.program.run(-(-min(most, texels - first) // converter.GROUP_SIZE))
    runner.ctx.memory_barrier()
    gl.check("converting a buffer")
