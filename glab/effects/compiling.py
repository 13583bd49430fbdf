"""Compile a function of a frame into an effect: a program for a browser to run on every frame.

The frame's height and width are named sizes, so one program follows the window to any size.
"""

from __future__ import annotations

import inspect
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from glab.compiler import Program, Target, tensor_slot
from glab.compiler.build import build
from glab.compiler.graph import FLOAT32, UINT8, Node
from glab.core import Tensor, Trace, Traced, node_of
from glab.core.fusion import Fused
from glab.core.scalars import is_uniform
from glab.effects.inputs import FRAME, NAMED, Input, Origin
from glab.effects.parameters import Function, Number, signature_of
from glab.errors import GlabTypeError, GlabValueError, SizeError
from glab.gl import default_device
from glab.layout import Layout
from glab.ops.creation import ones
from glab.ops.elementwise import astype
from glab.ops.manipulation import broadcast_to, concat, flip
from glab.symbolic import Expr, Index, expr
from glab.symbolic.assumptions import Assumptions, assuming

PIXELS = Layout("h w c -> y=h x=w lane=c")
# SwiftShader turns infinities into NaN when it draws to half floats, so effects use none.
# Older Apple GPUs draw to 32 bytes at a time, which is two targets.
WEBGL2 = Target(max_texture_size=8192, max_layers=256, max_targets=2, half_floats=False, webgl=True)
# Heights and widths at which a question about the size is tried. The first is the typical one.
_USUAL = [(720, 1280), (64, 67), (131, 90), (1001, 1001), (2161, 4099), (192, 7680), (7680, 192)]
_SMALL = [(1, 1), (9, 8)]


@dataclass(frozen=True)
class FrameProgram:
    """An effect. Its textures are as GL has them: RGBA pixels, with the bottom row first."""

    program: Program  # one output
    inputs: tuple[Input, ...]  # those that it takes; the images among them fill the first slots
    constants: tuple[np.ndarray | None, ...]  # the other input slots' texels; None if never read
    scalars: dict[str, Number]  # each scalar in order, inputs too, with its default
    guards: dict[Expr, bool]  # conditions on the sizes, and the truth that each must have
    result: Node  # the graph that the program was built from

    @property
    def images(self) -> list[Input]:
        """What the first slots hold."""
        return [each for each in self.inputs if each.channels]

    @property
    def parameters(self) -> dict[str, Number]:
        """The scalars that a user sets, with their defaults."""
        return {name: value for name, value in self.scalars.items() if name not in NAMED}

    def needs(self, origin: Origin) -> bool:
        return any(each.origin == origin for each in self.inputs)


def with_precision(target: Target, precision: object) -> Target:
    if precision not in ("exact", "fast"):
        raise GlabValueError(f"precision is 'exact' or 'fast', not {precision!r}")
    return replace(target, fast=precision == "fast")


def as_rgba(result: object, height: Index, width: Index) -> Tensor:
    """An effect's result as `(height, width, 4)`: grey is repeated, and alpha defaults to 1.

    uint8 counts from 0 to 255, as in any image.
    """
    if not isinstance(result, Tensor):
        raise GlabTypeError(f"an effect returns a glab tensor, not {type(result).__name__}")
    if result.shape[2:] not in ((), (1,), (3,), (4,)) or result.shape[:2] != (height, width):
        raise GlabValueError(
            f"an effect returns the frame's height and width, ({height}, {width}), with 1, 3 or 4 "
            f"channels; this one returned {result.shape}"
        )
    values = astype(result if result.ndim == 3 else result[..., None], FLOAT32)
    if result.dtype == UINT8:
        values = values / 255
    if values.shape[2] == 4:
        return broadcast_to(values, (height, width, 4))
    alpha = ones((height, width, 1), device=values.device)
    return concat([broadcast_to(values, (height, width, 3)), alpha], axis=2)


def compile_effect(
    function: Function,
    size: tuple[int, int] | None = None,
    values: Mapping[str, object] | None = None,
    target: Target = WEBGL2,
) -> FrameProgram:
    """Trace `function(frame, ...)` for every size, or for one `(height, width)`.

    `values` override the parameters' defaults. Raises `SizeError`, naming the op, for a function
    that does different things at different sizes.
    """
    values = values or {}
    if size is not None:
        return _compile(function, size, values, target, [size])
    # 16384 is the largest texture side of most GPUs.
    named = expr.size("height", 1, 16384), expr.size("width", 1, 16384)
    # Small frames are given up only if they must be: `frame[:9]` suits them; `frame[9]` does not.
    # An answer about the size steers the Python, so each further try is a new trace.
    for k in range(len(_SMALL)):
        with suppress(SizeError, ZeroDivisionError):
            return _compile(function, named, values, target, _USUAL + _SMALL[k:])
    return _compile(function, named, values, target, _USUAL)


def _compile(
    function: Function,
    size: tuple[Index, Index],
    values: Mapping[str, object],
    target: Target,
    samples: Sequence[tuple[int, int]],
) -> FrameProgram:
    static = function._static if isinstance(function, Fused) else set()
    parameters = signature_of(function)
    if not parameters:
        raise GlabTypeError("an effect takes the frame as its first argument")
    height, width = size
    sizes = [{"height": h, "width": w} for h, w in samples]
    trace = Trace(default_device(), target)
    trace.raises = False
    images: list[Input] = []
    scalars: dict[str, Number] = {}

    def image(source: Input) -> Tensor:
        images.append(source)
        slot = tensor_slot(source.name, (height, width, 4), FLOAT32, PIXELS, target)
        slot = replace(slot, filtered=source.filtered)
        pixels = flip(Traced(trace.input(slot, source.name)), 0)
        return pixels if source.channels == 4 else pixels[source.index]

    def argument(parameter: inspect.Parameter) -> object:
        name = parameter.name
        if name in NAMED and NAMED[name].channels:
            return image(NAMED[name])
        value: Any = 0.0 if name in NAMED else values.get(name, parameter.default)
        if value is parameter.empty:
            raise GlabTypeError(f"give the effect's parameter {name!r} a default, as in {name}=1.0")
        if name in static or not is_uniform(value):
            return value
        # `__origin__` takes the `float` out of `Annotated[float, ...]`.
        annotated = getattr(parameter.annotation, "__origin__", parameter.annotation)
        if type(value) is int and annotated is float:
            value = float(value)
        scalars[name] = value
        return trace.scalar(type(value), name)

    with trace, assuming(Assumptions(sizes, trace.lift)) as assumed:
        given: list[object] = [image(FRAME)]
        named = {}
        for parameter in parameters[1:]:
            if parameter.kind == parameter.POSITIONAL_ONLY:
                given.append(argument(parameter))
            elif parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                named[parameter.name] = argument(parameter)
        result = flip(as_rgba(function(*given, **named), height, width), 0)
        # Some phones draw to no float32 texture. Built as for them, a program keeps float32 between
        # its passes as bits in integer textures, so only its inputs and result are ever rounded.
        target, outputs = replace(target, float_bits=16), [(node_of(result), PIXELS)]
        program, _ = build(trace.inputs, outputs, target, hoist=True, pack_constants=True)

    read = {slot for pass_ in program.with_setup.passes for slot in pass_.reads.values()}
    constants = tuple(
        _texels(value, program, slot) if slot in read else None
        for slot, value in enumerate(trace.captured.values(), len(images))
    )
    inputs = (*images, *(NAMED[name] for name in scalars if name in NAMED))
    return FrameProgram(program, inputs, constants, scalars, assumed.guards, outputs[0][0])


def _texels(value: Tensor | np.ndarray, program: Program, index: int) -> np.ndarray:
    slot = program.slots[index]
    with np.errstate(over="ignore"):  # a filtered table is in half floats
        return slot.placement.pack(np.asarray(value), np.dtype(slot.format))
