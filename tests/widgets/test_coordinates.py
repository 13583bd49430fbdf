import ipywidgets
import numpy as np
import pytest

import glab
from glab.widgets import CoordinateMap


@pytest.mark.parametrize("layout", ["packed", "dhwc4"])
def test_every_index_leads_to_the_texel_and_uv_that_hold_it(layout):
    values = np.arange(60, dtype=np.float32).reshape(2, 1, 2, 3, 5)
    mapped, texels = CoordinateMap(values, layout), glab.asarray(values, layout=layout).texels()
    for mapped.selection in np.ndindex(values.shape):
        (u, v), at = mapped.uv, mapped.location
        nearest = texels[at.layer, int(v * texels.shape[1]), int(u * texels.shape[2]), at.lane]
        assert nearest == texels[at.layer, at.y, at.x, at.lane] == values[mapped.selection]


def test_the_glsl_is_the_text_that_the_compiler_tests_run():
    names = ["batch", "in", "x", "<b>", "c"]
    mapped = CoordinateMap((2, 3, 2, 3, 5), names=names)
    for mapped.texel_layout in ("dense", "packed", "dhwc4"):
        expected = glab.place((2, 3, 2, 3, 5), mapped.texel_layout).glsl(names)
        assert mapped.glsl == mapped._data["glsl"] == expected
    assert "struct ivec5_t" in mapped.glsl


@pytest.mark.parametrize("shape", [(), (7,), (3, 5), (2, 3, 2, 3, 3), (2,) * 8], ids=str)
def test_each_cube_and_tile_in_space_lies_where_its_line_ends(shape):
    blocks = CoordinateMap(shape, "packed")._view.blocks
    triangles = blocks.positions.reshape(-1, 3, 3)
    ends = []
    for element, index in enumerate(np.ndindex(shape)):
        own = triangles[blocks.elements == element]
        ends.append(blocks.ends(index))
        np.testing.assert_allclose(
            [own[:12].mean((0, 1)), own[12:].mean((0, 1))], ends[-1], atol=1e-5
        )
    assert len(np.unique(np.reshape(ends, (-1, 3)).round(3), axis=0)) == 2 * len(ends)


def test_a_large_tensor_is_thinned_out_and_closing_closes_the_view():
    mapped = CoordinateMap((5, 200, 300))
    assert len(mapped._view.blocks.positions) < 150_000
    renderer = mapped.renderer
    mapped.close()
    assert renderer.comm is None


def test_a_map_and_an_explorer_share_a_selection():
    mapped, explorer = CoordinateMap((2, 3)), glab.show(np.zeros((2, 3)))
    ipywidgets.link((mapped, "selection"), (explorer, "selection"))
    explorer.selection = (0, 2)
    assert mapped.location.lane == 2
