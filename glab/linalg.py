"""Norms and products, as in `numpy.linalg`. What needs a factorisation is left out."""

from typing import NoReturn

from glab.core import dispatch
from glab.ops.norms import *  # noqa: F403
from glab.ops.norms import __all__ as __all__


def __getattr__(name: str) -> NoReturn:
    raise dispatch.missing("glab.linalg", name)
