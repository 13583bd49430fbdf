"""`Program`: a compiled computation as plain data, which the kernel and the browser both run."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from glab.layout import Layout, Placement
from glab.layout.expr import Index
from glab.layout.mapping import Mapping
from glab.layout.render import to_json

KERNEL_BEGINS, KERNEL_ENDS = "// Your code begins.", "// Your code ends."


@dataclass(frozen=True)
class Target:
    """What the compiler must know about the device."""

    max_texture_size: int = 16384
    max_layers: int = 2048
    max_targets: int = 4  # textures that one pass may draw to
    float_bits: int = 32  # the most that a stored float may have; 8 means normalised bytes
    half_floats: bool = True  # without them, float16 values are kept in float32 textures

    @property
    def room(self) -> int:
        """The most elements that the compiler should choose to store between passes."""
        return min(2 * self.max_texture_size**2, 1 << 28)

    def format(self, dtype: np.dtype) -> str:
        """The texture format for a tensor, as a moderngl dtype."""
        if dtype.kind == "f":
            return f"f{min(self.float_bits // 8, dtype.itemsize if self.half_floats else 4)}"
        return "i4" if dtype.kind == "i" else "u1"


@dataclass(frozen=True, eq=False)
class Slot:
    """A texture that a program reads or writes, and how a tensor lies in it."""

    name: str
    shape: tuple[Index, ...]
    dtype: np.dtype
    format: str  # a moderngl dtype; floats in an "i4" texture are stored as their bits
    layout: Layout
    mapping: Mapping = field(repr=False)
    working: bool = False  # whether the compiler chose the layout

    @cached_property
    def placement(self) -> Placement:
        width, height, layers, lanes = map(int, self.mapping.extents)
        shape = tuple(map(int, self.shape))
        return Placement(shape, self.layout, layers, height, width, lanes, self.mapping)

    def to_json(self) -> dict[str, Any]:
        names = ("width", "height", "layers", "lanes")
        return {
            "name": self.name,
            "shape": [to_json(n) for n in self.shape],
            "dtype": self.dtype.name,
            "format": self.format,
            "layered": self.mapping.layered,
            **{name: to_json(n) for name, n in zip(names, self.mapping.extents, strict=True)},
        }


@dataclass(frozen=True, eq=False)
class Pass:
    """One fragment shader, drawn over every texel of the slot that it `writes`.

    `glsl` is valid as GLSL 3.30 and as GLSL ES 3.00, once a `#version` header is put before it.
    """

    name: str
    glsl: str = field(repr=False)
    reads: dict[str, int]  # sampler name -> slot
    writes: int
    targets: int  # layers written by each draw; the uniform `layer` is the first of them
    scalars: dict[str, int]  # uniform name -> position among the scalar arguments
    sizes: dict[str, Index]  # uniform name -> its value, perhaps in terms of named sizes

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"sizes": {name: to_json(n) for name, n in self.sizes.items()}}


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
        last = {slot: step for step in self.passes for slot in step.reads.values()}
        spare = [slot for slot in last if slot >= self.inputs and slot not in self.outputs]
        return tuple(tuple(slot for slot in spare if last[slot] is step) for step in self.passes)

    def to_json(self) -> dict[str, Any]:
        return {
            "passes": [step.to_json() for step in self.passes],
            "slots": [slot.to_json() for slot in self.slots],
            "inputs": self.inputs,
            "outputs": list(self.outputs),
        }
