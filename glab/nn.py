"""Convolutions, pooling and activations, with channels last, as in TensorFlow.js and TFLite.

The batch axis may be left out. If "same" padding is uneven, the extra row or column goes at the
end, as in TensorFlow. Padding may also be given as `(before, after)` pairs.
"""

from glab.ops.nn import *  # noqa: F403
from glab.ops.nn import __all__ as __all__
