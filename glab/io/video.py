"""Video in and out, through PyAV."""

from __future__ import annotations

import itertools
import math
import numbers
import os
from contextlib import closing
from fractions import Fraction

import numpy as np

from glab import native
from glab.core import Operand, Tensor, dtypes, upload
from glab.errors import FileError, GlabTypeError, GlabValueError, TooLargeError
from glab.gl import Device, resolve_device
from glab.interop.textures import parse_channels
from glab.io import files
from glab.io.images import eight_bits
from glab.layout import integers

MAX_BYTES = 1 << 30


def load_video(
    source: files.Source,
    frames: range | slice | None = None,
    *,
    channels: str = "RGB",
    height: int | None = None,
    width: int | None = None,
    max_bytes: int = MAX_BYTES,
    device: Device | None = None,
) -> Tensor:
    """Reads a video or a GIF as float32 `(frames, height, width, 3)` in 0..1, top row first.

    frames: This range or slice picks some frames, as in `range(30, 90, 2)`. It stops where the clip
        does.
    channels: These letters pick from "RGBA". Without A, a transparent clip is laid over white.
    height, width: These scale the frames. If you give only one, the frames keep their proportions.
    max_bytes: A larger tensor is refused before the clip is decoded, and the error says how many
        frames would fit.

    The values come in steps of 1/255. Sound and the frames' times are left out. The frames are
    upright, with square pixels, and in sRGB, as Chromium shows them:

    - The colour matrix may be BT.601, BT.709, BT.2020, FCC or SMPTE 240M, in video or full range.
      If the file names none, glab takes BT.709 from 720 rows up, and BT.601 below that. VP9, AV1
      and full range are BT.601 at any size, and BT.2020 primaries imply their own matrix.
    - Other primaries, such as Display P3, are converted and clipped to sRGB's. Those of American SD
      video count as BT.709's.
    - A camera's usual transfer curve, such as BT.709's, is taken to be sRGB's. Gamma 2.2, gamma 2.8
      and linear light are converted.
    - HLG and PQ are tone-mapped by SMPTE ST 2094-50, which puts plain white (203 cd/m²) at half of
      the display's light. PQ's peak is the file's brightest pixel, or else its mastering display's,
      or else 1,000 cd/m². Dolby Vision is shown by its HLG or PQ base, which has not been tested.

    Chromium ignores SMPTE 240M's matrix, and an H.264 clip's colour tags unless it has all three.
    glab follows them, as FFmpeg does. It does not deinterlace, or apply a crop that only the
    container states.

    A clip with another matrix or curve, or one that is tilted by other than a right angle, is
    refused. So is a file that is damaged or cut short. A live recording states no length, so if it
    is cut exactly between two packets, it reads as a shorter clip.

    >>> import glab, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_video(glab.samples.clip(8, 24, 32), f"{folder}/ball.mp4")
    ...     load_video(f"{folder}/ball.mp4", range(2, 8, 2), height=12).shape
    (3, 12, 16, 3)
    """
    with native.importing():
        from glab.io.clips import Clip, select

    picked, device = _as_slice(frames), resolve_device(device)
    if min(integers([n for n in (height, width) if n is not None], "a size"), default=1) < 1:
        raise GlabValueError(f"height and width must be 1 or more, not {height} and {width}")
    lanes = parse_channels(channels, "RGBA")
    with files.reading(source) as stream:
        clip = Clip(stream)
        from_the_end = min(picked.start or 0, picked.stop or 0) < 0
        held = sum(1 for _ in clip.frames()) if from_the_end else clip.most_frames()
        wanted, size = range(held)[picked], clip.size(height, width)
        # Bytes, until the device has them: floats would take four times the memory.
        pixels = _allocate((len(wanted), *size, len(lanes)), max_bytes, device)
        filled = 0
        with closing(clip.frames()) as decoded:
            for frame in itertools.islice(decoded, wanted.start, wanted.stop, wanted.step):
                pixels[filled] = select(clip.shown(frame, size), lanes)
                filled += 1
        if not filled:
            raise FileError(f"it has {held:,} frames, and none is in {frames}")
        stored = upload(pixels[:filled], None, device)
        del pixels
        return stored / 255


def _as_slice(frames: range | slice | None) -> slice:
    if frames is None:
        return slice(None)
    if not isinstance(frames, range | slice):
        raise GlabTypeError(f"frames is a range or a slice, such as range(30), not {frames!r}")
    parts = (frames.start, frames.stop, frames.step)
    integers([n for n in parts if n is not None], "a frame's number")
    if frames.step is not None and frames.step < 1:
        raise GlabValueError("frames are read forwards; reverse the result with clip[::-1]")
    return slice(*parts)


def _allocate(shape: tuple[int, ...], most: int, device: Device) -> np.ndarray:
    if (nbytes := 4 * math.prod(shape)) > most:
        fitting = most // (nbytes // shape[0])
        fewer = f"pass frames=range({int(fitting)}), or " if fitting else ""
        raise TooLargeError(
            f"shape {shape} takes {nbytes:,} bytes, past max_bytes={most:,}; {fewer}scale it down "
            "with height="
        )
    files.texture_bytes(shape, np.float32, device)
    return np.empty(shape, np.uint8)


def save_video(clip: Operand, path: str | os.PathLike[str], fps: float = 25) -> None:
    """Writes `(frames, height, width[, 1 or 3])` as a `.gif` or an H.264 `.mp4`.

    The values are as for `save_image`, and a fourth channel is left out. Both formats lose detail.
    A GIF has 256 colours in each frame, and at most 50 frames per second. An MP4 with an odd height
    or width is stored as 4:4:4, which some players refuse. An existing file is replaced only once
    the new one is complete.

    >>> import glab, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_video(glab.asarray([[[0.0]], [[1.0]]]), f"{folder}/blink.gif", fps=2)
    ...     load_video(f"{folder}/blink.gif")[:, 0, 0, 0].tolist()
    [0.0, 1.0]
    """
    with native.importing():
        from glab.io.encoding import encoded

    target = files.as_path(path, "the clip first and then a path")
    if not (isinstance(fps, numbers.Real) and 0.01 <= float(fps) <= 1000):
        raise GlabValueError(f"fps is from 0.01 to 1000, not {fps!r}")
    values, _ = dtypes.host_array(clip)
    if values.ndim < 3 or values.size == 0 or values.shape[3:] not in ((), (1,), (3,), (4,)):
        raise GlabValueError(
            f"a clip has shape (frames, height, width[, 1, 3 or 4]), not {values.shape}"
        )
    frames = [eight_bits(frame) for frame in values]
    with files.naming(target):
        if target.suffix.lower() not in (".gif", ".mp4"):
            raise FileError("its extension must be .gif or .mp4")
        rate = Fraction(float(fps)).limit_denominator(1001)
        content = encoded(frames, target.suffix.lower()[1:], rate)
    files.write(target, content)
