"""What a function reads from outside. A trace compiles that in, so it must notice a change."""

import functools
import inspect
import numbers
import sys
import sysconfig
import types
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from glab.core.tensor import Tensor

Getter = Callable[[], Any]

_PLAIN = (numbers.Number, np.generic, str, bytes, types.NoneType)
_LIBRARIES = tuple({sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib")})


class Surroundings:
    """All that can be reached from `roots`, as it is now.

    From the user's functions it follows globals, closures and defaults; from containers, their
    items; and from anything else, the attributes that those functions name.
    """

    def __init__(self, *roots: Any) -> None:
        self._readings: list[tuple[Getter, Any]] = []
        self._values = {id(root): root for root in roots}
        names: set[str] = set()
        owners: list[Any] = []
        pending = list(roots)
        while pending:
            value = pending.pop()
            if isinstance(value, (*_PLAIN, np.ndarray, Tensor)):
                continue
            new = set(_names(value)) - names
            names |= new
            readers = [read for owner in owners for read in _attributes(owner, new)]
            readers += _variables(value)
            if not (isinstance(value, types.ModuleType) and _is_library(vars(value))):
                owners.append(value)
                readers += _attributes(value, names)
            readings = [(read, read()) for read in readers]
            self._readings += readings
            for part in (*_parts(value), *(found for _, found in readings)):
                if id(part) not in self._values:
                    self._values[id(part)] = part
                    pending.append(part)
        digests = ((value, _digest(value)) for value in self._values.values())
        self._digests = [(value, digest) for value, digest in digests if digest is not None]

    def changed(self) -> bool:
        return any(not _same(read(), value) for read, value in self._readings) or any(
            _digest(value) != digest for value, digest in self._digests
        )

    def tensors(self) -> list[Tensor]:
        return [value for value in self._values.values() if isinstance(value, Tensor)]


def _is_library(scope: dict[str, Any]) -> bool:
    """Whether these are the globals of installed code, which is taken to be constant."""
    package = str(scope.get("__name__")).partition(".")[0]
    known = package in ("glab", *sys.builtin_module_names)
    return known or str(scope.get("__file__")).startswith(_LIBRARIES)


def _names(value: Any) -> Iterator[str]:
    """The globals and attributes that a function of the user's names."""
    if isinstance(value, types.FunctionType) and not _is_library(value.__globals__):
        codes = [value.__code__]
        for code in codes:
            yield from code.co_names
            codes += [inner for inner in code.co_consts if isinstance(inner, types.CodeType)]


def _variables(value: Any) -> Iterator[Getter]:
    if isinstance(value, types.FunctionType):
        scope = value.__globals__
        yield from (functools.partial(scope.get, name) for name in {*_names(value)} & scope.keys())
        yield from (functools.partial(_contents, cell) for cell in value.__closure__ or ())


def _attributes(owner: Any, names: Iterable[str]) -> Iterator[Getter]:
    def read(name: str) -> Any:
        found = inspect.getattr_static(owner, name, None)
        # Slots and traits are read. A property may do anything, so its code is followed instead.
        stored = inspect.isdatadescriptor(found) and not isinstance(found, property)
        return getattr(owner, name, None) if stored else found

    for name in () if type(owner) in (tuple, list, dict) else names:
        exists = inspect.getattr_static(owner, name, ...) is not ...
        if exists and _same(read(name), read(name)):  # some are made anew for each read
            yield functools.partial(read, name)


def _parts(value: Any) -> Iterable[Any]:
    match value:
        case dict():
            return [*value, *value.values()]
        case list() | tuple() | set():
            return value
        case functools.partial():
            return [value.func, *value.args, *value.keywords.values()]
        case types.MethodType():
            return [value.__func__, value.__self__]
        case types.FunctionType():
            return [*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]
        case property():
            return [value.fget]
    wrappers = ("__wrapped__", "__call__", "__getitem__")
    return [inspect.getattr_static(value, name, None) for name in wrappers]


def _digest(value: Any) -> Any:
    """For what can change with no name being rebound, something that changes with it."""
    if isinstance(value, np.ndarray):
        return value.shape, zlib.crc32(value.tobytes())
    return list(map(id, _parts(value))) if isinstance(value, dict | list | set) else None


def _same(a: Any, b: Any) -> bool:
    return a is b or (type(a) is type(b) and isinstance(a, _PLAIN) and repr(a) == repr(b))


def _contents(cell: types.CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # not bound yet
        return None
