"""Finds the large products and transposes, whose fragments should each compute several rows."""

from collections.abc import Callable, Mapping, Sequence

from glab.compiler import graph
from glab.compiler.graph import Input, Map, Node, Reduce, Select, View
from glab.compiler.plan import Plan, Tile
from glab.symbolic import expr

HEAVY = 1 << 20  # products in a contraction, or elements moved, from which tiles pay
_REUSED = 8  # reads of each element of an operand, from which copying it for a tile pays
_EPILOGUE = 8  # ops, each of which is written out for every row of a tile
_LONG_SUM = 16  # terms; a shorter sum spends more on storing a tile than it saves


def plan_contraction(node: Reduce, last: Node, plan: Plan) -> None:
    """Tile a sum of products, such as a matmul or a convolution, that reads its operands often.

    Its operands are copied to a layout where four neighbours share a texel, and each fragment
    computes several rows, so that what it fetches serves all of them. Its pass goes on to `last`.
    """
    product = node.sources[0]
    if isinstance(product, Select):  # the mask on the last stage of a long sum
        product = product.sources[0]
    if not isinstance(product, Map) or product.size < HEAVY or node.length < _LONG_SUM:
        return
    views = [source for source in product.sources if isinstance(source, View)]
    reused = [view for view in views if view.size >= _REUSED * view.sources[0].size]
    own = graph.axes(product.shape)
    varying = [
        {axis for axis in node.long_axes if any(own[axis] in expr.leaves(i) for i in view.index)}
        for view in reused
    ]
    if len(reused) < 2 or not all(varying):  # a filter's few weights are read well as they are
        return
    if any(view.sources[0].size > plan.target.max_stored_elements for view in reused):
        return
    plan.stored |= {view.sources[0] for view in reused if plan.repack or not _moves(view)}
    for axis in reversed(node.long_axes[:-1]):
        if any(axis not in axes for axes in varying) and expr.typical(node.shape[axis]) >= 4:
            plan.stored.add(last)
            plan.tiles[last] = Tile(axis, 8)  # the most that a device draws to at once
            return


def epilogue(
    node: Reduce,
    users: Mapping[Node, Sequence[Node]],
    order: Callable[[Node], int],
    joins: Callable[[Node], bool],
) -> Node:
    """The last of the cheap ops, such as a bias and an activation, that alone read a sum."""
    last: Node = node
    waiting = set(users[node])
    for _ in range(_EPILOGUE):
        step = min(waiting, key=order, default=None)
        if not (isinstance(step, Map) and graph.op_cost(step) <= 8 and joins(step)):
            break
        waiting.remove(step)
        last = last if waiting else step
        waiting.update(users[step])
    return last


def plan_transpose(node: View, plan: Plan) -> None:
    """Tile a large move of the last axis, which would use only one lane of each fetch."""
    source = node.sources[0]
    if not source.shape or not isinstance(source.shape[-1], int):
        return
    # Rows that start within a texel take two fetches, which pays only when the cache is outgrown.
    if node.size < (8 * HEAVY if source.shape[-1] % 4 else HEAVY):
        return
    for axis in node.long_axes[:-1]:
        if node.index[-1] is graph.axes(node.shape)[axis]:
            plan.stored.add(node)
            plan.tiles[node] = Tile(axis, 4)


def _moves(node: Node) -> bool:
    """Whether it only rearranges an input, as padding does."""
    if isinstance(node, View | Select):
        return _moves(node.sources[0])
    return isinstance(node, Input)
