"""The manual's examples run, its links lead somewhere, and its op table is complete."""

import ast
import asyncio
import re
from pathlib import Path

import pytest

import glab
from glab.puzzles import register

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda p: p.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(register, "SET", dict(register.SET))  # an example sets a puzzle
    names = {"__name__": "example"}
    for example in examples(page):
        code = compile(example, page.name, "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        if coroutine := eval(code, names):
            asyncio.run(coroutine)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"\s]+)', page.read_text()):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_manual_names_every_function():
    words = set(re.findall(r"\w+", "".join(page.read_text() for page in PAGES)))
    constants = {"e", "inf", "nan", "newaxis", "pi"}
    assert {*dir(glab), *glab.nn.__all__, *glab.image.__all__} - constants - words == set()
