"""Shader storage buffers as TFLite's GL delegate uses them: converters, and tensors in and out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from glab.compiler import Slot
from glab.compiler.graph import FLOAT32, INT32
from glab.core import DType, Tensor, dtypes
from glab.core.methods import method
from glab.core.tensor import slot_for
from glab.errors import DeviceError, GlabError, GlabTypeError, GlabValueError
from glab.gl import Device, GLBuffer, resolve_device
from glab.gl.opengl import buffers, foreign
from glab.layout import DENSE, NAMED, Layout, check_shape, integers, map_shape, resolve

__all__ = ["can_convert_buffer", "convert_buffer", "from_buffer"]

Shape = tuple[int, ...]
_LAYOUTS = {"bhwc": NAMED["unpacked"], **NAMED}


def convert_buffer(
    src: Any,
    dst: Any,
    shape: Sequence[int],
    src_layout: Layout | str,
    dst_layout: Layout | str,
    *,
    dtype: DType = "float32",
    device: Device | None = None,
) -> None:
    """Writes the tensor of `shape` that `src` holds into `dst`, in another layout.

    src, dst: Each is a moderngl buffer or a NumPy array, of exactly the size that its layout needs.
        They must not be the same, and neither may be larger than the device's
        `capabilities.max_buffer_bytes`.
    src_layout, dst_layout: Each is "bhwc", which means row-major, or any other layout, such as
        "dhwc4". Any batch size and number of channels works.
    dtype: This is float32 or int32.
    device: By default the work is done in the buffers' own context.

    If the layouts differ, a compute shader rearranges the values and writes zeros as padding. If
    they agree, this is a plain copy, which also works without compute shaders. All the arguments
    are checked before anything is written.

    >>> slices = np.empty((2, 2, 4), "float32")
    >>> convert_buffer(np.arange(10, dtype="float32"), slices, (1, 1, 2, 5), "bhwc", "dhwc4")
    >>> slices.astype(int).tolist()
    [[[0, 1, 2, 3], [5, 6, 7, 8]], [[4, 0, 0, 0], [9, 0, 0, 0]]]
    """
    _plan(src, dst, shape, src_layout, dst_layout, dtype, device)()


def can_convert_buffer(
    src: Any,
    dst: Any,
    shape: Sequence[int],
    src_layout: Layout | str,
    dst_layout: Layout | str,
    *,
    dtype: DType = "float32",
    device: Device | None = None,
) -> bool:
    """Whether `convert_buffer` accepts these arguments. Nothing is written.

    >>> values = np.zeros(4, "float32")
    >>> can_convert_buffer(values, values, (1, 1, 1, 4), "bhwc", "dhwc4")  # in place
    False
    """
    try:
        _plan(src, dst, shape, src_layout, dst_layout, dtype, device)
    except GlabError:
        return False
    return True


def from_buffer(
    buffer: GLBuffer, shape: Sequence[int], layout: Layout | str = "bhwc", dtype: DType = "float32"
) -> Tensor:
    """A dense tensor copied on the GPU from a moderngl buffer that holds `shape` in `layout`.

    >>> import glab, moderngl
    >>> ctx = moderngl.create_context(standalone=True, backend="egl")
    >>> ssbo = ctx.buffer(np.array([1, 2, 3, 0, 4, 5, 6, 0], "float32"))
    >>> from_buffer(ssbo, (1, 1, 2, 3), "dhwc4").tolist()
    [[[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]]]
    >>> ctx.release()
    """
    device, shape = Device(buffers.context_of(buffer, "buffer")), _shape(shape)
    slot = slot_for(shape, _word(dtype), DENSE, device.target)
    slots = _buffer_slot(shape, layout, slot.dtype), slot
    buffers.check_conversion(device.capabilities, *slots)
    _check_size("buffer", _size_of(device, buffer), shape, layout)
    storage = _convert(device, buffer, None, slots) if slots[0].texels else None
    return Tensor(slot, storage, device)


@method
def to_buffer(x: Tensor, layout: Layout | str = "bhwc", *, out: GLBuffer | None = None) -> GLBuffer:
    """A copy in a moderngl buffer, `out` or a new one that you own, made on the GPU."""
    device = x.device
    if device.ctx is None or (out is not None and buffers.context_of(out, "out") is not device.ctx):
        raise DeviceError(
            "the tensor is not in your buffers' context; move it with t.to_device(glab.Device(ctx))"
        )
    if x.size == 0:
        raise GlabValueError(f"a tensor of shape {x.shape} is empty, and GL has no empty buffers")
    slots = x._slot, _buffer_slot(x.shape, layout, _word(x.dtype))
    buffers.check_conversion(device.capabilities, *slots)
    if out is not None:
        _check_size("out", _size_of(device, out), x.shape, layout)
    if x._storage is not None:
        x._storage.require_fit(device.download)
    buffer: GLBuffer = _convert(device, x._storage, out, slots)
    return buffer


def _plan(
    src: Any,
    dst: Any,
    given_shape: Sequence[int],
    src_layout: Layout | str,
    dst_layout: Layout | str,
    dtype: DType,
    given_device: Device | None,
) -> Callable[[], None]:
    """Check everything, and return the function that writes."""
    shape, word, device = _shape(given_shape), _word(dtype), _device(src, dst, given_device)
    agree = _layout(src_layout) == _layout(dst_layout)
    slots = _buffer_slot(shape, src_layout), _buffer_slot(shape, dst_layout)
    arrays = [isinstance(end, np.ndarray) for end in (src, dst)]
    in_place = np.shares_memory(src, dst) if all(arrays) else not any(arrays) and src.glo == dst.glo
    if not agree:
        if in_place:
            raise GlabValueError(
                f"'{src_layout}' cannot become '{dst_layout}' in place; give dst its own memory"
            )
        buffers.check_conversion(device.capabilities, *slots)
    for role, end, layout in (("src", src, src_layout), ("dst", dst, dst_layout)):
        if isinstance(end, np.ndarray):
            _check_array(role, end, shape, layout, word)
        else:
            _check_size(role, _size_of(device, end), shape, layout)

    def write() -> None:
        source = np.ascontiguousarray(src) if arrays[0] else src
        destination = np.empty(dst.shape, word) if arrays[1] else dst
        if agree:
            device.with_opengl(buffers.copy, source, destination)
        else:
            _convert(device, source, destination, slots)
        if arrays[1]:  # it may be strided, and must not be left half written
            dst[...] = destination

    unchanged = 0 in shape or (in_place and not any(arrays))
    return (lambda: None) if unchanged else write


def _size_of(device: Device, buffer: GLBuffer) -> int:
    return device.with_opengl(foreign.buffer_size, buffer.glo)


def _convert(device: Device, source: Any, destination: Any, slots: tuple[Slot, Slot]) -> Any:
    return device.with_opengl(buffers.convert, source, destination, slots, device.capabilities)


def _device(src: Any, dst: Any, device: Device | None) -> Device:
    contexts = [
        buffers.context_of(end, role, "a moderngl.Buffer or a NumPy array")
        for role, end in (("src", src), ("dst", dst))
        if not isinstance(end, np.ndarray)
    ]
    device = Device(contexts[0]) if contexts and device is None else resolve_device(device)
    if any(ctx is not device.ctx for ctx in contexts):
        raise GlabValueError(
            "the buffers and the device must be of one GL context; go through a NumPy array"
        )
    return device


def _shape(shape: Sequence[int]) -> Shape:
    sizes = integers(shape, "a shape")
    check_shape(sizes)
    return sizes


def _word(dtype: DType) -> np.dtype:
    word = dtypes.narrow(dtype)
    if word not in (FLOAT32, INT32) or word != dtype:
        raise GlabTypeError(
            f"buffers hold float32 or int32, not {np.dtype(dtype)}; convert the values with astype"
        )
    return word


def _layout(layout: Layout | str) -> Layout:
    return resolve(layout, _LAYOUTS)


def _buffer_slot(shape: Shape, layout: Layout | str, dtype: np.dtype = INT32) -> Slot:
    """A buffer has no rows, so a sequence of texels is not wrapped. Its values move as bits."""
    mapping = map_shape(_layout(layout), shape, lambda count: (1, count))
    return Slot("source", shape, dtype, "i4", _layout(layout), mapping, buffer=True)


def _check_size(role: str, nbytes: int, shape: Shape, layout: Layout | str) -> None:
    needed = _buffer_slot(shape, layout).nbytes
    if nbytes != needed:
        raise GlabValueError(
            f"{role} has {nbytes} bytes, and shape {shape} in the layout '{layout}' takes {needed}"
        )


def _check_array(
    role: str, array: np.ndarray, shape: Shape, layout: Layout | str, dtype: np.dtype
) -> None:
    if array.dtype != dtype:
        way_out = "pass dtype='int32'" if array.dtype == INT32 else f"use a {dtype} array"
        raise GlabTypeError(f"{role} is {array.dtype}, and the conversion is of {dtype}; {way_out}")
    _check_size(role, array.nbytes, shape, layout)
    if layout == "bhwc" and array.ndim == len(shape) and array.shape != shape:
        raise GlabValueError(
            f"{role} has shape {array.shape}, not {shape}; transpose it, or pass it flat"
        )
    if role == "dst" and not array.flags.writeable:
        raise GlabValueError("dst is a read-only array; pass one that can be written")
