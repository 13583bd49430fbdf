"""The long runs under Pyodide, which `scripts/test-platforms pyodide pyodide-firefox` makes."""

import json
import os
import re
from contextlib import nullcontext

import pytest

from tests.browser import chromium, test_course
from tests.browser.lite import Lite, Python, scriptable_check_page
from tests.browser.wheel import ROOT
from tests.pyodide import integers

HOUR = 3600
IN_CHROMIUM = "GLAB_BROWSER" not in os.environ
NOTEBOOKS = sorted(path.name for path in (ROOT / "notebooks").glob("*.ipynb"))
# Each has a Python of its own, which bounds the memory that shaders take.
PARTS = {
    "ops, a to l": "tests/ops/test_[a-l]*.py",
    "ops, m to o": "tests/ops/test_[m-o]*.py",
    "ops, p to z": "tests/ops/test_[p-z]*.py",
    "compiler": "tests/compiler/test_*.py tests/core/test_*.py tests/symbolic/test_*.py",
    "layouts": "tests/layout/test_*.py tests/views/test_*.py tests/puzzles/test_*.py",
    "device": "tests/gl/test_capabilities.py tests/gl/test_[lpt]*.py tests/gl/test_shaders.py "
    "tests/interop/test_t*.py",
    "effects": "tests/effects/test_*.py tests/test_samples.py tests/release/test_[pr]*.py",
    "files": "tests/io/test_arrays.py tests/io/test_cube.py tests/io/test_tfjs.py",
}
_ERRORS = "[...document.querySelectorAll('.glab-error')].map((each) => each.textContent).join('')"
_DRAWN = "jupyterapp.shell.currentWidget.node.querySelector('.glab-widget canvas') !== null"


@pytest.fixture
def python(browsers, host):
    with chromium.watched_page(browsers("llvmpipe")) as page:
        running = Python(page, host)
        running.add_tests()
        yield running


@pytest.mark.parametrize("part", PARTS)
def test_the_engine(python, part):
    paths = (path for pattern in PARTS[part].split() for path in sorted(ROOT.glob(pattern)))
    python.engine_tests([path.relative_to(ROOT).as_posix() for path in paths], HOUR)
    print(python.output.splitlines()[-1])


def test_the_device_and_integers(python):
    python.pytest(["--confcutdir=tests/pyodide", "tests/pyodide/test_device.py"], HOUR)
    found = python.run("from tests.pyodide import integers\nintegers.outcomes(True)", seconds=HOUR)
    assert json.loads(found) == json.loads(integers.outcomes(True))


def test_the_self_check_page_passes(browsers, host):
    with chromium.watched_page(browsers("llvmpipe")) as page:
        page.goto(f"{host.url}/check/" if IN_CHROMIUM else scriptable_check_page(host))
        page.evaluate("document.getElementById('run').click()")
        page.wait_for_function("!document.getElementById('run').disabled", timeout=HOUR * 1000)
        print(report := page.evaluate("document.getElementById('report').textContent"))
        assert re.search(r"matmul, 512x512 .*self-check passed", report, re.DOTALL)
        assert page.evaluate("document.getElementById('status').textContent").startswith("Passed")


@pytest.fixture(scope="module")
def lite(browsers, host):
    with browsers("llvmpipe").new_context(viewport={"width": 1100, "height": 1000}) as context:
        lab = Lite(context.new_page(), host)
        lab.page.set_default_timeout(HOUR * 1000)
        yield lab


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_notebook_runs_to_the_end(lite, name):
    """In Chromium it is also held to its test in test_course.py."""
    if IN_CHROMIUM:
        lite.page.context.grant_permissions(["camera"])
    try:
        lite.run_all(name)
        lite.page.wait_for_function(_DRAWN)
        text, number = lite.text(), name[:2]
        assert text.count("The cell stops here") == (number in ("04", "12"))  # video, and onnx
        assert not lite.page.evaluate(_ERRORS) or (number == "12" and not IN_CHROMIUM)  # no camera
        if IN_CHROMIUM and number not in ("01", "04"):
            (test,) = (v for k, v in vars(test_course).items() if f"test_notebook_{number}" in k)
            test(lite, lambda _: nullcontext(text))
    finally:
        lite.close()
    lite.watch.check()
