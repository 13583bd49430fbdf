"""Run All on each notebook, from the installed wheel, and check what its prose says will happen.

The first notebook has test_first_notebook.py.
"""

import re
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from docs.site import course
from tests.browser.jupyter import PATIENCE
from tests.browser.wheel import ROOT

PATIENT = {"timeout": PATIENCE * 1000}
WIDGET = "application/vnd.jupyter.widget-view+json"
_DRAWN = "canvas, .glab-layers"


@pytest.fixture
def after_run_all(lab, lessons):
    @contextmanager
    def run(number):
        """Gives all the text that the cells put out. Afterwards the kernel is shut down."""
        (path,) = lab.server.notebooks.glob(f"{number:02}-*.ipynb")
        try:
            lab.run_all(path.name)
            text = checked_text(lab)
            lessons[path.stem] = course.record(lab)
            yield text
        finally:
            lab.close()

    return run


def checked_text(lab):
    outputs = [cell["outputs"] for cell in lab.cells()]
    assert any(WIDGET in out.get("data", {}) for out in outputs[0])
    for at, outs in enumerate(outputs):
        if any(WIDGET in out.get("data", {}) for out in outs):
            drawn = lab.notebook.locator(".jp-CodeCell").nth(at).locator(_DRAWN)
            expect(drawn.first).to_be_attached(**PATIENT)
    assert not any(lab.notebook.locator(".glab-error").all_text_contents())
    flat = [out for outs in outputs for out in outs]
    return "\n".join(out.get("text") or out["data"].get("text/plain", "") for out in flat)


def test_no_notebook_is_left_out():
    tested = [name.split("_")[2] for name in globals() if name.startswith("test_notebook_")]
    shipped = sorted(path.name[:2] for path in (ROOT / "notebooks").glob("*.ipynb"))
    assert ["01", *tested] == shipped


def test_notebook_02_counts_fetches_and_padding(lab, after_run_all):
    with after_run_all(2) as text:
        assert "column: {'unpacked': 6, 'packed': 3, 'dense': 6}" in text
        assert "row: {'unpacked': 8, 'packed': 4, 'dense': 2}" in text
        assert lab.value("channels_last.to_layout('packed').placement.padding") == 0.25
        assert lab.value("channels_first.to_layout('packed').placement.padding") == 0
        lab.run("channels_first[0] = 0")
        assert lab.value("channels_last.any(axis=(0, 1)).tolist()") == [False, True, True]


def test_notebook_03_has_a_view_that_follows_the_picker(lab, after_run_all):
    with after_run_all(3) as text:
        assert "packed, rows flipped: all 24 values match" in text
        lab.notebook.get_by_role("button", name="flip", exact=True).nth(1).click()
        lab.expect_value("np.array_equal(view.image[..., :3], picture[::-1, :, :3])", True)


def test_notebook_04_plays_the_clip_and_agrees_with_numpy(lab, after_run_all):
    with after_run_all(4) as text:
        assert "offset 103 -> x=1, y=4, lane=3" in text
        assert "Location(x=1, y=4, layer=0, lane=3)" in text
        assert "\nTrue\n" in text
        assert lab.value("float(abs(moving - motion).max())") < 0.05
        lab.run("play.value = 5")
        assert lab.value("np.array_equal(screen.image[..., :3], clip.numpy()[5])")


def test_notebook_05_overflows_only_on_the_phone_and_is_cured(lab, after_run_all):
    with after_run_all(5) as text:
        assert "The dump is dhwc4: all 36 values match" in text
        assert "2049.0 is stored as 2048.0" in text
        tables = lab.notebook.locator(".glab-summary").all_text_contents()
        assert ["NaN" in table for table in tables] == [False, True, False]
        assert 0 < lab.value("float(difference.max())") < 0.1
        assert lab.value("float(difference[(exact < 0.001) | (exact > 0.999)].max())") < 0.001


def test_notebook_06_follows_reads_and_a_nan_back(lab, after_run_all):
    with after_run_all(6) as text:
        assert lab.value("[len(read) for read in history.reads.values()]") == [30, 10, 2, 1]
        assert text.count("texelFetch") == 1
        assert "50 calls, 0 new shaders" in text
        assert lab.value("hunt.stage == hunt.stages[-1] and hunt.selection") == (1, 0)


def test_notebook_07_inks_the_scene_and_exports_it(lab, after_run_all):
    with after_run_all(7):
        assert 0.005 < lab.value("float(glab.mean(outline))") < 0.1
        agree = "glab.abs(comparison.browser - comparison.kernel) < 1e-4"
        assert lab.value(f"float(({agree}).numpy().mean())") > 0.999
        assert "class ComicPass" in (lab.server.notebooks / "comic.js").read_text()


def test_notebook_08_runs_unsolved_and_then_judges_answers(lab, after_run_all):
    with after_run_all(8) as text:
        count = lab.value("len(puzzles.ALL)")
        assert text.count("Your turn.") == count
        assert f"0 of {count} solved" in text
        wrong = lab.run('puzzles.transpose_packed.check("return a(x, y, lane);")')
        expect(wrong).to_contain_text("Not yet. For shape (4, 6), 12 of 24 values", **PATIENT)
        expect(wrong.get_by_alt_text("wrong values in orange")).to_be_attached(**PATIENT)
        right = lab.run("puzzles.find_the_texel.check((0, 2, 1))")
        expect(right).to_contain_text("Solved.", **PATIENT)


def test_notebook_09_counts_what_its_prose_says(lab, after_run_all):
    with after_run_all(9) as text:
        scores = lab.notebook.locator(".glab-score > b")
        wanted = ["4 misses", "1 miss", "32 sectors", "16 sectors", "31 conflicts"]
        expect(scores).to_have_text([*wanted, "0 conflicts", "0 conflicts"], **PATIENT)
        assert "row: {'row-major': 2, 'Morton': 8}" in text
        assert "window: {'row-major': 8, 'Morton': 2}" in text
        diagonal = "[c.conflicts for c in locality.compare((32, 32), cures, diagonal).values()]"
        assert lab.value(diagonal) == [0, 1, 31]
        rows = [line.replace(",", "").split() for line in text.splitlines()[-4:]]
        unpacked, morton, packed, dense = (int(row[2]) for row in rows)
        assert unpacked == morton > 2 * max(packed, dense)


def test_notebook_10_puts_one_element_in_five_places(lab, after_run_all):
    with after_run_all(10) as text:
        assert re.findall(r"1014 is at (\d+)", text) == ["58", "36", "64", "76", "60"]
        assert "The dump is dhwc4: all 72 values match." in text
        assert "(4,6):(6,1)\n(6,4):(1,6)\n(2,3):(12,1)\n(4,6):(0,1)" in text
        expect(lab.notebook.locator(".glab-shared")).to_have_text("shared by 3 elements", **PATIENT)
        tflite = lab.notebook.locator(".glab-explorer").nth(1)
        expect(tflite.locator(".glab-answer")).to_contain_text("texel (x=3, y=1).R")
        tflite.get_by_role("combobox", name="more layouts").select_option("mnn-image")
        expect(tflite.locator(".glab-answer")).to_contain_text("texel (x=4, y=2).R", **PATIENT)


def test_notebook_11_lights_the_scene_and_ships_what_the_example_does(lab, after_run_all):
    with after_run_all(11) as text:
        assert lab.value("comparison.largest_difference") < 1e-4
        assert lab.value("comparison.state_differences['glow']") < 1e-4
        assert lab.value("float(comparison.inputs['state']['glow'].max())") > 0.2
        assert re.search(r"TorchPass: \d+ pass.*TorchNode: \d+ pass", text, re.DOTALL)
        assert "fn " in lab.value("node.read_text()")  # WGSL
        source = lab.value("[__import__('inspect').getsource(f) for f in (lit, torch)]")
        assert all(each in (ROOT / "examples/vite/torch_effect.py").read_text() for each in source)


def test_notebook_12_blurs_a_portrait_and_the_camera_and_exports_it(lab, after_run_all):
    lab.page.context.grant_permissions(["camera"])
    with after_run_all(12) as text:
        assert lab.value("explorer.first_overflow") is None
        half, mixed = re.findall(r"(?:half floats|float32): (0\.\d+)", text)
        assert float(mixed) < float(half)
        expect(lab.notebook.locator(".glab-rows .glab-row")).to_have_count(136, **PATIENT)
        lab.run("change = abs(blur_background(portrait) - portrait).numpy()")
        assert lab.value("float(change[90:150, 100:160].mean())") < 0.005  # her face
        assert lab.value("float(change[10:120, 5:50].mean())") > 0.03  # the flag
        lab.run("checked = await effect.check()")
        assert lab.value("float(checked.largest_difference)") < 2e-3
        assert "class BlurBackgroundPass" in (lab.server.notebooks / "blur.js").read_text()
        if lab.value("glab.native.has('onnx')"):
            assert "passes, with both transposes: 1\n" in text
            lab.run("slope = portrait.numpy()[:, 2:] - portrait.numpy()[:, :-2]")
            assert lab.value("float(abs(edges(portrait)[:, 1:-1] - abs(slope)).max())") < 1e-5
    lab.page.context.clear_permissions()
