"""A shader being written: its names, its declarations and its statements.

Each statement is written once, in the outermost loop that it can stand in.
"""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from glab.compiler import ops
from glab.errors import TooLargeError
from glab.layout import expr
from glab.layout.expr import Expr, Index
from glab.layout.render import helper_for, identifier, is_condition, to_glsl


class Value(NamedTuple):
    """One number in a shader: a lane of the variable `name`, which has `width` lanes."""

    name: str
    scalar: str  # "float" or "int"
    depth: int = 0  # how many loops deep it is known
    lane: int = 0
    width: int = 1

    def __str__(self) -> str:
        return self.name if self.width == 1 else f"{self.name}.{'rgba'[self.lane]}"


def vector(values: Sequence[Value], *, splat: bool = True) -> str:
    """The shortest GLSL for these lanes. Without `splat`, equal lanes may stay one number."""
    first, kind = values[0], ops.vector_type(values[0].scalar, len(values))
    if len(set(values)) == 1:
        return f"{kind}({first})" if splat and len(values) > 1 else str(first)
    if any(value.name != first.name for value in values):
        return f"{kind}({', '.join(map(str, values))})"
    swizzle = "".join("rgba"[value.lane] for value in values)
    return first.name if swizzle == "rgba"[: first.width] else f"{first.name}.{swizzle}"


class Shader:
    def __init__(self) -> None:
        self.taken = {"x", "y", "layer", *ops.library()}
        self.declarations: list[str] = []
        self.functions: dict[str, None] = {}  # their text, each after those that it calls
        self.sizes: dict[str, Index] = {}
        self.hints: dict[Expr, str] = {}  # names for index expressions, if they get a variable
        self._suggested: set[Expr] = set()
        self._beside: dict[Expr, Expr] = {}  # a quotient, and the remainder of the same division
        self._size_names: dict[Expr, str] = {}
        self.begin_function()

    def begin_function(self) -> None:
        self._scopes: list[list[str]] = [[]]
        self._written: dict[str, str] = {}
        self._named: dict[Expr, str] = {}
        self._depths: dict[Expr, int] = {}

    def end_function(self, signature: str) -> str:
        body = textwrap.indent("\n".join(self._scopes[0]), "    ")
        self.begin_function()
        return f"{signature} {{\n{body}\n}}"

    @property
    def depth(self) -> int:
        return len(self._scopes) - 1

    def name(self, hint: str) -> str:
        name = identifier(hint, self.taken)
        self.taken.add(name)
        return name

    def uniform(self, kind: str, hint: str, comment: str = "") -> str:
        name = self.name(hint)
        self.declarations.append(f"uniform {kind} {name};" + _comment(comment))
        return name

    def line(self, text: str, comment: str = "") -> None:
        self._scopes[-1].append(text + _comment(comment))

    def let(self, kind: str, text: str, depth: int, hint: str, comment: str = "") -> str:
        """A variable that holds `text`."""
        if text not in self._written:
            name = self._written[text] = self.name(hint)
            self._scopes[depth].append(f"{kind} {name} = {text};" + _comment(comment))
        return self._written[text]

    def values(
        self, scalar: str, width: int, text: str, depth: int, hint: str, comment: str = ""
    ) -> list[Value]:
        name = self.let(ops.vector_type(scalar, width), text, depth, hint, comment)
        return [Value(name, scalar, depth, lane, width) for lane in range(width)]

    def variable(self, text: str, extent: Index, depth: int = 0) -> Index:
        """An index variable for an int that the shader already has."""
        variable = expr.var(text, extent)
        if isinstance(variable, Expr):
            self._depths[variable] = depth
        return variable

    @contextmanager
    def loop(self, count: Index) -> Iterator[Index]:
        name = self.name("k")
        header = f"for (int {name} = 0; {name} < {self.index(count)}; {name}++) {{"
        self._scopes.append([])
        yield self.variable(name, count, self.depth)
        body = self._scopes.pop()
        self._scopes[-1] += [header, *(f"    {line}" for line in body), "}"]

    def include(self, function: ops.Function, width: int = 1) -> str:
        self.functions |= dict.fromkeys(f.text for f in ops.with_dependencies(function))
        if width > 1:
            self.functions[function.widened(width)] = None
        return function.name

    def literal(self, value: Any, dtype: np.dtype) -> Value:
        if dtype.kind != "f":
            text = "-2147483647 - 1" if value == -(2**31) else str(int(value))
        elif np.isfinite(value):
            text = str(np.float32(value))
        else:
            name = self.include(ops.find("nan" if np.isnan(value) else "inf", ()))
            call = f"{'-' if value < 0 else ''}{name}()"  # in a variable, so `?:` need not branch
            text = self.let("float", call, 0, "not_a_number" if name == "nan" else "infinity")
        return Value(f"({text})" if text[0] == "-" else text, ops.scalar_type(dtype))

    def suggest(self, e: Index, name: str, dividend: str) -> None:
        """Name the divisions in `e`, and the sums that they divide."""
        for term, _ in expr.linear(e)[1]:
            if term.op in ("//", "%") and term not in self._suggested:
                self._suggested.add(term)
                quotient = expr.divide(*term.args) if helper_for(term) == "rem" else None
                if isinstance(quotient, Expr):
                    self._beside.setdefault(quotient, term)
                self.hints.setdefault(term, name if term is e else f"{name}_part")
                self.suggest_sum(term.args[0], dividend)
                self.suggest(term.args[0], dividend, dividend)

    def suggest_sum(self, e: Index, name: str) -> None:
        constant, terms = expr.linear(e)
        if len(terms) > 1:
            self.hints.setdefault(e - constant, name)  # type: ignore[arg-type]

    def depth_of(self, *indices: Index) -> int:
        return max((self._depths.get(v, 0) for e in indices for v in expr.leaves(e)), default=0)

    def index(self, e: Index) -> str:
        """GLSL for an index expression; a bool if it is a condition."""
        return self._name_part(e) or self._spell(e) if isinstance(e, Expr) else str(e)

    def integer(self, e: Index) -> str:
        return f"int({self.index(e)})" if is_condition(e) else self.index(e)

    def condition(self, e: Index) -> str:
        return self.index(e) if is_condition(e) else f"{self.index(e)} != 0"

    def _spell(self, e: Expr) -> str:
        if max(e.hi, -e.lo) >= 2**31 and all(v.op != "size" for v in expr.leaves(e)):
            raise TooLargeError(
                f"an index reaches {max(e.hi, -e.lo):,}, which a shader's int cannot hold; "
                "work on the tensor in pieces"
            )
        twin = self._beside.get(e) if e.op == "//" else None
        if twin is not None and self.depth_of(twin) == self.depth_of(e):
            # Written with the remainder's own operands, the two take the driver one division.
            a, d = twin.args
            return f"{self.include(ops.find('div', ('int', 'int')))}({self.integer(a)}, {d})"
        return to_glsl(e, lambda part: None if part is e else self._name_part(part), helpers=True)

    def _name_part(self, e: Expr) -> str | None:
        """Sizes are uniforms. Divisions, and what is constant within a loop, get a variable."""
        if e.op == "size":
            if e not in self._size_names:
                self._size_names[e] = self.uniform("int", e.args[0])
                self.sizes[self._size_names[e]] = e
            return self._size_names[e]
        if e.op == "var":
            return str(e.args[0])
        constant = expr.linear(e)[0]
        if constant and e not in self.hints and (rest := e - constant) in self.hints:
            return f"{self._name_part(rest)} {'+' if constant > 0 else '-'} {abs(constant)}"
        if e not in self._named and not is_condition(e):
            divides, depth = e.op in ("//", "%"), self.depth_of(e)
            if divides:
                self.include(ops.find(helper_for(e), ("int", "int")))
            if divides or e.op in ("min", "max") or e in self.hints or depth < self.depth:
                self._named[e] = self.let("int", self._spell(e), depth, self.hints.get(e, "n"))
        return self._named.get(e)

    def text(self, title: str, *last: str) -> str:
        declarations = "\n".join(
            [_comment(title).strip(), *sorted(self.declarations, key=_is_output)]
        )
        return "\n\n".join([declarations, *self.functions, *last]) + "\n"


def _is_output(declaration: str) -> bool:
    return not declaration.startswith("uniform")


def _comment(text: str) -> str:
    """Users' names end up in comments, where a line break or a backslash could start code."""
    safe = "".join(c if " " <= c <= "~" and c != "\\" else "?" for c in text)
    return f"  // {safe}" if text else ""
