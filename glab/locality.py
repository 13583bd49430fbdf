"""Why layouts matter: what an access costs in a model of memory, and what a real shader fetches.

>>> compare((32, 32), ["unpacked", "Morton"], "window")
layout    reads  lines  misses  requests  sectors  conflicts
unpacked     64      8       8         2        8          6
Morton       64      2       2         2        8          0
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from glab.compiler.tables import Tabular
from glab.core import Operand
from glab.core.fusion import fuse
from glab.layout import Layout, place
from glab.layout.accesses import (
    Access,
    AccessLike,
    column,
    convolution,
    indexed,
    matmul,
    row,
    window,
)
from glab.layout.labels import labelled
from glab.layout.locality import Counts, Memory, Trace, count, trace
from glab.ops import asarray

__all__ = [
    "Access",
    "Counts",
    "Measured",
    "Memory",
    "Table",
    "Trace",
    "compare",
    "count",
    "measure",
    "trace",
]
__all__ += ["column", "convolution", "indexed", "matmul", "row", "window"]

Layouts = Sequence[Layout | str] | Mapping[str, Layout | str]
RUNS = 3  # the quickest is kept, since other work can only add to a time


class Measured(NamedTuple):
    """What a function's shaders cost on the device: passes, texel fetches and time."""

    passes: int
    fetches: int
    milliseconds: float


Row = TypeVar("Row", bound=Counts | Measured)


class Table(Tabular, dict[str, Row]):
    """A dict from each layout's label to its results, which displays as a table."""

    def _cells(self) -> list[list[str]]:
        def text(value: float) -> str:
            return f"{value:,.2f}" if isinstance(value, float) else f"{value:,}"

        heading = [["layout", *row._fields] for row in self.values()][:1]
        return heading + [[label, *map(text, row)] for label, row in self.items()]


def compare(
    shape: Sequence[int] | int,
    layouts: Layouts,
    access: AccessLike,
    at: Sequence[int] | int | None = None,
    **sizes: int,
) -> Table[Counts]:
    """Runs `count` in each of several layouts, and returns a dict that displays as a table.

    `layouts` is a list of layouts, or a dict that labels them. `trace` describes the other
    arguments.

    >>> compare((32, 32), ["unpacked", "XOR swizzle 32"], "column")["XOR swizzle 32"].conflicts
    0
    """
    placed = {label: place(shape, each, overlap=True) for label, each in labelled(layouts).items()}
    return Table({label: count(each, access, at, **sizes) for label, each in placed.items()})


def measure(
    function: Callable[..., object], x: Operand, layouts: Layouts, *more: object
) -> Table[Measured]:
    """Runs `function(x, *more)` with `x` in each layout, and counts its passes and fetches.

    The function is fused with `repack=False`, so the compiler does not first copy `x` into a layout
    that it prefers. The time is the quickest of three runs, without compiling or uploading. The
    result takes the layout of `x`, so writing it is part of that time. On a small tensor, the time
    is mostly that of starting a draw.

    >>> found = measure(lambda x: x + 1, [[1.0] * 4] * 4, ["unpacked", "packed"])
    >>> [each.fetches for each in found.values()]
    [16, 4]
    """
    fused = fuse(function, repack=False)
    given = asarray(x)

    def measured(layout: Layout) -> Measured:
        arguments = (given.to_layout(layout), *more)
        summary = fused.program(*arguments).summary()
        runs = (fused.history(*arguments).steps for _ in range(RUNS))
        seconds = min(sum(each.seconds for each in steps) for steps in runs)
        return Measured(summary.passes, summary.fetches, 1000 * seconds)

    return Table({label: measured(layout) for label, layout in labelled(layouts).items()})
