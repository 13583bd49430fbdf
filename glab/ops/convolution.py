"""Convolutions and pooling: windows that slide over the axes before the channels."""

from __future__ import annotations

import math
from collections.abc import Sequence

from glab.compiler import graph
from glab.compiler.graph import FLOAT32, is_checked
from glab.core import Tensor, TensorLike, Traced, node_of
from glab.core.operation import operation
from glab.errors import GlabValueError
from glab.ops import shapes
from glab.ops.elementwise import astype, within_32_bits
from glab.ops.folding import fold, neutral
from glab.ops.manipulation import pad
from glab.ops.products import contract
from glab.ops.reductions import as_float
from glab.ops.shapes import ShapeLike
from glab.symbolic import Index, Shape, expr

Padding = str | int | Sequence[int | Sequence[int]]


class _Windows:
    """Where a window lies on the spatial axes of `x`, for each position of the result."""

    def __init__(
        self, x: Tensor, window: Shape, strides: ShapeLike, padding: Padding, dilations: ShapeLike
    ) -> None:
        rank = len(window)
        _check_rank(x, rank)
        borders = _borders(padding, rank)
        self.window = _per_axis(window, rank, "the window")
        self.strides = _per_axis(strides, rank, "strides")
        self.dilations = _per_axis(dilations, rank, "dilations")
        self.first = x.ndim - rank - 1
        self.sizes = x.shape[self.first : -1]
        self.pads, counts = list[Shape](), []
        for axis, (n, k, stride, dilation) in enumerate(
            zip(self.sizes, window, self.strides, self.dilations, strict=True)
        ):
            reach = (k - 1) * dilation + 1
            if borders is None:
                self.pads.append(_same_border(n, reach, stride))
                counts.append((n + stride - 1) // stride)
                continue
            self.pads.append(borders[axis])
            n += sum(borders[axis])
            if n < reach and not expr.same(n, 0):
                raise GlabValueError(
                    f"a window of {reach} does not fit shape {x.shape}; use padding='same'"
                )
            counts.append(max((n - reach) // stride + 1, 0))
        self.positions: Shape = (*x.shape[: self.first], *counts)

    def padded(self, x: Tensor, fill: float) -> Tensor:
        return pad(x, [(0, 0)] * self.first + self.pads + [(0, 0)], constant_values=fill)

    def index(self, position: Shape, offsets: Shape) -> list[Index]:
        """The batch and spatial index into the padded tensor."""
        steps = zip(position[self.first :], offsets, self.strides, self.dilations, strict=False)
        return [*position[: self.first], *(i * s + k * d for i, k, s, d in steps)]

    def fold(self, op: str, x: Tensor) -> Tensor:
        rank = len(self.positions)
        if op != "add" and is_checked(x.dtype):  # the padding is int32's extreme
            x = astype(within_32_bits(x), x.dtype)
        windows = graph.view(
            node_of(self.padded(x, x.dtype.type(neutral(op, x.dtype)).item())),
            (*self.positions, *self.window, x.shape[-1]),
            lambda *i: [*self.index(i[:rank], i[rank:-1]), i[-1]],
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


def _check_rank(x: Tensor, rank: int) -> None:
    if x.ndim not in (rank + 1, rank + 2):
        names = "height, width" if rank == 2 else "depth, height, width"
        raise GlabValueError(f"expected shape ([batch,] {names}, channels), got {x.shape}")


def _borders(padding: Padding, rank: int) -> list[Shape] | None:
    """What to add before and after each axis; None for "same", where that depends on the size."""
    if isinstance(padding, str) and padding.lower() in ("same", "valid"):
        return None if padding.lower() == "same" else [(0, 0)] * rank
    if not isinstance(padding, str):
        each = padding if isinstance(padding, tuple | list) else [padding] * rank
        pairs = [shapes.integers(pair, "padding") for pair in each]
        if len(pairs) == rank and all(len(pair) in (1, 2) and min(pair) >= 0 for pair in pairs):
            return [(pair[0], pair[-1]) for pair in pairs]
    raise GlabValueError(
        f"padding is 'same', 'valid', a width, or {rank} pairs of (before, after); not {padding!r}"
    )


def _same_border(n: Index, reach: Index, stride: Index) -> Shape:
    extra = expr.maximum(reach - 1 - (n - 1) % stride, 0)
    return extra // 2, extra - extra // 2


def _check_filter(x: Tensor, w: Tensor, rank: int, groups: int = 1) -> None:
    if shapes.integer(groups, "groups") < 1 or (w.ndim and w.shape[-1] % groups):
        raise GlabValueError(f"groups must divide the last size of filter {w.shape}, not {groups}")
    if w.ndim != rank + 2 or not x.ndim or w.shape[-2] * groups != x.shape[-1]:
        window = "height, width" if rank == 2 else "depth, height, width"
        share = f" divided by the {groups} groups" if groups > 1 else ""
        raise GlabValueError(
            f"a filter is ({window}, in, out), and `in` is the input's last size{share}; got "
            f"filter {w.shape} for input {x.shape}"
        )


def _convolve(x: Tensor, w: Tensor, windows: _Windows, groups: int = 1) -> Tensor:
    ins, outs = w.shape[-2], max(w.shape[-1] // groups, 1)

    def index(i: Shape, k: Shape) -> tuple[list[Index], list[Index]]:
        channel = k[-1] if groups == 1 else i[-1] // outs * ins + k[-1]
        return [*windows.index(i[:-1], k[:-1]), channel], [*k, i[-1]]

    return contract(windows.padded(x, 0), w, (*windows.positions, w.shape[-1]), w.shape[:-1], index)


@operation
def conv2d(
    x: TensorLike,
    w: TensorLike,
    strides: ShapeLike = 1,
    padding: Padding = "valid",
    dilations: ShapeLike = 1,
    groups: int = 1,
) -> Tensor:
    """Slide the filter `w`, `(height, width, in, out)`, over `x`, `([batch,] height, width, in)`.

    `padding` is "valid", "same", a width, or `((top, bottom), (left, right))`. `groups` splits the
    channels of `x` and of the result into that many groups, each convolved separately; `in` is then
    the number of input channels in one group.

    >>> import glab
    >>> conv2d(glab.ones((1, 3, 3, 1)), glab.ones((2, 2, 1, 1)))[0, ..., 0].tolist()
    [[4.0, 4.0], [4.0, 4.0]]
    >>> conv2d([[[1, 2, 30, 40]]], glab.ones((1, 1, 2, 2), dtype="int32"), groups=2).tolist()
    [[[3, 70]]]
    """
    _check_filter(x, w, 2, groups)
    return _convolve(x, w, _Windows(x, w.shape[:2], strides, padding, dilations), groups)


@operation
def conv2d_transpose(
    x: TensorLike,
    w: TensorLike,
    strides: ShapeLike = 1,
    padding: Padding = "valid",
    size: ShapeLike | None = None,
) -> Tensor:
    """Spread each pixel of `x` over a window: the transpose of `conv2d` with the same arguments.

    The filter `w` is `(height, width, out, in)`. With a stride above 1, the result can have several
    sizes, and `size=(height, width)` chooses one. The default is that of Keras: with "same"
    padding, it is `strides` times the size of `x`.

    >>> import glab
    >>> conv2d_transpose([[[1.0], [2.0]]], glab.ones((1, 3, 1, 1)), (1, 2))[0, :, 0].tolist()
    [1.0, 1.0, 3.0, 2.0, 2.0]
    """
    return convolve_transposed(x, w, 2, strides, padding, size)


def convolve_transposed(
    x: Tensor, w: Tensor, rank: int, strides: ShapeLike, padding: Padding, size: ShapeLike | None,
    groups: int = 1,
) -> Tensor:  # fmt: skip
    """`conv2d_transpose` on `rank` axes. With `groups`, the filter's `out` is that of one group."""
    _check_rank(x, rank)
    if w.ndim != rank + 2 or w.shape[-1] != x.shape[-1] or groups < 1 or w.shape[-1] % groups:
        raise GlabValueError(
            "a transposed filter is (height, width, out, in), and `in` is the input's last size; "
            f"got filter {w.shape} for input {x.shape}" + f" in {groups} groups" * (groups != 1)
        )
    first, outs, ins = x.ndim - rank - 1, w.shape[-2], w.shape[-1] // groups
    steps, window = _per_axis(strides, rank, "strides"), _per_axis(w.shape[:-2], rank, "the window")
    wanted = [None] * rank if size is None else _per_axis(size, rank, "size")
    sizes = x.shape[first:-1]
    axes = zip(sizes, window, steps, _borders(padding, rank) or (None,) * rank, wanted, strict=True)
    lengths, starts = zip(*(_spread(*axis) for axis in axes), strict=True)
    # A pixel of the result meets only every `strides`-th element of the filter.
    taps = [expr.ceil_divide(k, s) for k, s in zip(window, steps, strict=True)]
    ends = [(0, t * s - k) for t, s, k in zip(taps, steps, window, strict=True)]
    borders = [
        (t - 1, expr.maximum((length - 1 + start) // s + 1 - n, 0))
        for t, length, start, s, n in zip(taps, lengths, starts, steps, sizes, strict=True)
    ]

    def index(i: Shape, k: Shape) -> tuple[list[Index], list[Index]]:
        at = [i[first + axis] + start for axis, start in enumerate(starts)]
        pixel = [at[axis] // s + k[axis] for axis, s in enumerate(steps)]
        tap = [at[axis] % s + (taps[axis] - 1 - k[axis]) * s for axis, s in enumerate(steps)]
        group, out = (0, i[-1]) if groups == 1 else (i[-1] // outs, i[-1] % outs)
        channel = group * ins + k[-1]
        return [*i[:first], *pixel, channel], [*tap, out, channel]

    return contract(
        pad(x, [(0, 0)] * first + borders + [(0, 0)]),
        pad(w, [*ends, (0, 0), (0, 0)]),
        (*x.shape[:first], *lengths, outs * groups),
        (*taps, ins),
        index,
    )


def _spread(n: Index, k: Index, stride: Index, border: Shape | None, size: Index | None) -> Shape:
    """One axis of a transposed convolution: its length, and how much is cut from its start."""
    least = (n - 1) * stride + (1 if border is None else k - sum(border))
    if size is None:
        size = n * stride if border is None else least + expr.maximum(stride - k, 0)
    if size < 1 or not least <= size < least + stride:
        raise GlabValueError(
            f"a size of {size} does not convolve to {n} with this filter, stride and padding; "
            f"{least} to {least + stride - 1} would"
        )
    return size, (border or _same_border(size, k, stride))[0]


@operation
def conv3d(
    x: TensorLike,
    w: TensorLike,
    strides: ShapeLike = 1,
    padding: Padding = "valid",
    dilations: ShapeLike = 1,
    groups: int = 1,
) -> Tensor:
    """As `conv2d`, with a depth axis before the height in both `x` and `w`.

    >>> import glab
    >>> conv3d(glab.ones((1, 4, 5, 6, 3)), glab.ones((2, 3, 3, 3, 8)), padding="same").shape
    (1, 4, 5, 6, 8)
    """
    _check_filter(x, w, 3, groups)
    return _convolve(x, w, _Windows(x, w.shape[:3], strides, padding, dilations), groups)


@operation
def depthwise_conv2d(
    x: TensorLike,
    w: TensorLike,
    strides: ShapeLike = 1,
    padding: Padding = "valid",
    dilations: ShapeLike = 1,
) -> Tensor:
    """Filter each channel on its own. `w` is `(height, width, in, multiplier)`.

    >>> import glab
    >>> depthwise_conv2d(glab.ones((5, 5, 3)), glab.ones((3, 3, 3, 2))).shape
    (3, 3, 6)
    """
    _check_filter(x, w, 2)
    windows = _Windows(x, w.shape[:2], strides, padding, dilations)
    m = max(w.shape[-1], 1)
    return contract(
        windows.padded(x, 0),
        w,
        (*windows.positions, w.shape[-2] * w.shape[-1]),
        w.shape[:2],
        lambda i, k: ([*windows.index(i[:-1], k), i[-1] // m], [*k, i[-1] // m, i[-1] % m]),
    )


def _pool_windows(
    x: Tensor, window: ShapeLike, strides: ShapeLike | None, padding: Padding
) -> _Windows:
    sizes = shapes.integers(window, "the window")
    sizes = sizes * 2 if len(sizes) == 1 else sizes
    if len(sizes) not in (2, 3):
        raise GlabValueError(f"a window is (height, width) or (depth, height, width), not {window}")
    borders = zip(_borders(padding, len(sizes)) or (), sizes, strict=False)
    if any(0 < k <= max(border) for border, k in borders):
        raise GlabValueError(f"padding {padding} must be narrower than the window {window}")
    return _Windows(x, sizes, sizes if strides is None else strides, padding, 1)


@operation
def max_pool(
    x: TensorLike, window: ShapeLike, strides: ShapeLike | None = None, padding: Padding = "valid"
) -> Tensor:
    """The largest value in each window, which is `(height, width)` or `(depth, height, width)`.

    By default the strides equal the window, so that windows do not overlap.

    >>> import glab
    >>> max_pool(glab.arange(8).reshape(2, 4, 1), (2, 2))[..., 0].tolist()
    [[5, 7]]
    """
    return _pool_windows(x, window, strides, padding).fold("maximum", x)


@operation
def avg_pool(
    x: TensorLike, window: ShapeLike, strides: ShapeLike | None = None, padding: Padding = "valid"
) -> Tensor:
    """The mean of each window, not counting padding. The arguments are those of `max_pool`.

    >>> import glab
    >>> avg_pool(glab.arange(8).reshape(2, 4, 1), (2, 2))[..., 0].tolist()
    [[2.5, 4.5]]
    """
    windows = _pool_windows(x, window, strides, padding)
    totals = windows.fold("add", astype(x, FLOAT32))
    return as_float(totals / Traced(shapes.iota(totals.shape, windows.covered)), x)
