"""The layers that move elements, and compute nothing."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from glab import nn, ops
from glab.core import Operand, Tensor
from glab.errors import GlabValueError, UnsupportedError
from glab.models.layers.op import MOST_SIZES, Op, Sizes, both
from glab.symbolic import expr


def _pad(x: Tensor, widths: Sequence[Any], fill: Any = 0, *, mode: str = "constant") -> Tensor:
    return ops.pad(x, widths, mode, constant_values=np.ravel(fill).item())


def _pad_axes(
    x: Tensor, pads: Sizes, fill: Any = None, axes: Sizes | None = None, *, mode: str
) -> Tensor:
    """`pads` has each axis's width before, and then each one's after. A negative one crops."""
    axes, widths = range(x.ndim) if axes is None else axes, [(0, 0)] * x.ndim
    for axis, before, after in zip(axes, pads[: len(axes)], pads[len(axes) :], strict=True):
        widths[axis] = before, after
    added = [(expr.maximum(a, 0), expr.maximum(b, 0)) for a, b in widths]

    def cropped(y: Tensor) -> Tensor:
        ends = zip(widths, y.shape, strict=True)
        spans = ((expr.maximum(-a, 0), n + expr.minimum(b, 0)) for (a, b), n in ends)
        return y[tuple(slice(start, expr.maximum(stop, 0)) for start, stop in spans)]

    if mode == "constant":  # a crop may then reach into the other side's padding
        return cropped(_pad(x, added, fill or 0))
    return _pad(cropped(x), added, mode=mode)


def _reshape(
    x: Tensor, shape: Sizes, *, keep_batch: bool = False, keep_zeros: bool = False
) -> Tensor:
    """With `keep_zeros`, a size of 0 stands for that axis's own."""
    sizes = [x.shape[0], *shape] if keep_batch else shape
    is_own = (keep_zeros and type(n) is int and n == 0 for n in sizes)
    return x.reshape([x.shape[k] if own else sizes[k] for k, own in enumerate(is_own)])


def _flatten(x: Tensor, *, axis: int = 1) -> Tensor:
    return x.reshape(math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))


def _channels_last(x: Tensor, *, rank: int | None) -> Tensor:
    if rank is not None and x.ndim > rank:
        raise UnsupportedError(f"a tensor of rank {x.ndim} beside pictures of rank {rank}")
    return ops.moveaxis(x[(None,) * ((rank or 0) - x.ndim)], 1, -1)


def _pixel_shuffle(x: Tensor, *, block: int) -> Tensor:
    """`depth_to_space`, where each pixel's channels are `(channels, block, block)`."""
    apart = x.reshape(*x.shape[:3], x.shape[3] // block**2, block**2)
    return nn.depth_to_space(apart.mT.reshape(x.shape), block)


def _slice_axes(
    x: Tensor, starts: Sizes, ends: Sizes, axes: Sizes | None = None, steps: Sizes | None = None
) -> Tensor:
    index = [slice(None)] * x.ndim
    spans = zip(axes or range(len(starts)), starts, ends, steps or [1] * len(starts), strict=True)
    for axis, start, end, step in spans:
        is_open = type(end) is int and end * (1 if step > 0 else -1) >= 2**31 - 1
        index[axis] = slice(start, None if is_open else end, step)
    return x[tuple(index)]


def _expand(x: Tensor, shape: Sizes) -> Tensor:
    return ops.broadcast_to(x, ops.broadcast_shapes(x.shape, shape))


def _few(shape: Sizes) -> bool:
    return all(type(n) is int for n in shape) and math.prod(shape) <= MOST_SIZES


def _expand_sizes(x: np.ndarray, shape: Sizes) -> np.ndarray | None:
    return np.broadcast_to(x, ops.broadcast_shapes(x.shape, shape)) if _few(shape) else None


def _range_of_sizes(*numbers: Any) -> np.ndarray | None:
    start, stop, step = numbers
    is_few = all(type(n) is int for n in numbers) and (stop - start) / step <= MOST_SIZES
    return np.arange(start, stop, step) if is_few else None


def _squeeze(x: Tensor, axes: int | Sizes = ()) -> Tensor:
    listed = np.ravel(axes).tolist()
    return x.squeeze(tuple(listed or (axis for axis, n in enumerate(x.shape) if n == 1)))


def _slice(x: Tensor, begin: Sizes, size: Sizes) -> Tensor:
    ends = [n if k == -1 else start + k for start, k, n in zip(begin, size, x.shape, strict=True)]
    if not all(0 <= start <= end <= n for start, end, n in zip(begin, ends, x.shape, strict=True)):
        raise GlabValueError(f"a slice of size {size} at {begin} leaves the shape {x.shape}")
    return x[tuple(map(slice, begin, ends))]


def _strided_slice(
    x: Tensor, begin: Sizes, end: Sizes, strides: Sizes, *, masks: Sizes, offset: bool = False
) -> Tensor:
    """Each mask has a bit for each entry: begin, end, ellipsis, new axis and shrink, in order."""
    index: list[Any] = []
    for k, (start, stop, step) in enumerate(zip(begin, end, strides, strict=True)):
        from_start, to_end, ellipsis, new, shrink = (mask >> k & 1 for mask in masks)
        span = slice(None if from_start else start, None if to_end else stop + start * offset, step)
        index.append(... if ellipsis else None if new else (span.start or 0) if shrink else span)
    return x[tuple(index)]


def _split(
    x: Tensor,
    axis: int | Sizes,
    sizes: Sizes | None = None,
    *,
    count: int,
    last_is_shorter: bool = False,
) -> list[Tensor]:
    axis = range(x.ndim)[np.ravel(axis).item()]
    n = x.shape[axis]
    if sizes is None:
        sizes = [-(-n // count)] * (count - 1) + [-1] if last_is_shorter else [n // count] * count
    sizes = [n - sum(sizes) - 1 if size == -1 else size for size in sizes]
    if sum(sizes) != n or len(sizes) != count or min(sizes) < 0:
        raise GlabValueError(f"an axis of {n} does not split into {count} parts")
    ends = itertools.pairwise([0, *itertools.accumulate(sizes)])
    return [x[(slice(None),) * axis + (slice(*span),)] for span in ends]


def _space_to_batch(x: Tensor, block: Sizes, widths: Sequence[Sizes]) -> Tensor:
    """Cuts each spatial axis into `(size, block)`, and moves the blocks' axes before the batch."""
    rank, rest = len(block), x.shape[len(block) + 1 :]
    x = ops.pad(x, [(0, 0), *widths, *[(0, 0)] * len(rest)])
    sizes = [n // k for n, k in zip(x.shape[1:], block, strict=False)]
    cut = x.reshape(x.shape[0], *itertools.chain(*zip(sizes, block, strict=True)), *rest)
    moved = ops.moveaxis(cut, tuple(range(2, 2 * rank + 1, 2)), tuple(range(rank)))
    return moved.reshape(x.shape[0] * math.prod(block), *sizes, *rest)


def _batch_to_space(x: Tensor, block: Sizes, crops: Sequence[Sizes]) -> Tensor:
    rank, batch = len(block), x.shape[0] // math.prod(block)
    cut = x.reshape(*block, batch, *x.shape[1:])
    moved = ops.moveaxis(cut, tuple(range(rank)), tuple(range(2, 2 * rank + 1, 2)))
    sizes = [n * k for n, k in zip(x.shape[1:], block, strict=False)]
    return _crop(moved.reshape(batch, *sizes, *x.shape[rank + 1 :]), crops)


def _crop(x: Tensor, widths: Sequence[Sizes]) -> Tensor:
    """Takes `(before, after)` off each axis after the batch."""
    widths = [(0, 0), *widths, *[(0, 0)] * (x.ndim - 1 - len(widths))]
    sizes = [n - sum(pair) for n, pair in zip(x.shape, widths, strict=True)]
    return _slice(x, [before for before, _ in widths], sizes)


def _gather(x: Tensor, indices: Operand, axis: int = 0) -> Tensor:
    return x[(slice(None),) * range(x.ndim)[axis] + (indices,)]


def _gather_elements(x: Tensor, indices: Tensor, *, axis: int) -> Tensor:
    """`take_along_axis`, where the indices may cover only the start of the other axes."""
    spans = [slice(n) for n in indices.shape]
    spans[axis] = slice(None)
    return ops.take_along_axis(x[tuple(spans)], indices, axis=axis)


def _places(indices: Tensor) -> tuple[Any, ...]:
    return tuple(indices[..., k] for k in range(indices.shape[-1]))


def _expand_dims(x: Tensor, axis: int | Sizes) -> Tensor:
    return ops.expand_dims(x, axis=tuple(np.ravel(axis).tolist()))


# The layers that need only their operand's shape.
MEASURES: dict[str, Op] = {
    "shape": both(lambda x: np.array(x.shape, None if x.shape else int)),
    "size": both(lambda x: np.array(x.size)),
    "rank": both(lambda x: np.array(x.ndim)),
}

LAYERS: dict[str, Op] = {
    "depth_to_space": Op(nn.depth_to_space),
    "space_to_depth": Op(nn.space_to_depth),
    "space_to_batch": Op(_space_to_batch, 1),
    "batch_to_space": Op(_batch_to_space, 1),
    "pixel_shuffle": Op(_pixel_shuffle),
    "channels_last": Op(_channels_last),
    "pad": Op(_pad, 1),
    "pad_axes": Op(_pad_axes, 1),
    "crop": Op(_crop),
    "concat": Op(
        lambda *x, axis: ops.concat(x, axis=axis), None, lambda *x, axis: np.concat(x, axis)
    ),
    "stack": Op(lambda *x, axis: ops.stack(x, axis=axis), None, lambda *x, axis: np.stack(x, axis)),
    "unstack": Op(ops.unstack, None, np.unstack),
    "split": both(_split),
    "split_at": Op(lambda x, parts, axis: ops.split(x, parts, axis)),
    "reshape": both(_reshape),
    "flatten": Op(_flatten),
    "squeeze": both(_squeeze),
    "squeeze_if": both(lambda x, wanted, axes: _squeeze(x, axes) if np.all(wanted) else x),
    "expand_dims": Op(_expand_dims, 1, np.expand_dims),
    "transpose": both(lambda x, order: x.transpose(order)),
    "moveaxis": Op(ops.moveaxis),
    "swapaxes": Op(ops.swapaxes),
    "flip": Op(ops.flip, 1),
    "roll": Op(ops.roll),
    "slice": both(_slice),
    "slice_axes": both(_slice_axes),
    "strided_slice": both(_strided_slice),
    "index": both(lambda x, key: x[key]),
    "tile": Op(ops.tile, 1),
    "repeat": Op(ops.repeat),
    "broadcast_to": Op(ops.broadcast_to, 1),
    "broadcast_shapes": both(lambda a, b: np.array(ops.broadcast_shapes(a, b)), 0),
    "expand": Op(_expand, 1, _expand_sizes),
    "range": Op(lambda *numbers: ops.arange(*numbers), 0, _range_of_sizes),
    "gather": both(_gather, 2),
    "gather_nd": both(lambda x, indices: x[_places(indices)], 2),
    "gather_elements": Op(_gather_elements),
    "scatter_nd": Op(lambda x, indices, values: x.at[_places(indices)].set(values)),
    "tril": Op(lambda x, k=None: ops.tril(x, k=np.ravel(k or 0).item()), 1),
    "triu": Op(lambda x, k=None: ops.triu(x, k=np.ravel(k or 0).item()), 1),
    **MEASURES,
    "identity": both(lambda x: x),
}
