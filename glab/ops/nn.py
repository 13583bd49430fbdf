"""The functions of `glab.nn`."""

from __future__ import annotations

import math
from typing import Any

from glab.compiler import graph
from glab.compiler.graph import FLOAT32
from glab.core import Tensor, Traced, node_of
from glab.core.operation import operation
from glab.errors import GlabValueError
from glab.ops import shapes
from glab.ops.elementwise import astype, exp, maximum
from glab.ops.folding import fold, neutral
from glab.ops.manipulation import pad
from glab.ops.products import contract
from glab.ops.reductions import as_float
from glab.ops.shapes import ShapeLike
from glab.symbolic import Index, Shape, expr

__all__ = [
    "avg_pool", "conv2d", "conv3d", "depthwise_conv2d", "max_pool", "relu", "sigmoid", "softmax",
]  # fmt: skip


class _Windows:
    """Where a window lies on the spatial axes of `x`, for each position of the result."""

    def __init__(
        self, x: Tensor, window: Shape, strides: ShapeLike, padding: str, dilations: ShapeLike
    ) -> None:
        rank = len(window)
        if x.ndim not in (rank + 1, rank + 2):
            names = "height, width" if rank == 2 else "depth, height, width"
            raise GlabValueError(f"expected shape ([batch,] {names}, channels), got {x.shape}")
        if not isinstance(padding, str) or padding.lower() not in ("same", "valid"):
            raise GlabValueError(f"padding is 'same' or 'valid', not {padding!r}; see glab.pad")
        self.window = _per_axis(window, rank, "the window")
        self.strides = _per_axis(strides, rank, "strides")
        self.dilations = _per_axis(dilations, rank, "dilations")
        self.first = x.ndim - rank - 1
        self.sizes = x.shape[self.first : -1]
        self.pads, counts = [], []
        for n, k, stride, dilation in zip(
            self.sizes, window, self.strides, self.dilations, strict=True
        ):
            reach = (k - 1) * dilation + 1
            if padding.lower() == "same":
                count = (n + stride - 1) // stride
                extra = expr.maximum(reach - 1 - (n - 1) % stride, 0)
            else:
                if n < reach and not expr.same(n, 0):
                    raise GlabValueError(
                        f"a window of {reach} does not fit shape {x.shape}; use padding='same'"
                    )
                count, extra = max((n - reach) // stride + 1, 0), 0
            self.pads.append((extra // 2, extra - extra // 2))
            counts.append(count)
        self.positions: Shape = (*x.shape[: self.first], *counts)

    def padded(self, x: Tensor, fill: float) -> Tensor:
        return pad(x, [(0, 0)] * self.first + self.pads + [(0, 0)], constant_values=fill)

    def index(self, position: Shape, offsets: Shape) -> list[Index]:
        """The batch and spatial index into the padded tensor."""
        steps = zip(position[self.first :], offsets, self.strides, self.dilations, strict=False)
        return [*position[: self.first], *(i * s + k * d for i, k, s, d in steps)]

    def fold(self, op: str, x: Tensor) -> Tensor:
        outer = (*self.positions, x.shape[-1])
        rank = len(outer)
        windows = graph.view(
            node_of(self.padded(x, x.dtype.type(neutral(op, x.dtype)).item())),
            outer + self.window,
            lambda *i: [*self.index(i[: rank - 1], i[rank:]), i[rank - 1]],
        )
        return Traced(fold(op, [windows], range(rank, rank + len(self.window))))

    def covered(self, *i: Index) -> Index:
        """How many real elements the window at an index covers."""
        starts = self.index(i, (0,) * len(self.window))[self.first :]
        return math.prod(
            expr.minimum(start + k, before + n) - expr.maximum(start, before)
            for start, k, n, (before, _) in zip(
                starts, self.window, self.sizes, self.pads, strict=True
            )
        )


def _per_axis(value: ShapeLike, rank: int, what: str) -> Shape:
    values = shapes.integers(value, what)
    if len(values) not in (1, rank) or any(n < 1 for n in values):
        raise GlabValueError(f"{what} must be a positive integer or {rank} of them, not {value}")
    return values * (rank // len(values))


def _filter_windows(x: Tensor, w: Tensor, rank: int, *options: Any) -> _Windows:
    if w.ndim != rank + 2 or not x.ndim or w.shape[-2] != x.shape[-1]:
        window = "height, width" if rank == 2 else "depth, height, width"
        raise GlabValueError(
            f"a filter is ({window}, in, out), and `in` is the input's last size; got filter "
            f"{w.shape} for input {x.shape}"
        )
    return _Windows(x, w.shape[:rank], *options)


def _convolve(x: Tensor, w: Tensor, rank: int, *options: Any) -> Tensor:
    windows = _filter_windows(x, w, rank, *options)
    return contract(
        windows.padded(x, 0),
        w,
        (*windows.positions, w.shape[-1]),
        w.shape[:-1],
        lambda i, k: ([*windows.index(i[:-1], k[:-1]), k[-1]], [*k, i[-1]]),
    )


@operation(2)
def conv2d(
    x: Tensor, w: Tensor, strides: ShapeLike = 1, padding: str = "valid", dilations: ShapeLike = 1
) -> Tensor:
    """Slide the filter `w`, `(height, width, in, out)`, over `x`, `([batch,] height, width, in)`.

    >>> import glab
    >>> conv2d(glab.ones((1, 3, 3, 1)), glab.ones((2, 2, 1, 1)))[0, ..., 0].tolist()
    [[4.0, 4.0], [4.0, 4.0]]
    """
    return _convolve(x, w, 2, strides, padding, dilations)


@operation(2)
def conv3d(
    x: Tensor, w: Tensor, strides: ShapeLike = 1, padding: str = "valid", dilations: ShapeLike = 1
) -> Tensor:
    """As `conv2d`, with a depth axis before the height in both `x` and `w`.

    >>> import glab
    >>> conv3d(glab.ones((1, 4, 5, 6, 3)), glab.ones((2, 3, 3, 3, 8)), padding="same").shape
    (1, 4, 5, 6, 8)
    """
    return _convolve(x, w, 3, strides, padding, dilations)


@operation(2)
def depthwise_conv2d(
    x: Tensor, w: Tensor, strides: ShapeLike = 1, padding: str = "valid", dilations: ShapeLike = 1
) -> Tensor:
    """Filter each channel on its own. `w` is `(height, width, in, multiplier)`.

    >>> import glab
    >>> depthwise_conv2d(glab.ones((5, 5, 3)), glab.ones((3, 3, 3, 2))).shape
    (3, 3, 6)
    """
    windows = _filter_windows(x, w, 2, strides, padding, dilations)
    m = max(w.shape[-1], 1)
    return contract(
        windows.padded(x, 0),
        w,
        (*windows.positions, w.shape[-2] * w.shape[-1]),
        w.shape[:2],
        lambda i, k: ([*windows.index(i[:-1], k), i[-1] // m], [*k, i[-1] // m, i[-1] % m]),
    )


def _pool_windows(
    x: Tensor, window: ShapeLike, strides: ShapeLike | None, padding: str
) -> _Windows:
    sizes = shapes.integers(window, "the window")
    sizes = sizes * 2 if len(sizes) == 1 else sizes
    if len(sizes) not in (2, 3):
        raise GlabValueError(f"a window is (height, width) or (depth, height, width), not {window}")
    return _Windows(x, sizes, sizes if strides is None else strides, padding, 1)


@operation()
def max_pool(
    x: Tensor, window: ShapeLike, strides: ShapeLike | None = None, padding: str = "valid"
) -> Tensor:
    """The largest value in each window: 2-D or 3-D by `len(window)`. Strides default to it.

    >>> import glab
    >>> max_pool(glab.arange(8).reshape(2, 4, 1), (2, 2))[..., 0].tolist()
    [[5, 7]]
    """
    return _pool_windows(x, window, strides, padding).fold("maximum", x)


@operation()
def avg_pool(
    x: Tensor, window: ShapeLike, strides: ShapeLike | None = None, padding: str = "valid"
) -> Tensor:
    """The mean of each window, not counting padding. See `max_pool`.

    >>> import glab
    >>> avg_pool(glab.arange(8).reshape(2, 4, 1), (2, 2))[..., 0].tolist()
    [[2.5, 4.5]]
    """
    windows = _pool_windows(x, window, strides, padding)
    totals = windows.fold("add", astype(x, FLOAT32))
    return as_float(totals / Traced(shapes.iota(totals.shape, windows.covered)), x)


@operation()
def relu(x: Tensor) -> Tensor:
    """`maximum(x, 0)`.

    >>> relu([-1.0, 2.0]).tolist()
    [0.0, 2.0]
    """
    return maximum(x, 0)


@operation()
def sigmoid(x: Tensor) -> Tensor:
    """`1 / (1 + exp(-x))`.

    >>> sigmoid([0.0, 1000.0]).tolist()
    [0.5, 1.0]
    """
    return as_float(1 / (1 + exp(-astype(x, FLOAT32))), x)


@operation()
def softmax(x: Tensor, axis: int = -1) -> Tensor:
    """`exp(x)` scaled to sum to 1 along an axis, without overflow.

    >>> softmax([1000.0, 1000.0]).tolist()
    [0.5, 0.5]
    """
    values = astype(x, FLOAT32)
    if expr.same(x.size, 0):
        return as_float(values, x)
    powers = exp(values - values.max(axis, keepdims=True))
    return as_float(powers / powers.sum(axis, keepdims=True), x)
