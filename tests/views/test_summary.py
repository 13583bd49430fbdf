import re
import subprocess
import sys

import numpy as np
import pytest

import glab


def words(tensor):
    return " ".join(re.sub(r"<[^>]*>|&ensp;", " ", tensor._repr_html_()).split())


def test_a_small_tensor_is_shown_whole_with_its_cost():
    tensor = glab.asarray(np.arange(6, dtype=np.float32).reshape(2, 3), layout="packed")
    assert words(tensor) == (
        "Tensor (2, 3) float32 packed · 2×1 RGBA texels · 32 B · 25% padding "
        "[0] 0 1 2 [1] 3 4 5 min 0 · mean 2.5 · max 5"
    )


@pytest.mark.parametrize(
    ("values", "ending"),
    [
        (7, "padding 7"),
        (np.zeros((0, 4)), "0 B · no padding"),
        ([True, False, True], "T F T 2 of 3 true"),
        ([np.nan, np.nan], "NaN NaN 2 NaN"),
        ([1, np.nan, -np.inf, 2], "min 1 · mean 1.5 · max 2 · 1 NaN · 1 -inf"),
        ([1000.25, 1000.5], "1000.25 1000.5 min 1000.25 · mean 1000.38 · max 1000.5"),
        (np.arange(100), "0 1 2 3 4 ⋯ 96 97 98 99 min 0 · mean 49.5 · max 99"),
    ],
)
def test_unusual_values(values, ending):
    assert words(glab.asarray(values)).endswith(ending)


def test_a_huge_tensor_is_not_read_back(monkeypatch):
    tensor = glab.asarray(np.zeros((2048, 1024), np.uint8))
    monkeypatch.delattr(glab.Tensor, "numpy")
    assert "2,097,152 elements" in words(tensor)


def test_a_tensor_on_a_closed_device_says_so():
    with glab.Device() as device:
        tensor = glab.asarray([1, 2], device=device)
    assert "Tensor (2,) int32" in words(tensor)
    assert "cannot be read" in words(tensor)


def test_a_pattern_is_escaped():
    tensor = glab.asarray([[1]], layout=glab.Layout("h w -> y=h x=w"))
    assert "h w -&gt; y=h x=w" in tensor._repr_html_()


def test_no_plotting_or_widget_library_is_loaded():
    script = "import sys, glab; glab.asarray([1])._repr_html_(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"matplotlib", "ipywidgets", "anywidget"} & set(loaded)
