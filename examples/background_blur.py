"""Blur all but the person in a moderngl texture, with a real model: no readback.

Run `python examples/background_blur.py blurred.png`. In an application, `ctx` is the window's
context, `camera` is the texture that each frame arrives in, and `screen` is any that you draw.
"""

import sys

import moderngl
import numpy as np
from PIL import Image

import glab


class BackgroundBlur:
    """Make it once, and call it for each frame. It leaves the context's state as it finds it."""

    def __init__(self, ctx: moderngl.Context) -> None:
        self.model = glab.load_model(glab.samples.selfie_model(), glab.Device(ctx))

    def __call__(self, camera: moderngl.Texture, screen: moderngl.Texture) -> None:
        # GL's first row is the bottom one, and the model knows only people who are upright.
        frame = glab.from_texture(camera, "RGB", (camera.height, camera.width, 3), flip_y=True)
        self.blur(frame).to_texture("picture", flip_y=True, out=screen)

    @glab.fuse
    def blur(self, frame: glab.Tensor) -> glab.Tensor:
        mask = self.model(glab.image.resize(frame, (256, 256)))
        person = glab.image.resize(mask, frame.shape[:2])
        return person * frame + (1 - person) * glab.image.gaussian_blur(frame, 8.0)


def camera_frame(ctx: moderngl.Context) -> moderngl.Texture:
    pixels = np.rint(glab.samples.portrait()[::-1] * 255).astype(np.uint8)
    return ctx.texture(pixels.shape[1::-1], 3, pixels.tobytes())


if __name__ == "__main__":
    settings = {"backend": "egl"} if sys.platform == "linux" else {}
    ctx = moderngl.create_context(standalone=True, **settings)
    camera = camera_frame(ctx)
    screen = ctx.texture(camera.size, 4)
    BackgroundBlur(ctx)(camera, screen)
    photo = Image.frombytes("RGBA", screen.size, screen.read(), "raw", "RGBA", 0, -1)
    photo.save(sys.argv[1] if sys.argv[1:] else "blurred.png")
