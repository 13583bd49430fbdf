"""The functions of `glab.image`."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from glab.compiler.graph import FLOAT32, INT32, Tap, integers
from glab.core import Operand, Tensor, TensorLike, Traced, current, node_of
from glab.core.operation import operation
from glab.errors import GlabValueError
from glab.ops import shapes
from glab.ops.creation import arange, asarray
from glab.ops.elementwise import astype, clip, exp, floor, where
from glab.ops.hints import store
from glab.ops.indexing import gather
from glab.ops.manipulation import pad
from glab.ops.products import contract
from glab.ops.reductions import as_float
from glab.symbolic import Index, Shape, expr

__all__ = ["gaussian_blur", "linear_to_srgb", "resize", "sample", "srgb_to_linear"]


def _rows_axis(x: Tensor) -> int:
    if x.ndim not in (2, 3, 4):
        raise GlabValueError(f"an image is ([batch,] height, width[, channels]), not {x.shape}")
    first = int(x.ndim == 4)
    if any(expr.same(n, 0) for n in x.shape[first : first + 2]):
        raise GlabValueError(f"the image of shape {x.shape} has no pixels")
    return first


def _mix(a: Tensor, b: Tensor, t: Tensor) -> Tensor:
    """At `t = 0` this is exactly `a`, even beside an infinity or a NaN."""
    return where(t == 0, a, a * (1 - t) + b * t)


@operation
def resize(
    x: TensorLike,
    size: Sequence[int],
    method: str = "bilinear",
    align_corners: bool = False,
    half_pixel_centers: bool = True,
) -> Tensor:
    """The image at `size = (height, width)`, by "bilinear" or "nearest" sampling.

    The options are those of TensorFlow.js. `align_corners` maps the corner pixels to each other,
    and overrides `half_pixel_centers`.

    >>> resize([[0.0, 4.0]], (1, 4)).tolist()
    [[0.0, 1.0, 3.0, 4.0]]
    """
    first, lengths = _rows_axis(x), shapes.sizes(size)
    if len(lengths) != 2 or method not in ("bilinear", "nearest"):
        raise GlabValueError(
            f"resize takes size=(height, width) and method 'bilinear' or 'nearest', "
            f"not {size} and {method!r}"
        )
    if method == "bilinear" and current().target.fast and not align_corners:  # one filtered tap
        shift = 0.5 * half_pixel_centers
        scales = zip(lengths, x.shape[first:], strict=False)
        rows, columns = ((arange(new) + shift) * (old / new) - shift for new, old in scales)
        return sample(x, rows[:, None], columns)
    result: Tensor = x if method == "nearest" else astype(x, FLOAT32)
    for axis, new in enumerate(lengths, first):
        if not expr.same(new, x.shape[axis]):
            result = _resize_axis(result, axis, new, method, align_corners, half_pixel_centers)
    return result if method == "nearest" else as_float(result, x)


def _resize_axis(
    x: Tensor, axis: int, new: Index, method: str, corners: bool, centres: bool
) -> Tensor:
    """Pixel `i` lies at `(i * step + start) / scale` in the source, exactly, in integers."""
    old: Index = x.shape[axis]
    nearest = method == "nearest"
    if corners:
        scale = 2 * expr.maximum(new - 1, 1)
        step, start = 2 * (old - 1), scale // 2 if nearest else 0
    else:
        scale = 2 * expr.maximum(new, 1)
        step, start = 2 * old, (old if nearest else old - new) if centres else 0
    if all(isinstance(n, int) for n in (step, start, scale)):
        common = math.gcd(step, start, scale)
        step, start, scale = step // common, start // common, scale // common

    def position(i: Index) -> Index:
        return expr.maximum(i * step + start, 0)

    def neighbour(k: int) -> Tensor:
        return Traced(
            shapes.along(
                node_of(x), axis, new, lambda i: expr.minimum(position(i) // scale + k, old - 1)
            )
        )

    if nearest:
        return neighbour(0)
    shape = (new, *[1] * (x.ndim - axis - 1))
    rest = shapes.iota(shape, lambda i, *_: position(i) - position(i) // scale * scale)
    return _mix(neighbour(0), neighbour(1), Traced(rest) / scale)


@operation
def sample(
    x: TensorLike,
    rows: TensorLike,
    columns: TensorLike,
    layers: TensorLike | None = None,
    *,
    method: str = "bilinear",
    mode: str = "edge",
) -> Tensor:
    """The image at fractional positions, by "bilinear" or "nearest" sampling.

    Positions are in pixels, with `x[i, j]` at `(i, j)`. They broadcast, and their shape takes the
    place of the height and width. With `layers` too, `x` is a 3-D table, with or without channels,
    and `x[i, j, k]` is at `(i, j, k)`. `mode` says what lies past the edges, as in `glab.pad`.

    >>> sample([[0.0, 10.0], [20.0, 30.0]], [0.5, 1.0], [0.5, 0.0]).tolist()
    [15.0, 20.0]
    >>> sample([[0.0, 10.0]], 0, [1.5, 2.25], mode="wrap").tolist()
    [5.0, 2.5]
    """
    given = (rows, columns) if layers is None else (rows, columns, layers)
    if method not in ("bilinear", "nearest") or mode not in _BEYOND:
        raise GlabValueError(
            f"sample's method is 'bilinear' or 'nearest', and its mode {' or '.join(_BEYOND)}; "
            f"not {method!r} and {mode!r}"
        )
    if len(given) == 3 and (x.ndim not in (3, 4) or any(expr.same(n, 0) for n in x.shape[:3])):
        raise GlabValueError(f"a table is (rows, columns, layers[, channels]), not {x.shape}")
    first = _rows_axis(x) if len(given) == 2 else 0
    end, (border, folded) = first + len(given), _BEYOND[mode]
    grid = shapes.broadcast_shapes(*(at.shape for at in given))
    shape = (*x.shape[:first], *grid, *x.shape[end:])
    positions = [
        folded(astype(at, FLOAT32), n) for at, n in zip(given, x.shape[first:], strict=False)
    ]
    image = pad(x, [border if first <= k < end else (0, 0) for k in range(x.ndim)], mode)
    whole = frozenset(k for k, at in enumerate(given) if integers.is_whole(node_of(at)))
    if method == "bilinear" and len(whole) < len(given):
        tables = (
            shapes.broadcast(node_of(at), grid) if at.shape else node_of(at) for at in positions
        )
        sources = node_of(image, FLOAT32), *tables
        return as_float(Traced(Tap(shape, FLOAT32, sources, first, whole)), x)
    nearest = []
    for k, (at, n) in enumerate(zip(positions, image.shape[first:], strict=False)):
        if given[k].dtype.kind == "i" and mode in ("edge", "wrap"):  # the view that a slice gives
            at = given[k] if mode == "edge" else given[k] % (n - 1)
            at = clip(at, 0, n - 1)
        else:  # a NaN fails the comparison
            at = where(at > 0, clip(at if k in whole else at + 0.5, max=n - 1), 0)
        index = astype(at, INT32)
        nearest.append((node_of(index.reshape((*at.shape, *[1] * (x.ndim - end)))), n))
    after = first + len(grid)
    found = Traced(
        gather(node_of(image), shape, nearest, lambda i, found: [*i[:first], *found, *i[after:]])
    )
    return found if method == "nearest" else as_float(found, x)


def _wrapped(at: Tensor, period: Index) -> Tensor:
    return at - floor(at / period) * period


def _mirrored(at: Tensor, n: Index) -> Tensor:
    """Folded into `0..n`."""
    return abs(_wrapped(at + n, expr.maximum(2 * n, 1)) - n)


# For each mode, the border that the image needs, and a position as one within that.
_BEYOND: dict[str, tuple[tuple[int, int], Callable[[Tensor, int], Tensor]]] = {
    "edge": ((0, 0), lambda at, n: at),
    "wrap": ((0, 1), _wrapped),
    "reflect": ((0, 0), lambda at, n: _mirrored(at, n - 1)),
    "symmetric": ((0, 0), lambda at, n: _mirrored(at + 0.5, n) - 0.5),
    "constant": ((1, 1), lambda at, n: at + 1),
}


def gaussian_blur(
    x: Operand, sigma: float | Tensor, radius: int | None = None, mode: str = "edge"
) -> Tensor:
    """A Gaussian blur, along the height and then the width. `sigma` is in pixels.

    `radius` is how many pixels are read on each side, and defaults to `ceil(3 * sigma)`. If `sigma`
    is a slider, or an argument of a snapshot, you must give `radius`: make it three times the
    largest `sigma` that you need. `mode` says what lies past the edges, as in `glab.pad`.

    >>> gaussian_blur([[0.0, 1.0, 0.0]], 0.5).numpy().round(2)
    array([[0.11, 0.79, 0.11]], dtype=float32)
    """
    if np.ndim(sigma):
        raise GlabValueError(f"sigma must be one number, and it has shape {np.shape(sigma)}")
    if not isinstance(sigma, Tensor) and not 0 <= sigma < math.inf:
        raise GlabValueError(f"sigma must be 0 or more, and finite; not {sigma}")
    if radius is None:
        if isinstance(sigma, Traced):
            raise GlabValueError("sigma is traced, so it cannot set the window: pass radius= too")
        radius = math.ceil(3 * float(sigma))
    if shapes.integer(radius, "radius") < 0:
        raise GlabValueError(f"radius must be 0 or more, not {radius}")
    return _blur_within(x, sigma, radius, mode)


@operation
def _blur_within(x: TensorLike, sigma: TensorLike, radius: int, mode: str) -> Tensor:
    first = _rows_axis(x)
    if (known := getattr(sigma.node, "value", None)) is not None:  # the weights become literals
        table = np.exp(-0.5 * (np.arange(-radius, radius + 1) / max(known, 1e-6)) ** 2)
        weights = asarray(table / table.sum(), FLOAT32)
    else:
        bell = exp(-0.5 * (arange(-radius, radius + 1) / clip(sigma, 1e-6)) ** 2)
        weights = store(astype(bell / bell.sum(), FLOAT32))
    result = astype(x, FLOAT32)
    for axis in (first, first + 1):
        padded = pad(result, shapes.replaced([(0, 0)] * x.ndim, axis, (radius, radius)), mode)
        result = contract(padded, weights, x.shape, weights.shape, partial(_sliding, axis))
    return as_float(result, x)


def _sliding(axis: int, i: Shape, k: Shape) -> tuple[Shape, Shape]:
    return shapes.replaced(i, axis, i[axis] + k[0]), k


@operation
def srgb_to_linear(x: TensorLike) -> Tensor:
    """sRGB values in 0..1 as linear light. Every element is converted, so slice alpha off first.

    >>> round(srgb_to_linear(128 / 255).item(), 3)
    0.216
    """
    v = astype(x, FLOAT32)
    return as_float(where(v <= 0.04045, v / 12.92, ((v + 0.055) / 1.055) ** 2.4), x)


@operation
def linear_to_srgb(x: TensorLike) -> Tensor:
    """Linear light as sRGB values. Every element is converted, so slice alpha off first.

    >>> round(linear_to_srgb(0.5).item() * 255)
    188
    """
    v = astype(x, FLOAT32)
    return as_float(where(v <= 0.0031308, v * 12.92, 1.055 * v ** (1 / 2.4) - 0.055), x)
