"""`.cube` colour tables, as Adobe's and Blackmagic's programs write them."""

from __future__ import annotations

import io
import itertools
import json
from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np

from glab.core import Tensor
from glab.errors import FileError
from glab.gl import Device
from glab.io import files
from glab.ops import asarray

Keywords = dict[str, list[str]]

_SIZES = {"LUT_1D_SIZE": 1, "LUT_3D_SIZE": 3}
# The keywords that say which inputs a table is for, with the words that mean 0..1.
_UNIT = {"DOMAIN_MIN": [0] * 3, "DOMAIN_MAX": [1] * 3}
_UNIT |= {"LUT_1D_INPUT_RANGE": [0, 1], "LUT_3D_INPUT_RANGE": [0, 1]}
_VIDEO_IN, _VIDEO_OUT = "LUT_IN_VIDEO_RANGE", "LUT_OUT_VIDEO_RANGE"
_BLACK, _SPAN = 64 / 1023, 876 / 1023  # of video range
_KNOWN = {*_SIZES, *_UNIT, _VIDEO_IN, _VIDEO_OUT, "TITLE"}  # a title changes no colour
_BATCH = 4096  # rows


def load_cube(
    source: files.Source, *, any_domain: bool = False, device: Device | None = None
) -> Tensor:
    r"""Reads a `.cube` colour table, for `glab.shading.look_up`.

    A 3-D table has the shape `(n, n, n, 3)`, and is indexed by `[red, green, blue]`. A 1-D table
    has the shape `(n, 3)`. A file that holds both is refused. The text may be UTF-8 or UTF-16.

    A table whose `DOMAIN_MIN`, `DOMAIN_MAX` or input range is not 0..1 is refused, unless you pass
    `any_domain=True` and scale the colours yourself. The same goes for `LUT_IN_VIDEO_RANGE`, with
    which you should look up `(64 + 876 * color) / 1023`.

    With `LUT_OUT_VIDEO_RANGE`, the outputs are stretched from 64..940 out of 1,023 to 0..1. `TITLE`
    is ignored, and any unknown keyword is refused.

    >>> load_cube(b"LUT_1D_SIZE 2\n0 0 0\n1 0.5 1\n").tolist()
    [[0.0, 0.0, 0.0], [1.0, 0.5, 1.0]]
    """
    with files.reading(source) as stream:
        keywords: Keywords = {}
        rows = _numbers(_rows(_lines(stream), keywords))
        table = _table(keywords, rows)
        if unknown := keywords.keys() - _KNOWN:
            raise FileError(
                f"glab does not know its keyword {min(unknown)!r:.60}; if that changes no colour, "
                "put a # before it"
            )
        if not any_domain:
            _check_domain(keywords)
        if _VIDEO_OUT in keywords:
            table -= _BLACK
            table /= _SPAN
        return asarray(table, device=device)


def _lines(stream: IO[bytes]) -> Iterator[str]:
    encoding = json.detect_encoding(stream.read(4))  # UTF-8 or UTF-16, with or without a mark
    stream.seek(0)
    with io.TextIOWrapper(stream, encoding, errors="replace") as text:
        yield from text


def _rows(lines: Iterable[str], keywords: Keywords) -> Iterator[tuple[int, str]]:
    """Each line of numbers, with its number. The other lines go into `keywords`."""
    for number, line in enumerate(lines, 1):
        text = line.partition("#")[0].strip()
        if text[:1].isalpha():
            name, *words = text.upper().split()
            if keywords.setdefault(name, words) != words and name in _KNOWN - {"TITLE"}:
                raise FileError(f"line {number} gives {name} a second value; keep one of them")
            if name in (_VIDEO_IN, _VIDEO_OUT) and words:
                raise FileError(
                    f"line {number} gives {name} a value; it stands alone, or not at all"
                )
        elif text:
            yield number, text


def _numbers(rows: Iterator[tuple[int, str]]) -> np.ndarray:
    """In batches, since as text a table takes many times the memory."""
    batches = [np.empty((0, 3), np.float32)]
    while batch := list(itertools.islice(rows, _BATCH)):
        if (parsed := _parsed([text for _, text in batch])) is None:
            number, text = next(row for row in batch if _parsed([row[1]]) is None)
            raise FileError(
                f"it is damaged, or no .cube file: line {number} is {text!r:.60}, and not three "
                "numbers such as '0.25 0 1'"
            )
        batches.append(parsed)
    return np.concatenate(batches)


def _parsed(rows: list[str]) -> np.ndarray | None:
    try:
        values = np.loadtxt(rows, np.float32, ndmin=2)
    except ValueError:
        return None
    return values if values.shape[1] == 3 and np.isfinite(values).all() else None


def _table(keywords: Keywords, rows: np.ndarray) -> np.ndarray:
    match [(rank, keywords[name]) for name, rank in _SIZES.items() if name in keywords]:
        case [(rank, [size])] if size.isdecimal() and int(size) >= 2:
            shape = (int(size),) * rank
        case [_, _]:
            raise FileError("it has both a 1-D shaper and a 3-D table; export it as one 3-D table")
        case _:
            raise FileError(
                "it is no .cube file: it lacks a LUT_3D_SIZE or LUT_1D_SIZE of 2 or more"
            )
    if len(rows) != int(size) ** rank:
        raise FileError(
            f"its size calls for {int(size) ** rank:,} rows of three numbers, and it has "
            f"{len(rows):,}; export it again"
        )
    table = rows.reshape(*shape, 3)
    return table.transpose(2, 1, 0, 3) if rank == 3 else table  # in the file, red changes fastest


def _check_domain(keywords: Keywords) -> None:
    for name, unit in _UNIT.items():
        if [*map(float, keywords.get(name, unit))] != unit:
            raise FileError(
                f"it is for inputs other than 0..1 ({name} {' '.join(keywords[name])}); pass "
                "any_domain=True, and scale the colours to 0..1 before looking them up"
            )
    if _VIDEO_IN in keywords:
        raise FileError(
            f"it is for inputs in video range ({_VIDEO_IN}); pass any_domain=True, and look up "
            "(64 + 876 * color) / 1023"
        )
