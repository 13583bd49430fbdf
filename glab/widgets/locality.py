"""The locality player: one access, read by read, on several layouts."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any

import traitlets

from glab import locality
from glab.core import Tensor
from glab.errors import GlabTypeError, GlabValueError
from glab.layout import Layout, place
from glab.layout.accesses import STANDARD, as_access
from glab.layout.labels import labelled
from glab.layout.named import morton_index_at, morton_locate, swizzle_index_at, swizzle_locate
from glab.views.locality import VIEWS, Played
from glab.views.readback import Drawable, checked_index, tensor_or_shape
from glab.widgets.view import Outcome, Setting, Shown, ViewWidget

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LAYOUTS = {"row-major": "unpacked", "Morton": "Morton", "XOR swizzle 32": "XOR swizzle 32"}
SIZES = tuple(asdict(locality.Memory()))
# The browser gets every element and every read, so that playing needs no kernel.
MOST_ELEMENTS, MOST_READS, MOST_LAYOUTS = 1 << 14, 1 << 16, 8


def _of_pixels(name: str, locate: Callable[..., Any], index_at: Callable[..., Any]) -> Layout:
    """An order of a matrix's elements, as an order of a picture's pixels."""

    def there(*index: Any, shape: Sequence[int]) -> tuple[Any, ...]:
        x, y, layer = locate(*index[:-1], shape=shape[:-1])
        return x * shape[-1] + index[-1], y, layer

    def back(x: Any, y: Any, layer: Any, shape: Sequence[int]) -> tuple[Any, ...]:
        return *index_at(x // shape[-1], y, layer, shape[:-1]), x % shape[-1]

    return Layout.from_functions(there, back, f"{name} of pixels")


_SWIZZLE = (partial(each, period=32) for each in (swizzle_locate, swizzle_index_at))
PICTURE_LAYOUTS: dict[str, Layout | str] = {
    "row-major": "unpacked",
    "Morton": _of_pixels("Morton", morton_locate, morton_index_at),
    "XOR swizzle 32": _of_pixels("XOR swizzle 32", *_SWIZZLE),
}


class LocalityPlayer(ViewWidget[Played]):
    """Plays an access on a model of a cache, sectors and banks, in several layouts at once.

    `x` is a tensor, an array, or a tuple for a shape, with up to 16,384 elements. Each field of
    `glab.locality.Memory`, such as `line_bytes`, is both a keyword and a trait. The other traits
    are:

    layouts: This is a list of up to 8 layouts, or a dict that names them.
    access: This is the name of the access shown. You can set it to anything that
        `glab.locality.trace` takes, with up to 65,536 reads.
    selection: A row, a column or a window goes through this element. None means the first.
    view: This is "cache", "sectors" or "banks". The bars under a pane are then the cache's slots,
        the request's sectors or the banks' queues, up to 128 of them.
    step: This many reads have been played. None means all of them.
    counts: This has each layout's totals for the whole access. You cannot set it.
    measure, measured: Set `measure` to run the most similar real op on the whole tensor in each
        layout. `measured` then has its fetches and its time. The op is a sum of rows or columns, a
        max pool, a convolution of stride 1, `x @ x.mT`, or a gather.

    If the last axis has up to four channels and is shorter than the two before it, those two are
    taken for the height and the width, unless the access names its `axes`. Playing and changing the
    view work without a kernel.

    >>> player = LocalityPlayer((32, 32), access="column")
    >>> [each.conflicts for each in player.counts.values()]
    [31, 7, 0]
    """

    entry = "locality"
    editable = frozenset({"access", "selection", "view", "step", "measure", *SIZES})

    tensor = Setting()
    layouts = Setting()
    access = Setting().tag(sync=True)
    selection = Setting().tag(sync=True)
    measure = Setting().tag(sync=True)
    line_bytes = Setting().tag(sync=True)
    cache_lines = Setting().tag(sync=True)
    ways = Setting().tag(sync=True)
    sector_bytes = Setting().tag(sync=True)
    warp = Setting().tag(sync=True)
    banks = Setting().tag(sync=True)
    bank_bytes = Setting().tag(sync=True)
    element_bytes = Setting().tag(sync=True)
    counts = Outcome()
    measured = Outcome()
    _accesses = Outcome()  # those that have a button
    view = traitlets.Any("cache").tag(sync=True)
    step = traitlets.Any().tag(sync=True)

    def __init__(
        self,
        x: Drawable = (32, 32),
        layouts: locality.Layouts | None = None,
        access: Any = "window",
        *,
        selection: Sequence[int] | int | None = None,
        view: str = "cache",
        step: int | None = None,
        measure: bool = False,
        **sizes: Any,
    ) -> None:
        tensor = tensor_or_shape(x)
        memory = locality.Memory.of({"element_bytes": tensor.dtype.itemsize} | sizes)
        settings = {
            "tensor": tensor,
            "layouts": LAYOUTS if layouts is None else layouts,
            "access": access,
            "selection": selection,
            "measure": measure,
        }
        super().__init__(settings | asdict(memory), view=view, step=step)

    def figure(self) -> Figure:
        """The player as it stands, as a matplotlib figure."""
        from glab.plot.locality import locality_figure

        played = self._shown.subject
        reads = played.first.element.size
        notes = f"{self._shown.data['op']}\n{self.measured!r}" if self.measured else ""
        step = reads if self.step is None else min(self.step, reads)
        return locality_figure(played, self.view, step, notes)

    def __repr__(self) -> str:
        return f"LocalityPlayer(shape={self._shown.shape}, access={self.access!r})"

    def _build(self, wanted: dict[str, Any], changed: str | None) -> Shown[Played]:
        tensor, layouts = tensor_or_shape(wanted["tensor"]), labelled(wanted["layouts"])
        is_picture = tensor.ndim >= 3 and tensor.shape[-1] < min(5, *tensor.shape[-3:-1])
        if wanted["layouts"] is LAYOUTS or layouts == labelled(PICTURE_LAYOUTS):
            layouts = labelled(PICTURE_LAYOUTS if is_picture else LAYOUTS)
        elif is_picture and changed == "tensor" and layouts == labelled(LAYOUTS):
            layouts = labelled(PICTURE_LAYOUTS)
        _check(math.prod(tensor.shape), MOST_ELEMENTS, "elements")
        _check(len(layouts), MOST_LAYOUTS, "layouts")
        if not isinstance(wanted["measure"], bool):
            raise GlabTypeError(f"measure is True or False, not {wanted['measure']!r}")
        memory = locality.Memory(**{name: wanted[name] for name in SIZES})
        accesses, given = self._accesses if changed else STANDARD, wanted["access"]
        access = as_access(
            accesses.get(given, given) if isinstance(given, str) else given, memory.warp
        )
        accesses = accesses | {access.name: access}
        access = (access.on_pictures or access) if is_picture else access
        at = (
            None
            if changed == "tensor" and tensor.shape != self._shown.shape
            else wanted["selection"]
        )
        at = None if at is None else checked_index(tensor.shape, at)
        traces = {
            name: locality.trace(
                place(tensor.shape, each, overlap=True), access, at, **vars(memory)
            )
            for name, each in layouts.items()
        }
        played = Played(tensor.shape, access, traces)
        _check(played.first.element.size, MOST_READS, "reads")

        op, function = played.nearest_op()
        same = changed in (*SIZES, "selection") and access.size is not None
        measured = self.measured if same else None
        if wanted["measure"] and measured is None:
            measured = _measure(function, tensor, played, layouts)
        data = played.data() | {
            "access": access.name,
            "accesses": list(accesses),
            "op": f"The real shader for {op}, on {tensor.device.renderer}",
            "measured": measured and {name: each._asdict() for name, each in measured.items()},
        }
        traits = asdict(memory) | {
            "tensor": tensor,
            "layouts": layouts,
            "access": access.name,
            "selection": at,
            "measure": wanted["measure"],
            "counts": locality.Table({name: each.counts for name, each in traces.items()}),
            "measured": measured,
            "_accesses": accesses,
        }
        return Shown(played, tensor.shape, traits, data)

    @traitlets.validate("view")
    def _check_view(self, proposal: traitlets.Bunch) -> str:
        if not isinstance(proposal.value, str) or proposal.value not in VIEWS:
            raise GlabValueError(f"view is one of {', '.join(VIEWS)}, not {proposal.value!r}")
        return proposal.value

    @traitlets.validate("step")
    def _check_step(self, proposal: traitlets.Bunch) -> int | None:
        step = proposal.value
        if step is not None and not (isinstance(step, Integral) and int(step) >= 0):
            raise GlabValueError(f"step is a count of reads, or None for all; not {step!r}")
        return None if step is None else int(step)


def _check(count: int, most: int, noun: str) -> None:
    if not 1 <= count <= most:
        raise GlabValueError(
            f"the player shows 1 to {most:,} {noun}, and this makes {count:,}; "
            "glab.locality.compare counts more, without the picture"
        )


def _measure(
    function: Callable[..., Tensor], tensor: Tensor, played: Played, layouts: dict[str, Layout]
) -> locality.Table[locality.Measured]:
    """A layout that overlaps holds no tensor, and so has no shader."""
    stored = {k: v for k, v in layouts.items() if not played.traces[k].placement.overlaps}
    values = tensor if tensor.dtype.kind == "f" else tensor.astype("float32")
    return locality.measure(function, values, stored) if stored else locality.Table()
