"""What the printers share. GLSL and WGSL both descend from C, and differ mostly in their words."""

import textwrap
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

import numpy as np

from glab.compiler.graph.ops import ARITHMETIC
from glab.compiler.slot import Slot
from glab.compiler.statements import (
    Break,
    Call,
    Define,
    For,
    Function,
    Lane,
    Load,
    Lookup,
    Sample,
    Shader,
    Statement,
    Store,
    Table,
    Ternary,
    UserCode,
    Value,
    Variable,
    Vector,
)
from glab.symbolic import Expr, Index, expr
from glab.symbolic.glsl import GLSLNotation, printable
from glab.symbolic.notation import ATOM, SUM, Tree, to_text

KERNEL_BEGINS, KERNEL_ENDS = "// Your code begins.", "// Your code ends."
# The driver's own, which are rough or undefined in places.
FAST = {name: name + "({})" for name in ("exp", "log", "log2", "sqrt", "sin", "cos", "tan", "sign")}
FAST |= {name: name + "({})" for name in ("asin", "acos", "atan", "sinh", "cosh")}
FAST |= {"maximum": "max({}, {})", "minimum": "min({}, {})", "lerp": "mix({}, {}, {})"}
FAST |= {"pow": "pow({}, {})"}


class Printer(GLSLNotation, ABC):
    """Prints one shader. It gathers, in `included`, the text of the helpers that it has called."""

    inline: ClassVar[Mapping[str, str]]  # `{type}` stands for the result's
    fast: ClassVar[Mapping[str, str]]
    names: dict[Expr, str]

    def __init__(self, shader: Shader, hides: bool) -> None:
        """With `hides`, each float result is hidden from the driver's algebra."""
        super().__init__()
        self.shader, self.hides, self.twins = shader, hides, 0
        self.included: dict[str, None] = {}

    @abstractmethod
    def type(self, scalar: str, width: int = 1) -> str: ...

    @abstractmethod
    def declare(self, variable: Variable, text: str) -> str: ...

    @abstractmethod
    def include(self, op: str, parameters: Sequence[str], width: int = 1) -> str:
        """The name of the library's function for an op."""

    @abstractmethod
    def hidden(self, text: str, width: int) -> str: ...

    @abstractmethod
    def choice(self, condition: str, if_true: str, if_false: str) -> str: ...

    @abstractmethod
    def load(self, load: Load) -> str: ...

    @abstractmethod
    def sample(self, sample: Sample) -> str: ...

    @abstractmethod
    def table(self, name: str, kind: str, length: int, numbers: str) -> str:
        """The declaration of a constant array, outside any function."""

    @abstractmethod
    def store(self, store: Store) -> Iterator[str]: ...

    @abstractmethod
    def user_code(self, code: UserCode) -> Iterator[str]: ...

    def name(self, named: Variable | Function | Table) -> str:
        return named.name

    def block(self, head: str, start: Sequence[str], body: Sequence[Statement], end: str) -> str:
        """A function."""
        self.names = {size: self.name(uniform) for size, uniform in self.shader.sizes.items()}
        lines = "\n".join([*start, *self.statements(body), *end.splitlines()])
        return f"{head} {{\n{textwrap.indent(lines, '    ')}\n}}"

    def statements(self, body: Sequence[Statement]) -> Iterator[str]:
        for statement in body:
            match statement:
                case Define(result, value, remainder):
                    twin = None if remainder is None else self.division(remainder, True)[0]
                    yield self.declare(result, twin or self.integer(value))
                    if not expr.is_condition(value):  # which stays a bool elsewhere
                        self.names[value] = self.name(result)
                case Load(result):
                    loaded = self.declare(result, self.load(statement))
                    yield loaded + comment(self.indices(statement))
                case Sample(result):
                    yield self.declare(result, self.sample(statement)) + comment("a filtered tap")
                case Lookup(result):
                    yield self.declare(result, self.lookup(statement))
                case Break(conditions):
                    done = " && ".join(f"{self.number(each)} != 0" for each in conditions)
                    yield f"if ({done}) {{ break; }}"
                case Call():
                    yield from self.call(statement)
                case Ternary(result, condition, a, b):
                    chosen = self.choice(self.condition(condition), self.vector(a), self.vector(b))
                    yield self.declare(result, chosen)
                case For(counter, iterations, inner):
                    k, start = self.name(counter), self.declare(counter, "0")
                    yield f"for ({start} {k} < {self.integer(iterations)}; {k}++) {{"
                    yield from (f"    {line}" for line in self.statements(inner))
                    yield "}"
                case Store():
                    yield from self.store(statement)
                case UserCode():
                    yield from self.user_code(statement)

    def lookup(self, lookup: Lookup) -> str:
        name, values = self.name(lookup.table), lookup.table.values
        numbers = ", ".join(map(self.number, values))
        rows = textwrap.indent(textwrap.fill(numbers, 92, break_on_hyphens=False), "    ")
        kind = self.type(values[0].scalar)
        self.included[self.table(name, kind, len(values), f"\n{rows}\n")] = None
        return f"{name}[{self.integer(lookup.at)}]"

    def call(self, call: Call) -> Iterator[str]:
        result, operands = call.result, call.operands
        if self.hides and _may_cancel(call):  # or x - x would be 0, even for a NaN
            twin = self.twin(operands[1])
            yield self.declare(twin, self.hidden(self.vector(operands[1]), twin.width))
            operands = [operands[0], twin.lanes]
        text = self.applied(call.op, operands, result)
        if self.hides and result.scalar == "float" and call.op != "copy":
            text = self.hidden(text, result.width)
        yield f"{self.name(result)} = {text};" if call.updates else self.declare(result, text)

    def twin(self, values: Vector) -> Variable:
        """A new variable to hold them."""
        self.twins += 1
        return Variable(f"twin{self.twins}", values[0].scalar, len(values))

    def applied(self, op: str | Function, operands: Sequence[Vector], result: Variable) -> str:
        kind = self.type(result.scalar, result.width)
        texts = [self.vector(operand, splat=op not in ARITHMETIC) for operand in operands]
        if isinstance(op, Function):
            text = f"{self.name(op)}({', '.join(texts)})"
            return f"{kind}({text})" if op.returns == "bool" else text
        if op in self.inline:
            return self.inline[op].format(*texts, type=kind)
        if self.shader.fast and op in self.fast and operands[0][0].scalar == "float":
            return self.fast[op].format(*texts)
        if op == "copy":
            return texts[0]
        if op == "to_float" or (self.shader.fast and op == "to_int"):
            return f"{kind}({texts[0]})"
        name = self.include(op, [each[0].scalar for each in operands], result.width)
        return f"{name}({', '.join(texts)})"

    def number(self, value: Value) -> str:
        if isinstance(value, Lane):
            name = self.name(value.variable)
            return name if value.variable.width == 1 else f"{name}.{'rgba'[value.lane]}"
        text = str(np.float32(value.number) if value.scalar == "float" else value.number)
        text = text.replace("3.4028235e+38", "3.4028234e+38")  # or ANGLE reads that as infinite
        text = text.replace("-2147483648", "-2147483647 - 1")
        return f"({text})" if text[0] == "-" else text

    def vector(self, values: Vector, *, splat: bool = True) -> str:
        """The shortest text for these lanes. Without `splat`, equal lanes may stay one number."""
        first, kind = self.number(values[0]), self.type(values[0].scalar, len(values))
        if len(set(values)) == 1:
            return f"{kind}({first})" if splat and len(values) > 1 else first
        lanes = [value for value in values if isinstance(value, Lane)]
        if len(lanes) < len(values) or len({lane.variable for lane in lanes}) > 1:
            return f"{kind}({', '.join(map(self.number, values))})"
        whole, swizzle = lanes[0].variable, "".join("rgba"[lane.lane] for lane in lanes)
        return self.name(whole) + f".{swizzle}" * (swizzle != "rgba"[: whole.width])

    def show(self, e: Tree | int) -> tuple[str, int]:
        if isinstance(e, Expr) and e not in self.names and (constant := e.linear()[0]):
            rest = e - constant
            if rest in self.names:
                return f"{self.names[rest]} {'+' if constant > 0 else '-'} {abs(constant)}", SUM
        return super().show(e)

    def division(self, e: Tree, quotient: bool = False) -> tuple[str, int]:
        a, d = e.args
        name = "div" if quotient or e.op == "//" else "rem"
        if not isinstance(d, int) or expr.bounds(a)[0] < 0:
            name = f"signed_{name}" if isinstance(d, int) else f"variable_{name}"
        return f"{self.include(name, ('int', 'int'))}({self.integer(a)}, {self.integer(d)})", ATOM

    def indices(self, load: Load) -> str:
        """Which elements a load is for, as Python would index them."""
        name = self.shader.reads[load.slot].replace("_texture", "").replace("_buffer", "")
        if not load.elements:
            return f"{name}, at this texel's own indices" if self.shader.any_shape else name
        first, last = ([self.brief(i) for i in element] for element in load.elements)
        spans = (a if a == b else f"{a} .. {b}" for a, b in zip(first, last, strict=True))
        return f"{name}[{', '.join(spans)}]"

    def brief(self, e: Index) -> str:
        """For a comment: in Python's notation, unless that would be too long to help."""
        text = to_text(e, self.names) if e in self.names or expr.height(e) < 6 else ""
        return text if 0 < len(text) <= 40 else "?"

    def about(self, slot: Slot) -> str:
        """A comment for a texture's declaration."""
        shape = "" if self.shader.any_shape else f", shape {slot.shape}"
        return comment(f"{slot.dtype}{shape}, {layout_of(slot)}")


def heading(origin: Sequence[str]) -> str:
    """A line of comment that says where a pass comes from."""
    text = "  ".join(filter(None, origin))
    return f"// {printable(text)}\n" if text else ""


def comment(text: str) -> str:
    return f"  // {printable(text)}" if text else ""


def layout_of(slot: Slot) -> str:
    """A slot's layout for a comment. The compiler's own patterns are long, and say little."""
    return "in rows padded to whole texels" if slot.working else f"in the layout {slot.layout}"


def scalar_of(slot: Slot) -> str:
    """What a shader finds in the lanes of this slot's texture."""
    return {"u": "uint", "i": "int"}.get(slot.format[0], "float")


def _may_cancel(call: Call) -> bool:
    """Whether it sets a float against itself."""
    if len(call.operands) != 2 or call.op in ("add", "multiply"):
        return False
    return any(a == b and a.scalar == "float" for a, b in zip(*call.operands, strict=False))
