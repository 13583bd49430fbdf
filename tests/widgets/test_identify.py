import numpy as np
import pytest

import glab
from glab.errors import GlabError

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(2, 5, 7, 6)).astype(np.float32)


def undone(explanation, dump, *more):
    exec(explanation.code, names := {})
    return names["undo"](dump, *more)


def packed(x, layout, **limits):
    return glab.place(x.shape, layout, **limits).pack(x)


@pytest.mark.parametrize("layout", ["packed", "dense", "dhwc4"])
@pytest.mark.parametrize(
    ("channels", "flip_y", "precision"),
    [("RGBA", False, "full"), ("BGRA", True, "full"), ("GBAR", False, "half")],
)
def test_each_twist_is_named(layout, channels, flip_y, precision):
    plain = packed(X, layout).astype(np.float16 if precision == "half" else np.float32)
    dump = np.empty(plain.shape, np.float32)
    dump[..., ["RGBA".index(c) for c in channels]] = plain[:, :: -1 if flip_y else 1]
    found = glab.identify(dump, X)
    best = found.best
    assert (best.name, best.channels, best.flip_y, best.precision) == (
        layout,
        channels,
        flip_y,
        precision,
    )
    assert found.fits
    np.testing.assert_allclose(best.decode(), X, rtol=1e-3)


IMAGE = RANDOM.random((6, 5, 3))
OPAQUE = np.dstack([IMAGE, np.ones((6, 5))])
SPECIAL = np.array([[np.nan, np.inf, 1e6], [-np.inf, 1e-9, 0.1]], np.float32)
TRUNCATED = (X.view(np.uint32) & 0xFFFFE000).view(np.float32)
FORMS = {
    "flat": (packed(X, "dhwc4").ravel(), X, "dhwc4"),
    "stacked layers": (packed(X, "dhwc4").reshape(-1, 7, 4), X, "dhwc4"),
    "bytes": (packed(X, "packed").astype("f2").tobytes(), X, "packed, half precision"),
    "bits": (packed(X, "packed").astype("f2").view("u2"), X, "packed, half precision"),
    "truncated": (packed(TRUNCATED, "packed"), X, "packed, half precision"),
    "other width": (packed(X, "packed", max_texture_size=16)[0, ::-1], X, "packed, rows flipped"),
    "spare room": (np.pad(packed(X, "dhwc4"), [(0, 0), (0, 3), (0, 1), (0, 0)]), X, "dhwc4"),
    "green only": (packed(X, "unpacked") * [0, 1, 0, 0], X, "unpacked, channels G"),
    "screenshot": (
        (OPAQUE[::-1] * 255).round().astype("u1"),
        IMAGE,
        "row-major, rows flipped, 8-bit precision",
    ),
    "specials": (
        [np.nan, np.inf, -np.inf, 0, np.inf, 0, np.float16(0.1), 0],
        SPECIAL,
        "packed, half precision",
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_dumps_come_in_many_forms(form):
    dump, expected, explanation = FORMS[form]
    found = glab.identify(dump, expected)
    assert (str(found.best), found.fits) == (explanation, True)
    np.testing.assert_allclose(undone(found.best, dump), found.best.decode(), rtol=1e-6)


def test_of_two_that_fit_the_one_with_the_usual_texture_comes_first():
    pixels = X[..., :4]  # in the same order in both
    for layout in ("dense", "dhwc4"):
        assert str(glab.identify(packed(pixels, layout), pixels).best) == layout


def test_tensors_and_textures_give_their_texels():
    tensor = glab.asarray(X, layout="packed")
    assert str(glab.identify(tensor, tensor).best) == "packed"
    assert str(glab.identify(tensor.to_texture("dhwc4"), X).best) == "dhwc4"


def test_what_still_differs_is_listed_even_in_a_large_sparse_array():
    sparse = np.zeros((600, 500), np.float32)
    sparse.flat[RANDOM.choice(sparse.size, 40)] = RANDOM.random(40) + 1
    damaged = sparse.copy()
    damaged[[3, 599], [4, 0]] = -1
    found = glab.identify(packed(damaged, "packed")[..., ::-1], sparse)
    assert (str(found.best), found.fits) == ("packed, channels ABGR", False)
    assert found.differences.tolist() == [[3, 4], [599, 0]]
    assert found.verdict.startswith("No explanation fits exactly")


def test_it_says_so_when_none_fits_or_several_do():
    assert glab.identify(RANDOM.normal(size=(20, 9, 4)), X).verdict.startswith(
        "No explanation fits."
    )
    assert glab.identify(np.zeros(64), np.eye(8)).verdict.startswith("No explanation fits.")
    small = glab.identify(np.zeros(8), X)
    assert (small.best, small.fits, len(small.differences)) == (None, False, 0)
    assert "too few values" in small.figure().texts[-1].get_text()
    assert "cannot be told from" in glab.identify(np.ones((4, 4, 4)), np.ones((4, 4))).verdict


RAMP = np.arange(1.0, 106).reshape(5, 7, 3)


@pytest.mark.parametrize(
    ("dump", "expected", "words"),
    [
        (np.full((6, 5, 4), 255, "u1"), RAMP, "dump is constant"),
        (np.zeros((6, 5, 4), "u1"), -RAMP, "dump is constant"),
        (np.zeros((6, 5, 4), "u1"), RAMP * 1e-5, "dump is constant"),
        (np.zeros((6, 5, 4), "f4"), RAMP * 1e-9, "dump is constant"),
        (np.full((6, 5, 4), np.nan), RAMP, "dump is constant"),
        (packed(np.full(RAMP.shape, np.inf), "packed"), RAMP * 1e6, "105 saturated"),
        (packed(np.uint8(RAMP > 9) * 255, "dhwc4"), (RAMP > 9) * RAMP, "96 saturated"),
        (packed(np.float16(RAMP < 4), "dense"), np.where(RAMP < 4, 1, 1e-9), "102 flushed to zero"),
        (packed(np.full(RAMP.shape, 128, "u1"), "packed"), 0.501 + RAMP * 1e-5, "are constant"),
    ],
)
def test_a_dump_whose_information_is_gone_is_no_match(dump, expected, words):
    found = glab.identify(dump, expected)
    assert not found.fits
    assert found.verdict.startswith("No explanation fits")
    assert words in found.verdict


def test_a_few_lost_values_are_counted():
    assert "with 1 saturated and 1 flushed to zero" in glab.identify(*FORMS["specials"][:2]).verdict


@pytest.mark.parametrize("layout", ["packed", "dense", "unpacked", "dhwc4"])
@pytest.mark.parametrize("flipped", [False, True])
@pytest.mark.parametrize("room", [((0, 5), (0, 3)), ((5, 0), (0, 3)), ((2, 0), (4, 0))])
def test_a_texture_in_a_corner_of_a_larger_one(layout, flipped, room):
    x = X[0, :4, :6] if layout == "dhwc4" else X[0, 0, :4]
    texels = packed(x, layout)[:, :: -1 if flipped else 1]
    found = glab.identify(np.pad(texels, [(0, 0), *room, (0, 0)], constant_values=7), x)
    assert found.fits
    assert (found.best.name, found.best.flip_y) == (layout, flipped)
    np.testing.assert_array_equal(found.best.decode(), x)
    assert "rows are padded" in found.verdict
    np.testing.assert_array_equal(undone(found.best, found.best.texels), x)


def test_tolerances_are_for_floats():
    assert not glab.identify(X + 1e-3, X).fits
    assert glab.identify(X + 1e-3, X, atol=2e-3).fits
    assert not glab.identify([10**9 + 1], [10**9]).fits


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"texels": b""}, "no values"),
        ({"texels": ["a"]}, "real numbers"),
        ({"expected": [[1], [1, 2]]}, "regular array"),
        ({"layouts": ["pakced"]}, "unknown layout"),
        ({"layouts": None}, "a layout is"),
        ({"rtol": -1}, "from 0 up"),
    ],
)
def test_faulty_arguments_are_named(arguments, message):
    with pytest.raises(GlabError, match=message):
        glab.identify(**{"texels": X, "expected": X} | arguments)


@pytest.mark.parametrize("values", [np.uint32([2**32 - 1, 2**32 - 2]), np.array([1, 1 + 1e-12])])
def test_wide_values_reach_the_browser_unrounded(values):
    sent = glab.identify(values, values)._data["sheets"]["decoded"]["overview"]
    assert np.frombuffer(sent["values"], sent["type"]).tolist() == values.tolist()


def evaluated(tree, names):
    if not isinstance(tree, list):
        return names[tree] if isinstance(tree, str) else tree
    a, b = (evaluated(part, names) for part in tree[1:])
    return eval(f"a {tree[0]} b", {"a": a, "b": b})


@pytest.mark.parametrize("flipped", [False, True])
def test_the_browser_is_told_of_the_corner(flipped):
    x = X[0, 0, :4]
    dump = np.pad(packed(x, "packed")[:, :: -1 if flipped else 1], [(0, 0), (2, 0), (4, 0), (0, 0)])
    told = glab.identify(dump, x)._data["placement"]
    names = dict(zip(told["axes"], (3, 1), strict=True))
    for step in told["forward"]:
        names[step["name"]] = evaluated(step["expr"], names)
    at = {name: names[name] for name in ("layer", "y", "x", "lane")}
    assert dump[tuple(at.values())] == x[3, 1]
    for step in told["backward"]:
        at[step["name"]] = evaluated(step["expr"], at)
    assert [at[axis] for axis in told["axes"]] == [3, 1]
