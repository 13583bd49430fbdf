"""`glab.fuse`: a function whose ops run together, as few passes."""

from __future__ import annotations

import functools
import inspect
import types
import weakref
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import Any, overload

import numpy as np

from glab.compiler import Program
from glab.core.executable import Executable
from glab.core.freezing import Frozen
from glab.core.history import History
from glab.core.outcomes import Outcome, lend
from glab.core.recording import Recording, active
from glab.core.replay import Memo
from glab.core.structures import leaves_of, mapped
from glab.core.tensor import Tensor
from glab.core.tracing import Names, Parameters, trace
from glab.errors import GlabTypeError, TraceError
from glab.gl import Device

MAX_SIGNATURES = 64  # sets of shapes, dtypes and layouts that a fused function remembers


class Fused:
    """A function that `glab.fuse` has wrapped."""

    __wrapped__: Callable[..., Any]

    def __init__(
        self, function: Callable[..., Any], static: Names = (), repack: bool = True
    ) -> None:
        if not callable(function):
            raise GlabTypeError(f"glab.fuse takes a function, not {function!r}")
        functools.update_wrapper(self, function, updated=())
        self._parameters = Parameters(function, static)
        self._signature, self._static = self._parameters.signature, self._parameters.static
        self._repack = repack
        self._memos: dict[Hashable, Memo] = {}  # the least recently used first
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
        if (outer := active()) is not None:  # part of a larger fused function
            return self._trace(args, kwargs, into=outer)[1]
        replay, outcome = self._trace(args, kwargs)
        tensors = replay.executable(outcome.values)(replay.device, replay.textures, replay.numbers)
        return outcome.deliver(tensors)

    def freeze(self, *args: Any, **kwargs: Any) -> Frozen:
        """A snapshot for arguments like these, which never runs the function's Python again.

        Tensors and numbers among the arguments may change from call to call, but other shapes,
        dtypes and arguments are refused. Everything else that the function reads keeps its present
        value, until you freeze it again.

        One program must serve every value of a number, so the function gets it as a tensor with no
        axes, and cannot branch on it unless it is `static`. That tensor is a `numbers.Real`, but
        not a `float`. If a test of its type leaves it unused and changes the answer, `freeze`
        raises.

        A snapshot may write to an argument that overlaps no other, but not to a tensor from
        outside. If it returns `x[i]` for an argument `i`, that result is a read-only copy.

        >>> import glab
        >>> settings = {"gain": 2.0}
        >>> x = glab.asarray([1.0, 2.0])
        >>> frozen = glab.fuse(lambda x, bias: x * settings["gain"] + bias).freeze(x, 0.0)
        >>> settings["gain"] = 10.0
        >>> frozen(x, 0.5).tolist()
        [2.5, 4.5]
        """
        name, named = getattr(self, "__name__", "function"), self._parameters.named(args, kwargs)
        frozen = Frozen(name, self._parameters, named, *self._trace(args, kwargs, once=True))
        # A stand-in is no float to `isinstance`, and a branch on that leaves its number unused.
        if frozen._unused and not _agree(_tried(frozen, args, kwargs), _tried(self, args, kwargs)):
            raise TraceError(
                f"{name} gives another answer when frozen, where {frozen._unused[0]} is a traced "
                "tensor and no Python number. Test it with isinstance(..., numbers.Real), or name "
                "it in glab.fuse(static=...)"
            )
        return frozen

    def program(self, *args: Any, **kwargs: Any) -> Program:
        """The `Program` that these arguments would run, with its `passes` and its `summary()`.

        Elementwise ops, movement ops and loops join the pass that reads them. A value that is read
        at several indices gets its own pass if that is cheaper. Long reductions take several
        passes, and a large product, transpose or stencil may add one to rearrange its data.
        """
        replay, outcome = self._trace(args, kwargs)
        executable: Executable = replay.executable(outcome.values)
        return executable.prepare(replay.device, replay.textures, replay.numbers).program

    def history(self, *args: Any, **kwargs: Any) -> History:
        """Run pass by pass, keeping each one's result and time. `PixelHistory` shows this."""
        replay, outcome = self._trace(args, kwargs)
        return History(replay, replay.executable(outcome.values))

    def reads(
        self, index: Sequence[int] | int, *args: Any, **kwargs: Any
    ) -> tuple[set[tuple[int, ...]], ...]:
        """For each tensor argument, the set of indices that the result at `index` reads.

        If there are several results, this follows the first. It cannot follow a `glab.kernel`.
        """
        history = self.history(*args, **kwargs)
        found = history.reads(index)
        return tuple(
            set(map(tuple, found[slot].tolist())) for slot in range(len(history.arguments))
        )

    def _trace(
        self, args: tuple[object, ...], kwargs: dict[str, object], once: bool = False,
        into: Recording | None = None,
    ) -> tuple[Any, Any]:  # fmt: skip
        named = self._parameters.named(args, kwargs)
        device, kinds, lends = None, list[Hashable](), once
        for name, value in named:
            for leaf in leaves_of(value):
                if isinstance(leaf, (Tensor, np.ndarray)):
                    kinds.append(leaf.shape)
                    if isinstance(leaf, Tensor):
                        device = device or leaf.device
                    else:
                        lends = True
                elif name in self._static and isinstance(leaf, int | float | str):
                    kinds.append(leaf)  # so that each of its values gets literals of its own

        def call(*values: object) -> object:
            lent = lend(leaves_of([x for _, x in named]), leaves_of(values), once) if lends else ()
            if kwargs:
                keywords = zip(kwargs, values[len(args) :], strict=True)
                result = self.__wrapped__(*values[: len(args)], **dict(keywords))
            else:
                result = self.__wrapped__(*values)
            if into is None:
                return Outcome(result, lent)
            if any(loan.has_changed for loan in lent):
                raise TraceError(
                    "this function writes to a NumPy array that another fused function gave it; "
                    "pass glab.asarray(array)"
                )
            return result

        memo_on = None if once else functools.partial(self._memo, tuple(kinds))
        return trace(
            call, named, device, static=self._static, memo_on=memo_on, into=into, fused=True,
            repack=self._repack,
        )  # fmt: skip

    def _memo(self, kinds: Hashable, device: Device) -> Memo:
        key = device.key, kinds
        known = self._memos.pop(key, None)
        memo = self._memos[key] = known or Memo()
        if len(self._memos) > MAX_SIGNATURES:
            for oldest in list(self._memos)[:-MAX_SIGNATURES]:
                self._memos.pop(oldest, memo)
        return memo


def _tried(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> object:
    """A call on copies: its result if it has one, and the tensors as it left them."""
    arrays = Tensor, np.ndarray
    args, kwargs = mapped((args, kwargs), lambda x: x.copy() if isinstance(x, arrays) else x)
    result = function(*args, **kwargs)
    given = [x for x in leaves_of((args, kwargs)) if isinstance(x, arrays)]
    return given if result is None else (result, given)


def _agree(a: object, b: object) -> bool:
    """Whether two results are the same, up to rounding."""
    pairs: Any = zip_longest(leaves_of(a), leaves_of(b), fillvalue=[])
    return all(
        np.shape(x) == np.shape(y) and np.allclose(np.asarray(x), np.asarray(y), 1e-3, 1e-6, True)
        for x, y in pairs
    )


@overload
def fuse(function: Callable[..., Any], static: Names = (), *, repack: bool = True) -> Fused: ...
@overload
def fuse(*, static: Names = (), repack: bool = True) -> Callable[[Callable[..., Any]], Fused]: ...
def fuse(
    function: Callable[..., Any] | None = None, static: Names = (), *, repack: bool = True
) -> Any:
    """Compile the ops of a function together, so that they run in few passes.

    The function's Python runs on every call, so it gives the same answer as it does unfused,
    whatever it reads or changes. Its arguments and results may be tuples, lists or dicts, and NumPy
    arrays among the arguments become tensors. It cannot read a value that depends on a tensor
    argument, or hand a tensor to another thread; both raise `TraceError`.

    static: The names of arguments whose values are compiled into the shaders as constants.
    repack: Whether a large product may first copy its operands to a faster layout. Pass False to
        compare the speed of your own layouts.

    The function is compiled again only when its ops, or their shapes, dtypes or layouts, change. A
    tensor that it reads from outside is an input, so new weights compile nothing, and whatever
    depends only on them is computed once. A number that is an argument becomes a uniform. Any other
    number, such as `gain * 2`, is a constant until it first changes, which costs one compile. So
    is a list, or a NumPy array of integers, with up to 256 elements.

    The function may write to its arguments, even if they overlap, and to tensors from outside. They
    get their new values when the call returns, and keep their old ones if it raises. A NumPy array
    gets its new values by a readback, and must not overlap another argument. A tensor that the
    function keeps for later is computed when it is first used. On a device with `float_bits=16`,
    each op's result is rounded to a half float, just as it is unfused.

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
