"""Textures at their own size, with mip levels, and cube maps. `glab.shading` offers them.

A texture's levels lie side by side in one tensor, and its size is data. So one program reads a
texture of any size, with nothing but loads:

    +--------+ +----+ +--+ +-+
    | level  | | 1  | |2 | +-+      A cube map has six of these, one above another.
    |   0    | +----+ +--+
    +--------+
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from glab.compiler.graph import FLOAT32, INT32, UINT8
from glab.core import Operand, Tensor
from glab.errors import GlabValueError
from glab.ops.creation import asarray
from glab.ops.elementwise import astype, clip, floor, maximum, minimum, where
from glab.ops.manipulation import broadcast_to, concat, pad

Size = Any  # an int, or a tensor of rank 0 where an application chooses the texture


class Texture(NamedTuple):
    """What a `Texture` parameter, or the input `shadow_map`, gets. Every read gives 4 channels.

    An application may supply a texture of any size, so `height` and `width` are known only in the
    shader, and you read it with `fetch` and `sample` rather than by indexing. In a notebook, set
    the parameter to an array or an image file, whose numbers are used as they are. To call the
    effect on tensors yourself, pass `Texture.of(array)`.

    >>> ramp = Texture.of([[0.0, 1.0, 2.0, 3.0]])
    >>> ramp.sample([0.25, 0.5], 0.5)[:, 0].tolist(), ramp.sample(0.25, 0.5, level=2)[0].item()
    ([0.5, 1.5], 1.5)
    """

    texels: Tensor  # with the bottom row first
    height: Size
    width: Size
    levels: Size

    @classmethod
    def of(cls, image: Operand) -> Texture:
        """From `(height, width)`, or that with 1 to 4 channels, with the top row first."""
        x = _four_channels(image, "a texture is (height, width), or that with 1 to 4 channels", 2)
        return cls(*_with_levels(x[None, ::-1]))

    def fetch(self, row: Operand, column: Operand) -> Tensor:
        """The texels at whole rows and columns from the top left, which are clamped."""
        rows, columns = (astype(asarray(n), INT32) for n in (row, column))
        up = self.height - 1 - clip(rows, 0, self.height - 1)
        return self.texels[up, clip(columns, 0, self.width - 1)]

    def sample(
        self,
        u: Operand,
        v: Operand,
        level: Operand | None = None,
        mode: Literal["clamp", "wrap"] = "clamp",
    ) -> Tensor:
        """Sample with filtering, as on a mesh: `u` runs from 0 to 1 rightwards, and `v` upwards.

        Each mip `level` is the level before it, averaged to half the size. A fractional level mixes
        two. `mode` is "clamp" or "wrap".
        """
        if mode not in ("clamp", "wrap"):
            raise GlabValueError(f"mode is 'clamp' or 'wrap', not {mode!r}")

        def within(at: Tensor, size: Size) -> Tensor:
            return at % size if mode == "wrap" else clip(at, 0, size - 1)

        def filtered(height: Size, width: Size, left: Size) -> Tensor:
            def texel(x: Tensor, y: Tensor) -> Tensor:
                return self.texels[within(y, height), left + within(x, width)]

            return _bilinear(texel, asarray(u) * width, asarray(v) * height)

        return _at_level(self, level, filtered)


class CubeMap(NamedTuple):
    """What a `CubeMap` parameter gets. It is sampled with no seams between its faces.

    In a notebook, set the parameter to six arrays or image files, in the order +x, -x, +y, -y, +z,
    -z. To call the effect on tensors yourself, pass `CubeMap.of(faces)`.

    >>> sky = CubeMap.of([[[float(face)]] for face in range(6)])
    >>> sky.sample([[0, 1, 0], [0, 0, -1]])[:, 0].tolist()
    [2.0, 5.0]
    """

    texels: Tensor
    height: Size  # of a face
    width: Size
    levels: Size

    @classmethod
    def of(cls, faces: Operand) -> CubeMap:
        """From the six square images that three.js's `CubeTextureLoader` takes, in its order."""
        shape = "a cube map is (6, size, size), or that with 1 to 4 channels"
        x = _four_channels(faces, shape, 3)
        if x.shape[0] != 6 or x.shape[1] != x.shape[2]:
            raise GlabValueError(f"{shape}; not {x.shape[:3]}")
        return cls(*_with_levels(x))

    def sample(self, direction: Operand, level: Operand | None = None) -> Tensor:
        """What three.js shows in these directions of the world, with the map as a background."""
        ray = astype(asarray(direction), FLOAT32)
        if ray.shape[-1:] != (3,):
            raise GlabValueError(f"a direction has 3 numbers, and these have shape {ray.shape}")
        face, s, t = _on_face(-ray[..., 0], ray[..., 1], ray[..., 2])

        def filtered(_: Size, size: Size, left: Size) -> Tensor:
            def texel(x: Tensor, y: Tensor) -> Tensor:
                # One past a face's edge belongs to the next face, so that there is no seam.
                other, *at = _on_face(*_from_face(face, (x + 0.5) / size, (y + 0.5) / size))
                x, y = (clip(astype(floor(n * size), INT32), 0, size - 1) for n in at)
                return self.texels[other * self.height + y, left + x]

            return _bilinear(texel, s * size, t * size)

        return _at_level(self, level, filtered)


def _left(width: Size, level: Size) -> Size:
    """The first column of a level. widgets/src/export/textures.ts has the same."""
    return 2 * (width - (width >> level)) + level


def _four_channels(image: Operand, shape: str, rank: int) -> Tensor:
    """Grey is repeated, a missing blue is 0 and a missing alpha 1. uint8 counts to 255."""
    x = asarray(image)
    x = x[..., None] if x.ndim == rank else x
    if x.ndim != rank + 1 or x.shape[-1] > 4 or not x.size:
        raise GlabValueError(f"{shape}; not {x.shape}")
    values = astype(x, FLOAT32) / (255 if x.dtype == UINT8 else 1)
    values = broadcast_to(values, (*x.shape[:-1], 3)) if x.shape[-1] == 1 else values
    rest = asarray([0.0, 0.0, 0.0, 1.0], device=x.device)[values.shape[-1] :]
    return concat([values, broadcast_to(rest, (*x.shape[:-1], len(rest)))], axis=-1)


def _with_levels(faces: Tensor) -> tuple[Tensor, int, int, int]:
    count, height, width, _ = faces.shape
    levels = max(height, width).bit_length()
    parts = []
    for level in range(levels):
        rows, columns = faces.shape[1:3]
        gap = _left(width, level + 1) - _left(width, level) - columns
        parts.append(pad(faces, ((0, 0), (0, height - rows), (0, gap), (0, 0))))
        if rows > 1:
            faces = (faces[:, : rows - 1 : 2] + faces[:, 1::2]) / 2
        if columns > 1:
            faces = (faces[:, :, : columns - 1 : 2] + faces[:, :, 1::2]) / 2
    return concat(parts, axis=2).reshape(count * height, -1, 4), height, width, levels


def _at_level(
    texture: Texture | CubeMap, level: Operand | None, read: Callable[[Size, Size, Size], Tensor]
) -> Tensor:
    """`read` takes a level's height, its width and its first column."""
    _, height, width, levels = texture
    if level is None:
        return read(height, width, 0)
    at = clip(astype(asarray(level), FLOAT32), 0, levels - 1)
    low = astype(floor(at), INT32)
    fine, coarse = (
        read(maximum(height >> k, 1), maximum(width >> k, 1), _left(width, k))
        for k in (low, minimum(low + 1, levels - 1))
    )
    return _mixed(fine, coarse, at - low)


def _bilinear(texel: Callable[[Tensor, Tensor], Tensor], x: Tensor, y: Tensor) -> Tensor:
    """Texel `(0, 0)` covers `x` and `y` from 0 to 1."""
    left, low = (astype(floor(n - 0.5), INT32) for n in (x, y))
    below, above = (
        _mixed(texel(left, k), texel(left + 1, k), x - 0.5 - left) for k in (low, low + 1)
    )
    return _mixed(below, above, y - 0.5 - low)


def _mixed(a: Tensor, b: Tensor, share: Tensor) -> Tensor:
    return a + (b - a) * share[..., None]


def _on_face(x: Tensor, y: Tensor, z: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The face that a ray meets, and where, from 0 to 1 across and down it. The table is GL's."""
    longest = maximum(maximum(abs(x), abs(y)), maximum(abs(z), 1e-30))
    on_x, on_y = abs(x) == longest, abs(y) == longest
    sign = where(where(on_x, x, where(on_y, y, z)) < 0, -1.0, 1.0)
    s = where(on_x, -sign * z, where(on_y, x, sign * x))
    t = where(on_y & ~on_x, sign * z, -y)
    face = astype(where(on_x, 0, where(on_y, 2, 4)) + (sign < 0), INT32)
    return face, (s / longest + 1) / 2, (t / longest + 1) / 2


def _from_face(face: Tensor, across: Tensor, down: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    s, t, sign = 2 * across - 1, 2 * down - 1, where(face & 1 == 1, -1.0, 1.0)
    on_x, on_y = face < 2, face >> 1 == 1
    x = where(on_x, sign, where(on_y, s, sign * s))
    return x, where(on_y, sign, -t), where(on_x, -sign * s, where(on_y, sign * t, sign))
