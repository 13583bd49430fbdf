"""Elementwise functions. NumPy's ufunc of the same name decides the dtypes."""

from __future__ import annotations

import builtins
import math
from collections.abc import Callable
from functools import partial, wraps
from typing import Any

import numpy as np

from glab.compiler import graph
from glab.compiler.graph import (
    BOOL,
    CHECKED,
    FLOAT16,
    FLOAT32,
    INT32,
    UINT8,
    Constant,
    Node,
    integers,
    intervals,
    is_checked,
    same_dtype,
)
from glab.compiler.graph.intervals import INT32_RANGE
from glab.core import (
    DType,
    Operand,
    Tensor,
    TensorLike,
    Traced,
    cast,
    dtypes,
    labels,
    node_of,
    overflows,
)
from glab.core.destinations import with_out
from glab.core.methods import method
from glab.core.operation import first_within, operation
from glab.errors import GlabError, GlabOverflowError, GlabTypeError, GlabValueError
from glab.gl import Device
from glab.layout import Layout
from glab.ops.checks import require_within
from glab.ops.shapes import combined, integer
from glab.ops.views import own_inverse

__all__ = [
    "abs", "acos", "acosh", "add", "asin", "asinh", "astype", "atan", "atan2", "atanh",
    "bitwise_and", "bitwise_invert", "bitwise_left_shift", "bitwise_or", "bitwise_right_shift",
    "bitwise_xor", "ceil", "clip", "conj", "copysign", "cos", "cosh", "divide", "equal", "exp",
    "expm1", "floor", "floor_divide", "greater", "greater_equal", "hypot", "imag", "isfinite",
    "isinf", "isnan", "less", "less_equal", "log", "log10", "log1p", "log2", "logaddexp",
    "logical_and", "logical_not", "logical_or", "logical_xor", "maximum", "minimum", "multiply",
    "negative", "nextafter", "not_equal", "positive", "pow", "real", "reciprocal", "remainder",
    "round", "sign", "signbit", "sin", "sinh", "sqrt", "square", "subtract", "tan", "tanh", "trunc",
    "rint",
]  # fmt: skip

Binary = Callable[[Operand, Operand], Tensor]
_ON_BOOLS = {"add": "bitwise_or", "multiply": "bitwise_and"}
_LOGICAL = {"logical_and": "bitwise_and", "logical_or": "bitwise_or", "logical_xor": "bitwise_xor"}
# How to round a float on the left, and on the right, so that it compares with ints as it did.
_COMPARISONS: dict[str, tuple[Callable[[float], float], ...]] = {
    **dict.fromkeys(("less", "greater_equal"), (math.floor, math.ceil)),
    **dict.fromkeys(("greater", "less_equal"), (math.ceil, math.floor)),
    **dict.fromkeys(("equal", "not_equal"), (lambda v: math.nan if v % 1 else int(v),) * 2),
}
_KEEP_INTEGERS = ("ceil", "floor", "round", "trunc")
_TESTS_OF_INTEGERS = {"isfinite": True, "isinf": False, "isnan": False}


def _constant(value: float, dtype: np.dtype) -> Node:
    return Constant((), dtype, (), value)


def ufunc_dtypes(name: str, operands: tuple[Traced, ...]) -> list[np.dtype]:
    """The dtypes of the operands and the result, as NumPy chooses them, narrowed."""
    given = [
        {"i": int, "f": float}.get(x.dtype.kind, x.dtype) if x._weak else dtypes.in_numpy(x.dtype)
        for x in operands
    ]
    # Here an int would take NumPy's default, which has only 32 bits in a browser.
    if builtins.all(x._weak or x.dtype.kind == "b" for x in operands):
        given = [dtypes.in_numpy(x.dtype) for x in operands]
    try:
        found = getattr(np, name).resolve_dtypes((*given, None))
    except TypeError:
        listed = " and ".join(str(x.dtype) for x in operands)
        raise GlabTypeError(f"{name} does not take {listed}; convert with glab.astype") from None
    return [dtypes.narrow(dtype) for dtype in found]


def _operand(x: Traced, dtype: np.dtype) -> Node:
    """In checked arithmetic a Python int may have 64 bits, as a hash's multipliers and masks do."""
    if is_checked(dtype) and isinstance(x.node, Constant) and x.dtype.kind == "i":
        dtypes.check_fits(x.node.value, x.node.value, dtypes.in_numpy(dtype))
        return cast(x.node, dtype)
    return node_of(x, dtype)


def _rounds_as_float(x: Traced) -> bool:
    """Whether `x` may hold integers that float32 would round, so that they are subtracted first."""
    if x.dtype != INT32 or x._weak:
        return False
    return not intervals.within(integers.bounds(x.node), (-(2**24), 2**24))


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
    *wanted, dtype = ufunc_dtypes("rint" if name == "round" else name, operands)
    name = "round" if name == "rint" else name
    nodes = [_operand(x, own) for x, own in zip(operands, wanted, strict=True)]
    if name == "positive":
        return nodes[0]
    if name == "subtract" and dtype == FLOAT32 and any(map(_rounds_as_float, operands)):
        parts = (node_of(x, None if _rounds_as_float(x) else dtype) for x in operands)
        return combined("gap", dtype, *parts)
    if name == "square":
        return combined("multiply", dtype, nodes[0], nodes[0])
    if name == "reciprocal":
        exact = dtype if dtype.kind == "f" else FLOAT32
        return cast(combined("divide", exact, _constant(1, exact), cast(nodes[0], exact)), dtype)
    if name == "pow":
        return _power(dtype, *nodes, signed=operands[1].dtype.kind == "i")
    by = nodes[-1].value if dtype == INT32 and isinstance(nodes[-1], Constant) else 0
    if name == "remainder" and by >= 2**31 and by.bit_count() == 1:  # so 32 bits may be enough
        return combined("bitwise_and", dtype, nodes[0], _constant(by - 1, dtype))
    if name == "nextafter" and dtype == FLOAT16:
        name = "nextafter_half"
    return combined(_ON_BOOLS.get(name, name) if dtype == BOOL else name, dtype, *nodes)


def _comparable(x: Traced) -> Traced:
    """A Python int beyond int64 compares with every integer as an infinity does."""
    if isinstance(x.node, Constant) and not -(2**63) <= x.node.value < 2**63:
        return Traced(_constant(math.inf if x.node.value > 0 else -math.inf, FLOAT32))
    return x


def _compare(name: str, a: Traced, b: Traced) -> Node:
    dtype = dtypes.result_type(a, b)
    if dtype.kind != "f":  # in int32, since `bytes < 300` is a fair question
        a, b = map(_comparable, (a, b))
        if FLOAT32 not in (a.dtype, b.dtype):
            return combined(name, BOOL, _operand(a, CHECKED), _operand(b, CHECKED))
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
    def error(*_: object) -> GlabError:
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


def within_32_bits(x: Tensor) -> Tensor:
    """Integers as int32, for an op that takes no more. The program raises if one is larger."""
    if is_checked(x.dtype) and not intervals.within(integers.bounds(node_of(x)), INT32_RANGE):
        origin = graph.origin.get()  # a lone op has none, since its program serves every line

        def error(*_: object) -> GlabError:
            return GlabOverflowError(overflows.message(origin if origin.place else labels.origin()))

        require_within(node_of(x), *INT32_RANGE, error)
    return astype(x, INT32)


def _named(
    function: Callable[..., Tensor], name: str, meaning: str, example: str, result: str
) -> None:
    call = f"{name}({example}).item()"
    shown = call if result in ("True", "False") else f'print(format({call}, ".4g"))'
    function.__name__ = function.__qualname__ = name
    function.__doc__ = (
        f"{meaning}, element by element, as `numpy.{name}`.\n\n>>> {shown}\n{result}\n"
    )


def _unary(name: str, *docs: str) -> Callable[[Operand], Tensor]:
    def function(x: TensorLike, /) -> Tensor:
        return Traced(_build(name, (x,)))

    _named(function, name, *docs)
    return operation(function)


def _binary(name: str, *docs: str) -> Binary:
    def function(x1: TensorLike, x2: TensorLike, /) -> Tensor:
        return Traced(_build(name, (x1, x2)))

    _named(function, name, *docs)
    op = operation(function)
    if name == "subtract":
        return _in_two_parts(op)
    return _exact_for_integers(op) if name in _COMPARISONS else op


def _in_two_parts(subtract: Any) -> Binary:
    """A large Python float that meets an integer tensor is its float32, and then the rest of it."""

    def rest(value: object, other: object) -> float:
        if isinstance(value, float) and 2**24 < builtins.abs(value) < 2**32:
            whole = isinstance(other, Tensor) and other.dtype.kind == "i" and not other._weak
            return float(value) - float(np.float32(value)) if whole else 0
        return 0

    @with_out
    @wraps(subtract)
    def exact(x1: Operand, x2: Operand, /, *out: Tensor) -> Tensor:
        if left := rest(x2, x1) or -rest(x1, x2):
            x1, x2 = subtract(x1, x2), left
        return subtract(x1, x2, *out)  # type: ignore[no-any-return]

    return exact


def _exact_for_integers(compare: Binary) -> Binary:
    """A Python float that meets an integer tensor is rounded to an int, and not to float32."""
    left, right = _COMPARISONS[compare.__name__]

    def rounded(value: Operand, other: Operand, to_int: Callable[[float], float]) -> Operand:
        number = value[()] if isinstance(value, np.ndarray) else value  # a ufunc wraps its scalars
        if isinstance(number, float) and isinstance(other, Tensor) and other.dtype.kind != "f":
            return to_int(number) if math.isfinite(number) else value
        return value

    @with_out
    @wraps(compare)
    def exact(x1: Operand, x2: Operand, /, *out: Tensor) -> Tensor:
        return compare(rounded(x1, x2, left), rounded(x2, x1, right), *out)

    return exact


abs = _unary("abs", "The magnitude", "-2.5", "2.5")
acos = _unary("acos", "The inverse cosine", "0.0", "1.571")
acosh = _unary("acosh", "The inverse hyperbolic cosine", "2.0", "1.317")
add = _binary("add", "`x1 + x2`", "3, 2", "5")
asin = _unary("asin", "The inverse sine", "1.0", "1.571")
asinh = _unary("asinh", "The inverse hyperbolic sine", "1.0", "0.8814")
atan = _unary("atan", "The inverse tangent", "1.0", "0.7854")
atan2 = _binary("atan2", "The angle of the point `(x2, x1)`", "1.0, -1.0", "2.356")
atanh = _unary("atanh", "The inverse hyperbolic tangent", "0.5", "0.5493")
bitwise_and = _binary("bitwise_and", "`x1 & x2`", "6, 3", "2")
bitwise_invert = _unary("bitwise_invert", "`~x`", "5", "-6")
bitwise_left_shift = _binary("bitwise_left_shift", "`x1 << x2`", "3, 2", "12")
bitwise_or = _binary("bitwise_or", "`x1 | x2`", "6, 3", "7")
bitwise_right_shift = _binary("bitwise_right_shift", "`x1 >> x2`", "-7, 1", "-4")
bitwise_xor = _binary("bitwise_xor", "`x1 ^ x2`", "6, 3", "5")
ceil = _unary("ceil", "`x` rounded up", "1.2", "2")
conj = _unary("conj", "`x` itself, since tensors are real", "3", "3")
copysign = _binary("copysign", "The magnitude of `x1` with the sign of `x2`", "3.0, -0.0", "-3")
cos = _unary("cos", "The cosine", "1.0", "0.5403")
cosh = _unary("cosh", "The hyperbolic cosine", "1.0", "1.543")
divide = _binary("divide", "`x1 / x2`", "3, 2", "1.5")
equal = _binary("equal", "`x1 == x2`", "3, 2", "False")
exp = _unary("exp", "`e ** x`", "1.0", "2.718")
expm1 = _unary("expm1", "`exp(x) - 1`, accurate near 0", "1e-9", "1e-09")
floor = _unary("floor", "`x` rounded down", "-1.2", "-2")
floor_divide = _binary("floor_divide", "`x1 // x2`", "-7, 2", "-4")
greater = _binary("greater", "`x1 > x2`", "3, 2", "True")
greater_equal = _binary("greater_equal", "`x1 >= x2`", "3, 2", "True")
hypot = _binary("hypot", "`sqrt(x1 ** 2 + x2 ** 2)` without overflow", "3e30, 4e30", "5e+30")
imag = _unary("imag", "Zero, since tensors are real", "3", "0")
isfinite = _unary("isfinite", "Whether `x` is neither infinite nor NaN", "1.0", "True")
isinf = _unary("isinf", "Whether `x` is infinite", "math.inf", "True")
isnan = _unary("isnan", "Whether `x` is NaN", "math.nan", "True")
less = _binary("less", "`x1 < x2`", "3, 2", "False")
less_equal = _binary("less_equal", "`x1 <= x2`", "3, 2", "False")
log = _unary("log", "The natural logarithm", "10.0", "2.303")
log1p = _unary("log1p", "`log(1 + x)`, accurate near 0", "1e-9", "1e-09")
log2 = _unary("log2", "The logarithm to base 2", "8.0", "3")
log10 = _unary("log10", "The logarithm to base 10", "1000.0", "3")
logaddexp = _binary(
    "logaddexp", "`log(exp(x1) + exp(x2))` without overflow", "100.0, 100.0", "100.7"
)
logical_and = _binary("logical_and", "Whether both are non-zero", "2, 0", "False")
logical_not = _unary("logical_not", "Whether `x` is zero", "0", "True")
logical_or = _binary("logical_or", "Whether either is non-zero", "2, 0", "True")
logical_xor = _binary("logical_xor", "Whether exactly one is non-zero", "2, 0", "True")
maximum = _binary("maximum", "The larger, or NaN if either is", "3, 2", "3")
minimum = _binary("minimum", "The smaller, or NaN if either is", "3, 2", "2")
multiply = _binary("multiply", "`x1 * x2`", "3, 2", "6")
negative = _unary("negative", "`-x`", "3", "-3")
nextafter = _binary(
    "nextafter", "The next float after `x1` towards `x2`", "math.inf, 0.0", "3.403e+38"
)
not_equal = _binary("not_equal", "`x1 != x2`", "3, 2", "True")
positive = _unary("positive", "`+x`", "3", "3")
pow = _binary("pow", "`x1 ** x2`", "-2.0, 3", "-8")
real = own_inverse(_unary("real", "`x` itself, since tensors are real", "3", "3"))
reciprocal = _unary("reciprocal", "`1 / x` in the dtype of `x`", "4.0", "0.25")
remainder = _binary("remainder", "`x1 % x2`, with the sign of `x2`", "-7, 3", "2")
rint = _unary("rint", "The nearest integer, ties to even, as a float", "2.5", "2")
sign = _unary("sign", "-1, 0 or 1", "-4.0", "-1")
signbit = _unary("signbit", "Whether the sign bit is set", "-0.0", "True")
sin = _unary("sin", "The sine", "1.0", "0.8415")
sinh = _unary("sinh", "The hyperbolic sine", "1.0", "1.175")
sqrt = _unary("sqrt", "The square root", "9.0", "3")
square = _unary("square", "`x * x`", "3", "9")
subtract = _binary("subtract", "`x1 - x2`", "3, 2", "1")
tan = _unary("tan", "The tangent", "1.0", "1.557")
tanh = _unary("tanh", "The hyperbolic tangent", "1000.0", "1")
trunc = _unary("trunc", "`x` rounded towards 0", "-1.7", "-1")


@method
@operation
def round(x: TensorLike, /, decimals: int = 0) -> Tensor:
    """`x` rounded to this many decimals, with ties going to even. -1 rounds to tens.

    >>> round([2.5, 3.5]).tolist(), round([15, 26], -1).tolist(), round(0.26, 1).item()
    ([2.0, 4.0], [20, 30], 0.30000001192092896)
    """
    digits = builtins.min(builtins.abs(int(integer(decimals, "decimals"))), 38)
    if not digits:
        return Traced(_build("round", (x,)))
    if x.dtype.kind == "f":
        wide, unit = astype(x, FLOAT32), 10.0**digits
        near = rint(wide * unit) / unit if decimals > 0 else rint(wide / unit) * unit
        return astype(where(isfinite(near), near, wide), x.dtype)
    if decimals >= 0 or digits > (18 if is_checked(x.dtype) else 9):
        return x if decimals >= 0 else x ^ x
    whole, rest = divmod(astype(x, dtypes.for_totals(x.dtype)), 10**digits)
    return astype((whole + (2 * rest + whole % 2 > 10**digits)) * 10**digits, x.dtype)


@operation
def where(condition: TensorLike, x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """`x1` where `condition` is non-zero, and `x2` elsewhere.

    >>> where([True, False], [1, 2], 0).tolist()
    [1, 0]
    """
    dtype = dtypes.result_type(x1, x2)
    choices = node_of(x1, dtype), node_of(x2, dtype)
    return Traced(combined("where", dtype, node_of(condition, BOOL), *choices))


@method
@operation
def clip(
    x: TensorLike, /, min: TensorLike | None = None, max: TensorLike | None = None,
    *, a_min: TensorLike | None = None, a_max: TensorLike | None = None,
) -> Tensor:  # fmt: skip
    """`x` limited to `min..max`. Either limit may be left out. NumPy also says `a_min` and `a_max`.

    >>> clip([-1.0, 0.5, 3.0], 0, 1).tolist()
    [0.0, 0.5, 1.0]
    """
    min, max = a_min if min is None else min, a_max if max is None else max
    limits = {name: v for name, v in (("maximum", min), ("minimum", max)) if v is not None}
    dtype = dtypes.result_type(x, *limits.values())
    exact = dtype if dtype.kind in "fi" else INT32  # a limit may lie beyond uint8
    node = node_of(x, exact)
    for op, limit in limits.items():
        value = getattr(limit.node, "value", 0)
        low, high = intervals.limits(exact)
        if exact == INT32 and (value > high if op == "minimum" else value < low):
            continue
        if dtype == UINT8 and limit._weak:  # it may be beyond the range only on its own side
            ends = (-(2**31), 255) if op == "maximum" else (0, 2**31 - 1)
            require_within(limit.node, *ends, partial(dtypes.overflow, dtype))
        node = combined(op, exact, node, _operand(limit, exact))
    return Traced(cast(node, dtype))


@operation
def convert(
    x: TensorLike, dtype: np.dtype | None = None, *, device: Device | None = None,
    layout: Layout | None = None,
) -> Tensor:  # fmt: skip
    """The same values as a new tensor, perhaps of another dtype or in another layout."""
    return Traced(node_of(x) if dtype is None else cast(node_of(x, dtype), dtype))


@method
def astype(
    x: Operand, /, dtype: DType, *, copy: bool = True, device: Device | None = None
) -> Tensor:
    """`x` converted to `dtype`. Floats are truncated towards 0, and integers wrap into uint8.

    Converting NaN, an infinity or a large float to `int` raises `OverflowError`. Converting one to
    `glab.int32` gives the lowest int32, as NumPy does on x86.

    >>> astype([-1.7, 2.9], "int32").tolist()
    [-1, 2]
    """
    wanted = dtypes.requested(dtype)
    if isinstance(x, np.ndarray) and dtypes.narrow(x.dtype) != x.dtype:  # narrow it only once
        x = x.astype(wanted) if wanted == UINT8 else dtypes.exactly(x, dtype)
    elif wanted.kind == "f" and isinstance(x, list | tuple) and first_within(x) is None:
        x = dtypes.exactly(x, dtype)
    if isinstance(x, Tensor) and same_dtype(x.dtype, wanted) and not (copy or x._weak):
        result = x
    else:
        result = convert(x, wanted)
    return result if device is None else result.to_device(device)
