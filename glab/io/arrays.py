"""`load`, NumPy's `.npy` and `.npz` formats, and `.safetensors`."""

from __future__ import annotations

import io
import math
import zipfile
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from glab.core import Tensor, upload
from glab.errors import FileError, NarrowingError, UnsupportedError
from glab.gl import Device, resolve_device
from glab.io import files, images

_PICKLED = "it holds pickled objects, which glab never loads; save plain arrays with numpy.save"
_SAFETENSORS = {"BOOL": "?", "BF16": "<u2", "F16": "<f2", "F32": "<f4", "F64": "<f8"}
_SAFETENSORS |= {f"{kind}{8 * n}": f"<{kind.lower()}{n}" for kind in "IU" for n in (1, 2, 4, 8)}


def load(path: files.Source, *, device: Device | None = None) -> Any:
    """Reads a `.npy` or image file as a tensor, or a `.npz` or `.safetensors` as a dict of them.

    You can pass a path, bytes or a binary file. The content decides the format, not the extension.
    Images load as they do with `from_image`.

    Arrays may have any byte order or memory order. 64-bit values are narrowed as they are by
    `asarray`, and bfloat16 becomes float32. Pickled objects, strings, complex numbers, records and
    8-bit floats are refused.

    Sizes are checked before any values are read. A tensor of 2 GiB or more, or more than 4 GiB in
    one file, raises a `MemoryError`. A damaged file raises a `FileError`, which is both a
    `ValueError` and an `OSError`.

    >>> file = io.BytesIO()
    >>> np.savez(file, bias=[1, 2])
    >>> load(file.getvalue())["bias"].tolist()
    [1, 2]
    """
    device = resolve_device(device)
    with files.reading(path) as stream:
        start, size = stream.read(9), stream.seek(0, io.SEEK_END)
        stream.seek(0)
        if start.startswith(npy.MAGIC_PREFIX):
            _check(stream, size, device)
            return _read(stream, device)
        if start[4:] == b"\0\0\0\0{":  # a header's length, which may look like any other mark
            files.check_total([size])
            return _read_safetensors(stream, device)
        if start.startswith(b"PK"):
            return _read_archive(stream, device)
        if start.startswith((b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")):
            raise FileError(_PICKLED)
        if start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"{", b"[")):
            raise FileError("it looks like JSON; for a tfjs model use glab.load_tfjs_weights")
        expected = "a .npy, .npz, .safetensors or image file"
        return upload(images.codec().decoded(stream, device, expected), None, device)


def _read_archive(stream: IO[bytes], device: Device) -> dict[str, Tensor]:
    with zipfile.ZipFile(stream) as archive:
        members: dict[str, zipfile.ZipInfo] = {}
        sizes = []
        for member in archive.infolist():
            if member.is_dir() or member.filename.startswith("__MACOSX/"):  # added by the Finder
                continue
            name = member.filename.removesuffix(".npy")
            if members.setdefault(name, member) is not member:
                raise FileError(f"it holds two arrays named {name!r}")
            with files.naming(member.filename), archive.open(member) as part:
                sizes.append(_check(part, member.file_size, device))
        files.check_total(sizes)
        tensors = {}
        for name, member in members.items():
            with files.naming(member.filename), archive.open(member) as part:
                tensors[name] = _read(part, device)
        return tensors


def _read_safetensors(stream: IO[bytes], device: Device) -> dict[str, Tensor]:
    import safetensors

    arrays = {}
    for name, entry in sorted(safetensors.deserialize(stream.read())):  # type: ignore[no-untyped-call]
        with files.naming(name):
            if entry["dtype"] not in _SAFETENSORS:
                raise UnsupportedError(f"glab cannot read {entry['dtype']}; save it as F16 or F32")
            array = np.frombuffer(entry["data"], _SAFETENSORS[entry["dtype"]])
            if entry["dtype"] == "BF16":  # the upper half of a float32
                array = (array.astype(np.uint32) << 16).view(np.float32)
            arrays[name] = array.reshape(entry["shape"])
    files.check_total(files.texture_bytes(a.shape, a.dtype, device) for a in arrays.values())
    tensors = {}
    for name, array in arrays.items():
        with files.naming(name):
            tensors[name] = _uploaded(array, device)
    return tensors


def _check(stream: IO[bytes], size: int, device: Device) -> int:
    """Hold a `.npy` header against the file's size and the device. Returns the texture's bytes."""
    if stream.read(len(npy.MAGIC_PREFIX)) != npy.MAGIC_PREFIX:
        raise FileError("it is not a NumPy array; save archives with numpy.savez")
    stream.seek(0)
    first_version = npy.read_magic(stream) == (1, 0)
    header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
    shape, _, dtype = header(stream)
    if dtype.hasobject:
        raise FileError(_PICKLED)
    nbytes = files.texture_bytes(shape, dtype, device)
    needed, held = math.prod(shape) * dtype.itemsize, size - stream.tell()
    if held != needed:
        fault = "truncated" if held < needed else "longer than its header says"
        raise FileError(
            f"it is {fault}: shape {shape} of {dtype} takes {needed} bytes, and it has {held}"
        )
    return nbytes


def _read(stream: IO[bytes], device: Device) -> Tensor:
    stream.seek(0)
    array: np.ndarray = npy.read_array(stream, allow_pickle=False)
    return _uploaded(array, device)


def _uploaded(array: np.ndarray, device: Device) -> Tensor:
    try:
        return upload(array, None, device)
    except NarrowingError as error:
        raise NarrowingError(
            f"{error}. Either way, read x with numpy.load, or safetensors.numpy.load_file"
        ) from None
