"""What the model explorer has found: its rows, a sentence on each topic, and a layer's arrays."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from glab.models import precision
from glab.models.comparing import Comparison
from glab.models.profiling import Arrays, Measured, Profile
from glab.views import captions
from glab.views.model import (
    COLUMNS,
    TOPICS,
    Row,
    bars_of,
    cells,
    error_text,
    first_overflow,
    labels,
    ranks,
    totals,
)


@dataclass(frozen=True, eq=False)
class Findings:
    """All that is known of a model, with these layers kept in float32."""

    name: str
    profile: Profile
    keep: tuple[str, ...]
    halves: Arrays
    all_half_error: float  # of the outputs, with no layer kept
    comparison: Comparison | None = None

    @cached_property
    def error(self) -> float:
        return self.profile.error_of(self.halves)

    @cached_property
    def rows(self) -> list[Row]:
        return list(map(self._row, self.profile.layers.values()))

    def _row(self, measured: Measured) -> Row:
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
            "multiply_adds": cost.multiply_adds,
            "fetches": cost.fetches,
            "float32": None if precision.only_moves(layer) else layer.name in self.keep,
            "difference": self.comparison.errors.get(layer.name) if self.comparison else None,
            "own_error": measured.own_error,
            "total_error": self.profile.error_of(self.halves, layer.outputs),
            "largest": float(np.abs(exact.astype(np.float32)).max(initial=0)),
            "fused_into": None if last else cost.fused_into,
        }

    @cached_property
    def labels(self) -> dict[str, str]:
        return labels(list(self.profile.layers))

    @cached_property
    def table_data(self) -> dict[str, object]:
        """What `widgets/src/views/layers.ts` takes."""
        rows = self.rows
        return {
            "name": self.name,
            "totals": totals(rows),
            "overflow": first_overflow(rows),
            "topics": [
                {"name": name, "columns": ["layer", *TOPICS[name]], "finding": text, "layer": layer}
                for name, (text, layer) in self.answers.items()
            ],
            "columns": [
                {
                    "name": key,
                    "title": title,
                    "hint": hint,
                    "width": width,
                    "ranks": ranks(rows, key),
                }
                for key, (title, hint, width, *_) in COLUMNS.items()
            ],
            "rows": [
                {
                    "name": row["layer"],
                    "label": self.labels[row["layer"]],
                    "cells": cells(row),
                    "reads": row["reads"],
                    "keepable": row["float32"] is not None,
                    "fusedInto": row["fused_into"],
                    "bars": bars,
                }
                for row, bars in zip(rows, bars_of(rows), strict=True)
            ],
        }

    @property
    def answers(self) -> dict[str, tuple[str, str | None]]:
        """For each topic, what was found, and the layer to look at."""
        answers = {"time": self._most("time", "Slowest"), "memory": self._most("bytes", "Largest")}
        now, all_half = (
            "overflows" if error == math.inf else f"is off by {error_text(error)}"
            for error in (self.error, self.all_half_error)
        )
        text = f"The output {all_half} in half floats. Tick the layers to keep in float32."
        if self.keep:
            kept = captions.counted(len(self.keep), "layer")
            text = f"With {kept} in float32, the output {now}. With none, it {all_half}."
        answers["precision"] = text, None
        if self.comparison:
            verdict = self.comparison.verdict
            for name, label in self.labels.items():
                verdict = verdict.replace(repr(name), repr(label))
            answers["comparison"] = verdict, self.comparison.wrong
        return answers

    def _most(self, column: str, word: str) -> tuple[str, str | None]:
        amounts: dict[str, Any] = {row["layer"]: dict(row)[column] for row in self.rows}
        first = sorted(filter(amounts.get, amounts), key=lambda name: -amounts[name])[:3]
        shares = (f"{self.labels[k]} ({amounts[k] / sum(amounts.values()):.0%})" for k in first)
        return f"{word}: {', '.join(shares) or 'none'}", next(iter(first), None)

    def parts(self, name: str) -> dict[str, np.ndarray]:
        """What can be opened in the texel explorer, by name."""
        measured = self.profile.layers[name]
        exact, value = measured.exact, measured.layer.outputs[0]
        parts, half = {"activations": exact}, self.halves[value]
        with np.errstate(invalid="ignore", over="ignore"):
            if exact.dtype.kind == "f":
                parts |= {"half floats": half, "error": half - exact}
            for each in self.comparison.compared if self.comparison else ():
                if each.value == value and each.theirs is not None:
                    theirs = each.theirs.astype(np.float32)
                    parts |= {"theirs": theirs, "difference": theirs - exact.astype(np.float32)}
        for k, weight in enumerate(measured.weights):
            is_bias = k == 1 and any(kind in measured.layer.op for kind in ("conv", "dense"))
            parts["bias" if is_bias else f"weights {k + 1}" if k else "weights"] = weight
        return parts
