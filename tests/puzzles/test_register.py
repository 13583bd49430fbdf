"""A teacher's own puzzles, and progress as a file."""

import json
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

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


def set_double(question="Double it."):
    x = np.arange(16.0).reshape(4, 4)

    @puzzles.puzzle(question=question, hints="Add.", given=[x, glab.place((4, 4))], par=4)
    def double(answer):
        return puzzles.scored(answer, x, wanted=2 * x)

    return double


def test_a_teachers_puzzle_has_hints_pictures_a_par_and_a_place_in_progress():
    double = set_double()
    assert puzzles.double is double
    assert puzzles.double.hint().text == "Hint 1 of 1: Add."  # and no offer of a solution
    assert "without a solution" in double.solution().text
    assert len(double.check(...).figure().axes) == 2
    assert "15 of 16 values are wrong" in double.check(lambda x: x).message
    assert (
        "takes 8 fetches, and par is 4" in double.check(lambda x: x + x[::-1] - x[::-1] + x).message
    )
    assert not double.solved
    assert double.check(lambda x: x + x)
    assert "1 of 32 solved" in puzzles.progress().text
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
    assert seen == "True 4 True **3 of 32 s\n"
    saved = json.loads(path.read_text())
    assert (saved["version"], saved["puzzles"]["waste_half"]["answer"]) == (1, "(1, 18)")
    assert "x * 2" in saved["puzzles"]["double"]["answer"]

    report = puzzles.progress(path).text
    assert "| `waste_half` | ✓ | 2 | 2 |  |  |" in report
    assert report.startswith("**`<img src=x> *A*`: 3 of 32 solved")
    assert not puzzles.name_the_element.solved
    assert "3 of 32" in puzzles.load_progress(path).text
    with pytest.raises(glab.GlabError, match="choose another path"):
        puzzles.save_progress(path, "someone else")


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ('"version": 1', '"version": 2', "upgrade glab"),
        ("glab-progress", "other", "not written by"),
        ('"attempts": 0', '"attempts": "0"', "damaged"),
        ("}", "", "damaged"),
        ('"version": 1', '"version": "1"', """'version' of the file is "1"; make it a whole"""),
        ('"version": 1,', "", "'version' of the file is missing"),
        ('"learner": ""', '"learner": null', "'learner' of the file is null; make it text"),
        ('"puzzles": {', '"puzzles": {"odd": [],', r"'odd' of its puzzles is \[\]"),
        ('"attempts": 0', '"attempts": -1', "'attempts' of the puzzle 'find_the_texel' is -1"),
        ('"solved": false', '"solved": true, "solved": false', "'solved' twice"),
    ],
)
def test_a_file_that_is_not_right_is_refused_and_left_alone(tmp_path, old, new, told):
    puzzles.save_progress(path := tmp_path / "progress.json")
    path.write_text(text := path.read_text().replace(old, new))
    for use in (puzzles.load_progress, puzzles.progress, puzzles.save_progress):
        with pytest.raises(glab.GlabError, match=told):
            use(path)
    assert path.read_text() == text


def set_scored(name, **options):
    """A puzzle whose answer is its score."""

    def judge(answer):
        return puzzles.Verdict("solved", "", score=answer)

    judge.__name__ = name
    return puzzles.puzzle(question="?", unit="ms", **options)(judge)


def restart():
    register.SET.clear()
    register._waiting.clear()


@pytest.mark.parametrize(
    ("score", "stored"),
    [
        *((kind("2.8"), 2.8) for kind in (float, np.float32, np.float64, Decimal, Fraction)),
        *((kind(3), 3) for kind in (np.int64, np.uint8, np.array, glab.asarray)),
    ],
)
def test_any_kind_of_number_is_a_score_that_loads_again(tmp_path, score, stored):
    puzzles.waste_half.check((1, 18))
    puzzles.save_progress(path := tmp_path / "progress.json")
    assert f"takes {stored} ms, and par is 3.5" in set_scored("timed", par=3.5).check(score).message
    puzzles.save_progress(path)
    restart()
    puzzles.load_progress(path)
    assert (set_scored("timed").solved, repr(puzzles.timed.best)) == (True, repr(stored))
    assert "2 of 32 solved" in puzzles.progress(path).text


@pytest.mark.parametrize("score", [np.nan, np.inf, "3", [3], 1j, np.ones(2)])
def test_what_is_no_number_is_refused_as_it_comes_in(score):
    verdict = set_scored("timed").check(score)
    assert "a score is a" in verdict.message
    assert (puzzles.timed.solved, puzzles.timed.best) == (False, None)


def test_a_good_file_is_not_replaced_by_one_that_would_not_load(tmp_path):
    puzzles.save_progress(path := tmp_path / "progress.json")
    good = path.read_bytes()
    puzzles.waste_half.attempts = 1.5
    with pytest.raises(glab.GlabError, match=r"was not saved: .*'attempts' of the puzzle 'waste_"):
        puzzles.save_progress(path)
    assert path.read_bytes() == good


def test_a_file_that_an_earlier_release_spoilt_opens_and_saves(tmp_path):
    spoilt = Path(__file__).parents[1] / "data/progress-b527597-spoilt.json"
    (path := tmp_path / "progress.json").write_bytes(spoilt.read_bytes())
    assert "`seat 12`: 5 of 32 solved" in puzzles.progress(path).text
    assert "Saved 5 of 36" in puzzles.save_progress(path).text
    assert (puzzles.waste_half.attempts, puzzles.waste_half.answer) == (2, "(1, 18)")
    saved = json.loads(path.read_text(), parse_constant=pytest.fail)["puzzles"]
    scores = {"decimal": 2.8, "nan": None, "infinite": None, "boolean": 1, "text": 3.5}
    assert {name: saved[name]["best"] for name in scores} == scores


def test_saving_over_an_older_file_keeps_a_solve_of_a_puzzle_that_is_not_set(tmp_path):
    timed = set_scored("timed")
    puzzles.save_progress(older := tmp_path / "older.json")
    timed.check(2)
    puzzles.save_progress(newer := tmp_path / "newer.json")
    restart()
    puzzles.load_progress(newer)
    puzzles.save_progress(older)
    assert json.loads(older.read_text())["puzzles"]["timed"]["solved"]


def test_a_file_that_another_program_saved_with_notes_keeps_them(tmp_path):
    puzzles.save_progress(path := tmp_path / "progress.json", 12)
    content = json.loads(path.read_text()) | {"mark": "A"}
    content["puzzles"]["waste_half"]["comment"] = "neat"
    path.write_text(json.dumps(content).replace(": 0,", ": 0.0,"), "utf-16")
    puzzles.save_progress(path, 12)
    assert json.loads(path.read_text()) == content


ANY_TEXT = st.text(st.characters(), max_size=8)
SCORES = st.none() | st.integers() | st.floats() | st.floats(width=32).map(np.float32) | ANY_TEXT
TRIES = st.tuples(st.sampled_from(["one", "zwei", "três"]), ANY_TEXT, st.booleans(), SCORES)


@given(st.lists(st.lists(TRIES, max_size=4), min_size=1, max_size=3), ANY_TEXT)
def test_whatever_happened_is_there_after_a_restart(tmp_path, kernels, learner):
    (path := tmp_path / "progress.json").unlink(missing_ok=True)
    judged = {}

    def set_all():
        def judge(answer):
            return puzzles.Verdict(judged["state"], "", score=judged["score"])

        restart()
        for judge.__name__ in ("one", "zwei", "três"):
            puzzles.puzzle(question="?")(judge)

    def state():
        fields = ("solved", "attempts", "best", "answer")
        return [[repr(getattr(each, key)) for key in fields] for each in register.SET.values()]

    set_all()
    for tries in kernels:
        for name, answer, right, score in tries:
            judged.update(state="solved" if right else "wrong", score=score)
            register.SET[name].check(answer)
        puzzles.save_progress(path, learner)
        saved = state()
        set_all()
        puzzles.load_progress(path)
        assert state() == saved
    assert json.loads(path.read_text(), parse_constant=pytest.fail)["learner"] == learner
