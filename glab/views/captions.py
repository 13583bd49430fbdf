"""The words for sizes and values, so that every picture says them in the same way."""

import numpy as np

from glab.layout import Placement

SPECIAL_NAMES = {"nan": "NaN", "inf": "inf", "-inf": "-inf"}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def byte_size(count: int) -> str:
    """
    >>> byte_size(192), byte_size(1536), byte_size(1 << 26)
    ('192 B', '1.5 KiB', '64 MiB')
    """
    power = min(max(count.bit_length() - 1, 0) // 10, 3)
    return f"{round(count / 1024**power, 1):g} {('B', 'KiB', 'MiB', 'GiB')[power]}"


def texture_size(placement: Placement) -> str:
    """Width first, as GL gives it."""
    layers = f"{placement.layers} layers of " if placement.layers > 1 else ""
    return f"{layers}{placement.width}×{placement.height} {'RGBA'[: placement.lanes]} texels"


def padding(placement: Placement) -> str:
    fraction = placement.padding
    if fraction == 0:
        return "no padding"
    return "<1% padding" if fraction < 0.005 else f"{min(fraction, 0.99):.0%} padding"


def number(value: float | np.generic, digits: int = 3) -> str:
    """
    >>> [number(v) for v in (1234567, 0.123456, 1234.5, 1e-7, np.nan, np.True_)]
    ['1234567', '0.123', '1234', '1e-7', 'NaN', 'T']
    """
    if isinstance(value, bool | np.bool):
        return "T" if value else "F"
    real = float(np.float64(value))
    if np.isnan(real):
        return SPECIAL_NAMES["nan"]
    if (real.is_integer() and abs(real) <= 2**31) or 10**digits <= abs(real) < 1e6:
        return f"{real:.0f}"
    return f"{real:.{digits}g}".replace("e-0", "e-").replace("e+0", "e").replace("e+", "e")
