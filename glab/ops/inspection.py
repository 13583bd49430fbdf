"""What the Array API asks a namespace to say about itself."""

import numpy as np

from glab.core import dtypes
from glab.core.dtypes import Kind
from glab.gl import Device, default_device
from glab.layout.placement import MAX_RANK


class Info:
    """The answer of `glab.__array_namespace_info__()`."""

    def capabilities(self) -> dict[str, int]:
        present = dict.fromkeys(("boolean indexing", "data-dependent shapes"), True)
        return present | {"max dimensions": MAX_RANK}

    def default_device(self) -> Device:
        return default_device()

    def devices(self) -> list[Device]:
        return [default_device()]

    def default_dtypes(self, *, device: Device | None = None) -> dict[str, np.dtype | None]:
        whole = dict.fromkeys(("integral", "indexing"), dtypes.int32)
        return {"real floating": dtypes.float32, "complex floating": None, **whole}

    def dtypes(
        self, *, device: Device | None = None, kind: Kind | None = None
    ) -> dict[str, np.dtype]:
        """The standard's dtypes that glab has. It has float16 besides."""
        standard = [dtype for dtype in dtypes.ALL if dtype != dtypes.float16]
        return {d.name: d for d in standard if kind is None or dtypes.isdtype(d, kind)}
