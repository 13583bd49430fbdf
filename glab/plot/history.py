"""A fused function's inputs and passes as a row of stages, each with what it holds."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from glab.core.history import History
from glab.views import captions
from glab.views.scene import Scene

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_DRAWN = 12  # stages in a figure


class Stage(NamedTuple):
    """An input or a pass. An input has no GLSL and takes no time."""

    name: str
    slot: int
    scene: Scene
    glsl: str | None = None
    seconds: float | None = None

    @property
    def cost(self) -> str:
        size = captions.byte_size(self.scene.texels.nbytes)
        if self.seconds is None:
            return size
        return f"{size} · {captions.number(self.seconds * 1000, 2)} ms"


def stages_of(history: History) -> list[Stage]:
    slots = history.program.slots
    inputs = [
        Stage(slots[slot].name, slot, Scene.of(tensor)) for slot, tensor in history.inputs.items()
    ]
    return inputs + [
        Stage(f"pass {k}", shader.writes, Scene.of(result), shader.glsl, seconds)
        for k, (shader, result, seconds) in enumerate(history.steps)
    ]


def history_figure(
    name: str,
    stages: Sequence[Stage],
    chosen: int,
    selection: tuple[int, ...] | None,
    reads: Mapping[int, np.ndarray],
) -> Figure:
    """`reads` has the offsets read in each stage, if there is a selection."""
    from glab.plot.explorer import scene_panels
    from glab.plot.page import page

    columns = []
    for k, stage in enumerate(stages):
        if stage.scene.size and (k < MOST_DRAWN - 1 or k == chosen):
            lit = None if k == chosen else reads.get(k)
            tensor, texture = scene_panels(stage.scene, selection if k == chosen else None, lit=lit)
            title = f"{stage.name} {stage.scene.placement.shape}\n{stage.cost}"
            title += "\n" if lit is None else f"\n{len(lit):,} read"
            size = captions.texture_size(stage.scene.placement)
            columns.append((tensor._replace(title=title), texture._replace(title=size)))
    across = math.ceil(len(columns) / math.ceil(len(columns) / 5))
    groups = [columns[k : k + across] for k in range(0, len(columns), across)]
    rows = [row for group in groups for row in zip(*group, strict=True)]
    left_out = sum(bool(stage.scene.size) for stage in stages) - len(columns)
    notes = f"{captions.counted(left_out, 'more stage')} not drawn" if left_out else ""
    passes = sum(stage.glsl is not None for stage in stages)
    return page(name, f"{passes} pass{'es' * (passes != 1)}", rows, notes)
