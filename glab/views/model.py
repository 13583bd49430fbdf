"""A model's layers as a table: as data, and as the text and sort keys of each cell."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypedDict

import numpy as np

from glab.models.profiling import Measured
from glab.views import captions, sheets
from glab.views.readback import Readback


class Row(TypedDict):
    layer: str
    op: str
    reads: tuple[str, ...]
    shape: tuple[int, ...]
    weights: int
    texture: tuple[int, int, int] | None  # width, height and layers, of its last pass
    padding: float | None
    bytes: int
    passes: int
    time: float  # seconds
    own_error: float
    total_error: float
    largest: float
    fused_into: str | None


class Column(NamedTuple):
    title: str
    hint: str
    text: Callable[[Any], str]
    key: Callable[[Any], float | str] = float


def _times(sizes: Sequence[int]) -> str:
    return "×".join(map(str, sizes)) or "scalar"


def _error(error: float) -> str:
    return (
        "overflow" if error == math.inf else f"{error:.1e}".replace("e-0", "e-") if error else "0"
    )


RESULTS = ("activations", "half floats", "error")
_RELATIVE = "the largest difference, as a share of the layer's range"
COLUMNS = {
    "layer": Column("layer", "In the order that they run", str),
    "op": Column("op", "What the layer computes", str, str),
    "shape": Column("shape", "Of its result; sorted by size", _times, math.prod),
    "weights": Column("weights", "How many numbers it has learned", lambda n: f"{n:,}" * bool(n)),
    "texture": Column(
        "texture", "What its last pass writes: width, height, layers", _times, math.prod
    ),
    "padding": Column("pad", "The share of that texture that is padding", "{:.0%}".format),
    "bytes": Column("bytes", "That its passes write", lambda n: captions.byte_size(n) * bool(n)),
    "passes": Column("passes", "None, if it is fused into another layer's", str),
    "time": Column("ms", "The time of its passes", lambda s: f"{s * 1e3:.2f}" * bool(s)),
    "own_error": Column("own error", f"With half floats in this layer alone: {_RELATIVE}", _error),
    "total_error": Column("so far", f"With half floats up to this layer: {_RELATIVE}", _error),
}


def row_of(measured: Measured) -> Row:
    layer, cost, exact = measured.layer, measured.cost, measured.exact
    last = cost.slots[-1].placement if cost.slots else None
    return {
        "layer": layer.name,
        "op": " + ".join(filter(None, (layer.op, layer.activation))),
        "reads": measured.reads,
        "shape": exact.shape,
        "weights": sum(weight.size for weight in measured.weights),
        "texture": (last.width, last.height, last.layers) if last else None,
        "padding": last.padding if last else None,
        "bytes": sum(slot.nbytes for slot in cost.slots),
        "passes": len(cost.slots),
        "time": cost.seconds,
        "own_error": measured.own_error,
        "total_error": measured.total_error,
        "largest": float(np.abs(exact.astype(np.float32)).max(initial=0)),
        "fused_into": None if last else cost.fused_into,
    }


def cells(row: Row) -> list[str]:
    values: dict[str, Any] = dict(row)
    texts = {
        k: "" if values[k] is None else column.text(values[k]) for k, column in COLUMNS.items()
    }
    return list((texts | ({"texture": "fused"} if row["fused_into"] else {})).values())


def ranks(rows: Sequence[Row], name: str) -> list[int]:
    """Each row's place when sorted by a column, from the least. Equal rows have equal places."""
    if name == "layer":
        return list(range(len(rows)))
    values = [dict(row)[name] for row in rows]
    keys = [-1 if value is None else COLUMNS[name].key(value) for value in values]
    return list(map(int, np.unique(keys, return_inverse=True)[1]))


def ordered(rows: Sequence[Row], name: str, descending: bool) -> list[Row]:
    places = ranks(rows, name)
    return [rows[k] for k in sorted(range(len(rows)), key=places.__getitem__, reverse=descending)]


def first_overflow(rows: Sequence[Row]) -> str | None:
    return next((row["layer"] for row in rows if row["total_error"] == math.inf), None)


def totals(rows: Sequence[Row]) -> str:
    passes = sum(row["passes"] for row in rows)
    return " · ".join([
        captions.counted(len(rows), "layer"),
        captions.counted(sum(row["weights"] for row in rows), "weight"),
        f"{passes} pass{'es' * (passes != 1)}",
        f"{captions.number(sum(row['time'] for row in rows) * 1e3)} ms",
    ])  # fmt: skip


def table_data(name: str, rows: Sequence[Row]) -> dict[str, object]:
    """What `widgets/src/views/layers.ts` takes."""
    return {
        "name": name,
        "totals": totals(rows),
        "overflow": first_overflow(rows),
        "columns": [
            {"name": key, "title": column.title, "hint": column.hint, "ranks": ranks(rows, key)}
            for key, column in COLUMNS.items()
        ],
        "rows": [
            {
                "name": row["layer"],
                "cells": cells(row),
                "reads": row["reads"],
                "largest": captions.number(row["largest"]),
                "fusedInto": row["fused_into"],
                "bars": bars,
            }
            for row, bars in zip(rows, _bars(rows), strict=True)
        ],
    }


def _bars(rows: Sequence[Row]) -> list[dict[str, float]]:
    """How much of a cell to shade. Errors are on a scale of powers of ten, from 1e-4 to 1."""

    def decades(error: float) -> float:
        return min(math.log10(max(error, 1e-4)) / 4 + 1, 1)

    slowest = max(row["time"] for row in rows) or 1
    return [
        {
            "time": row["time"] / slowest,
            "own_error": decades(row["own_error"]),
            "total_error": decades(row["total_error"]),
        }
        for row in rows
    ]


def parts_of(measured: Measured) -> dict[str, np.ndarray]:
    """What can be opened in the texel explorer, by name."""
    parts = {"activations": measured.exact}
    if measured.exact.dtype.kind == "f":
        with np.errstate(invalid="ignore"):
            parts |= {"half floats": measured.half, "error": measured.half - measured.exact}
    for k, weight in enumerate(measured.weights):
        is_bias = k == 1 and any(kind in measured.layer.op for kind in ("conv", "dense"))
        parts["bias" if is_bias else f"weights {k + 1}" if k else "weights"] = weight
    return parts


def picture_data(readback: Readback, values: np.ndarray, is_image: bool) -> dict[str, object]:
    """A few values far beyond the rest would leave all the others one colour."""
    data = sheets.readback_data(readback, ("b", "h", "w", "ch") if is_image else None)
    sizes = np.abs(values[np.isfinite(values)].astype(np.float32))
    if sizes.size and 0 < (most := float(np.quantile(sizes, 0.99))) < sizes.max() / 2:
        low, high = (float(np.clip(data["palette"][end], -most, most)) for end in ("low", "high"))
        data["palette"] |= {"low": low, "high": high}
        data["captions"]["tensor"] += " · largest 1% clipped"
    return data
