"""Tensors from textures, with no trip through the CPU."""

from __future__ import annotations

import dataclasses
import math
import weakref
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

import numpy as np

from glab.compiler import Slot, graph
from glab.compiler.graph import FLOAT32, INT32, UINT8, Node
from glab.core import DType, Tensor, Traced, dtypes, node_of, trace
from glab.core.executable import Executable
from glab.core.recording import active
from glab.core.replay import Replay
from glab.errors import GlabOverflowError, GlabTypeError, GlabValueError, ReleasedError, TraceError
from glab.gl import Device, Format, resolve_device
from glab.gl.opengl import foreign, raw
from glab.gl.texture import source_of
from glab.layout import Layout, check_shape, integers, map_shape, resolve
from glab.ops.checks import require_within
from glab.ops.elementwise import astype, clip, floor
from glab.symbolic import Index, Shape, expr

_ROWS = {False: Layout("t c -> texel=t lane=c"), True: Layout("n t c -> layer=n texel=t lane=c")}


def parse_channels(channels: object, available: str) -> tuple[int, ...]:
    """The positions in `available` of the letters in `channels`."""
    if not isinstance(channels, str):
        raise GlabTypeError(f"channels is a string such as 'RGB', not {channels!r}")
    if not channels:
        raise GlabValueError(f"channels is empty; name some of {available}, or leave it out")
    for k, letter in enumerate(channels):
        if letter not in "RGBArgba":
            raise GlabValueError(f"{letter!r} in {channels!r} is not a channel; use R, G, B and A")
        if letter.upper() in channels[:k].upper():
            raise GlabValueError(f"channel {letter!r} is repeated in {channels!r}; name it once")
        if letter.upper() not in available:
            raise GlabValueError(f"there is no channel {letter!r}; the source has only {available}")
    return tuple(available.index(letter) for letter in channels.upper())


def from_texture(
    texture: Any,
    channels: str | None = None,
    shape: Sequence[int] | None = None,
    dtype: DType = None,
    flip_y: bool = False,
    *,
    layout: Layout | str | None = None,
) -> Tensor:
    """Copies a moderngl 2-D, array or 3-D texture, or a `glab.Texture`, into a tensor.

    The copy is made on the GPU, and the tensor is on the texture's device. Its values are those
    that a shader sees, so the texture's swizzle and sRGB decoding apply.

    channels: Each texel gives these channels, in this order, such as "BGR". By default it gives all
        that the texture has.
    shape: The default is `(height, width * len(channels))`, with the layers first if there are any.
        A smaller shape takes the first values, and one size may be -1 to take them all.
    dtype: Normalised bytes read as 0..1, unless this is uint8. Floats become integers by
        `floor(x + 0.5)`. Integer textures are read exactly, and raise `OverflowError` if a value
        does not fit.
    flip_y: Rows are read in GL's order, and this reverses them.
    layout: Give this if the texture already holds a tensor of `shape` in a layout, such as "dhwc4".

    >>> import glab
    >>> texture = glab.Texture((2, 2), data=np.arange(16, dtype="float32"))
    >>> from_texture(texture, "BR", dtype="int32").tolist()
    [[2, 0, 6, 4], [10, 8, 14, 12]]
    """
    if (recording := active()) and recording.fused and not isinstance(recording, Replay):
        raise TraceError(
            "a frozen function would show this frame of the texture for ever; call from_texture "
            "before it, and pass the tensor"
        )
    if type(texture).__name__ == "Texture3D":
        with _as_array(texture) as layers:
            return from_texture(layers, channels, shape, dtype, flip_y, layout=layout)
    storage, device = source_of(texture)
    format = storage.format
    available = "RGBA"[: format.lanes]
    lanes = parse_channels(available if channels is None else channels, available)
    if layout is not None and (shape is None or channels is not None or flip_y):
        raise GlabValueError("layout= needs shape=, and decides the channels and row order itself")
    if shape is None:
        shape = (format.layers,) * format.layered + (format.height, format.width * len(lanes))
    held = math.prod(format[:3]) * len(lanes)
    shape = filled(integers(shape, "a shape"), None if layout else held)
    if math.prod(shape) > held:
        raise GlabValueError(
            f"shape {shape} needs {math.prod(shape)} values, and the texture holds {held} in "
            f"{len(lanes)} channel(s); use a smaller shape"
            + " or more channels"
            * (len(lanes) < format.lanes)
        )
    check_shape(shape)
    wanted = None if dtype is None else dtypes.requested(dtype)
    held_as = None if layout is None else resolve(layout)
    program = _importer(device.key, format, lanes, shape, wanted, bool(flip_y), held_as)
    result: Tensor = program(device, [storage], [])
    return result


def filled(shape: tuple[int, ...], count: int | None) -> tuple[int, ...]:
    """`shape`, with its -1 made to take all `count` values. Padding leaves the count unknown."""
    known = [n for n in shape if n != -1]
    if any(n < 0 for n in known) or len(shape) > len(known) + 1:
        raise GlabValueError(f"shape {shape} has a negative size; only one may be -1")
    if len(known) == len(shape):
        return shape
    if count is None:
        raise GlabValueError(f"a layout may pad, so the -1 in {shape} is unknown; give every size")
    if 0 in known or count % math.prod(known):
        raise GlabValueError(
            f"the {count:,} values read do not fill shape {shape} evenly; give every size, to "
            "take only the first of them"
        )
    return tuple(count // math.prod(known) if n == -1 else n for n in shape)


@contextmanager
def _as_array(volume: Any) -> Iterator[Any]:
    """A moderngl 3-D texture as a texture array, copied on the GPU through a pixel buffer."""
    ctx, device = volume.ctx, Device(volume.ctx)
    if foreign.is_released(volume):
        raise ReleasedError("this texture was released; read it before calling release()")
    width, height, depth = volume.size
    format = Format(depth, height, width, volume.components, volume.dtype, True).checked()
    if depth > device.capabilities.max_layers:
        raise GlabValueError(
            f"the texture is {depth} deep, and this device has {device.capabilities.max_layers} "
            "layers; copy it in parts"
        )

    def copy(runner: Any, made: ExitStack) -> Any:
        buffer = ctx.buffer(reserve=format.nbytes)
        made.callback(device.with_opengl, lambda _: raw.release(buffer))
        layers = ctx.texture_array(volume.size, volume.components, dtype=volume.dtype)
        made.callback(device.with_opengl, lambda _: raw.release(layers))
        runner.barrier()
        volume.read_into(buffer)
        layers.write(buffer)
        runner.gl.check("copying a 3-D texture")
        return layers

    with ExitStack() as made:
        yield device.with_opengl(copy, made)


@lru_cache(maxsize=256)
def _importer(
    device: weakref.ref[Device],
    format: Format,
    lanes: tuple[int, ...],
    shape: tuple[int, ...],
    dtype: np.dtype | None,
    flip_y: bool,
    layout: Layout | None,
) -> Executable:
    def imported(texels: Traced) -> Tensor:
        values = texels if layout else Traced(_subset(texels.node, format, lanes, shape, flip_y))
        return _converted(values, format, dtype).to_layout(layout or "dense")

    every = (format.layers,) * format.layered + (format.height * format.width, format.lanes)
    slot = _slot(format, shape, layout) if layout else _slot(format, every, _ROWS[format.layered])
    return Executable(*trace(imported, [("source", slot)], resolve_device(device())))


def _slot(format: Format, shape: tuple[int, ...], layout: Layout) -> Slot:
    """The texture as a tensor. A sequence of texels wraps at the texture's own width."""

    def wrap(count: Index) -> tuple[Index, Index]:
        return max(int(expr.ceil_divide(count, format.width)), format.height), format.width

    m = map_shape(layout, shape, wrap)
    width, height, layers, lanes = map(int, m.extents)
    lacks_lanes = lanes > format.lanes and layout not in _ROWS.values()
    if (layers, height, width) != format[:3] or lacks_lanes:
        raise GlabValueError(
            f"shape {shape} in the layout '{layout}' is (layers, height, width, lanes) = "
            f"{(layers, height, width, lanes)}, and the texture is {tuple(format[:4])}"
        )
    code = "f4" if format.code[0] == "n" else format.code  # normalised integers read as floats
    m = dataclasses.replace(m, layered=format.layered)
    return Slot("source", shape, FLOAT32 if code[0] == "f" else INT32, code, layout, m)


def _subset(
    source: Node, format: Format, lanes: tuple[int, ...], shape: Shape, flip_y: bool
) -> Node:
    def index(*i: Index) -> list[Index]:
        offset = expr.ravel(i, shape)
        texel, k = offset // len(lanes), offset % len(lanes)
        layer, y, x = expr.unravel(texel, format[:3])
        row = format.height - 1 - y if flip_y else y
        steps = set(np.diff(lanes).tolist()) or {0}
        if len(steps) == 1:
            lane = lanes[0] + k * steps.pop()
        else:
            lane = sum(expr.equal(k, position) * lane for position, lane in enumerate(lanes))
        return [*[layer] * format.layered, row * format.width + x, lane]

    return graph.view(source, shape, index)


def _converted(values: Tensor, format: Format, dtype: np.dtype | None) -> Tensor:
    as_bytes = format.code in ("f1", "nu1")
    if dtype is None:
        dtype = UINT8 if format.code == "u1" else values.dtype
    if format.code == "u4" and dtype.kind == "f":  # in two exact halves, so that it rounds once
        values = ((values >> 16) & 0xFFFF) * 65536.0 + (values & 0xFFFF)
    elif values.dtype == INT32 and dtype.kind in "iu" and not np.can_cast(format.dtype, dtype):
        error = f"the texture holds a value that does not fit {dtype}; use dtype=float32"
        require_within(node_of(values), 0, np.iinfo(dtype).max, lambda: GlabOverflowError(error))
    if values.dtype == FLOAT32 and dtype.kind in "iu":  # rounded as tfjs does, halves upwards
        values = values * 255 if as_bytes and dtype == UINT8 else values
        values = floor(values) + (values - floor(values) >= 0.5)
        values = clip(values, 0, 255) if dtype == UINT8 else values
    return astype(values, dtype)
