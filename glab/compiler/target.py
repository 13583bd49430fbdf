"""`Target`: what the compiler must know about a device, and what suits it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Costs(NamedTuple):
    """The cost model: all that the compiler weighs, in float additions by one fragment.

    The defaults were measured on llvmpipe, where a millisecond is about 60 million of them.
    `benchmarks/costs.py` measures them again, and checks their sum against real programs.
    """

    # For each fragment:
    fetch: float = 45  # a texel
    hosted: float = 57  # a texel of a host's picture, which has half floats
    tap: float = 130  # through the sampler's filter
    lookup: float = 20  # a number from a table in the shader
    realign: float = 5  # a number that a product reads from rows which straddle texels
    store: float = 110  # starting, and writing a texel
    iteration: float = 20  # of a loop, besides its body
    margin: float = 50  # each pass that it reads from: a close call is not worth a texture
    crowding: float = 0.2  # each op of code: a margin that keeps loops which lose little

    # For each run:
    draw: float = 3e6
    width: int = 2048  # fragments that keep a device busy
    iterations: int = 16  # taken for a loop of passes whose count is not known
    cache: int = 1 << 20  # elements past which a texture is slow to read out of order
    roomy: float = 1 << 22  # elements in a texture at which its memory costs as much as its time

    # What is done once is spread over 500 runs. That is a setup pass, and the driver's compiling:
    once: float = 1 / 500
    shader: float = 2e9 * once
    code: float = 5e6 * once  # each op, of which glab's own compiling is about half
    depth: float = 15e3 * once  # each op again, for each step of its shader's longest chain
    deep: float = 500  # steps at which that is doubled
    loop: float = 2.6e7 * once  # a shader's first loop; on llvmpipe, each further one doubles it
    bulk: float = 20_000  # ops in a shader at which each takes twice as long

    def of_work(self, time: float, fragments: float) -> float:
        """Of a draw whose fragments each take that time. A few leave part of a device idle."""
        return time * max(fragments, math.sqrt(fragments * self.width))

    def of_pass(self, fragments: float) -> float:
        """Of writing a value to a texture and reading it back."""
        return self.draw + self.shader + fragments * (self.store + self.fetch)

    def of_code(self, ops: float, fragments: float, depth: float = 0) -> float:
        each = self.code + self.crowding * fragments
        return ops * each * (1 + ops / self.bulk) + self.of_chain(ops, depth)

    def of_chain(self, ops: float, depth: float) -> float:
        """What a cut saves. A chain takes its length squared to compile, and a long one more."""
        return ops * depth * self.depth * (1 + depth / self.deep)

    def of_loops(self, count: int) -> float:
        """Of compiling so many in one shader."""
        return self.loop * 2.0 ** min(count, 1000)

    def for_frames(self, pixels: int) -> "Costs":
        """For an effect, which will mostly run on a GPU, where a draw costs more and ops less.

        Its costs for a run go by the frame, so that it has the same passes at every size.
        """
        frame = {"draw": 60, "shader": 100, "code": 0.2, "depth": 5e-6, "loop": 0.05, "roomy": 8}
        fixed = {"lookup": 10, "margin": 0, "crowding": 0, "width": pixels // 256}
        return self._replace(**fixed, **{name: n * pixels for name, n in frame.items()})  # type: ignore[arg-type]


@dataclass(frozen=True)
class Target:
    max_texture_size: int = 16384
    max_layers: int = 2048
    max_targets: int = 4  # textures that one pass may draw to
    float_bits: int = 32  # the most that a stored float may have; 8 means normalised bytes
    half_floats: bool = True  # without them, float16 values are kept in float32 textures
    byte_textures: bool = True  # without them, bool and uint8 values are kept in int32 textures
    floats_as_bits: bool = False  # between passes, in integer textures; 16 float bits imply it
    software: bool = False  # whether it draws on the CPU, where a core takes 64x64 texels at a time
    samples: bool = False  # load by sampling at texel centres, which saves llvmpipe a third
    precise: bool = False  # whether its GLSL has `precise`, which WebGL2's lacks
    fast: bool = False  # allows the sampler's filter, half floats and the driver's own functions
    webgl: bool = False  # an effect's: any browser may get it, even one that drops `invariant`
    drops_invariant: bool = False  # whether this device is known to
    max_draw_work: int = 1 << 33  # in additions: about 0.4 s on llvmpipe, and less on any GPU
    reserved: frozenset[str] = frozenset()  # names that the host declares in every shader
    costs: Costs = Costs()  # noqa: RUF009

    @property
    def max_stored_elements(self) -> int:
        """Half a full RGBA texture, which leaves room for padding, and at most 1 GiB."""
        return min(2 * self.max_texture_size**2, 1 << 28)

    def format(self, dtype: np.dtype) -> str:
        """The `Slot.format` for a tensor."""
        if dtype.kind == "f":
            size = min(self.float_bits // 8, dtype.itemsize)
            return "f4" if size == 2 and not self.half_floats else f"f{size}"
        return "u1" if dtype.kind != "i" and self.byte_textures else "i4"
