"""The texel explorer: a tensor beside the texels that the GPU holds for it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import traitlets

from glab.array import Tensor
from glab.errors import GlabValueError, LayoutError
from glab.layout import BUILT_IN, Layout, place
from glab.layout.layout import resolve
from glab.plot import captions
from glab.plot.colours import colour_mode
from glab.plot.scene import Scene, checked_index, drawable, lane_letters
from glab.widgets import sheets
from glab.widgets.base import Reply, Widget

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class TexelExplorer(Widget):
    """The widget that `glab.show` returns. Its state is in traits, which can be set and linked.

    tensor: what is shown; set it to an array or a tensor to show that instead.
    texel_layout: the name of the layout shown; set it to a name, a pattern or a `Layout`.
        (`layout` is what ipywidgets calls a widget's CSS.)
    selection: the pinned index, or None.
    lanes: the letters of the lanes that are not dimmed.
    color_by: "value", "position" or "lane".
    """

    entry = "explorer"
    editable = frozenset({"texel_layout", "selection", "lanes", "color_by"})

    tensor = traitlets.Any()
    texel_layout = traitlets.Any().tag(sync=True)
    selection = traitlets.Any().tag(sync=True)
    lanes = traitlets.Any("RGBA").tag(sync=True)
    color_by = traitlets.Any("value").tag(sync=True)
    _scene = traitlets.Dict().tag(sync=True)

    def __init__(
        self,
        x: Any,
        layout: Layout | str | None = None,
        *,
        names: Sequence[str] | None = None,
        selection: Sequence[int] | int | None = None,
        lanes: str = "RGBA",
        color_by: str = "value",
    ) -> None:
        tensor = drawable(x)
        self._names = None if names is None else tuple(names)
        self._layouts = dict(BUILT_IN)
        self._prepared: tuple[Tensor, Layout, Scene] | None = None
        self._offer(tensor.layout)
        chosen = resolve(tensor.layout if layout is None else layout)
        name, scene = self._offer(chosen), self._prepare(tensor, chosen)
        scene.placement.describe(self._names)  # refuses the wrong number of names
        self._shown = (0, scene)  # swapped as one, so that `answer` needs no lock
        super().__init__(
            tensor=tensor,
            texel_layout=name,
            selection=selection,
            lanes=lanes,
            color_by=color_by,
            _scene=self._scene_data(tensor, name),
        )
        self.observe(self._show_new_scene, ["tensor", "texel_layout"])

    def figure(self) -> Figure:
        """The explorer as it stands, as a matplotlib figure."""
        from glab.plot.explorer import scene_figure  # matplotlib is slow to import

        scene = self._shown[1]
        return scene_figure(scene, self.selection, self.lanes, self.color_by, self._axes(scene))

    def answer(self, name: str, request: dict[str, Any]) -> Reply | None:
        revision, scene = self._shown
        if name != "window":
            return super().answer(name, request)
        if request.get("revision") != revision:
            return None
        if (sheet := scene.sheets.get(str(request.get("sheet")))) is None:
            raise GlabValueError(f"there is no sheet {request.get('sheet')!r}")
        return sheets.window(sheet, request)

    def __repr__(self) -> str:
        shape = self._shown[1].placement.shape
        return f"TexelExplorer(shape={shape}, layout={self.texel_layout!r})"

    # The two validators that read the GPU leave their scene ready for the observer, so a tensor
    # or a layout that cannot be shown is refused before anything has changed.

    @traitlets.validate("tensor")
    def _check_tensor(self, proposal: traitlets.Bunch) -> Tensor:
        tensor = drawable(proposal.value)
        self._prepare(tensor, self._layouts[self.texel_layout])
        return tensor

    @traitlets.validate("texel_layout")
    def _check_layout(self, proposal: traitlets.Bunch) -> str:
        value = proposal.value
        layout = resolve(self._layouts.get(value, value) if isinstance(value, str) else value)
        self._prepare(self.tensor, layout)
        return self._offer(layout)

    @traitlets.validate("selection")
    def _check_selection(self, proposal: traitlets.Bunch) -> tuple[int, ...] | None:
        index = proposal.value
        return None if index is None else checked_index(self._shown[1].placement, index)

    @traitlets.validate("lanes")
    def _check_lanes(self, proposal: traitlets.Bunch) -> str:
        return lane_letters(proposal.value)

    @traitlets.validate("color_by")
    def _check_color_by(self, proposal: traitlets.Bunch) -> str:
        return colour_mode(proposal.value)

    def _offer(self, layout: Layout) -> str:
        """Give a layout a button, if it has none, and return the name on it."""
        for name, offered in self._layouts.items():
            if offered == layout:
                return name
        name = str(layout)
        if name in self._layouts:  # the same pattern with other sizes
            name = f"{name} ({len(self._layouts) - len(BUILT_IN) + 1})"
        self._layouts[name] = layout
        return name

    def _prepare(self, tensor: Tensor, layout: Layout) -> Scene:
        if not self._prepared or self._prepared[0] is not tensor or self._prepared[1] != layout:
            self._prepared = (tensor, layout, Scene.of(tensor, layout))
        return self._prepared[2]

    def _show_new_scene(self, _: object) -> None:
        scene = self._prepare(self.tensor, self._layouts[self.texel_layout])
        self._shown = (self._shown[0] + 1, scene)
        with self.hold_sync():
            if self.selection is not None and not _inside(self.selection, scene.placement.shape):
                self.selection = None
            self._scene = self._scene_data(self.tensor, self.texel_layout)

    def _axes(self, scene: Scene) -> tuple[str, ...] | None:
        """The names given for the axes, while they suit the tensor's rank."""
        suits = self._names is not None and len(self._names) == len(scene.placement.shape)
        return self._names if suits else None

    def _scene_data(self, tensor: Tensor, layout: str) -> dict[str, Any]:
        revision, scene = self._shown
        placement, names = scene.placement, self._axes(scene)
        elements = captions.counted(scene.size, "element")
        return {
            "revision": revision,
            "layout": layout,
            "layouts": [_button(tensor, *offer) for offer in self._layouts.items()],
            "dtype": scene.dtype.name,
            "placement": placement.describe(names),
            "padding": placement.padding,
            "palette": sheets.palette_data(scene.spread),
            "special": scene.spread.special,
            "captions": {
                "shape": str(placement.shape),
                "bytes": captions.byte_size(scene.nbytes),
                "padding": captions.padding(placement),
                "tensor": f"[{', '.join(names)}]" if names else elements,
                "texture": captions.texture_size(placement),
            },
            "sheets": {name: sheets.sheet_data(sheet) for name, sheet in scene.sheets.items()},
        }


def _inside(index: Sequence[int], shape: Sequence[int]) -> bool:
    return len(index) == len(shape) and all(i < n for i, n in zip(index, shape, strict=True))


def _button(tensor: Tensor, name: str, layout: Layout) -> dict[str, Any]:
    """A layout's button: its cost as a hint, or why the tensor cannot take it."""
    limits = tensor.device.capabilities
    try:
        placement = place(
            tensor.shape, layout, limits.max_texture_size, max_layers=limits.max_layers
        )
    except LayoutError as error:
        return {"value": name, "hint": str(error), "disabled": True}
    hint = f"{name}: {captions.texture_size(placement)}, {captions.padding(placement)}"
    return {"value": name, "hint": hint, "disabled": False}


def show(
    x: Any,
    layout: Layout | str | None = None,
    *,
    names: Sequence[str] | None = None,
    selection: Sequence[int] | int | None = None,
    lanes: str = "RGBA",
    color_by: str = "value",
) -> TexelExplorer:
    """Explore a tensor, or anything that `glab.asarray` takes, beside the texels that hold it.

    Leave the result at the end of a cell to see it. `layout` is the layout shown first (by default
    the tensor's own), `names` names the axes, and `selection` pins an index. `color_by` is "value",
    "position" or "lane", and the lanes left out of `lanes` are dimmed.

    >>> explorer = show([[0, 1, 2], [3, 4, 5]], "packed", selection=(1, -1))
    >>> explorer
    TexelExplorer(shape=(2, 3), layout='packed')
    >>> explorer.selection
    (1, 2)
    """
    return TexelExplorer(
        x, layout, names=names, selection=selection, lanes=lanes, color_by=color_by
    )
