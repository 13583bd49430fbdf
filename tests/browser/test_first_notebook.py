"""From the installed wheel to a lit texel, as a new user gets there."""

import math
import urllib.error
import urllib.request
import zipfile

import numpy as np
import pytest
from matplotlib import colormaps
from playwright.sync_api import expect

from glab.cli.lab import ANNOUNCEMENTS
from tests.browser.explorer import Explorer

NOTEBOOK = "01-tensors-in-textures.ipynb"
SHAPE = (2, 3, 3, 3, 5)


def tfjs_place(layout, index):
    """TensorFlow.js's rules for SHAPE, written out: (width, height, lanes) and (x, y, lane)."""
    offset = int(np.ravel_multi_index(index, SHAPE))
    batch, row, col = offset // 15, index[3], index[4]
    count, texel, lanes, lane = {
        "unpacked": (270, offset, 1, 0),
        "packed": (18 * 6, batch * 6 + row // 2 * 3 + col // 2, 4, row % 2 * 2 + col % 2),
        "dense": (68, offset // 4, 4, offset % 4),
    }[layout]
    height = math.ceil(math.sqrt(count))
    width = math.ceil(count / height)
    return (width, height, lanes), (texel % width, texel // width, lane)


def test_run_all_then_point_at_a_rank_5_tensor_in_each_layout(lab, installed):
    assert lab.landing == NOTEBOOK
    lab.run_all(NOTEBOOK)
    assert lab.value("glab.__file__").startswith(str(installed.site))
    expect(lab.notebook.locator(".glab-explorer")).to_have_count(4)
    expect(lab.notebook.locator(".glab-summary")).to_contain_text("packed · 3×4 RGBA texels")
    assert sum("image/png" in out.get("data", {}) for c in lab.cells() for out in c["outputs"]) == 4

    explorer = Explorer(lab.notebook.locator(".jp-OutputArea", has_text=str(SHAPE)))
    for layout in ("unpacked", "packed", "dense"):
        explorer.press("layout", layout)
        for index in [(1, 2, 0, 1, 3), (0, 1, 2, 2, 4)]:
            size, (x, y, lane) = tfjs_place(layout, index)
            value = np.ravel_multi_index(index, SHAPE)
            element, texel = explorer.element(index), explorer.lane(size, x, y, lane)
            named = f"t[{', '.join(map(str, index))}] = {value}"
            located = f"texel (x={x}, y={y}).{'RGBA'[lane]}"

            explorer.mouse.move(*element)
            expect(explorer.answer).to_have_text(f"{named} → {located}")
            assert explorer.is_lit("texture", texel)
            viridis = colormaps["viridis"](value / 269, bytes=True)
            np.testing.assert_allclose(explorer.colour("texture"), viridis, atol=12)

            explorer.mouse.move(*texel)
            expect(explorer.answer).to_have_text(f"{located} → {named}")
            assert explorer.is_lit("tensor", element)


def test_the_lab_opens_with_no_prompt_and_writes_no_setting(lab, server):
    assert not lab.page.evaluate("name => jupyterapp.hasPlugin(name)", ANNOUNCEMENTS)
    expect(lab.page.locator(".jp-Dialog, .Toastify__toast")).to_have_count(0)
    assert "/lab/workspaces/glab" in lab.page.url
    assert not [*server.notebooks.parent.rglob("notification.jupyterlab-settings")]


def test_the_server_wants_its_token(server):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with pytest.raises(urllib.error.HTTPError, match="403"):
        direct.open(f"{server.url}api/contents")
    with direct.open(f"{server.url}api/contents?token={server.token}") as reply:
        assert NOTEBOOK in reply.read().decode()


def test_the_wheel_holds_the_package_alone_with_its_bundles_and_notebooks(installed):
    names = zipfile.ZipFile(installed.wheel).namelist()
    assert {"glab/widgets/static/explorer.js", f"glab/notebooks/{NOTEBOOK}"} <= set(names)
    assert {name.split("/")[0] for name in names if ".dist-info" not in name} == {"glab"}
    assert not [name for name in names if "/." in name or name.endswith("entry_points.txt")]
