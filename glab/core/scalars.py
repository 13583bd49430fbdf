"""Python and NumPy scalars as uniforms."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from glab.compiler.graph import BOOL, FLOAT32, INT32, Scalar
from glab.core import dtypes

PYTHON_SCALARS = {bool: BOOL, int: INT32, float: FLOAT32}
_ROUNDS_TO_INFINITY = 2.0**128 - 2.0**103


def is_uniform(value: Any) -> bool:
    """Whether an argument can be passed as a uniform. An int past 32 bits is compiled in."""
    if type(value) is int:
        return -(2**31) <= value < 2**31
    return type(value) in PYTHON_SCALARS or isinstance(value, np.bool_ | np.integer | np.floating)


def uniform_value(value: Any) -> int | float:
    if isinstance(value, float | np.floating):
        number = float(value)
        return math.copysign(math.inf, number) if abs(number) >= _ROUNDS_TO_INFINITY else number
    if type(value) is not int:
        dtypes.check_fits(int(value), int(value), INT32)
    return int(value)


class Formula(NamedTuple):
    """An operator between a fused function's Python scalars.

    Python works it out before each run, so `width * height` or `now % 1` is not cut to 32 bits.
    """

    operator: Callable[..., Any]
    operands: Sequence[Any]  # numbers, and `Scalar` nodes
    traced: Any  # the result when it was traced

    def evaluate(self, values: Sequence[Any]) -> Any:
        given = (values[x.position] if isinstance(x, Scalar) else x for x in self.operands)
        return self.operator(*given)


def derive(formulas: Sequence[Formula], arguments: Sequence[Any]) -> list[Any] | None:
    """The arguments and then each formula's uniform; None if one no longer suits the trace."""
    values = list(arguments)
    for formula in formulas:
        value = formula.evaluate(values)
        if type(value) is not type(formula.traced):
            return None
        if is_uniform(value) and is_uniform(formula.traced):
            values.append(value)
        elif value != formula.traced:
            return None
    return values
