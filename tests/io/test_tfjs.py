import base64
import copy
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glab

MODEL = Path(__file__).parents[1] / "data" / "tfjs_model"
EXPECTED = json.loads((MODEL / "expected.json").read_text())
MANIFEST = json.loads((MODEL / "manifest.json").read_text())


def array(record):
    return np.array(record["values"], record["dtype"]).reshape(record["shape"])


def check(weights, expected):
    assert list(weights) == list(expected)
    for name, record in expected.items():
        np.testing.assert_array_equal(weights[name].numpy(), array(record), strict=True)


def places(node, trail=()):
    """The path to every value in a JSON document."""
    yield trail
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield from places(node[key], (*trail, key))


def edited(folder, place, value):
    """The manifest, saved in `folder` with one value replaced, or removed if it is `...`."""
    parent = root = [copy.deepcopy(MANIFEST)]
    *steps, last = (0, *place)
    for step in steps:
        parent = parent[step]
    if value is ...:
        del parent[last]
    else:
        parent[last] = value
    (folder / "edited.json").write_text(json.dumps(root[0]) if root else "")
    return folder / "edited.json"


@pytest.fixture
def folder(tmp_path):
    return Path(shutil.copytree(MODEL, tmp_path / "modèle"))


def test_a_model_saved_by_tfjs_predicts_as_it_did_there():
    weights = glab.load_tfjs_weights(MODEL / "model.json")
    check(weights, EXPECTED["model"]["weights"])
    check(glab.load_tfjs_weights(str(MODEL)), EXPECTED["model"]["weights"])
    x = glab.nn.conv2d(array(EXPECTED["model"]["input"]), weights["conv/kernel"])
    x = glab.reshape(glab.maximum(x + weights["conv/bias"], 0), (1, -1))
    y = x @ weights["dense/kernel"] + weights["dense/bias"]
    np.testing.assert_allclose(y.numpy(), array(EXPECTED["model"]["output"]), atol=1e-6)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_groups_split_shards_and_quantisation_decode_as_in_tfjs(folder, encoding):
    (folder / "manifest.json").write_text(json.dumps(MANIFEST), encoding)
    check(glab.load_tfjs_weights(folder / "manifest.json"), EXPECTED["manifest"])


def test_bytes_after_the_last_weight_are_ignored(folder):
    for name in ("group1-shard1of1.bin", "group2-shard2of2.bin"):
        (folder / name).write_bytes((folder / name).read_bytes() + b"\r\n\0")
    check(glab.load_tfjs_weights(folder / "manifest.json"), EXPECTED["manifest"])


def test_weights_inside_the_model_file(folder):
    model = json.loads((folder / "model.json").read_text())
    model["weightSpecs"] = model.pop("weightsManifest")[0]["weights"]
    for encode in (base64.b64encode, base64.encodebytes):
        model["weightData"] = encode((folder / "weights.bin").read_bytes()).decode()
        (folder / "model.json").write_text(json.dumps(model))
        check(glab.load_tfjs_weights(folder), EXPECTED["model"]["weights"])


def test_strings_come_as_an_array_and_what_follows_them_is_in_place(tmp_path):
    specs = [{"name": "labels", "shape": [2], "dtype": "string"}]
    specs += [{"name": "bias", "shape": [], "dtype": "float32"}]
    (tmp_path / "model.json").write_text(json.dumps([{"paths": ["w"], "weights": specs}]))
    content = b"\5\0\0\0caf\xc3\xa9\0\0\0\0" + np.float32(2.5).tobytes()
    (tmp_path / "w").write_bytes(content)
    weights = glab.load_tfjs_weights(tmp_path)
    assert (weights["labels"].tolist(), weights["bias"].item()) == (["café", ""], 2.5)
    (tmp_path / "w").write_bytes(content[:-1])
    with pytest.raises(glab.GlabError, match=r"'bias'.*truncated"):
        glab.load_tfjs_weights(tmp_path)


def test_a_size_written_with_a_point(folder):
    path = edited(folder, (0, "weights", 0, "shape"), [3.0])
    check(glab.load_tfjs_weights(path), EXPECTED["manifest"])


@pytest.mark.parametrize("name", ["sub/a.bin", "sub\\a.bin", "./sub/../sub/a.bin"])
def test_shards_in_a_subfolder(folder, name):
    (folder / "sub").mkdir()
    (folder / "group1-shard1of1.bin").rename(folder / "sub" / "a.bin")
    check(glab.load_tfjs_weights(edited(folder, (0, "paths", 0), name)), EXPECTED["manifest"])


def test_a_shard_that_leaves_the_folder_is_refused(folder):
    outside = shutil.copy(folder / "group1-shard1of1.bin", folder.parent / "outside.bin")
    (folder / "link.bin").symlink_to(outside)
    names = ["../outside.bin", "..\\outside.bin", "link.bin", "C:\\a.bin", "file:///a.bin"]
    for name in (*names, str(outside)):
        with pytest.raises(ValueError, match="leaves the model's folder"):
            glab.load_tfjs_weights(edited(folder, (0, "paths", 0), name))


@pytest.mark.parametrize(
    ("place", "value", "error", "words"),
    [
        ((1, "paths", 1), "gone.bin", FileNotFoundError, "gone.bin.*no such file"),
        (
            (1, "paths", 1),
            "group1-shard1of1.bin",
            ValueError,
            "truncated.*30 bytes.*1of1.bin has 7",
        ),
        ((1, "paths", 0), "weights.bin", ValueError, "too long.*weights.bin has 332"),
        ((1, "weights", 0, "shape"), [10**6, 10**6], MemoryError, "'bytes'.*limit"),
        ((1, "weights", 0, "shape"), [10**8], ValueError, "truncated"),
        ((1, "weights", 0, "shape"), [-5, -1], ValueError, "shape"),
        ((1, "weights", 0, "name"), "mask", ValueError, "2 weights are named 'mask'"),
        ((1, "weights", 0, "dtype"), "complex64", TypeError, "'bytes'.*'complex64'"),
        ((), {"weightSpecs": [], "weightData": "a*b="}, ValueError, "not base64"),
        ((1, "weights", 0, "quantization", "scale"), ..., ValueError, "'scale'"),
        ((1, "weights", 0, "quantization", "dtype"), "int4", ValueError, "'int4'"),
        ((1, "weights", 3, "quantization", "scale"), 1e9, OverflowError, "'counts'"),
        ((), {"modelTopology": {}}, ValueError, "weightsManifest"),
        ((), ..., ValueError, "not JSON"),
    ],
)
def test_errors_name_the_file_and_the_cause(folder, place, value, error, words):
    with pytest.raises(error, match=f"edited.json: .*{words}") as caught:
        glab.load_tfjs_weights(edited(folder, place, value))
    assert isinstance(caught.value, glab.GlabError)


WORDS = ["float32", "int32", "bool", "uint8", "uint16", "float16", "weights.bin", "..", ""]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.sampled_from(WORDS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=4,
)


@pytest.mark.filterwarnings("ignore:values beyond")
@settings(max_examples=400)
@given(place=st.sampled_from(list(places(MANIFEST))), value=st.just(...) | JSON)
def test_any_edit_gives_tensors_or_an_error_that_glab_foresaw(folder, place, value):
    try:
        weights = glab.load_tfjs_weights(edited(folder, place, value))
    except glab.GlabError as error:
        weights = error
    if isinstance(weights, glab.GlabError):
        assert isinstance(weights.__cause__, OSError | None)
    else:
        assert all(isinstance(tensor, glab.Tensor) for tensor in weights.values())


@given(content=st.binary() | st.sampled_from([b"[" * 10**5, b"[" + b"9" * 10**4 + b"]"]))
def test_bytes_that_are_no_manifest(folder, content):
    (folder / "model.json").write_bytes(content)
    with pytest.raises(glab.GlabError, match=r"model\.json"):
        glab.load_tfjs_weights(folder)
