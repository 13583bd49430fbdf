"""All that an export must know of what it runs in. `composer.py` and `node.py` fill this in."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from glab.compiler import Target
from glab.effects.compiling import FrameProgram


class Host(NamedTuple):
    name: str  # also that of its folder in widgets/src/export
    kind: str  # what it takes: a "Pass" or a "Node"
    package: str  # which has that class
    members: str  # a pattern for the names that the class has for itself
    target: Target
    module: Callable[[str, FrameProgram, Host], str]  # the JavaScript, for a class of that name
    declarations: Callable[[str, FrameProgram, Host], str]
    demo: str  # the host that a demo page uses
    merges: bool = False  # whether the effect is also written to be merged with others
    has_camera: bool = True  # whether the class has that option, whatever its effect reads
    sets_scene: bool = False  # whether the scene and the camera are set for it
    draws_surfaces: bool = False  # whether the application draws depth and the like, as nodes
    drawing: tuple[str, ...] = ()  # the suppliers that let others draw an image
    supplied: tuple[str, ...] = ()  # other inputs that its suppliers give with no reader
