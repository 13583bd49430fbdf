"""What effects are written with: GLSL's vocabulary, and the types of their parameters and inputs.

A vector or a colour lies along the last axis. Positions are `(row, column)` in pixels, from the top
left, as in `glab.image.sample`.
"""

from glab.ops.shading import *  # noqa: F403
from glab.ops.shading import __all__ as __all__
