"""Reading a texture into an array: directly, through bytes, or through a pixel buffer."""

from collections.abc import Generator, Iterator
from contextlib import ExitStack

import numpy as np

from glab.gl import raw
from glab.gl.pool import Storage
from glab.gl.runner import Runner

_SYNC_GPU_COMMANDS_COMPLETE, _TIMEOUT_EXPIRED = 0x9117, 0x911B
_ENCODE = """// One lane of one layer, as the four bytes of each float.
uniform sampler2D{array} source;
uniform int source_layer, lane;
out vec4 bytes;
void main() {{
    uint bits = floatBitsToUint(texelFetch(source, {position}, 0)[lane]);
    bytes = vec4(uvec4(bits, bits >> 8, bits >> 16, bits >> 24) & 255u) / 255.0;
}}
"""


def read(runner: Runner, storage: Storage, floats_readable: bool) -> np.ndarray:
    """The texels, as (layers, height, width, lanes)."""
    texels = np.empty(storage.format[:4], storage.format.dtype)
    if _is_direct(storage, floats_readable):
        _fetch(runner, storage, texels.ctypes.data)
    else:
        _read_through_bytes(runner, storage, texels)
    return texels


def read_in_steps(
    runner: Runner, storage: Storage, floats_readable: bool, cleanup: ExitStack
) -> Generator[np.ndarray | None, None, None]:
    """`read` without waiting: yields None while the GPU is busy, and last the texels.

    A caller that stops early closes `cleanup`. A `finally` here could run on any thread.
    """
    yield from _until_done(runner.gl, cleanup)  # some drivers wait even to fill a pixel buffer
    if _is_direct(storage, floats_readable):
        buffer = runner.pool.scratch(storage.format.nbytes, cleanup)
        runner.gl.BindBuffer(raw.PIXEL_PACK_BUFFER, buffer.glo)
        try:
            _fetch(runner, storage, 0)
        finally:
            runner.gl.BindBuffer(raw.PIXEL_PACK_BUFFER, 0)
        yield from _until_done(runner.gl, cleanup)
        texels = np.empty(storage.format[:4], storage.format.dtype)
        download(runner.gl, buffer.glo, texels)
    else:
        texels = read(runner, storage, floats_readable)
    cleanup.close()
    yield texels


def download(gl: raw.GL, buffer: int, array: np.ndarray) -> None:
    """Fill a contiguous array from the buffer with that GL name."""
    gl.BindBuffer(raw.COPY_READ_BUFFER, buffer)
    gl.GetBufferSubData(raw.COPY_READ_BUFFER, 0, array.nbytes, array.ctypes.data)
    gl.check("reading a buffer")


def _is_direct(storage: Storage, floats_readable: bool) -> bool:
    return floats_readable or storage.format.dtype.kind != "f"


def _fetch(runner: Runner, storage: Storage, address: int) -> None:
    """moderngl's own read keeps the GIL while it waits, which would stall every other thread."""
    runner.bind([storage])
    runner.gl.PixelStorei(raw.PACK_ALIGNMENT, 1)
    runner.gl.GetTexImage(storage.format.target, 0, *storage.format.pixels, address)
    runner.gl.check("reading a texture")


def _until_done(gl: raw.GL, cleanup: ExitStack) -> Iterator[None]:
    fence = gl.FenceSync(_SYNC_GPU_COMMANDS_COMPLETE, 0)
    cleanup.callback(gl.DeleteSync, fence)
    gl.Flush()
    while gl.ClientWaitSync(fence, 0, 0) == _TIMEOUT_EXPIRED:
        yield None
    gl.check("waiting for a fence")


def _read_through_bytes(runner: Runner, storage: Storage, texels: np.ndarray) -> None:
    layered = storage.format.layered
    position = "ivec3(gl_FragCoord.xy, source_layer)" if layered else "ivec2(gl_FragCoord.xy)"
    shader = runner.compile(_ENCODE.format(array="Array" * layered, position=position), ["source"])
    target = runner.pool.take(storage.format._replace(layers=1, lanes=4, code="f1", layered=False))
    plane = np.empty(storage.format[1:3], "<f4")
    for layer, lane in np.ndindex(storage.format.layers, storage.format.lanes):
        shader.set({"source_layer": layer, "lane": lane})
        runner.draw(shader, [storage], target)
        _fetch(runner, target, plane.ctypes.data)
        texels[layer, :, :, lane] = plane
