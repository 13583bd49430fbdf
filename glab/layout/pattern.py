"""The parser for layout patterns such as `b h w (d c) -> layer=(b d) y=h x=w lane=c`."""

import math
import re
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import NamedTuple, NoReturn

from glab.errors import LayoutError

ELLIPSIS = "..."
MAX_PATTERN_LENGTH = 500
TARGETS = ("layer", "y", "x", "texel", "lane", "flat")
_SEVERAL = "Several parts go in brackets, so write y=(a b) for y = a * B + b"
_EXCLUDES = {"texel": ("x", "y", "flat"), "flat": ("x", "y", "texel", "lane")}
_TOKEN = re.compile(r"\.\.\.|->|[A-Za-z][A-Za-z0-9_]*|[0-9]+|\S")
_SIZE = re.compile("[0-9]+")


@dataclass(frozen=True)
class Pattern:
    """Each axis as its digits, most significant first, and the digits that each target takes."""

    axes: tuple[tuple[str, ...], ...]
    targets: tuple[tuple[str, tuple[str, ...]], ...]
    sizes: tuple[tuple[str, int], ...]
    text: str = field(compare=False)


class _Token(NamedTuple):
    text: str
    span: tuple[int, int]


class _Parser:
    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        self.tokens = [_Token(m.group(), m.span()) for m in _TOKEN.finditer(pattern)]
        self.tokens.append(_Token("", (len(pattern), len(pattern))))
        self.tokens.reverse()

    def fail(self, problem: str, span: tuple[int, int]) -> NoReturn:
        marks = " " * span[0] + "^" * max(span[1] - span[0], 1)
        line = re.sub(r"\s", " ", self.pattern)
        raise LayoutError(f"{problem}\n    {line}\n    {marks}", span)

    def peek(self) -> _Token:
        return self.tokens[-1]

    def expect(self, text: str, problem: str) -> None:
        if self.peek().text != text:
            self.fail(problem, self.peek().span)
        self.tokens.pop()

    def name(self) -> _Token:
        token = self.peek()
        if token.text != ELLIPSIS and not (token.text[:1].isascii() and token.text[:1].isalpha()):
            found = repr(token.text) if token.text else "the end"
            hint = (
                "; name it, and give a size as a keyword, such as c=4"
                if token.text.isdigit()
                else ""
            )
            self.fail(f"expected an axis name or '...', found {found}{hint}", token.span)
        return self.tokens.pop()

    def group(self) -> list[_Token]:
        if self.peek().text != "(":
            return [self.name()]
        opening, names = self.tokens.pop(), []
        while self.peek().text != ")":
            if self.peek().text in ("", "->", "="):
                self.fail("this bracket is never closed", opening.span)
            names.append(self.name())
        self.tokens.pop()
        if not names:
            self.fail("these brackets are empty; remove them", opening.span)
        return names

    def axes(self) -> list[list[_Token]]:
        axes = []
        while self.peek().text not in ("->", "", "="):
            axes.append(self.group())
        self.expect(
            "->", "expected '->' between the axes and their targets, as in 'h w -> y=h x=w'"
        )
        return axes

    def targets(self) -> dict[str, list[_Token]]:
        targets: dict[str, list[_Token]] = {}
        while self.peek().text and not self.is_at_sizes():
            target, span = self.tokens.pop()
            if target not in TARGETS:
                choices = ", ".join(f"{t}=" for t in TARGETS)
                self.fail(f"{target!r} is not a target; use one of {choices}. {_SEVERAL}", span)
            if target in targets:
                self.fail(f"{target}= is given twice; group its parts, as in {target}=(a b)", span)
            for other in targets:
                if other in _EXCLUDES.get(target, ()) or target in _EXCLUDES.get(other, ()):
                    self.fail(f"{target}= and {other}= set the same thing; keep one", span)
            self.expect("=", f"expected '=' after {target}")
            targets[target] = self.group()
        return targets

    def is_at_sizes(self) -> bool:
        name, equals, size, *_ = (*(token.text for token in self.tokens[:-4:-1]), "", "")
        # `x=4` is a size only if x is a digit; otherwise it is a target that lacks one.
        is_digit = name not in TARGETS or re.search(rf"\b{name}\b.*->", self.pattern, re.DOTALL)
        return name == "," or bool(equals == "=" and _SIZE.fullmatch(size) and is_digit)

    def sizes(self, digits: Container[str], given: Mapping[str, int]) -> dict[str, int]:
        """Those that end the text, with or without commas, and those `given` as keywords."""
        sizes = dict(given)
        while self.peek().text:
            if self.peek().text == ",":
                self.tokens.pop()
                continue
            clause = [self.tokens.pop() for _ in range(min(3, len(self.tokens) - 1))]
            name, span = clause[0].text, (clause[0].span[0], clause[-1].span[1])
            if len(clause) < 3 or clause[1].text != "=" or not _SIZE.fullmatch(clause[2].text):
                self.fail("only the parts' sizes, such as c=4, may follow the targets", span)
            if name in sizes:
                self.fail(f"{name!r} is sized twice; keep one", span)
            if name not in digits:
                self.fail(f"{name!r} is not in the pattern; remove it", span)
            sizes[name] = int(clause[2].text)
        return sizes

    def unique(self, groups: list[list[_Token]], side: str) -> dict[str, _Token]:
        seen: dict[str, _Token] = {}
        for token in (token for group in groups for token in group):
            if token.text in seen:
                self.fail(f"{token.text!r} is repeated {side} of '->'; use it once", token.span)
            seen[token.text] = token
        return seen


def parse(pattern: str, sizes: Mapping[str, int]) -> Pattern:
    """Parse and check a pattern. A `LayoutError` points at the characters at fault."""
    if len(pattern) > MAX_PATTERN_LENGTH:
        raise LayoutError(
            f"the pattern has {len(pattern)} characters; shorten it to {MAX_PATTERN_LENGTH}"
        )
    parser = _Parser(pattern)
    axes, targets = parser.axes(), parser.targets()
    left, right = parser.unique(axes, "left"), parser.unique(list(targets.values()), "right")
    text, sizes = pattern[: parser.peek().span[0]], parser.sizes(left, sizes)
    for name, token in right.items():
        if name not in left:
            parser.fail(f"{name!r} is not an axis: name it left of '->', or remove it", token.span)
    for name, token in left.items():
        if name not in right:
            parser.fail(f"{name!r} is lost: give it to a target right of '->'", token.span)
    for name, n in sizes.items():
        if name not in left or name == ELLIPSIS:
            raise LayoutError(f"{name}={n!r} sizes nothing in the pattern {pattern!r}; remove it")
        if not isinstance(n, Integral) or not 1 <= n < 2**31:
            parser.fail(f"the size of {name!r} must be a positive int, not {n!r}", left[name].span)
    for group in axes:
        unsized = [token for token in group if token.text not in sizes]
        if len(group) > 1 and left.get(ELLIPSIS) in group:
            parser.fail("'...' cannot be split; move it out of the brackets", left[ELLIPSIS].span)
        if len(unsized) > 1:
            name, span = unsized[-1]
            parser.fail(f"only one part of an axis may lack a size; pass {name}=<size>", span)
    lane = targets.get("lane", [])
    if (lanes := math.prod(sizes.get(token.text, 1) for token in lane)) > 4:
        span = (lane[0].span[0], lane[-1].span[1])
        parser.fail(f"this makes {lanes} lanes, and a texel has at most 4; use smaller sizes", span)
    return Pattern(
        tuple(tuple(token.text for token in group) for group in axes),
        tuple((target, tuple(token.text for token in group)) for target, group in targets.items()),
        tuple(sorted((name, int(n)) for name, n in sizes.items())),
        " ".join(text.split()),
    )
