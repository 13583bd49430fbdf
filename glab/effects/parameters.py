"""An effect's parameters, and the sliders for them in a notebook or on a demo page."""

from __future__ import annotations

import inspect
import math
import numbers
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from glab.errors import GlabTypeError, GlabValueError

RESERVED = ("depth", "previous", "time")


@dataclass(frozen=True)
class Slider:
    name: str
    kind: str  # "float", "int" or "bool"
    min: float
    max: float
    step: float

    def checked(self, value: Any) -> bool | int | float:
        """`value` as this parameter's type. It may lie outside the slider's range."""
        if isinstance(value, numbers.Real | np.bool_) and abs(float(value)) <= 3e38:
            if self.kind == "float":
                return float(value)
            whole = int(float(value))
            if self.kind == "int" and whole == value and abs(whole) < 2**31:
                return whole
            if self.kind == "bool" and value in (0, 1):
                return bool(value)
        advice = "; for fractions, give it a default like 1.0" if self.kind == "int" else ""
        raise GlabValueError(f"{self.name} must be a finite {self.kind}, not {value!r}{advice}")


def function_name(function: Callable[..., Any]) -> str:
    name = getattr(getattr(function, "func", function), "__name__", "")  # func is a partial's
    return name if name.isidentifier() else "effect"


def parameters_of(
    function: Callable[..., Any], required: Iterable[str] = ()
) -> dict[str, inspect.Parameter]:
    """Those after the frame that a user may set. It is an error if one of `required` is not."""
    if not callable(function):
        raise GlabTypeError(f"an effect is a function of a frame, not {type(function).__name__}")
    try:
        signature = inspect.signature(function, eval_str=True)
    except NameError:  # an annotation names something that only a type checker imports
        signature = inspect.signature(function)
    found = {p.name: p for p in list(signature.parameters.values())[1:] if p.name not in RESERVED}
    if unknown := [name for name in required if name not in found]:
        raise GlabValueError(
            f"{function_name(function)} has no parameter {unknown[0]!r} to set; it has {[*found]}"
        )
    return found


def like_default(parameter: inspect.Parameter, value: Any) -> Any:
    """A value for a parameter: a float if its default is one, and a number if its default is."""
    if isinstance(parameter.default, float) or (
        isinstance(parameter.default, int) and not isinstance(value, int | np.integer | np.bool_)
    ):
        return Slider(parameter.name, "float", 0, 1, 1).checked(value)
    return value


def slider(name: str, value: Any, annotation: Any = None, bounds: Any = None) -> Slider:
    """The range is `bounds`, or `Annotated[float, low, high]`, or the one `interact` would pick.

    >>> slider("gain", 2.0)
    Slider(name='gain', kind='float', min=-2.0, max=6.0, step=0.01)
    """
    kind = {"b": "bool", "f": "float"}.get(np.asarray(value).dtype.kind, "int")
    noted = getattr(annotation, "__metadata__", ())
    if bounds is None and is_range(noted):
        bounds = noted
    if bounds is None:
        size = float(value)
        bounds = sorted((-size, 3 * size)) if size else (0, 1)
    elif not is_range(bounds):
        raise GlabValueError(
            f"the range of {name} is (low, high) or (low, high, step), rising; not {bounds!r}"
        )
    low, high = min(float(bounds[0]), float(value)), max(float(bounds[1]), float(value))
    if not math.isfinite(high - low):
        raise GlabValueError(f"{name} gets a slider, so it must be finite, not {value!r}")
    fine = 10.0 ** math.floor(math.log10((high - low) / 100)) if kind == "float" else 1
    return Slider(name, kind, low, high, float(bounds[2]) if bounds[2:] else fine)


def is_range(bounds: Any) -> bool:
    return (
        isinstance(bounds, tuple)
        and len(bounds) in (2, 3)
        and all(isinstance(n, numbers.Real) for n in bounds)
        and bounds[0] < bounds[1]
        and all(step > 0 for step in bounds[2:])
    )
