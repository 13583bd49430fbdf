"""Other runtimes' layouts, against formulas written out from each one's source."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import glab
from glab.layout import NAMED


def up(n, k=4):
    return -(-n // k)


# From an index and the shape to (x, y, layer, lane), or to an offset in a buffer.
RANK_4 = {
    "tflite-2d": lambda b, h, w, c, n: (w * n[0] + b, h * up(n[3]) + c // 4, 0, c % 4),
    "tflite-array": lambda b, h, w, c, n: (w * n[0] + b, h, c // 4, c % 4),
    "tflite-buffer": lambda b, h, w, c, n: (
        (((c // 4 * n[1] + h) * n[2] + w) * n[0] + b) * 4 + c % 4
    ),
    "tflite-weights": lambda o, h, w, i, n: (i // 4 * 4 + o % 4, h * n[2] + w, o // 4, i % 4),
    "executorch-channels": lambda b, c, h, w, n: (w, h, b * up(n[1]) + c // 4, c % 4),
    "executorch-width": lambda b, c, h, w, n: (w // 4, h, b * n[1] + c, w % 4),
    "executorch-height": lambda b, c, h, w, n: (w, h // 4, b * n[1] + c, h % 4),
    "mnn-image": lambda b, h, w, c, n: (c // 4 * n[2] + w, b * n[1] + h, 0, c % 4),
    "nChw8c": lambda b, c, h, w, n: (
        (((b * up(n[1], 8) + c // 8) * n[2] + h) * n[3] + w) * 8 + c % 8
    ),
    "nChw16c": lambda b, c, h, w, n: (
        (((b * up(n[1], 16) + c // 16) * n[2] + h) * n[3] + w) * 16 + c % 16
    ),
    "XOR swizzle 32": lambda b, c, h, w, n: (w ^ h % 32, h, b * n[1] + c, 0),
}
RANK_5 = {
    "tflite-2d": lambda b, h, w, d, c, n: (
        (w * n[0] + b) * n[3] + d,
        h * up(n[4]) + c // 4,
        0,
        c % 4,
    ),
    "tflite-array": lambda b, h, w, d, c, n: (w * n[0] + b, h, d * up(n[4]) + c // 4, c % 4),
    "tflite-buffer": lambda b, h, w, d, c, n: (
        ((((d * up(n[4]) + c // 4) * n[1] + h) * n[2] + w) * n[0] + b) * 4 + c % 4
    ),
}
CASES = [(name, 4, f) for name, f in RANK_4.items()] + [(name, 5, f) for name, f in RANK_5.items()]


@pytest.mark.parametrize(("name", "rank", "formula"), CASES, ids=[f"{n}-{r}" for n, r, _ in CASES])
def test_a_layout_follows_its_source(name, rank, formula):
    for shape in [(2, 19, 3, 5, 6), (5, 1, 6, 9, 3), (1, 4, 1, 4, 1)]:
        placement, index = glab.place(shape[:rank], name), np.indices(shape[:rank])
        wanted = formula(*index, shape)
        if isinstance(wanted, tuple):
            np.testing.assert_array_equal(
                placement.locate_all(*index), np.broadcast_arrays(*wanted)
            )
        else:
            np.testing.assert_array_equal(placement.offsets(*index), wanted)


def test_dhwc4_is_tflites_order_only_for_a_batch_of_one():
    def agree(shape):
        a, b = (
            glab.place(shape, n).offsets(*np.indices(shape)) for n in ("dhwc4", "tflite-buffer")
        )
        return (a == b).all()

    assert agree((1, 2, 3, 6))
    assert not agree((2, 2, 3, 6))


@given(st.sampled_from(list(NAMED)), st.lists(st.integers(0, 6), max_size=6))
def test_every_name_takes_every_rank_there_and_back(name, shape):
    placement = glab.place(shape, name)
    owners = placement.owners
    assert np.count_nonzero(owners >= 0) == np.prod(shape)
    for slot in range(0, owners.size, owners.size // 40 + 1):
        layer, y, x, lane = np.unravel_index(slot, placement.texel_shape)
        wanted = None if owners[slot] < 0 else np.unravel_index(owners[slot], shape)
        assert placement.index_at(x, y, layer, lane) == wanted


@pytest.mark.parametrize("name", list(NAMED)[4:])
def test_every_name_works_in_ops_pickles_and_identify(name):
    values = np.arange(180, dtype=np.float32).reshape(2, 3, 5, 6)
    x = glab.asarray(values, layout=name)
    assert x.layout == name
    np.testing.assert_array_equal((-x).texels(), glab.place(x.shape, name).pack(-values))
    np.testing.assert_array_equal((x @ x.mT).numpy(), values @ values.mT)
    np.testing.assert_array_equal((-x[..., None]).numpy(), -values[..., None])
    assert glab.sum(x).item() == values.sum()
    assert pickle.loads(pickle.dumps(x)).layout is NAMED[name]
    found = glab.identify(x.texels(), values)
    assert name in [each.name for each in found.explanations if not each.mismatches]


@pytest.mark.parametrize("name", ["tflite-buffer", "nChw8c"])
def test_a_buffer_is_converted_by_name(name):
    values = np.arange(180, dtype=np.float32).reshape(2, 3, 5, 6)
    offsets = RANK_4[name](*np.indices(values.shape), values.shape)
    buffer = np.empty(-(-(offsets.max() + 1) // 8) * 8, np.float32)
    glab.convert_buffer(values, buffer, values.shape, "bhwc", name)
    np.testing.assert_array_equal(buffer[offsets], values)
