"""Elementwise functions. NumPy's ufunc of the same name decides the dtypes."""

from __future__ import annotations

import builtins
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from glab.array import dtypes
from glab.array.operation import Operand, operation
from glab.array.shapes import combined
from glab.array.tensor import Tensor
from glab.array.trace import Limit, Traced, cast, current, node_of
from glab.compiler.graph import BOOL, FLOAT16, FLOAT32, INT32, UINT8, Constant, Node, Scalar
from glab.errors import GlabError, GlabTypeError, GlabValueError

_ON_BOOLS = {"add": "bitwise_or", "multiply": "bitwise_and"}
_LOGICAL = {"logical_and": "bitwise_and", "logical_or": "bitwise_or", "logical_xor": "bitwise_xor"}
_COMPARISONS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")
_KEEP_INTEGERS = ("ceil", "floor", "round", "trunc")
_TESTS_OF_INTEGERS = {"isfinite": True, "isinf": False, "isnan": False}


def _constant(value: Any, dtype: np.dtype) -> Node:
    return Constant((), dtype, (), value)


def _resolve(name: str, operands: tuple[Traced, ...]) -> list[np.dtype]:
    """The dtypes of the operands and the result, as NumPy chooses them, narrowed."""
    given = [
        {"i": int, "f": float}.get(x.dtype.kind, x.dtype) if x._weak else x.dtype for x in operands
    ]
    if builtins.all(x._weak for x in operands):
        given = [x.dtype for x in operands]
    try:
        found = getattr(np, name).resolve_dtypes((*given, None))
    except TypeError:
        listed = " and ".join(str(x.dtype) for x in operands)
        raise GlabTypeError(f"{name} does not take {listed}; convert with glab.astype") from None
    return [dtypes.narrow(dtype) for dtype in found]


def _build(name: str, operands: tuple[Traced, ...]) -> Node:
    first = operands[0]
    if name in _COMPARISONS:
        return _compare(name, *operands)
    if name in _LOGICAL:
        return combined(_LOGICAL[name], BOOL, *(node_of(x, BOOL) for x in operands))
    if name == "logical_not" or (name == "bitwise_invert" and first.dtype == BOOL):
        return combined("bitwise_xor", BOOL, node_of(first, BOOL), _constant(1, BOOL))
    if name in ("conj", "real") or (name in _KEEP_INTEGERS and first.dtype.kind != "f"):
        return node_of(first)
    if name == "imag":
        return Constant(first.shape, first.dtype, (), 0)
    if name in _TESTS_OF_INTEGERS and first.dtype.kind != "f":
        return Constant(first.shape, BOOL, (), _TESTS_OF_INTEGERS[name])
    *wanted, dtype = _resolve("rint" if name == "round" else name, operands)
    nodes = [node_of(x, own) for x, own in zip(operands, wanted, strict=True)]
    if name == "positive":
        return nodes[0]
    if name == "square":
        return combined("multiply", dtype, nodes[0], nodes[0])
    if name == "reciprocal":
        exact = dtype if dtype.kind == "f" else FLOAT32
        return cast(combined("divide", exact, _constant(1, exact), cast(nodes[0], exact)), dtype)
    if name == "pow":
        return _power(dtype, *nodes, signed=operands[1].dtype.kind == "i")
    if name == "nextafter" and dtype == FLOAT16:
        name = "nextafter_half"
    return combined(_ON_BOOLS.get(name, name) if dtype == BOOL else name, dtype, *nodes)


def _comparable(x: Traced) -> Traced:
    """A Python int beyond int32 compares with every int32 as an infinity does."""
    if isinstance(x.node, Constant) and not -(2**31) <= x.node.value < 2**31:
        return Traced(_constant(math.inf if x.node.value > 0 else -math.inf, FLOAT32))
    return x


def _compare(name: str, a: Traced, b: Traced) -> Node:
    dtype = dtypes.result_type(a, b)
    if dtype.kind != "f":  # in int32, since `bytes < 300` is a fair question
        a, b = map(_comparable, (a, b))
        if FLOAT32 not in (a.dtype, b.dtype):
            return combined(name, BOOL, node_of(a, INT32), node_of(b, INT32))
        dtype = FLOAT32
    for whole, other, sign in ((a, b, 1), (b, a, -1)):
        if whole.dtype == INT32 and not whole._weak:  # float32 would round it
            gap = combined("difference", FLOAT32, whole.node, node_of(other, FLOAT32))
            return combined(name, BOOL, *[gap, _constant(0, FLOAT32)][::sign])
    return combined(name, BOOL, node_of(a, dtype), node_of(b, dtype))


def _power(dtype: np.dtype, base: Node, exponent: Node, *, signed: bool) -> Node:
    def error(*_: Any) -> GlabError:
        return GlabValueError("an integer to a negative power is no integer; use a float base")

    if dtype.kind == "i" and signed:
        require_within(exponent, 0, 2**31 - 1, error)
    if isinstance(exponent, Constant) and not exponent.shape:
        if exponent.value == 2:
            return combined("multiply", dtype, base, base)
        if exponent.value == 0.5:  # as NumPy does
            return combined("sqrt", dtype, base)
    return combined("pow", dtype, base, exponent)


def require_within(node: Node, low: Any, high: Any, error: Callable[..., GlabError]) -> None:
    """Have the program raise `error` if an int32 value is outside `low..high`.

    A shader cannot raise, so values that come from a texture cost an extra reduction.
    """
    trace = current()
    if not isinstance(high, int):  # an effect, which runs with no kernel to raise in
        return
    known = node.value if isinstance(node, Constant) else getattr(node, "known", None)
    if known is not None:
        for value in np.ravel(known)[(np.ravel(known) < low) | (np.ravel(known) > high)][:1]:
            raise error(value)
    elif isinstance(node, Scalar):
        trace.limits.append(Limit(node.position, low, high, error))
    else:
        values = Traced(node)
        trace.checks.append((node_of(((values < low) | (values > high)).any()), error))


def _function(name: str, arity: int, meaning: str) -> Callable[..., Tensor]:
    def finish(*operands: Any) -> Tensor:
        return Traced(_build(name, operands), weak=builtins.all(x._weak for x in operands))

    def unary(x: Operand, /) -> Tensor:
        return finish(x)

    def binary(x1: Operand, x2: Operand, /) -> Tensor:
        return finish(x1, x2)

    function: Any = unary if arity == 1 else binary
    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"{meaning}, element by element, as `numpy.{name}`."
    return operation(arity)(function)


abs = _function("abs", 1, "The magnitude")
acos = _function("acos", 1, "The inverse cosine")
acosh = _function("acosh", 1, "The inverse hyperbolic cosine")
add = _function("add", 2, "`x1 + x2`")
asin = _function("asin", 1, "The inverse sine")
asinh = _function("asinh", 1, "The inverse hyperbolic sine")
atan = _function("atan", 1, "The inverse tangent")
atan2 = _function("atan2", 2, "The angle of the point `(x2, x1)`")
atanh = _function("atanh", 1, "The inverse hyperbolic tangent")
bitwise_and = _function("bitwise_and", 2, "`x1 & x2`")
bitwise_invert = _function("bitwise_invert", 1, "`~x`")
bitwise_left_shift = _function("bitwise_left_shift", 2, "`x1 << x2`")
bitwise_or = _function("bitwise_or", 2, "`x1 | x2`")
bitwise_right_shift = _function("bitwise_right_shift", 2, "`x1 >> x2`")
bitwise_xor = _function("bitwise_xor", 2, "`x1 ^ x2`")
ceil = _function("ceil", 1, "`x` rounded up")
conj = _function("conj", 1, "`x` itself, since tensors are real")
copysign = _function("copysign", 2, "The magnitude of `x1` with the sign of `x2`")
cos = _function("cos", 1, "The cosine")
cosh = _function("cosh", 1, "The hyperbolic cosine")
divide = _function("divide", 2, "`x1 / x2`")
equal = _function("equal", 2, "`x1 == x2`")
exp = _function("exp", 1, "`e ** x`")
expm1 = _function("expm1", 1, "`exp(x) - 1`, accurate near 0")
floor = _function("floor", 1, "`x` rounded down")
floor_divide = _function("floor_divide", 2, "`x1 // x2`")
greater = _function("greater", 2, "`x1 > x2`")
greater_equal = _function("greater_equal", 2, "`x1 >= x2`")
hypot = _function("hypot", 2, "`sqrt(x1 ** 2 + x2 ** 2)` without overflow")
imag = _function("imag", 1, "Zero, since tensors are real")
isfinite = _function("isfinite", 1, "Whether `x` is neither infinite nor NaN")
isinf = _function("isinf", 1, "Whether `x` is infinite")
isnan = _function("isnan", 1, "Whether `x` is NaN")
less = _function("less", 2, "`x1 < x2`")
less_equal = _function("less_equal", 2, "`x1 <= x2`")
log = _function("log", 1, "The natural logarithm")
log1p = _function("log1p", 1, "`log(1 + x)`, accurate near 0")
log2 = _function("log2", 1, "The logarithm to base 2")
log10 = _function("log10", 1, "The logarithm to base 10")
logaddexp = _function("logaddexp", 2, "`log(exp(x1) + exp(x2))` without overflow")
logical_and = _function("logical_and", 2, "Whether both are non-zero")
logical_not = _function("logical_not", 1, "Whether `x` is zero")
logical_or = _function("logical_or", 2, "Whether either is non-zero")
logical_xor = _function("logical_xor", 2, "Whether exactly one is non-zero")
maximum = _function("maximum", 2, "The larger, or NaN if either is")
minimum = _function("minimum", 2, "The smaller, or NaN if either is")
multiply = _function("multiply", 2, "`x1 * x2`")
negative = _function("negative", 1, "`-x`")
nextafter = _function("nextafter", 2, "The next float after `x1` towards `x2`")
not_equal = _function("not_equal", 2, "`x1 != x2`")
positive = _function("positive", 1, "`+x`")
pow = _function("pow", 2, "`x1 ** x2`")
real = _function("real", 1, "`x` itself, since tensors are real")
reciprocal = _function("reciprocal", 1, "`1 / x` in the dtype of `x`")
remainder = _function("remainder", 2, "`x1 % x2`, with the sign of `x2`")
round = _function("round", 1, "The nearest integer, ties to even")
sign = _function("sign", 1, "-1, 0 or 1")
signbit = _function("signbit", 1, "Whether the sign bit is set")
sin = _function("sin", 1, "The sine")
sinh = _function("sinh", 1, "The hyperbolic sine")
sqrt = _function("sqrt", 1, "The square root")
square = _function("square", 1, "`x * x`")
subtract = _function("subtract", 2, "`x1 - x2`")
tan = _function("tan", 1, "The tangent")
tanh = _function("tanh", 1, "The hyperbolic tangent")
trunc = _function("trunc", 1, "`x` rounded towards 0")


@operation(3)
def where(condition: Operand, x1: Operand, x2: Operand, /) -> Tensor:
    """`x1` where `condition` is non-zero, and `x2` elsewhere.

    >>> where([True, False], [1, 2], 0).tolist()
    [1, 0]
    """
    dtype = dtypes.result_type(x1, x2)
    choices = node_of(x1, dtype), node_of(x2, dtype)
    return Traced(combined("where", dtype, node_of(condition, BOOL), *choices))


def clip(x: Operand, /, min: Operand = None, max: Operand = None) -> Tensor:
    """`x` limited to `min..max`. Either limit may be left out.

    >>> clip([-1.0, 0.5, 3.0], 0, 1).tolist()
    [0.0, 0.5, 1.0]
    """
    limits = {name: v for name, v in (("maximum", min), ("minimum", max)) if v is not None}
    return _clip(x, *limits.values(), steps=tuple(limits))


@operation(None)
def _clip(x: Any, *limits: Any, steps: tuple[str, ...]) -> Tensor:
    dtype = dtypes.result_type(x, *limits)
    exact = dtype if dtype.kind == "f" else INT32  # a limit may lie beyond uint8
    node = node_of(x, exact)
    for op, limit in zip(steps, limits, strict=True):
        value = getattr(limit.node, "value", 0)
        if exact == INT32 and (value > 2**31 - 1 if op == "minimum" else value < -(2**31)):
            continue
        if dtype == UINT8 and limit._weak:  # it may be beyond the range only on its own side
            ends = (-(2**31), 255) if op == "maximum" else (0, 2**31 - 1)
            require_within(limit.node, *ends, partial(dtypes.overflow, dtype))
        node = combined(op, exact, node, node_of(limit, exact))
    return Traced(cast(node, dtype))


@operation()
def _astype(x: Any, dtype: np.dtype) -> Tensor:
    return Traced(node_of(x, dtype))


def astype(x: Operand, dtype: Any, /, *, copy: bool = True, device: Any = None) -> Tensor:
    """`x` converted to `dtype`. Floats are cut towards 0, and integers wrap into uint8.

    >>> astype([-1.7, 2.9], "int32").tolist()
    [-1, 2]
    """
    wanted = dtypes.requested(dtype)
    done = isinstance(x, Tensor) and x.dtype == wanted and not (copy or isinstance(x, Traced))
    result: Tensor = x if done else _astype(x, wanted)
    return result if device is None else result.to_device(device)
