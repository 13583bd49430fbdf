"""Fixtures for tests in Chromium. They share one wheel, one JupyterLab server and a browser.

Nothing here skips: without a browser or GL, the tests fail. The scope is the package and not the
session, because Playwright keeps an event loop running, which would break `asyncio.run` elsewhere.

`GLAB_BROWSER` puts another browser in the place of every Chromium: see scripts/test-platforms.
"""

import os
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from docs.site.lite import building
from tests.browser import chromium, lite, webdriver
from tests.browser.jupyter import Lab, serve
from tests.browser.wheel import install_wheel


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(Path(__file__).parent):
            # A group runs on one worker, so there is one server, and the other shares the rest.
            group = "lab" if "installed" in item.fixturenames else "page"
            item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="package")
def browsers():
    """`browsers(driver)` is the shared Chromium whose WebGL runs on that driver."""
    if name := os.environ.get("GLAB_BROWSER"):
        yield lambda driver: webdriver.Browser(name)
        return
    with sync_playwright() as playwright, ExitStack() as stack:
        yield cache(lambda driver: stack.enter_context(chromium.launch(playwright, driver)))


@pytest.fixture
def page(browsers):
    """A blank page. Console errors and outside requests fail the test."""
    with chromium.watched_page(browsers("swiftshader")) as blank:
        yield blank


@pytest.fixture(params=list(chromium.DRIVERS))
def gl_page(request, browsers):
    """The same, once for each WebGL driver."""
    with chromium.watched_page(browsers(request.param)) as blank:
        yield blank


@pytest.fixture(scope="package")
def installed(tmp_path_factory):
    """The project, built into a wheel and installed outside the checkout."""
    return install_wheel(tmp_path_factory.mktemp("wheel"))


@pytest.fixture(scope="package")
def server(installed, tmp_path_factory):
    """`python -m glab lab`, run from the installed wheel."""
    with serve(installed, tmp_path_factory.mktemp("lab")) as running:
        yield running


@pytest.fixture(scope="package")
def host(installed, tmp_path_factory):
    """A static host that serves the site's `try/` folder, built from the wheel."""
    building.build(installed.wheel, folder := tmp_path_factory.mktemp("try"))
    with lite.hosted(folder) as serving:
        yield serving


@pytest.fixture(scope="package")
def shared_lab(browsers, server):
    with browsers("swiftshader").new_context(viewport={"width": 1100, "height": 1000}) as context:
        yield Lab(context.new_page(), server)


@pytest.fixture
def _fresh_after_failure(shared_lab, request):
    """A test that fails may leave the page or its kernel stuck, for every later test to wait on."""
    failures = request.session.testsfailed
    yield
    if request.session.testsfailed > failures:
        shared_lab.start_again()


@pytest.fixture
def lab(shared_lab, _fresh_after_failure):
    """JupyterLab in the light theme, showing an empty notebook. Its kernel outlives the test."""
    shared_lab.reset()
    yield shared_lab
    shared_lab.watch.check()


@pytest.fixture(scope="package")
def lessons():
    """The course's notebooks that have been run so far, by name, for the site to be built from."""
    return {}
