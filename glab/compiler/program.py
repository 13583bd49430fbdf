"""`Program`: a compiled computation as plain data, which the kernel and the browser both run."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from glab.compiler.glsl.printer import to_glsl
from glab.compiler.slot import Slot
from glab.compiler.statements import Shader
from glab.compiler.target import Target
from glab.symbolic import Index
from glab.symbolic.notation import to_json


@dataclass(frozen=True, eq=False)
class Pass:
    """One fragment shader, drawn over every texel of the slot that it `writes`."""

    name: str
    shader: Shader = field(repr=False)
    target: Target = field(repr=False)
    reads: dict[str, int]  # sampler name -> slot
    writes: int
    targets: int  # layers written by each draw; the uniform `layer` is the first of them
    scalars: dict[str, int]  # uniform name -> position among the scalar arguments
    sizes: dict[str, Index]  # uniform name -> its value, perhaps in terms of named sizes

    @cached_property
    def glsl(self) -> str:
        """Valid as GLSL 3.30 and as GLSL ES 3.00, once a `#version` header is put before it."""
        return to_glsl(self.shader, Target())

    @cached_property
    def tuned_glsl(self) -> str:
        """The same shader, spelled as suits its target."""
        return to_glsl(self.shader, self.target)

    def to_json(self) -> dict[str, Any]:
        names = ("name", "glsl", "reads", "writes", "targets", "scalars")
        sizes = {name: to_json(n) for name, n in self.sizes.items()}
        return {name: getattr(self, name) for name in names} | {"sizes": sizes}


@dataclass(frozen=True, eq=False)
class Program:
    """Passes to draw in order. The first `inputs` slots are given; the passes fill the rest."""

    passes: tuple[Pass, ...]
    slots: tuple[Slot, ...] = field(repr=False)
    inputs: int
    outputs: tuple[int, ...]

    @cached_property
    def expiring(self) -> tuple[tuple[int, ...], ...]:
        """For each pass, the slots whose textures can be reused once it is drawn."""
        last = {slot: pass_ for pass_ in self.passes for slot in pass_.reads.values()}
        spare = [slot for slot in last if slot >= self.inputs and slot not in self.outputs]
        return tuple(tuple(slot for slot in spare if last[slot] is pass_) for pass_ in self.passes)

    def to_json(self) -> dict[str, Any]:
        return {
            "passes": [pass_.to_json() for pass_ in self.passes],
            "slots": [slot.to_json() for slot in self.slots],
            "inputs": self.inputs,
            "outputs": list(self.outputs),
        }
