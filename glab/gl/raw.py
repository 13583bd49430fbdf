"""The GL calls that moderngl lacks, through ctypes, under their own names less the `gl`."""

import ctypes
import sys
from ctypes import c_int, c_ssize_t, c_ubyte, c_uint, c_uint64, c_void_p
from typing import Any

import moderngl

from glab.errors import DeviceError, GlabMemoryError

TEXTURE_2D, TEXTURE_2D_ARRAY, TEXTURE0 = 0x0DE1, 0x8C1A, 0x84C0
FRAMEBUFFER, READ_FRAMEBUFFER, DRAW_FRAMEBUFFER = 0x8D40, 0x8CA8, 0x8CA9
COLOR_ATTACHMENT0, MAG_FILTER, MIN_FILTER = 0x8CE0, 0x2800, 0x2801
ARRAY_BUFFER, COPY_READ_BUFFER, SHADER_STORAGE_BUFFER = 0x8892, 0x8F36, 0x90D2
PIXEL_PACK_BUFFER, PIXEL_UNPACK_BUFFER = 0x88EB, 0x88EC
PACK_ALIGNMENT, UNPACK_ALIGNMENT = 0x0D05, 0x0CF5
READ_ONLY, WRITE_ONLY, READ_WRITE = 0x88B8, 0x88B9, 0x88BA
RGBA, INT, UNSIGNED_INT = 0x1908, 0x1404, 0x1405
WRAP_S, WRAP_T, CLAMP_TO_EDGE = 0x2802, 0x2803, 0x812F
OUT_OF_MEMORY = 0x0505

# "result arguments": v void, i int, u unsigned or enum, b boolean, p pointer, s size, q 64 bits.
_FUNCTIONS = {
    "b u": "IsBuffer IsEnabled IsTexture",
    "b uu": "IsEnabledi",
    "p uu": "FenceSync",
    "u ": "GetError",
    "u puq": "ClientWaitSync",
    "v ": "Finish Flush",
    "v bbbb": "ColorMask",
    "v iiii": "Viewport",
    "v ip": "DeleteFramebuffers DeleteSamplers DeleteVertexArrays DrawBuffers "
    "GenFramebuffers GenSamplers GenVertexArrays",
    "v p": "DeleteSync",
    "v u": "ActiveTexture BindVertexArray Disable Enable UseProgram",
    "v ubbbb": "ColorMaski",
    "v ui": "PixelStorei",
    "v uii": "DrawArrays",
    "v uiup": "GetTexLevelParameteriv",
    "v uiuup": "GetTexImage",
    "v up": "GetIntegerv ViewportIndexedfv",
    "v ussp": "GetBufferSubData",
    "v uu": "BindBuffer BindFramebuffer BindSampler BindTexture ClampColor "
    "Disablei Enablei PolygonMode",
    "v uui": "SamplerParameteri",
    "v uuibiuu": "BindImageTexture",
    "v uup": "GetBufferParameteri64v GetFloati_v GetIntegeri_v GetTexParameteriv",
    "v uuu": "BindBufferBase",
    "v uuuii": "FramebufferTextureLayer",
    "v uuuss": "BindBufferRange",
    "v uuuui": "FramebufferTexture2D",
}
_SIGNATURES = {name: types for types, names in _FUNCTIONS.items() for name in names.split()}
_TYPES: dict[str, Any] = dict(
    zip("viubpsq", (None, c_int, c_uint, c_ubyte, c_void_p, c_ssize_t, c_uint64), strict=True)
)
if sys.platform == "win32":
    _PROTOTYPE = ctypes.WINFUNCTYPE
else:
    _PROTOTYPE = ctypes.CFUNCTYPE


class GL:
    """One context's entry points. Use them only while that context is current."""

    def __init__(self, ctx: moderngl.Context) -> None:
        loader = ctx.mglo._context  # private, which is why moderngl is pinned below 6
        self._load = getattr(loader, "load_opengl_function", None) or loader.load

    def __getattr__(self, name: str) -> Any:
        if name not in _SIGNATURES:
            raise AttributeError(name)
        result, arguments = _SIGNATURES[name].split(" ")
        address = self._load(f"gl{name}")
        if not address:
            raise DeviceError(f"this OpenGL driver has no gl{name}; glab needs OpenGL 3.3")
        function = _PROTOTYPE(_TYPES[result], *(_TYPES[a] for a in arguments))(address)
        setattr(self, name, function)
        return function

    def integers(self, name: int, count: int, index: int | None = None) -> list[int]:
        values = (c_int * 4)()
        if index is None:
            self.GetIntegerv(name, values)
        else:
            self.GetIntegeri_v(name, index, values)
        return values[:count]

    def integer(self, name: int, index: int | None = None) -> int:
        return self.integers(name, 1, index)[0]

    def parameter(self, getter: Any, *arguments: int) -> int:
        """What a getter such as `GetTexParameteriv` writes to its last argument."""
        value = c_int()
        getter(*arguments, ctypes.byref(value))
        return value.value

    def take_error(self) -> int:
        """The first pending error, or 0. Clears them all."""
        first: int = self.GetError()
        for _ in range(16 if first else 0):  # a lost context reports errors for ever
            if not self.GetError():
                break
        return first

    def check(self, doing: str) -> None:
        """GL raises nothing by itself, even when it is out of memory."""
        error = self.take_error()
        if error == OUT_OF_MEMORY:
            raise GlabMemoryError(
                f"the GPU ran out of memory while {doing}; delete tensors or use smaller ones"
            )
        if error:
            raise DeviceError(f"OpenGL reported error {error:#06x} while {doing}")
