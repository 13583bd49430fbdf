"""An op's arguments that are not operands, in a form that can be part of a cache key."""

from typing import Any

import numpy as np

from glab.core.tensor import Tensor
from glab.errors import GlabTypeError

_PLAIN = frozenset((int, str, bool, type(None), type(...)))


class _Float(float):
    """A static float, which as a cache key must differ from the equal int, and 0.0 from -0.0."""

    def __eq__(self, other: object) -> bool:
        return repr(self) == repr(other) if isinstance(other, _Float) else float(self) == other

    def __hash__(self) -> int:
        return hash(repr(self))


def hashable(value: Any) -> Any:
    if type(value) in _PLAIN:
        return value
    if isinstance(value, tuple | list | range):
        return tuple([item if type(item) in _PLAIN else hashable(item) for item in value])
    if isinstance(value, np.ndarray | np.generic | Tensor):
        return hashable(value.tolist())
    if isinstance(value, float):
        return _Float(value)
    try:
        hash(value)
    except TypeError:
        raise GlabTypeError(f"expected numbers, names or a dtype here, not {value!r}") from None
    return value
