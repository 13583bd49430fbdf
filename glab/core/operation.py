"""`@operation` makes a function of traced tensors callable on real ones, as a cached program."""

import functools
import inspect
import weakref
from collections.abc import Callable, Sequence
from typing import Any, Concatenate, Literal, ParamSpec, Protocol, TypeVar, overload

from glab.compiler import Slot
from glab.core.dispatch import FUNCTIONS
from glab.core.executable import Executable
from glab.core.operators import Operand, refuse_out
from glab.core.scalars import is_uniform, uniform_value
from glab.core.static import hashable
from glab.core.tensor import Tensor, upload
from glab.core.trace import Trace, Traced, active, same_device
from glab.gl import Device, resolve_device

P = ParamSpec("P")
R = TypeVar("R")
_LISTS = frozenset((list, tuple))


# An op's body is handed traced tensors, and its callers may pass any operand.
class _OneOperand(Protocol):
    def __call__(
        self, op: Callable[Concatenate[Traced, P], R]
    ) -> Callable[Concatenate[Operand, P], R]: ...


class _TwoOperands(Protocol):
    def __call__(
        self, op: Callable[Concatenate[Traced, Traced, P], R]
    ) -> Callable[Concatenate[Operand, Operand, P], R]: ...


class _ThreeOperands(Protocol):
    def __call__(
        self, op: Callable[Concatenate[Traced, Traced, Traced, P], R]
    ) -> Callable[Concatenate[Operand, Operand, Operand, P], R]: ...


@overload
def operation(count: Literal[0]) -> Callable[[Callable[P, R]], Callable[P, R]]: ...
@overload
def operation(count: Literal[1] = 1) -> _OneOperand: ...
@overload
def operation(count: Literal[2]) -> _TwoOperands: ...
@overload
def operation(count: Literal[3]) -> _ThreeOperands: ...
@overload
def operation(count: int | None) -> Callable[[Callable[..., R]], Callable[..., R]]: ...
def operation(count: int | None = 1) -> object:
    """The first `count` parameters (None: all positional ones) are operands; the rest are static.

    The function is always handed `Traced` operands. Its `device` and `layout` keywords, if it has
    them, are dealt with here.
    """

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        @functools.wraps(function)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            if count is not None and len(args) < count:
                bound = inspect.signature(function).bind(*args, **kwargs)
                args, kwargs = bound.args, bound.kwargs
            split = len(args) if count is None else count
            return apply(function, args[:split], args[split:], kwargs)

        return wrapper

    return decorate


def apply(
    function: Callable[..., Any],
    operands: Sequence[Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> Any:
    chosen = None
    if kwargs:
        refuse_out(kwargs.pop("out", None))
        device = kwargs.pop("device", None)
        chosen = None if device is None else resolve_device(device)
    if not _LISTS.isdisjoint(map(type, operands)):
        operands = [_stacked(operand) for operand in operands]
    trace = active.get()
    if trace is not None and trace.wants(operands, (args, *kwargs.values()), chosen):
        return trace.record(function, operands, args, kwargs)
    for operand in operands:
        if isinstance(operand, Tensor):
            same_device(chosen or operand._device, operand._device)
            chosen = operand._device
    chosen = chosen or resolve_device(None)
    kinds: list[Any] = []
    tensors, scalars = [], []
    for operand in operands:
        if isinstance(operand, Tensor):
            kinds.append(operand._slot)
            tensors.append(operand)
        elif is_uniform(operand):
            kinds.append(type(operand))
            scalars.append(uniform_value(operand))
        elif type(operand) is int:
            kinds.append(operand)
        else:
            tensors.append(upload(operand, None, chosen))
            kinds.append((tensors[-1]._slot,))  # in a tuple: it has no say in the result's layout
    static = (hashable(args), hashable(tuple(kwargs.items()))) if args or kwargs else ((), ())
    executable = _compile(function, chosen.key, tuple(kinds), *static)
    return executable(chosen, [tensor._storage for tensor in tensors], scalars)


def _stacked(operand: object) -> object:
    """A list of tensors is stacked where they are, and not read back."""
    first = operand
    while isinstance(first, list | tuple) and first:
        first = next((item for item in first if isinstance(item, Tensor)), first[0])
    listed = first is not operand and isinstance(first, Tensor)
    return FUNCTIONS["asarray"](operand) if listed else operand


@functools.lru_cache(maxsize=2048)
def _compile(
    function: Callable[..., Any],
    device: weakref.ref[Device],
    kinds: tuple[Any, ...],
    args: tuple[Any, ...],
    kwargs: tuple[tuple[str, Any], ...],
) -> Executable:
    with Trace(resolve_device(device())) as trace:
        operands: list[Any] = []
        for position, kind in enumerate(kinds):
            name = "abcdefgh"[position] if len(kinds) <= 8 else f"part{position}"
            if isinstance(kind, Slot):
                operands.append(Traced(trace.input(kind, name), kind.layout))
            elif isinstance(kind, tuple):
                operands.append(Traced(trace.input(kind[0], name)))
            else:
                operands.append(trace.scalar(kind, name) if isinstance(kind, type) else kind)
        return Executable(trace, trace.record(function, operands, args, dict(kwargs)))
