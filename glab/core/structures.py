"""The tuples, lists and dicts that tensors come in, as arguments and as results."""

import copy
from collections.abc import Callable
from typing import Any

CONTAINERS = (tuple, list, dict)


def mapped(value: Any, function: Callable[[Any], object]) -> Any:
    """`value` with `function(leaf)` for each leaf, in containers of the same types."""
    if not isinstance(value, CONTAINERS):
        return function(value)
    return refilled(value, [mapped(item, function) for item in items_of(value)])


def leaves_of(value: object) -> list[Any]:
    if not isinstance(value, CONTAINERS):
        return [value]
    return [leaf for item in items_of(value) for leaf in leaves_of(item)]


def items_of(container: Any) -> list[Any]:
    return list(container.values() if isinstance(container, dict) else container)


def refilled(like: Any, items: list[Any]) -> Any:
    """`items` in a container like `like`, which may be a named tuple or a kind of dict."""
    if not isinstance(like, dict):
        return type(like)(*items) if hasattr(like, "_fields") else type(like)(items)
    result = copy.copy(like)
    result.update(zip(like, items, strict=True))
    return result
