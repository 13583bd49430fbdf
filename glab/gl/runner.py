"""Draws a `Program`'s passes. Everything here needs the context to be current."""

import time
from collections.abc import Callable, Sequence

import numpy as np

from glab.compiler import Pass, Program
from glab.errors import DeviceError
from glab.gl import api
from glab.gl.device import Held
from glab.gl.pool import Pool
from glab.gl.shaders import Compiled, Shaders
from glab.gl.storage import Storage, format_of

_COPY = """uniform {read}sampler2D{array} source;
uniform int layer;
out {written}vec4 texel;
void main() {{ texel = {written}vec4(texelFetch(source, {place}, 0)); }}
"""


class Runner:
    """A device's compiled shaders and its pool of textures. A subclass binds a framebuffer."""

    def __init__(self, gl: api.GL) -> None:
        self.gl, self.pool, self.shaders = gl, Pool(gl), Shaders(gl)
        self.abandoned: Callable[[], bool] = lambda: False
        self._queued = 0.0  # work not waited for, as a share of what one draw may do
        self._attached = 0
        self._drawing_to: tuple[object, int, int] | None = None

    def fetch(self, storage: Storage, texels: np.ndarray) -> None:
        """Read a texture into a contiguous array of its shape and dtype."""
        raise NotImplementedError

    def close(self) -> None:
        self.shaders.trim(0)
        self.pool.close()

    def run(
        self,
        program: Program,
        inputs: Sequence[Storage | None],
        scalars: Sequence[float],
        timings: dict[int, tuple[Storage, float]] | None = None,
    ) -> Held:
        """With `timings`, it notes what each pass wrote, and its seconds once it is compiled."""
        held: Held = [*inputs, *[None] * (len(program.slots) - len(inputs))]
        self._queued = 0.0
        self.shaders.running.clear()
        for k, counters in program.order(held, scalars, self._is_set):
            self._heed_interrupt()
            pass_ = program.passes[k]
            self.run_pass(program, pass_, held, scalars, counters)
            if timings is not None:  # that draw compiled, and gave the texture its memory
                self.gl.Finish()
                start = time.perf_counter()
                self.run_pass(program, pass_, held, scalars, counters)
                self.gl.Finish()
                timings[k] = held[pass_.writes], time.perf_counter() - start
            for slot in program.expiring[k]:
                held[slot] = None
        self.check_draws()
        return held

    def check_draws(self) -> None:
        self.gl.check("drawing")

    def run_pass(
        self,
        program: Program,
        pass_: Pass,
        held: Held,
        scalars: Sequence[float],
        counters: list[int],
    ) -> None:
        self.shaders.running.add(pass_.tuned_glsl)
        shader = self.shaders.get(pass_.tuned_glsl, pass_.reads)
        if shader.sizes != pass_.sizes:
            shader.set(pass_.sizes)
            shader.sizes.update(pass_.sizes)
        if pass_.scalars:
            shader.set({name: scalars[position] for name, position in pass_.scalars.items()})
        if pass_.counters:
            shader.set({name: counters[repeat] for name, repeat in pass_.counters.items()})
        held[pass_.writes] = None  # in a repeat, its last iteration's texture can be used again
        target = held[pass_.writes] = self.pool.take(format_of(program.slots[pass_.writes]))
        sources = [held[slot] for slot in pass_.reads.values()]
        self.draw(shader, sources, target, pass_.targets, pass_.draw_side)

    def draw(
        self,
        shader: Compiled,
        sources: Sequence[Storage],
        target: Storage,
        targets: int = 1,
        side: int = 1 << 30,
    ) -> None:
        """Cover `target`, in draws of at most `side` texels squared."""
        self.bind(sources)
        self.gl.UseProgram(shader.program.glo)
        boxes = _boxes(target.format.width, target.format.height, side)
        for layer in range(0, target.format.layers, targets):
            self.attach(target, layer, targets)
            if "layer" in shader.uniforms and target.format.layered:
                shader.uniforms["layer"](layer)
            for box in boxes:
                self._pace(box[2] * box[3] / side**2)
                self.gl.Viewport(*box)  # which does not move gl_FragCoord
                self.gl.DrawArrays(api.TRIANGLES, 0, 3)  # unlike moderngl, this frees the GIL

    def copy(self, source: Storage, target: Storage) -> None:
        """Draw the texels of one texture into another of its size, converting their format."""
        read, written = (x.format.code[0] * (x.format.code[0] in "iu") for x in (source, target))
        layered = source.format.layered
        place = "ivec3(gl_FragCoord.xy, layer)" if layered else "ivec2(gl_FragCoord.xy)"
        glsl = _COPY.format(read=read, written=written, array="Array" * layered, place=place)
        self.draw(self.shaders.get(glsl, ["source"]), [source], target)
        self.attach(source)  # or a user's texture would outlive its release
        self.gl.check("drawing into the texture")

    def bind(self, sources: Sequence[Storage]) -> None:
        for unit, source in enumerate(sources):
            self.gl.ActiveTexture(api.TEXTURE0 + unit)
            self.gl.BindTexture(api.target_of(source.format), source.glo)

    def attach(self, target: Storage, layer: int = 0, count: int = 1) -> None:
        wanted = self.pool.texture_of(target), layer, count
        if wanted == self._drawing_to and wanted[0] is not None:
            return  # attaching makes the driver flush
        gl, self._drawing_to = self.gl, None
        for k in range(max(count, self._attached)):
            point, name = api.COLOR_ATTACHMENT0 + k, target.glo if k < count else gl.nothing
            if target.format.layered:
                gl.FramebufferTextureLayer(api.FRAMEBUFFER, point, name, 0, layer + k)
            else:
                gl.FramebufferTexture2D(api.FRAMEBUFFER, point, api.TEXTURE_2D, name, 0)
        if count != self._attached:
            gl.draw_to(count)
            self._attached = count
        self._drawing_to = wanted

    def _is_set(self, flag: Storage) -> bool:
        texels = np.empty(flag.format[:4], flag.format.dtype)
        self.fetch(flag, texels)
        return bool(texels.flat[0])

    def _pace(self, share: float) -> None:
        """Wait for the GPU once it has a full draw's work. What is queued cannot be interrupted."""
        self._queued += share
        if self._queued > 1:
            self.gl.Finish()
            self._queued = share
            self._heed_interrupt()

    def _heed_interrupt(self) -> None:
        if self.abandoned():
            raise DeviceError("interrupted")


def _boxes(width: int, height: int, side: int) -> list[tuple[int, int, int, int]]:
    if width * height <= side**2:
        return [(0, 0, width, height)]
    corners = ((x, y) for y in range(0, height, side) for x in range(0, width, side))
    return [(x, y, min(side, width - x), min(side, height - y)) for x, y in corners]
