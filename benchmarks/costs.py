"""The cost model against the clock: each of its costs, whole programs, and first calls.

`python -m benchmarks.costs [units] [programs] [first_calls]` prints some of the tables.
"""

import os
import statistics
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import moderngl
import numpy as np

import glab
from benchmarks.cases import OPS, noise
from benchmarks.timing import medians, print_table, timed
from glab import Tensor
from glab.compiler import Program, counting
from glab.compiler.target import Costs
from tests.spellings import SPELLINGS

_SIZE = (1280, 720)
_VERTEX = """#version 330
void main() { gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1); }"""
_FRAGMENT = """#version 330
uniform sampler2D s; uniform float u; uniform int n; out vec4 a;
const float T[5] = float[5](0.3, 0.1, 0.4, 0.2, 0.5);
void main() {{ ivec2 p = ivec2(gl_FragCoord.xy); vec2 q = vec2(p) / 999.0; a = q.xyxy * u; {} }}"""
_TIMES = 32
_TAP = "a += textureLod(s, q + {k}.0 / 999.0, 0.0);"
# For each cost: a statement to repeat, the texture that it reads, and its other additions.
_UNITS = {
    "fetch": (_TAP, "f4", moderngl.NEAREST, 6),
    "hosted": (_TAP, "f2", moderngl.NEAREST, 6),
    "tap": (_TAP, "f2", moderngl.LINEAR, 6),
    "lookup": ("a.x += T[(p.x + {k}) >> 2 & 3];", "f4", moderngl.NEAREST, 4),
}


def units() -> float:
    """Returns the seconds of an addition."""
    ctx = moderngl.create_context(standalone=True, backend="egl")
    ctx.framebuffer([ctx.texture(_SIZE, 4, dtype="f4")]).use()

    def seconds(body: str, code: str = "f4", filter: int = moderngl.NEAREST) -> float:
        texture = ctx.texture(_SIZE, 4, noise((*_SIZE, 4), 0).astype(code).tobytes(), dtype=code)
        texture.filter, texture.repeat_x, texture.repeat_y = (filter, filter), False, False
        texture.use()
        program = ctx.program(vertex_shader=_VERTEX, fragment_shader=_FRAGMENT.format(body))
        if (count := program.get("n", None)) is not None:
            count.value = _TIMES
        draw = timed(partial(ctx.vertex_array(program, []).render, vertices=3), ctx.finish)
        return medians({"": draw}, 7)[""] / (_SIZE[0] * _SIZE[1])

    step, store = "a = a.yzwx * u + a;", seconds("")
    addition = (seconds(step * 256) - store) / (256 * 8)
    found = {"store": store / addition}
    for name, (statement, code, filter, others) in _UNITS.items():
        body = "".join(statement.format(k=k) for k in range(_TIMES))
        found[name] = (seconds(body, code, filter) - store) / _TIMES / addition - others
    looped = seconds(f"for (int k = 0; k < n; k++) {step}")
    found["iteration"] = (looped - store) / _TIMES / addition - 8
    rows = [[name, f"{getattr(Costs(), name):.0f}", f"{n:.0f}"] for name, n in found.items()]
    print_table(["cost, in additions", "model", "measured"], rows)
    print(f"\nA millisecond is {1e-9 / addition:.0f} million additions.")
    return addition


def additions(program: Program, costs: Costs) -> float:
    """What the model makes of one run."""
    total, rows = 0.0, program.summary().rows[len(program.setup) :]
    for pass_, row in zip(program.passes, rows, strict=True):
        work = counting.work(
            pass_.shader, costs, program.values_for(pass_, [0] * len(program.repeats))
        )
        fragments = program.slots[pass_.writes].texels / pass_.targets
        total += row.draws * (costs.draw + costs.of_work(work, fragments))
    return total


def _programs() -> Iterator[tuple[str, Callable[..., Any], list[np.ndarray]]]:
    for name in "chain", "matmul", "conv2d", "sum", "softmax", "transpose", "sobel":
        yield name, OPS[name].glab, [noise(shape, 0) for shape in OPS[name].shapes]
    frame, depth = abs(noise((360, 640, 4), 0)), 6 + noise((360, 640), 1)
    for name, ways in SPELLINGS.items():
        yield name, ways.get("fori_loop") or next(iter(ways.values())), [frame, depth]


def programs(addition: float) -> None:
    rows, ratios, device = [], [], glab.default_device()
    for name, function, arrays in _programs():
        given = [*map(glab.asarray, arrays)]
        frozen = glab.fuse(function).freeze(*given)
        measured = medians({"": timed(partial(frozen, *given), device.finish)}, 7)[""]
        model = additions(frozen.program, device.target.costs) * addition
        ratios.append(measured / model)
        rows.append([name, f"{model * 1e3:.1f}", f"{measured * 1e3:.1f}", f"{ratios[-1]:.2f}×"])
    rows.append(["geometric mean", "", "", f"{statistics.geometric_mean(ratios):.2f}×"])
    print_table(["program", "model (ms)", "measured", "measured / model"], rows)


ROUNDS: dict[str, tuple[int, Callable[[Tensor, int], Tensor]]] = {  # each with its count of ops
    "`a.at[i, j].set(v) * 0.999`": (2, lambda a, k: a.at[k % 16, k * 7 % 16].set(k * 0.5) * 0.999),
    "`maximum(a * 0.5 + a, k) - 1`": (4, lambda a, k: glab.maximum(a * 0.5 + a, k) - 1),
    "`sin(a) + k`": (2, lambda a, k: glab.sin(a) + k),
    "`(roll(a, 1, 0) + a) / 2`": (3, lambda a, k: (glab.roll(a, 1, 0) + a) / 2),
}


def first_call(name: str, ops: int, side: int, wrap: Callable[..., Any]) -> float:
    each, step = ROUNDS[name]

    def function(a: Tensor) -> Tensor:
        for k in range(ops // each):
            a = step(a, k)
        return a

    with glab.Device() as device:
        return timed(
            partial(wrap(function), glab.ones((side, side), device=device)), device.finish
        )()


def first_calls() -> None:
    rows = []
    for name in ROUNDS:
        rows.append([name, f"{first_call(name, 2000, 16, lambda f: f):.2f}"])
        for side in 16, 512:
            few, many = (first_call(name, ops, side, glab.fuse) for ops in (200, 2000))
            rows[-1].append(f"{few:.2f}; {many:.2f}")
    print_table(["first call (s)", "unfused, 2,000 ops", "16×16: 200; 2,000", "512×512"], rows)


if __name__ == "__main__":
    os.environ |= {"LIBGL_ALWAYS_SOFTWARE": "1", "MESA_SHADER_CACHE_DISABLE": "true"}
    tables = sys.argv[1:] or ["units", "programs", "first_calls"]
    if {"units", "programs"} & {*tables}:
        seconds_of_addition = units()
    if "programs" in tables:
        programs(seconds_of_addition)
    if "first_calls" in tables:
        first_calls()
