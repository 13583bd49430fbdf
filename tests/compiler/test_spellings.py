"""How an effect is spelt changes neither its picture nor, by much, what it costs."""

import functools

import numpy as np
import pytest

import glab
from glab.effects.compiling import compile_effect
from glab.image import sample
from glab.shading import grid, shift
from tests.effects.test_compiling import run_at_size
from tests.spellings import SPELLINGS

# The passes that a person would write.
BY_HAND = {"bilateral": 1, "reflections": 2, "distance": 6, "march": 2, "occlusion": 3}
BY_HAND |= {"kuwahara": 1, "glow": 3, "life": 1, "bokeh": 1}
BY_HAND |= {"corners": 3, "zoom": 1, "palette": 1}
SIZE = {"height": 720, "width": 1280}
# Few bits, so that no spelling's rounding tips a comparison.
FRAME = np.random.default_rng(0).integers(0, 65, (13, 18, 4)).astype("f4") / 64
DEPTH = np.random.default_rng(1).integers(160, 224, (13, 18)).astype("f4") / 32


@functools.cache
def compiled(function):
    return compile_effect(function)


@pytest.mark.parametrize("effect", SPELLINGS)
def test_spellings_take_the_passes_of_a_person_and_about_the_same_fetches(effect):
    summaries = [compiled(f).program.at(**SIZE).summary() for f in SPELLINGS[effect].values()]
    passes, fetches = [each.passes for each in summaries], [each.fetches for each in summaries]
    assert len(passes) >= 3
    assert max(passes) <= min(min(passes) + 2, BY_HAND[effect] + 1)
    assert max(fetches) <= 1.2 * min(fetches)
    assert all(row.nbytes <= 720 * 1280 * 16 for each in summaries for row in each.rows)


@pytest.mark.parametrize("effect", SPELLINGS)
def test_spellings_draw_what_the_first_gives_op_by_op(effect):
    ways = SPELLINGS[effect]
    expected = next(iter(ways.values()))(glab.asarray(FRAME), glab.asarray(DEPTH))
    expected = glab.shading.rgba(expected).numpy()[..., :3]
    depth = np.repeat(DEPTH[..., None], 4, axis=2)
    for way, function in ways.items():
        found = run_at_size(compiled(function), FRAME, depth)[..., :3]
        np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-3, err_msg=way)


def streaks(frame, depth):
    (height, width, _), (row, column), total = frame.shape, grid(frame), 0
    for i in range(8):
        y = glab.clip(row + i * depth, 0, height - 1).astype(glab.int32)
        x = glab.clip(column + i * depth, 0, width - 1).astype(glab.int32)
        total = total + frame[y, x]
    return total / 8


def darkest(frame, depth):
    best = frame[..., :3]
    for step in (4, 2, 1):
        seed = best
        for dy, dx in np.ndindex(3, 3):
            other = shift(seed, (dy - 1) * step, (dx - 1) * step)
            best = glab.where((other.sum(axis=-1) < best.sum(axis=-1))[..., None], other, best)
    return best


def smear(frame, depth, steps=32):
    row, column = grid(frame)

    def body(i, total):
        return total + sample(frame, row + i * 0.5, column + i * 0.5)

    return glab.fori_loop(0, steps, body, glab.zeros_like(frame)) / steps


def sectors_of_any_size(frame, depth, radius=4):
    """Two nested loops that a slider counts, with 56 numbers in 24 carries."""
    (row, column), zero = grid(frame), glab.zeros_like(frame[..., :3])

    def across(dy, dx, sectors):
        rgb = sample(frame[..., :3], row + dy, column + dx)
        shares = (glab.maximum(dy * np.sin(n) + dx * np.cos(n), 1e-3) for n in range(8))
        pairs = zip(sectors, shares, strict=True)
        return [(a + rgb * k, b + rgb * rgb * k, c + k) for (a, b, c), k in pairs]

    def down(dy, sectors):
        return glab.fori_loop(-radius, radius + 1, functools.partial(across, dy), sectors)

    sums = glab.fori_loop(-radius, radius + 1, down, [(zero, zero, zero[..., :1])] * 8)
    return sum((a + b) / c for a, b, c in sums)


@pytest.mark.parametrize(
    ("function", "as_effect", "fused"),
    [(streaks, 1, 3), (darkest, 3, 3), (smear, 1, 1), (sectors_of_any_size, 1, 2)],
)
def test_gathers_sums_of_channels_sliders_and_large_carries(function, as_effect, fused):
    assert len(compile_effect(function).program.passes) == as_effect
    frame, depth = glab.zeros((720, 1280, 4)), glab.zeros((720, 1280))
    static = glab.fuse(function, static={"radius"} & set(function.__code__.co_varnames))
    assert static.program(frame, depth).summary().passes == fused


def test_an_effect_has_the_same_passes_at_every_size():
    def passes(function, size):
        return [each.label for each in compile_effect(function, size).program.passes]

    for function in SPELLINGS["reflections"]["axis"], SPELLINGS["glow"]["channels"], darkest:
        assert (
            passes(function, (24, 32)) == passes(function, (2160, 3840)) == passes(function, None)
        )
