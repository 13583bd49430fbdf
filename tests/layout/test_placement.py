import itertools
import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import glab
from glab.errors import LayoutError

SHAPES = st.lists(st.integers(0, 5), max_size=8).filter(lambda s: math.prod(s) <= 200).map(tuple)
LAYOUTS = [
    "unpacked",
    "packed",
    "dense",
    "dhwc4",
    glab.Layout("... (h i) w -> y=(... h) x=w lane=i", i=3),
    glab.Layout("... x (y in) -> layer=in flat=(y ... x)", **{"in": 2}),
    glab.Layout("... (a b c) -> texel=(c a) layer=... lane=b", a=2, b=2),
]


def morton(row, col):
    code = sum(((row >> b & 1) << 2 * b + 1) | ((col >> b & 1) << 2 * b) for b in range(3))
    return code // 4 % 4, code // 16, 0, code % 4


def unmorton(x, y, layer, lane):
    code = y * 16 + x * 4 + lane
    return tuple(sum((code >> 2 * b + k & 1) << b for b in range(3)) for k in (1, 0))


def check_consistent(p):
    array = np.arange(1, math.prod(p.shape) + 1).reshape(p.shape)
    texels = p.pack(array)
    assert np.array_equal(p.unpack(np.where(texels == 0, -7, texels)), array)
    for layer, y, x, lane in itertools.islice(np.ndindex(texels.shape), 300):
        index = p.index_at(x, y, layer, lane)
        assert texels[layer, y, x, lane] == (0 if index is None else array[index])
        if index is not None:
            assert p.locate(index) == (x, y, layer, lane)


@given(SHAPES, st.sampled_from(LAYOUTS))
def test_packer_locate_and_inverse_agree(shape, layout):
    check_consistent(glab.place(shape, layout))


@given(st.lists(st.integers(1, 9), min_size=4, max_size=4))
def test_dhwc4_is_tflites(shape):
    b, h, w, c = shape
    array = np.arange(math.prod(shape)).reshape(shape)
    padded = np.pad(array, [(0, 0)] * 3 + [(0, -c % 4)]).reshape(b, h, w, -1, 4)
    expected = padded.transpose(0, 3, 1, 2, 4).reshape(-1, h, w, 4)
    assert np.array_equal(glab.place(shape, "dhwc4").pack(array), expected)


@pytest.mark.parametrize(
    ("shape", "layout", "texels"),
    [
        ((2, 3), "dense", [[0, 1, 2, 3], [4, 5, 0, 0]]),
        ((3, 3), "packed", [[0, 1, 3, 4], [2, 0, 5, 0], [6, 7, 0, 0], [8, 0, 0, 0]]),
        ((1, 1, 2, 5), "dhwc4", [[0, 1, 2, 3], [5, 6, 7, 8], [4, 0, 0, 0], [9, 0, 0, 0]]),
    ],
)
def test_reported_cases(shape, layout, texels):
    array = np.arange(math.prod(shape)).reshape(shape)
    assert glab.place(shape, layout).pack(array).reshape(-1, 4).tolist() == texels


def test_large_arrays_pack_block_by_block():
    array = np.arange(3 * 302 * 402).reshape(3, 302, 402)
    expected = array.reshape(3, 151, 2, 201, 2).transpose(0, 1, 3, 2, 4)
    assert np.array_equal(glab.place(array.shape, "packed").pack(array).ravel(), expected.ravel())


@pytest.mark.parametrize("shape", [(8, 8), (5, 7), (1, 3), (0, 2)])
def test_a_layout_from_functions(shape):
    p = glab.place(shape, glab.Layout.from_functions(morton, unmorton))
    check_consistent(p)
    assert all(p.locate(index) == morton(*index) for index in np.ndindex(shape))


@pytest.mark.parametrize(
    ("locate", "index_at", "message"),
    [
        (lambda r, c: (c // 2, r), lambda x, y: (y, x * 2), r"round trip fails.*\(0, 1\)"),
        (lambda r, c: (c - 1, r), lambda x, y: (y, x + 1), "below 0"),
        (lambda r, c: (c, r) if r > 1 else (r, c), lambda x, y: (y, x), "without `if`"),
        (lambda r, c: (c / 2, r), lambda x, y: (y, x), "integer division"),
        (lambda r: (r, r), lambda x, y: (y, x), "failed on 2"),
        (lambda r, c: (0, r, 0, c), lambda x, y, z, lane: (y, lane), "lanes 0 to 3"),
    ],
)
def test_faulty_functions(locate, index_at, message):
    with pytest.raises(LayoutError, match=message):
        glab.place((4, 6), glab.Layout.from_functions(locate, index_at))


@pytest.mark.parametrize(
    ("pattern", "sizes", "marked", "message"),
    [
        ("h w -> y=h", {}, "w", "lost"),
        ("h w -> y=h x=(w h)", {}, "h", "repeated"),
        ("h w -> y=h x=(w q)", {}, "q", "not an axis"),
        ("(h i) (w j) -> y=h x=w lane=(i j)", {"i": 2, "j": 3}, "i j", "6 lanes"),
        ("(h i) -> y=h lane=i", {}, "i", "pass i="),
        ("h w -> z=h x=w", {}, "z", "not a target"),
        ("h w -> texel=h x=w", {}, "x", "same thing"),
        ("(h w -> x=h", {}, "(", "never closed"),
        ("(h i) -> x=h lane=i, i=4", {"i": 2}, "i=4", "sized twice"),
        ("(h 4) -> x=h", {}, "4", "keyword"),
    ],
)
def test_pattern_mistakes_are_marked(pattern, sizes, marked, message):
    with pytest.raises(LayoutError, match=message) as caught:
        glab.Layout(pattern, **sizes)
    assert pattern[slice(*caught.value.span)] == marked


WORDS = ["a", "b", "c", "...", "(", ")", "->", "x=", "y=", "lane=", "texel=", "flat=", "layer="]


@given(
    st.lists(st.sampled_from(WORDS) | st.text(max_size=2), max_size=12).map(" ".join)
    | st.permutations(["a", "b", "c"]).map(lambda d: "(a b) c -> x={} lane={} y={}".format(*d)),
    st.dictionaries(st.sampled_from("abc"), st.integers(-1, 5) | st.floats() | st.none()),
    SHAPES,
)
def test_fuzzed_patterns_work_or_raise_glabs_errors(pattern, sizes, shape):
    try:
        p = glab.place(shape, glab.Layout(pattern, **sizes))
    except glab.GlabError:
        return
    check_consistent(p)


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: glab.place((100, 100), "unpacked", 16), ValueError, "100x100"),
        (lambda: glab.place((10**6, 10**6)), MemoryError, "limit"),
        (lambda: glab.place((10**4,), "dhwc4"), ValueError, "2500 layers"),
        (lambda: glab.place((1,) * 17), ValueError, "rank 17"),
        (lambda: glab.place((2, -1)), ValueError, "negative"),
        (lambda: glab.place((2.5,)), TypeError, "integers"),
        (lambda: glab.place((2,), "pakced"), ValueError, "unpacked, packed"),
        (lambda: glab.place((2,), "h w -> y=h x=w"), ValueError, r"h w -> y=h x=w.*\(2,\)"),
        (lambda: glab.place((2, 5), "w c -> x=w lane=c"), ValueError, "5 lanes"),
        (lambda: glab.place((2, 3)).locate((2, 0)), IndexError, "outside"),
        (lambda: glab.place((2, 3)).locate((1,)), IndexError, "2 indices"),
        (lambda: glab.place((2, 3)).index_at(5, 0, 0, 0), IndexError, "x = 5"),
        (lambda: glab.place((2, 3)).pack(np.zeros((3, 2))), ValueError, r"\(3, 2\)"),
        (lambda: glab.place((2, 3)).unpack(np.zeros(6)), ValueError, "expected texels"),
        (lambda: glab.Layout("a" * 501), ValueError, "501"),
    ],
)
def test_bad_input(call, kind, message):
    with pytest.raises(kind, match=message) as caught:
        call()
    assert isinstance(caught.value, glab.GlabError)


def test_layouts_pickle():
    narrow = glab.place((9,), "packed", narrow=2).layout
    for layout in [glab.place(()).layout, LAYOUTS[4], narrow]:
        assert pickle.loads(pickle.dumps(layout)) == layout
    assert narrow != "packed"
    assert glab.place((9,), narrow).height == 3
