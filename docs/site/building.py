"""Lays the pages out as they lie in the repository, so that their links hold, and runs MkDocs."""

import re
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

import mkdocs.commands.build
import mkdocs.config

from docs.site import course, gallery, reference

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
TRY = """<p><a class="md-button md-button--primary" href="try/index.html">Open the lab in your
browser</a> <a class="md-button" href="try/check/index.html">Check this device</a></p>"""
LANGUAGES = {".py": "python", ".ts": "typescript"}


def build(lessons: Mapping[str, course.Lesson], folder: Path) -> None:
    lessons = dict(sorted(lessons.items()))
    files = manual() | gallery.pages() | reference.pages()
    for name, lesson in lessons.items():
        files |= course.pages(name, lesson)
    # The README's tables of guides and of pages give their order and their names.
    rows = re.findall(r"^\| \[([^]]+)\]\((docs/[^)]+)\) \| [^[]", files["README.md"], re.MULTILINE)
    navigation = [
        {"Home": "README.md"},
        {"Guides": [{title: path} for title, path in rows if "/guides/" in path]},
        {"Course": [f"notebooks/{name}.md" for name in lessons]},
        {"Gallery": "gallery/index.md"},
        {"Manual": [{title: path} for title, path in rows if "/guides/" not in path]},
        {"Reference": reference.NAVIGATION},
    ]
    with tempfile.TemporaryDirectory() as source:
        shutil.copytree(ROOT / "docs/images", Path(source, "docs/images"))
        for name in "logo.svg", "site.css":
            shutil.copy(HERE / name, source)
        for name, text in files.items():
            Path(source, name).parent.mkdir(parents=True, exist_ok=True)
            Path(source, name).write_text(relinked(text) if name.endswith(".md") else text, "utf-8")
        config = mkdocs.config.load_config(
            str(HERE / "mkdocs.yml"), docs_dir=source, site_dir=str(folder), nav=navigation
        )
        mkdocs.commands.build.build(config)


def manual() -> dict[str, str]:
    """The Markdown files, and a page for each other file that they link to."""
    written = [ROOT / "README.md", ROOT / "examples/vite/README.md"]
    written += [*ROOT.glob("docs/*.md"), *ROOT.glob("docs/guides/*.md")]
    pages = {
        path.relative_to(ROOT).as_posix(): reference.linked(path.read_text("utf-8"))
        for path in written
    }
    title, summary, rest = pages["README.md"].split("\n\n", 2)
    pages["README.md"] = "\n\n".join(["---\nhide: [navigation]\n---", title, summary, TRY, rest])
    pages["LICENSE.md"] = f"# Licence\n\n{(ROOT / 'LICENSE').read_text()}"
    for path in ROOT.glob("examples/*.py"):
        pages[f"examples/{path.name}.md"] = f"# {path.name}\n\n{_listing(path)}"
    for path in ROOT / "examples/vite/torch_effect.py", ROOT / "examples/vite/src/main.ts":
        pages["examples/vite/README.md"] += f"\n## {path.name}\n\n{_listing(path)}"
    return pages


def relinked(text: str) -> str:
    """Links to notebooks and sources lead to their pages, and a figure opens at its full size."""
    text = re.sub(r"(?m)^!\[[^]]*\]\(([\w./-]+)\)$", r"[\g<0>](\1)", text)
    text = re.sub(r"(\]\([\w./-]+)\.ipynb\)", r"\1.md)", text)
    text = re.sub(r"(\]\((?:LICENSE|[\w./-]+\.py))\)", r"\1.md)", text)
    return text.replace("examples/vite)", "examples/vite/README.md)")


def _listing(path: Path) -> str:
    return f"````{LANGUAGES[path.suffix]}\n{path.read_text('utf-8')}````\n"
