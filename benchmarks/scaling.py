"""Time and memory at ten times the elements, and the copies that a transfer makes."""

import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

import glab
from benchmarks.cases import OPS, noise
from benchmarks.timing import medians, print_table, timed

SMALL, LARGE = (1000, 2000), (3200, 6250)  # 8 and 80 MB


def work_for(name: str, shape: tuple[int, int], device: glab.Device) -> Callable[[], Any]:
    array = noise(shape, 0)
    if name == "upload":
        return partial(glab.asarray, array, device=device)
    x = glab.asarray(array, device=device)
    if name == "chain":
        return partial(OPS["chain"].glab, x, glab.asarray(noise(shape, 1), device=device))
    return {"sum": x.sum, "transpose": x.transpose, "readback": x.numpy}[name]


def host_peak(work: Callable[[], Any]) -> int:
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def footprint(work: Callable[[], Any], device: glab.Device) -> int:
    """Every texture that was used, and the peak of the arrays on the CPU."""
    work()
    peak, memory = host_peak(work), device.memory()
    return peak + memory.bytes_in_use + memory.bytes_pooled


def main() -> None:
    rows = []
    for name in ("chain", "sum", "transpose", "upload", "readback"):
        with glab.Device() as one, glab.Device() as other:
            small, large = work_for(name, SMALL, one), work_for(name, LARGE, other)
            t = medians(
                {"small": timed(small, one.finish), "large": timed(large, other.finish)}, 11
            )
            growth = footprint(large, other) / footprint(small, one)
        times = [f"{t[size] * 1e3:.1f}" for size in t]
        rows.append([name, *times, f"{t['large'] / t['small']:.1f}×", f"{growth:.1f}×"])
    print_table(["scaling", "2M elements (ms)", "20M (ms)", "time", "memory"], rows)

    rows, array = [], noise((2047, 2049), 0)
    for layout in ("dense", "packed", "unpacked", "dhwc4"):
        x = glab.asarray(array, layout=layout)
        up = host_peak(partial(glab.asarray, array, layout=layout))
        down = host_peak(x.numpy) - array.nbytes
        rows.append([layout, f"{up / array.nbytes:.2f}", f"{down / array.nbytes:.2f}"])
    print_table(["extra copies at the peak", "upload", "readback"], rows)


if __name__ == "__main__":
    main()
