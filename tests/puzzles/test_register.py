"""A teacher's own puzzles, and progress as a file."""

import json
import subprocess
import sys

import numpy as np
import pytest

import glab
from glab import puzzles
from glab.puzzles import register

LATER = """
import sys
from glab import puzzles
puzzles.name_the_element.check((1, 1, 3))
puzzles.save_progress(sys.argv[1])
@puzzles.puzzle(question="Double it.")
def double(answer): ...
print(double.solved, double.best, puzzles.waste_half.solved, puzzles.progress().text[:11])
"""


@pytest.fixture(autouse=True)
def _fresh(monkeypatch):
    monkeypatch.setattr(register, "SET", dict(register.SET))
    monkeypatch.setattr(register, "_waiting", {})
    blank = {"solved": False, "attempts": 0, "hints_seen": 0, "solution_seen": False, "best": None}
    for each in puzzles.ALL:
        for name, value in (blank | {"answer": ""}).items():
            monkeypatch.setattr(each, name, value)


def set_double(question="Double it."):
    x = np.arange(16.0).reshape(4, 4)

    @puzzles.puzzle(question=question, hints="Add.", given=[x, glab.place((4, 4))], par=4)
    def double(answer):
        return puzzles.scored(answer, x, wanted=2 * x)

    return double


def test_a_teachers_puzzle_has_hints_pictures_a_par_and_a_place_in_progress():
    double = set_double()
    assert puzzles.double is double
    assert "Hint 1 of 1: Add." in puzzles.double.hint().text
    assert "without a solution" in double.solution().text
    assert len(double.check(...).figure().axes) == 2
    assert "15 of 16 values are wrong" in double.check(lambda x: x).message
    assert (
        "takes 8 fetches, and par is 4" in double.check(lambda x: x + x[::-1] - x[::-1] + x).message
    )
    assert not double.solved
    assert double.check(lambda x: x + x)
    assert "1 of 28 solved" in puzzles.progress().text
    assert "✓ Double (4 fetches)" in puzzles.progress().text
    assert set_double().solved
    assert not set_double("Another question.").solved


def test_whatever_a_judge_does_becomes_a_verdict():
    @puzzles.puzzle(question="?")
    def anything(answer):
        assert answer != 1, "Not one."
        return {2: "Too <b>.", 3: np.True_, 4: None}[answer]

    assert repr(anything.check(1)).startswith("Not yet. Not one.")
    assert "Too &lt;b&gt;." in anything.check(2)._repr_html_()
    assert "judge returned None" in anything.check(4).message
    assert "raised KeyError" in anything.check(5).message
    assert not anything.solved
    assert anything.check(3)


def test_a_name_that_is_taken_is_refused():
    def waste_half(answer): ...

    for judge in (waste_half, lambda answer: True):
        with pytest.raises(glab.GlabError, match="a new name"):
            puzzles.puzzle(question="?")(judge)


def test_progress_outlives_the_kernel_and_saving_loses_nothing(tmp_path):
    set_double().check(lambda x: x * 2)
    puzzles.waste_half.hint(2)
    puzzles.waste_half.check((3, 6))
    puzzles.waste_half.check((1, 18))
    puzzles.save_progress(path := tmp_path / "mine.json", "<img src=x> | *A*")
    seen = subprocess.check_output([sys.executable, "-c", LATER, path], text=True)
    assert seen == "True 4 True **3 of 28 s\n"
    saved = json.loads(path.read_text())
    assert (saved["version"], saved["puzzles"]["waste_half"]["answer"]) == (1, "(1, 18)")
    assert "x * 2" in saved["puzzles"]["double"]["answer"]

    report = puzzles.progress(path).text
    assert "| `waste_half` | ✓ | 2 | 2 |  |  |" in report
    assert report.startswith("**`<img src=x> *A*`: 3 of 28 solved")
    assert not puzzles.name_the_element.solved
    assert "3 of 28" in puzzles.load_progress(path).text
    with pytest.raises(glab.GlabError, match="choose another path"):
        puzzles.save_progress(path, "someone else")


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ('"version": 1', '"version": 2', "upgrade glab"),
        ("glab-progress", "other", "not written by"),
        ('"attempts": 0', '"attempts": "0"', "damaged"),
        ("}", "", "damaged"),
    ],
)
def test_a_file_that_is_not_right_is_refused_and_left_alone(tmp_path, old, new, told):
    puzzles.save_progress(path := tmp_path / "progress.json")
    path.write_text(text := path.read_text().replace(old, new))
    for use in (puzzles.load_progress, puzzles.progress, puzzles.save_progress):
        with pytest.raises(glab.GlabError, match=told):
            use(path)
    assert path.read_text() == text
