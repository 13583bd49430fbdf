"""The browser's pass runner against NumPy, on each kind of slot and uniform."""

import numpy as np
import pytest

import glab
from tests.browser import chromium
from tests.browser.passes import BrowserRunner

LAYOUTS = [
    "dense",
    "unpacked",
    glab.Layout("h w (d c) -> layer=d y=h x=w lane=c", c=2),
]


@pytest.fixture(scope="module")
def runner(browsers):
    with chromium.watched_page(browsers("swiftshader")) as page:
        yield BrowserRunner(page)


def through(runner, function, *arguments, layout=None):
    arrays = [a for a in arguments if isinstance(a, np.ndarray)]
    given = [glab.asarray(a, layout=layout) if isinstance(a, np.ndarray) else a for a in arguments]
    program = glab.fuse(function).program(*given)
    texels = [slot.placement.pack(a) for slot, a in zip(program.slots, arrays, strict=False)]
    scalars = [a for a in arguments if not isinstance(a, np.ndarray)]
    ((slot, result),) = runner.run(program, texels, scalars).items()
    return program.slots[slot].placement.unpack(result)


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
@pytest.mark.parametrize("dtype", ["float32", "float16", "int32", "uint8"])
def test_every_format_is_read_and_written(runner, dtype, layout):
    x = np.arange(3 * 5 * 7).reshape(3, 5, 7).astype(dtype)
    np.testing.assert_array_equal(
        through(runner, lambda x, n: x + x + n, x, 3, layout=layout), 2 * x + 3
    )


@pytest.mark.parametrize("value", [np.nan, -np.inf, 0.25])
def test_scalars_may_be_any_float(runner, value):
    x = np.ones(5, np.float32)
    np.testing.assert_array_equal(through(runner, lambda x, s: x * s, x, value), x * value)


def test_a_draw_can_write_several_layers(runner):
    a, b = np.random.default_rng(0).random((2, 128, 128), np.float32)
    assert max(step.targets for step in glab.fuse(glab.matmul).program(a, b).passes) > 1
    np.testing.assert_allclose(
        through(runner, lambda a, b: (a @ b).sum(axis=0), a, b), (a @ b).sum(0), rtol=1e-5
    )
    np.testing.assert_allclose(through(runner, lambda a, b: a @ b, a, b), a @ b, rtol=1e-5)
