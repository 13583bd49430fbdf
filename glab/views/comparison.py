"""One tensor in several layouts, and the texels that an access touches in each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from glab.core import Tensor
from glab.errors import LayoutError
from glab.layout import Layout, place
from glab.layout.placement import fits
from glab.ops import asarray
from glab.views.readback import Readback, tensor_or_shape

ACCESSES = ("element", "row", "column", "window", "channels")


def reaches(shape: Sequence[int], channels_last: bool) -> dict[str, list[int]]:
    """For each access, how far it goes along each axis to either side of an element.

    >>> reaches((4, 6, 3), True)["row"], reaches((4, 6), True)["window"]
    ([0, 6, 0], [1, 1])
    """
    y, x, c = (-3, -2, -1) if channels_last and len(shape) >= 3 else (-2, -1, -3)
    whole = max(shape, default=0)
    along = [{}, {x: whole}, {y: whole}, {x: 1, y: 1}, {c: whole}]
    return {
        access: [min(axes.get(k - len(shape), 0), n) for k, n in enumerate(shape)]
        for access, axes in zip(ACCESSES, along, strict=True)
    }


def accessed(shape: Sequence[int], index: Sequence[int], reach: Sequence[int]) -> np.ndarray:
    """The offsets of the elements within `reach` of `index`."""
    offsets = np.zeros(1, np.int64)
    for n, i, r in zip(shape, index, reach, strict=True):
        offsets = np.add.outer(offsets * n, np.arange(max(i - r, 0), min(i + r + 1, n))).ravel()
    return offsets


def renumbered(like: Tensor, shape: tuple[int, ...]) -> Tensor:
    """0, 1, 2, ... in the dtype of `like`, starting again where that can count no further.

    >>> renumbered(asarray([True]), (3,)).tolist()
    [False, True, False]
    """
    numbers = tensor_or_shape(shape).numpy()
    if period := {"bool": 2, "uint8": 1 << 8, "float16": 1 << 11}.get(like.dtype.name):
        numbers = numbers % period
    return asarray(numbers.astype(like.dtype), device=like.device)


@dataclass(frozen=True, eq=False)
class ComparedLayouts:
    own: Readback  # the tensor as it was given
    readbacks: dict[str, Readback | str]  # for each layout, its readback or why it has none

    @classmethod
    def of(
        cls, tensor: Tensor, layouts: dict[str, Layout], limit: int, channels_last: bool
    ) -> ComparedLayouts:
        own = replace(Readback.of(tensor), channels_last=channels_last, aspect=1.8)
        values, most = tensor.numpy(), tensor.device.capabilities

        def stored(layout: Layout) -> Readback | str:
            try:
                placement = place(
                    tensor.shape, layout, limit, max_layers=most.max_layers, overlap=True
                )
                if placement.overlaps:
                    shown = Readback.of(tensor, layout)
                    return replace(shown, channels_last=channels_last, aspect=own.aspect)
                # An upload compiles nothing, so the sliders stay quick.
                texels = Readback.of(asarray(values, device=tensor.device, layout=layout)).texels
            except LayoutError as error:
                too_low = limit < most.max_texture_size and fits(
                    tensor.shape, layout, most.max_texture_size, most.max_layers
                )
                return f"{error}{', or raise the size limit' * too_low}"
            if texels.shape != placement.texel_shape:  # as a device with this limit would have it
                texels = placement.pack(values, texels.dtype)
            return replace(own, placement=placement, texels=texels)

        return cls(own, {name: stored(layout) for name, layout in layouts.items()})

    def touched(self, elements: np.ndarray) -> dict[str, int]:
        """How many texels hold those elements, in each layout that fits."""
        return {
            name: len(np.unique(readback.texel_offsets(elements) // readback.placement.lanes))
            for name, readback in self.readbacks.items()
            if isinstance(readback, Readback)
        }
