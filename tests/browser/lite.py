"""Serves the site's `try/` folder as a plain static host would, and drives its Pythons."""

import ast
import http.server
import io
import json
import re
import threading
import zipfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

from packaging.requirements import Requirement

from docs.site.lite import wheels
from tests.browser.chromium import Watch
from tests.browser.jupyter import KERNEL_IDLE, PATIENCE, Lab

PREFIX = "/some/where/try"
FIRST = "01-tensors-in-textures.ipynb"
ENGINE = ["numpy", "packaging", "lazy-loader", "glab-tensor"]
_TOOLS = ["pytest", "hypothesis", "array-api-compat", "einops", "tensor-layouts"]
_PROJECT = ["tests/**/*", "benchmarks/*.py", "examples/*.py", "notebooks/*.ipynb", "*.md"]
_PROJECT += ["docs/**/*.md"]
_RUN = """({ packages, code }) => {
  window.python ??= new Worker("worker.js", { type: "module" });
  window.reply = { output: "" };
  python.onmessage = ({ data }) =>
    data.done ? Object.assign(reply, data) : (reply.output += data.text);
  python.postMessage({ packages, code });
}"""
_UNPACK = """
import os, sys
from pyodide.http import pyfetch
await (await pyfetch("../extra/tests.zip")).unpack_archive(extract_dir="/project")
os.chdir("/project")
sys.path.insert(0, "/project")
"""


@dataclass(frozen=True)
class Host:
    url: str
    folder: Path
    sent: list[Path]  # each file that has been served, as often as it was


@contextmanager
def hosted(folder):
    """Under a sub-path, with no compression and none of the headers that isolate an origin."""
    sent = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def translate_path(self, path):
            self.directory = str(folder)
            return super().translate_path(path[len(PREFIX) :] if path.startswith(PREFIX) else "/?/")

        def copyfile(self, source, output):
            sent.extend([Path(source.name)] if hasattr(source, "name") else [])
            super().copyfile(source, output)

        def log_message(self, *_):
            pass

    class Server(http.server.ThreadingHTTPServer):
        request_queue_size = 128  # a page asks for dozens of files at once

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield Host(f"http://127.0.0.1:{server.server_port}{PREFIX}", folder, sent)
        finally:
            server.shutdown()


class Lite(Lab):
    """JupyterLite, opened from a link to a notebook."""

    def __init__(self, page, host, path=FIRST):
        self.page, self.watch = page, Watch(page)
        page.set_default_timeout(PATIENCE * 1000)
        page.goto(f"{host.url}/lab/index.html?path={path}" if path else f"{host.url}/")
        page.wait_for_function(KERNEL_IDLE)
        self.server = SimpleNamespace(notebooks=self)

    def __truediv__(self, name):
        """It stands for the folder of notebooks, whose files are in the browser."""
        path = f"__import__('pathlib').Path({name!r})"
        return SimpleNamespace(read_text=lambda: self.value(f"{path}.read_text()"))

    def outputs(self):
        return [output for cell in self.cells() for output in cell["outputs"]]

    def text(self):
        return "\n".join(o.get("text") or o["data"].get("text/plain", "") for o in self.outputs())

    def value(self, expression):
        """This kernel has no user expressions, so the value is printed."""
        printed = self.page.evaluate(
            """async code => {
              const { kernel } = jupyterapp.shell.currentWidget.sessionContext.session;
              const [running, parts] = [kernel.requestExecute({ code }), []];
              running.onIOPub = ({ content }) => parts.push(content.text ?? content.evalue ?? "");
              await running.done;
              return parts.join("");
            }""",
            f"print(repr({expression}))",
        )
        return ast.literal_eval(printed)


def scriptable_check_page(host):
    """A copy without its content security policy, which would stop WebDriver's scripts."""
    text = (host.folder / "check/index.html").read_text()
    (host.folder / "check/open.html").write_text(re.sub("<meta http-equiv.*", "", text))
    return f"{host.url}/check/open.html"


class Python:
    """Pyodide in a worker, with no Jupyter: the one that the self-check page uses."""

    def __init__(self, page, host):
        self.page, self.host = page, host
        page.goto(scriptable_check_page(host))
        self.run("", ENGINE)

    def start(self, code, packages=()):
        self.page.evaluate(_RUN, {"packages": [*packages], "code": code})

    def result(self, seconds=PATIENCE):
        """The value of the code's last line. What it printed becomes `output`."""
        try:
            self.page.wait_for_function("reply.done", timeout=seconds * 1000)
        finally:
            reply = self.page.evaluate("reply")
            self.output = reply["output"]
        assert "error" not in reply, reply["error"]
        return reply.get("value")

    def run(self, code, packages=(), seconds=PATIENCE):
        self.start(code, packages)
        return self.result(seconds)

    def add_tests(self):
        """The checkout's tests and benchmarks become the working directory. pytest is installed."""
        (extra := self.host.folder / "extra").mkdir(exist_ok=True)
        tools = wheels.with_dependencies(wheels.downloaded(map(Requirement, _TOOLS)), ENGINE)
        for wheel in tools.values():
            (extra / wheel.name).write_bytes(wheel.read_bytes())
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            for pattern in _PROJECT:
                for path in wheels.ROOT.glob(pattern):
                    if "__pycache__" not in path.parts:
                        archive.write(path, path.relative_to(wheels.ROOT))
        (extra / "tests.zip").write_bytes(content.getvalue())
        lock = json.loads((self.host.folder / "static/pyodide/pyodide-lock.json").read_bytes())
        rest = [name for name in lock["packages"] if name not in {*tools, *ENGINE}]
        self.run(_UNPACK, [*rest, *(f"{self.host.url}/extra/{w.name}" for w in tools.values())])

    def pytest(self, arguments, seconds=PATIENCE):
        options = ["-q", "--tb=short", "--import-mode=importlib", "--capture=sys", *arguments]
        options += ["-p", "no:faulthandler"]
        status = self.run(f"import pytest\nint(pytest.main({options}))", seconds=seconds)
        assert status == 0, self.output

    def engine_tests(self, arguments, seconds=PATIENCE):
        self.pytest(["-p", "tests.pyodide.plugin", "--without-compute", *arguments], seconds)
