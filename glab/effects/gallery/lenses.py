"""What a lens does: blur, focus and distortion."""

from typing import Annotated

import numpy as np

import glab
from glab import Tensor
from glab.image import gaussian_blur, sample
from glab.shading import (
    Premultiplied,
    Vector,
    clean,
    finite,
    fract,
    grid,
    length,
    mix,
    normalize,
    rgba,
    saturate,
    smoothstep,
    split_colors,
    vector,
)

__all__ = ["blur", "depth_of_field", "lens_distortion", "shock_wave", "tilt_shift", "vignette"]


@glab.fuse
def blur(frame: Premultiplied, sigma: Annotated[float, 0, 4] = 3.0) -> Tensor:
    """A Gaussian blur, down the columns and then along the rows. `sigma` is in pixels.

    >>> blur(glab.ones((3, 5, 4))).shape
    (3, 5, 4)
    """
    return gaussian_blur(glab.inline(finite(frame)), sigma, radius=12)


@glab.fuse
def vignette(
    frame: Premultiplied,
    darkness: Annotated[float, 0, 4] = 1.5,
    aberration: Annotated[float, 0, 0.05] = 0.012,
) -> Tensor:
    """A cheap lens: dark corners, and red and blue drawn at slightly different scales.

    >>> vignette(glab.ones((1, 3, 4)), darkness=1.0)[0, :, 1].numpy().round(2)
    array([0.48, 1.  , 0.48], dtype=float32)
    """
    frame = clean(frame)
    (height, width, _), (row, column) = frame.shape, grid(frame)
    y, x = row - (height - 1) / 2, column - (width - 1) / 2  # pixels from the centre
    red = sample(frame, row - aberration * y, column - aberration * x)
    blue = sample(frame, row + aberration * y, column + aberration * x)
    falloff = 1 + darkness * 4 * ((x / width) ** 2 + (y / height) ** 2)
    split = split_colors(red, frame, blue)
    return rgba(split[..., :3] / (falloff * falloff)[..., None], split[..., 3])


@glab.fuse
def depth_of_field(
    frame: Premultiplied,
    depth: Tensor,
    focus: Annotated[float, 0.5, 30] = 5.8,
    aperture: Annotated[float, 0, 0.1] = 0.05,
) -> Tensor:
    """Only what is `focus` units away is sharp. The rest spreads into discs.

    >>> depth_of_field(glab.eye(2), glab.full((2, 2), 3.0), focus=3.0)[..., 0].numpy().round(2)
    array([[1., 0.],
           [0., 1.]], dtype=float32)
    """
    frame, (row, column) = clean(frame), grid(frame)
    widest = 0.4 * aperture * frame.shape[0]
    # The radius of each pixel's disc, which is negative in front of the focus.
    disc = glab.clip(2.5 * (1 - focus / glab.maximum(finite(depth), 1e-6)), -1, 1) * widest

    def gather(i: int, total: Tensor) -> Tensor:
        reach, angle = widest * glab.sqrt((i + 0.5) / 64), i * 2.39996  # a sunflower's spiral
        y, x = row + reach * glab.sin(angle), column + reach * glab.cos(angle)
        other = sample(disc, y, x)
        # What lies behind may not spread over something sharper.
        radius = glab.where(other > disc, glab.minimum(abs(other), 2 * abs(disc)), abs(other))
        covers = smoothstep(reach - 0.5, reach + 0.5, radius) * saturate(radius)
        return total + mix(total / (i + 1), sample(frame, y, x), covers[..., None])

    total: Tensor = glab.fori_loop(0, 64, gather, frame)
    return total / 65


@glab.fuse
def tilt_shift(
    frame: Premultiplied,
    focus: Annotated[float, 0, 1] = 0.5,
    band: Annotated[float, 0, 0.5] = 0.08,
    softness: Annotated[float, 0, 0.05] = 0.025,
) -> Tensor:
    """One band across the frame is sharp, so that the scene looks like a model.

    >>> tilt_shift(glab.ones((4, 4))).shape
    (4, 4, 4)
    """
    frame, (row, column) = clean(frame), grid(frame)
    height = frame.shape[0]
    radius = smoothstep(band, band + 0.35, abs((row + 0.5) / height - focus)) * softness * height
    offsets = np.linspace(-1, 1, 13)
    weights = np.exp(-3 * offsets**2) / np.exp(-3 * offsets**2).sum()
    for dy, dx in (1, 0), (0, 1):
        reach = radius[..., None] * offsets
        taps = sample(frame, row[..., None] + dy * reach, column[..., None] + dx * reach)
        frame = (taps * weights[:, None]).sum(axis=2)
    return frame


@glab.fuse
def lens_distortion(
    frame: Premultiplied,
    bulge: Annotated[float, -0.3, 1] = 0.4,
    fringe: Annotated[float, 0, 0.05] = 0.012,
) -> Tensor:
    """Barrel distortion, or pincushion below 0, that bends each colour a little differently.

    >>> lens_distortion(glab.eye(2), bulge=0.0, fringe=0.0)[..., 0].tolist()
    [[1.0, 0.0], [0.0, 1.0]]
    """
    frame = clean(frame)
    (height, width, _), (row, column) = frame.shape, grid(frame)
    y, x = row - (height - 1) / 2, column - (width - 1) / 2
    out = 4 * (y * y + x * x) / glab.square(glab.hypot(height, width))  # 1 in the corners
    scale = (1 + bulge * out) / (1 + glab.maximum(bulge, 0.0))  # which keeps them in the frame
    bends = [scale * (1 + k * fringe * out) - 1 for k in (-1, 0, 1)]
    return split_colors(*(sample(frame, row + y * k, column + x * k) for k in bends))


@glab.fuse
def shock_wave(
    frame: Premultiplied,
    time: float,
    center: Annotated[Vector, 0, 1] = (0.5, 0.5),
    strength: Annotated[float, 0, 0.1] = 0.04,
    period: Annotated[float, 0.5, 5] = 2.0,
) -> Tensor:
    """A ring of bent light spreads from `center`, given as fractions of the height and width.

    >>> shock_wave(glab.ones((4, 4)), 0.5).shape
    (4, 4, 4)
    """
    frame, (row, column) = clean(frame), grid(frame)
    height, width, _ = frame.shape
    away = (vector(row, column) + 0.5 - vector(height, width) * center) / height
    age = fract(time / period)
    gap = glab.clip((length(away) - age) / 0.1, -1, 1)
    push = (
        gap * glab.square(1 - gap * gap) * 3.5 * strength * height * (1 - age) * saturate(8 * age)
    )
    bend = normalize(away) * push[..., None]
    return sample(frame, row - bend[..., 0], column - bend[..., 1])
