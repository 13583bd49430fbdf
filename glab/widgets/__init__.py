"""The widgets. Each is an ipywidget, so it composes with `ipywidgets.link` and `HBox`."""

from glab.widgets.effect import Effect
from glab.widgets.explorer import TexelExplorer, show
from glab.widgets.frames import capture
from glab.widgets.pixels import TensorTexture
from glab.widgets.sources import Canvas, Picture, Scene

__all__ = [
    "Canvas",
    "Effect",
    "Picture",
    "Scene",
    "TensorTexture",
    "TexelExplorer",
    "capture",
    "show",
]
