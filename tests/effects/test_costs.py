"""What the gallery's effects cost, and what an export says of a costly one."""

import warnings

import pytest

import glab
from glab import effects
from glab.effects.compiling import WEBGL2, compile_effect, with_precision
from glab.shading import shift

# The draws that a person would write. A new effect needs its count here, unless that is 1.
BY_HAND = {
    "antialias": 2,  # luma; edges
    "bloom": 4,  # bright; a blur each way; add
    "blur": 2,
    "depth_of_field": 2,  # discs; gather
    "fluid": 23,  # smoke; flow; curl; swirl; divergence; 16 of pressure; projection; picture
    "kuwahara": 3,  # structure; its blur one way; the other, and the sectors
    "light_rays": 4,  # bright; long steps; short steps; add
    "mip_bloom": 20,  # five of shrinking and a blur each way; four to go up; add
    "motion_blur": 5,  # shrink; a blur each way; smear; and the velocity, cleaned
    "occlusion": 2,
    "reflections": 3,  # march; a blur each way, the second with the picture
    "ripples": 3,  # disturb; step; refract
    "selective_bloom": 20,
    "temporal_antialias": 2,  # history; picture
    "tilt_shift": 2,
    "tone_map": 3,  # two stages of a mean; picture
    "volumetric_light": 2,  # march; blur
}


@pytest.mark.parametrize("precision", ["exact", "fast"])
def test_each_gallery_effect_takes_what_a_person_would_write_plus_one(precision):
    target, over = with_precision(WEBGL2, precision), {}
    for name in effects.__all__:
        program = compile_effect(getattr(effects, name), target=target).program
        draws = program.at(height=1080, width=1920).summary().passes
        over |= {name: draws} if draws > BY_HAND.get(name, 1) + 1 else {}
    assert over == {}


def spread(frame, steps=8):
    def step(i, x):
        return (shift(x, 1, 0) + shift(x, 0, 1)) / 2  # spreads

    return glab.fori_loop(0, steps, step, frame)


def hoarding(frame):
    kept = glab.store(frame[:, :, None] * glab.arange(1.0, 17.0)[:, None])  # hoards
    return kept[:, :, 3]


def test_an_export_counts_every_draw_and_names_the_line_that_costs_much(tmp_path, capsys):
    with warnings.catch_warnings(action="error"):
        glab.export_threejs(spread, tmp_path / "a.js", values={"steps": 98})
    assert "SpreadPass: 100 passes" in capsys.readouterr().out
    line = spread.__code__.co_firstlineno + 2
    with pytest.warns(RuntimeWarning, match=rf"101 draws .* 99 of them for line {line} .*spreads"):
        glab.export_threejs(spread, tmp_path / "a.js", values={"steps": 99})
    with pytest.warns(RuntimeWarning, match=r"531 MB of them for .*hoards` \(glab.store\)") as seen:
        glab.export_threejs(hoarding, tmp_path / "a.js")
    assert seen[0].filename == __file__


@pytest.mark.parametrize("host", ["three", "webgpu"])
def test_an_export_counts_the_loop_in_a_kernel(tmp_path, capsys, host):
    body = "float s = 0.0; for (int k = 0; k < taps; k++) s += x(row, col + k); return s;"
    streak = glab.kernel(body, axes="row col")

    def streaked(frame, taps=3):
        return streak(x=frame[..., 0], taps=taps)

    counts = []
    for taps in (3, 13):
        glab.export_threejs(streaked, tmp_path / "a.js", values={"taps": taps}, host=host)
        counts.append(float(capsys.readouterr().out.rpartition("frame of noise: ")[2]))
    assert counts[1] - counts[0] == 10
