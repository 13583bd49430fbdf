"""Loads and stores: the only place in a shader where a layout shows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence

from glab.compiler import ops
from glab.compiler.ops import scalar_type
from glab.compiler.program import Slot
from glab.compiler.shader import Shader, Value, vector
from glab.errors import GlabError
from glab.layout import expr, mapping
from glab.layout.expr import Expr, Index
from glab.layout.layout import fold_spare_axes, map_shape

Element = tuple[Index, ...]  # an index into a tensor


def layout_words(slot: Slot) -> str:
    """A slot's layout for a comment. The compiler's own patterns are long, and say little."""
    return "in rows padded to whole texels" if slot.working else f"in the layout {slot.layout}"


def prefix(slot: Slot) -> str:
    """What GLSL puts before `sampler2D` and `vec4` for this slot's format."""
    return slot.format[0] if slot.format[0] in "iu" else ""


class Reader:
    """Fetches from one slot's texture."""

    def __init__(self, shader: Shader, slot: Slot, comment: str) -> None:
        self.shader, self.slot = shader, slot
        kind = f"{prefix(slot)}sampler2D{'Array' if slot.mapping.layered else ''}"
        self.sampler = shader.uniform(kind, f"{slot.name}_texture", comment)

    def fetch(self, x: Index, y: Index, layer: Index) -> list[Value]:
        """The four lanes of a texel."""
        shader, scalar = self.shader, scalar_type(self.slot.dtype)
        at = (x, y, layer) if self.slot.mapping.layered else (x, y)
        for coordinate, e in zip(("x", "y", "layer"), at, strict=False):
            shader.suggest(e, f"{self.slot.name}_{coordinate}", f"{self.slot.name}_at")
        text = f"texelFetch({self.sampler}, ivec{len(at)}({', '.join(map(shader.integer, at))}), 0)"
        if prefix(self.slot) == "u":
            text = f"ivec4({text})"
        elif prefix(self.slot) == "i" and scalar == "float":
            text = f"intBitsToFloat({text})"
        hint, comment = f"{self.slot.name}_texel", f"load {self.slot.name}"
        return shader.values(scalar, 4, text, shader.depth_of(*at), hint, comment)

    def load(self, elements: Sequence[Element]) -> list[Value]:
        """The values at these indices. Those that share a texel share a fetch."""
        places = [mapping.locate(self.slot.mapping, element) for element in elements]
        runs = [_run(self.slot.mapping, place) for place in places]
        popular = Counter(run[0] for run in set(runs) if run)
        values = []
        for place, run in zip(places, runs, strict=True):
            cases = self.straddle(*run, place[3]) if run and popular[run[0]] > 2 else None
            values.append(self.pick(*cases or (self.fetch(*place[:3]), place[3])))
        return values

    def straddle(
        self, line: tuple[Index, Index, int], k: int, lane: Index
    ) -> tuple[list[Value], Index] | None:
        """A value in texel number `base + (e + k) // d`, listed for each remainder `e % d`.

        A run of values that starts within a texel then takes two fetches, and not four.
        """
        base, e, d = line
        width, height, layers, _ = self.slot.mapping.extents
        position = (e + k) % d
        if not isinstance(position, Expr):
            return None
        lanes = [expr.substitute(lane, {position: (rest + k) % d}) for rest in range(d)]
        if not all(isinstance(lane, int) for lane in lanes):
            return None
        cases = []
        for rest, lane in enumerate(lanes):
            layer, y, x = expr.unravel(base + e // d + (rest + k) // d, (layers, height, width))
            cases.append(self.fetch(x, y, layer)[lane % 4])
        return cases + cases[-1:] * (4 - d), e % d

    def pick(self, texel: list[Value], lane: Index) -> Value:
        if isinstance(lane, int):
            return texel[lane % 4]  # out of range only for padding, which is never kept
        shader, scalar = self.shader, texel[0].scalar
        shader.suggest(lane, f"{self.slot.name}_lane", f"{self.slot.name}_at")
        function = shader.include(ops.find("pick_lane", ("int", *[scalar] * 4)))
        text = f"{function}({shader.integer(lane)}, {', '.join(map(str, texel))})"
        depth = max(shader.depth_of(lane), *(value.depth for value in texel))
        return shader.values(scalar, 1, text, depth, f"{self.slot.name}_value")[0]


def _run(m: mapping.Mapping, place: Sequence[Index]) -> tuple[tuple[Index, Index, int], int] | None:
    """A texel's number as `base + (e + k) // d`, with only `k` differing between neighbours."""
    (x, y, layer, _), (width, height, layers, _) = place, m.extents
    if not all(isinstance(n, int) for n in m.extents):
        return None
    number = expr.ravel((layer, y, x), (layers, height, width))
    constant, terms = expr.linear(number)
    for term, c in terms:
        if term.op == "//" and c == 1 and isinstance(d := term.args[1], int) and d <= 4:
            k = expr.linear(term.args[0])[0]
            return (number - term - constant, term.args[0] - k, d), k + constant * d
    return None


class Writer:
    """The texels that one fragment writes: a texel in each of `targets` layers."""

    def __init__(self, shader: Shader, slot: Slot, targets: int, *, any_shape: bool) -> None:
        self.shader, self.slot = shader, slot
        self.known_sizes: dict[Expr, Index] = {}
        m = (self._for_any_shape() if any_shape else None) or slot.mapping
        width, height, layers, lanes = m.extents
        shader.line("int x = int(gl_FragCoord.x), y = int(gl_FragCoord.y);", "the texel to write")
        self.x, self.y = shader.variable("x", width), shader.variable("y", height)
        self.layer: Index = 0
        if not expr.same(layers, targets):
            shader.declarations.append("uniform int layer;")
            self.layer = shader.variable("layer", layers)
        self.lanes = [
            [mapping.index_at(m, (self.x, self.y, self.layer + t, lane)) for lane in range(lanes)]
            for t in range(targets)
        ]
        self._suggest_names(m)

    def _for_any_shape(self) -> mapping.Mapping | None:
        """The slot's layout with its sizes as uniforms, so that one shader serves every shape."""
        slot = self.slot
        if not all(isinstance(n, int) for n in slot.shape):
            return None
        folded = fold_spare_axes(slot.layout, slot.placement.shape)
        if folded is None:
            return None
        names = ["count"] if len(folded) == 1 else [f"count{k}" for k in range(len(folded))]
        *shape, height, width = (expr.size(n, 1, 2**30) for n in (*names, "rows", "row_length"))
        try:
            m = map_shape(slot.layout, shape, lambda _: (height, width))
        except GlabError:  # the layout's lanes depend on the shape
            return None
        values = (*folded, slot.placement.height, slot.placement.width)
        pairs = zip((*shape, height, width), values, strict=True)
        self.known_sizes = {size: n for size, n in pairs if isinstance(size, Expr)}
        return m

    def _suggest_names(self, m: mapping.Mapping) -> None:
        for element, valid in (lane for texel in self.lanes for lane in texel):
            if isinstance(valid, Expr) and valid.op == "<":
                self.shader.suggest_sum(valid.args[0], "offset")
            for axis, e in zip(m.axes, element, strict=True):
                self.shader.suggest(e, axis, "offset")

    def store(self, compute: Callable[[list[Element], list[int]], list[Value]]) -> None:
        """Write `compute(indices, their lanes)`, and zero for padding."""
        shader, kind = self.shader, f"{prefix(self.slot)}vec4"
        live = [
            (target, lane, element, valid)
            for target, texel in enumerate(self.lanes)
            for lane, (element, valid) in enumerate(texel)
            if not expr.same(valid, 0)
        ]
        values = compute([entry[2] for entry in live], [entry[1] for entry in live])
        zero = shader.literal(0, self.slot.dtype)
        for target in range(len(self.lanes)):
            name = shader.name("result")
            # `invariant` stops Mesa from reordering float arithmetic as if it were exact.
            output = f"layout(location = {target}) out {kind} {name};"
            shader.declarations.append(f"{output} invariant {name};")
            lanes = [zero] * 4
            padding: dict[Expr, str] = {}
            for (owner, lane, _, valid), value in zip(live, values, strict=True):
                if owner == target:
                    lanes[lane] = value
                    if isinstance(valid, Expr):
                        padding[valid] = padding.get(valid, "") + "rgba"[lane]
            text = vector(lanes)
            if self.slot.format == "f2" and self.slot.dtype.itemsize == 4:
                text = f"{shader.include(ops.find('np_to_half', ('float',)), 4)}({text})"
            elif kind == "uvec4":
                text = f"uvec4({text})"
            elif kind == "ivec4" and zero.scalar == "float":
                text = f"floatBitsToInt({text})"
            tests = {shader.condition(valid): part for valid, part in padding.items()}
            shader.line(f"{name} = {text};", f"store {layout_words(self.slot)}")
            for test, part in tests.items():
                scalar, nothing = {"u": ("uint", "0u"), "i": ("int", "0")}.get(
                    kind[0], ("float", "0.0")
                )
                blank = f"{ops.vector_type(scalar, len(part))}(0)" if part[1:] else nothing
                shader.line(f"if (!({test})) {name}.{part} = {blank};", "padding is zero")
