"""Convolutions, pooling and activations, with channels last, as in TensorFlow.js and TFLite.

The batch axis may be left out. "same" padding puts the odd element after, as TensorFlow does.
"""

from glab.ops.nn import *  # noqa: F403
from glab.ops.nn import __all__ as __all__
