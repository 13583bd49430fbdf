"""One call of a fused function: its Python runs, and the ops that it calls are looked up.

Nothing guesses what a function reads. Each op is remembered by what came before it, its function,
its operands and its static arguments, so a repeated call is a chain of look-ups that ends at a
compiled program, and a call that does anything else leaves that chain and is traced from there.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from glab.compiler import graph
from glab.compiler.graph import Input, Node
from glab.core.executable import Executable, Textures
from glab.core.scalars import is_uniform, uniform_value
from glab.core.static import hashable
from glab.core.structures import leaves_of
from glab.core.tensor import Tensor, upload
from glab.core.trace import MAX_OPS, SMALL, Trace, Traced, TracedNumber, active, same_device, scopes
from glab.gl import Device
from glab.layout import Layout
from glab.symbolic import callers

MAX_PROGRAMS = 32  # for one function on like arguments; past that, it starts afresh
_STATE = ("inputs", "captured", "scalars", "limits", "checks", "supplied")
_state_of = operator.attrgetter(*_STATE)
_VARIES = object()


@dataclass(eq=False, slots=True)
class Step:
    """An op that was traced: what it returned, and the state of the trace after it."""

    results: list[tuple[Node, Layout | None]]
    sequence: type | None  # that the results came in, if there may be several
    state: tuple[object, ...]


@dataclass
class Memory:
    """All that a function has done on arguments of one set of shapes, dtypes and layouts."""

    steps: dict[Hashable, Step] = field(default_factory=dict)
    programs: dict[Hashable, Executable] = field(default_factory=dict)
    numbers: dict[Hashable, object] = field(default_factory=dict)  # by where each was an operand
    uploads: dict[Hashable, Tensor] = field(default_factory=dict)  # the last call's, by content


class Replay(Trace):
    """Every tensor and array that an op is given is an input of the program.

    A number is a literal until it is seen to change, and a uniform from then on. Either gives the
    same answer, so the guess that some will change costs at most time.
    """

    supplied: tuple[Input, ...] = ()  # the inputs for `tensors`

    def __init__(
        self, device: Device, memory_on: Callable[[Device], Memory], settled: bool
    ) -> None:
        self.names: dict[int, tuple[str, object]] = {}  # of the scalar arguments, by id
        self.arguments = 0  # how many of `tensors` they are
        self._memory_on = memory_on
        # With no tensor argument, the device is not known until an op is given a tensor.
        self._unsettled: list[tuple[Any, ...]] | None = None if settled else []
        self._start(device)

    def _start(self, device: Device) -> None:
        super().__init__(device, fused=True)
        self.memory = memory = self._memory_on(device)
        if len(memory.programs) > MAX_PROGRAMS or len(memory.steps) > 4 * MAX_OPS:
            memory.programs, memory.steps = {}, {}
        self.tensors: list[Tensor] = []
        self.numbers: list[float] = []
        self._step: Step | None = None
        self._positions: dict[Hashable, tuple[int, object]] = {}  # keeps what has that id alive
        self._uploads: dict[Hashable, Tensor] = {}

    def wants(self, operands: Sequence[object], static: object, device: Device | None) -> bool:
        """Every op, except one that is all on another device."""
        if self.depth:
            return True
        for operand in operands:
            if isinstance(operand, Tensor) and not self.owns(operand):
                device = device or operand._device
        if device is None or (device is self.device and self._unsettled is None):
            return True
        if self._unsettled is not None:
            self._settle(device, self._unsettled)
        elif any(map(self.owns, operands)):
            same_device(self.device, device)
        return device is self.device

    def _settle(self, device: Device, done: list[tuple[Any, ...]]) -> None:
        """Move what has been traced so far to `device`."""
        self._unsettled = None
        if device is not self.device:
            base = self.base
            self._start(device)
            self.base = base
            for *call, result in done:
                for old, new in zip(leaves_of(result), leaves_of(self.record(*call)), strict=True):
                    old.node = new.node

    def argument(self, value: Tensor | np.ndarray, name: str) -> Traced:
        stand_in: Traced = self.record(_argument, [value], (name,), {})
        stand_in._layout = stand_in._layout if isinstance(value, Tensor) else None
        self.arguments += 1
        return stand_in

    def record(
        self,
        function: Callable[..., Any],
        operands: Sequence[Any],
        args: tuple[object, ...],
        kwargs: dict[str, Any],
    ) -> Any:
        if self.depth:
            return super().record(function, operands, args, kwargs)
        ops, tensors, numbers = self.ops, len(self.tensors), len(self.numbers)
        static = (hashable(args), *kwargs, hashable([*kwargs.values()])) if args or kwargs else ()
        try:
            keys = self._keys(function, operands)
            key = (self._step, function, static, scopes.get(), *keys)
            step = self.memory.steps.get(key)
            if step is None:
                name = str(args[0]) if function is _argument else ""
                result = super().record(
                    function, self._lift(operands, keys, name), args, {**kwargs}
                )
                results = [(part.node, part._layout) for part in leaves_of(result)]
                sequence = None if isinstance(result, Traced) else type(result)
                step = self.memory.steps[key] = Step(results, sequence, _state_of(self))
        except BaseException:  # the function may catch this and go on
            del self.tensors[tensors:], self.numbers[numbers:]
            self._positions = {k: v for k, v in self._positions.items() if v[0] < tensors}
            raise
        self._step, self.ops = step, ops + 1
        if step.sequence is None:
            result = Traced(*step.results[0])
        else:
            result = step.sequence(Traced(*part) for part in step.results)
        if self._unsettled is not None:
            self._unsettled.append((function, operands, args, kwargs, result))
        return result

    def _keys(self, function: object, operands: Sequence[Any]) -> list[tuple[Any, ...]]:
        return [
            (x.node, x._layout, x._weak)
            if type(x) in (Traced, TracedNumber) and x.trace is self
            else self._outside(x, (self.ops, place, function))
            for place, x in enumerate(operands)
        ]

    def _outside(self, value: Any, site: tuple[int, int, object]) -> tuple[Any, ...]:
        """The key of an operand that is not traced. A tensor or a uniform is noted for the run."""
        if isinstance(value, Tensor):
            tensor = value.computed() if isinstance(value, Traced) else value
            same_device(self.device, tensor._device)
            return "tensor", self._position(tensor, value, site), tensor._slot, tensor._slot.layout
        if is_uniform(value):
            literal = "literal", type(value), value or repr(value)  # 0.0 is not -0.0
            if not self._varies(site, literal, value):
                return literal
            self.numbers.append(uniform_value(value))
            return "uniform", type(value)
        if type(value) is int:
            return "literal", int, value
        array = value if type(value) is np.ndarray else _plain(value)
        content = object() if array is None else (array.shape, array.dtype, array.tobytes())
        small = array is not None and array is not value and array.size <= SMALL
        if small and not self._varies(site, content, value):
            return "literal", content
        found = self._uploads.get(content, self.memory.uploads.get(content))
        tensor = self._uploads[content] = (
            upload(value, None, self.device) if found is None else found
        )
        return "tensor", self._position(tensor, value, site), tensor._slot, None

    def _position(self, tensor: Tensor, given: object, site: tuple[int, int, object]) -> int:
        """An argument has an input of its own, even if it is passed twice."""
        key = site if site[2] is _argument else (id(given), id(tensor))
        if key not in self._positions:
            self._positions[key] = len(self.tensors), given
            self.tensors.append(tensor)
        return self._positions[key][0]

    def _varies(self, site: Hashable, content: object, value: object) -> bool:
        last = self.memory.numbers.get(site)
        if last is None:
            last = self.memory.numbers[site] = _VARIES if self._is_derived(value) else content
        elif last is not _VARIES and last != content:
            last = self.memory.numbers[site] = _VARIES
        return last is _VARIES

    def _is_derived(self, value: object) -> bool:
        """Whether a number may come from a scalar argument, and so is best a uniform at once.

        An int that is not itself an argument is more often an index, which is far cheaper to know.
        """
        numbers = leaves_of(value) if self.names else []
        if any(id(number) in self.names for number in numbers):
            return True
        floats = {id(number) for number in numbers if isinstance(number, float | np.floating)}
        for frame in callers.frames(self.base) if floats else ():
            floats -= set(map(id, leaves_of(frame.f_code.co_consts)))
        return bool(floats)

    def _lift(self, operands: Sequence[Any], keys: list[tuple[Any, ...]], name: str) -> list[Any]:
        """Go back to the state after the last op, and give the operands their inputs."""
        state = _state_of(Replay) if self._step is None else self._step.state
        vars(self).update(zip(_STATE, state, strict=True))
        self._lifted = {k: v for k, v in self._lifted.items() if v[1].node in self.captured}
        lifted = []
        for operand, (kind, *details) in zip(operands, keys, strict=True):
            if kind == "uniform":
                operand = self.scalar(type(operand), self.names.get(id(operand), ["number"])[0])
            elif kind == "tensor":
                position, slot, layout = details
                if position == len(self.supplied):
                    self.supplied += (self.input(slot, name or "captured", constant=not name),)
                operand = Traced(self.supplied[position], layout)
            lifted.append(operand)
        return lifted

    def finish(self, results: Sequence[object]) -> Executable:
        """The program for these results. Run it on `textures` and `numbers`."""
        self.memory.uploads = self._uploads
        return self._program(results, checked=True)

    @property
    def textures(self) -> Textures:
        return [tensor._storage for tensor in self.tensors]

    def _program(self, results: Sequence[object], checked: bool) -> Executable:
        keys = self._keys(self.finish.__name__, results)
        key = (self._step, checked, *keys)
        executable = self.memory.programs.get(key)
        if executable is None:
            lifted = [self.lift(result) for result in self._lift(results, keys, "")]
            self.depth = 1
            try:
                executable = self.memory.programs[key] = Executable(self, lifted, checked)
            finally:
                self.depth = 0
        return executable

    def compute(self, value: Traced) -> Tensor:
        """A value that is kept after the call, or that needs no argument, gets a run of its own."""
        nodes = graph.ordered([value.node])
        arguments = any(isinstance(node, Input) and not node.constant for node in nodes)
        if graph.open_loops(nodes)[value.node] or (arguments and self.base is not None):
            return super().compute(value)
        token = active.set(self)
        try:
            executable = self._program([value], checked=False)
        finally:
            active.reset(token)
        result: Tensor = executable(self.device, self.textures, self.numbers)[0]
        return result


def _argument(x: Traced, name: str) -> Traced:
    return x


def _plain(value: object) -> np.ndarray | None:
    """Nested lists of numbers as an array; None for what only `upload` can judge."""
    if isinstance(value, list | tuple | range):
        try:
            array = np.asarray(value)
        except ValueError:
            return None
        return array if array.dtype.kind in "biuf" else None
    return None
