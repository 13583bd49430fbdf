"""GL state, set and queried straight through the driver, with none of glab's code or tables."""

import ctypes
import ctypes.util
import os
import sys

import moderngl

# scripts/test gets GLX by hiding EGL from glcontext.
if sys.platform in ("win32", "darwin"):
    SYSTEM, _NAME = ("wgl", "opengl32") if sys.platform == "win32" else ("CGL", "OpenGL")
else:
    SYSTEM, _NAME = ("glX", "GL") if "GLCONTEXT_LINUX_LIBEGL" in os.environ else ("egl", "EGL")
LIBRARY = ctypes.CDLL(ctypes.util.find_library(_NAME))
_PLAIN = ctypes.CFUNCTYPE(ctypes.c_int)
# Ranges of GL's enums that are swept; those that are no state give an error and are left out.
_QUERIES = [*range(0x0B00, 0x0E00), *range(0x3000, 0x3008), *range(0x8000, 0x9200)]
_INDEXED = [0x0BE2, 0x0C23, 0x0C10, 0x0C11, 0x0BA2, 0x90D3, 0x90D4, 0x90D5, 0x8A28, 0x906E]
_INDEXED += range(0x8F3A, 0x8F3F)
_CHANGING = {0x8E28, *range(0x9047, 0x904C), 0x87FB, 0x87FC, 0x87FD}  # the time, and memory


def standalone_context():
    """A context as an application would make it."""
    return moderngl.create_context(standalone=True, **{"backend": "egl"} if SYSTEM == "egl" else {})


def _native(name, *arguments):
    function = getattr(LIBRARY, SYSTEM + name)
    function.restype = ctypes.c_void_p
    return function(*arguments)


def current():
    return _native("GetCurrentContext")


def call(name, *arguments):
    exported = getattr(LIBRARY, f"gl{name}", None)
    function = exported or _PLAIN(_native("GetProcAddress", f"gl{name}".encode()))
    function.argtypes = None
    return function(*arguments)


def _query(getter, *arguments):
    values = (ctypes.c_double * 256)()
    call(getter, *arguments, values)
    return None if call("GetError") else tuple(values[:4])


def state():
    found = {hex(q): _query("GetDoublev", q) for q in _QUERIES if q not in _CHANGING}
    for index in range(8):
        found |= {(hex(q), index): _query("GetDoublei_v", q, index) for q in _INDEXED}
        found["scissor", index] = call("IsEnabledi", 0x0C11, index) & 0xFF
    for unit in range(32):
        call("ActiveTexture", 0x84C0 + unit)
        found |= {(hex(q), unit): _query("GetDoublev", q) for q in (0x8069, 0x8C1D, 0x8919)}
    call("ActiveTexture", int(found["0x84e0"][0]))
    return {key: value for key, value in found.items() if value is not None}
