"""Elementwise functions. NumPy's ufunc of the same name decides the dtypes."""

from __future__ import annotations

import builtins
import math
from collections.abc import Callable
from functools import partial, wraps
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
# How to round a float on the left, and on the right, so that it compares with ints as it did.
_COMPARISONS: dict[str, tuple[Callable[[float], Any], ...]] = {
    **dict.fromkeys(("less", "greater_equal"), (math.floor, math.ceil)),
    **dict.fromkeys(("greater", "less_equal"), (math.ceil, math.floor)),
    **dict.fromkeys(("equal", "not_equal"), (lambda v: math.nan if v % 1 else int(v),) * 2),
}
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
    zero = _constant(0, FLOAT32)
    if a.dtype == INT32 and not a._weak:  # float32 would round it
        return combined(
            name, BOOL, combined("difference", FLOAT32, a.node, node_of(b, FLOAT32)), zero
        )
    if b.dtype == INT32 and not b._weak:
        return combined(
            name, BOOL, zero, combined("difference", FLOAT32, b.node, node_of(a, FLOAT32))
        )
    return combined(name, BOOL, node_of(a, dtype), node_of(b, dtype))


def _power(dtype: np.dtype, base: Node, exponent: Node, *, signed: bool) -> Node:
    def error(*_: Any) -> GlabError:
        return GlabValueError("an integer to a negative power is no integer; use a float base")

    if dtype.kind == "i" and signed:
        require_within(exponent, 0, 2**31 - 1, error)
    power = combined("pow", dtype, base, exponent)
    if exponent.shape:
        return power
    if isinstance(exponent, Constant) and exponent.value == 2:
        return combined("multiply", dtype, base, base)
    if dtype.kind != "f":
        return power
    root = combined("sqrt", dtype, base)  # NumPy's `x ** 0.5`, which differs from C's at -inf
    if isinstance(exponent, Constant):
        return root if exponent.value == 0.5 else power
    return combined("where", dtype, node_of(Traced(exponent) == 0.5), root, power)


def check_within(values: Any, low: int, high: int, error: Callable[..., GlabError]) -> None:
    flat = np.ravel(values)
    outside = flat[(flat < low) | (flat > high)]
    if outside.size:
        raise error(outside[0])


def require_within(node: Node, low: Any, high: Any, error: Callable[..., GlabError]) -> None:
    """Have the program raise `error` if an int32 value is outside `low..high`.

    A shader cannot raise, so values that come from a texture cost an extra reduction.
    """
    trace = current()
    if not isinstance(high, int):  # an effect, which runs with no kernel to raise in
        return
    known = node.value if isinstance(node, Constant) else getattr(node, "known", None)
    if known is not None:
        check_within(known, low, high, error)
    elif isinstance(node, Scalar):
        trace.limits.append(Limit(node.position, low, high, error))
    else:
        values = Traced(node)
        trace.checks.append((node_of(((values < low) | (values > high)).any()), error))


def _function(name: str, meaning: str, example: str, result: str) -> Callable[..., Tensor]:
    arity = example.count(",") + 1

    def unary(x: Operand, /) -> Tensor:
        return Traced(_build(name, (x,)))

    def binary(x1: Operand, x2: Operand, /) -> Tensor:
        return Traced(_build(name, (x1, x2)))

    function: Any = unary if arity == 1 else binary
    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"{meaning}, element by element, as `numpy.{name}`.\n\n"
    call = f"{name}({example}).item()"
    shown = call if result in ("True", "False") else f'print(format({call}, ".4g"))'
    function.__doc__ += f">>> {shown}\n{result}\n"
    wrapped = operation(arity)(function)
    return _exact_for_integers(wrapped) if name in _COMPARISONS else wrapped


def _exact_for_integers(compare: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """A Python float that meets an integer tensor is rounded to an int, and not to float32."""
    left, right = _COMPARISONS[compare.__name__]

    def rounded(value: Any, other: Any, to_int: Callable[[float], Any]) -> Any:
        number = value[()] if isinstance(value, np.ndarray) else value  # a ufunc wraps its scalars
        if isinstance(number, float) and isinstance(other, Tensor) and other.dtype.kind != "f":
            return to_int(number) if math.isfinite(number) else value
        return value

    @wraps(compare)
    def exact(x1: Operand, x2: Operand, /) -> Tensor:
        return compare(rounded(x1, x2, left), rounded(x2, x1, right))

    return exact


abs = _function("abs", "The magnitude", "-2.5", "2.5")
acos = _function("acos", "The inverse cosine", "0.0", "1.571")
acosh = _function("acosh", "The inverse hyperbolic cosine", "2.0", "1.317")
add = _function("add", "`x1 + x2`", "3, 2", "5")
asin = _function("asin", "The inverse sine", "1.0", "1.571")
asinh = _function("asinh", "The inverse hyperbolic sine", "1.0", "0.8814")
atan = _function("atan", "The inverse tangent", "1.0", "0.7854")
atan2 = _function("atan2", "The angle of the point `(x2, x1)`", "1.0, -1.0", "2.356")
atanh = _function("atanh", "The inverse hyperbolic tangent", "0.5", "0.5493")
bitwise_and = _function("bitwise_and", "`x1 & x2`", "6, 3", "2")
bitwise_invert = _function("bitwise_invert", "`~x`", "5", "-6")
bitwise_left_shift = _function("bitwise_left_shift", "`x1 << x2`", "3, 2", "12")
bitwise_or = _function("bitwise_or", "`x1 | x2`", "6, 3", "7")
bitwise_right_shift = _function("bitwise_right_shift", "`x1 >> x2`", "-7, 1", "-4")
bitwise_xor = _function("bitwise_xor", "`x1 ^ x2`", "6, 3", "5")
ceil = _function("ceil", "`x` rounded up", "1.2", "2")
conj = _function("conj", "`x` itself, since tensors are real", "3", "3")
copysign = _function("copysign", "The magnitude of `x1` with the sign of `x2`", "3.0, -0.0", "-3")
cos = _function("cos", "The cosine", "1.0", "0.5403")
cosh = _function("cosh", "The hyperbolic cosine", "1.0", "1.543")
divide = _function("divide", "`x1 / x2`", "3, 2", "1.5")
equal = _function("equal", "`x1 == x2`", "3, 2", "False")
exp = _function("exp", "`e ** x`", "1.0", "2.718")
expm1 = _function("expm1", "`exp(x) - 1`, accurate near 0", "1e-9", "1e-09")
floor = _function("floor", "`x` rounded down", "-1.2", "-2")
floor_divide = _function("floor_divide", "`x1 // x2`", "-7, 2", "-4")
greater = _function("greater", "`x1 > x2`", "3, 2", "True")
greater_equal = _function("greater_equal", "`x1 >= x2`", "3, 2", "True")
hypot = _function("hypot", "`sqrt(x1 ** 2 + x2 ** 2)` without overflow", "3e30, 4e30", "5e+30")
imag = _function("imag", "Zero, since tensors are real", "3", "0")
isfinite = _function("isfinite", "Whether `x` is neither infinite nor NaN", "1.0", "True")
isinf = _function("isinf", "Whether `x` is infinite", "math.inf", "True")
isnan = _function("isnan", "Whether `x` is NaN", "math.nan", "True")
less = _function("less", "`x1 < x2`", "3, 2", "False")
less_equal = _function("less_equal", "`x1 <= x2`", "3, 2", "False")
log = _function("log", "The natural logarithm", "10.0", "2.303")
log1p = _function("log1p", "`log(1 + x)`, accurate near 0", "1e-9", "1e-09")
log2 = _function("log2", "The logarithm to base 2", "8.0", "3")
log10 = _function("log10", "The logarithm to base 10", "1000.0", "3")
logaddexp = _function(
    "logaddexp", "`log(exp(x1) + exp(x2))` without overflow", "100.0, 100.0", "100.7"
)
logical_and = _function("logical_and", "Whether both are non-zero", "2, 0", "False")
logical_not = _function("logical_not", "Whether `x` is zero", "0", "True")
logical_or = _function("logical_or", "Whether either is non-zero", "2, 0", "True")
logical_xor = _function("logical_xor", "Whether exactly one is non-zero", "2, 0", "True")
maximum = _function("maximum", "The larger, or NaN if either is", "3, 2", "3")
minimum = _function("minimum", "The smaller, or NaN if either is", "3, 2", "2")
multiply = _function("multiply", "`x1 * x2`", "3, 2", "6")
negative = _function("negative", "`-x`", "3", "-3")
nextafter = _function(
    "nextafter", "The next float after `x1` towards `x2`", "math.inf, 0.0", "3.403e+38"
)
not_equal = _function("not_equal", "`x1 != x2`", "3, 2", "True")
positive = _function("positive", "`+x`", "3", "3")
pow = _function("pow", "`x1 ** x2`", "-2.0, 3", "-8")
real = _function("real", "`x` itself, since tensors are real", "3", "3")
reciprocal = _function("reciprocal", "`1 / x` in the dtype of `x`", "4.0", "0.25")
remainder = _function("remainder", "`x1 % x2`, with the sign of `x2`", "-7, 3", "2")
round = _function("round", "The nearest integer, ties to even", "2.5", "2")
sign = _function("sign", "-1, 0 or 1", "-4.0", "-1")
signbit = _function("signbit", "Whether the sign bit is set", "-0.0", "True")
sin = _function("sin", "The sine", "1.0", "0.8415")
sinh = _function("sinh", "The hyperbolic sine", "1.0", "1.175")
sqrt = _function("sqrt", "The square root", "9.0", "3")
square = _function("square", "`x * x`", "3", "9")
subtract = _function("subtract", "`x1 - x2`", "3, 2", "1")
tan = _function("tan", "The tangent", "1.0", "1.557")
tanh = _function("tanh", "The hyperbolic tangent", "1000.0", "1")
trunc = _function("trunc", "`x` rounded towards 0", "-1.7", "-1")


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
    if isinstance(x, np.ndarray) and dtypes.narrow(x.dtype) != x.dtype:  # narrow it only once
        x = x.astype(wanted) if wanted == UINT8 else dtypes.exactly(x, wanted)
    done = isinstance(x, Tensor) and x.dtype == wanted and not (copy or isinstance(x, Traced))
    result: Tensor = x if done else _astype(x, wanted)
    return result if device is None else result.to_device(device)
