"""Effects that are each written in several ways, which should all cost about the same.

`SPELLINGS[effect][way]` is a function of a frame and a depth.
"""

import functools
import itertools
from collections import defaultdict

import numpy as np

import glab
from glab.image import sample
from glab.shading import grid, length, luma, mix, shift, smoothstep, vector
from tests.programs import DISC

SPELLINGS = defaultdict(dict)


def spelling(function):
    effect, _, way = function.__name__.partition("__")
    SPELLINGS[effect][way] = function
    return function


def window(radius, step=1):
    return list(itertools.product(range(-radius * step, radius * step + 1, step), repeat=2))


def clipped(x, rows, columns):
    return x[glab.clip(rows, 0, x.shape[0] - 1), glab.clip(columns, 0, x.shape[1] - 1)]


def channels(x):
    return [x[..., k] for k in range(3)]


# A bilateral filter of 7x7 pixels.


@spelling
def bilateral__python_loop(frame, depth):
    rgb, total, weight = frame[..., :3], 0, 0
    for dy, dx in window(3):
        other = shift(rgb, dy, dx)
        w = glab.exp(-((other - rgb) ** 2).sum(axis=-1) * 20 - (dy * dy + dx * dx) / 8)
        total, weight = total + other * w[..., None], weight + w
    return total / weight[..., None]


@spelling
def bilateral__axis(frame, depth):
    rgb, (row, column), (dy, dx) = frame[..., :3], grid(frame), np.array(window(3)).T
    others = clipped(rgb, row[..., None] + dy, column[..., None] + dx)
    w = glab.exp(-((others - rgb[:, :, None]) ** 2).sum(axis=-1) * 20 - (dy * dy + dx * dx) / 8)
    return (others * w[..., None]).sum(axis=2) / w.sum(axis=2)[..., None]


@spelling
def bilateral__fori_loop(frame, depth):
    rgb, (row, column) = frame[..., :3], grid(frame)

    def body(i, carry):
        dy, dx = i // 7 - 3, i % 7 - 3
        other = sample(rgb, row + dy, column + dx)
        w = glab.exp(-((other - rgb) ** 2).sum(axis=-1) * 20 - (dy * dy + dx * dx) / 8)
        return carry[0] + other * w[..., None], carry[1] + w

    total, weight = glab.fori_loop(0, 49, body, (glab.zeros_like(rgb), glab.zeros_like(depth)))
    return total / weight[..., None]


@spelling
def bilateral__channels(frame, depth):
    (height, width), own = depth.shape, channels(frame)
    padded, totals, weight = [glab.pad(c, 3, mode="edge") for c in own], [0, 0, 0], 0
    for dy, dx in window(3):
        others = [c[3 + dy : 3 + dy + height, 3 + dx : 3 + dx + width] for c in padded]
        gap = sum((a - b) ** 2 for a, b in zip(others, own, strict=True))
        w = glab.exp(-gap * 20 - (dy * dy + dx * dx) / 8)
        totals, weight = [t + c * w for t, c in zip(totals, others, strict=True)], weight + w
    return glab.stack([total / weight for total in totals], axis=-1)


# Screen-space reflections: a ray takes 16 steps up the frame until it is behind the depth there.
# What it hits is blurred.


def mirrored_ray(depth):
    """How far a step goes in rows, in columns and in depth."""
    across = glab.clip(shift(depth, 0, 1) - depth, -0.5, 0.5)
    return -2.5 + 0 * across, across * 4, 0.02 * depth


def with_reflections(frame, hit, rows, columns):
    seen = sample(frame[..., :3], rows, columns) * hit[..., None]
    blurred = sum(shift(seen, *way) for way in window(1)) / 9
    return mix(frame[..., :3], blurred, glab.where(hit, 0.5, 0.2)[..., None])


def depth_at(depth, rows, columns):
    return sample(depth, rows, columns, method="nearest")


@spelling
def reflections__python_loop(frame, depth):
    (row, column), (dy, dx, dz) = grid(frame), mirrored_ray(depth)
    hit, steps = glab.zeros(depth.shape, bool), glab.zeros_like(depth)
    for k in range(1, 17):
        behind = depth + dz * k > depth_at(depth, row + dy * k, column + dx * k) + 0.25
        steps, hit = glab.where(behind & ~hit, float(k), steps), hit | behind
    return with_reflections(frame, hit, row + dy * steps, column + dx * steps)


@spelling
def reflections__axis(frame, depth):
    (row, column), (dy, dx, dz), k = grid(frame), mirrored_ray(depth), np.arange(1.0, 17)
    rows, columns = row[..., None] + dy[..., None] * k, column[..., None] + dx[..., None] * k
    behind = depth[..., None] + dz[..., None] * k > depth_at(depth, rows, columns) + 0.25
    hit = behind.any(axis=-1)
    steps = glab.where(hit, behind.argmax(axis=-1) + 1.0, 0.0)
    return with_reflections(frame, hit, row + dy * steps, column + dx * steps)


@spelling
def reflections__fori_loop(frame, depth):
    (row, column), (dy, dx, dz) = grid(frame), mirrored_ray(depth)

    def body(k, carry):
        hit, rows, columns = carry
        y, x = row + dy * k, column + dx * k
        new = (depth + dz * k > depth_at(depth, y, x) + 0.25) & ~hit
        return hit | new, glab.where(new, y, rows), glab.where(new, x, columns)

    start = glab.zeros(depth.shape, bool), row + 0 * depth, column + 0 * depth
    return with_reflections(frame, *glab.fori_loop(1, 17, body, start))


@spelling
def reflections__assignment(frame, depth):
    (row, column), (dy, dx, dz) = grid(frame), mirrored_ray(depth)
    hit, rows, columns = glab.zeros(depth.shape, bool), row + 0 * depth, column + 0 * depth
    for k in range(1, 17):
        y, x = row + dy * k, column + dx * k
        new = (depth + dz * k > depth_at(depth, y, x) + 0.25) & ~hit
        rows[new], columns[new] = y[new], x[new]
        hit |= new
    return with_reflections(frame, hit, rows, columns)


# A distance field: how far the nearest bright pixel is, by a jump flood of five rounds.


def seeds(frame):
    here = vector(*grid(frame)).astype("float32")
    return here, glab.where((luma(frame) > 0.8)[..., None], here, -1e3)


@spelling
def distance__python_loop(frame, depth):
    here, best = seeds(frame)
    for jump in (16, 8, 4, 2, 1):
        last = best
        for way in window(1, jump):
            other = shift(last, *way)
            nearer = ((other - here) ** 2).sum(axis=-1) < ((best - here) ** 2).sum(axis=-1)
            best = glab.where(nearer[..., None], other, best)
    return length(best - here) / 32


@spelling
def distance__channels(frame, depth):
    (row, column), bright = grid(frame), luma(frame) > 0.8
    y, x = glab.where(bright, row * 1.0, -1e3), glab.where(bright, column * 1.0, -1e3)
    least = (y - row) ** 2 + (x - column) ** 2
    for jump in (16, 8, 4, 2, 1):
        last = y, x
        for dy, dx in window(1, jump):
            v, u = (clipped(each, row + dy, column + dx) for each in last)
            gap = (v - row) ** 2 + (u - column) ** 2
            y, x = glab.where(gap < least, v, y), glab.where(gap < least, u, x)
            least = glab.minimum(gap, least)
    return glab.sqrt(least) / 32


@spelling
def distance__axis(frame, depth):
    here, best = seeds(frame)
    for jump in (16, 8, 4, 2, 1):
        others = glab.stack([best, *(shift(best, *way) for way in window(1, jump))], axis=2)
        nearest = ((others - here[:, :, None]) ** 2).sum(axis=-1).argmin(axis=-1)
        best = glab.take_along_axis(others, nearest[..., None, None], axis=2)[:, :, 0]
    return length(best - here) / 32


@spelling
def distance__fori_loop(frame, depth):
    (row, column), (here, start) = grid(frame), seeds(frame)

    def body(i, last):
        y, x = last
        for dy, dx in window(1):
            v, u = (sample(each, row + dy * (16 >> i), column + dx * (16 >> i)) for each in last)
            nearer = (v - row) ** 2 + (u - column) ** 2 < (y - row) ** 2 + (x - column) ** 2
            y, x = glab.where(nearer, v, y), glab.where(nearer, u, x)
        return y, x

    return length(vector(*glab.fori_loop(0, 5, body, (start[..., 0], start[..., 1]))) - here) / 32


# A ray march of 32 steps through a lattice of spheres, with ink where the distance jumps.


def rays(frame):
    (height, width, _), (row, column) = frame.shape, grid(frame)
    ray = vector((column - width / 2) / height, (height / 2 - row) / height, 1.0)
    return ray / length(ray)[..., None]


def inked(frame, t, glow):
    jump = abs(shift(t, 0, 1) + shift(t, 0, -1) + shift(t, 1, 0) + shift(t, -1, 0) - 4 * t)
    return frame[..., :3] * (1 / (1 + 0.1 * t * t + jump) + glow / 64)[..., None]


def gap_at(p):
    return length(p - glab.floor(p) - 0.5) - 0.2


@spelling
def march__python_loop(frame, depth):
    ray, t, glow = rays(frame), depth / 8, 0
    for _ in range(32):
        gap = gap_at(ray * t[..., None])
        t, glow = t + gap, glow + gap
    return inked(frame, t, glow)


@spelling
def march__fori_loop(frame, depth):
    def body(_, carry):
        gap = gap_at(ray * carry[0][..., None])
        return carry[0] + gap, carry[1] + gap

    ray = rays(frame)
    return inked(frame, *glab.fori_loop(0, 32, body, (depth / 8, glab.zeros_like(depth))))


@spelling
def march__slider(frame, depth, steps=32):
    def body(_, carry):
        gap = gap_at(ray * carry[..., :1])
        return carry + gap[..., None]

    ray = rays(frame)
    both = glab.fori_loop(0, steps, body, vector(depth / 8, 0.0))
    return inked(frame, both[..., 0], both[..., 1])


@spelling
def march__channels(frame, depth):
    ray, t, glow = channels(rays(frame)), depth / 8, 0
    for _ in range(32):
        x, y, z = (c * t - glab.floor(c * t) - 0.5 for c in ray)
        gap = glab.sqrt(x * x + y * y + z * z) - 0.2
        t, glow = t + gap, glow + gap
    return inked(frame, t, glow)


# Ambient occlusion: 12 taps on a spiral that turns from pixel to pixel, and then a blur.


def hidden(here, k, row, column):
    """By tap number `k`. `here` is a position in space, and the others may have a further axis."""
    angle, reach = (row * 3 + column * 5) % 8 * 0.785 + k * 2.4, k * 0.75 + 1
    there = sample(here, row + reach * glab.sin(angle), column + reach * glab.cos(angle))
    gap = there - (here if there.ndim == 3 else here[:, :, None])
    return smoothstep(0, 1, -gap[..., 2] / (1 + (gap * gap).sum(axis=-1)))


def positions(depth):
    row, column = grid(depth)
    return vector(row * depth / 500, column * depth / 500, depth)


@spelling
def occlusion__python_loop(frame, depth):
    here = positions(depth)
    dark = sum(hidden(here, k, *grid(depth)) for k in range(12)) / 12
    return frame[..., :3] * (1 - sum(shift(dark, *way) for way in window(1)) / 9)[..., None]


@spelling
def occlusion__axis(frame, depth):
    (row, column), (dy, dx) = (n[..., None] for n in grid(depth)), np.array(window(1)).T
    dark = hidden(positions(depth), glab.arange(12), row, column).mean(axis=-1)
    return frame[..., :3] * (1 - clipped(dark, row + dy, column + dx).mean(axis=-1, keepdims=True))


@spelling
def occlusion__fori_loop(frame, depth):
    here, (row, column), zero = positions(depth), grid(depth), glab.zeros_like(depth)
    dark = glab.fori_loop(0, 12, lambda k, sum: sum + hidden(here, k, row, column), zero) / 12

    def blur(i, total):
        return total + sample(dark, row + i // 3 - 1, column + i % 3 - 1)

    return frame[..., :3] * (1 - glab.fori_loop(0, 9, blur, zero) / 9)[..., None]


# A Kuwahara filter: 7x7 pixels go into eight sectors, and the most even sectors count most.

ANGLES = np.arange(8) * np.pi / 4


def shares(dy, dx, angle, xp=np):
    return xp.maximum(dy * np.sin(angle) + dx * np.cos(angle), 0) ** 2 + 1e-3


def evenest(sectors):
    blend = share = 0
    for total, squares, weight in sectors:
        mean = total / weight
        k = 1 / (1 + (abs(squares / weight - mean * mean).sum(-1, keepdims=True) * 8) ** 2)
        blend, share = blend + mean * k, share + k
    return blend / share


def evenest_on_an_axis(total, squares, weight):
    mean = total / weight
    k = 1 / (1 + (abs(squares / weight - mean * mean).sum(-1, keepdims=True) * 8) ** 2)
    return (mean * k).sum(axis=2) / k.sum(axis=2)


@spelling
def kuwahara__python_loop(frame, depth):
    sectors = [(0, 0, 0)] * 8
    for way in window(3):
        rgb = shift(frame[..., :3], *way)
        ks = (float(shares(*way, angle)) for angle in ANGLES)
        pairs = zip(sectors, ks, strict=True)
        sectors = [(a + rgb * k, b + rgb * rgb * k, c + k) for (a, b, c), k in pairs]
    return evenest(sectors)


@spelling
def kuwahara__carries_in_a_list(frame, depth):
    (row, column), zero = grid(frame), glab.zeros_like(frame[..., :3])

    def body(i, sectors):
        dy, dx = i // 7 - 3, i % 7 - 3
        rgb = sample(frame[..., :3], row + dy, column + dx)
        pairs = zip(sectors, (shares(dy, dx, angle, glab) for angle in ANGLES), strict=True)
        return [(a + rgb * k, b + rgb * rgb * k, c + k) for (a, b, c), k in pairs]

    return evenest(glab.fori_loop(0, 49, body, [(zero, zero, zero[..., :1])] * 8))


@spelling
def kuwahara__carries_on_an_axis(frame, depth):
    (row, column), zero = grid(frame), glab.zeros((*depth.shape, 8, 3))

    def body(i, sums):
        dy, dx = i // 7 - 3, i % 7 - 3
        rgb = sample(frame[..., :3], row + dy, column + dx)[:, :, None]
        k = shares(dy, dx, ANGLES[:, None], glab)
        return sums[0] + rgb * k, sums[1] + rgb * rgb * k, sums[2] + k

    return evenest_on_an_axis(*glab.fori_loop(0, 49, body, (zero, zero, zero[..., :1])))


@spelling
def kuwahara__axes(frame, depth):
    (row, column), (dy, dx) = grid(frame), np.array(window(3)).T
    rgb = clipped(frame[..., :3], row[..., None] + dy, column[..., None] + dx)[:, :, None]
    k = shares(dy, dx, ANGLES[:, None])[..., None]
    return evenest_on_an_axis((rgb * k).sum(axis=3), (rgb * rgb * k).sum(axis=3), k.sum(axis=1))


# A glow: the frame through a curve, and a blur of 13 taps each way.

BELL = np.exp(-(np.arange(-6, 7) ** 2) / 18) / np.exp(-(np.arange(-6, 7) ** 2) / 18).sum()


def curved(x):
    return glab.maximum(x, 0) ** 2.2


def blurred(x):
    for dy, dx in (0, 1), (1, 0):
        x = sum(shift(x, k * dy, k * dx) * w for k, w in enumerate(BELL.tolist(), -6))
    return x


@spelling
def glow__python_loop(frame, depth):
    return frame[..., :3] + blurred(curved(frame[..., :3]))


@spelling
def glow__channels(frame, depth):
    return glab.stack([c + blurred(curved(c)) for c in channels(frame)], axis=-1)


@spelling
def glow__assignment(frame, depth):
    rgb = frame[..., :3].copy()
    for k in range(3):
        rgb[..., k] += blurred(curved(frame[..., k]))
    return rgb


@spelling
def glow__axis(frame, depth):
    x, (row, column), k = curved(frame[..., :3]), grid(frame), np.arange(-6.0, 7)
    for dy, dx in (0, 1), (1, 0):
        taps = sample(x, row[..., None] + dy * k, column[..., None] + dx * k)
        x = (taps * BELL[:, None]).sum(axis=2)
    return frame[..., :3] + x


@spelling
def glow__library(frame, depth):
    return frame[..., :3] + glab.image.gaussian_blur(curved(frame[..., :3]), 3.0, radius=6)


# A step of the game of life, on a frame that wraps round.


def living(frame, neighbour):
    alive = (frame[..., 1] > 0.5).astype("float32")
    count = sum(neighbour(alive, *way) for way in window(1))
    return glab.where((count == 3) | ((count == 4) & (alive == 1)), 1.0, 0.0)


@spelling
def life__roll(frame, depth):
    return living(frame, lambda x, dy, dx: glab.roll(x, (dy, dx), (0, 1)))


@spelling
def life__pad_and_slice(frame, depth):
    h, w = depth.shape
    return living(
        frame, lambda x, i, j: glab.pad(x, 1, "wrap")[1 + i : 1 + i + h, 1 + j : 1 + j + w]
    )


@spelling
def life__indices(frame, depth):
    (h, w), (row, column) = depth.shape, grid(frame)
    return living(frame, lambda x, dy, dx: x[(row + dy) % h, (column + dx) % w])


@spelling
def life__sample(frame, depth):
    row, column = grid(frame)
    return living(frame, lambda x, dy, dx: sample(x, row + dy, column + dx, mode="wrap"))


# A bokeh of 41 taps, whose offsets are in a table.


def blur_radius(depth):
    return glab.clip(abs(1 - 7 / depth), 0, 1) * 8


@spelling
def bokeh__python_loop(frame, depth):
    (row, column), r = grid(frame), blur_radius(depth)
    return sum(sample(frame, row + r * dy, column + r * dx) for dy, dx in DISC.T.tolist()) / 41


@spelling
def bokeh__axis(frame, depth):
    (row, column), r = (n[..., None] for n in grid(frame)), blur_radius(depth)[..., None]
    return sample(frame, row + r * DISC[0], column + r * DISC[1]).mean(axis=2)


@spelling
def bokeh__stack(frame, depth):
    (row, column), r = grid(frame), blur_radius(depth)
    taps = [sample(frame, row + r * dy, column + r * dx) for dy, dx in DISC.T.tolist()]
    return glab.stack(taps).mean(axis=0)


@spelling
def bokeh__fori_loop(frame, depth):
    (row, column), r, disc = grid(frame), blur_radius(depth), glab.asarray(DISC)

    def body(i, total):
        return total + sample(frame, row + r * disc[0, i], column + r * disc[1, i])

    return glab.fori_loop(0, 41, body, glab.zeros_like(frame)) / 41


def corner_strength(xx, yy, xy):
    return (xx * yy - xy * xy) / (xx + yy + 1)


@spelling
def corners__a_sum_for_each(frame, depth):
    light = frame[..., :3].sum(axis=-1)
    dx, dy = shift(light, 0, 1) - shift(light, 0, -1), shift(light, 1, 0) - shift(light, -1, 0)
    sums = (sum(shift(x, *way) for way in window(2)) for x in (dx * dx, dy * dy, dx * dy))
    strength = corner_strength(*sums)
    return functools.reduce(glab.maximum, (shift(strength, *way) for way in window(1)))


@spelling
def corners__windows(frame, depth):
    def windows(x, radius):
        padded = np.pad(x, [(radius, radius)] * 2 + [(0, 0)] * (x.ndim - 2), "edge")
        return np.lib.stride_tricks.sliding_window_view(padded, [2 * radius + 1] * 2, (0, 1))

    light = np.pad(frame[..., 0] + frame[..., 1] + frame[..., 2], 1, "edge")
    dx, dy = light[1:-1, 2:] - light[1:-1, :-2], light[2:, 1:-1] - light[:-2, 1:-1]
    sums = windows(np.stack([dx * dx, dy * dy, dx * dy], axis=-1), 2).sum(axis=(-2, -1))
    return windows(corner_strength(*channels(sums)), 1).max(axis=(-2, -1))


@spelling
def corners__fori_loop(frame, depth):
    (row, column), light = grid(frame), frame[..., :3] @ np.ones(3, "f4")
    dx = sample(light, row, column + 1) - sample(light, row, column - 1)
    dy = sample(light, row + 1, column) - sample(light, row - 1, column)

    def add(i, sums):
        x, y = (clipped(each, row + i // 5 - 2, column + i % 5 - 2) for each in (dx, dy))
        return sums[0] + x * x, sums[1] + y * y, sums[2] + x * y

    def keep(i, most):
        return glab.maximum(most, clipped(strength, row + i // 3 - 1, column + i % 3 - 1))

    strength = corner_strength(*glab.fori_loop(0, 25, add, (glab.zeros_like(light),) * 3))
    return glab.fori_loop(0, 9, keep, strength)


def zoomed(frame, channel, step):
    (row, column), scale = grid(frame), 1 - (3 * step + channel) / 128
    return sample(frame[..., channel], row * scale, column * scale)


@spelling
def zoom__python_loop(frame, depth):
    return glab.stack([sum(zoomed(frame, c, k) for k in range(12)) / 12 for c in range(3)], -1)


@spelling
def zoom__axis(frame, depth):
    result = frame.copy()
    for c in range(3):
        result[..., c] = zoomed(frame, c, glab.arange(12)[:, None, None]).mean(axis=0)
    return result


@spelling
def zoom__assignment_in_a_loop(frame, depth):
    def add(k, total):
        for c in range(3):
            total[..., c] += zoomed(frame, c, k)
        return total

    return glab.fori_loop(0, 12, add, glab.zeros_like(frame[..., :3])) / 12


PALETTE = np.random.default_rng(2).integers(0, 17, (20, 3)).astype("f4") / 16


def nearer(frame, colour, best):
    distance = glab.square(frame[..., :3] - colour).sum(axis=-1, keepdims=True)
    return glab.where(distance < best[1], colour, best[0]), glab.minimum(distance, best[1])


@spelling
def palette__python_loop(frame, depth):
    best = frame[..., :3], 9.0
    for colour in PALETTE:
        best = nearer(frame, colour, best)
    return best[0]


@spelling
def palette__argmin(frame, depth):
    return glab.asarray(PALETTE)[glab.square(frame[:, :, None, :3] - PALETTE).sum(-1).argmin(-1)]


@spelling
def palette__fori_loop(frame, depth):
    colours, start = glab.asarray(PALETTE), (frame[..., :3], glab.full_like(frame[..., :1], 9))
    return glab.fori_loop(0, 20, lambda k, best: nearer(frame, colours[k], best), start)[0]
