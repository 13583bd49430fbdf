"""Index expressions as Python text, as GLSL and as JSON."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Iterator
from typing import Any

from glab.layout.expr import Expr, Index, add, bounds, linear

Namer = Callable[[Expr], "str | None"]

_PRECEDENCE = {"*": 5, "//": 5, "%": 5, "sum": 4, "<": 3, "==": 2, "&": 1, "|": 1, "^": 1}
_ATOM = 6
# Reserved words, and the built-in functions that glab's own code calls.
_GLSL_WORDS = re.compile(
    r"(gl|GL|webgl)_\w*|[biudhf]?vec\d|d?mat\d(x\d)?|[iu]?(sampler|image)([123]D|Cube|Buffer|External)\w*|"
    r"abs|active|asm|atomic_uint|attribute|bool|break|buffer|case|cast|centroid|clamp|class|"
    r"coherent|common|const|continue|default|discard|do|double|else|enum|extern|external|false|"
    r"filter|fixed|flat|float|for|goto|half|highp|if|in|inline|inout|input|int|interface|"
    r"invariant|layout|long|lowp|main|max|mediump|min|namespace|noinline|noperspective|out|output|"
    r"packed|partition|patch|precise|precision|public|readonly|resource|restrict|return|row_major|"
    r"sample|shared|short|sizeof|smooth|static|struct|subroutine|superp|switch|template|"
    r"texelFetch|this|true|typedef|uint|uniform|union|unsigned|using|varying|void|volatile|while|"
    r"writeonly|"
    r"fetchNearest|textureLod|textureSize|"
    r"ceil|floor|roundEven|sign|sqrt|trunc|floatBitsTo(Int|Uint)|u?intBitsToFloat"
)


def identifier(text: str, taken: Container[str] = ()) -> str:
    """A name close to `text` that is legal in GLSL and not in `taken`."""
    name = "_".join(re.findall(r"[A-Za-z0-9]+", text))[:32].rstrip("_") or "v"
    if name[0].isdigit() or _GLSL_WORDS.fullmatch(name):
        name = f"my_{name}"
    candidate, n = name, 1
    while candidate in taken:
        n += 1
        candidate = f"{name}_{n}"
    return candidate


def is_condition(e: Index) -> bool:
    """Whether `e` is a bool in GLSL."""
    if not isinstance(e, Expr):
        return False
    return e.op in ("<", "==") or (e.op in ("&", "|") and all(map(is_condition, e.args)))


def to_text(e: Index, name: Namer = lambda _: None) -> str:
    """`e` in Python's notation. `name` may give the text for any part of it."""
    return _Printer(name, "python").text(e)


def to_glsl(e: Index, name: Namer = lambda _: None, *, helpers: bool = False) -> str:
    """`e` in GLSL. With `helpers` it divides with the faster functions of `helper_for`."""
    return _Printer(name, "helpers" if helpers else "glsl").text(e)


class _Printer:
    def __init__(self, name: Namer, dialect: str) -> None:
        self.name, self.dialect = name, dialect

    def text(self, e: Index) -> str:
        return self.show(e)[0]

    def operand(self, e: Index, least: int, *, boolean: bool = False) -> str:
        text, precedence = self.show(e)
        if self.dialect != "python" and is_condition(e) and not boolean:
            return f"int({text})"
        return text if precedence >= least else f"({text})"

    def show(self, e: Index) -> tuple[str, int]:
        if not isinstance(e, Expr):
            return str(e), _ATOM if e >= 0 else 4
        if (named := self.name(e)) is not None or not e.variables:
            return named or e.args[0], 4 if named and " " in named else _ATOM
        if e.op == "sum":
            return " ".join(self.terms(e)).removeprefix("+ ").replace("- ", "-", self.leads(e)), 4
        a, b = e.args
        if e.op in ("min", "max"):
            return f"{e.op}({self.operand(a, 0)}, {self.operand(b, 0)})", _ATOM
        level, symbol = _PRECEDENCE[e.op], e.op
        if self.dialect != "python":
            if e.op in ("//", "%"):
                return self.division(e)
            if e.op in ("&", "|") and is_condition(e):
                both = (self.operand(v, 2 - self.chained(v, e), boolean=True) for v in e.args)
                return f" {e.op * 2} ".join(both), 1
        least = _ATOM if level == 1 else level + 1
        left = self.operand(a, level if level == 5 else least)
        return f"{left} {symbol} {self.operand(b, least)}", level

    @staticmethod
    def chained(part: Expr, whole: Expr) -> bool:
        return part.op == whole.op

    @staticmethod
    def leads(e: Expr) -> bool:
        """Whether a sum starts with a minus sign."""
        constant, terms = linear(e)
        return terms[0][1] < 0 and constant <= 0

    def terms(self, e: Expr) -> Iterator[str]:
        constant, terms = linear(e)
        if constant > 0 and terms[0][1] < 0:
            yield f"+ {constant}"
            constant = 0
        for term, c in terms:
            scale = "" if abs(c) == 1 else f" * {abs(c)}"
            alone = abs(c) == 1 and c > 0
            yield f"{'+' if c > 0 else '-'} {self.operand(term, 5 if alone else _ATOM)}{scale}"
        if constant:
            yield f"{'+' if constant > 0 else '-'} {abs(constant)}"

    def division(self, e: Expr) -> tuple[str, int]:
        a, d = e.args
        if self.dialect == "helpers":
            return f"{helper_for(e)}({self.operand(a, 0)}, {self.operand(d, 0)})", _ATOM
        # GLSL leaves division of negative numbers undefined, so whole divisors are added first.
        lift = max(-(bounds(a)[0] // max(bounds(d)[0], 1)), 0)
        text = f"{self.operand(add(a, d * lift), 5)} {e.op[0]} {self.operand(d, _ATOM)}"
        return (f"{text} - {lift}", 4) if lift and e.op == "//" else (text, 5)


def helper_for(e: Expr) -> str:
    """The function in the compiler's GLSL library that computes a `//` or a `%`."""
    a, d = e.args
    name = "div" if e.op == "//" else "rem"
    if not isinstance(d, int):
        return f"variable_{name}"
    return f"signed_{name}" if bounds(a)[0] < 0 else name


def to_json(e: Index) -> Any:
    """An integer, a name, or `[op, a, b]`; the browser evaluates these."""
    if not isinstance(e, Expr):
        return e
    if not e.variables:
        return e.args[0]
    if e.op != "sum":
        return [e.op, *map(to_json, e.args)]
    constant, terms = linear(e)
    tree: Any = None
    if constant > 0 and terms[0][1] < 0:
        tree, constant = constant, 0
    for term, c in terms:
        scale = c if tree is None else abs(c)
        part = to_json(term) if scale == 1 else ["*", to_json(term), scale]
        tree = part if tree is None else ["+" if c > 0 else "-", tree, part]
    return ["+" if constant > 0 else "-", tree, abs(constant)] if constant else tree
