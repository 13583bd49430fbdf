"""The texel explorer in a real JupyterLab."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser.explorer import Explorer, centre


def show(lab, arguments):
    return Explorer(lab.run(f"import glab, numpy as np\nw = glab.show({arguments})\nw"))


@pytest.fixture
def small(lab):
    """Holds [0, 1, 3, 4] [2, _, 5, _] over [6, 7, _, _] [8, _, _, _]."""
    return show(lab, "np.arange(9).reshape(3, 3), 'packed'")


def test_a_click_pins_and_the_keys_move_the_selection(lab, small):
    keyboard = lab.page.keyboard
    small.mouse.click(*small.element((1, 1)))
    lab.expect_value("w.selection", (1, 1))
    for key in ("ArrowRight", "ArrowRight", "ArrowDown"):  # the second meets the edge
        keyboard.press(key)
    lab.expect_value("w.selection", (2, 2))

    small.mouse.click(*small.lane((2, 2, 4), 1, 0, 2))
    lab.expect_value("w.selection", (1, 2))
    keyboard.press("ArrowLeft")
    lab.expect_value("w.selection", (1, 1))
    keyboard.press("Escape")
    lab.expect_value("w.selection", None)


def test_the_arithmetic_is_filled_in_and_padding_is_named(small):
    small.mouse.move(*small.element((1, 2)))
    expect(small.root.locator(".glab-card", has_text="lane =")).to_contain_text("1*2 + 0 = 2")
    assert small.mark("tensor", "neighbour").count() == 1  # t[0, 2] shares the texel

    small.mouse.move(*small.lane((2, 2, 4), 1, 0, 1))
    expect(small.answer).to_have_text("texel (x=1, y=0).G → padding, holds 0")
    expect(small.root.locator(".glab-card-failed")).to_contain_text("3 < 3 no")
    expect(small.mark("tensor")).to_have_count(0)


def test_hover_needs_no_kernel(lab, small):
    lab.page.evaluate("""() => {
      const { kernel } = jupyterapp.shell.currentWidget.sessionContext.session;
      window.sent = [];
      kernel.anyMessage.connect((_, { direction, msg }) => direction === "send" && sent.push(msg));
    }""")
    for index in np.ndindex(3, 3):
        small.mouse.move(*small.element(index))
        assert small.reading() == (index, str(index[0] * 3 + index[1]))
    assert lab.page.evaluate("sent.filter(m => m.header.msg_type === 'comm_msg').length") == 0


def test_controls_and_traits_follow_each_other_in_the_dark_theme(lab, small):
    paper = "root => getComputedStyle(root).backgroundColor"
    assert small.root.evaluate(paper) == "rgb(255, 255, 255)"
    lab.theme("dark")
    assert small.root.evaluate(paper) == "rgb(17, 17, 17)"

    lab.run("w.selection = (0, 1); w.color_by = 'lane'")
    expect(small.button("colour", "lane")).to_have_attribute("aria-pressed", "true")
    small.settle()
    assert small.colour("tensor", "pinned") == (0x00, 0x9E, 0x73, 255)  # green, for G
    small.press("lanes", "G")
    lab.expect_value("w.lanes", "RBA")
    assert small.colour("tensor", "pinned")[3] < 64
    assert small.colour("texture", "pinned")[3] < 64


def test_a_layout_switch_animates_when_callbacks_come_on_another_thread(lab):
    lab.comms_over_subshells("perCommTarget")
    explorer = show(lab, "np.arange(10).reshape(1, 1, 2, 5)")
    lab.run_on_another_thread(
        "import threading\nthreads = []\nw.selection = (0, 0, 1, 4)\n"
        "w.observe(lambda _: threads.append(threading.current_thread()), 'texel_layout')"
    )
    explorer.pane("texture").evaluate("""pane => {
      const note = () => { window.flew ||= pane.matches(".glab-animating"); };
      new MutationObserver(note).observe(pane, { attributes: true });
    }""")
    explorer.press("layout", "dhwc4")
    expect(explorer.answer).to_contain_text("t[0, 0, 1, 4] = 9 → texel (x=1, y=0, layer=1).R")
    expect(explorer.root).to_contain_text("64 B38% padding")
    assert lab.page.evaluate("window.flew")
    lab.expect_value("[t is threading.main_thread() for t in threads]", [False])


def test_zoom_and_pan_show_true_values_of_4096_by_4096(lab):
    explorer = show(lab, "np.arange(4096 * 4096, dtype=np.int32).reshape(4096, 4096), 'packed'")
    x, y = centre(explorer.painted("tensor"))

    def read_at_the_centre():
        explorer.settle()
        explorer.mouse.move(x + 1, y)
        explorer.mouse.move(x, y)
        (row, col), value = explorer.reading()
        assert int(value) == row * 4096 + col
        expect(explorer.answer).to_contain_text(f"(x={col // 2}, y={row // 2})")
        return row, col

    row, col = read_at_the_centre()
    assert abs(row - 2048) < 30
    assert abs(col - 2048) < 30
    explorer.mouse.dblclick(x, y)
    lab.expect_value("w.selection", (row, col))
    explorer.settle()
    x, y = centre(explorer.mark("tensor", "pinned").bounding_box())
    cell = explorer.mark("tensor", "pinned").bounding_box()["width"] + 1
    explorer.mouse.move(x, y)
    explorer.mouse.down()
    explorer.mouse.move(x - 3 * cell, y + 2 * cell, steps=3)
    explorer.mouse.up()
    assert read_at_the_centre() == (row - 2, col + 3)

    explorer.mouse.move(0, 0)
    lab.page.keyboard.press("0")
    expect(explorer.pane("tensor").get_by_role("button", name="fit")).to_be_disabled()
    lab.run("w.selection = (4095, 7)")
    expect(explorer.answer).to_contain_text(f"t[4095, 7] = {4095 * 4096 + 7} ")


def test_every_kind_of_tensor_in_one_widget(lab, small):
    for tensor, index, text in [
        ("np.float32(0.1)", (), "t[()] = 0.1 →"),
        ("np.array([0.1, 65504], np.float16)", (0,), "t[0] = 0.1 →"),
        ("np.array([-2**31, 2**31 - 1])", (1,), "t[1] = 2147483647 →"),
        ("np.eye(3, dtype=bool)", (2, 2), "t[2, 2] = True →"),
        ("np.full((9, 9, 3), 200, np.uint8)", (8, 8, 2), "t[8, 8, 2] = 200 →"),
        ("np.arange(256.).reshape((2,) * 8)", (1, 0) * 4, "t[1, 0, 1, 0, 1, 0, 1, 0] = 170 →"),
        ("[1, -np.inf, np.nan]", (1,), "t[1] = -inf →"),
    ]:
        lab.run(f"w.tensor = {tensor}; w.selection = {index}")
        expect(small.answer).to_contain_text(text)
        small.settle()
        assert small.colour("tensor", "pinned") == small.colour("texture", "pinned")
        assert small.colour("tensor", "pinned")[3] == 255
    small.root.get_by_role("button", name="1 NaN").click()
    lab.expect_value("w.selection", (2,))
    lab.run("w.tensor = [np.nan] * 4")
    expect(small.root.locator(".glab-legend")).to_have_text(
        re.compile("^colourvaluepositionlanepadding×4 NaN")
    )
    lab.run("w.tensor = np.zeros((0, 4))")
    expect(small.root).to_contain_text("no elements")


def test_names_are_text_and_the_widget_fits_700_pixels(lab):
    name = "<img src=x onerror=alert(1)>"
    explorer = show(
        lab, f"np.zeros((3, 3, 5, 7, 3)), 'packed', names=['a', 'b', 'c', 'd', {name!r}]"
    )
    expect(explorer.pane("tensor")).to_contain_text(name)
    assert explorer.root.locator("img").count() == 0

    lab.run("w.layout.width = '700px'")
    expect(explorer.root).to_have_css("width", re.compile(r"^(69\d|700)px"))
    explorer.settle()
    lab.page.wait_for_function(
        "root => root.scrollWidth <= root.clientWidth", arg=explorer.root.element_handle()
    )


def test_a_change_made_while_hidden_is_drawn_on_showing(lab, small):
    lab.run("w.layout.display = 'none'")
    expect(small.root).to_be_hidden()
    lab.run("w.tensor = np.arange(48).reshape(6, 8)")
    expect(small.root).to_contain_text("(6, 8)")
    lab.run("w.layout.display = None")
    small.settle()
    small.mouse.move(*small.element((5, 7)))
    assert small.reading() == ((5, 7), "47")


def test_an_explorer_survives_a_reload(lab, small):
    small.mouse.click(*small.element((2, 1)))
    lab.expect_value("w.selection", (2, 1))
    lab.reload()
    explorer = Explorer(lab.notebook)
    explorer.press("layout", "dense")
    expect(explorer.answer).to_contain_text("t[2, 1] = 7 → texel (x=1, y=0).A")


def test_an_explorer_that_was_slow_to_start_still_hears_the_kernel(lab):
    code = "import glab\nw = glab.show([1, 2])\nw.tensor = [[3, 4, 5]]\nw.selection = 0, 2\nw"
    with lab.slow_to_start():
        explorer = Explorer(lab.run(code))
        expect(explorer.answer).to_contain_text("t[0, 2] = 5 → texel (x=0, y=0).B")
    explorer.press("layout", "unpacked")
    expect(explorer.answer).to_contain_text("t[0, 2] = 5 → texel (x=2, y=0).R")
