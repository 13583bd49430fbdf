"""Light that spreads, and light that the scene takes away."""

from typing import Annotated

import numpy as np

import glab
from glab import Tensor
from glab.image import gaussian_blur, resize, sample
from glab.shading import (
    Camera,
    Color,
    Premultiplied,
    Vector,
    add_light,
    clean,
    dot,
    finite,
    grid,
    length,
    mix,
    rgba,
    saturate,
    shift,
    smoothstep,
    transform,
    vector,
    view_position,
)

__all__ = ["bloom", "fog", "ground_fog", "light_rays", "mip_bloom", "occlusion", "selective_bloom"]


@glab.fuse
def bloom(
    frame: Premultiplied,
    threshold: Annotated[float, 0, 3] = 0.8,
    strength: Annotated[float, 0, 3] = 1.0,
    sigma: Annotated[float, 0, 4] = 3.5,
) -> Tensor:
    """Light above `threshold` spills over its neighbours. It is blurred at a quarter of the size.

    >>> round(bloom(glab.full((4, 4, 4), 2.0), threshold=1.0)[0, 0, 0].item(), 3)
    3.0
    """
    frame = clean(frame)
    bright = glab.nn.avg_pool(glab.clip(frame[..., :3] - threshold, 0), 4, padding="same")
    glow = gaussian_blur(bright, sigma, radius=12)
    return add_light(frame, strength * resize(glow, frame.shape[:2]))


@glab.fuse
def mip_bloom(
    frame: Premultiplied,
    threshold: Annotated[float, 0, 3] = 1.0,
    strength: Annotated[float, 0, 3] = 1.0,
    spread: Annotated[float, 0, 1] = 0.65,
) -> Tensor:
    """A glow with a bright core and a wide halo, from a chain of ever smaller pictures.

    >>> round(mip_bloom(glab.full((4, 4), 3.0))[0, 0, 0].item(), 3)
    5.0
    """
    frame = clean(frame)
    light = glab.maximum(frame[..., :3].max(axis=-1, keepdims=True), 1e-6)
    chain = [glab.maximum(frame[..., :3], 0) * saturate(1 - threshold / light)]
    for _ in range(5):
        half = glab.nn.avg_pool(chain[-1], 2, padding="same")
        chain.append(gaussian_blur(half, 1.2, radius=3))
    glow = chain.pop()
    for level in chain[:0:-1]:
        glow = mix(level, resize(glow, level.shape[:2]), spread)
    return add_light(frame, strength * resize(glow, frame.shape[:2]))


@glab.fuse
def selective_bloom(
    frame: Premultiplied, mask: Tensor, strength: Annotated[float, 0, 4] = 1.8
) -> Tensor:
    """Only the selected objects glow, however dim they are.

    >>> selective_bloom(glab.ones((4, 4)), glab.zeros((4, 4)))[0, 0].tolist()
    [1.0, 1.0, 1.0, 1.0]
    """
    frame = clean(frame)
    chosen = frame * finite(mask)[..., None]
    glowing: Tensor = mip_bloom(chosen, threshold=0.0, strength=strength)
    return add_light(frame, (glowing - chosen)[..., :3])


@glab.fuse
def light_rays(
    frame: Premultiplied,
    source: Annotated[Vector, -0.5, 1.5] = (0.25, 0.5),
    threshold: Annotated[float, 0, 2] = 0.25,
    strength: Annotated[float, 0, 4] = 1.5,
    tint: Color = (1.0, 0.9, 0.7),
) -> Tensor:
    """Bright things streak away from `source`, given as fractions of the height and width.

    >>> light_rays(glab.zeros((4, 4)))[0, 0].tolist()
    [0.0, 0.0, 0.0, 1.0]
    """
    frame = clean(frame)
    rays = glab.nn.avg_pool(glab.clip(frame[..., :3] - threshold, 0, 2), 2, padding="same")
    row, column = grid(rays)
    sun = vector(*rays.shape[:2]) * source - 0.5
    # Eight long steps towards the source, and then eight short ones to fill each gap.
    for stride in 8, 1:
        steps = np.arange(8) * stride
        way, weights = 1 - 0.982**steps, 0.965**steps
        taps = sample(rays, mix(row[..., None], sun[0], way), mix(column[..., None], sun[1], way))
        rays = (taps * (weights / weights.sum())[:, None]).sum(axis=2)
    return add_light(frame, resize(rays, frame.shape[:2]) * strength * tint)


@glab.fuse
def occlusion(
    frame: Premultiplied,
    depth: Tensor,
    normal: Tensor,
    camera: Camera,
    radius: Annotated[float, 0.05, 3] = 0.7,
    strength: Annotated[float, 0, 6] = 3.0,
) -> Tensor:
    """Corners and crevices darken, by how much of the scene hangs over them within `radius`.

    >>> flat = glab.shading.Camera(glab.eye(4), glab.eye(4), glab.eye(4), 0.0, 9.0)
    >>> facing = glab.broadcast_to(glab.asarray([0.0, 0.0, 1.0]), (4, 4, 3))
    >>> occlusion(glab.ones((4, 4)), glab.ones((4, 4)), facing, flat)[0, 0].tolist()
    [1.0, 1.0, 1.0, 1.0]
    """
    frame, depth, normal, (row, column) = clean(frame), finite(depth), finite(normal), grid(frame)
    here, lens, height = view_position(depth, camera), camera.projection, frame.shape[0]
    shrink = glab.maximum(lens[3, 3] - lens[3, 2] * depth, 1e-6)
    pixels = glab.minimum(radius * lens[1, 1] / shrink, 0.5) * height / 2
    turn = (row % 3 * 3 + column % 3 * 4) % 9 / 9  # the blur below takes in all nine

    def look(i: int, total: Tensor) -> Tensor:
        angle, reach = i * 2.39996 + turn * 2 * np.pi, pixels * (i + turn + 0.1) / 12
        gap = sample(here, row + reach * glab.sin(angle), column + reach * glab.cos(angle)) - here
        far = length(gap)
        above = dot(gap, normal) / (far + 0.05 * radius)
        return total + saturate(above - 0.1) * smoothstep(2 * radius, radius / 2, far)

    hidden = glab.fori_loop(0, 12, look, glab.zeros(depth.shape)) / 12
    ways = [(dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1)]
    alike = [saturate(1 - 2 * abs(shift(depth, *way) - depth) / radius) for way in ways]
    smooth = sum(shift(hidden, *way) * w for way, w in zip(ways, alike, strict=True)) / sum(alike)
    return rgba(frame[..., :3] * glab.exp(-2 * strength * smooth)[..., None], frame[..., 3])


@glab.fuse
def fog(frame: Premultiplied, depth: Tensor, density: Annotated[float, 0, 0.3] = 0.07) -> Tensor:
    """Far things fade into the air. `depth` is `(height, width)`, in the scene's units.

    >>> fog(glab.zeros((1, 2)), glab.asarray([[0.0, 1000.0]]))[0, :, 2].tolist()
    [0.0, 0.75]
    """
    frame, air = clean(frame), glab.asarray([0.55, 0.62, 0.75])
    clear = glab.exp(-glab.square(density * finite(depth)))[..., None]
    return rgba(mix(air * saturate(frame[..., 3:]), frame[..., :3], clear), frame[..., 3])


@glab.fuse
def ground_fog(
    frame: Premultiplied,
    depth: Tensor,
    camera: Camera,
    density: Annotated[float, 0, 2] = 0.5,
    thickness: Annotated[float, 0.05, 3] = 0.3,
    color: Color = (0.5, 0.58, 0.72),
) -> Tensor:
    """Mist that lies on the plane y = 0, and thins by e for each `thickness` above it.

    >>> flat = glab.shading.Camera(glab.eye(4), glab.eye(4), glab.eye(4), 0.0, 9.0)
    >>> ground_fog(glab.ones((1, 1)), glab.ones((1, 1)), flat, color=(0, 0, 0))[0, 0, 0].item()
    0.606...
    """
    frame, seen = clean(frame), view_position(finite(depth), camera)
    start = seen * [1, 1, 0] * camera.projection[3, 3]  # the eye, unless the rays are parallel
    ends = (transform(camera.world, point)[..., 1] for point in (start, seen))
    eye, surface = (glab.maximum(y / thickness, 0) for y in ends)
    rise = glab.maximum(abs(surface - eye), 1e-4)
    mean = glab.exp(-glab.minimum(eye, surface)) * -glab.expm1(-rise) / rise  # along the ray
    clear = glab.exp(-density * mean * length(seen - start))
    mist = saturate(frame[..., 3:]) * color
    return rgba(mix(mist, frame[..., :3], clear[..., None]), frame[..., 3])
