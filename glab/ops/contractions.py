"""`einsum`, and NumPy's other sums of products."""

from __future__ import annotations

import itertools
import math
import re
from collections import Counter
from functools import wraps
from typing import Any, NamedTuple

import numpy as np

from glab.compiler import graph
from glab.core import DType, Tensor, TensorLike, Traced, cast, dtypes
from glab.core.methods import method
from glab.core.operation import operation
from glab.core.paths import Move
from glab.errors import GlabTypeError, GlabValueError
from glab.ops import shapes, views
from glab.ops.arranging import atleast_1d, diagonal
from glab.ops.elementwise import astype
from glab.ops.folding import fold
from glab.ops.manipulation import flip, moveaxis, reshape, stack, unstack
from glab.ops.products import contract, tensordot
from glab.ops.reductions import sum, widened
from glab.ops.views import F
from glab.symbolic import Index, Shape, expr

__all__ = [
    "convolve", "correlate", "cross", "dot", "einsum", "inner", "kron", "outer", "trace", "vdot",
]  # fmt: skip

_TERM = r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*"
_DOTTED = "αβγδεζηθικλμνξοπ"  # labels for the axes that "..." stands for


class _Term(NamedTuple):
    labels: str
    tensor: Tensor


def _view_unless_summed(op: F) -> F:
    """As in NumPy, one operand of which no axis is summed gives a view, such as its diagonal."""

    @wraps(op)
    def function(subscripts: str, *operands: Any, **kwargs: Any) -> Any:
        result = op(subscripts, *operands, **kwargs)
        if len(operands) == 1 and "out" not in kwargs and views.can_view(x := operands[0]):
            (labels,), output = _parse(subscripts.replace(" ", ""), [x.ndim])
            if result.ndim and set(labels) == set(output):
                views.attach(result, x, (move, (subscripts,), {}))
        return result

    def outline(array: np.ndarray, subscripts: str) -> np.ndarray:
        return np.einsum(subscripts, array)  # type: ignore[no-any-return]

    move = Move(lambda x, subscripts: op(subscripts, x), views.by_strides(outline), outline)
    return function  # type: ignore[return-value]


@_view_unless_summed
@operation
def einsum(subscripts: str, *operands: TensorLike, optimize: object = False) -> Tensor:
    """Sums of products in Einstein's notation, which must be given as a string.

    The operands are multiplied in pairs, the cheapest pair first.

    >>> einsum("ij,j->i", [[1, 2], [3, 4]], [10, 1]).tolist(), einsum("ii", [[1, 2], [3, 4]]).item()
    ([12, 34], 5)
    """
    if not isinstance(subscripts, str):
        raise GlabTypeError("einsum takes its subscripts first, as a string such as 'ij,jk->ik'")
    inputs, output = _parse(subscripts.replace(" ", ""), [x.ndim for x in operands])
    sizes: dict[str, Index] = {}
    for labels, x in zip(inputs, operands, strict=True):
        for label, n in zip(labels, x.shape, strict=True):
            known = sizes.get(label, 1)
            repeated = labels.count(label) > 1 and n != x.shape[labels.index(label)]
            if repeated or not (shapes.is_one(n) or shapes.is_one(known) or n == known):
                shown = "..." if label in _DOTTED else label
                raise GlabValueError(f"in {subscripts!r}, {shown!r} has the sizes {known} and {n}")
            sizes[label] = known if shapes.is_one(n) else n
    dtype = dtypes.result_type(*operands)
    wide = dtypes.float32 if dtype.kind == "f" else dtype
    terms = [_Term(labels, astype(x, wide)) for labels, x in zip(inputs, operands, strict=True)]
    terms += [_Term("", astype(1, wide))] * (len(terms) == 1)

    def work(pair: tuple[int, int]) -> int:
        return math.prod(expr.typical(sizes[c]) for c in {c for k in pair for c in terms[k].labels})

    while len(terms) > 1:
        pair = min(itertools.combinations(range(len(terms)), 2), key=work)
        a, b = (terms[k] for k in pair)
        terms = [term for k, term in enumerate(terms) if k not in pair]
        needed = output + "".join(term.labels for term in terms)
        kept = "".join(c for c in dict.fromkeys(a.labels + b.labels) if c in needed)
        terms.append(_joined(a, b, kept if terms else output, sizes))
    return astype(terms[0].tensor, dtype)


def _parse(text: str, ranks: list[int]) -> tuple[list[str], str]:
    """A label for each axis of each operand, and of the result."""
    if not re.fullmatch(f"{_TERM}(,{_TERM})*(->{_TERM})?", text):
        raise GlabValueError(f"{text!r} is not in einsum's notation, which is like 'ij,jk->ik'")
    left, arrow, output = text.partition("->")
    terms = left.split(",")
    if len(terms) != len(ranks):
        raise GlabValueError(f"{text!r} names {len(terms)} operands, and there are {len(ranks)}")
    inputs = []
    for term, rank in zip(terms, ranks, strict=True):
        inputs.append(term.replace("...", _DOTTED[len(_DOTTED) - (rank - len(term) + 3) :]))
        if len(inputs[-1]) != rank:
            raise GlabValueError(f"{term!r} in {text!r} does not suit an operand of rank {rank}")
    counts = Counter("".join(inputs))
    dotted = "".join(c for c in _DOTTED if c in counts)
    if not arrow:
        output = "..." + "".join(sorted(c for c in counts if counts[c] == 1 and c not in dotted))
    output = output.replace("...", dotted)
    if len(set(output)) < len(output) or not set(dotted) <= set(output) <= set(counts):
        raise GlabValueError(
            f"the result of {text!r} must name the operands' labels once at most, and any '...'"
        )
    return inputs, output


def _joined(a: _Term, b: _Term, kept: str, sizes: dict[str, Index]) -> _Term:
    summed = "".join(c for c in dict.fromkeys(a.labels + b.labels) if c not in kept)

    def index(i: Shape, k: Shape) -> list[list[Index]]:
        at = dict(zip(kept + summed, i + k, strict=True))
        return [
            shapes.broadcast_index(x.shape, tuple(map(at.__getitem__, own))) for own, x in (a, b)
        ]

    outer, inner = (tuple(sizes[c] for c in labels) for labels in (kept, summed))
    return _Term(kept, contract(a.tensor, b.tensor, outer, inner, index))


@method
@operation
def dot(a: TensorLike, b: TensorLike) -> Tensor:
    """The sum of products over the last axis of `a` and the last but one, or only one, of `b`.

    >>> dot([1, 2], [10, 1]).item()
    12
    """
    return tensordot(a, b, (-1, -min(b.ndim, 2))) if a.ndim and b.ndim else a * b


@operation
def inner(a: TensorLike, b: TensorLike, /) -> Tensor:
    """The sum of products over the last axes.

    >>> inner([[1, 2]], [10, 1]).tolist()
    [12]
    """
    return tensordot(a, b, (-1, -1)) if a.ndim and b.ndim else a * b


@operation
def vdot(a: TensorLike, b: TensorLike, /) -> Tensor:
    """The dot product of the flattened tensors.

    >>> vdot([[1, 2]], [[10], [1]]).item()
    12
    """
    return dot(a.ravel(), b.ravel())


@operation
def outer(a: TensorLike, b: TensorLike) -> Tensor:
    """The matrix of each element of `a` times each of `b`.

    >>> outer([1, 2], [1, 10]).tolist()
    [[1, 10], [2, 20]]
    """
    return a.ravel()[:, None] * b.ravel()


@operation
def kron(a: TensorLike, b: TensorLike) -> Tensor:
    """Blocks that are `b` times each element of `a`.

    >>> kron([1, 10], [1, 2]).tolist()
    [1, 2, 10, 20]
    """
    rank = max(a.ndim, b.ndim)
    left, right = ((1,) * (rank - x.ndim) + x.shape for x in (a, b))
    blocks = reshape(a, [m for n in left for m in (n, 1)]) * reshape(
        b, [m for n in right for m in (1, n)]
    )
    return reshape(blocks, [m * n for m, n in zip(left, right, strict=True)])


@operation
def trace(
    a: TensorLike, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DType = None
) -> Tensor:
    """The sum of a diagonal.

    >>> trace([[1, 2], [3, 4]]).item()
    5
    """
    return sum(diagonal(a, offset, axis1, axis2), -1, dtype)


@operation
def cross(
    a: TensorLike,
    b: TensorLike,
    axisa: int = -1,
    axisb: int = -1,
    axisc: int = -1,
    axis: int | None = None,
) -> Tensor:
    """The cross products of 3-vectors. Those of 2-vectors are the z component alone.

    >>> cross([1, 0, 0], [0, 1, 0]).tolist()
    [0, 0, 1]
    """
    if axis is not None:
        axisa = axisb = axisc = axis
    if any(x.shape[shapes.one_axis(k, x.ndim)] not in (2, 3) for x, k in ((a, axisa), (b, axisb))):
        raise GlabValueError(f"cross needs vectors of 2 or 3, not shapes {a.shape} and {b.shape}")
    u, v = unstack(a, axisa), unstack(b, axisb)
    if len(u) == len(v) == 2:
        return u[0] * v[1] - u[1] * v[0]
    u, v = (*u, astype(0, a.dtype))[:3], (*v, astype(0, b.dtype))[:3]
    parts = [u[k - 2] * v[k - 1] - u[k - 1] * v[k - 2] for k in range(3)]
    return moveaxis(stack(parts, -1), -1, axisc)


@operation
def convolve(a: TensorLike, v: TensorLike, mode: str = "full") -> Tensor:
    """The convolution of two vectors: "full", the "same" length as the longer, or only "valid".

    >>> convolve([1, 2, 3], [1, 10]).tolist()
    [1, 12, 23, 30]
    """
    a, v = atleast_1d(a, v)
    if a.ndim > 1 or v.ndim > 1 or not a.size or not v.size:
        raise GlabValueError(
            f"convolve takes two vectors with elements, not shapes {a.shape} and {v.shape}; for "
            "images use glab.nn.conv2d"
        )
    a, v = (v, a) if v.size > a.size else (a, v)
    n, m, dtype = a.size, v.size, dtypes.result_type(a, v)
    extents = {"full": (0, n + m - 1), "same": ((m - 1) // 2, n), "valid": (m - 1, n - m + 1)}
    if mode not in extents:
        raise GlabValueError(f"mode is 'full', 'same' or 'valid', not {mode!r}")
    first, length = extents[mode]
    signal = graph.view(widened(a, dtype), (length, m), lambda i, k: [first + i + k - (m - 1)])
    weights = graph.view(widened(v, dtype), (length, m), lambda i, k: [m - 1 - k])

    def inside(i: Index, k: Index) -> Index:
        at = first + i + k - (m - 1)
        return expr.every([expr.less(-1, at), expr.less(at, n)])

    products = shapes.combined("multiply", signal.dtype, signal, weights)
    terms = graph.select(inside, products, graph.Constant((length, m), signal.dtype, (), 0))
    return Traced(cast(fold("add", [terms], [1]), dtype))


@operation
def correlate(a: TensorLike, v: TensorLike, mode: str = "valid") -> Tensor:
    """The sum of `a[i + k] * v[k]` over `k`, for each shift `i`.

    >>> correlate([1, 2, 3], [1, 10]).tolist()
    [21, 32]
    """
    return flip(convolve(v, flip(a), mode)) if v.size > a.size else convolve(a, flip(v), mode)
