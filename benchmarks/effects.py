"""Exported effects against the same algorithms written as three.js ShaderPasses."""

import itertools
import shutil
import tempfile
from functools import partial
from pathlib import Path

from playwright.sync_api import sync_playwright

import glab
from benchmarks.timing import medians, print_table
from tests.browser import chromium
from tests.browser.composer import Composer

_START = """async ([name, filter]) => {
  const { contenders } = await import("/shader_passes.js");
  window.race = contenders(rig.renderer, name, passes[0], { width: 1280, height: 720 }, filter);
  return race.difference();
}"""


def main() -> None:
    rows = []
    with (
        sync_playwright() as playwright,
        chromium.launch(playwright, "llvmpipe") as browser,
        tempfile.TemporaryDirectory() as folder,
    ):
        shutil.copy(Path(__file__).with_name("shader_passes.js"), folder)
        composer = Composer(browser.new_page(), Path(folder))
        for filter, name in itertools.product(("Linear", "Nearest"), ("blur", "bloom")):
            composer.load(getattr(glab.effects, name))
            difference = composer.page.evaluate(_START, [name, filter])
            assert difference < 1e-3, f"{name}: the two differ by {difference}"
            seconds = partial(composer.page.evaluate, "who => race.seconds(who)")
            ours, theirs = medians(
                {w: partial(seconds, w) for w in ("exported", "byHand")}, 15
            ).values()
            rows.append(
                [
                    f"{name}, {filter.lower()} frame",
                    f"{ours * 1e3:.1f}",
                    f"{theirs * 1e3:.1f}",
                    f"{ours / theirs:.2f}×",
                ]
            )
    print_table(["1280×720 (ms)", "exported", "ShaderPasses", "exported / ShaderPasses"], rows)


if __name__ == "__main__":
    main()
