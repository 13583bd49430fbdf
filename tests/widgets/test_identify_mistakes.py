"""Mistakes are made here in plain NumPy. `identify` must name them, and its code must undo them."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import glab
from glab.errors import FileError
from tests.widgets.test_identify import evaluated, packed, undone

RGBA = np.random.default_rng(0).uniform(0.1, 1, (6, 7, 4)).astype(np.float32)
RGB = RGBA[..., :3]
BYTES = (RGB * 255).round().astype(np.uint8)


def on_colours(change):
    return lambda x: np.concatenate([change(x[..., :3], x[..., 3:]), x[..., 3:]], axis=-1)


def padded(x):
    """As bytes are laid out: a flat list, with five more values after each row."""
    rows = x.reshape(-1, x.shape[-1]) if x.shape[0] <= 4 else x.reshape(len(x), -1)
    return np.pad(rows, ((0, 0), (0, 5))).ravel()


# By the words that name them, in the order in which they are made.
ALPHA = {"premultiplied alpha": on_colours(lambda c, alpha: c * alpha)}
CURVES = {
    "sRGB for linear": on_colours(lambda c, _: 1.055 * c ** (1 / 2.4) - 0.055),
    "linear for sRGB": on_colours(
        lambda c, _: np.where(c <= 0.04045, c / 12.92, ((c + 0.055) / 1.055) ** 2.4)
    ),
}
ORIENTATIONS = {
    "mirrored left to right": np.fliplr,
    "flipped": np.flipud,
    "turned 180°": lambda x: np.rot90(x, 2),
    "turned 90° anticlockwise": np.rot90,
    "turned 90° clockwise": lambda x: np.rot90(x, -1),
    "transposed": lambda x: x.swapaxes(0, 1),
}
KINDS = [
    ALPHA,
    CURVES,
    {"0..255 for 0..1": lambda x: x * 255},
    {"channels BGRA": lambda x: x[..., [2, 1, 0, 3]]},
    ORIENTATIONS,
    {"planar": lambda x: x.transpose(2, 0, 1)},
    {"rows padded": padded},
    {"half precision": lambda x: x.astype(np.float16)},
]
MISTAKES = {name: make for kind in KINDS for name, make in kind.items()}
PAIRS = [pair for a, b in itertools.combinations(KINDS, 2) for pair in itertools.product(a, b)]


def check(dump, expected, names, tolerance=2e-3):
    found = glab.identify(dump, expected)
    assert found.fits, found.verdict
    assert len(found.best.departures) == len(names), found.verdict
    assert all(name in str(found.best) for name in names), found.verdict
    for result in (undone(found.best, dump), found.best.decode()):
        assert result.shape == expected.shape
        np.testing.assert_allclose(result, expected, atol=tolerance)
    return found


@pytest.mark.parametrize("names", [*zip(MISTAKES), *PAIRS], ids=" + ".join)
def test_one_mistake_or_two_are_named_and_undone(names):
    dump = RGBA
    for name in names:
        dump = MISTAKES[name](dump)
    assert "Several" not in check(dump, RGBA, names).verdict


@settings(max_examples=6, deadline=None, derandomize=True)
@given(
    st.sampled_from([(5, 5), (9, 6), (5, 5, 3), (4, 6, 3), (8, 5, 4), (5, 7, 6)]),
    st.lists(st.sampled_from(list(ORIENTATIONS)), min_size=1, max_size=2),
    st.sampled_from(["packed", "dense", "dhwc4", "tflite-2d", "Morton"]),
    st.booleans(),
)
def test_a_picture_is_turned_back_from_any_layout(shape, names, layout, is_flat):
    expected = stored = np.random.default_rng(1).random(shape)
    for name in names:
        stored = ORIENTATIONS[name](stored)
    dump = packed(stored, layout).ravel() if is_flat else packed(stored, layout)
    found = glab.identify(dump, expected)
    assert found.fits
    np.testing.assert_array_equal(found.best.decode(), expected)
    for each in found.explanations:  # the code of a wrong one runs too
        np.testing.assert_allclose(undone(each, dump), each.decode(), rtol=1e-6)


def test_a_mirrored_picture_is_called_mirrored_and_nothing_else():
    assert glab.identify(RGB[:, ::-1], RGB).verdict == (
        "The dump is row-major, mirrored left to right: all 126 values match. "
        "The expected array's axes are (height, width, channels)."
    )


SCANLINES = np.pad(BYTES.reshape(6, 21), ((0, 0), (0, 11)))
BGRX = np.dstack([BYTES[..., ::-1], np.full((6, 7), 255, "u1")])
WEIGHTS = np.random.default_rng(3).normal(size=(3, 3, 8, 6))
PLANES = np.random.default_rng(3).normal(size=(2, 8, 6, 5))
CASES = {
    "a fourth lane": (BGRX, BYTES, ["channels BGR"]),
    "a fourth lane and a pitch": (
        np.pad(BGRX[:, ::-1], ((0, 0), (0, 9), (0, 0))).tobytes(),
        BYTES,
        ["mirrored", "channels BGR", "rows padded"],
    ),
    "a word for each pixel": (BGRX.view("u4")[..., 0], BYTES, ["channels BGR"]),
    "doubles": (RGB[::-1].astype(float).tobytes(), RGB, ["flipped"]),
    "HWIO as OIHW": (WEIGHTS.transpose(3, 2, 0, 1), WEIGHTS, ["transposed to (3, 2, 0, 1)"]),
    "Fortran order": (WEIGHTS.ravel("F"), WEIGHTS, ["transposed to (3, 2, 1, 0)"]),
    "eight channels": (PLANES.transpose(0, 2, 3, 1), PLANES, ["interleaved"]),
    "planar": (RGB.transpose(2, 0, 1), RGB, ["planar"]),
    "interleaved": (RGB, RGB.transpose(2, 0, 1), ["interleaved"]),
    "transposed": (RGB.swapaxes(0, 1), RGB, ["transposed"]),
    "a batch": (RGBA[None, :, ::-1, :3], RGB[None], ["mirrored"]),
    "wider": (np.pad(RGB, ((0, 0), (0, 3), (0, 0))), RGB, ["rows padded"]),
    "a pitch": (SCANLINES, BYTES, ["rows padded"]),
    "a short last row": (SCANLINES.tobytes()[:-11], BYTES, ["rows padded"]),
    "0..1": (BYTES / np.float32(255), BYTES, ["0..1 for 0..255"]),
    "cut to bytes": ((RGB * 255).astype("u1"), RGB, ["0..255 for 0..1", "whole numbers"]),
    "halves, scaled": (RGB.astype("f2").astype("f4") * 255, RGB, ["half", "0..255"]),
    "as a network takes it": (
        BYTES[..., ::-1].transpose(2, 0, 1) / 255,
        BYTES,
        ["planar", "channels BGR", "0..1"],
    ),
    "a cycle of channels": (RGB[..., [1, 2, 0]].transpose(2, 0, 1), RGB, ["planar", "BRG"]),
    "straight": (RGBA, ALPHA["premultiplied alpha"](RGBA), ["straight alpha"]),
    "a vector": (RGB[0, ::-1, 0], RGB[0, :, 0], ["reversed"]),
    "a scalar": (np.float32(3), np.array(3.0), []),
}


@pytest.mark.parametrize("case", CASES)
def test_dumps_as_people_make_them(case):
    assert check(*CASES[case], tolerance=4e-3).best.name == "row-major"


def test_bytes_may_be_rounded_after_each_mistake():
    def in_bytes(make, x):
        return (make(x / 255) * 255).round().astype("u1")

    picture = (RGBA * 255).round().astype("u1")
    once = in_bytes(ALPHA["premultiplied alpha"], picture)
    twice = in_bytes(CURVES["sRGB for linear"], once)
    found = check(twice, picture, ["premultiplied", "sRGB for linear", "whole"], tolerance=9)
    assert "rounded to bytes, and then encoded" in found.verdict
    check(once.astype("f2"), picture, ["premultiplied", "whole"], tolerance=5)


def test_every_assumption_is_stated():
    assert "pitch is 32 values (32 bytes), of which 21" in glab.identify(SCANLINES, BYTES).verdict
    assert "reshaped to (6, 7, 3)" in glab.identify(RGB.reshape(7, 6, 3), RGB).verdict
    found = glab.identify(packed(RGB, "packed").tobytes(), RGB)
    assert "read as float32. It is reshaped to (layers, height, width, lanes)" in found.verdict
    assert "# packed. Its bytes are read as float32." in found.code


@pytest.mark.parametrize(
    "black",
    [np.tile(np.uint8([0, 0, 0, 255]), (6, 7, 1)), np.tile(np.float32([0, 0, 0, 1]), (6, 7, 1))],
)
def test_opaque_black_is_named(black):
    for dump, expected in ((black, RGBA), (black.tobytes(), BYTES)):
        found = glab.identify(dump, expected)
        assert not found.fits
        assert "all opaque black" in found.verdict
    assert glab.identify(black, black).fits


def test_a_symmetric_picture_fits_several_and_the_simplest_is_first():
    picture = RGB + RGB[:, ::-1]
    found = glab.identify(picture, picture)
    assert str(found.best) == "row-major"
    assert "cannot be told from: row-major, mirrored left to right." in found.verdict


def test_a_few_translucent_pixels_show_that_alpha_is_premultiplied():
    picture = np.random.default_rng(2).random((150, 160, 4))
    picture[..., 3] = 1
    picture[77, 5:7, 3] = 0.5
    check(ALPHA["premultiplied alpha"](picture)[:, ::-1], picture, ["premultiplied", "mirrored"])


def test_a_blank_lane_beside_data_is_no_sign_that_values_were_lost():
    other = np.random.default_rng(4).random(RGB.shape)
    found = glab.identify(np.stack([other, 0 * other], axis=-1).ravel(), RGB)
    assert found.verdict.startswith("No explanation fits. Even the closest")
    found = glab.identify(np.stack([RGB, 0 * RGB], axis=-1).ravel(), RGB)
    assert all(each.decode().any() for each in found.explanations)


def test_a_dump_without_alpha_gets_advice_that_works():
    assert "pass expected[..., :3]" in glab.identify(RGB, RGBA).verdict
    assert glab.identify(RGB, RGBA[..., :3]).fits


def test_blank_lanes_do_not_outrank_a_near_miss():
    dump = np.pad(RGB[..., :1] * 1e-5, ((0, 0), (0, 0), (0, 3)))
    dump[2, 3, 0] = 9
    found = glab.identify(dump, RGB[..., 0] * 1e-5)
    assert found.differences.tolist() == [[2, 3]]


@pytest.mark.parametrize("name", ["dump.raw", "dump.BIN"])
def test_a_raw_file_has_one_explanation_against_a_png(name, tmp_path):
    pixels = np.random.default_rng(0).integers(256, size=(7, 9, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(png := tmp_path / "expected.png")
    rows = np.pad(pixels[::-1, :, ::-1].reshape(7, -1), ((0, 0), (0, 1)))
    rows.tofile(path := tmp_path / name)
    found = glab.identify(str(path), png)
    assert [each.mismatches for each in found.explanations].count(0) == 1
    np.testing.assert_allclose(undone(found.best, str(path)), pixels / 255)
    with pytest.raises(FileError, match=r"raw bytes, pass .*read_bytes"):
        glab.identify(path.rename(tmp_path / "dump.pixels"), png)


def test_the_code_takes_what_identify_was_given(tmp_path):
    np.save(path := tmp_path / "dump.npy", RGB[::-1])
    tensor = glab.asarray(RGB[:, ::-1], layout="packed")
    for dump in (path, tensor, tensor.to_texture("dhwc4")):
        np.testing.assert_array_equal(undone(glab.identify(dump, RGB).best, dump), RGB)
    own = glab.Layout.from_functions(lambda r, c: (c ^ r, r), name="mine\nraise SystemExit")
    dump = packed(RGB[:4, :4, 0], own)
    best = glab.identify(dump, RGB[:4, :4, 0], [own]).best
    np.testing.assert_array_equal(undone(best, dump, own), RGB[:4, :4, 0])


@pytest.mark.parametrize(
    "dump",
    [
        np.rot90(RGB)[..., [1, 2, 0]].transpose(2, 0, 1)[..., None],
        RGB.transpose(0, 2, 1)[..., None],
        RGBA[None, :, ::-1, [3, 0, 1, 2]],
    ],
)
def test_the_browser_is_told_of_every_move(dump):
    told = glab.identify(dump.squeeze(), RGB)._data["placement"]
    for index in np.ndindex(RGB.shape):
        names = dict(zip(told["axes"], index, strict=True))
        for step in told["forward"]:
            names[step["name"]] = evaluated(step["expr"], names)
        at = {name: names[name] for name in ("layer", "y", "x", "lane")}
        assert dump[tuple(at.values())] == RGB[index]
        for step in told["backward"]:
            at[step["name"]] = evaluated(step["expr"], at)
        assert tuple(at[axis] for axis in told["axes"]) == index
