"""The API reference: a page for each public module, which mkdocstrings fills from docstrings."""

import functools
import importlib
import inspect
import re

import griffe

MODULES = [
    "glab", "glab.nn", "glab.image", "glab.linalg", "glab.random", "glab.shading", "glab.effects",
    "glab.widgets", "glab.locality", "glab.plot", "glab.puzzles", "glab.samples", "glab.errors",
]  # fmt: skip
# The classes that users get from a call and never import, with the members that are for them.
RETURNED = {
    "glab.core.fusion.Fused": "freeze program history reads",
    "glab.core.freezing.Frozen": "program",
    "glab.ops.updates.Selection": "",
    "glab.compiler.program.Program": "summary",
    "glab.compiler.program.Pass": "label glsl wgsl",
    "glab.compiler.summary.Summary": "passes fetches",
    "glab.core.history.History": "inputs steps reads",
    "glab.models.model.Model": "inputs outputs layers weights program to_device with_half_floats",
    "glab.gl.capabilities.Capabilities": "",
    "glab.gl.device.Usage": "",
    "glab.interop.explanations.Explanation": "assumptions code decode",
    "glab.puzzles.reports.ClassTable": "to_csv text",
}
RETURNED_PAGE = """# Returned objects

You do not import these classes. Their instances come from the calls that each one names."""
NAVIGATION = [f"reference/{name}.md" for name in [*MODULES, "returned"]]


def pages() -> dict[str, str]:
    returned = [
        f"::: {path}\n    options: {{members: {members.split()}}}"
        for path, members in RETURNED.items()
    ]
    texts = [*map(_page, MODULES), "\n\n".join([RETURNED_PAGE, *returned])]
    return dict(zip(NAVIGATION, texts, strict=True))


def entries(name: str) -> dict[str, object]:
    """The functions and classes of a public module, by their full names."""
    module = importlib.import_module(name)
    names = dir(module) if name == "glab" else getattr(module, "__all__", None) or dir(module)
    found = {each: getattr(module, each) for each in sorted(names, key=str.lower) if each[0] != "_"}
    return {
        f"{name}.{each}": it
        for each, it in found.items()
        if (inspect.isroutine(it) or inspect.isclass(it)) and it.__module__.startswith("glab")
    }


def _page(name: str) -> str:
    about = markdown(inspect.getdoc(importlib.import_module(name)) or "")
    return "\n\n".join([f"# {name}", about, *(f"::: {path}" for path in entries(name))])


def linked(page: str) -> str:
    """A span of code such as `glab.show`, `nn.relu(x)` or `Effect` becomes a link to its entry."""

    def link(found: re.Match[str]) -> str:
        name = found["name"] or ""
        target = _targets().get(name) or _targets().get(name.rpartition(".")[0])  # or its class's
        return f"[{found[0]}][{target}]" if target else found[0]

    skipped = r"^```(?s:.*?)^```|^#.*|\[[^][\n]*\]\("  # listings, headings and links
    span = r"`(?P<name>[\w.]+)(?:\([^`]*\))?`|`[^`]*`"
    return re.sub(f"(?m){skipped}|{span}", link, page)


@functools.cache
def _targets() -> dict[str, str]:
    """Each way in which the manual names an entry. A bare name in lower case might be anything."""
    paths = [path for name in MODULES for path in entries(name)]
    classes = {path.rpartition(".")[2]: path for path in [*RETURNED, *paths]}
    targets = {name: path for name, path in classes.items() if name[0].isupper()}
    targets |= {path.removeprefix("glab."): path for path in paths if path.count(".") > 1}
    return targets | {path: path for path in paths}


def markdown(docstring: str) -> str:
    """Doctests become code, and lines such as "name: what it is" become a list."""
    names = r"^(\*{0,2}[a-z_][\w.]*(?:, [a-z_][\w.]*)*): "
    parts = []
    for paragraph in docstring.split("\n\n"):
        if paragraph.lstrip().startswith(">>>"):
            paragraph = f"```pycon\n{paragraph}\n```"
        elif re.match(names, paragraph):
            paragraph = re.sub(names, r"- `\1`: ", paragraph, flags=re.M)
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
