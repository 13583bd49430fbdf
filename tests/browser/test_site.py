"""The static site, served as plain files. `page` fails on a console error or another host."""

import functools
import http.server
import re
import threading

import pytest
from playwright.sync_api import expect

import glab
from docs.site import course
from docs.site.building import build
from tests.browser.jupyter import PATIENCE
from tests.browser.test_any_browser import FIRST_CELL
from tests.browser.wheel import ROOT

# The reference is made by looking at every member of every class, ipywidgets' old ones too.
pytestmark = pytest.mark.filterwarnings("ignore:Widget.* is deprecated:DeprecationWarning")
PATIENT = {"timeout": PATIENCE * 1000}
FITS = "document.documentElement.scrollWidth <= innerWidth"
BROKEN = "[...document.images].filter((each) => !each.naturalWidth).map((each) => each.src)"


@pytest.fixture(scope="module")
def folder(shared_lab, lessons, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    build(course.run(shared_lab, lessons), folder)  # strictly, so a broken link fails
    return folder


@pytest.fixture(scope="module")
def site(folder):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_no_page_loads_anything_from_another_host(folder):
    loads = re.compile(r"""<(?:script|link|img|iframe)\b[^>]*(?:src|href)=["']?(?:https?:)?//""")
    pages = [*folder.rglob("*.html")]
    assert len(pages) > 60
    assert not [path for path in pages if loads.search(path.read_text("utf-8"))]


def test_each_notebooks_page_opens_it_live(folder):
    for notebook in ROOT.glob("notebooks/*.ipynb"):
        page = (folder / f"notebooks/{notebook.stem}.html").read_text("utf-8")
        assert f'href="../try/lab/index.html?path={notebook.name}">Open it live' in page


def test_each_guide_is_in_the_navigation_and_names_lead_to_the_reference(folder):
    page = (folder / "docs/guides/scrambled-dump.html").read_text("utf-8")
    assert 'href="../../reference/glab.html#glab.identify"' in page
    assert '<a href="../images/identify.png"><img' in page
    for guide in ROOT.glob("docs/guides/*.md"):
        assert f'href="{guide.stem}.html" class="md-nav__link' in page


def test_the_manual_and_the_reference_fit_a_phone_and_can_be_searched(page, site):
    page.set_viewport_size({"width": 400, "height": 800})
    manual = "index", "docs/guides/run-a-class", "docs/widgets"
    for path in *manual, "notebooks/08-puzzles", "reference/glab.nn":
        page.goto(f"{site}/{path}.html")
        assert page.evaluate(FITS), path
        assert page.evaluate(BROKEN) == []
    conv2d = page.locator(".doc-function", has=page.locator("[id='glab.nn.conv2d']"))
    expect(conv2d).to_contain_text(glab.nn.conv2d.__doc__.split()[0])
    expect(conv2d.locator(".doc-signature")).to_contain_text("groups")
    page.set_viewport_size({"width": 1200, "height": 800})
    page.get_by_role("textbox", name="Search").press_sequentially("dhwc4")
    expect(page.locator(".md-search-result__item").first).to_be_visible(**PATIENT)


@pytest.mark.parametrize("name", ["identify", "glab.identify"])
def test_a_search_for_a_name_finds_its_guide_and_its_reference(page, site, name):
    page.goto(f"{site}/index.html")
    page.get_by_role("textbox", name="Search").press_sequentially(name)
    for path in "guides/scrambled-dump.html", "reference/glab.html#glab.identify":
        found = page.locator(f".md-search-result__link[href*='{path}']")
        expect(found.first).to_be_attached(**PATIENT)


def test_the_course_answers_the_pointer_even_from_a_file(page, folder):
    page.goto((folder / "notebooks/01-tensors-in-textures.html").as_uri())
    around = page.locator(".glab-page").first
    around.scroll_into_view_if_needed()
    widget = around.frame_locator("iframe").locator(".glab-widget")
    canvas = widget.locator("[data-pane=tensor] .glab-cells")
    frame = canvas.element_handle().owner_frame()
    x, y = frame.wait_for_function(FIRST_CELL, arg=canvas.element_handle()).json_value()
    box = around.locator("iframe").bounding_box()
    page.mouse.move(box["x"] + x, box["y"] + y)
    expect(widget.locator(".glab-answer")).to_contain_text("texel (x=0, y=0)")
    widget.get_by_role("button", name="unpacked").click()
    expect(widget.locator("[data-pane=texture]")).to_contain_text("5×6 R texels")
    assert around.bounding_box()["height"] == pytest.approx(widget.bounding_box()["height"], abs=8)


def test_the_gallery_runs_beside_its_source(page, site):
    page.goto(f"{site}/gallery/index.html")
    expect(page.locator(".effects > a")).to_have_count(len(glab.effects.__all__))
    live = page.frame_locator("iframe")
    live.get_by_role("button", name="pause").click(**PATIENT)
    screen = live.locator(".glab-screen").element_handle()
    for name in "sobel", "transition":
        before = screen.evaluate("canvas => canvas.toDataURL()")
        page.locator(f".effects > a[href$='={name}']").click()
        expect(live.get_by_role("region", name="source")).to_contain_text(f"def {name}(", **PATIENT)
        changed = "([canvas, before]) => canvas.toDataURL() !== before"
        screen.owner_frame().wait_for_function(changed, arg=[screen, before], **PATIENT)
        expect(live.locator(".glab-error")).to_be_empty()
    source, picture = (
        live.locator(each).bounding_box() for each in (".glab-python", ".glab-frame")
    )
    assert source["x"] >= picture["x"] + picture["width"]
