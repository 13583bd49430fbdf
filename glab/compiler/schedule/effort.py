"""What one element of a node takes, to run and to compile, apart from its sources."""

from typing import NamedTuple

from glab.compiler.graph import Iota, Map, Neutral, Node, Select, Tap, View, ops
from glab.compiler.target import Target
from glab.symbolic import expr

# As much code as so many additions, by the time that Mesa takes to compile them.
FETCH_CODE, LOOP_CODE = 25, 200
LANES = 4
_CHOICES = {"where", "equal", "not_equal", "less", "less_equal", "greater", "greater_equal"}


class Effort(NamedTuple):
    time: float = 0  # in additions
    code: float = 0
    depth: float = 0  # steps in a chain of ops that each need the last


_INSTRUCTION, _CHOICE, _NOTHING = Effort(1, 1, 0.25), Effort(1, 2, 4), Effort()


def effort(node: Node, target: Target) -> Effort:
    """The loops of a `Reduce` or a `Loop` are left out, since they depend on the plan."""
    match node:
        case Map(op="cast") if node.dtype.kind != "f" and node.sources[0].dtype.kind == "f":
            return Effort(3, 8, 6)
        case Map(op=op) if op in _CHOICES:
            return _CHOICE
        case Map(op=op) if op != "cast" and op not in ops.INLINE:
            cost = ops.lookup(op, node.sources[-1].dtype).cost
            if target.fast:  # the driver's own function
                return Effort(cost, 3 * cost - 2, 4)
            return Effort(
                cost + 1, 6 * cost, 8 if op in ("maximum", "minimum") else 0.75 * cost + 3
            )
        case Select() if not _is_decided(node):
            return _CHOICE
        case Map() | Select() | Iota():
            return _INSTRUCTION
        case View() if node.divides:
            return Effort(4, 4, 0)
        case Tap() if not target.fast:
            mixes = 2 ** (len(node.extents) - len(node.whole)) - 1
            return Effort(5 * mixes, 5 * mixes, 8)
    return _NOTHING


def _is_decided(node: Select) -> bool:
    """Whether it picks channels or a reduction's terms, which is mostly done as it is compiled."""
    is_mask = isinstance(node.sources[1], Neutral)
    return is_mask or all(leaf.hi < LANES for leaf in expr.leaves(node.condition))


def lanes_of(node: Node) -> int:
    """The elements that one fragment is likely to compute: a pixel's, if it has no more."""
    last = node.shape[node.long_axes[-1]] if node.long_axes else 1
    return min(last, LANES) if isinstance(last, int) else LANES


def is_move(node: Node) -> bool:
    return isinstance(node, View) and not node.lookups


def is_plane(node: Node) -> bool:
    axes = node.long_axes
    return len(axes) == 2 and all(expr.typical(node.shape[axis]) > LANES for axis in axes)
