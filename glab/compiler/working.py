"""The layouts that the compiler chooses for values between passes."""

import math
from collections.abc import Sequence
from dataclasses import replace

from glab.compiler import graph
from glab.compiler.graph import Node, Reduce
from glab.compiler.plan import Plan
from glab.compiler.slot import Slot, tensor_slot
from glab.errors import GlabValueError
from glab.layout import DENSE, Layout
from glab.symbolic import Index, expr

_FEW = 1 << 14  # results that, four to a texel, would leave cores idle


def working_slot(name: str, node: Node, plan: Plan) -> Slot:
    """The slot for a value between passes.

    The last axis is padded to whole texels, and the others are shared out between x and y, so that
    a load needs no division. A `tile` axis is dealt across layers, which one draw writes together.
    """
    tile, target = plan.tiles.get(node), plan.target
    digits: list[tuple[str, Index]] = [(f"i{axis}", n) for axis, n in enumerate(node.shape)]
    left = [digit for digit, _ in digits]
    sizes, rest = {}, ""
    # A few long reductions get a fragment each, in rows wide enough to share out between cores.
    spaced = not tile and isinstance(node, Reduce) and node.length > 256 and 1 < node.size < _FEW
    last = ("x", "c", 128) if spaced else ("lane", "c", 4)
    splits = [(axis, *last) for axis in node.long_axes[-1:] if node not in plan.unpacked]
    if tile is not None:
        splits.append((tile.axis, "layer", "t", min(tile.rows, target.max_targets)))
    for axis, where, digit, n in splits:
        whole, length = digits[axis]
        sizes[digit] = min(n, expr.bounds(length)[1])
        digits[axis] = (f"{whole}_block", expr.ceil_divide(length, sizes[digit]))
        left[axis] = f"({whole}_block {digit})"
        rest += f" {where}={digit}"

    def group(target_name: str, part: Sequence[tuple[str, Index]]) -> str:
        return f" {target_name}=({' '.join(digit for digit, _ in part)})" if part else ""

    def sides(cut: int) -> list[int]:
        return [math.prod(expr.typical(n) for _, n in p) for p in (digits[:cut], digits[cut:])]

    cut = min(range(len(digits) + 1), key=lambda cut: max(sides(cut)))
    short, long = sorted(sides(cut))
    fixed = all(isinstance(n, int) for n in node.shape)
    side = target.max_texture_size if fixed else target.max_texture_size // 4
    if spaced:
        texels = group("y", digits)
    elif long <= side and (short >= 8 or long <= 64 or not fixed):  # a thin strip draws slowly
        texels = group("y", digits[:cut]) + group("x", digits[cut:])
    else:
        texels = group("texel", digits)
    layout = Layout(f"{' '.join(left)} ->{texels}{rest}", **sizes)
    try:
        slot = replace(tensor_slot(name, node.shape, node.dtype, layout, target), working=True)
    except GlabValueError:  # with its padding it is too large
        slot = tensor_slot(name, node.shape, node.dtype, DENSE, target)
    if node in plan.filtered and node.dtype.kind == "f":  # every device can filter half floats
        return replace(slot, format="f2", filtered=True)
    if node.dtype == graph.FLOAT32 and (target.floats_as_bits or target.float_bits == 16):
        # Partial sums would overflow a half float, and every device can draw to integers.
        return replace(slot, format="i4")
    return slot
