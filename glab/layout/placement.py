"""`place` and `Placement`: a layout applied to one shape."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from glab.errors import GlabIndexError, GlabTypeError, GlabValueError, LayoutError, TooLargeError
from glab.layout import explain
from glab.layout.functions import blocks
from glab.layout.layout import Layout, map_shape, resolve, texture_size, with_narrow
from glab.layout.mapping import COORDINATES, TexelMapping, index_at, locate
from glab.layout.wrapping import Narrow
from glab.symbolic import Index, expr

MAX_RANK = 16
MAX_VALUES = 1 << 30  # what a 16384 x 16384 RGBA texture holds; offsets then fit a GLSL int


class Location(NamedTuple):
    """Where an element is stored. Lanes 0 to 3 are R, G, B and A."""

    x: int
    y: int
    layer: int
    lane: int


@dataclass(frozen=True)
class Placement:
    """Where each element of one shape lies in one layout's texture. `glab.place` makes one.

    shape, layout: These are what it was made from.
    layers, height, width, lanes: These give the size of the texture. Row 0 is GL's row 0.
    """

    shape: tuple[int, ...]
    layout: Layout
    layers: int
    height: int
    width: int
    lanes: int
    mapping: TexelMapping = field(compare=False, repr=False)

    @property
    def texel_shape(self) -> tuple[int, int, int, int]:
        """The shape of the texture as an array, `(layers, height, width, lanes)`."""
        return self.layers, self.height, self.width, self.lanes

    @property
    def padding(self) -> float:
        """The fraction of the texture's lanes that hold no element."""
        capacity = math.prod(self.texel_shape)
        held = np.count_nonzero(self.owners >= 0) if self.overlaps else math.prod(self.shape)
        return 1 - int(held) / capacity if capacity else 0.0

    @property
    def overlaps(self) -> bool:
        """Whether some elements share a lane, which only `place(..., overlap=True)` allows."""
        return self.mapping.overlaps

    @cached_property
    def owners(self) -> np.ndarray:
        """For each lane in memory, the row-major number of its first element, or -1 if none."""
        owners = np.full(math.prod(self.texel_shape), -1)
        offsets = self.unpack(np.arange(owners.size)).ravel()
        held, first = np.unique(offsets, return_index=True)
        owners[held] = first
        return owners

    def locate(self, index: Sequence[int] | int) -> Location:
        """Where the element at `index` is stored.

        >>> place((2, 3, 5), "packed").locate((0, 1, 3))
        Location(x=1, y=0, layer=0, lane=3)
        """
        return Location(*(int(part) for part in self.locate_all(*self.checked(index))))

    def locate_all(self, *index: npt.ArrayLike) -> tuple[np.ndarray, ...]:
        """Locates many elements, given an array for each axis. Returns x, y, layer and lane."""
        self._check_rank(len(index))
        arrays = [np.asarray(part, dtype=np.int64) for part in index]
        for axis, (part, n) in enumerate(zip(arrays, self.shape, strict=True)):
            if ((part < 0) | (part >= n)).any():
                raise GlabIndexError(f"indices on axis {axis} must lie in 0..{n - 1}")
        values = dict(zip(self.mapping.axes, arrays, strict=True))
        parts = [expr.evaluate(part, values) for part in self._forward]
        return tuple(np.broadcast_arrays(*parts, *arrays)[:4])

    def offsets(self, *index: npt.ArrayLike) -> np.ndarray:
        """The positions of elements in the flattened texels, given an index or array per axis.

        >>> place((4, 4), "Morton").offsets([0, 0, 1, 1], [0, 1, 0, 1]).tolist()
        [0, 1, 2, 3]
        """
        x, y, layer, lane = self.locate_all(*index)
        return np.asarray(((layer * self.height + y) * self.width + x) * self.lanes + lane)

    def index_at(self, x: int, y: int, layer: int = 0, lane: int = 0) -> tuple[int, ...] | None:
        """The index of the element stored in a lane, or None if the lane is padding.

        >>> p = place((3, 3), "packed")
        >>> p.index_at(1, 0, 0, 2), p.index_at(1, 0, 0, 3)
        ((1, 2), None)
        """
        location = integers((x, y, layer, lane), "a texel's coordinates")
        for name, value, extent in zip(COORDINATES, location, self.mapping.extents, strict=True):
            if not 0 <= value < extent:
                raise GlabIndexError(f"{name} = {value} is outside the texture: it has {extent}")
        if self.overlaps:
            first = self.owners.reshape(self.texel_shape)[layer, y, x, lane]
            return None if first < 0 else integers(np.unravel_index(first, self.shape), "an index")
        index, valid = index_at(self.mapping, location)
        return integers(index, "an index") if valid and 0 not in self.shape else None

    def pack(self, array: npt.ArrayLike, dtype: npt.DTypeLike | None = None) -> np.ndarray:
        """The texels that hold `array`: `(layers, height, width, lanes)`, with zeros as padding.

        >>> place((2, 3), "dense").pack([[0, 1, 2], [3, 4, 5]]).reshape(-1, 4).tolist()
        [[0, 1, 2, 3], [4, 5, 0, 0]]
        """
        values = np.asarray(array)
        if values.shape != self.shape:
            raise GlabValueError(f"this placement is for shape {self.shape}, not {values.shape}")
        if self.overlaps:
            raise LayoutError(f"elements overlap in '{self.layout}', so it cannot hold an array")
        texels = np.zeros(math.prod(self.texel_shape), values.dtype if dtype is None else dtype)
        if self._row_major:
            texels[: values.size].reshape(self.shape)[...] = values
        else:
            for block, offsets in self._offsets():
                texels[offsets] = values[block]
        return texels.reshape(self.texel_shape)

    def unpack(self, texels: npt.ArrayLike) -> np.ndarray:
        """The array that `texels` hold, whatever is in the padding. It may share their memory."""
        values = np.asarray(texels)
        if values.size != math.prod(self.texel_shape) or (
            values.ndim == 4 and values.shape != self.texel_shape
        ):
            raise GlabValueError(
                f"expected texels of shape (layers, height, width, lanes) = {self.texel_shape}, "
                f"got {values.shape}"
            )
        values = values.reshape(-1)
        if self._row_major:
            return values[: math.prod(self.shape)].reshape(self.shape)
        array = np.empty(self.shape, values.dtype)
        for block, offsets in self._offsets():
            array[block] = values[offsets]
        return array

    def explain(self, index: Sequence[int] | int, names: Sequence[str] | None = None) -> str:
        """The arithmetic from `index` to its texel, one step per line. `names` names the axes.

        >>> print(place((2, 3), "dense").explain((1, 2), names=["row", "col"]))
        row = 1, col = 2
        offset = row * 3 + col = 1 * 3 + 2 = 5
        texel = offset // 4 = 5 // 4 = 1
        x = 0
        y = texel = 1
        layer = 0
        lane = offset % 4 = 5 % 4 = 1
        -> texel (x=0, y=1).G
        """
        return explain.worked(self._named(names), self.checked(index))

    def glsl(self, names: Sequence[str] | None = None) -> str:
        """GLSL that defines `locate(index)` and its inverse, `index_at(at, index)`."""
        title = f"shape {self.shape} in the layout '{self.layout}'"
        return explain.shader_functions(self._named(names), title)

    def describe(self, names: Sequence[str] | None = None) -> dict[str, Any]:
        """The arithmetic in both directions as JSON data, which is what widgets are sent."""
        sizes = dict(zip(("layers", "height", "width", "lanes"), self.texel_shape, strict=True))
        return {"shape": list(self.shape), **sizes, **explain.as_data(self._named(names))}

    def __reduce__(self) -> tuple[Any, ...]:
        return unpickle, (2, self.shape, self.layout, self.height, self.width)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Format 1 was the fields. Its stored arithmetic is dropped, and worked out afresh."""
        fields = (state[name] for name in ("shape", "layout", "height", "width"))
        vars(self).update(vars(unpickle(2, *fields)))

    def _named(self, names: Sequence[str] | None) -> TexelMapping:
        if names is None:
            return self.mapping
        if len(names) != len(self.shape) or not all(isinstance(name, str) for name in names):
            raise GlabValueError(f"shape {self.shape} needs {len(self.shape)} names, not {names!r}")
        return map_shape(self.layout, self.shape, lambda _: (self.height, self.width), names, True)

    def _check_rank(self, given: int) -> None:
        if given != len(self.shape):
            raise GlabIndexError(f"shape {self.shape} needs {len(self.shape)} indices, not {given}")

    def checked(self, index: Sequence[int] | int) -> tuple[int, ...]:
        """`index` with every part counted from the start. Raises if it is outside the shape."""
        parts = integers(index, "an index")
        self._check_rank(len(parts))
        if not all(-n <= i < n for i, n in zip(parts, self.shape, strict=True)):
            raise GlabIndexError(f"index {parts} is outside shape {self.shape}")
        return tuple(i % n for i, n in zip(parts, self.shape, strict=True))

    @cached_property
    def _forward(self) -> tuple[Index, ...]:
        return locate(self.mapping, self.mapping.index)

    @cached_property
    def _offset(self) -> Index:
        x, y, layer, lane = self._forward
        return expr.ravel((layer, y, x, lane), self.texel_shape)

    @cached_property
    def _row_major(self) -> bool:
        return expr.same(self._offset, expr.ravel(self.mapping.index, self.shape))

    def _offsets(self) -> Iterator[tuple[tuple[slice, ...], np.ndarray]]:
        """Small blocks, so that offsets for the whole array are never in memory at once."""
        for block, grid in blocks(self.shape):
            values = dict(zip(self.mapping.axes, grid, strict=True))
            offsets = expr.evaluate(self._offset, values)
            yield block, np.broadcast_to(offsets, [cut.stop - cut.start for cut in block])


def unpickle(version: int, *fields: Any) -> Placement:
    """Stored pickles name this function: it keeps its name and reads every earlier version."""
    if version != 2:
        raise GlabValueError(
            f"this placement was pickled in format {version}; upgrade glab to read it"
        )
    shape, layout, height, width = fields
    return from_mapping(
        shape, layout, map_shape(layout, shape, lambda _: (height, width), None, True)
    )


def from_mapping(shape: tuple[int, ...], layout: Layout, m: TexelMapping) -> Placement:
    width, height, layers, lanes = map(int, m.extents)
    return Placement(shape, layout, layers, height, width, lanes, m)


def integers(values: Any, what: str) -> tuple[int, ...]:
    """One integer or a sequence of them, as a tuple."""
    try:
        return tuple(map(operator.index, values if np.iterable(values) else (values,)))
    except TypeError:
        raise GlabTypeError(f"{what} must be made of integers, not {values!r}") from None


def check_shape(shape: tuple[int, ...]) -> None:
    """Refuse a shape that no tensor can have."""
    if len(shape) > MAX_RANK:
        raise GlabValueError(f"rank {len(shape)} is past the limit of {MAX_RANK}; merge some axes")
    if any(n < 0 for n in shape):
        raise GlabValueError(f"shape {shape} has a negative size")
    if (count := math.prod(max(n, 1) for n in shape)) > MAX_VALUES:
        raise TooLargeError(
            f"shape {shape} has {count:,} elements, past the limit of {MAX_VALUES:,}; "
            "work on it in pieces"
        )


def place(
    shape: Sequence[int] | int,
    layout: Layout | str = "dense",
    max_texture_size: int = 16384,
    *,
    narrow: Narrow = None,
    max_layers: int = 2048,
    overlap: bool | int = False,
) -> Placement:
    """Works out where each element of `shape` goes in `layout`. It needs no GL context.

    layout: This is a `Layout`, a layout's name, a pattern, or CuTe's `shape:stride` text.
    max_texture_size, max_layers: These limit the texture's sides and its layers.
    narrow: This switches on TensorFlow.js's rule for narrow textures, by which a texture that is
        one texel thick and longer than `narrow` is made nearly square instead. "auto" means half of
        `max_texture_size`. To make tensors under the rule, use the placement's `layout`.
    overlap: This allows strides that put several elements at one address. `index_at` then gives the
        first of them.

    The built-in layouts have these patterns and texture sizes:

    - `dense` is `... -> flat=...`. Its texture is nearly square: for `n` texels it is
      `ceil(sqrt(n))` high, and as wide as it must be.
    - `unpacked` is `... -> texel=...`. Axes of size 1 are ignored unless the rank is 2. A vector is
      one row, and a matrix keeps its own shape. With three or four axes, the last axis is the
      width, or if that does not fit, the first axis is the height. Any other texture is nearly
      square.
    - `packed` is `... (r i) (c j) -> texel=(... r c) lane=(i j)` with `i=2, j=2`. It is sized like
      `unpacked`, counting blocks, except that its second choice puts two slices of the first axis
      on each row.
    - `dhwc4` is `... h w (d c) -> layer=(... d) y=h x=w lane=c` with `c=4`.

    These are the sizes that tfjs's kernels write. When tfjs uploads from the CPU, it first folds
    the shape to three axes, so the same texels may wrap at another width.

    The layouts of other runtimes give a tensor of low rank leading axes of size 1, which the
    runtime itself may not do, and fold extra axes into the batch. The exception is TFLite at rank
    5, whose axes are (B, H, W, D, C). There `tflite-2d` has `x = (w*B + b)*D + d`, and the array
    and the buffer have the slice `d*S + s`. `Morton` and the XOR swizzles store one value in a
    texel and each matrix in a layer, and leave a vector in order. In `Morton`, a long and thin
    matrix is mostly padding.

    >>> p = place((2, 3, 5), "packed")
    >>> p.height, p.width, p.lanes
    (4, 3, 4)
    """
    side, layers = integers((max_texture_size, max_layers), "the texture limits")
    if side < 1 or layers < 1:
        raise GlabValueError(f"the texture limits must be positive, not {side} and {layers}")
    chosen = resolve(layout) if narrow is None else with_narrow(resolve(layout), narrow)
    return _place(integers(shape, "a shape"), chosen, side, layers, bool(overlap))


@lru_cache(maxsize=512)
def _place(
    shape: tuple[int, ...], layout: Layout, side: int, max_layers: int, overlap: bool
) -> Placement:
    check_shape(shape)
    placement = _unbounded(shape, layout, side, overlap)
    if not _within(placement, side, max_layers):
        layers, height, width, _ = placement.texel_shape
        deep = f" with {layers} layers" if layers > 1 else ""
        # The first is the smallest in one layer, and the second spreads over layers.
        others = (each for each in ("dense", "dhwc4") if fits(shape, each, side, max_layers))
        raise TooLargeError(
            f"shape {shape} in the layout '{layout}' needs a {width}x{height} texture{deep}, and "
            f"the limits are {side} a side, {max_layers} layers and {MAX_VALUES:,} values; use "
            + next((f"the layout '{other}' or " for other in others), "")
            + "a smaller tensor"
        )
    return placement


def fits(shape: tuple[int, ...], layout: Layout | str, side: int, max_layers: int) -> bool:
    """Whether the layout can place the shape within those limits."""
    try:
        return _within(_unbounded(shape, resolve(layout), side, True), side, max_layers)
    except LayoutError:
        return False


def _unbounded(shape: tuple[int, ...], layout: Layout, side: int, overlap: bool) -> Placement:
    m = map_shape(
        layout, shape, lambda count: texture_size(layout, shape, int(count), side), None, overlap
    )
    return from_mapping(shape, layout, m)


def _within(p: Placement, side: int, max_layers: int) -> bool:
    count = math.prod(p.texel_shape)
    return not count or (
        max(p.width, p.height) <= side and p.layers <= max_layers and count <= MAX_VALUES
    )
