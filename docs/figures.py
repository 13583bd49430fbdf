"""Draws the pictures in layouts.md: `python docs/figures.py`."""

from pathlib import Path

import numpy as np

import glab

if __name__ == "__main__":
    values = np.arange(30).reshape(2, 3, 5)
    for layout in ("dense", "unpacked", "packed", "dhwc4"):
        figure = glab.plot.texel_figure(values, layout, selection=(0, 1, 3))
        figure.savefig(Path(__file__).parent / "images" / f"layout-{layout}.png", dpi=80)
