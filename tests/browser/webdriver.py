"""Firefox and WebKit through WebDriver, behind the part of Playwright's API that the tests use.

Playwright drives only its own patched builds of them, and these are the ones that users install.
Both need a display, such as `xvfb-run`'s, and draw WebGL with Mesa.
"""

import json
import shutil
import threading
import time
from collections import defaultdict
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

from playwright.sync_api import Error
from selenium import webdriver

PATIENCE = 120  # seconds
FIREFOX_PREFERENCES = {
    "webgl.force-enabled": True,  # it refuses a software renderer otherwise
    "network.dns.disabled": True,  # so that it asks nothing of Mozilla's servers
    "network.proxy.type": 0,
    "dom.max_script_run_time": 0,
}
# The page keeps what it logs, and hands that over with each answer.
EVALUATE = """const [listed, ...items] = arguments, done = items.pop();
const arg = listed ? items : items[0];
if (!window.logged) {
  window.logged = [];
  // In Firefox this code is in a sandbox, whose import() does not know the page's import map.
  const text = "window.pageEval = (source) => (0, eval)(source)";
  document.head.append(Object.assign(document.createElement("script"), { text }));
  for (const type of ["error", "warn"]) console[type] = (...all) => logged.push([type, `${all}`]);
  addEventListener("error", ({ message }) => logged.push(["error", message]));
  addEventListener("unhandledrejection", ({ reason }) => logged.push(["error", `${reason}`]));
}
(async () => {
  const found = pageEval(%s);
  return JSON.stringify(await (typeof found === "function" ? found(arg) : found) ?? null);
})().then((value) => ({ value }), (error) => ({ thrown: `${error}` }))
  .then((reply) => done({ ...reply, logged: JSON.stringify(logged.splice(0)) }));"""


def _program(name):
    path = shutil.which(name)
    assert path, f"no {name} on the PATH; scripts/test-platforms installs it"
    return path


def _firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = str(Path(_program("firefox-esr")).resolve())
    for name, value in FIREFOX_PREFERENCES.items():
        options.set_preference(name, value)
    return webdriver.Firefox(options, webdriver.FirefoxService(_program("geckodriver")))


def _webkit():
    options = webdriver.WebKitGTKOptions()
    options.binary_location = str(next(Path("/usr/lib").glob("*/webkit2gtk-*/MiniBrowser")))
    options.add_argument("--automation")
    return webdriver.WebKitGTK(options, webdriver.WebKitGTKService(_program("WebKitWebDriver")))


BROWSERS = {"firefox": _firefox, "webkit": _webkit}


class Browser:
    """Each context is a browser of its own, with one page."""

    def __init__(self, name):
        self.start = BROWSERS[name]

    @contextmanager
    def new_context(self, viewport=None):
        with self.start() as driver, ThreadingHTTPServer(("127.0.0.1", 0), None) as server:
            driver.set_script_timeout(PATIENCE)
            driver.set_window_size(**viewport or {"width": 800, "height": 600})
            threading.Thread(target=server.serve_forever, daemon=True).start()
            try:
                yield SimpleNamespace(new_page=partial(Page, driver, server))
            finally:
                server.shutdown()


class Page:
    def __init__(self, driver, server):
        self.driver, self.server = driver, server
        self.listeners = defaultdict(list)
        self.mouse = SimpleNamespace(move=self._move)

    def on(self, event, listener):
        """Only "console" is ever fired. Uncaught errors are reported there too."""
        self.listeners[event].append(listener)

    def set_default_timeout(self, milliseconds):
        self.driver.set_script_timeout(milliseconds / 1000)

    def route(self, _, answer):
        """Let `answer` serve http://127.0.0.1/."""

        class Route(BaseHTTPRequestHandler):
            def do_GET(self):
                if self.path == "/favicon.ico":
                    return self.fulfill("image/x-icon", "")
                request = SimpleNamespace(url=self.path)
                return answer(SimpleNamespace(request=request, fulfill=self.fulfill))

            def fulfill(self, content_type, body=None, path=None):
                self.send_response(200)
                self.send_header("Content-Type", content_type)
                self.end_headers()
                self.wfile.write(path.read_bytes() if path else body.encode())

            def log_message(self, *_):
                pass

        self.server.RequestHandlerClass = Route

    def goto(self, url):
        self.driver.get(url.replace("//127.0.0.1/", f"//127.0.0.1:{self.server.server_port}/"))

    def evaluate(self, source, arg=None):
        listed = isinstance(arg, list)  # WebKit's driver does not find an element inside a list
        items = arg if listed else [arg]
        reply = self.driver.execute_async_script(EVALUATE % json.dumps(source), listed, *items)
        for kind, text in json.loads(reply["logged"]):
            for listener in self.listeners["console"]:
                listener(SimpleNamespace(type=kind, text=text, location={"url": ""}))
        if "thrown" in reply:
            raise Error(reply["thrown"])
        return json.loads(reply["value"])

    def add_script_tag(self, content):
        self.evaluate(
            "text => document.head.append(Object.assign(document.createElement('script'), {text}))",
            content,
        )

    def wait_for_function(self, source, arg=None, timeout=PATIENCE * 1000):
        deadline = time.monotonic() + timeout / 1000
        while not self.evaluate(source, arg):
            assert time.monotonic() < deadline, f"still false: {source}"
            time.sleep(0.05)

    def wait_for_timeout(self, milliseconds):
        time.sleep(milliseconds / 1000)

    @contextmanager
    def expect_console_message(self, matches):
        messages = []
        self.on("console", messages.append)
        yield
        assert any(map(matches, messages))

    def screenshot(self):
        return self.driver.get_screenshot_as_png()

    def locator(self, selector):
        css = f"[id='{selector[3:]}']" if selector.startswith("id=") else selector
        return Locator(self, "[document]").locator(css)

    def _move(self, x, y):
        actions = webdriver.ActionChains(self.driver, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(x, y)
        actions.perform()


class Locator:
    """The elements that a JavaScript expression finds, whenever they are asked for."""

    def __init__(self, page, found):
        self.page, self.found = page, found

    def locator(self, css):
        within = f"(node) => [...node.querySelectorAll({json.dumps(css)})]"
        return Locator(self.page, f"{self.found}.flatMap({within})")

    def nth(self, index):
        return Locator(self.page, f"{self.found}.slice({index}, {index + 1})")

    @property
    def first(self):
        return self.nth(0)

    def count(self):
        return self.page.evaluate(f"{self.found}.length")

    def evaluate(self, source):
        return self.page.evaluate(source, self.element_handle())

    def element_handle(self):
        self.page.wait_for_function(f"{self.found}.length")
        return self.page.driver.execute_script(f"return {self.found}[0]")

    def scroll_into_view_if_needed(self, timeout=None):
        self.evaluate("node => node.scrollIntoView({ block: 'center' })")
