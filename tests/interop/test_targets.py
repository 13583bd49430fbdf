import runpy
from pathlib import Path

import numpy as np
import pytest

import glab
from glab.errors import GlabTypeError, GlabValueError
from tests.models.references import SELFIE, litert

RGB = np.arange(18, dtype=np.float32).reshape(2, 3, 3) * 10


def held(texture, dtype):
    return np.frombuffer(texture.read(), dtype).reshape(2, 3, -1)


@pytest.mark.parametrize(("channels", "order"), [(1, [0] * 3), (2, [0, 0, 0, 1]), (3, [0, 1, 2])])
def test_a_picture_is_rgba_with_a_pixel_in_each_texel(channels, order):
    texels = glab.asarray(RGB[..., :channels]).to_texture("picture", flip_y=True).read()[0]
    expected = np.dstack([RGB[::-1, :, order], np.ones((2, 3))])[..., :4]
    np.testing.assert_array_equal(texels, expected)


@pytest.mark.parametrize(
    ("code", "stored", "given", "scale"),
    [
        ("f1", "u1", "f4", 255),
        ("f1", "u1", "u1", 1),
        ("f2", "f2", "f4", 1),
        ("f4", "f4", "i4", 1),
        ("u1", "u1", "u1", 1),
        ("i4", "i4", "i4", 1),
    ],
)
def test_each_texture_gets_its_own_picture_in_its_own_format(ctx, code, stored, given, scale):
    textures = [ctx.texture((3, 2), 4, dtype=code) for _ in range(2)]
    for k, texture in enumerate(textures):
        x = glab.asarray(((RGB + k) / scale).astype(given), device=glab.Device(ctx))
        assert x.to_texture("picture", out=texture) is texture
    for k, texture in enumerate(textures):
        np.testing.assert_array_equal(held(texture, stored)[..., :3], RGB + k)


def test_any_layout_is_written_into_a_texture_of_its_size():
    x = glab.arange(36.0).reshape(1, 2, 3, 6)
    texture = x.to_texture("dhwc4", out=glab.Texture((3, 2, 2)))
    np.testing.assert_array_equal(texture.read(), x.to_layout("dhwc4").texels())


def test_a_texture_that_does_not_suit_is_left_alone(ctx):
    x = glab.asarray(RGB, device=glab.Device(ctx))
    grey = ctx.texture((3, 2), 1, bytes(range(6)))
    with pytest.raises(GlabValueError, match=r"\(1, 2, 3, 3\), and out is \(1, 2, 3, 1\)"):
        x.to_texture("picture", out=grey)
    with pytest.raises(GlabValueError, match="'picture'"):
        x.to_texture(out=grey)
    with pytest.raises(GlabValueError, match="to_device"):
        glab.asarray(RGB[..., 0]).to_texture("picture", out=grey)
    assert grey.read() == bytes(range(6))
    with pytest.raises(GlabTypeError, match="integers"):
        x.to_texture("picture", out=ctx.texture((3, 2), 4, dtype="i4"))
    with pytest.raises(GlabValueError, match="read-only"):
        x.to_texture("picture", out=glab.Texture((3, 2), data=bytes(96), device=x.device))


def test_the_example_blurs_the_background_and_reads_nothing_back(ctx):
    example = runpy.run_path(Path(__file__).parents[2] / "examples/background_blur.py")
    camera, device = example["camera_frame"](ctx), glab.Device(ctx)
    screen, blur = ctx.texture(camera.size, 3), example["BackgroundBlur"](ctx)
    before = device.readbacks
    blur(camera, screen)
    assert device.readbacks == before
    old, new = (
        np.frombuffer(t.read(), "u1").reshape(600, 512, 3)[::-1] / 255 for t in (camera, screen)
    )
    (mask,) = litert(SELFIE, glab.image.resize(old, (256, 256)).numpy()[None]).values()
    person = glab.image.resize(mask[0], (600, 512)).numpy()
    expected = person * old + (1 - person) * glab.image.gaussian_blur(old, 8.0).numpy()
    np.testing.assert_allclose(new, expected, atol=1 / 255)
    assert person[180:300, 200:320].mean() > 0.99  # her face
    assert person[20:250, 10:100].max() < 0.01  # the flag
