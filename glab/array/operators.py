"""A tensor's operators and methods, each of which calls the function of the same meaning."""

from __future__ import annotations

import numbers
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

import glab.array as functions  # they need Tensor, so they are looked up when called
from glab.array import spellings
from glab.errors import UnsupportedError
from glab.layout.expr import Expr

if TYPE_CHECKING:
    from glab.array.tensor import Tensor

_OPERANDS = (int, float, np.ndarray, np.generic, list, tuple, Expr, numbers.Number)


def _binary(
    name: str, python: Callable[[Any, Any], Any], *, reflected: bool = False
) -> Callable[[Any, Any], Tensor]:
    def method(self: Any, other: Any) -> Any:
        if not isinstance(other, Operators) and not isinstance(other, _OPERANDS):
            return NotImplemented
        return self._operate(name, python, *((other, self) if reflected else (self, other)))

    return method


def _pair(name: str, python: Callable[[Any, Any], Any]) -> tuple[Callable[[Any, Any], Tensor], ...]:
    return _binary(name, python), _binary(name, python, reflected=True)


def _unary(name: str, python: Callable[[Any], Any]) -> Callable[[Any], Tensor]:
    return lambda self: self._operate(name, python, self)


def _invert(value: int) -> int:
    return not value if isinstance(value, bool) else ~value  # so that masks combine as in NumPy


def _method(name: str) -> Callable[..., Tensor]:
    def method(self: Any, *args: Any, **kwargs: Any) -> Any:
        # numpy.var(t) calls t.var(dtype=None, out=None, ddof=0).
        given = {key: value for key, value in kwargs.items() if value is not None}
        if "ddof" in given:
            given["correction"] = given.pop("ddof")
        if name in ("mean", "var", "std") and "dtype" in given:
            self = self.astype(given.pop("dtype"))
        return getattr(functions, name)(self, *args, **given)

    method.__name__, method.__doc__ = name, f"`glab.{name}` of this tensor."
    return method


class Operators:
    __slots__ = ()
    __add__, __radd__ = _pair("add", operator.add)
    __sub__, __rsub__ = _pair("subtract", operator.sub)
    __mul__, __rmul__ = _pair("multiply", operator.mul)
    __truediv__, __rtruediv__ = _pair("divide", operator.truediv)
    __floordiv__, __rfloordiv__ = _pair("floor_divide", operator.floordiv)
    __mod__, __rmod__ = _pair("remainder", operator.mod)
    __pow__, __rpow__ = _pair("pow", operator.pow)
    __matmul__, __rmatmul__ = _pair("matmul", operator.matmul)
    __and__, __rand__ = _pair("bitwise_and", operator.and_)
    __or__, __ror__ = _pair("bitwise_or", operator.or_)
    __xor__, __rxor__ = _pair("bitwise_xor", operator.xor)
    __lshift__, __rlshift__ = _pair("bitwise_left_shift", operator.lshift)
    __rshift__, __rrshift__ = _pair("bitwise_right_shift", operator.rshift)
    __lt__, __gt__ = _binary("less", operator.lt), _binary("greater", operator.gt)
    __le__, __ge__ = _binary("less_equal", operator.le), _binary("greater_equal", operator.ge)
    __eq__ = _binary("equal", operator.eq)  # type: ignore[assignment]
    __ne__ = _binary("not_equal", operator.ne)  # type: ignore[assignment]
    __neg__, __pos__ = _unary("negative", operator.neg), _unary("positive", operator.pos)
    __abs__, __invert__ = _unary("abs", operator.abs), _unary("bitwise_invert", _invert)
    __hash__ = None  # type: ignore[assignment]

    sum, prod, mean = _method("sum"), _method("prod"), _method("mean")
    min, max = _method("min"), _method("max")
    var, std = _method("var"), _method("std")
    any, all = _method("any"), _method("all")
    argmin, argmax = _method("argmin"), _method("argmax")
    astype, clip, squeeze = _method("astype"), _method("clip"), _method("squeeze")

    def _operate(self, name: str, python: Callable[..., Any], *operands: Any) -> Any:
        return getattr(functions, name)(*operands)

    def reshape(self: Any, *shape: Any, order: str = "C") -> Tensor:
        """`glab.reshape` of this tensor; the shape may be one tuple or several integers."""
        if order != "C":
            raise UnsupportedError("only row-major reshapes exist; transpose before and after")
        return functions.reshape(self, shape[0] if len(shape) == 1 else shape)

    def transpose(self: Any, *axes: Any) -> Tensor:
        """`glab.permute_dims` of this tensor; with no axes, they are reversed."""
        order = axes[0] if len(axes) == 1 else axes or None
        return functions.permute_dims(self, range(self.ndim)[::-1] if order is None else order)

    def ravel(self: Any) -> Tensor:
        """The elements as a vector, in row-major order."""
        return functions.reshape(self, -1)

    flatten = ravel

    def __rdivmod__(self: Any, other: Any) -> tuple[Tensor, Tensor]:
        return other // self, other % self

    def __divmod__(self: Any, other: Any) -> tuple[Tensor, Tensor]:
        return self // other, self % other

    @property
    def T(self) -> Tensor:  # noqa: N802
        return self.transpose()

    @property
    def mT(self: Any) -> Tensor:  # noqa: N802
        return functions.matrix_transpose(self)

    def __getitem__(self: Any, key: Any) -> Tensor:
        return functions.indexing.get_item(self, key)

    def __setitem__(self, key: Any, value: Any) -> NoReturn:
        raise UnsupportedError(
            "tensors are immutable, so glab leaves out mutation; build a new one with "
            "glab.where, glab.concat or glab.pad"
        )

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        """`array + tensor` and `numpy.sin(tensor)` run on the GPU too."""
        name = spellings.function_for(ufunc.__name__)
        if method != "__call__" or kwargs or name is None:
            raise UnsupportedError(
                f"glab has no shader for this use of numpy.{ufunc.__name__}; "
                "call t.numpy() first to run it on the CPU"
            )
        return getattr(functions, name)(*inputs)

    if not TYPE_CHECKING:  # or every attribute would pass the type checker

        def __getattr__(self, name: str) -> NoReturn:
            raise spellings.missing("a tensor", name)
