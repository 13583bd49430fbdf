"""Whatever the costs make the scheduler choose, the answer is NumPy's. A user can overrule it."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glab
from glab.compiler.target import Costs
from glab.effects.compiling import compile_effect
from glab.shading import shift
from tests.ops.test_loops import NumPy
from tests.oracle import check, sample

COSTS = {
    "stores all": Costs(draw=0, shader=0, store=0, margin=0, code=0, crowding=0, depth=0),
    "cuts and loops": Costs(draw=0, shader=0, store=0, margin=0, depth=1e4, iteration=0),
    "an effect's": Costs().for_frames(42),
}


@pytest.fixture(scope="module", params=COSTS)
def device(request):
    with glab.Device() as device:
        device.target = replace(device.target, costs=COSTS[request.param])
        yield device


def rolled(xp, a):
    return xp.roll(a, 1, 0) + xp.roll(a, -1, 1)


def in_a_shader(xp, a, b):
    def body(i, carry):
        return carry[0] * 0.5 + carry[1], (carry[1] + i) % 5, carry[2] ^ (carry[0] > 1)

    x, n, odd = xp.fori_loop(1, 4, body, (a, (b > 0).astype("int32"), b > 1))
    return xp.where(odd, rolled(xp, x), n.astype("float32"))


def in_passes(xp, a, b):
    def body(i, carry):
        x, half, above = carry
        return xp.where(above, rolled(xp, x) / 2, half), -half, xp.roll(above, 1, 1)

    x, half, _ = xp.fori_loop(0, 3, body, (a, xp.floor(b).astype("float16"), b > 0))
    return x + half


def mixed(xp, a, b):
    """Three dtypes that are each read at their neighbours."""
    above, count = a > b, xp.floor(a * b).astype("int32")
    return xp.where(
        xp.roll(above, 1, 0) & above, rolled(xp, count).astype("float32"), rolled(xp, a * b)
    )


STEPS = {
    "stencil": lambda xp, a, b: (rolled(xp, a) + b) / 4,
    "choice": lambda xp, a, b: xp.where(a < b, xp.minimum(a, 0), b / 2),
    "channels": lambda xp, a, b: rolled(xp, xp.stack([a, b, a - b], axis=-1)).sum(axis=-1) / 8,
    "window": lambda xp, a, b: xp.stack([xp.roll(a, k, 1) - b for k in range(6)]).max(axis=0),
    "rows": lambda xp, a, b: a - b.max(axis=1, keepdims=True),
    "in a shader": in_a_shader,
    "in passes": in_passes,
    "mixed": mixed,
}


@settings(max_examples=10)
@given(
    st.lists(
        st.tuples(st.sampled_from([*STEPS]), st.integers(0, 2), st.integers(0, 9)),
        min_size=3,
        max_size=5,
    )
)
def test_any_schedule_gives_numpys_answer(device, steps):
    def function(xp, x):
        values = [x[..., 0], x[..., 1]]
        for name, a, b in steps:
            values.append(STEPS[name](xp, values[-1 - a % len(values)], values[b % len(values)]))
        return xp.stack([values[-1], rolled(xp, values[-2]), values[-3]], axis=-1), values[-2]

    x = np.random.default_rng(0).integers(-8, 9, (6, 7, 2)).astype("f4") / 4  # so all is exact
    results = glab.fuse(lambda x: function(glab, x))(glab.asarray(x, device=device))
    for found, expected in zip(results, function(NumPy(), x), strict=True):
        np.testing.assert_allclose(found.numpy(), expected, rtol=1e-6)


@pytest.mark.parametrize("step", [in_a_shader, in_passes, mixed])
def test_pictures_of_any_dtypes_share_a_texture(step):
    def effect(frame):
        return step(glab, glab.exp(glab.sin(frame[..., 0]) ** 3), glab.tan(frame[..., 1]) ** 3)

    program = compile_effect(effect).program
    shapes = [program.slots[each.writes].shape[2:] for each in program.passes]
    assert len(shapes) <= 3
    assert shapes[0] in ((2,), (3,))


@pytest.mark.parametrize("shape", [(300, 401, 3), (2, 150, 333, 3)])
def test_three_channels_are_written_from_two_pixels_at_a_time(shape):
    def grey(x, xp=glab):
        return x / (1 + xp.roll(x, 1, 1).max(axis=-1, keepdims=True) ** 2)

    x, fused = sample(shape), glab.fuse(grey)
    assert len(fused.program(x).passes) == 1
    check(fused(x), grey(x, np), rtol=1e-5)


def costly(x):
    return glab.sin(x) ** 2 + glab.exp(glab.cos(x))


def blurred(x):
    return sum(shift(x, dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1))


def whys(effect):
    return [each.why for each in compile_effect(effect).program.passes]


def test_a_user_has_the_last_word():
    assert whys(lambda frame: blurred(costly(frame))) == ["it is read 9 times", "the result"]
    assert whys(lambda frame: blurred(glab.inline(costly(frame)))) == ["the result"]
    assert whys(lambda frame: costly(frame * 2)) == ["the result"]
    assert whys(lambda frame: costly(glab.store(frame * 2))) == ["glab.store", "the result"]
    # What its own pass would have read from a texture still is.
    assert len(whys(lambda frame: blurred(glab.inline(blurred(costly(frame)))))) == 2


def test_hints_reach_products_and_loops():
    a, w = glab.ones((256, 64)), glab.ones((64, 64))
    assert len(glab.fuse(lambda a: glab.inline(a @ w + 1)[::-1]).program(a).passes) == 1

    def halved(hint, a):
        return glab.fori_loop(0, 5, lambda i, x: hint(x / 2) + 1, a)

    assert glab.fuse(lambda a: halved(glab.inline, a)).program(a).summary().passes == 1
    assert glab.fuse(lambda a: halved(glab.store, a)).program(a).summary().passes == 12


def test_inline_gives_way_to_a_drivers_limit():
    def function(x):
        for _ in range(70):
            x = glab.inline(glab.fori_loop(0, 1000, lambda i, y: y + 1, x))
        return x

    assert glab.fuse(function)(glab.zeros(4)).tolist() == [70_000] * 4


@pytest.mark.parametrize("dtype", ["float32", "float16", "int32", "int64", "uint8", "bool"])
@pytest.mark.parametrize("hint", [glab.store, glab.inline])
def test_a_hint_changes_no_value_and_is_no_view(hint, dtype):
    x = np.arange(-3, 9).reshape(3, 4).astype(dtype)

    def function(t):
        held = hint(t[::-1])
        held[0] = 1
        return hint(held), t

    for call in function, glab.fuse(function):
        held, given = call(glab.asarray(x))
        assert held.tolist() == [[1] * 4, *x[::-1][1:].tolist()]
        assert (given.tolist(), held.dtype) == (x.tolist(), given.dtype)


def test_the_lanes_of_a_row_share_a_gather_that_is_the_same_for_all_of_them():
    table, rows = sample((1000, 64)), np.arange(40_000, dtype=np.int32).reshape(2000, 20) % 1000
    bags = glab.fuse(lambda table, rows: table[rows].sum(axis=1))
    check(bags(table, rows), table[rows].sum(axis=1), atol=1e-4)
    assert bags.program(table, rows).summary().fetches < 1.5 * rows.size * 64 / 4

    counts = glab.fuse(lambda x: np.histogram(x, 256, (-1, 1))[0])
    assert counts.program(glab.zeros(2**20)).summary().fetches < 8 * 2**20
