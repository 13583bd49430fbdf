import numpy as np
import pytest

import glab
from glab.layout import NAMED
from glab.plot.explorer import readback_panels
from glab.widgets import CoordinateMap, LayoutComparison, LayoutEditor, LocalityPlayer, PixelHistory

VALUES = np.arange(64, dtype=np.float32).reshape(4, 4, 4)
MORTON = [0, 1, 4, 5, 2, 3, 6, 7, 8, 9, 12, 13, 10, 11, 14, 15]
VAST = "c h w -> layer=c y=h x=w, h=9000, w=9000"
ROW, COL = np.indices((4, 4))


@pytest.mark.parametrize(
    ("example", "texels"),
    [
        ("width-packed", VALUES[:, :, None, :]),
        ("height-packed", VALUES.transpose(0, 2, 1)[:, None]),
        ("channel-packed", VALUES.transpose(1, 2, 0)[None]),
        ("Morton", VALUES.reshape(4, 16)[:, MORTON].reshape(4, 4, 4, 1)),
        ("XOR swizzle", VALUES[:, ROW, COL ^ ROW, None]),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_an_example_holds_what_numpy_says_and_works_in_ops_and_widgets(example, texels):
    layout = LayoutEditor(VALUES, example).texel_layout
    tensor = glab.asarray(VALUES, layout=layout)
    assert tensor.texels().tolist() == texels.tolist()
    assert (tensor @ tensor).tolist() == (VALUES @ VALUES).tolist()
    at = CoordinateMap(tensor, selection=(1, 2, 3)).location
    assert texels[at.layer, at.y, at.x, at.lane] == VALUES[1, 2, 3]
    assert LayoutComparison(VALUES, [layout], access="element").touched == {str(layout): 1}
    assert (
        PixelHistory(lambda x: -x, tensor)._shown.subject[0].readback.texels.shape == texels.shape
    )
    assert glab.identify(texels, VALUES, [layout]).best.layout == layout
    assert LayoutEditor((2, 3, 5, 6), example).problem is None


@pytest.mark.parametrize(
    ("text", "marked", "problem"),
    [
        ("c h w -> y=h x=w", "c", "is lost"),
        ("c h w -> layer=c y=h x=(w h)", "h", "repeated"),
        ("c h (w i) -> layer=c y=h x=w lane=i, i=5", "i", "5 lanes"),
        ("c h w -> layer=c y=h lane=w", "lane=w", "6 lanes"),
        ("c h (w i) -> layer=c y=h x=w lane=i, i=four", "i=four", "such as c=4"),
        ("c h (w i) -> layer=c y=h x=w lane=i, i=4, i=2", "i=2", "sized twice"),
        ("c h w -> layer=c y=h x=w, k=2", "k=2", "not in the pattern"),
        ("h w -> y=h x=w", "h w -> y=h x=w", "2 axes"),
        (VAST, VAST, "lanes of padding"),
        ("", "", "expected '->'"),
    ],
)
def test_a_mistake_is_marked_and_the_last_layout_stays(text, marked, problem):
    editor = LayoutEditor((3, 4, 6), "packed")
    editor.set_state({"pattern": text})
    assert (editor.pattern, editor.texel_layout, editor._error) == (text, "packed", "")
    assert problem in editor.problem
    assert text[slice(*editor._data["span"])] == marked
    assert problem in editor.figure().texts[-1].get_text()


def test_index_functions_are_checked_by_round_trip():
    editor = LayoutEditor((4, 4))
    editor.pattern = glab.Layout.from_functions(lambda r, c: (c ^ r, r), lambda x, y: (y, x))
    assert "round trip fails" in editor.problem
    editor.pattern = glab.Layout.from_functions(lambda r, c: (r, c), lambda x, y: (x, y))
    assert editor.problem is None
    assert glab.place((4, 4), editor.texel_layout).locate((1, 2))[:2] == (1, 2)


def test_strides_bring_their_own_shape_and_give_it_back():
    editor = LayoutEditor((3, 4, 6))
    editor.pattern = "((2,3),4):((12,1),3)"
    assert (editor.problem, editor.tensor.shape) == (None, (6, 4))
    assert editor._data["code"].endswith(
        "layout = glab.Layout.from_strides('((2,3),4):((12,1),3)')"
    )
    editor.pattern = "((2,3),4):((12,1),"
    assert (editor._data["span"], editor.tensor.shape) == ((18, 18), (6, 4))
    editor.pattern = "(9999,9999):(0,0)"
    assert "up to 16 axes" in editor.problem
    editor.pattern = "tflite-2d"
    assert (editor.texel_layout, editor.tensor.shape) == ("tflite-2d", (3, 4, 6))
    assert "for shape (2, 2)" in LayoutEditor(VALUES, "(2,2):(1,2)").problem
    assert LayoutEditor(VALUES, "strides").problem is None


def test_an_overlap_is_shown_by_every_widget():
    values = np.arange(12.0).reshape(4, 3)
    for kind in (LayoutEditor, glab.show, CoordinateMap):
        widget = kind(values, "(4,3):(1,1)", selection=(1, 1))
        readback = widget._shown.subject
        assert readback.texels.ravel().tolist() == [0, 1, 2, 5, 8, 11]
        assert readback.sheets["tensor"].read(np.arange(12)).tolist() == values.ravel().tolist()
        lit = readback_panels(readback, (1, 1))[0].paint(np.arange(12)[None], values.reshape(1, 12))
        assert np.flatnonzero(lit[..., 3] == 255).tolist() == [2, 4, 6]
        assert widget.figure().axes
    assert LayoutComparison(values, ["(4,3):(0,1)"], access="column").touched == {"(4,3):(0,1)": 1}


@pytest.mark.parametrize("name", list(NAMED)[7:])
def test_every_name_works_in_the_widgets(name):
    assert LayoutEditor(VALUES, name).texel_layout == name
    assert list(LayoutComparison(VALUES, [name]).touched) == [name]
    assert list(LocalityPlayer(VALUES, [name]).counts) == [name]
    assert CoordinateMap(VALUES, name).texel_layout == name
    assert glab.identify(glab.asarray(VALUES, layout=name), VALUES, [name]).fits
    explorer = glab.show(VALUES, name)
    assert [each["value"] for each in explorer._data["layouts"]] == list(NAMED)[:4]
    assert explorer.texel_layout == name in [each["value"] for each in explorer._data["more"]]


@pytest.mark.parametrize("size", [" i=2", ", i=2", ",i = 2,"])
def test_a_size_is_taken_as_the_advice_words_it(size):
    editor = LayoutEditor((2, 6), text := "h (w i) -> y=h x=w lane=i")
    assert editor.problem.endswith("pass i=<size>")
    editor.pattern = text + size
    assert (editor.problem, editor.texel_layout) == (None, glab.Layout(text, i=2))
    assert editor.texel_layout.pattern == text
    assert glab.asarray(np.ones((2, 6)), layout=text + size).texels().shape == (1, 2, 3, 2)


@pytest.mark.parametrize(
    "text", ["packed", "Morton", "(4,4):(1,5)", "y (x in) -> y=y x=x lane=in, in=2, x=2"]
)
def test_the_code_runs_as_pasted(text):
    editor, notebook = LayoutEditor((4, 4), text), {}
    exec(editor._data["code"], notebook)
    assert (editor.problem, notebook["layout"]) == (None, editor.texel_layout)
