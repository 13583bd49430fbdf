"""Where in a user's function an op was called. No other file reads the stack.

A label names a pass in shaders, widgets and reports, and never changes a result.
"""

import linecache
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from glab.compiler.graph import Origin
from glab.errors import GlabTypeError

scopes: ContextVar[str] = ContextVar("scopes", default="")


@contextmanager
def scope(name: str) -> Iterator[None]:
    """Name the passes that are made inside this block, in summaries and widgets.

    Scopes can be nested. Outside any, a pass is named after the function and line that it comes
    from.

    >>> import glab
    >>> @glab.fuse
    ... def centred(x):
    ...     with glab.scope("mean"):
    ...         mean = x.mean()
    ...     return x - mean
    >>> centred.program(glab.ones(200)).passes[0].label
    'mean'
    """
    if not isinstance(name, str) or not name.strip():
        raise GlabTypeError(f"a scope's name is text such as 'blur', not {name!r}")
    token = scopes.set("/".join(filter(None, (scopes.get(), " ".join(name.split())))))
    try:
        yield
    finally:
        scopes.reset(token)


def outermost(function: Callable[..., Any], *arguments: object) -> Any:
    """Call a traced function. Its program serves every caller, so labels look no further out."""
    return function(*arguments)


def origin() -> Origin:
    """The innermost line outside glab, or in a package of glab's that sets `LABELS_PASSES`."""
    for frame, line in traceback.walk_stack(sys._getframe()):
        code, package = frame.f_code, frame.f_globals.get("__package__") or ""
        if code is outermost.__code__:
            break
        if package.partition(".")[0] != "glab" or "LABELS_PASSES" in vars(sys.modules[package]):
            text = linecache.getline(code.co_filename, line).strip()
            return Origin(scopes.get(), f"{code.co_name.strip('<>')}:{line}", text)
    return Origin(scopes.get())
