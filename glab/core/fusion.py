"""`glab.fuse`: trace a function once, and run it as few passes."""

from __future__ import annotations

import functools
import inspect
import threading
import types
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, overload

import numpy as np

from glab.compiler import Program
from glab.core.arguments import static_key, swap_leaves
from glab.core.executable import Executable
from glab.core.history import History
from glab.core.scalars import derive, is_uniform, uniform_value
from glab.core.surroundings import Surroundings
from glab.core.tensor import Tensor, upload
from glab.core.trace import Trace, Traced, active, same_device
from glab.errors import GlabTypeError, GlabValueError
from glab.gl import Device, default_device
from glab.layout import Layout

MAX_TRACES = 64  # for each fused function
Static = str | int | Iterable[str | int]


class Fused:
    """A function that `glab.fuse` has wrapped."""

    __wrapped__: Callable[..., Any]
    _attribute = "_fused_method"

    def __init__(self, function: Callable[..., Any], static: Static = ()) -> None:
        if not callable(function):
            raise GlabTypeError(f"glab.fuse takes a function, not {function!r}")
        functools.update_wrapper(self, function, updated=())
        self._signature = inspect.signature(function)
        names = list(self._signature.parameters)
        wanted = [static] if isinstance(static, str | int) else list(static or ())
        for item in wanted:
            if item not in names and item not in range(len(names)):
                raise GlabValueError(f"static={item!r} is not one of the parameters {names}")
        self._static = {item if isinstance(item, str) else names[item] for item in wanted}
        self._cache: OrderedDict[Any, list[Executable]] = OrderedDict()
        self._surroundings = Surroundings()
        self._lock = threading.RLock()

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        if instance is None:
            return self
        # Kept on the instance, so that its cache lasts. A copy of the instance needs its own.
        kept = getattr(instance, "__dict__", {})
        bound = types.MethodType(self.__wrapped__, instance)
        if self._attribute not in kept or kept[self._attribute].__wrapped__ != bound:
            kept[self._attribute] = Fused(bound, self._static - {"self"})
        return kept[self._attribute]

    def __set_name__(self, owner: type, name: str) -> None:
        self._attribute = f"_fused_{owner.__name__}_{name}"

    def __reduce__(self) -> Any:
        module = inspect.getmodule(self.__wrapped__)
        name = getattr(self, "__qualname__", "")
        by_name = getattr(module, name, None) is self
        return name if by_name else (Fused, (self.__wrapped__, self._static))

    def __repr__(self) -> str:
        return f"<fused {getattr(self, '__name__', 'function')}{self._signature}>"

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if (trace := active.get()) is not None:  # part of a larger fused function
            bound = swap_leaves(
                self._signature.bind(*args, **kwargs),
                self._static,
                lambda value, _: trace.lift(value) if isinstance(value, np.ndarray) else value,
            )
            return self.__wrapped__(*bound.args, **bound.kwargs)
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
        bound = self._signature.bind(*args, **kwargs)
        leaves: list[Any] = []

        def collect(value: Any, _: str) -> Any:
            leaves.append(value)
            return ...

        rest = swap_leaves(bound, self._static, collect)
        placed = [leaf for leaf in leaves if isinstance(leaf, Tensor)]
        first = next(iter(placed or Surroundings(self.__wrapped__).tensors()), None)
        device = default_device() if first is None else first.device
        for tensor in placed:
            same_device(device, tensor.device)
        tensors, numbers = [], []
        kinds: list[tuple[Any, Layout | None]] = []
        for leaf in leaves:
            if is_uniform(leaf):
                numbers.append(leaf)
                kinds.append((type(leaf), None))
            else:
                tensors.append(leaf if isinstance(leaf, Tensor) else upload(leaf, None, device))
                kinds.append((tensors[-1]._slot, leaf.layout if isinstance(leaf, Tensor) else None))
        key = (device.key, static_key(rest.arguments), tuple(kinds))
        with self._lock:
            if self._surroundings.changed():
                self._cache.clear()
            variants = self._cache.pop(key, [])
            self._cache[key] = variants  # as the most recent
            for executable in variants:
                if (values := derive(executable.formulas, numbers)) is not None:
                    break
            else:
                executable, values = self._trace(bound, device, kinds, numbers)
                variants[:] = [executable, *variants[:7]]
                compiled_in = (arguments for _, arguments, _ in self._cache)
                self._surroundings = Surroundings(self.__wrapped__, *compiled_in)
            while len(self._cache) > MAX_TRACES:
                self._cache.popitem(last=False)
        return executable, device, tensors, [uniform_value(value) for value in values]

    def _trace(
        self, bound: inspect.BoundArguments, device: Device, kinds: list[Any], numbers: list[Any]
    ) -> tuple[Executable, list[Any]]:
        pending = iter(kinds)
        with Trace(device).recording() as trace:

            def stand_in(_: Any, name: str) -> Traced:
                kind, layout = next(pending)
                if isinstance(kind, type):
                    return trace.scalar(kind, name)
                return Traced(trace.input(kind, name), layout)

            trace.values = values = list(numbers)
            traced = swap_leaves(bound, self._static, stand_in)
            return Executable(trace, self.__wrapped__(*traced.args, **traced.kwargs)), values


@overload
def fuse(function: Callable[..., Any], static: Static = ()) -> Fused: ...
@overload
def fuse(*, static: Static = ()) -> Callable[[Callable[..., Any]], Fused]: ...
def fuse(function: Callable[..., Any] | None = None, static: Static = ()) -> Any:
    """Compile a function of tensors into as few passes as pay.

    It is traced once for each set of shapes, dtypes and layouts, and again if a variable, an item
    or an attribute that it reads from outside has changed. Scalar arguments are uniforms, so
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
