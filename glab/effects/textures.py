"""Which slots of a program share a texture. The live runner and the export both follow this."""

from __future__ import annotations

from collections import defaultdict

from glab.compiler import Program, Slot
from glab.symbolic.notation import to_text


def assign_textures(program: Program) -> tuple[int, ...]:
    """For each slot, the first slot to use its texture. Inputs and outputs have their own."""
    owners = list(range(len(program.slots)))
    spare: defaultdict[tuple[object, ...], list[int]] = defaultdict(list)
    for pass_, expiring in zip(program.passes, program.expiring, strict=True):
        free = spare[_storage(program.slots[pass_.writes])]
        if free and pass_.writes not in program.outputs:
            owners[pass_.writes] = free.pop()
        for slot in expiring:
            spare[_storage(program.slots[slot])].append(owners[slot])
    return tuple(owners)


def _storage(slot: Slot) -> tuple[object, ...]:
    """Equal for slots that need the same texture at every size."""
    return slot.format, slot.mapping.layered, *map(to_text, slot.mapping.extents)
