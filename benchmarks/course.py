"""Each notebook's time and peak memory under Run All, in a real JupyterLab on Linux.

    python -m benchmarks.course            # builds the wheel and starts a server
    python -m benchmarks.course URL TOKEN  # a server that is running, such as a Binder image's

Such a server must open on the first notebook, and have --LabApp.expose_app_in_browser=True.
"""

import argparse
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.browser import chromium
from tests.browser.jupyter import Lab, Server, serve
from tests.browser.wheel import ROOT, install_wheel

MOST_SECONDS, MOST_MEGABYTES = 60, 1000


def megabytes(lab: Lab, pid: int, file: str, field: str) -> float:
    """A figure from /proc. The kernel reads it, since the server may be in a container."""
    text = lab.value(f"__import__('pathlib').Path('/proc/{pid}/{file}').read_text()")
    return int(text.partition(f"\n{field}:")[2].split()[0]) * 1024 / 1e6


def measure(lab: Lab) -> bool:
    """Print the table, and say whether every notebook kept within the limits."""
    server = lab.value("__import__('os').getppid()")
    processes, within = [server], True
    print(f"Opened on {lab.landing}\n")
    print("| notebook | Run All, s | kernel's peak, MB | with the server's, MB |")
    print("|---|--:|--:|--:|")
    for notebook in sorted((ROOT / "notebooks").glob("*.ipynb")):
        path = Path(lab.landing).with_name(notebook.name).as_posix()
        lab.open(path)
        start = time.perf_counter()
        lab.run_all(path)
        seconds = time.perf_counter() - start
        processes.append(lab.value("__import__('os').getpid()"))
        kernel = megabytes(lab, processes[-1], "status", "VmHWM")
        both = kernel + megabytes(lab, server, "status", "VmHWM")
        print(f"| {notebook.stem} | {seconds:.1f} | {kernel:.0f} | {both:.0f} |", flush=True)
        within &= seconds <= MOST_SECONDS and both <= MOST_MEGABYTES
    total = sum(megabytes(lab, pid, "smaps_rollup", "Pss") for pid in processes)
    print(f"\nThe server with every kernel left running: {total:.0f} MB, shared pages counted once")
    print(f"Renderer: {lab.value('glab.default_device().renderer')}")
    return within


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", nargs="?")
    parser.add_argument("token", nargs="?", default="")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = Server(options.url, options.token, folder)
        if options.url is None:
            server = stack.enter_context(serve(install_wheel(folder), folder))
        playwright = stack.enter_context(sync_playwright())
        browser = stack.enter_context(chromium.launch(playwright, "swiftshader"))
        return 0 if measure(Lab(browser.new_page(), server)) else 1


if __name__ == "__main__":
    raise SystemExit(main())
