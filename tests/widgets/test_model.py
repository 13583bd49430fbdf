import json
import math

import numpy as np
import pytest

import glab
from glab.errors import GlabTypeError, GlabValueError, LayoutError
from glab.widgets import ModelExplorer
from tests.models.flatbuffer import noise, small_network
from tests.models.references import litert

X = noise(1, 6, 6, 3).astype(np.float16).astype(np.float32)  # the same on either device


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return small_network(tmp_path_factory.mktemp("explorer") / "small.tflite")


@pytest.fixture
def explorer(path):
    return ModelExplorer(glab.load_model(path), X)


def test_the_table_has_the_network_and_accounts_for_every_pass(explorer, path):
    rows = {row["layer"]: row for row in explorer.table}
    assert list(rows) == ["first", "relu", "second", "sum", "mean", "scores"]
    assert (rows["first"]["reads"], rows["sum"]["reads"]) == (("picture",), ("relu", "second"))
    assert [row["weights"] for row in rows.values()] == [140, 0, 230, 0, 0, 10]
    assert rows["mean"]["shape"] == (1, 5)
    program = glab.load_model(path).program(X)
    assert sum(row["passes"] for row in rows.values()) == len(program.passes)
    written = sum(program.slots[each.writes].nbytes for each in program.passes)
    assert sum(row["bytes"] for row in rows.values()) == written
    assert rows["first"]["time"] > 0
    assert rows["first"]["padding"] == 3 / 8
    assert all(row["passes"] or rows[row["fused_into"]]["passes"] for row in rows.values())


def test_the_errors_are_those_of_a_device_with_half_floats(explorer, path):
    exact = litert(path, X)["scores"]
    with glab.Device(float_bits=16) as phone:
        half = glab.load_model(path, phone)(X).numpy()
        on_phone = ModelExplorer(glab.load_model(path, phone), X).table
    *_, last = explorer.table
    assert last["total_error"] == pytest.approx(np.abs(half - exact).max() / np.ptp(exact), 0.02)
    assert on_phone[-1]["own_error"] == pytest.approx(last["own_error"], 0.02)
    explorer.layer = "relu"
    values, relu = explorer.tensor.numpy(), explorer.table[1]
    rounding = np.abs(values.astype(np.float16) - values).max() / np.ptp(values)
    assert relu["own_error"] == pytest.approx(rounding)
    assert explorer.first_overflow is None


def test_it_points_to_the_first_overflow(tmp_path):
    model = glab.load_model(small_network(tmp_path / "m.tflite", gain=30_000))
    explorer = ModelExplorer(model, X, sort_by="total_error", descending=True)
    assert explorer.first_overflow == "second"
    assert [math.isinf(row["total_error"]) for row in explorer.table] == [False] * 2 + [True] * 4
    assert "first overflow" in [text.get_text() for text in explorer.figure().axes[1].legend_.texts]
    json.dumps(explorer._table, allow_nan=False)


def test_a_layer_opens_with_its_activations_or_weights(explorer):
    assert explorer.tensor is None
    explorer.layer, explorer.part, explorer.selection = "second", "weights", (2, 1, 0, 4)
    np.testing.assert_array_equal(explorer.tensor, noise(5, 3, 3, 5).transpose(1, 2, 3, 0))
    assert explorer.figure().axes
    explorer.layer = "mean"
    assert (explorer.part, explorer.tensor.shape, explorer.selection) == (
        "activations",
        (1, 5),
        None,
    )
    for trait, cause in [("layer", "no layer"), ("part", "parts are")]:
        with pytest.raises(GlabValueError, match=cause):
            setattr(explorer, trait, "weights")
    assert explorer.layer == "mean"


def test_only_a_model_is_taken():
    with pytest.raises(GlabTypeError, match="load_model"):
        ModelExplorer(glab.nn.relu, X)


def test_a_layout_of_ones_own_lasts_through_other_changes(explorer):
    explorer.layer = "first"
    explorer.texel_layout = glab.Layout("... (w c) -> y=... x=w lane=c", c=2)
    explorer.part = "weights"
    explorer.layer = None
    explorer.layer = "second"
    assert explorer._data["readback"]["placement"]["lanes"] == 2


def test_a_refused_layout_does_not_keep_its_name(explorer):
    explorer.layer = "first"
    pattern = "... (w c) -> y=... x=(w c)"
    with pytest.raises(LayoutError, match="limits"):
        explorer.texel_layout = glab.Layout(pattern, c=100_000)
    explorer.texel_layout = glab.Layout(pattern, c=2)
    assert explorer.texel_layout == pattern
