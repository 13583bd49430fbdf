"""The ways to see a dump's values as a texture that has room for an array."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from glab.errors import GlabError
from glab.layout import Layout, Placement, map_shape, place
from glab.layout.mapping import locate
from glab.layout.placement import from_mapping
from glab.symbolic import Index, expr

ROW_MAJOR = "row-major"
NO_LIMIT = 1 << 30
_MATRICES = Layout("... h w -> layer=... y=h x=w")
_PIXELS = Layout("... h w c -> layer=... y=h x=w lane=c")
_SCANLINES = Layout("... h w c -> layer=... y=h x=(w c)")

Shape = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Dump:
    """One way to read as numbers what the user gave."""

    values: np.ndarray
    code: str = "np.asarray(dump)"  # which gives the values
    assumes: str = ""

    @cached_property
    def precisions(self) -> list[str]:
        """Those that could have given these values."""
        values = self.values
        if values.dtype.kind != "f":
            return ["full", *["byte"] * (values.dtype == np.uint8), "whole"]
        with np.errstate(all="ignore"):
            levels = values * 255
            is_byte = (abs(levels - levels.round().clip(0, 255)) < 1e-3).all()
            is_whole = (values % 1 == 0).all()
        finer = ["full", "half", *["byte"] * bool(is_byte)] if values.itemsize > 2 else ["half"]
        return [*finer, *["whole"] * bool(is_whole)]


@dataclass(frozen=True, eq=False)
class Geometry:
    """A placement, and the size of the texture that the dump is taken for."""

    name: str
    dump: Dump
    placement: Placement
    size: Shape  # (layers, height, width, lanes)
    reshaped: bool  # whether the dump's own shape says otherwise, or says nothing

    @property
    def is_plain(self) -> bool:
        """Whether the dump is an array in the usual order, and no texture."""
        return self.name == ROW_MAJOR and self.placement.layout in (_MATRICES, _PIXELS, _SCANLINES)

    @cached_property
    def texels(self) -> np.ndarray:
        values = self.dump.values
        is_short = values.size < math.prod(self.size)  # of its last row's padding
        return np.resize(values, self.size) if is_short else values.reshape(self.size)

    @cached_property
    def lanes_used(self) -> int:
        return _lanes_used(self.placement)

    @property
    def array_shape(self) -> Shape:
        """Of a plain array, with any lane that is not used."""
        shape = self.placement.shape
        return (*shape[:-1], self.size[3]) if self.placement.layout == _PIXELS else shape

    @property
    def has_room(self) -> bool:
        return self.placement.texel_shape[:3] != self.size[:3]

    @cached_property
    def usual(self) -> Placement:
        """The placement at the size that glab would choose."""
        return _unlimited(self.placement.shape, self.placement.layout)

    @property
    def doubt(self) -> float:
        """What it takes for granted, where a mistake counts 1."""
        is_rgb = self.size[3] == 3 and not self.is_plain  # as pictures are, and few textures
        return is_rgb + (self.reshaped and self.dump.values.ndim > 1) + self.has_room / 2


def plain_geometries(dump: Dump, shape: Shape, channels_last: bool) -> Iterator[Geometry]:
    """The array in row-major order, perhaps with padding after each row, or after each RGB."""
    given, inner = dump.values.shape, 2 + channels_last
    *outer, height, width = (1, 1, *shape)[: len(shape) + 2 - channels_last]
    layers, channels = math.prod(outer), shape[-1] if channels_last else 1
    for step in (3, 4) if channels == 3 else (channels,):  # from one pixel to the next
        rows, length = layers * height, width * step
        sizes = {}  # for a height and a pitch, whether the dump has to be reshaped
        if len(given) == len(shape) >= 2 and given[:-inner] == shape[:-inner]:
            own_height, *own_row = given[-inner:]
            if own_height >= height and own_row[0] >= width and math.prod(own_row[1:]) == step:
                sizes[own_height, math.prod(own_row)] = False
        # The last row may have its padding or not.
        for count, total in ((rows, dump.values.size), (rows - 1, dump.values.size - length)):
            if count and total % count == 0 and total // count >= length:
                sizes.setdefault((height, total // count), given != shape)
        for (own_height, pitch), reshaped in sizes.items():
            in_lanes = channels_last and step <= 4 and pitch % step == 0
            layout = _PIXELS if in_lanes else _SCANLINES if channels_last else _MATRICES
            lanes = step if in_lanes else 1
            size = (layers, own_height, pitch // lanes, lanes)
            if in_lanes or step == channels:
                yield Geometry(ROW_MAJOR, dump, _unlimited(shape, layout), size, reshaped)


def texture_geometries(dump: Dump, shape: Shape, name: str, layout: Layout) -> Iterator[Geometry]:
    """The layout in a corner of the dump, or wrapped at the dump's width."""
    values = dump.values
    try:
        own = _unlimited(shape, layout)
    except GlabError:
        return
    given = {4: values.shape, 3: (1, *values.shape), 2: (1, *values.shape, 1)}.get(values.ndim)
    sizes = {given: True} if given and given[-1] <= 4 else {}  # with whether it may wrap there
    rows = own.layers * own.height
    for lanes in values.shape[-1:] if sizes and values.ndim > 2 else {own.lanes, 4, 3}:
        # The dump's own shape may say nothing: a flat list, or layers stacked into one image.
        if values.size % (rows * lanes) == 0:
            sizes.setdefault((own.layers, own.height, values.size // rows // lanes, lanes), False)
        if values.size % lanes == 0 and values.size != rows * own.width * lanes:
            sizes.setdefault((1, 1, values.size // lanes, lanes), True)
    for size, wraps in sizes.items():
        layers, height, width, lanes = size
        if own.layers > layers or _lanes_used(own) > lanes:
            continue
        placements = (own, _wrapped(shape, layout, width)) if wraps else (own,)
        for placement in {each.texel_shape: each for each in placements}.values():
            if placement.width <= width and placement.height <= height:
                yield Geometry(name, dump, placement, size, size != given)


def _unlimited(shape: Shape, layout: Layout) -> Placement:
    return place(shape, layout, NO_LIMIT, max_layers=NO_LIMIT)


@lru_cache(maxsize=256)
def _wrapped(shape: Shape, layout: Layout, width: int) -> Placement:
    def wrap(count: Index) -> tuple[Index, Index]:
        return expr.ceil_divide(count, width), width

    return from_mapping(shape, layout, map_shape(layout, shape, wrap))


@lru_cache(maxsize=256)
def _lanes_used(placement: Placement) -> int:
    lane = locate(placement.mapping, placement.mapping.index)[3]
    return min(expr.bounds(lane)[1] + 1, placement.lanes)
