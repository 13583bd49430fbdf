"""The generator against a separate Threefry, and against the laws that it draws from."""

import numpy as np
import pytest

import glab
from glab.random import default_rng
from tests.oracle import check


def threefry(key, counter):
    keys, mask = [*key, key[0] ^ key[1] ^ 0x1BD11BDA], 2**32 - 1
    a, b = (counter[0] + keys[0]) & mask, (counter[1] + keys[1]) & mask
    for step in range(20):
        turn = (13, 15, 26, 6, 17, 29, 16, 24)[step % 8]
        a = (a + b) & mask
        b = a ^ ((b << turn | b >> 32 - turn) & mask)
        if step % 4 == 3:
            n = step // 4 + 1
            a, b = (a + keys[n % 3]) & mask, (b + keys[(n + 1) % 3] + n) & mask
    return a, b


def word(seed, draw, counter):
    a, b = threefry((seed, draw), (counter % 2**32, 0))
    return a ^ b


def test_the_reference_gives_the_published_answers():
    assert threefry((0, 0), (0, 0)) == (0x6B200159, 0x99BA4EFE)
    assert threefry((0x13198A2E, 0x03707344), (0x243F6A88, 0x85A308D3)) == (0xC4923A9C, 0x483DF7A0)


@pytest.mark.parametrize("seed", [0, 12345, 2**32 - 1])
def test_the_numbers_are_the_same_everywhere(seed):
    rng = default_rng(seed)
    check(rng.random((3, 3)).ravel(), [(word(seed, 0, i) >> 8) / 2**24 for i in range(9)], rtol=0)
    for draw, (low, high) in enumerate([(-3, 4), (-(2**31), 2**31), (-5, 2**31 - 9)], 1):
        fractions = [word(seed, draw, i) << 32 | word(seed, draw, -1 - i) for i in range(50)]
        check(rng.integers(low, high, 50), [low + (f * (high - low) >> 64) for f in fractions])
    check(rng.permutation(40), np.argsort([word(seed, 4, i) ^ 2**31 for i in range(40)]))


def test_the_distributions():
    rng, n = default_rng([1, 2**70]), 40_000
    laws = np.random.default_rng(0)
    for name, arguments in (("normal", (3, 2)), ("uniform", (-1, 5)), ("exponential", (2,))):
        drawn = np.sort(getattr(rng, name)(*arguments, size=n).numpy())
        below = np.searchsorted(np.sort(getattr(laws, name)(*arguments, size=10 * n)), drawn)
        assert abs(below / (10 * n) - np.arange(n) / n).max() < 2 / n**0.5  # Kolmogorov's bound
    a, b = rng.standard_normal(n).numpy(), rng.standard_normal(n).numpy()
    assert abs(np.corrcoef([a[1:], a[:-1], b[1:]]) - np.eye(3)).max() < 0.02
    shares = np.bincount(rng.choice(4, n, p=[0.1, 0, 0.6, 0.3]).numpy()) / n
    np.testing.assert_allclose(shares, [0.1, 0, 0.6, 0.3], atol=0.01)
    assert sorted(rng.choice([5, 6, 7, 8], 3, False, [0.5, 0, 0.25, 0.25]).tolist()) == [5, 7, 8]
    assert rng.normal([[0], [100]], [1, 0]).numpy()[:, 1].tolist() == [0, 100]


def test_a_fused_function_draws_afresh_and_as_it_would_unfused():
    def noisy(x, rng):
        return x + rng.integers(1000, size=x.shape) - rng.integers(1000, size=x.shape)

    fused, a, b, x = glab.fuse(noisy), default_rng(7), default_rng(7), glab.arange(6)
    results = [fused(x, a).tolist() for _ in range(5)]
    assert results == [noisy(x, b).tolist() for _ in range(5)]
    assert len(set(map(tuple, results))) == 5
    assert fused.program(x, a) is fused.program(x, a)


def test_what_is_traced_once_takes_its_seed_from_what_changes():
    rng, x = default_rng(0), glab.zeros(4)
    seeded = glab.fuse(lambda x, seed: x + default_rng(seed).random(4))
    for first, later in ((1, 2), (0.25, 0.5)):
        assert seeded.freeze(x, first)(x, later).tolist() == default_rng(later).random(4).tolist()

    def walk(x, source):
        return glab.fori_loop(0, 3, lambda i, x: x + source(i).random(4), x)

    check(glab.fuse(walk)(x, default_rng), walk(x, default_rng).numpy())
    for stale in (
        lambda: glab.fuse(lambda x: x + rng.random(4)).freeze(x),
        lambda: glab.fuse(lambda x: x + default_rng().random(4)).freeze(x),
        lambda: glab.fuse(walk)(x, lambda i: rng),
    ):
        with pytest.raises(glab.errors.TraceError, match="would repeat its numbers"):
            stale()


def test_the_shared_generator_restarts():
    glab.random.seed(3)
    assert glab.random.randn(2, 2).tolist() == default_rng(3).normal(size=(2, 2)).tolist()


def test_a_draw_joins_its_tensor_on_another_device_and_half_floats_stay_below_1():
    with glab.Device(float_bits=16) as phone:
        x, rng = glab.arange(9, device=phone), default_rng(0)
        assert rng.permutation(x).device is rng.choice(x, 2).device is phone
        assert 0.999 < default_rng(0, device=phone).random(20_000).max().item() < 1
