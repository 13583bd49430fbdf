"""The layouts that a widget offers as buttons and in a menu, and its names for axes."""

from collections.abc import Container, Iterable, Mapping
from typing import TypedDict

from glab.core import Tensor
from glab.errors import GlabValueError, LayoutError
from glab.layout import BUILT_IN, NAMED, Layout, place
from glab.layout.labels import including as including
from glab.layout.named import TABLE
from glab.views import captions


class Button(TypedDict):
    value: str
    hint: str
    disabled: bool


def buttons(tensor: Tensor, choices: Mapping[str, Layout]) -> list[Button]:
    """For each layout, its cost as a hint, or why the tensor cannot take it."""
    limits = tensor.device.capabilities

    def button(name: str, layout: Layout) -> Button:
        try:
            p = place(
                tensor.shape,
                layout,
                limits.max_texture_size,
                max_layers=limits.max_layers,
                overlap=True,
            )
        except LayoutError as error:
            return {"value": name, "hint": str(error), "disabled": True}
        hint = f"{name}: {captions.texture_size(p)}, {captions.padding(p)}"
        return {"value": name, "hint": hint, "disabled": False}

    return [button(name, layout) for name, layout in choices.items()]


def menu(without: Container[str] = BUILT_IN) -> list[dict[str, str]]:
    """The named layouts that have no button. None is placed until it is chosen."""
    return [{"value": name, "hint": TABLE[name].about} for name in NAMED if name not in without]


def axis_names(names: object, rank: int) -> tuple[str, ...] | None:
    """
    >>> axis_names("hwc", 3)
    ('h', 'w', 'c')
    """
    if names is None:
        return None
    given = tuple(names) if isinstance(names, Iterable) else (names,)
    if len(given) != rank or not all(isinstance(name, str) for name in given):
        raise GlabValueError(f"a tensor of rank {rank} needs {rank} names, not {names!r}")
    return tuple(map(str, given))
