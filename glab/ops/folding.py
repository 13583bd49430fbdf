"""Builds reductions, and cuts long ones into stages.

Stages keep every loop far below the 65,535 iterations at which Mesa silently stops, give the GPU
enough fragments to work on, and keep rounding error as low as in pairwise summation.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from glab.compiler import graph
from glab.compiler.graph import Constant, Mean, Neutral, Node, Reduce, Scan
from glab.compiler.schedule.effort import LANES
from glab.core import current
from glab.ops import shapes
from glab.symbolic import Index, Shape, expr

LONGEST_STAGE = 1024
_LONGEST_PRODUCT = 5 * LONGEST_STAGE  # a 3x3 window of 512 channels is one sum, as in a BLAS
_SHORTEST_STAGE = 32
_BLOCK = 16  # terms of a running total that each element folds itself
_FRAGMENTS = 1 << 16  # results that a stage should leave, to keep a GPU busy


def neutral(op: str, dtype: np.dtype) -> float:
    if op in ("add", "mean", "multiply"):
        return int(op == "multiply")
    least, most = (-math.inf, math.inf) if dtype.kind == "f" else (0, 1)
    if dtype.kind in "iu":
        least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    return least if op == "maximum" else most


def fold(
    op: str, factors: Sequence[Node], axes: Sequence[int], unit: int = 1, count: Index | None = None
) -> Node:
    """Reduce `axes` of one node, or of the product of two that have one shape.

    In a later stage of a "mean", the values are means of `unit` elements each, of `count` in all.
    """
    shape, dtype = factors[0].shape, factors[0].dtype
    kept = [axis for axis in range(len(shape)) if axis not in axes]
    folded = sorted(axis for axis in axes if not shapes.is_one(shape[axis]))
    outer = tuple(shape[axis] for axis in kept)
    extents = tuple(shape[axis] for axis in folded)
    initial = neutral(op, dtype)
    if any(expr.same(n, 0) for n in shape):
        return Constant(outer, dtype, (), math.nan if op == "mean" else initial)
    if len(folded) > 1 and not all(isinstance(n, int) for n in extents):
        last = folded[-1]  # merging named sizes would need slow divisions
        return fold(op, [fold(op, factors, [last])], [a - (a > last) for a in axes if a != last])

    def arranged(
        new_shape: Shape, own: Callable[[Shape], Shape], inner: Callable[[Shape], Shape]
    ) -> Node:
        def index(*i: Index) -> list[Index]:
            known = dict(zip([*kept, *folded], [*own(i), *inner(i)], strict=True))
            return [known.get(axis, 0) for axis in range(len(shape))]

        views = [graph.view(factor, new_shape, index) for factor in factors]
        return views[0] if len(views) == 1 else shapes.combined("multiply", dtype, *views)

    length, rank = expr.product(extents), len(outer)
    if count is None or expr.same(count, length * unit):
        unit, count = 1, length

    def reduced(result: Shape, source: Node, position: Callable[[Shape], Index] | None) -> Node:
        """One stage. `position` places a term among all, unless they all count the same."""
        if op != "mean":
            return Reduce(result, dtype, (source,), op, initial)
        left = None if position is None else count - position(source.own_index) * unit
        return Mean(result, dtype, (source,), "add", initial, unit, left)

    stage = _stage_length(length, math.prod(map(expr.typical, outer)))
    if stage is None or (len(factors) == 2 and _is_wide_product(length, outer)):
        source = arranged(outer + extents, lambda i: i[:rank], lambda i: i[rank:])
        return reduced(outer, source, None if unit == 1 else lambda i: i[-1]) if folded else source
    if op == "mean":  # dividing by a power of two rounds nothing
        stage = 1 << (stage - 1).bit_length()

    # Neighbouring lanes should read neighbouring elements, so the source's last axis stays last.
    trailing = all(shapes.is_one(shape[axis]) for axis in kept if axis > folded[-1])
    at = rank if trailing else max(rank - 1, 0)
    partial = (*outer[:at], expr.ceil_divide(length, stage), *outer[at:])
    source = arranged(
        (*partial, stage),
        lambda i: shapes.replaced(i[:-1], at),
        lambda i: expr.unravel(i[at] * stage + i[-1], extents),
    )
    filler = Neutral(source.shape, dtype, (), initial)
    source = graph.select(lambda *i: expr.less(i[at] * stage + i[-1], length), source, filler)
    even = unit == 1 and isinstance(length, int) and length % stage == 0
    partials = reduced(partial, source, None if even else lambda i: i[at] * stage + i[-1])
    return fold(op, [partials], [at], unit * stage, count)


def _is_wide_product(length: Index, outer: Shape) -> bool:
    """Whether there are results enough to keep a GPU busy, so that stages would only add work."""
    results = math.prod(map(expr.typical, outer))
    return isinstance(length, int) and length <= _LONGEST_PRODUCT and results >= _FRAGMENTS // 8


def _stage_length(length: Index, results: int) -> int | None:
    """How many elements the first stage folds; None if one stage does it all."""
    if not isinstance(length, int):
        return 32 if length.hi > LONGEST_STAGE else None
    work = length * results
    stage = min(max(work // _FRAGMENTS // 4 * 4, _SHORTEST_STAGE), LONGEST_STAGE)
    if (
        work > stage * current().target.max_stored_elements
    ):  # the partial results must fit a texture
        stage = LONGEST_STAGE
    busy_or_brief = results >= 512 or work <= _FRAGMENTS
    if length <= (LONGEST_STAGE if busy_or_brief else max(stage, 256)):
        return None
    evenly = range(stage, min(2 * stage, LONGEST_STAGE + 1), 4)  # these need no mask
    return next((n for n in evenly if length % n == 0), stage)


def is_quicker_in_order(node: Node, axis: int, scans: int) -> bool:
    """Whether a texel that folds all of an axis is quicker than so many scans in blocks."""
    costs = current().target.costs
    term = costs.fetch / (LANES if [axis] == node.long_axes[-1:] else 1) + 2 * LANES
    in_blocks = _BLOCK * term + 4 * (costs.store + costs.fetch)  # its passes
    return expr.bounds(node.shape[axis])[1] * term <= scans * in_blocks


def scan(op: str, node: Node, axis: int, in_order: bool = False) -> Node:
    """The running `op` along an axis: within short blocks, then over the blocks' totals.

    `in_order` makes the axis one block, whose terms are taken one by one.
    """
    n, dtype, initial = node.shape[axis], node.dtype, neutral(op, node.dtype)
    block = expr.bounds(n)[1] if in_order else _BLOCK
    if expr.bounds(n)[1] <= 1:
        return node
    width = min(block, expr.bounds(n)[1])

    def first(i: Index) -> Index:
        return i // block * block

    shape = (*node.shape, width)
    window = graph.view(
        node, shape, lambda *i: shapes.replaced(i[:-1], axis, first(i[axis]) + i[-1])
    )
    filler = Neutral(shape, dtype, (), initial)
    masked = graph.select(lambda *i: expr.less(i[-1], i[axis] % block + 1), window, filler)
    within = Scan(node.shape, dtype, (masked,), op, initial, axis, in_order)
    if expr.bounds(n)[1] <= block:
        return within
    # Only whole blocks come before another, so the last, which may be short, is left out.
    before = shapes.replaced(node.shape, axis, expr.maximum((n - 1) // block, 1))
    blocks = graph.view(
        node, (*before, block), lambda *i: shapes.replaced(i[:-1], axis, i[axis] * block + i[-1])
    )
    totals = scan(op, Reduce(before, dtype, (blocks,), op, initial), axis)
    carried = shapes.combined(
        op, dtype, shapes.along(totals, axis, n, lambda i: i // block - 1), within
    )
    return graph.select(lambda *i: expr.less(i[axis], block), within, carried)
