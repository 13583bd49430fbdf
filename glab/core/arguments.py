"""A fused function's arguments: the textures and uniforms, and the rest, which is compiled in."""

import inspect
from collections import OrderedDict
from collections.abc import Callable, Container
from typing import Any

import numpy as np

from glab.core.executable import rebuilt
from glab.core.operation import frozen
from glab.core.scalars import is_uniform
from glab.core.tensor import Tensor

_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


def swap_leaves(
    bound: inspect.BoundArguments, static: Container[str], swap: Callable[[Any, str], Any]
) -> inspect.BoundArguments:
    """The arguments with `swap(value, name)` in the place of each texture and uniform.

    Within a tuple, list or dict, integers stay as they are, since they may be a shape or axes.
    """

    def visit(value: Any, name: str, nested: bool, variadic: bool = False) -> Any:
        if isinstance(value, dict):
            return {key: visit(item, str(key), not variadic) for key, item in value.items()}
        if isinstance(value, tuple | list):
            return rebuilt(
                value, [visit(v, f"{name}{k}", not variadic) for k, v in enumerate(value)]
            )
        kept = nested and not isinstance(value, float | np.floating)
        leaf = isinstance(value, Tensor | np.ndarray) or (is_uniform(value) and not kept)
        return swap(value, name) if leaf else value

    kinds = {name: parameter.kind for name, parameter in bound.signature.parameters.items()}
    swapped = OrderedDict(
        (name, value if name in static else visit(value, name, False, kinds[name] in _VARIADIC))
        for name, value in bound.arguments.items()
    )
    return inspect.BoundArguments(bound.signature, swapped)


def static_key(value: Any) -> Any:
    """A value that is compiled in, as a cache key that tells 1, 1.0 and True apart."""
    if isinstance(value, dict):
        return dict, tuple((key, static_key(item)) for key, item in value.items())
    if isinstance(value, tuple | list):
        return type(value), tuple(map(static_key, value))
    if isinstance(value, slice):
        return slice, value.start, value.stop, value.step
    if isinstance(value, np.ndarray | Tensor):
        return value.shape, value.dtype, frozen(value)
    return type(value), frozen(value)
