"""`to_texture`: a tensor in a new texture, or drawn into one that the application has."""

from __future__ import annotations

import dataclasses
import math
import weakref
from functools import lru_cache
from typing import Any

from glab.compiler import Slot
from glab.compiler.graph import FLOAT32, INT32, UINT8
from glab.core import Tensor, TensorLike, Traced, trace
from glab.core.executable import Executable
from glab.core.methods import method
from glab.core.operation import operation
from glab.errors import GlabTypeError, GlabValueError
from glab.gl import Device, GLTexture, Storage, Texture, resolve_device
from glab.gl.texture import holding, source_of
from glab.layout import Layout, resolve
from glab.ops.creation import full
from glab.ops.elementwise import astype
from glab.ops.manipulation import concat

_PIXELS = Layout("h w c -> y=h x=w lane=c")


@method
def to_texture(
    x: Tensor,
    layout: Layout | str = "dense",
    *,
    normalized: bool = False,
    flip_y: bool = False,
    out: Any = None,
) -> Texture:
    """Copies the tensor into a texture, and returns that texture.

    layout: This is any layout, or "picture", which puts each pixel of a `(height, width)` or
        `(height, width, 1 to 4)` tensor in one RGBA texel. In a picture, grey is repeated, and a
        missing alpha is opaque.
    normalized: This stores floats in 0..1 as bytes.
    flip_y: This reverses the rows of a picture.
    out: This is a `glab.Texture` or a moderngl texture of the right size to write into. The values
        are converted to its format. Without it, you get a new `glab.Texture`, which you own.

    >>> import glab
    >>> glab.asarray([[0.5]]).to_texture("picture").read().tolist()
    [[[[0.5, 0.5, 0.5, 1.0]]]]
    """
    if x.size == 0:
        raise GlabValueError(f"a tensor of shape {x.shape} is empty, and GL has no empty textures")
    if isinstance(x, Traced):
        x = x.computed()
    if x._storage is not None:
        x._storage.require_fit(x.device.download)
    target = None if out is None else _target(out, x.device)
    if target is not None and target.format.code in ("f1", "nu1"):
        normalized = True
    lanes = None
    if layout == "picture":
        if x.ndim < 2 or x.shape[2:] not in ((), (1,), (2,), (3,), (4,)):
            raise GlabValueError(f"a picture is (height, width[, 1 to 4]), not {x.shape}")
        lanes = (1, 4, 3, 4)[math.prod(x.shape[2:]) - 1]
        x, layout = _as_rgba(x, bool(flip_y), layout=_PIXELS), _PIXELS
    elif flip_y:
        raise GlabValueError("flip_y is for the layout 'picture'; any other sets its own row order")
    if target is not None:
        _write(x, resolve(layout), lanes, target, normalized)
        return out  # type: ignore[no-any-return]
    if normalized:
        copy = _normalizer(x.device.key, x._slot, resolve(layout))(x.device, [x._storage], [])
    else:
        copy = x if lanes else x.to_layout(layout)
    if copy._storage is not None:  # its owner may draw into it
        copy._storage.bounds = None
    return holding(copy._storage, x.device)


@operation
def _as_rgba(x: TensorLike, flip_y: bool, layout: Layout | None = None) -> Tensor:
    """Grey is repeated, and a missing alpha is opaque."""
    x = x.reshape(*x.shape[:2], -1)[:: -1 if flip_y else 1]
    colour = x[..., :3] if x.shape[2] > 2 else concat([x[..., :1]] * 3, axis=2)
    opaque = full((*x.shape[:2], 1), 255 if x.dtype == UINT8 else 1, dtype=x.dtype)
    return concat([colour, opaque if x.shape[2] % 2 else x[..., -1:]], axis=2)


@lru_cache(maxsize=64)
def _normalizer(device: weakref.ref[Device], slot: Slot, layout: Layout) -> Executable:
    def normalized(x: Tensor) -> Tensor:
        values = astype(x, FLOAT32)
        return (values / 255 if x.dtype == UINT8 else values).to_layout(layout)

    owner = resolve_device(device())
    target = dataclasses.replace(owner.target, float_bits=8)
    return Executable(*trace(normalized, [("source", slot)], owner, target=target))


def _target(out: Texture | GLTexture, device: Device) -> Storage:
    storage, owner = source_of(out)
    if owner is not device and (device.ctx is None or owner.ctx is not device.ctx):
        raise GlabValueError(
            f"the tensor is on {device} and the texture on {owner}; move the tensor with "
            "t.to_device(glab.Device(ctx))"
        )
    if (isinstance(out, Texture) and out.read_only) or getattr(out, "depth", False):
        raise GlabValueError("out is read-only or a depth texture; pass one that can be drawn to")
    return storage


def _write(x: Tensor, layout: Layout, lanes: int | None, target: Storage, normalized: bool) -> None:
    format = target.format
    if format.code[0] in "iu":
        if x.dtype.kind == "f" or normalized:
            raise GlabTypeError(f"out holds integers, not {x.dtype}; convert with glab.astype")
        copy = astype(x, INT32).to_layout(layout)
    elif normalized:
        copy = _normalizer(x.device.key, x._slot, layout)(x.device, [x._storage], [])
    else:
        copy = x if lanes and x.dtype == FLOAT32 else astype(x, FLOAT32).to_layout(layout)
    source = copy._storage
    assert source is not None
    needed = (*source.format[:3], lanes or copy.placement.lanes)
    if needed[:3] != format[:3] or needed[3] > format.lanes:
        hint = "" if lanes else "; for one pixel to a texel, use to_texture('picture', out=...)"
        raise GlabValueError(
            f"the tensor needs (layers, height, width, lanes) = {needed}, and out is "
            f"{tuple(format[:4])}{hint}"
        )
    x.device.copy(source, target)
