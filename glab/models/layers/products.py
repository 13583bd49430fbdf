"""The layers that multiply and sum: dense ones, and the steps of attention."""

from __future__ import annotations

import math
import string
from collections.abc import Sequence
from typing import Any

from glab import nn, ops
from glab.core import Tensor
from glab.errors import UnsupportedError
from glab.models.layers.op import Op, Sizes, biased


def _dense(x: Tensor, w: Tensor, bias: Tensor | None = None, *, flatten: bool = False) -> Tensor:
    return biased((x.reshape(-1, w.shape[0]) if flatten else x) @ w, bias)


def _matmul(a: Tensor, b: Tensor, *, transposed: Sequence[bool] = (False, False)) -> Tensor:
    return (a.mT if transposed[0] else a) @ (b.mT if transposed[1] else b)


def _dot(a: Tensor, b: Tensor, *, axes: Sizes) -> Tensor:
    """For each item of the batch, the sum of products along one axis of each."""
    left, right = list(string.ascii_lowercase[: a.ndim]), list(string.ascii_uppercase[: b.ndim])
    right[0], right[axes[1]] = left[0], left[axes[0]]
    kept = [letter for letter in left + right[1:] if letter != left[axes[0]]]
    y = ops.einsum("{},{}->{}".format(*map("".join, (left, right, kept))), a, b)
    return y[:, None] if y.ndim == 1 else y


def _attention_notation(rank: int, axes: Sizes) -> tuple[str, str, str]:
    """Letters for the axes of the queries, of the keys and values, and of the scores.

    Queries are `(batch, ..., heads, features)`, and attend along `axes`. Scores have the other
    axes first, then the query's, then the key's.
    """
    query = string.ascii_lowercase[:rank]
    along = "".join(query[axis] for axis in axes)
    others = "".join(letter for letter in query[:-1] if letter not in along)
    key = "".join(letter.upper() if letter in along else letter for letter in query)
    return query, key, others + along + along.upper()


def _attention_scores(q: Tensor, k: Tensor, *, axes: Sizes) -> Tensor:
    query, key, scores = _attention_notation(q.ndim, axes)
    return ops.einsum(f"{query},{key}->{scores}", q * (1 / math.sqrt(q.shape[-1])), k)


def _additive_scores(q: Tensor, k: Tensor, inner: Tensor, outer: Tensor) -> Tensor:
    return (outer * ops.tanh(inner * (q[..., None, :] + k[..., None, :, :]))).sum(-1)


def _attention_weights(
    scores: Tensor, mask: Tensor | None = None, *, rank: int, causal: bool, masked_are_zero: bool
) -> Tensor:
    """A softmax over the last `rank` axes, in which only the keys that are allowed take part.

    A query that is allowed no key attends to all evenly, or to none if `masked_are_zero`.
    """
    if mask is not None:
        mask = ops.astype(mask, bool)
        while mask.ndim < scores.ndim:  # the heads share it
            mask = ops.expand_dims(mask, axis=-2 * rank - 1)
    if causal:
        earlier = ops.arange(scores.shape[-2])[:, None] >= ops.arange(scores.shape[-1])
        mask = earlier if mask is None else mask & earlier
    axes: Any = tuple(range(-rank, 0))
    if mask is None:
        return nn.softmax(scores, axes)
    weights = nn.softmax(ops.where(mask, scores, -1e9), axes)
    return ops.where(mask, weights, 0) if masked_are_zero else weights


def _attend(weights: Tensor, v: Tensor, *, axes: Sizes) -> Tensor:
    query, key, scores = _attention_notation(v.ndim, axes)
    return ops.einsum(f"{scores},{key}->{query}", weights, v)


def _attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None = None,
    *,
    scale: float | None,
    causal: bool,
) -> Tensor:
    """On `(batch, heads, tokens, features)`. A mask of floats is added to the scores."""
    if q.ndim != 4 or (mask is not None and mask.shape[-1] != k.shape[-2]):
        raise UnsupportedError("its heads share an axis with the features, or its mask is short")
    k, v = (ops.repeat(x, q.shape[1] // x.shape[1], 1) for x in (k, v))
    scores = q @ k.mT * (1 / math.sqrt(q.shape[-1]) if scale is None else scale)
    if mask is not None and mask.dtype != bool:
        scores, mask = scores + mask, mask > -math.inf
    mask = None if mask is None else ops.broadcast_to(mask, scores.shape)
    return _attention_weights(scores, mask, rank=1, causal=causal, masked_are_zero=True) @ v


LAYERS: dict[str, Op] = {
    "dense": Op(_dense),
    "einsum_dense": Op(lambda x, w, bias, equation: biased(ops.einsum(equation, x, w), bias)),
    "tensordot_dense": Op(lambda x, w, bias, axes: biased(ops.tensordot(x, w, axes=axes), bias)),
    "matmul": Op(_matmul),
    "einsum": Op(lambda *x, equation: ops.einsum(equation, *x)),
    "dot": Op(_dot),
    "attention": Op(_attention),
    "attention_scores": Op(_attention_scores),
    "additive_scores": Op(_additive_scores),
    "attention_weights": Op(_attention_weights),
    "attend": Op(_attend),
}
