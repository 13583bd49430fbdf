"""`Placement.glsl()` is compiled by the driver, and checked for every element and every lane."""

import numpy as np
import pytest

import glab
from tests.oracle import LAYOUTS

SWIZZLE = glab.Layout.from_functions(lambda r, c: (c ^ r, r), lambda x, y: (y, x ^ y))
VERTEX = """#version 330 core
void main() { gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1); }"""
MAIN = """
out ivec4 result;
void main() {{
    int n = int(gl_FragCoord.x);
    int texel = n / {lanes};
    ivec4 at = ivec4(texel % {width}, texel / {width} % {height}, n / {plane}, n % {lanes});
    {kind} index;
    bool held = index_at(at, index);
    result = ivec4(held ? {offset} : -1, held && locate(index) == at, 0, 0);
}}
"""


@pytest.mark.parametrize(
    ("shape", "layout"),
    [((2, 3, 2, 3, 5), layout) for layout in LAYOUTS]
    + [((), "packed"), ((7,), "dense"), ((3, 2, 5), "packed"), ((5, 6), SWIZZLE)],
    ids=str,
)
def test_both_directions(shape, layout, ctx):
    p, rank = glab.place(shape, layout), len(shape)
    names = ["batch", "in", "x", "<b>", "c"][:rank]
    fields = [""] if rank == 1 else [f".{f}" for f in "xyzw"[:rank]]
    if rank > 4:
        fields = [f".{axis}" for axis in p.describe(names)["axes"]]
    strides = [int(np.prod(shape[k + 1 :])) for k in range(rank)]
    offset = " + ".join(f"index{f} * {s}" for f, s in zip(fields, strides, strict=True)) or "0"
    kind = "int" if rank < 2 else f"ivec{rank}" if rank < 5 else "ivec5_t"
    plane = p.height * p.width * p.lanes
    source = p.glsl(names) + MAIN.format(kind=kind, offset=offset, plane=plane, **vars(p))

    program = ctx.program(VERTEX, f"#version 330 core\n{source}")
    target = ctx.texture((plane * p.layers, 1), 4, dtype="i4")
    with ctx.scope(ctx.framebuffer([target])):
        ctx.vertex_array(program, []).render(vertices=3)
    offsets, round_trips = np.frombuffer(target.read(), "i4").reshape(-1, 4)[:, :2].T
    expected = p.pack(np.arange(1, np.prod(shape) + 1).reshape(shape)).ravel() - 1
    assert np.array_equal(offsets, expected)
    assert np.array_equal(round_trips, expected >= 0)
