"""`Tensor`: an array in a texture. `handles.py` says how it is changed, and viewed."""

from __future__ import annotations

import asyncio
import itertools
import math
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import lru_cache
from types import ModuleType
from typing import Any, Protocol

import numpy as np

from glab import native
from glab.compiler import Slot, Target, tensor_slot
from glab.compiler.graph import INT32, is_checked
from glab.core import dtypes, narrowing
from glab.core.dtypes import DType
from glab.core.operators import Operand, Operators
from glab.errors import DeviceError, GlabTypeError, GlabValueError, TraceError
from glab.gl import Device, Storage, default_device, format_of, resolve_device
from glab.layout import DENSE, Layout, Placement, check_shape

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12")
_most_read: ContextVar[float] = ContextVar("most_read", default=math.inf)
clock = itertools.count(1)  # orders the making of tensors, the writes to them, and traces


class Link(Protocol):
    """Where the value of a tensor is, once it has been written to, or if it is a view."""

    @property
    def version(self) -> int: ...
    def read(self, handle: Tensor) -> Tensor: ...


class Tensor(Operators):
    """An array that lives in a GPU texture. Make one with `glab.asarray`.

    A method such as `t.mean` takes the same arguments as the function of that name. A tensor can be
    changed in place, but keeps its shape, dtype and layout. Garbage collection frees its texture.
    It is pickled with its layout, and unpickled onto the default device.

    Slicing, iterating, transposing, flipping, `rot90`, splitting, `squeeze` and `expand_dims` give
    views, which write to their base and see later writes to it. `broadcast_to`, `diagonal` and
    `sliding_window_view` give read-only views. `reshape` and `ravel` give a view where NumPy's
    would for a row-major array; every tensor that is not a view counts as row-major, even `a.T *
    2`. Masks, index arrays, `copy`, `flatten` and `astype` give copies. An integer for every axis
    gives a scalar, so `x += 1` on that makes a new one. `glab.shares_memory` tells which you have.

    A view has its own texture, and keeps its base's alive too. To keep only the part, copy it;
    `copy` draws nothing.

    An assignment reads everything before it writes, so its two sides may always overlap. `=` casts
    any value, but `+=` and `out=` refuse to put floats into integers.

    >>> import glab
    >>> t = glab.asarray([[0, 1, 2], [3, 4, 5]], layout="packed")
    >>> (t * 2).texels()[0, 0].tolist()
    [[0, 2, 6, 8], [4, 0, 10, 0]]
    """

    __slots__ = ("__weakref__", "_born", "_device", "_link", "_own", "_slot")

    def __init__(self, slot: Slot, storage: Storage | None, device: Device) -> None:
        if not isinstance(slot, Slot):
            raise GlabTypeError("make a tensor with glab.asarray")
        self._slot, self._own, self._device = slot, storage, device  # empty: no storage
        self._link: Link | None = None
        self._born = next(clock)

    def _now(self) -> Tensor:
        """The tensor whose own value is the one that this has now. To keep it, take a twin."""
        return self if self._link is None else self._link.read(self)

    def _twin(self) -> Tensor:
        """A new tensor with this one's own value."""
        return Tensor(self._slot, self._own, self._device)

    def _forget(self, successor: Tensor) -> None:
        """Let go of the own value, which is stale for good."""
        self._own = None

    @property
    def _storage(self) -> Storage | None:
        value = self if self._link is None else self._link.read(self)
        return self._own if value is self else value._storage

    @property
    def shape(self) -> tuple[int, ...]:
        return self._slot.shape  # type: ignore[return-value]

    @property
    def dtype(self) -> np.dtype:
        return self._slot.dtype

    @property
    def device(self) -> Device:
        return self._device

    @property
    def layout(self) -> Layout:
        """The layout. A built-in one equals its name: `t.layout == "dense"`."""
        return self._slot.layout

    @property
    def placement(self) -> Placement:
        return self._slot.placement

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The bytes of the texture, padding included."""
        return format_of(self._slot).nbytes

    def texels(self) -> np.ndarray:
        """The texture's contents, as `(layers, height, width, lanes)`, with GL's row 0 first."""
        if self._storage is None:
            return np.zeros(self.placement.texel_shape, format_of(self._slot).dtype)
        self._check_readback()
        return self._device.download(self._storage)

    def _check_readback(self) -> None:
        if not may_read(self.size):
            hint = (
                "; a mask's count and the flag of a check are one element, so pass allow=1"
                if self.size == 1
                else "; use glab's functions in place of NumPy's, or fuse the function"
            )
            raise DeviceError(f"shape {self.shape} was read back within glab.no_readback(){hint}")
        if (storage := self._storage) is not None:
            storage.require_fit(self._device.download)

    def numpy(self) -> np.ndarray:
        """The values, copied to a new NumPy array."""
        return self._unpack(self.texels())

    def to_numpy(self) -> np.ndarray:
        """The same as `numpy()`. matplotlib looks for a method of this name."""
        return self.numpy()

    async def numpy_async(self) -> np.ndarray:
        """`numpy()`, leaving the event loop free while the GPU finishes."""
        if self._storage is None:
            return self.numpy()
        self._check_readback()
        texels = await self._device.download_async(self._storage)
        return await asyncio.to_thread(self._unpack, texels)

    def _unpack(self, texels: np.ndarray) -> np.ndarray:
        values = self.placement.unpack(texels)
        return (
            values.view(bool) if self.dtype == bool else values.astype(self.dtype.str, copy=False)
        )

    def tolist(self) -> Any:
        return self.numpy().tolist()

    def item(self) -> Any:
        """The only element, as a Python number."""
        if self.size != 1:
            raise GlabValueError(
                f"a tensor of shape {self.shape} is not one number; index it, or reduce it with "
                "glab.any, glab.all or glab.sum"
            )
        return self.numpy().item()

    def to_device(self, device: Device, /, *, stream: None = None) -> Tensor:
        """The same values and layout on another device, copied through the CPU."""
        if stream is not None:
            raise GlabValueError("devices have no streams; leave out stream=")
        device = resolve_device(device)
        return self if device is self.device else upload(self.numpy(), None, device, self.layout)

    def __array__(self, dtype: DType = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise GlabValueError("a tensor is on the GPU, so NumPy needs a copy; drop copy=False")
        try:
            return np.asarray(self.numpy(), dtype)
        except TraceError as error:
            raise TraceError(f"{error}. For numpy.array or numpy.asarray, use glab's") from None

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version not in (None, *API_VERSIONS):
            raise GlabValueError(f"glab follows Array API {API_VERSIONS[-1]}, not {api_version}")
        return sys.modules["glab"]

    def __dlpack__(
        self, /, *, stream: None = None, max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None, copy: bool | None = None,
    ) -> Any:  # fmt: skip
        if copy is False:
            raise BufferError("a tensor is exported by a copy through the CPU; drop copy=False")
        return self.numpy().__dlpack__(stream=stream, max_version=max_version, dl_device=dl_device)

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0  # the CPU, where the exported copy is

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __index__(self) -> int:
        if self.dtype.kind not in "iu" or self.shape:
            raise GlabTypeError(f"a {self.dtype} tensor of shape {self.shape} is not an integer")
        return int(self)

    def __len__(self) -> int:
        if not self.shape:
            raise GlabTypeError("a tensor of rank 0 has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return (self[i] for i in range(len(self)))

    def __contains__(self, value: Operand) -> bool:
        return bool((self == value).any())

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else str(self)

    def __repr__(self) -> str:
        facts = f"shape={self.shape}, dtype={self.dtype}, layout='{self.layout}'"
        if self.size <= 1 << 22:
            with suppress(DeviceError):  # closed, or its context is not current
                values = np.array2string(self.numpy(), separator=", ", prefix="Tensor(")
                return f"Tensor({values}, {facts})"
        return f"Tensor({facts})"

    def __deepcopy__(self, memo: object = None) -> Tensor:
        return self.copy()

    __copy__ = __deepcopy__

    def __reduce__(self) -> tuple[Any, ...]:
        return unpickle, (1, self.numpy().astype(dtypes.in_numpy(self.dtype)), self.layout)


@contextmanager
def no_readback(allow: int = 0) -> Iterator[None]:
    """Raise `DeviceError` if a tensor is copied to the CPU inside this block.

    `allow` is the number of elements that a copy may still have. glab itself reads one element to
    count a mask, or to check indices or overflow, so `allow=1` lets those through.
    `device.readbacks` counts the copies that do happen.

    >>> import glab
    >>> with no_readback():
    ...     np.fft.fft(glab.ones(3))
    Traceback (most recent call last):
    glab.errors.DeviceError: shape (3,) was read back within glab.no_readback(); use glab's ...
    """
    if not isinstance(allow, int) or allow < 0:
        raise GlabValueError(f"allow is a number of elements, not {allow!r}")
    token = _most_read.set(allow)
    try:
        yield
    finally:
        _most_read.reset(token)


def may_read(elements: int) -> bool:
    """Whether `no_readback` allows it."""
    return elements <= _most_read.get()


def unpickle(version: int, values: np.ndarray, layout: Layout) -> Tensor:
    """Stored pickles name this function: it keeps its name and reads every earlier version."""
    if version != 1:
        raise GlabValueError(
            f"this tensor was pickled in format {version}; upgrade glab to read it"
        )
    return upload(values, None, default_device(), layout)


def slot_for(shape: tuple[int, ...], dtype: np.dtype, layout: Layout, target: Target) -> Slot:
    """Like tensors share one slot, so it serves as a cheap cache key."""
    return _slot_for(shape, dtype, layout, target, is_checked(dtype))


@lru_cache(maxsize=4096)
def _slot_for(
    shape: tuple[int, ...], dtype: np.dtype, layout: Layout, target: Target, checked: bool
) -> Slot:
    slot = tensor_slot("tensor", shape, dtype, layout, target)
    format_of(slot)  # refuses a texture that is too large
    return slot


def upload(obj: object, dtype: DType, device: Device, layout: Layout = DENSE) -> Tensor:
    if isinstance(obj, np.ndarray):
        check_shape(obj.shape)  # before its values are scanned: a broadcast view can be vast
    asked, (array, dtype) = dtype, dtypes.host_array(obj, dtype)
    slot = slot_for(array.shape, dtype, layout, device.target)
    if array.size == 0:
        return Tensor(slot, None, device)
    format = format_of(slot)
    if narrows := narrowing.applies(array, asked, dtype):
        narrowing.check_steps(array)
    overflows: list[object] = []
    with np.errstate(over="call", invalid="ignore", call=lambda *_: overflows.append(_)):
        if dtype.itemsize < format.dtype.itemsize:  # float16 values in a float32 texture
            array = array.astype(dtype)
        texels = slot.placement.pack(array, dtype if dtype.kind == "b" else format.dtype)
    if overflows or (native.IN_BROWSER and _became_infinite(array, texels)):
        if narrows:
            narrowing.check_finite(array)
        warnings.warn(
            f"values beyond ±{float(np.finfo(format.dtype).max):g} overflow {format.dtype} and "
            "were stored as infinity; scale them down first",
            RuntimeWarning,
            stacklevel=3,
        )
    storage = device.allocate(format, texels)
    if dtype == INT32:
        storage.bounds = int(array.min()), int(array.max())
    return Tensor(slot, storage, device)


def _became_infinite(array: np.ndarray, texels: np.ndarray) -> bool:
    """WebAssembly has no floating-point flags, so NumPy reports no overflow there."""
    count = np.count_nonzero(np.isinf(texels))
    return bool(count and count > np.count_nonzero(abs(array) == np.inf))
