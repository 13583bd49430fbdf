"""What there is to draw of a tensor: read from the GPU once, then safe to share among threads."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from glab.array import Tensor, asarray
from glab.errors import GlabTypeError, GlabValueError
from glab.gl import default_device
from glab.layout import Layout, Placement, expr, mapping
from glab.layout.placement import mapping_of
from glab.plot.colours import Spread
from glab.plot.grid import Grid, tensor_grid, texture_grid

LANE_LETTERS = "RGBA"


@dataclass(frozen=True, eq=False)
class Sheet:
    """A flat array and its arrangement on the plane."""

    values: np.ndarray
    grid: Grid

    def crossing(self, cols: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The values where columns cross rows. Those at a hole in the grid mean nothing."""
        return np.asarray(self.values.take(rows[:, None] + cols, mode="clip"))


@dataclass(frozen=True, eq=False)
class Scene:
    """A tensor's elements beside the texels that the GPU holds for them in one layout."""

    placement: Placement
    dtype: np.dtype[Any]
    nbytes: int
    spread: Spread
    sheets: dict[str, Sheet]  # "tensor" and "texture", or neither for an empty tensor

    @classmethod
    def of(cls, tensor: Tensor, layout: Layout | str | None = None) -> Scene:
        stored = tensor if layout is None else tensor.to_layout(layout)
        values = tensor.numpy()
        sheets = {}
        if values.size:
            sheets["tensor"] = Sheet(values.reshape(-1), tensor_grid(values.shape))
            sheets["texture"] = Sheet(stored.texels().reshape(-1), texture_grid(stored.placement))
        return cls(stored.placement, values.dtype, stored.nbytes, Spread.of(values), sheets)

    def texel_offsets(self, elements: np.ndarray) -> np.ndarray:
        """From offsets in the tensor to offsets in its texels."""
        shape = self.placement.shape
        index = np.unravel_index(elements, shape) if shape else ()
        x, y, layer, lane = self.placement.locate_all(*index)
        offsets = np.ravel_multi_index((layer, y, x, lane), self.placement.texel_shape)
        return np.broadcast_to(offsets, elements.shape)

    def element_offsets(self, texels: np.ndarray) -> np.ndarray:
        """From offsets in the texels to offsets in the tensor, with -1 for padding."""
        layer, y, x, lane = np.unravel_index(texels, self.placement.texel_shape)
        known = {"x": x, "y": y, "layer": layer, "lane": lane}
        steps = mapping_of(self.placement)
        index, valid = mapping.index_at(steps, steps.location)
        offsets = expr.evaluate(expr.ravel(index, self.placement.shape), known)
        return np.broadcast_to(np.where(expr.evaluate(valid, known), offsets, -1), texels.shape)

    @property
    def size(self) -> int:
        return math.prod(self.placement.shape)


def drawable(obj: Any) -> Tensor:
    """`obj` as a tensor on the default device, which any thread may read at any later time."""
    return obj.to_device(default_device()) if isinstance(obj, Tensor) else asarray(obj)


def lane_letters(lanes: object) -> str:
    """
    >>> lane_letters("ar")
    'RA'
    """
    if not isinstance(lanes, str):
        raise GlabTypeError(f"lanes is a string of letters, such as 'RG', not {lanes!r}")
    if unknown := sorted(set(lanes.upper()) - set(LANE_LETTERS)):
        raise GlabValueError(f"lanes are named R, G, B and A, not {', '.join(map(repr, unknown))}")
    return "".join(letter for letter in LANE_LETTERS if letter in lanes.upper())


def checked_index(placement: Placement, index: Sequence[int] | int) -> tuple[int, ...]:
    """`index` as a tuple without negative parts; an error if it names no element."""
    found = placement.index_at(*placement.locate(index))
    assert found is not None
    return found
