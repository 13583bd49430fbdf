"""Setting a puzzle, and the register of those set: how far the learner has come, and its file."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Sequence
from typing import Any, overload

from glab.errors import FileError, GlabTypeError, GlabValueError
from glab.io import files
from glab.puzzles import progress_file, reports
from glab.puzzles.checking import Judge, Note, Puzzle
from glab.puzzles.progress_file import FilePath, Record
from glab.puzzles.reports import ClassTable
from glab.puzzles.verdict import Pictured, as_score, picture
from glab.views.panes import Panel

SET: dict[str, Puzzle] = {}
RESERVED: set[str] = set()  # the names that `glab.puzzles` has already
_waiting: dict[str, list[Record]] = {}  # by puzzle, the records of questions that are not set
_learners: list[str] = []  # the names under which this kernel's progress has been saved


def puzzle(
    *,
    question: str,
    hints: Sequence[str] | str = (),
    solution: str = "",
    given: Sequence[Pictured | Panel] | Callable[[], Sequence[Pictured | Panel]] = (),
    par: float | Callable[[], float] | None = None,
    unit: str = "fetches",
) -> Callable[[Judge], Puzzle]:
    """Makes a puzzle of the function that judges an answer, under that function's name.

    question: This is Markdown, and is the only argument that you must give.
    hints: Each of these strings should give more away than the last.
    solution: This is code that sets `answer`.
    given: These pictures, arrays or placements are shown with the question.
    par: A right answer solves the puzzle only if its score is at most this. If you change the par
        later, it is compared with the student's best score.
    unit: This names what the score counts.

    The judge takes the answer, and returns True, False, a string that says what is wrong, or a
    `Verdict`, such as `matches` and `scored` give. If it raises an error or fails an `assert`, the
    student sees that message.

    The puzzle also becomes an attribute of `glab.puzzles`. Setting a name again replaces that
    puzzle, and keeps its progress unless the question has changed.

    >>> @puzzle(question="What is 6 × 7?", hints=["It is even."])
    ... def multiply(answer):
    ...     return answer == 42
    >>> multiply.check(41), multiply.check(42)
    (Not yet. That is not it., Solved.)
    >>> del SET["multiply"]
    """
    nudges = (hints,) if isinstance(hints, str) else tuple(hints)
    if not all(isinstance(text, str) for text in (question, solution, unit, *nudges)):
        raise GlabTypeError("a puzzle's question, hints, solution and unit are strings")
    if not (callable(given) or isinstance(given, list | tuple)):
        raise GlabTypeError("given is a list of pictures, such as [puzzles.picture(array)]")
    if not (par is None or callable(par)):
        par = as_score(par, "par, unless a function gives it,")

    def pictures() -> list[Panel]:
        listed = given() if callable(given) else given
        return [each if isinstance(each, Panel) else picture(each) for each in listed]

    def make(judge: Judge) -> Puzzle:
        name = getattr(judge, "__name__", "")
        if not name.isidentifier() or name in RESERVED:
            raise GlabValueError(
                f"a puzzle cannot be called {name!r}; def its judge with a new name"
            )
        text, code = inspect.cleandoc(question), inspect.cleandoc(solution)
        made = Puzzle(name, text, judge, nudges, code, pictures, unit=unit, _par=par)
        # Running a teacher's cell again must not undo the learner's work.
        earlier = _history(name)
        SET[name] = made
        _keep(name, [_record(made), *earlier])
        return made

    return make


@overload
def progress(path: None = None) -> Note: ...
@overload
def progress(path: FilePath) -> Note | ClassTable: ...
def progress(path: FilePath | None = None) -> Note | ClassTable:
    """Shows which puzzles are solved: in this kernel, in one file, or in a class's folder.

    A folder gives a `ClassTable`. Reading changes neither the files nor this kernel's progress.

    >>> progress()
    **... of ... solved.** ...
    """
    if path is not None:
        questions = {name: each.question_id for name, each in SET.items()}
        if isinstance(path, str | os.PathLike) and (folder := files.as_path(path)).is_dir():
            return reports.of_class(folder, questions)
        return reports.of_learner(progress_file.read(path), questions)
    left = [each for each in SET.values() if not each.solved]
    titles = " · ".join(_entry(each) for each in SET.values())
    ahead = f"Next up: `puzzles.{left[0].name}`." if left else "That is all of them."
    return Note(f"**{len(SET) - len(left)} of {len(SET)} solved.** {ahead}\n\n{titles}")


def save_progress(path: FilePath = "progress.json", learner: str = "") -> Note:
    """Writes each puzzle's progress to a JSON file, to keep or to hand in.

    What the file already holds is loaded first, so saving from a new kernel loses nothing. If this
    kernel has loaded or saved progress under another `learner`, the file says whose it was. The new
    file is checked before it replaces the old one, and a damaged file is left as it is.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_progress(f"{folder}/progress.json"), load_progress(f"{folder}/progress.json")
    (Saved ... solved to ..., **... solved.** ...)
    """
    target = files.as_path(path)
    learner, before = "" if learner is None else str(learner), {}
    if target.exists():
        try:
            before = progress_file.read(target)
        except progress_file.DamagedError as error:
            raise FileError(f"{error}, or save to another path") from None
        if learner and progress_file.others_than(learner, [before["learner"]]):
            raise FileError(
                f"{target}: it holds the progress of {before['learner']!r}; choose another path"
            )
        _load(before)
        learner = learner or before["learner"]
    saved = {name: _history(name) for name in (*SET, *_waiting)}
    whose = {"learner": learner, "includes_work_of": progress_file.others_than(learner, _learners)}
    progress_file.write(target, before, whose, saved)
    _learners.append(learner)
    solved = sum(present["solved"] for present, *_ in saved.values())
    where = reports.as_text(str(target))
    return Note(f"Saved {solved} of {len(saved)} solved to {where}.{reports.credit(whose)}")


def load_progress(path: FilePath = "progress.json") -> Note:
    """Add a file from `save_progress` to the progress in this kernel. No answer in it is run."""
    _load(content := progress_file.read(path))
    whose = f"\n\nLoaded the progress of {reports.as_text(content['learner'])}."
    return Note(progress().text + whose * bool(content["learner"]) + reports.credit(content))


def _load(content: dict[str, Any]) -> None:
    _learners.extend([content["learner"], *content["includes_work_of"]])
    for name, theirs in progress_file.histories(content).items():
        ours = _history(name)
        # Until a puzzle is set, its question is that of whichever has seen more of them.
        is_ours = name in SET or len(ours) >= len(theirs)
        _keep(name, ours + theirs if is_ours else theirs + ours)


def _history(name: str) -> list[Record]:
    present = [_record(SET[name])] if name in SET else []
    return present + _waiting.get(name, [])


def _keep(name: str, records: list[Record]) -> None:
    """Make these a puzzle's history. If the puzzle is set, the first is for its question."""
    history = progress_file.combined(records)
    if (each := SET.get(name)) is not None:
        present = history.pop(0)
        vars(each).update({key: present[key] for key in present.keys() - {"question_id"}})
        if each.best is not None and isinstance(each._par, int | float):  # it may have changed
            each.solved = each.best <= each._par
    _waiting.pop(name, None)
    if history:
        _waiting[name] = history


def _record(each: Puzzle) -> Record:
    return {name: getattr(each, name) for name in progress_file.FIELDS}


def _entry(each: Puzzle) -> str:
    score = "" if each.best is None else f" ({each.best:,} {each.unit})"
    return f"{'✓ ' * each.solved}{each.title}{score}"
