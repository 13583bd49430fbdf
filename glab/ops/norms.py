"""The part of `numpy.linalg` that needs no factorisation."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce

from glab.compiler.graph import FLOAT32
from glab.core import Axes, DType, Operand, Tensor, TensorLike
from glab.core.operation import operation
from glab.errors import GlabValueError, UnsupportedError
from glab.ops import arranging, contractions, shapes
from glab.ops.creation import asarray, eye
from glab.ops.elementwise import astype, sqrt
from glab.ops.manipulation import broadcast_to, matrix_transpose, parts_of, squeeze
from glab.ops.products import matmul, tensordot, vecdot
from glab.ops.reductions import as_float

__all__ = [
    "cross", "diagonal", "matmul", "matrix_norm", "matrix_power", "matrix_transpose", "multi_dot",
    "norm", "outer", "tensordot", "trace", "vecdot", "vector_norm",
]  # fmt: skip

Order = float | str | None


@operation
def vector_norm(
    x: TensorLike, /, *, axis: Axes = None, keepdims: bool = False, ord: Order = 2
) -> Tensor:
    """The `ord`-norm over some axes, or all.

    >>> vector_norm([3, -4]).item(), vector_norm([3, -4], ord=math.inf).item()
    (5.0, 4.0)
    """
    if not isinstance(ord, int | float):
        raise GlabValueError(f"a vector norm's order is a number, not {ord!r}")
    sizes = abs(astype(x, FLOAT32))
    if ord == -math.inf or (ord == math.inf and x.size):
        return as_float((sizes.max if ord > 0 else sizes.min)(axis, keepdims=keepdims), x)
    terms = astype(sizes != 0, FLOAT32) if ord == 0 else sizes if ord == 1 else sizes**ord
    total = terms.sum(axis, keepdims=keepdims)
    return as_float(
        total if ord in (0, 1, math.inf) else sqrt(total) if ord == 2 else total ** (1 / ord), x
    )


@operation
def norm(x: TensorLike, ord: Order = None, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """The norm of vectors along one axis, or of matrices along two. By default, the 2-norm of all.

    Norms that need a factorisation are not supported. Squares overflow from about 1e19, as they do
    in NumPy's float32.

    >>> norm([[3, 4], [6, 8]], axis=1).tolist()
    [5.0, 10.0]
    """
    axes = shapes.many_axes(axis, x.ndim)
    if ord is None or (ord == "fro" and len(axes) == 2):
        return vector_norm(x, axis=axes, keepdims=keepdims)
    if len(axes) == 1:
        return vector_norm(x, axis=axes, keepdims=keepdims, ord=ord)
    if ord in (2, -2, "nuc") and len(axes) == 2:
        raise UnsupportedError(
            f"the matrix norm {ord!r} needs singular values; use NumPy on t.numpy()"
        )
    if len(axes) != 2 or isinstance(ord, str) or abs(ord) not in (1, math.inf):
        raise GlabValueError(f"there is no norm of order {ord!r} over {len(axes)} axes")
    summed, compared = axes if abs(ord) == 1 else axes[::-1]
    totals = vector_norm(x, axis=summed, keepdims=True, ord=1)
    result = vector_norm(totals, axis=compared, keepdims=True, ord=math.copysign(math.inf, ord))
    return result if keepdims else squeeze(result, axes)


def matrix_norm(x: Operand, /, *, keepdims: bool = False, ord: Order = "fro") -> Tensor:
    """`norm` over the last two axes.

    >>> matrix_norm([[1, -2], [3, 4]], ord=1).item()
    6.0
    """
    return norm(x, ord, (-2, -1), keepdims)


@operation
def matrix_power(x: TensorLike, n: int, /) -> Tensor:
    """The product of `n` copies of a square matrix.

    >>> matrix_power([[1, 1], [1, 0]], 10).tolist()
    [[89, 55], [55, 34]]
    """
    if x.ndim < 2 or x.shape[-1] != x.shape[-2]:
        raise GlabValueError(f"shape {x.shape} is not a square matrix or a stack of them")
    if shapes.integer(n, "n") < 0:
        raise UnsupportedError("a negative power needs an inverse; use NumPy on t.numpy()")
    if n < 2:
        return x if n else broadcast_to(eye(x.shape[-1], dtype=x.dtype), x.shape)
    half = matrix_power(x, n // 2)
    return half @ half @ x if n % 2 else half @ half


def multi_dot(arrays: Sequence[Operand]) -> Tensor:
    """The product of several matrices, from left to right.

    >>> multi_dot([[1, 1], [[1, 2], [3, 4]], [1, 1]]).item()
    10
    """
    return asarray(reduce(matmul, parts_of(arrays, "multi_dot")))


def cross(x1: Operand, x2: Operand, /, *, axis: int = -1) -> Tensor:
    """The cross products of 3-vectors.

    >>> cross([0, 1, 0], [0, 0, 1]).tolist()
    [1, 0, 0]
    """
    for shape in map(shapes.shape_of, (x1, x2)):
        if shape[shapes.one_axis(axis, len(shape))] != 3:
            raise GlabValueError(f"axis {axis} of shape {shape} does not hold 3-vectors")
    return contractions.cross(x1, x2, axis=axis)


def diagonal(x: Operand, /, *, offset: int = 0) -> Tensor:
    """A diagonal of the last two axes.

    >>> diagonal([[[1, 2], [3, 4]]]).tolist()
    [[1, 4]]
    """
    return arranging.diagonal(x, offset, -2, -1)


def trace(x: Operand, /, *, offset: int = 0, dtype: DType = None) -> Tensor:
    """The sum of a diagonal of the last two axes.

    >>> trace([[[1, 2], [3, 4]]]).tolist()
    [5]
    """
    return contractions.trace(x, offset, -2, -1, dtype)


def outer(x1: Operand, x2: Operand, /) -> Tensor:
    """The outer product of two vectors.

    >>> outer([1, 2], [3]).tolist()
    [[3], [6]]
    """
    if any(len(shapes.shape_of(x)) != 1 for x in (x1, x2)):
        raise GlabValueError("linalg.outer takes two vectors; glab.outer flattens its operands")
    return contractions.outer(x1, x2)
