"""Puzzles about layouts, which check an answer and draw where it goes wrong.

`ALL` has them in rising order. Leave one at the end of a cell to read it. `puzzle` sets a new one.

>>> from glab import puzzles
>>> puzzles.find_the_texel.check((1, 2, 1))
Not yet. Texel (x=1, y=2).G holds t[3, 3], not t[2, 5].
>>> puzzles.find_the_texel.hint()
Hint 1 of 2: ...
"""

from glab.puzzles import register
from glab.puzzles.arithmetic import write_dense, write_dhwc4, write_packed, write_the_inverse
from glab.puzzles.checking import Puzzle
from glab.puzzles.design import avoid_bank_conflicts, leave_no_padding, serve_the_columns
from glab.puzzles.memory import count_the_misses, keep_the_window_close, pad_the_banks
from glab.puzzles.notations import (
    find_it_in_tflite,
    read_the_strides,
    slide_the_window,
    write_the_tiles,
)
from glab.puzzles.programs import count_the_steps, feed_the_product, scored, sum_the_product
from glab.puzzles.reading import find_the_texel, name_the_element, pick_the_channels, waste_half
from glab.puzzles.register import load_progress, progress, puzzle, save_progress
from glab.puzzles.repairs import repair_the_dump, survive_the_phone
from glab.puzzles.shaders import (
    multiply_packed,
    transpose_a_batch,
    transpose_packed,
    turn_the_picture,
)
from glab.puzzles.verdict import Verdict, matches, picture

ALL = (
    find_the_texel,
    name_the_element,
    waste_half,
    pick_the_channels,
    write_dense,
    write_packed,
    write_the_inverse,
    write_dhwc4,
    serve_the_columns,
    leave_no_padding,
    avoid_bank_conflicts,
    repair_the_dump,
    survive_the_phone,
    turn_the_picture,
    transpose_packed,
    transpose_a_batch,
    count_the_misses,
    keep_the_window_close,
    feed_the_product,
    multiply_packed,
    sum_the_product,
    count_the_steps,
    find_it_in_tflite,
    read_the_strides,
    pad_the_banks,
    write_the_tiles,
    slide_the_window,
)

# The imports above name each puzzle for type checkers, and `ALL` gives their order.
__all__ = ["ALL", "Puzzle", "Verdict", "load_progress", "progress", "save_progress"]
__all__ += ["matches", "picture", "puzzle", "scored"]
__all__ += [each.name for each in ALL]

register.SET.clear()
register.SET.update({each.name: each for each in ALL})
register.RESERVED.update(globals())


def __getattr__(name: str) -> Puzzle:
    """A teacher's puzzle is found here too, which is where its hints say to look."""
    if name not in register.SET:
        raise AttributeError(f"there is no puzzle {name!r}; run the cell that sets it")
    return register.SET[name]
