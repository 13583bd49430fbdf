"""The widgets. Each is an ipywidget, so it composes with `ipywidgets.link` and `HBox`."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from glab.widgets.channels import ChannelPicker
    from glab.widgets.comparison import LayoutComparison
    from glab.widgets.coordinates import CoordinateMap
    from glab.widgets.editor import LayoutEditor
    from glab.widgets.effect import Effect
    from glab.widgets.explorer import TexelExplorer, show
    from glab.widgets.frames import capture
    from glab.widgets.history import PixelHistory
    from glab.widgets.identification import Identification, identify
    from glab.widgets.pixels import TensorTexture
    from glab.widgets.sources import Canvas, Picture, Scene

__all__ = [
    "Canvas",
    "ChannelPicker",
    "CoordinateMap",
    "Effect",
    "Identification",
    "LayoutComparison",
    "LayoutEditor",
    "Picture",
    "PixelHistory",
    "Scene",
    "TensorTexture",
    "TexelExplorer",
    "capture",
    "identify",
    "show",
]

# Loaded on first use: some need pythreejs or matplotlib, which would delay all the others.
_MODULES = {
    "Canvas": "sources",
    "ChannelPicker": "channels",
    "CoordinateMap": "coordinates",
    "Effect": "effect",
    "Identification": "identification",
    "LayoutComparison": "comparison",
    "LayoutEditor": "editor",
    "Picture": "sources",
    "PixelHistory": "history",
    "Scene": "sources",
    "TensorTexture": "pixels",
    "TexelExplorer": "explorer",
    "capture": "frames",
    "identify": "identification",
    "show": "explorer",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'glab.widgets' has no attribute {name!r}")
    return getattr(importlib.import_module(f"glab.widgets.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
