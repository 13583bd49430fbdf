"""The table of layouts that have a name. Each takes any rank."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from glab.layout import wrapping
from glab.layout.functions import Functions, IndexFunction
from glab.layout.pattern import Pattern, parse
from glab.symbolic import expr


@dataclass(frozen=True)
class Named:
    about: str
    sources: Mapping[int, Pattern | Functions]  # each serves from that rank up
    rule: wrapping.Rule | None = None


def _bits(shape: Sequence[int]) -> int:
    return (max(*shape[-2:], 1) - 1).bit_length()


def morton_locate(*index: Any, shape: Sequence[int]) -> tuple[Any, ...]:
    *blocks, row, col = index
    bits = _bits(shape)
    code = sum(((col >> k & 1) + 2 * (row >> k & 1)) << 2 * k for k in range(bits))
    return code % (1 << bits), code >> bits, expr.ravel(blocks, shape[:-2])


def morton_index_at(x: Any, y: Any, layer: Any, shape: Sequence[int]) -> tuple[Any, ...]:
    bits = _bits(shape)
    code = (y << bits) + x
    row, col = (sum((code >> 2 * k + odd & 1) << k for k in range(bits)) for odd in (1, 0))
    return *expr.unravel(layer, shape[:-2]), row, col


def swizzle_locate(*index: Any, shape: Sequence[int], period: int = 4) -> tuple[Any, ...]:
    *blocks, row, col = index
    return col ^ (row % period), row, expr.ravel(blocks, shape[:-2])


def swizzle_index_at(
    x: Any, y: Any, layer: Any, shape: Sequence[int], period: int = 4
) -> tuple[Any, ...]:
    return *expr.unravel(layer, shape[:-2]), y, x ^ (y % period)


def _pattern(about: str, pattern: str, rank5: str = "", **sizes: int) -> Named:
    texts = {0: pattern, 5: rank5} if rank5 else {0: pattern}
    return Named(about, {rank: parse(text, sizes) for rank, text in texts.items()})


def _of_matrices(about: str, locate: IndexFunction, index_at: IndexFunction) -> Named:
    """The last two axes are rearranged, a layer for each matrix. A vector has nothing to mix."""
    return Named(about, {0: _SEQUENCE, 2: Functions(locate, index_at, proven=True)})


_SEQUENCE = parse("... -> texel=...", {})
_BLOCKS = parse("... (r i) (c j) -> texel=(... r c) lane=(i j)", {"i": 2, "j": 2})
_BHWC, _BCHW = "(batch, height, width, channels)", "(batch, channels, height, width)"
_PACKED_ALONG = {"width": "c h (w i)", "height": "c (h i) w", "channel": "(c i) h w"}


def packed_along(axis: str, rank: int | None = None) -> str:
    """The pattern that fills a texel along one axis of a (channel, height, width) tensor."""
    more, layer = ("", "c") if rank == 3 else ("... ", "(... c)")
    return f"{more}{_PACKED_ALONG[axis]} -> layer={layer} y=h x=w lane=i"


TABLE = {
    "unpacked": Named("TensorFlow.js: one value a texel", {0: _SEQUENCE}, wrapping.unpacked_sizes),
    "packed": Named("TensorFlow.js: a 2×2 block a texel", {0: _BLOCKS}, wrapping.packed_sizes),
    "dense": _pattern("Row-major, four values a texel", "... -> flat=..."),
    "dhwc4": _pattern(
        f"Slices of four channels, batch by batch, of {_BHWC}",
        "... h w (d c) -> layer=(... d) y=h x=w lane=c",
        c=4,
    ),
    **{
        f"{axis}-packed": _pattern(f"Four along the {axis}, of {_BCHW}", packed_along(axis), i=4)
        for axis in _PACKED_ALONG
    },
    "tflite-2d": _pattern(
        f"TFLite's 2-D texture, of {_BHWC}",
        "... h w (s c) -> y=(h s) x=(w ...) lane=c",
        "... h w d (s c) -> y=(h s) x=(w ... d) lane=c",
        c=4,
    ),
    "tflite-array": _pattern(
        f"TFLite's array or 3-D texture, of {_BHWC}",
        "... h w (s c) -> layer=s y=h x=(w ...) lane=c",
        "... h w d (s c) -> layer=(d s) y=h x=(w ...) lane=c",
        c=4,
    ),
    "tflite-buffer": _pattern(
        f"TFLite's buffer, of {_BHWC}",
        "... h w (s c) -> texel=(s h w ...) lane=c",
        "... h w d (s c) -> texel=(d s h w ...) lane=c",
        c=4,
    ),
    "tflite-weights": _pattern(
        "TFLite's PHWO4I4 convolution weights, of (out, height, width, in)",
        "... (p o) h w (s i) -> layer=(... p) y=(h w) x=(s o) lane=i",
        o=4,
        i=4,
    ),
    **{
        f"executorch-{name}": _pattern(
            f"ExecuTorch's {axis}-packed texture, of {_BCHW}", packed_along(axis), i=4
        )
        for name, axis in (("channels", "channel"), ("width", "width"), ("height", "height"))
    },
    "mnn-image": _pattern(
        f"MNN's OpenCL image, of {_BHWC}", "... h w (s c) -> y=(... h) x=(s w) lane=c", c=4
    ),
    **{
        f"nChw{k}c": _pattern(
            f"oneDNN's blocks of {k} channels, of {_BCHW}",
            "... (s c) h w -> flat=(... s h w c)",
            c=k,
        )
        for k in (8, 16)
    },
    "Morton": _of_matrices(
        "Z-order: the bits of row and column interleaved", morton_locate, morton_index_at
    ),
    "XOR swizzle": _of_matrices("x = col ^ (row % 4)", swizzle_locate, swizzle_index_at),
    "XOR swizzle 32": _of_matrices(
        "x = col ^ (row % 32), which spreads a column over 32 banks",
        partial(swizzle_locate, period=32),
        partial(swizzle_index_at, period=32),
    ),
}
