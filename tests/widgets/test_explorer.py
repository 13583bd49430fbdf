"""The kernel's half of the explorer, with this file in the part of the browser."""

from concurrent.futures import ThreadPoolExecutor

import ipywidgets
import numpy as np
import pytest

import glab
from glab.errors import GlabError

NINE = np.arange(9, dtype=np.float32).reshape(3, 3)


@pytest.fixture
def explorer():
    return glab.show(NINE, "packed", selection=(2, 1))


def ask(explorer, name, **request):
    """The reply and the buffers that the browser would get."""
    sent = []
    explorer.send = lambda content, buffers: sent.append((content["reply"], buffers))
    explorer._handle_custom_msg({"id": "1", "name": name, "request": request}, [])
    return sent[0]


def overview(explorer, sheet):
    patch = explorer.get_state("_data")["_data"]["sheets"][sheet]["overview"]
    return np.frombuffer(patch["values"], patch["type"]).reshape(len(patch["rows"]), -1)


def test_the_browser_is_sent_the_texels_with_their_padding(explorer):
    assert overview(explorer, "tensor").tolist() == NINE.tolist()
    assert overview(explorer, "texture").tolist() == [
        [0, 1, 2, 0],
        [3, 4, 5, 0],
        [6, 7, 8, 0],
        [0, 0, 0, 0],
    ]


def test_a_large_tensor_is_sent_as_an_overview_and_windows():
    array = np.arange(1 << 20, dtype=np.int32).reshape(1024, 1024)
    explorer = glab.show(array)
    assert overview(explorer, "tensor").tolist() == array[::4, ::4].tolist()
    patch, (data,) = ask(explorer, "window", revision=0, sheet="tensor", cols=[5, 6], rows=[3072])
    assert np.frombuffer(data, patch["type"]).tolist() == array[3, 5:7].tolist()


def test_a_question_about_an_earlier_layout_gets_no_values(explorer):
    explorer.texel_layout = "dense"
    assert ask(explorer, "window", revision=0, sheet="texture", cols=[0], rows=[0]) == (None, [])
    assert explorer._error == ""


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"sheet": ["x"]}, "no sheet"),
        ({"cols": [9]}, "offsets in 0..8"),
        ({"cols": [-1]}, "offsets in 0..8"),
        ({"rows": [0.5]}, "offsets in 0..8"),
        ({"rows": None}, "offsets in 0..8"),
        ({"cols": [0] * 2000, "rows": [0] * 2000}, "past the limit"),
    ],
)
def test_a_faulty_window_is_refused(explorer, fault, message):
    request = {"revision": 0, "sheet": "tensor", "cols": [0], "rows": [0]} | fault
    assert ask(explorer, "window", **request) == (None, [])
    assert message in explorer._error


FAULTS = [
    ("selection", [3, 0], "outside shape"),
    ("selection", [1], "needs 2 indices"),
    ("selection", "ab", "integers"),
    ("lanes", "RX", "'X'"),
    ("lanes", 3, "string of letters"),
    ("color_by", "size", "value, position, lane"),
    ("texel_layout", "pakced", "unknown layout"),
    ("texel_layout", ["dense"], "a layout is"),
    ("texel_layout", "a -> x=a", "axes"),
]


@pytest.mark.parametrize(("name", "value", "message"), FAULTS)
def test_a_faulty_trait_raises_and_changes_nothing(explorer, name, value, message):
    before = explorer.get_state()
    with pytest.raises(GlabError, match=message):
        setattr(explorer, name, value)
    assert explorer.get_state() == before
    with pytest.raises(GlabError, match=message):
        glab.show(NINE, **{name.removeprefix("texel_"): value})


@pytest.mark.parametrize(("name", "value", "message"), [*FAULTS, ("_data", {}, "may not set")])
def test_a_faulty_change_from_the_browser_is_explained_and_undone(explorer, name, value, message):
    before, seen, resent = getattr(explorer, name), [], []
    explorer.observe(seen.append, name)
    explorer.send_state = lambda key: resent.append(key)
    explorer.set_state({name: value})
    assert message in explorer._error
    assert (getattr(explorer, name), seen, resent[-1]) == (before, [], [name])
    explorer.set_state({"lanes": "r"})
    assert (explorer.lanes, explorer._error) == ("R", "")


def test_the_wrong_number_of_names_is_refused():
    with pytest.raises(ValueError, match="needs 2 names"):
        glab.show(NINE, names=["row"])


def test_a_new_tensor_keeps_the_layout_and_a_selection_that_still_fits(explorer):
    explorer.tensor = NINE * 2
    assert (explorer.texel_layout, explorer.selection) == ("packed", (2, 1))
    assert overview(explorer, "texture")[2, 1] == 14
    explorer.tensor = [1, 2]
    assert explorer.selection is None


def test_layouts_of_ones_own_get_buttons(explorer):
    pattern = "h (w c) -> y=h x=w lane=c"
    for lanes in (2, 4):
        explorer.texel_layout = glab.Layout(pattern, c=lanes)
        assert explorer._data["placement"]["lanes"] == lanes
    names = [button["value"] for button in explorer._data["layouts"]]
    assert len(set(names)) == 6
    explorer.set_state({"texel_layout": names[4]})
    assert explorer._data["placement"]["lanes"] == 2


def test_a_layout_that_no_texture_can_hold_is_disabled_with_its_reason():
    explorer = glab.show(np.zeros((40_000, 2), np.uint8))
    (button,) = (button for button in explorer._data["layouts"] if button["disabled"])
    assert button["value"] == "dhwc4"
    assert "40000x1 texture" in button["hint"]


def test_a_tensor_from_a_users_context_outlives_it(new_context):
    with glab.Device(new_context()) as device:
        explorer = glab.show(glab.asarray(NINE, device=device, layout="packed"))
    assert explorer.texel_layout == "packed"
    explorer.texel_layout = "unpacked"
    assert overview(explorer, "texture").tolist() == NINE.tolist()


def test_two_explorers_can_share_a_selection(explorer):
    other = glab.show(NINE, "dense")
    ipywidgets.link((explorer, "selection"), (other, "selection"))
    other.set_state({"selection": [0, 2]})
    assert explorer.selection == (0, 2)


def test_changes_from_several_threads_leave_one_consistent_readback(explorer):
    def change(turn):
        if turn % 2:
            explorer.set_state({"texel_layout": ("unpacked", "packed", "dense")[turn % 3]})
        else:
            explorer.tensor = NINE + turn

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(change, range(40)))
    expected = glab.show(explorer.tensor, explorer.texel_layout)
    assert explorer._data["layout"] == explorer.texel_layout
    assert overview(explorer, "texture").tolist() == overview(expected, "texture").tolist()


def test_viewers_without_widgets_get_a_png(explorer):
    bundle, _ = explorer._repr_mimebundle_()
    assert bundle["image/png"].startswith(b"\x89PNG")
    assert "application/vnd.jupyter.widget-view+json" in bundle
