"""A program run one pass at a time, to see what each pass wrote and what an element read."""

import dataclasses
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from glab.compiler import Pass, graph
from glab.compiler.graph import Input, Node
from glab.compiler.pipeline import compile_graph
from glab.compiler.provenance.causes import Cause, Place, trace_nan
from glab.compiler.provenance.loops import Unrolling
from glab.compiler.provenance.reads import trace_reads
from glab.compiler.provenance.regions import Region
from glab.core.executable import Executable
from glab.core.replay import Replay
from glab.core.tensor import Tensor, upload
from glab.gl import Storage
from glab.layout import DENSE


class DrawnPass(NamedTuple):
    """One pass, the tensor that it wrote, and the time that it took once compiled."""

    shader: Pass
    result: Tensor
    seconds: float


class History:
    """Made by `f.history(...)`. Slots are numbered as in `program`: the tensor arguments first."""

    def __init__(self, replay: Replay, executable: Executable) -> None:
        call = executable.prepare(replay.device, replay.textures, replay.numbers)
        self.program, self._nodes = call.program, call.variant.nodes
        self.arguments = tuple(replay.tensors[: replay.arguments])
        self._device, self._scalars = replay.device, call.scalars
        self._inputs = call.variant.with_setup(replay.device, call.inputs)
        self._read, self._loops = call.variant.reads, Unrolling(self._values)

    @cached_property
    def inputs(self) -> dict[int, Tensor]:
        """By slot, the tensors that the passes start from: the arguments, then any constants."""
        constants = list(enumerate(self._inputs))[len(self.arguments) :]
        held = {k: self._tensor(k, each) for k, each in constants if each and k in self._read}
        return dict(enumerate(self.arguments)) | held

    @cached_property
    def steps(self) -> tuple[DrawnPass, ...]:
        """Each pass that is drawn, in order, with its result: in a loop, the last iteration's."""
        drawn = self._device.profile(self.program, self._inputs, self._scalars)
        passes = self.program.passes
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
        found = self._regions(index, self.program.outputs[0] if slot is None else slot)
        return [
            found[k].indices() if k in found else np.empty((0, len(each.shape)), np.int64)
            for k, each in enumerate(self.program.slots)
        ]

    def _regions(self, index: Sequence[int] | int, slot: int) -> dict[int, Region]:
        """As `reads`, for the slots that were read, with the indices not yet listed."""
        element, nodes = self.program.slots[slot].placement.checked(index), self._nodes
        found = trace_reads(nodes[slot], element, nodes.values(), self._loops)
        order = [*range(self.program.inputs), *(each.writes for each in self.program.passes)]
        later = order[order.index(slot) + 1 :] if slot in order else ()  # copies share its node
        return {k: found[node] for k, node in nodes.items() if node in found and k not in later}

    def _nan_cause(self, index: Sequence[int], slot: int) -> Cause | None:
        """As `trace_nan`. There is none in a loop of passes, whose earlier iterations are gone."""
        node = self._nodes[slot]
        if graph.open_loops(graph.ordered([node]))[node]:
            return None
        return trace_nan(Place(node, np.array(index, np.int64)), self._loops)

    @cached_property
    def _held(self) -> dict[Node, Tensor]:
        tensors = {step.shader.writes: step.result for step in self.steps} | self.inputs
        nodes = self._nodes
        owners = graph.open_loops(graph.ordered(nodes[slot] for slot in tensors))
        return {nodes[slot]: each for slot, each in tensors.items() if not owners[nodes[slot]]}

    def _values(self, node: Node) -> np.ndarray:
        """Each iteration before it is computed once and kept, so the work stays linear."""
        for each in graph.ordered([node], self._held.__contains__):
            if each in self._loops.carried and each not in self._held:
                self._held[each] = self._computed(each)
        return self._computed(node).numpy()

    def _computed(self, node: Node) -> Tensor:
        """From the nearest results that are held."""
        copies: dict[Node, Node] = {}
        inputs: dict[Input, Storage | None] = {}
        for old in graph.ordered([node], self._held.__contains__):
            if (tensor := self._held.get(old)) is not None:
                copies[old] = new = Input(old.shape, old.dtype, (), tensor._slot.renamed("held"))
                inputs[new] = tensor._storage
            elif isinstance(old, Input):  # empty, or written into the shaders
                known = None if old.known is None else upload(old.known, None, self._device)
                copies[old], inputs[old] = old, None if known is None else known._storage
            else:
                sources = tuple(map(copies.__getitem__, old.sources))
                copies[old] = dataclasses.replace(old, sources=sources) if sources else old
        program, _ = compile_graph(list(inputs), [(copies[node], DENSE)], self._device.target)
        held = self._device.run(program.with_setup, list(inputs.values()), self._scalars)
        result = program.outputs[0]
        return Tensor(program.slots[result], held[result], self._device)
