"""Interleaved timing, and the tables that the benchmarks print."""

import statistics
import time
from collections.abc import Callable, Iterable, Mapping, Sequence

Timer = Callable[[], float]  # does the work once, and returns the seconds that it took


def timed(work: Callable[[], object], finish: Callable[[], object] = lambda: None) -> Timer:
    def once() -> float:
        start = time.perf_counter()
        result = work()
        finish()
        seconds = time.perf_counter() - start
        del result
        return seconds

    return once


def medians(timers: Mapping[str, Timer], rounds: int) -> dict[str, float]:
    """The contenders take turns, so that a busy spell slows them all. Two rounds warm up."""
    times = [{name: timer() for name, timer in timers.items()} for _ in range(rounds + 2)]
    return {name: statistics.median(row[name] for row in times[2:]) for name in timers}


def print_table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n| {' | '.join(head)} |\n|---|{'--:|' * (len(head) - 1)}")
    for row in rows:
        print(f"| {' | '.join(row)} |{' |' * (len(head) - len(row))}", flush=True)
