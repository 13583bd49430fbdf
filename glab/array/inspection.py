"""What the Array API asks a namespace to say about itself, and what glab leaves out of it."""

from __future__ import annotations

from typing import Any

import numpy as np

from glab.array import dtypes
from glab.gl.device import Device, default_device
from glab.layout.placement import MAX_RANK

_SORTING = "glab leaves out sorting and searching"
_SHAPES = "glab leaves out functions whose result's shape depends on the data"
_WIDE = "glab leaves out 64-bit, complex and other integer types"
LEFT_OUT = {
    **dict.fromkeys(("sort", "argsort", "searchsorted"), _SORTING),
    **dict.fromkeys(("nonzero", "unique", "unique_all", "unique_counts"), _SHAPES),
    **dict.fromkeys(("unique_inverse", "unique_values"), _SHAPES),
    **dict.fromkeys(("float64", "complex64", "complex128", "int8", "int16", "int64"), _WIDE),
    **dict.fromkeys(("uint16", "uint32", "uint64"), _WIDE),
    "linalg": "glab leaves out linalg, apart from matmul, tensordot and vecdot",
    "fft": "glab leaves out fft",
}


class Info:
    """The answer of `glab.__array_namespace_info__()`."""

    def capabilities(self) -> dict[str, Any]:
        return {
            "boolean indexing": False,
            "data-dependent shapes": False,
            "max dimensions": MAX_RANK,
        }

    def default_device(self) -> Device:
        return default_device()

    def devices(self) -> list[Device]:
        return [default_device()]

    def default_dtypes(self, *, device: Device | None = None) -> dict[str, np.dtype | None]:
        return {
            "real floating": dtypes.float32,
            "complex floating": None,
            "integral": dtypes.int32,
            "indexing": dtypes.int32,
        }

    def dtypes(self, *, device: Device | None = None, kind: Any = None) -> dict[str, np.dtype]:
        """The standard's dtypes that glab has. It has float16 besides."""
        standard = [dtype for dtype in dtypes.ALL if dtype != dtypes.float16]
        return {d.name: d for d in standard if kind is None or dtypes.isdtype(d, kind)}
