"""Effects as people use them: rerun, paused, shared, reloaded, and beside pythreejs's own view."""

import pytest
from playwright.sync_api import expect

from tests.browser.live import expect_pixel, prepared, shown, wait_frames
from tests.browser.test_effect import GREY, PATIENT, drag

SLOW_LINKING = """() => {
  const proto = WebGL2RenderingContext.prototype, { linkProgram } = proto;
  proto.linkProgram = function (program) {
    proto.linkProgram = linkProgram;
    for (const end = performance.now() + 12_000; performance.now() < end; );
    linkProgram.call(this, program);
  };
}"""
TEXTURES = "[...spy.live].filter((each) => each instanceof WebGLTexture).length"


@pytest.fixture
def lab(lab):
    yield from prepared(lab)


def test_a_materials_update_reaches_both_renderers(lab):
    theirs = lab.run("renderer = flag_renderer(10); renderer")
    output = lab.run("effect = Effect(renderer, lambda frame: frame, wipe=0); effect")
    expect_pixel(output, 5, 50, (128, 128, 128))
    for colour in ([0, 1, 0], [1, 0, 1]):
        lab.run(f"""
await glab.capture(renderer)
material = renderer.scene.children[1].material
material.map = None if material.map else TensorTexture([[{colour}]])
material.color = "white" if material.map else "magenta"
material.needsUpdate = True
close((await glab.capture(renderer, "RGB")).numpy()[5, 50], {colour})
""")
        expect_pixel(output, 5, 50, [255 * c for c in colour])
        wait_frames(lab.page, 3)
        assert shown(theirs)[5, 50, :3].tolist() == colour


def test_an_edited_shader_reaches_both_renderers(lab):
    theirs = lab.run("""
renderer = flag_renderer(10)
vertex = "void main() { gl_Position = projectionMatrix * modelViewMatrix * vec4(position, 1.0); }"
paint = "void main() { gl_FragColor = vec4(%d, %d, 0, 1); }"
material = p3.ShaderMaterial(vertexShader=vertex, fragmentShader=paint % (1, 1))
renderer.scene.children[1].material = material
renderer""")
    lab.run("""
close((await glab.capture(renderer, "RG")).numpy()[5, 50], [1, 1])
material.fragmentShader = paint % (0, 1)
material.needsUpdate = True
close((await glab.capture(renderer, "RG")).numpy()[5, 50], [0, 1])""")
    wait_frames(lab.page, 3)
    assert shown(theirs)[5, 50, :3].tolist() == [0, 1, 0]


def test_reruns_and_a_restart_give_gl_objects_back(lab):
    output = lab.run("Effect(Scene('neon', width=16, height=9), effects.trails)")
    counts = []
    for _ in range(6):
        expect_pixel(output, 0, 0, (11, 10, 24))
        counts.append(lab.page.evaluate(TEXTURES))
        lab.command("notebook:run-cell")
    expect_pixel(output, 0, 0, (11, 10, 24))
    lab.page.wait_for_function(f"{TEXTURES} <= {counts[0]}", timeout=30_000)
    lab.restart()
    expect(output.locator(".glab-error")).to_contain_text("the kernel has stopped", **PATIENT)
    lab.page.wait_for_function(f"{TEXTURES} <= {counts[0] - 4}", timeout=30_000)


def test_a_paused_effect_is_captured_as_it_is_shown_while_its_source_plays(lab):
    output = lab.run("""
import ipywidgets
clock = Scene("return (t) => { scene.background = new THREE.Color(t, 0, 0) }", width=8, height=2)
paused = Effect(clock, lambda frame, previous: frame + previous + 0.25, playing=False, wipe=0)
ipywidgets.VBox([paused, clock])""")
    output.locator("canvas").last.scroll_into_view_if_needed()
    expect(output.locator(".glab-clock").last).to_contain_text("fps", **PATIENT)
    on_screen = shown(output.locator(".glab-live").first)[0, 0, :3].tolist()
    lab.run(f"""
first = (await glab.capture(paused, "RGB", linear=True)).numpy()
close(first[..., 1], 0.25)
await glab.capture(clock)
close((await glab.capture(paused, "RGB", linear=True)).numpy(), first, atol=0)
close((await glab.capture(paused, "RGB")).numpy(), {on_screen}, atol=0.01)
""")


def test_the_probe_follows_a_slider_and_a_swap(lab):
    output = lab.run(GREY + "effect.playing = False\neffect")
    output.get_by_role("button", name="probe").click()
    output.locator("canvas").hover(position={"x": 302, "y": 5})
    result = output.locator(".glab-probe > div").last
    expect(result).to_contain_text("0.50.50.5", **PATIENT)
    lab.page.mouse.move(0, 0)
    output.get_by_role("slider", name="gain").fill("1.5")
    expect(result).to_contain_text("0.750.750.75", **PATIENT)
    lab.run("effect.function = lambda frame: frame * 4")
    expect(result).to_contain_text("2224", **PATIENT)


def test_a_check_waits_for_a_slow_compile_and_says_so(lab):
    lab.run("effect = Effect(FLAG, lambda frame: frame); await effect.check()")
    lab.page.evaluate(SLOW_LINKING)
    output = lab.run("""
effect.function = effects.sobel
assert (await effect.check(timeout=5)).largest_difference < 1e-4""")
    expect(output).to_contain_text("still compiling shaders")


def test_a_syntax_error_has_its_line(lab):
    lab.run("""
with pytest.raises(BrowserError, match=r"line 2: SyntaxError.*\\n +let b = ;"):
    await glab.capture(Scene("let a = 1;\\nlet b = ;\\nlet c = 3;"))""")


def test_an_orbit_survives_a_reload(lab):
    lab.restart()
    output = lab.run("""
import glab
code = "scene.add(new THREE.Mesh(new THREE.BoxGeometry(3, 3, 3), new THREE.MeshNormalMaterial()))"
scene = glab.widgets.Scene(code, width=80, height=40)
scene""")
    expect_pixel(output, 20, 40, (188, 188, 255))
    box = output.locator("canvas").bounding_box()
    drag(lab.page, (box["x"] + 100, box["y"] + 50), (15, 10))
    lab.expect_value("bool(scene._view)", True)
    wait_frames(lab.page, 3)
    colour = shown(output)[20, 40, :3] * 255
    assert abs(colour[0] - 188) > 10
    lab.reload()
    expect_pixel(lab.notebook.locator(".glab-live").last, 20, 40, colour.tolist())
