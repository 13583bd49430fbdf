"""Elementwise ops as statements, four lanes at a time."""

from typing import TypeVar

import numpy as np

from glab.compiler.graph import FLOAT16, UINT8, Map, ops
from glab.compiler.graph.ops import scalar_type
from glab.compiler.lower.builder import Builder
from glab.compiler.statements import Lane, Literal, Value, Variable

T = TypeVar("T")
_RESULT_NAMES = {"add": "sum", "subtract": "difference", "multiply": "product", "divide": "ratio"}
_RESULT_NAMES |= {"lerp": "mixed", "to_float": "as_float", "to_int": "as_int", "where": "chosen"}
# For each op, the operands that can be left out where they have this value.
_NEUTRAL = {"add": {1: 0, 0: 0}, "subtract": {1: 0}, "multiply": {1: 1, 0: 1}, "divide": {1: 1}}
# These are rounded correctly or not at all, so NumPy gives what a driver would.
_EXACT = "add subtract multiply divide negative abs floor floor_divide remainder minimum maximum"
_EXACT += " bitwise_and bitwise_or equal not_equal less less_equal greater greater_equal"
_FOLDS = {op: getattr(np, op) for op in _EXACT.split()} | {"to_float": np.float32}


def batches(items: list[T]) -> list[list[T]]:
    return [items[start : start + 4] for start in range(0, len(items), 4)]


class Arithmetic:
    """Writes ops into a shader.

    A driver that can prove a float to be 0 makes `a * 0` into 0, even for NaN, and `a / 0` into
    garbage. So floats that do not come from data are hidden from it behind a uniform first.
    """

    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        self._zero: Variable | None = None

    def elementwise(self, node: Map, operands: list[list[Value]]) -> list[Value]:
        if not operands[0]:
            return []
        op, dtype, source = node.op, node.dtype, node.sources[0].dtype
        if op == "cast":
            if dtype.kind == "b":
                return self.apply("to_bool", operands, dtype)
            if scalar_type(dtype) == scalar_type(source):
                return self._narrow(operands[0], dtype)
            op = "to_float" if dtype.kind == "f" else "to_int"
        if (folded := _folded(op, operands, dtype)) is not None:
            return self._narrow(folded, dtype)
        careful = source.kind == "f" and not self.builder.shader.fast
        if careful and (op == "multiply" or ops.lookup(op, source).divides):
            operands = [self._hidden(operand, dtype) for operand in operands]
        return self._narrow(self.apply(op, operands, dtype), dtype)

    def apply(self, op: str, operands: list[list[Value]], dtype: np.dtype) -> list[Value]:
        if (folded := _folded(op, operands, dtype)) is not None:
            return folded
        for side, neutral in _NEUTRAL.get(op, {}).items():
            if all(isinstance(v, Literal) and v.number == neutral for v in operands[side]):
                return operands[1 - side]
        rows = list(zip(*operands, strict=True))
        results: dict[tuple[Value, ...], Value] = {}
        for batch in batches(list(dict.fromkeys(rows))):
            known = (list(map(_may_be_constant, row)) for row in batch)
            constant = op != "hide" and any(any(r[1:]) if op == "where" else all(r) for r in known)
            hint = _RESULT_NAMES.get(op, f"{op}_out")
            result = Variable(hint, scalar_type(dtype), len(batch), constant=constant)
            values = self.builder.call(op, list(zip(*batch, strict=True)), result)
            results.update(zip(batch, values, strict=True))
        return [results[row] for row in rows]

    def _hidden(self, values: list[Value], dtype: np.dtype) -> list[Value]:
        if not any(v.variable.constant if isinstance(v, Lane) else not v.number for v in values):
            return values
        return self.hide(values, dtype)

    def hide(self, values: list[Value], dtype: np.dtype) -> list[Value]:
        """The same values, in a form that the driver cannot see through."""
        note = "never set; it stops the driver from simplifying a * 0 and a / 0"
        self._zero = self._zero or self.builder.uniform("int", "zero", note)
        return self.apply("hide", [values, self._zero.lanes * len(values)], dtype)

    def _narrow(self, values: list[Value], dtype: np.dtype) -> list[Value]:
        """Shaders compute in 32 bits, so results of smaller dtypes are rounded or wrapped."""
        if dtype == FLOAT16:
            return self.apply("to_half", [values], dtype)
        if dtype == UINT8:
            return self.apply(
                "bitwise_and", [values, [Literal.of(255, "int")] * len(values)], dtype
            )
        return values


def _folded(op: str, operands: list[list[Value]], dtype: np.dtype) -> list[Value] | None:
    """The result, if literals decide it. So an unrolled loop's counter costs nothing."""
    if op != "where" and op not in _FOLDS:
        return None
    deciding = operands[:1] if op == "where" else operands
    numbers = [[v.number for v in each if isinstance(v, Literal)] for each in deciding]
    if any(len(each) < len(operands[0]) for each in numbers):
        return None
    if op == "where":
        return [a if c else b for c, a, b in zip(*numbers, *operands[1:], strict=True)]
    arrays = (np.array(n, each[0].scalar[0]) for n, each in zip(numbers, operands, strict=True))
    try:
        with np.errstate(all="raise"):
            results = _FOLDS[op](*arrays).astype(scalar_type(dtype))
    except FloatingPointError:
        return None
    if not np.isfinite(results).all():  # WebAssembly has no floating-point flags
        return None
    return [Literal.of(number, scalar_type(dtype)) for number in results.tolist()]


def _may_be_constant(value: Value) -> bool:
    return isinstance(value, Literal) or value.scalar == "int" or value.variable.constant
