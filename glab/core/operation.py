"""`@operation` makes a function of traced tensors callable on real ones, as a cached program."""

import functools
import inspect
import weakref
from collections.abc import Callable, Sequence
from typing import Any, Concatenate, Literal, ParamSpec, Protocol, TypeVar, overload

import numpy as np

from glab.compiler import Slot, tensor_slot
from glab.core.executable import Executable
from glab.core.operators import Operand, refuse_out
from glab.core.scalars import is_uniform, uniform_value
from glab.core.tensor import Tensor, upload
from glab.core.trace import Trace, Traced, active, current, same_device
from glab.errors import GlabTypeError, LayoutError, SizeError
from glab.gl import Device, resolve_device
from glab.layout import DENSE, Layout, check_shape, resolve
from glab.symbolic import Expr

P = ParamSpec("P")
R = TypeVar("R")
_SYMBOLIC = (Traced, Expr)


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
    if "out" in kwargs:
        refuse_out(kwargs.pop("out"))
    device = kwargs.pop("device", None)
    chosen = None if device is None else resolve_device(device)
    real = False
    for operand in operands:
        if isinstance(operand, _SYMBOLIC):
            return _record(current(), function, operands, args, kwargs)
        if isinstance(operand, Tensor):
            same_device(chosen or operand._device, operand._device)
            chosen, real = operand._device, True
    trace = active.get()
    if trace is not None and (not real or _mentions_size((args, tuple(kwargs.values())))):
        same_device(trace.device, chosen or trace.device)
        return _record(trace, function, operands, args, kwargs)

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
    static = (frozen(args), frozen(tuple(kwargs.items()))) if args or kwargs else ((), ())
    executable = _compile(function, chosen.key, tuple(kinds), *static)
    return executable(chosen, [tensor._storage for tensor in tensors], scalars)


@functools.lru_cache(maxsize=2048)
def _compile(
    function: Callable[..., Any],
    device: weakref.ref[Device],
    kinds: tuple[Any, ...],
    args: tuple[Any, ...],
    kwargs: tuple[tuple[str, Any], ...],
) -> Executable:
    with Trace(resolve_device(device())).recording() as trace:
        operands: list[Any] = []
        for position, kind in enumerate(kinds):
            name = "abcdefgh"[position] if len(kinds) <= 8 else f"part{position}"
            if isinstance(kind, Slot):
                operands.append(Traced(trace.input(kind, name), kind.layout))
            elif isinstance(kind, tuple):
                operands.append(Traced(trace.input(kind[0], name)))
            else:
                operands.append(trace.scalar(kind, name) if isinstance(kind, type) else kind)
        return Executable(trace, _record(trace, function, operands, args, dict(kwargs)))


def _record(
    trace: Trace,
    function: Callable[..., Any],
    operands: Sequence[Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> Any:
    lifted = [trace.lift(operand) for operand in operands]
    wanted = kwargs.pop("layout", None)
    if wanted is not None and "layout" not in inspect.signature(function).parameters:
        raise GlabTypeError(f"{function.__name__} takes no layout=; call to_layout on its result")
    if trace.depth:  # one op within another, whose own result is the one that must fit
        return function(*lifted, *args, **kwargs)
    trace.count_op()
    trace.depth += 1
    try:
        result = function(*lifted, *frozen(args), **{k: frozen(v) for k, v in kwargs.items()})
    except SizeError as error:
        name = function.__name__.strip("_")
        raise SizeError(f"{name} cannot be made to work at every size: {error}") from None
    finally:
        trace.depth -= 1
    inherited = next((operand._layout for operand in lifted if operand._layout), DENSE)
    layout = inherited if wanted is None else resolve(wanted)
    if isinstance(result, Traced):
        return _placed(trace, result, layout, wanted is not None)
    return type(result)(_placed(trace, part, layout, False) for part in result)


def _placed(trace: Trace, result: Traced, layout: Layout, insist: bool) -> Traced:
    """A result takes its first tensor operand's layout, or `dense` if that cannot hold it."""
    if all(isinstance(n, int) for n in result.shape):
        check_shape(result.shape)
        if layout != DENSE:
            try:
                tensor_slot("", result.shape, result.dtype, layout, trace.target)
            except LayoutError:
                if insist:
                    raise
                layout = DENSE
    elif not insist:
        layout = DENSE
    return Traced(result.node, layout)


class _Float(float):
    """A static float, which as a cache key must differ from the equal int, and 0.0 from -0.0."""

    def __eq__(self, other: object) -> bool:
        return repr(self) == repr(other) if isinstance(other, _Float) else float(self) == other

    def __hash__(self) -> int:
        return hash(repr(self))


def frozen(value: Any) -> Any:
    """A static argument in a form that can be a cache key."""
    if isinstance(value, tuple | list | range):
        return tuple(map(frozen, value))
    if isinstance(value, Traced):
        value._unknown()
    if isinstance(value, np.ndarray | np.generic | Tensor):
        return frozen(value.tolist())
    if isinstance(value, float):
        return _Float(value)
    try:
        hash(value)
    except TypeError:
        raise GlabTypeError(f"expected numbers, names or a dtype here, not {value!r}") from None
    return value


def _mentions_size(value: object) -> bool:
    if isinstance(value, tuple | list):
        return any(map(_mentions_size, value))
    return isinstance(value, Expr)
