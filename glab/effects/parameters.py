"""An effect's parameters, and the controls for them in a notebook or on a demo page."""

from __future__ import annotations

import builtins
import inspect
import math
import numbers
import os
import re
import textwrap
import typing
from collections import ChainMap, defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, TypeAlias, TypeGuard

import numpy as np

from glab.core import Tensor
from glab.core.dtypes import is_uniform
from glab.core.fusion import Fused
from glab.effects.inputs import Number, input_of
from glab.errors import GlabTypeError, GlabValueError
from glab.io.cube import load_cube
from glab.io.images import codec, from_image, is_pil_image
from glab.ops import shading
from glab.ops.parameter_types import Marker

Function: TypeAlias = Callable[..., object]  # of a frame, other inputs and parameters
Bounds: TypeAlias = tuple[float, ...]  # (low, high) or (low, high, step)
# An `Image` is a "table" of its own shape, or a "picture" that the host draws at the frame's size.
Kind: TypeAlias = Literal[
    "float", "int", "bool", "color", "vector", "matrix", "choice", "table", "picture", "texture",
    "cube",
]  # fmt: skip
UNIFORMS = ("float", "int", "bool", "color", "vector", "matrix")  # these recompile nothing
TEXTURES: dict[str, Any] = {"texture": shading.Texture, "cube": shading.CubeMap}
ARRAYS = ("table", *TEXTURES)  # the kinds whose value is an array
_TYPES: dict[str, Any] = {k: getattr(shading, k) for k in shading.__all__ if k[0].isupper()}
# With a default, these are far more often meant as inputs than as sliders, so neither is assumed.
_AMBIGUOUS = ("depth", "previous", "time")
_STILL = (Tensor, np.ndarray, list, tuple, str, os.PathLike)


class Hint(NamedTuple):
    """What a notebook has said of a parameter's control."""

    bounds: Bounds | None = None
    log: bool = False
    choices: tuple[Number | str, ...] = ()


@dataclass(frozen=True)
class Control:
    """`Control` in widgets/src/three/parameters.ts."""

    name: str
    kind: Kind
    min: float = 0
    max: float = 1
    step: float = 1
    log: bool = False
    choices: tuple[Number | str, ...] = ()
    size: int = 1  # the numbers in a vector, or the rows of a matrix

    def checked(self, value: object) -> Any:
        """`value` as this parameter's type. It may lie outside a slider's range."""
        match self.kind:
            case "choice" if not (isinstance(value, str) and value in self.choices):
                raise GlabValueError(f"{self.name} is one of {[*self.choices]}, not {value!r}")
            case "picture" if isinstance(value, np.ndarray):
                return _frozen(value)
            case "choice" | "picture":
                return value
            case "table":
                return _frozen(_table(self.name, value))
            case "texture" | "cube":
                return _frozen(_texture(self.name, self.kind, value))
            case "matrix":
                return _matrix(self.name, value, (self.size,))
            case "color" if isinstance(value, str):
                return _linear(self.name, value)
            case "color" | "vector":
                return _floats(self.name, value, (self.size,))
        return _number(self.name, self.kind, value)


def _number(name: str, kind: Kind, value: object) -> Number:
    if isinstance(value, numbers.Real | np.bool_) and abs(float(value)) <= 3e38:  # float32
        if kind == "float":
            return float(value)
        whole = int(float(value))
        if kind == "int" and whole == value and abs(whole) < 2**31:
            return whole
        if kind == "bool" and value in (0, 1):
            return bool(value)
    advice = "; for fractions, give it a default like 1.0" if kind == "int" else ""
    raise GlabValueError(f"{name} must be a finite {kind}, not {value!r}{advice}")


def _floats(name: str, value: object, counts: tuple[int, ...]) -> tuple[float, ...]:
    parts = value.tolist() if isinstance(value, Tensor | np.ndarray) else value
    if not isinstance(parts, tuple | list) or len(parts) not in counts:
        raise GlabValueError(f"{name} is {' or '.join(map(str, counts))} numbers, not {value!r}")
    return tuple(_number(f"each part of {name}", "float", part) for part in parts)


def _matrix(name: str, value: object, sides: tuple[int, ...]) -> tuple[tuple[float, ...], ...]:
    rows = value.tolist() if isinstance(value, Tensor | np.ndarray) else value
    if not isinstance(rows, tuple | list) or len(rows) not in sides:
        shapes = " or ".join(f"({n}, {n})" for n in sides)
        raise GlabValueError(f"{name} is a matrix of shape {shapes}, not {value!r}")
    return tuple(_floats(f"each row of {name}", row, (len(rows),)) for row in rows)


def _linear(name: str, css: str) -> tuple[float, ...]:
    if (levels := codec().css_colour(css)) is None:
        raise GlabValueError(
            f"{name} is a CSS colour such as '#ff8800', or three numbers; not {css!r}"
        )
    values = np.array(levels) / 255
    return tuple(
        np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4).tolist()
    )


def _frozen(array: np.ndarray) -> np.ndarray:
    """A copy, so that an array that is changed in place and set again is seen to differ."""
    if array.flags.writeable or array.base is not None:
        array = array.copy()
        array.flags.writeable = False
    return array


def _table(name: str, value: object) -> np.ndarray:
    if isinstance(value, str | os.PathLike) and str(value).lower().endswith(".cube"):
        value = load_cube(value)
    elif isinstance(value, str | os.PathLike) or is_pil_image(value):
        value = from_image(value)
    array = np.asarray(value)
    channels = array.shape[-1] if array.ndim > 2 else 1
    if array.dtype.kind not in "biuf" or not (
        1 <= array.ndim <= 4 and channels <= 4 and array.size
    ):
        raise GlabValueError(
            f"{name} is an array of numbers with 1, 2 or 3 axes and then up to 4 channels, not "
            f"{array.dtype} of shape {array.shape}"
        )
    return array / np.float32(255) if array.dtype == np.uint8 else np.asarray(array, np.float32)


def _texture(name: str, kind: str, value: object) -> np.ndarray:
    """With no value it is one black texel, which an application must replace."""
    if value is None:
        return np.zeros((1, 1, 4) if kind == "texture" else (6, 1, 1, 4), np.float32)
    if kind == "cube" and isinstance(value, list | tuple) and value:
        faces = [_table(name, each) for each in value]
        if len({each.shape for each in faces}) > 1:
            raise GlabValueError(f"the faces of {name} differ: {[each.shape for each in faces]}")
        value = np.stack(faces)
    array, rank = np.asarray(value) if kind == "cube" else _table(name, value), 2 + (kind == "cube")
    is_cube = array.shape[:1] == (6,) and array.shape[1:2] == array.shape[2:3]
    if array.ndim not in (rank, rank + 1) or (kind == "cube" and not is_cube):
        shape = "(6, size, size)" if kind == "cube" else "(height, width)"
        raise GlabValueError(f"{name} is {shape}, or that with channels; not {array.shape}")
    return _table(name, array if array.ndim > rank else array[..., None])


def function_name(function: Function) -> str:
    name = getattr(getattr(function, "func", function), "__name__", "")  # func is a partial's
    return name if name.isidentifier() else "effect"


def source_of(function: Function) -> str:
    """Its Python, without the examples at the end of its docstring."""
    text = textwrap.dedent(inspect.getsource(function))
    return re.sub(r'\n\n +>>> .*?\n +"""', '"""', text, flags=re.DOTALL)


def signature_of(function: Function) -> list[inspect.Parameter]:
    """All its parameters, with their annotations evaluated."""
    try:
        return list(inspect.signature(function, eval_str=True).parameters.values())
    except NameError:  # an annotation names something local, or that only a type checker imports
        known = getattr(inspect.unwrap(getattr(function, "func", function)), "__globals__", {})
        scope = ChainMap(known, vars(builtins), vars(typing), _TYPES, defaultdict(object))
        return [_evaluated(p, scope) for p in inspect.signature(function).parameters.values()]


def _evaluated(parameter: inspect.Parameter, scope: Mapping[str, object]) -> inspect.Parameter:
    with suppress(AttributeError, TypeError):  # it is no string, or it uses an unknown name
        return parameter.replace(annotation=eval(parameter.annotation, {}, scope))
    return parameter


def frame_markers(function: Function) -> frozenset[str]:
    """What the annotation of its frame asks for: "premultiplied", and "device pixels"."""
    notes = getattr(signature_of(function)[0].annotation, "__metadata__", ())
    return frozenset(note.kind for note in notes if isinstance(note, Marker))


def parameters_of(function: Function, required: Iterable[str] = ()) -> dict[str, inspect.Parameter]:
    """Those after the frame that a user may set. It is an error if one of `required` is not."""
    if not callable(function):
        raise GlabTypeError(f"an effect is a function of a frame, not {type(function).__name__}")
    found = {p.name: p for p in signature_of(function)[1:]}
    if unknown := [name for name in required if name not in found]:
        raise GlabValueError(
            f"{function_name(function)} has no parameter {unknown[0]!r} to set; "
            f"it has {[name for name, p in found.items() if not input_of(p)]}"
        )
    return found


def like_default(parameter: inspect.Parameter, value: object) -> object:
    """A value for a parameter: a float if its default is one, and a number if its default is."""
    if isinstance(parameter.default, float) or (
        isinstance(parameter.default, int) and not isinstance(value, int | np.integer | np.bool_)
    ):
        return _number(parameter.name, "float", value)
    return value


def within(bounds: Bounds, parameter: inspect.Parameter) -> Number:
    """A slider's first value: the default, brought into range, or else the middle."""
    _checked_range(parameter.name, bounds)
    known = is_uniform(parameter.default)
    value = parameter.default if known else sum(bounds[:2]) / 2
    if not bounds[0] <= value <= bounds[1]:
        value = bounds[0] if value < bounds[0] else bounds[1]
    if any(isinstance(n, float) for n in bounds):
        return float(value)
    return value if known else int(value)


def marker_of(parameter: inspect.Parameter) -> str:
    """The kind of its annotation from `glab.shading`, which may be as in `Image | None`."""
    for annotation in (parameter.annotation, *typing.get_args(parameter.annotation)):
        for kind, each in TEXTURES.items():
            if annotation is each:
                return kind
        for note in getattr(annotation, "__metadata__", ()):
            if isinstance(note, Marker):
                return note.kind
    return ""


def settings_of(
    function: Function, given: Mapping[str, object], hints: Mapping[str, Hint] = {}
) -> dict[str, tuple[Control, Any]]:
    """The control and the value of each parameter that is neither an input nor compiled in."""
    static = function._static if isinstance(function, Fused) else set()
    found = {}
    for name, parameter in parameters_of(function).items():
        value, hint = given.get(name, parameter.default), hints.get(name, Hint())
        if name in _AMBIGUOUS and name not in given and value is not parameter.empty:
            raise GlabTypeError(
                f"{name} has a default in {function_name(function)}, so it would not get the input "
                f"of that name. For the input, remove the default; for a parameter, rename it"
            )
        if input_of(parameter, given) or (value is parameter.empty and not marker_of(parameter)):
            continue
        value = None if value is parameter.empty else value
        # `__origin__` takes the `float` out of `Annotated[float, ...]`.
        annotated = getattr(parameter.annotation, "__origin__", parameter.annotation)
        value = float(value) if type(value) is int and annotated is float else value
        each = _control(parameter, value, hint)
        if each and not (name in static and each.kind in UNIFORMS):
            found[name] = (
                each,
                value if is_uniform(value) and each.size == 1 else each.checked(value),
            )
    return found


def _control(parameter: inspect.Parameter, value: Any, hint: Hint) -> Control | None:
    name, annotation = parameter.name, parameter.annotation
    noted = tuple(n for n in getattr(annotation, "__metadata__", ()) if is_uniform(n))
    bounds = hint.bounds or (noted if is_range(noted) else None)
    match marker_of(parameter):
        case "color":
            return Control(name, "color", size=3)
        case "vector":
            parts = _floats(name, value, (2, 3, 4))
            return replace(slider(name, parts, bounds), kind="vector", size=len(parts))
        case "matrix":
            return Control(name, "matrix", size=len(_matrix(name, value, (3, 4))))
        case "texture":
            return Control(name, "texture")
        case "cube":
            return Control(name, "cube")
        case "image":
            both = value, parameter.default
            is_table = all(isinstance(each, _STILL) or is_pil_image(each) for each in both)
            return Control(name, "table" if is_table else "picture")
    if is_uniform(value):
        return replace(slider(name, [value], bounds), log=hint.log, choices=hint.choices)
    listed = typing.get_args(annotation) if typing.get_origin(annotation) is Literal else ()
    choices = hint.choices or listed
    are_text = choices and all(isinstance(choice, str) for choice in choices)
    return Control(name, "choice", choices=choices) if are_text else None


def slider(name: str, values: Iterable[Number], bounds: Bounds | None = None) -> Control:
    """The range is `bounds`, or the one that `interact` would pick, widened to hold the values.

    >>> slider("gain", [2.0])
    Control(name='gain', kind='float', min=-2.0, max=6.0, step=0.01, ...)
    """
    array = np.asarray(values)
    kind: Kind = (
        "bool" if array.dtype.kind == "b" else "float" if array.dtype.kind == "f" else "int"
    )
    sizes = [float(n) for n in array if math.isfinite(n)]
    if bounds is None:
        size = max(sizes, key=abs, default=0)
        bounds = tuple(sorted((-size, 3 * size))) if size else (0, 1)
    _checked_range(name, bounds)
    low, high = min([float(bounds[0]), *sizes]), max([float(bounds[1]), *sizes])
    if not math.isfinite(high - low):
        raise GlabValueError(f"{name} gets a slider, so its range must be finite, not {bounds!r}")
    fine = 10.0 ** math.floor(math.log10((high - low) / 100)) if kind == "float" else 1
    return Control(name, kind, low, high, float(bounds[-1]) if bounds[2:] else fine)


def _checked_range(name: str, bounds: object) -> None:
    if not is_range(bounds):
        raise GlabValueError(
            f"the range of {name} is (low, high) or (low, high, step), rising; not {bounds!r}"
        )


def is_range(bounds: object) -> TypeGuard[Bounds]:
    return (
        isinstance(bounds, tuple)
        and len(bounds) in (2, 3)
        and all(isinstance(n, numbers.Real) for n in bounds)
        and bounds[0] < bounds[1]
        and all(step > 0 for step in bounds[2:])
    )
