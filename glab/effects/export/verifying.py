"""Checks that an export, which serves every size, does what the live effect does at one."""

import warnings
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from glab.compiler import Target, graph
from glab.core.progress import progress
from glab.effects.checking import require_32_bits
from glab.effects.compiling import FrameProgram, compile_effect
from glab.effects.parameters import Function
from glab.effects.trial import result, trial_size
from glab.errors import SizeError
from glab.ops import asarray

_FULL_HD = (1080, 1920)  # sums over a frame overflow only when it is large
_TOLERANCE = 1e-3  # relative; rounding stays far below it
_SHARE = 0.01  # of the values, which may differ, since rounding can tip a comparison


def verify(
    function: Function, values: Mapping[str, object], exported: FrameProgram, target: Target
) -> None:
    """Run both programs on a small frame, and raise `SizeError` if their results differ."""
    if exported.may_overflow:
        _try_integers(function, values, exported)
    exact = replace(target, fast=False)
    if target.fast:  # its filters and half floats would hide a small difference
        exported = compile_effect(function, None, values, exact)
    height, width = trial_size(exported)
    with progress(lambda: "comparing the export with the live effect"):
        live = compile_effect(function, (height, width), values, exact)
        expected = result(live, height, width)
        if _agree(result(exported, height, width), expected):
            return
        again = compile_effect(function, (height, width), values, exact)
        if _agree(result(again, height, width), expected):
            raise SizeError(
                f"the export would differ from the live effect at {width}×{height}, because the "
                f"function acts otherwise when the size is not a plain int{_line(exported, live)}"
            )
    warnings.warn(
        "the function gives another result each time that it is traced, so the export is not the "
        "effect that you saw; make its random numbers once, outside it",
        RuntimeWarning,
        stacklevel=4,
    )


def _try_integers(function: Function, values: Mapping[str, object], effect: FrameProgram) -> None:
    """Run a first frame of noise, and raise `OverflowError` if its integers would wrap."""
    size = trial_size(effect, _FULL_HD)
    noise = np.random.default_rng(0).random((*size, 4), np.float32) * 0.99 + 0.01
    images = {each.name: asarray(noise[each.index]) for each in effect.images}
    state: dict[str, object] = {"state": {}} if effect.needs("state") else {}
    with progress(lambda: "trying the export's integers"):
        require_32_bits(function, effect, values, images | state)


def _agree(a: np.ndarray, b: np.ndarray) -> bool:
    if a.shape != b.shape:
        return False
    close = np.isclose(a, b, _TOLERANCE, _TOLERANCE / 10, equal_nan=True)
    return bool(close.mean() >= 1 - _SHARE)


def _line(exported: FrameProgram, live: FrameProgram) -> str:
    """The first line that did something in one trace alone, apart from arithmetic on the size."""
    ours, theirs = _ops_by_line(exported), _ops_by_line(live)
    for origin in {**theirs, **ours}:
        if ours[origin] != theirs[origin] and "size" not in ours[origin]:
            return f"\nat line {origin.place.rpartition(':')[2]}: {origin.line}"
    return ""


def _ops_by_line(effect: FrameProgram) -> defaultdict[graph.Origin, set[object]]:
    found: defaultdict[graph.Origin, set[object]] = defaultdict(set)
    for node in graph.ordered([effect.result]):
        if isinstance(node, graph.Map) and node.origin.place:
            numbers = [repr(n.value) for n in node.sources if isinstance(n, graph.Constant)]
            sized = any(isinstance(n, graph.Iota) for n in graph.ordered(node.sources, _is_tensor))
            found[node.origin] |= {"size" if sized else node.op, *numbers}
    return found


def _is_tensor(node: graph.Node) -> bool:
    return bool(node.shape)
