"""The widgets. Each is an ipywidget, so it composes with `ipywidgets.link` and `HBox`."""

import lazy_loader

# Loaded on first use: some need pythreejs or matplotlib, which would delay all the others.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
