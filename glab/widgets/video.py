"""Sources of moving pictures. The browser decodes them, so no frame passes through the kernel."""

from __future__ import annotations

import io
import math
import os
from pathlib import Path

import traitlets

from glab.errors import GlabValueError, TooLargeError
from glab.io import files
from glab.widgets.live import FrameSource, checked_side, thumbnail

MAX_VIDEO_BYTES = 256 << 20  # the file goes to the browser whole, in one message


class Video(FrameSource):
    """A video file, played in a loop and without sound. H.264 and VP9 play in most browsers.

    It has the file's size. Given `width` or `height` it is scaled, and given both it is cropped to
    fill them. Its clock is the place in the file, so `capture(video, time=2.0)` is that frame.
    The file may be up to 256 MiB, and the browser decodes it.

    >>> Video("holiday.mp4")
    Traceback (most recent call last):
    glab.errors.MissingFileError: holiday.mp4: there is no such file or folder
    """

    editable = FrameSource.editable | {"position"}

    position = traitlets.Float(help="Seconds; where it last stopped, or was put.").tag(sync=True)

    _file = traitlets.Bytes().tag(sync=True)
    _duration = traitlets.Float().tag(sync=True)
    _seeks = traitlets.Int().tag(sync=True)

    def __init__(
        self,
        path: files.Source,
        *,
        height: int | None = None,
        width: int | None = None,
        **traits: object,
    ) -> None:
        height, width = (
            None if side is None else checked_side(name, side)
            for name, side in (("height", height), ("width", width))
        )
        with files.reading(path) as stream:
            from glab.io.clips import Clip  # a browser's Python has no PyAV

            content = stream.read(MAX_VIDEO_BYTES + 1)
            if len(content) > MAX_VIDEO_BYTES:
                raise TooLargeError(f"a Video may have {MAX_VIDEO_BYTES >> 20} MiB; cut it shorter")
            clip = Clip(io.BytesIO(content))
            height, width = clip.size(height, width)
            first = clip.shown(next(clip.frames()), clip.size(None, None))
        name = Path(path).name if isinstance(path, str | os.PathLike) else "video"
        about = {"_title": name, "_duration": clip.duration, "height": height, "width": width}
        super().__init__(_kind="video", _file=content, **about, **traits)
        self._still = thumbnail(first) / 255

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
    The page must be served over HTTPS or from localhost.

    >>> Camera(width=320, height=240, mirror=True).size
    (240, 320)
    """

    mirror = traitlets.Bool(False).tag(sync=True)
    facing = traitlets.Enum(["user", "environment"], "user").tag(sync=True)

    def __init__(self, **traits: object) -> None:
        super().__init__(_kind="camera", _title="camera", **traits)
