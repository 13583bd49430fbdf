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
    """Bring a frame from the browser, as a float32 tensor of `(height, width, channels)`.

    The top row comes first, and alpha is straight. By default the colours are those on the screen,
    from 0 to 1.

    source: Anything that `Effect` takes, or an `Effect`. It need not be displayed.
    channels: The channels to return, such as "RGB".
    linear: Whether to return linear light, with no tone mapping or clipping.
    depth: Whether to return the distance in front of the camera, as `(height, width, 1)`.
    size: The `(height, width)`, if not the source's own. A scene is drawn again with the same
        vertical field of view, and any other source is resampled.
    time: The scene's clock, in seconds. The default is its present time, which is 0 until the scene
        has been displayed.
    timeout: How many seconds the browser may stay silent, not counting time spent compiling.
    progress: A frame over 4 MiB shows a progress bar. Pass False to hide it, or a function that
        takes the bytes received and the total.

    A paused effect is captured as it is shown. A playing one advances by a frame if `time` is
    given, or if it is off screen. If several tabs share the kernel, the first to answer is used.
    Any failure in the browser, including an error in your JavaScript, raises `BrowserError`.

    In a notebook, write `frame = await glab.capture(scene, "RGB")`, which also works under Run All.
    It needs a browser:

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
