"""Puzzles whose answer is a layout of the learner's own. Any that meets the goal is accepted."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from glab.errors import GlabValueError
from glab.layout import Placement, place
from glab.puzzles.checking import call, whole_numbers
from glab.puzzles.register import puzzle
from glab.puzzles.verdict import Verdict, holds_element, numbered, panel, texture_panel

MATRIX, IMAGE, TILE = (8, 6), (6, 6, 3), (8, 8)
MOST_LANES = 1 << 16  # a learner's layout is drawn whole, so it must stay small


def placed(shape: tuple[int, ...], layout: Any) -> Placement:
    placement = place(shape, layout)
    if (lanes := math.prod(placement.texel_shape)) > MOST_LANES:
        raise GlabValueError(f"That takes {lanes:,} lanes for {math.prod(shape)} elements.")
    return placement


def repeats(rows: np.ndarray) -> np.ndarray:
    """Which values have come up before in their row."""
    return np.array([[value in row[:k] for k, value in enumerate(row)] for row in rows])


@puzzle(
    question="""
    A shader sums the columns of an `(8, 6)` matrix. Design a `glab.Layout` in which every column
    lies in just 2 texels.""",
    hints=[
        "A texel should hold four elements of one column, so it is the rows that you split.",
        "`(h i)` with `i=4` splits the rows into groups of four. Send `i` to the lane.",
    ],
    solution='answer = glab.Layout("(h i) w -> y=h x=w lane=i", i=4)',
    given=lambda: [panel("the matrix", numbered(MATRIX))],
)
def serve_the_columns(answer: object) -> Verdict:
    placement = placed(MATRIX, answer)
    x, y, layer, _ = placement.locate_all(*np.indices(MATRIX))
    texels = np.ravel_multi_index((layer, y, x), placement.texel_shape[:3])
    counts = [len(set(column)) for column in texels.T]
    worst = int(np.argmax(counts))
    if counts[worst] == 2:
        panels = [texture_panel("your texture", placement)]
        return Verdict("solved", "Two fetches read a whole column.", panels)
    column = np.indices(MATRIX)[1] == worst
    panels = [
        panel(f"column {worst}, in orange", numbered(MATRIX), wrong=column),
        texture_panel("your texture", placement, wrong=placement.pack(column)),
    ]
    return Verdict("wrong", f"Column {worst} is spread over {counts[worst]} texels.", panels)


@puzzle(
    question="""
    `dhwc4` wastes a quarter of its lanes on an RGB image of shape `(6, 6, 3)`. Design a
    `glab.Layout` with four lanes and no padding at all, in which no texel mixes channels.""",
    hints=[
        "Give each channel a layer. That leaves a 6×6 matrix, and 6 is not a multiple of 4.",
        "The four lanes can come from two axes, as they do in `packed`: `lane=(i j)`.",
    ],
    solution='answer = glab.Layout("(h i) (w j) c -> layer=c y=h x=w lane=(i j)", i=2, j=2)',
    given=lambda: [texture_panel("the image in dhwc4", place(IMAGE, "dhwc4"))],
)
def leave_no_padding(answer: object) -> Verdict:
    placement = placed(IMAGE, answer)
    padding = ~holds_element(placement)
    channels = placement.pack(np.indices(IMAGE)[2])
    mixed = np.broadcast_to(np.ptp(channels, axis=-1, keepdims=True) > 0, channels.shape)
    if placement.lanes != 4:
        wrong, message = ~padding, f"It uses {placement.lanes} of a texel's 4 lanes."
    elif padding.any():
        wrong, message = padding, f"{padding.sum()} of its {padding.size} lanes are padding."
    elif mixed.any():
        wrong, message = mixed, f"{mixed.sum() // 4} texels hold more than one channel."
    else:
        panels = [texture_panel("your texture", placement)]
        return Verdict("solved", f"{padding.size} lanes for {padding.size} elements.", panels)
    title = "your texture, with the faults in orange"
    return Verdict("wrong", message, [texture_panel(title, placement, wrong=wrong)])


@puzzle(
    question="""
    Think of each `x` of an 8×8 one-lane texture as a memory bank that serves one read at a time.
    Return `(x, y)` for each `row` and `col` of an 8×8 matrix, so that every row *and* every column
    of the matrix is spread over all 8 banks. No two elements may share a texel.""",
    hints=[
        "Keep `y = row`. With `x = col`, a whole column lands in one bank: shift each row.",
        "Rotate row `row` by `row` places, or use XOR, which is its own inverse.",
    ],
    solution="""
    def answer(row, col):
        return col ^ row, row""",
    given=lambda: [panel("the bank of each element, when x = col", np.indices(TILE)[1])],
)
def avoid_bank_conflicts(answer: object) -> Verdict:
    spots = [whole_numbers(call(answer, *index), "x", "y") for index in np.ndindex(TILE)]
    x, y = np.array(spots, float).T.reshape(2, *TILE)
    faults = {
        "fall outside the texture": (np.minimum(x, y) < 0) | (np.maximum(x, y) > 7),
        "share a texel": np.reshape([spots.count(spot) > 1 for spot in spots], TILE),
        "repeat a bank of their row": repeats(x),
        "repeat a bank of their column": repeats(x.T).T,
    }
    title = "the bank of each element"
    for fault, wrong in faults.items():
        if wrong.any():
            panels = [panel(f"{title}, with the faults in orange", x, wrong=wrong)]
            return Verdict("wrong", f"{wrong.sum()} elements {fault}.", panels)
    return Verdict("solved", "Any row or column can be read in one go.", [panel(title, x)])
