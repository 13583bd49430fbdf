"""Making tensors."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from glab.compiler import graph
from glab.compiler.graph import CHECKED, FLOAT32, Constant
from glab.core import (
    DType,
    Operand,
    Tensor,
    TensorLike,
    Traced,
    dtypes,
    narrowing,
    node_of,
    optional_dtype,
    upload,
)
from glab.core.handles import as_array, copy_of
from glab.core.methods import method
from glab.core.operation import first_within, operation
from glab.core.recording import active
from glab.errors import GlabTypeError, GlabValueError
from glab.gl import Device, resolve_device
from glab.layout import DENSE, Layout, check_shape, resolve
from glab.ops import shapes
from glab.ops.elementwise import astype, convert, where
from glab.ops.manipulation import stack
from glab.ops.shapes import ShapeLike
from glab.ops.views import makes_array
from glab.symbolic import Expr, Index, expr

__all__ = [
    "arange", "asarray", "empty", "empty_like", "eye", "from_dlpack", "full", "full_like",
    "linspace", "meshgrid", "ones", "ones_like", "tril", "triu", "zeros", "zeros_like",
]  # fmt: skip

LayoutLike = Layout | str | None
_NEEDS_COPY = "making this tensor needs a copy; leave out copy=False"


def asarray(
    obj: Any,
    dtype: DType = None,
    device: Device | None = None,
    layout: LayoutLike = None,
    *,
    copy: bool | None = None,
) -> Tensor:
    """A tensor with the values of `obj`. 64-bit values are narrowed to 32 bits.

    `obj` may be a list, a number, a NumPy array or a torch tensor, which is detached and copied
    through the CPU. An integer that does not fit raises `OverflowError`.

    Floats that float32 would destroy raise `NarrowingError`, unless `dtype` is `glab.float32`;
    `dtype=float` asks for 64 bits, so it is checked too. The same check applies to operands, the
    arguments of fused functions, files, `arange`, `linspace` and `logspace`.

    Values are too close together if rounding changes the steps between neighbours by more than an
    eighth. That is judged from a sample of 256 steps over the whole array, and, in a table of up to
    32 rows or columns, over each one that has numbers from 65,536 up. So a single number, a
    constant array, or a few close values among many distant ones are simply rounded. A huge number
    that is only compared, as in `t < 1e300`, is accepted.

    >>> asarray([[1.5, 2.0]], layout="packed")
    Tensor([[1.5, 2. ]], shape=(1, 2), dtype=float32, layout='packed')
    """
    traced, result = active() is not None, obj
    if (held := first_within(obj)) is not None:
        inner = getattr(held, "device", device)
        result = stack(
            [asarray(i, dtype, inner) if isinstance(i, tuple | list) else i for i in obj]
        )
    elif traced and not isinstance(obj, Tensor):
        direct = dtype is None or isinstance(obj, Expr)  # or it must not pass through float32
        result = convert(obj if direct else dtypes.exactly(obj, dtype), device=device)
    elif not isinstance(obj, Tensor):
        if copy is False:
            raise GlabValueError(_NEEDS_COPY)
        chosen = DENSE if layout is None else resolve(layout)
        return as_array(upload(obj, dtype, resolve_device(device), chosen))
    if dtype is not None or result._weak:
        result = astype(result, result.dtype if dtype is None else dtype, copy=False)
    if device is not None:
        result = result.to_device(device)
    if layout is not None and resolve(layout) != result.layout:
        result = result.to_layout(layout)
    if copy is False and result is not obj and not traced:
        raise GlabValueError(_NEEDS_COPY)
    if result is obj:
        return as_array(copy_of(result)) if copy else result
    return as_array(result)


def from_dlpack(x: Any, /, *, device: Device | None = None, copy: bool | None = None) -> Tensor:
    """A tensor from any array that offers DLPack, copied through the CPU.

    >>> from_dlpack(np.arange(3)).tolist()
    [0, 1, 2]
    """
    if not hasattr(x, "__dlpack__"):
        raise GlabTypeError(f"{type(x).__name__} does not offer DLPack; use glab.asarray")
    return asarray(x if isinstance(x, Tensor) else np.from_dlpack(x), device=device, copy=copy)


@method
def to_layout(x: Tensor, layout: Layout | str) -> Tensor:
    """The same values in another layout, rearranged by a shader."""
    return convert(x, layout=resolve(layout))


@makes_array
@operation
def full(
    shape: ShapeLike,
    fill_value: TensorLike,
    dtype: DType = None,
    *,
    device: Device | None = None,
    layout: LayoutLike = None,
) -> Tensor:
    """A tensor that holds `fill_value` everywhere.

    >>> full((2,), 7).tolist()
    [7, 7]
    """
    node = shapes.fill_of(fill_value, optional_dtype(dtype, fill_value.dtype))
    return Traced(shapes.broadcast(node, shapes.sizes(shape)))


def zeros(
    shape: ShapeLike,
    dtype: DType = None,
    *,
    device: Device | None = None,
    layout: LayoutLike = None,
) -> Tensor:
    """A tensor of zeros, float32 by default.

    >>> zeros((1, 2)).tolist()
    [[0.0, 0.0]]
    """
    return full(shape, 0, optional_dtype(dtype, FLOAT32), device=device, layout=layout)


def ones(
    shape: ShapeLike,
    dtype: DType = None,
    *,
    device: Device | None = None,
    layout: LayoutLike = None,
) -> Tensor:
    """A tensor of ones, float32 by default.

    >>> ones(2, dtype="int32").tolist()
    [1, 1]
    """
    return full(shape, 1, optional_dtype(dtype, FLOAT32), device=device, layout=layout)


def full_like(
    x: Operand, /, fill_value: Operand, dtype: DType = None, *, device: Device | None = None
) -> Tensor:
    """`full` with the shape, dtype, device and layout of `x`.

    >>> full_like(zeros(2), 3).tolist()
    [3.0, 3.0]
    """
    like = x if isinstance(x, Tensor) else asarray(x, device=device)
    dtype = optional_dtype(dtype, like.dtype)
    return full(like.shape, fill_value, dtype, device=device or like.device, layout=like.layout)


def zeros_like(x: Operand, /, dtype: DType = None, *, device: Device | None = None) -> Tensor:
    """`zeros` with the shape, dtype, device and layout of `x`.

    >>> zeros_like(arange(2)).tolist()
    [0, 0]
    """
    return full_like(x, 0, dtype, device=device)


def ones_like(x: Operand, /, dtype: DType = None, *, device: Device | None = None) -> Tensor:
    """`ones` with the shape, dtype, device and layout of `x`.

    >>> ones_like(arange(2)).tolist()
    [1, 1]
    """
    return full_like(x, 1, dtype, device=device)


def empty(
    shape: ShapeLike,
    dtype: DType = None,
    *,
    device: Device | None = None,
    layout: LayoutLike = None,
) -> Tensor:
    """The same as `zeros`: the elements are never left uninitialised.

    >>> empty(2).shape
    (2,)
    """
    return zeros(shape, dtype, device=device, layout=layout)


def empty_like(x: Operand, /, dtype: DType = None, *, device: Device | None = None) -> Tensor:
    """The same as `zeros_like`.

    >>> empty_like(arange(2)).dtype
    dtype('int32')
    """
    return zeros_like(x, dtype, device=device)


@operation
def _ramp(
    base: TensorLike, step: TensorLike, origin: TensorLike, *ends: TensorLike, count: Index,
    dtype: np.dtype, device: Device | None = None, layout: LayoutLike = None,
) -> Tensor:  # fmt: skip
    """`base` at position `origin`, rising by `step`. `ends` are exact first and last values."""
    position = Traced(shapes.iota((count,), lambda i: i))
    values: Tensor = (position - origin) * step + base
    if ends:
        values = where(position == 0, ends[0], where(position == count - 1, ends[1], values))
        values = values // 1 if dtype.kind in "iu" else values
    return astype(values, dtype)


def _narrows_unasked(dtype: DType) -> bool:
    return optional_dtype(dtype, FLOAT32) == FLOAT32 and narrowing.is_unasked(dtype)


def _nearest_zero(start: float, step: float, count: int) -> tuple[float, float, int]:
    """A ramp's value nearest 0, its step, and that value's position.

    Counting from there keeps small values precise in float32.
    """
    crossing = -start / step if step else math.nan
    origin = min(max(round(crossing), 0), max(count - 1, 0)) if math.isfinite(crossing) else 0
    return start + origin * step, step, origin


def arange(
    start: Any,
    /,
    stop: Any = None,
    step: Any = 1,
    dtype: DType = None,
    *,
    device: Device | None = None,
    layout: LayoutLike = None,
) -> Tensor:
    """The values from `start` up to, and not including, `stop`.

    >>> arange(3).tolist(), arange(1, 0, -0.5).tolist()
    ([0, 1, 2], [1.0, 0.5])
    """
    start, stop = (0, start) if stop is None else (start, stop)
    start, stop, step = (v.item() if isinstance(v, Tensor) else v for v in (start, stop, step))
    unasked = _narrows_unasked(dtype)
    if step == 0:
        raise GlabValueError("arange needs a step that is not 0")
    if all(isinstance(v, int | np.integer | Expr) for v in (start, stop, step)):
        start, stop, step = shapes.integers((start, stop, step), "a limit of arange")
        count = max(-((start - stop) // step) if step < 0 else (stop - start + step - 1) // step, 0)
        dtype = optional_dtype(dtype, CHECKED)
        ramp: tuple[Any, ...] = (start, step, 0)
        if dtype.kind in "iu" and isinstance(count, int) and count:
            dtypes.check_fits(start, start + (count - 1) * step, dtype)
        elif isinstance(count, int) and max(abs(start), abs(stop)) >= 2**31:
            ramp = _nearest_zero(float(start), float(step), count)
    else:
        start, stop, step = float(start), float(stop), float(step)
        if not math.isfinite((stop - start) / step):
            raise GlabValueError(f"arange({start}, {stop}, {step}) has no finite length")
        count = max(math.ceil((stop - start) / step), 0)
        ramp, dtype = _nearest_zero(start, step, count), optional_dtype(dtype, FLOAT32)
        if dtype.kind in "iu" and count:  # as in NumPy, the first two values set the rest
            ramp = (int(start), int(start + step) - int(start), 0)
            dtypes.check_fits(ramp[0], ramp[0] + (count - 1) * ramp[1], dtype)
    if unasked and dtype == FLOAT32 and not any(isinstance(v, Expr) for v in (start, count)):
        narrowing.check_ramp(float(start), float(step), int(count))
    return _ramp(*ramp, count=count, dtype=dtype, device=device, layout=layout)


def linspace(
    start: Any,
    stop: Any,
    /,
    num: int = 50,
    endpoint: bool = True,
    *,
    dtype: DType = None,
    device: Device | None = None,
    layout: LayoutLike = None,
) -> Tensor:
    """`num` evenly spaced values from `start` to `stop`.

    >>> linspace(0, 1, 3).tolist()
    [0.0, 0.5, 1.0]
    """
    (count,) = shapes.sizes(num)
    if np.ndim(start) or np.ndim(stop):
        raise GlabValueError("linspace takes one start and one stop; scale its result to get more")
    unasked = _narrows_unasked(dtype)
    dtype, gaps = optional_dtype(dtype, FLOAT32), expr.maximum(count - 1 if endpoint else count, 1)
    if dtype.kind in "iu" and not any(isinstance(v, Tensor | Expr) for v in (start, stop, count)):
        # Which side of an integer a value falls on is decided by float64's rounding.
        check_shape((int(count),))
        return asarray(
            np.floor(np.linspace(start, stop, int(count), endpoint)), dtype, device, layout
        )
    step = (stop - start) / gaps
    base, origin = start, 0
    if not isinstance(step, Tensor):
        if unasked:
            narrowing.check_ramp(float(start), float(step), int(count))
        base, step, origin = _nearest_zero(float(start), float(step), int(count))
    ends = start * 1.0, (stop if endpoint else stop - step) * 1.0
    return _ramp(base, step, origin, *ends, count=count, dtype=dtype, device=device, layout=layout)


@operation
def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    k: int = 0,
    dtype: DType = None,
    *,
    device: Device | None = None,
    layout: LayoutLike = None,
) -> Tensor:
    """A matrix with ones on diagonal `k`, and zeros elsewhere.

    >>> eye(2, 3, k=1).tolist()
    [[0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]
    """
    shape = shapes.sizes((n_rows, n_rows if n_cols is None else n_cols))
    diagonal = shapes.iota(
        shape, lambda row, column: expr.equal(row + shapes.integer(k, "k"), column)
    )
    return astype(Traced(diagonal), optional_dtype(dtype, FLOAT32))


def _triangle(x: Tensor, keep: Callable[[Index, Index], Index]) -> Tensor:
    if x.ndim < 2:
        raise GlabValueError(f"a triangle needs a matrix or a stack of them, not shape {x.shape}")
    return Traced(
        graph.select(lambda *i: keep(*i[-2:]), node_of(x), Constant(x.shape, x.dtype, (), 0))
    )


@operation
def tril(x: TensorLike, /, k: int = 0) -> Tensor:
    """`x` with zeros above diagonal `k`.

    >>> tril([[1, 2], [3, 4]]).tolist()
    [[1, 0], [3, 4]]
    """
    return _triangle(x, lambda row, column: expr.less(column, row + shapes.integer(k, "k") + 1))


@operation
def triu(x: TensorLike, /, k: int = 0) -> Tensor:
    """`x` with zeros below diagonal `k`.

    >>> triu([[1, 2], [3, 4]]).tolist()
    [[1, 2], [0, 4]]
    """
    return _triangle(x, lambda row, column: expr.less(row + shapes.integer(k, "k") - 1, column))


@operation
def meshgrid(
    *arrays: TensorLike, indexing: str = "xy", sparse: bool = False, copy: bool = True
) -> list[Tensor]:
    """A grid for each vector. With "xy", the first two vectors run along columns and rows.

    With `sparse`, each has size 1 on the other axes, and broadcasts.

    >>> [grid.tolist() for grid in meshgrid([1, 2], [5])]
    [[[1, 2]], [[5, 5]]]
    """
    if indexing not in ("xy", "ij"):
        raise GlabValueError(f"indexing is 'xy' or 'ij', not {indexing!r}")
    axes = list(range(len(arrays)))
    if indexing == "xy":
        axes[:2] = axes[:2][::-1]
    shape = tuple(arrays[axis].size for axis in axes)
    if sparse:
        ones = (1,) * len(axes)
        return [
            x.reshape(shapes.replaced(ones, k, x.size)) for x, k in zip(arrays, axes, strict=True)
        ]
    return [
        Traced(graph.view(node_of(x.reshape(-1)), shape, lambda *i, axis=axis: [i[axis]]))
        for x, axis in zip(arrays, axes, strict=True)
    ]
