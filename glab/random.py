"""Random tensors, drawn in shaders: `default_rng(seed)`, and NumPy's older functions.

The older functions share one generator, which `seed` restarts. The numbers are not NumPy's.

>>> seed(0)
>>> rand(2, 3).shape, randint(10, size=4).dtype
((2, 3), dtype('int32'))
"""

from typing import NoReturn

from glab.core import DType, Operand, Tensor, dispatch
from glab.ops.generator import Generator, Seed, Size, default_rng

__all__ = [
    "Generator", "choice", "default_rng", "exponential", "normal", "permutation", "rand", "randint",
    "randn", "random", "seed", "shuffle", "standard_normal", "uniform",
]  # fmt: skip

_shared = Generator()
choice, exponential, normal = _shared.choice, _shared.exponential, _shared.normal
permutation, random, shuffle = _shared.permutation, _shared.random, _shared.shuffle
standard_normal, uniform = _shared.standard_normal, _shared.uniform


def seed(seed: Seed = None) -> None:
    """Restart the shared generator."""
    vars(_shared).update(vars(Generator(seed)))


def rand(*shape: int) -> Tensor:
    """Uniform random numbers from 0 up to 1, as `random(shape)` gives."""
    return random(shape)


def randn(*shape: int) -> Tensor:
    """`standard_normal(shape)`."""
    return standard_normal(shape)


def randint(
    low: Operand, high: Operand | None = None, size: Size = None, dtype: DType = None
) -> Tensor:
    """The shared generator's `integers`."""
    return _shared.integers(low, high, size, dtype)


def __getattr__(name: str) -> NoReturn:
    raise dispatch.missing("glab.random", name)
