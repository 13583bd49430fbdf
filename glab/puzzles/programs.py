"""Puzzles that are scored by what the real shaders fetch.

Each par is what a good answer takes on this device, since the compiler suits its passes to it.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from glab import ops
from glab.core import Tensor
from glab.core.fusion import fuse
from glab.errors import GlabTypeError, GlabValueError
from glab.puzzles.checking import call
from glab.puzzles.design import placed
from glab.puzzles.register import puzzle
from glab.puzzles.verdict import Verdict, matches, numbered, panel, texture_panel

SQUARE = (8, 8)
FACTORS = np.random.default_rng(0).integers(0, 4, (2, 2, 32, 32)).astype(np.float32)
STARTS = np.arange(1, 65, dtype=np.int32).reshape(2, 4, 8)


def fetches(function: Callable[..., object], *arguments: object) -> int:
    return fuse(function, repack=False).program(*arguments).summary().fetches


def scored(
    answer: object,
    *arguments: object,
    wanted: Any,
    rtol: float = 1e-5,
    count: Literal["fetches", "passes"] = "fetches",
) -> Verdict:
    """Fuses a student's function, runs it on `arguments`, and gives a verdict with a score.

    The answer is right if its result is `wanted`, within `rtol`. Its score is then the texels that
    it fetches, or with `count="passes"`, the passes that it draws.

    >>> scored(lambda x: x + x, np.ones(8), wanted=np.full(8, 2)).score
    2
    """
    if count not in ("fetches", "passes"):
        raise GlabValueError(f'count is "fetches" or "passes", not {count!r:.60}')

    def run(*given: object) -> Tensor:
        if not isinstance(result := call(answer, *given), Tensor):
            raise GlabTypeError(f"The result should be a tensor, not {type(result).__name__}.")
        return result

    tensors = [ops.asarray(each) if isinstance(each, np.ndarray) else each for each in arguments]
    copies = [each.copy() if isinstance(each, Tensor) else each for each in tensors]
    fused = fuse(run, repack=False)
    verdict = matches(fused(*copies), wanted, rtol)  # the answer may write to them
    if not verdict:
        return verdict
    return replace(verdict, score=getattr(fused.program(*tensors).summary(), count))


def _product_fetches(*layouts: Any) -> int:
    return fetches(ops.matmul, *(ops.asarray(numbered(SQUARE), layout=each) for each in layouts))


@puzzle(
    question="""
    Choose layouts for two `(8, 8)` matrices so that the real shader for `a @ b` makes the fewest
    fetches. The product takes the layout of `a`. Answer `(layout_of_a, layout_of_b)`.""",
    hints=[
        "One fragment computes the four elements of one texel. Which rows of `a` and columns of "
        "`b` do those need, if they are four of a row? If they are a 2×2 tile?",
        "A tile needs only two rows and two columns, and tiles of `a` and `b` supply just those.",
    ],
    solution='answer = ("packed", "packed")',
    given=lambda: [panel(name, numbered(SQUARE)) for name in "ab"],
    par=lambda: _product_fetches("packed", "packed"),
)
def feed_the_product(answer: object) -> Verdict:
    if not (isinstance(answer, tuple | list) and len(answer) == 2):
        raise GlabTypeError(f"Expected two layouts, and got {answer!r}.")
    panels = [texture_panel(n, placed(SQUARE, each)) for n, each in zip("ab", answer, strict=True)]
    return Verdict("solved", "", panels, _product_fetches(*answer))


def _sums_first(a: Tensor, b: Tensor) -> Tensor:
    return ops.sum(ops.sum(a, axis=0) * ops.sum(b, axis=1))


@puzzle(
    question="""
    `glab.sum(a @ b)` computes a whole product only to add it up. Write a function of two
    `(32, 32)` tensors that gives the same number within par. It is fused, and its fetches are
    counted.""",
    hints=[
        "The total is the sum of `a[i, k] * b[k, j]` over `i`, `j` and `k`. Which sums can be done "
        "before the multiplying?",
        "Reduce first: sum `a` down its columns and `b` along its rows. Two vectors are left.",
    ],
    solution="""
    def answer(a, b):
        return glab.sum(glab.sum(a, axis=0) * glab.sum(b, axis=1))""",
    given=lambda: [panel(name, each) for name, each in zip("ab", FACTORS[0], strict=True)],
    par=lambda: fetches(_sums_first, *map(ops.asarray, FACTORS[0])),
)
def sum_the_product(answer: object) -> Verdict:
    for a, b in FACTORS:
        if not (verdict := scored(answer, a, b, wanted=(a @ b).sum())):
            break
    return verdict


def _steps(n: int) -> int:
    return 0 if n == 1 else 1 + _steps(3 * n + 1 if n % 2 else n // 2)


@puzzle(
    question="""
    Halve a number if it is even, or else triple it and add 1. For each element of the int32 tensor
    `n`, count the steps until it reaches 1; none takes more than 200. Your function is fused, so
    write the loop with `glab.fori_loop(lower, upper, body, init, until=...)`.""",
    hints=[
        "The carry is a pair, `(n, steps)`, and `body(i, carry)` returns the next pair. Choose "
        "between the two rules with `glab.where`.",
        "`until=lambda carry: carry[0] == 1` leaves each element as it is once it gets there.",
    ],
    solution="""
    def answer(n):
        def body(i, carry):
            n, steps = carry
            return glab.where(n % 2 == 0, n // 2, 3 * n + 1), steps + 1

        start = (n, glab.zeros_like(n))
        return glab.fori_loop(0, 200, body, start, until=lambda carry: carry[0] == 1)[1]""",
    given=lambda: [panel("n", STARTS[0]), panel("the steps", np.vectorize(_steps)(STARTS[0]))],
    par=lambda: fetches(ops.negative, ops.asarray(STARTS[0])),
)
def count_the_steps(answer: object) -> Verdict:
    for starts in STARTS:
        if not (verdict := scored(answer, starts, wanted=np.vectorize(_steps)(starts))):
            break
    return verdict
