"""What browsers and their drivers need: short draws, and arithmetic left as it is written."""

from dataclasses import replace

import numpy as np
import pytest

import glab
from glab.effects.compiling import WEBGL2
from glab.effects.export import threejs
from tests.browser import chromium
from tests.browser.composer import Composer
from tests.browser.passes import BrowserRunner
from tests.browser.test_export import noise
from tests.browser.test_runner import through

# Draws are counted, and each fragment shader is kept as the browser's translator hands it on.
SPY = """() => {
  const proto = WebGL2RenderingContext.prototype;
  const { drawArrays, compileShader } = proto;
  window.spy = { draws: 0, translated: [] };
  proto.drawArrays = function (...all) { spy.draws++; drawArrays.apply(this, all); };
  proto.compileShader = function (shader) {
    compileShader.call(this, shader);
    if (this.getShaderParameter(shader, this.SHADER_TYPE) !== this.FRAGMENT_SHADER) return;
    spy.translated.push(this.getExtension("WEBGL_debug_shaders")?.getTranslatedShaderSource(shader));
  };
}"""


@pytest.fixture
def page(browsers):
    with chromium.watched_page(browsers("llvmpipe")) as blank:
        yield blank


def test_the_runner_splits_a_heavy_pass(page):
    runner = BrowserRunner(page, replace(WEBGL2, max_draw_work=1))
    x = noise(131, 70)
    through(runner, lambda x: x * 3, x)  # the first shader has the context tried, with a draw
    page.evaluate(SPY)
    np.testing.assert_array_equal(through(runner, lambda x: x[::-1] * 2, x), x[::-1] * 2)
    assert page.evaluate("spy.draws") == 4  # 96 texels a side
    a, b = noise(301, 10).reshape(301, 40), noise(40, 83).reshape(40, 332)
    np.testing.assert_allclose(through(runner, glab.matmul, a, b), a @ b, rtol=1e-5)


def test_an_export_splits_a_heavy_pass(page, tmp_path, monkeypatch):
    host = threejs.HOSTS["three"]
    weak = host._replace(target=replace(host.target, max_draw_work=1))
    monkeypatch.setitem(threejs.HOSTS, "three", weak)
    composer = Composer(page, tmp_path)
    composer.load(lambda frame: frame[::-1] / 2, "{ convert: false }")
    page.evaluate("passes[0].compileAsync(rig.renderer)")  # which tries the context, with a draw
    page.evaluate(SPY)
    frame = noise(131, 70)
    np.testing.assert_array_equal(composer.render(frame), frame[::-1] / 2)
    assert page.evaluate("spy.draws") == 3 * 2 + 1  # and a copy
    shown = composer.render(frame, screen=(131, 70))
    np.testing.assert_allclose(shown, frame[::-1] / 2 * 255, atol=1)


def cancelling(x):
    big = x * 0 + 1e10
    return glab.stack([x - x, (x + big) - big, (x + 1e10) - 1e10, x / x], axis=-1)


def test_an_export_does_not_cancel_terms(page, tmp_path):
    composer = Composer(page, tmp_path)
    composer.load(lambda frame: cancelling(frame[..., 0]))
    frame = np.float32([[1, 0, np.inf]])[..., None].repeat(4, 2)
    expected = [[0, 0, 0, 1], [0, 0, 0, np.nan], [np.nan, np.nan, np.inf, np.nan]]
    np.testing.assert_array_equal(composer.render(frame)[0], expected)


def test_metals_translator_would_find_isnan(page):
    """ANGLE turns fast-math off if the call is still there once it has pruned the shader."""
    runner = BrowserRunner(page)
    page.evaluate(SPY)
    through(runner, lambda x: x + 1, np.ones(4, np.float32))
    translated = page.evaluate("spy.translated.at(-1)")
    assert "isnan(" in translated
