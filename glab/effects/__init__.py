"""A gallery of effects. Each is short, so read it with `glab.effects.bloom??` and make it yours.

An effect takes a frame, `(height, width, 4)` in linear light, and returns 1, 3 or 4 channels. Run
one on a tensor, watch it with `glab.widgets.Effect`, or ship it with `glab.export_threejs`.
`Annotated[float, low, high]` sets the range of a parameter's slider.
`glab.widgets.Gallery()` shows them all.

Each accepts 1, 3 or 4 channels, with premultiplied alpha, and keeps transparent areas transparent.
Each treats a NaN or an infinite pixel as 0, which costs some of them a pass.
"""

from glab.effects.gallery import *  # noqa: F403
from glab.effects.gallery import __all__ as __all__
