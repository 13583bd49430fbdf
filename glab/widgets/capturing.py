"""`glab.capture`: a frame from the browser as a tensor."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from IPython import display

from glab.core import Tensor
from glab.errors import GlabTypeError, GlabValueError
from glab.interop.textures import parse_channels
from glab.ops import asarray
from glab.widgets.live import Read, checked_side, thumbnail
from glab.widgets.runtime import Progress
from glab.widgets.sources import SourceLike, as_source


async def capture(
    source: SourceLike,
    channels: str = "RGBA",
    *,
    linear: bool = False,
    depth: bool = False,
    size: Sequence[int] | None = None,
    time: float | None = None,
    timeout: float = 30,
    progress: Progress | bool = True,
) -> Tensor:
    """A frame as float32 `(height, width, channels)`, top row first, with straight alpha.

    `source` is anything that `Effect` takes, or an `Effect`; it need not be displayed. The colours
    are those on the screen, in 0..1. `linear=True` gives linear light with no tone mapping or
    clipping, and `depth=True` the distance in front of the camera, as `(height, width, 1)`.

    `size` is `(height, width)`, and `time` is in seconds; both default to the source's own.
    `timeout` limits how long the browser may be silent. A large frame shows a progress bar, unless
    `progress` is False or a function of the bytes received and the total.

    In a notebook, `frame = await glab.capture(scene, "RGB")`. It needs a browser:

    >>> import asyncio
    >>> asyncio.run(capture("shapes"))
    Traceback (most recent call last):
    glab.errors.BrowserError: there is no browser to draw the frame; ...
    """
    read = Read("output", "linear" if linear else "seen", parse_channels(channels, "RGBA"))
    if size is not None and not (isinstance(size, Sequence) and len(size) == 2):
        raise GlabTypeError(f"size is (height, width), not {size!r}")
    widget = as_source(source)
    try:
        if depth and not widget.has_depth:
            raise GlabValueError("only a 3D scene has depth, and this source is flat")
        height, width = size or widget.size
        shape = checked_side("height", height), checked_side("width", width)
        reads = [Read("depth", lanes=[0]) if depth else read]
        with _progress(progress) as report:
            _, (image,) = await widget._fetch(reads, shape, time, timeout, report)
    finally:
        if widget is not source:
            widget.close()
    if not linear and not depth and channels.upper() in ("RGB", "RGBA"):
        widget._still = thumbnail(image)
    return asarray(image)


@contextmanager
def _progress(wanted: Progress | bool) -> Iterator[Progress]:
    """A bar that appears if the frame comes in several chunks, and leaves nothing behind."""
    handle: Any = None

    def report(done: int, total: int) -> None:
        nonlocal handle
        if wanted and done < total:
            text = f"capturing: {done / 1e6:.0f} of {total / 1e6:.0f} MB"
            html = f'<progress value="{done}" max="{total}"></progress> {text}'
            show = handle.update if handle else display.display
            extra = {} if handle else {"display_id": True}
            handle = show({"text/html": html, "text/plain": text}, raw=True, **extra) or handle

    try:
        yield wanted if callable(wanted) else report
    finally:
        if handle:
            handle.update({"text/plain": ""}, raw=True)
