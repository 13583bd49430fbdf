import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import glab
from glab.views.grid import tensor_grid, texture_grid

shapes = st.lists(st.integers(1, 13), max_size=8).filter(lambda shape: math.prod(shape) <= 3000)


@given(shapes, st.sampled_from([None, "unpacked", "packed", "dense", "dhwc4"]))
def test_every_cell_appears_once_and_none_overlap(shape, layout):
    placement = glab.place(shape, layout or "dense")
    grid = texture_grid(placement.texel_shape) if layout else tensor_grid(shape)
    size = math.prod(placement.texel_shape if layout else shape)
    cols, rows = grid.sample(1 << 30)
    offsets = (rows.offsets[:, None] + cols.offsets)[grid.holds(cols, rows)]
    assert sorted(offsets) == list(range(size))
    for tracks, extent in zip((cols, rows), grid.extent(), strict=True):
        assert (np.diff(tracks.starts) > 1 - 1e-9).all()
        assert tracks.starts[-1] + 1 == pytest.approx(extent)


def test_a_matrix_keeps_its_rows_and_columns():
    assert [tensor_grid((2, 3)).position(i) for i in (0, 2, 4)] == [(0, 0), (2, 0), (1, 1)]


def test_an_image_is_shown_channel_by_channel():
    grid = tensor_grid((20, 30, 3))
    offset = np.ravel_multi_index((5, 7, 2), (20, 30, 3))
    assert np.subtract(grid.position(offset), grid.position(2)) == pytest.approx((7, 5))
    assert grid.label.format(*grid.items(offset)) == "[:,:,2]"


def test_a_small_image_in_a_batch_is_shown_as_planes_with_its_axes_named():
    grid = tensor_grid((1, 8, 8, 3), names="nhwc")
    assert (grid.label, grid.names) == ("[{0},:,:,{1}]", ("n", "c", "h", "w"))


@pytest.mark.parametrize("width", [12, 100_000])
def test_a_row_of_a_matrix_never_wraps(width):
    assert tensor_grid((1, width)).extent() == (width, 1)


def test_a_sample_of_a_texture_takes_whole_texels():
    cols, rows = texture_grid((1, 700, 900, 4)).sample(1000)
    offsets = (rows.offsets[:, None] + cols.offsets).ravel()
    assert (np.unique(offsets // 4, return_counts=True)[1] == 4).all()


@pytest.mark.parametrize("shape", [(10_000,), (997, 4, 4), (7, 11, 13, 5, 5)])
def test_many_blocks_are_wrapped_into_a_rough_square(shape):
    width, height = tensor_grid(shape).extent()
    assert 0.5 < width / height < 2


@pytest.mark.parametrize("shape", [(4096, 4096), (3, 1_000_000), (1_000_000, 3)])
def test_a_sample_is_bounded_and_spans_the_grid(shape):
    grid = tensor_grid(shape)
    cols, rows = grid.sample(10_000)
    assert 5_000 < len(cols.offsets) * len(rows.offsets) <= 10_000
    assert cols.offsets[-1] + rows.offsets[-1] > 0.98 * math.prod(shape)
