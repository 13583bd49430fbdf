"""Tracing: a function is called on stand-ins, which record a graph instead of computing."""

from __future__ import annotations

import dataclasses
import inspect
import linecache
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from types import FrameType
from typing import Any, NamedTuple, Self

import numpy as np

from glab.compiler import Slot, Target, graph, tensor_slot
from glab.compiler.graph import FLOAT32, INT32, Constant, Input, Iota, Map, Node, Origin, Scalar
from glab.core import dtypes
from glab.core.operators import Operand
from glab.core.scalars import PYTHON_SCALARS, Formula, is_uniform
from glab.core.static import hashable
from glab.core.tensor import Tensor, slot_for, upload
from glab.errors import GlabError, GlabTypeError, GlabValueError, LayoutError, SizeError, TraceError
from glab.gl import Device
from glab.layout import DENSE, Layout, Placement, check_shape, resolve
from glab.symbolic import Expr, callers

MAX_OPS = 20_000
SMALL = 256  # a constant array up to this size can be written into the shader
UNKNOWN = (
    "a fused function is traced before it runs, so it cannot read a traced value, as in an `if`, "
    "`float()`, `range()` or a shape. Choose between values with glab.where, or name the argument "
    "in glab.fuse(static=...) to compile its value in"
)
_ESCAPED = (
    "this traced value has left the fused function that made it; return it from that function "
    "instead of keeping it"
)

active: ContextVar[Trace | None] = ContextVar("trace", default=None)
scopes: ContextVar[str] = ContextVar("scopes", default="")


class Traced(Tensor):
    """Stands in for a tensor while a function is traced. A weak one promotes as a Python scalar."""

    __slots__ = ("_layout", "_real", "_weak", "node", "trace")

    def __init__(self, node: Node, layout: Layout | None = None, *, weak: bool = False) -> None:
        self.node, self._layout, self._weak, self.trace = node, layout, weak, current()
        self._real: Tensor | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.node.shape  # type: ignore[return-value]  # named sizes act as ints

    @property
    def dtype(self) -> np.dtype:
        return self.node.dtype

    @property
    def device(self) -> Device:
        return self.trace.device

    @property
    def layout(self) -> Layout:
        return self._layout or DENSE

    @property
    def placement(self) -> Placement:
        return tensor_slot("", self.shape, self.dtype, self.layout, self.trace.target).placement

    def computed(self) -> Tensor:
        """The real tensor that this stands for. Raises `TraceError` if there can be none."""
        if self._real is None:
            return self.stands_for(self.trace.compute(self))
        return self._real

    def stands_for(self, tensor: Tensor) -> Tensor:
        self._real = tensor
        if self.trace.base is None:  # it has ended, and holds the textures that this came from
            self.trace = Trace(tensor.device)
        return tensor

    _device = property(lambda self: self.device)
    _slot = property(lambda self: self.computed()._slot)
    _storage = property(lambda self: self.computed()._storage)

    def __repr__(self) -> str:
        try:
            return repr(self.computed())
        except TraceError:
            return f"Traced(shape={self.shape}, dtype={self.dtype})"

    def _repr_html_(self) -> str | None:
        try:
            return self.computed()._repr_html_()
        except TraceError:
            return None


class TracedNumber(Traced):
    """A number whose every value one program serves: a snapshot's argument, or a loop's index."""

    __slots__ = ("kind",)

    def __init__(self, node: Node, kind: type) -> None:
        super().__init__(node, weak=kind in PYTHON_SCALARS)
        self.kind = kind

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """To a user's `isinstance` it is the number, so the function takes the same branch."""
        asker = next(f for f in callers.frames() if f.f_globals.get("__name__") != "abc")
        return self.kind if callers.is_users(asker) else TracedNumber

    def _operate(self, name: str, python: Callable[..., object], *operands: Any) -> Any:
        """An operator between numbers gives another, which Python works out if it will be there."""
        trace = current()
        if not all(isinstance(x, TracedNumber | Expr) or _is_number(x) for x in operands):
            return super()._operate(name, python, *operands)
        parts = [trace.lift(x).node if isinstance(x, Traced) else x for x in operands]
        in_shader = any(isinstance(x, Expr | Node) and not isinstance(x, Scalar) for x in parts)
        if trace.values is None or in_shader:
            node = super()._operate(name, python, *operands).node
            weak = all(trace.lift(x)._weak for x in operands)
            zero = node.dtype.type(0)
            return TracedNumber(node, type(zero.item() if weak else zero))
        value = Formula(python, parts, None).evaluate(trace.values)
        trace.formulas.append(Formula(python, parts, value))
        if not is_uniform(value):
            return value
        trace.values.append(value)
        return trace.scalar(type(value), "_".join(x.name for x in parts if isinstance(x, Scalar)))


class Limit(NamedTuple):
    """A range that a scalar argument must lie in."""

    position: int
    low: int
    high: int
    error: Callable[[int], GlabError]


class Check(NamedTuple):
    """A shader cannot raise, so the program raises `error` if any element of `failed` is true."""

    failed: Node
    error: Callable[[], GlabError]


class Trace:
    """One run of a function on stand-ins. Whatever else the function reads is a constant of it.

    In a `fused` one, each op's result is rounded as if it had been stored on the device.
    """

    # These are replaced and never changed, so that an earlier state can be kept and gone back to.
    inputs: tuple[Input, ...] = ()
    captured: dict[Input, Tensor | np.ndarray] = {}  # noqa: RUF012  # the inputs that are constants
    scalars: tuple[Scalar, ...] = ()
    limits: tuple[Limit, ...] = ()
    checks: tuple[Check, ...] = ()
    raises = True  # whether Python will be there to raise what a check finds
    repack = True  # whether an operand may be copied to a layout that is quicker to read

    def __init__(self, device: Device, target: Target | None = None, fused: bool = False) -> None:
        self.device, self.target = device, target or device.target
        self.fused, self.rounds = fused, fused and self.target.float_bits == 16
        self.values: list[Any] | None = None  # of the scalars, if Python will be there to run
        self.formulas: list[Formula] = []
        self.depth = self.ops = 0  # ops being traced within each other, and traced so far
        self.base: FrameType | None = None  # the frame that called the function
        self._lifted: dict[object, tuple[object, Traced]] = {}

    def __enter__(self) -> Self:
        self._token, self.base = active.set(self), sys._getframe(1)
        return self

    def __exit__(self, *_: object) -> None:
        active.reset(self._token)
        self.base = None
        self._lifted.clear()

    def wants(self, operands: Sequence[object], static: object, device: Device | None) -> bool:
        """Whether to record an op. One on real tensors alone is run at once, and is a constant."""
        symbolic = any(self.owns(x) or isinstance(x, Expr) for x in operands)
        if symbolic or not any(isinstance(x, Tensor) for x in operands) or _mentions_size(static):
            same_device(self.device, device or self.device)
            return True
        return False

    def owns(self, value: object) -> bool:
        return isinstance(value, Traced) and value.trace is self

    def record(
        self,
        function: Callable[..., Any],
        operands: Sequence[object],
        args: tuple[object, ...],
        kwargs: dict[str, Any],
    ) -> Any:
        """Call an op's function on traced operands, and give each of its results a layout."""
        lifted = [self.lift(operand) for operand in operands]
        wanted = kwargs.pop("layout", None)
        if wanted is not None and "layout" not in inspect.signature(function).parameters:
            raise GlabTypeError(
                f"{function.__name__} takes no layout=; call to_layout on its result"
            )
        if self.depth:  # one op within another, whose own result is the one that must fit
            return function(*lifted, *args, **kwargs)
        self.ops += 1
        if self.ops > MAX_OPS:
            raise GlabValueError(
                f"a fused function may have {MAX_OPS:,} ops; write its loop with glab.fori_loop"
            )
        self.depth, token = 1, graph.origin.set(self._origin())
        try:
            result = function(
                *lifted, *hashable(args), **{k: hashable(v) for k, v in kwargs.items()}
            )
            if wanted is not None:
                return self._placed(result, resolve(wanted), True)
            inherited = next((operand._layout for operand in lifted if operand._layout), DENSE)
            if isinstance(result, Traced):
                return self._placed(result, inherited)
            return type(result)(self._placed(part, part._layout or inherited) for part in result)
        except SizeError as error:
            name = function.__name__.strip("_")
            raise SizeError(f"{name} cannot be made to work at every size: {error}") from None
        finally:
            self.depth = 0
            graph.origin.reset(token)

    def _origin(self) -> Origin:
        for frame in filter(callers.is_users, callers.frames(self.base)):
            code, line = frame.f_code, frame.f_lineno
            text = linecache.getline(code.co_filename, line).strip()
            return Origin(scopes.get(), f"{code.co_name.strip('<>')}:{line}", text)
        return Origin(scopes.get())

    def _placed(self, result: Traced, layout: Layout, insist: bool = False) -> Traced:
        """A result takes its first tensor operand's layout, or `dense` if that cannot hold it."""
        if all(isinstance(n, int) for n in result.shape):
            check_shape(result.shape)
            try:
                if layout != DENSE:
                    tensor_slot("", result.shape, result.dtype, layout, self.target)
            except LayoutError:
                if insist:
                    raise
                layout = DENSE
        elif not insist:
            layout = DENSE
        return Traced(graph.in_half_precision(result.node) if self.rounds else result.node, layout)

    def compute(self, value: Traced) -> Tensor:
        raise TraceError(UNKNOWN if active.get() is self else _ESCAPED)

    def input(
        self, slot: Slot, name: str, known: np.ndarray | None = None, constant: bool = False
    ) -> Input:
        own = dataclasses.replace(slot, name=name)
        self.inputs += (Input(slot.shape, slot.dtype, (), own, known, constant),)
        return self.inputs[-1]

    def scalar(self, kind: type, name: str) -> Traced:
        """A uniform for a Python or NumPy scalar of this type."""
        self.scalars += (Scalar((), dtypes.narrow(kind), (), name, len(self.scalars)),)
        return TracedNumber(self.scalars[-1], kind)

    def lift(self, value: Any) -> Traced:
        """Any operand as a traced one. What is not traced yet becomes a constant of the program."""
        if isinstance(value, Traced):
            if value.trace is self:
                return value
            value = value.computed()
        if isinstance(value, Expr):
            return Traced(Iota((), INT32, (), value), weak=True)
        if type(value) in PYTHON_SCALARS:
            return Traced(Constant((), PYTHON_SCALARS[type(value)], (), value), weak=True)
        if isinstance(value, Tensor):
            same_device(self.device, value.device)
            return self._constant(id(value), value, value._slot, value.layout)
        array, dtype = dtypes.host_array(value)
        with np.errstate(over="ignore"):
            if self.rounds and dtype == FLOAT32 and not self.depth and not _is_number(value):
                array = array.astype(np.float16)  # as an upload would
            array = array.astype(dtype)
        if array.ndim == 0:
            return Traced(Constant((), dtype, (), array.item()))
        key = (array.shape, dtype, array.tobytes())
        return self._constant(key, array, slot_for(array.shape, dtype, DENSE, self.target), None)

    def _constant(
        self, key: object, value: Tensor | np.ndarray, slot: Slot, layout: Layout | None
    ) -> Traced:
        if key not in self._lifted:
            known = np.asarray(value) if value.size <= SMALL else None
            node = self.input(slot, "captured", known, constant=True)
            self.captured = self.captured | {node: self._kept(value)}
            self._lifted[key] = value, Traced(node, layout)
        return self._lifted[key][1]

    def _kept(self, value: Tensor | np.ndarray) -> Tensor | np.ndarray:
        """An op uploads its small arrays for each run, so the cache of ops holds no textures."""
        once = isinstance(value, np.ndarray) and (self.fused or value.size > SMALL)
        return upload(value, None, self.device) if once else value


@contextmanager
def scope(name: str) -> Iterator[None]:
    """Name the passes made within, for every widget and report. Scopes nest.

    >>> import glab
    >>> @glab.fuse
    ... def centred(x):
    ...     with glab.scope("mean"):
    ...         mean = x.mean()
    ...     return x - mean
    >>> centred.program(glab.ones(200)).passes[0].label
    'mean'
    """
    if not isinstance(name, str) or not name.strip():
        raise GlabTypeError(f"a scope's name is text such as 'blur', not {name!r}")
    token = scopes.set("/".join(filter(None, (scopes.get(), " ".join(name.split())))))
    try:
        yield
    finally:
        scopes.reset(token)


def current() -> Trace:
    trace = active.get()
    if trace is None:
        raise TraceError(_ESCAPED)
    return trace


def same_device(a: Device, b: Device) -> None:
    if a is not b:
        raise GlabValueError(
            f"the tensors are on two devices, {a} and {b}; move one with t.to_device(device)"
        )


def node_of(x: Operand, dtype: np.dtype | None = None) -> Node:
    """The graph node for an operand, cast to `dtype` if one is given."""
    traced = current().lift(x)
    node = traced.node
    dtype = node.dtype if dtype is None else dtype
    if isinstance(node, Constant) and traced._weak:
        if dtype.kind in "iu":
            dtypes.check_fits(node.value, node.value, dtype)
        with np.errstate(over="ignore"):
            return Constant((), dtype, (), dtype.type(node.value).item())
    if isinstance(node, Scalar) and traced._weak and node.dtype == INT32 and dtype == graph.UINT8:
        traced.trace.limits += (Limit(node.position, 0, 255, partial(dtypes.overflow, dtype)),)
    return cast(node, dtype)


def cast(node: Node, dtype: np.dtype) -> Node:
    return node if node.dtype == dtype else Map(node.shape, dtype, (node,), "cast")


def _is_number(value: object) -> bool:
    return type(value) in PYTHON_SCALARS or isinstance(value, np.generic)


def _mentions_size(value: object) -> bool:
    if isinstance(value, tuple | list):
        return any(map(_mentions_size, value))
    return isinstance(value, Expr)
