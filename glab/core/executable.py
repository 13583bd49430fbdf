"""A traced function, compiled and ready to be called with new tensors and scalars."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from glab.compiler.build import build
from glab.core.tensor import Tensor, slot_for, upload
from glab.core.trace import Trace, Traced, node_of
from glab.errors import GlabTypeError
from glab.gl import Device, Storage, format_of
from glab.layout import DENSE


class Executable:
    """Make it while `trace` records. `result` is a tensor, or tuples, lists and dicts of them."""

    def __init__(self, trace: Trace, result: Any) -> None:
        leaves: list[Traced] = []
        self.structure = _map_tensors(result, lambda value: _number(trace, value, leaves))
        outputs = [(node_of(leaf), leaf.layout) for leaf in leaves]
        outputs += [(node, DENSE) for node, _ in trace.checks]
        self.slots = [
            slot_for(node.shape, node.dtype, layout, trace.target) for node, layout in outputs
        ]
        self.program, self.nodes = build(trace.inputs, outputs, trace.target)
        self.errors = [error for _, error in trace.checks]
        self.limits, self.formulas = trace.limits, trace.formulas
        self.lone = isinstance(self.structure, int) and not self.errors
        for pass_ in self.program.passes:
            format_of(self.program.slots[pass_.writes])  # refuses what is too large, before drawing
        read = {slot for pass_ in self.program.passes for slot in pass_.reads.values()}
        first = len(trace.inputs) - len(trace.captured)
        self.captured = [c if first + k in read else None for k, c in enumerate(trace.captured)]

    def inputs(
        self, device: Device, arguments: Sequence[Storage | None], scalars: Sequence[float]
    ) -> list[Storage | None]:
        """The textures that the program starts from. Checks the scalars too."""
        for position, low, high, error in self.limits:
            if not low <= scalars[position] <= high:
                raise error(scalars[position])
        inputs = list(arguments)
        for value in self.captured:  # small arrays are uploaded anew, so caches hold no textures
            tensor = upload(value, None, device) if isinstance(value, np.ndarray) else value
            inputs.append(None if tensor is None else tensor._storage)
        return inputs

    def __call__(
        self, device: Device, arguments: Sequence[Storage | None], scalars: Sequence[float]
    ) -> Any:
        inputs = self.inputs(device, arguments, scalars)
        held = device.run(self.program, inputs, scalars)
        if self.lone:  # most ops, which should start quickly
            return Tensor(self.slots[0], held[self.program.outputs[0]], device)
        outputs = zip(self.slots, self.program.outputs, strict=True)
        results = [Tensor(slot, held[index], device) for slot, index in outputs]
        for error, failed in zip(reversed(self.errors), reversed(results), strict=False):
            if failed:
                raise error()
        return _map_tensors(self.structure, results.__getitem__)


def _number(trace: Trace, value: Any, leaves: list[Traced]) -> int:
    if not isinstance(value, Tensor | np.ndarray | np.generic | int | float):
        raise GlabTypeError(
            f"a fused function returns tensors, or tuples, lists or dicts of them, not {value!r}"
        )
    leaves.append(trace.lift(value))
    return len(leaves) - 1


def _map_tensors(value: Any, function: Callable[[Any], object]) -> Any:
    if isinstance(value, dict):
        return {key: _map_tensors(item, function) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return rebuilt(value, [_map_tensors(item, function) for item in value])
    return function(value)


def rebuilt(like: tuple[Any, ...] | list[Any], items: list[Any]) -> Any:
    """`items` in the same kind of sequence as `like`, which may be a named tuple."""
    return type(like)(*items) if hasattr(like, "_fields") else type(like)(items)
