"""`Texture`: a GL texture in the forms that TFLite's GL delegate uses, for a user's own shaders."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, NoReturn

import numpy as np
import numpy.typing as npt

from glab.errors import DeviceError, GlabTypeError, GlabValueError, ReleasedError, UnsupportedError
from glab.gl import api
from glab.gl.device import Device, NoOpenGLError, resolve_device
from glab.gl.opengl import foreign, raw
from glab.gl.storage import Format, GLTexture, Storage
from glab.layout import integers

Access = Literal["read", "write", "read_write"]
_MAX_TEXTURE_UNITS, _MAX_IMAGE_UNITS = 0x8B4D, 0x8F38
_CODES = {"float32": "f4", "float16": "f2", "uint8": "f1"}
_ACCESS = {"read": raw.READ_ONLY, "write": raw.WRITE_ONLY, "read_write": raw.READ_WRITE}


class Texture:
    """An RGBA texture, as TFLite's GL delegate makes them.

    size: `(width, height)` makes a 2-D texture, and `(width, height, layers)` makes a 2-D array.
    dtype: This is float32, float16, or uint8, which shaders see as 0..1.
    data: These bytes or this array fill the texture, with GL's row 0 first, and make it read-only.
        Without data, it starts as zeros and can be written.
    device: To bind the texture in your own shaders, make it on the device of your context.

    The texture repeats at its edges, and is filtered linearly only if it is float16. It is freed by
    `release`, at the end of a `with` block, or by garbage collection.

    >>> import glab, numpy as np
    >>> with glab.Texture((2, 1), data=np.arange(8, dtype="float32")) as texture:
    ...     glab.from_texture(texture, "BR").numpy().tolist()
    [[2.0, 0.0, 6.0, 4.0]]
    """

    __slots__ = (
        "__weakref__",
        "_storage",
        "components",
        "device",
        "dtype",
        "height",
        "layers",
        "nbytes",
        "owned",
        "read_only",
        "size",
        "width",
    )  # fmt: skip

    def __init__(
        self,
        size: Sequence[int],
        dtype: npt.DTypeLike = "float32",
        data: bytes | np.ndarray | None = None,
        device: Device | None = None,
    ) -> None:
        device = resolve_device(device)
        format = _format(size, dtype, device)
        content = np.zeros(format.nbytes, np.uint8) if data is None else _bytes(data, format)
        self._hold(device.allocate(format, content), device, data is not None)

    def _hold(self, storage: Storage, device: Device, read_only: bool, owned: bool = True) -> None:
        self.device, self.read_only, self.owned = device, read_only, owned
        self.layers, self.height, self.width, self.components, _, layered = storage.format
        self.size: tuple[int, ...] = (self.width, self.height, self.layers)[: 2 + layered]
        self.dtype, self.nbytes = storage.format.dtype, storage.format.nbytes
        self._storage: Storage | None = storage
        if owned:
            with suppress(NoOpenGLError):
                device.with_opengl(lambda runner: runner.lend(storage))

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
        storage = Storage(_number(glo, "a GL name", 2**32), _format(size, dtype, device))
        device.with_opengl(foreign.check_texture, storage, True)
        return holding(storage, device, read_only, owned=False)

    @property
    def glo(self) -> int:
        """The GL name."""
        return int(self._live().glo)

    @property
    def released(self) -> bool:
        return self._storage is None

    def use(self, location: int = 0) -> None:
        """Bind it to a texture unit, for a sampler in your own shader."""
        gl, storage = self._host_gl(), self._live()
        gl.ActiveTexture(api.TEXTURE0 + _number(location, "a unit", gl.integer(_MAX_TEXTURE_UNITS)))
        gl.BindTexture(api.target_of(storage.format), storage.glo)

    def bind_image(self, unit: int, access: Access = "read_write") -> None:
        """Bind it to an image unit for your compute shader: "read", "write" or "read_write"."""
        gl, glo, format = self._host_gl(), self.glo, self._live().format
        if access not in _ACCESS:
            raise GlabValueError(f"access is 'read', 'write' or 'read_write', not {access!r}")
        if self.read_only and access != "read":
            raise GlabValueError(
                "this texture is read-only; bind it with access='read', or make one without data"
            )
        self.device.capabilities.require_compute("binding an image")
        unit = _number(unit, "an image unit", gl.integer(_MAX_IMAGE_UNITS))
        internal = api.internal_format(format)
        gl.BindImageTexture(unit, glo, 0, format.layered, 0, _ACCESS[access], internal)
        gl.check(f"binding image unit {unit}")

    def read(self) -> np.ndarray:
        """The texels, as `(layers, height, width, components)`, GL row 0 first."""
        storage, device = source_of(self)
        return device.download(storage)

    def release(self) -> None:
        """Free the texture if it is owned. Releasing again does nothing."""
        self._storage = None
        with suppress(DeviceError):  # the device frees it when it is next used, or already has
            self.device.with_opengl(lambda runner: runner.pool.collect())

    def __enter__(self) -> Texture:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def __repr__(self) -> str:
        flags = ", read-only" * self.read_only + ", not owned" * (not self.owned)
        flags += ", released" * self.released
        return f"<glab.Texture {'x'.join(map(str, self.size))} {self.dtype}{flags}>"

    def __reduce__(self) -> NoReturn:
        raise GlabTypeError("a Texture cannot be pickled or copied; glab.from_texture copies it")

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
        gl: raw.GL = self.device.with_opengl(lambda runner: runner.gl)  # if it is current
        return gl


def holding(
    storage: Storage, device: Device, read_only: bool = False, owned: bool = True
) -> Texture:
    texture = Texture.__new__(Texture)
    texture._hold(storage, device, read_only, owned)
    return texture


def source_of(texture: Texture | GLTexture) -> tuple[Storage, Device]:
    """A `glab.Texture` or a moderngl texture as something to read, and the device it is on."""
    if isinstance(texture, Texture):
        storage, device = texture._live(), texture.device
    else:
        storage, device = _borrowed(texture), Device(texture.ctx)
    with suppress(NoOpenGLError):
        wrapped = isinstance(texture, Texture) and not texture.owned
        device.with_opengl(foreign.check_texture, storage, wrapped)
    return storage, device


def _borrowed(texture: GLTexture) -> Storage:
    if not foreign.is_moderngl(texture, "Texture", "TextureArray"):
        hint = "glab.asarray takes arrays, and glab.from_image images"
        if foreign.is_moderngl(texture, "Framebuffer"):
            hint = "pass one of its color_attachments"
        raise GlabTypeError(
            "expected a moderngl 2-D texture or texture array, or a glab.Texture, "
            f"not {type(texture).__name__}; {hint}"
        )
    if foreign.is_released(texture):
        raise ReleasedError("this texture was released; read it before calling release()")
    if getattr(texture, "samples", 0):
        raise UnsupportedError(
            "a multisampled texture cannot be read; resolve it with ctx.copy_framebuffer first"
        )
    width, height, layers = (*texture.size, 1)[:3]
    layered = foreign.is_moderngl(texture, "TextureArray")
    format = Format(layers, height, width, texture.components, texture.dtype, layered)
    return Storage(texture.glo, format)


def _number(value: int, what: str, limit: int) -> int:
    (number,) = integers([value], what)
    if not 0 <= number < limit:
        raise GlabValueError(f"{what} is from 0 to {limit - 1}, not {number}")
    return number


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


def _bytes(data: object, format: Format) -> np.ndarray:
    if isinstance(data, bytes | bytearray | memoryview):
        content = np.frombuffer(bytes(data), np.uint8)
    elif isinstance(data, np.ndarray):
        content = np.ascontiguousarray(data)
    else:
        raise GlabTypeError(f"data is bytes or a NumPy array, not {type(data).__name__}")
    if content.nbytes != format.nbytes:
        raise GlabValueError(
            f"the texture takes {format.nbytes} bytes of {format.dtype} RGBA, "
            f"and the data has {content.nbytes} bytes of {content.dtype}"
        )
    if content.dtype not in (format.dtype, np.dtype(np.uint8)):
        raise GlabTypeError(f"the data is {content.dtype}; convert it to {format.dtype} first")
    return content
