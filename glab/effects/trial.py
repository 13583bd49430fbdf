"""Runs an effect's program in the kernel, on a frame of noise."""

from dataclasses import replace

import numpy as np

from glab.compiler import Program, Slot
from glab.core.measuring import kernel_fetches
from glab.effects.compiling import FrameProgram
from glab.gl import Format, Storage, default_device
from glab.symbolic import expr

# With powers of two, arithmetic on the size is as exact in a shader as in Python. Every export
# runs at the second.
_SIZES = ((32, 64), (64, 67))


def trial_size(effect: FrameProgram, *preferred: tuple[int, int]) -> tuple[int, int]:
    """The first height and width at which it runs, of those preferred and some small ones."""
    return next((size for size in (*preferred, *_SIZES) if _runs_at(effect, *size)), _SIZES[-1])


def result(effect: FrameProgram, height: int, width: int) -> np.ndarray:
    """The picture and the next state, with each scalar at a typical value."""
    device, program = default_device(), effect.program.at(height=height, width=width).with_setup
    held = device.run(program, _noise(effect, program, height, width), [*effect.scalars.values()])
    results = (program.slots[k].placement.unpack(device.download(held[k])) for k in program.outputs)
    return np.concatenate([each.ravel() for each in results])


def measured(effect: FrameProgram, height: int, width: int) -> Program:
    """Its program at that size, whose summary counts the fetches of kernels by running them."""
    program = effect.program.at(height=height, width=width)
    inputs, scalars = _noise(effect, program, height, width), [*effect.scalars.values()]
    counts = kernel_fetches(program, default_device(), inputs, scalars)
    return replace(program, measure=lambda: counts)


def _runs_at(effect: FrameProgram, height: int, width: int) -> bool:
    sizes = {"height": height, "width": width}
    return all(bool(expr.evaluate(c, sizes)) == truth for c, truth in effect.guards.items())


def _noise(effect: FrameProgram, program: Program, height: int, width: int) -> list[Storage | None]:
    device, random = default_device(), np.random.default_rng(0)
    noise = random.uniform(0.1, 2, (len(effect.images), height, width, 4))
    texels = [*noise.astype(np.float32), *effect.constants]
    for each in (each for each in effect.inputs if each.own_size):
        size = effect.sizes_of(each.name).values()
        texels[effect.textures[each.name]] = random.random((1, *map(int, size), 4), np.float32)
    for slot, _ in effect.state.values():
        own = program.slots[slot]
        values = random.uniform(0.1, 2, own.placement.shape).astype(own.dtype)
        texels[slot] = own.placement.pack(values, np.dtype(own.format))
    return [
        None if data is None or not data.size else device.allocate(_format(slot, data), data)
        for slot, data in zip(program.slots, texels, strict=False)
    ]


def _format(slot: Slot, texels: np.ndarray) -> Format:
    """A texture that has its own size is smaller than its slot."""
    height, width, lanes = texels.shape[-3:]
    layers = texels.size // (height * width * lanes)
    return Format(layers, height, width, lanes, slot.format, slot.mapping.layered)
