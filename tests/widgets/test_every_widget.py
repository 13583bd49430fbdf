"""What holds for all the widgets that take data."""

import numpy as np
import pytest
from PIL import Image

import glab
import glab.effects
from glab.effects.compiling import compile_effect
from glab.widgets import (
    ChannelPicker,
    CoordinateMap,
    LayoutComparison,
    LayoutEditor,
    LocalityPlayer,
    gallery,
)

PIXELS = np.arange(60, dtype=np.uint8).reshape(4, 5, 3)
KINDS = [glab.show, CoordinateMap, LayoutComparison, LayoutEditor, LocalityPlayer]


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_or_an_image_is_data(kind, tmp_path):
    Image.fromarray(PIXELS).save(photo := tmp_path / "photo.png")
    np.savez(tmp_path / "one.npz", PIXELS)
    np.savez(tmp_path / "two.npz", a=PIXELS, b=PIXELS)
    widget = kind(str(photo))
    np.testing.assert_allclose(widget.tensor, PIXELS / 255, rtol=1e-6)
    for widget.tensor in (tmp_path / "one.npz", Image.open(photo)):
        assert widget.tensor.tolist() == PIXELS.tolist()
    with pytest.raises(ValueError, match=r"\['a', 'b'\]; choose one"):
        kind(tmp_path / "two.npz")
    with pytest.raises(FileNotFoundError, match=r"lost\.jpg"):
        kind("lost.jpg")


def test_a_dump_is_identified_from_files(tmp_path):
    np.save(tmp_path / "dump.npy", glab.place(PIXELS.shape, "packed").pack(PIXELS))
    np.save(tmp_path / "expected.npy", PIXELS)
    assert glab.identify(tmp_path / "dump.npy", tmp_path / "expected.npy").best.layout == "packed"


@pytest.mark.parametrize("kind", [*KINDS, ChannelPicker])
def test_an_error_clears_after_a_good_change_from_either_side(kind):
    widget = kind(PIXELS)
    first, last = (0,) * len(widget.tensor.shape), (1,) * len(widget.tensor.shape)
    widget.set_state({"selection": [99]})
    assert widget._error
    widget.set_state({"selection": first})
    assert not widget._error
    widget.set_state({"selection": [99]})
    widget.selection = last
    assert not widget._error


@pytest.mark.parametrize("name", glab.effects.__all__)
def test_the_gallery_code_runs_as_pasted(name):
    notebook = {}
    exec(gallery._source(name), notebook)
    assert compile_effect(notebook[name], (32, 48)).program.passes
