"""`Layout`, and finding one by its name."""

from __future__ import annotations

import keyword
import math
from collections.abc import Mapping, Sequence
from typing import Any

from glab.errors import GlabTypeError, LayoutError
from glab.layout import functions, mapping, named, wrapping
from glab.layout import strides as strided
from glab.layout.functions import Functions, IndexFunction
from glab.layout.pattern import Pattern, parse

Source = Pattern | Functions | strided.Strides


class Layout:
    """How a tensor's elements are arranged in a texture, written as an einops-like pattern.

    The tensor's axes go to the left of `->`. Brackets split an axis into parts, most significant
    first, and pad the axis to fit. Give the parts' sizes as keywords, or at the end of the text, as
    in `"h (w c) -> y=h x=w lane=c, c=4"`. One part of each axis may go without a size. Such text
    works wherever glab takes a layout.

    A pattern takes tensors of its own rank. With `...`, which stands for any further axes, it takes
    every rank, and a tensor of too low a rank gets leading axes of size 1.

    To the right of `->`, give each part to exactly one of the targets below. Brackets give a target
    several parts, most significant first, so `y=(n h)` means `y = n * H + h`, where `H` is the size
    of `h`.

    x, y: These are the texel's position.
    layer: This is the texel's layer. Using it makes the texture a 2-D array.
    lane: This chooses among up to four lanes of the texel. Three lanes are stored as four, because
        WebGL2 cannot draw to RGB floats.
    texel: Use this instead of `x` and `y` for a sequence of texels that glab wraps into a nearly
        square texture.
    flat: Use this instead of `texel` and `lane` for a sequence of values, four to a texel.

    >>> import glab
    >>> rows = glab.Layout("h (w c) -> y=h x=w lane=c", c=4)
    >>> glab.place((2, 6), rows).locate((1, 5))
    Location(x=1, y=1, layer=0, lane=1)
    """

    def __init__(self, pattern: str, /, **sizes: int) -> None:
        if not isinstance(pattern, str):
            raise GlabTypeError(f"a pattern is a string such as 'h w -> y=h x=w', not {pattern!r}")
        source = parse(pattern, sizes)
        self._describe(source, source.text)

    def _describe(self, source: Source, name: str) -> Layout:
        self._source, self._name = source, name
        self._entry: named.Named | None = None  # if it is in the table of names
        self._narrow: wrapping.Narrow = None
        self._key: Any = source
        return self

    @classmethod
    def from_functions(
        cls, locate: IndexFunction, index_at: IndexFunction | None = None, name: str = "custom"
    ) -> Layout:
        """Makes a layout from a function that gives each index its texel.

        locate: `locate(*index)` returns `(x, y)`, `(x, y, layer)` or `(x, y, layer, lane)`.
        index_at: This is the inverse, which takes those numbers and returns the index. You can
            leave it out for tilings, transposes, flips, gaps, shears, rotations and XORs of bits.
        name: This labels the layout in widgets and messages.

        Either function may also take a `shape` keyword. Both are turned into shader code, so they
        may use `+ - * // % & | ^`, shifts by constants and comparisons, but no `if` or
        `glab.where`. A comparison gives 0 or 1, so choose with `b + (r < 2) * (a - b)`.

        For each new shape, glab checks that every index comes back from its texel, which takes time
        in proportion to the size. The layout can be pickled only if its functions can.

        >>> import glab
        >>> swizzle = glab.Layout.from_functions(lambda r, c: (c ^ r, r))
        >>> glab.place((4, 4), swizzle).index_at(3, 1)
        (1, 2)
        """
        if not (callable(locate) and (index_at is None or callable(index_at))):
            raise GlabTypeError("from_functions takes the function locate, and perhaps index_at")
        return cls.__new__(cls)._describe(Functions(locate, index_at), str(name))

    @classmethod
    def from_strides(cls, shape: Any, strides: Any = None) -> Layout:
        """Makes a layout from a shape and strides, CuTe's `shape:stride` text, or a NumPy array.

        Strides count elements, so those of a NumPy array are converted from bytes. If some are
        negative, the lowest address becomes offset 0. Brackets split an axis into parts, with the
        least significant first. The text may begin with a swizzle as CuTe prints it, as in
        `Sw<3,3,3> o _0 o (8,64):(64,1)`. After CuTe's `smem_ptr` flag, the swizzle applies to
        bytes. Such text also works wherever glab takes a layout.

        The layout places only its own `shape`. Each address is a texel with one lane, and gaps are
        padding. The texture's rows are as long as one of the strides, if that makes it nearly
        square.

        If two elements share an address, no tensor can be stored in the layout, but the widgets can
        show it for up to 2^20 addresses. Strides that interleave without overlapping, such as
        `(3,2):(2,3)`, can be stored, unless a shader would have to try more than 64 cases to find
        an element from its address.

        >>> import glab
        >>> tiled = glab.Layout.from_strides("((2,3),4):((12,1),3)")
        >>> p = glab.place(tiled.shape, tiled)
        >>> p.shape, int(p.offsets(3, 2))
        ((6, 4), 19)
        """
        source = strided.read(shape, strides)
        return cls.__new__(cls)._describe(source, str(source))

    @property
    def name(self) -> str:
        """Its name if it has one, or else the pattern or the strides."""
        return self._name

    @property
    def pattern(self) -> str | None:
        """The pattern; None for a layout made from functions or strides."""
        return self._source.text if isinstance(self._source, Pattern) else None

    @property
    def sizes(self) -> dict[str, int]:
        """The sizes given to the pattern's parts."""
        return dict(self._source.sizes) if isinstance(self._source, Pattern) else {}

    @property
    def shape(self) -> tuple[int, ...] | None:
        """The one shape that a layout from strides places; None for any other layout."""
        return self._source.shape if isinstance(self._source, strided.Strides) else None

    def _source_for(self, rank: int) -> Source:
        sources: Mapping[int, Source] = self._entry.sources if self._entry else {0: self._source}
        return sources[max(least for least in sources if least <= rank)]

    def __eq__(self, other: object) -> bool:
        return bool(self._key == (other._key if isinstance(other, Layout) else other))

    def __hash__(self) -> int:
        return hash(self._key)

    def __str__(self) -> str:
        return self._name

    def __repr__(self) -> str:
        if self.shape is not None:
            return f"Layout.from_strides({self._name!r})"
        if self._name != self.pattern:
            narrow = "" if self._narrow is None else f", narrow={self._narrow!r}"
            return f"<Layout {self._name}{narrow}>"
        sizes = "".join(f", {digit}={n}" for digit, n in self.sizes.items())
        if any(map(keyword.iskeyword, self.sizes)):  # `in=4` is not Python
            return f"Layout({f'{self.pattern}{sizes}'!r})"
        return f"Layout({self.pattern!r}{sizes})"

    def __reduce__(self) -> tuple[Any, ...]:
        if self._entry or self.shape is not None:
            spec: Any = self._name
        elif isinstance(self._source, Functions):
            spec = ((self._source.locate, self._source.index_at), self._name)
        else:
            spec = (self.pattern, self.sizes)
        return unpickle, (1, spec, self._narrow)


def unpickle(version: int, spec: Any, narrow: wrapping.Narrow) -> Layout:
    """Stored pickles name this function: it keeps its name and reads every earlier version."""
    if version != 1:
        raise LayoutError(f"this layout was pickled in format {version}; upgrade glab to read it")
    if isinstance(spec, str):
        layout = resolve(spec)
    elif isinstance(spec[0], str):
        layout = Layout(spec[0], **spec[1])
    else:
        layout = Layout.from_functions(spec[0][0], spec[0][1], spec[1])
        if (own := NAMED.get(layout.name)) and own._source == layout._source:
            layout = own
    return layout if narrow is None else with_narrow(layout, narrow)


def _from_table(name: str, entry: named.Named) -> Layout:
    layout = Layout.__new__(Layout)._describe(entry.sources.get(2, entry.sources[0]), name)
    layout._entry, layout._key = entry, name
    return layout


NAMED = {name: _from_table(name, entry) for name, entry in named.TABLE.items()}
BUILT_IN = {name: NAMED[name] for name in ("unpacked", "packed", "dense", "dhwc4")}  # have buttons
DENSE = NAMED["dense"]


def resolve(layout: Layout | str, names: Mapping[str, Layout] = NAMED) -> Layout:
    """A `Layout` from itself, its name, its strides, or a pattern."""
    if isinstance(layout, Layout):
        return layout
    if not isinstance(layout, str):
        raise GlabTypeError(f"a layout is a name or a glab.Layout, not {type(layout).__name__}")
    if layout in names:
        return names[layout]
    if "->" in layout:
        return Layout(layout)
    if ":" in layout:
        return Layout.from_strides(layout)
    raise LayoutError(f"unknown layout {layout!r}; use {', '.join(names)} or a glab.Layout")


def with_narrow(layout: Layout, narrow: wrapping.Narrow) -> Layout:
    """`layout` with the narrow-texture rule switched on."""
    if narrow != "auto" and not (type(narrow) is int and narrow >= 1):
        raise LayoutError(f"narrow is 'auto' or a positive number of texels, not {narrow!r}")
    changed = Layout.__new__(Layout)
    vars(changed).update(vars(layout))
    changed._narrow = narrow
    changed._key = (layout._name if layout._entry else layout._source, narrow)
    return changed


def map_shape(
    layout: Layout,
    shape: Sequence[Any],
    wrap: mapping.Wrap,
    names: Sequence[str] | None = None,
    overlap: bool = False,
) -> mapping.TexelMapping:
    """The arithmetic of `layout` for one shape. Only with `overlap` may elements share a lane."""
    source = layout._source_for(len(shape))
    try:
        if isinstance(source, Pattern):
            return mapping.from_pattern(source, shape, wrap, names)
        if isinstance(source, Functions):
            return functions.from_functions(source, shape, names)
        m = strided.from_strides(source, shape, wrap, names)
        if m.overlaps and not overlap:
            raise LayoutError(
                "its elements overlap, so no tensor can be stored in it; "
                "to look at it, use glab.show(x, layout) or glab.place(shape, layout, overlap=True)"
            )
        return m
    except LayoutError as error:
        message = f"the layout '{layout}' cannot place shape {tuple(shape)}: {error}"
        summary = f"for shape {tuple(shape)}: {error.summary}"
        raise LayoutError(message, target=error.target, summary=summary) from error.__cause__


def texture_size(layout: Layout, shape: Sequence[int], count: int, limit: int) -> wrapping.Size:
    """The `(height, width)` that `layout` gives a sequence of `count` texels."""
    rule = layout._entry.rule if layout._entry else None
    if isinstance(layout._source, strided.Strides):
        rule = layout._source.sizes
    return wrapping.wrap(count, rule(shape) if rule else [], limit, layout._narrow)


def fold_spare_axes(layout: Layout, shape: Sequence[int]) -> tuple[int, ...] | None:
    """`shape` with the axes under `...` made into one, which moves no element.

    All ranks then look alike to the pattern. None for a layout that has no pattern.
    """
    if layout.pattern is None or not isinstance(source := layout._source_for(len(shape)), Pattern):
        return None
    axes = source.axes
    if ("...",) not in axes:
        return tuple(shape)
    padded = (1,) * (len(axes) - 1 - len(shape)) + tuple(shape)
    start = axes.index(("...",))
    stop = start + len(padded) - len(axes) + 1
    return (*padded[:start], math.prod(padded[start:stop]), *padded[stop:])
