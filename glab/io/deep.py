"""Images of more than 8 bits a sample, which Pillow cuts down or misreads, through OpenImageIO."""

import re
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import numpy as np

from glab.errors import FileError, UnsupportedError

# How each format that may be deep begins, and the extension by which OpenImageIO knows it.
_FORMATS = {
    "PNG": (rb"\x89PNG.{20}\x10", "png"),
    "TIFF": (rb"II[*+]\0|MM\0[*+]", "tif"),
    "OpenEXR": (rb"v/1\x01", "exr"),
    "Radiance": (rb"#\?(RADIANCE|RGBE)", "hdr"),
    "PPM": (rb"P[2356fF]\s", "pnm"),
    "JPEG 2000": (rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51", "jp2"),
}
_WHITE_IS_ZERO = 0


def read(stream: IO[bytes], check_size: Callable[[int, int, int], object]) -> np.ndarray | None:
    """Upright floats of shape (height, width, 1 to 4); None if this is not a deep image."""
    start = stream.read(32)
    name = next((n for n, (mark, _) in _FORMATS.items() if re.match(mark, start, re.DOTALL)), None)
    stream.seek(0)
    if name is None:
        return None
    import OpenImageIO  # slow to import, and most images do without it

    with tempfile.TemporaryDirectory() as folder:  # it reads only named files
        path = Path(folder, f"image.{_FORMATS[name][1]}")
        with path.open("wb") as copy:
            shutil.copyfileobj(stream, copy)
        stream.seek(0)
        options = OpenImageIO.ImageSpec()
        options["oiio:UnassociatedAlpha"] = options["pnm:pfmflip"] = 1
        image = OpenImageIO.ImageInput.open(str(path), options)
        if image is None:
            raise _unreadable(name, OpenImageIO.geterror(), path)
        try:
            spec = image.spec()
            if spec.format.size() == 1:
                return None
            lanes = _lanes(list(spec.channelnames))
            check_size(spec.height, spec.width, spec.nchannels)
            if spec.format.size() == 8 and spec.tile_width:  # OpenImageIO garbles it, silently
                raise UnsupportedError(
                    "it is a tiled TIFF of 64 bits; save it with 32, or in strips"
                )
            samples = None if spec.deep or spec.depth > 1 else image.read_image(spec.format)
            if samples is None:
                raise _unreadable(name, image.geterror() or "it is not a flat image", path)
        finally:
            image.close()
    values = scaled(samples[..., lanes], spec.get("tiff:PhotometricInterpretation"))
    return _upright(values, spec.get("Orientation", 1))


def _unreadable(name: str, cause: str, path: Path) -> FileError:
    cause = " ".join(cause.replace(str(path), "it").split())
    return FileError(f"this {name} file is truncated, damaged or of a rare kind ({cause:.200})")


def _lanes(names: list[str]) -> list[int]:
    """The colour or grey channels and then alpha, without others such as depth."""
    own = [name.rpartition(".")[2] for name in names] if "R" not in names else names
    colour = next((c for c in ("RGB", "Y") if all(own.count(n) == 1 for n in c)), "")
    if len(names) == 1:
        return [0]
    if not colour or "RY" in own:
        raise UnsupportedError(
            f"its channels are {', '.join(names):.200}; save one layer as grey, RGB or RGBA"
        )
    return [own.index(name) for name in colour + "A" * ("A" in own)]


def scaled(samples: np.ndarray, photometric: Any = None) -> np.ndarray:
    """Integers of 16 bits as floats in 0..1. Floats keep their values."""
    if samples.dtype.kind == "f":
        return samples.astype(np.float32)
    if samples.size and not 0 <= samples.min() <= samples.max() <= 65535:
        raise FileError(
            f"its values run from {samples.min()} to {samples.max()}, outside 16 bits; "
            "read it with glab.asarray(numpy.asarray(image))"
        )
    values = samples.astype(np.float32)
    if photometric == _WHITE_IS_ZERO:
        values[..., 0] = 65535 - values[..., 0]
    return values / np.float32(65535)


def _upright(values: np.ndarray, orientation: int) -> np.ndarray:
    """EXIF's orientations 5 to 8 are transposed, and each four are the ways to flip."""
    if orientation in (5, 6, 7, 8):
        values, orientation = values.swapaxes(0, 1), orientation - 4
    return np.flip(values, {2: (1,), 3: (0, 1), 4: (0,)}.get(orientation, ()))
