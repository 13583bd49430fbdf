"""What `doctor --full` tries on the user's own driver. NumPy gives the right answers."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from glab import nn, ops
from glab.core.fusion import fuse
from glab.layout import BUILT_IN
from glab.ops import asarray, elementwise

_DTYPES = ("float32", "float16", "int32", "uint8", "bool")
_FLOATS = [0, 1e-30, 1e-8, 0.1, 0.5, 1, 1 + 2**-23, 1.5, 2, 2.5, 3, np.pi, 17, 88.5, 89.2, 1000]
_FLOATS += [2**24 - 1, 1e10, 1e30, 3e38, np.inf, np.nan]
_INTEGERS = [0, 1, 2, 3, 7, 31, 32, 255, 2**24 + 1, 821892087, 2**31 - 1]
_EXACT = ("add", "subtract", "multiply", "remainder", "nextafter")
# A GPU may flush subnormals to zero, and logaddexp cancels near 0 in NumPy's float32 as well.
_SMALLEST_NORMAL, _FLOORS = 1.2e-38, {"logaddexp": 2e-7, "remainder": 1e-36}


class Check(NamedTuple):
    name: str
    function: Callable[..., Any]  # of `glab.ops` or `numpy`, and then the operands
    operands: Sequence[np.ndarray]
    rtol: float = 1e-5
    atol: float = _SMALLEST_NORMAL

    def fault(self) -> str | None:
        """How glab's answer differs from NumPy's, if it does."""
        with np.errstate(all="ignore"):
            expected = np.asarray(self.function(np, *self.operands))
            found = self.function(ops, *map(asarray, self.operands)).numpy()
            if found.shape != expected.shape:
                return f"the shape is {found.shape}, not {expected.shape}"
            expected = expected.astype(found.dtype)
            wrong = found != expected
            if found.dtype.kind == "f":
                rtol = self.rtol and max(self.rtol, 2 * float(np.finfo(found.dtype).eps))
                wrong = ~np.isclose(found.astype(float), expected, rtol, self.atol, equal_nan=True)
        if not wrong.any():
            return None
        at = tuple(np.argwhere(wrong)[0].tolist())
        given = [str(x[at]) for x in self.operands if x.shape == found.shape]
        where = f"for {', '.join(given)}" if len(given) == len(self.operands) else f"at {at}"
        return f"{found[at]!s}, not {expected[at]!s}, {where}; {wrong.sum()} of {wrong.size} differ"


def _edges(dtype: str, arity: int) -> list[np.ndarray]:
    """Every combination of the special values, and then random ones, tiny to huge."""
    rng, floats = np.random.default_rng(arity), dtype.startswith("float")
    special = [sign * value for value in (_FLOATS if floats else _INTEGERS) for sign in (1, -1)]
    columns = [np.array(list(itertools.product(special, repeat=arity))).T]
    if floats:
        wide = rng.choice([-1, 1], (arity, 2000)) * 10 ** rng.uniform(-37, 38, (arity, 2000))
        columns += [wide, rng.uniform(-1, 1, (arity, 1000)), rng.uniform(-90, 90, (arity, 1000))]
    else:
        columns += [rng.integers(-(2**31), 2**31, (arity, 500)), rng.integers(-9, 9, (arity, 200))]
    with np.errstate(all="ignore"):
        return list(np.hstack(columns).astype(dtype))


def _noise(*shape: int) -> np.ndarray:
    return np.random.default_rng(shape).uniform(-2, 2, shape).astype(np.float32)


def _call(name: str, xp: Any, *operands: Any, **options: Any) -> Any:
    return getattr(xp, name)(*operands, **options)


def _functions(dtype: str) -> Iterator[Check]:
    for name in elementwise.__all__:
        ufunc, code = getattr(np, name, None), np.dtype(dtype).char
        if (
            not isinstance(ufunc, np.ufunc)
            or ufunc.nout > 1
            or code * ufunc.nin + "->" not in " ".join(ufunc.types)
        ):
            continue
        operands = _edges(dtype, ufunc.nin)
        if dtype == "int32" and name == "reciprocal":  # 1 // 0 is up to the CPU
            continue
        if dtype == "int32" and name in ("pow", "power"):
            operands[1] = np.abs(operands[1] // 2)
        tolerances = 0 if name in _EXACT else 1e-5, _FLOORS.get(name, _SMALLEST_NORMAL)
        yield Check(name, partial(_call, name), operands, *tolerances)


def _casts() -> Iterator[Check]:
    values = np.array([0, 1, 0.4, 1.7, 2.5, 100, 255])
    for source, target in itertools.permutations(_DTYPES, 2):
        cast = partial(lambda dtype, xp, x: x.astype(dtype), target)
        yield Check(f"{source} to {target}", cast, [values.astype(source)], 0)
    yield Check("rounding to float16", lambda xp, x: x.astype("float16"), _edges("float32", 1), 0)


def _fused() -> Iterator[Check]:
    """A driver that treats floats as real numbers gets these wrong."""
    formulas: dict[str, Callable[[Any, Any], Any]] = {
        "x - x": lambda x, y: x - x,
        "x / x": lambda x, y: x / x,
        "x * 0": lambda x, y: x * 0,
        "x != x": lambda x, y: x != x,
        "~(x < y)": lambda x, y: ~(x < y),
        "(x + y) - y": lambda x, y: (x + y) - y,
        "(x + 1e10) - 1e10": lambda x, y: (x + 1e10) - 1e10,
    }

    def run(formula: Callable[..., Any], xp: Any, *operands: Any) -> Any:
        return (formula if xp is np else fuse(formula))(*operands)

    for name, formula in formulas.items():
        yield Check(name, partial(run, formula), _edges("float32", 2))


def _conv2d(xp: Any, x: Any, w: Any) -> Any:
    if xp is not np:
        return nn.conv2d(x, w)
    return np.tensordot(sliding_window_view(x, w.shape[:2], (1, 2)), w, ((4, 5, 3), (0, 1, 2)))


def _reductions() -> Iterator[Check]:
    x = _noise(37, 1100, 3)
    for name in ("sum", "mean", "std", "min", "max", "argmax"):
        for axis in (None, 1, 2):
            yield Check(f"{name}, axis {axis}", partial(_call, name, axis=axis), [x], 1e-4, 1e-3)
    yield Check("cumulative_sum", partial(_call, "cumulative_sum", axis=1), [x], 1e-4, 1e-3)
    yield Check("a long sum", partial(_call, "sum"), [np.ones(3_000_001, "int32")])
    yield Check("max with a NaN", partial(_call, "max"), [np.array([1, np.nan, 2], "f4")])
    for m, k, n in (3, 5, 7), (255, 257, 259), (2, 70_000, 2):
        operands = [_noise(m, k), _noise(k, n)]
        yield Check(f"matmul {m}x{k}x{n}", partial(_call, "matmul"), operands, 1e-4, 1e-6 * k)
    yield Check("conv2d", _conv2d, [_noise(1, 33, 31, 5), _noise(3, 3, 5, 7)], 1e-4, 1e-4)


def _movement() -> Iterator[Check]:
    x = np.arange(2 * 3 * 5 * 7 * 9).reshape(2, 3, 5, 7, 9)

    def through(layout: str, xp: Any, x: Any) -> Any:
        return (x if xp is np else x.to_layout(layout))[::-1, 1:, :, ::2].T

    for layout, dtype in itertools.product(BUILT_IN, _DTYPES):
        flat = x.reshape(6, 5, 7, 9).astype(dtype)
        yield Check(f"{dtype} through {layout}", partial(through, layout), [flat], 0)
    moves: dict[str, Callable[[Any, Any], Any]] = {
        "permute_dims": lambda xp, x: xp.permute_dims(x, (4, 2, 0, 3, 1)),
        "pad": lambda xp, x: xp.pad(x, 2, mode="reflect"),
        "concat": lambda xp, x: xp.concat([x, x[:, :1]], axis=1),
        "roll": lambda xp, x: xp.roll(x, -4, axis=3),
        "take": lambda xp, x: xp.take(x.reshape(-1), x[0, 0, 0, 0] * 199),
    }
    for name, move in moves.items():
        yield Check(name, move, [x.astype("int32")])
    large = np.arange(2**24 + 5, dtype="int32")  # past what a float32 can count
    yield Check("an index past 2**24", lambda xp, x: x[::-1][::4099], [large])


GROUPS: dict[str, Callable[[], Iterator[Check]]] = {
    "float32 functions": partial(_functions, "float32"),
    "int32 functions": partial(_functions, "int32"),
    "casts": _casts,
    "fused special values": _fused,
    "reductions and products": _reductions,
    "layouts and indexing": _movement,
}
