"""The layers that resize a picture, each as its format defines it."""

from __future__ import annotations

import math
import operator
from typing import Any, NamedTuple

import numpy as np

from glab import image, ops
from glab.core import Tensor
from glab.errors import TooLargeError, UnsupportedError
from glab.models.layers.op import Op, Sizes, is_whole
from glab.models.network import moved_axis
from glab.symbolic import expr

_LONGEST = 1 << 20  # axis for which the CPU makes a table of pixels


def _check_length(count: int) -> None:
    if count > _LONGEST:
        raise TooLargeError(f"it resizes an axis of {count:,}, past the limit of {_LONGEST:,}")


def _indices(count: int) -> np.ndarray:
    _check_length(count)
    return np.arange(count)


def _resize(
    x: Tensor,
    size: Sizes,
    *,
    method: str,
    align_corners: bool = False,
    half_pixel_centers: bool = False,
    precision: str = "float32",
    keep_dtype: bool = False,
) -> Tensor:
    """Runtimes find the nearest pixel in floats of some `precision`, so ties fall either way."""
    if method == "nearest" and all(type(n) is int and n > 0 for n in (*x.shape[1:3], *size)):
        found = [
            _nearest(old, new, align_corners, half_pixel_centers, np.dtype(precision))
            for old, new in zip(x.shape[1:3], size, strict=True)
        ]
        if not all(is_exact for _, is_exact in found):
            return x[:, found[0][0][:, None], found[1][0]]
    y = image.resize(x, size, method, align_corners, half_pixel_centers)
    return _in_dtype_of(x, y) if keep_dtype else y


def _in_dtype_of(x: Tensor, y: Tensor) -> Tensor:
    return ops.astype(ops.round(y), x.dtype) if is_whole(x) and not is_whole(y) else y


def _nearest(
    old: int, new: int, corners: bool, centres: bool, real: np.dtype
) -> tuple[np.ndarray, bool]:
    """The pixels that a runtime takes, and whether `image.resize` takes the same ones."""
    i, ends = _indices(new), int(corners and new > 1)
    at = (i + 0.5 * centres).astype(real) * (real.type(old - ends) / real.type(new - ends))
    taken = np.minimum(np.floor(at.astype(float) + 0.5 * corners), old - 1).astype(np.int32)
    start = new - ends if corners else old * centres
    return taken, np.array_equal(taken, (2 * i * (old - ends) + start) // (2 * (new - ends)))


def _upsample(
    x: Tensor, *, factors: Sizes, method: str, half_pixel_centers: bool, keep_dtype: bool
) -> Tensor:
    if len(factors) == 2:
        size = (x.shape[1] * factors[0], x.shape[2] * factors[1])
        y = image.resize(x, size, method, half_pixel_centers=half_pixel_centers)
        return _in_dtype_of(x, y) if keep_dtype else y
    for axis, factor in enumerate(factors, 1):
        x = ops.repeat(x, factor, axis)
    return x


class Sampling(NamedTuple):
    """The attributes of ONNX's resize."""

    method: str
    coordinates: str
    rounding: str
    antialias: bool
    cubic: float  # the slope of that filter, one pixel from its centre
    exclude_outside: bool


def _resample(
    x: Tensor, scales: list[Any] | None, sizes: Sizes | None, *, axes: Sizes | None, how: Sampling
) -> Tensor:
    """ONNX's resize. Its `scales` or `sizes` are for these `axes` of a channels-first picture.

    A scale that is a little over 1 leaves a size as it is. onnxruntime then still moves the pixels,
    unless no size changes or it antialiases.
    """
    steps = []
    for given, wanted in zip(axes or range(x.ndim), sizes or scales or (), strict=True):
        axis, scale = moved_axis(given, x.ndim), None if sizes else float(wanted)
        new = wanted if scale is None else _scaled(x.shape[axis], scale)
        if not expr.same(new, x.shape[axis]) or not (scale in (None, 1) or how.antialias):
            steps.append((axis, new, scale))
    if all(expr.same(new, x.shape[axis]) for axis, new, _ in steps):
        return x
    for axis, new, scale in steps:
        x = _resample_axis(x, axis, new, scale, how)
    return x


def _scaled(size: int, scale: float) -> int:
    return size * int(scale) if scale.is_integer() else math.floor(np.float32(size * scale))


def _resample_axis(x: Tensor, axis: int, new: int, scale: float | None, how: Sampling) -> Tensor:
    old, coordinates, rounding = x.shape[axis], how.coordinates, how.rounding
    centres = "half_pixel" in coordinates
    is_named = isinstance(old + new, expr.Expr)  # as in an export, which finds its pixels exactly
    is_multiple = (not is_named and new % old == 0) if scale is None else scale.is_integer()
    if rounding == "by direction":
        rounding = "floor" if is_multiple or new > old else "ceil"
    if how.method == "nearest":
        floors = coordinates == "asymmetric" and rounding == "floor"
        is_plain = is_multiple and (floors or (centres and "prefer" in rounding))
        is_plain |= is_named and floors and scale is None
    else:
        is_plain = how.method == "bilinear" and not how.antialias
        is_plain = is_plain and (is_multiple or ((scale is None or scale == new / old) and new > 1))
    if is_plain and x.ndim == 4 and axis in (1, 2):
        size = (new, x.shape[2]) if axis == 1 else (x.shape[1], new)
        return image.resize(x, size, how.method, coordinates == "align_corners", centres)
    old, new = operator.index(old), operator.index(new)  # a table cannot serve named sizes
    i, factor = _indices(new).astype(np.float32), np.float32(scale or new / old)
    at: np.ndarray
    if coordinates == "align_corners":
        at = i * (old - 1) / max(new - 1, 1)
    else:
        at = (i + 0.5) / factor - 0.5 if centres else i / factor
        at *= new > 1 or coordinates != "pytorch_half_pixel"

    def taken(indices: np.ndarray) -> Tensor:
        return x[(slice(None),) * axis + (indices.clip(0, old - 1).astype(np.int32),)]

    if how.method == "nearest":
        whole = {
            "floor": np.floor(at),
            "ceil": np.ceil(at),
            "round_prefer_ceil": np.floor(at + 0.5),
        }
        return taken(whole.get(rounding, np.ceil(at - 0.5)))
    pixels, weights = _taps(at, old, max(1 / float(factor), 1) if how.antialias else 1, how)
    return (taken(pixels) * weights[(..., *[None] * (x.ndim - axis - 1))]).sum(axis + 1)


def _taps(at: np.ndarray, old: int, width: float, how: Sampling) -> tuple[np.ndarray, np.ndarray]:
    """For each position, the pixels under a filter that is stretched by `width`; their weights."""
    reach = math.ceil(width * (2 if how.method == "cubic" else 1))
    if width > 1:
        _check_length(max(old, reach))
    pixels = np.floor(at)[:, None] + np.arange(1 - reach, reach + 1)
    d, a = abs(pixels - at[:, None]) / width, how.cubic
    weights = np.maximum(1 - d, 0)
    if how.method == "cubic":
        near, far = ((a + 2) * d - a - 3) * d * d + 1, a * (d - 1) * (d - 2) ** 2
        weights = np.where(d < 1, near, far * (d < 2))
    if how.exclude_outside:
        weights *= (pixels >= 0) & (pixels < old)
    return pixels, (weights / weights.sum(1, keepdims=True)).astype(np.float32)


def _grid_sample(x: Tensor, grid: Tensor, *, method: str, mode: str, corners: bool) -> Tensor:
    """The grid's last axis has `(x, y[, z])`, each from -1 to 1. Each item has its own grid."""
    positions = []
    for n, at in zip(x.shape[1:-1], ops.unstack(grid, axis=-1)[::-1], strict=True):
        at = (at + 1) / 2 * (n - 1) if corners else ((at + 1) * n - 1) / 2
        positions.append(ops.round(at) if method == "nearest" else at)
    if x.shape[0] == 1:
        return image.sample(x[0], *positions, method=method, mode=mode)
    if x.ndim != 4:
        raise UnsupportedError("it samples a batch of volumes; pass them one at a time")
    items = ops.arange(x.shape[0])[:, None, None]
    return image.sample(x, items, *positions, method=method, mode=mode)


def _affine_grid(theta: Tensor, size: Sizes, *, corners: bool) -> Tensor:
    """Each item's matrix, applied to the pixels' positions `(x, y[, z], 1)`."""
    matrices = theta.reshape(theta.shape[0], *[1] * len(size[2:]), *theta.shape[1:])
    grid = matrices[..., -1]
    for k, n in enumerate(size[:1:-1]):
        at = ops.linspace(-1, 1, n) if corners else (2 * ops.arange(n) + 1) / n - 1
        grid = grid + matrices[..., k] * at[(..., *[None] * (k + 1))]
    return grid


LAYERS: dict[str, Op] = {
    "resize": Op(_resize, 1),
    "resample": Op(_resample, 1),
    "grid_sample": Op(_grid_sample),
    "affine_grid": Op(_affine_grid, 1),
    "upsample": Op(_upsample),
}
