"""The effects that `glab.effects` offers. They use only public names, so each can be copied."""

from typing import Annotated

import numpy as np

import glab
from glab import Tensor

__all__ = ["bloom", "blur", "dither", "fog", "sobel", "tone_map", "trails", "vignette"]


@glab.fuse
def sobel(frame: Tensor, gain: Annotated[float, 0, 8] = 2.0) -> Tensor:
    """Edges: how fast the brightness changes.

    >>> step = glab.asarray([[[0.0] * 4, [0.0] * 4, [1.0] * 4]])
    >>> sobel(step, gain=1.0).numpy().round(2)
    array([[0., 1., 1.]], dtype=float32)
    """
    luma = 0.2126 * frame[..., 0] + 0.7152 * frame[..., 1] + 0.0722 * frame[..., 2]
    p = glab.pad(luma, 1, mode="edge")
    across, down = p[:, 2:] - p[:, :-2], p[2:] - p[:-2]
    dx = across[:-2] + 2 * across[1:-1] + across[2:]
    dy = down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]
    return glab.sqrt(dx * dx + dy * dy) * (gain / 4)


@glab.fuse
def blur(frame: Tensor, sigma: Annotated[float, 0, 4] = 3.0) -> Tensor:
    """A Gaussian blur, down the columns and then along the rows. `sigma` is in pixels.

    >>> blur(glab.ones((3, 5, 4))).shape
    (3, 5, 4)
    """
    return glab.image.gaussian_blur(frame, sigma, radius=12)


@glab.fuse
def bloom(
    frame: Tensor,
    threshold: Annotated[float, 0, 3] = 0.8,
    strength: Annotated[float, 0, 3] = 1.0,
    sigma: Annotated[float, 0, 4] = 3.5,
) -> Tensor:
    """Light above `threshold` spills over its neighbours. It is blurred at a quarter of the size.

    >>> round(bloom(glab.full((4, 4, 4), 2.0), threshold=1.0)[0, 0, 0].item(), 3)
    3.0
    """
    colour = frame[..., :3]
    bright = glab.nn.avg_pool(glab.clip(colour - threshold, 0), 4, padding="same")
    glow = glab.image.gaussian_blur(bright, sigma, radius=12)
    return colour + strength * glab.image.resize(glow, frame.shape[:2])


@glab.fuse
def vignette(
    frame: Tensor,
    darkness: Annotated[float, 0, 4] = 1.5,
    aberration: Annotated[float, 0, 0.05] = 0.012,
) -> Tensor:
    """A cheap lens: dark corners, and red and blue drawn at slightly different scales.

    >>> vignette(glab.ones((1, 3, 4)), darkness=1.0)[0, :, 1].numpy().round(2)
    array([0.48, 1.  , 0.48], dtype=float32)
    """
    height, width, _ = frame.shape
    row, column = glab.arange(height)[:, None], glab.arange(width)
    y, x = row - (height - 1) / 2, column - (width - 1) / 2  # pixels from the centre
    red = glab.image.sample(frame[..., 0], row - aberration * y, column - aberration * x)
    blue = glab.image.sample(frame[..., 2], row + aberration * y, column + aberration * x)
    falloff = 1 + darkness * 4 * ((x / width) ** 2 + (y / height) ** 2)
    return glab.stack([red, frame[..., 1], blue], axis=-1) / (falloff * falloff)[..., None]


@glab.fuse
def dither(frame: Tensor, levels: Annotated[int, 2, 16] = 4) -> Tensor:
    """A few levels for each channel, with a Bayer matrix choosing which pixels round up.

    >>> dither(glab.full((2, 2, 4), 0.25), levels=2)[..., 0].tolist()
    [[0.0, 1.0], [1.0, 0.0]]
    """
    bayer = np.array([[0, 8, 2, 10], [12, 4, 14, 6], [3, 11, 1, 9], [15, 7, 13, 5]])
    height, width, _ = frame.shape
    table = glab.asarray((bayer + 0.5) / 16)
    nudge = table[glab.arange(height)[:, None] % 4, glab.arange(width) % 4]
    tone = glab.sqrt(glab.clip(frame[..., :3], 0, 1))  # so that the steps look even
    return glab.square(glab.floor(tone * (levels - 1) + nudge[..., None]) / (levels - 1))


@glab.fuse
def tone_map(frame: Tensor, key: Annotated[float, 0.01, 1] = 0.18) -> Tensor:
    """Expose the frame so that its typical brightness is `key`, then roll the highlights off.

    >>> [round(tone_map(glab.full((2, 2, 4), x))[0, 0, 0].item(), 1) for x in (0.1, 100.0)]
    [0.3, 0.3]
    """
    luma = 0.2126 * frame[..., 0] + 0.7152 * frame[..., 1] + 0.0722 * frame[..., 2]
    typical = glab.exp(glab.mean(glab.log(glab.clip(luma, 0.05))))  # black must not dominate
    x = glab.clip(frame[..., :3], 0) * (key / typical)
    # Krzysztof Narkowicz's fit to the ACES film curve.
    return glab.clip(x * (2.51 * x + 0.03) / (x * (2.43 * x + 0.59) + 0.14), 0, 1)


@glab.fuse
def fog(frame: Tensor, depth: Tensor, density: Annotated[float, 0, 0.3] = 0.07) -> Tensor:
    """Far things fade into the air. `depth` is `(height, width)`, in the scene's units.

    >>> fog(glab.zeros((1, 2, 4)), glab.asarray([[0.0, 1000.0]]))[0, :, 2].tolist()
    [0.0, 0.75]
    """
    air = glab.asarray([0.55, 0.62, 0.75])
    clear = glab.exp(-glab.square(density * depth))[..., None]
    return clear * frame[..., :3] + (1 - clear) * air


@glab.fuse
def trails(frame: Tensor, previous: Tensor, decay: Annotated[float, 0, 1] = 0.9) -> Tensor:
    """Bright things leave a fading streak. `previous` is what this returned for the last frame.

    >>> trails(glab.zeros((1, 1, 4)), glab.ones((1, 1, 4)), decay=0.5).tolist()
    [[[0.5, 0.5, 0.5, 0.5]]]
    """
    return glab.maximum(frame, previous * decay)
