"""Following rays through the scene, by its depths."""

from typing import Annotated

import glab
from glab import Tensor
from glab.image import gaussian_blur, sample
from glab.shading import (
    Camera,
    Light,
    Premultiplied,
    Texture,
    clean,
    dot,
    finite,
    grid,
    length,
    mix,
    normalize,
    pixel_of,
    reflect,
    rgba,
    saturate,
    shift,
    smoothstep,
    transform,
    vector,
    view_position,
)

__all__ = ["reflections", "volumetric_light"]


@glab.fuse
def reflections(
    frame: Premultiplied,
    depth: Tensor,
    normal: Tensor,
    base_color: Tensor,
    roughness: Tensor,
    metalness: Tensor,
    camera: Camera,
    reach: Annotated[float, 0.5, 30] = 8.0,
    thickness: Annotated[float, 0.01, 2] = 0.4,
    wetness: Annotated[float, 0, 1] = 0.7,
) -> Tensor:
    """Smooth surfaces mirror what is on the screen, up to `reach` units away.

    Each thing is taken to be `thickness` deep. `wetness` makes what faces up shine.

    >>> flat, one = glab.shading.Camera(*[glab.eye(4)] * 3, 0.1, 9.0), glab.ones((2, 2))
    >>> reflections(one, one, glab.zeros((2, 2, 3)), one[..., None], one, one, flat)[0, 0].tolist()
    [1.0, 1.0, 1.0, 1.0]
    """
    frame, depth, normal = clean(frame), glab.inline(finite(depth)), finite(normal)
    here, (height, width) = view_position(depth, camera), depth.shape
    sight = normalize(here - here * [1, 1, 0] * camera.projection[3, 3])
    start, ray = here + normal * 0.004 * depth[..., None], reflect(sight, normal)
    most = glab.minimum(reach, abs(depth - camera.near) / glab.maximum(1.1 * ray[..., 2], 1e-6))

    def behind(far: Tensor) -> Tensor:
        """How far the ray has gone behind what is seen there."""
        point = start + ray * far[..., None]
        return -point[..., 2] - sample(depth, *pixel_of(point, camera, depth))

    # Go along the ray in ever longer steps, until one ends just behind something.
    def march(i: int, found: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        before, after = found[1], most * glab.square((i + 1) / 40)
        gap = behind(after)
        return before, after, (gap > 0) & (gap < thickness + after - before)

    none = glab.zeros(depth.shape)
    *span, hit = glab.fori_loop(0, 40, march, (none, none, none > 0), until=lambda found: found[2])

    def halve(_: int, span: list[Tensor]) -> list[Tensor]:
        middle = (span[0] + span[1]) / 2
        is_past = behind(middle) > 0
        return [glab.where(is_past, span[0], middle), glab.where(is_past, middle, span[1])]

    _, far = glab.fori_loop(0, 6, halve, span)
    row, column = pixel_of(start + ray * far[..., None], camera, depth)
    # Fade what the screen cannot show: its edges, the ray's end, and the rims and backs of things.
    rim = abs(sum(shift(depth, *way) for way in ((-1, 0), (1, 0), (0, -1), (0, 1))) - 4 * depth)
    edge = glab.maximum(abs(2 * row / height - 1), abs(2 * column / width - 1))
    facing = -dot(sample(normal, row, column), ray)
    seen = smoothstep(1, 0.85, edge) * smoothstep(1, 0.6, far / reach) * smoothstep(0, 0.15, facing)
    seen = seen * smoothstep(thickness, 0, sample(rim, row, column))
    seen = glab.where(hit, seen * saturate(dot(normal, normal)), 0.0)
    mirrored = finite(rgba(sample(frame, row, column)[..., :3] * seen[..., None], seen))

    wet = wetness * saturate(dot(normal, camera.world[1, :3]))
    rough, metal = saturate(finite(roughness)) * (1 - wet), saturate(finite(metalness))
    mirrored = mix(mirrored, gaussian_blur(mirrored, 3.0, radius=6), saturate(2 * rough)[..., None])
    mirrored = mirrored * (smoothstep(0.9, 0.1, rough) * saturate(frame[..., 3]))[..., None]
    head_on = mix(0.04 + 0.3 * wet[..., None], finite(base_color), metal[..., None])
    fresnel = mix(head_on, 1.0, saturate(1 + dot(sight, normal))[..., None] ** 5)  # Schlick's
    own = 1 - mirrored[..., 3:] * mix(fresnel, 1.0, metal[..., None])
    return rgba(frame[..., :3] * own + mirrored[..., :3] * fresnel, frame[..., 3])


@glab.fuse
def volumetric_light(
    frame: Premultiplied,
    depth: Tensor,
    camera: Camera,
    light: Light,
    shadow_map: Texture,
    density: Annotated[float, 0, 0.3] = 0.05,
    reach: Annotated[float, 1, 50] = 14.0,
    forward: Annotated[float, 0, 0.9] = 0.3,
    contrast: Annotated[float, 1, 8] = 2.5,
) -> Tensor:
    """Dust in the first `reach` units of air catches the light, and shadows cut shafts in it.

    `forward` makes it brighter towards the light. A `contrast` above 1 deepens the shafts.

    >>> flat, up = glab.shading.Camera(*[glab.eye(4)] * 3, 0.1, 9.0), glab.asarray([0.0, 1.0, 0.0])
    >>> sun = glab.shading.Light(up, up, glab.ones(3), -1.0, glab.eye(4))
    >>> open_sky, black = glab.shading.Texture.of([[1.0]]), glab.zeros((1, 1))
    >>> volumetric_light(black, black + 9, flat, sun, open_sky, forward=0.0)[0, 0, 0].item()
    0.09...
    """
    frame, depth, (row, column) = clean(frame), finite(depth), grid(frame)
    seen = view_position(depth, camera)
    start = seen * [1, 1, 0] * camera.projection[3, 3]  # the eye, unless the rays are parallel
    eye, surface = (transform(camera.world, point) for point in (start, seen))
    sight, far = normalize(surface - eye), glab.minimum(length(surface - eye), reach)
    offset = ((row % 3 * 3 + column % 3 * 4) % 9 + 0.5) / 9  # the blur below takes in all nine

    def march(i: int, total: Tensor) -> Tensor:
        along = far * (i + offset) / 32
        point = eye + sight * along[..., None]
        u, v, away = glab.unstack(transform(light.shadow_matrix, point), axis=-1)
        is_mapped = (abs(u - 0.5) < 0.5) & (abs(v - 0.5) < 0.5) & (away < 1)
        is_shaded = is_mapped & (shadow_map.sample(u, v)[..., 0] < away)
        # A spot shines from one place, within its cone, and less with the distance squared.
        is_spot, to_lamp = light.cone > -1, light.position - point
        towards = glab.where(is_spot, normalize(to_lamp), light.direction)
        beam = smoothstep(0, 0.02, dot(towards, light.direction) - light.cone)
        shine = glab.where(is_spot, beam / (dot(to_lamp, to_lamp) + 0.01), 1.0)
        bend = 1 + forward**2 - 2 * forward * dot(sight, towards)
        phase = (1 - forward**2) / (bend * glab.sqrt(bend))  # Henyey and Greenstein's
        scattered = shine * phase * glab.exp(-density * along) * density * far / 32
        return total + vector(glab.where(is_shaded, 0.0, scattered), scattered)

    sums = glab.fori_loop(0, 32, march, glab.zeros((*depth.shape, 2)))  # with shadows, and without
    ways = [(dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1)]
    alike = [saturate(1 - 8 * abs(shift(far, *way) - far) / reach)[..., None] for way in ways]
    smooth = sum(shift(sums, *way) * w for way, w in zip(ways, alike, strict=True)) / sum(alike)
    lit, most = glab.unstack(glab.asarray(smooth), axis=2)
    glow = most * saturate(lit / (most + 1e-9)) ** contrast * saturate(frame[..., 3]) / 4
    clear = glab.exp(-density * far)[..., None]
    return rgba(frame[..., :3] * clear + glow[..., None] * light.color, frame[..., 3])
