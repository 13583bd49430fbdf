"""Fills the templates beside this file, and leaves out the parts that an effect does not use."""

import re
from collections.abc import Container, Iterator
from pathlib import Path

_FOLDER = Path(__file__).parent


def filled(file: str, features: Container[str] = (), /, **fields: str) -> str:
    """A template, with each `$field` replaced. JavaScript's own `${...}` is left alone."""
    text = "".join(_kept((_FOLDER / file).read_text("utf-8"), features))
    return re.sub(r"(?:^// )?\$([a-z]+)", lambda found: fields[found[1]], text, flags=re.MULTILINE)


def shared(file: str) -> str:
    """Code that the live runner uses too."""
    text = (_FOLDER.parent / file).read_text("utf-8").rstrip()
    return re.sub(r"^export ", "", text, flags=re.MULTILINE)


def _kept(text: str, features: Container[str]) -> Iterator[str]:
    wanted: list[bool] = []
    for line in text.splitlines(keepends=True):
        match line.split():
            case ["//", "#if", *names]:
                wanted.append(any(name in features for name in names))
            case ["//", "#endif"]:
                wanted.pop()
            case _ if all(wanted):
                yield line
