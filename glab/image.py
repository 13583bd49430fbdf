"""Resizing, sampling, blurring and colour conversion.

An image is `(height, width)`, `(height, width, channels)` or `(batch, height, width, channels)`.
Results are floats, on the scale of the input.
"""

from glab.ops.image import *  # noqa: F403
from glab.ops.image import __all__ as __all__
