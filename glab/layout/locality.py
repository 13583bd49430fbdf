"""A model of what an access costs in a layout: cache lines and misses, sectors, bank conflicts.

It takes a texture for plain memory, with layers, rows and texels one after another from address 0.
"""

from __future__ import annotations

from collections import OrderedDict, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple

import numpy as np

from glab.errors import GlabTypeError, GlabValueError
from glab.layout.accesses import AccessLike, as_access, positive
from glab.layout.placement import Placement

NOTHING = -1


@dataclass(frozen=True)
class Memory:
    """The sizes in the model of memory. Pass any of them as a keyword to `count` or `trace`.

    line_bytes, cache_lines: The cache holds 16 lines of 128 bytes by default, and evicts the least
        recently used one.
    ways: This makes the cache set-associative. A line can then go only into the set
        `line % (cache_lines // ways)`, which holds `ways` lines. By default it can go anywhere.
    sector_bytes: A sector has 32 bytes by default.
    warp: A warp has 32 threads by default.
    banks, bank_bytes: By default there are 32 banks, and each serves a word of 4 bytes per cycle.
    element_bytes: An element has 4 bytes by default, and a `float4` has 16. The size must divide a
        line and a sector.

    The banks serve a request in one phase, unless its elements are wider than a bank. Then each
    phase serves as many neighbouring threads as fill the banks, which is 8 for a `float4`. Phases
    are never merged, even when they read the same words.

    >>> Memory(line_bytes=64).sector_bytes
    32
    """

    line_bytes: int = 128
    cache_lines: int = 16
    ways: int | None = None
    sector_bytes: int = 32
    warp: int = 32
    banks: int = 32
    bank_bytes: int = 4
    element_bytes: int = 4

    def __post_init__(self) -> None:
        for name, value in vars(self).copy().items():
            if name != "ways" or value is not None:
                object.__setattr__(self, name, positive(value, name))
        for name in ("line_bytes", "sector_bytes", *["bank_bytes"] * (self.span < 2)):
            if (size := getattr(self, name)) % self.element_bytes:
                raise GlabValueError(
                    f"{name}={size} would cut an element of {self.element_bytes} bytes in two; "
                    f"make it a multiple of {self.element_bytes}"
                )
        if self.span > 1 and (self.element_bytes % self.bank_bytes or self.banks % self.span):
            raise GlabValueError(
                f"an element of {self.element_bytes} bytes must fill whole banks of "
                f"{self.bank_bytes} bytes, in a number that divides banks={self.banks}"
            )
        if self.cache_lines % (self.ways or 1):
            raise GlabValueError(f"ways={self.ways} must divide cache_lines={self.cache_lines}")

    @property
    def span(self) -> int:
        """The number of banks that one element lies in, which is 4 for a `float4`."""
        return -(-self.element_bytes // self.bank_bytes)

    @classmethod
    def of(cls, sizes: dict[str, int]) -> Memory:
        names = [each.name for each in fields(cls)]
        if unknown := sorted(set(sizes) - set(names)):
            raise GlabTypeError(f"there is no size {unknown[0]!r}; use {', '.join(names)}")
        return cls(**sizes)


class Counts(NamedTuple):
    """What an access costs in the model of memory.

    reads: This counts the elements that are read.
    lines: This counts the distinct cache lines that they lie in.
    misses: This counts the reads whose line was not in the cache.
    requests: This counts the requests. A request is what one warp reads in one step.
    sectors: This counts the distinct sectors of each request, and adds them up.
    conflicts: This counts the extra cycles that the banks need. A bank serves one word per cycle,
        and threads that read the same word share it.
    """

    reads: int
    lines: int  # distinct cache lines
    misses: int
    requests: int
    sectors: int  # distinct within each request, summed over the requests
    conflicts: int  # the cycles that phases take beyond their first; a bank serves a word a cycle


@dataclass(frozen=True, eq=False)
class Trace:
    """Every read of an access in one placement. `trace` makes one.

    Most members are arrays, with an entry for each read or for each request. For each read,
    `element` is the row-major number of the element, and `request` is the number of its request.
    `line` and `bank` say where it lies. `counts` has the totals.
    """

    placement: Placement
    memory: Memory
    element: np.ndarray  # for each read, counted in row-major order
    request: np.ndarray
    thread: np.ndarray | int = 0  # within its warp

    @cached_property
    def phase(self) -> np.ndarray:
        """For each read, the number of the phase in which the banks serve it."""
        memory = self.memory
        threads = memory.banks // memory.span if memory.span > 1 else memory.warp
        part = np.broadcast_to(self.thread // threads, self.request.shape)
        return np.unique(_within(self.request, part), return_inverse=True)[1]

    @cached_property
    def address(self) -> np.ndarray:
        """For each read, its address in bytes."""
        shape = self.placement.shape
        if not self.element.size or not shape:
            return np.zeros_like(self.element)
        offsets = self.placement.offsets(*np.unravel_index(self.element, shape))
        return np.asarray(offsets.astype(np.int64) * self.memory.element_bytes)

    @property
    def line(self) -> np.ndarray:
        return np.asarray(self.address // self.memory.line_bytes)

    @property
    def bank(self) -> np.ndarray:
        return np.asarray(self.address // self.memory.bank_bytes % self.memory.banks)

    @property
    def hit(self) -> np.ndarray:
        """For each read, whether the cache held its line."""
        return self._cache[0]

    @property
    def evicted(self) -> np.ndarray:
        """For each read, the line that made room for its own, or -1."""
        return self._cache[1]

    @cached_property
    def opens_sector(self) -> np.ndarray:
        """For each read, whether it is the first of its request in its sector."""
        return self._first(self.address // self.memory.sector_bytes)

    @cached_property
    def cycle(self) -> np.ndarray:
        """For each read, how many other words its bank serves first. One word is served once."""
        words = self.address // self.memory.bank_bytes
        _, first, word = np.unique(
            _within(self.phase, words), return_index=True, return_inverse=True
        )
        queues = _within(self.phase, self.bank)[first]
        order = np.lexsort((first, queues))
        cycles = np.empty(len(first), np.int64)
        cycles[order] = np.arange(len(first)) - np.searchsorted(queues[order], queues[order])
        return cycles[word]

    @property
    def sectors(self) -> np.ndarray:
        """For each request, the number of sectors that it touches."""
        return np.bincount(self.request[self.opens_sector])

    @property
    def turns(self) -> np.ndarray:
        """For each request, its bank cycles: one for each phase if there is no conflict."""
        first = np.unique(self.phase, return_index=True)[1]
        return np.bincount(self.request[first], self.waits() + 1).astype(np.int64)

    def waits(self, reads: int | None = None) -> np.ndarray:
        """For each phase, its cycles beyond the first, after that many reads; by default all."""
        waits = np.zeros(self.phase.max(initial=-1) + 1, np.int64)
        np.maximum.at(waits, self.phase[:reads], self.cycle[:reads])
        return waits

    @property
    def counts(self) -> Counts:
        lines, turns = len(np.unique(self.line)), self.turns
        misses, sectors = int(np.count_nonzero(~self.hit)), int(self.sectors.sum())
        return Counts(
            self.element.size, lines, misses, len(turns), sectors, int(self.waits().sum())
        )

    def held(self, reads: int | None = None) -> list[int]:
        """The lines in the cache after that many reads, by default all. The oldest comes first."""
        slots: dict[int, None] = {}
        for line, evicted in zip(self.line[:reads].tolist(), self.evicted.tolist(), strict=False):
            slots.pop(line if evicted == NOTHING else evicted, None)
            slots[line] = None
        return list(slots)

    @cached_property
    def _cache(self) -> tuple[np.ndarray, np.ndarray]:
        ways = self.memory.ways or self.memory.cache_lines
        count = self.memory.cache_lines // ways
        sets: dict[int, OrderedDict[int, None]] = defaultdict(OrderedDict)
        hit, evicted = np.zeros(self.element.size, bool), np.full(self.element.size, NOTHING)
        for read, line in enumerate(self.line.tolist()):
            held = sets[line % count]
            hit[read] = line in held
            held[line] = None
            held.move_to_end(line)
            if len(held) > ways:
                evicted[read] = held.popitem(last=False)[0]
        return hit, evicted

    def _first(self, values: np.ndarray) -> np.ndarray:
        first = np.zeros(len(values), bool)
        first[np.unique(_within(self.request, values), return_index=True)[1]] = True
        return first


def _within(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Keys that are equal just for equal values in one group."""
    return np.asarray(groups.astype(np.int64) * (values.max(initial=0) + 1) + values)


def trace(
    placement: Placement, access: AccessLike, at: Sequence[int] | int | None = None, **sizes: int
) -> Trace:
    """Plays an access on the model of memory, and returns a `Trace` of every read.

    placement: This comes from `glab.place`.
    access: This is an `Access`, or the name of a built-in one. It can also be a list with an index
        for each thread, or a function from the thread to its index, which runs as one warp. It may
        make up to 2^22 reads.
    at: This is the element that a row, a column or a window goes through. By default it is the
        first. The axes that the access does not move along keep their index from `at`.
    **sizes: These are the fields of `Memory`, such as `line_bytes=64`.

    >>> from glab import place
    >>> trace(place((2, 4), "unpacked"), "row", line_bytes=8).hit.tolist()
    [False, True, False, True]
    """
    if not isinstance(placement, Placement):
        raise GlabTypeError(
            f"expected a placement, not {type(placement).__name__}; "
            "pass glab.place(shape, layout) or tensor.placement"
        )
    memory, shape = Memory.of(sizes), placement.shape
    start = (0,) * len(shape) if at is None else placement.checked(at)
    return Trace(
        placement, memory, *as_access(access, memory.warp).reads(shape, start, memory.warp)
    )


def count(
    placement: Placement, access: AccessLike, at: Sequence[int] | int | None = None, **sizes: int
) -> Counts:
    """Plays an access as `trace` does, and returns only its total `Counts`.

    >>> from glab import place
    >>> count(place((32, 32), "unpacked"), "column")
    Counts(reads=32, lines=32, misses=32, requests=1, sectors=32, conflicts=31)
    """
    return trace(placement, access, at, **sizes).counts
