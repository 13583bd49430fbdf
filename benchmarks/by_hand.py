"""The nine cases as shaders written by hand for their one shape, on plain moderngl.

They use GLSL's own `tanh` and `exp`, ignore NaN, and read and write whichever texture shapes suit
them, four values to a texel in row-major order.
"""

from collections.abc import Callable
from typing import Any

import moderngl
import numpy as np

_VERTEX = """#version 330 core
void main() { gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1); }"""


class ByHand:
    """One case: `run()` draws its passes, and `result()` reads the values back."""

    def __init__(self, ctx: Any, name: str, arrays: list[np.ndarray]) -> None:
        self.ctx = ctx
        self.draws: list[Callable[[], object]] = []
        self.output = getattr(self, name)(*arrays)

    def run(self) -> None:
        for draw in self.draws:
            draw()
        self.ctx.finish()

    def result(self) -> np.ndarray:
        values = np.empty(self.output.width * self.output.height * 4, np.float32)
        self.output.read_into(values)
        return values

    def texture(self, size: tuple[int, int], array: np.ndarray | None = None) -> Any:
        texture = self.ctx.texture(size, 4, array, dtype="f4")
        texture.filter = (moderngl.NEAREST, moderngl.NEAREST)
        return texture

    def draw(self, size: tuple[int, int], body: str, targets: int = 1, **sources: Any) -> Any:
        """Add a pass that sets `o[target]` at the texel `x, y`. `at(source, x, y)` fetches."""
        program = self.ctx.program(
            _VERTEX,
            f"""#version 330 core
            #define at(s, x, y) texelFetch(s, ivec2(x, y), 0)
            uniform sampler2D {", ".join(sources)};
            out vec4 o[{targets}];
            void main() {{ uint x = uint(gl_FragCoord.x), y = uint(gl_FragCoord.y); {body} }}""",
        )
        outputs = [self.texture(size) for _ in range(targets)]
        framebuffer, geometry = self.ctx.framebuffer(outputs), self.ctx.vertex_array(program, [])
        for unit, name in enumerate(sources):
            program[name] = unit

        def draw() -> None:
            framebuffer.use()
            for unit, source in enumerate(sources.values()):
                source.use(unit)
            geometry.render(vertices=3)

        self.draws.append(draw)
        return outputs[0] if targets == 1 else outputs

    def join_rows(self, tiles: list[Any], size: tuple[int, int], row: str, where: str) -> Any:
        """One texture from eight, of which number `row` has the texel, at `where`."""
        sources = {f"t{k}": tile for k, tile in enumerate(tiles)}
        choice = "".join(f"{row} == {k}u ? at(t{k}, {where}) : " for k in range(7))
        return self.draw(size, f"o[0] = {choice}at(t7, {where});", **sources)

    def chain(self, a: np.ndarray, b: np.ndarray) -> Any:
        body = """vec4 p = at(a, x, y), q = at(b, x, y);
            o[0] = tanh(sqrt(max(p * q + 0.5, 0.0)) - p) * q + 1.0;"""
        size = (1024, 1024)
        return self.draw(size, body, a=self.texture(size, a), b=self.texture(size, b))

    def matmul(self, a: np.ndarray, b: np.ndarray) -> Any:
        body = """for (int i = 0; i < 8; i++) o[i] = vec4(0);
            for (uint k = 0u; k < 128u; k++) {
                mat4 m = mat4(at(b, x, k * 4u), at(b, x, k * 4u + 1u),
                              at(b, x, k * 4u + 2u), at(b, x, k * 4u + 3u));
                for (uint i = 0u; i < 8u; i++) o[i] += m * at(a, k, y * 8u + i);
            }"""
        size = (128, 512)
        tiles = self.draw((128, 64), body, 8, a=self.texture(size, a), b=self.texture(size, b))
        return self.join_rows(tiles, size, "y % 8u", "x, y / 8u")

    def conv2d(self, image: np.ndarray, weights: np.ndarray) -> Any:
        body = """o[0] = vec4(0);
            for (uint k = 0u; k < 9u; k++) for (uint c = 0u; c < 4u; c++) {
                uint row = y + k / 3u - 1u, column = x / 4u + k % 3u - 1u, tap = k * 16u + c * 4u;
                vec4 pixel = row < 128u && column < 128u ? at(a, column * 4u + c, row) : vec4(0);
                o[0] += mat4(at(w, x % 4u, tap), at(w, x % 4u, tap + 1u),
                             at(w, x % 4u, tap + 2u), at(w, x % 4u, tap + 3u)) * pixel;
            }"""
        size = (512, 128)
        return self.draw(size, body, a=self.texture(size, image), w=self.texture((4, 144), weights))

    def sum(self, a: np.ndarray) -> Any:
        body = """vec4 total = vec4(0);
            for (uint i = 0u; i < Nu; i++) for (uint j = 0u; j < Nu; j++)
                total += at(a, x * Nu + j, y * Nu + i);
            o[0] = """
        texture = self.texture((1024, 1024), a)
        for side in (128, 16):
            texture = self.draw((side, side), body.replace("N", "8") + "total;", a=texture)
        last = body.replace("N", "16") + "vec4(dot(total, vec4(1)), 0, 0, 0);"
        return self.draw((1, 1), last, a=texture)

    def softmax(self, a: np.ndarray) -> Any:
        body = """uint row = y * 128u + x; vec4 top = vec4(-1e38), total = vec4(0);
            for (uint k = 0u; k < 256u; k++) top = max(top, at(a, k, row));
            float most = max(max(top.r, top.g), max(top.b, top.a));
            for (uint k = 0u; k < 256u; k++) total += exp(at(a, k, row) - most);
            o[0] = vec4(most, dot(total, vec4(1)), 0, 0);"""
        texture = self.texture((256, 1024), a)
        rows = self.draw((128, 8), body, a=texture)
        body = "vec4 r = at(rows, y % 128u, y / 128u); o[0] = exp(at(a, x, y) - r.x) / r.y;"
        return self.draw((256, 1024), body, a=texture, rows=rows)

    def transpose(self, a: np.ndarray) -> Any:
        body = """uint b = x % 4u * 4u, d = x / 4u % 32u, first = x / 128u;
            uint c = y % 16u, e = y / 16u;
            uint u = d * 8u + e / 4u, v = (first * 16u + b) * 16u + c, lane = e % 4u;
            for (uint k = 0u; k < 4u; k++) {
                vec4 t = at(a, u, v + k * 16u);
                o[0][k] = lane < 2u ? (lane == 0u ? t.r : t.g) : (lane == 2u ? t.b : t.a);
            }"""
        return self.draw((1024, 512), body, a=self.texture((256, 2048), a))

    def sobel(self, frame: np.ndarray) -> Any:
        body = """o[0] = vec4(0.299, 0.587, 0.114, 0) * mat4(
            at(a, x * 4u, y), at(a, x * 4u + 1u, y),
            at(a, x * 4u + 2u, y), at(a, x * 4u + 3u, y));"""
        grey = self.draw((320, 720), body, a=self.texture((1280, 720), frame))
        body = """vec4 gx = vec4(0), gy = vec4(0);
            for (uint k = 0u; k < 3u; k++) {
                uint row = y + k - 1u;
                vec4 middle = row < 720u ? at(a, x, row) : vec4(0);
                vec4 left = vec4(row < 720u && x > 0u ? at(a, x - 1u, row).a : 0.0, middle.rgb);
                vec4 right = vec4(middle.gba, row < 720u && x < 319u ? at(a, x + 1u, row).r : 0.0);
                gx += (right - left) * (k == 1u ? 2.0 : 1.0);
                gy += (left + 2.0 * middle + right) * (float(k) - 1.0);
            }
            o[0] = sqrt(gx * gx + gy * gy);"""
        return self.draw((320, 720), body, a=grey)

    def from_texture(self, frame: np.ndarray) -> Any:
        body = """vec4 p = at(a, x * 4u / 3u, y), q = at(a, x * 4u / 3u + 1u, y);
            o[0] = x % 3u == 0u ? vec4(p.rgb, q.r)
                : x % 3u == 1u ? vec4(p.gb, q.rg) : vec4(p.b, q.rgb);"""
        return self.draw((1440, 1080), body, a=self.texture((1920, 1080), frame))

    def readback(self, a: np.ndarray) -> Any:
        self.draws.append(self.result)
        return self.texture((1024, 1024), a)
