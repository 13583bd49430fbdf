"""What a teacher reads: one progress file, or a folder of them as one table."""

from __future__ import annotations

import calendar
import csv
import io
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any

from glab.errors import FileError, GlabError, GlabValueError
from glab.io import files
from glab.puzzles import progress_file
from glab.puzzles.checking import Note
from glab.puzzles.progress_file import FilePath, Record, is_started, name_key

Content = dict[str, Any]
Questions = Mapping[str, str]  # by the name of a puzzle, the id of the question that counts

LARGEST_FILE = 16 << 20  # bytes; a full one has some 20,000
OTHER = " (another question)"
TOTALS = {
    "solved": "solved",
    "attempts": "attempts",
    "hints": "hints_seen",
    "solutions seen": "solution_seen",
}
KEY = (
    "Under a puzzle, ✓2 means solved, with 2 attempts, and ✗2 means not solved yet. "
    "h1 means that the learner saw 1 hint, and s that they saw the solution."
)
_ARCHIVES = (".zip", ".tar", ".gz", ".tgz", ".7z", ".rar")
_MONTHS = "|".join([*calendar.month_name[1:], *calendar.month_abbr[1:], "sept"])
# What a spreadsheet would read as a formula, a number, a truth value or a date.
_NOT_TEXT = re.compile(rf"[\W\d_]|(true|false)\s*$|({_MONTHS})\W*\d", re.IGNORECASE)


@dataclass(frozen=True)
class Row:
    """One file of a class. `puzzles` is None unless it was read, and is no copy of another."""

    file: str
    learner: str = ""
    puzzles: dict[str, Record] | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def totals(self) -> dict[str, int]:
        """Its solves, attempts, hints and solutions seen. Those of other questions are left out."""
        return _totals(self.puzzles or {})


@dataclass(frozen=True, repr=False)
class ClassTable:
    """What `puzzles.progress(folder)` returns. It has a row for each student's file.

    It covers the folder and those inside it, except for hidden files and CSV files. A file is left
    out, with a note, if it is damaged, is not a progress file, has more than 16 MB, or is a copy of
    another. Two different files under one name get a row each, because two students may share a
    name.

    If a file answered another question under a puzzle's name, that answer gets a column of its own,
    outside the totals. The question that counts is the one set in your kernel, or else the one that
    most files have.
    """

    rows: Sequence[Row]
    columns: Sequence[str]  # the puzzles that someone has started

    def to_csv(self, path: FilePath) -> Note:
        """Saves the table as UTF-8, with a line for each file and five columns for each puzzle.

        A name that a spreadsheet would take for a formula, a number or a date, such as `=1+1` or
        `007`, gets a leading `'` so that it stays text.
        """
        if (target := files.as_path(path)).suffix.lower() != ".csv":
            raise GlabValueError(f"{target} is not the name of a CSV file; end it with .csv")
        measures = [*TOTALS, "score"]
        each_puzzle = [f"{name}: {each}" for name in self.columns for each in measures]
        lines: list[list[Any]] = [["learner", "file", *TOTALS, "notes", *each_puzzle]]
        for row in self.rows:
            totals = [""] * len(TOTALS) if row.puzzles is None else row.totals.values()
            lines.append([row.learner, row.file, *totals, " ".join(row.notes)])
            for record in map((row.puzzles or {}).get, self.columns):
                counts = [int(record[key]) if record else "" for key in TOTALS.values()]
                lines[-1] += [*counts, record["best"] if record else ""]
        writer = csv.writer(text := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC)
        writer.writerows([_inert(x) if isinstance(x, str) else x for x in line] for line in lines)
        files.write(target, text.getvalue().encode("utf-8-sig"))  # Excel needs the mark
        return Note(f"Saved the table to {as_text(str(target))}.")

    @property
    def text(self) -> str:
        """The table in Markdown."""
        head, *body = self._cells()
        heading = [*head[: -len(self.columns) or None], *map(as_text, self.columns)]
        table = [heading, ["---"] * len(head), *([as_text(name), *rest] for name, *rest in body)]
        notes = [f"- {as_text(file)}: {as_text(note)}" for file, note in self._notes()]
        parts = [f"**{self._summary()}**", "\n".join(map(_line, table)), KEY, "\n".join(notes)]
        return "\n\n".join(filter(None, parts))

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        head, *body = self._cells()
        marks = _table([each.replace("_", " ") for each in head], body, "center")
        notes = _table(["file", "note"], self._notes(), "left") if self._notes() else ""
        return f"<p><b>{self._summary()}</b></p>{marks}<p>{KEY}</p>{notes}"

    def _cells(self) -> list[list[str]]:
        cells = [["learner", *TOTALS, *self.columns]]
        read = [row for row in self.rows if row.puzzles is not None]
        namesakes = Counter(name_key(row.learner) for row in read)
        for row in read:
            is_clear = row.learner.strip() and namesakes[name_key(row.learner)] == 1
            name = row.learner if is_clear else f"{row.learner} ({row.file})".strip()
            marks = [_mark((row.puzzles or {}).get(each)) for each in self.columns]
            cells.append([name, *map(str, row.totals.values()), *marks])
        return cells

    def _notes(self) -> list[tuple[str, str]]:
        return [(row.file, " ".join(row.notes)) for row in self.rows if row.notes]

    def _summary(self) -> str:
        read = sum(row.puzzles is not None for row in self.rows)
        return f"{read} of {len(self.rows)} files {'is' if read == 1 else 'are'} in the table."


def of_class(folder: Path, questions: Questions) -> ClassTable:
    """Every file in a folder and those inside it. One that cannot be read is named."""
    contents: dict[str, Content] = {}
    unread: list[Row] = []
    for path in _listing(folder):
        name = path.relative_to(folder).as_posix()
        try:
            contents[name] = _read(path)
        except GlabError as error:
            reason = str(error).removeprefix(f"{path}: ")
            if isinstance(error, progress_file.DamagedError):
                reason = f"{reason.rpartition('; ')[0]}. Ask for a new copy"
            unread.append(Row(name, notes=[f"It is left out, because {reason}."]))
    if not (contents or unread):
        raise FileError(f"{folder}: it is empty; put the files from save_progress in it")
    rows = _rows(contents, {**_commonest(contents.values()), **questions})
    rows.sort(key=lambda row: (not row.learner, _natural(name_key(row.learner))))
    started = dict.fromkeys(k for r in rows for k, v in (r.puzzles or {}).items() if is_started(v))
    order = {name: at for at, name in enumerate(questions)}
    columns = sorted(started, key=lambda name: order.get(name.removesuffix(OTHER), len(order)))
    return ClassTable((*rows, *unread), tuple(columns))


def of_learner(content: Content, questions: Questions) -> Note:
    learner, records = content["learner"], _counted(content, questions)
    whose = f"{as_text(learner)}: " if learner else ""
    lines = [
        f"**{whose}{_totals(records)['solved']} of {len(records)} solved.**{credit(content)}\n",
        "| puzzle | solved | attempts | hints | saw the solution | score |",
        "|---|---|--:|--:|---|--:|",
    ]
    for name, r in records.items():
        if is_started(r):
            best = "" if r["best"] is None else f"{r['best']:,}"
            cells = "✓" * r["solved"], r["attempts"], r["hints_seen"], "yes" * r["solution_seen"]
            lines.append(_line((as_text(name), *cells, best)))
    return Note("\n".join(lines))


def credit(content: Content) -> str:
    """A sentence, if the file holds work that was saved under another name."""
    names = ", ".join(map(as_text, content["includes_work_of"]))
    return names and f" It includes the work of {names}."


def as_text(text: str) -> str:
    """Someone else's words as a code span, where neither Markdown nor MathJax acts on them."""
    return "`" + re.sub(r"[`|\s]+", " ", _printable(text)) + "`"


def _listing(folder: Path) -> list[Path]:
    """Hidden files are passed over: they are checkpoints, and what archivers leave."""
    found: list[Path] = []
    tree = os.walk(folder, onerror=lambda error: found.append(Path(error.filename)))
    for parent, folders, names in tree:
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        links = [name for name in folders if Path(parent, name).is_symlink()]
        found += [Path(parent, name) for name in (*names, *links) if not name.startswith(".")]
    # The original of "progress (1).json" comes before it. A CSV file is a table that was saved.
    return sorted(
        (path for path in found if path.suffix.lower() != ".csv"),
        key=lambda path: (path.parent, _natural(path.stem), path.suffix),
    )


def _read(path: Path) -> Content:
    with files.naming(path):
        if path.is_dir():
            raise FileError("it is a link to a folder, or a folder that cannot be listed")
        if files.file_size(path) > LARGEST_FILE:
            raise FileError(f"it has over {LARGEST_FILE >> 20} MB; give progress() its own path")
    try:
        return progress_file.read(path)
    except FileError:
        if path.suffix.lower() == ".json":
            raise
        advice = ". Unpack it here" * (path.suffix.lower() in _ARCHIVES)
        raise FileError(f"it is not a progress file{advice}") from None


def _rows(contents: Mapping[str, Content], questions: Questions) -> list[Row]:
    """Files under one name are never merged, since two learners may share a name."""
    rows: list[Row] = []
    namesakes: dict[str, list[str]] = defaultdict(list)
    for file, content in contents.items():
        same_name = namesakes[name_key(learner := content["learner"])]
        copied = (each for each in same_name if learner.strip() and contents[each] == content)
        if original := next(copied, None):
            rows.append(Row(file, learner, None, [f"It is left out as a copy of {original}."]))
        else:
            same_name.append(file)
            rows.append(Row(file, learner, _counted(content, questions)))
    for row in rows:
        if row.puzzles is None:
            continue
        if not row.learner.strip():
            row.notes.append("It has no name.")
        elif others := [each for each in namesakes[name_key(row.learner)] if each != row.file]:
            row.notes.append(f"Its name is also in {', '.join(others)}.")
        if owners := contents[row.file]["includes_work_of"]:
            row.notes.append(f"It includes the work of {', '.join(owners)}.")
        for name, record in row.puzzles.items():
            if name.endswith(OTHER) and is_started(record):
                row.notes.append(f"The puzzle {name.removesuffix(OTHER)} had another question.")
    return rows


def _commonest(contents: Iterable[Content]) -> dict[str, str]:
    """For a puzzle that is not set in this kernel, the question that most files have counts."""
    asked = Counter(
        (name, record["question_id"])
        for content in contents
        for name, record in content["puzzles"].items()
        if record["question_id"]
    )
    return dict(pair for pair, _ in reversed(asked.most_common()))


def _counted(content: Content, questions: Questions) -> dict[str, Record]:
    """Each puzzle's record for the question that counts. Without one, its name says so."""
    counted = {}
    for name, records in progress_file.histories(content).items():
        wanted = ("", questions.get(name, records[0]["question_id"]))
        found = [each for each in records if each["question_id"] in wanted]
        counted[name if found else name + OTHER] = (found or records)[0]
    return counted


def _totals(records: Mapping[str, Record]) -> dict[str, int]:
    counted = [record for name, record in records.items() if not name.endswith(OTHER)]
    return {title: sum(each[key] for each in counted) for title, key in TOTALS.items()}


def _mark(record: Record | None) -> str:
    if record is None:
        return ""
    tried = record["solved"] or record["attempts"]
    parts = (
        tried and f"{'✓' if record['solved'] else '✗'}{record['attempts']}",
        record["hints_seen"] and f"h{record['hints_seen']}",
        record["solution_seen"] and "s",
    )
    return " ".join(filter(None, parts))


def _natural(text: str) -> list[str]:
    """A key by which seat 2 comes before seat 10."""
    return [part.zfill(12) if at % 2 else part for at, part in enumerate(re.split(r"(\d+)", text))]


def _line(cells: Iterable[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def _table(head: Sequence[str], body: Sequence[Sequence[str]], align: str) -> str:
    """As HTML. Headings wrap, and the first column stays in view when the rest is scrolled."""
    first = "text-align:left;white-space:nowrap;position:sticky;left:0;background:inherit"

    def line(tag: str, cells: Sequence[str]) -> str:
        wraps = tag == "th" or align == "left"
        rest = f"text-align:{align};white-space:{'normal' if wraps else 'nowrap'}"
        styled = zip([first, *[rest] * (len(cells) - 1)], cells, strict=True)
        low = "vertical-align:bottom;" * (tag == "th")
        return "".join(f"<{tag} style='{low}{how}'>{_code(x)}</{tag}>" for how, x in styled)

    rows = "".join(f"<tr>{line('td', cells)}</tr>" for cells in body)
    return (
        "<div style='overflow-x:auto'><table style='margin-left:0'>"
        "<thead><tr style='background:var(--jp-layout-color0)'>"
        f"{line('th', head)}</tr></thead><tbody>{rows}</tbody></table></div>"
    )


def _code(text: str) -> str:
    """MathJax leaves code alone."""
    style = "font-family:inherit;font-size:inherit;background:none;padding:0;white-space:inherit"
    return f"<code style='{style}'>{escape(_printable(text))}</code>"


def _inert(text: str) -> str:
    # Where a spreadsheet expects semicolons between cells, one inside quotes starts a cell too.
    text = re.sub(r';(?=[\s"]*[-+=@])', ";'", _printable(text))
    return f"'{text}" if _NOT_TEXT.match(text) else text


def _printable(text: str) -> str:
    """Without control characters, halves of surrogate pairs, and marks that reorder a line."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]", " ", text)
