"""Reading a texture into an array: directly, through bytes, or through a pixel buffer."""

from __future__ import annotations

from typing import Any

import numpy as np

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
    if texels.dtype.kind == "f" and not floats_readable:
        _read_through_bytes(runner, storage, texels)
    else:
        storage.texture.read_into(texels, alignment=1)
    runner.gl.check("reading a texture")
    return texels


def _read_through_bytes(runner: Runner, storage: Storage, texels: np.ndarray) -> None:
    layered = storage.format.layered
    position = "ivec3(gl_FragCoord.xy, source_layer)" if layered else "ivec2(gl_FragCoord.xy)"
    shader = runner.compile(_ENCODE.format(array="Array" * layered, position=position), ["source"])
    target = runner.pool.take(storage.format._replace(layers=1, lanes=4, code="f1", layered=False))
    plane = np.empty(storage.format[1:3], "<f4")
    for layer, lane in np.ndindex(storage.format.layers, storage.format.lanes):
        shader.set({"source_layer": layer, "lane": lane})
        runner.draw(shader, [storage], target)
        target.texture.read_into(plane, alignment=1)
        texels[layer, :, :, lane] = plane


class Transfer:
    """A copy into a pixel buffer, with a fence that tells when reading it will not wait."""

    def __init__(self, runner: Runner, storage: Storage) -> None:
        self.gl, self.format = runner.gl, storage.format
        self.buffer: Any = runner.ctx.buffer(reserve=storage.format.nbytes)
        try:
            storage.texture.read_into(self.buffer, alignment=1)
            self.gl.check("starting a readback")
        except Exception:
            self.buffer.release()
            raise
        self.fence = self.gl.FenceSync(_SYNC_GPU_COMMANDS_COMPLETE, 0)
        self.gl.Flush()

    def poll(self) -> np.ndarray | None:
        if self.gl.ClientWaitSync(self.fence, 0, 0) == _TIMEOUT_EXPIRED:
            return None
        texels = np.empty(self.format[:4], self.format.dtype)
        self.buffer.read_into(texels)
        self.gl.check("reading a pixel buffer")
        return texels

    def release(self) -> None:
        self.gl.DeleteSync(self.fence)
        self.buffer.release()
