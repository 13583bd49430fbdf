"""TensorFlow.js weights: a manifest in JSON, and shards of little-endian values beside it."""

from __future__ import annotations

import base64
import math
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import numpy as np

from glab.core import upload
from glab.errors import FileError, TooLargeError, UnsupportedError
from glab.gl import Device, resolve_device
from glab.io import files

MAX_MANIFEST_BYTES = 256 << 20
_STORED = {"float32": "<f4", "int32": "<i4", "bool": "u1", "string": "<u4"}  # a string's length
_QUANTISED = {"uint8": "u1", "uint16": "<u2", "float16": "<f2"}
_KINDS: dict[type, str] = {list: "a list", dict: "an object", str: "a string"}


class _Weight(NamedTuple):
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype
    stored: np.dtype
    affine: tuple[float, float] | None  # the scale and minimum of quantised integers

    @property
    def nbytes(self) -> int:
        """For strings, the least that they can take."""
        return math.prod(self.shape) * self.stored.itemsize

    def decode(self, content: np.ndarray) -> tuple[np.ndarray, int]:
        """The values that `content` begins with, and how many bytes they take."""
        if self.dtype.kind == "U":
            return self._strings(content)
        values: np.ndarray = _part(content, 0, self.nbytes).view(self.stored).reshape(self.shape)
        if self.affine is not None:
            values = values * self.affine[0] + self.affine[1]  # in float64, as JavaScript does
            values = np.floor(values + 0.5) if self.dtype.kind == "i" else values
        return values, self.nbytes

    def _strings(self, content: np.ndarray) -> tuple[np.ndarray, int]:
        strings, end = [], 0
        for _ in range(math.prod(self.shape)):
            length = int.from_bytes(_part(content, end, 4).tobytes(), "little")
            strings.append(_part(content, end + 4, length).tobytes().decode(errors="replace"))
            end += 4 + length
        return np.array(strings, np.dtypes.StringDType()).reshape(self.shape), end


def _part(content: np.ndarray, start: int, length: int) -> np.ndarray:
    if start + length > len(content):
        raise FileError("its data is truncated")
    return content[start : start + length]


class _Group(NamedTuple):
    """Weights that lie end to end in the shards, which may be cut anywhere, or in the manifest."""

    weights: list[_Weight]
    shards: list[tuple[Path, int]]  # with their sizes
    inline: bytes = b""


def load_tfjs_weights(
    path: str | os.PathLike[str], *, device: Device | None = None
) -> dict[str, Any]:
    """Reads the weights of a TensorFlow.js model into a dict, with any quantisation undone.

    `path` is a `model.json`, the folder that holds one, or a bare weights manifest. A file that
    holds `weightSpecs` and base64 `weightData` itself works too. Each weight becomes a tensor,
    except that strings come as a NumPy array. Complex weights are refused.

    Shards, and uint8, uint16 and float16 quantisation, decode as they do in tfjs 4.22. Bytes after
    the last weight are ignored. Every shard must lie inside the model's folder, so absolute paths,
    URLs, and `..` or symbolic links that lead out of it are refused.

    >>> import json, tempfile
    >>> weight = {"name": "bias", "shape": [2], "dtype": "int32"}
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     np.array([3, 4], "<i4").tofile(f"{folder}/weights.bin")
    ...     manifest = Path(folder, "manifest.json")
    ...     _ = manifest.write_text(json.dumps([{"paths": ["weights.bin"], "weights": [weight]}]))
    ...     load_tfjs_weights(manifest)["bias"].tolist()
    [3, 4]
    """
    manifest, device = manifest_at(path), resolve_device(device)
    with files.naming(manifest):
        found: dict[str, Any] = {}
        for name, values, dtype in read_weights(read_json(manifest), manifest, device):
            with files.naming(f"weight {name!r}"):
                found[name] = values if dtype.kind == "U" else upload(values, dtype, device)
        return found


def manifest_at(path: str | os.PathLike[str]) -> Path:
    given = files.as_path(path)
    with files.naming(given):
        return given / "model.json" if given.is_dir() else given


def read_weights(
    document: Any, manifest: Path, device: Device
) -> Iterator[tuple[str, np.ndarray, np.dtype]]:
    """Each weight's name, values and dtype. All sizes are checked before any is read."""
    groups = _groups(document, manifest.parent.resolve(), device)
    weights = [weight for group in groups for weight in group.weights]
    for name, count in Counter(weight.name for weight in weights).items():
        if count > 1:
            raise FileError(f"{count} weights are named {name!r}")
    numeric = [weight for weight in weights if weight.dtype.kind != "U"]
    files.check_total(files.texture_bytes(w.shape, w.dtype, device) for w in numeric)
    for group in groups:
        yield from _read(group)


def read_json(path: Path) -> Any:
    if (size := files.file_size(path)) > MAX_MANIFEST_BYTES:
        raise TooLargeError(f"it has {size:,} bytes, too many for a manifest; name the model.json")
    try:
        return files.parsed_json(path.read_bytes())  # given bytes, json finds the encoding and BOM
    except (ValueError, RecursionError) as error:
        raise FileError(f"it is not JSON, or is truncated ({error})") from None


def _groups(document: Any, folder: Path, device: Device) -> list[_Group]:
    if (
        isinstance(document, dict)
        and "weightSpecs" in document
        and "weightsManifest" not in document
    ):
        weights = [_weight(spec, device) for spec in _field(document, "weightSpecs", list)]
        text = "".join(_field(document, "weightData", str).split())
        try:
            return [
                _Group(weights, [], base64.b64decode(text + "=" * (-len(text) % 4), validate=True))
            ]
        except ValueError as error:
            raise FileError(f"its 'weightData' is not base64 ({error})") from None
    entries = document if isinstance(document, list) else _field(document, "weightsManifest", list)
    return [_group(entry, folder, device) for entry in entries]


def _field(entry: Any, key: str, kind: type) -> Any:
    if not isinstance(entry, dict) or key not in entry:
        raise FileError(f"{key!r} is missing from {entry!r:.60}; is this a tfjs weights manifest?")
    if not isinstance(entry[key], kind):
        raise FileError(f"{key!r} must be {_KINDS[kind]}, not {entry[key]!r:.60}")
    return entry[key]


def _group(entry: Any, folder: Path, device: Device) -> _Group:
    weights = [_weight(spec, device) for spec in _field(entry, "weights", list)]
    names = _field(entry, "paths", list)
    shards = [_shard(name, folder) for name in names]
    needed, held = sum(weight.nbytes for weight in weights), sum(size for _, size in shards)
    if held < needed:
        sizes = ", ".join(f"{name} has {n}" for name, (_, n) in zip(names, shards, strict=True))
        raise FileError(
            f"a shard is truncated: the weights take {needed} bytes, not {held} ({sizes})"
        )
    return _Group(weights, shards)


def _shard(name: Any, folder: Path) -> tuple[Path, int]:
    with files.naming(f"shard {name!r:.200}"):
        if not isinstance(name, str) or "\0" in name:
            raise FileError("it is not a path")
        relative = PureWindowsPath(name)  # takes both kinds of slash
        path = folder.joinpath(*relative.parts).resolve()
        if relative.anchor or "://" in name or not path.is_relative_to(folder):
            raise FileError("it leaves the model's folder; copy the shard beside the manifest")
        return path, files.file_size(path)


def _weight(spec: Any, device: Device) -> _Weight:
    name = _field(spec, "name", str)
    with files.naming(f"weight {name!r}"):
        sizes, dtype = _field(spec, "shape", list), _field(spec, "dtype", str)
        if not all(type(n) in (int, float) and n >= 0 and n % 1 == 0 for n in sizes):
            raise FileError(f"its shape must be a list of sizes, not {sizes!r:.60}")
        shape = tuple(map(int, sizes))  # JavaScript takes 3.0 for 3
        if dtype not in _STORED:
            raise UnsupportedError(f"it is {dtype!r}, and glab reads only {', '.join(_STORED)}")
        if dtype == "string":
            return _Weight(name, shape, np.dtype(str), np.dtype(_STORED[dtype]), None)
        files.texture_bytes(shape, dtype, device)
        if spec.get("quantization") is None:
            return _Weight(name, shape, np.dtype(dtype), np.dtype(_STORED[dtype]), None)
        quantisation = _field(spec, "quantization", dict)
        kind = _field(quantisation, "dtype", str)
        if kind not in _QUANTISED or dtype == "bool" or (kind, dtype) == ("float16", "int32"):
            raise FileError(f"tfjs has no {kind!r} quantisation of {dtype}")
        affine = None
        if kind != "float16":
            affine = _number(quantisation, "scale"), _number(quantisation, "min")
        return _Weight(name, shape, np.dtype(dtype), np.dtype(_QUANTISED[kind]), affine)


def _number(quantisation: dict[str, Any], key: str) -> float:
    value = quantisation.get(key)
    if not (isinstance(value, int | float) and abs(value) <= float(np.finfo(np.float32).max)):
        raise FileError(f"its quantisation needs a finite {key!r}, not {value!r:.60}")
    return float(value)


def _content(group: _Group) -> np.ndarray:
    if not group.shards:
        return np.frombuffer(group.inline, np.uint8)
    files.check_total(size for _, size in group.shards)
    content, start = np.empty(sum(size for _, size in group.shards), np.uint8), 0
    for path, size in group.shards:
        with files.naming(f"shard {path.name!r}"), path.open("rb") as stream:
            if stream.readinto(content[start : start + size].data) != size:
                raise FileError("it was cut short while being read")
        start += size
    return content


def _read(group: _Group) -> Iterator[tuple[str, np.ndarray, np.dtype]]:
    content, start = _content(group), 0
    for weight in group.weights:
        with files.naming(f"weight {weight.name!r}"):
            values, taken = weight.decode(content[start:])
        yield weight.name, values, weight.dtype
        start += taken
    _check_spare(len(content) - start, group.shards)


def _check_spare(spare: int, shards: list[tuple[Path, int]]) -> None:
    """tfjs ignores bytes after the last weight. In an earlier shard they would shift the values.

    Writers cut shards of one size, so uneven ones show that this has happened.
    """
    sizes = [size for _, size in shards]
    if spare and len(sizes) > 1 and (spare > sizes[-1] or len(set(sizes[:-1])) > 1):
        listed = ", ".join(f"{path.name} has {size}" for path, size in shards)
        raise FileError(f"a shard before the last is {spare} bytes too long ({listed})")
