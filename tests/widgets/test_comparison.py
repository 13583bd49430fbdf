import re

import numpy as np
import pytest

import glab
from glab.widgets import LayoutComparison


@pytest.mark.parametrize(
    ("access", "last", "first"),
    [
        ("element", np.s_[1, 0, 4, 2], np.s_[1, 0, 4, 2]),
        ("row", np.s_[1, 0, :, 2], np.s_[1, 0, 4, :]),
        ("column", np.s_[1, :, 4, 2], np.s_[1, 0, :, 2]),
        ("window", np.s_[1, :2, 3:6, 2], np.s_[1, 0, 3:6, 1:4]),
        ("channels", np.s_[1, 0, 4, :], np.s_[1, :, 4, 2]),
    ],
)
def test_an_access_touches_the_texels_that_a_packed_mask_does(access, last, first):
    comparison = LayoutComparison((2, 3, 7, 5), access=access, selection=(1, 0, 4, 2))
    for comparison.channels_last, part in ((True, last), (False, first)):
        mask = np.zeros(comparison.shape, bool)
        mask[part] = True
        masks = {name: p.pack(mask) for name, p in comparison.placements.items()}
        assert comparison.touched == {name: m.any(-1).sum() for name, m in masks.items()}


def test_the_shape_and_the_limit_change_every_texture():
    comparison = LayoutComparison((4, 6, 3))
    comparison.set_state({"shape": [2, 9, 3], "max_texture_size": 8})
    values = np.arange(54).reshape(2, 9, 3)
    assert comparison.tensor.tolist() == values.tolist()
    assert comparison.placements["dhwc4"] is None
    assert "9x2 texture" in comparison._data["layouts"][3]["problem"]
    with glab.Device(max_texture_size=8) as small:
        for name in ("unpacked", "packed", "dense"):
            held = glab.asarray(values, "float32", device=small, layout=name).texels()
            assert comparison._shown.subject.readbacks[name].texels.tolist() == held.tolist()


@pytest.mark.parametrize("dtype", ["float16", "uint8", "int32", "bool"])
def test_the_dtype_and_the_pin_survive_a_shape_slider(dtype):
    comparison = LayoutComparison(np.ones((4, 6, 3), dtype), selection=(1, 5, 2))
    comparison.set_state({"shape": [4, 8000, 3]})
    assert (comparison.tensor.dtype, comparison.selection) == (dtype, (1, 5, 2))
    assert np.isfinite(comparison.tensor.numpy()).all()
    comparison.set_state({"shape": [4, 2, 3]})
    assert (comparison.tensor.dtype, comparison.selection) == (dtype, (1, 1, 2))


@pytest.mark.parametrize("shape", [(4, 6, 3), (2, 2, 40), (9, 9)])
@pytest.mark.parametrize("limit", [1, 2, 3, 5])
def test_a_layout_is_advised_only_if_it_fits(shape, limit):
    comparison = LayoutComparison(shape, max_texture_size=limit)
    fitting = [name for name, placement in comparison.placements.items() if placement]
    for problem in (each["problem"] for each in comparison._data["layouts"] if "problem" in each):
        advised = re.findall(r"use the layout '(\w+)'", problem)
        assert {*advised} <= {*fitting}
        assert bool(advised) == bool(fitting)
        assert problem.endswith("or raise the size limit")
