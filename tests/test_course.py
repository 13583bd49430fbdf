"""What the course's notebooks and Binder's files promise, short of running them."""

import json
import os
import re
from pathlib import Path

import nbformat
import pytest

from glab import puzzles

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def cells_of(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    return notebook.cells


@each_notebook
def test_a_notebook_opens_with_a_question_and_has_prose_between_clean_cells(path):
    cells = cells_of(path)
    title, place, question, *_ = cells[0].source.split("\n\n")
    assert title.startswith(f"# {NOTEBOOKS.index(path) + 1}. ")
    assert place.startswith(f"*Notebook {NOTEBOOKS.index(path) + 1} of {len(NOTEBOOKS)}. Part ")
    assert {*re.findall(r"\]\((.+?)\)", place)} <= {p.name for p in NOTEBOOKS if p < path}
    assert question.endswith("?**")
    assert {cell.cell_type for cell in cells[::2]} == {"markdown"}
    assert not any(cell.outputs or cell.execution_count for cell in cells[1::2])


@each_notebook
def test_a_notebook_links_to_its_neighbours_and_is_in_the_teachers_table(path):
    links = set(re.findall(r"\]\((.+?\.ipynb)\)", cells_of(path)[-1].source))
    at, names = NOTEBOOKS.index(path), [each.name for each in NOTEBOOKS]
    assert set(names[max(at - 1, 0) : at + 2]) - {path.name} <= links <= set(names)
    assert f"(../notebooks/{path.name})" in (ROOT / "docs/teaching.md").read_text()


def test_the_puzzle_notebook_asks_each_puzzle_in_order_and_in_its_own_words():
    cells = cells_of(ROOT / "notebooks/08-puzzles.ipynb")
    asked = [at for at, cell in enumerate(cells) if cell.source.endswith(".check(answer)")]
    for at, puzzle in zip(asked, puzzles.ALL, strict=True):
        assert cells[at].source.endswith(f"puzzles.{puzzle.name}.check(answer)")
        assert cells[at - 1].source.endswith(" ".join(puzzle.question.split()))


def test_binder_opens_on_the_first_notebook():
    workspace = json.loads((ROOT / "binder/workspace.json").read_text())["data"]
    current = workspace["layout-restorer:data"]["main"]["current"]
    assert ROOT / workspace[current]["data"]["path"] == NOTEBOOKS[0]
    assert "workspaces import binder/workspace.json" in (ROOT / "binder/postBuild").read_text()
    assert all(os.access(ROOT / "binder" / script, os.X_OK) for script in ("postBuild", "start"))
