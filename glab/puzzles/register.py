"""Setting a puzzle, and the register of those set: how far the learner has come, and its file."""

from __future__ import annotations

import inspect
import json
import os
import re
from collections.abc import Callable, Sequence
from typing import Any

from glab.errors import FileError, GlabTypeError, GlabValueError
from glab.io import files
from glab.plot.page import Panel
from glab.puzzles.checking import Judge, Note, Puzzle
from glab.puzzles.verdict import Pictured, picture

FORMAT, VERSION = "glab-progress", 1
# What is saved of a puzzle, with the types that each field may have.
FIELDS: dict[str, tuple[type, ...]] = {
    "solved": (bool,),
    "attempts": (int,),
    "hints_seen": (int,),
    "solution_seen": (bool,),
    "best": (int, type(None)),
    "answer": (str,),
}
FilePath = str | os.PathLike[str]
Record = dict[str, Any]

SET: dict[str, Puzzle] = {}
RESERVED: set[str] = set()  # the names that `glab.puzzles` has already
_waiting: dict[str, Record] = {}  # loaded from a file, for puzzles that have not been set yet


def puzzle(
    *,
    question: str,
    hints: Sequence[str] | str = (),
    solution: str = "",
    given: Sequence[Pictured | Panel] | Callable[[], Sequence[Pictured | Panel]] = (),
    par: int | Callable[[], int] | None = None,
    unit: str = "fetches",
) -> Callable[[Judge], Puzzle]:
    """Make a puzzle of the function that judges an answer. It takes that function's name.

    The judge returns True, False, a string that says what is wrong, or a `Verdict`. `given` lists
    the pictures, arrays or placements that the learner starts from. With a `par`, a verdict's
    `score` must not pass it. Setting a name again replaces that puzzle.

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
    if not (par is None or callable(par) or type(par) is int):
        raise GlabTypeError(f"par is an int, or a function that gives one; not {par!r}")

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
        if name in SET and SET[name].question == text:
            _merge(made, _record(SET[name]))
        if name in _waiting:
            _merge(made, _waiting.pop(name))
        SET[name] = made
        return made

    return make


def progress(path: FilePath | None = None) -> Note:
    """Which puzzles have been solved, in this kernel or else in a file that was handed in.

    >>> progress()
    **... of 27 solved.** ...
    """
    if path is not None:
        return _report(*_read(path))
    left = [each for each in SET.values() if not each.solved]
    titles = " · ".join(_entry(each) for each in SET.values())
    ahead = f"Next up: `puzzles.{left[0].name}`." if left else "That is all of them."
    return Note(f"**{len(SET) - len(left)} of {len(SET)} solved.** {ahead}\n\n{titles}")


def save_progress(path: FilePath = "progress.json", learner: str = "") -> Note:
    """Write each puzzle's state, with the answer as text, to a JSON file to keep or hand in.

    What the file already holds is loaded first, so saving from a new kernel loses nothing.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_progress(f"{folder}/progress.json"), load_progress(f"{folder}/progress.json")
    (Saved ... solved to ..., **... solved.** ...)
    """
    target = files.as_path(path)
    if target.exists():
        before, _ = _read(target)
        if learner and before and before != learner:
            raise FileError(f"{target}: it holds the progress of {before!r}; choose another path")
        load_progress(target)
        learner = learner or before
    records = {name: _record(each) for name, each in SET.items()} | _waiting
    content = {"format": FORMAT, "version": VERSION, "learner": str(learner), "puzzles": records}
    files.write(target, json.dumps(content, indent=1).encode())
    solved = sum(record["solved"] for record in records.values())
    return Note(f"Saved {solved} of {len(records)} solved to {_as_text(str(target))}.")


def load_progress(path: FilePath = "progress.json") -> Note:
    """Add a file from `save_progress` to the progress in this kernel. No answer in it is run."""
    for name, record in _read(path)[1].items():
        if name in SET:
            _merge(SET[name], record)
        else:
            _waiting[name] = record
    return progress()


def _record(each: Puzzle) -> Record:
    return {name: getattr(each, name) for name in FIELDS}


def _merge(each: Puzzle, other: Record) -> None:
    """Keep the better of two records, so that merging twice changes nothing."""

    def merit(record: Record) -> tuple[bool, bool, int, bool]:
        best = record["best"]
        return record["solved"], best is not None, -(best or 0), bool(record["answer"])

    own = _record(each)
    vars(each).update(max(own, other, key=merit))
    for name in ("attempts", "hints_seen", "solution_seen"):
        setattr(each, name, max(own[name], other[name]))


def _read(path: FilePath) -> tuple[str, dict[str, Record]]:
    with files.reading(path) as stream:
        content = json.load(stream)
        if not isinstance(content, dict) or content.get("format") != FORMAT:
            raise FileError("it was not written by puzzles.save_progress")
        if content["version"] != VERSION:
            raise FileError(f"it is in format {content['version']!r}; upgrade glab to read it")
        records = {name: {k: v[k] for k in FIELDS} for name, v in content["puzzles"].items()}
        for name, record in records.items():
            if wrong := [k for k, kinds in FIELDS.items() if type(record[k]) not in kinds]:
                raise FileError(f"{wrong[0]} of {name!r} is damaged; save the file again")
        return str(content["learner"]), records


def _entry(each: Puzzle) -> str:
    score = "" if each.best is None else f" ({each.best:,} {each.unit})"
    return f"{'✓ ' * each.solved}{each.title}{score}"


def _report(learner: str, records: dict[str, Record]) -> Note:
    solved = sum(record["solved"] for record in records.values())
    lines = [
        f"**{_as_text(learner) + ': ' if learner else ''}{solved} of {len(records)} solved.**\n",
        "| puzzle | solved | attempts | hints | saw the solution | score |",
        "|---|---|--:|--:|---|--:|",
    ]
    for name, r in records.items():
        if r["solved"] or r["attempts"]:
            best = "" if r["best"] is None else f"{r['best']:,}"
            cells = (
                "✓" * r["solved"],
                r["attempts"],
                r["hints_seen"],
                "yes" * r["solution_seen"],
                best,
            )
            lines.append(f"| {' | '.join(map(str, (_as_text(name), *cells)))} |")
    return Note("\n".join(lines))


def _as_text(text: str) -> str:
    """Someone else's words as a code span, where neither Markdown nor MathJax acts on them."""
    return "`" + re.sub(r"[`|\s]+", " ", text) + "`"
