"""The model explorer in JupyterLab and as a saved page, and a model in an exported pass."""

import numpy as np
from playwright.sync_api import expect

import glab
from glab.widgets import ModelExplorer
from tests.browser.composer import Composer
from tests.browser.jupyter import PATIENCE
from tests.models.flatbuffer import File, noise, small_network
from tests.models.references import litert

PATIENT = {"timeout": PATIENCE * 1000}


def names(widget):
    return widget.locator(".glab-rows .glab-row > :first-child")


def test_sorting_opening_and_the_first_overflow(lab, tmp_path):
    path = small_network(tmp_path / "small.tflite", gain=30_000)
    widget = lab.run(
        "import glab\n"
        f"model = glab.load_model({str(path)!r})\n"
        "explorer = glab.widgets.ModelExplorer(model, glab.ones((6, 6, 3)))\n"
        "explorer"
    )
    expect(names(widget)).to_have_text(
        ["first", "relu", "second", "sum", "mean", "scores"], **PATIENT
    )
    expect(widget.locator(".glab-wires path")).to_have_count(6)
    widget.get_by_role("button", name="weights").click()
    expect(names(widget).first).to_have_text("second")
    lab.expect_value("(explorer.sort_by, explorer.descending)", ("weights", True))
    names(widget).nth(1).click()
    widget.get_by_role("button", name="bias").click(**PATIENT)
    lab.expect_value("(explorer.layer, explorer.tensor.shape)", ("first", (5,)))
    expect(widget.locator(".glab-opened")).to_contain_text("first Its bias")
    widget.get_by_role("button", name="first overflow: second").click()
    lab.expect_value("(explorer.layer, explorer.part)", ("second", "half floats"))
    expect(widget.locator(".glab-legend")).to_contain_text("inf", **PATIENT)
    widget.get_by_role("grid").press("ArrowDown")
    lab.expect_value("explorer.layer", "first")
    widget.get_by_role("grid").press("Escape")
    expect(widget.locator(".glab-inside")).to_be_hidden(**PATIENT)

    # With the layers that overflow kept in float32, by pointer and by key, the error falls.
    finding = widget.locator(".glab-finding")
    expect(finding).to_contain_text("The output overflows")
    for name in "scores", "mean", "second":
        widget.get_by_role("checkbox", name=f"keep {name} in").check()
    expect(widget.get_by_role("button", name="first overflow: sum")).to_be_visible(**PATIENT)
    widget.get_by_role("button", name="layer", exact=True).click()
    lab.expect_value("explorer.sort_by", "layer")
    for key in "ArrowDown", "f":
        widget.get_by_role("grid").press(key)
    expect(finding).to_contain_text("With 4 layers in float32, the output is off by", **PATIENT)
    expect(finding).to_contain_text("With none, it overflows.")
    lab.expect_value("explorer.keep", ("second", "sum", "mean", "scores"))
    lab.value("explorer.compare({'mean': [1, 2, 3, 4, 5]}).layer")
    expect(finding).to_contain_text("'mean' is the first to differ", **PATIENT)
    expect(widget.get_by_role("columnheader").last).to_have_text("difference")


def test_a_saved_page_of_250_layers_sorts_and_keeps_names_as_text(page, tmp_path):
    f = File()
    x = f.input((1, 4))
    for k in range(250):
        x = f.op("TANH", [x], out=f.tensor(name=f"<img src=x>{k}</script>"))
    model = glab.load_model(f.save(tmp_path / "deep.tflite", x))
    ModelExplorer(model, noise(1, 4)).to_html(tmp_path / "deep.html")
    page.goto((tmp_path / "deep.html").as_uri())
    expect(names(page)).to_have_count(250)
    page.get_by_role("button", name="layer").click()
    expect(names(page).first).to_have_text("<img src=x>249</script>")


def test_an_exported_model_agrees_with_litert(page, tmp_path):
    path = small_network(tmp_path / "small.tflite")
    model, frame = glab.load_model(path), noise(12, 18, 4) / 2 + 0.5

    def scores(frame):
        found = model(glab.image.resize(frame[..., :3], (6, 6), "nearest"))
        return glab.broadcast_to(glab.concat([found, found]), frame.shape)

    composer = Composer(page, tmp_path)
    composer.load(scores)
    expected = litert(path, frame[None, 1::2, 1::3, :3])["scores"][0]
    np.testing.assert_allclose(composer.render(frame)[3, 4, :2], expected, atol=1e-4)


def test_an_export_has_the_half_floats_that_were_chosen(page, tmp_path):
    whole = glab.load_model(small_network(tmp_path / "small.tflite"))
    model, frame = whole.with_half_floats(["mean", "scores"]), noise(6, 6, 4) / 2 + 0.5

    def scores(frame):
        found = model(glab.image.resize(frame[..., :3], (6, 6), "nearest"))
        return glab.broadcast_to(glab.concat([found, found]), frame.shape)

    composer = Composer(page, tmp_path)
    composer.load(scores)
    found, expected = composer.render(frame)[3, 4, :2], model(frame[..., :3]).numpy()
    rounding = np.abs(expected - whole(frame[..., :3]).numpy()).max()
    assert np.abs(found - expected).max() < rounding / 4
