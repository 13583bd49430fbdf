"""Small things that people do to the teaching widgets, and expect to work."""

import numpy as np
from playwright.sync_api import expect

import glab
from glab.widgets import PixelHistory
from tests.browser.explorer import Explorer

PRELUDE = "import glab, numpy as np\nfrom glab.widgets import *\n"


def test_the_picker_takes_an_open_size_forgets_its_errors_and_gives_code_that_runs(lab):
    lab.run(f"{PRELUDE}glab.save_image(np.arange(48, dtype='u1').reshape(4, 4, 3), 'photo.png')")
    view = Explorer(lab.run("w = ChannelPicker('photo.png')\nw"), "channels")
    field = view.root.get_by_role("textbox", name="shape")
    alert = view.root.get_by_role("alert", include_hidden=True)
    for letter in "GB":
        field.fill("three by four")
        field.press("Enter")
        expect(alert).to_contain_text("not three by four")
        view.press("channels", letter)
        expect(alert).to_have_text("")
    field.fill("2, -1")
    field.press("Enter")
    lab.expect_value("w.tensor.shape", (2, 8))
    field.press_sequentially("9")
    field.press("Control+z")
    expect(field).to_have_value("2, -1")
    code = view.root.locator("[data-code=glab] pre")
    expect(code).to_contain_text("shape=(2, 8)")
    lab.run(f"pasted = {code.text_content()}")
    assert lab.value("pasted.tolist() == w.tensor.tolist()")
    lab.value("w.close()")


def test_the_editor_undoes_typing_and_examples(lab):
    text = "h (w i) -> y=h x=w lane=i"
    view = Explorer(lab.run(f"{PRELUDE}w = LayoutEditor((2, 6), {text!r})\nw"), "editor")
    field = view.root.get_by_role("textbox", name="pattern")
    field.press("End")
    lab.page.keyboard.insert_text(" i=2")
    lab.expect_value("w.texel_layout.sizes", {"i": 2})
    view.root.get_by_role("combobox", name="more layouts").select_option("dhwc4")
    lab.expect_value("w.pattern", "dhwc4")
    for key, expected in (("z", f"{text} i=2"), ("z", text), ("Shift+z", f"{text} i=2")):
        field.press(f"Control+{key}")
        expect(field).to_have_value(expected)
        lab.expect_value("w.pattern", expected)
    lab.value("w.close()")


def test_a_saved_history_changes_its_stage_and_its_pin(page, tmp_path):
    def deep(x):
        for _ in range(10):
            x = glab.sqrt(x @ np.eye(40))
        return x

    history = PixelHistory(deep, np.arange(1600.0).reshape(40, 40), selection=(1, 2))
    history.to_html(path := tmp_path / "history.html")
    page.goto(path.as_uri())
    view = Explorer(page.locator("main"), "history")
    first, chosen = (
        view.within("[data-stage=x]"),
        view.root.locator(".glab-tile[aria-current=true]"),
    )
    expect(first.scope).to_contain_text("40 read")
    view.root.locator("tbody").get_by_role("button", name="pass 3", exact=True).click()
    expect(chosen).to_have_attribute("data-stage", "pass 3")
    expect(view.root.locator("[data-code=GLSL] pre")).to_contain_text("void main()")
    expect(first.scope).not_to_contain_text("40 read")
    first.pane("tensor").locator(".glab-stage").click(position={"x": 20, "y": 20})
    expect(chosen).to_have_attribute("data-stage", "x")
    expect(chosen.locator(".glab-mark-pinned")).to_have_count(2)
    (row, col), value = view.reading()
    assert float(value) == row * 40 + col
    expect(view.root.get_by_role("alert", include_hidden=True)).to_have_text("")
