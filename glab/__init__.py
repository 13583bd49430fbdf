"""Tensors that live in GPU textures: an Array API namespace, and notebook widgets to see them by.

Importing glab makes no GL context, and loads no widget or plotting library.
"""

import importlib as _importlib
import sys as _sys
from math import e, inf, nan, pi
from typing import Any as _Any

from glab import array as _array
from glab.array import *  # noqa: F403
from glab.array.inspection import Info as __array_namespace_info__  # noqa: F401, N813
from glab.array.spellings import missing as _missing
from glab.errors import GlabError
from glab.gl import Device, Texture, default_device
from glab.layout import Layout, Placement, place

__array_api_version__ = "2024.12"
newaxis = None

# Names whose modules are loaded on first use.
_LAZY = {
    "capture": "glab.widgets",
    "export_threejs": "glab.io",
    "from_image": "glab.io",
    "identify": "glab.widgets",
    "load": "glab.io",
    "load_tfjs_weights": "glab.io",
    "save_image": "glab.io",
    "show": "glab.widgets",
}
_LAZY_MODULES = ("effects", "plot", "puzzles", "samples", "widgets")

__all__ = ["Device", "GlabError", "Layout", "Placement", "Texture", "default_device", "place"]
__all__ += ["e", "inf", "nan", "newaxis", "pi"]
__all__ += _array.__all__

_sys.modules.update({"glab.nn": _array.nn, "glab.image": _array.image})  # for `import glab.nn`


def __getattr__(name: str) -> _Any:
    if name in _LAZY:
        return getattr(_importlib.import_module(_LAZY[name]), name)
    if name in _LAZY_MODULES:
        return _importlib.import_module(f"glab.{name}")
    raise _missing("glab", name)


def __dir__() -> list[str]:
    return sorted({*__all__, *_LAZY, *_LAZY_MODULES})
