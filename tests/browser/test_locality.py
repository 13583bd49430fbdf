"""The locality player in a real JupyterLab, and as a page."""

import pytest
from playwright.sync_api import expect

import glab
from glab.views.locality import VIEWS, tally
from tests.browser.explorer import Explorer

NAME = "</script><img src=x onerror=alert(1)>"


@pytest.fixture
def small(lab):
    """A 720p projector at 150%."""
    size = lab.page.viewport_size
    lab.page.set_viewport_size({"width": 853, "height": 480})
    yield lab
    lab.page.set_viewport_size(size)


def test_it_fits_a_small_window_and_is_played_by_keyboard(small):
    lab, keys = small, small.page.keyboard
    output = lab.run("import glab\nw = glab.widgets.LocalityPlayer()\nw")
    root = output.locator(".glab-locality")
    scores, first = root.locator(".glab-score > b"), root.locator(".glab-outcome").first
    expect(scores).to_have_text(["8 misses", "2 misses", "8 misses"])

    root.get_by_role("button", name="Next read").focus()
    keys.press("Enter")
    expect(first).to_have_text("t[0, 0] line 0: miss")
    keys.press("Enter")
    expect(first).to_have_text("t[0, 1] line 0: hit")
    keys.press("Tab")
    keys.press("Enter")  # to the end of the first warp
    expect(scores).to_have_text(["4 misses", "1 miss", "4 misses"])
    lab.expect_value("w.step", 32)
    root.get_by_role("button", name="play").press("Enter")
    lab.expect_value("w.step", None)

    pane = root.get_by_role("application").first
    for selection in [(0, 0), (0, 1)]:
        pane.press("ArrowRight")
        lab.expect_value("w.selection", selection)
    expect(scores).to_have_text(["8 misses", "4 misses", "8 misses"])
    expect(pane).to_be_focused()

    for button in ("column", "banks", "run the real shader"):
        root.get_by_role("button", name=button, exact=True).press("Enter")
    expect(scores).to_have_text(["31 conflicts", "7 conflicts", "0 conflicts"])
    expect(root.locator(".glab-shader").first).to_contain_text("1,024 fetches", timeout=60_000)
    root.get_by_role("combobox", name="banks").select_option("64")
    expect(scores.first).to_have_text("15 conflicts")
    view = lab.notebook.locator(".jp-WindowedPanel-outer").bounding_box()
    assert root.bounding_box()["height"] <= view["height"]
    assert root.evaluate("root => root.scrollWidth <= root.clientWidth")
    lab.value("w.close()")


def test_a_saved_page_plays_with_pythons_counts(page, tmp_path):
    layouts = {NAME: "packed", "shared": "(9,11):(2,1)"}
    access = glab.locality.convolution(tile=(2, 4))
    player = glab.widgets.LocalityPlayer(
        (9, 11), layouts, access, line_bytes=16, cache_lines=4, ways=2, warp=8, banks=4
    )
    player.to_html(path := tmp_path / "player.html")
    page.goto(path.as_uri())
    view, traces = Explorer(page.locator("main"), "locality"), player._shown.subject.traces
    for step in (0, 13, 400, player.counts[NAME].reads):
        page.get_by_role("slider").fill(str(step))
        for aspect in VIEWS:
            view.button("show", aspect).click()
            found = [
                int(text.split()[0]) for text in page.locator(".glab-score > b").all_inner_texts()
            ]
            assert found == [tally(each, aspect, step) for each in traces.values()]
        view.button("show", "cache").click()
        slots = page.locator(".glab-strip").first.locator("[title^=line]")
        held = slots.evaluate_all("all => all.map(slot => Number(slot.title.slice(5)))")
        assert sorted(held) == sorted(traces[NAME].held(step))
    view.mouse.move(*view.element((2, 5), "shared"))
    expect(page.locator(".glab-outcome")).to_have_text(["t[2, 5] line 8", "t[2, 5] line 2"])
    assert NAME in view.root.text_content()
    assert page.locator("img").count() == 0
