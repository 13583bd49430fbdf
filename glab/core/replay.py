"""One call of a fused function: its Python runs, and the ops that it calls are looked up.

Nothing guesses what a function reads. Each op is remembered by what came before it, its function,
its operands and its static arguments, so a repeated call is a chain of look-ups that ends at a
compiled program, and a call that does anything else leaves that chain and is traced from there.
"""

from __future__ import annotations

import operator
import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from glab.compiler import graph
from glab.compiler.graph import Input, Node
from glab.core import dtypes
from glab.core.dtypes import is_uniform, is_variable
from glab.core.executable import Executable
from glab.core.handles import View, origin
from glab.core.labels import scopes
from glab.core.recording import MAX_OPS, SMALL, Recording, Traced, same_device
from glab.core.static import OPERAND, Static
from glab.core.structures import leaves_of
from glab.core.tensor import Tensor, upload
from glab.core.variants import Textures
from glab.gl import Device, default_device
from glab.layout import Layout

MAX_PROGRAMS = 32  # for one function on like arguments; past that, it starts afresh
_STATE = ("inputs", "captured", "scalars", "formulas", "checks", "supplied")
_state_of = operator.attrgetter(*_STATE)
_VARIES = object()
_computing = threading.RLock()  # values that a function kept may be used on any threads


@dataclass(eq=False, slots=True)
class Step:
    """An op that was traced: what it returned, and the state of the recording after it."""

    results: list[tuple[Node, Layout | None]]
    sequence: type | None  # that the results came in, if there may be several
    state: tuple[object, ...]


@dataclass
class Memo:
    """All that a function has done on arguments of one set of shapes, dtypes and layouts."""

    steps: dict[Hashable, Step] = field(default_factory=dict)
    programs: dict[Hashable, Executable] = field(default_factory=dict)
    numbers: dict[Hashable, object] = field(default_factory=dict)  # by where each was an operand
    uploads: dict[Hashable, Tensor] = field(default_factory=dict)  # the last call's, by content


class Replay(Recording):
    """Every tensor and array that an op is given is an input of the program.

    A scalar argument is a uniform. Any other number is a literal until it is seen to change, and a
    uniform from then on. Either gives the same answer.
    """

    supplied: tuple[Input, ...] = ()  # the inputs for `tensors`

    def __init__(
        self, device: Device | None, memo_on: Callable[[Device], Memo], **options: Any
    ) -> None:
        super().__init__(device or default_device(), **options)
        self.arguments = 0  # how many of `tensors` they are
        self._names: dict[int, tuple[str, object]] = {}  # of the scalar arguments, by id
        self._nodes: dict[int, Node] = {}  # of the tensor arguments, by their values' ids
        self._memo_on, self._first = memo_on, _state_of(self)
        # With no tensor argument, the device is not known until an op is given a tensor.
        self._unsettled: list[tuple[Any, ...]] | None = None if device else []
        self._start(self.device)

    def _start(self, device: Device) -> None:
        self.device, self.target, self.ops = device, device.target, 0
        self.memo = memo = self._memo_on(device)
        if len(memo.programs) > MAX_PROGRAMS or len(memo.steps) > 4 * MAX_OPS:
            memo.programs, memo.steps = {}, {}
        self.tensors: list[Tensor] = []
        self.numbers: list[float] = []
        self._step: Step | None = None
        self._positions: dict[Hashable, tuple[int, object]] = {}  # keeps what has that id alive
        self._uploads: dict[Hashable, Tensor] = {}

    def stand_in(self, value: Any, name: str, nested: bool = False) -> Any:
        """A number stays the number that it is. A tensor's stand-in shares its elements."""
        if isinstance(value, (Tensor, np.ndarray)):
            self.arguments += 1
            given = value._now() if isinstance(value, Tensor) else value
            stand_in = self.record(_argument, [given], ((OPERAND, name), (), ()))
            if isinstance(value, Tensor):
                stand_in._link, self._nodes[id(given)] = View(*origin(value)), stand_in.node
            else:
                stand_in._layout = None
            return stand_in
        if is_variable(value, nested):
            self._names[id(value)] = name, value
        return value

    def copy(self, value: Tensor) -> Tensor:
        if self._unsettled is None or self.depth or not self.owns(value):
            return value._twin()
        copy: Tensor = self.record(_argument, [value], ((OPERAND, ""), (), ()))  # so that it moves
        return copy

    def let_go(self) -> None:
        """A kept value holds this, which must not hold the handles of an earlier call in turn."""
        self._positions.clear()

    def as_argument(self, value: Tensor) -> Tensor:
        return Traced(self._nodes[id(value)], value.layout) if id(value) in self._nodes else value

    def wants(self, operands: Sequence[object], static: Static, device: Device | None) -> bool:
        """Every op, except one that is all on another device."""
        if self.depth:
            return True
        for operand in operands:
            if type(operand) is Traced and operand.recording is self:
                continue  # as most are
            if isinstance(operand, Tensor) and not self.owns(operand):
                device = device or operand._device
        if device is None:
            return True
        if self._unsettled is not None:
            self._settle(device, self._unsettled)
        elif device is not self.device and any(map(self.owns, operands)):
            same_device(self.device, device)
        return device is self.device

    def _settle(self, device: Device, done: list[tuple[Any, ...]]) -> None:
        """Move what has been traced so far to `device`."""
        self._unsettled = None
        if device is not self.device:
            self._start(device)
            for *call, result in done:
                for old, new in zip(leaves_of(result), leaves_of(self.record(*call)), strict=True):
                    old.node = new.node

    def record(self, function: Callable[..., Any], operands: Sequence[Any], static: Static) -> Any:
        if self.depth:
            return super().record(function, operands, static)
        ops, tensors, numbers = self.ops, len(self.tensors), len(self.numbers)
        try:
            keys = self._keys(function, operands)
            key = (self._step, function, static, scopes.get(), *keys)
            step = self.memo.steps.get(key)
            if step is None:
                name = static[0][1] if function is _argument else ""
                result = super().record(function, self._resume(operands, keys, name), static)
                results = [(part.node, part._layout) for part in leaves_of(result)]
                sequence = None if isinstance(result, Traced) else type(result)
                step = self.memo.steps[key] = Step(results, sequence, _state_of(self))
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
            self._unsettled.append((function, operands, static, result))
        return result

    def _keys(self, function: object, operands: Sequence[Any]) -> list[tuple[Any, ...]]:
        keys: list[tuple[Any, ...]] = []
        for x in operands:
            if isinstance(x, Traced) and x.recording is self:
                keys.append((x.node, x._layout, x._weak))
            else:
                keys.append(self._outside(x, (self.ops, len(keys), function)))
        return keys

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
            self.numbers.append(value)
            return "uniform", type(value)
        if type(value) is int:
            return "literal", int, value
        listed = isinstance(value, list | tuple | range)
        array = dtypes.rectangular(value) if listed else value
        plain = type(array) is np.ndarray and array.dtype.kind in "biuf"  # `upload` judges the rest
        content = (array.shape, array.dtype, array.tobytes()) if plain else object()
        # An array of integers is mostly a table of offsets. One of floats is weights, which change.
        fixed = plain and (listed or (array.dtype.kind == "i" and site[2] is not _argument))
        if fixed and array.size <= SMALL and not self._varies(site, content, value):
            return "literal", content
        found = self._uploads.get(content, self.memo.uploads.get(content))
        tensor = upload(value, None, self.device) if found is None else found
        self._uploads[content] = tensor
        return "tensor", self._position(tensor, value, site), tensor._slot, None

    def _position(self, tensor: Tensor, given: object, site: tuple[int, int, object]) -> int:
        """An argument has an input of its own, even if it is passed twice."""
        key = site if site[2] is _argument else (id(given), id(tensor))
        if key not in self._positions:
            self._positions[key] = len(self.tensors), given
            self.tensors.append(tensor._now()._twin())  # it may be written to later
        return self._positions[key][0]

    def _varies(self, site: Hashable, content: object, value: object) -> bool:
        last = self.memo.numbers.get(site)
        if last is None:
            passed = any(id(number) in self._names for number in leaves_of(value))
            last = self.memo.numbers[site] = _VARIES if passed else content
        elif last is not _VARIES and last != content:
            last = self.memo.numbers[site] = _VARIES
        return last is _VARIES

    def _resume(self, operands: Sequence[Any], keys: list[tuple[Any, ...]], name: str) -> list[Any]:
        """Go back to the state after the last op, and give the operands their inputs."""
        vars(self).update(zip(_STATE, self._step.state if self._step else self._first, strict=True))
        self._lifted = {k: v for k, v in self._lifted.items() if v[1] in self.captured}
        lifted = []
        for operand, (kind, *details) in zip(operands, keys, strict=True):
            if kind == "uniform":
                operand = self.scalar(operand, self._names.get(id(operand), ["number"])[0])
            elif kind == "tensor":
                position, slot, layout = details
                if position == len(self.supplied):
                    self.supplied += (self.input(slot, name or "captured", constant=not name),)
                operand = Traced(self.supplied[position], layout)
            lifted.append(operand)
        return lifted

    @property
    def textures(self) -> Textures:
        return [tensor._storage for tensor in self.tensors]

    def executable(self, results: Sequence[object], checked: bool = True) -> Executable:
        """The program for these results. Run it on `textures` and `numbers`."""
        keys, self.memo.uploads = self._keys(None, results), self._uploads
        key = (self._step, checked, *keys)
        executable = self.memo.programs.get(key)
        if executable is None:
            with self.running():
                lifted = self._resume(results, keys, "")
            executable = self.memo.programs[key] = Executable(self, lifted, checked)
        return executable

    def can_compute(self, value: Traced) -> bool:
        """A value that is kept after the call, or that needs no argument, gets a run of its own."""
        nodes = graph.ordered([value.node])
        arguments = any(isinstance(node, Input) and not node.constant for node in nodes)
        allowed = (None,) if arguments else (None, threading.get_ident())
        return self.thread in allowed and not graph.open_loops(nodes)[value.node]

    def compute(self, value: Traced) -> Tensor:
        with _computing:
            if not self.can_compute(value):
                return super().compute(value)
            executable = self.executable([value], checked=False)
        result: Tensor = executable(self.device, self.textures, self.numbers)[0]
        return result


def _argument(x: Traced, name: str) -> Traced:
    return x
