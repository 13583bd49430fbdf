"""Follow an element of a result back through the graph, to every element that it depends on."""

import functools
import itertools
import operator
from collections.abc import Callable, Iterable

import numpy as np

from glab.compiler import graph
from glab.compiler.graph import Final, Kernel, Node, Select, Tap, View
from glab.compiler.provenance.loops import Unrolling, ValuesOf
from glab.compiler.provenance.regions import Columns, Coordinate, Region
from glab.errors import UnsupportedError
from glab.symbolic import Expr, Index, expr


def trace_reads(
    root: Node,
    index: tuple[int, ...],
    wanted: Iterable[Node],
    loops: Unrolling,
    stop: Callable[[Node], bool] = lambda _: False,
) -> dict[Node, Region]:
    """For each wanted node that `root[index]` reads, the indices read.

    For a node in a loop's body, they are those read in the last iteration. It goes no further back
    than a node for which `stop` holds.
    """
    order = graph.ordered([root], stop, sources=loops.sources)
    met = set(order)
    copies = {node: node if node in met else loops.last_copy(node) for node in wanted}
    pending, found, kept = {root: Region.at(shape_of(root), index)}, {}, {*copies.values()}
    for node in reversed(order):
        if (region := pending.pop(node, None)) is None:
            continue
        if node in kept:
            found[node] = region
        if stop(node):
            continue
        reads = reads_of(node, region, loops.values_of)
        for source, read in zip(loops.sources(node), reads, strict=True):
            if read:
                pending[source] = pending[source] | read if source in pending else read
    return {node: found[copy] for node, copy in copies.items() if copy in found}


def shape_of(node: Node) -> tuple[int, ...]:
    return tuple(map(int, node.shape))


def reads_of(node: Node, region: Region, values_of: ValuesOf) -> list[Region]:
    """The indices that a region of `node` reads from each of its sources."""
    shapes = list(map(shape_of, node.sources))
    match node:
        case View():
            tables = zip(node.lookups, node.sources[1:], strict=True)
            names = {
                lookup.args[0]: _looked_up(values_of(table), 0)
                for lookup, table in tables
                if isinstance(lookup, Expr)
            }
            moved = region.mapped(shapes[0], [_coordinate(i, node, names) for i in node.index])
            return [moved, *map(region.resized, shapes[1:])]
        case Select():
            sides = region.split(_coordinate(node.condition, node, {}))
            return [side and side.resized(n) for side, n in zip(sides, shapes, strict=True)]
        case Tap():
            return _corners(node, region, values_of)
        case Final():
            return [region]  # of its last iteration
        case Kernel():
            raise UnsupportedError(
                "glab cannot tell which elements a kernel's own GLSL reads; "
                "write that step with array functions to follow it"
            )
    return list(map(region.resized, shapes))


def _axis(axis: int) -> Coordinate:
    return Coordinate(frozenset([axis]), operator.itemgetter(axis))


def _looked_up(table: np.ndarray, first: int) -> Coordinate:
    """The table's entry at the axes from `first` on."""
    axes = range(first, first + table.ndim)
    return Coordinate(frozenset(axes), lambda at: table[tuple(at[axis] for axis in axes)])


def _coordinate(e: Index, node: Node, names: dict[str, Coordinate]) -> Coordinate:
    names = names | {f"i{axis}": _axis(axis) for axis in range(len(node.shape))}
    used = {name: names[name] for name in (leaf.args[0] for leaf in expr.leaves(e))}

    def compute(at: Columns) -> np.ndarray:
        return np.asarray(expr.evaluate(e, {name: each.compute(at) for name, each in used.items()}))

    return Coordinate(frozenset().union(*(each.needs for each in used.values())), compute)


def _corners(node: Tap, region: Region, values_of: ValuesOf) -> list[Region]:
    axes = node.split(tuple(range(len(node.shape))))
    before, grid, after = ([_axis(int(axis)) for axis in part] for part in axes)
    sides = []
    for table, n in zip(node.sources[1:], map(int, node.extents), strict=True):
        low = np.nan_to_num(values_of(table)).clip(0, n - 1).astype(np.int64)
        sides.append([_looked_up(each, node.first) for each in (low, np.minimum(low + 1, n - 1))])
    image, *tables = map(shape_of, node.sources)
    corners = (region.mapped(image, [*before, *at, *after]) for at in itertools.product(*sides))
    positions = (region.mapped(shape, grid[: len(shape)]) for shape in tables)
    return [functools.reduce(operator.or_, corners), *positions]
