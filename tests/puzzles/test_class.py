"""Counts that stay true across kernels and questions, and the teacher's table."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import glab
from glab import locality, puzzles
from glab.puzzles import waste_half

ROOT = Path(__file__).parents[2]
RELEASED = ROOT / "tests/data/progress-b527597-spoilt.json"


def ask(question="What is 6 × 7?", right=42, **options):
    @puzzles.puzzle(question=question, **options)
    def multiply(answer):
        return answer == right

    return multiply


def saved(path, name):
    return json.loads(path.read_text())["puzzles"][name]


def test_attempts_add_up_across_a_restart_and_run_all_adds_none(tmp_path, new_kernel):
    path, shapes = tmp_path / "p.json", [(3, 6), (2, 9), (6, 3), (9, 2), (1, 18)]
    for cells, total in (shapes[:2], 2), (shapes[2:], 5), (shapes, 5):
        new_kernel()
        for shape in cells * 2:
            waste_half.check(shape)
        puzzles.save_progress(path)
        assert waste_half.attempts == saved(path, "waste_half")["attempts"] == total


STEPS = st.tuples(st.sampled_from(["check", "ask", "save", "load", "restart"]), st.integers(0, 2))


@given(st.lists(STEPS, max_size=14))
def test_each_question_counts_the_different_answers_that_it_got(tmp_path, new_kernel, steps):
    def restart():
        new_kernel()
        return ask("0?", 0), 0, set()

    disk = {n: set() for n in range(3)}
    puzzle, question, tried = restart()
    for n in disk:
        (tmp_path / f"{n}.json").unlink(missing_ok=True)
        puzzles.save_progress(tmp_path / f"{n}.json")
    for step, n in steps:
        if step == "check":
            puzzle.check(n)
            tried.add((question, n))
        elif step == "ask":
            puzzle, question = ask(f"{n}?", n), n
        elif step == "restart":
            puzzle, question, tried = restart()
        else:
            getattr(puzzles, f"{step}_progress")(tmp_path / f"{n}.json")
            tried |= disk[n]
            disk[n] = set(tried) if step == "save" else disk[n]
        assert puzzle.attempts == sum(asked == question for asked, _ in tried)
        assert puzzle.solved == ((question, question) in tried)


def test_a_function_is_a_new_attempt_if_it_or_what_it_reads_has_changed():
    names = {"__name__": "notebook"}
    cell = "k = {}\ndef lane(): return {}\ndef answer(*_): return k, 0, lane()"
    for k, lane, total in (0, 0, 1), (0, 0, 1), (1, 0, 2), (1, 1, 3), (0, 0, 3):
        exec(cell.format(k, lane), names)
        puzzles.write_dense.check(names["answer"])
        assert puzzles.write_dense.attempts == total
    for total, last in enumerate([0, 1], 1):  # their reprs are the same
        waste_half.check(np.where(np.arange(5000) == 2500, last, 0))
        assert waste_half.attempts == total


def test_a_changed_question_is_unsolved_and_the_old_answer_is_kept(tmp_path, new_kernel):
    ask().check(42)
    puzzles.save_progress(path := tmp_path / "p.json")
    assert not ask("What is 6 × 8?", 48).solved
    assert "Saved 0 of" in puzzles.save_progress(path).text
    assert (saved(path, "multiply")["solved"], saved(path, "multiply")["answer"]) == (False, "")
    new_kernel()
    assert "0 of" in puzzles.progress(path).text
    puzzles.load_progress(path)
    assert not ask("What is 6 × 8?", 48).solved
    assert ask().solved


def test_a_changed_par_is_held_against_the_best_score():
    def timed(answer):
        return puzzles.Verdict("solved", "", score=answer)

    assert puzzles.puzzle(question="?", par=5)(timed).check(4)
    assert [puzzles.puzzle(question="?", par=n)(timed).solved for n in (3, 4)] == [False, True]


def test_a_released_file_opens_whole_and_run_all_adds_nothing_to_it(tmp_path, new_kernel):
    (path := tmp_path / "p.json").write_bytes(RELEASED.read_bytes())
    for shape, total in ((1, 18), 2), ((9, 2, 1), 3), ((1, 18), 3):
        new_kernel()
        waste_half.check(shape)
        puzzles.save_progress(path)
        puzzles.load_progress(RELEASED)
        assert (waste_half.attempts, waste_half.hints_seen) == (total, 1)
    for name, old in json.loads(RELEASED.read_text())["puzzles"].items():
        for key in () if name == "waste_half" else old.keys() - {"best"}:
            assert saved(path, name)[key] == old[key]


def test_a_solution_or_a_hint_with_no_attempt_is_in_the_table(tmp_path):
    waste_half.solution()
    puzzles.write_dense.hint()
    puzzles.save_progress(path := tmp_path / "p.json", "Ada")
    assert "| `waste_half` |  | 0 | 0 | yes |  |" in puzzles.progress(path).text
    assert "| `write_dense` |  | 0 | 1 |  |  |" in puzzles.progress(path).text
    assert "| `Ada` | 0 | 0 | 1 | 1 | s | h1 |" in puzzles.progress(tmp_path).text


def test_run_all_on_the_puzzle_notebook_takes_no_hint_and_no_attempt():
    cells = json.loads((ROOT / "notebooks/08-puzzles.ipynb").read_text())["cells"]
    code = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    exec("\n".join(code[1:]), {"glab": glab, "puzzles": puzzles})
    assert not any(each.attempts or each.hints_seen or each.solution_seen for each in puzzles.ALL)


def test_work_that_is_saved_under_another_name_says_whose_it_was(tmp_path, new_kernel):
    waste_half.check((1, 18))
    puzzles.save_progress(tmp_path / "a.json", "Ada")
    new_kernel()
    assert "the progress of `Ada`" in puzzles.load_progress(tmp_path / "a.json").text
    assert "work of" not in puzzles.save_progress(tmp_path / "again.json", "ada ").text
    assert "work of `ada" in puzzles.save_progress(tmp_path / "b.json", "Bo").text.lower()
    new_kernel()
    puzzles.save_progress(tmp_path / "b.json")
    assert "work of `ada" in puzzles.progress(tmp_path / "b.json").text.lower()
    assert "work of ada" in puzzles.progress(tmp_path).text.lower()


def test_a_puzzle_at_the_end_of_a_cell_shows_its_given_picture():
    shown = ask(given=[puzzles.picture(np.eye(3), "the image")])._repr_markdown_()
    assert "6 × 7?\n\n<img src='data:image/" in shown
    assert "alt='the image'" in shown
    assert "<img" not in ask()._repr_markdown_()


def test_a_folder_is_one_table_that_names_what_is_amiss(tmp_path, new_kernel):
    for file, name, question, answers in [
        ("a.json", "seat 10", "Old?", [42]),
        ("b/progress.json", "seat 2", "New?", [1, 42]),
        ("c.json", "Seat 2", "New?", [1]),
        ("d.json", "", "New?", []),
        (".ipynb_checkpoints/a.json", "hidden", "New?", []),
    ]:
        new_kernel()
        puzzle = ask(question)
        assert [bool(puzzle.check(each)) for each in answers] == [each == 42 for each in answers]
        (tmp_path / file).parent.mkdir(exist_ok=True)
        puzzles.save_progress(tmp_path / file, name)
    (tmp_path / "a (1).json").write_bytes(whole := (tmp_path / "a.json").read_bytes())
    (tmp_path / "cut.json").write_bytes(whole[:200])
    (tmp_path / "work.zip").write_bytes(b"PK\xff")
    new_kernel()
    table = puzzles.progress(tmp_path)
    assert not waste_half.attempts
    assert "4 of 7 files are" in table.text
    assert "| `seat 2 (b/progress.json)` | 1 | 2 | 0 | 0 | ✓2 |  |" in table.text
    assert "| `seat 10` | 0 | 0 | 0 | 0 |  | ✓1 |" in table.text
    table.to_csv(path := tmp_path / "class.csv")
    rows = {r["file"]: r for r in csv.DictReader(path.read_text("utf-8-sig").splitlines())}
    told = {
        "c.json": "also in b/progress.json",
        "b/progress.json": "also in c.json",
        "a.json": "multiply had another question",
        "a (1).json": "a copy of a.json",
        "d.json": "no name",
        "cut.json": "truncated or damaged",
        "work.zip": "not a progress file",
    }
    assert list(rows) == list(told)
    for file, note in told.items():
        assert note in rows[file]["notes"]
        assert note in table._repr_html_()
    assert rows["cut.json"]["notes"].endswith("). Ask for a new copy.")
    assert [row["multiply: attempts"] for row in rows.values()] == ["1", "2", "", "", "0", "", ""]
    assert puzzles.progress(tmp_path).text == table.text
    ask("Old?")
    assert "| `seat 10` | 1 | 1 |" in puzzles.progress(tmp_path).text
    with pytest.raises(glab.GlabError, match=r"end it with \.csv"):
        table.to_csv(tmp_path / "a.json")


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        *((x, f"'{x}") for x in ["=1+1", "+1", "-1", "@SUM(A1)", "007", "1e5", "TRUE", "May 1"]),
        *((x, x) for x in ["seat 12", 'Zoë "Z", Jr', "李雷", "May", "Marcus 2", "a<img>|$x$"]),
        ("\t=1", "' =1"),
        ("a;=1\n\ud800", "a;'=1  "),
    ],
)
def test_a_name_stays_text(tmp_path, name, cell):
    puzzles.save_progress(tmp_path / "p.json", name)
    (table := puzzles.progress(tmp_path)).to_csv(path := tmp_path / "class.csv")
    assert list(csv.reader(path.read_text("utf-8-sig").splitlines()))[1][0] == cell
    assert b"<img" not in table._repr_html_().encode()


def test_the_exposure_as_asked_is_right_and_far_over_par():
    def looped(frame):
        return glab.fori_loop(0, 16, lambda _, x: x * (0.5 / x.mean()) ** 0.1, frame)

    verdict = puzzles.expose_the_frame.check(looped)
    assert (verdict.state, verdict.score >= 16) == ("wrong", True)


def test_notebook_9s_product_favours_packed_until_it_is_tiled():
    def fetches(n):
        found = locality.measure(lambda x: x @ x, np.ones((n, n)), ["packed", "dense"])
        return [each.fetches for each in found.values()]

    packed, dense = fetches(8)
    assert packed < dense
    packed, dense = fetches(256)
    assert packed == pytest.approx(dense, rel=0.05)
