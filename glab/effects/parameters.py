"""An effect's parameters, and the sliders for them in a notebook or on a demo page."""

from __future__ import annotations

import builtins
import inspect
import math
import numbers
import typing
from collections import ChainMap, defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, TypeAlias, TypeGuard

import numpy as np

from glab.core.scalars import is_uniform
from glab.effects.inputs import NAMED
from glab.errors import GlabTypeError, GlabValueError

Function: TypeAlias = Callable[..., object]  # of a frame, other inputs and parameters
Number: TypeAlias = bool | int | float
Bounds: TypeAlias = tuple[float, ...]  # (low, high) or (low, high, step)


@dataclass(frozen=True)
class Slider:
    name: str
    kind: Literal["float", "int", "bool"]
    min: float
    max: float
    step: float

    def checked(self, value: object) -> Number:
        """`value` as this parameter's type. It may lie outside the slider's range."""
        if isinstance(value, numbers.Real | np.bool_) and abs(float(value)) <= 3e38:  # float32
            if self.kind == "float":
                return float(value)
            whole = int(float(value))
            if self.kind == "int" and whole == value and abs(whole) < 2**31:
                return whole
            if self.kind == "bool" and value in (0, 1):
                return bool(value)
        advice = "; for fractions, give it a default like 1.0" if self.kind == "int" else ""
        raise GlabValueError(f"{self.name} must be a finite {self.kind}, not {value!r}{advice}")


def function_name(function: Function) -> str:
    name = getattr(getattr(function, "func", function), "__name__", "")  # func is a partial's
    return name if name.isidentifier() else "effect"


def signature_of(function: Function) -> list[inspect.Parameter]:
    """All its parameters, with their annotations evaluated."""
    try:
        return list(inspect.signature(function, eval_str=True).parameters.values())
    except NameError:  # an annotation names something local, or that only a type checker imports
        known = getattr(inspect.unwrap(getattr(function, "func", function)), "__globals__", {})
        scope = ChainMap(known, vars(builtins), vars(typing), defaultdict(object))
        return [_evaluated(p, scope) for p in inspect.signature(function).parameters.values()]


def _evaluated(parameter: inspect.Parameter, scope: Mapping[str, object]) -> inspect.Parameter:
    with suppress(AttributeError, TypeError):  # it is no string, or it uses an unknown name
        return parameter.replace(annotation=eval(parameter.annotation, {}, scope))
    return parameter


def parameters_of(function: Function, required: Iterable[str] = ()) -> dict[str, inspect.Parameter]:
    """Those after the frame that a user may set. It is an error if one of `required` is not."""
    if not callable(function):
        raise GlabTypeError(f"an effect is a function of a frame, not {type(function).__name__}")
    found = {p.name: p for p in signature_of(function)[1:] if p.name not in NAMED}
    if unknown := [name for name in required if name not in found]:
        raise GlabValueError(
            f"{function_name(function)} has no parameter {unknown[0]!r} to set; it has {[*found]}"
        )
    return found


def like_default(parameter: inspect.Parameter, value: object) -> object:
    """A value for a parameter: a float if its default is one, and a number if its default is."""
    if isinstance(parameter.default, float) or (
        isinstance(parameter.default, int) and not isinstance(value, int | np.integer | np.bool_)
    ):
        return Slider(parameter.name, "float", 0, 1, 1).checked(value)
    return value


def within(bounds: Bounds, parameter: inspect.Parameter) -> Number:
    """A slider's first value: the default, brought into range, or else the middle."""
    slider(parameter.name, 0, bounds=bounds)  # refuses a faulty range
    known = is_uniform(parameter.default)
    value = parameter.default if known else sum(bounds[:2]) / 2
    if not bounds[0] <= value <= bounds[1]:
        value = bounds[0] if value < bounds[0] else bounds[1]
    if any(isinstance(n, float) for n in bounds):
        return float(value)
    return value if known else int(value)


def slider(
    name: str, value: Number, annotation: object = None, bounds: Bounds | None = None
) -> Slider:
    """The range is `bounds`, or `Annotated[float, low, high]`, or the one `interact` would pick.

    >>> slider("gain", 2.0)
    Slider(name='gain', kind='float', min=-2.0, max=6.0, step=0.01)
    """
    code = np.asarray(value).dtype.kind
    kind: Literal["float", "int", "bool"] = (
        "bool" if code == "b" else "float" if code == "f" else "int"
    )
    noted = getattr(annotation, "__metadata__", ())
    if bounds is None and is_range(noted):
        bounds = noted
    if bounds is None:
        size = float(value)
        bounds = tuple(sorted((-size, 3 * size))) if size else (0, 1)
    elif not is_range(bounds):
        raise GlabValueError(
            f"the range of {name} is (low, high) or (low, high, step), rising; not {bounds!r}"
        )
    low, high = min(float(bounds[0]), float(value)), max(float(bounds[1]), float(value))
    if not math.isfinite(high - low):
        raise GlabValueError(f"{name} gets a slider, so it must be finite, not {value!r}")
    fine = 10.0 ** math.floor(math.log10((high - low) / 100)) if kind == "float" else 1
    return Slider(name, kind, low, high, float(bounds[-1]) if bounds[2:] else fine)


def is_range(bounds: object) -> TypeGuard[Bounds]:
    return (
        isinstance(bounds, tuple)
        and len(bounds) in (2, 3)
        and all(isinstance(n, numbers.Real) for n in bounds)
        and bounds[0] < bounds[1]
        and all(step > 0 for step in bounds[2:])
    )
