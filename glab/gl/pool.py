"""Textures: allocated with an error check, freed by garbage collection, and reused."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from functools import lru_cache
from typing import NamedTuple, TypeVar

import moderngl
import numpy as np

from glab.compiler import Slot
from glab.errors import GlabError, GlabMemoryError, TooLargeError
from glab.gl import contexts, raw
from glab.gl.contexts import GLTexture

Made = TypeVar("Made", bound=contexts.Resource)
MAX_BYTES = 1 << 31  # of one texture, exclusive
MAX_POOLED_BYTES = 256 << 20
MAX_POOLED_TEXTURES = 128
_LARGE = 16 << 20
# GL's enums for the formats that glab draws to: the type of a lane, then the internal format for
# one, two and four lanes.
_ENUMS = {
    "f4": (0x1406, (0x822E, 0x8230, 0x8814)),
    "f2": (0x140B, (0x822D, 0x822F, 0x881A)),
    "f1": (0x1401, (0x8229, 0x822B, 0x8058)),
    "i4": (0x1404, (0x8235, 0x823B, 0x8D82)),
    "u1": (0x1401, (0x8232, 0x8238, 0x8D7C)),
}
_LANE_BYTES = {"1": 1, "2": 2, "4": 4}
_FLOAT_LANES, _INTEGER_LANES = (0x1903, 0x8227, raw.RGBA), (0x8D94, 0x8228, 0x8D99)


class Format(NamedTuple):
    """What two textures must share for one to stand in for the other."""

    layers: int
    height: int
    width: int
    lanes: int
    code: str  # a moderngl dtype
    layered: bool

    @property
    def dtype(self) -> np.dtype:
        return np.dtype("u1" if self.code == "f1" else self.code[-2:])

    @property
    def nbytes(self) -> int:
        return self.layers * self.height * self.width * self.lanes * _LANE_BYTES[self.code[-1]]

    @property
    def target(self) -> int:
        return raw.TEXTURE_2D_ARRAY if self.layered else raw.TEXTURE_2D

    @property
    def internal(self) -> int:
        return _ENUMS[self.code][1][self.lanes // 2]

    @property
    def pixels(self) -> tuple[int, int]:
        """The `format` and `type` arguments of a transfer that converts nothing."""
        lanes = _FLOAT_LANES if self.code[0] == "f" else _INTEGER_LANES
        return lanes[self.lanes // 2], _ENUMS[self.code][0]

    def checked(self) -> Format:
        if self.nbytes >= MAX_BYTES:
            raise TooLargeError(
                f"a texture of {self.nbytes:,} bytes is past the limit of 2 GiB; "
                "work in pieces, or use a smaller dtype"
            )
        return self


@lru_cache(maxsize=4096)
def format_of(slot: Slot) -> Format:
    return Format(*slot.placement.texel_shape, slot.format, slot.mapping.layered).checked()


class Storage:
    """A texture in use. One from a pool goes back to it when the last reference is dropped."""

    __slots__ = ("__weakref__", "format", "glo", "pool", "reusable", "texture")

    def __init__(
        self, glo: int, format: Format, texture: GLTexture | None = None, pool: Pool | None = None
    ) -> None:
        self.glo, self.format, self.texture, self.pool = glo, format, texture, pool
        self.reusable = True

    def __del__(self) -> None:
        if self.pool and self.texture:  # this may be any thread, so GL must wait
            self.pool.dropped.append((self.texture, self.format, self.reusable))
            if self.format.nbytes > _LARGE:
                self.pool.wake()


class Pool:
    """Use it only where the context is current, except for `dropped` and `wake`."""

    def __init__(self, ctx: moderngl.Context, gl: raw.GL) -> None:
        self.ctx, self.gl = ctx, gl
        self.dropped: deque[tuple[GLTexture, Format, bool]] = deque()
        self.wake: Callable[[], None] = lambda: None
        self.bytes_in_use = self.bytes_pooled = 0
        self._live: dict[int, GLTexture] = {}  # every texture, by GL name
        self._spare: dict[Format, list[GLTexture]] = {}  # least recently used first
        self._spare_count = 0

    def take(self, format: Format, data: np.ndarray | None = None) -> Storage:
        """A texture holding `data`, or anything at all if there is none."""
        self.collect()
        texture = self._pop(format) if format in self._spare else self._texture(format.checked())
        self.bytes_in_use += format.nbytes
        storage = Storage(texture.glo, format, texture, self)
        if data is not None:
            texture.write(data, alignment=1)
            self.gl.check("uploading a texture")
        return storage

    def scratch(self, nbytes: int, cleanup: ExitStack) -> moderngl.Buffer:
        """A moderngl buffer that lasts until `cleanup` is closed."""
        buffer = self._allocate(lambda: self.ctx.buffer(reserve=nbytes), f"{nbytes:,} bytes")
        cleanup.callback(contexts.release, buffer)
        return buffer

    def collect(self) -> None:
        """Take back the textures that have been dropped."""
        while self.dropped:
            texture, format, reusable = self.dropped.popleft()
            self.bytes_in_use -= format.nbytes
            if reusable and format.nbytes <= MAX_POOLED_BYTES:
                self._spare[format] = [*self._spare.pop(format, ()), texture]
                self.bytes_pooled += format.nbytes
                self._spare_count += 1
                self.trim(MAX_POOLED_BYTES)
            else:
                self._release(texture)

    def trim(self, limit: int) -> None:
        while self.bytes_pooled > limit or self._spare_count > MAX_POOLED_TEXTURES:
            self._release(self._pop(next(iter(self._spare))))

    def close(self) -> None:
        for texture in list(self._live.values()):
            self._release(texture)

    def _pop(self, format: Format) -> GLTexture:
        texture = self._spare[format].pop()
        if not self._spare[format]:
            del self._spare[format]
        self.bytes_pooled -= format.nbytes
        self._spare_count -= 1
        return texture

    def _release(self, texture: GLTexture) -> None:
        self._live.pop(texture.glo, None)
        contexts.release(texture)

    def _texture(self, format: Format) -> GLTexture:
        layers, height, width, lanes, code, layered = format

        def make() -> GLTexture:
            if layered:
                return self.ctx.texture_array((width, height, layers), lanes, dtype=code)
            return self.ctx.texture((width, height), lanes, dtype=code)

        texture = self._allocate(make, f"{format.nbytes:,} bytes for a {width}x{height} texture")
        texture.filter = (moderngl.NEAREST, moderngl.NEAREST)
        self._live[texture.glo] = texture
        return texture

    def _allocate(self, make: Callable[[], Made], what: str) -> Made:
        """Out of memory, it gives up the spare textures and tries once more."""
        try:
            return self._attempt(make, what)
        except GlabMemoryError:
            self.trim(0)
            self.gl.Finish()  # a driver keeps a deleted texture until its draws are done
            return self._attempt(make, what)

    def _attempt(self, make: Callable[[], Made], what: str) -> Made:
        made = make()
        try:
            self.gl.check(f"allocating {what}")
        except GlabError:
            contexts.release(made)
            raise
        return made
