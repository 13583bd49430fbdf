"""`Puzzle`, and the guards between a learner's answer and the code that judges it."""

from __future__ import annotations

import inspect
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from glab.errors import GlabError, GlabTypeError, GlabValueError
from glab.plot.page import Panel
from glab.puzzles.verdict import Verdict

Judge = Callable[[Any], Verdict]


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
    """A question, in Markdown, with its check, its hints and a solution."""

    name: str
    question: str
    _judge: Judge
    _hints: Sequence[str]
    _solution: str
    _given: Callable[[], Sequence[Panel]]
    solved: bool = False

    @property
    def title(self) -> str:
        return self.name.replace("_", " ").capitalize()

    def check(self, answer: Any = ...) -> Verdict:
        """Judge an answer. It never raises, so an unsolved puzzle does not stop Run All.

        >>> from glab.puzzles import waste_half
        >>> waste_half.check((3, 6))
        Not yet. Shape (3, 6) fills 18 of 24 lanes, which is 25% padding.
        """
        try:
            verdict = self._judge(filled_in(answer))
        except BlankAnswerError:
            message = f"Replace the ... with your answer. For help: puzzles.{self.name}.hint()"
            return Verdict("untried", message, self._given())
        except GlabError as error:
            return Verdict("wrong", str(error))
        self.solved |= bool(verdict)
        return verdict

    def hint(self, number: int = 1) -> Note:
        """A nudge. Each later one gives more away.

        >>> from glab.puzzles import waste_half
        >>> waste_half.hint(2)
        Hint 2 of 2: ...
        """
        count = len(self._hints)
        if type(number) is not int or not 1 <= number <= count:
            raise GlabValueError(f"there are hints 1 to {count}, not {number!r}; or try solution()")
        more = f"hint({number + 1})" if number < count else "solution()"
        hint = self._hints[number - 1]
        return Note(f"Hint {number} of {count}: {hint}\n\nFor more: `puzzles.{self.name}.{more}`")

    def solution(self) -> Note:
        """One right answer, as a cell to paste.

        >>> from glab.puzzles import waste_half
        >>> "waste_half.check(answer)" in waste_half.solution().text
        True
        """
        return Note(f"```python\n{self._solution}\n\npuzzles.{self.name}.check(answer)\n```")

    def __repr__(self) -> str:
        return f"**{self.title}.** {self.question}"

    def _repr_markdown_(self) -> str:
        return repr(self)


def puzzle(
    *, question: str, hints: Sequence[str], solution: str, given: Callable[[], Sequence[Panel]]
) -> Callable[[Judge], Puzzle]:
    """Make a puzzle of the function that judges it. `given` draws what the learner starts from."""

    def make(judge: Judge) -> Puzzle:
        text, code = inspect.cleandoc(question), inspect.cleandoc(solution)
        return Puzzle(judge.__name__, text, judge, hints, code, given)

    return make


def filled_in(answer: Any) -> Any:
    parts = answer if isinstance(answer, tuple | list) else [answer]
    if any(part is ... for part in parts):
        raise BlankAnswerError
    return answer


def call(answer: Any, *arguments: Any) -> Any:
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
