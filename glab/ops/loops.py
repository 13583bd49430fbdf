"""`fori_loop`: a loop that is compiled once, however many iterations it runs."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from glab.compiler import graph
from glab.compiler.graph import (
    BOOL,
    CHECKED,
    INT32,
    Carry,
    Constant,
    Final,
    Loop,
    Node,
    integers,
    is_checked,
)
from glab.compiler.schedule.carries import in_shader
from glab.compiler.schedule.walk import MAX_ITERATIONS
from glab.core import Operand, Tensor, TensorLike, Traced, current, node_of, trace
from glab.core.handles import copy_of, store
from glab.core.journal import Journal
from glab.core.operation import operation
from glab.core.recording import Check, Recording, TracedNumber, active
from glab.core.structures import CONTAINERS, leaves_of, mapped, refilled
from glab.errors import GlabTypeError, GlabValueError, TraceError
from glab.ops import shapes
from glab.ops.creation import asarray
from glab.ops.elementwise import astype, where
from glab.ops.folding import fold
from glab.symbolic import Expr, Index
from glab.symbolic.assumptions import compiling

__all__ = ["fori_loop"]

# For each draw of a loop that may be too long for one, so that no driver or watchdog cuts it short.
_ITERATIONS = 1024


def fori_loop(
    lower: Index | Tensor,
    upper: Index | Tensor,
    body: Callable[[Any, Any], Any],
    init: Any,
    until: Callable[[Any], Operand] | None = None,
) -> Any:
    """Run `carry = body(i, carry)` for each `i` in `range(lower, upper)`, and return the carry.

    lower, upper: The bounds. In a fused function or an effect, they may be arguments or sliders.
    body: The function for one iteration. When fused, it is traced rather than run each time, so `i`
        is a tensor: use it in arithmetic, in `glab.where` or as an index, but not in an `if`.
    init: The first carry: a tensor, or tuples, lists and dicts of tensors. The carry must keep its
        shapes and dtypes.
    until: A function of the carry that says, before each iteration, which elements are done. They
        keep their carry, and the loop ends when all are done. Its result has the shape of the
        leading axes that all the carries share, or no axes.

    If each pixel needs only its own carry, of up to 1,024 numbers, the loop runs inside a shader,
    and a pixel that is done stops early. One draw runs at most 16,384 iterations, so a longer loop
    is split across draws. If a slider sets the count, keep its maximum within that, and the loop
    stays in one pass. An export accepts values up to at least twice that maximum, and throws at one
    that a single draw might not finish.

    Otherwise, every iteration takes its own passes. With `until`, one iteration in eight then waits
    for the GPU, to learn whether all the elements are done.

    `body` may write to its carry, which is a copy of `init`. It may also write to tensors from
    outside, except in a fused loop that has `until`. A small constant array, such as a list of
    offsets, is written into the shader: up to 1,024 numbers in an effect, and 256 in a snapshot.

    >>> import glab
    >>> fori_loop(0, 4, lambda i, total: total + i, glab.zeros(2)).tolist()
    [6.0, 6.0]
    >>> fori_loop(0, 99, lambda i, x: x * 2, glab.asarray([1, 30]), until=lambda x: x > 50).tolist()
    [64, 60]
    """
    for bound in (lower, upper):
        whole = getattr(bound, "dtype", INT32).kind in "iu" and not shapes.shape_of(bound)
        if not (whole and isinstance(bound, int | np.integer | Expr | Tensor)):
            raise GlabTypeError(
                f"fori_loop's bounds are integers, not {bound!r}; for a slider, give its parameter "
                "a default like 8"
            )
    device = next((x.device for x in leaves_of(init) if isinstance(x, Tensor)), None)
    carry = mapped(
        init, lambda x: copy_of(x if isinstance(x, Tensor) else asarray(x, device=device))
    )
    if not leaves_of(carry):
        raise GlabValueError("fori_loop needs a carry: give init at least one tensor")
    if (recording := active()) is None:
        for i in range(lower, upper):
            done = _done(until, carry)
            if done is not None and done.all():
                break
            carry = _next_carry(body(i, mapped(carry, copy_of)), carry, done)
        return carry

    # What the body writes to is carried too. That is learnt by tracing it, and it is traced again.
    outer: list[Tensor] = []
    while True:
        result, written = _traced_loop(recording, lower, upper, body, carry, until, outer)
        if result is not None:
            return result
        if until is not None:
            raise TraceError(
                "the body of a fused fori_loop with until= writes to a tensor from outside it; "
                "put that tensor in the carry"
            )
        outer = written


def _traced_loop(
    recording: Recording, lower: Any, upper: Any, body: Callable[[Any, Any], Any], carry: Any,
    until: Callable[[Any], Operand] | None, outer: list[Tensor],
) -> tuple[Any, list[Tensor]]:  # fmt: skip
    """The last carry, or None if the body writes to more than `outer`; and what it writes to."""
    inits = [*leaves_of(carry), *(recording.as_argument(x._now()) for x in outer)]
    own = len(inits) - len(outer)
    span = np.inf if any(isinstance(n, Tensor | Expr) for n in (lower, upper)) else upper - lower
    count, counter, *carries = _begin(lower, upper, *inits, brief=bool(span <= _ITERATIONS))

    def iterate(given: object) -> tuple[object, Tensor | None]:
        done, i = _done(until, given), TracedNumber(node_of(astype(counter + lower, CHECKED)))
        return _next_carry(body(i, mapped(given, copy_of)), given, done), done

    around, recording.journal = recording.journal, Journal()
    try:
        for base, stand_in in zip(outer, carries[own:], strict=True):
            store(base, stand_in)
        result, done = trace(iterate, [("carry", _like(carry, carries))], into=recording)[1]
    finally:
        written, recording.journal = recording.journal.undo(), around
    if len(written) > len(outer):
        _abandon(counter)
        return None, [base for base, _ in written]
    nexts = [*leaves_of(result), *(value for _, value in written)]
    promoted = [
        astype(x, CHECKED) if is_checked(new.dtype) and not is_checked(x.dtype) else x
        for x, new in zip(leaves_of(carry), nexts, strict=False)
    ]
    if any(map(operator.is_not, promoted, inits)):  # later iterations would not wrap in NumPy
        _abandon(counter)
        return _traced_loop(recording, lower, upper, body, _like(carry, promoted), until, outer)
    ends = [*inits, *carries, *nexts, *([] if done is None else [done])]
    finals = _end(count, counter, *ends, width=len(carries))
    for base, final in zip(outer, finals[own:], strict=True):
        store(base, final)
    return _like(carry, finals), outer


def _like(structure: object, leaves: Sequence[Tensor]) -> Any:
    pending = iter(leaves)
    return mapped(structure, lambda _: next(pending))


def _done(until: Callable[[Any], Operand] | None, carry: object) -> Tensor | None:
    if until is None:
        return None
    done = astype(asarray(until(carry), device=leaves_of(carry)[0].device), BOOL, copy=False)
    for x in leaves_of(carry):
        if x.shape[: done.ndim] != done.shape:
            raise GlabValueError(
                f"until gave shape {done.shape}, and a carry has shape {x.shape}; every carry must "
                "begin with those axes, so broadcast it, or reduce until's result with glab.all"
            )
    return done


def _next_carry(new: Any, old: Any, done: Tensor | None, name: str = "the carry") -> Any:
    """What the body returned, checked against what it was given. What is done stays as it was."""
    if isinstance(old, CONTAINERS):
        keys = list(old) if isinstance(old, dict) else range(len(old))
        alike = isinstance(new, dict if isinstance(old, dict) else tuple | list)
        if not alike or len(new) != len(old) or (isinstance(old, dict) and set(new) != set(old)):
            got = f"{len(new)} in a {type(new).__name__}" if alike else f"a {type(new).__name__}"
            raise GlabTypeError(
                f"{name} is a {type(old).__name__} of {len(old)}, and the body returned {got}; "
                "return all that init holds"
            )
        parts = [_next_carry(new[k], old[k], done, f"{name}[{k!r}]") for k in keys]
        return refilled(old, parts)
    if new is None or isinstance(new, CONTAINERS):
        raise GlabTypeError(f"{name} is one tensor, and the body returned {new!r:.60}; return one")
    new = new if isinstance(new, Tensor) else asarray(new, device=old.device)
    if new.shape != old.shape or new.dtype != old.dtype:
        raise GlabValueError(
            f"{name} is {old.dtype} of shape {old.shape}, and the body made it {new.dtype} of "
            f"shape {new.shape}; "
            f"start with glab.zeros({new.shape}, '{new.dtype}') or the like"
        )
    return (
        copy_of(new)
        if done is None
        else where(done[(..., *[None] * (old.ndim - done.ndim))], old, new)
    )


@operation
def _begin(lower: TensorLike, upper: TensorLike, *inits: TensorLike, brief: bool) -> list[Tensor]:
    """The count of iterations, then stand-ins for the counter and for the carries."""
    span = shapes.combined("subtract", INT32, node_of(upper, INT32), node_of(lower, INT32))
    count = _on_int("maximum", span, 0)
    count = _on_int("minimum", count, _ITERATIONS) if brief else count  # so that its range is known
    counter, carries = _stand_ins([init.node for init in inits], count)
    return [Traced(count), Traced(counter), *map(Traced, carries, (x._layout for x in inits))]


@operation
def _abandon(counter: TensorLike) -> Tensor:
    """Drop the checks of a body whose loop will not be ended."""
    assert isinstance(counter.node, Carry)
    recording, owner = current(), counter.node.owner
    recording.checks = tuple(c for c in recording.checks if not _is_within(owner, c.failed))
    return counter


def _is_within(owner: object, node: Node) -> bool:
    return owner in graph.open_loops(graph.ordered([node]))[node]


@operation
def _end(count: TensorLike, counter: TensorLike, *parts: TensorLike, width: int) -> list[Tensor]:
    recording, nodes = current(), [part.node for part in parts]
    inits, carries, nexts = (nodes[k * width : (k + 1) * width] for k in range(3))
    assert isinstance(counter.node, Carry)
    owner, checks = counter.node.owner, []
    # A check that depends on the counter becomes one more carry: has it ever failed?
    for check in recording.checks if recording.hosted else ():
        if _is_within(owner, check.failed):
            inits.append(Constant(check.failed.shape, BOOL, (), False))
            carries.append(Carry(check.failed.shape, BOOL, (), owner))
            nexts.append(shapes.combined("bitwise_or", BOOL, carries[-1], check.failed))
            checks.append(check)
    sources = (_int(0), count.node, *inits, *nexts, *nodes[3 * width :])
    finals = _finals(_compiled(Loop((), BOOL, sources, counter.node, tuple(carries))))  # type: ignore[arg-type]
    passed = (Check(node, check.error) for node, check in zip(finals[width:], checks, strict=True))
    recording.checks = (*(check for check in recording.checks if check not in checks), *passed)
    ends = zip(finals, parts[2 * width : 3 * width], strict=False)
    return [Traced(graph.cast(final, last.dtype), last._layout) for final, last in ends]


def _compiled(loop: Loop) -> Loop:
    """`loop` as it will run: in a shader, as repeated passes, or as both, in chunks."""
    with compiling():
        count, local = loop.sources[1], in_shader(loop, current().target)
        most = integers.usual_most(count)
    chunk = max(_ITERATIONS // local.weight, 1) if local else 0
    if local and most * local.weight <= MAX_ITERATIONS:
        return dataclasses.replace(local, most=most)
    if integers.on_host(count) is None:
        raise TraceError(
            "fori_loop's bounds must be known before the passes are drawn: numbers, sizes, integer "
            "arguments, or sums and products of those. Loop to the most, and stop with until="
        )
    if not local:
        sources = (*loop.sources[:2], *loop.inits, *loop.nexts, *map(_everywhere, loop.done))
        return dataclasses.replace(loop, sources=sources)

    def part(first: Node, count: Node, inits: Sequence[Node]) -> Loop:
        sources = (_on_int("multiply", first, chunk), count, *inits, *loop.nexts, *loop.done)
        return dataclasses.replace(
            local, sources=sources, most=min(chunk, integers.bounds(count)[1])
        )

    # The last chunk joins the pass that reads it, and is mostly the only one.
    whole = _on_int("floor_divide", _on_int("maximum", _on_int("subtract", count, 1), 0), chunk)
    counter, carries = _stand_ins(loop.inits, whole)
    nexts = _finals(part(counter, _int(chunk), carries))
    done = graph.substituted(loop.done, dict(zip(loop.carries, carries, strict=True)))
    sources = (_int(0), whole, *loop.inits, *nexts, *map(_everywhere, done))
    repeat = Loop((), BOOL, sources, counter, carries, weight=0)
    rest = shapes.combined("subtract", INT32, count, _on_int("multiply", whole, chunk))
    return part(whole, _on_int("minimum", rest, chunk), _finals(repeat))


def _everywhere(done: Node) -> Node:
    return fold("minimum", [graph.cast(done, INT32)], range(len(done.shape)))


def _stand_ins(inits: Sequence[Node], count: Node) -> tuple[Carry, tuple[Carry, ...]]:
    owner, mosts = object(), (integers.bounds(count)[1], integers.usual_most(count))
    counter = Carry((), INT32, (), owner, *((0, max(most - 1, 0)) for most in mosts))
    return counter, tuple(Carry(init.shape, init.dtype, (), owner) for init in inits)


def _finals(loop: Loop) -> list[Node]:
    return [Final(each.shape, each.dtype, (loop,), k) for k, each in enumerate(loop.carries)]


def _int(value: int) -> Node:
    return Constant((), INT32, (), value)


def _on_int(op: str, node: Node, value: int) -> Node:
    return shapes.combined(op, INT32, node, _int(value))
