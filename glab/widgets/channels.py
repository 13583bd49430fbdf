"""The channel picker: which lanes `from_texture` reads, in which order, and what results."""

from __future__ import annotations

import hashlib
import math
import os
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar
from weakref import WeakSet, WeakValueDictionary

import numpy as np
import traitlets

from glab.core import Tensor
from glab.errors import GlabTypeError, GlabValueError
from glab.gl import Texture
from glab.interop.textures import from_texture, parse_channels
from glab.layout import Layout, integers
from glab.ops import reshape
from glab.views import colours, sheets
from glab.views.channels import PLANES, histogram, lane_role, planes, subset
from glab.views.readback import FILES, LANE_LETTERS, Readback, drawable
from glab.widgets.base import _LOCK
from glab.widgets.pasting import after_each_cell, variable_for, with_import
from glab.widgets.view import ColourMode, Outcome, Setting, Shown, ViewWidget

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PIXELS = Layout("h w c -> y=h x=w lane=c")
KEPT_BYTES = 1 << 28  # of textures that code refers to, which outlive their pickers
_kept: dict[int, tuple[Texture, int]] = {}  # with their bytes, the oldest first
_pickers: WeakSet[ChannelPicker] = WeakSet()


class _Code(Outcome):
    """It follows the notebook's variables too."""

    def get(self, view: Any, cls: object = None) -> Any:
        view._respell()
        return super().get(view, cls)


def _respell_all(_: object) -> None:
    for picker in list(_pickers):
        if picker.comm is not None:
            picker._respell()


class ChannelPicker(ViewWidget[Readback]):
    """Lets you pick and order a texture's channels, and shows the tensor that results.

    `source` is a moderngl texture, a `glab.Texture`, an image (a path, bytes or a PIL image), or an
    array or tensor of `(height, width)` or `(height, width, 1 to 4)`. It is copied once, into
    `texture`. The traits are:

    channels, shape, flip_y: These are the arguments of `glab.from_texture`. When the channels
        change, a shape that no longer fits goes back to None, the default.
    tensor: This is the result. You can observe it, or `ipywidgets.dlink` it to another widget.
    code, tfjs_code: These are the calls that give the result in glab and in TensorFlow.js. `code`
        runs as pasted, because it names the source by its path or its variable. A source that has
        neither is found in `ChannelPicker.textures`, which keeps the latest 256 MiB of them.
    value_range: These are the values at the ends of the colour ramp, or None for the whole range.
        They do not change `tensor`.
    color_by, selection: These are as in `glab.show`. Colouring by "position" shows the order in
        which the lanes are read.

    The histogram counts the result's finite values in 48 bins, and the height of a bar is the
    square root of its count.

    >>> picker = ChannelPicker(np.arange(8).reshape(1, 2, 4), "BR")
    >>> picker.tensor.tolist()
    [[2, 0, 6, 4]]
    >>> picker.code
    'glab.from_texture(..., channels="BR", shape=(1, 4))'
    """

    entry = "channels"
    editable = frozenset({"channels", "shape", "flip_y", "value_range", "color_by", "selection"})
    textures: ClassVar[WeakValueDictionary[int, Texture]] = WeakValueDictionary()

    channels = Setting().tag(sync=True)
    shape = Setting().tag(sync=True)
    flip_y = Setting().tag(sync=True)
    tensor = Outcome()
    code = _Code()
    tfjs_code = Outcome()
    value_range = traitlets.Any().tag(sync=True)
    color_by = ColourMode("value").tag(sync=True)

    def __init__(
        self,
        source: Any,
        channels: str | None = None,
        shape: Sequence[int] | None = None,
        *,
        flip_y: bool = False,
        value_range: tuple[float, float] | None = None,
        color_by: str = "value",
        selection: Sequence[int] | int | None = None,
    ) -> None:
        pixels = _pixels(source)
        self._layered = pixels.ndim == 4
        self.texture = pixels.to_texture(PLANES if self._layered else PIXELS)
        self._texels = np.ascontiguousarray(self.texture.read()[..., : pixels.shape[-1]])
        self._stats = colours.Statistics.of(self._texels)
        # By content, so that pasted code means the same texels in another kernel.
        content = f"{self._texels.shape}{self._texels.dtype}".encode() + self._texels.tobytes()
        self._key_of_texels = int.from_bytes(hashlib.sha256(content).digest()[:5])
        self._source, self._pixel_shape = source, pixels.shape
        self._spelling = self._spell()
        settings = {"channels": channels, "shape": shape, "flip_y": flip_y}
        super().__init__(settings, value_range=value_range, color_by=color_by, selection=selection)
        _pickers.add(self)
        after_each_cell(_respell_all)

    def figure(self) -> Figure:
        """The picker as it stands, as a matplotlib figure."""
        from glab.plot.channels import channels_figure

        shown, notes = self._shown, f"\n{self.code}\n{self.tfjs_code}"
        counts = shown.data["histogram"]
        return channels_figure(
            shown.subject, self.channels, counts, self.value_range, self.selection, notes
        )

    def __repr__(self) -> str:
        return f"ChannelPicker(channels={self.channels!r}, shape={self._shown.shape})"

    def _build(self, wanted: dict[str, Any], changed: str | None) -> Shown[Readback]:
        available, flip_y = LANE_LETTERS[: self._texels.shape[-1]], wanted["flip_y"]
        if not isinstance(flip_y, bool):
            raise GlabTypeError(f"flip_y is True or False, not {flip_y!r}")
        given = available if wanted["channels"] is None else wanted["channels"]
        if given == "":
            raise GlabValueError(f"channels is empty; keep at least one of {available}")
        lanes, channels = parse_channels(given, available), given.upper()
        shape = _shape(wanted["shape"])
        presets = self._presets(len(lanes))
        if changed == "channels" and shape is not None:  # a shape follows, or else gives way
            following = dict(zip(self._presets(len(self.channels)), presets, strict=True))
            shape = following.get(shape, shape if _suits(shape, presets[-1][0]) else None)
        tensor = from_texture(self.texture, channels, shape, flip_y=flip_y)
        values, stats = tensor.numpy(), self._stats
        placement = subset(self._texels.shape, lanes, tensor.shape, flip_y)
        special = colours.Statistics.of(values).special
        stats = colours.Statistics(stats.low, stats.high, special)
        as_image = tensor.shape == presets[1] or None
        readback = Readback(placement, tensor.dtype, self._texels, stats, as_image, aspect=1.2)
        flip = ", flip_y=True" * flip_y
        arguments = f'{self._spelling}, channels="{channels}", shape={tensor.shape}{flip}'
        code = f"glab.from_texture({arguments})"
        calls = {"code": code, "tfjs_code": self._in_tfjs(channels, tensor, flip_y)}
        data = sheets.readback_data(readback) | calls
        data |= {
            "code": with_import(code),
            "skips": True,
            "palette": sheets.palette_data((colours.SEQUENTIAL, stats.low, stats.high)),
            "planes": planes(self._texels),
            "roles": [lane_role(letter, channels) for letter in available],
            "presets": presets,
            "histogram": histogram(values, stats),
        }
        traits = {"channels": channels, "shape": shape, "flip_y": flip_y, "tensor": tensor}
        return Shown(readback, tensor.shape, traits | calls, data)

    def _spell(self) -> str:
        if spelling := _spelled(self._source, self._pixel_shape):
            return spelling
        self.textures[self._key_of_texels] = self.texture
        _kept.setdefault(self._key_of_texels, (self.texture, self._texels.nbytes))
        while len(_kept) > 1 and sum(size for _, size in _kept.values()) > KEPT_BYTES:
            del _kept[next(iter(_kept))]
        return f"glab.widgets.ChannelPicker.textures[{self._key_of_texels}]"

    def _respell(self) -> None:
        """Name the source afresh, since its variable may now hold something else."""
        with _LOCK:
            shown, old = self._shown, self._spelling
            self._spelling = self._spell()
            if self._spelling != old:
                code = shown.traits["code"].replace(f"({old},", f"({self._spelling},", 1)
                data = shown.data | {"code": with_import(code)}
                self._show(replace(shown, traits=shown.traits | {"code": code}, data=data))

    def _presets(self, count: int) -> list[tuple[int, ...]]:
        *outer, width, _ = self._texels.shape[not self._layered :]
        return [
            (*outer, width * count),
            (*outer, width, count),
            (math.prod(outer) * width * count,),
        ]

    def _in_tfjs(self, channels: str, tensor: Tensor, flip_y: bool) -> str:
        _, height, width, _ = self._texels.shape
        if self._layered or tensor.dtype.kind != "f":
            return "// TensorFlow.js reads only 2-D textures of floats or normalised bytes."
        source = f"{{texture, height: {height}, width: {width}, channels: '{channels}'}}"
        if not flip_y:
            return f"tf.tensor({source}, {list(tensor.shape)})"
        rows = f"tf.tensor({source}, {[height, width * len(channels)]}).reverse(0)"
        partial = tensor.size < height * width * len(channels)
        return f"{rows}{f'.flatten().slice(0, {tensor.size})' * partial}.reshape({[*tensor.shape]})"

    @traitlets.validate("value_range")
    def _check_value_range(self, proposal: traitlets.Bunch) -> tuple[float, float] | None:
        match proposal.value:
            case None:
                return None
            case (Real() as a, Real() as b) if -math.inf < float(a) < float(b) < math.inf:
                return float(a), float(b)
        raise GlabValueError(
            f"value_range is None or finite (low, high) with low < high, not {proposal.value!r}"
        )


def _shape(given: object) -> tuple[int, ...] | None:
    if isinstance(given, str):  # as typed, where the browser could not read it
        raise GlabTypeError(f"a shape is whole numbers such as 4, 6, 2, not {given}")
    shape = None if given is None else integers(given, "a shape")
    if shape is not None and 0 in shape:
        raise GlabValueError(f"shape {shape} reads nothing; give every axis a size from 1 up")
    return shape


def _suits(shape: tuple[int, ...], count: int) -> bool:
    needed = abs(math.prod(shape))
    return count % needed == 0 if -1 in shape else needed <= count


def _spelled(source: object, shape: tuple[int, ...]) -> str | None:
    """An expression for the source as a texture, if the notebook has a way to name it."""
    name = (
        repr(os.fspath(source)) if isinstance(source, str | os.PathLike) else variable_for(source)
    )
    if name is None or _is_texture(source):
        return name
    if _is_image(source):
        rgba = ', "RGBA"' * (shape[-1] == 4)  # which grey and alpha become
        name = f"glab.from_image({name}{rgba})"
    else:
        name = f"glab.asarray({name}){f'.reshape{shape}' * (shape[-1] == 1)}"
    return f'{name}.to_texture("{PIXELS}")'


def _is_texture(source: object) -> bool:
    return isinstance(source, Texture) or hasattr(source, "glo")  # moderngl's


def _is_image(source: object) -> bool:
    return isinstance(source, FILES) or hasattr(source, "getbands")  # Pillow's


def _pixels(source: Any) -> Tensor:
    """The source as (height, width, channels), with layers in front if it has them."""
    if _is_texture(source):
        rows = from_texture(source)
        return drawable(reshape(rows, (*rows.shape[:-1], -1, source.components)))
    if _is_image(source):
        from glab.io.images import from_image

        image = from_image(source)
        return from_image(source, "RGBA") if image.shape[-1] == 2 else image  # grey and alpha
    pixels = drawable(source)
    if pixels.ndim not in (2, 3) or pixels.shape[2:] > (4,) or not pixels.size:
        raise GlabValueError(
            f"an image has shape (height, width) or (height, width, 1 to 4), not {pixels.shape}"
        )
    return reshape(pixels, (*pixels.shape[:2], -1))
