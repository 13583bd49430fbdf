"""The teaching widgets in a real JupyterLab, with callbacks on the main thread and on another."""

import itertools
import re

import numpy as np
import pytest
from playwright.sync_api import expect

import glab
from tests.browser.explorer import Explorer, centre

PRELUDE = "import glab, numpy as np\nfrom glab.widgets import *\n"
NAME = "</script><img src=x onerror=alert(1)>"
# Each of these shows NAME somewhere, and has element [1, 2] = 5 in the pane given.
NAMED = {
    "explorer": (f"glab.show(x, names=['a', {NAME!r}])", "tensor"),
    "channels": ("ChannelPicker(x)", "tensor"),
    "comparison": (f"LayoutComparison(x, {{{NAME!r}: 'packed'}})", "tensor"),
    "coordinates": (f"CoordinateMap(x, names=['a', {NAME!r}])", "tensor"),
    "editor": ("LayoutEditor(x, own)", "tensor"),
    "history": ("PixelHistory(f, x)", "tensor"),
    "identification": ("glab.identify(x, x, [own])", "expected"),
}
NOTE_THREADS = """import threading
threads = set()
w.observe(lambda _, seen=threads: seen.add(threading.current_thread()), "selection")
w.observe(lambda _, seen=threads: seen.add(threading.current_thread()), "_data")
w.send_state("_error")
"""
SUBJECTS = f"""x = np.arange(6, dtype="float32").reshape(2, 3)
own = glab.Layout.from_functions(lambda r, c: (c, r), lambda x, y: (y, x), {NAME!r})
f = lambda x: x + 1
f.__name__ = {NAME!r}
"""


@pytest.fixture(params=["disabled", "perCommTarget"])
def show(lab, request):
    def shown(kind, code):
        lab.comms_over_subshells(request.param)
        view = Explorer(lab.run(f"{PRELUDE}w = {code}\nw"), kind)
        if request.param != "disabled":
            lab.run_on_another_thread(NOTE_THREADS)
        return view

    yield shown
    lab.value("w.close()")  # or a later reload would have to restore it
    if request.param != "disabled":
        assert lab.value("threads != {threading.main_thread()} and len(threads) > 0")


def source(view, label):
    return view.root.locator(f"[data-code='{label}'] pre")


def reads_five(view, kind):
    """Point at element [1, 2] of SUBJECTS' `x`."""
    view = view.within("[data-stage=x]") if kind == "history" else view
    view.mouse.move(*view.element((1, 2), NAMED[kind][1]))
    expect(view.answer).to_contain_text(re.compile(r"\[1, 2\] = 5(?![\d.])"))
    return view


def test_channels_are_picked_reordered_and_shaped(lab, show):
    pixels = np.arange(48).reshape(3, 4, 4)
    view = show("channels", "ChannelPicker(np.arange(48.).reshape(3, 4, 4))")
    for name in ("G", "A", "Swap R and B"):
        view.press("channels", name)
    expected = pixels[..., [2, 0]].reshape(3, 8)
    lab.expect_value("w.tensor.tolist()", expected.tolist())
    expect(view.root.locator(".glab-planes .glab-caption")).to_have_text(
        ["read 2nd", "skipped", "read 1st", "skipped"]
    )
    view.settle()
    view.mouse.move(*view.element((2, 5)))
    assert view.reading() == ((2, 5), str(expected[2, 5]))
    assert view.is_lit("R", view.element((2, 2), "R"))
    view.mouse.move(*view.element((1, 3), "G"))
    expect(view.answer).to_have_text(f"texel (x=3, y=1).G → not read, holds {pixels[1, 3, 1]}")

    field = view.root.get_by_role("textbox", name="shape")
    for text, outcome in (("9, 9", "needs 81 values"), ("2, 5", "")):
        field.fill(text)
        field.press("Enter")
        expect(view.root.get_by_role("alert", include_hidden=True)).to_have_text(
            re.compile(outcome or "^$")
        )
    lab.expect_value("w.tensor.tolist()", expected.ravel()[:10].reshape(2, 5).tolist())
    expect(source(view, "glab")).to_contain_text('channels="BR", shape=(2, 5)')
    expect(source(view, "tfjs")).to_contain_text("height: 3, width: 4, channels: 'BR'}, [2, 5]")
    titles = view.root.locator(".glab-bin").evaluate_all("bins => bins.map(b => parseInt(b.title))")
    assert titles == np.histogram(expected.ravel()[:10], 48, (0, 47))[0].tolist()

    view.root.get_by_role("slider", name="high end").fill("20")
    lab.expect_value("w.value_range", (0, 4.7))
    view.settle()
    view.mouse.move(*view.element((1, 0)))
    assert view.colour("tensor") == (0xFD, 0xE7, 0x25, 255)  # 8 is past the top of the ramp


def test_layouts_share_a_selection_and_count_texels(lab, show):
    view = show("comparison", "LayoutComparison((4, 6))")
    view.root.get_by_role("slider", name="width").fill("7")
    view.root.get_by_role("slider", name="size limit").fill("4")
    lab.expect_value("(w.shape, w.max_texture_size)", ((4, 7), 5))
    expect(view.root.locator("[data-layout=unpacked]")).to_contain_text("the limits are 5")
    view.settle()
    for access, part in (("column", np.s_[:, 3]), ("window", np.s_[1:4, 2:5])):
        view.press("access", access)
        view.mouse.move(*view.element((2, 3)))
        assert view.reading() == ((2, 3), "17")
        mask = np.zeros((4, 7), bool)
        mask[part] = True
        for name in ("packed", "dense", "dhwc4"):
            texels = glab.place((4, 7), name, 5).pack(mask)
            tile = view.root.locator(f"[data-layout={name}]")
            expect(tile.locator(".glab-tally > b")).to_have_text(f"{texels.any(-1).sum()} texels")
            expect(tile).to_contain_text(f"{texels.shape[2]}×{texels.shape[1]} RGBA texels")
            expect(tile).to_contain_text(f"{texels.size * 4} B")
    assert [view.is_bright("tensor", view.element((1, col))) for col in (1, 2)] == [False, True]
    view.mouse.click(*view.element((1, 3), "packed") - np.array([5, 5]))  # that texel's R
    lab.expect_value("w.selection", (2, 6))
    expect(view.root.locator(".glab-mark-pinned")).to_have_count(4)


def test_an_index_is_mapped_both_ways_and_picked_in_space(lab, show):
    shape, names = (2, 2, 3, 3, 4), ["batch", "time", "depth", "row", "col"]
    view = show("coordinates", f"CoordinateMap({shape}, 'packed', names={names})")
    texels = glab.place(shape, "packed").pack(np.arange(1, 145).reshape(shape))[0] - 1
    height, width, _ = texels.shape
    chain = view.root.locator(".glab-link-row > b")
    expect(source(view, "GLSL")).to_have_js_property(
        "textContent", glab.place(shape, "packed").glsl(names)
    )
    for name, i in zip(names, (0, 1, 2, 0, 3), strict=True):
        view.root.get_by_role("slider", name=name).fill(str(i))
    lab.expect_value("w.selection", (0, 1, 2, 0, 3))
    offset = np.ravel_multi_index((0, 1, 2, 0, 3), shape)
    ((y, x, lane),) = np.argwhere(texels == offset)
    uv = f"({round((x + 0.5) / width, 3)}, {round((y + 0.5) / height, 3)})"
    at = f"(x={x}, y={y}).{'RGBA'[lane]}"
    expect(chain).to_have_text(["[0, 1, 2, 0, 3]", str(offset), at, uv])

    view.settle()
    view.mouse.click(*view.lane((width, height, 4), 2, 4, 1))
    index = tuple(map(int, np.unravel_index(texels[4, 2, 1], shape)))
    lab.expect_value("w.selection", index)
    expect(chain.last).to_have_text(str(list(index)))

    space = view.root.locator(".glab-space > * > *").first
    space.hover()
    expect(view.root.locator(".glab-space canvas")).to_be_visible()

    def on_screen(index, end):
        point, eye, target = np.array(
            lab.value(
                f"(w._view.blocks.ends({index})[{end}].tolist(), w.renderer.camera.position, "
                "w.renderer.controls[0].target)"
            )
        )
        back = (eye - target) / np.linalg.norm(eye - target)
        right = np.cross((0, 1, 0), back) / np.hypot(back[0], back[2])
        x, y, z = np.array([right, np.cross(right, back), -back]) @ (point - eye)
        box, slope = (
            space.bounding_box(),
            np.tan(np.radians(lab.value("w.renderer.camera.fov") / 2)),
        )
        return centre(box) + np.array([x, y]) / z / slope * box["height"] / 2

    for index, end in (((1, 0, 0, 1, 2), 0), ((1, 1, 2, 1, 0), 1)):  # a front cube, then a lane
        view.mouse.click(*on_screen(index, end))
        lab.expect_value("w.selection", index)
    before = lab.value("w.renderer.camera.position")
    view.mouse.move(*on_screen((0, 0, 0, 0, 0), 0))
    view.mouse.down()
    view.mouse.move(*on_screen((0, 0, 0, 0, 3), 0), steps=2)
    view.mouse.up()
    lab.expect_value(f"w.renderer.camera.position != {before}", True)
    assert lab.value("w.selection") == (1, 1, 2, 1, 0)  # an orbit picks nothing


def test_a_typed_pattern_is_shown_and_its_mistakes_are_marked(lab, show):
    values = np.arange(24).reshape(2, 3, 4)
    view = show("editor", "LayoutEditor((2, 3, 4))")
    field = view.root.get_by_role("textbox", name="pattern")
    field.fill("c h w -> y=w x=h")
    expect(view.root.locator("mark")).to_have_text("c")
    expect(view.root.locator(".glab-problem")).to_contain_text("'c' is lost")
    field.press("End")
    field.press_sequentially(" lane=c")
    lab.expect_value("w.texel_layout.pattern", "c h w -> y=w x=h lane=c")
    expect(field).to_have_value("c h w -> y=w x=h lane=c")
    view.settle()
    expect(view.root.locator("mark")).to_have_count(0)
    x, y = view.element((3, 2), "texture")
    view.mouse.move(x + 9, y)
    assert view.reading() == ((1, 2, 3), str(values.transpose(2, 1, 0)[3, 2, 1]))

    view.press("examples", "XOR swizzle")
    view.mouse.move(*view.element((1, 2, 3)))
    expect(view.answer).to_have_text(f"t[1, 2, 3] = 23 → texel (x={3 ^ 2}, y=2, layer=1).R")


def test_a_name_is_chosen_from_the_menu_and_typed_strides_light_what_shares_a_cell(lab, show):
    view = show("editor", "LayoutEditor((2, 3, 4))")
    view.root.get_by_role("combobox", name="more layouts").select_option("mnn-image")
    lab.expect_value("w.texel_layout.name", "mnn-image")
    view.root.get_by_role("textbox", name="pattern").fill("(4,3):(1,1)")
    lab.expect_value("w.tensor.shape", (4, 3))
    view.settle()
    view.mouse.move(*view.element((2, 0)))
    expect(view.answer).to_have_text("t[2, 0] = 6 → texel (x=0, y=1).Rshared by 3 elements")
    lit = """(canvas, [x, y]) => {
      const box = canvas.getBoundingClientRect();
      return canvas.getContext("2d").getImageData(x - box.x, y - box.y, 1, 1).data[3] > 0;
    }"""
    lamp = view.root.locator("[data-pane=tensor] .glab-lamp canvas")
    found = [at for at in np.ndindex(4, 3) if lamp.evaluate(lit, list(view.element(at)))]
    assert found == [(0, 2), (1, 1), (2, 0)]


def test_a_click_lights_what_was_read_and_the_first_nan_is_found(lab, show):
    x, w = np.arange(12.0).reshape(3, 4) - 6, np.ones((4, 12))
    given = "np.arange(12.).reshape(3, 4) - 6, np.ones((4, 12))"
    function = "lambda x, w: glab.sqrt(-x @ w) @ (w.T @ w) @ w.T"
    view = show("history", f"PixelHistory({function}, {given})")
    result = view.within("[aria-current=true]")
    expect(result.scope).to_contain_text(re.compile(r"64 B · [\d.]+ ms"))
    view.mouse.click(*result.element((1, 2)))
    lab.expect_value("w.selection", (1, 2))
    _, value = view.reading()
    np.testing.assert_allclose(float(value), (np.sqrt(-x[1] @ w) @ (w.T @ w) @ w.T)[2], rtol=1e-5)
    first = view.within("[data-stage=x]")
    expect(first.scope).to_contain_text("4 read, 1 texel")
    for index in np.ndindex(x.shape):
        assert first.is_bright("tensor", first.element(index)) == (index[0] == 1)
    lit = [first.is_bright("texture", first.lane((2, 2, 4), x, y, 0)) for y, x in np.ndindex(2, 2)]
    assert lit == [False, True, False, False]
    expect(source(view, "GLSL")).to_contain_text("void main()")

    view.root.get_by_role("button", name="find the first NaN").click()
    lab.expect_value("w.selection", tuple(np.argwhere(-x @ w < 0)[0].tolist()))
    expect(view.root.get_by_role("status")).to_contain_text("is the first to write a NaN")
    assert lab.value("w.stage != w.stages[-1] and 'sqrt' in w._stages[w.stage].glsl")


def test_a_long_history_lists_its_stages_and_draws_a_few(lab, show):
    lab.run("""
def deep(v, m):
    for k in range(100):
        with glab.scope(f"<layer {k}>"):
            v = (glab.exp(99 * v) if k == 40 else v) @ m
    return v""")
    view = show("history", "PixelHistory(deep, np.ones((40, 40)), np.eye(40))")
    rows, tiles = view.root.locator("tbody tr"), view.root.locator(".glab-tile")
    expect(rows).to_have_count(lab.value("len(w.stages)"))
    assert tiles.count() <= 6 < 100 < rows.count()
    rows.filter(has_text="<layer 7>").last.click()
    lab.expect_value("w.labels[w.stage]", "<layer 7>")
    expect(view.root.locator(".glab-tile[aria-current=true]")).to_contain_text("<layer 7>")
    view.root.locator("[aria-current=true] [data-pane=tensor] .glab-stage").click(
        position={"x": 20, "y": 20}
    )
    expect(rows.first.locator(".glab-count")).to_have_text("40")
    view.root.get_by_role("button", name="find the first NaN").click()
    expect(view.root.get_by_role("status")).to_contain_text("an infinity in exp (<layer 40>)")
    expect(view.root.locator("tr[aria-current=true]")).to_be_in_viewport()


def test_a_dump_is_explained_and_its_damage_is_lit(lab, show):
    expected = np.arange(20.0).reshape(4, 5)
    damaged = "np.where(np.arange(20) == 13, -1, np.arange(20.)).reshape(4, 5)"
    dump = f"glab.place((4, 5), 'packed').pack({damaged})[:, ::-1, :, ::-1]"
    view = show("identification", f"glab.identify({dump}, np.arange(20.).reshape(4, 5))")
    expect(view.root.locator(".glab-verdict")).to_contain_text(
        "packed, channels ABGR, rows flipped, where 1 of 20"
    )
    lit = [view.is_bright("decoded", view.element((2, col), "decoded")) for col in range(5)]
    assert lit == (expected[2] == 13).tolist()
    view.mouse.move(*view.element((1, 2), "dump") + np.array([5, -5]))  # lane G
    expect(view.answer).to_have_text("expected[1, 4] = 9 matches 9 in texel (x=2, y=1).G")
    view.root.get_by_role("button", name="go to the next").click()
    lab.expect_value("w.selection", (2, 3))
    expect(view.answer).to_have_text("expected[2, 3] = 13 ≠ -1 in texel (x=1, y=0).B")
    expect(view.root.locator(".glab-ranking > :visible")).to_have_count(5)
    second = view.root.locator(".glab-ranking > button").nth(1)
    second.press("Enter")
    lab.expect_value("w.choice", 1)
    expect(second).to_be_focused()
    expect(view.root).to_contain_text(f"{lab.value('len(w.differences)')} differences lit")


def test_twenty_widgets_fit_700_pixels_show_names_as_text_and_survive_a_reload(lab):
    lab.restart()
    kinds = list(itertools.islice(itertools.cycle(NAMED), 20))
    made = ", ".join(NAMED[kind][0] for kind in kinds)
    lab.run(
        f"{PRELUDE}{SUBJECTS}ws = [{made}]\nfor w in ws:\n    w.layout.width = '700px'\n"
        # Without their PNGs, which take longer than all the rest.
        "    view = {'model_id': w.model_id, 'version_major': 2, 'version_minor': 1}\n"
        "    display({'application/vnd.jupyter.widget-view+json': view}, raw=True)"
    )
    expect(lab.notebook.locator(".glab-widget")).to_have_count(20)
    expect(lab.notebook.locator(".glab-space > * > *")).to_have_count(3)
    lab.reload(widgets=20)
    expect(lab.notebook.locator(".glab-space > * > *")).to_have_count(3, timeout=45_000)
    for k, kind in enumerate(kinds):
        view = reads_five(Explorer(lab.notebook.locator(".glab-host").nth(k), kind), kind)
        view.mouse.down()
        view.mouse.up()
        assert view.root.evaluate("root => root.scrollWidth <= root.clientWidth"), kind
        assert kind == "channels" or NAME in view.root.text_content()
    lab.expect_value("[w.selection for w in ws]", [(1, 2)] * 20)
    assert lab.notebook.locator("img[onerror]").count() == 0
    lab.value("[w.close() for w in ws]")


def test_each_view_works_as_a_page_without_a_kernel(page, tmp_path):
    scope = {}
    exec(PRELUDE + SUBJECTS, scope)
    for kind, (code, _) in NAMED.items():
        eval(code, scope).to_html(path := tmp_path / f"{kind}.html")
        page.goto(path.as_uri())
        view = reads_five(Explorer(page.locator("main"), kind), kind)
        assert kind == "channels" or NAME in view.root.text_content()
        assert page.locator("img").count() == 0

    values = np.arange(1 << 18).reshape(512, 512)  # more than a notebook's overview
    glab.show(values).to_html(path)
    page.goto(path.as_uri())
    view = Explorer(page.locator("main"))
    view.mouse.dblclick(*centre(view.painted("tensor")))
    view.settle()
    page.keyboard.press("ArrowRight")
    index, value = view.reading()
    assert int(value) == values[index]
    view.button("layout", "packed").click()
    expect(view.root.get_by_role("alert")).to_contain_text("needs a running notebook")
    expect(view.button("layout", "dense")).to_have_attribute("aria-pressed", "true")
