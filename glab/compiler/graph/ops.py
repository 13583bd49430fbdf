"""The op table: what the compiler's stages must know about each elementwise op."""

from typing import NamedTuple

import numpy as np

ITERATIONS = 32  # the most that an op's loop takes
# These take a number beside a vector.
ARITHMETIC = {"add": "{} + {}", "subtract": "{} - {}", "multiply": "{} * {}", "divide": "{} / {}"}
# The ops that every driver has and gets right, in the notation that all languages share. Any other
# is `np_<op>` or `<op>` in the library.
INLINE = ARITHMETIC | {
    "negative": "-{}",
    "bitwise_and": "{} & {}",
    "bitwise_or": "{} | {}",
    "bitwise_xor": "{} ^ {}",
    "bitwise_invert": "~{}",
    **{name: name + "({})" for name in ("abs", "floor", "ceil", "trunc")},
    "smaller": "min({}, {})",  # these two are for where a NaN may give either operand
    "larger": "max({}, {})",
}


class Op(NamedTuple):
    cost: int = 1  # about how many additions it is worth
    divides: bool = False  # whether it divides by something that comes from an operand
    loops: bool = False


# By the type of the last operand. An op that is not listed is as cheap as an addition.
_OPS = {
    "float": {
        **dict.fromkeys(("acos", "asin", "atanh"), Op(20, divides=True)),
        **dict.fromkeys(("atan", "atan2", "log1p"), Op(18, divides=True)),
        **dict.fromkeys(("log", "log2", "log10"), Op(15, divides=True)),
        **dict.fromkeys(("cos", "sin"), Op(25)),
        **dict.fromkeys(("high_word", "low_word", "nextafter", "nextafter_half"), Op(4)),
        **dict.fromkeys(("difference", "sign"), Op(2)),
        "acosh": Op(35, divides=True),
        "asinh": Op(37, divides=True),
        "cosh": Op(17, divides=True),
        "divide": Op(divides=True),
        "exp": Op(14),
        "expm1": Op(15),
        "floor_divide": Op(48, divides=True),
        "gap": Op(3),
        "hypot": Op(3, divides=True),
        "logaddexp": Op(33, divides=True),
        "pow": Op(46, divides=True),
        "remainder": Op(44, divides=True),
        "sinh": Op(33, divides=True),
        "tan": Op(26, divides=True),
        "tanh": Op(11, divides=True),
        "to_half": Op(3),
    },
    "int": {
        **dict.fromkeys(("floor_divide", "gap", "ldexp"), Op(3)),
        **dict.fromkeys(("pow", "pow_high"), Op(41, loops=True)),
        **dict.fromkeys(("quotient_high", "quotient_low"), Op(150)),
        "multiply_high": Op(8),
    },
}


def lookup(op: str, dtype: np.dtype) -> Op:
    return _OPS[scalar_type(dtype)].get(op, Op())


def scalar_type(dtype: np.dtype) -> str:
    return "float" if dtype.kind == "f" else "int"
