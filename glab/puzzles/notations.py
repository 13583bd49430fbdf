"""Puzzles in the terms of other runtimes: TFLite's texture, NumPy's strides and CuTe's."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from glab.errors import GlabValueError
from glab.layout import Layout, place
from glab.puzzles.checking import BlankAnswerError, whole_numbers
from glab.puzzles.register import puzzle
from glab.puzzles.verdict import Verdict, differences, lane_name, numbered, panel, texture_panel
from glab.views.readback import offset_of

TFLITE, ELEMENT = place((2, 2, 3, 6), "tflite-2d"), (1, 1, 2, 4)
VIEW = numbered((4, 6)).T[::2]
TILES = numbered((2, 3, 2, 2)).transpose(0, 2, 1, 3).reshape(4, 6)
WINDOWS = np.lib.stride_tricks.sliding_window_view(numbered((4, 4)), (2, 2)).reshape(9, 4)
OFFSETS = "the offset of each element"


@puzzle(
    question="""
    In TFLite's 2-D texture, the batch is interleaved along `x`, and the slices of four channels
    along `y`. A `(batch, height, width, channels)` tensor has shape `(2, 2, 3, 6)`. Where is
    `t[1, 1, 2, 4]`? Answer `(x, y, lane)`.""",
    hints=[
        "Each `w` takes two columns, one for each image. Each `h` takes a row for each slice.",
        "`x = w * B + b` and `y = h * S + c // 4`, where 6 channels make `S = 2` slices.",
    ],
    solution="answer = (2 * 2 + 1, 1 * 2 + 4 // 4, 4 % 4)",
    given=lambda: [panel("t", numbered(TFLITE.shape), ring=offset_of(ELEMENT, TFLITE.shape))],
)
def find_it_in_tflite(answer: object) -> Verdict:
    x, y, lane = whole_numbers(answer, "x", "y", "lane")
    held, guess = TFLITE.index_at(x, y, 0, lane), offset_of((0, y, x, lane), TFLITE.texel_shape)
    found = (
        f"{lane_name(guess, TFLITE.texel_shape)} holds {f't{list(held)}' if held else 'padding'}"
    )
    shown = None if held == ELEMENT else numbered(TFLITE.texel_shape) == guess
    panels = [texture_panel("its tflite-2d texture", TFLITE, shown=shown, ring=guess)]
    if held == ELEMENT:
        return Verdict("solved", f"The {found}.", panels)
    return Verdict("wrong", f"The {found}, not t{list(ELEMENT)}.", panels)


def _judge(answer: Any, wanted: np.ndarray, moral: str) -> Verdict:
    if isinstance(answer, str) and "..." in answer:
        raise BlankAnswerError
    layout = answer if isinstance(answer, Layout) else Layout.from_strides(answer)
    if layout.shape is None or math.prod(layout.shape) != wanted.size:
        raise GlabValueError(f"Give strides for shape {wanted.shape}, not {layout!r}.")
    offsets = place(layout.shape, layout, overlap=True).offsets(*np.indices(layout.shape))
    mistake = differences(offsets, wanted, f"With {layout}")
    return Verdict("solved", moral, [panel(OFFSETS, wanted)]) if mistake is None else mistake


@puzzle(
    question="""
    `a` is a row-major NumPy array of shape `(4, 6)`. The view `a.T[::2]` copies nothing. What are
    its strides, counted in elements? Answer `(row_stride, col_stride)`.""",
    hints=[
        "A stride is how far one step along an axis goes in memory. Those of `a` are `(6, 1)`.",
        "`.T` swaps the strides, and `[::2]` doubles the first.",
    ],
    solution="answer = (2, 6)",
    given=lambda: [panel("a, holding its own offsets", numbered((4, 6)))],
)
def read_the_strides(answer: object) -> Verdict:
    strides = whole_numbers(answer, "row_stride", "col_stride")
    if min(strides) < 0:
        raise GlabValueError("Nothing is reversed here, so no stride is negative.")
    return _judge((VIEW.shape, strides), VIEW, "A view is new strides over the same memory.")


@puzzle(
    question="""
    Write `packed` for a `(4, 6)` matrix as CuTe's `shape:stride` text: 2×2 tiles, row by row, and
    row-major within each. `((2,3),4)` would split the first axis into `i % 2` and `i // 2`.""",
    hints=[
        "The shape is `((2,2),(2,3))`: within a tile first, and then which tile.",
        "Read each stride from the picture: where are `t[1, 0]`, `t[2, 0]`, `t[0, 1]`, `t[0, 2]`?",
    ],
    solution='answer = "((2,2),(2,3)):((2,12),(1,4))"',
    given=lambda: [panel(OFFSETS, TILES)],
)
def write_the_tiles(answer: object) -> Verdict:
    return _judge(answer, TILES, "Nested strides are enough for any tiling.")


@puzzle(
    question="""
    A convolution becomes a matrix product if each window is a row. Write `shape:stride` text for a
    `(9, 4)` matrix whose rows are the 2×2 windows of a row-major 4×4 image, without a copy.""",
    hints=[
        "Strides may overlap. A row's number is two digits: the window's column, then its row.",
        "Moving the window and moving within it take the same steps: 1 across, and 4 down.",
    ],
    solution='answer = "((3,3),(2,2)):((1,4),(1,4))"',
    given=lambda: [panel("the image", numbered((4, 4))), panel(OFFSETS, WINDOWS)],
)
def slide_the_window(answer: object) -> Verdict:
    return _judge(answer, WINDOWS, "36 elements in 16 cells: good to read, and not to write.")
