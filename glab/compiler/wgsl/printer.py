"""Prints a shader's statements as WGSL."""

from collections.abc import Container, Iterator, Sequence

from glab.compiler.glsl.library import find
from glab.compiler.graph.ops import INLINE
from glab.compiler.printing import (
    FAST,
    KERNEL_BEGINS,
    KERNEL_ENDS,
    Printer,
    comment,
    layout_of,
    scalar_of,
)
from glab.compiler.slot import Slot
from glab.compiler.statements import (
    Call,
    For,
    Function,
    Literal,
    Load,
    Sample,
    Shader,
    Store,
    Table,
    UserCode,
    Variable,
)
from glab.compiler.wgsl.expressions import Type, UntranslatableError
from glab.compiler.wgsl.translator import from_kernel, from_library, head
from glab.compiler.wgsl.words import legal, type_of
from glab.errors import GlabValueError
from glab.symbolic.expr import Index, is_condition
from glab.symbolic.notation import ATOM, Tree

_EXACT = """// Just a, in a form that the driver's algebra cannot see through.
fn {name}(a: {floats}) -> {floats} {{
    return bitcast<{floats}>(bitcast<{ints}>(a) ^ {ints}(i32(frag_coord.x < 0.0)));
}}"""
_MAIN = """@fragment
fn main(@builtin(position) position: vec4f) -> {} {{
    return draw(i32(position.x), i32(position.y));
}}
"""


def to_wgsl(shader: Shader) -> str:
    """A whole module. Its uniforms are bound first, then each texture and any sampler for it."""
    printer = _WGSL(shader, ())
    main = _MAIN.format("@location(0) " * (len(shader.outputs) == 1) + printer.returns)
    return "\n".join([*printer.declarations(), "", printer.functions(), main])


def to_wgsl_function(shader: Shader, flipped: Container[Slot] = ()) -> str:
    """`draw(x, y)`, which returns the texel, for a host that declares the bindings itself.

    The textures of the `flipped` slots have their rows in reverse order.
    """
    return _WGSL(shader, flipped).functions()


class _WGSL(Printer):
    inline = INLINE | dict.fromkeys(("float_bits", "from_bits"), "bitcast<{type}>({})")
    inline |= {"round": "round({})"}
    fast = FAST | {"atan2": "atan2({}, {})", "remainder": "{0} - {1} * floor({0} / {1})"}

    def __init__(self, shader: Shader, flipped: Container[Slot]) -> None:
        super().__init__(shader, hides=not shader.fast)  # WGSL has no `invariant` or `precise`
        self.flipped, statements = flipped, shader.statements
        self.changing = {s.result for s in statements if isinstance(s, Call) and s.updates}
        self.changing |= {s.counter for s in statements if isinstance(s, For)}
        self.texel = type_of(scalar_of(shader.writes), 4)
        self.returns = self.texel if len(shader.outputs) == 1 else "Texels"

    def declarations(self) -> Iterator[str]:
        shader, bound = self.shader, []
        yield comment(shader.title).strip()
        if shader.uniforms:
            yield "struct Uniforms {"
            for variable, note in shader.uniforms.items():
                yield f"    {legal(variable.name)}: {type_of(variable.scalar)},{comment(note)}"
            yield "}"
            bound.append("var<uniform> uniforms: Uniforms;")
        for slot, name in shader.reads.items():
            kind = f"texture_2d{'_array' * slot.mapping.layered}<{type_of(scalar_of(slot))}>"
            bound.append(f"var {name}: {kind};{self.about(slot)}")
            bound += [f"var {name}_sampler: sampler;"] * (name in shader.filters)
        yield from (f"@group(0) @binding({k}) {each}" for k, each in enumerate(bound))
        if len(shader.outputs) > 1:
            fields = (f"@location({k}) {n}: {self.texel}" for k, n in enumerate(shader.outputs))
            yield f"struct Texels {{ {', '.join(fields)} }}"

    def functions(self) -> str:
        """WGSL takes them in any order, so `draw` comes first, for the reader."""
        shader, texts = self.shader, []
        for each in shader.functions:
            self.current, kind = each, Type(each.returns, each.width)
            parameters = {p.name: Type(p.scalar) for p in each.parameters}
            last = f"return {kind}({self.vector(each.result)});" if each.result else ""
            texts.append(self.block(head(self.name(each), parameters, kind), [], each.body, last))
        results = ", ".join(shader.outputs)
        last = f"return {results};" if len(shader.outputs) == 1 else f"return Texels({results});"
        start = ["frag_coord = vec2f(f32(x), f32(y)) + 0.5;"]
        start += [f"{n}_texel_size = 1.0 / vec2f(textureDimensions({n}));" for n in shader.filters]
        private = ["frag_coord", *(f"{name}_texel_size" for name in shader.filters)]
        variables = "\n".join(f"var<private> {name}: vec2f;" for name in private)
        texts.append(
            self.block(f"fn draw(x: i32, y: i32) -> {self.returns}", start, shader.main, last)
        )
        return "\n\n".join([*texts[::-1], *self.included, variables]) + "\n"

    def type(self, scalar: str, width: int = 1) -> str:
        return type_of(scalar, width)

    def name(self, named: Variable | Function | Table) -> str:
        return "uniforms." * (named in self.shader.uniforms) + legal(named.name)

    def show(self, e: Tree | int) -> tuple[str, int]:
        if isinstance(e, Tree) and e.op == "var" and e not in self.names:
            given = (u for u in self.shader.uniforms if u.name == e.args[0])
            return self.name(next(given, Variable(e.args[0], "int"))), ATOM
        return super().show(e)

    def binary(self, e: Tree) -> tuple[str, int]:
        """`&&` would be a branch, which SwiftShader is slow to compile."""
        if e.op in ("&", "|") and is_condition(e):
            return f" {e.op} ".join(f"({self.text(part)})" for part in e.args), 1
        return super().binary(e)

    def brief(self, e: Index) -> str:
        return super().brief(e).replace("uniforms.", "")

    def declare(self, variable: Variable, text: str) -> str:
        return f"{'var' if variable in self.changing else 'let'} {self.name(variable)} = {text};"

    def call(self, call: Call) -> Iterator[str]:
        """WGSL works out an op on literals as it compiles, and refuses a result such as NaN."""
        values = [value for operand in call.operands for value in operand]
        if values and call.op != "copy" and all(isinstance(each, Literal) for each in values):
            twin = self.twin(call.operands[0])
            yield self.declare(twin, self.vector(call.operands[0]))
            call = call._replace(operands=[twin.lanes, *call.operands[1:]])
        yield from super().call(call)

    def include(self, op: str, parameters: Sequence[str], width: int = 1) -> str:
        translated = from_library(find(op, parameters), width)
        self.included |= dict.fromkeys(translated.linked)
        return translated.name

    def hidden(self, text: str, width: int) -> str:
        name = "exact" if width == 1 else f"exact{width}"
        floats, ints = type_of("float", width), type_of("int", width)
        self.included[_EXACT.format(name=name, floats=floats, ints=ints)] = None
        return f"{name}({text})"

    def choice(self, condition: str, if_true: str, if_false: str) -> str:
        return f"select({if_false}, {if_true}, {condition})"

    def load(self, load: Load) -> str:
        name, scalar = self.shader.reads[load.slot], scalar_of(load.slot)
        x, y, *layer = map(self.integer, load.at)
        if load.slot in self.flipped:
            y = f"i32(textureDimensions({name}).y) - 1 - {self.operand(load.at[1], ATOM)}"
        text = f"textureLoad({', '.join([name, f'vec2i({x}, {y})', *layer])}, 0)"
        return _as(load.result.scalar, scalar, text)

    def sample(self, sample: Sample) -> str:
        name = self.shader.reads[sample.slot]
        uv = f"({self.vector(sample.at)} + 0.5) * {name}_texel_size"
        uv += " * vec2f(1.0, -1.0) + vec2f(0.0, 1.0)" * (sample.slot in self.flipped)
        return f"textureSampleLevel({name}, {name}_sampler, {uv}, 0.0)"

    def table(self, name: str, kind: str, length: int, numbers: str) -> str:
        return f"const {name} = array<{kind}, {length}>({numbers});"

    def store(self, store: Store) -> Iterator[str]:
        slot, name = self.shader.writes, self.shader.outputs[store.target]
        text = _as(scalar_of(slot), store.values[0].scalar, self.vector(store.values))
        yield f"var {name} = {text};{comment(f'store {layout_of(slot)}')}"
        for valid, lanes in store.valid.items():
            zeros = " ".join(f"{name}.{'rgba'[k]} = 0;" for k in lanes)
            yield f"if (!({self.condition(valid)})) {{ {zeros} }}  // padding is zero"

    def user_code(self, code: UserCode) -> Iterator[str]:
        kernel = self.current
        variables = {each.name: Type(each.scalar) for each in kernel.parameters}
        accessors = {each.name: each for each in self.shader.functions if each is not kernel}
        for name, (accessor, shape) in code.inputs.items():
            if shape:
                accessors[name], variables[f"{name}_shape"] = accessor, Type("int", len(shape))
                yield f"let {name}_shape = array({', '.join(map(self.integer, shape))});"
            else:
                variables[name] = Type(accessor.returns)
                yield f"let {legal(name)} = {self.name(accessor)}();"

        def functions(name: str, given: tuple[Type, ...]) -> tuple[str, Type] | None:
            found = accessors.get(name)
            if found and given == tuple(Type(each.scalar) for each in found.parameters):
                return self.name(found), Type(found.returns, found.width)
            return None

        try:
            lines = from_kernel(code.text, functions, variables, Type(kernel.returns, kernel.width))
        except UntranslatableError as error:
            raise GlabValueError(
                f"this kernel has no WGSL, because of {error}. Keep to scalars, vectors, if, for, "
                "while and GLSL's common functions, or write it with glab's ops"
            ) from None
        yield from (KERNEL_BEGINS, *lines, KERNEL_ENDS)


def _as(wanted: str, scalar: str, texel: str) -> str:
    """A float is kept in an integer texture as its bits."""
    kind = type_of(wanted, 4)
    converts = f"bitcast<{kind}>" if "float" in (wanted, scalar) else kind
    return texel if wanted == scalar else f"{converts}({texel})"
