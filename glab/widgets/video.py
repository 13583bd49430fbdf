"""Sources of moving pictures. The browser decodes them, so no frame passes through the kernel."""

from __future__ import annotations

import math
import os
from pathlib import Path
from typing import Any

import av
import numpy as np
import traitlets

from glab.errors import FileError, GlabValueError, TooLargeError
from glab.io import files
from glab.widgets.live import FrameSource, Size, checked_side

MAX_VIDEO_BYTES = 256 << 20  # the file goes to the browser whole, in one message


class Video(FrameSource):
    """A video file, played in a loop and without sound. H.264 and VP9 play in most browsers.

    It has the file's size. Given `width` or `height` it is scaled, and given both it is cropped to
    fill them. Its clock is the place in the file, so `capture(video, time=2.0)` is that frame.

    >>> Video("holiday.mp4")
    Traceback (most recent call last):
    glab.errors.MissingFileError: holiday.mp4: there is no such file or folder
    """

    editable = FrameSource.editable | {"position"}

    position = traitlets.Float(help="Seconds; where it last stopped, or was put.").tag(sync=True)

    _file = traitlets.Bytes().tag(sync=True)
    _duration = traitlets.Float().tag(sync=True)
    _seeks = traitlets.Int().tag(sync=True)

    def __init__(self, path: files.Source, **traits: Any) -> None:
        with files.reading(path) as stream:
            content = stream.read(MAX_VIDEO_BYTES + 1)
            if len(content) > MAX_VIDEO_BYTES:
                raise TooLargeError(f"a Video may have {MAX_VIDEO_BYTES >> 20} MiB; cut it shorter")
            stream.seek(0)
            try:
                container = av.open(stream, "r")
            except av.FFmpegError:
                raise FileError(
                    "it is not a video, or is damaged; use an MP4 or WebM file"
                ) from None
            with container:
                if not container.streams.video:
                    raise FileError("it has no video track")
                track, first = container.streams.video[0], next(container.decode(video=0))
                duration = (container.duration or 0) / av.time_base
                across = first.width * float(track.sample_aspect_ratio or 1)
        turns = round(first.rotation / 90)  # phones store an upright video on its side
        own = (across, first.height) if turns % 2 else (first.height, across)
        height, width = _scaled(own, traits.pop("height", None), traits.pop("width", None))
        name = Path(path).name if isinstance(path, str | os.PathLike) else "video"
        about = {"_title": name, "_duration": duration, "height": height, "width": width}
        super().__init__(_kind="video", _file=content, **about, **traits)
        stride = -(-first.width // 640)
        self._still = np.rot90(first.to_ndarray(format="rgb24")[::stride, ::stride], turns) / 255

    @property
    def duration(self) -> float:
        """In seconds; 0 if the file does not say."""
        return self._duration

    def seek(self, seconds: float) -> None:
        """Jump to this place, whether or not it is playing."""
        with self.hold_sync():
            self.position = seconds
            self._seeks += 1

    @traitlets.validate("position")
    def _check_position(self, proposal: traitlets.Bunch) -> float:
        if not 0 <= proposal.value < math.inf:
            raise GlabValueError(f"position is in seconds from the start, not {proposal.value}")
        return float(proposal.value)


class Camera(FrameSource):
    """The camera of the computer that runs the browser, cropped to fill `width` and `height`.

    The browser asks for permission, and the camera is on only while frames are being taken.
    `mirror=True` flips it left to right, and `facing="environment"` prefers a phone's rear camera.

    >>> Camera(width=320, height=240, mirror=True).size
    (240, 320)
    """

    mirror = traitlets.Bool(False).tag(sync=True)
    facing = traitlets.Enum(["user", "environment"], "user").tag(sync=True)

    def __init__(self, **traits: Any) -> None:
        super().__init__(_kind="camera", _title="camera", **traits)


def _scaled(own: tuple[float, float], height: object, width: object) -> Size:
    """A side that is not given keeps the shape."""
    sides = zip(("height", "width"), (height, width), strict=True)
    given = [None if side is None else checked_side(name, side) for name, side in sides]
    scale = next((side / n for side, n in zip(given, own, strict=True) if side), 1)
    rows, columns = (side or max(round(n * scale), 1) for side, n in zip(given, own, strict=True))
    return rows, columns
