"""Several layouts, each under a label of its own."""

from collections.abc import Mapping
from typing import Any

from glab.errors import GlabValueError
from glab.layout.layout import Layout, resolve


def including(choices: Mapping[str, Layout], wanted: Any) -> tuple[dict[str, Layout], str]:
    """`choices` with one more layout, unless it is among them, and that layout's name."""
    layout = resolve(choices.get(wanted, wanted) if isinstance(wanted, str) else wanted)
    for name, other in choices.items():
        if other == layout:
            return dict(choices), name
    name, count = str(layout), 1
    while name in choices:  # the same pattern with other sizes
        count += 1
        name = f"{layout} ({count})"
    return {**choices, name: layout}, name


def labelled(layouts: object) -> dict[str, Layout]:
    """From a list of layouts, or a dict that labels them."""
    if not isinstance(layouts, list | tuple | Mapping) or not layouts:
        raise GlabValueError(f"layouts is a list such as ['packed', 'dense'], not {layouts!r}")
    if isinstance(layouts, Mapping):
        return {str(name): resolve(layout) for name, layout in layouts.items()}
    named: dict[str, Layout] = {}
    for layout in layouts:
        named = including(named, layout)[0]
    return named
