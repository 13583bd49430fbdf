"""Layouts beyond the built-ins, which widgets offer as examples and `identify` tries."""

from collections.abc import Sequence
from typing import Any

from glab.layout.layout import Layout
from glab.symbolic import expr


def packed_along(rank: int) -> dict[str, Layout]:
    """Three ways to fill a texel from a (channel, height, width) tensor."""
    more, layer = ("", "c") if rank == 3 else ("... ", "(... c)")
    splits = {"width": "c h (w i)", "height": "c (h i) w", "channel": "(c i) h w"}
    return {
        f"{axis}-packed": Layout(f"{more}{axes} -> layer={layer} y=h x=w lane=i", i=4)
        for axis, axes in splits.items()
    }


def _bits(shape: Sequence[int]) -> int:
    return (max(*shape[-2:], 1) - 1).bit_length()


def _morton_locate(*index: Any, shape: Sequence[int]) -> tuple[Any, ...]:
    *blocks, row, col = index
    bits = _bits(shape)
    code = sum(((col >> k & 1) + 2 * (row >> k & 1)) << 2 * k for k in range(bits))
    return code % (1 << bits), code >> bits, expr.ravel(blocks, shape[:-2])


def _morton_index_at(x: Any, y: Any, layer: Any, shape: Sequence[int]) -> tuple[Any, ...]:
    bits = _bits(shape)
    code = (y << bits) + x
    row, col = (sum((code >> 2 * k + odd & 1) << k for k in range(bits)) for odd in (1, 0))
    return *expr.unravel(layer, shape[:-2]), row, col


def _swizzle_locate(*index: Any, shape: Sequence[int]) -> tuple[Any, ...]:
    *blocks, row, col = index
    return col ^ (row % 4), row, expr.ravel(blocks, shape[:-2])


def _swizzle_index_at(x: Any, y: Any, layer: Any, shape: Sequence[int]) -> tuple[Any, ...]:
    return *expr.unravel(layer, shape[:-2]), y, x ^ (y % 4)


# Both rearrange the last two axes, and give each matrix a layer.
FROM_FUNCTIONS = {
    "Morton": Layout.from_functions(_morton_locate, _morton_index_at, "Morton"),
    "XOR swizzle": Layout.from_functions(_swizzle_locate, _swizzle_index_at, "XOR swizzle"),
}
