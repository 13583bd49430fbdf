"""Draws the pictures in layouts.md and teaching.md: `python docs/figures.py`."""

from pathlib import Path

import numpy as np

import glab

IMAGES = Path(__file__).parent / "images"

if __name__ == "__main__":
    values = np.arange(30).reshape(2, 3, 5)
    for layout in ("dense", "unpacked", "packed", "dhwc4"):
        figure = glab.plot.texel_figure(values, layout, selection=(0, 1, 3))
        figure.savefig(IMAGES / f"layout-{layout}.png", dpi=80)
    verdict = glab.puzzles.transpose_packed.check("return a(x, y, lane);")
    verdict.figure().savefig(IMAGES / "puzzle.png", dpi=120, bbox_inches="tight")
