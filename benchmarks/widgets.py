"""How soon a large tensor appears, and how long a hover takes: `python -m benchmarks.widgets`.

It drives a real JupyterLab, from the installed wheel, in the browser tests' headless Chromium.
"""

import statistics

from benchmarks.timing import print_table
from tests.browser.explorer import Explorer
from tests.browser.jupyter import Lab
from tests.browser.scripted import open_lab

KERNELS = 5
MOVES = 120
SETUP = """import glab, numpy as np
a = np.random.default_rng(0).random((4096, 4096), np.float32)
t = glab.asarray(a)"""
APPEARANCES = {
    "`glab.show(t)`, the first widget of a kernel": "glab.show(t)",
    "`glab.show(t)` again": "glab.show(t)",
    "`glab.show(array)`, with the upload": "glab.show(a)",
    '`glab.show(t, "packed")`, with the conversion': 'glab.show(t, "packed")',
}
HOVERS = {
    "explorer, (2, 3, 5)": ("explorer", "glab.show(a[:6, :5].reshape(2, 3, 5), 'packed')"),
    "explorer, 4096×4096": ("explorer", "glab.show(t)"),
    "channels, 720p": ("channels", "ChannelPicker(a[:900].reshape(720, 1280, 4), 'BR')"),
    "comparison, (4, 6, 3)": ("comparison", "LayoutComparison()"),
    "comparison, a row of (256, 256, 3)": ("comparison", "LayoutComparison((256, 256, 3))"),
    "coordinates, rank 5": ("coordinates", "CoordinateMap()"),
    "editor, (3, 4, 6)": ("editor", "LayoutEditor()"),
    "history, softmax of 64×64": ("history", "PixelHistory(glab.nn.softmax, a[:64, :64])"),
    "identify, 64×64": ("identification", "glab.identify(a[:64, :64], a[:64, :64].round(5))"),
}
# From the request to run a cell to the end of the frame in which both panes are painted.
APPEAR = """async source => {
  const { content, model, node } = jupyterapp.shell.currentWidget;
  model.sharedModel.deleteCellRange(0, model.cells.length);
  model.sharedModel.insertCell(0, { cell_type: "code", source, metadata: { trusted: true } });
  content.activeCellIndex = 0;
  const frame = () => new Promise(requestAnimationFrame);
  await frame();
  const start = performance.now();
  const running = jupyterapp.commands.execute("notebook:run-cell");
  const painted = () => node.querySelectorAll(".glab-pane .glab-rulers:not(:empty)").length === 2;
  while (!painted() && performance.now() - start < 60000) await frame();
  await new Promise((resolve) => setTimeout(resolve));
  const appeared = performance.now() - start;
  await running;
  return [appeared, performance.now() - start];
}"""
# From a pointer's move to the end of its frame: the handlers, style, layout and paint.
HOVER = """async (stage, [box, moves]) => {
  const times = [];
  for (let i = 0; i < moves; i++) {
    await new Promise(requestAnimationFrame);
    const [clientX, clientY] = [
      box.x + box.width * ((i * 0.618) % 1),
      box.y + box.height * ((i * 0.414) % 1),
    ];
    const start = performance.now();
    stage.dispatchEvent(new PointerEvent("pointermove", { clientX, clientY }));
    await scheduler.postTask(() => {}, { priority: "user-blocking" });
    times.push(performance.now() - start);
  }
  return times;
}"""


def appearances(lab: Lab) -> list[list[str]]:
    times: dict[str, list[list[float]]] = {name: [] for name in APPEARANCES}
    for _ in range(KERNELS):
        lab.reset()
        lab.restart()
        lab.run(SETUP)
        for name, code in APPEARANCES.items():
            times[name].append(lab.page.evaluate(APPEAR, code))
    rows = []
    for name, runs in times.items():
        appeared, finished = zip(*runs, strict=True)
        figures = (statistics.median(appeared), max(appeared), statistics.median(finished))
        rows.append([name, *(f"{ms:.0f}" for ms in figures)])
    return rows


def hover(lab: Lab, name: str, kind: str, code: str) -> list[str]:
    lab.reset()
    view = Explorer(lab.run(f"from glab.widgets import *\n{code}"), kind)
    view = view.within("[data-stage]:first-child") if kind == "history" else view
    side = "expected" if kind == "identification" else "tensor"
    box, devtools = view.painted(side), lab.page.context.new_cdp_session(lab.page)
    devtools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def cpu_ms() -> float:
        """Of the page's main thread. Unlike the clock, it leaves out waiting for a core."""
        metrics = devtools.send("Performance.getMetrics")["metrics"]
        return next(1000 * each["value"] for each in metrics if each["name"] == "TaskDuration")

    before = cpu_ms()
    times = view.pane(side).locator(".glab-stage").evaluate(HOVER, [box, MOVES])
    cpu = (cpu_ms() - before) / MOVES
    devtools.detach()
    figures = (statistics.median(times), statistics.quantiles(times, n=20)[-1], cpu)
    return [name, *(f"{ms:.1f}" for ms in figures)]


def main() -> None:
    with open_lab(viewport={"width": 1100, "height": 1300}) as lab:
        head = ["4096×4096 float32", "appears, median ms", "worst ms", "cell ends, median ms"]
        print_table(head, appearances(lab))
        rows = (hover(lab, name, *case) for name, case in HOVERS.items())
        print_table(["hover", "median ms", "95th percentile ms", "CPU, mean ms"], rows)
        print(f"\nChromium {lab.page.context.browser.version}, painting on the CPU.", end=" ")
        print(f"Kernel: {lab.value('glab.default_device().renderer')}.")


if __name__ == "__main__":
    main()
