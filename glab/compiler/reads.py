"""Follow elements of a result back through the graph, to every element that they depend on.

Indices are the rows of an array. A row that is too short stands for all that begin with it.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Container

import numpy as np

from glab.compiler import graph
from glab.compiler.graph import Final, Kernel, Node, Select, Tap, View
from glab.errors import UnsupportedError
from glab.symbolic import Expr, Index, expr

ValuesOf = Callable[[Node], np.ndarray]  # computes a node, for indices that come from data


def trace_reads(
    root: Node, index: tuple[int, ...], wanted: Container[Node], values_of: ValuesOf
) -> dict[Node, np.ndarray]:
    """For each wanted node that `root[index]` reads, the indices read, as `(count, rank)`."""
    pending: defaultdict[Node, list[np.ndarray]] = defaultdict(list)
    pending[root], found = [np.array([index], np.int64)], {}
    for node in reversed(graph.ordered([root])):
        parts = sorted(pending.pop(node, ()), key=lambda rows: rows.shape[1])
        if parts and node in wanted:
            found[node] = _distinct(np.vstack([completed(rows, node) for rows in parts]), node)
        for _, alike in itertools.groupby(parts, lambda rows: rows.shape[1]):
            reads = reads_of(node, _distinct(np.vstack(list(alike)), node), values_of)
            for source, read in zip(node.sources, reads, strict=True):
                if len(read):
                    pending[source].append(read[:, : len(source.shape)])
    return found


def _distinct(rows: np.ndarray, node: Node) -> np.ndarray:
    if len(rows) == 1 or not rows.shape[1]:
        return rows[:1]
    shape = tuple(map(int, node.shape[: rows.shape[1]]))
    offsets = np.ravel_multi_index(tuple(rows.T), shape)
    dense = math.prod(shape) < 4 * len(rows)
    offsets = np.flatnonzero(np.bincount(offsets)) if dense else np.unique(offsets)
    return np.stack(np.unravel_index(offsets, shape), axis=1)


def completed(rows: np.ndarray, node: Node, used: list[bool] | None = None) -> np.ndarray:
    """The whole indices that `rows` stand for, with 0 on each axis that is not `used`."""
    given, shape = rows.shape[1], list(map(int, node.shape))
    if used is not None:
        rows = _distinct(rows * np.array(used[:given], bool), node)
        shape = [n if use else min(n, 1) for n, use in zip(shape, used, strict=True)]
    if given == len(shape):
        return rows
    rest = np.indices(shape[given:]).reshape(len(shape) - given, -1).T
    return np.hstack([rows.repeat(len(rest), axis=0), np.tile(rest, (len(rows), 1))])


def reads_of(node: Node, rows: np.ndarray, values_of: ValuesOf) -> list[np.ndarray]:
    """The indices that `node` reads from each of its sources."""
    if isinstance(node, View) and not node.lookups:
        leaves = frozenset().union(*map(expr.leaves, node.index))
        rows = completed(rows, node, [axis in leaves for axis in graph.axes(node.shape)])
    elif isinstance(node, View | Select | Tap):
        rows = completed(rows, node)
    if not len(rows):
        return [rows] * len(node.sources)
    names = {f"i{axis}": column for axis, column in enumerate(rows.T)}

    def column(e: Index) -> np.ndarray:
        return np.broadcast_to(expr.evaluate(e, names), len(rows))

    match node:
        case View():
            for lookup, table in zip(node.lookups, node.sources[1:], strict=True):
                if isinstance(lookup, Expr):
                    names[lookup.args[0]] = values_of(table)[tuple(rows.T[: len(table.shape)])]
            moved = np.array([column(i) for i in node.index], np.int64).reshape(-1, len(rows)).T
            return [moved, *[rows] * len(node.lookups)]
        case Select():
            holds = column(node.condition) != 0
            return [rows[holds], rows[~holds]]
        case Tap():
            return _corners(node, rows, values_of)
        case Final():
            raise UnsupportedError(
                "glab cannot follow an element back through fori_loop; follow a Python loop"
            )
        case Kernel():
            raise UnsupportedError(
                "glab cannot tell which elements a kernel's own GLSL reads; "
                "write that step with array functions to follow it"
            )
    return [rows] * len(node.sources)


def _corners(node: Tap, rows: np.ndarray, values_of: ValuesOf) -> list[np.ndarray]:
    parts = node.split(tuple(range(rows.shape[1])))
    before, grid, after = (rows[:, list(map(int, part))] for part in parts)
    sides = []
    for table, n in zip(node.sources[1:], map(int, node.extents), strict=True):
        position = np.broadcast_to(values_of(table)[tuple(grid.T[: len(table.shape)])], len(rows))
        low = np.nan_to_num(position).clip(0, n - 1).astype(np.int64)
        sides.append((low, np.minimum(low + 1, n - 1)))
    corners = [np.column_stack([before, *corner, after]) for corner in itertools.product(*sides)]
    return [np.concatenate(corners), *[grid] * len(sides)]
