"""Puzzles about bugs that turn up in real GPU code."""

from __future__ import annotations

import numpy as np

from glab.core import Tensor
from glab.errors import GlabTypeError
from glab.gl import Device
from glab.layout import place
from glab.ops import asarray
from glab.puzzles.checking import call
from glab.puzzles.register import puzzle
from glab.puzzles.verdict import Verdict, differences, numbered, panel

SHAPE = (6, 8)
LEGS = np.array([[3, 30, 120, 300, 600, 9000], [4, 40, 50, 400, 80, 40000]], np.float32)


def _dump(matrix: np.ndarray) -> np.ndarray:
    return place(SHAPE, "packed").pack(matrix)[:, ::-1, :, [2, 1, 0, 3]]


@puzzle(
    question="""
    A `(6, 8)` matrix of 0, 1, 2, ... was read back from someone's GPU as this `dump`, a NumPy array
    of `(3, 4, 4)`. Three things happened to it. Write a function that repairs any such dump.""",
    hints=[
        "Find 0, 1, 8 and 9, which are neighbours in the matrix. Which texel? Which lanes?",
        "It is `packed`, bottom row first, in BGRA order. Undo the last two with indexing, and the "
        "first with `reshape` and `transpose`.",
    ],
    solution="""
    def answer(dump):
        texels = dump[::-1, :, [2, 1, 0, 3]]  # top row first, and BGRA to RGBA
        return texels.reshape(3, 4, 2, 2).transpose(0, 2, 1, 3).reshape(6, 8)""",
    given=lambda: [panel("the dump", _dump(numbered(SHAPE)), held=np.ones((1, 3, 4, 4), bool))],
)
def repair_the_dump(answer: object) -> Verdict:
    shuffled = np.random.default_rng(0).permutation(numbered(SHAPE).ravel()).reshape(SHAPE)
    for case, matrix in (("For the dump shown", numbered(SHAPE)), ("For another dump", shuffled)):
        if (mistake := differences(call(answer, _dump(matrix)[0]), matrix, case)) is not None:
            return mistake
    return Verdict("solved", "It was packed, with its rows flipped and its lanes in BGRA order.")


@puzzle(
    question="""
    The tensors `x` and `y` are positive, and live on a phone that stores only half floats. There,
    `glab.sqrt(x * x + y * y)` gives infinity for `x = 300`. Return the right lengths, to 0.5%, as
    a tensor on that device.""",
    hints=[
        "Each op stores its result, and the largest half float is 65504. What is 300 squared?",
        "Scale both by the larger before you square. Fusing is no help: it rounds where this does.",
    ],
    solution="""
    def answer(x, y):
        larger = glab.maximum(x, y)
        x, y = x / larger, y / larger
        return larger * glab.sqrt(x * x + y * y)""",
    given=lambda: [panel("x above y", LEGS)],
)
def survive_the_phone(answer: object) -> Verdict:
    with Device(float_bits=16) as phone:
        result = call(answer, *(asarray(leg, device=phone) for leg in LEGS))
        if not isinstance(result, Tensor) or result.device is not phone:
            raise GlabTypeError("The result should be a tensor on the device of x and y.")
        mistake = differences(result, np.hypot(*LEGS), "On the phone", rtol=0.005)
    return Verdict("solved", "Nothing stored went past 65504.") if mistake is None else mistake
