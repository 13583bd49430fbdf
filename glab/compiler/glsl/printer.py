"""Prints a shader's statements as GLSL. Nothing reads or changes the text afterwards."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache

from glab.compiler import counting
from glab.compiler.glsl.library import find, library, vector_type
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
    Load,
    Sample,
    Shader,
    Statement,
    Store,
    UserCode,
    Variable,
    Vocabulary,
    walk,
)
from glab.compiler.target import Target
from glab.symbolic.glsl import identifier

GROUP_SIZE = 64  # texels for each work group of a compute shader
_IMAGE_FORMATS = {"f4": "rgba32f", "f2": "rgba16f", "i4": "rgba32i"}
_FETCH_NEAREST = """{prefix}vec4 fetchNearest({sampler} s, ivec{rank} at, int level) {{
    vec2 uv = (vec2(at.xy) + 0.5) * (1.0 / vec2(textureSize(s, 0).xy));
    return textureLod(s, {position}, 0.0);
}}"""
_FEW_LOADS = 8  # which do not repay binding samplers for one draw
_NO_FAST_MATH = "if (isnan(gl_FragCoord.x)) x = 0;  // never, but isnan turns Metal's fast-math off"
# llvmpipe compiles a second version of a shader that is sure to write every texel of one target.
# That adds half to its time to compile, and only a large pass repays it.
_ONE_VERSION, _FEW_TEXELS = "if (gl_FragCoord.x < 0.0) discard;  // never", 1 << 15
_EXACT = """#ifdef NO_INVARIANT  // as in Firefox: hide each result from the driver's algebra
#define EXACT(a) intBitsToFloat(floatBitsToInt(a) ^ int(gl_FragCoord.x < 0.0))
#else
#define EXACT(a) (a)
#endif"""


@lru_cache(maxsize=256)  # like passes share a shader
def to_glsl(shader: Shader, target: Target, epilogue: str = "") -> str:
    """All but the `#version` line. A host's `epilogue` goes at the end of `main`.

    If the shader `needs_nearest`, the host must give it samplers that do not filter.
    """
    printer = _GLSL(shader, target, may_filter=not needs_nearest(shader))
    start = ["int x = int(gl_FragCoord.x), y = int(gl_FragCoord.y);  // the texel to write"]
    if shader.compute:
        start = ["int texel = first + int(gl_GlobalInvocationID.x);  // the texel to write"]
        start += [f"if (texel >= {shader.writes.texels}) return;"]
    functions = printer.functions("void main()", start, epilogue)
    return "\n".join(printer.declarations()) + "\n\n" + functions


def needs_nearest(shader: Shader) -> bool:
    """Whether it loads so often from a host's picture that it should sample texel centres there."""

    def is_hosts(statement: Statement) -> bool:
        return isinstance(statement, Load) and statement.slot.filtered

    if not any(slot.filtered for slot in shader.reads) or shader.filters:
        return False
    return counting.total(shader.main, is_hosts, {}) > _FEW_LOADS


def to_glsl_function(
    shader: Shader,
    target: Target,
    parameters: str = "",
    loads: Mapping[Slot, str] = {},
    samples: Mapping[Slot, str] = {},
) -> str:
    """`draw(x, y)`, which returns the texel, for a host that declares the uniforms itself.

    The host may add `parameters`, and may have its own `loads` and `samples` of some slots:
    code in which `{}` stands for the position.
    """
    kind, (result,) = f"{_prefix(shader.writes)}vec4", shader.outputs
    head, end = f"{kind} draw(int x, int y{parameters})", f"return {result};"
    return _GLSL(shader, target, loads, samples).functions(head, [f"{kind} {result};"], end)


@cache
def vocabulary(fast: bool) -> Vocabulary:
    built_in = (text.partition("(")[0] for text in _GLSL.fast.values() if fast)
    return Vocabulary(identifier, frozenset({*library(), *built_in}))


class _GLSL(Printer):
    inline = INLINE | {
        "round": "roundEven({})",
        "float_bits": "floatBitsToInt({})",
        "from_bits": "intBitsToFloat({})",
    }
    fast = FAST | {"atan2": "atan({}, {})", "remainder": "mod({}, {})"}

    def __init__(
        self,
        shader: Shader,
        target: Target,
        loads: Mapping[Slot, str] = {},
        samples: Mapping[Slot, str] = {},
        may_filter: bool = True,
    ) -> None:
        super().__init__(shader, hides=(target.webgl or target.drops_invariant) and not shader.fast)
        self.target, self.loads, self.samples = target, loads, samples
        self.may_filter = may_filter  # whether a slot that is `filtered` has such a sampler here
        # Mesa 26 does not carry `invariant` back through a comparison, and `precise` holds there.
        # It slows a matmul by a sixth, so it goes only with library calls, which compare.
        calls = (each.op for each in walk(shader.main) if isinstance(each, Call))
        self.precise = target.precise and any(f"np_{op}" in library() for op in calls)

    def functions(self, head: str, start: list[str], end: str) -> str:
        """The main one, after all that it calls."""
        shader, texts = self.shader, []
        for each in shader.functions:
            kind = vector_type(each.returns, each.width)
            parameters = ", ".join(f"{p.scalar} {p.name}" for p in each.parameters)
            last = f"return {kind}({self.vector(each.result)});" if each.result else ""
            texts.append(self.block(f"{kind} {each.name}({parameters})", [], each.body, last))
        guard = [] if self.target.precise or shader.fast or shader.compute else [_NO_FAST_MATH]
        guard += [_ONE_VERSION] * (self.target.software and _is_small(shader))
        texts.append(self.block(head, start + guard, shader.main, end))
        return "\n\n".join([*self.included, *texts]) + "\n"

    def declarations(self) -> Iterator[str]:
        shader, out = self.shader, self.shader.writes
        if self.precise:
            yield "#extension GL_ARB_gpu_shader5 : require"
        yield comment(shader.title).strip()
        for variable, note in shader.uniforms.items():
            yield f"uniform {variable.scalar} {variable.name};{comment(note)}"
        for slot, name in shader.reads.items():
            uniform = f"uniform {sampler_of(slot)} {name}"
            yield f"{_buffer(0, 'readonly', name) if slot.buffer else uniform};{self.about(slot)}"
        if not shader.compute:
            for k, name in enumerate(shader.outputs):
                # `invariant` stops Mesa from reordering float arithmetic as if it were exact.
                exact = "" if shader.fast else f" invariant {name};"
                yield f"layout(location = {k}) out {_prefix(out)}vec4 {name};{exact}"
            return
        yield f"layout(local_size_x = {GROUP_SIZE}) in;"
        image = f"layout({_IMAGE_FORMATS[out.format]}) writeonly uniform {_prefix(out)}image2D"
        yield f"{_buffer(1, 'writeonly', 'written')};" if out.buffer else f"{image} written;"

    def type(self, scalar: str, width: int = 1) -> str:
        return vector_type(scalar, width)

    def declare(self, variable: Variable, text: str) -> str:
        precise = "precise " * (self.precise and variable.scalar == "float")
        return f"{precise}{vector_type(variable.scalar, variable.width)} {variable.name} = {text};"

    def include(self, op: str, parameters: Sequence[str], width: int = 1) -> str:
        definition = find(op, parameters)
        self.included |= dict.fromkeys(definition.linked)
        if width > 1:
            self.included[definition.widened(width)] = None
        return definition.name

    def hidden(self, text: str, width: int) -> str:
        self.included[_EXACT] = None
        return f"EXACT({text})"

    def choice(self, condition: str, if_true: str, if_false: str) -> str:
        return f"{condition} ? {if_true} : {if_false}"

    def load(self, load: Load) -> str:
        slot, rank, fetch = load.slot, len(load.at), "texelFetch"
        name, at = self.shader.reads[slot], ", ".join(map(self.integer, load.at))
        if slot in self.loads:
            return self.loads[slot].format(at)
        if self.target.samples and not (slot.filtered and self.may_filter):
            fetch, position = "fetchNearest", "vec3(uv, at.z)" if rank == 3 else "uv"
            fields = {"prefix": _prefix(slot), "sampler": sampler_of(slot), "position": position}
            self.included[_FETCH_NEAREST.format(rank=rank, **fields)] = None
        text = f"{name}[{at}]" if slot.buffer else f"{fetch}({name}, ivec{rank}({at}), 0)"
        if _prefix(slot) == "i" and load.result.scalar == "float":
            return f"intBitsToFloat({text})"
        return f"ivec4({text})" if _prefix(slot) == "u" else text

    def sample(self, sample: Sample) -> str:
        if sample.slot in self.samples:
            return self.samples[sample.slot].format(self.vector(sample.at))
        name = self.shader.reads[sample.slot]
        uv = f"({self.vector(sample.at)} + 0.5) / vec2(textureSize({name}, 0))"
        return f"textureLod({name}, {uv}, 0.0)"

    def table(self, name: str, kind: str, length: int, numbers: str) -> str:
        return f"const {kind} {name}[{length}] = {kind}[{length}]({numbers});"

    def store(self, store: Store) -> Iterator[str]:
        shader, slot, text = self.shader, self.shader.writes, self.vector(store.values)
        name, scalar = shader.outputs[store.target], scalar_of(slot)
        if scalar != store.values[0].scalar:
            text = f"uvec4({text})" if scalar == "uint" else f"floatBitsToInt({text})"
        declared = f"{vector_type(scalar, 4)} {name}" if shader.compute else name
        yield f"{declared} = {text};{comment(f'store {layout_of(slot)}')}"
        for valid, lanes in store.valid.items():
            part, test = "".join("rgba"[k] for k in lanes), self.condition(valid)
            zero = f"{vector_type(scalar, len(lanes))}(0)"
            yield f"if (!({test})) {name}.{part} = {zero};  // padding is zero"
        if slot.buffer:
            for lane in range(slot.lanes):
                yield f"written[texel * {slot.lanes} + {lane}] = {name}[{lane}];"
        elif shader.compute:
            width = slot.mapping.extents[0]
            yield f"imageStore(written, ivec2(texel % {width}, texel / {width}), {name});"

    def user_code(self, code: UserCode) -> Iterator[str]:
        aliases = {n: f.name for n, (f, shape) in code.inputs.items() if shape and f.name != n}
        for name, (accessor, shape) in code.inputs.items():
            array, sizes = f"int[{len(shape)}]", ", ".join(map(self.integer, shape))
            value = f"{accessor.returns} {name} = {accessor.name}();"
            yield f"{array} {name}_shape = {array}({sizes});" if shape else value
        yield from (f"#define {name} {alias}" for name, alias in aliases.items())
        yield from (KERNEL_BEGINS, *textwrap.dedent(code.text).split("\n"), KERNEL_ENDS)
        yield from (f"#undef {name}" for name in aliases)


def _is_small(shader: Shader) -> bool:
    """Whether it is sure to draw only a few texels, to one target."""
    is_fixed = all(isinstance(n, int) for n in shader.writes.mapping.extents)
    draws_one = len(shader.outputs) == 1 and not shader.compute
    return draws_one and is_fixed and not shader.any_shape and shader.writes.texels <= _FEW_TEXELS


def sampler_of(slot: Slot) -> str:
    return f"{_prefix(slot)}sampler2D{'Array' * slot.mapping.layered}"


def _prefix(slot: Slot) -> str:
    """What GLSL puts before `sampler2D` and `vec4` for this slot's format."""
    return slot.format[0] if slot.format[0] in "iu" else ""


def _buffer(binding: int, access: str, name: str) -> str:
    return f"layout(std430, binding = {binding}) {access} buffer Block{binding} {{ int {name}[]; }}"
