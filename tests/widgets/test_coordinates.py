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


def test_the_axes_the_blocks_and_the_layers_are_labelled_where_they_are():
    mapped = CoordinateMap((2, 3, 2, 3, 5), "dhwc4", names="ndhwc")
    guides = {each["text"]: np.array(each["points"]) for each in mapped._overlay["guides"]}
    blocks = mapped._view.blocks
    first, texel = blocks.ends((0,) * 5)
    for name, index in zip("hwc", np.eye(5, dtype=int)[2:], strict=True):
        (arrow,) = np.diff(guides[name], axis=0)
        np.testing.assert_allclose(np.sign(arrow), np.sign(blocks.ends(index)[0] - first))
    for name, index in (("y", (0, 0, 1, 0, 0)), ("x", (0, 0, 0, 1, 0))):
        (arrow,) = np.diff(guides[name], axis=0)
        np.testing.assert_allclose(np.sign(arrow), np.sign(blocks.ends(index)[1] - texel))

    def nearest(point, prefix):
        labels = [text for text in guides if text.startswith(prefix)]
        return min(labels, key=lambda text: np.linalg.norm(guides[text][0] - point))

    for n, d in np.ndindex(2, 3):
        assert nearest(blocks.ends((n, d, 0, 2, 2))[0], "n=") == f"n={n} d={d}"
        assert nearest(blocks.ends((n, d, 1, 1, 4))[1], "layer") == f"layer {(n * 3 + d) * 2 + 1}"
    assert mapped._overlay["key"] == "n ↓, d →"


def test_the_3d_view_follows_the_colour_choice_and_the_lanes():
    mapped = CoordinateMap((2, 4), "dense")

    def tiles():
        mesh = mapped.renderer.scene.children[0]
        return [bytes(rgb).hex() for rgb in mesh.geometry.attributes["color"].array[-48::6]]

    assert {"440154", "fde725"} <= {*tiles()}
    mapped.color_by = "lane"
    assert {*tiles()} == {"d55e00", "009e73", "0072b2", "b9bec6"}
    mapped.lanes = "G"
    assert {*tiles()} & {"d55e00", "009e73", "0072b2", "b9bec6"} == {"009e73"}
