"""Gathers a glTF model's files, since the browser cannot reach the kernel's disk."""

from __future__ import annotations

import json
import os
import struct
from urllib.parse import unquote, urlsplit

from glab.errors import FileError
from glab.io import files

_COMPRESSED = {
    "EXT_meshopt_compression",
    "KHR_draco_mesh_compression",
    "KHR_meshopt_compression",
    "KHR_texture_basisu",
}


def gltf_files(path: str | os.PathLike[str]) -> dict[str, bytes]:
    """The model's bytes first, then each buffer and image by the address that the model uses."""
    model = files.as_path(path)
    with files.reading(model) as stream:
        content = text = stream.read()
        if content.startswith(b"glTF"):
            whole, length = struct.unpack_from("<II", content, 8)
            if len(content) < whole:
                raise FileError(f"it is truncated: {len(content):,} bytes of {whole:,}")
            text = content[20 : 20 + length]
        document = json.loads(text)
        if not isinstance(document, dict) or "asset" not in document:
            raise FileError("it is not a glTF file")
        if needed := _COMPRESSED.intersection(document.get("extensionsRequired", ())):
            raise FileError(f"glab has no decoder for {min(needed)}; export it uncompressed")
        parts = [*document.get("buffers", ()), *document.get("images", ())]
        found = {model.name: content}
        for uri in (part["uri"] for part in parts if "uri" in part):
            if uri.startswith("data:"):
                continue
            if urlsplit(uri).scheme or uri.startswith("/"):
                raise FileError(f"it refers to {uri}; only files beside it are loaded")
            with files.reading(model.parent / unquote(uri)) as part:
                found[uri] = part.read()
    return found
