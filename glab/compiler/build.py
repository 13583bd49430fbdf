"""Turn a graph into a `Program`: schedule it, give each stored node a slot, write the passes."""

import math
from collections.abc import Sequence
from dataclasses import replace

from glab.compiler import graph
from glab.compiler.graph import Input, Node, Reduce
from glab.compiler.lower import lower
from glab.compiler.program import Pass, Program
from glab.compiler.schedule import Tile, schedule
from glab.compiler.slot import Slot, tensor_slot
from glab.compiler.target import Target
from glab.errors import GlabValueError
from glab.layout import DENSE, Layout
from glab.symbolic import Index, expr

MAX_PASSES = 4096
_FEW = 1 << 14  # results that, four to a texel, would leave cores idle
_LARGE = 1 << 17  # elements from which an extra pass is cheap beside the work


def _working_slot(name: str, node: Node, tile: Tile | None, target: Target) -> Slot:
    """The slot for a value between passes.

    The last axis is padded to whole texels, and the others are shared out between x and y, so that
    a load needs no division. A `tile` axis is dealt across layers, which one draw writes together.
    """
    digits: list[tuple[str, Index]] = [(f"i{axis}", n) for axis, n in enumerate(node.shape)]
    left = [digit for digit, _ in digits]
    sizes, rest = {}, ""
    # A few long reductions get a fragment each, in rows wide enough to share out between cores.
    unpacked = not tile and isinstance(node, Reduce) and node.length > 256 and 1 < node.size < _FEW
    last = ("x", "c", 128) if unpacked else ("lane", "c", 4)
    splits = [(axis, *last) for axis in node.long_axes[-1:]]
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
    if unpacked:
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
    if node.dtype == graph.FLOAT32 and target.float_bits == 16:
        # Partial sums would overflow a half float, and every device can draw to integers.
        return replace(slot, format="i4")
    return slot


class _Passes:
    def __init__(self, inputs: Sequence[Input], target: Target) -> None:
        self.target = target
        self.slots = [node.slot for node in inputs]
        self.holds: dict[int, Node] = dict(enumerate(inputs))
        self.stored: dict[Node, Slot] = {node: node.slot for node in inputs}
        self.passes: list[Pass] = []

    def draft(self, node: Node, slot: Slot, targets: int = 1) -> Pass | None:
        if any(expr.same(n, 0) for n in node.shape):
            return None
        return lower(node, [*self.slots, slot], targets, self.stored, self.target)

    def keep(self, node: Node, slot: Slot, pass_: Pass | None) -> int:
        if len(self.passes) == MAX_PASSES:
            raise GlabValueError(
                f"the program needs more than {MAX_PASSES} passes; fuse one step of the loop and "
                "call that repeatedly"
            )
        self.holds[len(self.slots)] = node
        self.slots.append(slot)
        self.passes += [pass_] if pass_ else []
        return len(self.slots) - 1

    def working(self, node: Node, tile: Tile | None = None) -> tuple[Slot, Pass | None]:
        slot = _working_slot(f"pass{len(self.passes)}", node, tile, self.target)
        return slot, self.draft(node, slot, int(slot.mapping.extents[2]))

    def store(self, node: Node, slot: Slot, pass_: Pass | None) -> None:
        self.keep(node, slot, pass_)
        self.stored[node] = slot

    def output(self, node: Node, layout: Layout) -> int:
        slot = tensor_slot("output", node.shape, node.dtype, layout, self.target)
        pass_ = self.draft(node, slot)
        # Where a texel straddles rows, its lanes share no fetches. Computing in whole rows and
        # then copying, at about two fetches an element, may be cheaper.
        if node.size >= _LARGE and _fetches(slot, pass_) > 4 * node.size:
            aligned = self.working(node)
            if _fetches(*aligned) + 2 * node.size < _fetches(slot, pass_):
                self.store(node, *aligned)
                pass_ = self.draft(node, slot)
        self.stored.setdefault(node, slot)
        return self.keep(node, slot, pass_)


def _fetches(slot: Slot, pass_: Pass | None) -> int:
    return slot.texels * pass_.shader.loads if pass_ else 0


def build(
    inputs: Sequence[Input],
    outputs: Sequence[tuple[Node, Layout]],
    target: Target,
    hoist: bool = False,
) -> tuple[Program, dict[int, Node]]:
    """The program that computes each output in its layout, and the node that each slot holds."""
    layouts: dict[Node, list[Layout]] = {}
    for node, layout in dict.fromkeys(outputs):
        layouts.setdefault(node, []).append(layout)
    plan, made = schedule(list(layouts), target), _Passes(inputs, target)
    written: dict[tuple[Node, Layout], int] = {}
    nodes = graph.ordered(layouts)
    for node in nodes:
        if node in plan.tiles or (node in plan.stored and node not in layouts):
            made.store(node, *made.working(node, plan.tiles.get(node)))
        for layout in layouts.get(node, ()):
            written[node, layout] = made.output(node, layout)
    results = tuple(written[output] for output in outputs)
    constant = {slot for slot, node in enumerate(inputs) if node.constant}
    for pass_ in made.passes if hoist else ():
        varies = pass_.scalars or pass_.writes in results
        if not varies and constant.issuperset(pass_.reads.values()):
            constant.add(pass_.writes)
    setup, passes = ([p for p in made.passes if (p.writes in constant) == c] for c in (True, False))
    return Program(tuple(passes), tuple(made.slots), len(inputs), results, tuple(setup)), made.holds
