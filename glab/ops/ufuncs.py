"""Gives the functions the methods of NumPy's ufuncs: `outer`, `reduce`, `accumulate`, `at`.

For a function that `t.at` lacks, `at` takes each element through every index, so it costs the size
times the number of indices. Functions that are formulas, such as `exp2` and `cbrt`, have no `at`.

>>> elementwise.maximum.accumulate([1, 3, 2]).tolist(), elementwise.add.outer([1], [2, 3]).tolist()
([1, 3, 3], [[3, 4]])
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from glab.compiler.graph import BOOL
from glab.core import Axes, Operand, Tensor, TensorLike, Traced, handles, node_of
from glab.core.operation import operation
from glab.core.structures import mapped
from glab.errors import GlabTypeError, GlabValueError
from glab.ops import elementwise, reductions, shapes
from glab.ops.creation import arange
from glab.ops.folding import scan
from glab.ops.loops import fori_loop
from glab.ops.manipulation import broadcast_to
from glab.ops.searching import picked

_OUTER = """add subtract multiply divide floor_divide remainder pow maximum minimum hypot atan2
equal not_equal less less_equal greater greater_equal logical_and logical_or logical_xor
bitwise_and bitwise_or bitwise_xor"""
_REDUCE: dict[str, Callable[..., Tensor]] = {
    "add": reductions.sum,
    "multiply": reductions.prod,
    "maximum": reductions.max,
    "minimum": reductions.min,
    "logical_and": reductions.all,
    "logical_or": reductions.any,
}
_AT = {  # those that `t.at` has
    **{name: name for name in ("add", "subtract", "multiply", "divide")},
    "maximum": "max",
    "minimum": "min",
}


def _at(name: str, a: Any, indices: Any, *b: Operand) -> None:
    """Apply in place at these indices, once for each time that an index occurs."""
    if len(b) != getattr(np, name).nin - 1:
        raise GlabValueError(f"{name}.at takes {'no' if b else 'a'} second operand")
    if isinstance(a, np.ndarray):
        given = mapped((indices, *b), lambda x: x.numpy() if isinstance(x, Tensor) else x)
        getattr(np, name).at(a, *given)
        return
    if not isinstance(a, Tensor):
        raise GlabTypeError(f"{name}.at changes a tensor or an array, not {type(a).__name__}")
    handles.check_writable(a)
    with handles.writing:
        if name in _AT:
            new = getattr(a.at[indices], _AT[name])(*b)
        else:
            offsets = arange(a.size, device=a.device).reshape(a.shape)[indices]
            new = _one_by_one(a, offsets, *b, name=name)
        handles.store(a, new)


@operation
def _one_by_one(x: TensorLike, offsets: TensorLike, *operands: TensorLike, name: str) -> Tensor:
    """Where the order matters, each element goes through all the indices, and applies its own."""
    function = getattr(elementwise, name)
    dtype = function(x.ravel()[:0], *(b.ravel()[:0] if b.ndim else b for b in operands)).dtype
    if dtype.kind == "f" and x.dtype.kind != "f":
        raise GlabTypeError(f"{name} gives floats, and the tensor is {x.dtype}; use glab.astype")
    if not offsets.size:
        return x
    listed = [broadcast_to(b, offsets.shape).ravel() if b.ndim else b for b in operands]
    places, own = offsets.ravel(), arange(x.size).reshape(x.shape)

    def apply(i: Tensor, old: Tensor) -> Tensor:
        new = function(old, *(picked(b, i) if b.ndim else b for b in listed))
        return elementwise.where(own == picked(places, i), new.astype(x.dtype), old)

    return fori_loop(0, offsets.size, apply, x)  # type: ignore[no-any-return]


@operation
def _outer(a: TensorLike, b: TensorLike, *, name: str) -> Tensor:
    return getattr(elementwise, name)(a[(..., *[None] * b.ndim)], b)  # type: ignore[no-any-return]


def _reduce(
    name: str, array: Operand, axis: Axes = 0, *, keepdims: bool = False, out: object = None
) -> Tensor:
    return _REDUCE[name](array, axis, keepdims=keepdims, out=out)


@operation
def _accumulate(array: TensorLike, axis: int = 0, *, name: str) -> Tensor:
    if name in ("add", "multiply"):
        return (reductions.cumsum if name == "add" else reductions.cumprod)(array, axis)
    op = {"logical_and": "minimum", "logical_or": "maximum"}.get(name, name)
    source = node_of(array, array.dtype if op == name else BOOL)
    return Traced(scan(op, source, shapes.one_axis(axis, array.ndim)))


for _name in _OUTER.split():
    vars(getattr(elementwise, _name))["outer"] = partial(_outer, name=_name)
for _name in elementwise.__all__:
    if isinstance(getattr(np, _name), np.ufunc):
        vars(getattr(elementwise, _name))["at"] = partial(_at, _name)
for _name in _REDUCE:
    vars(getattr(elementwise, _name)).update(
        reduce=partial(_reduce, _name), accumulate=partial(_accumulate, name=_name)
    )
