"""An effect run in the kernel: to check the browser's frame against, or to draw a still."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from glab.core import Tensor
from glab.effects.compiling import as_rgba, call
from glab.effects.inputs import FRAME, input_of
from glab.effects.parameters import Function, settings_of, signature_of
from glab.ops import asarray, concat, image


@dataclass(frozen=True)
class Comparison:
    """One frame through the browser and through the kernel. Images are `(height, width, 4)`."""

    largest_difference: float  # infinite where only one side is NaN
    index: tuple[int, ...]  # where it is
    inputs: dict[str, Any] = field(repr=False)  # what both sides were given, by name
    browser: Tensor = field(repr=False)
    kernel: Tensor = field(repr=False)
    state_differences: dict[str, float] = field(default_factory=dict)  # in what each side kept


def compare(
    function: Function,
    values: Mapping[str, object],
    inputs: dict[str, Any],
    browser: np.ndarray,
    kept: Mapping[str, np.ndarray],
) -> Comparison:
    """The browser's picture and the state that it `kept`, against the kernel's."""
    state = dict(inputs["state"]) if kept else {}
    kernel = run(function, values, inputs | ({"state": state} if kept else {}))
    gaps = _gaps(kernel.numpy(), browser)
    index = tuple(map(int, np.unravel_index(gaps.argmax(), gaps.shape)))
    states = {name: float(_gaps(np.asarray(state[name]), kept[name]).max()) for name in kept}
    return Comparison(float(gaps.max()), index, inputs, asarray(browser), kernel, states)


def _gaps(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        gaps = np.nan_to_num(np.abs(a.astype(float) - b), nan=np.inf, posinf=np.inf)
    return np.where((a == b) | (np.isnan(a) & np.isnan(b)), 0, gaps)


def first_frame(
    function: Function, values: Mapping[str, object], picture: np.ndarray, linear: bool
) -> tuple[np.ndarray, np.ndarray]:
    """A picture before and after the effect, in sRGB."""
    frame = asarray(picture)
    if not linear:
        frame = _on_colours(image.srgb_to_linear, frame)
    result = run(function, values, {FRAME.name: frame})
    before, after = (_on_colours(image.linear_to_srgb, x).numpy() for x in (frame, result))
    return before, after


def run(function: Function, values: Mapping[str, object], inputs: Mapping[str, Any]) -> Tensor:
    """The function on tensors. An input or a picture that is missing is as at a first frame."""
    first, *rest = signature_of(function)
    frame, settings = inputs[FRAME.name], settings_of(function, values)
    height, width = frame.shape[:2]
    arguments = {first.name: frame}
    for parameter in rest:
        name, each = parameter.name, input_of(parameter, values)
        control, value = settings.get(name, (None, values.get(name, parameter.default)))
        if each or (control and control.kind == "picture"):
            if name in inputs:
                value = inputs[name]
            elif each is None or each.channels:
                value = asarray(np.zeros((height, width, 4), np.float32)[(each or FRAME).index])
            else:
                value = {} if each.origin == "fresh" else each.argument(each.numbers, height, width)
        elif control and control.kind in ("color", "vector", "table"):
            value = asarray(value)
        if value is not parameter.empty:
            arguments[name] = value
    return as_rgba(call(function, arguments), height, width)


def _on_colours(convert: Callable[[Tensor], Tensor], frame: Tensor) -> Tensor:
    return concat([convert(frame[..., :3]), frame[..., 3:]], axis=2)
