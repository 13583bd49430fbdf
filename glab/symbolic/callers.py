"""Who is asking: glab's own code, or a user's."""

import itertools
import sys
import traceback
from types import FrameType


def frames(base: FrameType | None = None) -> list[FrameType]:
    """The frames that called the caller of this, innermost first, up to and without `base`."""
    outwards = (frame for frame, _ in traceback.walk_stack(sys._getframe(2)))
    return list(itertools.takewhile(lambda frame: frame is not base, outwards))


def is_users(frame: FrameType) -> bool:
    """The gallery counts as a user's code, since it is there to be copied."""
    module = str(frame.f_globals.get("__name__"))
    return not module.startswith("glab.") or module.startswith("glab.effects.gallery")
