"""Random chains of ops at random ranks, dtypes and layouts, eager and fused, against NumPy."""

import math

import numpy as np
from hypothesis import given, note, settings
from hypothesis import strategies as st

import glab
from tests.oracle import DTYPES, LAYOUTS, check, narrowed, sample

SHAPES = st.integers(0, 8).flatmap(
    lambda rank: st.tuples(*[st.sampled_from([2, 3, 1, 1, 4, 5, 7, 8][: 9 - rank])] * rank)
)


def choose_step(rng, shape, dtype):
    """One op that suits a tensor `x`, as text. Values stay small whole numbers, so are exact."""
    rank, size = len(shape), math.prod(shape)

    def ints(low, high, count):
        return tuple(rng.integers(low, high, count).tolist())

    axes = tuple(rng.permutation(rank)[: rng.integers(rank + 1)].tolist())
    steps = [
        f"xp.astype(x, '{rng.choice(['float32', 'int32', 'bool'])}')",
        f"xp.permute_dims(x, {tuple(rng.permutation(rank).tolist())})",
        f"xp.reshape(x, {tuple(rng.permutation(shape).tolist())})",
        f"xp.flip(x, axis={axes})",
        f"xp.sum(xp.astype(x, 'int32'), axis={axes}, keepdims={rng.random() < 0.5}) % 50",
        f"xp.where(x > 3, x, other({shape[rng.integers(rank + 1) :]}, '{dtype}'))",
        f"xp.maximum(x, other({tuple(n if rng.random() < 0.5 else 1 for n in shape)}, 'uint8'))",
        "(x * 3 + 1) % 17",
    ]
    if size:
        steps += [f"xp.max(x, axis={axes})", f"xp.roll(x, {rng.integers(-9, 9)})"]
    if rank:
        axis = int(rng.integers(rank))
        n, lead = shape[axis], ":, " * axis
        steps += [
            f"x[{lead}{rng.integers(-n - 1, n + 1)}::{rng.choice([1, 2, -1, -3])}]",
            f"xp.cumulative_sum(xp.astype(x, 'int32'), axis={axis}) % 50",
            f"xp.astype(x, 'int32') @ other(({shape[-1]}, {rng.integers(1, 6)}), 'int32') % 50",
        ]
        if size < 3000:
            steps += [f"xp.concat([x, xp.flip(x)], axis={axis})", f"xp.repeat(x, 2, axis={axis})"]
        if 0 < size < 3000:
            widths = [ints(0, 4, 2) if k == axis else (0, 0) for k in range(rank)]
            mode = rng.choice(["constant", "edge", "reflect", "symmetric", "wrap"])
            steps += [
                f"xp.pad(x, {widths}, '{mode}')",
                f"xp.take(x, np.array({ints(-n, n, 3)}), axis={axis})",
                f"xp.argmax(x, axis={axis})",
                f"x[{lead}{rng.integers(-n, n)}]",
            ]
    return rng.choice(steps)


def other(shape, dtype):
    return (sample(shape, "uint8", seed=1) % 23).astype(dtype)


def run(steps, x, xp):
    for step in steps:
        x = eval(step, {"xp": xp, "np": np, "x": x, "other": other})
        x = narrowed(x) if xp is np else x
    return x


def check_chain(shape, dtype, layout, seed, length, fused):
    rng = np.random.default_rng(seed)
    start = expected = other(shape, dtype)
    steps = []
    for _ in range(length):
        steps.append(choose_step(rng, expected.shape, expected.dtype))
        expected = run(steps[-1:], expected, np)
    note("\n".join(steps))

    def chain(x):
        return run(steps, x, glab)

    result = (glab.fuse(chain) if fused else chain)(glab.asarray(start, layout=layout))
    check(result, expected, rtol=0, note=f"{shape} {dtype} {layout} {steps}")


CHAINS = (SHAPES, st.sampled_from(DTYPES), st.sampled_from(LAYOUTS), st.integers(0, 2**32))


@given(*CHAINS)
def test_fused(shape, dtype, layout, seed):
    check_chain(shape, dtype, layout, seed, length=5, fused=True)


@settings(max_examples=25)
@given(*CHAINS)
def test_eager(shape, dtype, layout, seed):
    check_chain(shape, dtype, layout, seed, length=3, fused=False)
