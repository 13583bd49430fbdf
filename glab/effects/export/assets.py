"""The JavaScript and HTML files beside this one."""

from __future__ import annotations

import re
import textwrap
from pathlib import Path

FOLDER = Path(__file__).parent
SCENES = tuple(sorted(path.stem for path in (FOLDER / "scenes").glob("*.js")))


def text(file: str, /, **fields: str) -> str:
    """A file, with each `$field` replaced. JavaScript's own `${...}` is left alone."""
    template = (FOLDER / file).read_text(encoding="utf-8")
    return re.sub(r"\$([a-z]+)", lambda found: fields[found[1]], template)


def snippet(name: str) -> str:
    """A scene as a user would write it. Its file wraps it in a function, for the linter."""
    heading, function = text(f"{name}.js").split("export default ")
    return heading + textwrap.dedent(function.partition("}) {\n")[2].removesuffix("}\n"))
