"""Draw a scene with plain moderngl, outline it with glab, and draw the result: no readback.

Run `python examples/host_context.py outline.png`. In an application, `ctx` is the window's context
and the last draw goes to `ctx.screen`.
"""

import sys

import moderngl
import numpy as np
from PIL import Image

import glab

# Each corner of the triangle: x, y, red, green, blue.
CORNERS = [[-0.8, -0.7, 1, 0.3, 0.2], [0.8, -0.5, 0.2, 1, 0.3], [-0.1, 0.8, 0.3, 0.4, 1]]
SCENE = {
    "vertex_shader": """#version 330
        in vec2 position; in vec3 colour; out vec3 shade;
        void main() { shade = colour; gl_Position = vec4(position, 0, 1); }""",
    "fragment_shader": """#version 330
        in vec3 shade; out vec4 pixel;
        void main() { pixel = vec4(shade, 1); }""",
}
PRESENT = {
    "vertex_shader": """#version 330
        void main() { gl_Position = vec4(gl_VertexID % 2 * 4 - 1, gl_VertexID / 2 * 4 - 1, 0, 1); }
        """,
    "fragment_shader": """#version 330
        uniform sampler2D image; out vec4 pixel;
        void main() { pixel = vec4(texelFetch(image, ivec2(gl_FragCoord.xy), 0).rgb, 1); }""",
}


@glab.fuse
def outline(image: glab.Tensor) -> glab.Tensor:
    padded = glab.pad(image, ((1, 1), (1, 1), (0, 0)), mode="edge")
    across = padded[1:-1, 2:] - padded[1:-1, :-2]
    up = padded[2:, 1:-1] - padded[:-2, 1:-1]
    return 0.25 * image + glab.hypot(across, up)


def render(ctx: moderngl.Context, size: tuple[int, int]) -> list[moderngl.Framebuffer]:
    """Draw one frame. Returns the scene's render target and the finished picture."""
    colour = ctx.texture(size, 4, dtype="f4")
    scene, screen = ctx.framebuffer([colour]), ctx.simple_framebuffer(size)
    scene.use()
    scene.clear(0.05, 0.05, 0.1)
    corners = ctx.buffer(np.array(CORNERS, "f4"))
    ctx.vertex_array(ctx.program(**SCENE), corners, "position", "colour").render()

    screen.use()  # glab leaves this, and all other state, as it finds it
    image = glab.from_texture(colour, "RGB", shape=(size[1], size[0], 3))
    with outline(image).to_texture("picture") as result:
        result.use(0)
        ctx.vertex_array(ctx.program(**PRESENT), []).render(vertices=3)
    return [scene, screen]


if __name__ == "__main__":
    settings = {"backend": "egl"} if sys.platform == "linux" else {}
    _, picture = render(moderngl.create_context(standalone=True, **settings), (640, 480))
    photo = Image.frombytes("RGB", picture.size, picture.read(), "raw", "RGB", 0, -1)
    photo.save(sys.argv[1] if sys.argv[1:] else "outline.png")
