"""Effects as a three.js developer would write them, with no thought for the compiler."""

import numpy as np

import glab
from glab.image import sample


def mix(a, b, t):
    return a + (b - a) * t


def smoothstep(low, high, x):
    t = glab.clip((x - low) / (high - low), 0, 1)
    return t * t * (3 - 2 * t)


def luma(c):
    return 0.2126 * c[..., 0] + 0.7152 * c[..., 1] + 0.0722 * c[..., 2]


def length(v):
    return glab.sqrt(glab.sum(v * v, axis=-1))


def grid(frame):
    return glab.arange(frame.shape[0])[:, None], glab.arange(frame.shape[1])[None, :]


def shift(x, dy, dx):
    n, (h, w) = max(abs(dy), abs(dx)), x.shape[:2]
    padded = glab.pad(x, [(n, n), (n, n)] + [(0, 0)] * (x.ndim - 2), mode="edge")
    return padded[n + dy : n + dy + h, n + dx : n + dx + w]


TAPS = np.arange(41)
DISC = np.sqrt((TAPS + 0.5) / 41) * [np.sin(TAPS * 2.39996), np.cos(TAPS * 2.39996)]


def bokeh(frame, depth, focus=7.0, aperture=8.0):
    """41 taps in a Python loop."""
    row, column = grid(frame)
    radius = glab.clip(abs(1 - focus / depth), 0, 1) * aperture
    total = 0
    for dy, dx in DISC.T.tolist():
        total = total + sample(frame[..., :3], row + radius * dy, column + radius * dx)
    return total / 41


def bokeh_on_an_axis(frame, depth, focus=7.0, aperture=8.0):
    """The same taps, the NumPy way."""
    row, column = grid(frame)
    radius = (glab.clip(abs(1 - focus / depth), 0, 1) * aperture)[..., None]
    rows, columns = row[..., None] + radius * DISC[0], column[..., None] + radius * DISC[1]
    return sample(frame[..., :3], rows, columns).mean(axis=2)


BLUE, GREEN, RED = np.meshgrid(*[np.linspace(0, 1, 33)] * 3, indexing="ij")
CUBE = np.stack([RED**0.8, 0.9 * GREEN + 0.1 * RED, BLUE**1.3], axis=-1).astype("f4")


def lut(frame, intensity=1.0):
    """A 33x33x33 colour table, interpolated from eight corners."""
    table, at = glab.asarray(CUBE), glab.clip(frame[..., :3], 0, 1) * 32
    low = glab.astype(glab.minimum(glab.floor(at), 31), glab.int32)
    t = at - low

    def line(b, g):
        ends = [table[low[..., 2] + b, low[..., 1] + g, low[..., 0] + r] for r in (0, 1)]
        return mix(*ends, t[..., 0:1])

    planes = [mix(line(b, 0), line(b, 1), t[..., 1:2]) for b in (0, 1)]
    return mix(frame[..., :3], mix(*planes, t[..., 2:3]), intensity)


def antialias(frame):
    """FXAA, with a search of six steps each way along the edge."""
    light, (row, column) = luma(frame), grid(frame)
    around = [(-1, 0), (1, 0), (0, 1), (0, -1), (-1, 1), (-1, -1), (1, 1), (1, -1)]
    n, s, e, w, ne, nw, se, sw = (shift(light, *d) for d in around)
    cross = glab.stack([light, n, s, e, w], axis=-1)
    high = cross.max(axis=-1)
    contrast = high - cross.min(axis=-1)
    average = (2 * (n + s + e + w) + ne + nw + se + sw) / 12
    subpixel = smoothstep(0, 1, abs(average - light) / contrast) ** 2
    down = abs(n + s - 2 * light) * 2 + abs(ne + se - 2 * e) + abs(nw + sw - 2 * w)
    across = abs(e + w - 2 * light) * 2 + abs(ne + nw - 2 * n) + abs(se + sw - 2 * s)
    level = down >= across
    after, before = glab.where(level, s, e), glab.where(level, n, w)
    back = abs(after - light) < abs(before - light)
    side, edge = glab.where(back, -1.0, 1.0), (light + glab.where(back, before, after)) / 2
    enough = glab.maximum(abs(after - light), abs(before - light)) / 4
    uy, ux = glab.where(level, 0.0, 1.0), glab.where(level, 1.0, 0.0)
    y, x = row + ux * side / 2, column + uy * side / 2
    ends = []
    for way in (1, -1):
        far, change, done = 0 * light, 0 * light, light != light
        for step in (1, 1.5, 2, 2, 2, 4):
            far = glab.where(done, far, far + step)
            found = sample(light, y + way * far * uy, x + way * far * ux)
            change = glab.where(done, change, found - edge)
            done = abs(change) >= enough
        ends.append((glab.where(done, far, far + 8), change))
    (a, a_change), (b, b_change) = ends
    same = (glab.where(a <= b, a_change, b_change) >= 0) == (light >= edge)
    along = glab.where(same, 0.0, 0.5 - glab.minimum(a, b) / (a + b))
    flat = contrast < glab.maximum(0.0312, 0.063 * high)
    blend = glab.where(flat, 0.0, glab.maximum(subpixel, along)) * side
    return sample(frame, row + blend * ux, column + blend * uy)


def raymarch(frame, time):
    """48 steps through a lattice of spheres."""
    (h, w, _), (row, column) = frame.shape, grid(frame)
    parts = glab.broadcast_arrays((column - w / 2) / h, (h / 2 - row) / h, glab.ones(()))
    ray = glab.stack(parts, axis=-1)
    ray, t = ray / length(ray)[..., None], 0 * frame[..., 0]
    for _ in range(48):
        p = ray * t[..., None] + glab.asarray([0, 0, 1.0]) * time
        t = t + length(p - glab.floor(p) - 0.5) - 0.2
    return 1 / (1 + 0.1 * t * t)


def film(frame, time, intensity=0.5):
    """Grain, from the usual hash of a sine."""
    (h, w, _), (row, column) = frame.shape, grid(frame)
    u, v = (column + 0.5) / w + time, (row + 0.5) / h + time
    angle = (u - glab.floor(u)) * 12.9898 + (v - glab.floor(v)) * 78.233
    noise = glab.sin(angle) * 43758.5453
    grain = glab.clip(0.1 + noise - glab.floor(noise), 0, 1)
    return frame[..., :3] * (1 + grain * intensity)[..., None]


def lut_by_tap(frame, intensity=1.0):
    at = frame * 32
    return mix(frame[..., :3], sample(CUBE, at[..., 2], at[..., 1], at[..., 0]), intensity)


def occlusion(frame, depth, radius=12.0):
    """16 taps on a spiral that turns from pixel to pixel, and a 3x3 blur."""
    row, column = grid(frame)
    turn, total = (row * 3 + column * 5) % 8 * 0.785, 0
    for k in range(16):
        angle, reach = turn + k * 2.4, radius * ((k + 0.5) / 16) ** 0.5
        there = sample(depth, row + reach * glab.sin(angle), column + reach * glab.cos(angle))
        total = total + smoothstep(0, 1, depth - there)
    open_sky = 1 - total / 16
    blurred = sum(shift(open_sky, dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1)) / 9
    return frame[..., :3] * blurred[..., None]


def light_rays(frame, x=0.5, y=0.3, decay=0.96):
    (h, w, _), (row, column) = frame.shape, grid(frame)
    bright = glab.clip(frame[..., :3] - 0.6, 0)
    total, weight = 0, 1.0
    for k in range(60):
        total = total + weight * sample(bright, mix(row, y * h, k / 60), mix(column, x * w, k / 60))
        weight = weight * decay
    return frame[..., :3] + total / 20


def jump_flood(frame):
    """The distance to the nearest bright pixel, in five jumps."""
    row, column = grid(frame)
    here = glab.stack(glab.broadcast_arrays(row * 1.0, column * 1.0), axis=-1)
    best = glab.where((luma(frame) > 0.8)[..., None], here, -1e3)
    for jump in (16, 8, 4, 2, 1):
        seeds, nearest = best, length(best - here)
        for dy in (-jump, 0, jump):
            for dx in (-jump, 0, jump):
                other = shift(seeds, dy, dx)
                distance = length(other - here)
                best = glab.where((distance < nearest)[..., None], other, best)
                nearest = glab.minimum(distance, nearest)
    return nearest / 32


def stencil_by_slices(frame):
    return sum(shift(frame, dy, dx) * (dy + 2 * dx) for dy in range(-2, 3) for dx in range(-2, 3))


def stencil_by_indices(frame):
    (h, w, _), (row, column) = frame.shape, grid(frame)
    return sum(
        frame[glab.clip(row + dy, 0, h - 1), glab.clip(column + dx, 0, w - 1)] * (dy + 2 * dx)
        for dy in range(-2, 3)
        for dx in range(-2, 3)
    )


def raymarch_in_a_loop(frame, time, steps=48):
    """`raymarch`, with a slider for its count, and rays that stop where they hit."""
    (h, w, _), (row, column) = frame.shape, grid(frame)
    parts = glab.broadcast_arrays((column - w / 2) / h, (h / 2 - row) / h, glab.ones(()))
    ray = glab.stack(parts, axis=-1)
    ray = ray / length(ray)[..., None]

    def step(i, carry):
        p = ray * carry[0][..., None] + glab.asarray([0, 0, 1.0]) * time
        gap = length(p - glab.floor(p) - 0.5) - 0.2
        return carry[0] + gap, gap

    start = glab.zeros((h, w)), glab.ones((h, w))
    t, _ = glab.fori_loop(0, steps, step, start, until=lambda carry: carry[1] < 1e-3)
    return 1 / (1 + 0.1 * t * t)


def diffusion(frame, steps=8):
    """Each turn needs its neighbours' last, so the passes repeat."""

    def step(i, x):
        return (shift(x, 1, 0) + shift(x, -1, 0) + shift(x, 0, 1) + shift(x, 0, -1)) / 4 + i / 100

    return glab.fori_loop(0, steps, step, frame)
