"""Sheets and palettes as the drawing core in `widgets/src/core/` takes them."""

from dataclasses import asdict
from typing import Any

import numpy as np

from glab.errors import GlabValueError
from glab.plot import colours
from glab.plot.scene import Sheet
from glab.widgets.base import Reply

OVERVIEW_CELLS = 1 << 16  # a sheet up to this size is sent whole, and then needs no kernel
WINDOW_CELLS = 1 << 20  # more than a pane has pixels
WIRE_TYPES = {"f": "float32", "i": "int32", "u": "uint8", "b": "uint8"}


def sheet_data(sheet: Sheet) -> dict[str, Any]:
    cols, rows = sheet.grid.sample(OVERVIEW_CELLS)
    patch, (values,) = _patch(sheet, cols.offsets, rows.offsets)
    return {"grid": asdict(sheet.grid), "overview": {**patch, "values": values.tobytes()}}


def window(sheet: Sheet, request: dict[str, Any]) -> Reply:
    """The values at the columns and rows that the browser has in view."""
    cols, rows = (_offsets(request.get(name), sheet.values.size) for name in ("cols", "rows"))
    if cols.size * rows.size > WINDOW_CELLS:
        raise GlabValueError(
            f"a window of {cols.size}×{rows.size} cells is past the limit of {WINDOW_CELLS:,}"
        )
    return _patch(sheet, cols, rows)


def palette_data(spread: colours.Spread) -> dict[str, Any]:
    stops, low, high = spread.scale
    return {
        "value": stops,
        "low": low,
        "high": high,
        "position": colours.POSITION,
        "lanes": colours.LANES,
        "special": colours.SPECIAL,
    }


def _patch(sheet: Sheet, cols: np.ndarray, rows: np.ndarray) -> Reply:
    wire_type = WIRE_TYPES[sheet.values.dtype.kind]
    values = sheet.crossing(cols, rows).astype(wire_type, copy=False)
    patch = {"cols": cols.tolist(), "rows": rows.tolist(), "type": wire_type}
    return patch, [values.data.cast("B")]


def _offsets(given: Any, size: int) -> np.ndarray:
    if not (given and isinstance(given, list)) or not all(
        type(offset) is int and 0 <= offset < size for offset in given
    ):
        raise GlabValueError(f"a window's columns and rows are lists of offsets in 0..{size - 1}")
    return np.array(given, np.int64)
