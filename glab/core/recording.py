"""Stand-ins for tensors, and the recording of what a function does with them as a graph."""

from __future__ import annotations

import dataclasses
import numbers
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from inspect import signature
from threading import get_ident
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from glab.compiler import Slot, Target, graph, tensor_slot
from glab.compiler.graph import CHECKED, FLOAT32, INT32, Constant, Input, Iota, Node, Scalar, cast
from glab.core import dtypes, labels
from glab.core.dispatch import FUNCTIONS
from glab.core.dtypes import PYTHON_SCALARS, is_uniform, is_variable
from glab.core.journal import Journal
from glab.core.operators import Operand
from glab.core.static import Static, filled
from glab.core.structures import leaves_of
from glab.core.tensor import Tensor, clock, slot_for, upload
from glab.errors import GlabError, GlabTypeError, GlabValueError, LayoutError, SizeError, TraceError
from glab.gl import Device
from glab.layout import DENSE, Layout, Placement, check_shape, resolve
from glab.symbolic import Expr

MAX_OPS = 20_000
SMALL = 256  # a constant array up to this size can be written into the shader
_UNKNOWN = (
    "a fused function is traced before it runs, so it cannot read a traced value, as in an `if`, "
    "`float()`, `range()` or a shape. Choose between values with glab.where, or name the argument "
    "in glab.fuse(static=...) to compile its value in"
)
_ESCAPED = (
    "this traced value has left the fused function that made it; return it from that function "
    "instead of keeping it"
)
_ELSEWHERE = (
    "a fused function is traced on the thread that called it, and this value was used on another. "
    "Its ops are only recorded, so threads gain nothing: replace the pool with a plain loop"
)

Formula: TypeAlias = Callable[[Sequence[Any]], object]  # of the values of the scalars before it
_recording: ContextVar[Recording | None] = ContextVar("recording", default=None)


class Traced(Tensor):
    """Stands in for a tensor while a function is traced. A weak one promotes as a Python scalar."""

    __slots__ = ("_layout", "_real", "_weak", "node", "recording")

    def __init__(self, node: Node, layout: Layout | None = None, *, weak: bool = False) -> None:
        self.node, self._layout, self._weak = node, layout, weak
        self.recording: Any = _recording.get() or current()  # None once it is only `_real`
        self._real: Any = None
        self._link, self._born = None, next(clock)

    def _twin(self) -> Traced:
        twin = Traced.__new__(Traced)
        twin.node, twin._layout, twin._weak = self.node, self._layout, self._weak
        twin.recording, twin._real = self.recording, self._real
        twin._link, twin._born = None, next(clock)
        return twin

    def _forget(self, successor: Tensor) -> None:
        if not self._is_being_traced:
            self.stands_for(Tensor(successor._slot, None, successor.device))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.node.shape  # type: ignore[return-value]  # named sizes act as ints

    @property
    def dtype(self) -> np.dtype:
        return self.node.dtype

    @property
    def device(self) -> Device:
        return (self.recording or self._real).device  # type: ignore[no-any-return]

    @property
    def layout(self) -> Layout:
        return self._layout or DENSE

    @property
    def placement(self) -> Placement:
        target = (self.recording or self.device).target
        return tensor_slot("", self.shape, self.dtype, self.layout, target).placement

    @property
    def _is_being_traced(self) -> bool:  # type: ignore[override]
        return self.recording is not None and self.recording.thread is not None

    @property
    def is_computable(self) -> bool:
        return self._real is not None or self.recording.can_compute(self)

    def computed(self) -> Tensor:
        """The real tensor that this stands for. Raises `TraceError` if there can be none."""
        if (value := self._now()) is not self:
            return value.computed() if isinstance(value, Traced) else value
        return self.stands_for(self.recording.compute(self) if self._real is None else self._real)

    def stands_for(self, tensor: Tensor) -> Tensor:
        self._real = tensor
        if not self._is_being_traced:  # or it would hold the textures that this came from
            self.recording = None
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


# An op's operand. Its callers may pass any `Operand`, and its body is handed a traced tensor.
TensorLike: TypeAlias = Traced | Any


@numbers.Real.register
class TracedNumber(Traced):
    """A number whose every value one program serves: a snapshot's argument, or a loop's index.

    One that Python will know before each run has an `example`: its value when it was traced.
    """

    __slots__ = ("example",)

    def __init__(self, node: Node, *, weak: bool = True, example: object = None) -> None:
        super().__init__(node, weak=weak)
        self.example = example

    def _operate(self, name: str, python: Callable[..., object], operands: Sequence[Any]) -> Any:
        """An operator between numbers gives another, which Python works out if it can.

        So `width * height` or `now % 1` is not cut to 32 bits.
        """
        recording, kinds = active(), TracedNumber | Expr | np.generic | int | float
        if recording is None or not all(isinstance(x, kinds) for x in operands):
            return super()._operate(name, python, operands)
        lifted = [recording.lift(x) for x in operands]
        examples = [getattr(x, "example", x) for x in operands]
        if recording.depth or any(x is None or isinstance(x, Expr) for x in examples):
            node = super()._operate(name, python, operands).node
            return TracedNumber(node, weak=all(x._weak for x in lifted))
        example = python(*examples)
        varies, nodes = is_uniform(example), [getattr(x, "node", x) for x in operands]

        def formula(values: Sequence[object]) -> object:
            value = python(*[values[x.position] if isinstance(x, Scalar) else x for x in nodes])
            if type(value) is type(example) and (is_uniform(value) if varies else value == example):
                return value if varies else 0  # an int past 32 bits is compiled in
            raise GlabValueError(
                f"a step of this function gave {example!r} when it was frozen, and these numbers "
                f"make it {value!r}, which is another type or too large; freeze it again with them"
            )

        label = "_".join(x.name for x in nodes if isinstance(x, Scalar))
        result = recording.derive(formula, example if varies else 0, label)
        return result if varies else example


class Check(NamedTuple):
    """A shader cannot raise, so the program raises `error` if any element of `failed` is true."""

    failed: Node
    error: Callable[[], GlabError]


@dataclasses.dataclass(eq=False)
class Recording:
    """One run of a function on stand-ins, made by `trace`. All else that it reads is a constant."""

    device: Device
    target: Target = None  # type: ignore[assignment]  # by default the device's
    fused: bool = False  # whether each op's result is rounded as if the device had stored it
    repack: bool = True  # whether an operand may be copied to a layout that is quicker to read
    hosted: bool = True  # whether Python will be there for each run, to work out and to raise

    # These are replaced and never changed, so that an earlier state can be kept and gone back to.
    inputs: tuple[Input, ...] = ()
    captured: dict[Input, Tensor | np.ndarray] = dataclasses.field(default_factory=dict)
    scalars: tuple[Scalar, ...] = ()
    formulas: tuple[tuple[int, Formula], ...] = ()  # each with its scalar's position
    checks: tuple[Check, ...] = ()

    def __post_init__(self) -> None:
        self.target = self.target or self.device.target
        self.depth = self.ops = 0  # ops being traced within each other, and traced so far
        self.thread: int | None = None  # the one that it is running on
        self.once: object = None  # stands for the innermost function that will not be traced again
        self.journal = Journal()  # of the innermost function, or loop's body
        self.used: set[Node] = set()  # what has been an operand or a result
        self._lifted: dict[object, tuple[object, Input]] = {}  # keeps what has that id alive

    def running(self, once: bool = False) -> _Running:
        """Record this thread's ops, within a `with` block."""
        return _Running(self, object() if once else self.once)

    def stand_in(self, value: Any, name: str, nested: bool = False) -> Any:
        """What a traced function is handed for a leaf of its arguments."""
        if isinstance(value, Tensor):
            same_device(self.device, value.device)
            return Traced(self.input(value._slot, name), value.layout)
        if isinstance(value, np.ndarray):
            value = slot_for(value.shape, dtypes.narrow(value.dtype), DENSE, self.target)
        if isinstance(value, Slot):
            return Traced(self.input(value, name))
        return self.scalar(value, name) if is_variable(value, nested) else value

    def local(self, value: object, name: str, nested: bool) -> object:
        """As `stand_in`, for a function within the one that is traced."""
        return FUNCTIONS["asarray"](value) if isinstance(value, np.ndarray) else value

    def copy(self, value: Tensor) -> Tensor:
        """A new handle to a value."""
        return value._twin()

    def let_go(self) -> None:
        """The function has returned."""

    def as_argument(self, value: Tensor) -> Tensor:
        """The stand-in for a value, if it is an argument's, so that it is not captured as well."""
        return value

    def wants(self, operands: Sequence[object], static: Static, device: Device | None) -> bool:
        """Whether to record an op. One on real tensors alone is run at once, and is a constant."""
        if any(isinstance(x, Tensor) for x in operands) and not any(
            self.owns(x) or isinstance(x, Expr) for x in (*operands, *leaves_of(static))
        ):
            return False
        same_device(self.device, device or self.device)
        return True

    def owns(self, value: object) -> bool:
        return isinstance(value, Traced) and value.recording is self

    def record(self, function: Callable[..., Any], operands: Sequence[Any], static: Static) -> Any:
        """Call an op's function on traced operands, and give each of its results a layout."""
        lifted = [self.lift(operand) for operand in operands]
        args, names, values = filled(static, iter(lifted))
        kwargs = dict(zip(names, values, strict=True))
        if "layout" in kwargs and "layout" not in signature(function).parameters:
            raise GlabTypeError(
                f"{function.__name__} takes no layout=; use to_layout on its result"
            )
        if self.depth:  # one op within another, whose own result is the one that must fit
            return function(*args, **kwargs)
        self.ops += 1
        if self.ops > MAX_OPS:
            raise GlabValueError(
                f"a fused function may have {MAX_OPS:,} ops; write its loop with glab.fori_loop"
            )
        self.depth, token = 1, graph.origin.set(labels.origin())
        try:
            result = function(*args, **kwargs)
            if kwargs.get("layout") is not None:
                return self._placed(result, resolve(kwargs["layout"]), True)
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

    @property
    def rounds(self) -> bool:
        return self.fused and self.target.float_bits == 16

    def outputs(self, results: Sequence[Any]) -> list[tuple[Node, Layout]]:
        """What to compile: each result in its layout."""
        with self.running():
            return [(node_of(result), self.lift(result).layout) for result in results]

    def can_compute(self, value: Traced) -> bool:
        return False

    def compute(self, value: Traced) -> Tensor:
        reasons = {None: _ESCAPED, get_ident(): _UNKNOWN}
        raise TraceError(reasons.get(self.thread, _ELSEWHERE))

    def input(
        self, slot: Slot, name: str, known: np.ndarray | None = None, constant: bool = False
    ) -> Input:
        own = slot.renamed(name)
        self.inputs += (Input(slot.shape, slot.dtype, (), own, known, constant),)
        return self.inputs[-1]

    def scalar(
        self, example: object, name: str, usual: tuple[int, int] | None = None
    ) -> TracedNumber:
        """A uniform for Python or NumPy scalars of this one's type."""
        dtype = dtypes.narrow(type(example))
        self.scalars += (Scalar((), dtype, (), name, len(self.scalars), usual),)
        weak = type(example) in PYTHON_SCALARS
        return TracedNumber(self.scalars[-1], weak=weak, example=example if self.hosted else None)

    def derive(self, formula: Formula, example: object, name: str) -> Traced:
        """A uniform that Python works out before each run."""
        self.formulas += ((len(self.scalars), formula),)
        return self.scalar(example, name)

    def limit(self, scalar: Scalar, low: int, high: int, error: Callable[[int], GlabError]) -> None:
        """Have Python check a scalar's range before each run, if it will be there."""

        def checked(values: Sequence[int]) -> int:
            if not low <= values[scalar.position] <= high:
                raise error(values[scalar.position])
            return 0

        if self.hosted:
            self.derive(checked, 0, "checked")

    def lift(self, value: Any) -> Traced:
        """Any operand as a traced one. What is not traced yet becomes a constant of the program.

        A tensor gives its own value, which is its present one if it comes from `_now`.
        """
        if isinstance(value, Traced):
            if value.recording is self:
                self.used.add(value.node)
                return value if value._link is None else value._twin()
            value = value.computed()
        if isinstance(value, Expr):
            return Traced(Iota((), CHECKED, (), value), weak=True)
        if type(value) in PYTHON_SCALARS:
            return Traced(Constant((), PYTHON_SCALARS[type(value)], (), value), weak=True)
        if isinstance(value, Tensor):
            same_device(self.device, value.device)
            return self._constant(id(value), value, value._slot, value.layout)
        array = np.asarray(dtypes.exactly(value))
        dtype = array.dtype
        if self.rounds and dtype == FLOAT32 and not self.depth and not is_uniform(value):
            with np.errstate(over="ignore"):  # as an upload would
                array = dtypes.rectangular(value).astype(np.float16).astype(dtype)
        if array.ndim == 0:
            return TracedNumber(Constant((), dtype, (), array.item()), weak=False, example=value)
        key = (array.shape, dtypes.in_numpy(dtype), array.tobytes())
        return self._constant(key, array, slot_for(array.shape, dtype, DENSE, self.target), None)

    def _constant(
        self, key: object, value: Tensor | np.ndarray, slot: Slot, layout: Layout | None
    ) -> Traced:
        if key not in self._lifted:
            is_small = value.size <= (SMALL if self.hosted else graph.KNOWN)
            known = np.asarray(value).copy() if is_small else None  # its owner may change it
            node = self.input(slot, "captured", known, constant=True)
            # An op uploads its small arrays for each run, so the cache of ops holds no textures.
            once = isinstance(value, np.ndarray) and (self.fused or known is None)
            kept = upload(value, None, self.device) if once else value
            kept = kept._twin() if isinstance(kept, Tensor) else kept  # it may be written to later
            self.captured = self.captured | {node: kept}
            self._lifted[key] = value, node
        return Traced(self._lifted[key][1], layout)


class _Running:
    """No generator, since every fused call enters one."""

    def __init__(self, recording: Recording, once: object) -> None:
        self._recording, self._once = recording, once

    def __enter__(self) -> None:
        recording = self._recording
        self._token, self._before = _recording.set(recording), (recording.thread, recording.once)
        recording.thread, recording.once = get_ident(), self._once

    def __exit__(self, *_: object) -> None:
        _recording.reset(self._token)
        self._recording.thread, self._recording.once = self._before


def active() -> Recording | None:
    """The recording that takes this thread's ops. A task or a thread may have inherited another."""
    recording = _recording.get()
    return recording if recording is not None and recording.thread == get_ident() else None


@contextmanager
def untraced() -> Iterator[None]:
    """Ops run at once within the block, even in a traced function."""
    token = _recording.set(None)
    try:
        yield
    finally:
        _recording.reset(token)


def current() -> Recording:
    if (recording := active()) is None:
        raise TraceError(_ESCAPED)
    return recording


def same_device(a: Device, b: Device) -> None:
    if a is not b:
        raise GlabValueError(
            f"the tensors are on two devices, {a} and {b}; move one with t.to_device(device)"
        )


def node_of(x: Operand, dtype: np.dtype | None = None) -> Node:
    """The graph node for an operand, cast to `dtype` if one is given.

    A checked integer that is asked for as int32 stays whole. To wrap it, `cast` the node.
    """
    traced = current().lift(x._now() if isinstance(x, Tensor) else x)
    node = traced.node
    dtype = node.dtype if dtype is None else dtype
    if isinstance(node, Constant) and traced._weak:
        if dtype.kind in "iu":
            dtypes.check_fits(node.value, node.value, dtype)
        with np.errstate(over="ignore"):
            return Constant((), dtype, (), dtype.type(node.value).item())
    if isinstance(node, Scalar) and traced._weak and node.dtype == INT32 and dtype == graph.UINT8:
        current().limit(node, 0, 255, partial(dtypes.overflow, dtype))
    return node if node.dtype == dtype and not graph.is_checked(dtype) else cast(node, dtype)
