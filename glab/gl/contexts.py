"""Making a GL context on each platform, and finding out which one is current."""

import ctypes
import ctypes.util
import gc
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
    "win32": "Update the graphics driver. Or put Mesa's opengl32.dll beside python.exe.",
}
_EGL_DRAW, _EGL_READ = 0x3059, 0x305A
_creating = threading.Lock()
_this_thread = threading.local()  # `ctx`, on a thread where glab made one


def backends(platform: str) -> list[dict[str, Any]]:
    """The settings to try, in order. On Linux, only EGL works without a display."""
    return [{}] if platform in ("darwin", "win32") else [{"backend": "egl"}, {}]


def create() -> Any:
    """A new context, current on this thread."""
    failures = []
    with _creating:
        store = vars(moderngl)["_store"]  # what get_context() returns, which creating overwrites
        before = store.default_context
        try:
            for settings in backends(sys.platform):
                try:
                    ctx = moderngl.create_context(require=330, standalone=True, **settings)
                except Exception as error:  # moderngl raises bare Exceptions
                    failures.append(f"{settings.get('backend', 'native')}: {error}")
                else:
                    _this_thread.ctx = ctx
                    if _step_aside not in gc.callbacks:
                        gc.callbacks.append(_step_aside)
                    return ctx
        finally:
            store.default_context = before
    advice = _ADVICE.get(sys.platform, _ADVICE["linux"])
    raise DeviceError(
        f"glab could not get an OpenGL 3.3 context ({'; '.join(failures)}).\n{advice}"
    )


def destroy() -> None:
    """Release the context that `create` made on this thread."""
    ctx = vars(_this_thread).pop("ctx")
    ctx.__exit__(None, None, None)  # a current context is never destroyed
    ctx.release()


def _step_aside(phase: str, _: object) -> None:
    """Leave glab's context while Python collects garbage on its thread.

    A user's objects with `gc_mode="auto"` delete their GL names in whichever context is current.
    """
    if ctx := getattr(_this_thread, "ctx", None):
        if phase == "start":
            ctx.__exit__(None, None, None)
        else:
            ctx.__enter__()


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

    None if it is plainly not this thread's current context.
    """
    before, backend = current(), type(ctx.mglo._context).__module__
    egl_context = _native("EGL", "eglGetCurrentContext")
    in_egl = bool(egl_context and egl_context())
    if before is None or backend not in ("egl", "x11", "wgl", "darwin"):
        return before  # a context made with a loader cannot be entered, so it is taken on trust
    if in_egl != (backend == "egl"):
        return None
    if not in_egl:
        return _enter_and_return(ctx)
    display = _native("EGL", "eglGetCurrentDisplay")()
    draw, read = map(_native("EGL", "eglGetCurrentSurface", ctypes.c_int), (_EGL_DRAW, _EGL_READ))
    make_current = _native("EGL", "eglMakeCurrent", *[ctypes.c_void_p] * 4)
    make_current(display, None, None, None)  # entering fails silently if another thread has it
    try:
        with ctx:
            return current()
    finally:
        make_current(display, draw, read, before)


def _enter_and_return(ctx: Any) -> int | None:
    """GLX, WGL and CGL contexts note the previous context on entry, and go back to it on exit.

    They have room for one such note, and the user's own `with ctx:` may be relying on it.
    """
    wrapper, header = ctx.mglo._context, object.__basicsize__
    fields = ctypes.string_at(id(wrapper) + header, type(wrapper).__basicsize__ - header)
    try:
        with ctx:
            return current()
    finally:
        ctypes.memmove(id(wrapper) + header, fields, len(fields))


def release(obj: Any) -> None:
    """Release a moderngl object. Left attached, it would make a host's `ctx.gc()` raise."""
    obj.release()
    vars(obj).pop("ctx", None)


def is_context(obj: Any) -> bool:
    return isinstance(obj, moderngl.Context)


def is_released(obj: Any) -> bool:
    """Whether a moderngl object has been released."""
    return isinstance(obj.mglo, moderngl.InvalidObject)
