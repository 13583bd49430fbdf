import itertools

import moderngl
import numpy as np
import pytest

import glab
from glab.errors import ReleasedError

SUBSETS = ["".join(p) for n in range(1, 5) for p in itertools.permutations("RGBA", n)]
TFJS_FORMATS = {"RGBA32F": (4, "f4"), "RGBA16F": (4, "f2"), "RGBA8": (4, "f1"), "R32F": (1, "f4")}


def texture_of(ctx, texels, code=None):
    """A texture left at moderngl's defaults, from (height, width, components)."""
    height, width, components = texels.shape
    code = code or texels.dtype.str[1:]
    return ctx.texture((width, height), components, texels.tobytes(), dtype=code)


def recorded_texture(ctx, case):
    components, code = TFJS_FORMATS[case["format"]]
    texels = np.array(case["texels"], "u1" if code == "f1" else code)
    return texture_of(ctx, texels.reshape(case["height"], case["width"], components), code)


def departure(case):
    """The words of the error that glab raises where tfjs hides a mistake, or fails as well."""
    has = "RGBA"[: TFJS_FORMATS[case["format"]][0]]
    letters = has if case["channels"] is None else case["channels"].upper()
    held = case["height"] * case["width"] * len(letters)
    if not letters or len(set(letters)) < len(letters) or not set(letters) <= set(has):
        return "channel"
    if case["shape"] is not None and np.prod(case["shape"]) > held:
        return f"needs {np.prod(case['shape'])} values, and the texture holds {held}"
    return "float32, float16" if case["dtype"] in ("complex64", "string") else None


def test_every_case_recorded_from_tfjs(ctx, recorded):
    compared = set()
    for case in recorded("from_texture"):
        texture = recorded_texture(ctx, case)
        arguments = (texture, case["channels"], case["shape"], case["dtype"])
        if words := departure(case):
            with pytest.raises(glab.GlabError, match=words):
                glab.from_texture(*arguments)
        elif "error" not in case and (case["channels"] or texture.components == 4):
            result = glab.from_texture(*arguments)
            assert (result.shape, result.dtype) == (tuple(case["result_shape"]), case["dtype"])
            expected = np.array(case["values"], case["dtype"])
            np.testing.assert_allclose(result.numpy().ravel(), expected, 1.2e-7, err_msg=str(case))
            compared.add(case["channels"])
        texture.release()
    assert compared >= set(SUBSETS)


def test_what_tfjs_refuses_or_pads(ctx):
    rgba = texture_of(ctx, np.arange(16, dtype="f4").reshape(2, 2, 4))
    assert glab.from_texture(rgba, "bR").tolist() == [[2, 0, 6, 4], [10, 8, 14, 12]]
    assert glab.from_texture(rgba, "R", dtype=bool).tolist() == [[False, True], [True, True]]
    assert glab.from_texture(rgba, shape=(0, 3)).numpy().shape == (0, 3)


@pytest.mark.parametrize("components", [1, 2, 3, 4])
@pytest.mark.parametrize("code", ["f4", "f2", "f1", "i4", "u1", "i1", "i2", "u2", "u4", "nu2"])
def test_each_format_at_an_odd_width(ctx, code, components):
    stored = np.dtype("u1" if code == "f1" else code[-2:])
    rng, shape = np.random.default_rng(0), (3, 5, components)
    if stored.kind == "f":
        texels = rng.normal(0, 1000, shape).astype(stored)
    else:
        limits = np.iinfo(stored)
        texels = rng.integers(limits.min, min(limits.max, 2**31 - 1), shape, stored, endpoint=True)
    result = glab.from_texture(texture_of(ctx, texels, code)).numpy()
    if code in ("f1", "nu2"):
        np.testing.assert_allclose(result, texels.reshape(3, -1) / np.iinfo(stored).max, 2e-7)
    else:
        np.testing.assert_array_equal(result, texels.reshape(3, -1))
        assert result.dtype == ("f4" if stored.kind == "f" else "u1" if code == "u1" else "i4")


def test_every_byte_comes_back_exactly(ctx):
    texels = np.arange(256, dtype="u1").reshape(8, 8, 4)
    result = glab.from_texture(texture_of(ctx, texels, "f1"), dtype="uint8")
    np.testing.assert_array_equal(result.numpy().ravel(), texels.ravel(), strict=True)


def test_integers_that_do_not_fit(ctx):
    values = np.array([2**31 + 129, 2**32 - 1, 7], "u4")
    large = texture_of(ctx, values.reshape(1, 3, 1))
    assert glab.from_texture(large, dtype="float32").tolist() == [values.astype("f4").tolist()]
    with pytest.raises(OverflowError, match="int32"):
        glab.from_texture(large)
    with pytest.raises(OverflowError, match="uint8"):
        glab.from_texture(texture_of(ctx, np.array([[[300]]], "i4")), dtype="uint8")


@pytest.mark.parametrize("channels", ["G", "BGR", "ARGB"])
def test_flip_y(ctx, channels):
    texels = np.arange(60, dtype="f4").reshape(3, 5, 4)
    expected = texels[::-1, :, ["RGBA".index(letter) for letter in channels]]
    result = glab.from_texture(texture_of(ctx, texels), channels, expected.shape, flip_y=True)
    np.testing.assert_array_equal(result.numpy(), expected)


def test_an_array_texture_flips_each_layer(ctx):
    texels = np.arange(48, dtype="f4").reshape(2, 3, 4, 2)
    texture = ctx.texture_array((4, 3, 2), 2, texels.tobytes(), dtype="f4")
    result = glab.from_texture(texture, "G", flip_y=True)
    np.testing.assert_array_equal(result.numpy(), texels[:, ::-1, :, 1])


@pytest.mark.parametrize("dtype", ["f4", "i4"])
def test_a_texture_at_gls_default_filter_is_read_and_left_so(ctx, dtype):
    texture = texture_of(ctx, np.arange(16, dtype=dtype).reshape(2, 2, 4))
    texture.filter = default = (moderngl.NEAREST_MIPMAP_LINEAR, moderngl.LINEAR)
    assert glab.from_texture(texture, "BR").tolist() == [[2, 0, 6, 4], [10, 8, 14, 12]]
    assert texture.filter == default


def test_a_depth_texture(ctx):
    depth = ctx.depth_texture((2, 1))
    ctx.framebuffer(depth_attachment=depth).clear(depth=0.25)
    np.testing.assert_allclose(glab.from_texture(depth).numpy(), [[0.25, 0.25]], 1e-6)


def test_the_tensor_is_a_copy(ctx):
    texture = texture_of(ctx, np.ones((1, 1, 4), "f4"))
    tensor = glab.from_texture(texture)
    texture.write(np.zeros(4, "f4"))
    texture.release()
    assert tensor.tolist() == [[1, 1, 1, 1]]
    assert tensor.device is glab.Device(ctx)
    with pytest.raises(ReleasedError, match="released"):
        glab.from_texture(texture)


def test_textures_that_would_be_misread_are_refused(ctx):
    texture = texture_of(ctx, np.ones((4, 4, 4), "f4"))
    with pytest.raises(ValueError, match=r"\(4, 4, 1\), not \(8, 4, 1\)"):
        glab.from_texture(ctx.external_texture(texture.glo, (8, 4), 4, 0, "f4"))
    with pytest.raises(ValueError, match="holds floats"):
        glab.from_texture(ctx.external_texture(texture.glo, (4, 4), 4, 0, "i4"))
    with pytest.raises(ReleasedError):
        glab.from_texture(ctx.external_texture(987654, (4, 4), 4, 0, "f4"))
    with pytest.raises(TypeError, match="multisampled"):
        glab.from_texture(ctx.texture((2, 2), 4, samples=4))
    with pytest.raises(TypeError, match="color_attachments"):
        glab.from_texture(ctx.framebuffer([texture]))
    texture.build_mipmaps()
    texture.build_mipmaps(base=1)
    with pytest.raises(ValueError, match="base level 1"):
        glab.from_texture(texture)


def test_to_texture_is_a_dense_copy_that_moderngl_can_read(ctx):
    tensor = glab.asarray(np.arange(6.0).reshape(2, 3), device=glab.Device(ctx), layout="packed")
    with tensor.to_texture() as texture:
        seen = ctx.external_texture(texture.glo, texture.size, 4, 0, "f4")
        assert np.frombuffer(seen.read(), "f4").tolist() == [0, 1, 2, 3, 4, 5, 0, 0]
    with tensor.to_layout("dense").to_texture() as texture:
        assert glab.from_texture(texture, shape=(2, 3)).tolist() == tensor.tolist()
    with pytest.raises(ValueError, match="empty"):
        tensor[:0].to_texture()


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_dhwc4_to_and_from_an_array_texture(dtype):
    values = np.arange(2 * 3 * 2 * 5).astype(dtype).reshape(2, 3, 2, 5)
    padded = np.pad(values, [(0, 0)] * 3 + [(0, 3)]).reshape(2, 3, 2, 2, 4)
    layers = padded.transpose(0, 3, 1, 2, 4).reshape(4, 3, 2, 4)
    texture = glab.asarray(values).to_texture("dhwc4")
    assert (texture.size, texture.dtype) == ((2, 3, 4), dtype)
    np.testing.assert_array_equal(texture.read(), layers)

    layers[1::2, :, :, 1:] = np.nan  # padding is never trusted
    source = glab.Texture((2, 3, 4), dtype, layers)
    tensor = glab.from_texture(source, shape=values.shape, layout="dhwc4")
    assert tensor.layout == "dhwc4"
    np.testing.assert_array_equal(tensor.numpy(), values)
    np.testing.assert_array_equal(tensor.texels(), np.nan_to_num(layers))
    for other in [(2, 2, 2, 5), (2, 3, 2, 4), (2, 2, 3, 5)]:
        with pytest.raises(ValueError, match=r"the texture is \(4, 3, 2, 4\)"):
            glab.from_texture(source, shape=other, layout="dhwc4")


def test_normalised_bytes_out_and_in():
    texture = glab.asarray([[[0.0, 0.2, 1.5, -1.0]]]).to_texture("dhwc4", normalized=True)
    assert texture.read().ravel().tolist() == [0, 51, 255, 0]
    tensor = glab.from_texture(texture, shape=(1, 1, 4), dtype="uint8", layout="dhwc4")
    assert tensor.tolist() == [[[0, 51, 255, 0]]]


@pytest.mark.parametrize(
    ("code", "dtype"), [("f4", "f4"), ("f2", "f2"), ("u1", "u1"), ("i4", "i4")]
)
@pytest.mark.parametrize("components", [1, 3, 4])
def test_a_3d_texture_reads_as_an_array_does(ctx, code, dtype, components):
    values = np.arange(2 * 3 * 5 * components).astype(dtype).reshape(2, 3, 5 * components)
    volume = ctx.texture3d((5, 3, 2), components, values.tobytes(), dtype=code)
    assert glab.from_texture(volume).tolist() == values.tolist()
    assert (
        glab.from_texture(volume, "R", flip_y=True).tolist()
        == values[:, ::-1, ::components].tolist()
    )
    volume.release()
    with pytest.raises(glab.GlabError, match="released"):
        glab.from_texture(volume)
