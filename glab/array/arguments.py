"""What a fused function's program depends on: its arguments, and the names that it reads."""

from __future__ import annotations

import functools
import inspect
import types
import zlib
from collections import OrderedDict
from collections.abc import Callable, Container, Iterator
from typing import Any

import numpy as np

from glab.array.executable import rebuilt
from glab.array.operation import frozen
from glab.array.scalars import is_uniform
from glab.array.tensor import Tensor

_SPREAD = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


def swap_leaves(
    bound: inspect.BoundArguments, static: Container[str], swap: Callable[[Any, str], Any]
) -> inspect.BoundArguments:
    """The arguments with `swap(value, name)` in the place of each texture and uniform.

    Within a tuple, list or dict, integers stay as they are, since they may be a shape or axes.
    """

    def visit(value: Any, name: str, nested: bool, spread: bool = False) -> Any:
        if isinstance(value, dict):
            return {key: visit(item, str(key), not spread) for key, item in value.items()}
        if isinstance(value, tuple | list):
            return rebuilt(value, [visit(v, f"{name}{k}", not spread) for k, v in enumerate(value)])
        kept = nested and not isinstance(value, float | np.floating)
        leaf = isinstance(value, Tensor | np.ndarray) or (is_uniform(value) and not kept)
        return swap(value, name) if leaf else value

    kinds = {name: parameter.kind for name, parameter in bound.signature.parameters.items()}
    swapped = OrderedDict(
        (name, value if name in static else visit(value, name, False, kinds[name] in _SPREAD))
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


class Surroundings:
    """What a function reads from outside, through its helpers too, as it is now."""

    def __init__(self, function: Any) -> None:
        self._seen = [(read, read(), _checksum(read())) for read in _readers(function, set())]

    def changed(self) -> bool:
        return any(
            read() is not value or _checksum(value) != was for read, value, was in self._seen
        )

    def tensors(self) -> list[Tensor]:
        return [value for _, value, _ in self._seen if isinstance(value, Tensor)]


def _readers(function: Any, seen: set[int]) -> Iterator[Callable[[], Any]]:
    home = str(getattr(function, "__module__", "")).partition(".")[0]
    if not callable(function) or id(function) in seen or home in ("glab", "numpy", "einops"):
        return
    seen.add(id(function))
    readers: list[Callable[[], Any]] = []
    if isinstance(function, functools.partial):
        fixed = [function.func, *function.args, *function.keywords.values()]
    elif isinstance(function, types.MethodType):
        fixed = [function.__func__]
    elif isinstance(function, types.FunctionType):
        fixed = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
        scope, codes = function.__globals__, [function.__code__]
        for code in codes:
            readers += [functools.partial(scope.get, n) for n in code.co_names if n in scope]
            codes += [inner for inner in code.co_consts if isinstance(inner, types.CodeType)]
        readers += [functools.partial(_contents, cell) for cell in function.__closure__ or ()]
    else:
        fixed = [getattr(function, "__wrapped__", type(function).__call__)]
    readers += [functools.partial(fixed.__getitem__, k) for k in range(len(fixed))]
    for read in readers:
        yield read
        yield from _readers(read(), seen)


def _checksum(value: Any) -> Any:
    """An array can change with no name being rebound."""
    return (value.shape, zlib.crc32(value.tobytes())) if isinstance(value, np.ndarray) else None


def _contents(cell: types.CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # not bound yet
        return None
