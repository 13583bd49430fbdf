"""`glab.fuse`: trace a function once, and run it as few passes."""

from __future__ import annotations

import functools
import inspect
import threading
import types
import zlib
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, overload

import numpy as np

from glab.array.executable import Executable, is_uniform, rebuilt, uniform_value
from glab.array.history import History
from glab.array.operation import frozen
from glab.array.tensor import Tensor, upload
from glab.array.trace import Trace, Traced, active, same_device
from glab.compiler import Program
from glab.errors import GlabTypeError, GlabValueError
from glab.gl.device import Device, default_device
from glab.layout import Layout

MAX_TRACES = 64  # for each fused function
Static = str | int | Iterable[str | int]


class _Call:
    """One call's arguments, sorted into textures, uniforms and what is compiled in."""

    def __init__(self, fused: Fused, args: Sequence[Any], kwargs: dict[str, Any]) -> None:
        self.bound = fused._signature.bind(*args, **kwargs)
        self.static = fused._static
        self.leaves: list[Any] = []
        self.shape = tuple(
            (name, _key(value) if name in self.static else self._flatten(value, self._spread(name)))
            for name, value in self.bound.arguments.items()
        )

    def _spread(self, name: str) -> bool:
        kind = self.bound.signature.parameters[name].kind
        return kind in (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)

    def _flatten(self, value: Any, spread: bool = False) -> Any:
        if isinstance(value, Tensor | np.ndarray) or is_uniform(value):
            self.leaves.append(value)
            return ...
        if spread or _has_tensor(value):
            items = value.items() if isinstance(value, dict) else enumerate(value)
            return type(value), tuple((key, self._flatten(item)) for key, item in items)
        return _key(value)

    def replay(self, function: Callable[..., Any], stand_in: Callable[[str], Any]) -> Any:
        """Call `function` with `stand_in(name)` in the place of each leaf."""

        def swap(value: Any, name: str, spread: bool = False) -> Any:
            if isinstance(value, Tensor | np.ndarray) or is_uniform(value):
                return stand_in(name)
            if not (spread or _has_tensor(value)):
                return value
            if isinstance(value, dict):
                return {key: swap(item, str(key)) for key, item in value.items()}
            return rebuilt(value, [swap(item, f"{name}{k}") for k, item in enumerate(value)])

        swapped = {
            name: value if name in self.static else swap(value, name, self._spread(name))
            for name, value in self.bound.arguments.items()
        }
        bound = inspect.BoundArguments(self.bound.signature, OrderedDict(swapped))
        return function(*bound.args, **bound.kwargs)


def _has_tensor(value: Any) -> bool:
    if isinstance(value, dict | tuple | list):
        return any(map(_has_tensor, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Tensor | np.ndarray)


def _key(value: Any) -> Any:
    """A static value as a cache key that tells 1, 1.0 and True apart."""
    if isinstance(value, dict):
        return dict, tuple((key, _key(item)) for key, item in value.items())
    if isinstance(value, tuple | list):
        return type(value), tuple(map(_key, value))
    if isinstance(value, slice):
        return slice, value.start, value.stop, value.step
    return type(value), getattr(value, "dtype", None), frozen(value)


def _surroundings(function: Any, seen: set[int]) -> list[Any]:
    """What the names that a function reads from outside are bound to, through its helpers too."""
    function = function.__wrapped__ if isinstance(function, Fused) else function
    if not isinstance(function, types.FunctionType) or id(function) in seen:
        return []
    if (function.__module__ or "").partition(".")[0] in ("glab", "numpy", "einops"):
        return []
    seen.add(id(function))
    codes = [function.__code__]
    names: list[str] = []
    for code in codes:
        names += code.co_names
        codes += [inner for inner in code.co_consts if isinstance(inner, types.CodeType)]
    scope = function.__globals__
    readers: list[Any] = [functools.partial(scope.get, name) for name in names if name in scope]
    readers += [functools.partial(_contents, cell) for cell in function.__closure__ or ()]
    return readers + [inner for read in readers for inner in _surroundings(read(), seen)]


def _checksum(value: Any) -> int:
    """A checksum, since an array can change with no name being rebound."""
    return zlib.crc32(value.tobytes()) if isinstance(value, np.ndarray) else 0


def _contents(cell: types.CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # not bound yet
        return None


class Fused:
    """A function that `glab.fuse` has wrapped."""

    __wrapped__: Callable[..., Any]

    def __init__(self, function: Callable[..., Any], static: Static = ()) -> None:
        if not callable(function):
            raise GlabTypeError(f"glab.fuse takes a function, not {function!r}")
        functools.update_wrapper(self, function, updated=())
        self._signature = inspect.signature(function)
        names = list(self._signature.parameters)
        wanted = [static] if isinstance(static, str | int) else list(static)
        for item in wanted:
            if item not in names and item not in range(len(names)):
                raise GlabValueError(f"static={item!r} is not one of the parameters {names}")
        self._static = {item if isinstance(item, str) else names[item] for item in wanted}
        self._cache: OrderedDict[Any, Executable] = OrderedDict()
        self._watched: list[tuple[Callable[[], Any], Any, int]] = []
        self._lock = threading.RLock()

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> Any:
        module = inspect.getmodule(self.__wrapped__)
        name = getattr(self, "__qualname__", "")
        return (
            name
            if getattr(module, name, None) is self
            else (Fused, (self.__wrapped__, self._static))
        )

    def __repr__(self) -> str:
        return f"<fused {getattr(self, '__name__', 'function')}{self._signature}>"

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if active.get() is not None:  # part of a larger fused function
            return self.__wrapped__(*args, **kwargs)
        executable, device, tensors, scalars = self._prepare(args, kwargs)
        return executable(device, [t._storage for t in tensors], scalars)

    def program(self, *args: Any, **kwargs: Any) -> Program:
        """The program that these arguments would run. Each of its `passes` has its `glsl`."""
        return self._prepare(args, kwargs)[0].program

    def history(self, *args: Any, **kwargs: Any) -> History:
        """Run pass by pass, keeping what each one wrote and how long it took."""
        return History(*self._prepare(args, kwargs))

    def reads(self, index: Any, *args: Any, **kwargs: Any) -> tuple[set[tuple[int, ...]], ...]:
        """For each tensor argument in order, the indices that the result at `index` reads.

        With several results, it is the first that is followed.
        """
        history = self.history(*args, **kwargs)
        found = history.reads(index)
        return tuple(
            set(map(tuple, found[slot].tolist())) for slot in range(len(history.arguments))
        )

    def _prepare(
        self, args: Sequence[Any], kwargs: dict[str, Any]
    ) -> tuple[Executable, Device, list[Tensor], list[Any]]:
        call = _Call(self, args, kwargs)
        devices = [leaf.device for leaf in call.leaves if isinstance(leaf, Tensor)]
        device = devices[0] if devices else default_device()
        for other in devices:
            same_device(device, other)
        tensors, scalars = [], []
        kinds: list[tuple[Any, Layout | None]] = []
        for leaf in call.leaves:
            if is_uniform(leaf):
                scalars.append(uniform_value(leaf))
                kinds.append((type(leaf), None))
            else:
                tensors.append(leaf if isinstance(leaf, Tensor) else upload(leaf, None, device))
                kinds.append((tensors[-1]._slot, leaf.layout if isinstance(leaf, Tensor) else None))
        key = (device._reference, call.shape, tuple(kinds))
        with self._lock:
            if any(
                read() is not value or _checksum(value) != was for read, value, was in self._watched
            ):
                self._cache.clear()
            if key not in self._cache:
                self._cache[key] = self._trace(call, device, kinds)
                self._watched = [(r, r(), _checksum(r())) for r in _surroundings(self, set())]
                if len(self._cache) > MAX_TRACES:
                    self._cache.popitem(last=False)
            self._cache.move_to_end(key)
            return self._cache[key], device, tensors, scalars

    def _trace(self, call: _Call, device: Device, kinds: list[Any]) -> Executable:
        pending = iter(kinds)
        with Trace(device).recording() as trace:

            def stand_in(name: str) -> Traced:
                kind, layout = next(pending)
                if isinstance(kind, type):
                    return trace.scalar(kind, name)
                return Traced(trace.input(kind, name), layout)

            return Executable(trace, call.replay(self.__wrapped__, stand_in))


@overload
def fuse(function: Callable[..., Any], static: Static = ()) -> Fused: ...
@overload
def fuse(*, static: Static = ()) -> Callable[[Callable[..., Any]], Fused]: ...
def fuse(function: Callable[..., Any] | None = None, static: Static = ()) -> Any:
    """Compile a function of tensors into as few passes as pay.

    It is traced once for each set of shapes, dtypes and layouts, and again if a name that it reads
    from outside is rebound, or is a NumPy array that has changed. Python scalars are uniforms, so
    changing one compiles nothing. The arguments named in `static` are compiled in instead, so they
    may set shapes or decide an `if`.

    >>> import glab
    >>> @glab.fuse
    ... def brighten(x, gain):
    ...     return glab.clip(x[::-1] * gain, 0, 1)
    >>> x = glab.asarray([0.25, 0.75])
    >>> brighten(x, 2.0).tolist(), len(brighten.program(x, 2.0).passes)
    ([1.0, 0.5], 1)
    """
    return functools.partial(Fused, static=static) if function is None else Fused(function, static)
