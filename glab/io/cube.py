"""`.cube` colour tables, as Adobe's and Blackmagic's programs write them."""

from __future__ import annotations

import numpy as np

from glab.core import Tensor
from glab.errors import FileError
from glab.gl import Device
from glab.io import files
from glab.ops import asarray

_SIZES = {"LUT_1D_SIZE": 1, "LUT_3D_SIZE": 3}
_UNIT = {"DOMAIN_MIN": [0] * 3, "DOMAIN_MAX": [1] * 3}
_UNIT |= {"LUT_1D_INPUT_RANGE": [0, 1], "LUT_3D_INPUT_RANGE": [0, 1]}


def load_cube(
    source: files.Source, *, any_domain: bool = False, device: Device | None = None
) -> Tensor:
    r"""A colour table for `glab.shading.look_up`: `(n, n, n, 3)`, indexed by `[red, green, blue]`.

    A 1-D table is `(n, 3)`. One for inputs other than 0..1 is refused, unless `any_domain` says
    that you will scale the colours yourself.

    >>> load_cube(b"LUT_1D_SIZE 2\n0 0 0\n1 0.5 1\n").tolist()
    [[0.0, 0.0, 0.0], [1.0, 0.5, 1.0]]
    """
    with files.reading(source) as stream:
        text = stream.read().removeprefix(b"\xef\xbb\xbf").decode("latin-1")
        lines = (line.partition("#")[0].split() for line in text.replace("\r", "\n").split("\n"))
        keywords, rows = {}, []
        for words in filter(None, lines):
            if words[0][0].isalpha():
                keywords[words[0].upper()] = words[1:]
            else:
                rows.append(words)
        for name, unit in _UNIT.items():
            if not any_domain and [*map(float, keywords.get(name, unit))] != unit:
                raise FileError(
                    f"it is for inputs other than 0..1 ({name} {' '.join(keywords[name])}); pass "
                    "any_domain=True, and scale the colours to 0..1 before looking them up"
                )
        return asarray(_table(keywords, rows), device=device)


def _table(keywords: dict[str, list[str]], rows: list[list[str]]) -> np.ndarray:
    match [(rank, keywords[name]) for name, rank in _SIZES.items() if name in keywords]:
        case [(rank, [size])] if size.isdigit() and int(size) >= 2:
            shape = (int(size),) * rank
        case [_, _]:
            raise FileError("it has both a 1-D shaper and a 3-D table; export it as one 3-D table")
        case _:
            raise FileError(
                "it is no .cube file: it lacks a LUT_3D_SIZE or LUT_1D_SIZE of 2 or more"
            )
    if len(rows) != int(size) ** rank or any(len(row) != 3 for row in rows):
        raise FileError(
            f"its size calls for {int(size) ** rank:,} rows of three numbers, and it has "
            f"{sum(len(row) == 3 for row in rows):,} among {len(rows):,}; export it again"
        )
    table = np.array(rows, np.float32).reshape(*shape, 3)
    return table.transpose(2, 1, 0, 3) if rank == 3 else table  # in the file, red changes fastest
