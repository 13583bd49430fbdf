"""A browser with no window, which draws the frames that a cell awaits when nobody is watching."""

from __future__ import annotations

import base64
import shutil
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from glab.errors import BrowserError
from glab.widgets import standalone
from glab.widgets.base import Widget

if TYPE_CHECKING:
    from playwright.async_api import Page

Receive = Callable[[object, object, list[memoryview]], None]

_WAY_OUT = (
    "the notebook is being run with no browser, as by nbconvert --execute. Run it in JupyterLab; "
    "or let glab start one: pip install playwright && playwright install chromium"
)


class Headless:
    """One page in Chromium, for the rest of the kernel's life, so that effects keep their state."""

    def __init__(self, runtime: Widget, receive: Receive) -> None:
        self._runtime, self._receive = runtime, receive
        self._page: Page | None = None
        self._sent: dict[str, standalone.State] = {}

    async def sync(self, widgets: Iterable[Widget]) -> None:
        """Bring the page up to date with the widgets, and then with the runtime's requests."""
        self._page = self._page or await self._open()
        changes = []
        for widget in *widgets, self._runtime:
            old, new = self._sent.get(widget._key, {}), standalone.state_of(widget)
            changed = {name: new[name] for name in new if name not in old or old[name] != new[name]}
            changes.append((widget._key, changed))
            self._sent[widget._key] = new
        await self._page.evaluate("text => glabSync(text)", standalone.to_json(changes))

    async def _open(self) -> Page:
        try:
            from playwright.async_api import Error, async_playwright
        except ImportError:
            raise BrowserError(_WAY_OUT) from None
        playwright = await async_playwright().start()  # it ends with the kernel, as its child does
        try:
            browser = await playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=["--enable-unsafe-swiftshader"]
            )
        except Error as error:
            await playwright.stop()
            raise BrowserError(_WAY_OUT) from error
        page = await browser.new_page()
        await page.expose_function("glabSend", self._on_message)
        state: standalone.State = standalone.state_of(self._runtime) | {"_requests": {}}
        await page.set_content(standalone.page(self._runtime.entry, "glab", state, [], None))
        await page.wait_for_function("'glabSync' in window")
        self._sent[self._runtime._key] = state
        return page

    def _on_message(self, message: object, buffers: list[str]) -> None:
        self._receive(None, message, [memoryview(base64.b64decode(each)) for each in buffers])
