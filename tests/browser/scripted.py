"""JupyterLab in a browser for scripts, which have no fixtures."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.browser import chromium
from tests.browser.jupyter import Lab, serve
from tests.browser.wheel import install_wheel


@contextmanager
def open_lab(**page_options):
    """A `Lab` that runs from a fresh wheel, in Chromium on SwiftShader."""
    with (
        tempfile.TemporaryDirectory() as wheel,
        tempfile.TemporaryDirectory() as home,
        serve(install_wheel(Path(wheel)), Path(home)) as server,
        sync_playwright() as playwright,
        chromium.launch(playwright, "swiftshader") as browser,
    ):
        yield Lab(browser.new_page(**page_options), server)
