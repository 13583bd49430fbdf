"""Sheets and palettes as the drawing core in `widgets/src/core/` takes them."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from glab.errors import GlabValueError
from glab.views import captions, colours
from glab.views.readback import Readback, Sheet

Reply = tuple[dict[str, Any], list[memoryview]]  # to the browser: JSON, and binary buffers

OVERVIEW_CELLS = 1 << 16  # a sheet up to this size is sent whole, and then needs no kernel
WINDOW_CELLS = 1 << 20  # more than a pane has pixels
MOST_WHOLE_SHEETS = 16  # any more share that many overviews' worth of cells
WIRE_TYPES = ("uint8", "float32", "int32", "float64")


def for_browser(data: Any, cells: int = OVERVIEW_CELLS) -> tuple[Any, dict[str, Sheet]]:
    """`data` with an overview in place of each sheet, and the sheets by the names given them."""
    sheets: dict[str, Sheet] = {}
    stand_ins: dict[Sheet, dict[str, Any]] = {}

    def swap(value: Any, key: str) -> Any:
        if isinstance(value, dict):
            return {name: swap(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [swap(item, key) for item in value]
        if isinstance(value, Sheet):
            name = f"{key} {len(sheets)}" if key in sheets else key
            sheets[name] = value
            return stand_ins.setdefault(value, {"name": name, "grid": asdict(value.grid)})
        return value

    swapped = swap(data, "")
    share = max(cells * MOST_WHOLE_SHEETS // max(len(sheets), MOST_WHOLE_SHEETS), 256)
    for sheet, stand_in in stand_ins.items():
        cols, rows = sheet.grid.sample(share)
        patch, (values,) = _patch(sheet, cols.offsets, rows.offsets)
        stand_in["overview"] = {**patch, "values": values.tobytes()}
    return swapped, sheets


def readback_data(readback: Readback, names: Sequence[str] | None = None) -> dict[str, Any]:
    """What `widgets/src/core/readback.ts` takes, once it has been through `for_browser`."""
    placement = readback.placement
    steps = placement.describe(names)
    axes, count = ", ".join(names or steps["axes"]), captions.counted(readback.size, "element")
    return {
        "layout": str(placement.layout),
        "dtype": readback.dtype.name,
        "placement": steps,
        "padding": placement.padding,
        "palette": palette_data(readback.stats.scale),
        "special": readback.stats.special,
        "captions": {
            "shape": str(placement.shape),
            "bytes": captions.byte_size(readback.texels.nbytes),
            "padding": captions.padding(placement),
            "tensor": f"[{axes}]" if names else f"[{axes}] · {count}" if axes else count,
            "texture": captions.texture_size(placement),
        },
        "sheets": replace(readback, names=names or readback.names).sheets,
    }


def window(sheet: Sheet, request: dict[str, Any]) -> Reply:
    """The values at the columns and rows that the browser has in view."""
    cols, rows = (_offsets(request.get(name), sheet.size) for name in ("cols", "rows"))
    if cols.size * rows.size > WINDOW_CELLS:
        raise GlabValueError(
            f"a window of {cols.size}×{rows.size} cells is past the limit of {WINDOW_CELLS:,}"
        )
    return _patch(sheet, cols, rows)


def palette_data(scale: colours.Scale) -> dict[str, Any]:
    stops, low, high = scale
    return {
        "value": stops,
        "low": low,
        "high": high,
        "position": colours.POSITION,
        "lanes": colours.LANES,
        "special": colours.SPECIAL,
    }


def _patch(sheet: Sheet, cols: np.ndarray, rows: np.ndarray) -> Reply:
    values = sheet.crossing(cols, rows)
    wire_type = next((each for each in WIRE_TYPES if np.can_cast(values.dtype, each)), "float64")
    values = np.ascontiguousarray(values, wire_type)
    patch = {"cols": cols.tolist(), "rows": rows.tolist(), "type": wire_type}
    return patch, [values.data.cast("B")]


def _offsets(given: object, size: int) -> np.ndarray:
    if not (given and isinstance(given, list)) or not all(
        type(offset) is int and 0 <= offset < size for offset in given
    ):
        raise GlabValueError(f"a window's columns and rows are lists of offsets in 0..{size - 1}")
    return np.array(given, np.int64)
