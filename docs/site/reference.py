"""The API reference: a page for each public module, which mkdocstrings fills from docstrings."""

import importlib
import inspect
import re

import griffe

MODULES = [
    "glab", "glab.nn", "glab.image", "glab.linalg", "glab.random", "glab.shading", "glab.effects",
    "glab.widgets", "glab.locality", "glab.plot", "glab.puzzles", "glab.samples", "glab.errors",
]  # fmt: skip


def pages() -> dict[str, str]:
    return {f"reference/{name}.md": _page(name) for name in MODULES}


def _page(name: str) -> str:
    module = importlib.import_module(name)
    names = dir(module) if name == "glab" else getattr(module, "__all__", None) or dir(module)
    parts = [f"# {name}", markdown(inspect.getdoc(module) or "")]
    for each in sorted(names, key=str.lower):
        found = getattr(module, each)
        is_defined = inspect.isroutine(found) or inspect.isclass(found)
        if is_defined and each[0] != "_" and found.__module__.startswith("glab"):
            parts.append(f"::: {name}.{each}")
    return "\n\n".join(parts)


def markdown(docstring: str) -> str:
    """Doctests become code, and lines such as "name: what it is" become a list."""
    parts = []
    for paragraph in docstring.split("\n\n"):
        if paragraph.lstrip().startswith(">>>"):
            paragraph = f"```pycon\n{paragraph}\n```"
        elif re.match(r"[a-z_, ]+: ", paragraph):
            paragraph = re.sub(r"^([a-z_]+(?:, [a-z_]+)*): ", r"- `\1`: ", paragraph, flags=re.M)
        parts.append(paragraph)
    return "\n\n".join(parts)


class Docstrings(griffe.Extension):
    def on_instance(self, *, obj: griffe.Object, **_: object) -> None:
        if obj.docstring:
            obj.docstring.value = markdown(obj.docstring.value)

    def on_attribute_instance(
        self, *, node: griffe.ObjectNode, attr: griffe.Attribute, **_: object
    ) -> None:
        """A trait or a constant is listed only if it has words of its own, and not its type's."""
        attr.value = None
        words = inspect.getdoc(node.obj) or ""
        if words == inspect.getdoc(type(node.obj)) or words.startswith("Alias for field"):
            attr.docstring = None

    def on_class_members(self, *, cls: griffe.Class, **_: object) -> None:
        """What a class has from another package, such as a protocol's `__init__`, is left out."""
        for name in [name for name, member in cls.members.items() if member.is_alias]:
            if not cls.members[name].target_path.startswith("glab."):
                del cls.members[name]
