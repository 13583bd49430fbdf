"""Follow elements of a result back through the graph, to every element that they depend on."""

import itertools
from collections.abc import Callable

import numpy as np

from glab.compiler import graph
from glab.compiler.graph import Final, Kernel, Node, Reduce, Select, Tap, View
from glab.errors import UnsupportedError
from glab.symbolic import Expr, Index, expr


def trace_reads(
    root: Node, index: tuple[int, ...], values_of: Callable[[Node], np.ndarray]
) -> dict[Node, np.ndarray]:
    """For each node that `root[index]` reads, the indices read: an array of (count, rank).

    `values_of` computes a node, for indices that come from data.
    """
    pending: dict[Node, list[np.ndarray]] = {root: [np.array([index], np.int64)]}
    found: dict[Node, np.ndarray] = {}
    for node in reversed(graph.ordered([root])):
        if node not in pending:
            continue
        rows = found[node] = _distinct(np.concatenate(pending.pop(node)), node)
        for source, read in zip(node.sources, _reads_of(node, rows, values_of), strict=True):
            if len(read):
                pending.setdefault(source, []).append(read if source.shape else read[:1, :0])
    return found


def _distinct(rows: np.ndarray, node: Node) -> np.ndarray:
    if not node.shape:
        return rows[:1]
    shape = tuple(map(int, node.shape))
    offsets = np.unique(np.ravel_multi_index(tuple(rows.T), shape))
    return np.stack(np.unravel_index(offsets, shape), axis=1)


def _reads_of(
    node: Node, rows: np.ndarray, values_of: Callable[[Node], np.ndarray]
) -> list[np.ndarray]:
    """The indices that `node` reads from each of its sources."""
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
        case Reduce():
            along = np.indices(tuple(map(int, node.extents))).reshape(len(node.extents), -1).T
            return [np.hstack([rows.repeat(len(along), axis=0), np.tile(along, (len(rows), 1))])]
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


def _corners(
    node: Tap, rows: np.ndarray, values_of: Callable[[Node], np.ndarray]
) -> list[np.ndarray]:
    parts = node.split(tuple(range(rows.shape[1])))
    before, grid, after = (rows[:, list(map(int, part))] for part in parts)
    sides = []
    for table, n in zip(node.sources[1:], map(int, node.extents), strict=True):
        position = np.broadcast_to(values_of(table)[tuple(grid.T[: len(table.shape)])], len(rows))
        low = np.nan_to_num(position).clip(0, n - 1).astype(np.int64)
        sides.append((low, np.minimum(low + 1, n - 1)))
    corners = [np.column_stack([before, *corner, after]) for corner in itertools.product(*sides)]
    return [np.concatenate(corners), *[grid] * len(sides)]
