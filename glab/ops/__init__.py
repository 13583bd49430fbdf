"""The array functions. Each module's `__all__` is exported by `glab`."""

# ruff: noqa: F403
from glab.ops.creation import *
from glab.ops.elementwise import *
from glab.ops.indexing import *
from glab.ops.kernels import *
from glab.ops.loops import *
from glab.ops.manipulation import *
from glab.ops.products import *
from glab.ops.reductions import *
