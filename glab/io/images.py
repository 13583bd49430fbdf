"""Images in and out, through Pillow."""

from __future__ import annotations

import io
import sys
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from glab.core import Tensor, dtypes, upload
from glab.errors import FileError, GlabTypeError, GlabValueError, TooLargeError
from glab.gl import Device, resolve_device
from glab.interop.textures import parse_channels
from glab.io import files

_GREY_MODES = ("1", "L", "LA", "La")
_LOW_BYTE = {"16B": "16L", "16L": "16B", "16N": "16B" if sys.byteorder == "little" else "16L"}


def from_image(
    source: files.Source | Image.Image, channels: str | None = None, *, device: Device | None = None
) -> Tensor:
    """An image as float32 `(height, width, channels)` in 0..1, upright and top row first.

    `source` is a path, bytes, a binary file or a PIL image. `channels` picks from "RGBA" in any
    order: grey gives R, G and B alike, and an opaque image has A = 1. Without it you get what the
    image has: grey, grey and alpha, RGB or RGBA.

    >>> from_image(Image.new("RGB", (2, 1), "red"), "BRA").tolist()
    [[[0.0, 1.0, 1.0], [0.0, 1.0, 1.0]]]
    """
    lanes = None if channels is None else parse_channels(channels, "RGBA")
    device = resolve_device(device)
    if isinstance(source, np.ndarray | Tensor):
        raise GlabTypeError("from_image takes a path, bytes or a PIL image; use glab.asarray")
    if isinstance(source, Image.Image):
        with files.naming(getattr(source, "filename", None) or "the image given"):
            _check_size(source, lanes, device)
            return upload(_select(_values(source), lanes), None, device)
    with files.reading(source) as stream:
        return decode(stream, lanes, device, "an image")


def decode(
    stream: IO[bytes], lanes: tuple[int, ...] | None, device: Device, expected: str
) -> Tensor:
    try:
        image = Image.open(stream)
    except UnidentifiedImageError:
        if stream.seek(0, io.SEEK_END) == 0:
            raise FileError("it is empty") from None
        raise FileError(f"it is not {expected} that Pillow reads, or is cut short") from None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise TooLargeError(f"it is too large; scale it down first ({error})") from None
    _check_size(image, lanes, device)
    deep = _sixteen_bit_colour(image, stream)
    values = _values(image) if deep is None else _scaled(deep, image)
    return upload(_select(values, lanes), None, device)


def _check_size(image: Image.Image, lanes: tuple[int, ...] | None, device: Device) -> None:
    count = len(lanes) if lanes else Image.getmodebands(_plain_mode(image))
    files.texture_bytes((image.height, image.width, count), np.float32, device)


def _plain_mode(image: Image.Image) -> str:
    """The 8-bit mode that keeps the image's colour and transparency."""
    grey = image.mode in _GREY_MODES or image.mode[0] in "IF"
    return ("L" if grey else "RGB") + "A" * image.has_transparency_data


def _values(image: Image.Image) -> np.ndarray:
    """Floats of shape (height, width, 1 to 4)."""
    image = ImageOps.exif_transpose(image)
    if image.mode == "F":
        return np.asarray(image)[..., None]
    if image.mode[0] == "I":  # Pillow's own conversion would clip these at 255
        return _scaled(np.asarray(image)[..., None], image)
    return np.atleast_3d(np.asarray(image.convert(_plain_mode(image)), np.float32)) / 255


def _scaled(samples: np.ndarray, image: Image.Image) -> np.ndarray:
    """16-bit samples as floats, with an alpha channel if one colour stands for transparent."""
    if samples.size and not 0 <= samples.min() <= samples.max() <= 65535:
        raise FileError(
            f"its values run from {samples.min()} to {samples.max()}, outside 16 bits; "
            "read it with glab.asarray(numpy.asarray(image))"
        )
    values = samples.astype(np.float32) / np.float32(65535)
    if (key := image.info.get("transparency")) is None:
        return values
    return np.dstack([values, (samples != key).any(axis=-1)])


def _sixteen_bit_colour(image: Any, stream: IO[bytes]) -> np.ndarray | None:
    """Pillow keeps only the high byte of such samples, so decode again for the low one."""
    packings = {_packing(tile.args) for tile in image.tile}
    bands, _, depth = packings.pop().partition(";") if len(packings) == 1 else ("", "", "")
    if bands not in ("LA", "RGB", "RGBA") or depth not in _LOW_BYTE:
        return None

    def unpacked_as(packing: str) -> np.ndarray:
        again: Any = Image.open(stream)
        again.tile = [
            tile._replace(args=packing if isinstance(tile.args, str) else (packing, *tile.args[1:]))
            for tile in again.tile
        ]
        return np.asarray(ImageOps.exif_transpose(again), np.uint16)

    if bands == "LA":  # its four bytes fit one RGBA pixel
        parts = unpacked_as("RGBA")
        high, low = parts[..., 0::2], parts[..., 1::2]
    else:
        high, low = (unpacked_as(f"{bands};{order}") for order in (depth, _LOW_BYTE[depth]))
    return np.asarray(high << 8 | low)


def _packing(arguments: Any) -> str:
    """The "raw mode" among a Pillow decoder's arguments."""
    return str(arguments[0] if isinstance(arguments, tuple) and arguments else arguments)


def _select(values: np.ndarray, lanes: tuple[int, ...] | None) -> np.ndarray:
    if lanes is None:
        return values
    planes = list(np.moveaxis(values, -1, 0))
    alpha = planes.pop() if len(planes) % 2 == 0 else np.ones_like(planes[0])
    rgba = [*(planes * 3)[:3], alpha]
    return np.dstack([rgba[lane] for lane in lanes])


def save_image(x: Any, path: str | Path) -> None:
    """Write `(height, width)` or `(height, width, 1 to 4)`, top row first, as an 8-bit image.

    Floats are clipped to 0..1 and integers must lie in 0..255. The extension names the format. A
    file that is already there is replaced only once the new one is complete.

    >>> import glab, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_image(glab.asarray([[0.0, 2.0]]), f"{folder}/ramp.png")
    ...     from_image(f"{folder}/ramp.png").tolist()
    [[[0.0], [1.0]]]
    """
    target = files.as_path(path, "the tensor first and then a path")
    image = Image.fromarray(_pixels(x))
    with files.naming(target):
        format = Image.registered_extensions().get(target.suffix.lower())
        if format not in Image.SAVE:
            raise FileError("its extension names no format that Pillow writes; use .png")
        encoded = io.BytesIO()
        try:
            image.save(encoded, format)
        except (OSError, ValueError) as error:
            raise FileError(f"{error}; use .png") from None
    files.write(target, encoded.getvalue())


def _pixels(x: Any) -> np.ndarray:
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
