"""Puts together the modules of `widgets/src` that an export needs, which the build has left as
plain JavaScript in `export.json`, so that exporting needs no Node. Such a module keeps four rules.

- It imports only `three` as `THREE`, other such modules, and what Python writes, which
  `effect.d.ts` and `parts.d.ts` declare.
- Its top-level names differ from every other module's, since they share one scope. A reader or a
  supplier is a `function` declaration, since the table that names it comes first.
- It uses only TypeScript that can be erased: no enums, and no parameter properties.
- Its `//` comments go into the export, and its `/** */` comments do not.
"""

import json
from collections.abc import Iterable
from pathlib import Path

from glab.io import files

STATIC = Path(__file__).parents[2] / "widgets" / "static"


def linked(names: Iterable[str], host: str) -> str:
    """The modules that export these names, each after those that it imports."""
    with files.naming(STATIC / "export.json"):
        modules = json.loads((STATIC / "export.json").read_bytes())
    folders = ("runner", "inputs", "export", f"export/{host}")
    homes = {  # the host's own folder has the last word
        name: path
        for folder in folders
        for path, module in modules.items()
        if path.rpartition("/")[0] == folder
        for name in module["exports"]
    }
    code: dict[str, str] = {}

    def include(path: str) -> None:
        for imported in modules[path]["imports"]:
            include(imported)
        code.setdefault(path, modules[path]["code"])

    for name in names:
        include(homes[name])
    return "\n\n".join(code.values()) + "\n"
