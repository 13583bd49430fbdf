"""`Layout`, and the four built-in layouts."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from glab.errors import GlabTypeError, LayoutError
from glab.layout import functions, mapping, wrapping
from glab.layout.functions import IndexFunction
from glab.layout.pattern import Pattern, parse
from glab.symbolic import Index


class Layout:
    """How a tensor's elements are arranged in a texture, written as an einops-like pattern.

    Left of `->` are the tensor's axes. Brackets split an axis into digits, padding it to fit, and
    keywords give the digits' sizes. `...` stands for any further axes; with it, a tensor of too
    low a rank gets leading axes of size 1. Right of `->`, every digit goes to one target:

    - `x`, `y`, `layer`: the texel's position;
    - `lane`: R, G, B or A within the texel;
    - `texel`: instead of `x` and `y`, a sequence of texels that is wrapped into rows;
    - `flat`: instead of `texel` and `lane`, a sequence of values, four to a texel.

    >>> import glab
    >>> rows = glab.Layout("h (w c) -> y=h x=w lane=c", c=4)
    >>> glab.place((2, 6), rows).locate((1, 5))
    Location(x=1, y=1, layer=0, lane=1)
    """

    def __init__(self, pattern: str, /, **sizes: int) -> None:
        if not isinstance(pattern, str):
            raise GlabTypeError(f"a pattern is a string such as 'h w -> y=h x=w', not {pattern!r}")
        self._describe(parse(pattern, sizes), " ".join(pattern.split()))

    def _describe(self, source: Pattern | tuple[IndexFunction, IndexFunction], name: str) -> None:
        self._source = source
        self._pattern = name if isinstance(source, Pattern) else None
        self._name = name
        self._rule: wrapping.Rule | None = None
        self._narrow: wrapping.Narrow = None
        self._key: Any = source

    @classmethod
    def from_functions(
        cls, locate: IndexFunction, index_at: IndexFunction, name: str = "custom"
    ) -> Layout:
        """A layout from two functions, which are checked by round trip for each shape.

        `locate(*index)` returns `(x, y)` or `(x, y, layer, lane)`; `index_at` takes those and
        returns the index. Either may also take a `shape` keyword. They are traced into shader
        code, so they use integer operators and no `if`.

        >>> import glab
        >>> swizzle = glab.Layout.from_functions(lambda r, c: (c ^ r, r), lambda x, y: (y, x ^ y))
        >>> glab.place((4, 4), swizzle).locate((1, 2))
        Location(x=3, y=1, layer=0, lane=0)
        """
        if not (callable(locate) and callable(index_at)):
            raise GlabTypeError("from_functions takes two functions: locate and index_at")
        layout = cls.__new__(cls)
        layout._describe((locate, index_at), str(name))
        return layout

    @property
    def name(self) -> str:
        """A built-in's name, or else the pattern."""
        return self._name

    @property
    def pattern(self) -> str | None:
        """The pattern; None for a layout made from functions."""
        return self._pattern

    @property
    def sizes(self) -> dict[str, int]:
        """The sizes given to the pattern's digits."""
        return dict(self._source.sizes) if isinstance(self._source, Pattern) else {}

    def __eq__(self, other: object) -> bool:
        return bool(self._key == (other._key if isinstance(other, Layout) else other))

    def __hash__(self) -> int:
        return hash(self._key)

    def __str__(self) -> str:
        return self._name

    def __repr__(self) -> str:
        if self._name != self._pattern:
            narrow = "" if self._narrow is None else f", narrow={self._narrow!r}"
            return f"<Layout {self._name}{narrow}>"
        sizes = "".join(f", {digit}={n}" for digit, n in self.sizes.items())
        return f"Layout({self._pattern!r}{sizes})"

    def __reduce__(self) -> tuple[Any, ...]:
        if self._pattern is None:
            spec: Any = (self._source, self._name)
        else:
            spec = self._name if self._name in BUILT_IN else (self._pattern, self.sizes)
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
    return layout if narrow is None else with_narrow(layout, narrow)


def _built_in(name: str, layout: Layout, rule: wrapping.Rule | None = None) -> Layout:
    layout._name = layout._key = name
    layout._rule = rule
    return layout


BUILT_IN = {
    layout.name: layout
    for layout in (
        _built_in("unpacked", Layout("... -> texel=..."), wrapping.unpacked_sizes),
        _built_in(
            "packed",
            Layout("... (r i) (c j) -> texel=(... r c) lane=(i j)", i=2, j=2),
            wrapping.packed_sizes,
        ),
        _built_in("dense", Layout("... -> flat=...")),
        _built_in("dhwc4", Layout("... h w (d c) -> layer=(... d) y=h x=w lane=c", c=4)),
    )
}
DENSE = BUILT_IN["dense"]


def resolve(layout: Layout | str) -> Layout:
    """A `Layout` from itself, from a built-in's name, or from a pattern that needs no sizes."""
    if isinstance(layout, Layout):
        return layout
    if not isinstance(layout, str):
        raise GlabTypeError(f"a layout is a name or a glab.Layout, not {type(layout).__name__}")
    if layout in BUILT_IN:
        return BUILT_IN[layout]
    if "->" in layout:
        return Layout(layout)
    raise LayoutError(f"unknown layout {layout!r}; use {', '.join(BUILT_IN)} or a glab.Layout")


def with_narrow(layout: Layout, narrow: wrapping.Narrow) -> Layout:
    """`layout` with the narrow-texture rule switched on."""
    if narrow != "auto" and not (type(narrow) is int and narrow >= 1):
        raise LayoutError(f"narrow is 'auto' or a positive number of texels, not {narrow!r}")
    changed = Layout.__new__(Layout)
    vars(changed).update(vars(layout))
    changed._narrow = narrow
    changed._key = (layout._name if layout._name in BUILT_IN else layout._source, narrow)
    return changed


def map_shape(
    layout: Layout,
    shape: Sequence[Any],
    wrap: Callable[[Index], tuple[Index, Index]],
    names: Sequence[str] | None = None,
) -> mapping.TexelMapping:
    """The arithmetic of `layout` for one shape."""
    try:
        if isinstance(layout._source, Pattern):
            return mapping.from_pattern(layout._source, shape, wrap, names)
        return functions.from_functions(*layout._source, shape, names)
    except LayoutError as error:
        message = f"the layout '{layout}' cannot place shape {tuple(shape)}: {error}"
        summary = f"for shape {tuple(shape)}: {error.summary}"
        raise LayoutError(message, target=error.target, summary=summary) from error.__cause__


def texture_size(layout: Layout, shape: Sequence[int], count: int, limit: int) -> wrapping.Size:
    """The `(height, width)` that `layout` gives a sequence of `count` texels."""
    return wrapping.wrap(count, layout._rule(shape) if layout._rule else [], limit, layout._narrow)


def fold_spare_axes(layout: Layout, shape: Sequence[int]) -> tuple[int, ...] | None:
    """`shape` with the axes under `...` made into one, which moves no element.

    All ranks then look alike to the pattern. None for a layout made from functions.
    """
    if not isinstance(layout._source, Pattern):
        return None
    axes = layout._source.axes
    if ("...",) not in axes:
        return tuple(shape)
    padded = (1,) * (len(axes) - 1 - len(shape)) + tuple(shape)
    start = axes.index(("...",))
    stop = start + len(padded) - len(axes) + 1
    return (*padded[:start], math.prod(padded[start:stop]), *padded[stop:])
