"""The look of film, print, paint and screens."""

from typing import Annotated, Literal

import numpy as np

import glab
from glab import Tensor
from glab.image import gaussian_blur, sample
from glab.shading import (
    Image,
    Premultiplied,
    clean,
    dot,
    grid,
    hash,
    luma,
    mix,
    noise,
    premultiply,
    rgba,
    saturate,
    shift,
    smoothstep,
    split_colors,
    straight,
    vector,
)

__all__ = ["glitch", "grain", "halftone", "kuwahara", "pixelate", "scanlines", "transition"]


@glab.fuse
def grain(
    frame: Premultiplied,
    time: float,
    amount: Annotated[float, 0, 1] = 0.3,
    size: Annotated[float, 1, 4] = 1.5,
) -> Tensor:
    """Film grain, new 24 times a second, and strongest in the middle tones.

    >>> grain(glab.zeros((1, 1)), 0.0).tolist()
    [[[0.0, 0.0, 0.0, 1.0]]]
    """
    frame, (row, column) = clean(frame), grid(frame)
    film = glab.floor(time * 24)
    speck = noise(row / size + 256 * hash(film, 0), column / size + 256 * hash(film, 1)) - 0.5
    gain = 1 + amount * speck / (0.15 + glab.sqrt(abs(luma(straight(frame)))))
    return rgba(frame[..., :3] * glab.maximum(gain, 0)[..., None], frame[..., 3])


@glab.fuse
def glitch(frame: Premultiplied, time: float, amount: Annotated[float, 0, 1] = 0.5) -> Tensor:
    """A failing signal: in bursts, bands slip sideways and the colours come apart.

    >>> glitch(glab.eye(2), 0.0, amount=0.0)[..., 0].tolist()
    [[1.0, 0.0], [0.0, 1.0]]
    """
    frame, (row, column) = clean(frame), grid(frame)
    (height, width, _), tick = frame.shape, glab.floor(time * 12)
    burst = amount * (0.3 + smoothstep(0.4, 0.8, noise(time * 2)))
    slip = glab.zeros(())
    for bands in 7, 23, 61:
        band = row * bands // height
        torn = hash(band, tick, bands) < 0.35 * burst
        slip = slip + glab.where(torn, hash(band, tick) - 0.5, 0.0) * width * 1.5 / bands**0.8
    apart = burst * width * 0.008 + 0.1 * slip
    return split_colors(*(sample(frame, row, column + slip + k * apart) for k in (1, 0, -1)))


@glab.fuse
def halftone(
    frame: Premultiplied,
    size: Annotated[float, 3, 24] = 6.0,
    inks: Literal["color", "black"] = "color",
) -> Tensor:
    """Print: dots of cyan, magenta, yellow and black, each on a screen at its own angle.

    >>> halftone(glab.ones((1, 1)), inks="black").tolist()
    [[[1.0, 1.0, 1.0, 1.0]]]
    """
    frame, (row, column) = straight(clean(frame)), grid(frame)
    tone = glab.sqrt(saturate(frame[..., :3]))

    def paper(ink: Tensor, degrees: np.ndarray) -> Tensor:
        """What the dots leave bare."""
        y, x = (n[..., None] * (2 * np.pi / size) for n in (row, column))
        sin, cos = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
        screen = 0.5 + (glab.cos(x * cos + y * sin) + glab.cos(y * cos - x * sin)) / 4
        soft = 0.8 / size
        return smoothstep(-soft, soft, screen - mix(-soft, 1 + soft, ink))

    white = tone.max(axis=-1, keepdims=True) if inks == "color" else luma(tone)[..., None]
    bare = paper(1 - white, np.array([45]))
    if inks == "color":
        bare = bare * paper(1 - (tone + 1e-3) / (white + 1e-3), np.array([15, 75, 0]))
    return premultiply(bare * bare, frame[..., 3])


@glab.fuse
def kuwahara(
    frame: Premultiplied,
    radius: Annotated[float, 1, 16] = 7.0,
    stretch: Annotated[float, 0, 0.9] = 0.6,
    sharpness: Annotated[float, 0, 8] = 4.0,
) -> Tensor:
    """Paint, in strokes that follow the edges. The method is Kyprianidis's anisotropic filter.

    Each pixel takes the mean colours of the most uniform of eight elliptical sectors around it.

    >>> kuwahara(glab.full((2, 2), 0.25))[0, 0].numpy().round(3)
    array([0.25, 0.25, 0.25, 1.  ], dtype=float32)
    """
    tone, (row, column) = glab.sqrt(glab.clip(clean(frame), 0, 16)), grid(frame)

    # The structure tensor says which way the picture changes, and how nearly in that way alone.
    dy, dx = shift(tone, 1, 0) - shift(tone, -1, 0), shift(tone, 0, 1) - shift(tone, 0, -1)
    structure = gaussian_blur(vector(dot(dy, dy), dot(dx, dx), dot(dy, dx)), 2.0, radius=4)
    yy, xx, xy = glab.unstack(structure, axis=2)
    squeeze, shear = (stretch * each / (yy + xx + 1e-4) for each in (yy - xx, 2 * xy))

    # Points of a disc, on a sunflower's spiral, and how much each counts in each sector.
    reach, angle = np.sqrt((np.arange(48) + 0.5) / 48), np.arange(48) * 2.39996
    within = np.maximum(np.cos(angle[:, None] - np.arange(8) * np.pi / 4), 0) ** 4
    shares = within * np.exp(-2 * reach**2)[:, None]
    points = glab.asarray(reach[:, None] * np.stack([np.sin(angle), np.cos(angle)], axis=1))
    weights = glab.asarray(shares / shares.sum(axis=0))

    def gather(i: int, sums: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        y, x = radius * points[i, 0], radius * points[i, 1]
        there = sample(
            tone, row + y - squeeze * y - shear * x, column + x + squeeze * x - shear * y
        )
        change = there - tone  # its squares lose less to rounding than the tone's would
        means = sums[0] + weights[i][:, None] * change[:, :, None]
        return means, sums[1] + weights[i] * dot(change, change)[..., None]

    start = glab.zeros((*yy.shape, 8, 4)), glab.zeros((*yy.shape, 8))
    means, squares = glab.fori_loop(0, 48, gather, start)
    calm = (1 + 500 * abs(squares - dot(means, means))) ** -sharpness + 1e-30
    return glab.square(tone + (means * calm[..., None]).sum(axis=2) / calm.sum(axis=2)[..., None])


@glab.fuse
def pixelate(frame: Premultiplied, size: Annotated[int, 1, 40] = 8) -> Tensor:
    """Blocks of `size` pixels, each the mean of four places in it.

    >>> pixelate(glab.eye(2), size=2)[..., 0].tolist()
    [[0.5, 0.5], [0.5, 0.5]]
    """
    frame, side = clean(frame), glab.maximum(size, 1)
    row, column = (n // side * side + (side - 1) / 2 for n in grid(frame))  # the block's middle
    reach = glab.where(side > 1, side / 4, 0.0)
    places = [(row + reach * a, column + reach * b) for a in (-1, 1) for b in (-1, 1)]
    return glab.stack([sample(frame, y, x) for y, x in places]).mean(axis=0)


@glab.fuse
def scanlines(
    frame: Premultiplied,
    spacing: Annotated[float, 2, 12] = 4.0,
    darkness: Annotated[float, 0, 1] = 0.6,
    curve: Annotated[float, 0, 0.3] = 0.08,
) -> Tensor:
    """A television tube: curved glass, dark gaps between the lines, and stripes of phosphor.

    >>> scanlines(glab.ones((9, 9))).shape
    (9, 9, 4)
    """
    frame, (row, column) = clean(frame), grid(frame)
    height, width, _ = frame.shape
    v, u = (row + 0.5) * 2 / height - 1, (column + 0.5) * 2 / width - 1
    v, u = v * (1 + curve * u * u), u * (1 + curve * v * v)
    seen = sample(frame, (v + 1) * height / 2 - 0.5, (u + 1) * width / 2 - 0.5)
    glass = saturate((1 - abs(v)) * height / 2 + 0.5) * saturate((1 - abs(u)) * width / 2 + 0.5)
    lines = 1 + darkness * glab.cos(row * (2 * np.pi / spacing))  # straight, or they would moiré
    stripes = 1 + darkness * glab.where(column[..., None] % 3 == glab.arange(3), 0.4, -0.2)
    return rgba(seen[..., :3] * (glass * lines)[..., None] * stripes, seen[..., 3])


@glab.fuse
def transition(
    frame: Premultiplied,
    other: Image = None,
    progress: Annotated[float, 0, 1] = 0.45,
    softness: Annotated[float, 0.01, 1] = 0.12,
) -> Tensor:
    """The frame dissolves in patches into a second source, or into nothing if there is none.

    >>> transition(glab.zeros((1, 1)), glab.ones((1, 1)), progress=1.0).tolist()
    [[[1.0, 1.0, 1.0, 1.0]]]
    """
    y, x = (n * 5 / frame.shape[0] for n in grid(frame))
    patches = 0.7 * noise(y, x) + 0.3 * noise(3 * y, 3 * x)
    gone = smoothstep(0, softness, progress * (1 + softness) - patches)
    return mix(clean(frame), 0.0 if other is None else clean(other), gone[..., None])
