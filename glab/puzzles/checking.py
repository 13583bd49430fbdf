"""`Puzzle`, and the guards between a learner's answer and the code that judges it."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from glab.errors import GlabError, GlabTypeError, GlabValueError
from glab.puzzles import answers
from glab.puzzles.verdict import Verdict, image_html
from glab.views.panes import Panel

Judge = Callable[[Any], Verdict | bool | str]


class BlankAnswerError(GlabValueError):
    """The answer still has its `...`."""


@dataclass(frozen=True)
class Note:
    """Markdown that a notebook renders, and a terminal prints."""

    text: str

    def __repr__(self) -> str:
        return self.text

    def _repr_markdown_(self) -> str:
        return self.text


@dataclass(eq=False, repr=False)
class Puzzle:
    """A question with its check, its hints and a solution. `puzzles.puzzle` makes one.

    Leave it at the end of a cell to see the question. It records the student's progress:

    solved: This is true once the present question has had a right answer within par.
    attempts: This counts the different answers that were checked. A function is a new answer if its
        text has changed, or a helper or a constant that it names, or the version of Python. A blank
        answer does not count.
    hints_seen, solution_seen: These record the furthest hint that was shown, and whether the
        solution was, either before or after the puzzle was solved.
    best: This is the lowest score of a right answer. In the built-in puzzles, a par in fetches is
        what a good answer takes on the student's own device.
    """

    name: str
    question: str
    _judge: Judge
    _hints: Sequence[str]
    _solution: str
    _given: Callable[[], Sequence[Panel]]
    solved: bool = False
    unit: str = "fetches"  # of a score
    attempts: int = 0  # the different answers that have been checked
    hints_seen: int = 0
    solution_seen: bool = False
    best: float | None = None  # the lowest score of a right answer
    answer: str = ""  # as text: the one that solved it best, or else the last
    _par: float | Callable[[], float] | None = None
    attempt_ids: list[str] = field(default_factory=list, init=False)

    @property
    def question_id(self) -> str:
        """Progress belongs to one question, which this names in a file."""
        return answers.text_id(self.question)

    @property
    def par(self) -> float | None:
        """The highest score that solves it, if it is scored."""
        return self._par() if callable(self._par) else self._par

    @property
    def title(self) -> str:
        return self.name.replace("_", " ").capitalize()

    def check(self, answer: object = ...) -> Verdict:
        """Judge an answer. It never raises, so an unsolved puzzle does not stop Run All.

        An answer that has been checked before is judged again, but is no new attempt.

        >>> from glab.puzzles import waste_half
        >>> waste_half.check((3, 6))
        Not yet. Shape (3, 6) fills 18 of 24 lanes, which is 25% padding.
        """
        attempt = answers.attempt_id(answer)  # first, since running an answer may change it
        try:
            verdict = _as_verdict(self._judge(filled_in(answer)))
        except BlankAnswerError:
            message = f"Replace the ... with your answer. For help: puzzles.{self.name}.hint()"
            return Verdict("untried", message, self._given())
        except (GlabError, AssertionError) as error:
            verdict = Verdict("wrong", str(error) or "That is not it.")
        except Exception as error:  # a teacher's judge, given an answer that it did not expect
            verdict = Verdict("wrong", f"Checking that raised {type(error).__name__}: {error}")
        score = verdict.score if verdict else None
        better = score is not None and (self.best is None or score < self.best)
        if better or not self.solved:
            self.answer = answers.source(answer)
        if score is not None:
            self.best = score if better else self.best
            verdict = self._against_par(verdict, score)
        if not verdict:
            redrawn = {each.title for each in verdict.panels}
            verdict = replace(verdict, given=[p for p in self._given() if p.title not in redrawn])
        before, self.attempt_ids = self.attempt_ids, answers.distinct([*self.attempt_ids, attempt])
        self.attempts += len(self.attempt_ids) - len(before)
        self.solved |= bool(verdict)
        return verdict

    def _against_par(self, verdict: Verdict, score: float) -> Verdict:
        par, message = self.par, f"{verdict.message} It takes {score:,} {self.unit}".lstrip()
        if par is None:
            return replace(verdict, message=f"{message}.")
        message += f", and par is {par:,}."
        return replace(verdict, state="solved" if score <= par else "wrong", message=message)

    def hint(self, number: int = 1) -> Note:
        """A nudge. Each later one gives more away.

        >>> from glab.puzzles import waste_half
        >>> waste_half.hint(2)
        Hint 2 of 2: ...
        """
        count = len(self._hints)
        if not count:
            text = "This puzzle has no hints."
            return Note(f"{text} Try `puzzles.{self.name}.solution()`" if self._solution else text)
        if type(number) is not int or not 1 <= number <= count:
            raise GlabValueError(f"there are hints 1 to {count}, not {number!r}")
        self.hints_seen = max(self.hints_seen, number)
        more = f"hint({number + 1})" if number < count else "solution()"
        text = f"Hint {number} of {count}: {self._hints[number - 1]}"
        if number < count or self._solution:
            text += f"\n\nFor more: `puzzles.{self.name}.{more}`"
        return Note(text)

    def solution(self) -> Note:
        """One right answer, as a cell to paste.

        >>> from glab.puzzles import waste_half
        >>> "waste_half.check(answer)" in waste_half.solution().text
        True
        """
        if not self._solution:
            return Note("This puzzle comes without a solution.")
        self.solution_seen = True
        return Note(f"```python\n{self._solution}\n\npuzzles.{self.name}.check(answer)\n```")

    def __repr__(self) -> str:
        return f"**{self.title}.** {self.question}"

    def _repr_markdown_(self) -> str:
        return f"{self!r}\n\n{image_html(self._given())}".rstrip()


def _as_verdict(result: object) -> Verdict:
    if isinstance(result, Verdict):
        return result
    if isinstance(result, str):
        return Verdict("wrong", result)
    if isinstance(result, bool | np.bool):
        return Verdict("solved", "") if result else Verdict("wrong", "That is not it.")
    raise GlabTypeError(
        f"The puzzle's judge returned {result!r:.60}. It should return True, False, "
        "a string that says what is wrong, or a Verdict."
    )


def filled_in(answer: object) -> object:
    parts = answer if isinstance(answer, tuple | list) else [answer]
    if any(part is ... for part in parts):
        raise BlankAnswerError
    return answer


def call(answer: object, *arguments: object) -> Any:
    """Call the learner's function. If it raises, say on which arguments."""
    if not callable(answer):
        raise GlabTypeError(f"The answer should be a function, not {type(answer).__name__}.")
    try:
        result = answer(*arguments)
    except Exception as error:
        brief = ["<array>" if hasattr(each, "shape") else repr(each) for each in arguments]
        raise GlabValueError(
            f"answer({', '.join(brief)}) raised {type(error).__name__}: {error}"
        ) from error
    return filled_in(result)


def whole_numbers(result: Any, *names: str) -> tuple[int, ...]:
    """`result` as one int for each of `names`."""
    try:
        numbers = tuple(map(operator.index, result if len(names) > 1 else [result]))
    except TypeError:
        numbers = ()
    if len(numbers) != len(names):
        form = f"the ints ({', '.join(names)})" if len(names) > 1 else f"one int, the {names[0]}"
        raise GlabTypeError(f"Expected {form}, and got {result!r}.")
    return numbers
