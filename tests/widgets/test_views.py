"""What all the views promise: refusals that change nothing, twins, and large tensors."""

import gc
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

import glab
from glab.errors import GlabError
from glab.widgets import ChannelPicker, CoordinateMap, LayoutComparison, LayoutEditor, PixelHistory

VALUES = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
MAKERS = {
    "channels": lambda x=VALUES: ChannelPicker(x, "BR"),
    "comparison": lambda x=VALUES: LayoutComparison(x),
    "coordinates": lambda x=VALUES: CoordinateMap(x),
    "editor": lambda x=VALUES: LayoutEditor(x),
    "history": lambda x=VALUES: PixelHistory(lambda x: x * 2, x),
    "identify": lambda x=VALUES: glab.identify(glab.asarray(x, layout="packed"), x),
}
FAULTS = [
    *((kind, "selection", [9, 9], "shape") for kind in MAKERS),
    *((kind, "selection", {"a": 1}, "integers") for kind in MAKERS),
    ("channels", "channels", "", "empty"),
    ("channels", "channels", "RR", "repeated"),
    ("channels", "channels", ["R"], "string"),
    ("channels", "shape", [5, 5], "needs 25 values"),
    ("channels", "shape", [0, 2], "reads nothing"),
    ("channels", "shape", [1.5], "integers"),
    ("channels", "flip_y", None, "True or False"),
    ("channels", "value_range", [1, 1], "low < high"),
    ("channels", "value_range", [0, np.inf], "finite"),
    ("channels", "value_range", "ab", "low < high"),
    ("channels", "tensor", [1], "follows from"),
    ("comparison", "shape", [-1, 2], "negative"),
    ("comparison", "shape", [9999, 9999], "smaller shape"),
    ("comparison", "shape", None, "integers"),
    ("comparison", "max_texture_size", 0, "from 1 to"),
    ("comparison", "max_texture_size", "8", "from 1 to"),
    ("comparison", "access", ["row"], "one of element"),
    ("comparison", "layouts", [], "a list such as"),
    ("comparison", "layouts", ["pakced"], "unknown layout"),
    ("coordinates", "texel_layout", None, "a layout is"),
    ("editor", "pattern", 3, "text or a glab.Layout"),
    ("history", "stage", "pass 7", "one of"),
    ("history", "_picked", {"stage": "x", "index": [5, 0, 0]}, "outside shape"),
    ("history", "_picked", [], "names a stage"),
    ("identify", "choice", 99, "from 0 to"),
]


@pytest.mark.parametrize(("kind", "name", "value", "message"), FAULTS)
def test_a_faulty_value_changes_nothing_whichever_side_sets_it(kind, name, value, message):
    widget = MAKERS[kind]()
    before = widget.get_state()
    with pytest.raises(GlabError, match=message):
        setattr(widget, name, value)
    widget.set_state({name: value})
    assert (message if name in widget.editable else "may not set") in widget._error
    assert widget.get_state() == before | {"_error": widget._error}
    widget.close()


@pytest.mark.parametrize("kind", MAKERS)
def test_each_view_has_a_twin_for_viewers_without_widgets(kind):
    widget = MAKERS[kind](np.where(VALUES == 5, np.nan, VALUES))
    widget.selection = (1,) * len(widget._shown.shape)
    assert widget._repr_mimebundle_()[0]["image/png"].startswith(b"\x89PNG")
    assert sum(bool(axes.patches and axes.images) for axes in widget.figure().axes) >= 2  # rings


@pytest.mark.parametrize("kind", ["comparison", "coordinates", "editor", "history", "identify"])
@pytest.mark.parametrize("x", [np.float32(3), np.arange(5), np.eye(2, dtype=bool)], ids=repr)
def test_low_ranks_and_other_dtypes_are_drawn(kind, x):
    widget = MAKERS[kind](x)
    widget.selection = (0,) * x.ndim
    assert any(axes.images for axes in widget.figure().axes)


@pytest.mark.parametrize("kind", ["comparison", "coordinates", "editor"])
def test_a_tensor_may_become_empty(kind):
    widget = MAKERS[kind]()
    widget.tensor = np.zeros((2, 0, 3))
    assert widget.selection is None
    assert not widget.figure().axes


def test_a_weaker_device_is_shown_as_it_is():
    with glab.Device(float_bits=16, max_texture_size=4) as phone:
        vector = glab.asarray(np.arange(12.0), device=phone, layout="unpacked")
        for widget in (glab.show(vector), LayoutEditor(vector, "unpacked")):
            assert widget._data["captions"]["texture"] == "3×4 R texels"
            assert widget._data["captions"]["bytes"] == f"{vector.nbytes} B" == "24 B"
        comparison = LayoutComparison(vector, ["unpacked"])
        comparison.shape = (3, 3)
        assert comparison._data["layouts"][0]["readback"]["captions"]["bytes"] == "18 B"
        history = PixelHistory(lambda x: x * 1e4 - glab.max(x * 1e4), vector)
        assert (
            "-inf" in history._data["stages"][-1]["readback"]["special"]
        )  # the maximum overflowed


def test_an_explorer_keeps_one_copy_of_its_values():
    tensor = glab.asarray(np.ones((2047, 1023), np.float32))
    glab.show(VALUES, "packed")
    tracemalloc.start()
    explorer = glab.show(tensor, "packed")
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert tensor.nbytes < held < 1.4 * tensor.nbytes
    assert (explorer._data["palette"]["low"], explorer._data["palette"]["high"]) == (1, 1)


def test_a_page_that_cannot_be_written_is_named(tmp_path):
    with pytest.raises(GlabError, match=r"missing.*no such file or folder"):
        glab.show(VALUES).to_html(tmp_path / "missing" / "page.html")


def test_an_explorer_loads_neither_matplotlib_nor_pythreejs():
    script = "import glab, sys; glab.show([1]); print({'matplotlib', 'pythreejs'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
    assert all(getattr(glab.widgets, name).__name__ == name for name in glab.widgets.__all__)
