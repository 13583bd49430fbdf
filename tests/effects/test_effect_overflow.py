"""A browser cannot raise, so an export's trial frame and `check()` do."""

import numpy as np
import pytest

import glab
from glab.effects.checking import compare
from glab.effects.compiling import compile_effect
from tests.effects.test_compiling import run_at_size


def cells(frame):
    return glab.arange(frame.shape[0])[:, None], glab.arange(frame.shape[1])


def masked_hash(frame):
    y, x = cells(frame)
    h = x * 374761393 + y * 668265263
    return (((h ^ (h >> 13)) * 1274126177) & 0xFFFF) / 65535


def posterize(frame):
    return (frame * 8).astype(int) / 8


def energy(frame):
    levels = (frame * 255).astype(int)
    total = (levels * levels).sum()
    return frame * (total / 1e12)


def test_a_masked_hash_is_proved_right():
    assert not compile_effect(masked_hash).may_overflow


def test_a_hash_that_needs_high_bits_draws_numpys_answer(tmp_path):
    def hashed(xp, height, width):
        row, column = (xp.arange(n, dtype=np.int64) for n in (height, width))
        h = column * 374761393 + row[:, None] * 668265263
        h = (h ^ (h >> 13)) * 1274126177
        return ((h ^ (h >> 16)) & 0xFFFF) / 65536

    def effect(frame):
        return hashed(glab, *frame.shape[:2])

    drawn = run_at_size(compile_effect(effect), np.zeros((20, 30, 4), np.float32))
    np.testing.assert_array_equal(drawn[..., 0], hashed(np, 20, 30))
    assert glab.export_threejs(effect, tmp_path / "hashed.js").exists()


def test_an_export_is_tried_on_a_large_frame(tmp_path):
    assert glab.export_threejs(posterize, tmp_path / "fits.js").exists()
    with pytest.raises(OverflowError, match=r"of energy: total = \(levels \* levels\)\.sum"):
        glab.export_threejs(energy, tmp_path / "energy.js")
    assert not (tmp_path / "energy.js").exists()


def test_a_check_raises_for_the_frame_that_overflows():
    def check(level):
        frame = np.full((8, 8, 4), level, np.float32)
        return compare(energy, compile_effect(energy, (8, 8)), {}, {}, [frame, frame * 0])

    assert check(1).largest_difference == pytest.approx(255**2 * 256 / 1e12)
    with pytest.raises(OverflowError, match="of energy: total ="):
        check(20)


def test_a_hash_is_not_blamed_for_an_overflow_after_it(tmp_path):
    def effect(frame):
        y, x = cells(frame)
        bits = ((x * 374761393 + y * 668265263) >> 20) & 0xFFFF
        return bits * 99999 / 1e10

    with pytest.raises(OverflowError, match="of effect: return bits"):
        glab.export_threejs(effect, tmp_path / "effect.js")


def test_a_state_that_overflows_is_refused(tmp_path):
    def grows(frame, state):
        state["n"] = state.get("n", glab.asarray(70000)) ** 2
        return frame

    with pytest.raises(OverflowError, match="of grows"):
        glab.export_threejs(grows, tmp_path / "grows.js")
