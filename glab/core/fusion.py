"""`glab.fuse`: a function whose ops run together, as few passes."""

from __future__ import annotations

import functools
import inspect
import types
import weakref
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from typing import Any, overload

import numpy as np

from glab.compiler import Program
from glab.core.arguments import Parameters, StandIns, Static
from glab.core.dispatch import FUNCTIONS
from glab.core.executable import Executable, results_in
from glab.core.freezing import Frozen
from glab.core.history import History
from glab.core.replay import Memory, Replay
from glab.core.scalars import is_uniform
from glab.core.structures import leaves_of, mapped
from glab.core.tensor import Tensor
from glab.core.trace import active
from glab.errors import GlabTypeError
from glab.gl import Device, default_device, resolve_device

MAX_SIGNATURES = 64  # sets of shapes, dtypes and layouts that a fused function remembers


class Fused:
    """A function that `glab.fuse` has wrapped."""

    __wrapped__: Callable[..., Any]

    def __init__(
        self, function: Callable[..., Any], static: Static = (), repack: bool = True
    ) -> None:
        if not callable(function):
            raise GlabTypeError(f"glab.fuse takes a function, not {function!r}")
        functools.update_wrapper(self, function, updated=())
        self._parameters = Parameters(function, static)
        self._signature, self._static = self._parameters.signature, self._parameters.static
        self._repack = repack
        self._memories: dict[Hashable, Memory] = {}  # the least recently used first
        self._methods: dict[int, dict[str, Any]] = {}  # for each instance, by its id

    def __get__(self, instance: object, owner: type | None = None) -> Fused:
        """A method remembers apart for each instance, without keeping it alive or changing it."""
        if instance is None:
            return self
        bound = types.MethodType(self.__wrapped__, instance)
        if id(instance) not in self._methods:
            first = set(list(self._signature.parameters)[:1])
            self._methods[id(instance)] = vars(Fused(bound, self._static - first, self._repack)) | {
                "__wrapped__": None
            }
            with suppress(TypeError):  # it has slots
                weakref.finalize(instance, self._methods.pop, id(instance), None)
        method = Fused.__new__(Fused)
        vars(method).update(self._methods[id(instance)], __wrapped__=bound)
        return method

    def __reduce__(self) -> Any:
        module = inspect.getmodule(self.__wrapped__)
        name = getattr(self, "__qualname__", "")
        by_name = getattr(module, name, None) is self
        return name if by_name else (Fused, (self.__wrapped__, self._static, self._repack))

    def __repr__(self) -> str:
        return f"<fused {getattr(self, '__name__', 'function')}{self._signature}>"

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if active.get() is not None:  # part of a larger fused function
            return self._run(StandIns(_as_tensor), self._parameters.named(args, kwargs), len(args))
        replay, executable, result = self._replay(args, kwargs)
        tensors = executable(replay.device, replay.textures, replay.numbers)
        for leaf, tensor in zip(leaves_of(result), tensors, strict=True):
            if replay.owns(leaf):  # the function may have kept it too
                leaf.stands_for(tensor)
        return mapped(result, lambda _: tensors.pop(0))

    def freeze(self, *args: Any, **kwargs: Any) -> Frozen:
        """A snapshot for arguments like these. It runs none of the function's Python again.

        Tensors and scalar arguments may change from call to call. All else that the function reads
        is kept as it is now: freeze again to take it afresh.

        >>> import glab
        >>> settings = {"gain": 2.0}
        >>> x = glab.asarray([1.0, 2.0])
        >>> frozen = glab.fuse(lambda x, bias: x * settings["gain"] + bias).freeze(x, 0.0)
        >>> settings["gain"] = 10.0
        >>> frozen(x, 0.5).tolist()
        [2.5, 4.5]
        """
        given = (leaf for leaf in leaves_of((args, kwargs)) if isinstance(leaf, Tensor))
        device = next((tensor.device for tensor in given), None)
        return Frozen(
            self.__wrapped__, self._parameters, resolve_device(device), args, kwargs, self._repack
        )

    def program(self, *args: Any, **kwargs: Any) -> Program:
        """The program that these arguments would run. Each of its `passes` has its `glsl`."""
        return self._replay(args, kwargs)[1].program

    def history(self, *args: Any, **kwargs: Any) -> History:
        """Run pass by pass, keeping what each one wrote and how long it took."""
        replay, executable, _ = self._replay(args, kwargs)
        inputs = executable.inputs(replay.device, replay.textures, replay.numbers)
        arguments = replay.tensors[: replay.arguments]
        return History(executable, replay.device, arguments, inputs, replay.numbers)

    def reads(
        self, index: Sequence[int] | int, *args: Any, **kwargs: Any
    ) -> tuple[set[tuple[int, ...]], ...]:
        """For each tensor argument in order, the indices that the result at `index` reads.

        With several results, it is the first that is followed.
        """
        history = self.history(*args, **kwargs)
        found = history.reads(index)
        return tuple(
            set(map(tuple, found[slot].tolist())) for slot in range(len(history.arguments))
        )

    def _replay(
        self, args: tuple[object, ...], kwargs: dict[str, object]
    ) -> tuple[Replay, Executable, object]:
        named = self._parameters.named(args, kwargs)
        device, kinds = None, list[Hashable]()
        for name, value in named:
            for leaf in leaves_of(value):
                if isinstance(leaf, Tensor | np.ndarray):
                    kinds.append(leaf.shape)
                    device = device or (leaf.device if isinstance(leaf, Tensor) else None)
                elif name in self._static and isinstance(leaf, int | float | str):
                    kinds.append(leaf)  # so that each of its values gets literals of its own

        def stand_in(value: object, name: str, nested: bool) -> object:
            if isinstance(value, Tensor | np.ndarray):
                return replay.argument(value, name)
            if is_uniform(value) and not (nested and isinstance(value, int)):
                replay.names[id(value)] = name, value
            return value

        memory_on = functools.partial(self._memory, tuple(kinds))
        with Replay(device or default_device(), memory_on, device is not None) as replay:
            replay.repack = self._repack
            result = self._run(StandIns(stand_in), named, len(args))
            return replay, replay.finish(results_in(result)), result

    def _run(self, swap: StandIns, named: list[tuple[str, object]], positional: int) -> object:
        values = [x if name in self._static else swap.within(x, name) for name, x in named]
        keywords = {named[k][0]: values[k] for k in range(positional, len(named))}
        try:
            return self.__wrapped__(*values[:positional], **keywords)
        finally:
            swap.write_back()

    def _memory(self, kinds: Hashable, device: Device) -> Memory:
        key = device.key, kinds
        memory = self._memories[key] = self._memories.pop(key, Memory())
        if len(self._memories) > MAX_SIGNATURES:
            self._memories.pop(next(iter(self._memories)), memory)
        return memory


def _as_tensor(value: object, name: str, nested: bool) -> object:
    return FUNCTIONS["asarray"](value) if isinstance(value, np.ndarray) else value


@overload
def fuse(function: Callable[..., Any], static: Static = (), *, repack: bool = True) -> Fused: ...
@overload
def fuse(*, static: Static = (), repack: bool = True) -> Callable[[Callable[..., Any]], Fused]: ...
def fuse(
    function: Callable[..., Any] | None = None, static: Static = (), *, repack: bool = True
) -> Any:
    """Compile a function of tensors into as few passes as pay.

    The function runs on every call, so it gives what it gives unfused, whatever it reads or sets.
    Its ops are only looked up, and it is compiled again only when they differ: new tensors and new
    numbers compile nothing, or once. Arguments named in `static` are always compiled in.

    A large product copies its operands to a layout of the compiler's first. With `repack=False` it
    reads them as they lie, so that layouts can be compared.

    >>> import glab
    >>> @glab.fuse
    ... def brighten(x, gain):
    ...     return glab.clip(x[::-1] * gain, 0, 1)
    >>> x = glab.asarray([0.25, 0.75])
    >>> brighten(x, 2.0).tolist(), len(brighten.program(x, 2.0).passes)
    ([1.0, 0.5], 1)
    """
    wrap = functools.partial(Fused, static=static, repack=repack)
    return wrap if function is None else wrap(function)
