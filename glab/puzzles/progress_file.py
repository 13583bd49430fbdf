"""The progress file: a record for each puzzle, as JSON.

A puzzle's *history* is a record for each question that it has had, with the present one first.
"""

from __future__ import annotations

import json
import os
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from glab.errors import FileError, GlabError
from glab.io import files
from glab.puzzles import answers
from glab.puzzles.verdict import as_score

FORMAT, VERSION = "glab-progress", 1
FilePath = str | os.PathLike[str]
Record = dict[str, Any]
Rule = tuple[Callable[[Any], bool], str]  # a test of a value, and what it asks for

_FLAG: Rule = (lambda value: type(value) is bool, "true or false")
_COUNT: Rule = (lambda value: type(value) is int and value >= 0, "a whole number, without quotes")
_TEXT: Rule = (lambda value: isinstance(value, str), 'text, such as ""')
_OBJECT: Rule = (lambda value: isinstance(value, dict), "an object")
_LIST: Rule = (lambda value: isinstance(value, list), "a list")
_TEXTS: Rule = (
    lambda value: isinstance(value, list) and all(isinstance(each, str) for each in value),
    "a list of texts, such as []",
)
_ANYTHING: Rule = (lambda value: True, "a number or null")
FIELDS = {
    "solved": _FLAG,
    "attempts": _COUNT,
    "hints_seen": _COUNT,
    "solution_seen": _FLAG,
    "best": _ANYTHING,  # see `_best`
    "answer": _TEXT,
    "question_id": _TEXT,  # "" if it is not known
    "attempt_ids": _TEXTS,
}
_COUNTS = ("version", "attempts", "hints_seen")


class DamagedError(FileError):
    """Its message is the fault, and after the last semicolon how the file's owner can mend it."""


def read(path: FilePath) -> dict[str, Any]:
    """The file's content, checked. Its `learner` is a string, and its `puzzles` are records."""
    with files.reading(path) as stream:
        return _parsed(stream.read())


def write(
    path: Path, before: dict[str, Any], whose: dict[str, Any], saved: Mapping[str, list[Record]]
) -> None:
    """Replace the content `before`, keeping any notes that someone has added to it."""
    old = before.get("puzzles", {})
    puzzles = {
        name: old.get(name, {}) | present | {"other_questions": others}
        for name, (present, *others) in saved.items()
    }
    content = {"format": FORMAT, "version": VERSION, **whose, "puzzles": puzzles}
    with files.naming(f"{path} was not saved"):
        text = json.dumps(before | content, indent=1, default=repr).encode()
        _parsed(text)  # a good file is never replaced by one that would not load
    files.write(path, text)


def histories(content: dict[str, Any]) -> dict[str, list[Record]]:
    return {name: [each, *each["other_questions"]] for name, each in content["puzzles"].items()}


def combined(records: list[Record]) -> list[Record]:
    """One puzzle's records as a history. One that names no question is the oldest question's."""
    oldest = next(filter(None, (each["question_id"] for each in reversed(records))), "")
    by_question: dict[str, Record] = {}
    for record in records:
        key = record["question_id"] or oldest
        by_question[key] = _merged(by_question.get(key, record), record) | {"question_id": key}
    present, *others = by_question.values()
    return [present, *filter(is_started, others)]


def is_started(record: Record) -> bool:
    return any(record[key] for key in ("solved", "attempts", "hints_seen", "solution_seen"))


def name_key(learner: str) -> str:
    """What the spellings of one name have in common."""
    return " ".join(unicodedata.normalize("NFKC", learner).casefold().split())


def others_than(learner: str, names: Iterable[str]) -> list[str]:
    unique = {name_key(name): name for name in names}
    return [name for key, name in unique.items() if key not in ("", name_key(learner))]


def _merged(one: Record, other: Record) -> Record:
    """The better result, and the attempts of both. Merging twice changes nothing."""

    def merit(record: Record) -> tuple[bool, bool, float, bool]:
        best = record["best"]
        return record["solved"], best is not None, -(best or 0), bool(record["answer"])

    better = max(one, other, key=merit)
    ids = answers.distinct(one["attempt_ids"] + other["attempt_ids"])
    without_id = max(0, *(each["attempts"] - len(each["attempt_ids"]) for each in (one, other)))
    return (
        {key: better[key] for key in FIELDS}
        | {key: max(one[key], other[key]) for key in ("hints_seen", "solution_seen")}
        | {"attempts": len(ids) + without_id, "attempt_ids": ids}
    )


def _parsed(text: bytes) -> dict[str, Any]:
    if not text.strip():
        raise DamagedError("it is empty; delete it, and save again")
    try:
        content = files.parsed_json(text, object_pairs_hook=_entries)
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").removesuffix(" starting")  # the place would follow
        raise DamagedError(
            f"it is truncated or damaged: at line {error.lineno}, column {error.colno}, it is not "
            f"JSON ({cause}); mend it there"
        ) from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise FileError("it was not written by puzzles.save_progress")
    _check(content, {"version": _COUNT}, "the file")
    if content["version"] != VERSION:
        advice = (
            "upgrade glab to read it" if content["version"] > VERSION else "glab wrote none such"
        )
        raise FileError(f"it is in format {content['version']}; {advice}")
    content.setdefault("includes_work_of", [])
    _check(content, {"learner": _TEXT, "includes_work_of": _TEXTS, "puzzles": _OBJECT}, "the file")
    _check(content["puzzles"], dict.fromkeys(content["puzzles"], _OBJECT), "its puzzles")
    for name, record in content["puzzles"].items():
        where = f"the puzzle {name!r:.60}"
        _complete(record, where)
        record.setdefault("other_questions", [])
        _check(record, {"other_questions": _LIST}, where)
        for other in record["other_questions"]:
            _check({"a record": other}, {"a record": _OBJECT}, f"the other questions of {where}")
            _complete(other, f"another question of {where}")
    return content


def _complete(record: Record, where: str) -> None:
    """Check a record. One from the first release has no ids, and only its last answer is known."""
    has_ids = "attempt_ids" in record
    record.setdefault("question_id", "")
    record.setdefault("attempt_ids", [])
    _check(record, FIELDS, where)
    record["best"] = _best(record["best"])
    if record["attempts"] and not has_ids:
        record["attempt_ids"] = [answers.text_id(record["answer"])]


def _check(entries: dict[str, Any], rules: dict[str, Rule], where: str) -> None:
    for key, (holds, wanted) in rules.items():
        if key not in entries or not holds(entries[key]):
            found = f"{json.dumps(entries[key]):.60}" if key in entries else "missing"
            fault = f"{key!r:.60} of {where} is {found}"
            raise DamagedError(f"it is damaged: {fault}; make it {wanted}")


def _entries(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A JSON object. Some programs write a count as 2.0."""
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise DamagedError(f"it is damaged: it has {key!r:.60} twice in one place; delete one")
    return {
        key: int(value) if key in _COUNTS and type(value) is float and value.is_integer() else value
        for key, value in pairs
    }


def _best(stored: object) -> float | None:
    """The first release stored whatever a judge gave as a score. What is no number is no score."""
    with suppress(GlabError, ValueError, OverflowError):
        return as_score(float(stored) if isinstance(stored, str) else stored)
    return None
