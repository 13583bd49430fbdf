"""TensorFlow.js weights: a manifest in JSON, and shards of little-endian values beside it."""

from __future__ import annotations

import json
import math
import os
from collections import Counter
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import numpy as np

from glab.core import Tensor, upload
from glab.errors import FileError, TooLargeError, UnsupportedError
from glab.gl import Device, resolve_device
from glab.io import files

MAX_MANIFEST_BYTES = 256 << 20
_STORED = {"float32": "<f4", "int32": "<i4", "bool": "u1"}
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
        return math.prod(self.shape) * self.stored.itemsize

    def decode(self, content: np.ndarray) -> np.ndarray:
        values: np.ndarray = content.view(self.stored).reshape(self.shape)
        if self.affine is not None:
            values = values * self.affine[0] + self.affine[1]  # in float64, as JavaScript does
            values = np.floor(values + 0.5) if self.dtype.kind == "i" else values
        return values


class _Group(NamedTuple):
    """Weights that lie end to end in the shards, which may be cut anywhere."""

    weights: list[_Weight]
    shards: list[tuple[Path, int]]  # with their sizes


def load_tfjs_weights(
    path: str | os.PathLike[str], *, device: Device | None = None
) -> dict[str, Tensor]:
    """The weights of a TensorFlow.js model by name, with any quantisation undone.

    `path` is a `model.json`, the folder that holds one, or a bare weights manifest.

    >>> import tempfile
    >>> weight = {"name": "bias", "shape": [2], "dtype": "int32"}
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     np.array([3, 4], "<i4").tofile(f"{folder}/weights.bin")
    ...     manifest = Path(folder, "manifest.json")
    ...     _ = manifest.write_text(json.dumps([{"paths": ["weights.bin"], "weights": [weight]}]))
    ...     load_tfjs_weights(manifest)["bias"].tolist()
    [3, 4]
    """
    manifest, device = files.as_path(path), resolve_device(device)
    with files.naming(manifest):
        manifest = manifest / "model.json" if manifest.is_dir() else manifest
    with files.naming(manifest):
        folder = manifest.parent.resolve()
        groups = [_group(entry, folder, device) for entry in _manifest(manifest)]
        weights = [weight for group in groups for weight in group.weights]
        for name, count in Counter(weight.name for weight in weights).items():
            if count > 1:
                raise FileError(f"{count} weights are named {name!r}")
        files.check_total(files.texture_bytes(w.shape, w.dtype, device) for w in weights)
        return {name: t for group in groups for name, t in _read(group, device).items()}


def _manifest(path: Path) -> list[Any]:
    if (size := files.file_size(path)) > MAX_MANIFEST_BYTES:
        raise TooLargeError(f"it has {size:,} bytes, too many for a manifest; name the model.json")
    try:
        document = json.loads(path.read_bytes())  # given bytes, json finds the encoding and BOM
    except (ValueError, RecursionError) as error:
        raise FileError(f"it is not JSON, or is truncated ({error})") from None
    groups: list[Any] = (
        document if isinstance(document, list) else _field(document, "weightsManifest", list)
    )
    return groups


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
    if held != needed:
        fault = "a shard is truncated" if held < needed else "a shard is too long for this manifest"
        sizes = ", ".join(f"{name} has {n}" for name, (_, n) in zip(names, shards, strict=True))
        raise FileError(f"{fault}: the weights take {needed} bytes, not {held} ({sizes})")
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


def _read(group: _Group, device: Device) -> dict[str, Tensor]:
    content, start = np.empty(sum(size for _, size in group.shards), np.uint8), 0
    for path, size in group.shards:
        with files.naming(f"shard {path.name!r}"), path.open("rb") as stream:
            if stream.readinto(content[start : start + size].data) != size:
                raise FileError("it was cut short while being read")
        start += size
    tensors, start = {}, 0
    for weight in group.weights:
        with files.naming(f"weight {weight.name!r}"):
            values = weight.decode(content[start : start + weight.nbytes])
            tensors[weight.name] = upload(values, weight.dtype, device)
        start += weight.nbytes
    return tensors
