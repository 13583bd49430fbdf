"""Finds the function for a tensor's method or for a name of NumPy's, or says why there is none.

The functions need `Tensor`, so they come in later rooms, and are entered in these tables.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from glab.errors import LeftOutError

F = TypeVar("F", bound=Callable[..., Any])

FUNCTIONS: dict[str, Any] = {}  # what `glab` exports, by name
METHODS: dict[str, Any] = {}  # what serves a method, and is not exported

# Other spellings of one function, such as `power` and `pow`, are the same object in NumPy.
_SIMILAR = {"amax": "max", "amin": "min", "array": "asarray", "dot": "matmul", "rint": "round"}
_SIMILAR |= {"cumprod": "cumulative_prod", "cumsum": "cumulative_sum", "swapaxes": "permute_dims"}
_SORTING = "sorting and searching"
_SHAPES = "functions whose result's shape depends on the data"
_WIDE = "64-bit, complex and other integer types"
_LEFT_OUT = {
    **dict.fromkeys(("sort", "argsort", "searchsorted"), _SORTING),
    **dict.fromkeys(("nonzero", "unique", "unique_all", "unique_counts"), _SHAPES),
    **dict.fromkeys(("unique_inverse", "unique_values"), _SHAPES),
    **dict.fromkeys(("float64", "complex64", "complex128", "int8", "int16", "int64"), _WIDE),
    **dict.fromkeys(("uint16", "uint32", "uint64"), _WIDE),
    "linalg": "linalg, apart from matmul, tensordot and vecdot",
}


def serves_method(function: F) -> F:
    METHODS[function.__name__] = function
    return function


def function_for(name: str) -> str | None:
    """The name of glab's function that does the job of NumPy's, if it has one.

    >>> function_for("arctan2"), function_for("power"), function_for("cbrt")
    ('atan2', 'pow', None)
    """
    if _SIMILAR.get(name, name) in FUNCTIONS:
        return _SIMILAR.get(name, name)
    return next((own for own in FUNCTIONS if vars(np).get(own, 0) is vars(np).get(name, 1)), None)


def missing(owner: str, name: str) -> AttributeError:
    """The error for an attribute that the namespace, or a tensor, does not have."""
    problem = f"{owner} has no attribute {name!r}"
    if own := function_for(name):
        return LeftOutError(f"{problem}; see glab.{own}")
    if name[:1] != "_" and (name in np.__all__ or hasattr(np.ndarray, name)):
        return LeftOutError(f"glab leaves out {_LEFT_OUT.get(name, name)}; use NumPy on t.numpy()")
    return AttributeError(problem)
