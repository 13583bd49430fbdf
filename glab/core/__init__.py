"""`Tensor`, and how a function of tensors becomes a program: tracing, `operation` and `fuse`."""

from glab.core.dtypes import DType, optional_dtype
from glab.core.operators import Axes, Operand
from glab.core.tensor import Tensor, upload
from glab.core.trace import Trace, Traced, cast, current, node_of
