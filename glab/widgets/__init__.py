"""The widgets. Each is an ipywidget, so it composes with `ipywidgets.link` and `HBox`."""

from glab.widgets.explorer import TexelExplorer, show

__all__ = ["TexelExplorer", "show"]
