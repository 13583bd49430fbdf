"""The widgets that make frames, for `glab.capture` and for `Effect`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self, TypeAlias

import ipywidgets
import numpy as np
import pythreejs
import traitlets

from glab.core import Tensor
from glab.effects import scenes
from glab.effects.chains import DemoScene
from glab.effects.export.linking import STATIC
from glab.errors import GlabTypeError, GlabValueError
from glab.io import files as io_files
from glab.io.gltf import gltf_files
from glab.io.images import codec, is_pil_image
from glab.ops.image import linear_to_srgb
from glab.views.readback import Drawable
from glab.widgets.live import FrameSource, LiveWidget
from glab.widgets.pixels import as_floats, rgba
from glab.widgets.runtime import runtime
from glab.widgets.video import Video

_PICTURES = (Tensor, np.ndarray, list, str, os.PathLike, bytes)
_DRACO = ("draco_wasm_wrapper.js", "draco_decoder.wasm")  # sent only with a model that needs them
_VIDEOS = (".m4v", ".mkv", ".mov", ".mp4", ".ogv", ".webm")
_BACKDROP = """const map = await new THREE.TextureLoader().loadAsync(files.picture);
map.colorSpace = THREE.SRGBColorSpace;
const material = new THREE.MeshBasicMaterial({ map, transparent: true });
scene.add(new THREE.Mesh(new THREE.PlaneGeometry(2, 2), material));
const camera = new THREE.OrthographicCamera(-1, 1, 1, -1, -1, 1);
renderer.setClearAlpha(0);
controls.enabled = false;"""
_FIXED_SIZE = "a Picture has the size of its image; use glab.image.resize on that"


class Scene(FrameSource):
    """A three.js scene with orbit controls: "shapes", "columns", "neon", or your own JavaScript.

    code: The body of an async function. To animate, return a function of the time in seconds.
    files: A dict of names and local paths. The code gets `files` as a dict of names and URLs.
    width, height: The size of the frame. The default is 640 × 360.

    The code sees `THREE`, `scene`, `camera`, `controls`, `renderer`, `width`, `height`, `files`,
    `selection`, `GLTFLoader`, `RoomEnvironment` and `RoundedBoxGeometry`. It may declare its own
    `scene` or `camera`. The objects that it pushes onto `selection` make an effect's `mask`.

    All scenes share one `renderer`, but each keeps its own tone mapping, clear colour and similar
    settings. Shadow maps are on at first. A scene that holds a render target, such as an
    environment map, or a `BatchedMesh` runs its code again when it is drawn after being idle.

    >>> scene = Scene('scene.background = new THREE.Color("teal")', width=320, height=180)
    >>> scene.size
    (180, 320)
    >>> print(Scene("neon").code)  # a start for your own
    // Glowing rings in the dark...
    """

    editable = LiveWidget.editable | {"_view"}

    code = traitlets.Unicode(help="Setting it builds the scene again.").tag(sync=True)
    antialias = traitlets.Bool(True).tag(sync=True)

    _files = traitlets.Dict().tag(sync=True)
    _view = traitlets.Dict().tag(sync=True)  # where the user has orbited to; it outlives the page

    def __init__(
        self,
        code: str = "shapes",
        *,
        files: Mapping[str, io_files.Source] | None = None,
        **traits: object,
    ) -> None:
        if not isinstance(files, Mapping | None):
            raise GlabTypeError(f"files is a dict of names and paths, not {type(files).__name__}")
        contents = {}
        for name, file in (files or {}).items():
            with io_files.reading(file) as stream:
                contents[name] = stream.read()
        if any(b"KHR_draco_mesh_compression" in content for content in contents.values()):
            contents |= {name: (STATIC / name).read_bytes() for name in _DRACO}
        super().__init__(_kind="scene", code=code, _files=contents, **traits)

    @classmethod
    def from_gltf(cls, path: str | os.PathLike[str], **traits: object) -> Self:
        """A .glb or .gltf file, framed and lit, casting shadows and playing its first animation.

        It may be compressed with Draco or meshopt, which needs no network. KTX2 textures are
        refused.

        >>> Scene.from_gltf("robot.glb")
        Traceback (most recent call last):
        glab.errors.MissingFileError: robot.glb: there is no such file or folder
        """
        scene = cls(scenes.snippet("gltf"), files=gltf_files(path), **traits)
        scene._title = Path(path).name
        return scene

    @property
    def has_depth(self) -> bool:
        return True

    def _demo_scene(self) -> DemoScene:
        return {"code": self.code, "files": self._files, "view": self._view}

    @traitlets.validate("code")
    def _look_up(self, proposal: traitlets.Bunch) -> str:
        code: str = proposal.value
        if code.isidentifier() and code not in scenes.BUILT_IN:
            raise GlabValueError(f"there is no scene {code!r}; the built-ins are {scenes.BUILT_IN}")
        if code.endswith((".glb", ".gltf")) and "\n" not in code:
            raise GlabValueError(f"to load a model, use Scene.from_gltf({code!r})")
        if re.fullmatch(r"[\w./\\:~-]+\.m?js", code):
            raise GlabValueError(f"a Scene takes the code itself; use Path({code!r}).read_text()")
        self._view = {}
        self._title = code if code in scenes.BUILT_IN else "scene"
        return scenes.snippet(code) if code in scenes.BUILT_IN else code


class Canvas(FrameSource):
    """A canvas to draw on with the pointer, or with JavaScript.

    code: JavaScript that sees `ctx`, `canvas`, `width` and `height`. To animate, return a function
        of the time in seconds.
    background: A CSS colour, or None for a transparent canvas.
    brush_color, brush_size: The CSS colour of the pointer's strokes, and their width in pixels.
    width, height: The size of the frame. The default is 640 × 360.

    The kernel keeps the strokes, so they survive a reload of the page.

    >>> canvas = Canvas("ctx.fillRect(4, 4, 20, 10)", width=28, height=28, brush_size=3)
    >>> canvas.clear()  # the strokes go; what the code drew stays
    """

    editable = LiveWidget.editable | {"brush_color", "brush_size", "_strokes"}

    code = traitlets.Unicode(help="Setting it runs it on an empty canvas.").tag(sync=True)
    background = ipywidgets.Color("white", allow_none=True).tag(sync=True)
    brush_color = ipywidgets.Color("#1f6feb").tag(sync=True)
    brush_size = traitlets.Float(12.0, min=0.1, max=1000.0).tag(sync=True)

    _strokes = traitlets.List[object]().tag(sync=True)  # kept here, so that they outlive the page

    def __init__(self, code: str = "", **traits: object) -> None:
        super().__init__(_kind="canvas", _title="canvas", code=code, **traits)

    def clear(self) -> None:
        """Rub out what was drawn with the pointer."""
        self._strokes = []


class Picture(FrameSource):
    """A still image: a tensor, an array, a path or a PIL image. Set `image` to change it.

    The values are sRGB, in 0..1 or as uint8, with the top row first, and a file's colours are
    converted to sRGB as a browser would convert them. With `linear=True`, the values are linear
    light, and may exceed 1.

    >>> Picture(np.zeros((2, 3, 3), np.uint8)).size
    (2, 3)
    """

    image = traitlets.Any()
    linear = traitlets.Bool(False).tag(sync=True)

    _image = traitlets.Dict().tag(sync=True)

    def __init__(self, image: Drawable, **traits: object) -> None:
        pixels = rgba(image, bool(traits.get("linear")))
        if {"width", "height"} & traits.keys():
            raise GlabValueError(_FIXED_SIZE)
        super().__init__(_kind="picture", _title="picture", **traits)
        self.image = pixels

    @traitlets.validate("width", "height")
    def _check_side(self, proposal: traitlets.Bunch) -> int:
        if proposal.value != self._image[proposal.trait.name]:
            raise GlabValueError(_FIXED_SIZE)
        return int(proposal.value)

    def _demo_scene(self) -> DemoScene:
        shown = as_floats(self.image).clip(0, 1)
        if self.linear:
            shown[..., :3] = linear_to_srgb(shown[..., :3]).numpy()
        png = codec().encoded((np.nan_to_num(shown) * 255 + 0.5).astype(np.uint8), ".png")
        return {"code": _BACKDROP, "size": self.size, "files": {"picture": png}}

    @traitlets.validate("image")
    def _show(self, proposal: traitlets.Bunch) -> np.ndarray:
        pixels = rgba(proposal.value, self.linear)
        height, width, _ = pixels.shape
        with self.hold_sync():
            self._image = {
                "width": width,
                "height": height,
                "format": f"f{pixels.itemsize}",
                "texels": pixels[::-1].tobytes(),
            }
            self.height, self.width = height, width
        self._still = as_floats(pixels)
        return pixels


class PythreejsSource(FrameSource):
    """Stands for a pythreejs `Renderer`, whose size it follows."""

    _renderer = traitlets.Unicode().tag(sync=True)
    _empty_renderer = traitlets.Unicode().tag(sync=True)

    def __init__(self, renderer: pythreejs.Renderer) -> None:
        if renderer.comm is None:
            raise GlabValueError("the Renderer has been closed; make a new one")
        self.renderer = renderer
        ids = {"_renderer": renderer.model_id, "_empty_renderer": runtime().empty_renderer.model_id}
        sides = {"width": renderer.width, "height": renderer.height}
        super().__init__(_kind="pythreejs", _title="pythreejs", **ids, **sides)
        self._links = [traitlets.dlink((renderer, side), (self, side)) for side in sides]

    @property
    def has_depth(self) -> bool:
        return True

    def close(self) -> None:
        for link in self.__dict__.pop("_links", ()):
            link.unlink()
        super().close()

    def _depends_on(self) -> Iterator[ipywidgets.Widget]:
        """Everything in the scene, since pythreejs applies each change in its own time."""
        seen: set[int] = set()
        pending: list[object] = [self.renderer]
        while pending:
            item = pending.pop()
            if isinstance(item, ipywidgets.Widget) and id(item) not in seen:
                seen.add(id(item))
                if item.comm is not None or item is self.renderer:
                    yield item
                pending += [getattr(item, key) for key in item.keys]
            elif isinstance(item, list | tuple | dict):
                pending += item.values() if isinstance(item, dict) else item
        yield self


SourceLike: TypeAlias = "LiveWidget | pythreejs.Renderer | Drawable"


def as_source(source: object, **size: Any) -> LiveWidget:
    """`source` itself, or a new widget for it, which the caller closes."""
    if size and isinstance(source, LiveWidget | pythreejs.Renderer):
        raise GlabValueError(
            f"the frame has its source's size, so set {' and '.join(size)} there, as in "
            'Scene("shapes", width=320)'
        )
    if isinstance(source, LiveWidget):
        return source
    if isinstance(source, pythreejs.Renderer):
        return PythreejsSource(source)
    if isinstance(source, str) and source.isidentifier() and not Path(source).exists():
        return Scene(source, **size)
    if isinstance(source, str | os.PathLike) and Path(source).suffix.lower() in (".glb", ".gltf"):
        return Scene.from_gltf(source, **size)
    if isinstance(source, str | os.PathLike) and Path(source).suffix.lower() in _VIDEOS:
        return Video(source, **size)
    if isinstance(source, _PICTURES) or is_pil_image(source):
        return Picture(source, **size)
    library = "a pythreejs " if isinstance(source, pythreejs.Object3D) else ""
    raise GlabTypeError(
        "a source is a Scene, a Canvas, a Picture, a Video, a Camera, an Effect, a pythreejs "
        f"Renderer, an image or a tensor; not {library}{type(source).__name__}"
    )
