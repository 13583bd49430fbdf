"""glab beside TensorFlow.js, NumPy and hand-written shaders, all on llvmpipe."""

import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import moderngl
import numpy as np
from playwright.sync_api import sync_playwright

import glab
from benchmarks.by_hand import ByHand
from benchmarks.cases import OPS, Shape, noise, on_device
from benchmarks.timing import medians, print_table, timed
from tests.browser import chromium

_HERE = Path(__file__).parent
TFJS = _HERE.parent / "widgets/node_modules/@tensorflow/tfjs/dist/tf.es2017.min.js"
_STEP = 997  # tfjs's results are checked at every so many elements


def measure(
    page: Any, ctx: Any, name: str, shapes: tuple[Shape, ...], rounds: int
) -> dict[str, float]:
    op = OPS[name]
    arrays = [noise(shape, k) for k, shape in enumerate(shapes)]
    expected, inputs = np.ravel(op.numpy(*arrays)), on_device(name, arrays)

    def check(who: str, values: Any, step: int = 1) -> None:
        np.testing.assert_allclose(
            values, expected[::step], 0, op.tolerance, err_msg=f"{name}, {who}"
        )

    check("glab", np.asarray(op.glab(*inputs)).ravel())
    timers = {"glab": timed(lambda: op.glab(*inputs), glab.default_device().finish)}
    if shapes == op.shapes:
        by_hand = ByHand(ctx, name, arrays)
        by_hand.run()
        check("by hand", by_hand.result()[: expected.size])
        timers["by hand"] = timed(by_hand.run)
    for variant in range(page.evaluate("a => prepare(...a)", [name, shapes])):
        check("tfjs", page.evaluate("a => everyNth(...a)", [variant, _STEP]), _STEP)
        timers[f"tfjs {variant}"] = partial(
            page.evaluate, "a => seconds(...a)", [variant, name == "readback"]
        )
    times = medians(timers, rounds)
    # BLAS threads spin for a while after their work, which would slow whoever came next.
    times |= medians({"NumPy": timed(lambda: op.numpy(*arrays))}, rounds)
    return times | {"tfjs": min(t for who, t in times.items() if who.startswith("tfjs"))}


def main(rounds: int = 25) -> None:
    ctx = moderngl.create_context(standalone=True, backend="egl")
    with sync_playwright() as playwright, chromium.launch(playwright, "llvmpipe") as browser:
        page = browser.new_page()
        for script in (TFJS, _HERE / "tfjs.js"):
            page.add_script_tag(path=script)
        page.evaluate("prepare('wait', [[16, 16]])")
        waiting = medians({"": partial(page.evaluate, "seconds(0)")}, 50)[""]
        print(f"glab: {glab.default_device().renderer}\ntfjs: {page.evaluate(chromium.RENDERER)}")
        print(
            f"tfjs takes {waiting * 1e3:.1f} ms to wait for a result, which is taken off its times."
        )

        def rows(odd: bool) -> Iterator[list[str]]:
            gains = []
            for name, op in OPS.items():
                shapes = op.odd_shapes if odd else op.shapes
                t = measure(page, ctx, name, shapes, rounds)
                t["tfjs"] -= waiting * (name != "readback")
                gains.append(t["tfjs"] / t["glab"])
                row = [f"{name}, {'×'.join(map(str, shapes[0]))}"]
                row += [f"{t[who] * 1e3:.1f}" for who in ("glab", "tfjs", "NumPy")]
                row += [f"{gains[-1]:.1f}×"]
                if "by hand" in t:
                    row += [f"{t['by hand'] * 1e3:.1f}", f"{t['glab'] / t['by hand']:.2f}×"]
                yield row
            yield ["geometric mean", "", "", "", f"{statistics.geometric_mean(gains):.1f}×"]

        head = ["case (ms)", "glab", "tfjs", "NumPy", "speed-up over tfjs"]
        print_table([*head, "by hand", "glab / by hand"], rows(odd=False))
        print_table(head, rows(odd=True))


if __name__ == "__main__":
    main()
