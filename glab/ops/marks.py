"""`glab.shading.mark`, and the way for a live effect to hear of marks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeAlias, TypeVar

from glab.errors import GlabTypeError

Listener: TypeAlias = Callable[[str, Any], object]
_Value = TypeVar("_Value")
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def mark(value: _Value, name: str) -> _Value:
    """Return `value` unchanged, and let a live effect show and probe it under this name.

    Any tensor can be marked. If a name is marked again, as in a loop, you see the last value. A
    mark inside a `glab.fori_loop` that has `until` cannot be shown, and glab warns of that. While a
    mark is in view, the effect is drawn twice. Outside a live effect, this does nothing.

    >>> mark(2.0, "gain")
    2.0
    """
    if not isinstance(name, str) or not name.strip():
        raise GlabTypeError(f"write mark(value, 'name'); this name is a {type(name).__name__}")
    if listener := _listener.get():
        listener(name, value)
    return value


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
