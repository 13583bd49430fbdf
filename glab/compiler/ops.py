"""The op table: how each elementwise op is written in GLSL, and roughly what it costs.

An op that GLSL gets right on every driver is in `INLINE`. Any other is the function `np_<op>` in
`glsl/`, and a shader includes only the functions that it calls.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import resources

import numpy as np

INLINE = {
    "add": "{} + {}",
    "subtract": "{} - {}",
    "multiply": "{} * {}",
    "divide": "{} / {}",
    "negative": "-{}",
    "bitwise_and": "{} & {}",
    "bitwise_or": "{} | {}",
    "bitwise_xor": "{} ^ {}",
    "bitwise_invert": "~{}",
    "abs": "abs({})",
    "floor": "floor({})",
    "ceil": "ceil({})",
    "trunc": "trunc({})",
    "round": "roundEven({})",
    "float_bits": "floatBitsToInt({})",
}
_DEFINITION = re.compile(
    r"^(?://.*\n)*(?P<result>\w+) (?P<name>\w+)\((?P<parameters>.*?)\) \{(?:.*\}$|(?s:.*?)^\})",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Function:
    name: str
    result: str
    parameters: tuple[str, ...]  # their types
    text: str

    def calls(self) -> Iterator[Function]:
        code = re.sub(r"//.*", "", self.text)
        for name in dict.fromkeys(re.findall(r"(\w+)\(", code)):
            if name != self.name:
                yield from library().get(name, ())

    def widened(self, width: int) -> str:
        """An overload that applies this function to each lane of a vector."""
        names = "abc"[: len(self.parameters)]
        typed = (
            f"{vector_type(t, width)} {n}" for t, n in zip(self.parameters, names, strict=True)
        )
        lanes = (f"{self.name}({', '.join(f'{n}.{c}' for n in names)})" for c in "rgba"[:width])
        result = vector_type(self.result, width)
        head = f"{result} {self.name}({', '.join(typed)})"
        return f"{head} {{\n    return {result}({', '.join(lanes)});\n}}"


@cache
def library() -> dict[str, list[Function]]:
    """The functions in `glsl/` by name. One written with the type `T` serves float and int."""
    functions: dict[str, list[Function]] = {}
    for file in resources.files(__package__).joinpath("glsl").iterdir():
        for match in _DEFINITION.finditer(file.read_text(encoding="ascii")):
            for scalar in ("float", "int") if re.search(r"\bT\b", match[0]) else ("",):
                text, result, parameters = (
                    re.sub(r"\bT\b", scalar, match[part]) for part in (0, "result", "parameters")
                )
                types = tuple(p.split()[-2] for p in parameters.split(",") if p)
                function = Function(match["name"], result, types, text)
                functions.setdefault(function.name, []).append(function)
    return functions


def find(name: str, parameters: Sequence[str]) -> Function:
    return next(f for f in library()[name] if f.parameters == tuple(parameters))


def with_dependencies(function: Function) -> list[Function]:
    """`function`, after everything that it calls."""
    needed = [f for called in function.calls() for f in with_dependencies(called)]
    return list(dict.fromkeys([*needed, function]))


@cache
def _code(op: str, scalar: str) -> str:
    overloads = library().get(f"np_{op}", [])
    chosen = [f for f in overloads if f.parameters[-1] == scalar]
    return "".join(re.sub(r"//.*", "", g.text) for f in chosen for g in with_dependencies(f))


@cache
def cost(op: str, scalar: str) -> int:
    """About how many additions the op is worth."""
    return 1 + len(re.findall(r" [-+*/?] ", _code(op, scalar))) // 2 + 40 * loops(op, scalar)


@cache
def divides(op: str) -> bool:
    return bool(re.search(r" / [a-z(]", _code(op, "float")))


def loops(op: str, scalar: str) -> bool:
    return "for (" in _code(op, scalar)


def scalar_type(dtype: np.dtype) -> str:
    return "float" if dtype.kind == "f" else "int"


def vector_type(scalar: str, width: int) -> str:
    return scalar if width == 1 else f"{scalar[0] if scalar != 'float' else ''}vec{width}"
