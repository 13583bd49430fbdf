"""Images in and out: through Pillow, or in a browser through its own decoders."""

from __future__ import annotations

import importlib
import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Protocol, TypeGuard

import numpy as np

from glab import native
from glab.core import Operand, Tensor, dtypes, upload
from glab.errors import GlabTypeError, GlabValueError
from glab.gl import Device, resolve_device
from glab.interop.textures import parse_channels
from glab.io import files

if TYPE_CHECKING:
    from PIL import Image

Lanes = tuple[int, ...] | None


class Codec(Protocol):
    """What `pillow.py` and `browser.py` both have. Values are float32 `(height, width, 1 to 4)`."""

    def opened(
        self, source: object, count: int | None, device: Device
    ) -> AbstractContextManager[np.ndarray]:
        """The file's own values, of which `count` channels will be kept. Errors name the file."""

    def decoded(self, stream: IO[bytes], device: Device, expected: str) -> np.ndarray:
        """The same from a stream, which if it is no image is "not `expected`"."""

    def shown(self, source: object, own_colours: bool, device: Device) -> np.ndarray:
        """See `as_shown`."""

    def encoded(self, pixels: np.ndarray, suffix: str) -> bytes:
        """Bytes as a file in the format that has this extension."""

    def css_colour(self, text: str) -> tuple[int, ...] | None:
        """Red, green and blue in 0..255, or None if the text is no colour."""


def codec() -> Codec:
    return importlib.import_module("glab.io.pillow" if native.has("PIL") else "glab.io.browser")


def is_pil_image(value: object) -> TypeGuard[Image.Image]:
    """Nothing is, until someone imports Pillow."""
    module = sys.modules.get("PIL.Image")
    return module is not None and isinstance(value, module.Image)


def from_image(
    source: files.Source | Image.Image, channels: str | None = None, *, device: Device | None = None
) -> Tensor:
    """Reads an image as float32 `(height, width, channels)` in 0..1, with the top row first.

    source: This is a path, bytes, a binary file or a PIL image. Pass the file itself if you can,
        because a loaded PIL image holds only 8 bits of colour, and has lost some of its tags.
    channels: These letters pick from "RGBA", in any order. A grey image has equal R, G and B, and
        an opaque one has A = 1. By default you get what the image has: grey, grey and alpha, RGB or
        RGBA. Palette and CMYK images give RGB, and a transparent colour gives an alpha channel.

    The image is turned upright by its EXIF orientation, but no colour profile is applied. An
    animation, or a file with several pages, gives its first image.

    8-bit integers are divided by 255, and deeper ones by 65,535. Signed integers keep their sign,
    and 32-bit ones must lie in 0..65,535. Floats keep their values. Only AVIF, and a TIFF in Lab or
    with a palette, are reduced to 8 bits.

    A TIFF's associated alpha becomes straight alpha, but OpenEXR's colours stay premultiplied.
    OpenEXR gives its display window, with zeros where it has no data. glab refuses a TIFF that is
    compressed with Zstandard or tiled in float64, and any image past Pillow's limit on pixels.

    >>> from PIL import Image
    >>> from_image(Image.new("RGB", (2, 1), "red"), "BRA").tolist()
    [[[0.0, 1.0, 1.0], [0.0, 1.0, 1.0]]]
    """
    lanes = None if channels is None else parse_channels(channels, "RGBA")
    device = resolve_device(device)
    if isinstance(source, np.ndarray | Tensor):
        raise GlabTypeError("from_image takes a path, bytes or a PIL image; use glab.asarray")
    with codec().opened(source, len(lanes) if lanes else None, device) as values:
        return upload(_select(values, lanes), None, device)


def as_shown(source: files.Source | Image.Image, own_colours: bool = False) -> np.ndarray:
    """As `from_image`, but on the host, and in sRGB as a browser would show it.

    An ICC profile is applied in 8 bits, and a damaged one is ignored. PNG's `cICP` and AVIF's
    colour tags are followed as a clip's are. PNG's `gAMA` and `cHRM` count only if it has none of
    those and no `sRGB`. OpenEXR's primaries, premultiplied alpha and pixel shape are followed.

    With `own_colours`, what the file says about its colours is passed over.
    """
    return codec().shown(source, own_colours, resolve_device(None))


def _select(values: np.ndarray, lanes: Lanes) -> np.ndarray:
    if lanes is None:
        return values
    planes = list(np.moveaxis(values, -1, 0))
    alpha = planes.pop() if len(planes) % 2 == 0 else np.ones_like(planes[0])
    rgba = [*(planes * 3)[:3], alpha]
    return np.dstack([rgba[lane] for lane in lanes])


def save_image(x: Operand, path: str | Path) -> None:
    """Writes `(height, width)` or `(height, width, 1 to 4)`, top row first, as an 8-bit image.

    Floats are clipped to 0..1, integers must lie in 0..255, and NaN is refused. The extension names
    the format. A format that would lose the image's transparency or change its size, as BMP and ICO
    can, is refused. An existing file is replaced only once the new one is complete.

    >>> import glab, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_image(glab.asarray([[0.0, 2.0]]), f"{folder}/ramp.png")
    ...     from_image(f"{folder}/ramp.png").tolist()
    [[[0.0], [1.0]]]
    """
    target = files.as_path(path, "the tensor first and then a path")
    pixels = eight_bits(x)
    with files.naming(target):
        content = codec().encoded(pixels, target.suffix.lower())
    files.write(target, content)


def eight_bits(x: Operand) -> np.ndarray:
    values, _ = dtypes.host_array(x)
    if values.size == 0 or values.shape[2:] not in ((), (1,), (2,), (3,), (4,)) or values.ndim < 2:
        raise GlabValueError(
            f"an image has shape (height, width) or (height, width, 1 to 4), not {values.shape}"
        )
    if values.dtype.kind in "iu":
        dtypes.check_fits(values.min(), values.max(), dtypes.uint8)
    elif missing := np.count_nonzero(np.isnan(values)):
        raise GlabValueError(f"{missing} of the values are NaN; replace them with glab.where")
    else:
        values = np.rint(np.clip(values, 0, 1).astype(np.float32) * 255)
    return (values[..., 0] if values.shape[2:] == (1,) else values).astype(np.uint8)
