"""Tensors and images as RGBA pixels, and as a texture for pythreejs."""

from __future__ import annotations

import os

import numpy as np
import pythreejs
import traitlets

from glab.errors import GlabTypeError, GlabValueError
from glab.io.images import as_shown, is_pil_image
from glab.views.readback import Drawable
from glab.widgets.live import checked_side

_LANES = {1: [0, 0, 0, 1], 2: [0, 0, 0, 1], 3: [0, 1, 2, 3], 4: [0, 1, 2, 3]}


def rgba(image: Drawable, linear: bool = False) -> np.ndarray:
    """`(height, width, 4)`, as uint8 if it was, or else float32. Grey is repeated.

    A file is converted to sRGB, unless the user has said that its numbers are `linear` light.
    """
    if isinstance(image, str | os.PathLike | bytes) or is_pil_image(image):
        image = as_shown(image, linear)
    array = np.asarray(image)
    if array.dtype.kind not in "biuf":
        raise GlabTypeError(f"an image holds real numbers, not {array.dtype}")
    if array.ndim not in (2, 3) or array.shape[2:] not in ((), (1,), (2,), (3,), (4,)):
        raise GlabValueError(
            f"an image is (height, width), or that with 1 to 4 channels; not {array.shape}"
        )
    for name, side in zip(("height", "width"), array.shape, strict=False):
        checked_side(f"an image's {name}", side)
    is_bytes = array.dtype == np.uint8
    if array.dtype.kind in "iu" and not is_bytes and array.max() > 1:
        raise GlabTypeError(
            f"the range of an {array.dtype} image is unclear; use uint8, or floats in 0..1"
        )
    array = np.atleast_3d(array if is_bytes else array.astype(np.float32))
    opaque = np.full_like(array[..., :1], 255 if is_bytes else 1)
    return np.concatenate([array, opaque], axis=2).take(_LANES[array.shape[2]], axis=2)


def as_floats(pixels: np.ndarray) -> np.ndarray:
    return pixels / np.float32(255) if pixels.dtype == np.uint8 else pixels


class TensorTexture(pythreejs.DataTexture):  # type: ignore[misc]
    """A tensor as a pythreejs texture, upright on a mesh. Set `tensor` to update it.

    Values are as for `Picture`, and are kept as float32. A new tensor must have the same shape.
    Options go to `pythreejs.DataTexture`.

    >>> texture = TensorTexture(np.eye(8))
    >>> material = pythreejs.MeshBasicMaterial(map=texture)
    >>> texture.tensor = 1 - np.eye(8)
    """

    tensor = traitlets.Any()
    data: np.ndarray

    def __init__(self, tensor: Drawable, **options: object) -> None:
        super().__init__(_texels(tensor), "RGBAFormat", "FloatType", **options)
        self.tensor = tensor

    @traitlets.validate("tensor")
    def _upload(self, proposal: traitlets.Bunch) -> object:
        texels = _texels(proposal.value)
        if texels.shape != self.data.shape:
            raise GlabValueError(
                f"pythreejs cannot resize a texture from {self.data.shape[:2]} to "
                f"{texels.shape[:2]}; make a new TensorTexture"
            )
        if not np.array_equal(texels, self.data):
            self.data = texels
        return proposal.value


def _texels(image: Drawable) -> np.ndarray:
    return np.ascontiguousarray(as_floats(rgba(image))[::-1])
