"""What an exported pass must get from its application before it can read each input.

A supplier is a function in `widgets/src/export`. An input that reads only the frame's size, its
count, `dt` or the camera needs no row here.
"""

from typing import NamedTuple

from glab.effects.compiling import FrameProgram
from glab.effects.export.hosts import Host
from glab.effects.inputs import NAMED, Input


class Option(NamedTuple):
    """An option of the constructor, which is also a property."""

    name: str
    type: str  # as TypeScript
    doc: str
    has_default: bool = True
    is_required: bool = False


class Needs(NamedTuple):
    suppliers: tuple[str, ...] = ()
    option: Option | None = None
    members: tuple[str, ...] = ()  # other names that they take on the pass
    texture: dict[str, str] = {}  # noqa: RUF012  # how its render target differs from RGBA floats
    frames: float = 0  # the memory that it takes, in float32 frames


_SURFACE = Needs(("supplySurfaces",), frames=1.25)
_LIGHT = Option(
    "lightSource",
    "THREE.DirectionalLight | THREE.SpotLight",
    "The light that the effect reads. By default, the `scene`'s first that casts a shadow.",
    has_default=False,
)
_DRAWN = Needs(frames=1)
# In the order that they run. The jitter comes off before a scene is drawn. Surfaces are drawn
# only when they are read, and depth is looked for before any draw can hide how fresh it is.
_NEEDS = {
    "jitter": Needs(("supplyJitter",)),
    "normal": _SURFACE._replace(
        suppliers=("supplySurfaces", "supplyNormal"),
        option=Option(
            "normalTexture",
            "THREE.Texture",
            "View-space normals packed into 0..1, as a NormalPass's are, in place of drawing them.",
            has_default=False,
        ),
    ),
    "velocity": _SURFACE,
    "mask": _SURFACE._replace(
        option=Option(
            "selection",
            "Iterable<THREE.Object3D>",
            "The objects in the mask, with their children. It is read on every frame.",
        ),
    ),
    "base_color": _SURFACE,
    "roughness": _SURFACE,
    "metalness": _SURFACE,
    "depth": Needs(
        ("supplyDepth",),
        members=("needsDepthTexture", "setDepthTexture", "getDepthTexture"),
        texture={"format": "THREE.RedFormat"},
        frames=0.75,
    ),
    "previous_camera": Needs(("supplyPreviousCamera",)),
    "light": Needs(("supplyLight",), _LIGHT),
    "shadow_map": Needs(("supplyLight", "supplyShadow"), _LIGHT),
    "pointer": Needs(
        ("supplyPointer",),
        Option(
            "pointer",
            "Pointer",
            "One that you keep up to date. By default the pass listens to the renderer's canvas.",
        ),
    ),
    "time": Needs(("supplyTime",)),
    "previous": Needs(frames=2),  # the result is then kept, and not drawn straight to the output
}


def needs_of(effect: FrameProgram, host: Host) -> dict[str, Needs]:
    """For each input but the frame, in the order that their suppliers run."""
    found = {name: needs for name, needs in _NEEDS.items() if effect.needs(name)}
    found |= {name: _output(name) for name in from_scene_pass(effect, host)}
    return found | {each.name: _usual(each) for each in effect.inputs[1:] if each.name not in found}


def from_scene_pass(effect: FrameProgram, host: Host) -> list[str]:
    """The inputs that the application hands over as nodes, since its scene's pass draws them."""
    return [each.name for each in effect.images if each.of_scene and host.draws_surfaces]


def _output(name: str) -> Needs:
    doc = f'Such as `scenePass.getTextureNode("{name}")`.'
    option = Option(name, "THREE.Node", doc, has_default=False, is_required=True)
    if NAMED[name].channels > 1:
        return Needs(("supplyScene",), option, frames=1)
    return Needs(("supplyScene",), option, texture={"format": "THREE.RedFormat"}, frames=0.25)


def _usual(each: Input) -> Needs:
    return _DRAWN if each.channels else Needs()
