"""Textures: allocated with an error check, freed by garbage collection, and reused."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import moderngl
import numpy as np

from glab.compiler.program import Slot
from glab.errors import GlabMemoryError, TooLargeError
from glab.gl import raw

MAX_BYTES = 1 << 31  # of one texture, exclusive
MAX_POOLED_BYTES = 256 << 20
MAX_POOLED_TEXTURES = 128
_LARGE = 16 << 20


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
        return math.prod(self[:4]) * int(self.code[-1])

    @property
    def target(self) -> int:
        return raw.TEXTURE_2D_ARRAY if self.layered else raw.TEXTURE_2D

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

    __slots__ = ("format", "glo", "pool", "reusable", "texture")

    def __init__(
        self, glo: int, format: Format, texture: Any = None, pool: Pool | None = None
    ) -> None:
        self.glo, self.format, self.texture, self.pool = glo, format, texture, pool
        self.reusable = True

    def __del__(self) -> None:
        if self.pool is not None:  # this may be any thread, so GL must wait
            self.pool.dropped.append((self.texture, self.format, self.reusable))
            if self.format.nbytes > _LARGE:
                self.pool.wake()


class Pool:
    """Use it only where the context is current, except for `dropped` and `wake`."""

    def __init__(self, ctx: Any, gl: raw.GL) -> None:
        self.ctx, self.gl = ctx, gl
        self.dropped: deque[tuple[Any, Format, bool]] = deque()
        self.wake: Callable[[], None] = lambda: None
        self.bytes_in_use = self.bytes_pooled = 0
        self._live: dict[int, Any] = {}  # every texture, by GL name
        self._spare: dict[Format, list[Any]] = {}  # least recently used first
        self._spare_count = 0

    def take(self, format: Format, data: Any = None) -> Storage:
        """A texture holding `data`, or anything at all if there is none."""
        self.collect()
        if format in self._spare:
            texture = self._pop(format)
        else:
            try:
                texture = self._allocate(format.checked())
            except GlabMemoryError:
                self.trim(0)
                texture = self._allocate(format)
        self.bytes_in_use += format.nbytes
        storage = Storage(texture.glo, format, texture, self)
        if data is not None:
            texture.write(data, alignment=1)
            self.gl.check("uploading a texture")
        return storage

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

    def _pop(self, format: Format) -> Any:
        texture = self._spare[format].pop()
        if not self._spare[format]:
            del self._spare[format]
        self.bytes_pooled -= format.nbytes
        self._spare_count -= 1
        return texture

    def _release(self, texture: Any) -> None:
        self._live.pop(texture.glo, None)
        texture.release()

    def _allocate(self, format: Format) -> Any:
        layers, height, width, lanes, code, layered = format
        if layered:
            texture = self.ctx.texture_array((width, height, layers), lanes, dtype=code)
        else:
            texture = self.ctx.texture((width, height), lanes, dtype=code)
        try:
            self.gl.check(f"allocating {format.nbytes:,} bytes for a {width}x{height} texture")
        except Exception:
            texture.release()
            raise
        texture.filter = (moderngl.NEAREST, moderngl.NEAREST)
        self._live[texture.glo] = texture
        return texture
