import itertools

import numpy as np
import pytest

import glab
from glab import samples


def test_the_picture_gives_away_a_flip_or_a_swap_of_channels():
    picture = samples.picture()
    assert (picture.dtype, picture.min() >= 0, picture.max() <= 1) == (np.float32, True, True)
    for flipped in (picture[::-1], picture[:, ::-1]):
        assert np.abs(picture - flipped).mean() > 0.03
    for one, other in itertools.combinations(np.moveaxis(picture, -1, 0), 2):
        assert np.abs(one - other).mean() > 0.1


def test_in_the_clip_only_a_ball_moves_and_it_goes_right():
    clip = samples.clip(6, 24, 32)
    moved = (clip != samples.picture(24, 32)[..., :3]).any(axis=-1)
    assert all(0 < frame.mean() < 0.1 for frame in moved)
    assert (np.diff([np.nonzero(frame)[1].mean() for frame in moved]) > 0).all()


@pytest.mark.parametrize(
    ("sizes", "told"), [((0, 4), "height"), ((4, 2.5), "width"), ((10**6, 10**6), "limit")]
)
def test_a_bad_size_is_refused(sizes, told):
    with pytest.raises(glab.GlabError, match=told):
        samples.picture(*sizes)
