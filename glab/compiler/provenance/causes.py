"""Follow a NaN back to the op that made it, and to the infinity that it was made from."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from glab.compiler import graph
from glab.compiler.graph import Constant, Final, Kernel, Map, Node, View
from glab.compiler.provenance.loops import Unrolling, ValuesOf
from glab.compiler.provenance.reads import reads_of, shape_of, trace_reads
from glab.compiler.provenance.regions import Region
from glab.errors import UnsupportedError


class Place(NamedTuple):
    node: Node
    element: np.ndarray


class Cause(NamedTuple):
    path: list[Place]  # the NaNs that lead to an element, from it back to the first
    infinity: Node | None  # where the infinity began that the first was made from


def trace_nan(start: Place, loops: Unrolling) -> Cause:
    """Follow the NaN at `start` back. It stops at a kernel, or at a loop that is too long."""
    path = _path(start, np.isnan, loops)
    given = _source(path[-1], np.isinf, loops)
    return Cause(path, given and _path(given, np.isinf, loops)[-1].node)


_Test = Callable[[np.ndarray], np.ndarray]


def _path(place: Place, test: _Test, loops: Unrolling) -> list[Place]:
    path = [place]
    while earlier := _source(path[-1], test, loops):
        path.append(earlier)
    return path


def _source(place: Place, test: _Test, loops: Unrolling) -> Place | None:
    """The first element that this one reads, and that passes the test."""
    (node, element), values_of = place, loops.values_of
    if isinstance(node, Final):
        with suppress(UnsupportedError):
            return Place(loops.sources(node)[0], element)
    if isinstance(node, Final | Kernel):
        return None
    regions = reads_of(node, Region.at(shape_of(node), element.tolist()), values_of)
    reads = list(zip(node.sources, regions, strict=True))
    if isinstance(node, Map) and node.op == "where":
        chosen = reads[1 if _values_at(*reads[0], values_of)[1][0] else 2]
        is_flagged = test is np.isnan and _is_constant(chosen[0])
        reads = [*(_encoded(*reads[0], loops) if is_flagged else ()), chosen]
    if test is np.isnan and getattr(node, "op", "") == "from_bits":
        reads = _encoded(*reads[0], loops)
    if test is np.isinf and getattr(node, "op", "") in ("maximum", "minimum"):
        own = _values_at(node, Region.at(shape_of(node), element.tolist()), values_of)[1][0]
        test = np.isposinf if own > 0 else np.isneginf if own < 0 else test  # the one it chose
    if isinstance(node, View) and not node.lookups:  # it has its source's value
        return Place(node.sources[0], regions[0].indices()[0])
    for source, region in reads:
        if region and source.dtype.kind == "f":
            rows, values = _values_at(source, region, values_of)
            if (passes := test(values)).any():
                return Place(source, rows[passes.argmax()])
    return None


def _is_constant(node: Node) -> bool:
    return all(isinstance(each, Constant | View) for each in graph.ordered([node]))


def _encoded(node: Node, region: Region, loops: Unrolling) -> list[tuple[Node, Region]]:
    """The floats that one integer stands for. A sort carries NaN as a key, a median as a flag."""

    def is_float(each: Node) -> bool:
        return each.dtype.kind == "f"

    with suppress(UnsupportedError):
        order = graph.ordered([node], is_float, sources=loops.sources)
        tests = [each for each in order if getattr(each, "op", "") in ("isnan", "float_bits")]
        found = trace_reads(node, tuple(region.indices()[0].tolist()), tests, loops, is_float)
        return [(each.sources[0], read) for each, read in found.items()]
    return []


def _values_at(node: Node, region: Region, values_of: ValuesOf) -> tuple[np.ndarray, np.ndarray]:
    """Whole indices and their values. Only the box around them is computed."""
    rows = region.indices()
    low = rows.min(axis=0)
    shape = tuple((rows.max(axis=0) - low + 1).tolist())
    box = graph.view(node, shape, lambda *at: [i + int(n) for i, n in zip(at, low, strict=True)])
    return rows, np.broadcast_to(values_of(box)[tuple((rows - low).T)], len(rows))
