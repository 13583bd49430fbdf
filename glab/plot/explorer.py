"""The texel explorer's static twin. It stays clear of pyplot, whose state is not thread-safe."""

from __future__ import annotations

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from glab.layout import Layout
from glab.plot import captions, colours
from glab.plot.pane import HATCH, Paint, draw_pane, fitted_size, outline
from glab.plot.scene import LANE_LETTERS, Scene, checked_index, drawable, lane_letters

# Lengths are in pixels at DPI.
DPI = 100
WIDTH = 800
PANE = (370.0, 400.0)
MARGIN = 20
HEADING = 78
LEGEND = 48
LINE = 15


class NotebookFigure(Figure):
    """A figure that a notebook can show although pyplot has never been imported."""

    def _repr_png_(self) -> bytes:
        png = io.BytesIO()
        self.savefig(png, format="png")
        return png.getvalue()


def texel_figure(
    x: Any,
    layout: Layout | str | None = None,
    *,
    names: Sequence[str] | None = None,
    selection: Sequence[int] | int | None = None,
    lanes: str = "RGBA",
    color_by: str = "value",
) -> Figure:
    """What `glab.show` shows for the same arguments, as a matplotlib figure for print.

    >>> figure = texel_figure([[0, 1, 2], [3, 4, 5]], "packed", selection=(1, 2))
    >>> figure.axes[1].get_title("left")
    'texture: 2×1 RGBA texels'
    """
    scene = Scene.of(drawable(x), layout)
    index = None if selection is None else checked_index(scene.placement, selection)
    return scene_figure(scene, index, lane_letters(lanes), colours.colour_mode(color_by), names)


def scene_figure(
    scene: Scene,
    selection: tuple[int, ...] | None,
    lanes: str,
    color_by: str,
    names: Sequence[str] | None,
) -> Figure:
    placement = scene.placement
    worked = "" if selection is None else placement.explain(selection, names)
    sizes = {name: fitted_size(sheet.grid, PANE) for name, sheet in scene.sheets.items()}
    tallest = max((height for _, height in sizes.values()), default=0)
    height = HEADING + tallest + LEGEND + LINE * len(worked.splitlines())
    figure = NotebookFigure((WIDTH / DPI, height / DPI), DPI)

    def box(left: float, top: float, w: float, h: float) -> tuple[float, float, float, float]:
        return left / WIDTH, 1 - (top + h) / height, w / WIDTH, h / height

    def write(left: float, top: float, text: str, **style: Any) -> None:
        figure.text(left / WIDTH, 1 - top / height, text, va="top", parse_math=False, **style)

    cost = f"{captions.byte_size(scene.nbytes)}, {captions.padding(placement)}"
    write(MARGIN, 12, f"{placement.shape} {scene.dtype} in {placement.layout}", weight="bold")
    write(WIDTH - MARGIN, 13, cost, ha="right", size=9)
    if not scene.sheets:
        write(WIDTH / 2, 60, "This tensor has no elements, so it has no texels.", ha="center")
        return figure

    titles = (captions.counted(scene.size, "element"), captions.texture_size(placement))
    for i, (name, sheet) in enumerate(scene.sheets.items()):
        axes = figure.add_axes(box(MARGIN + i * (PANE[0] + MARGIN), HEADING, *sizes[name]))
        axes.set_title(f"{name}: {titles[i]}", loc="left", size=9, pad=15)
        draw_pane(axes, sheet, sizes[name], _paint(scene, name, lanes, color_by))
        if selection is not None:
            element = np.asarray(
                np.ravel_multi_index(selection, placement.shape) if selection else 0
            )
            offset = element if name == "tensor" else scene.texel_offsets(element)
            outline(axes, sheet.grid, int(offset), sizes[name])
    _legend(figure.add_axes(box(MARGIN, HEADING + tallest + 14, 150, 8)), scene, color_by)
    write(
        MARGIN, HEADING + tallest + LEGEND - 2, worked, family="monospace", size=8, linespacing=1.3
    )
    return figure


def _paint(scene: Scene, sheet: str, lanes: str, color_by: str) -> Paint:
    def paint(offsets: np.ndarray, values: np.ndarray) -> np.ndarray:
        elements = offsets if sheet == "tensor" else scene.element_offsets(offsets)
        texels = scene.texel_offsets(offsets) if sheet == "tensor" else offsets
        lane = texels % scene.placement.lanes
        if color_by == "value":
            rgb = colours.shade(values, *scene.spread.scale)
        elif color_by == "position":
            rgb = colours.shade(elements, colours.POSITION, 0, scene.size - 1)
        else:
            rgb = np.array([colours.rgb(colour) for colour in colours.LANES], np.uint8)[lane]
        alpha = np.array([255 if letter in lanes else 40 for letter in LANE_LETTERS], np.uint8)
        opacity = alpha[lane] * (elements >= 0)
        return np.dstack([colours.mark_special(rgb, values), opacity])

    return paint


def _legend(axes: Axes, scene: Scene, color_by: str) -> None:
    keys = []
    if color_by == "lane":
        used = colours.LANES[: scene.placement.lanes]
        keys += [Patch(color=colour, label=LANE_LETTERS[i]) for i, colour in enumerate(used)]
        axes.set_axis_off()
    else:
        by_position = (colours.POSITION, 0, scene.size - 1)
        stops, low, high = scene.spread.scale if color_by == "value" else by_position
        ramp = LinearSegmentedColormap.from_list(color_by, stops)
        bar = axes.figure.colorbar(
            ScalarMappable(Normalize(), ramp), axes, orientation="horizontal"
        )
        ends = {0: low, 1: high} if high > low else {0.5: low}
        bar.set_ticks(list(ends), labels=[captions.number(end) for end in ends.values()], size=8)
        axes.get_xticklabels()[0].set_horizontalalignment("left")
        axes.get_xticklabels()[-1].set_horizontalalignment("right" if high > low else "center")
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    if scene.placement.padding:
        keys.append(Patch(label="padding", **HATCH))
    for name, (count, _) in scene.spread.special.items():
        label = f"{count:,} {captions.SPECIAL_NAMES[name]}"
        keys.append(Patch(color=colours.SPECIAL[name], label=label))
    if keys:
        anchor = (-0.05 if color_by == "lane" else 1.1, 0.5)
        style: dict[str, Any] = {"frameon": False, "fontsize": 8, "handlelength": 1.2}
        axes.legend(handles=keys, loc="center left", bbox_to_anchor=anchor, ncols=8, **style)
