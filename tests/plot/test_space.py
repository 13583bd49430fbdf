"""The 3D view at the foot of the coordinate map's figure."""

import numpy as np

from glab.widgets import CoordinateMap


def test_the_cubes_lie_beneath_the_panes_and_the_line_begins_at_the_chosen_one():
    starts = []
    for column in 0, 3:
        *panes, space = CoordinateMap((2, 3, 4), "dense", selection=(0, 0, column)).figure().axes
        assert space.get_position().y1 < min(each.get_position().y0 for each in panes)
        assert len(space.collections[0].get_paths()) == 24 * 12 + 24 * 2  # cubes, and lanes
        starts.append(space.lines[0].get_xydata()[0])
    across, up = np.subtract(*starts[::-1])
    assert across > 5 * abs(up)  # the last axis runs to the right
