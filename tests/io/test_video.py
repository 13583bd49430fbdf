import io

import av
import numpy as np
import pytest
from PIL import Image, ImageSequence

import glab
from glab.errors import FileError, GlabTypeError, GlabValueError, TooLargeError

COLOURS = np.array([[255, 0, 0], [0, 200, 0], [0, 200, 0], [20, 40, 250], [128, 128, 128]], "u1")


def flat(height=16, width=24):
    return np.broadcast_to(COLOURS[:, None, None], (5, height, width, 3))


@pytest.mark.parametrize("size", [(16, 24), (15, 21)])
@pytest.mark.parametrize(("name", "tolerance"), [("a.gif", 0), ("a.MP4", 4)])
def test_every_frame_comes_back_at_its_size(name, tolerance, size, tmp_path):
    glab.save_video(glab.asarray(flat(*size)), tmp_path / name, fps=29.97)
    clip = glab.load_video(tmp_path / name).numpy()
    np.testing.assert_allclose(clip * 255, flat(*size), atol=tolerance + 1e-3)


def test_pillow_and_glab_read_each_others_gifs(tmp_path):
    clip = (glab.samples.clip(4, 12, 16) * 3).round().astype(np.uint8) * 85
    glab.save_video(clip, tmp_path / "ours.gif", fps=5)
    with Image.open(tmp_path / "ours.gif") as gif:
        assert gif.info["duration"] == 200
        frames = [np.asarray(frame.convert("RGB")) for frame in ImageSequence.Iterator(gif)]
    np.testing.assert_array_equal(frames, clip)
    first, *rest = map(Image.fromarray, clip)
    first.save(theirs := io.BytesIO(), "GIF", save_all=True, append_images=rest)
    np.testing.assert_allclose(glab.load_video(theirs.getvalue()).numpy(), clip / 255, 1e-6)


@pytest.mark.parametrize("frames", [range(1, 99, 2), slice(-2, None), range(1)])
def test_a_range_of_frames_and_a_size(frames, tmp_path):
    glab.save_video(flat(), tmp_path / "a.mp4")
    clip = glab.load_video(tmp_path / "a.mp4", frames, width=12).numpy()
    np.testing.assert_allclose(
        clip * 255, flat(8, 12)[frames.start : frames.stop : frames.step], atol=4
    )


def test_a_phones_video_is_turned_upright(tmp_path):
    sideways = np.zeros((16, 32, 3), np.uint8)
    sideways[:, :16] = 255  # the left is the top
    with av.open(tmp_path / "a.mp4", "w") as container:
        track = container.add_stream("h264", 25, width=32, height=16)
        track.set_display_rotation(-90)
        container.mux(track.encode(av.VideoFrame.from_ndarray(sideways, "rgb24")) + track.encode())
    clip = glab.load_video(tmp_path / "a.mp4").numpy()
    assert clip.shape == (1, 32, 16, 3)
    assert clip[0, :12].min() > 0.9 > 0.1 > clip[0, 20:].max()


def test_the_size_limit_comes_first_and_its_advice_works(tmp_path):
    glab.save_video(flat(), path := tmp_path / "a.mp4")
    with pytest.raises(TooLargeError, match=r"a\.mp4: .*frames=range\(2\)"):
        glab.load_video(path, max_bytes=10_000)
    assert glab.load_video(path, range(2), max_bytes=10_000).shape == (2, 16, 24, 3)
    with pytest.raises(TooLargeError):
        glab.load_video(path, height=1_000_000)


def test_bad_files_and_arguments_are_named(tmp_path):
    glab.save_video(flat(), path := tmp_path / "a.mp4")
    whole = path.read_bytes()
    for content in (b"", whole[: len(whole) // 2], b"ffconcat version 1.0\nfile a.mp4\n"):
        (tmp_path / "bad.mp4").write_bytes(content)
        with pytest.raises(FileError, match=r"bad\.mp4: it is not a"):
            glab.load_video(tmp_path / "bad.mp4")
    with pytest.raises(FileError, match="it has 5 frames"):
        glab.load_video(path, range(5, 9))
    with pytest.raises(GlabTypeError, match="range"):
        glab.load_video(path, 3)
    with pytest.raises(GlabValueError, match="NaN"):
        glab.save_video(np.full((1, 2, 2), np.nan), path)
    with pytest.raises(FileError, match=r"\.gif or \.mp4"):
        glab.save_video(flat(), tmp_path / "a.png")
    assert path.read_bytes() == whole
