"""Finds the products and transposes whose fragments should each compute several texels."""

from collections.abc import Callable, Mapping, Sequence

from glab.compiler import graph
from glab.compiler.graph import Input, Map, Node, Reduce, Select, View
from glab.compiler.schedule.effort import LANES
from glab.compiler.schedule.plan import Plan, Tile
from glab.compiler.target import Costs
from glab.symbolic import Index, Shape, expr

_WINDOW = 7  # the most terms along a row that are written out for a tile
_EPILOGUE = 8  # the most ops after a sum that are, for each row of its tile

Views = Sequence[View]  # of the two operands
Axes = list[set[int]]  # for each operand, the result's axes that it varies along
Tiled = tuple[Tile, Shape]  # with the steps of the sum's loops


def plan_contraction(node: Reduce, last: Node, is_result: bool, plan: Plan) -> list[Node]:
    """Tile a sum of products, such as a matmul or a convolution, that reads its operands often.

    Each fragment computes several texels, so that what it fetches serves them all, from operands
    in which four neighbours share a texel. Its pass goes on to `last`, which must be copied out of
    the tiles if it `is_result`. Returns the operands, if it is tiled.
    """
    product = node.sources[0]
    if isinstance(product, Select):  # the mask on the last stage of a long sum
        product = product.sources[0]
    if not isinstance(product, Map) or not _tile_pays(node, is_result, plan.target.costs):
        return []
    views = [source for source in product.sources if isinstance(source, View)]
    varying = [view.axes_in(view.index) & set(node.long_axes) for view in views]
    if len(views) < 2 or not all(varying):  # a filter's few weights are read well as they are
        return []
    if any(view.sources[0].size > plan.target.max_stored_elements for view in views):
        return []
    if tiled := _whole_pixels(node, views, varying, plan) or _rows(node, views, varying, plan):
        copied = (view.sources[0] for view in views if _is_worth_a_copy(view, plan))
        plan.stored |= dict.fromkeys(copied, "a product reads it") | {last: "a tiled product"}
        plan.tiles[last], plan.steps[node] = tiled
    return [graph.unmoved(view)[0] for view in views if tiled]


def _tile_cost(node: Reduce, rows: int, costs: Costs) -> float:
    """A step fetches a texel for each row and four that they share, for 16 products in each row."""
    fetches = node.sources[0].size * (rows + LANES) / (rows * LANES * LANES)
    return fetches * costs.fetch + costs.of_code(2 * rows * rows, 0)


def _tile_pays(node: Reduce, is_result: bool, costs: Costs) -> bool:
    """The sum must be stored, which a short one does not repay. A result must then be copied."""
    saving, texels = _tile_cost(node, 1, costs) - _tile_cost(node, LANES, costs), node.size / LANES
    return saving > (costs.of_pass(texels) if is_result else texels * costs.store)


def _whole_pixels(node: Reduce, views: Views, varying: Axes, plan: Plan) -> Tiled | None:
    """If a fragment computes all its pixel's channels, a few known weights become literals."""
    axis = node.long_axes[-1]
    weights = [view for view, axes in zip(views, varying, strict=True) if axis in axes]
    if len(weights) > 1 or varying.count({axis}) != 1 or not _is_known(weights[0]):
        return None
    texels = expr.bounds(expr.ceil_divide(node.shape[axis], 4))[1]
    short = all(isinstance(n, int) for n in node.extents)
    fits = short and 1 < texels <= plan.target.max_targets
    return (Tile(axis, texels), node.extents) if fits else None


def _rows(node: Reduce, views: Views, varying: Axes, plan: Plan) -> Tiled | None:
    """Rows along the last axis that one operand does not depend on."""
    long = [axis for axis in node.long_axes[:-1] if expr.typical(node.shape[axis]) >= 4]
    shared = [axis for axis in long if any(axis not in axes for axes in varying)]
    costs = plan.target.costs
    rows = min((LANES, 2 * LANES), key=lambda n: _tile_cost(node, n, costs))
    is_busy = node.size / (rows * LANES) >= costs.width  # even with the larger tile
    rows = min(rows if is_busy else LANES, plan.target.max_targets)
    literal = any(map(_is_known, views)) and expr.typical(node.shape[-1]) <= 4
    if not shared or (not plan.loops(node) and (rows == 1 or literal)):  # there is no fetch to save
        return None
    return Tile(shared[-1], rows), _steps(node, views, shared[-1]) if rows > 1 else plan.steps[node]


def _is_known(view: View) -> bool:
    return isinstance(source := view.sources[0], Input) and source.known is not None


def _is_worth_a_copy(view: View, plan: Plan) -> bool:
    """Whether an input should be copied to whole texels. The walk decides on other operands."""
    operand, costs = view.sources[0], plan.target.costs
    aligned = isinstance(operand, Input) and operand.constant and operand.shape[-1] % 4 == 0
    pays = view.size * costs.realign > costs.of_pass(operand.size / LANES)
    return pays and plan.repack and _moves(operand) and not aligned


def _steps(node: Reduce, views: Views, tiled: int) -> Shape:
    """An iteration takes a texel's four terms, and a whole window along the rows that share it."""
    slid = [axes for view in views for i in view.index if tiled in (axes := view.axes_in([i]))]
    lanes = set().union(*(view.axes_in(view.index[-1:]) for view in views))

    def step(axis: int, n: Index) -> int:
        if not isinstance(n, int):
            return 1
        if n <= _WINDOW and any(axis in axes for axes in slid):
            return n
        return min(n, 4) if axis in lanes else 1

    return tuple(step(axis, n) for axis, n in enumerate(node.extents, len(node.shape)))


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
        if not (isinstance(step, Map) and joins(step)):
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
    if node.size < plan.target.costs.cache * (8 if source.shape[-1] % 4 else 1):
        return
    for axis in node.long_axes[:-1]:
        if node.index[-1] is graph.axes(node.shape)[axis]:
            plan.stored[node] = "a tiled transpose"
            plan.tiles[node] = Tile(axis, min(4, plan.target.max_targets))


def _moves(node: Node) -> bool:
    """Whether it only rearranges an input, as padding does."""
    if isinstance(node, View | Select):
        return _moves(node.sources[0])
    return isinstance(node, Input)
