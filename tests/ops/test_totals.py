"""Totals that NumPy keeps in 64 bits are right or raise, and integer ramps are NumPy's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import glab
from tests.oracle import check


def test_the_sum_of_a_4k_image_raises_and_the_way_out_works():
    image = glab.full((2160, 3840, 3), 128, "uint8")
    for total in (glab.sum, glab.fuse(glab.sum), np.sum, lambda x: x.sum(dtype="int64")):
        with pytest.raises(OverflowError, match=r"dtype=glab\.float32"):
            total(image)
    check(image.sum(dtype=glab.float32), 128.0 * image.size)
    check(image.sum(axis=(0, 1)), [128 * 2160 * 3840] * 3)
    check(image.mean(), 128.0)
    with pytest.raises(OverflowError):  # past 2**32, so the wrapped sum is positive
        (image + 127).sum()


def test_the_limit_is_exact_for_sums_and_running_sums():
    x = np.full(2**31 // 255 + 1, 255, "uint8")
    for total in (glab.sum, lambda x: glab.cumulative_sum(x)[-1]):
        x[-1] = 127
        assert total(x).item() == 2**31 - 1
        x[-1] = 128
        with pytest.raises(OverflowError, match="sum of uint8"):
            total(x)


@given(st.lists(st.sampled_from([0, 1, 2, 3, 16, 127, 128, 255]), min_size=9, max_size=9))
def test_products_of_bytes_are_right_or_raise(values):
    running = np.cumprod(np.array(values, object))
    for function, expected in ((glab.prod, running[-1:]), (glab.cumulative_prod, running)):
        if max(expected) < 2**31:
            assert function(np.uint8(values)).reshape(-1).tolist() == expected.tolist()
        else:
            with pytest.raises(OverflowError, match="product of uint8"):
                function(np.uint8(values))


@pytest.mark.parametrize("limits", [(0, 99999, 30001), (-7.5, 2e9, 999), (2**31 - 1, -(2**31), 50)])
@pytest.mark.parametrize("endpoint", [True, False])
def test_integer_linspace(limits, endpoint):
    def ramp(xp):
        return xp.linspace(*limits, dtype="int32", endpoint=endpoint)

    check(ramp(glab), ramp(np))
    check(glab.fuse(lambda: ramp(glab))(), ramp(np))
