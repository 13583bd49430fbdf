"""GLSL's functions for effects, and the types of an effect's parameters and inputs.

A vector or a colour lies along the last axis. Positions are `(row, column)` in pixels, from the top
left, as in `glab.image.sample`. Besides the classes below, these types annotate parameters.

`Color` is three numbers in linear light, or a CSS colour such as "#ff8800", which is converted.
`Vector` is two to four numbers, and `Annotated[Vector, -1, 1]` sets the range of their sliders.
`Matrix` is a 3×3 or 4×4 matrix that multiplies a column vector.

`Image` with an array as its default is a float32 table of 1 to 3 axes and up to 4 channels. You can
set it to another array, an image file or a `.cube` file. `Image = None` is a second source, which
has the frame's shape and kind of alpha, and is zeros until you set it.

`Premultiplied`, on the frame, asks for premultiplied alpha from every source. `DevicePixels` does
the same, and also makes an export count in device pixels rather than CSS pixels.
"""

from glab.ops.shading import *  # noqa: F403
from glab.ops.shading import __all__ as __all__
