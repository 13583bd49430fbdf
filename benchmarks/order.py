"""Sorting, ranks and counts beside TensorFlow.js and NumPy, and how they grow with the size."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from playwright.sync_api import sync_playwright

import glab
from benchmarks.cases import noise
from benchmarks.ops import TFJS
from benchmarks.timing import Timer, medians, print_table, timed
from tests.browser import chromium


def window_median(frame: Any) -> Any:
    padded = np.pad(frame, ((1, 1), (1, 1), (0, 0)), mode="edge")
    return np.median(np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (0, 1)), (-2, -1))


# Each is plain NumPy, which `glab.fuse` puts on the GPU. Then a shape, and one of a tenth the size.
CASES: dict[str, tuple[Callable[[Any], Any], tuple[int, ...], tuple[int, ...]]] = {
    "sort": (np.sort, (2**20,), (2**20 // 10,)),
    "median": (np.median, (2**20,), (2**20 // 10,)),
    "histogram": (lambda x: np.histogram(x, 256, (-1, 1))[0], (2**20,), (2**20 // 10,)),
    "window_median": (window_median, (1080, 1920, 3), (342, 607, 3)),
}


def on_gpu(function: Callable[[Any], Any], x: np.ndarray) -> Timer:
    fused, tensor = glab.fuse(lambda x: function(x)), glab.asarray(x)
    np.testing.assert_array_equal(fused(tensor).numpy(), function(x))
    return timed(partial(fused, tensor), glab.default_device().finish)


def rows(page: Any, rounds: int) -> Iterator[list[str]]:
    for name, (function, shape, tenth) in CASES.items():
        x = noise(shape, 0)
        timers = {"glab": on_gpu(function, x), "tenth": on_gpu(function, noise(tenth, 0))}
        timers["NumPy"] = timed(partial(function, x))
        page.evaluate("a => prepare(...a)", [name, [shape]])
        found = page.evaluate("everyNth(0, 97)")  # its bins' edges are rounded in another way
        np.testing.assert_allclose(found, np.ravel(function(x))[::97], 1e-3)
        t = medians(timers | {"tfjs": partial(page.evaluate, "seconds(0)")}, rounds)
        yield [
            f"{name.replace('_', ' ')}, {'×'.join(map(str, shape))}",
            *(f"{t[who] * 1e3:.0f}" for who in ("glab", "tfjs", "NumPy")),
            f"{t['tfjs'] / t['glab']:.1f}×",
            f"{t['glab'] / t['tenth']:.1f}×",
        ]


def main(rounds: int = 3) -> None:
    with sync_playwright() as playwright, chromium.launch(playwright, "llvmpipe") as browser:
        page = browser.new_page()
        for script in (TFJS, Path(__file__).with_name("tfjs.js")):
            page.add_script_tag(path=script)
        head = [
            "case (ms)",
            "glab",
            "tfjs",
            "NumPy",
            "speed-up over tfjs",
            "glab / a tenth the size",
        ]
        print_table(head, rows(page, rounds))


if __name__ == "__main__":
    main()
