"""The manual's examples run, its links lead somewhere, and its names are those of the code."""

import ast
import asyncio
import collections
import inspect
import pkgutil
import re
from pathlib import Path

import pytest

import glab
from docs.site import reference
from glab.puzzles import register

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def run(blocks, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(register, "SET", dict(register.SET))  # an example sets a puzzle
    names = {"__name__": "example"}
    for example in blocks:
        code = compile(example, name, "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        if coroutine := eval(code, names):
            asyncio.run(coroutine)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda p: p.name)
def test_examples_run(page, tmp_path, monkeypatch):
    run(examples(page), page.name, tmp_path, monkeypatch)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"\s]+)', page.read_text()):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


MANUAL = {page.name: page.read_text() for page in PAGES if page.name != "architecture.md"}
ENTRIES = {path: it for name in reference.MODULES for path, it in reference.entries(name).items()}


def code_in(text):
    """Each block and span of code. A word of prose names nothing: `take` is English too."""
    return [block or span for block, span in re.findall(r"(?s)```\w*\n(.*?)```|`([^`]+)`", text)]


def op_table(manual):
    """The rows for `glab` itself."""
    rows = manual["ops.md"].partition("## The functions")[2].strip().partition("\n\n")[0]
    return set(code_in("\n".join(r for r in rows.splitlines() if not r.startswith("| `glab."))))


def unlisted(manual):
    """The public names that a reader could look up in neither the reference nor the manual."""
    code = code_in("\n".join(manual.values()))
    alone = {found[1] for each in code if (found := re.fullmatch(r"(\w+)(\(.*\))?", each))}
    faults = set()
    for module in "glab", "nn", "image", "linalg", "random", "shading", "locality":
        names = dir(glab) if module == "glab" else getattr(glab, module).__all__
        shown = alone | set(re.findall(rf"\b{module}\.(\w+)", " ".join(code)))
        prefix = "glab" if module == "glab" else f"glab.{module}"
        faults |= {f"{prefix}.{name}" for name in set(names) - shown}
    return faults - set(ENTRIES) - set(reference.MODULES)


def is_described(thing):
    """It has a docstring of its own, with words in it besides its examples."""
    words = inspect.cleandoc(thing.__doc__ or "").partition(">>>")[0]
    is_generated = words.startswith(f"{thing.__name__}(")  # by a dataclass or a named tuple
    return len(re.findall(r"[A-Za-z]+", words)) >= 3 and not is_generated


def unknown(manual):
    """The names that the manual shows, and glab lacks."""
    code = " ".join(code_in("\n".join(manual.values())))
    paths = set(re.findall(r"(?<![\w./-])glab\.(\w+(?:\.\w+)*)", code))
    paths |= {name for name in op_table(manual) if name.isidentifier() and name != "None"}

    def exists(path):
        try:
            pkgutil.resolve_name(f"glab.{path}")
        except AttributeError:
            return False
        return True

    return {path for path in paths if not exists(path)}


def test_the_manual_names_all_that_is_public_and_nothing_else():
    assert unlisted(MANUAL) == set()
    assert unknown(MANUAL) == set()


def test_each_entry_of_the_reference_has_a_docstring():
    returned = {path: pkgutil.resolve_name(path) for path in reference.RETURNED}
    assert [path for path, it in (ENTRIES | returned).items() if not is_described(it)] == []
    assert not is_described(lambda: None)
    assert not is_described(collections.namedtuple("Point", "x y z"))


def test_a_name_that_is_only_a_word_of_the_manual_is_noticed(monkeypatch):
    monkeypatch.setattr(glab.nn, "__all__", [*glab.nn.__all__, "lantern", "candle"])
    assert unlisted(MANUAL | {"more.md": "A lantern, and `nn.candle`."}) == {"glab.nn.lantern"}


def test_a_name_that_leaves_or_wrongly_joins_the_manual_is_noticed():
    assert unlisted({name: text.replace("ogrid", "grid") for name, text in MANUAL.items()}) == {
        "glab.ogrid"
    }
    table = "## The functions\n\n| products | `innermost` |\n\nOr `glab.nn.lstm(x)`."
    assert unknown(MANUAL | {"ops.md": table}) == {"innermost", "nn.lstm"}


def test_the_site_links_a_name_to_its_entry_and_leaves_other_code_alone():
    assert reference.linked("`glab.show(x)`, `nn.relu` or `Model`") == (
        "[`glab.show(x)`][glab.show], [`nn.relu`][glab.nn.relu] or "
        "[`Model`][glab.models.model.Model]"
    )
    assert reference.linked("`Layout.from_strides`") == "[`Layout.from_strides`][glab.Layout]"
    others = "# `Effect`\n[`Effect`](a.md), `sum`, `glab.pi`, `x + 1`Model`y`\n```\n`Effect`\n```"
    assert reference.linked(others) == others
