"""Every kind of widget through a kernel's end, a reopening, a reload, and nbconvert."""

import io
import os
import re
import signal
import subprocess
import sys

import nbformat
import numpy as np
import PIL.Image
import pytest
from playwright.sync_api import expect

from tests.browser.jupyter import KERNEL, KERNEL_IDLE, NOT_FOUND, PATIENCE, SCRATCH

PATIENT = {"timeout": PATIENCE * 1000}
NO_KERNEL = "No kernel|the kernel has stopped"
PRELUDE = """
import glab, numpy as np
from ipywidgets import HBox, IntSlider, VBox
from glab.widgets import *
x = np.arange(12.0).reshape(3, 4)
TEAL = 'scene.background = new THREE.Color("teal")'
grey = np.full((2, 16, 16, 3), 100, np.uint8)
glab.save_video(grey, "grey.mp4")
"""
CELLS = [
    "glab.show(x)",
    "display(LocalityPlayer((8, 8)), CoordinateMap((2, 3, 4)))",
    "VBox([IntSlider(), HBox([LayoutEditor(x), Picture(grey[0])])])",
    "Effect(Scene(TEAL, width=64, height=32), lambda frame: frame[..., [1, 0, 0]], wipe=0)",
    "Video('grey.mp4')",
]
WIDGETS = 7
TRUSTED = "[...jupyterapp.shell.currentWidget.model.cells].at(-1).trusted"
# While `held` is a list, ipywidgets' polls for a model wait in it, as they do on a busy page. They
# fire, still in order, ahead of the first timer that a widget's bundle sets after restoration.
BUSY_PAGE = """{
  const set = setTimeout;
  let held = sessionStorage.getItem("busy") && [];
  sessionStorage.removeItem("busy");
  window.setTimeout = (callback, ms, ...rest) => {
    if (held && ms === 100 && /get_model/.test(Error().stack)) return held.push(callback);
    if (!held || ms !== 200 || !/blob:/.test(Error().stack)) return set(callback, ms, ...rest);
    return set(() => {
      for (const poll of held ?? []) poll();
      held = null;
      set(callback, ms);
    }, 2000);
  };
}"""


def middle(picture):
    """The colour in the middle of an element, as it is on screen."""
    pixels = np.asarray(PIL.Image.open(io.BytesIO(picture.screenshot())).convert("RGB"))
    return pixels[len(pixels) // 2, pixels.shape[1] // 2]


def expect_pictures(root):
    pictures = root.locator(".glab-still img:visible")
    expect(pictures).to_have_count(WIDGETS, **PATIENT)
    assert all(picture.bounding_box()["width"] >= 600 for picture in pictures.all())
    expect(root.locator(".jp-OutputArea-output:visible", has_text="VBox")).to_have_count(0)
    np.testing.assert_allclose(middle(pictures.nth(-2)), (128, 0, 0), atol=6)  # teal's green
    np.testing.assert_allclose(middle(pictures.nth(-1)), (100, 100, 100), atol=6)


def nbconvert(installed, path, *options):
    command = [sys.executable, "-m", "nbconvert", path.name, *options]
    done = subprocess.run(
        command, cwd=path.parent, env=installed.environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def open_offline(browser, path):
    """nbconvert's templates ask other hosts for scripts. Those requests never leave the page."""
    page = browser.new_page()
    page.route(lambda url: url.startswith("http"), lambda route: route.abort())
    page.goto(path.as_uri())
    return page


def test_pictures_outlive_the_kernel_and_the_page(lab, installed, browsers):
    lab.restart()
    lab.run(PRELUDE)
    for cell in CELLS:
        lab.run(cell)
    verdict = 'glab.puzzles.transpose_packed.check("return a(x, y, lane);")'
    lab.run(verdict)
    expect(lab.notebook.locator(".glab-widget")).to_have_count(WIDGETS, **PATIENT)
    expect(lab.notebook.locator(".glab-still img[src*='image/jpeg']")).to_have_count(3, **PATIENT)
    expect(lab.notebook.locator(".glab-still:visible")).to_have_count(0)

    lab.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
    notes = lab.notebook.locator(".glab-error:visible", has_text=re.compile(NO_KERNEL))
    expect(notes).to_have_count(WIDGETS, **PATIENT)
    for name in "packed", "column":
        button = lab.notebook.get_by_role("button", name=name, exact=True).first
        button.click()
        expect(button).to_have_attribute("aria-pressed", "false")
    expect(lab.notebook.locator(".glab-widget[aria-busy=true]")).to_have_count(0)
    lab.watch.check()

    for trusted in True, False:
        lab.reopen(trusted)
        assert lab.page.evaluate(TRUSTED) == trusted
        if trusted:  # JupyterLab's message is there, and hidden
            lost = lab.notebook.get_by_text("model not found")
            expect(lost).to_have_count(len(CELLS) + 1, **PATIENT)
            expect(lost.locator("visible=true")).to_have_count(0)
        expect_pictures(lab.notebook)
        expect(lab.notebook.get_by_text("Run All Cells").first).to_be_visible()
        expect(lab.notebook.get_by_alt_text("wrong values in orange")).to_be_visible()
    lab.watch.errors = [error for error in lab.watch.errors if NOT_FOUND not in error]

    saved = lab.server.notebooks / SCRATCH
    for kind, name in ("html", "scratch.html"), ("slides", "scratch.slides.html"):
        nbconvert(installed, saved, "--to", kind)
        with open_offline(browsers("swiftshader"), saved.with_name(name)) as page:
            expect_pictures(page)


@pytest.mark.parametrize("end", ["restart", "crash"])
def test_a_control_that_was_pressed_as_the_kernel_ended_comes_back(lab, end):
    output = lab.run("import glab, os, time\nw = glab.show([[1, 2], [3, 4]])\nw")
    packed = output.get_by_role("button", name="packed", exact=True)
    expect(packed).to_be_visible(**PATIENT)
    pid = lab.value("os.getpid()")
    lab.page.evaluate(
        f"void {KERNEL}.requestExecute({{ code: 'time.sleep(600)' }}).done.catch(Boolean)"
    )
    packed.click()
    expect(output.locator(".glab-widget")).to_have_attribute("aria-busy", "true")
    if end == "restart":
        lab.restart()
    else:
        os.kill(pid, signal.SIGKILL)
        lab.page.locator(".jp-Dialog .jp-mod-accept").click()
        lab.page.wait_for_function(KERNEL_IDLE)
    expect(output.locator(".glab-error")).to_contain_text("No kernel", **PATIENT)
    expect(packed).to_have_attribute("aria-pressed", "false")
    expect(output.locator(".glab-widget")).to_have_attribute("aria-busy", "false")


def test_a_closed_widget_leaves_no_picture_and_a_camera_saves_none(lab):
    lab.page.context.grant_permissions(["camera"])
    closed = lab.run("import glab\nw = glab.show([1, 2])\nw")
    camera = lab.run("c = glab.widgets.Camera(width=64, height=48)\nc")
    expect(camera.locator(".glab-clock")).to_contain_text("fps", **PATIENT)
    lab.run("w.close(); c.close()")
    expect(closed.locator(".glab-widget")).to_have_count(0)
    expect(closed.locator(".glab-still")).to_be_hidden()
    assert "image/jpeg" not in str(lab.cells())
    lab.page.context.clear_permissions()


def test_a_3d_view_that_is_resized_while_it_closes_sends_nothing(lab):
    output = lab.run("import glab\nw = glab.widgets.CoordinateMap()\nw")
    expect(output.locator(".glab-guide").first).to_be_attached(**PATIENT)
    # The view's models are closed one by one, and a resize can come between any two.
    lab.value("w.renderer.close()")
    expect(output.locator(".glab-space canvas")).to_have_count(0, **PATIENT)
    output.locator(".glab-space").evaluate("""picture => new Promise((resolve) => {
      new ResizeObserver(() => requestAnimationFrame(resolve)).observe(picture);
      picture.style.width = `${picture.clientWidth - 20}px`;
    })""")
    lab.watch.check()
    lab.value("w.close()")
    expect(output.locator(".glab-widget")).to_have_count(0, **PATIENT)


def test_a_display_can_be_updated_appended_or_captured(lab):
    held = lab.run("import glab\nhandle = display(glab.show([1, 2]), display_id=True)")
    expect(held.locator(".glab-widget")).to_contain_text("(2,)", **PATIENT)
    assert "image/png" in lab.cells()[-1]["outputs"][0]["data"]
    box = lab.run("import ipywidgets\noutput = ipywidgets.Output()\noutput")
    lab.run("handle.update(glab.show([1, 2, 3]))\noutput.append_display_data(glab.show([[4]]))")
    expect(held.locator(".glab-widget")).to_contain_text("(3,)", **PATIENT)
    expect(box.locator(".glab-widget")).to_contain_text("(1, 1)", **PATIENT)
    assert [len(cell["outputs"]) for cell in lab.cells()[-3:]] == [1, 1, 0]
    lab.run("%%capture kept\ndisplay(glab.show([5]))\nglab.show([6])")
    assert not lab.cells()[-1]["outputs"]
    expect(lab.run("kept.show()").locator(".glab-widget")).to_have_count(2, **PATIENT)


def test_a_widget_that_jupyterlab_gave_up_on_is_drawn_again(lab):
    lab.restart()
    lab.run("import glab\nw = glab.show([1, 2])\nw")
    lab.page.add_init_script(BUSY_PAGE)
    lab.page.evaluate("sessionStorage.setItem('busy', 'yes')")
    with lab.page.expect_console_message(lambda message: NOT_FOUND in message.text):
        lab.reload()
    expect(lab.notebook.locator(".glab-widget")).to_have_count(1)
    expect(lab.notebook.locator(".glab-still")).to_be_hidden()
    lab.run("w.close()")  # which throws in the page, if the output was drawn twice over
    expect(lab.notebook.locator(".glab-widget")).to_have_count(0)


def test_nbconvert_executes_captures_and_all(installed, browsers, tmp_path):
    counter = """
def count(frame, state):
    state["n"] = state.get("n", glab.zeros((1,))) + 1
    return frame[..., :1] * 0 + state["n"]
effect = Effect(Scene(TEAL, width=8, height=4), count)
counts = [float((await glab.capture(effect, "R", linear=True))[0, 0, 0]) for _ in range(3)]
assert counts == [1, 2, 3], counts
effect.source.code = TEAL.replace("teal", "red")
assert (await glab.capture(effect.source, "RGB"))[0, 0].numpy().round(2).tolist() == [1, 0, 0]
assert (await effect.check()).largest_difference < 1e-5
"""
    cells = [nbformat.v4.new_code_cell(source) for source in (PRELUDE, *CELLS, counter)]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / "all.ipynb")
    nbconvert(installed, tmp_path / "all.ipynb", "--to", "html", "--execute")
    with open_offline(browsers("swiftshader"), tmp_path / "all.html") as page:
        expect(page.locator(".glab-still img:visible")).to_have_count(WIDGETS - 2)
        expect(page.locator(".jp-OutputArea-output:visible", has_text="VBox")).to_have_count(0)
        for n, colour in enumerate([(128, 0, 0), (100, 100, 100)]):
            page.locator(".glab-page").nth(n).scroll_into_view_if_needed()
            live = page.frame_locator("iframe").nth(n)
            expect(live.locator(".glab-clock")).to_contain_text("ms", **PATIENT)
            np.testing.assert_allclose(middle(live.locator(".glab-screen")), colour, atol=6)
