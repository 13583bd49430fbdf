"""Runs a real JupyterLab, and drives its notebooks through the browser."""

import ast
import json
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import nbformat

from tests.browser.chromium import Watch

PATIENCE = 120  # seconds; only a test that is about to fail waits this long
SCRATCH = "scratch.ipynb"
EMPTY_WORKSPACE = {"data": {}, "metadata": {"id": "glab"}}
OPTIONS = [
    "--no-browser",
    "--ip=127.0.0.1",
    "--port=0",
    "--LabApp.expose_app_in_browser=True",
    "--LabApp.extension_manager=readonly",
]
SETTINGS = {
    "docmanager-extension/plugin": {"autosave": False},
    "notebook-extension/tracker": {"windowingMode": "none"},  # so every output is on the page
}
# The server connects a page to a kernel that it last saw busy without waiting for IOPub. If that
# kernel has just been restarted, its first statuses can be lost, and the page never sees it idle.
ALWAYS_WAIT = """
from jupyter_server.services.kernels.connection.channels import ZMQChannelsWebsocketConnection

class Waiting(ZMQChannelsWebsocketConnection):
    def nudge(self):
        if self.kernel_manager.execution_state == "busy":
            self.kernel_manager.execution_state = "unknown"
        return super().nudge()

c.ServerApp.kernel_websocket_connection_class = Waiting
"""
KERNEL = "jupyterapp.shell.currentWidget.sessionContext.session.kernel"
KERNEL_IDLE = """() => {
  const kernel = window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel;
  return kernel?.connectionStatus === "connected" && kernel.status === "idle";
}"""

CLOSE = """async () => {
  const notebook = jupyterapp.shell.currentWidget;
  await notebook.sessionContext.shutdown();
  notebook.dispose();
}"""
NOT_FOUND = "widget model not found"


@dataclass(frozen=True)
class Server:
    url: str
    token: str
    notebooks: Path


@contextmanager
def serve(installed, home):
    """`python -m glab lab`, with all of Jupyter's own files kept under `home`."""
    folders = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    environment = installed.environment | {name: str(home / name) for name in folders}
    for plugin, values in SETTINGS.items():
        file = (
            home / f"JUPYTER_CONFIG_DIR/lab/user-settings/@jupyterlab/{plugin}.jupyterlab-settings"
        )
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(values))
    # The debugger asks each new kernel for its state, and logs an error if that one ends first.
    (config := home / "JUPYTER_CONFIG_DIR/labconfig").mkdir(parents=True)
    disabled = {"disabledExtensions": {"@jupyterlab/debugger-extension": True}}
    (config / "page_config.json").write_text(json.dumps(disabled))
    (home / "JUPYTER_CONFIG_DIR/jupyter_server_config.py").write_text(ALWAYS_WAIT)
    log = home / "server.log"
    command = [sys.executable, "-m", "glab", "lab", "notebooks", *OPTIONS]
    with log.open("w") as output:
        process = subprocess.Popen(command, cwd=home, env=environment, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + PATIENCE
        while "To access the server" not in log.read_text():  # its JSON file is written by then
            assert process.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        info = json.loads((home / f"JUPYTER_RUNTIME_DIR/jpserver-{process.pid}.json").read_text())
        yield Server(info["url"], info["token"], home / "notebooks")
    finally:
        process.terminate()  # it shuts its kernels down first
        process.wait(PATIENCE)


class Lab:
    """One JupyterLab page. `run` and `value` work in the notebook that is in front."""

    def __init__(self, page, server):
        self.server = server
        self._load(page)

    def _load(self, page):
        self.page, self.watch = page, Watch(page)
        page.set_default_timeout(PATIENCE * 1000)
        page.goto(f"{self.server.url}?token={self.server.token}")
        page.wait_for_function(KERNEL_IDLE)
        self.landing = page.evaluate("jupyterapp.shell.currentWidget.context.path")
        page.evaluate("jupyterapp.shell.collapseLeft()")

    def start_again(self):
        """A new page, with none of this one's kernels, tabs or saved outputs."""
        context, url = self.page.context, self.server.url
        self.page.close()
        options = {"params": {"token": self.server.token}, "fail_on_status_code": True}
        for session in context.request.get(f"{url}api/sessions", **options).json():
            context.request.delete(f"{url}api/sessions/{session['id']}", **options)
        context.request.put(f"{url}lab/api/workspaces/glab", data=EMPTY_WORKSPACE, **options)
        (self.server.notebooks / SCRATCH).unlink(missing_ok=True)
        self._load(context.new_page())

    def command(self, name, **arguments):
        run = "async ([name, args]) => { await jupyterapp.commands.execute(name, args); }"
        self.page.evaluate(run, [name, arguments])

    def open(self, path):
        self.command("docmanager:open", path=path)
        in_front = "path => jupyterapp.shell.currentWidget?.context?.path === path"
        self.page.wait_for_function(in_front, arg=path)
        self.page.wait_for_function(KERNEL_IDLE)

    def reset(self):
        """Bring the scratch notebook to the front, emptied, in the light theme."""
        if not (self.server.notebooks / SCRATCH).exists():
            kernel = {"name": "python3", "display_name": "Python 3"}
            empty = nbformat.v4.new_notebook(metadata={"kernelspec": kernel})
            nbformat.write(empty, self.server.notebooks / SCRATCH)
        self.open(SCRATCH)
        self.page.mouse.move(0, 0)
        self.page.evaluate("""() => {
          const cells = jupyterapp.shell.currentWidget.model.sharedModel;
          cells.deleteCellRange(0, cells.cells.length);
        }""")
        self.theme("light")
        self.comms_over_subshells("disabled")

    def restart(self):
        """A new kernel, so that a reload need not restore the widgets of earlier tests."""
        self.page.evaluate(f"{KERNEL}.restart()")
        self.page.wait_for_function(KERNEL_IDLE)

    def save(self):
        self.page.evaluate("jupyterapp.shell.currentWidget.context.save()")

    def close(self):
        """Close the notebook in front, and end its kernel."""
        self.page.evaluate(CLOSE)

    def reload(self, widgets=1):
        """Save, and load the page again, until that many widgets are back. The kernel lives on."""
        self.save()
        self.page.reload()
        self.page.wait_for_function(KERNEL_IDLE)
        self.notebook.locator(".glab-widget").nth(widgets - 1).wait_for(state="attached")
        # ipywidgets logs this for each output that lifetime.ts has to draw again.
        self.watch.errors = [e for e in self.watch.errors if NOT_FOUND not in e]

    def reopen(self, trusted=True):
        """Save the notebook, end its kernel, close it and open it again."""
        path = self.page.evaluate("jupyterapp.shell.currentWidget.context.path")
        self.save()
        self.close()
        if not trusted:  # any change made outside JupyterLab voids its signature
            saved = nbformat.read(self.server.notebooks / path, 4)
            saved.metadata.title = f"{saved.metadata.get('title')}."
            nbformat.write(saved, self.server.notebooks / path)
        self.open(path)

    @contextmanager
    def slow_to_start(self):
        """As on a busy page, anywidget's two seconds of patience run out for each new widget."""
        self.page.evaluate("""() => {
          window.patient = { timeout: AbortSignal.timeout, hurried: 0 };
          AbortSignal.timeout = (ms) => {
            if (ms !== 2000) return patient.timeout.call(AbortSignal, ms);
            patient.hurried++;
            const controller = new AbortController();
            queueMicrotask(() => controller.abort());
            return controller.signal;
          };
        }""")
        try:
            yield
            assert self.page.evaluate("patient.hurried")
        finally:
            self.page.evaluate("() => { AbortSignal.timeout = patient.timeout; }")

    def theme(self, shade):
        """Switch to "light" or "dark"."""
        name = f"JupyterLab {shade.title()}"
        if self.page.evaluate("document.body.dataset.jpThemeName") != name:
            self.command("apputils:change-theme", theme=name)
            self.page.wait_for_selector(f"body[data-jp-theme-name='{name}']", state="attached")
            self.page.wait_for_selector("#jupyterlab-splash", state="detached")

    def comms_over_subshells(self, mode):
        """Set JupyterLab's `commsOverSubshells` for this kernel, such as to "perCommTarget"."""
        self.page.evaluate(f"mode => {{ {KERNEL}.commsOverSubshells = mode; }}", mode)

    def run_on_another_thread(self, code):
        """Run `code` in a new subshell. A widget that it changes gets its next callbacks there.

        ipykernel 7.4 routes a widget's messages to the shell that last sent one, whatever
        `commsOverSubshells` says.
        """
        reply = self.page.evaluate(
            """async code => {
              const { kernel } = jupyterapp.shell.currentWidget.sessionContext.session;
              kernel.subshellId = (await kernel.requestCreateSubshell({}).done).content.subshell_id;
              const running = kernel.requestExecute({ code });
              kernel.subshellId = null;
              return (await running.done).content;
            }""",
            code,
        )
        assert reply["status"] == "ok", reply

    def run(self, code):
        """Run `code` in a new cell at the end, and return that cell's output area."""
        index = self.page.evaluate(
            """source => {
              const { content, model } = jupyterapp.shell.currentWidget;
              model.sharedModel.addCell({ cell_type: "code", source, metadata: { trusted: true } });
              content.activeCellIndex = model.cells.length - 1;
              content.deselectAll();
              return content.activeCellIndex;
            }""",
            code,
        )
        self.command("notebook:run-cell")
        self._check_outputs()
        return self.notebook.locator(".jp-Cell").nth(index).locator(".jp-OutputArea").first

    def run_all(self, path):
        """Open a notebook and use Run All. Fail if a cell raised, warned or did not run."""
        self.open(path)
        self.command("notebook:run-all-cells")
        self.page.wait_for_function(KERNEL_IDLE)
        for cell in self._check_outputs():
            assert cell["execution_count"] or not cell["source"], f"did not run: {cell['source']}"

    def value(self, expression):
        """The value of a Python expression whose repr is a literal, without adding a cell."""
        result = self.page.evaluate(
            """async expression => {
              const { kernel } = jupyterapp.shell.currentWidget.sessionContext.session;
              const request = { code: "", silent: true, user_expressions: { it: expression } };
              return (await kernel.requestExecute(request).done).content.user_expressions.it;
            }""",
            f"repr({expression})",
        )
        assert result["status"] == "ok", result
        return ast.literal_eval(ast.literal_eval(result["data"]["text/plain"]))

    def expect_value(self, expression, expected):
        """Wait for a value: messages from a widget can be overtaken by a request."""
        deadline = time.monotonic() + PATIENCE / 4
        while (found := self.value(expression)) != expected and time.monotonic() < deadline:
            self.page.wait_for_timeout(20)
        assert found == expected, f"{expression} is {found!r}, not {expected!r}"

    @property
    def notebook(self):
        return self.page.locator(f"id={self.page.evaluate('jupyterapp.shell.currentWidget.id')}")

    def cells(self):
        """The code cells of the notebook in front, in nbformat."""
        cells = self.page.evaluate("jupyterapp.shell.currentWidget.model.toJSON().cells")
        return [cell for cell in cells if cell["cell_type"] == "code"]

    def _check_outputs(self):
        # A cell's error does not reject the command that ran it.
        cells = self.cells()
        for output in (output for cell in cells for output in cell["outputs"]):
            assert output["output_type"] != "error", "\n".join(output["traceback"])
            assert output.get("name") != "stderr", output["text"]
        return cells
