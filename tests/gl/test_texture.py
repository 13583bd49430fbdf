import gc

import numpy as np
import pytest

import glab
from glab.errors import DeviceError, ReleasedError
from tests.gl import probe

QUALIFIERS = {"float32": "rgba32f", "float16": "rgba16f", "uint8": "rgba8"}
MIRROR = """#version 430
layout(local_size_x = 1) in;
layout({format}, binding = 1) readonly uniform image{kind} source;
layout({format}, binding = 2) writeonly uniform image{kind} copy;
layout({format}, binding = 3) uniform image{kind} mirrored;
void main() {{
    ivec{rank} at = ivec{rank}(gl_GlobalInvocationID);
    imageStore(copy, at, imageLoad(source, at));
    imageStore(mirrored, at, imageLoad(mirrored, at) + imageLoad(source, at).abgr);
}}"""
SAMPLE = """#version 430
layout(local_size_x = 1) in;
layout(binding = 5) uniform sampler2D source;
layout(std430, binding = 0) buffer Result { float result[]; };
void main() {
    result[0] = textureLod(source, vec2(0.375, 0.5), 0.0).r;
    result[1] = textureLod(source, vec2(1.25, 0.5), 0.0).r;
}"""


def exists(name):
    return bool(probe.call("IsTexture", name) & 0xFF)


@pytest.mark.parametrize("size", [(3, 2), (3, 2, 2)])
@pytest.mark.parametrize("dtype", QUALIFIERS)
def test_each_form_as_each_kind_of_image(ctx, dtype, size):
    device, layers = glab.Device(ctx), (*size, 1)[2]
    data = np.arange(layers * 24).astype(dtype).reshape(layers, 2, 3, 4)
    source = glab.Texture(size, dtype, data.tobytes(), device)
    copy, mirrored = (glab.Texture(size, dtype, device=device) for _ in range(2))
    assert (source.read_only, copy.read_only) == (True, False)
    assert (source.size, source.nbytes, source.dtype) == (size, data.nbytes, dtype)
    source.bind_image(1, "read")
    copy.bind_image(2, "write")
    mirrored.bind_image(3)
    kind = "2DArray" if len(size) == 3 else "2D"
    ctx.compute_shader(MIRROR.format(format=QUALIFIERS[dtype], kind=kind, rank=len(size))).run(
        *size
    )
    np.testing.assert_array_equal(copy.read(), data, strict=True)
    result = glab.from_texture(mirrored, shape=data.shape, dtype=dtype)
    np.testing.assert_array_equal(result.numpy(), data[..., ::-1])


@pytest.mark.parametrize(("dtype", "between"), [("float32", 2), ("float16", 3)])
def test_as_a_sampler_it_repeats_and_only_float16_is_filtered(ctx, dtype, between, computes):
    if not computes:
        pytest.skip("needs compute shaders")
    texture = glab.Texture((2, 1), dtype, np.repeat([2, 6], 4).astype(dtype), glab.Device(ctx))
    result = ctx.buffer(reserve=8)
    texture.use(5)
    result.bind_to_storage_buffer(0)
    ctx.compute_shader(SAMPLE).run()
    assert np.frombuffer(result.read(), "f4").tolist() == [between, 2]


def test_an_empty_texture_is_zeros_even_from_the_pool():
    glab.asarray(np.ones(16))
    assert not glab.Texture((2, 2)).read().any()


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        (((2, 2), "float32", bytes(63)), ValueError, "takes 64 bytes.*has 63"),
        (((2, 2, 3), "float16", np.zeros(48, "f4")), ValueError, "takes 96 bytes.*has 192"),
        (((1, 1), "float32", np.zeros(4, "i4")), TypeError, "int32"),
        (((1, 1), "float32", "sixteen letters!"), TypeError, "bytes or a NumPy array"),
        (((2, 2), "int32"), TypeError, "float32, float16, uint8"),
        (((2, 2), "nonsense"), TypeError, "float32, float16, uint8"),
        (((0, 2),), ValueError, "from 1 up to"),
        (((2**20, 2),), ValueError, "from 1 up to"),
        (((2,),), ValueError, "width, height"),
        (((16384, 16384),), MemoryError, "2 GiB"),
    ],
)
def test_bad_textures(arguments, error, words):
    with pytest.raises(error, match=words) as caught:
        glab.Texture(*arguments)
    assert isinstance(caught.value, glab.GlabError)


def test_bad_bindings(ctx):
    texture = glab.Texture((1, 1), data=bytes(16), device=glab.Device(ctx))
    for access, words in [("write", "read-only"), ("read_write", "read-only"), ("rw", "'read'")]:
        with pytest.raises(ValueError, match=words):
            texture.bind_image(0, access)
    with pytest.raises(ValueError, match="not -1"):
        texture.use(-1)
    with pytest.raises(ValueError, match="not 9999"):
        texture.bind_image(9999, "read")
    with pytest.raises(DeviceError, match=r"glab.Device\(ctx\)"):
        glab.Texture((1, 1)).use()


def test_it_is_released_once(ctx):
    device = glab.Device(ctx)
    start = device.memory().bytes_in_use
    with glab.Texture((2, 2), device=device) as texture:
        name = texture.glo
        assert device.memory().bytes_in_use == start + 64
    assert not exists(name)
    probe.call("BindTexture", 0x0DE1, 0)
    others = [ctx.texture((1, 1), 4) for _ in range(4)]  # one of them may get its name
    texture.release()
    for use in (texture.read, texture.use, lambda: glab.from_texture(texture)):
        with pytest.raises(ReleasedError):
            use()
    gc.collect()
    assert device.memory().bytes_in_use <= start
    assert all(exists(other.glo) for other in others)


@pytest.mark.parametrize("code", ["f4", "f2", "f1"])
def test_a_wrapped_name_is_used_and_never_freed(ctx, code):
    data = np.arange(24).astype("u1" if code == "f1" else code).reshape(2, 1, 3, 4)
    foreign = ctx.texture_array((3, 1, 2), 4, data, dtype=code)
    with glab.Texture.wrap(foreign.glo, (3, 1, 2), data.dtype, device=glab.Device(ctx)) as texture:
        assert not texture.owned
        np.testing.assert_array_equal(texture.read(), data)
    glab.Device(ctx).finish()
    assert foreign.read() == data.tobytes()


def test_a_wrong_description_of_a_foreign_texture(ctx):
    foreign, device = ctx.texture((3, 2), 4, dtype="f2"), glab.Device(ctx)
    for size, dtype, words in [
        ((3, 3), "float16", r"\(3, 2, 1\)"),
        ((3, 2, 1), "float16", "not a 2-D array"),
        ((3, 2), "float32", "not RGBA float32"),
    ]:
        with pytest.raises(ValueError, match=words):
            glab.Texture.wrap(foreign.glo, size, dtype, device=device)
    texture = glab.Texture.wrap(foreign.glo, (3, 2), "float16", device=device)
    foreign.release()
    with pytest.raises(ReleasedError):
        texture.read()
