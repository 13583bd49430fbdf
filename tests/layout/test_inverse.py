"""A derived inverse, against a table made by calling the function on every index."""

import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import glab
from glab.errors import LayoutError
from glab.layout.named import morton_locate


def skewed(r, c):
    return (c + r) % 7, r


FUNCTIONS = {
    "transpose": ((5, 7), lambda r, c: (r, c)),
    "flip": ((5, 7), lambda r, c: (6 - c, 4 - r)),
    "gaps": ((5, 7), lambda r, c: (3 * c + 1, r + 2)),
    "shear": ((5, 7), lambda r, c: (c + r, r)),
    "skew": ((5, 7), skewed),
    "scaled skew": ((5, 8), lambda r, c: ((3 * c + r) % 8, r)),
    "skew in tiles": ((5, 8), lambda r, c: (c // 4 * 4 + (c + r) % 4, r)),
    "swizzle": ((5, 7), lambda r, c: (c ^ r, r)),
    "coarse swizzle": ((8, 16), lambda r, c: (c ^ ((r & 3) << 2), r)),
    "gray": ((3, 13), lambda r, c: (c ^ (c >> 1), r)),
    "blocks": ((5, 7), lambda r, c: (c // 2, r // 2, 0, r % 2 * 2 + c % 2)),
    "dense": ((5, 6), lambda r, c: ((r * 6 + c) // 4 % 3, (r * 6 + c) // 12, 0, (r * 6 + c) % 4)),
    "wrapped": ((5, 7), lambda r, c: ((r * 7 + c) % 4, (r * 7 + c) // 4)),
    "scattered": ((5, 7), lambda r, c: ((r * 7 + c) * 3 % 35, 0)),
    "morton": ((3, 6, 11), lambda *index: morton_locate(*index, shape=(3, 6, 11))),
    "ored": ((4, 4), lambda r, c: (c & 1 | (r & 1) << 1, c >> 1 | r & 2)),
    "cute swizzle": ((8, 8), lambda r, c: ((r * 8 + c) ^ ((r * 8 + c) & 56) >> 3, 0)),
    "slices": ((3, 2, 6), lambda h, w, c: (c // 4 * 2 + w, h, 0, c % 4)),
    "triangle": ((4, 3), lambda r, c: (c + r * r, r)),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_inverse_is_derived_and_runs_in_a_shader(name):
    shape, locate = FUNCTIONS[name]
    values = np.arange(1, 1 + np.prod(shape), dtype=np.float32).reshape(shape)
    texels = glab.asarray(values).to_layout(glab.Layout.from_functions(locate)).texels()
    wanted = np.zeros_like(texels)
    for index in np.ndindex(shape):
        x, y, layer, lane = (*locate(*index), 0, 0)[:4]
        wanted[layer, y, x, lane] = values[index]
    np.testing.assert_array_equal(texels, wanted)


def test_it_pickles():
    layout = glab.Layout.from_functions(skewed, name="skew")
    assert pickle.loads(pickle.dumps(layout)) == layout


def test_a_collision_is_told_from_an_inverse_that_is_too_hard():
    with pytest.raises(LayoutError, match=r"sends both \(0, 0\) and \(0, 1\)"):
        glab.place((4, 4), glab.Layout.from_functions(lambda r, c: (c // 2, r)))
    with pytest.raises(LayoutError, match="pass it as index_at"):
        glab.place((2, 9), glab.Layout.from_functions(lambda r, c: (c * c, r)))


@given(st.tuples(st.integers(1, 12), st.integers(1, 12)), st.data())
def test_any_tiling_with_flips_and_a_skew_or_a_swizzle_is_undone(shape, data):
    a, b = data.draw(st.tuples(st.integers(1, 4), st.integers(1, 4)))
    order, mix = data.draw(st.permutations(range(4))), data.draw(st.sampled_from("n+^"))
    flip, width = data.draw(st.booleans()), data.draw(st.integers(1, 9))

    def locate(r, c):
        c = {"n": c, "+": (c + r) % shape[1], "^": c ^ r}[mix]
        r = shape[0] - 1 - r if flip else r
        digits, offset = [(r // a, 12), (r % a, a), (c // b, 16), (c % b, b)], 0
        for k in order:
            offset = offset * digits[k][1] + digits[k][0]
        return offset % width, offset // width

    placement = glab.place(shape, glab.Layout.from_functions(locate))
    table = {locate(*index): index for index in np.ndindex(shape)}
    for x, y in [*table, *itertools.islice(np.ndindex(placement.width, placement.height), 30)]:
        assert placement.index_at(x, y) == table.get((x, y))
