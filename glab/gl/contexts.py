"""Making a GL context on each platform, and finding out which one is current."""

from __future__ import annotations

import ctypes
import ctypes.util
import sys
import threading
from functools import cache
from typing import Any

import moderngl

from glab.errors import DeviceError

_ADVICE = {
    "linux": "Install Mesa, which needs no GPU or display. On Debian or Ubuntu:\n"
    "    sudo apt-get install libegl1 libgl1 libegl-mesa0 libgl1-mesa-dri\n"
    "Without root:\n    conda install -c conda-forge mesalib libegl libgl",
    "darwin": "Run glab in a logged-in macOS desktop, not over plain SSH.",
    "win32": "Update the graphics driver. Without a GPU, put Mesa's opengl32.dll beside python.exe.",
}
_creating = threading.Lock()


def backends(platform: str) -> list[dict[str, str]]:
    """The settings to try, in order. On Linux, moderngl's default needs a display and EGL does not."""
    return [{}] if platform in ("darwin", "win32") else [{"backend": "egl"}, {}]


def create() -> Any:
    """A new context, current on this thread."""
    failures = []
    with _creating:
        before = moderngl._store.default_context  # creating a context overwrites the user's
        try:
            for settings in backends(sys.platform):
                try:
                    return moderngl.create_context(require=330, standalone=True, **settings)
                except Exception as error:  # moderngl raises bare Exceptions
                    failures.append(f"{settings.get('backend', 'native')}: {error}")
        finally:
            moderngl._store.default_context = before
    advice = _ADVICE.get(sys.platform, _ADVICE["linux"])
    raise DeviceError(
        f"glab could not get an OpenGL 3.3 context ({'; '.join(failures)}).\n{advice}"
    )


@cache
def _native(library: str, name: str, *arguments: Any) -> Any:
    """A window-system function that returns a handle, or None if this machine lacks it."""
    try:
        function = getattr(ctypes.CDLL(ctypes.util.find_library(library) or library), name)
    except (OSError, AttributeError):
        return None
    function.restype, function.argtypes = ctypes.c_void_p, arguments
    return function


def current() -> int | None:
    """The native handle of this thread's current context."""
    getters = {
        "darwin": [("OpenGL", "CGLGetCurrentContext")],
        "win32": [("opengl32", "wglGetCurrentContext")],
    }.get(sys.platform, [("EGL", "eglGetCurrentContext"), ("GL", "glXGetCurrentContext")])
    for getter in getters:
        if (function := _native(*getter)) and (handle := function()):
            return int(handle)
    return None


def handle_of(ctx: Any) -> int | None:
    """The native handle of a moderngl context, found by entering it for a moment.

    None if it cannot be entered, as when it is current on another thread.
    """
    egl_context = _native("EGL", "eglGetCurrentContext")
    if not (egl_context and (before := egl_context())):
        with ctx:  # on leaving, GLX, WGL and CGL restore the previous context
            return current()
    display = _native("EGL", "eglGetCurrentDisplay")()
    draw, read = map(_native("EGL", "eglGetCurrentSurface", ctypes.c_int), (0x3059, 0x305A))
    make_current = _native("EGL", "eglMakeCurrent", *[ctypes.c_void_p] * 4)
    if not type(ctx.mglo._context).__module__.startswith(("egl", "glcontext", "x11")):
        return int(before)  # made with a custom loader, so entering it does nothing
    make_current(display, None, None, None)
    try:
        with ctx:
            return current()
    finally:
        make_current(display, draw, read, before)


def is_context(obj: Any) -> bool:
    return isinstance(obj, moderngl.Context)


def is_released(obj: Any) -> bool:
    """Whether a moderngl object has been released."""
    return isinstance(obj.mglo, moderngl.InvalidObject)
