"""The JavaScript of the built-in scenes, and of the one that shows a glTF model."""

import textwrap
from pathlib import Path

_FOLDER = Path(__file__).parent
BUILT_IN = tuple(sorted({path.stem for path in _FOLDER.glob("*.js")} - {"gltf"}))


def snippet(name: str) -> str:
    """A scene as a user would write it. Its file wraps it in a function, for the linter."""
    heading, function = (_FOLDER / f"{name}.js").read_text("utf-8").split("export default ")
    return heading + textwrap.dedent(function.partition("}) {\n")[2].removesuffix("}\n"))
