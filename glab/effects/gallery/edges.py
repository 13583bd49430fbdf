"""Finding edges, smoothing them and drawing them."""

from typing import Annotated

import numpy as np

import glab
from glab import Tensor
from glab.image import sample
from glab.shading import (
    Color,
    DevicePixels,
    Premultiplied,
    State,
    clean,
    dot,
    finite,
    fract,
    grid,
    length,
    luma,
    mix,
    premultiply,
    rgba,
    saturate,
    shift,
    smoothstep,
    straight,
)

__all__ = ["antialias", "outline", "sharpen", "sobel", "temporal_antialias", "toon"]


@glab.fuse
def sobel(frame: Premultiplied, gain: Annotated[float, 0, 8] = 2.0) -> Tensor:
    """Find edges, as the rate at which the brightness changes. The result has one channel.

    >>> sobel(glab.asarray([[0.0, 0.0, 1.0]]), gain=1.0).numpy().round(2)
    array([[0., 1., 1.]], dtype=float32)
    """
    frame = clean(frame)
    p = glab.pad(luma(frame), 1, mode="edge")
    across, down = p[:, 2:] - p[:, :-2], p[2:] - p[:-2]
    dx = across[:-2] + 2 * across[1:-1] + across[2:]
    dy = down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]
    return glab.sqrt(dx * dx + dy * dy) * (gain / 4) * saturate(frame[..., 3])


@glab.fuse
def sharpen(frame: Premultiplied, amount: Annotated[float, 0, 4] = 1.5) -> Tensor:
    """Crisper detail. No pixel goes past its neighbours' range, so there are no halos.

    >>> sharpen(glab.asarray([[0.0, 0.25, 1.0]]), amount=1.0)[0, :, 0].tolist()
    [0.0, 0.125, 1.0]
    """
    frame = clean(frame)
    around = glab.stack([shift(frame, *way) for way in ((-1, 0), (1, 0), (0, -1), (0, 1))])
    low, high = glab.minimum(around.min(axis=0), frame), glab.maximum(around.max(axis=0), frame)
    return glab.clip(frame + amount * (frame - around.mean(axis=0)), low, high)


@glab.fuse
def antialias(frame: DevicePixels) -> Tensor:
    """Smooth jagged edges, as FXAA does. A pixel blends more, the nearer it is to a step.

    >>> antialias(glab.tril(glab.ones((4, 4))))[1, :, 0].numpy().round(1)
    array([...], dtype=float32)
    """
    frame, (row, column) = rgba(frame), grid(frame)
    light = glab.sqrt(saturate(finite(luma(frame))))
    ways = (-1, 0), (1, 0), (0, -1), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1)
    n, s, w, e, nw, ne, sw, se = (shift(light, *way) - light for way in ways)
    level = (se - nw) * (sw - ne) + n * s >= w * e  # whether the edge runs along the row
    before, after = glab.where(level, n, w), glab.where(level, s, e)
    back = before * before > after * after
    side, contrast = glab.where(back, -0.5, 0.5), glab.where(back, before, after)
    dy = glab.where(level, side, 0.0)
    dx = side - dy

    # Walk each way in turn along the edge, until the brightness on it changes.
    def walk(_: int, ends: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        reach, change, *other = ends
        reach = glab.where(abs(contrast) > 4 * abs(change), reach * 1.4, reach)
        there = sample(light, row + dy + reach * dx, column + dx + reach * dy)
        return *other, reach, there - (light + contrast / 2)

    start = tuple(glab.full(light.shape, x) for x in (1.43, 0.0, -1.43, 0.0))
    a, a_change, b, b_change = glab.fori_loop(0, 20, walk, start)
    stepped = glab.where(-b > a, a_change, b_change) * contrast > 1e-3
    blend = glab.where(stepped, abs(a + b) / (a - b - 2), 0.0)
    smooth = sample(frame, row + blend * dy, column + blend * dx)
    kept: Tensor = glab.where(abs(smooth) <= 1e18, smooth, finite(frame))
    return kept


@glab.fuse
def temporal_antialias(
    frame: DevicePixels,
    velocity: Tensor,
    jitter: Tensor,
    state: State,
    memory: Annotated[float, 0, 0.98] = 0.9,
) -> Tensor:
    """The camera shakes by less than a pixel, and each surface is averaged with where it just was.

    >>> state = {}
    >>> temporal_antialias(glab.ones((2, 2)), glab.zeros((2, 2, 2)), glab.zeros(2), state).shape
    (2, 2, 4)
    """
    frame, (row, column) = clean(frame), grid(frame)
    now = frame / (1 + abs(luma(frame)))[..., None]  # so that a bright speck cannot dominate
    motion = finite(velocity)
    past = sample(state.get("history", now), row - motion[..., 0], column - motion[..., 1])
    # A past that is unlike every neighbour belongs to something that has gone.
    around = glab.stack([shift(now, dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1)])
    past = glab.clip(past, around.min(axis=0), around.max(axis=0))
    central = 1.2 - dot(jitter, jitter)
    state["history"] = blended = mix(past, now, saturate((1 - memory) * central))
    return blended / glab.maximum(1 - abs(luma(blended)), 1e-3)[..., None]


@glab.fuse
def outline(
    frame: Premultiplied,
    mask: Tensor,
    color: Color = (1.0, 0.9, 0.3),
    thickness: Annotated[float, 0, 8] = 3.0,
) -> Tensor:
    """A line around the selected objects, `thickness` pixels wide.

    >>> mask = glab.asarray([[0.0, 0.0, 1.0]])
    >>> outline(glab.zeros((1, 3)), mask, thickness=1.0)[0, :, 0].tolist()
    [0.0, 1.0, 0.0]
    """
    inside, (row, column) = finite(mask), grid(frame)

    def widen(i: int, most: Tensor) -> Tensor:
        angle, reach = i * np.pi / 8, thickness * glab.where(i < 16, 1.0, 0.5)
        there = sample(inside, row + reach * glab.sin(angle), column + reach * glab.cos(angle))
        return glab.maximum(most, there)

    line = glab.fori_loop(0, 32, widen, inside) - inside
    return mix(clean(frame), rgba(glab.asarray(color)[None, None]), line[..., None])


@glab.fuse
def toon(
    frame: Premultiplied,
    depth: Tensor,
    normal: Tensor,
    bands: Annotated[float, 2, 12] = 5.0,
    ink: Color = (0.005, 0.005, 0.01),
) -> Tensor:
    """Flat bands of light, with ink where the surface jumps or folds.

    >>> toon(glab.ones((2, 2)), glab.ones((2, 2)), glab.zeros((2, 2, 3))).shape
    (2, 2, 4)
    """
    frame, normal = straight(clean(frame)), finite(normal)
    near = 1 / glab.maximum(finite(depth), 1e-6)  # which changes evenly across a plane
    ways = (-1, 0), (1, 0), (0, -1), (0, 1)
    jump = abs(sum(shift(near, *way) for way in ways) / near - 4)
    fold = length(shift(normal, 1, 0) - normal) + length(shift(normal, 0, 1) - normal)
    line = glab.maximum(smoothstep(0.03, 0.1, jump), smoothstep(0.7, 1.1, fold))
    tone = glab.sqrt(glab.maximum(luma(frame), 1e-6)) * bands
    banded = glab.maximum(glab.floor(tone) + smoothstep(0.47, 0.53, fract(tone)), 0.5)
    flat = frame[..., :3] * glab.square(banded / tone)[..., None]
    return premultiply(mix(flat, ink, line[..., None]), frame[..., 3])
