"""An effect run in the kernel: to check the browser's frame against, or to draw a still."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from glab.core import Tensor
from glab.effects.compiling import as_rgba
from glab.effects.inputs import FRAME, NAMED
from glab.effects.parameters import Function
from glab.ops import asarray, concat, image


@dataclass(frozen=True)
class Comparison:
    """One frame through the browser and through the kernel. Images are `(height, width, 4)`."""

    largest_difference: float  # infinite where only one side is NaN
    index: tuple[int, ...]  # where it is
    inputs: dict[str, Any] = field(repr=False)  # what both sides were given, by name
    browser: Tensor = field(repr=False)
    kernel: Tensor = field(repr=False)


def compare(
    function: Function, given: Mapping[str, object], inputs: dict[str, Any], browser: np.ndarray
) -> Comparison:
    """The browser's result against the kernel's. `given` has the values that were compiled in."""
    kernel = _call(function, {**given, **inputs})
    ours = kernel.numpy()
    with np.errstate(invalid="ignore"):
        gaps = np.nan_to_num(np.abs(ours - browser), nan=np.inf, posinf=np.inf)
    gaps[(ours == browser) | (np.isnan(ours) & np.isnan(browser))] = 0
    index = tuple(map(int, np.unravel_index(gaps.argmax(), gaps.shape)))
    return Comparison(float(gaps.max()), index, inputs, asarray(browser), kernel)


def first_frame(
    function: Function, values: Mapping[str, object], picture: np.ndarray, linear: bool
) -> tuple[np.ndarray, np.ndarray]:
    """A picture before and after the effect, in sRGB. Every other input starts as zeros."""
    frame = asarray(picture)
    if not linear:
        frame = _on_colours(image.srgb_to_linear, frame)
    zeros = {k: frame[each.index] * 0 if each.channels else 0.0 for k, each in NAMED.items()}
    result = _call(function, {**values, **zeros, FRAME.name: frame})
    before, after = (_on_colours(image.linear_to_srgb, x).numpy() for x in (frame, result))
    return before, after


def _call(function: Function, inputs: Mapping[str, Any]) -> Tensor:
    """The function takes what it wants from `inputs`."""
    signature, frame = inspect.signature(function), inputs[FRAME.name]
    first, *rest = signature.parameters
    bound = signature.bind_partial()
    bound.arguments.update({first: frame}, **{k: inputs[k] for k in rest if k in inputs})
    bound.apply_defaults()
    return as_rgba(function(*bound.args, **bound.kwargs), *frame.shape[:2])


def _on_colours(convert: Callable[[Tensor], Tensor], frame: Tensor) -> Tensor:
    return concat([convert(frame[..., :3]), frame[..., 3:]], axis=2)
