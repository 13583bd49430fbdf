"""Pairs of programs that say the same, and so must give NumPy's answer for about the same work."""

import functools

import numpy as np
import pytest

import glab
from glab.compiler import counting
from glab.compiler.target import Costs
from glab.effects.compiling import compile_effect
from tests.compiler.test_spellings import DEPTH, FRAME
from tests.effects.test_compiling import run_at_size
from tests.ops.test_loops import NumPy
from tests.oracle import check, sample
from tests.spellings import window


def grid(x):
    xp = glab if isinstance(x, glab.Tensor) else np
    return xp.arange(x.shape[0])[:, None], xp.arange(x.shape[1])[None]


def moved(x, dy, dx):
    """The offsets may have further axes."""
    row, column = (n[(..., *[None] * np.ndim(dy + dx))] for n in grid(x))
    return x[np.clip(row + dy, 0, x.shape[0] - 1), np.clip(column + dx, 0, x.shape[1] - 1)]


def box(x):
    return sum(moved(x, *way) for way in window(2)) / 25


def guided_in_one_picture(frame):
    guide, x = frame[..., 0], frame[..., 1]
    means = box(np.stack([guide, x, guide * x, guide * guide], axis=-1))
    slope = (means[..., 2] - means[..., 0] * means[..., 1]) / (means[..., 3] + 0.1)
    line = box(np.stack([slope, means[..., 1] - slope * means[..., 0]], axis=-1))
    return line[..., 0] * guide + line[..., 1]


def guided_in_planes(frame):
    guide, x = frame[..., 0], frame[..., 1]
    of_guide, of_x = box(guide), box(x)
    slope = (box(guide * x) - of_guide * of_x) / (box(guide * guide) + 0.1)
    return box(slope) * guide + box(of_x - slope * of_guide)


def means_in_a_loop(frame):
    x, total, weight = frame[..., 0], 0, 0
    for dy, dx in window(1):
        w = np.exp(-sum((moved(x, dy + i, dx + j) - moved(x, i, j)) ** 2 for i, j in window(1)))
        total, weight = total + w * moved(x, dy, dx), weight + w
    return total / weight


def means_from_tables(frame):
    x, (i, j) = frame[..., 0], np.array(window(1)).T
    patches = moved(x, i[:, None] + i, j[:, None] + j)
    w = np.exp(-((patches - patches[:, :, 4:5]) ** 2).sum(axis=-1))
    return (w * patches[..., 4]).sum(axis=-1) / w.sum(axis=-1)


def flow(difference):
    return 0.2 * difference * np.exp(-9 * difference * difference)


def diffusion_by_neighbours(frame):
    for _ in range(2):
        ways = (0, 1), (0, -1), (1, 0), (-1, 0)
        frame = frame + sum(flow(moved(frame, *way) - frame) for way in ways)
    return frame


def diffusion_by_assignment(frame):
    x = frame.copy()
    for _ in range(2):
        down, across = flow(x[1:] - x[:-1]), flow(x[:, 1:] - x[:, :-1])
        x[:-1] += down
        x[1:] -= down
        x[:, :-1] += across
        x[:, 1:] -= across
    return x


def haze(x):
    return 0.03 + 0.02 * np.sin(9 * x)


def fog_in_a_loop(frame, steps):
    clear, light = 1, 0
    for k in range(steps):
        clear = clear * (1 - haze(frame[..., 0] * (k / steps)))
        light = light + clear / steps
    return light


def fog_by_cumprod(frame, steps):
    clear = np.cumprod(1 - haze(frame[..., :1] * (np.arange(steps) / steps)), axis=-1)
    return (clear / steps).sum(axis=-1)


def blurred_once(frame):
    soft = box(box(frame))
    return (frame - soft) * abs(soft)


def blurred_twice(frame):
    return (frame - box(box(frame))) * abs(box(box(frame)))


def gap(frame, k):
    row, column = grid(frame)
    return np.hypot(np.sin(row // 4 + k * 1.7), np.sin(column // 4 + k * 2.9))


def cells_in_a_loop(frame):
    return frame[..., 0] * functools.reduce(np.minimum, (gap(frame, k) for k in range(9)))


def cells_by_fori_loop(frame):
    start = glab.full(frame.shape[:2], 9.0)
    return frame[..., 0] * glab.fori_loop(0, 9, lambda k, d: np.minimum(d, gap(frame, k)), start)


TWINS = {
    "guided filter": (guided_in_one_picture, guided_in_planes, 2),
    "non-local means": (means_in_a_loop, means_from_tables, 1),
    "diffusion": (diffusion_by_neighbours, diffusion_by_assignment, 2),
    "thin fog": (lambda x: fog_in_a_loop(x, 12), lambda x: fog_by_cumprod(x, 12), 1),
    "deep fog": (lambda x: fog_in_a_loop(x, 48), lambda x: fog_by_cumprod(x, 48), 1),
    "a repeated blur": (blurred_once, blurred_twice, 2),
    "cells": (cells_in_a_loop, cells_by_fori_loop, 1),
}


def work(program):
    return sum(counting.work(each.shader, Costs()) for each in program.passes)


@pytest.mark.parametrize(("plain", "twin", "passes"), TWINS.values(), ids=TWINS)
def test_twins(plain, twin, passes):
    effect = compile_effect(twin)
    program, other = (e.program.at(height=720, width=1280) for e in (effect, compile_effect(plain)))
    assert len(program.passes) == passes
    assert work(program) <= 1.1 * work(other)
    assert all(row.nbytes <= 720 * 1280 * 16 for row in program.summary().rows)
    expected = plain(FRAME)
    found = run_at_size(effect, FRAME)
    np.testing.assert_allclose(found if expected.ndim == 3 else found[..., 0], expected, atol=1e-4)


def test_a_fused_table_of_offsets_is_written_into_the_shader_until_it_changes():
    frame = glab.zeros((360, 640, 4))
    plain, twin = (glab.fuse(f).program(frame) for f in (means_in_a_loop, means_from_tables))
    assert work(twin) <= 1.3 * work(plain)

    offsets, x = np.array([0, 1]), sample((9,))
    picked, programs = glab.fuse(lambda x: x[offsets] * 2), set()
    for offsets[1] in range(1, 6):
        check(picked(x), x[offsets] * 2)
        programs.add(id(picked.program(x)))
    assert len(programs) == 2


def test_a_fused_scan_along_steps_is_written_out():
    frame = glab.zeros((360, 640, 4))
    plain, twin = (glab.fuse(f, static="steps") for f in (fog_in_a_loop, fog_by_cumprod))
    assert work(twin.program(frame, 48)) <= 1.3 * work(plain.program(frame, 48))


@pytest.mark.parametrize("axis", [0, 1])
def test_a_short_running_product_overflows_only_where_numpys_does(axis):
    x = np.float32([[1e-30, 1, 1e30, 1e30, 1e-30, 1e-30, 2, 0, *[1e30] * 30]] * 3)
    x = x if axis else x.T.copy()
    check(glab.cumprod(x, axis), x.cumprod(axis), atol=0)


@pytest.mark.parametrize(
    "table", [[3], [5, 1], [7, 4, 1], [0, 0, 1, 1, 2, 2], [0, 1, 4, 5, 2, 3], [0, 1, 2, 0, 1]]
)
def test_a_table_of_offsets_is_read_rightly_whether_or_not_it_is_even(table):
    def function(frame):
        offsets = np.array(table)
        return (moved(frame[..., 0], offsets, -offsets[::-1]) * (1.0 + np.argsort(table))).sum(-1)

    np.testing.assert_allclose(
        run_at_size(compile_effect(function), FRAME)[..., 0], function(FRAME)
    )


def test_a_count_may_come_from_a_sliders_counter():
    def rings(frame, count=3, spokes=4):
        def ring(i, total):
            return glab.fori_loop(0, spokes * i, lambda j, t: t + moved(frame, i, j), total)

        return glab.fori_loop(1, count + 1, ring, glab.zeros_like(frame))

    effect = compile_effect(rings)
    assert len(effect.program.passes) == 1
    expected = sum(moved(FRAME, i, j) for i in (1, 2, 3) for j in range(4 * i))
    np.testing.assert_allclose(run_at_size(effect, FRAME), expected)


def test_a_test_for_done_that_no_iteration_changes_keeps_its_value():
    def function(frame, depth):
        near = depth < 6
        return glab.fori_loop(0, 3, lambda i, x: x * 2, depth, until=lambda _: near) + near

    found = run_at_size(compile_effect(function), FRAME, np.repeat(DEPTH[..., None], 4, axis=2))
    np.testing.assert_array_equal(found[..., 0], np.where(DEPTH < 6, DEPTH + 1, DEPTH * 8))


ROUNDS = {
    "sums of rows": lambda xp, a, k: a / (a.sum(axis=1, keepdims=True) + 1) + k,
    "remainders": lambda xp, a, k: a % 1.75 + k,
    "loops": lambda xp, a, k: xp.fori_loop(0, 900, lambda i, x: xp.minimum(x + 1, a + 3), a),
}


@pytest.mark.parametrize("step", ROUNDS.values(), ids=ROUNDS)
def test_no_shader_has_many_loops(step):
    """Each would double the time that llvmpipe takes to compile it."""

    def function(a, xp=glab):
        return functools.reduce(functools.partial(step, xp), range(14), a)

    x, fused = abs(sample((16, 16))), glab.fuse(function)
    for each in fused.program(glab.asarray(x)).passes:
        assert each.glsl.count("for (") <= 9
        assert "for (" not in each.glsl.partition("void main()")[0]
    check(fused(x), function(x, NumPy()))


def test_remainders_are_exact_at_any_distance_between_exponents():
    random = np.random.default_rng(0)
    a, b = (random.integers(24 << 23, 255 << 23, 1 << 14).astype("u4").view("f4") for _ in "ab")
    b[::3] = random.choice(np.float32([1, 3, 0.1, 2 - 2**-23, 1 + 2**-23]), len(b[::3]))
    a[::2] *= -1
    np.testing.assert_array_equal((glab.asarray(a) % b).numpy(), a % b)
