"""The layers that reduce along axes, and those that normalise along them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from glab import nn, ops
from glab.core import Tensor
from glab.errors import GlabValueError
from glab.models.layers.arithmetic import truncated
from glab.models.layers.op import Op, Sizes, axes_of, biased, is_whole


def _reduction(function: Callable[..., Any]) -> Callable[..., Tensor]:
    def reduce(x: Tensor, axes: int | Sizes | None, *, keepdims: bool = False) -> Any:
        return function(x, axis=axes_of(x, axes), keepdims=keepdims)

    return reduce


def _mean(
    x: Tensor, axes: int | Sizes | None, *, keepdims: bool = False, truncate: bool = False
) -> Any:
    axes = axes_of(x, axes)
    if truncate and is_whole(x):
        total = ops.sum(x, axis=axes, keepdims=keepdims)
        return truncated(total, x.size // max(total.size, 1))
    return ops.mean(x, axis=axes, keepdims=keepdims)


def _search(function: Callable[..., Tensor]) -> Op:
    def search(x: Tensor, axis: int | Sizes | None, *, keepdims: bool = False) -> Tensor:
        return function(x, axis=None if axis is None else np.ravel(axis).item(), keepdims=keepdims)

    return Op(search, 1)


def _top_k(x: Tensor, k: int | Sizes, *, axis: int = -1, largest: bool = True) -> list[Tensor]:
    """The values and their indices. Of equal values, the earlier comes first."""
    count, axis = np.ravel(k).item(), range(x.ndim)[axis]
    if not 0 <= count <= x.shape[axis]:
        raise GlabValueError(f"an axis of {x.shape[axis]} has no {count} elements")
    keys = (~x if is_whole(x) else -x) if largest else x
    indices = ops.argsort(keys, axis=axis)[(slice(None),) * axis + (slice(count),)]
    return [ops.take_along_axis(x, indices, axis=axis), indices]


def _cumsum(
    x: Tensor, axis: int | Sizes | None, *, exclusive: bool = False, reverse: bool = False
) -> Tensor:
    x, along = (x.reshape(-1), 0) if axis is None else (x, np.ravel(axis).item())
    x = ops.moveaxis(x, along, 0)[:: -1 if reverse else 1]
    totals = ops.cumulative_sum(x, axis=0, include_initial=exclusive)[: len(x)]
    return ops.moveaxis(totals[:: -1 if reverse else 1], 0, along)


def _local_response_norm(x: Tensor, *, size: int, alpha: float, beta: float, bias: float) -> Tensor:
    squares = ops.pad(x * x, [(0, 0)] * (x.ndim - 1) + [((size - 1) // 2, size // 2)])
    return x / (bias + alpha / size * ops.sliding_window_view(squares, size, -1).sum(-1)) ** beta


def _along(x: Tensor, axes: Sizes, values: Tensor) -> Tensor:
    """Values that run along these axes of `x`, in a shape that broadcasts with it."""
    kept = ops.broadcast_to(values, [x.shape[axis] for axis in axes]) if axes else values
    return kept.reshape([n if axis in axes else 1 for axis, n in enumerate(x.shape)])


def _standardised(x: Tensor, axes: tuple[int, ...], epsilon: float) -> Tensor:
    mean, variance = x.mean(axes, keepdims=True), ops.var(x, axis=axes, keepdims=True)
    return nn.batch_norm(x, mean, variance, epsilon=epsilon)


def _affine(y: Tensor, axes: Sizes, scale: Tensor | None, offset: Tensor | None) -> Tensor:
    shape = [n if axis in axes else 1 for axis, n in enumerate(y.shape)]
    y = y if scale is None else y * scale.reshape(shape)
    return biased(y, None if offset is None else offset.reshape(shape))


def _layer_norm(
    x: Tensor, scale: Tensor | None, offset: Tensor | None, *, axes: Sizes, epsilon: float
) -> Tensor:
    axes = axes_of(x, axes)
    return _affine(_standardised(x, axes, epsilon), axes, scale, offset)


def _group_norm(
    x: Tensor, scale: Tensor | None, offset: Tensor | None, *, groups: int, epsilon: float
) -> Tensor:
    """The channels are cut into `groups` runs, or with -1 into single ones."""
    cut = x.reshape(*x.shape[:-1], x.shape[-1] if groups == -1 else groups, -1)
    y = _standardised(cut, (*range(1, x.ndim - 1), x.ndim), epsilon).reshape(x.shape)
    return _affine(y, [x.ndim - 1], scale, offset)


def _rms_norm(x: Tensor, scale: Tensor, *, axes: Sizes, epsilon: float) -> Tensor:
    return x / ops.sqrt((x * x).mean(axes_of(x, axes), keepdims=True) + epsilon) * scale


def _batch_norm(x: Tensor, *statistics: Tensor | None, axis: int = -1, epsilon: float) -> Tensor:
    names = ("scale", "offset", "mean", "variance")
    given: dict[str, Any] = {k: v for k, v in zip(names, statistics, strict=True) if v is not None}
    if axis in (-1, x.ndim - 1):
        return nn.batch_norm(x, **given, epsilon=epsilon)
    return ops.moveaxis(
        nn.batch_norm(ops.moveaxis(x, axis, -1), **given, epsilon=epsilon), -1, axis
    )


def _batch_standardise(x: Tensor, scale: Tensor, offset: Tensor, *, epsilon: float) -> Tensor:
    """Batch normalisation along axis 1, by the batch's own mean and variance."""
    return _affine(_standardised(x, (0, *range(2, x.ndim)), epsilon), [1], scale, offset)


def _normalize(x: Tensor, mean: Tensor, variance: Tensor, *, axes: Sizes, invert: bool) -> Tensor:
    axes = axes_of(x, axes)
    mean, spread = _along(x, axes, mean), _along(x, axes, ops.maximum(ops.sqrt(variance), 1e-7))
    return mean + x * spread if invert else (x - mean) / spread


def _l2_norm(x: Tensor, *, axes: int | Sizes = -1, least: float = 1e-6) -> Tensor:
    return x / ops.maximum(ops.sqrt((x * x).sum(axes_of(x, axes), keepdims=True)), least)


def _softmax(x: Tensor, *, axes: int | Sizes | None = -1, beta: float = 1) -> Tensor:
    together: Any = axes_of(x, axes)
    return nn.softmax(x if beta == 1 else x * beta, together)


def _log_sum_exp(x: Tensor, *, axis: tuple[int, ...], keepdims: bool) -> Any:
    most = x.max(axis, keepdims=True)
    most = ops.where(ops.isfinite(most), most, 0)
    total = ops.log(ops.exp(x - most).sum(axis, keepdims=True)) + most
    return total if keepdims else total.squeeze(axis)


def _log_softmax(x: Tensor, *, axes: int | Sizes | None = -1) -> Tensor:
    shifted = x - x.max(axes_of(x, axes), keepdims=True)
    return shifted - ops.log(ops.exp(shifted).sum(axes_of(x, axes), keepdims=True))


LAYERS: dict[str, Op] = {
    **{
        name: Op(_reduction(getattr(ops, name)), 1, _reduction(getattr(np, name)))
        for name in ("all", "any", "max", "min", "prod", "sum")
    },
    "mean": Op(_mean, 1),
    "std": Op(_reduction(ops.std), 1),
    "var": Op(_reduction(ops.var), 1),
    "argmax": _search(ops.argmax),
    "argmin": _search(ops.argmin),
    "norm": Op(_reduction(lambda x, **along: ops.sqrt(ops.sum(x * x, **along))), 1),
    "sum_abs": Op(_reduction(lambda x, **along: ops.sum(abs(x), **along)), 1),
    "log_sum_exp": Op(_reduction(_log_sum_exp), 1),
    "top_k": Op(_top_k, 1),
    "cumsum": Op(_cumsum, 1),
    "local_response_norm": Op(_local_response_norm),
    "batch_norm": Op(_batch_norm),
    "batch_standardise": Op(_batch_standardise),
    "layer_norm": Op(_layer_norm),
    "group_norm": Op(_group_norm),
    "rms_norm": Op(_rms_norm),
    "l2_norm": Op(_l2_norm),
    "normalize": Op(_normalize),
    "softmax": Op(_softmax),
    "log_softmax": Op(_log_softmax),
}
