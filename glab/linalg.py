"""Norms and products, as in `numpy.linalg`. There are no matrix factorisations."""

from typing import NoReturn

from glab.core import dispatch
from glab.ops.norms import *  # noqa: F403
from glab.ops.norms import __all__ as __all__


def __getattr__(name: str) -> NoReturn:
    raise dispatch.missing("glab.linalg", name)
