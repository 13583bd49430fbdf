"""Exported passes in stock three.js, against the kernel and NumPy."""

import inspect
import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import Error as PageError

import glab
from glab import effects
from glab.effects.compiling import as_rgba
from glab.widgets import Effect
from tests.browser import chromium
from tests.browser.composer import Composer

SIZES = [(37, 53), (24, 16)]
KERNEL = np.random.default_rng(1).normal(size=(3, 3, 4, 8)).astype(np.float32) / 6
TABLE = np.random.default_rng(2).random((300, 3), np.float32)


@pytest.fixture(scope="module")
def composer(browsers, tmp_path_factory):
    with chromium.watched_page(browsers("swiftshader")) as page:
        yield Composer(page, tmp_path_factory.mktemp("exported"))


def noise(height, width, seed=0):
    return np.random.default_rng(seed).random((height, width, 4), np.float32) * 2


def in_kernel(function, frame, **inputs):
    wanted = {
        k: glab.asarray(v) for k, v in inputs.items() if k in inspect.signature(function).parameters
    }
    frame = glab.asarray(frame)
    return as_rgba(function(frame, **wanted), frame).numpy()


def rearranged(frame, xp=glab):
    half = frame.shape[1] // 2
    swapped = xp.concat([frame[:, half:], frame[::-1, :half]], axis=1)
    return xp.pad(swapped, ((1, 0), (0, 0), (0, 0)))[:-1] - frame.mean(axis=(0, 1))


def looked_up(frame, xp=glab):
    index = xp.astype(frame[..., 0] * 128, xp.int32)
    busiest = xp.max(index, axis=1, keepdims=True)
    return xp.concat([xp.asarray(TABLE)[index], (index == busiest)[..., None] * 1.0], axis=2)


@pytest.mark.parametrize("function", [rearranged, looked_up])
def test_it_follows_any_size_as_numpy_does(composer, function):
    composer.load(function)
    for size in [*SIZES, (1, 1), (1, 7), (130, 3)]:
        frame = noise(*size)
        np.testing.assert_allclose(composer.render(frame), function(frame, np), atol=1e-5)


def test_convolutions_and_resizing_follow_the_size(composer):
    def network(frame):
        features = glab.nn.conv2d(frame, KERNEL, strides=2, padding="same")
        return glab.image.resize(features[..., 2:5], frame.shape[:2])

    composer.load(network)
    for size in SIZES:
        frame = noise(*size)
        np.testing.assert_allclose(composer.render(frame), in_kernel(network, frame), atol=1e-4)


def test_many_loads_of_a_filtered_frame_mix_no_pixels_and_leave_no_sampler_bound(composer):
    def brightest(frame, xp=glab):
        return xp.stack([xp.roll(frame, k, axis=k % 2) for k in range(12)]).max(axis=0)

    composer.load(brightest)
    frame = noise(37, 53)
    frame[5, 7] = np.nan  # which a filter would spread, even with a weight of 0
    np.testing.assert_array_equal(composer.render(frame), brightest(frame, np))
    assert any("unfiltered(" in each.read_text() for each in composer.folder.glob("*.js"))
    assert composer.page.evaluate("""() => {
      const gl = rig.renderer.getContext();
      rig.renderer.state.activeTexture(gl.TEXTURE0);
      return gl.getParameter(gl.SAMPLER_BINDING) === null;
    }""")


def test_a_size_that_the_passes_cannot_serve_is_an_error(composer):
    composer.load(lambda frame: frame - frame[20, 30])
    frame = noise(21, 31)
    np.testing.assert_allclose(composer.render(frame), frame - frame[20, 30], atol=1e-6)
    with pytest.raises(PageError, match=r"cannot run at 31x20: it needs .*height"):
        composer.render(frame[:20])


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("output_pass", [False, True])
def test_identity_passes_keep_the_brightness(composer, count, output_pass):
    composer.load(lambda frame: frame, count=count)
    if output_pass:
        composer.page.evaluate("rig.composer.addPass(new rig.OutputPass())")
    frame = np.broadcast_to([0.5, 0.5, 0.5, 1], (4, 4, 4))
    shown = composer.render(frame, screen=(4, 4))
    np.testing.assert_allclose(shown, np.broadcast_to([188, 188, 188, 255], shown.shape), atol=1)


def test_the_screen_may_be_larger_than_the_composer_and_conversion_may_be_off(composer):
    composer.load(lambda frame: frame[..., :3] / 2, "{ convert: false }")
    frame = noise(3, 5)
    expected = (frame[..., :3] / 2 * 255).repeat(2, 0).repeat(2, 1)
    np.testing.assert_allclose(composer.render(frame, screen=(6, 10))[..., :3], expected, atol=1)


def test_parameters_and_time_are_uniforms(composer):
    def scaled(frame, time, luminance=1.0, steps=2, on=True, result: float = 1):
        return glab.where(on, frame * luminance + steps + time, 0) * result

    frame = noise(2, 3)
    composer.load(scaled, "{ luminance: 2 }", values={"steps": 3})
    np.testing.assert_allclose(composer.render(frame, delta=0.5), frame * 2 + 3, atol=1e-6)
    programs = composer.page.evaluate("rig.renderer.info.programs.map((p) => p.id)")
    composer.page.evaluate("passes[0].luminance = 4; passes[0].uniforms.steps.value = 1")
    np.testing.assert_allclose(composer.render(frame), frame * 4 + 1.5, atol=1e-6)
    composer.page.evaluate("passes[0].result = 0.5")
    np.testing.assert_allclose(composer.render(frame), frame * 2 + 0.75, atol=1e-6)
    with pytest.raises(PageError, match=r"steps is an int in Python, so it cannot be 1\.5"):
        composer.page.evaluate("passes[0].uniforms.steps.value = 1.5")
    composer.page.evaluate("passes[0].on = false")
    assert not composer.render(frame).any()
    assert composer.page.evaluate("rig.renderer.info.programs.map((p) => p.id)") == programs
    with pytest.raises(PageError, match="no parameter gian; it has"):
        composer.load(scaled, "{ gian: 2 }")


def test_depth_needs_a_camera_and_takes_either_of_the_composers_textures(composer):
    with pytest.raises(PageError, match="needs a camera"):
        composer.load(effects.fog, "{ camera: null }")
    composer.load(lambda frame, depth: depth)
    composer.page.evaluate(
        "() => { passes[0].depthTexture = rig.composer.renderTarget1.depthTexture }"
    )
    for seed in range(2):
        depth = 2 + 10 * noise(3, 4, seed)[..., 0]
        np.testing.assert_allclose(composer.render(noise(3, 4), depth)[..., 0], depth, rtol=1e-4)


def test_depth_after_another_pass_is_right_or_refused(composer):
    def stamped(frame, depth):
        return glab.concat([depth[..., None], frame[..., :3]], axis=2)

    composer.load(stamped, "{ scene: rig.scene }", count=2)
    for seed, size in enumerate([(3, 4), (3, 4), (5, 2)]):
        depth = 2 + 10 * noise(*size, seed)[..., 0]
        found = composer.render(noise(*size), depth)
        np.testing.assert_allclose(found[..., :2], np.dstack([depth, depth]), rtol=1e-4)
    composer.load(stamped, count=2)
    with pytest.raises(PageError, match="give it the scene option"):
        composer.render(noise(3, 4))
    composer.page.evaluate("rig.renderer.setRenderTarget(null)")
    composer.page.evaluate(
        "() => { passes[1].depthTexture = rig.composer.renderTarget1.depthTexture }"
    )
    with composer.page.expect_console_message(lambda message: "scene option" in message.text):
        composer.render(noise(3, 4))


@pytest.mark.parametrize("function", [lambda frame: frame, effects.trails])
def test_a_fractional_pixel_ratio_leaves_no_seam(composer, function):
    composer.load(function, "{ convert: false }")
    frame = noise(7, 7) / 2
    composer.render(frame)
    # The screen is 7.5 pixels a side: the canvas has 7, and the viewport 8.
    composer.page.evaluate("rig.renderer.setPixelRatio(1.5)")
    found = composer.page.evaluate("""() => {
      const [gl, pixels] = [rig.renderer.getContext(), new Uint8Array(7 * 7 * 4)];
      rig.renderer.setSize(5, 5);
      rig.composer.renderToScreen = true;
      rig.composer.render();
      rig.renderer.resetState();
      gl.readPixels(0, 0, 7, 7, gl.RGBA, gl.UNSIGNED_BYTE, pixels);
      rig.renderer.setPixelRatio(1);
      return [...pixels];
    }""")
    np.testing.assert_allclose(np.reshape(found, (7, 7, 4))[::-1], frame * 255, atol=1)


def test_dispose_frees_every_texture_and_program(composer):
    def everything(frame, previous, depth):
        table = glab.asarray(TABLE)[glab.arange(frame.shape[1]) % 300]
        return effects.fog(effects.blur(frame + previous), depth)[..., :3] * table

    def held():
        return composer.page.evaluate(
            "[rig.renderer.info.memory.textures, rig.renderer.info.programs.length]"
        )

    counts = []
    for function in (lambda frame: frame, everything):
        composer.load(function, "{ scene: rig.scene }")
        composer.render(noise(8, 8))
        during = held()
        composer.page.evaluate("rig.start([])")
        counts.append(held())
        assert np.greater(during, counts[-1]).all()
    assert counts[0] == counts[1]


def test_the_demo_page_opens_from_a_file(page, tmp_path):
    def tinted(frame, depth, red=1.0):
        return glab.stack([depth * 0 + red, frame[..., 1], frame[..., 2]], axis=-1)

    def red():
        page.evaluate(
            "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
        )
        pixels = np.asarray(Image.open(io.BytesIO(page.screenshot())))[130:]
        assert pixels[..., 1].std() > 3, "the scene shows through"
        return np.unique(pixels[..., 0]).tolist()

    glab.export_threejs(tinted, tmp_path / "tinted.js", demo=True)
    page.set_viewport_size({"width": 120, "height": 160})
    page.goto((tmp_path / "tinted.html").as_uri())
    assert red() == [255]
    page.get_by_role("slider", name="red").fill("0")
    assert page.locator(".glab-number").inner_text() == "0"
    assert red() == [0]


def test_a_chain_of_effects_is_exported_whole(composer):
    def echo(frame, previous, state, gain=1.0, shift=(0, 0, 0, 0)):
        state["count"] = count = state.get("count", 0.0) + gain
        return frame + previous / 2 + count + glab.asarray(shift)

    first = Effect(np.zeros((2, 2)), echo, gain=2, shift=(1, 0, 0, 0))
    composer.load(Effect(Effect(first, lambda frame: frame[::-1, :, 0]), echo))
    composer.page.evaluate("passes[0].echo_gain += 1")
    frame, inner, outer = noise(3, 5), 0, 0
    for count in 1, 2, 3:
        inner = frame + inner / 2 + 3 * count + [1, 0, 0, 0]
        outer = np.dstack([inner[::-1, :, [0, 0, 0]], inner[..., 3]]) + outer / 2 + count
        np.testing.assert_allclose(composer.render(frame), outer, atol=1e-5)
