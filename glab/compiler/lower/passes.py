"""Gives each stored node a slot and a pass, in the order that they are drawn."""

import dataclasses
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from glab.compiler import counting, graph
from glab.compiler.graph import Carry, Constant, Final, Input, Loop, Node, Origin, Scalar
from glab.compiler.lower.shader import Lowered, lower_pass
from glab.compiler.program import Pass
from glab.compiler.schedule.layouts import working_slot
from glab.compiler.schedule.plan import Plan
from glab.compiler.slot import Slot, tensor_slot
from glab.compiler.statements import Vocabulary
from glab.errors import GlabValueError
from glab.layout import DENSE, Layout
from glab.layout.mapping import index_at
from glab.symbolic import expr

MAX_PASSES = 4096
_CARRIED = "the next iteration reads it"
_UNREAD = ("sources", "origin", "serial", "position", "owner")  # by lowering, of a node's fields
_MOST_UNIFORMS = 512  # GL 3.3 promises 1,024 numbers, and WebGL2 896


class Repeated(NamedTuple):
    """The passes of a loop that does not stay in a shader."""

    loop: Loop
    passes: list[Pass]
    swaps: list[tuple[int, int]]
    test: list[Pass]  # the last of `passes`, if they find whether it is done


class Passes:
    """The passes for a plan, in order, and the slots that they read and write."""

    def __init__(
        self,
        inputs: Sequence[Input],
        outputs: Sequence[tuple[Node, Layout]],
        plan: Plan,
        names: Vocabulary,
        pack_constants: bool,
    ) -> None:
        self.inputs, self.plan, self.names = inputs, plan, names
        self.layouts: dict[Node, list[Layout]] = {}
        for node, layout in dict.fromkeys(outputs):
            self.layouts.setdefault(node, []).append(layout)
        self.owners = graph.open_loops(graph.ordered(self.layouts))
        self.slots = {node.slot: number for number, node in enumerate(inputs)}
        self.holds: dict[int, Node] = dict(enumerate(inputs))
        self.stored: dict[Node, Slot] = {node: node.slot for node in inputs}
        self.outputs: dict[tuple[Node, Layout], int] = {}
        self.passes: list[Pass] = []
        self.repeats: dict[object, Repeated] = {}
        self._first_literals: dict[Hashable, tuple[str, ...]] = {}
        self._lowered: dict[Hashable, tuple[Lowered, dict[Node, int]]] = {}
        for node in inputs:
            if pack_constants and node.constant and node in plan.stored:
                self.repack(node)
        self.write([node for node, owners in self.owners.items() if not owners], frozenset())

    def repack(self, node: Input) -> None:
        slot = working_slot("captured", node, self.plan)
        slot = slot if slot.filtered else dataclasses.replace(slot, format=node.slot.format)
        self.stored[node] = slot
        self.slots = {slot if old is node.slot else old: k for old, k in self.slots.items()}
        del self.plan.stored[node]

    def write(
        self, nodes: Sequence[Node], within: frozenset[object], nexts: Mapping[Node, Slot] = {}
    ) -> None:
        """The passes for these nodes, which are all those of one repeat, or outside any."""
        for node in nodes:
            if isinstance(node, Loop) and node.pixels is None:
                self.repeat(node, within)
            elif isinstance(node, Final) and node.loop.pixels is None:
                self.stored[node] = self.stored[node.loop.carries[node.which]]
            elif node in nexts and node not in self.plan.tiles and not isinstance(node, Carry):
                self.store(node, nexts[node], _CARRIED)
            elif node in self.plan.stored:
                self.store(node, self.working(node), self.plan.stored[node])
            for layout in self.layouts.get(node, ()):
                self.outputs[node, layout] = self.output(node, layout)

    def repeat(self, loop: Loop, within: frozenset[object]) -> None:
        slots = []
        for carry, init in zip(loop.carries, loop.inits, strict=True):
            slots.append(self.working(carry))
            self.keep(init, slots[-1], "a loop starts from it")
        self.stored |= dict(zip(loop.carries, slots, strict=True))
        twins = [dataclasses.replace(slot, name=f"{slot.name}_next") for slot in slots]
        self.repeats[loop.counter.owner] = made = Repeated(loop, [], [], [])
        start, within = len(self.passes), within | {loop.counter.owner}
        body = [node for node in loop.body if self.owners.get(node, {None}) <= within]
        needed = set(graph.ordered(loop.nexts, self.stored.__contains__))
        nexts = dict(zip(loop.nexts, twins, strict=True))
        self.write([node for node in body if node in needed], within, nexts)
        for node, slot, twin in zip(loop.nexts, slots, twins, strict=True):
            if twin not in self.slots:
                self.keep(node, twin, _CARRIED)
            made.swaps.append((self.slots[slot], self.slots[twin]))
        middle = len(self.passes)
        for done in loop.done:
            self.write([node for node in body if node not in needed], within)
            flag = tensor_slot("done", (), done.dtype, DENSE, self.plan.target)
            self.keep(done, flag, "whether the loop is done")
        made.passes.extend(self.passes[start:])
        made.test.extend(self.passes[middle:])

    def working(self, node: Node) -> Slot:
        return working_slot(f"pass{len(self.slots) - len(self.inputs)}", node, self.plan)

    def store(self, node: Node, slot: Slot, why: str) -> None:
        self.keep(node, slot, why)
        self.stored[node] = slot

    def output(self, node: Node, layout: Layout) -> int:
        """Lanes that straddle rows share no fetches, so two other ways may be cheaper."""
        slot = tensor_slot("output", node.shape, node.dtype, layout, self.plan.target)
        costs, in_pairs = self.plan.target.costs, False
        copying = costs.of_pass(slot.texels * (1 + node.size / costs.roomy))
        copying += slot.texels * (costs.fetch + costs.margin)  # its own lanes straddle two texels
        if node.size > costs.width and _straddles(slot) and self.time(node, slot) > copying:
            ways = (False, True) if layout == DENSE and expr.same(node.shape[-1], 3) else (False,)
            least, in_pairs = min((self.time(node, slot, way), way) for way in ways)
            if node not in self.stored and self.time(node, self.working(node)) + copying < least:
                self.store(node, self.working(node), "it is quicker with its rows padded")
                in_pairs = ways[-1]
        number = self.keep(node, slot, "the result", in_pairs)
        self.stored.setdefault(node, slot)
        return number

    def time(self, root: Node, slot: Slot, in_pairs: bool = False) -> float:
        pass_ = self.draft(root, slot, in_pairs)
        work = counting.work(pass_.shader, self.plan.target.costs) if pass_ else 0
        return work * slot.texels / slot.targets

    def draft(self, root: Node, slot: Slot, in_pairs: bool = False) -> Pass | None:
        """The pass that would write `root` to the next slot. Like passes are lowered once.

        So are pieces that differ only in their constants, which then become uniforms.
        """
        if any(expr.same(n, 0) for n in root.shape):
            return None
        nodes, target = graph.ordered([root], self.stored.__contains__), self.plan.target
        numbers = {node: k for k, node in enumerate(nodes)}
        key = (_like(slot), in_pairs, *(self._signature(node, numbers) for node in nodes))
        literals = tuple(repr(n.value) for n in nodes if isinstance(n, Constant))  # 0.0 is not -0.0
        differs = self._first_literals.setdefault(key, literals) != literals
        shared = differs and root in self.plan.pieces and len(literals) < _MOST_UNIFORMS
        if (exact := (key, shared or literals)) not in self._lowered:
            lowered = lower_pass(nodes, slot, self.stored, self.plan, self.names, shared, in_pairs)
            self._lowered[exact] = lowered, numbers
        (name, shader, reads, uniforms, sizes), its = self._lowered[exact]
        own = {uniform: nodes[its[node]] for uniform, node in uniforms.items()}
        origin = _origin([node for node in nodes if node not in self.stored] or nodes)
        return Pass(
            name,
            origin if origin.place or origin.scope else _origin(nodes),
            shader,
            target,
            reads={key: self.slots[self.stored[nodes[its[node]]]] for key, node in reads.items()},
            writes=len(self.slots),
            targets=slot.targets,
            scalars={key: node.position for key, node in own.items() if isinstance(node, Scalar)},
            sizes=sizes | {key: _bits(n) for key, n in own.items() if isinstance(n, Constant)},
            counters={
                key: self.repeat_of(node) for key, node in own.items() if isinstance(node, Carry)
            },
        )

    def _signature(self, node: Node, numbers: Mapping[Node, int]) -> object:
        """All that lowering reads of a node, apart from its constants and which its sources are."""
        if node in self.stored:
            return node if getattr(node, "known", None) is not None else _like(self.stored[node])
        ignored = (*_UNREAD, isinstance(node, Constant) and "value")
        own = [getattr(node, f.name) for f in dataclasses.fields(node) if f.name not in ignored]
        planned = self.plan.steps.get(node), node in self.plan.unrolled
        return type(node), planned, *own, *map(numbers.__getitem__, node.sources)

    def repeat_of(self, counter: Carry) -> int:
        return list(self.repeats).index(counter.owner)

    def keep(self, node: Node, slot: Slot, why: str, in_pairs: bool = False) -> int:
        if len(self.passes) == MAX_PASSES:
            raise GlabValueError(
                f"the program needs more than {MAX_PASSES} passes; write its loop with "
                "glab.fori_loop"
            )
        pass_ = self.draft(node, slot, in_pairs)
        number = self.slots[slot] = len(self.slots)
        self.holds[number] = node
        self.passes += [dataclasses.replace(pass_, why=why)] if pass_ else []
        return number


def _like(slot: Slot) -> Hashable:
    """Equal for slots that a shader treats alike."""
    return slot.role, slot.shape, slot.dtype, slot.layout, slot.storage


def _straddles(slot: Slot) -> bool:
    """Whether a texel's lanes may be in different rows."""
    texel = tuple(map(expr.var, ("x", "y", "layer"), slot.mapping.extents))
    first, last = (index_at(slot.mapping, (*texel, lane))[0] for lane in (0, slot.lanes - 1))
    return not expr.same_shape(first[:-1], last[:-1])


def _bits(node: Constant) -> int:
    is_float = node.dtype.kind == "f"
    return int(np.float32(node.value).view(np.int32) if is_float else node.value)


def _origin(nodes: Sequence[Node]) -> Origin:
    """The user's last line in the pass, and all the scopes whose arithmetic it has a part of."""
    nodes = [
        n for n in nodes if n.sources and not isinstance(n, graph.View | graph.Select)
    ] or nodes
    scopes = list(dict.fromkeys(node.origin.scope for node in nodes if node.origin.scope))
    last = next((node.origin for node in reversed(nodes) if node.origin.place), Origin())
    return last._replace(
        scope=", ".join(scopes if len(scopes) < 4 else (scopes[0], "...", scopes[-1]))
    )
