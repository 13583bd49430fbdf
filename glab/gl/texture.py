"""`Texture`: a GL texture in the forms that TFLite's GL delegate uses, for a user's own shaders."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import Any, Literal

import moderngl
import numpy as np
import numpy.typing as npt

from glab.errors import DeviceError, GlabTypeError, GlabValueError, ReleasedError, UnsupportedError
from glab.gl import contexts, raw
from glab.gl.device import Device, resolve_device
from glab.gl.pool import Format, Storage
from glab.layout.placement import integers

Access = Literal["read", "write", "read_write"]
_CODES = {"float32": "f4", "float16": "f2", "uint8": "f1"}
_ACCESS = {"read": 0x88B8, "write": 0x88B9, "read_write": 0x88BA}
_INTERNAL_FORMATS = {  # for one, two and four lanes
    "f4": (0x822E, 0x8230, 0x8814),
    "f2": (0x822D, 0x822F, 0x881A),
    "f1": (0x8229, 0x822B, 0x8058),
    "i4": (0x8235, 0x823B, 0x8D82),
    "u1": (0x8232, 0x8238, 0x8D7C),
}
_PIXEL_TYPES = {"f4": raw.FLOAT, "f2": 0x140B, "f1": 0x1401}


class Texture:
    """An RGBA texture: 2-D for `size=(width, height)`, a 2-D array for `(width, height, layers)`.

    `dtype` is float32, float16, or uint8, which shaders see as 0..1. With `data` (bytes or an
    array, GL row 0 first) it is read-only; without, it is zeros and read-write. It repeats, and
    filters linearly only if float16. It is freed by `release`, by `with`, or when collected.

    >>> import glab, numpy as np
    >>> with glab.Texture((2, 1), data=np.arange(8, dtype="float32")) as texture:
    ...     glab.from_texture(texture, "BR").numpy().tolist()
    [[2.0, 0.0, 6.0, 4.0]]
    """

    def __init__(
        self,
        size: Sequence[int],
        dtype: npt.DTypeLike = "float32",
        data: Any = None,
        device: Device | None = None,
    ) -> None:
        device = resolve_device(device)
        format = _format(size, dtype, device)
        content = np.zeros(format.nbytes, np.uint8) if data is None else _bytes(data, format)
        self._hold(
            device._call(device._runner.pool.take, format, content), device, data is not None
        )

    def _hold(self, storage: Storage, device: Device, read_only: bool) -> None:
        self.device, self.read_only, self.owned = device, read_only, storage.pool is not None
        self._format = storage.format
        self._storage: Storage | None = storage
        if self.owned:
            storage.reusable = False  # its user may change its settings
            linear = moderngl.LINEAR if storage.format.code == "f2" else moderngl.NEAREST
            device._call(setattr, storage.texture, "filter", (linear, linear))

    @classmethod
    def wrap(
        cls,
        glo: int,
        size: Sequence[int],
        dtype: npt.DTypeLike = "float32",
        *,
        device: Device,
        read_only: bool = False,
    ) -> Texture:
        """Use the RGBA texture that has the GL name `glo` on `device`, without owning it."""
        device = resolve_device(device)
        storage = Storage(integers(glo, "a GL name")[0], _format(size, dtype, device))
        device._call(_check_foreign, device._runner.gl, storage)
        return holding(storage, device, read_only)

    @property
    def glo(self) -> int:
        """The GL name."""
        return self._live().glo

    @property
    def size(self) -> tuple[int, ...]:
        """`(width, height)`, or `(width, height, layers)` for an array."""
        return (self.width, self.height, self.layers)[: 2 + self._format.layered]

    @property
    def width(self) -> int:
        return self._format.width

    @property
    def height(self) -> int:
        return self._format.height

    @property
    def layers(self) -> int:
        return self._format.layers

    @property
    def components(self) -> int:
        return self._format.lanes

    @property
    def dtype(self) -> np.dtype:
        return self._format.dtype

    @property
    def nbytes(self) -> int:
        return self._format.nbytes

    @property
    def released(self) -> bool:
        return self._storage is None

    def use(self, location: int = 0) -> None:
        """Bind it to a texture unit, for a sampler in your own shader."""
        gl, glo = self._host_gl(), self.glo
        gl.ActiveTexture(raw.TEXTURE0 + location)
        gl.check(f"choosing texture unit {location}")
        gl.BindTexture(self._format.target, glo)

    def bind_image(self, unit: int, access: Access = "read_write") -> None:
        """Bind it to an image unit for your compute shader: "read", "write" or "read_write"."""
        gl, glo, format = self._host_gl(), self.glo, self._format
        if access not in _ACCESS:
            raise GlabValueError(f"access is 'read', 'write' or 'read_write', not {access!r}")
        if self.read_only and access != "read":
            raise GlabValueError(
                "this texture is read-only; bind it with access='read', or make one without data"
            )
        require_compute(self.device, "binding an image")
        internal = _INTERNAL_FORMATS[format.code][format.lanes // 2]
        gl.BindImageTexture(unit, glo, 0, format.layered, 0, _ACCESS[access], internal)
        gl.check(f"binding image unit {unit}")

    def read(self) -> np.ndarray:
        """The texels, as `(layers, height, width, components)`, GL row 0 first."""
        storage, device = source_of(self)
        if self.owned:
            return device._read(storage)
        texels, gl, format = np.empty(self._format[:4], self.dtype), device._runner.gl, self._format

        def fetch() -> None:
            device._runner.bind([storage])
            gl.PixelStorei(0x0D05, 1)  # PACK_ALIGNMENT
            gl.GetTexImage(
                format.target, 0, raw.RGBA, _PIXEL_TYPES[format.code], texels.ctypes.data
            )
            gl.check("reading a texture")

        device._call(fetch)
        return texels

    def release(self) -> None:
        """Free the texture if it is owned. Releasing again does nothing."""
        self._storage = None
        try:
            self.device._call(self.device._runner.pool.collect)
        except DeviceError:  # the device frees it when it is next used, or already has
            return

    def __enter__(self) -> Texture:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def __repr__(self) -> str:
        notes = {
            "read-only": self.read_only,
            "not owned": not self.owned,
            "released": self.released,
        }
        flags = "".join(f", {note}" for note, applies in notes.items() if applies)
        return f"<glab.Texture {'x'.join(map(str, self.size))} {self.dtype}{flags}>"

    def _live(self) -> Storage:
        if self._storage is None:
            raise ReleasedError("this texture was released; make a new one")
        return self._storage

    def _host_gl(self) -> raw.GL:
        if self.device.ctx is None:
            raise DeviceError(
                "this texture is in glab's own context, which your shaders cannot see; make it, "
                "or its tensor, with device=glab.Device(ctx)"
            )
        self.device._call(lambda: None)  # checks that the context is current
        return self.device._runner.gl


def holding(storage: Storage, device: Device, read_only: bool = False) -> Texture:
    texture = Texture.__new__(Texture)
    texture._hold(storage, device, read_only)
    return texture


def require_compute(device: Device, purpose: str) -> None:
    if not device.capabilities.compute_shaders:
        raise UnsupportedError(
            f"{purpose} needs compute shaders (OpenGL 4.3), which this device lacks; macOS stops "
            "at 4.1. Tensors, layouts and textures work without them"
        )


def source_of(texture: Any) -> tuple[Storage, Device]:
    """A `glab.Texture` or a moderngl texture as something to read, and the device it is on."""
    if isinstance(texture, Texture):
        storage, device = texture._live(), texture.device
        if not texture.owned:
            device._call(_check_foreign, device._runner.gl, storage)
    elif isinstance(texture, moderngl.Texture | moderngl.TextureArray):
        if contexts.is_released(texture):
            raise ReleasedError("this texture was released; read it before calling release()")
        if getattr(texture, "samples", 0):
            raise UnsupportedError(
                "a multisampled texture cannot be read; resolve it with ctx.copy_framebuffer first"
            )
        width, height, *layers = texture.size
        format = Format(
            *(layers or [1]), height, width, texture.components, texture.dtype, bool(layers)
        )
        storage, device = Storage(texture.glo, format), Device(texture.ctx)
        if not device._call(device._runner.gl.IsTexture, texture.glo):
            raise ReleasedError(f"GL texture {texture.glo} was released by whoever owned it")
    else:
        raise GlabTypeError(
            f"expected a moderngl texture or a glab.Texture, not {type(texture).__name__}; "
            "glab.asarray takes arrays, and glab.from_image images"
        )
    if device.capabilities.compute_shaders:  # a user's shader may have written it as an image
        device._call(device._runner.ctx.memory_barrier)
    return storage, device


def _format(size: Sequence[int], dtype: npt.DTypeLike, device: Device) -> Format:
    sides, can = integers(size, "a texture's size"), device.capabilities
    limits = (can.max_texture_size, can.max_texture_size, can.max_layers)
    if len(sides) not in (2, 3) or not all(
        1 <= n <= most for n, most in zip(sides, limits, strict=False)
    ):
        raise GlabValueError(
            f"size must be (width, height) or (width, height, layers), from 1 up to {limits}, "
            f"not {sides}"
        )
    code = next((code for name, code in _CODES.items() if np.dtype(name) == dtype), None)
    if code is None:
        raise GlabTypeError(f"a Texture's dtype is {', '.join(_CODES)}, not {dtype!r}")
    return Format((*sides, 1)[2], sides[1], sides[0], 4, code, len(sides) == 3).checked()


def _bytes(data: Any, format: Format) -> np.ndarray:
    if isinstance(data, bytes | bytearray | memoryview):
        content = np.frombuffer(bytes(data), np.uint8)
    else:
        content = np.ascontiguousarray(data)
    if content.nbytes != format.nbytes:
        raise GlabValueError(
            f"the texture takes {format.nbytes} bytes of {format.dtype} RGBA, "
            f"and the data has {content.nbytes}"
        )
    if content.dtype not in (format.dtype, np.dtype(np.uint8)):
        raise GlabTypeError(f"the data is {content.dtype}; convert it to {format.dtype} first")
    return content


def _check_foreign(gl: raw.GL, storage: Storage) -> None:
    """A wrong name, size or format would read as zeros or overrun an array."""
    format = storage.format
    if not gl.IsTexture(storage.glo):
        raise ReleasedError(f"{storage.glo} names no texture in this context; was it deleted?")
    gl.ActiveTexture(raw.TEXTURE0)
    gl.BindTexture(format.target, storage.glo)
    if gl.take_error():
        kind = "a 2-D array" if format.layered else "2-D"
        raise GlabValueError(f"texture {storage.glo} is not {kind}; check the length of size")
    found, value = [], ctypes.c_int()
    for name in (0x1000, 0x1001, 0x8071, 0x1003):  # width, height, depth, internal format
        gl.GetTexLevelParameteriv(format.target, 0, name, ctypes.byref(value))
        found.append(value.value)
    if found[:3] != [format.width, format.height, format.layers]:
        raise GlabValueError(
            f"texture {storage.glo} has (width, height, layers) = {tuple(found[:3])}, "
            f"not {(format.width, format.height, format.layers)}"
        )
    unsized_bytes = format.code == "f1" and found[3] == raw.RGBA
    if found[3] != _INTERNAL_FORMATS[format.code][2] and not unsized_bytes:
        raise GlabValueError(
            f"texture {storage.glo} has the internal format {found[3]:#x}, not RGBA {format.dtype}"
        )
