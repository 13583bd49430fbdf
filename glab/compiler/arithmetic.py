"""Elementwise ops as statements, four lanes at a time."""

from __future__ import annotations

from typing import TypeVar

import numpy as np

from glab.compiler import ops
from glab.compiler.graph import FLOAT16, UINT8, Map
from glab.compiler.ops import scalar_type
from glab.compiler.shader import Shader, Value, vector

T = TypeVar("T")
_RESULT_NAMES = {"add": "sum", "subtract": "difference", "multiply": "product", "divide": "ratio"}


def batches(items: list[T]) -> list[list[T]]:
    return [items[start : start + 4] for start in range(0, len(items), 4)]


class Arithmetic:
    """Writes ops into a shader.

    A driver that can prove a float to be 0 makes `a * 0` into 0, even for NaN, and `a / 0` into
    garbage. So floats that do not come from data are hidden from it behind a uniform first.
    """

    def __init__(self, shader: Shader) -> None:
        self.shader = shader
        self._provable: set[str] = set()  # variables that the driver may be able to work out
        self._zero = ""

    def elementwise(self, node: Map, operands: list[list[Value]]) -> list[Value]:
        op, dtype, source = node.op, node.dtype, node.sources[0].dtype
        if op == "cast":
            if dtype.kind == "b":
                return self.apply("to_bool", operands, dtype)
            if scalar_type(dtype) == scalar_type(source):
                return self._narrow(operands[0], dtype)
            op = "to_float" if dtype.kind == "f" else "to_int"
        if source.kind == "f" and (op in ("multiply", "divide") or ops.divides(op)):
            operands = [self._hidden(operand, dtype) for operand in operands]
        return self._narrow(self.apply(op, operands, dtype), dtype)

    def apply(self, op: str, operands: list[list[Value]], dtype: np.dtype) -> list[Value]:
        rows = list(zip(*operands, strict=True))
        results: dict[tuple[Value, ...], Value] = {}
        for batch in batches(list(dict.fromkeys(rows))):
            text = self.call(op, [list(column) for column in zip(*batch, strict=True)])
            depth = max(value.depth for row in batch for value in row)
            hint = _RESULT_NAMES.get(op, f"{op}_out")
            values = self.shader.values(scalar_type(dtype), len(batch), text, depth, hint)
            constant = (list(map(self._may_be_constant, row)) for row in batch)
            if op != "hide" and any(any(r[1:]) if op == "where" else all(r) for r in constant):
                self._provable.add(values[0].name)
            results.update(zip(batch, values, strict=True))
        return [results[row] for row in rows]

    def call(self, op: str, operands: list[list[Value]]) -> str:
        width = len(operands[0])
        if op == "to_float":
            return f"{ops.vector_type('float', width)}({vector(operands[0])})"
        if op in ops.INLINE:
            return ops.INLINE[op].format(*(vector(operand, splat=False) for operand in operands))
        function = ops.find(f"np_{op}", [operand[0].scalar for operand in operands])
        return f"{self.shader.include(function, width)}({', '.join(map(vector, operands))})"

    def _may_be_constant(self, value: Value) -> bool:
        return value.scalar == "int" or not value.name[0].isalpha() or value.name in self._provable

    def _hidden(self, values: list[Value], dtype: np.dtype) -> list[Value]:
        if not any(v.name in self._provable or v.name in ("0.0", "(-0.0)") for v in values):
            return values
        note = "never set; it stops the driver from simplifying a * 0 and a / 0"
        self._zero = self._zero or self.shader.uniform("int", "zero", note)
        return self.apply("hide", [values, [Value(self._zero, "int")] * len(values)], dtype)

    def _narrow(self, values: list[Value], dtype: np.dtype) -> list[Value]:
        """Shaders compute in 32 bits, so results of smaller dtypes are rounded or wrapped."""
        if dtype == FLOAT16:
            return self.apply("to_half", [values], dtype)
        if dtype == UINT8:
            return self.apply("bitwise_and", [values, [Value("255", "int")] * len(values)], dtype)
        return values
