"""Tracing: a function is called on stand-ins, which record a graph instead of computing."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, NamedTuple, NoReturn

import numpy as np

from glab.compiler import Slot, Target, graph, tensor_slot
from glab.compiler.graph import INT32, Constant, Input, Iota, Map, Node, Scalar
from glab.core import dtypes
from glab.core.dtypes import DType
from glab.core.operators import Operand
from glab.core.scalars import PYTHON_SCALARS, Formula, is_uniform
from glab.core.tensor import Tensor, slot_for, upload
from glab.errors import GlabError, GlabValueError, TraceError
from glab.gl import Device
from glab.layout import DENSE, Layout, Placement
from glab.symbolic import Expr

MAX_OPS = 20_000
SMALL = 256  # a captured array up to this size can be written into the shader
_ESCAPED = (
    "this traced value has left the fused function that made it; return it from that function "
    "instead of keeping it"
)

active: ContextVar[Trace | None] = ContextVar("trace", default=None)


class Traced(Tensor):
    """Stands in for a tensor while a function is traced. A weak one promotes as a Python scalar."""

    __slots__ = ("_layout", "_weak", "node", "trace")

    def __init__(self, node: Node, layout: Layout | None = None, *, weak: bool = False) -> None:
        self.node, self._layout, self._weak, self.trace = node, layout, weak, current()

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

    def _operate(self, name: str, operator: Callable[..., Any], *operands: Any) -> Any:
        """An operator between Python scalars gives another."""
        trace = current()
        if not all(
            type(x) in (*PYTHON_SCALARS, Expr) or getattr(x, "_weak", False) for x in operands
        ):
            return super()._operate(name, operator, *operands)
        parts = [trace.lift(x).node if isinstance(x, Traced) else x for x in operands]
        if trace.values is None or not all(type(x) in (*PYTHON_SCALARS, Scalar) for x in parts):
            return Traced(super()._operate(name, operator, *operands).node, weak=True)
        value = Formula(operator, parts, None).evaluate(trace.values)
        trace.formulas.append(Formula(operator, parts, value))
        if not is_uniform(value):
            return value
        trace.values.append(value)
        return trace.scalar(type(value), "_".join(x.name for x in parts if isinstance(x, Scalar)))

    def _unknown(self, *_: object, **__: object) -> NoReturn:
        raise TraceError(
            "a fused function is traced before it runs, so it cannot read a traced value, as in an "
            "`if`, `float()`, `range()` or a shape. Choose between values with glab.where, or "
            "name the argument in glab.fuse(static=...) to trace again for each of its values"
        )

    texels = numpy = item = to_texture = __index__ = _unknown
    _storage = _slot = property(_unknown)

    def __repr__(self) -> str:
        return f"Traced(shape={self.shape}, dtype={self.dtype})"

    def _repr_html_(self) -> None:
        return None


class Limit(NamedTuple):
    """A range that a scalar argument must lie in."""

    position: int
    low: int
    high: int
    error: Callable[[Any], GlabError]


class Trace:
    """One run of a function on stand-ins: the inputs that it used, and the checks that it needs."""

    def __init__(self, device: Device, target: Target | None = None) -> None:
        self.device, self.target = device, target or device.target
        self.inputs: list[Input] = []  # the arguments, then what was captured
        self.captured: list[Tensor | np.ndarray] = []
        self.scalars: list[Scalar] = []
        self.values: list[Any] | None = None  # of the scalars, if Python will be there to run
        self.formulas: list[Formula] = []
        self.limits: list[Limit] = []
        self.checks: list[tuple[Node, Callable[[], GlabError]]] = []  # each must come out false
        self.depth = self.ops = 0  # ops being traced within each other, and traced so far
        self._seen: dict[int, tuple[Any, Traced]] = {}

    @contextmanager
    def recording(self) -> Iterator[Trace]:
        token = active.set(self)
        try:
            yield self
        finally:
            active.reset(token)
            self._seen.clear()

    def input(self, slot: Slot, name: str, known: np.ndarray | None = None) -> Input:
        own = dataclasses.replace(slot, name=name)
        self.inputs.append(Input(slot.shape, slot.dtype, (), own, known))
        return self.inputs[-1]

    def scalar(self, kind: type, name: str) -> Traced:
        """A uniform for a Python or NumPy scalar of this type."""
        self.scalars.append(Scalar((), dtypes.narrow(kind), (), name, len(self.scalars)))
        return Traced(self.scalars[-1], weak=kind in PYTHON_SCALARS)

    def lift(self, value: Any, dtype: DType = None) -> Traced:
        """Any operand as a traced one. What is not traced yet becomes a constant of the program."""
        if isinstance(value, Traced):
            if value.trace is not self:
                raise TraceError(_ESCAPED)
            return value
        if isinstance(value, Expr):
            return Traced(Iota((), INT32, (), value), weak=True)
        if type(value) in PYTHON_SCALARS:
            return Traced(Constant((), PYTHON_SCALARS[type(value)], (), value), weak=True)
        if not isinstance(value, Tensor):
            return self._capture(*dtypes.host_array(value, dtype))
        same_device(self.device, value.device)
        if id(value) not in self._seen:
            known = value.numpy() if value.size <= SMALL else None
            self.captured.append(value)
            node = self.input(value._slot, "captured", known)
            self._seen[id(value)] = value, Traced(node, value.layout)
        return self._seen[id(value)][1]

    def _capture(self, array: np.ndarray, dtype: np.dtype) -> Traced:
        if array.ndim == 0:
            return Traced(Constant((), dtype, (), array.astype(dtype).item()))
        known = array.astype(dtype) if array.size <= SMALL else None
        self.captured.append(upload(array, dtype, self.device) if known is None else known)
        slot = slot_for(array.shape, dtype, DENSE, self.target)
        return Traced(self.input(slot, "captured", known))

    def count_op(self) -> None:
        self.ops += 1
        if self.ops > MAX_OPS:
            raise GlabValueError(
                f"a fused function may have {MAX_OPS:,} ops; fuse one step of the loop and call "
                "that repeatedly"
            )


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
        traced.trace.limits.append(Limit(node.position, 0, 255, partial(dtypes.overflow, dtype)))
    return cast(node, dtype)


def cast(node: Node, dtype: np.dtype) -> Node:
    return node if node.dtype == dtype else Map(node.shape, dtype, (node,), "cast")
