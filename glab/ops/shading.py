"""The functions of `glab.shading`."""

from __future__ import annotations

import itertools

from glab.compiler.graph import FLOAT32, INT32, UINT8
from glab.core import Operand, Tensor, TensorLike
from glab.core.operation import operation
from glab.errors import GlabTypeError, GlabValueError, TraceError
from glab.ops import shapes
from glab.ops.creation import arange, asarray
from glab.ops.elementwise import astype, clip, floor, maximum, sqrt, where
from glab.ops.image import sample
from glab.ops.manipulation import broadcast_arrays, broadcast_to, concat, pad, stack
from glab.ops.marks import mark
from glab.ops.parameter_types import (
    Camera,
    Color,
    DevicePixels,
    Image,
    Light,
    Matrix,
    Pointer,
    Premultiplied,
    State,
    Vector,
)
from glab.ops.textures import CubeMap, Texture
from glab.symbolic import Index

__all__ = [
    "Camera", "Color", "CubeMap", "DevicePixels", "Image", "Light", "Matrix", "Pointer",
    "Premultiplied", "State", "Texture", "Vector", "add_light", "clean", "cross", "dot", "finite",
    "fract", "grid", "hash", "length", "look_up", "luma", "mark", "mix", "noise", "normalize",
    "pixel_of", "premultiply", "reflect", "rgba", "saturate", "shift", "smoothstep", "split_colors",
    "step", "straight", "transform", "vector", "view_position",
]  # fmt: skip

_BRIGHTEST = 1e18  # its square is still finite in float32
_CLEAR = 1e-6  # an alpha that is too small to divide by


@operation
def mix(a: TensorLike, b: TensorLike, t: TensorLike) -> Tensor:
    """Interpolate linearly, from `a` at `t = 0` to `b` at `t = 1`. `t` may lie outside 0..1.

    >>> mix(2, 4, [0, 0.25, 1]).tolist()
    [2.0, 2.5, 4.0]
    """
    t = astype(t, FLOAT32)
    return a * (1 - t) + b * t


@operation
def saturate(x: TensorLike) -> Tensor:
    """Clips the values to the range 0..1.

    >>> saturate([-1.0, 0.5, 2.0]).tolist()
    [0.0, 0.5, 1.0]
    """
    return clip(x, 0, 1)


@operation
def step(edge: TensorLike, x: TensorLike) -> Tensor:
    """0 below `edge`, and 1 from there on.

    >>> step(1, [0, 1, 2]).tolist()
    [0.0, 1.0, 1.0]
    """
    return astype(x >= edge, FLOAT32)


@operation
def smoothstep(low: TensorLike, high: TensorLike, x: TensorLike) -> Tensor:
    """A smooth curve from 0 at `low` to 1 at `high`.

    `high` may be less than `low`. If they are equal, the result is a step.

    >>> smoothstep(0, 4, [-1, 1, 2, 9]).tolist()
    [0.0, 0.15625, 0.5, 1.0]
    """
    low = astype(low, FLOAT32)
    t = where(x == high, 1.0, saturate((x - low) / (high - low)))
    return t * t * (3 - 2 * t)


@operation
def fract(x: TensorLike) -> Tensor:
    """`x - floor(x)`.

    >>> fract([1.25, -0.25]).tolist()
    [0.25, 0.75]
    """
    return x - floor(x)


def vector(*parts: Operand) -> Tensor:
    """Broadcast the parts together, and stack them along a new last axis.

    >>> vector([1.0, 2.0], 0.0).tolist()
    [[1.0, 0.0], [2.0, 0.0]]
    """
    return stack(broadcast_arrays(*parts), axis=-1)


@operation
def dot(a: TensorLike, b: TensorLike) -> Tensor:
    """The sum of products along the last axis.

    >>> dot([[1, 2], [3, 4]], [1, 10]).tolist()
    [21.0, 43.0]
    """
    return (astype(a, FLOAT32) * b).sum(axis=-1)


@operation
def length(v: TensorLike) -> Tensor:
    """The length of each vector.

    >>> length([3, 4]).item()
    5.0
    """
    return sqrt(dot(v, v))


@operation
def normalize(v: TensorLike) -> Tensor:
    """Each vector scaled to length 1. A zero vector stays zero.

    >>> normalize([[0, 2], [0, 0]]).tolist()
    [[0.0, 1.0], [0.0, 0.0]]
    """
    size = length(v)[..., None]
    return v / where(size == 0, 1.0, size)


@operation
def cross(a: TensorLike, b: TensorLike) -> Tensor:
    """The cross product of vectors of three.

    >>> cross([1, 0, 0], [0, 1, 0]).tolist()
    [0, 0, 1]
    """
    if a.shape[-1:] != (3,) or b.shape[-1:] != (3,):
        raise GlabValueError(f"cross needs a last axis of 3, not shapes {a.shape} and {b.shape}")
    pairs = (1, 2), (2, 0), (0, 1)
    return vector(*(a[..., i] * b[..., j] - a[..., j] * b[..., i] for i, j in pairs))


@operation
def reflect(ray: TensorLike, normal: TensorLike) -> Tensor:
    """The ray after it bounces off a surface with this unit normal.

    >>> reflect([1, -1], [0, 1]).tolist()
    [1.0, 1.0]
    """
    return ray - 2 * dot(ray, normal)[..., None] * normal


@operation
def transform(matrix: TensorLike, points: TensorLike) -> Tensor:
    """Multiply 3D points by a `(4, 4)` matrix, and divide each result by its w.

    >>> transform([[1, 0, 0, 5], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 2]], [1, 2, 3]).tolist()
    [3.0, 1.0, 1.5]
    """
    if matrix.shape != (4, 4) or points.shape[-1:] != (3,):
        raise GlabValueError(
            f"transform takes shapes (4, 4) and (..., 3), not {matrix.shape} and {points.shape}"
        )
    x, y, z = (points[..., k : k + 1] for k in range(3))
    moved = matrix[:, 0] * x + matrix[:, 1] * y + matrix[:, 2] * z + matrix[:, 3]
    return moved[..., :3] / moved[..., 3:]


def view_position(depth: Tensor, camera: Camera) -> Tensor:
    """Where each pixel's surface lies in view space, as `(height, width, 3)`.

    >>> import glab
    >>> flat = Camera(glab.eye(4), glab.eye(4), glab.eye(4), 0.0, 9.0)
    >>> view_position(glab.asarray([[2.0, 3.0]]), flat).tolist()
    [[[-0.5, 0.0, -2.0], [0.5, 0.0, -3.0]]]
    """
    (height, width), (row, column), p = depth.shape, grid(depth), camera.projection
    z = -depth
    w = p[3, 2] * z + p[3, 3]
    x = (((column + 0.5) * 2 / width - 1) * w - p[0, 2] * z - p[0, 3]) / p[0, 0]
    y = ((1 - (row + 0.5) * 2 / height) * w - p[1, 2] * z - p[1, 3]) / p[1, 1]
    return vector(x, y, z)


def pixel_of(points: Tensor, camera: Camera, image: Tensor) -> tuple[Tensor, Tensor]:
    """The rows and the columns of `image` at which points in view space are seen.

    >>> import glab
    >>> flat = Camera(glab.eye(4), glab.eye(4), glab.eye(4), 0.0, 9.0)
    >>> [n.item() for n in pixel_of(glab.asarray([0.5, 0.0, -3.0]), flat, glab.zeros((1, 2)))]
    [0.0, 1.0]
    """
    (height, width), seen = image.shape[:2], transform(camera.projection, points)
    return (1 - seen[..., 1]) * height / 2 - 0.5, (1 + seen[..., 0]) * width / 2 - 0.5


@operation
def luma(color: TensorLike) -> Tensor:
    """The brightness of linear colours, by the weights of Rec. 709. Alpha is ignored.

    >>> round(luma([0.0, 1.0, 0.0, 1.0]).item(), 4)
    0.7152
    """
    if color.shape[-1:] not in ((3,), (4,)):
        raise GlabValueError(f"luma needs 3 or 4 channels, not shape {color.shape}; see rgba")
    return 0.2126 * color[..., 0] + 0.7152 * color[..., 1] + 0.0722 * color[..., 2]


def rgba(image: Operand, alpha: Operand | None = None) -> Tensor:
    """An image of 1, 3 or 4 channels as float32 `(height, width, 4)`.

    uint8 is scaled to 0..1, and grey is repeated. `alpha`, of shape `(height, width)`, defaults to
    the image's own, or to 1.

    >>> rgba([[0.5]]).tolist()
    [[[0.5, 0.5, 0.5, 1.0]]]
    """
    x = asarray(image)
    if x.ndim < 2 or x.shape[2:] not in ((), (1,), (3,), (4,)):
        raise GlabValueError(
            f"an image is (height, width), or that with 1, 3 or 4 channels; not {x.shape}"
        )
    values = astype(x if x.ndim == 3 else x[..., None], FLOAT32, copy=False)
    values = values / 255 if x.dtype == UINT8 else values
    if alpha is None and values.shape[2] == 4:
        return values.copy()
    cover = astype(asarray(1.0 if alpha is None else alpha, device=x.device), FLOAT32, copy=False)
    parts = (values[..., :3], 3), (cover[..., None], 1)
    return concat([broadcast_to(part, (*x.shape[:2], n)) for part, n in parts], axis=2)


@operation
def finite(x: TensorLike) -> Tensor:
    """Replace NaN, infinities and anything past 1e18 with 0, so that a blur cannot spread them.

    >>> finite([float("nan"), float("inf"), 2.0]).tolist()
    [0.0, 0.0, 2.0]
    """
    return where(abs(astype(x, FLOAT32)) <= _BRIGHTEST, x, 0) if x.dtype.kind == "f" else x


def clean(frame: Operand) -> Tensor:
    """`finite(rgba(frame))`. Start an effect with this, and it can follow any other effect.

    >>> clean([[float("nan")]]).tolist()
    [[[0.0, 0.0, 0.0, 1.0]]]
    """
    return finite(rgba(frame))


def premultiply(image: Operand, alpha: Operand | None = None) -> Tensor:
    """`rgba(image, alpha)`, with its colours multiplied by its alpha.

    >>> premultiply([[[1.0, 0.5, 0.0]]], 0.5).tolist()
    [[[0.5, 0.25, 0.0, 0.5]]]
    """
    x = rgba(image, alpha)
    return rgba(x[..., :3] * saturate(x[..., 3:]), x[..., 3])


def straight(image: Operand) -> Tensor:
    """Divide an image's colours by its alpha, which undoes `premultiply`.

    >>> straight([[[0.5, 0.25, 0.0, 0.5]]]).tolist()
    [[[1.0, 0.5, 0.0, 0.5]]]
    """
    x = rgba(image)
    return rgba(x[..., :3] / where(x[..., 3:] > _CLEAR, saturate(x[..., 3:]), 1.0), x[..., 3])


def add_light(image: Operand, light: Operand) -> Tensor:
    """Add an RGB glow to a premultiplied image, raising its alpha so that the glow shows.

    >>> add_light([[[0.0, 0.0, 0.0, 0.0]]], [[[0.5, 0.25, 0.0]]]).tolist()
    [[[0.5, 0.25, 0.0, 0.5]]]
    """
    x, glow = rgba(image), asarray(light)
    brightest = maximum(maximum(glow[..., 0], glow[..., 1]), glow[..., 2])
    return rgba(x[..., :3] + glow, x[..., 3] + saturate(1 - x[..., 3]) * saturate(brightest))


def split_colors(red: Tensor, green: Tensor, blue: Tensor) -> Tensor:
    """Take red, green and blue from three premultiplied images, with an alpha that shows all.

    >>> white, clear = asarray([[[1.0] * 4]]), asarray([[[0.0] * 4]])
    >>> split_colors(white, clear, clear).tolist()
    [[[1.0, 0.0, 0.0, 1.0]]]
    """
    alpha = maximum(maximum(red[..., 3], green[..., 3]), blue[..., 3])
    return vector(red[..., 0], green[..., 1], blue[..., 2], alpha)


def grid(image: Tensor) -> tuple[Tensor, Tensor]:
    """Each pixel's row, as `(height, 1)`, and its column, as `(1, width)`.

    >>> [each.tolist() for each in grid(asarray([[9, 9, 9], [9, 9, 9]]))]
    [[[0], [1]], [[0, 1, 2]]]
    """
    if image.ndim < 2:
        raise GlabValueError(f"grid takes an image, not shape {image.shape}")
    rows, columns = (arange(n, device=image.device) for n in image.shape[:2])
    return rows[:, None], columns[None]


def shift(x: TensorLike, rows: int, columns: int, mode: str = "edge") -> Tensor:
    """Each pixel's neighbour: `x[i + rows, j + columns]`. `mode` is that of `glab.pad`.

    The distances are fixed whole numbers. For a fraction or a slider, use `glab.image.sample`.

    >>> shift([[1, 2, 3]], 0, 1).tolist()
    [[2, 3, 3]]
    """
    try:
        down, right = (shapes.integer(n, "a shift") for n in (rows, columns))
    except (GlabTypeError, TraceError) as error:
        raise type(error)(
            "shift takes fixed whole numbers. For a fraction or a slider, write row, column = "
            "glab.shading.grid(x), and then glab.image.sample(x, row + rows, column + columns)"
        ) from None
    return _shifted(x, down, right, mode)


@operation
def _shifted(x: TensorLike, down: Index, right: Index, mode: str) -> Tensor:
    if x.ndim < 2:
        raise GlabValueError(f"shift takes an image, not shape {x.shape}")
    margins = [(max(-n, 0), max(n, 0)) for n in (down, right)] + [(0, 0)] * (x.ndim - 2)
    top, left, (height, width) = max(down, 0), max(right, 0), x.shape[:2]
    return pad(x, margins, mode)[top : top + height, left : left + width]


@operation
def hash(*keys: TensorLike) -> Tensor:
    """A random-looking float in 0..1 for whole numbers, with the same bits on every driver.

    The keys broadcast. A float is rounded down first, so scale it up to tell fractions apart.

    >>> hash([0, 1, 1], 7).numpy().round(3)
    array([...], dtype=float32)
    """
    if not keys:
        raise GlabValueError("hash needs a key or more, as in hash(row, column, frame_number)")
    bits: Tensor | int = 0
    for key in keys:
        whole = astype(floor(key) if key.dtype.kind == "f" else key, INT32)
        mixed = whole + bits + 0x3C6EF372
        # The rounds of Chris Wellons's lowbias32. The masks make the shifts logical.
        mixed = (mixed ^ (mixed >> 16) & 0xFFFF) * 0x7FEB352D
        mixed = (mixed ^ (mixed >> 15) & 0x1FFFF) * (0x846CA68B - 2**32)
        bits = mixed ^ (mixed >> 16) & 0xFFFF
    return astype((bits >> 8) & 0xFFFFFF, FLOAT32) * 2.0**-24


@operation
def noise(*coordinates: TensorLike) -> Tensor:
    """Smooth noise in 0..1, of one to four coordinates. At whole numbers it is `hash`.

    >>> bool(noise(2.0, 5.0) == hash(2, 5))
    True
    """
    if not 1 <= len(coordinates) <= 4:
        raise GlabValueError(f"noise takes 1 to 4 coordinates, not {len(coordinates)}")
    places = [astype(x, FLOAT32) for x in coordinates]
    cells = [astype(floor(x), INT32) for x in places]
    corners = [hash(*corner) for corner in itertools.product(*((k, k + 1) for k in cells))]
    for t in map(fract, reversed(places)):
        eased = t * t * (3 - 2 * t)
        corners = [mix(a, b, eased) for a, b in zip(corners[::2], corners[1::2], strict=True)]
    return corners[0]


@operation
def look_up(table: TensorLike, color: TensorLike) -> Tensor:
    """Colours in 0..1 through a table, such as `glab.load_cube` gives.

    The table is indexed by `[red, green, blue]`, or it is `(n, 3)`: a curve for each channel.

    >>> look_up([[0, 0, 1], [2, 1, 0]], [0.5, 0.25, 0.25]).tolist()
    [1.0, 0.25, 0.75]
    """
    if color.shape[-1:] not in ((3,), (4,)) or not (table.ndim == 4 or table.shape[1:] == (3,)):
        raise GlabValueError(
            "look_up takes a table of shape (reds, greens, blues, channels) or (n, 3), and colours "
            f"of 3 or 4 channels; not {table.shape} and {color.shape}"
        )
    values = astype(table, FLOAT32)
    if table.ndim == 2:
        return vector(*(sample(values, color[..., k] * (len(table) - 1), k) for k in range(3)))
    red, green, blue = (color[..., k] * (table.shape[k] - 1) for k in range(3))
    return sample(values, red, green, blue)
