"""The widgets. Each is an ipywidget, so it composes with `ipywidgets.link` and `HBox`."""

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
