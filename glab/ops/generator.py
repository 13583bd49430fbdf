"""Random numbers from a counter: each is a hash of the seed, the draw's number and its index."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from glab.compiler.graph import CHECKED, FLOAT32, INT32, low_word
from glab.core import DType, Operand, Tensor, TensorLike, Traced, dtypes, node_of
from glab.core.operation import operation
from glab.core.recording import active
from glab.errors import GlabTypeError, GlabValueError, TraceError
from glab.gl import Device
from glab.ops import shapes
from glab.ops.checks import raise_if
from glab.ops.creation import arange, asarray
from glab.ops.elementwise import astype, cos, log, sqrt, where, within_32_bits
from glab.ops.indexing import take
from glab.ops.manipulation import broadcast_to, reshape
from glab.ops.reductions import cumulative_sum
from glab.ops.searching import searchsorted
from glab.ops.shapes import ShapeLike
from glab.ops.sorting import argsort
from glab.symbolic import Index, Shape, expr

Size = ShapeLike | None
Seed = int | float | Sequence[int] | np.random.SeedSequence | Tensor | None
Words = Callable[[int], Tensor]  # gives each element its first or second 32 random bits


def _traced_once() -> object:
    """Stands for the loop's body or the snapshot being traced, whose Python will not run again."""
    return getattr(active(), "once", None)


class Generator:
    """A source of random tensors, made by `default_rng`. Its methods take NumPy's arguments."""

    def __init__(self, seed: Seed = None, device: Device | None = None) -> None:
        self._key: Tensor | float
        if isinstance(seed, Tensor) and seed.ndim:
            raise GlabValueError(f"a seed is one number, not a tensor of shape {seed.shape}")
        if isinstance(seed, Tensor | float | np.floating):
            self._key, first = seed.copy() if isinstance(seed, Tensor) else seed, 0
        elif isinstance(seed, int | np.integer) and 0 <= seed < 2**32:
            self._key, first = low_word(int(seed)), 0
        else:
            try:
                mixed = (
                    seed
                    if isinstance(seed, np.random.SeedSequence)
                    else np.random.SeedSequence(seed)
                )
            except (TypeError, ValueError):
                raise GlabValueError(f"a seed is a whole number from 0 up, not {seed!r}") from None
            self._key, first = (low_word(int(word)) for word in mixed.generate_state(2))
        self._draws, self._seeded = first, seed is not None
        self._device = device
        self._home = _traced_once()

    def _draw(
        self,
        formula: Callable[..., Tensor],
        size: Size,
        *parameters: Operand,
        beside: object = None,
    ) -> Tensor:
        home = _traced_once()
        if home is not None and not (self._seeded and self._home is home):
            raise TraceError(
                "an effect, a frozen function and a fused loop's body are traced once, so this "
                "generator would repeat its numbers; make one there, seeded by what changes, as in "
                "glab.random.default_rng(time) or default_rng(i)"
            )
        device = beside.device if isinstance(beside, Tensor) else self._device
        number, self._draws = low_word(self._draws), self._draws + 1
        return _sample(self._key, number, *parameters, formula=formula, size=size, device=device)

    def random(self, size: Size = None, dtype: DType = None) -> Tensor:
        """Floats from 0 up to, and not including, 1.

        >>> default_rng(0).random((2, 3)).shape
        (2, 3)
        """
        _check_float32(dtype)
        return self._draw(_fraction, size)

    def uniform(self, low: Operand = 0.0, high: Operand = 1.0, size: Size = None) -> Tensor:
        """Floats from `low` to `high`.

        >>> bool(default_rng(0).uniform(5, 6) >= 5)
        True
        """
        return self._draw(_uniform, size, low, high)

    def normal(self, loc: Operand = 0.0, scale: Operand = 1.0, size: Size = None) -> Tensor:
        """Floats from a Gaussian of mean `loc` and standard deviation `scale`.

        >>> round(default_rng(0).normal(3, 0.1, 1000).mean().item())
        3
        """
        return self._draw(_normal, size, loc, _spread(scale))

    def standard_normal(self, size: Size = None, dtype: DType = None) -> Tensor:
        """Normally distributed random numbers with mean 0 and standard deviation 1."""
        _check_float32(dtype)
        return self.normal(size=size)

    def exponential(self, scale: Operand = 1.0, size: Size = None) -> Tensor:
        """Waiting times whose mean is `scale`."""
        return self._draw(_exponential, size, _spread(scale))

    def integers(
        self,
        low: Any,
        high: Any = None,
        size: Size = None,
        dtype: DType = None,
        endpoint: bool = False,
    ) -> Tensor:
        """Integers from `low`, or 0, up to `high`, which only `endpoint` includes.

        >>> default_rng(0).integers(1, 7, 5).tolist()
        [6, 4, 4, 5, 1]
        """
        low, high = (0, low) if high is None else (low, high)
        low, high = (
            dtypes.rectangular(end) if isinstance(end, list | tuple) else end for end in (low, high)
        )
        wanted = dtypes.optional_dtype(dtype, CHECKED)
        if wanted.kind == "f":
            raise GlabTypeError(f"integers cannot be {wanted}; use uniform")
        high = astype(high, CHECKED) if isinstance(high, Tensor) else high
        last = high if endpoint else high - 1
        on_host = not any(isinstance(end, Tensor | expr.Expr) for end in (low, last))
        if on_host:
            if np.any(last < low) and size != 0:
                raise GlabValueError(_EMPTY)
            dtypes.check_fits(
                np.min(low), np.max(last), dtypes.uint8 if wanted.kind == "b" else wanted
            )
        result = self._draw(_integers if on_host else _checked_integers, size, low, last)
        return astype(result, wanted, copy=False)

    def permutation(self, x: Operand, axis: int = 0) -> Tensor:
        """`arange(x)`, or the slices of `x` along an axis, in a random order.

        >>> sorted(default_rng(0).permutation(4).tolist())
        [0, 1, 2, 3]
        """
        order = self._draw(_order, _population(x, axis), beside=x)
        return take(x, order, axis) if shapes.shape_of(x) else order

    def choice(
        self,
        a: Operand,
        size: Size = None,
        replace: bool = True,
        p: Operand | None = None,
        axis: int = 0,
    ) -> Tensor:
        """Random elements of `arange(a)`, or slices of `a`, with the probabilities `p` if given.

        >>> default_rng(0).choice([5, 7], 3, p=[0, 1]).tolist()
        [7, 7, 7]
        """
        n, wanted = _population(a, axis), () if size is None else shapes.sizes(size)
        count, draw = (
            expr.product(wanted),
            partial(self._draw, beside=a if isinstance(a, Tensor) else p),
        )
        if p is not None and shapes.shape_of(p) != (n,):
            raise GlabValueError(
                f"p needs a probability for each of {n}, not shape {shapes.shape_of(p)}"
            )
        if count > n and not (replace and n):
            raise GlabValueError(
                f"there are only {n} to choose from" + "; pass replace=True" * (n > 0)
            )
        if replace:
            found = (
                draw(_integers, wanted, 0, n - 1)
                if p is None
                else _drawn(p, draw(_fraction, wanted))
            )
        else:
            order = draw(_order, n) if p is None else _race(p, draw(_exponential, n, 1.0), count)
            found = reshape(order[:count], wanted)
        return take(a, found, axis) if shapes.shape_of(a) else found

    def shuffle(self, x: object, axis: int = 0) -> None:
        """Put the slices of a tensor along an axis in a random order, in place."""
        if not isinstance(x, Tensor) or not x.ndim:
            raise GlabTypeError("shuffle changes a tensor with an axis; use x = rng.permutation(x)")
        x[...] = self.permutation(x, axis)


def default_rng(seed: Seed | Generator = None, *, device: Device | None = None) -> Generator:
    """A random `Generator`. A seed gives the same integers on every driver, fused or not.

    Each value is the Threefry-2x32 hash of the seed, the number of the draw and the element's
    offset. So integers and uniform fractions are identical everywhere, and other floats agree up to
    rounding. They are not NumPy's numbers.

    A fused function gets new numbers on each call. In an effect, a snapshot or the body of a fused
    loop, make the generator inside, and seed it with an int or a float that changes, such as `time`
    or the loop's index.

    >>> default_rng(1).random(3).tolist() == default_rng(1).random(3).tolist()
    True
    """
    return seed if isinstance(seed, Generator) else Generator(seed, device)


_EMPTY = "there are no integers in this range: low must be less than high"


def _population(x: Any, axis: int) -> int:
    """How many there are to draw from: `x` itself, or its slices along an axis."""
    shape = shapes.shape_of(x)
    return shapes.sizes(shape[shapes.one_axis(axis, len(shape))] if shape else x)[0]  # type: ignore[return-value]


def _check_float32(dtype: DType) -> None:
    if dtypes.optional_dtype(dtype, FLOAT32) != FLOAT32:
        raise GlabTypeError(f"random floats are float32, not {dtype}; convert with glab.astype")


def _spread(scale: Operand) -> Operand:
    if not isinstance(scale, Tensor) and np.any(np.less(scale, 0)):  # type: ignore[arg-type]
        raise GlabValueError(f"a scale cannot be negative, as {scale} is")
    return scale


@operation
def _sample(
    seed: TensorLike, draw: TensorLike, *parameters: TensorLike, formula: Callable[..., Tensor],
    size: Size, device: Device | None = None,
) -> Tensor:  # fmt: skip
    shape: Shape = shapes.broadcast_shapes(*(each.shape for each in parameters))
    shape = shape if size is None else shapes.sizes(size)
    key = node_of(seed, FLOAT32 if seed.dtype.kind == "f" else INT32)
    key = shapes.combined("float_bits", INT32, key) if key.dtype == FLOAT32 else key

    def words(which: int) -> Tensor:
        counter = shapes.iota(
            shape, lambda *i: -1 - expr.ravel(i, shape) if which else expr.ravel(i, shape)
        )
        return Traced(shapes.combined("threefry", INT32, key, node_of(draw, INT32), counter))

    return broadcast_to(formula(words, *parameters), shape)


def _fraction(words: Words, which: int = 0) -> Tensor:
    bits = words(which)
    digits = 11 if bits.device.float_bits == 16 else 24  # any more could round up to 1
    return ((bits >> 32 - digits) & (1 << digits) - 1) * 2.0**-digits


def _uniform(words: Words, low: Tensor, high: Tensor) -> Tensor:
    return _fraction(words) * (astype(high, FLOAT32) - low) + low


def _exponential(words: Words, scale: Operand) -> Tensor:
    return -log(((words(0) & 2**31 - 1) + 0.5) * 2.0**-31).clip(max=0) * scale


def _normal(words: Words, loc: Tensor, scale: Tensor) -> Tensor:
    """By the Box-Muller transform."""
    return sqrt(_exponential(words, 2)) * cos(words(1) * (math.pi / 2**31)) * scale + loc


def _integers(words: Words, low: Tensor, last: Tensor) -> Tensor:
    """From 64 bits, so that no value is likelier than another by more than 1 in 2**32."""
    low = astype(low, INT32)
    nodes = map(node_of, (words(0), words(1), astype(last, INT32) - low + 1))
    return astype(Traced(shapes.combined("scale_fraction", INT32, *nodes)) + low, CHECKED)


def _checked_integers(words: Words, low: Tensor, last: Tensor) -> Tensor:
    raise_if(asarray(last) < low, GlabValueError, _EMPTY)
    return _integers(words, within_32_bits(low), within_32_bits(last))


def _order(words: Words) -> Tensor:
    return argsort(words(0))


def _check_probabilities(p: Tensor) -> None:
    fair = (p >= 0) & (abs(p.sum(dtype=FLOAT32) - 1) < 1e-3)
    raise_if(~fair, GlabValueError, "probabilities cannot be negative, and must sum to 1")


@operation
def _drawn(p: TensorLike, fractions: TensorLike) -> Tensor:
    _check_probabilities(p)
    totals = cumulative_sum(p, dtype=FLOAT32)
    last = where(p > 0, arange(p.size), 0).max()
    return searchsorted(totals, fractions * totals[-1], "right").clip(max=last)


@operation
def _race(p: TensorLike, waits: TensorLike, count: Index) -> Tensor:
    """The order in which events of these rates first happen is a draw without replacement."""
    _check_probabilities(p)
    raise_if(
        (p > 0).sum() < count, GlabValueError, f"fewer than {count} have a probability above 0"
    )
    return argsort(where(p > 0, waits / p, math.inf))
