"""Puzzles about layouts, which check an answer and draw where it goes wrong.

`ALL` has them in rising order. Leave one at the end of a cell to read it.

>>> from glab import puzzles
>>> puzzles.find_the_texel.check((1, 2, 1))
Not yet. Texel (x=1, y=2).G holds t[3, 3], not t[2, 5].
>>> puzzles.find_the_texel.hint()
Hint 1 of 2: ...
"""

from glab.puzzles.arithmetic import write_dense, write_dhwc4, write_packed, write_the_inverse
from glab.puzzles.design import avoid_bank_conflicts, leave_no_padding, serve_the_columns
from glab.puzzles.puzzle import Note, Puzzle
from glab.puzzles.reading import find_the_texel, name_the_element, pick_the_channels, waste_half
from glab.puzzles.repairs import repair_the_dump, survive_the_phone
from glab.puzzles.shaders import transpose_a_batch, transpose_packed, turn_the_picture
from glab.puzzles.verdict import Verdict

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
)

# The imports above name each puzzle for type checkers, and `ALL` gives their order.
__all__ = ["ALL", "Puzzle", "Verdict", "progress"]
__all__ += [each.name for each in ALL]


def progress() -> Note:
    """Which puzzles have been solved since the kernel started.

    >>> progress()
    **... of 16 solved.** ...
    """
    left = [each for each in ALL if not each.solved]
    titles = " · ".join(f"✓ {each.title}" if each.solved else each.title for each in ALL)
    ahead = f"Next up: `puzzles.{left[0].name}`." if left else "That is all of them."
    return Note(f"**{len(ALL) - len(left)} of {len(ALL)} solved.** {ahead}\n\n{titles}")
