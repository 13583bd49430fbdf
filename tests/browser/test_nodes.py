"""Exports for `host="webgpu"`, on both back ends of three.js's WebGPURenderer."""

from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import Error

import glab
from glab import effects, shading
from glab.effects.export import threejs
from tests import programs
from tests.browser import chromium
from tests.browser.nodes import BACK_ENDS, Pipeline
from tests.browser.test_export import SIZES, in_kernel, noise
from tests.browser.test_export_programs import cropped_taps, kernel_taps, nested, with_setup


@pytest.fixture(scope="module", params=BACK_ENDS)
def pipeline(request, browsers, tmp_path_factory):
    with chromium.watched_page(browsers("webgpu")) as page:
        yield Pipeline(page, tmp_path_factory.mktemp("exported"), request.param)


# These read the most kinds of input. nodes_in_full.py has the rest of the gallery.
SOME = ["color_table", "fluid", "outline", "temporal_antialias", "trails", "volumetric_light"]


@pytest.mark.parametrize("name", SOME)
def test_the_gallery_matches_the_kernel_at_two_sizes(pipeline, name):
    frames = [noise(*size, seed) for size in SIZES for seed in range(2)]
    for found, expected in pipeline.against_kernel(getattr(effects, name), frames):
        np.testing.assert_allclose(found, expected, atol=1e-4, rtol=0)


def counted(frame, state):
    """Keeps bools and bytes, for which three.js has no render target that holds integers."""
    state["on"] = ~state.get("on", frame[..., 0] > 1)
    state["n"] = state.get("n", glab.zeros(frame.shape[:2], "uint8")) + state["on"]
    return frame * state["n"][..., None]


@pytest.mark.parametrize("effect", [with_setup, nested, counted, kernel_taps, programs.lut])
def test_setup_repeats_state_kernels_and_tables(pipeline, effect):
    for found, expected in pipeline.against_kernel(effect, [noise(9, 14, k) for k in range(3)]):
        np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("effect", [cropped_taps, kernel_taps, effects.bloom, programs.lut_by_tap])
def test_a_fast_export_uses_the_samplers_filter(pipeline, effect):
    for found, expected in pipeline.against_kernel(effect, [noise(24, 16)], precision="fast"):
        np.testing.assert_allclose(found, expected, atol=2e-2)


def tinted(frame, time, gain=2.0, steps=1, flip=False, tint: shading.Color = (1.0, 1.0, 1.0)):
    return glab.where(flip, frame[::-1], frame)[..., :3] * gain * tint + steps + time


def test_parameters_are_uniform_nodes(pipeline):
    pipeline.load(tinted, "{ gain: window.shared = TSL.uniform(3), tint: [1, 0.5, 0] }")
    frame, run = noise(5, 7), pipeline.page.evaluate
    rgb = frame[..., :3]
    found = pipeline.render(frame, delta=0.5)
    np.testing.assert_allclose(found[..., :3], rgb * 3 * [1, 0.5, 0] + 1, atol=1e-5)
    run("""() => {
      const [fx] = passes;
      [shared.value, fx.steps.value, fx.flip.value] = [4, 2, true];
      fx.tint.value.set("blue");
    }""")
    found = pipeline.render(frame)
    np.testing.assert_allclose(found[..., :3], rgb[::-1] * [0, 0, 4] + 2.5, atol=1e-5)
    assert run("passes[0].gain === shared && passes[0].time.isUniformNode")
    for code, message in {
        "passes[0].gain = 3": r"set its value, as in gain\.value",
        "effect(rig.scenePass, { gian: 2 })": "has no option gian",
        "effect(rig.scenePass, { steps: 0.5 })": "is an int in Python",
        "effect(rig.scenePass, { gain: rig.TSL.float(2).add(1) })": r"a value or a uniform\(\)",
        "effect()": "takes a colour node first",
    }.items():
        with pytest.raises(Error, match=message):
            run(f"() => {{ {code} }}")


def test_it_chains_with_stock_nodes_and_with_itself(pipeline):
    def shifted(frame, gain=2.0):
        return glab.roll(frame, 1, axis=0) * gain

    pipeline.export(shifted)
    pipeline.page.evaluate("""async () => {
      Object.assign(window, await import("three/addons/tsl/display/FXAANode.js"));
      Object.assign(window, await import("three/addons/tsl/display/GaussianBlurNode.js"));
    }""")

    def drawn(code):
        pipeline.start(code)
        return pipeline.render(frame)

    frame = np.floor(noise(12, 10) * 32) / 256  # which half floats hold
    once, twice = 2 * np.roll(frame, 1, 0), 6 * np.roll(frame, 2, 0)
    np.testing.assert_allclose(
        drawn("effect(effect(rig.scenePass), { gain: 3 })"), twice, atol=1e-5
    )
    np.testing.assert_allclose(drawn("effect(colour).add(effect(colour))"), 2 * once, atol=1e-5)
    np.testing.assert_allclose(drawn("effect(colour.mul(3))"), 3 * once, 2e-3, 1e-4)
    np.testing.assert_allclose(
        drawn("effect(colour.sample(TSL.uv().flipX()))"), once[:, ::-1], 2e-3, 1e-4
    )
    blurred = drawn("gaussianBlur(colour, null, 1)")
    found = drawn("effect(gaussianBlur(colour, null, 1))")
    np.testing.assert_allclose(found, 2 * np.roll(blurred, 1, 0), atol=1e-5)
    found = drawn("fxaa(effect(colour))")
    frame, unfiltered = once, "TSL.rtt(colour.load(TSL.ivec2(TSL.screenCoordinate)))"
    np.testing.assert_allclose(found, drawn(f"fxaa({unfiltered})"), atol=1e-5)


def test_a_last_pass_takes_no_draw_of_its_own(pipeline):
    pipeline.load(effects.vignette)
    pipeline.render(noise(8, 8))
    assert pipeline.page.evaluate("rig.draws") == 2  # with the scene's


def test_a_smaller_frame_is_drawn_at_its_size_and_stretched(pipeline):
    pipeline.export(lambda frame: frame * 0 + glab.arange(frame.shape[1])[:, None])
    pipeline.start("effect(TSL.rtt(colour).setResolutionScale(0.5))")
    expected = np.clip(np.arange(8) / 2 - 0.25, 0, 3)
    np.testing.assert_allclose(pipeline.render(noise(8, 8))[0, :, 0], expected, atol=0.01)


@pytest.mark.parametrize("effect", [effects.blur, effects.trails])
def test_lengths_are_in_css_pixels(pipeline, effect):
    frame = noise(12, 17)
    pipeline.load(effect)
    expected = pipeline.render(frame)
    pipeline.page.evaluate("rig.renderer.setPixelRatio(2)")
    try:
        found = pipeline.render(np.kron(frame, np.ones((2, 2, 1))))
    finally:
        pipeline.page.evaluate("rig.renderer.setPixelRatio(1)")
    np.testing.assert_allclose(found, np.kron(expected, np.ones((2, 2, 1))), atol=1e-5)


def test_a_heavy_pass_is_drawn_in_tiles(pipeline, monkeypatch):
    host = threejs.HOSTS["webgpu"]
    weak = host._replace(target=replace(host.target, max_draw_work=1))
    monkeypatch.setitem(threejs.HOSTS, "webgpu", weak)
    pipeline.load(effects.blur)
    frame = noise(70, 130)
    np.testing.assert_allclose(pipeline.render(frame), in_kernel(effects.blur, frame), atol=1e-4)
    assert pipeline.page.evaluate("rig.draws") >= 2 + 2 * 6


def test_images_are_upright_and_tables_can_be_replaced(pipeline):
    def shown(
        frame,
        picture: shading.Image,
        ramp: shading.Image = np.zeros((2, 2, 3)),  # noqa: B008
        cube: shading.Image = np.zeros((2, 2, 2, 3)),  # noqa: B008
    ):
        return picture[..., :3] + 10 * ramp[0, 1] + 100 * cube[1, 0, 0]

    pipeline.load(shown)
    assert not pipeline.render(noise(2, 2))[..., :3].any()
    pipeline.page.evaluate("""() => {
      const { DataTexture, Data3DTexture } = rig.THREE;
      const bytes = (length) => Uint8Array.from({ length }, (_, i) => (i % 4 === 3 ? 255 : i));
      const ready = (texture) => Object.assign(texture, { needsUpdate: true });
      passes[0].picture.value = passes[0].ramp.value = ready(new DataTexture(bytes(16), 2, 2));
      passes[0].cube.value = ready(new Data3DTexture(bytes(32), 2, 2, 2));
    }""")
    flat = np.arange(16).reshape(2, 2, 4)[::-1, :, :3] / 255
    expected = flat + 10 * flat[0, 1] + 100 * np.arange(4, 7) / 255  # the first axis is red, or x
    np.testing.assert_allclose(pipeline.render(noise(2, 2))[..., :3], expected, atol=1e-4)


def test_normals_velocities_and_the_mask_come_from_the_mrt(pipeline):
    def outputs(frame, normal, velocity, mask):
        return glab.stack([normal[..., 0], normal[..., 1], velocity[..., 1], mask], -1)

    pipeline.load(outputs)
    found = [pipeline.render(noise(65, 65)) for _ in range(3)][-1]
    scale = 32.5 / np.tan(np.radians(25))  # pixels for each unit, one unit away
    centre = 32 + round(0.4 / 5 * scale)
    np.testing.assert_allclose(found[32, centre, 2:], [0.2 / 4 * scale, 1], atol=0.05)
    assert found[24, centre, 1] > 0.3 > -0.3 > found[40, centre, 1]
    np.testing.assert_allclose(found[2, 32], [np.sin(0.5), 0, 0, 0], atol=2e-3)


def test_a_missing_input_shows_the_lines_to_add(pipeline):
    pipeline.export(lambda frame, depth, normal: normal * depth[..., None])
    lines = (
        r"scenePass.setMRT\(mrt\({ output, normal: normalView }\)\);\n.*"
        r'{ depth: scenePass.getTextureNode\("depth"\), normal: scenePass.*, camera }'
    )
    for options, lacking in ("{}", "camera"), ("rig.optionsFor(['depth'])", "normal"):
        with pytest.raises(Error, match=rf"(?s)lacks its {lacking}.*{lines}"):
            pipeline.start(f"effect(colour, {options})")
    unset = "TSL.pass(rig.stage, rig.camera).getTextureNode('normal')"
    with chromium.watched_page(pipeline.page.context.browser) as page:  # a throw ends its frame
        fresh = Pipeline(page, pipeline.folder, "webgpu")
        fresh.export(lambda frame, normal: normal)
        fresh.start(f"effect(colour, {{ camera: rig.camera, normal: {unset} }})")
        with pytest.raises(Error, match="lacks its normal"):
            fresh.render(noise(4, 4))


def test_the_lines_run_as_pasted_even_with_more_outputs_than_one_draw_has(pipeline):
    def probe(frame, normal, mask, base_color, roughness):
        return glab.stack([normal[..., 2], mask, base_color[..., 0], roughness], -1)

    pipeline.export(probe)
    with pytest.raises(Error, match="secondPass") as raised:
        pipeline.start("effect(colour)")
    lines = [line for line in raised.value.message.splitlines() if line.endswith(";")]
    pipeline.start(f"""(() => {{
      const {{ pass, mrt, output, normalView, float, diffuseColor, roughness }} = TSL;
      const {{ stage: scene, camera, ball: mesh }} = rig;
      {" ".join(lines)}
      return effect(scenePass, options);
    }})()""")
    np.testing.assert_allclose(pipeline.render(noise(33, 33))[16, 16], 1, atol=0.01)


def test_dispose_frees_every_texture(pipeline):
    textures = "rig.renderer.info.memory.textures"
    pipeline.start("colour.mul(1)")
    pipeline.render(noise(8, 8))
    before = pipeline.page.evaluate(textures)
    pipeline.export(lambda frame, previous: effects.bloom(with_setup(frame)) + previous)
    pipeline.start("effect(colour.mul(2))")
    for size in SIZES:
        pipeline.render(noise(*size))
    assert pipeline.page.evaluate(textures) > before + 3
    pipeline.start("colour.mul(1)")
    pipeline.render(noise(8, 8))
    assert pipeline.page.evaluate(textures) == before


@pytest.mark.parametrize("back_end", BACK_ENDS)
@pytest.mark.parametrize(
    "mode", [None, "logarithmicDepthBuffer", "reversedDepthBuffer", "antialias"]
)
def test_depth_and_positions_are_right_in_each_mode(browsers, tmp_path, back_end, mode):
    def probe(frame, depth, camera):
        position = shading.view_position(depth, camera)
        clip = glab.concat([position, frame[..., :1] * 0 + 1], -1) @ camera.projection.T
        return glab.stack([depth, position[..., 0], clip[..., 2] / clip[..., 3]], -1)

    with chromium.watched_page(browsers("webgpu")) as page:
        pipeline = Pipeline(page, tmp_path, back_end, **{mode: True} if mode else {})
        pipeline.export(probe)
        lenses = {"PerspectiveCamera(50, 1, 1, 30)": 30 / 29 * (1 - 1 / 4) * 2 - 1}
        lenses["OrthographicCamera(-9, 9, 9, -9, 1, 30)"] = 3 / 29 * 2 - 1
        for lens, z in lenses.items():
            pipeline.start(f"""(() => {{
              const camera = new THREE.{lens}, own = TSL.pass(rig.stage, camera);
              return effect(own, {{ depth: own.getTextureNode("depth"), camera }});
            }})()""")
            found = pipeline.render(noise(129, 129))[..., :3]
            np.testing.assert_allclose(found[64, 64], [4, 0, z], atol=0.02)  # the ball
        np.testing.assert_allclose(found[0, 0], [30, -9 + 9 / 129, 1], atol=1e-3)  # nothing
