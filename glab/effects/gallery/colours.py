"""Changing each pixel's colour."""

from typing import Annotated

import numpy as np

import glab
from glab import Tensor
from glab.image import linear_to_srgb, srgb_to_linear
from glab.shading import (
    Color,
    Image,
    Premultiplied,
    clean,
    cross,
    look_up,
    luma,
    mix,
    premultiply,
    saturate,
    straight,
    vector,
)

__all__ = ["color_table", "dither", "duotone", "grade", "tone_map"]


# Teal shadows and warm highlights, as a small table for `color_table` to start with.
_LEVELS = np.stack(np.meshgrid(*[np.linspace(0, 1, 9)] * 3, indexing="ij"), axis=-1)
_CURVED = (_LEVELS + _LEVELS**2 * (3 - 2 * _LEVELS)) / 2
TEAL_AND_ORANGE = np.clip(
    _CURVED + (_LEVELS.mean(axis=-1, keepdims=True) - 0.4) * [0.25, -0.05, -0.25], 0, 1
)


@glab.fuse
def tone_map(frame: Premultiplied, key: Annotated[float, 0.01, 1] = 0.18) -> Tensor:
    """Expose the frame so that its typical brightness is `key`, then roll the highlights off.

    >>> [round(tone_map(glab.full((2, 2), x))[0, 0, 0].item(), 1) for x in (0.1, 100.0)]
    [0.3, 0.3]
    """
    frame = straight(clean(frame))
    cover = saturate(frame[..., 3]) + 1e-6  # what is transparent has no say
    stops = glab.log(glab.clip(luma(frame), 0.05))  # black must not dominate
    total, weight = glab.unstack(vector(stops * cover, cover).mean(axis=(0, 1)))
    typical = glab.exp(total / weight)
    x = glab.clip(frame[..., :3], 0) * (key / typical)
    # Krzysztof Narkowicz's fit to the ACES film curve.
    film = saturate(x * (2.51 * x + 0.03) / (x * (2.43 * x + 0.59) + 0.14))
    return premultiply(film, frame[..., 3])


@glab.fuse
def grade(
    frame: Premultiplied,
    exposure: Annotated[float, -3, 3] = 0.3,
    contrast: Annotated[float, 0.5, 2] = 1.15,
    saturation: Annotated[float, 0, 2] = 1.1,
    hue: Annotated[float, -180, 180] = 0.0,
    shadows: Color = (0.75, 0.95, 1.0),
    highlights: Color = (1.0, 0.88, 0.72),
) -> Tensor:
    """Grade the colours. `exposure` is in stops, `hue` is in degrees, and the two colours tint.

    >>> grade(glab.full((1, 1), 0.09), 1.0, highlights=(1, 1, 1))[0, 0, 0].item()
    0.157...
    """
    frame = straight(clean(frame))
    color = 0.18 * (glab.maximum(frame[..., :3], 0) * 2**exposure / 0.18) ** contrast
    grey, axis, angle = luma(color)[..., None], np.full(3, 3**-0.5), hue * np.pi / 180
    chroma = (color - grey) * glab.cos(angle) + cross(axis, color) * glab.sin(angle)
    tint = mix(shadows, highlights, grey / (grey + 0.18))
    return premultiply(glab.maximum(grey + saturation * chroma, 0) * tint, frame[..., 3])


@glab.fuse
def color_table(
    frame: Premultiplied, table: Image = TEAL_AND_ORANGE, intensity: Annotated[float, 0, 1] = 1.0
) -> Tensor:
    """Apply an sRGB lookup table, such as `glab.load_cube` reads. Tone-map the frame first.

    >>> color_table(glab.ones((1, 1)), table=glab.zeros((2, 2, 2, 3)))[0, 0].tolist()
    [0.0, 0.0, 0.0, 1.0]
    """
    frame = straight(clean(frame))
    graded = look_up(glab.asarray(table), linear_to_srgb(saturate(frame[..., :3])))
    mixed = mix(frame[..., :3], srgb_to_linear(graded[..., :3]), intensity)
    return premultiply(mixed, frame[..., 3])


@glab.fuse
def duotone(
    frame: Premultiplied,
    dark: Color = (0.015, 0.006, 0.002),
    light: Color = (1.0, 0.76, 0.45),
    intensity: Annotated[float, 0, 1] = 1.0,
) -> Tensor:
    """Redraw the picture in two colours. The defaults make sepia.

    >>> duotone(glab.ones((1, 1)), light=(1, 0, 0))[0, 0].tolist()
    [1.0, 0.0, 0.0, 1.0]
    """
    frame = straight(clean(frame))
    inked = mix(dark, light, luma(frame)[..., None])
    return premultiply(mix(frame[..., :3], inked, intensity), frame[..., 3])


@glab.fuse
def dither(frame: Premultiplied, levels: Annotated[int, 2, 16] = 4) -> Tensor:
    """A few levels for each channel, with a Bayer matrix choosing which pixels round up.

    >>> dither(glab.full((2, 2), 0.25), levels=2)[..., 0].tolist()
    [[0.0, 1.0], [1.0, 0.0]]
    """
    bayer = np.array([[0, 8, 2, 10], [12, 4, 14, 6], [3, 11, 1, 9], [15, 7, 13, 5]])
    frame, (height, width) = straight(clean(frame)), frame.shape[:2]
    table = glab.asarray((bayer + 0.5) / 16)
    nudge = table[glab.arange(height)[:, None] % 4, glab.arange(width) % 4]
    tone = glab.sqrt(saturate(frame[..., :3]))  # so that the steps look even
    stepped = glab.floor(tone * (levels - 1) + nudge[..., None]) / (levels - 1)
    return premultiply(glab.square(stepped), frame[..., 3])
