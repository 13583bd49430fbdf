"""A tensor's operators and methods, each of which calls the function of the same meaning."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

import glab.array as functions  # they need Tensor, so they are looked up when called
from glab.errors import UnsupportedError
from glab.layout.expr import Expr

if TYPE_CHECKING:
    from glab.array.tensor import Tensor

_OPERANDS = (int, float, np.ndarray, np.generic, list, tuple, Expr, numbers.Number)
_UFUNC_NAMES = {
    "absolute": "abs",
    "conjugate": "conj",
    "invert": "bitwise_invert",
    "left_shift": "bitwise_left_shift",
    "power": "pow",
    "right_shift": "bitwise_right_shift",
    "rint": "round",
}


def _binary(name: str, *, reflected: bool = False) -> Callable[[Any, Any], Tensor]:
    def method(self: Any, other: Any) -> Any:
        if not isinstance(other, Operators) and not isinstance(other, _OPERANDS):
            return NotImplemented
        function = getattr(functions, name)
        return function(other, self) if reflected else function(self, other)

    return method


def _pair(name: str) -> tuple[Callable[[Any, Any], Tensor], Callable[[Any, Any], Tensor]]:
    return _binary(name), _binary(name, reflected=True)


def _method(name: str, *positional: str) -> Callable[..., Tensor]:
    def method(self: Any, *args: Any, out: None = None, **kwargs: Any) -> Any:
        if out is not None:  # numpy.sum(t) calls t.sum(out=None)
            raise UnsupportedError("tensors are immutable, so there is no out=; use the result")
        if kwargs.get("dtype", ...) is None:
            del kwargs["dtype"]
        if "ddof" in kwargs:
            kwargs["correction"] = kwargs.pop("ddof")
        kwargs |= zip(positional, args, strict=False)
        return getattr(functions, name)(self, *args[len(positional) :], **kwargs)

    method.__name__, method.__doc__ = name, f"`glab.{name}` of this tensor."
    return method


class Operators:
    __slots__ = ()
    __add__, __radd__ = _pair("add")
    __sub__, __rsub__ = _pair("subtract")
    __mul__, __rmul__ = _pair("multiply")
    __truediv__, __rtruediv__ = _pair("divide")
    __floordiv__, __rfloordiv__ = _pair("floor_divide")
    __mod__, __rmod__ = _pair("remainder")
    __pow__, __rpow__ = _pair("pow")
    __matmul__, __rmatmul__ = _pair("matmul")
    __and__, __rand__ = _pair("bitwise_and")
    __or__, __ror__ = _pair("bitwise_or")
    __xor__, __rxor__ = _pair("bitwise_xor")
    __lshift__, __rlshift__ = _pair("bitwise_left_shift")
    __rshift__, __rrshift__ = _pair("bitwise_right_shift")
    __lt__, __gt__ = _binary("less"), _binary("greater")
    __le__, __ge__ = _binary("less_equal"), _binary("greater_equal")
    __eq__, __ne__ = _binary("equal"), _binary("not_equal")  # type: ignore[assignment]
    __neg__, __pos__ = _method("negative"), _method("positive")
    __abs__, __invert__ = _method("abs"), _method("bitwise_invert")
    __hash__ = None  # type: ignore[assignment]

    sum, prod, mean = _method("sum", "axis"), _method("prod", "axis"), _method("mean", "axis")
    min, max = _method("min", "axis"), _method("max", "axis")
    var, std = _method("var", "axis"), _method("std", "axis")
    any, all = _method("any", "axis"), _method("all", "axis")
    argmin, argmax = _method("argmin", "axis"), _method("argmax", "axis")
    astype, clip, squeeze = _method("astype"), _method("clip"), _method("squeeze")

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
        name = _UFUNC_NAMES.get(ufunc.__name__, ufunc.__name__.replace("arc", "a"))
        if method != "__call__" or kwargs or name not in functions.__all__:
            raise UnsupportedError(
                f"glab has no shader for this use of numpy.{ufunc.__name__}; "
                "call t.numpy() first to run it on the CPU"
            )
        return getattr(functions, name)(*inputs)
