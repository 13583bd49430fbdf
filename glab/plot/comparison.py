"""The static twin of the layout comparison."""

from __future__ import annotations

from matplotlib.figure import Figure

from glab.plot.explorer import legend, readback_panels
from glab.plot.page import page
from glab.views import captions
from glab.views.comparison import ComparedLayouts, accessed, reaches


def comparison_figure(
    compared: ComparedLayouts, selection: tuple[int, ...] | None, access: str
) -> Figure:
    shape, lit = compared.own.placement.shape, None
    if selection is not None:
        lit = accessed(shape, selection, reaches(shape, bool(compared.own.channels_last))[access])
    touched = {} if lit is None else compared.touched(lit)
    panels, notes = readback_panels(compared.own, selection, lit=lit)[:1], []
    for name, readback in compared.readbacks.items():
        if isinstance(readback, str):
            notes.append(f"{name}: {readback}")
            continue
        cost = (
            f"{captions.byte_size(readback.texels.nbytes)}, {captions.padding(readback.placement)}"
        )
        title = f"{name}\n{captions.texture_size(readback.placement)}\n{cost}"
        if name in touched:
            title += f"\n{access}: {captions.counted(touched[name], 'texel')}"
        panels += [
            p._replace(title=title) for p in readback_panels(readback, selection, lit=lit)[1:]
        ]
    rows = [panels[:1], *(panels[k : k + 4] for k in range(1, len(panels), 4))]
    heading = f"{shape} {compared.own.dtype}"
    return page(heading, "", rows, "\n".join(notes), lambda ax: legend(ax, compared.own, "value"))
