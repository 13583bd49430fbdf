"""The static twin of the pixel history."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from glab.plot.explorer import readback_panels
from glab.plot.page import page
from glab.views import captions
from glab.views.history import Stage, beside


def history_figure(
    name: str,
    stages: Sequence[Stage],
    chosen: int,
    selection: tuple[int, ...] | None,
    reads: Mapping[int, np.ndarray],
) -> Figure:
    """`reads` has the offsets read in each stage, if there is a selection."""
    columns, shown = [], {stage.slot for stage in beside(stages, stages[chosen])}
    for k, stage in enumerate(stages):
        if stage.readback.size and stage.slot in shown:
            lit = None if k == chosen else reads.get(k)
            tensor, texture = readback_panels(
                stage.readback, selection if k == chosen else None, lit=lit
            )
            title = (
                f"{stage.name} {stage.readback.placement.shape}\n{stage.label[:28]}\n{stage.cost}"
            )
            title += "\n" if lit is None else f"\n{len(lit):,} read"
            size = captions.texture_size(stage.readback.placement)
            columns.append((tensor._replace(title=title), texture._replace(title=size)))
    across = math.ceil(len(columns) / math.ceil(len(columns) / 5))
    groups = [columns[k : k + across] for k in range(0, len(columns), across)]
    rows = [row for group in groups for row in zip(*group, strict=True)]
    left_out = sum(bool(stage.readback.size) for stage in stages) - len(columns)
    notes = f"{captions.counted(left_out, 'more stage')} not drawn" if left_out else ""
    passes = sum(stage.glsl is not None for stage in stages)
    return page(name, f"{passes} pass{'es' * (passes != 1)}", rows, notes)
