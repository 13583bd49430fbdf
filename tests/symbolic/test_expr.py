import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from glab.errors import SizeError
from glab.symbolic import expr
from glab.symbolic.assumptions import Assumptions, assuming
from glab.symbolic.glsl import identifier
from glab.symbolic.notation import to_json, to_text

EXTENTS = {"a": 7, "b": 12, "c": 4}
GRID = dict(zip(EXTENTS, np.indices(tuple(EXTENTS.values())), strict=True))
VARIABLES = {name: expr.var(name, n) for name, n in EXTENTS.items()}
CONSTANTS = st.sampled_from([1, 2, 3, 4, 6, 8, 12, 15, 48, -1, -4])
TREES = st.recursive(
    st.sampled_from(list(EXTENTS)) | st.integers(-9, 20),
    lambda inner: (
        st.tuples(st.sampled_from(["+", "+", "-", "min", "max", "^", "&", "<", "*"]), inner, inner)
        | st.tuples(st.sampled_from(["*", "//", "%"]), inner, CONSTANTS)
    ),
    max_leaves=10,
)
OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "//": operator.floordiv}
OPERATORS |= {"%": operator.mod, "^": operator.xor, "&": operator.and_}
NUMPY = OPERATORS | {"min": np.minimum, "max": np.maximum, "<": lambda a, b: np.less(a, b) * 1}
SYMBOLIC = OPERATORS | {"min": expr.minimum, "max": expr.maximum, "<": expr.less}


def build(tree, names, ops):
    if isinstance(tree, tuple | list):
        return ops[tree[0]](build(tree[1], names, ops), build(tree[2], names, ops))
    return names.get(tree, tree)


@given(st.lists(TREES, min_size=5, max_size=5))
def test_simplifying_keeps_the_value_and_bounds_it(trees):
    for tree in trees:
        e, expected = build(tree, VARIABLES, SYMBOLIC), build(tree, GRID, NUMPY)
        lo, hi = expr.bounds(e)
        assert np.all(expr.evaluate(e, GRID) == expected)
        assert lo <= np.min(expected) <= np.max(expected) <= hi
        assert np.all(build(to_json(e), GRID, NUMPY) == expected)
        point = {"a": 5, "b": 11, "c": 2}
        assert eval(to_text(e), {}, point) == build(tree, point, NUMPY)


@given(st.lists(st.integers(1, 12), max_size=6), st.integers(1, 40), st.integers(0, 3))
def test_ravel_undoes_unravel_symbolically(shape, width, lane):
    offset = (expr.var("y", 1000) * width + expr.var("x", width)) * 4 + lane
    assert expr.ravel(expr.unravel(offset, [9, *shape]), [9, *shape]) is offset


def test_four_aligned_lanes_share_one_texel():
    row, block = expr.var("row", 5), expr.var("block", 3)
    offsets = [row * 12 + block * 4 + lane for lane in range(4)]
    assert len({offset // 4 for offset in offsets}) == 1
    assert [offset % 4 for offset in offsets] == [0, 1, 2, 3]


def test_questions_about_sizes_become_guards_or_errors():
    width = expr.size("width", 1, 16384)
    with assuming(Assumptions([{"width": 100}, {"width": 333}], float)) as made:
        assert width > 2
        assert (width + 2) - 2 == width
        with pytest.raises(SizeError, match="width % 2"):
            bool(width % 2 == 0)
    assert [(to_text(c), answer) for c, answer in made.guards.items()] == [("2 < width", True)]


@pytest.mark.parametrize("text", ["in", "gl_Position", "a__b", "<img onerror=x>", "", "9", "é"])
def test_any_text_becomes_a_plain_identifier(text):
    name = identifier(text)
    assert name != text
    assert name.isascii()
    assert name.isidentifier()
    assert "__" not in name
