"""`glab.kernel`: an op whose body the user writes in GLSL."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from glab.compiler import graph
from glab.compiler.glsl.library import library
from glab.compiler.graph import is_checked
from glab.core import (
    DType,
    Operand,
    Tensor,
    TensorLike,
    Traced,
    cast,
    current,
    node_of,
    optional_dtype,
)
from glab.core.operation import operation
from glab.core.recording import Check
from glab.errors import GlabTypeError, GlabValueError
from glab.ops import shapes
from glab.ops.elementwise import within_32_bits
from glab.ops.shapes import ShapeLike
from glab.symbolic import Shape
from glab.symbolic.glsl import identifier

__all__ = ["kernel"]


def _code(body: str) -> str:
    return re.sub(r"//[^\n]*|/\*.*?\*/", " ", body, flags=re.DOTALL)


def _check_names(names: Sequence[str]) -> None:
    for name in names:
        if identifier(name) != name or name in library() or names.count(name) > 1:
            raise GlabValueError(
                f"{name!r} cannot name an axis or an input: each needs its own plain name that "
                "GLSL does not reserve"
            )


def kernel(
    body: str, axes: str | Sequence[str], *, shape: ShapeLike | None = None, dtype: DType = None
) -> Callable[..., Tensor]:
    """Make an op from GLSL statements that `return` one element of its result.

    body: The GLSL. If it does not compile, the error quotes your line.
    axes: The names of the result's axes. The body gets each one as an `int`.
    shape: The result's shape, as a tuple, or as a function that gets the inputs' shapes by name.
        The default is the shape of the first tensor.
    dtype: The result's dtype. The default is that of the first tensor.

    Call the op with keyword arguments. The body reads a tensor `x` as `x(i, j, ...)`, which works
    in any layout and clamps at the edges, and its sizes as `x_shape[0]` and so on. A number, or a
    tensor with no axes, is a plain variable. uint8 is read as `int`.

    If `axes` leaves out the last axis, the body returns a whole pixel of up to four channels, such
    as a `vec4`. `x_pixel(i, j)` reads a pixel, and `x_sample(row, column)` interpolates between
    pixels, as `glab.image.sample` does.

    llvmpipe silently ends a shader's loops after 65,535 iterations in all. glab detects that, and
    raises rather than return a wrong result. A program's summary counts a kernel's fetches by
    running it on your arguments. An export counts them on a small frame of noise.

    >>> import glab
    >>> slope = glab.kernel("return gain * (x(i + 1) - x(i - 1));", axes="i")
    >>> slope(x=glab.asarray([0.0, 1.0, 4.0, 9.0]), gain=0.5).tolist()
    [0.5, 2.0, 4.0, 2.5]
    """
    if not isinstance(body, str):
        raise GlabTypeError(f"a kernel's body is a string of GLSL, not {type(body).__name__}")
    if re.search(r"\bdiscard\b", _code(body)):
        raise GlabValueError("a kernel cannot discard, since every element needs a value; return 0")
    own = tuple(axes.replace(",", " ").split() if isinstance(axes, str) else axes)
    _check_names(own)

    def run(**inputs: Operand) -> Tensor:
        _check_names([*own, *inputs])
        size = shape
        if callable(shape):
            size = shape(**{name: np.shape(x) for name, x in inputs.items()})
        return _run_glsl(
            *inputs.values(), body=body, axes=own, names=tuple(inputs), shape=size, dtype=dtype
        )

    run.__doc__ = f"The GLSL kernel over ({', '.join(own)}):\n{body}"
    return run


@operation
def _run_glsl(
    *inputs: TensorLike,
    body: str,
    axes: tuple[str, ...],
    names: tuple[str, ...],
    shape: ShapeLike | None,
    dtype: DType,
) -> Tensor:
    tensors = [x for x in inputs if x.ndim] or [x for x in inputs if shape is None and not axes]
    if len(tensors) > 16 or (shape is None and not tensors):
        raise GlabValueError("a kernel takes up to 16 tensors, and with none it needs shape=")
    size = tensors[0].shape if shape is None else shapes.sizes(shape)
    whole_pixel = len(size) == len(axes) + 1 and _is_pixel(size[-1:])
    if len(size) != len(axes) and not whole_pixel:
        raise GlabValueError(f"a result of shape {size} needs {len(size)} axes, not {axes}")
    dtype = optional_dtype(dtype, tensors[0].dtype if tensors else graph.FLOAT32)
    returns = {"f": "float", "b": "bool"}.get(dtype.kind, "int")
    recording = current()
    watched = "llvmpipe" in recording.device.renderer and bool(
        re.search(r"\b(for|while)\b", _code(body))
    )
    node = graph.Kernel(
        size,
        graph.FLOAT32 if returns == "float" else graph.INT32,
        tuple(node_of(within_32_bits(x) if is_checked(x.dtype) else x) for x in inputs),
        body.removeprefix("\n").rstrip(),
        returns,
        axes,
        names,
        watched,
        int(size[-1]) if whole_pixel else 0,
        _extras(body, dict(zip(names, inputs, strict=True))),
    )
    if watched:
        bits = shapes.combined("float_bits", graph.INT32, node) if returns == "float" else node
        recording.checks += (Check(node_of(Traced(bits) == graph.CUT_SHORT), _cut_short),)
    return Traced(cast(node, dtype))


def _is_pixel(channels: Shape) -> bool:
    return len(channels) == 1 and isinstance(channels[0], int) and 1 <= channels[0] <= 4


def _extras(body: str, inputs: Mapping[str, Tensor]) -> frozenset[str]:
    """The accessors of whole pixels and of taps that the body calls."""
    called = set(re.findall(r"(\w+)\s*\(", _code(body))) - set(inputs)
    for name, x in inputs.items():
        image = x.ndim == 2 or _is_pixel(x.shape[2:])
        for extra, suits in ((f"{name}_pixel", _is_pixel(x.shape[-1:])), (f"{name}_sample", image)):
            if extra in called and not suits:
                raise GlabValueError(
                    f"{extra} needs an image of up to 4 channels, and {name} has shape {x.shape}; "
                    f"read it as {name}(...)"
                )
    return frozenset(called & {f"{name}_{kind}" for name in inputs for kind in ("pixel", "sample")})


def _cut_short() -> GlabValueError:
    return GlabValueError(
        "the driver stopped the kernel's loops after 65,535 iterations, counted over the elements "
        "of one texel; loop over less, and finish with glab.sum or another reduction"
    )
