"""Takes the widgets' screenshots in a real JupyterLab: `python -m docs.screenshots [name ...]`."""

import sys
from pathlib import Path

from tests.browser.scripted import open_lab

PRELUDE = """
import glab, numpy as np
from glab.widgets import ChannelPicker, CoordinateMap, LayoutComparison, LayoutEditor, PixelHistory
rng = np.random.default_rng(0)
expected = np.arange(30).reshape(5, 6) + 0.1
dump = glab.place((5, 6), "packed").pack(expected, "float16")[:, ::-1, :, [2, 1, 0, 3]]
dump[0, 1, 1, :2] = 0

def classify(x, w):
    return glab.nn.softmax(x @ w)
"""
WIDGETS = {
    "explorer": 'glab.show(np.arange(30.0).reshape(2, 3, 5), "packed", selection=(0, 1, 3))',
    "explorer-dark": 'glab.show(np.arange(180).reshape(2, 3, 2, 3, 5), "dhwc4", names="ndhwc", '
    'selection=(1, 0, 1, 2, 4), color_by="position")',
    "channels": 'ChannelPicker(np.arange(96.0).reshape(4, 6, 4), "BR", selection=(1, 4))',
    "comparison": "LayoutComparison((4, 6, 3))",
    "coordinates": 'CoordinateMap((2, 2, 3, 4, 5), names="ndhwc", selection=(1, 0, 2, 3, 4))',
    "editor": "LayoutEditor((3, 4, 6), selection=(1, 2, 4))",
    "locality": "glab.widgets.LocalityPlayer(selection=(8, 10))",
    "history": "PixelHistory(classify, rng.random((4, 6)), rng.random((6, 5)), selection=(1, 2))",
    "identify": "glab.identify(dump, expected)",
}


def main(names: list[str]) -> None:
    with open_lab(viewport={"width": 1000, "height": 900}, device_scale_factor=2) as lab:
        lab.reset()
        lab.run(PRELUDE)
        for name in names or WIDGETS:
            lab.reset()
            lab.theme("dark" if name.endswith("dark") else "light")
            output = lab.run(f"w = {WIDGETS[name]}\nw.layout.width = '744px'\nw")
            widget = output.locator(".glab-widget").first
            widget.wait_for()
            lab.page.wait_for_timeout(2000)  # for the 3D view and the animations
            widget.screenshot(path=Path(__file__).parent / "images" / f"{name}.png")


if __name__ == "__main__":
    main(sys.argv[1:])
