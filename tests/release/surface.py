"""Lists glab's public names with their arguments, as data.

`python -m tests.release.surface > tests/data/surface-<commit>.json` records a release.
"""

import functools
import importlib
import inspect
import json
import re
from pathlib import Path

import traitlets

import glab

MODULES = ("nn", "image", "errors", "effects", "widgets", "plot", "puzzles", "samples")
MODULES += ("linalg", "random", "shading", "locality")


def parameters(function):
    """Each parameter as [name, kind, default], or None for what has no signature."""
    try:
        found = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    return [[p.name, p.kind.name, _default(p)] for p in found]


def _default(parameter):
    return None if parameter.default is parameter.empty else repr(parameter.default)


def _members(cls):
    """What glab's own classes define, not what they inherit from ipywidgets or Python."""
    own = [base for base in cls.__mro__ if base.__module__.startswith("glab")]
    return {name for base in own for name in vars(base)}


@functools.cache
def _instances():
    """Objects that users get from a call, with attributes that their classes do not show."""
    fused, x = glab.fuse(lambda x: x + 1), glab.asarray([1])
    program = fused.program(x)
    return {
        "<fused>": fused,
        "<program>": program,
        "<pass>": program.passes[0],
        "<history>": fused.history(x),
        "<capabilities>": x.device.capabilities,
        "<memory>": x.device.memory(),
        "<location>": x.placement.locate(0),
        "<placement>": x.placement,
        "<device>": x.device,
        "<step>": fused.history(x).steps[0],
        "<explanation>": glab.identify([1.0, 2.0], [1.0, 2.0]).best,
        "<frozen>": fused.freeze(x),
        "<summary>": program.summary(),
        "<selection>": x.at[0],
        "<texture>": x.to_texture(),
        "<trace>": glab.locality.trace(x.placement, "row"),
        "<model>": glab.load_model(glab.samples.selfie_model()),
    }


def lookup(path):
    """The object at a dotted path."""
    first, *rest = path.split(".")
    found = glab if first == "glab" else _instances()[first]
    for name in rest:
        found = getattr(found, name)
    return found


def surface():
    root = Path(glab.__file__).parents[1]
    pages = [root / "README.md", *root.glob("docs/**/*.md"), *root.glob("notebooks/*.ipynb")]
    documented = set(re.findall(r"\w+", "".join(page.read_text() for page in pages)))
    paths = [f"glab.{name}" for name in dir(glab) if name not in MODULES]
    for name in MODULES:
        module = importlib.import_module(f"glab.{name}")
        names = getattr(module, "__all__", None) or [n for n in dir(module) if n[0] != "_"]
        paths += [f"glab.{name}.{each}" for each in names]
    for path in [*paths, *_instances()]:
        found = lookup(path)
        if inspect.isclass(found) or path[0] == "<":
            names = _members(found) if inspect.isclass(found) else set(dir(found))
            kind = found if inspect.isclass(found) else type(found)
            special = {n for n in names if path == "glab.Tensor" and callable(getattr(found, n))}
            shown = documented | {n for n in _members(kind) if inspect.getdoc(getattr(kind, n))}
            public = {n for n in names - set(dir(())) if n in shown and n[0] != "_"}
            paths += [f"{path}.{n}" for n in public | {n for n in special if n.endswith("__")}]
    return {path: describe(lookup(path)) for path in sorted(paths)}


def describe(found):
    if isinstance(found, traitlets.TraitType):
        return {"trait": bool(found.metadata.get("sync"))}
    if inspect.isclass(found) and issubclass(found, Exception):
        return {"bases": [base.__name__ for base in found.__mro__]}
    return {"parameters": parameters(found)} if callable(found) else {}


if __name__ == "__main__":
    lines = (f"{json.dumps(path)}: {json.dumps(entry)}" for path, entry in surface().items())
    print("{\n" + ",\n".join(lines) + "\n}")
