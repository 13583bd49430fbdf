import numpy as np
import pytest
from PIL import Image

import glab
from glab.widgets import ChannelPicker

PIXELS = np.arange(60, dtype=np.float32).reshape(3, 5, 4)


@pytest.mark.parametrize("channels", ["RGBA", "G", "br", "ARB", "GARB"])
@pytest.mark.parametrize(("shape", "flip_y"), [(None, False), ((2, 7), True), ((), False)])
def test_the_result_the_picture_and_the_code_agree_with_numpy(channels, shape, flip_y):
    with glab.Texture((5, 3), data=PIXELS) as texture:
        picker = ChannelPicker(texture, channels, shape, flip_y=flip_y)
        copied = eval(picker.code, {"glab": glab, "texture": texture}).numpy()
    rows = PIXELS[:: -1 if flip_y else 1, :, ["RGBA".index(c) for c in channels.upper()]]
    size = 1 if shape is None else int(np.prod(shape))
    expected = rows.reshape(3, -1) if shape is None else rows.ravel()[:size].reshape(shape)
    assert picker.tensor.tolist() == copied.tolist() == expected.tolist()
    readback = picker._shown.subject  # each lane's value is its own offset
    assert readback.texel_offsets(np.arange(expected.size)).tolist() == expected.ravel().tolist()
    read = readback.element_offsets(np.arange(60))
    assert np.flatnonzero(read >= 0).tolist() == sorted(expected.ravel())
    assert picker._data["histogram"] == np.histogram(expected, 48, (0, 59))[0].tolist()


def test_the_shape_follows_the_channels_and_the_tensor_is_observed():
    picker, seen = ChannelPicker(PIXELS, shape=(3, 5, 4)), []
    picker.observe(lambda change: seen.append((change.new.shape, picker.shape)), "tensor")
    picker.set_state({"channels": "GR"})
    assert seen == [((3, 5, 2), (3, 5, 2))]
    assert (
        picker.tfjs_code == "tf.tensor({texture, height: 3, width: 5, channels: 'GR'}, [3, 5, 2])"
    )
    picker.shape = (4, 7)
    picker.channels = "R"  # 28 values no longer fit
    assert (picker.shape, picker.tensor.shape) == (None, (3, 5))


def test_images_layers_and_integers_are_sources(tmp_path):
    Image.fromarray(PIXELS[..., :3].astype(np.uint8)).save(tmp_path / "image.png")
    picker = ChannelPicker(tmp_path / "image.png", "B")
    np.testing.assert_allclose(picker.tensor, PIXELS[..., 2] / 255, rtol=1e-6)
    with pytest.raises(ValueError, match="only RGB"):
        picker.channels = "A"
    with glab.Texture((5, 1, 3), data=PIXELS) as layers:
        assert ChannelPicker(layers, "G").tensor.tolist() == PIXELS[:, None, :, 1].tolist()
    assert ChannelPicker([[2**30 + 1]]).tensor.tolist() == [[2**30 + 1]]
    with pytest.raises(ValueError, match="1 to 4"):
        ChannelPicker(np.zeros((2, 2, 5)))
