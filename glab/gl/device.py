"""`Device`: all that the engine asks of a graphics API."""

from __future__ import annotations

import os
import pkgutil
import threading
import warnings
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn, TypeVar

import numpy as np

from glab import native
from glab.compiler import Program, Target
from glab.errors import DeviceError, GlabTypeError, GlabValueError
from glab.gl.capabilities import Capabilities, check_overrides, override
from glab.gl.storage import Format, Storage
from glab.layout import integers

T = TypeVar("T")
Held = list[Any]  # the `Storage` in each slot, or None if it is empty, dropped or not yet drawn
_OPENGL, _WEBGL = "glab.gl.opengl.device:OpenGLDevice", "glab.gl.webgl.device:WebGLDevice"
_IMPLEMENTATION = _WEBGL if native.IN_BROWSER else _OPENGL  # imported when a device is first made
_lock = threading.RLock()
_default: Device | None = None
_first_process: int | None = None


class Usage(NamedTuple):
    """What `Device.memory()` returns.

    bytes_in_use: These bytes are in the textures of live tensors.
    bytes_pooled: These are in spare textures, which are kept for reuse. There are at most 128 of
        them, with 256 MiB in all. A driver may hold on to a texture that it has just drawn with, so
        emptying the pool does not always free all of it at once.
    programs: This counts the compiled shaders that are kept.
    compiles: This counts the shaders that were ever compiled.
    bytes_in_shaders: This is the size of the shaders that are kept. They are limited to 128 MiB,
        which rises to at most 768 MiB to hold one program's shaders and any that had to be compiled
        again. OpenGL does not report a shader's size, so glab counts 1 MiB for each, plus 150 bytes
        for each character of source. On llvmpipe, the only driver measured, the heap grew by 0.8 to
        1.7 times that for eight kinds of op.
    """

    bytes_in_use: int
    bytes_pooled: int
    programs: int  # as GL calls a shader once it is linked
    compiles: int
    bytes_in_shaders: int  # an estimate, since no API tells


class Options(NamedTuple):
    """How much less than it can a device is asked to do."""

    float_bits: int | None
    overrides: dict[str, int]


class Device:
    """A GL context that tensors live in. Tensors on different devices cannot be combined.

    ctx: Without this, the device makes a context of its own, which any thread may use. In a
        browser, that is WebGL2. With it, the device adopts your moderngl context, and you must use
        it on the thread where that context is current.
    adapter: This picks one of several GPUs, by its number in `python -m glab doctor` or by a part
        of its name. If that GPU fails, no other is tried. The default is what `GLAB_ADAPTER` says,
        or else the first GPU that works.
    float_bits: With 16, floats are stored as half floats.

    In your context, glab restores all the GL state that it changes, but clears a pending
    `glGetError` code. It frees only what it made, and your objects cannot free any of glab's, even
    with `gc_mode="auto"`. The texture of a tensor that you drop is taken back at glab's next call.
    A context from `moderngl.get_context()` cannot be identified later, so adopt it while it is
    current.

    `Device(ctx)`, `from_texture` and `from_buffer` all use the first device that was opened on a
    context. To give that device options, open it before the others do. Asking for different options
    later makes a second, separate device.

    Pass `max_texture_size`, or any other field of `Capabilities`, to make the device act as a
    weaker one:

    >>> import glab
    >>> with glab.Device(float_bits=16, max_texture_size=4096, float_readback=False) as phone:
    ...     print(float(glab.asarray(0.1, device=phone)))
    0.0999755859375
    """

    # An implementation is a subclass. It sets the first four, and calls `_configure` for the rest.
    renderer: str
    driver: str  # its vendor and version
    ctx: Any = None  # the moderngl context that was adopted; None if the device has its own
    closed = False
    capabilities: Capabilities
    float_bits: int
    target: Target
    key: weakref.ref[Device]  # stands for the device in caches, without keeping it alive
    readbacks = 0  # how many textures have been copied to the CPU

    def __new__(
        cls,
        ctx: Any = None,
        max_texture_size: int | None = None,
        float_bits: int | None = None,
        *,
        adapter: int | str | None = None,
        **overrides: int,
    ) -> Device:
        check_process()
        if max_texture_size is not None:
            overrides["max_texture_size"] = max_texture_size
        check_overrides(overrides)
        if float_bits is not None and integers(float_bits, "float_bits") not in ((16,), (32,)):
            raise GlabValueError(f"float_bits is 16 or 32, not {float_bits!r}")
        try:
            kind: type[Device] = pkgutil.resolve_name(_IMPLEMENTATION) if cls is Device else cls
        except ImportError as error:
            raise DeviceError(f"tensors need moderngl ({error}); pip install moderngl") from error
        return kind.open(ctx, adapter, Options(float_bits, overrides))

    # The protocol. Any thread may call these, unless the device has adopted a context.

    @classmethod
    def open(cls, ctx: Any, adapter: int | str | None, options: Options) -> Device:
        """What `Device(...)` returns, once the options have been checked."""
        raise NotImplementedError

    def allocate(self, format: Format, texels: np.ndarray | None = None) -> Storage:
        """A texture that holds `texels`. It is freed when the last reference is dropped."""
        raise NotImplementedError

    def run(
        self, program: Program, inputs: Sequence[Storage | None], scalars: Sequence[float]
    ) -> Held:
        """Draw the passes. Returns what each slot holds; those between passes have been dropped."""
        raise NotImplementedError

    def profile(
        self, program: Program, inputs: Sequence[Storage | None], scalars: Sequence[float]
    ) -> dict[int, tuple[Storage, float]]:
        """For each pass that is drawn, by number: what it last wrote, and the seconds it took."""
        raise NotImplementedError

    def download(self, storage: Storage) -> np.ndarray:
        """The texels, as (layers, height, width, lanes). It counts among the `readbacks`."""
        raise NotImplementedError

    def finish(self) -> None:
        """Wait until everything asked of the GPU so far has been drawn."""
        raise NotImplementedError

    def memory(self) -> Usage:
        """What the device holds now."""
        raise NotImplementedError

    def close(self) -> None:
        """Free all that glab made on this device, now. Garbage collection does so otherwise."""
        raise NotImplementedError

    # These four suit a device that has no threads and no OpenGL objects.

    @property
    def compiles(self) -> int:
        """Shaders ever compiled. Unlike `memory`, this must not wait for a draw to end."""
        return self.memory().compiles

    async def download_async(self, storage: Storage) -> np.ndarray:
        return self.download(storage)

    def copy(self, source: Storage, target: Storage) -> None:
        """Draw one texture's texels into another of its size, for `to_texture(out=...)`."""
        raise NoOpenGLError(f"{self} cannot draw into a given texture; leave out `out`")

    def with_opengl(self, function: Callable[..., T], *arguments: object) -> T:
        """For a user's own GL objects: `function(runner, ...)`, where the context is current."""
        raise NoOpenGLError(f"{self} has no OpenGL objects to share; go through a NumPy array")

    def _configure(self, found: Capabilities, options: Options, **traits: Any) -> None:
        """`traits` are any further fields of its `Target`."""
        self.key = weakref.ref(self)
        self.capabilities = can = override(found, options.overrides)
        self.float_bits = _choose_float_bits(can, options.float_bits)
        self.target = Target(
            max_texture_size=can.max_texture_size,
            max_layers=can.max_layers,
            max_targets=can.max_targets,
            float_bits=self.float_bits,
            half_floats=can.float16_render,
            **traits,
        )

    def __enter__(self) -> Device:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        kind = "default" if self is _default else "own context" if self.ctx is None else "adopted"
        return f"<glab.Device {id(self):#x}: {self.renderer}, {kind}{', closed' * self.closed}>"

    def __reduce__(self) -> NoReturn:
        raise GlabTypeError("a Device cannot be pickled or copied; its tensors can")


class NoOpenGLError(DeviceError):
    """The device draws through another API."""


def check_process() -> None:
    """A forked child inherits the driver without its threads, and any GL call there may hang."""
    global _first_process
    _first_process = _first_process or os.getpid()
    if _first_process != os.getpid():
        raise DeviceError(
            "this process was forked from one that already used OpenGL, which does not survive a "
            "fork; start workers with multiprocessing.get_context('spawn'). Tensors can be pickled"
        )


def _choose_float_bits(can: Capabilities, wanted: int | None) -> int:
    if not (can.float32_render or can.float16_render):
        raise DeviceError(
            "this device can draw to neither float32 nor float16 textures, and glab needs one of "
            "them; use another driver, such as Mesa's llvmpipe"
        )
    if wanted is not None and not (can.float32_render if wanted == 32 else can.float16_render):
        raise DeviceError(
            f"this device cannot draw to float{wanted} textures; leave out float_bits"
        )
    if wanted is None and not can.float32_render:
        warnings.warn(
            "this device cannot draw to float32 textures, so floats are stored as float16: about 3 "
            "digits, up to 65504. Pass float_bits=16 to accept that without a warning",
            RuntimeWarning,
            stacklevel=6,
        )
    return wanted or (32 if can.float32_render else 16)


def default_device() -> Device:
    """The device used when none is named. It is made on first use."""
    global _default
    check_process()
    with _lock:
        if _default is None or _default.closed:
            _default = Device()
        return _default


def resolve_device(device: Device | None) -> Device:
    if device is not None and not isinstance(device, Device):
        hint = "; wrap it as glab.Device(ctx)" if hasattr(device, "mglo") else ""
        raise GlabTypeError(f"device must be a glab.Device, not {device!r}{hint}")
    return device or default_device()
