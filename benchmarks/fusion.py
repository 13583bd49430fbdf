"""What `glab.fuse` costs on the host: a repeated call, a frozen one, and a first one."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import glab
from benchmarks.timing import medians, print_table, timed
from glab import Tensor

_CALLS = 100
_ROWS = [{"id": k} for k in range(4000)]


def chain(ops: int) -> Callable[[Tensor], Tensor]:
    def function(x: Tensor) -> Tensor:
        for _ in range(ops // 4):
            x = glab.maximum(x * 0.5 + x, 0.25) - 1.0
        return x

    return function


def captures(ops: int) -> Callable[[Tensor], Tensor]:
    """Slices, reductions, and weights as tensors and as arrays."""
    layers = [(glab.ones((4, 4)) * k, np.full(4, k, "float32")) for k in range(ops // 5)]

    def function(x: Tensor) -> Tensor:
        for weights, bias in layers:
            x = (x[::-1, :] @ weights + bias).sum(axis=0, keepdims=True) * len(_ROWS)
        return x

    return function


def each_call(calls: dict[str, Callable[[], object]]) -> dict[str, float]:
    finish = glab.default_device().finish
    times = medians(
        {name: timed(partial(_repeat, call), finish) for name, call in calls.items()}, 15
    )
    return {name: seconds / _CALLS * 1e6 for name, seconds in times.items()}


def _repeat(call: Callable[[], object]) -> None:
    for _ in range(_CALLS):
        call()


def first_call(ops: int, x: Tensor) -> float:
    start = time.perf_counter()
    for each in glab.fuse(chain(ops)).program(x).passes:
        assert each.glsl
    return time.perf_counter() - start


def new_compiles(value: Callable[[int], Any], x: Tensor) -> int:
    held = [value(0)]
    fused = glab.fuse(lambda x: glab.tanh(x * held[0]) + held[0])
    fused(x)
    before = x.device.memory().compiles
    for k in range(1, 51):
        held[0] = value(k)
        fused(x)
    return x.device.memory().compiles - before


def main() -> None:
    x = glab.ones((4, 4))
    short, long, mixed = glab.fuse(chain(8)), glab.fuse(chain(200)), glab.fuse(captures(200))
    frozen = short.freeze(x)
    t = each_call(
        {
            "eager": lambda: x + x,
            "short": lambda: short(x),
            "frozen": lambda: frozen(x),
            "long": lambda: long.program(x),
            "mixed": lambda: mixed.program(x),
        }
    )
    few, many = (min(first_call(ops, x) for _ in range(5)) for ops in (200, 2000))
    rows = [
        ["host time for each op of a repeated call: arithmetic", f"{t['long'] / 200:.1f} µs"],
        ["the same: slices, sums and captured weights", f"{t['mixed'] / 200:.1f} µs"],
        ["8 ops on a 4×4 tensor", f"{t['short']:.0f} µs"],
        ["the same, over one eager op", f"{t['short'] / t['eager']:.1f}×"],
        ["the same, frozen", f"{t['frozen']:.0f} µs"],
        ["new compiles over 50 values of a captured number", str(new_compiles(float, x))],
        ["the same, of a captured weight", str(new_compiles(lambda k: np.full(4, k + 0.0), x))],
        ["tracing and compiling 200 ops; 2,000", f"{few * 1e3:.0f} ms; {many / few:.1f}× that"],
    ]
    print_table(["fusion", "measured"], rows)


if __name__ == "__main__":
    main()
