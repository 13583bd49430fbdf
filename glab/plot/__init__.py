"""Static pictures. Each widget has a matplotlib twin here, loaded when it is first used."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from glab.plot.explorer import texel_figure

__all__ = ["texel_figure"]


def __getattr__(name: str) -> Any:
    # A tensor's summary lives in this package too, and must not wait for matplotlib.
    if name == "texel_figure":
        from glab.plot.explorer import texel_figure

        return texel_figure
    raise AttributeError(f"module 'glab.plot' has no attribute {name!r}")
