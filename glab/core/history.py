"""A program run one pass at a time, to see what each pass wrote and what an element read."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from glab.compiler import Pass
from glab.compiler.build import build
from glab.compiler.graph import Input, Node
from glab.compiler.reads import trace_reads
from glab.core.executable import Executable, Textures
from glab.core.tensor import Tensor, upload
from glab.gl import Device, Storage
from glab.layout import DENSE


class DrawnPass(NamedTuple):
    """One pass, the tensor that it wrote, and the time that it took once compiled."""

    shader: Pass
    result: Tensor
    seconds: float


class History:
    """Made by `f.history(...)`. Slots are numbered as in `program`: the tensor arguments first."""

    def __init__(
        self,
        executable: Executable,
        device: Device,
        arguments: Sequence[Tensor],
        inputs: Textures,
        scalars: Sequence[float],
    ) -> None:
        self.program, self.arguments = executable.program, tuple(arguments)
        self._executable, self._device, self._scalars = executable, device, scalars
        self._inputs = inputs

    @cached_property
    def inputs(self) -> dict[int, Tensor]:
        """By slot, the tensors that the passes start from: the arguments, then any constants."""
        constants = list(enumerate(self._inputs))[len(self.arguments) :]
        held = {slot: self._tensor(slot, each) for slot, each in constants if each is not None}
        return dict(enumerate(self.arguments)) | held

    @cached_property
    def steps(self) -> tuple[DrawnPass, ...]:
        """Each pass that is drawn, in order, with its result: in a loop, that of the last turn."""
        drawn, passes = (
            self._device.profile(self.program, self._inputs, self._scalars),
            self.program.passes,
        )
        return tuple(
            DrawnPass(passes[k], self._tensor(passes[k].writes, storage), seconds)
            for k, (storage, seconds) in sorted(drawn.items())
        )

    def _tensor(self, index: int, storage: Storage) -> Tensor:
        slot = self.program.slots[index]
        if slot.format == self._device.target.format(slot.dtype):
            return Tensor(slot, storage, self._device)
        values = slot.placement.unpack(self._device.download(storage).view(slot.dtype))
        return upload(values, None, self._device, slot.layout)

    def reads(self, index: Sequence[int] | int, slot: int | None = None) -> list[np.ndarray]:
        """For each slot, the indices read for one element, as an array of `(count, rank)`.

        The element is `index` of `slot`, by default of the first result.
        """
        slot = self.program.outputs[0] if slot is None else slot
        element = self.program.slots[slot].placement.checked(index)
        nodes = self._executable.nodes
        found = trace_reads(nodes[slot], element, self._values)
        return [
            found.get(node, np.empty((0, len(node.shape)), np.int64))
            for node in map(nodes.__getitem__, range(len(self.program.slots)))
        ]

    def _values(self, node: Node) -> np.ndarray:
        device, nodes = self._device, self._executable.nodes
        inputs = [n for n in map(nodes.get, range(self.program.inputs)) if isinstance(n, Input)]
        program, _ = build(inputs, [(node, DENSE)], device.target)
        held = device.run(program.with_setup, self._inputs[: program.inputs], self._scalars)
        return Tensor(program.slots[program.outputs[0]], held[program.outputs[0]], device).numpy()
