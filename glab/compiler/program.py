"""`Program`: a compiled computation as plain data, which the kernel and the browser both run."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from glab.compiler.glsl.printer import to_glsl
from glab.compiler.graph import Origin
from glab.compiler.slot import Slot
from glab.compiler.statements import Shader
from glab.compiler.target import Target
from glab.symbolic import Index
from glab.symbolic.glsl import printable
from glab.symbolic.notation import to_json


@dataclass(frozen=True, eq=False)
class Pass:
    """One fragment shader, drawn over every texel of the slot that it `writes`."""

    name: str  # its ops
    origin: Origin = field(repr=False)
    shader: Shader = field(repr=False)
    target: Target = field(repr=False)
    reads: dict[str, int]  # sampler name -> slot
    writes: int
    targets: int  # layers written by each draw; the uniform `layer` is the first of them
    scalars: dict[str, int]  # uniform name -> position among the scalar arguments
    sizes: dict[str, Index]  # uniform name -> its value, perhaps in terms of named sizes

    @property
    def label(self) -> str:
        """The scope that it serves, or else the function and line of Python that it comes from."""
        return self.origin.scope or self.origin.place or self.name

    @cached_property
    def glsl(self) -> str:
        """Valid as GLSL 3.30 and as GLSL ES 3.00, once a `#version` header is put before it."""
        heading = "  ".join(filter(None, self.origin))
        return f"// {printable(heading)}\n" * bool(heading) + to_glsl(self.shader, Target())

    @cached_property
    def tuned_glsl(self) -> str:
        """The same shader, spelled as suits its target. With no label, like passes share it."""
        return to_glsl(self.shader, self.target)

    def to_json(self) -> dict[str, Any]:
        names = ("name", "label", "reads", "writes", "targets", "scalars")
        glsl = to_glsl(self.shader, Target())
        sizes = {name: to_json(n) for name, n in self.sizes.items()}
        return {name: getattr(self, name) for name in names} | {"sizes": sizes, "glsl": glsl}


@dataclass(frozen=True, eq=False)
class Program:
    """Passes to draw in order. The first `inputs` slots are given; the passes fill the rest.

    The `setup` passes depend only on constants, so they are drawn once, before the first run.
    """

    passes: tuple[Pass, ...]
    slots: tuple[Slot, ...] = field(repr=False)
    inputs: int
    outputs: tuple[int, ...]
    setup: tuple[Pass, ...] = ()

    @cached_property
    def setup_program(self) -> Program:
        """Its outputs are the slots that `passes` need filled."""
        read = {slot for pass_ in self.passes for slot in pass_.reads.values()}
        kept = tuple(pass_.writes for pass_ in self.setup if pass_.writes in read)
        return Program(self.setup, self.slots, self.inputs, kept)

    @cached_property
    def with_setup(self) -> Program:
        """The same computation, all drawn on every run."""
        return replace(self, passes=self.setup + self.passes, setup=())

    @cached_property
    def expiring(self) -> tuple[tuple[int, ...], ...]:
        """For each pass, the slots whose textures can be reused once it is drawn."""
        last = {slot: k for k, pass_ in enumerate(self.passes) for slot in pass_.reads.values()}
        expiring: list[list[int]] = [[] for _ in self.passes]
        for slot in (pass_.writes for pass_ in self.passes):
            if slot in last and slot not in self.outputs:
                expiring[last[slot]].append(slot)
        return tuple(map(tuple, expiring))

    def to_json(self) -> dict[str, Any]:
        return {
            "passes": [pass_.to_json() for pass_ in self.passes],
            "slots": [slot.to_json() for slot in self.slots],
            "inputs": self.inputs,
            "outputs": list(self.outputs),
        }
