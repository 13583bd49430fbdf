"""Each source through `glab.capture` in JupyterLab. The assertions run in the notebook's cells."""

import base64
import json

import nbformat
import numpy as np
import pytest
from PIL import Image

from tests.browser.live import expect_pixel, prepared


@pytest.fixture
def lab(lab):
    yield from prepared(lab)


def test_run_all_captures_a_pythreejs_scene_that_was_never_displayed(lab):
    cells = [
        "import glab, pythreejs as p3",
        "red = p3.Renderer(p3.Scene(background='red'), p3.PerspectiveCamera(), width=4, height=4)",
        "frame = await glab.capture(red)",
        "pixels = frame.tolist()",
    ]
    notebook = nbformat.v4.new_notebook(
        cells=[nbformat.v4.new_code_cell(cell) for cell in cells],
        metadata={"kernelspec": {"name": "python3", "display_name": "Python 3"}},
    )
    nbformat.write(notebook, lab.server.notebooks / "red.ipynb")
    lab.run_all("red.ipynb")
    assert lab.value("pixels") == [[[1, 0, 0, 1]] * 4] * 4


def test_each_source_is_upright_and_has_the_colours_on_the_screen(lab):
    lab.run("""
sources = [
    flag_renderer(), flag_renderer(antialias=True), Scene(FLAG_SCENE, width=6, height=4),
    Canvas(FLAG_CANVAS, width=6, height=4), FLAG, glab.asarray(FLAG), np.uint8(FLAG[..., :3] * 255),
]
for source in sources:
    frame = await glab.capture(source)
    assert (frame.shape, frame.dtype) == ((4, 6, 4), np.float32)
    close(frame.numpy(), FLAG)
    close((await glab.capture(source, "bR", linear=True)).numpy(), decode(FLAG)[..., [2, 0]])
    close((await glab.capture(source, size=(2, 2))).numpy()[:, :, 2], [[0, 128 / 255], [1, 1]])
for source in sources[:3]:
    close((await glab.capture(source, depth=True)).numpy(), FLAG_DEPTH)
""")


def test_alpha_is_straight_and_linear_light_is_not_clipped(lab):
    lab.run("""
scene = Scene('''renderer.setClearColor(0, 0);
  const material = new THREE.MeshBasicMaterial({ transparent: true, opacity: 0.5 });
  material.color.setRGB(4, 0.5, 0);
  scene.add(new THREE.Mesh(new THREE.PlaneGeometry(99, 99), material));''', width=3, height=2)
close((await glab.capture(scene, linear=True)).numpy(), [4, 0.5, 0, 0.5])
close((await glab.capture(scene)).numpy(), [1, 0.7354, 0, 0.5])
close((await glab.capture(scene, depth=True)).numpy(), 5, atol=1e-3)

toned = Scene(scene.code + "renderer.toneMapping = THREE.ReinhardToneMapping", width=3, height=2)
close(decode((await glab.capture(toned, "RG")).numpy()), [4 / 5, 1 / 3])
close((await glab.capture(scene, "R")).numpy(), 1)  # the setting stays with its scene

glass = p3.MeshBasicMaterial(color="#ff8000", transparent=True, opacity=0.5)
pane = p3.Mesh(p3.PlaneGeometry(99, 99), glass, position=(0, 0, -1))
size = {"width": 3, "height": 2}
world = p3.Scene(children=[pane], background=None)
old = p3.Renderer(world, p3.PerspectiveCamera(), alpha=True, clearOpacity=0, **size)
canvas = Canvas("ctx.fillStyle = '#ff800080'; ctx.fillRect(0, 0, 3, 2)", background=None, **size)
for source in old, canvas:
    close((await glab.capture(source)).numpy(), [1, 0.5, 0, 0.5], atol=0.01)
""")


def test_a_capture_shows_the_changes_made_just_before_it(lab):
    lab.run("""
renderer = flag_renderer()
texture = TensorTexture(glab.asarray(FLAG[::-1]))
wall = p3.Mesh(p3.PlaneGeometry(6, 4), p3.MeshBasicMaterial(map=texture), position=(0, 0, -1.5))
await glab.capture(renderer)
renderer.scene.add(wall)
close((await glab.capture(renderer)).numpy(), FLAG[::-1])
texture.tensor = glab.asarray(FLAG[:, ::-1])
close((await glab.capture(renderer)).numpy(), FLAG[:, ::-1])

picture = Picture(FLAG)
await glab.capture(picture)
picture.image = FLAG[1:, 1:]
close((await glab.capture(picture)).numpy(), FLAG[1:, 1:])

clock = Scene("return (t) => { scene.background = new THREE.Color(t, 0, 0) }", width=2, height=2)
close((await glab.capture(clock, "R", linear=True, time=2.5)).numpy(), 2.5)
clock.code, clock.width, clock.height = FLAG_SCENE, 6, 4
close((await glab.capture(clock)).numpy(), FLAG)
""")


def test_a_full_hd_float_frame_comes_in_chunks(lab):
    output = lab.run("""
steps = []
ramp = np.linspace(0, 5, 4 * 6 * 4, dtype=np.float32).reshape(4, 6, 4)
picture = Picture(ramp, linear=True)
note = lambda *step: steps.append(step)
frame = await glab.capture(picture, linear=True, size=(1080, 1920), progress=note)
close(frame.numpy(), glab.image.resize(ramp, (1080, 1920)).numpy())
assert len(steps) == 8 and steps == sorted(steps) and steps[-1] == (1080 * 1920 * 16,) * 2
frame = await glab.capture(picture, size=(600, 600))
""")
    assert lab.cells()[-1]["outputs"], "the default progress bar was displayed"
    assert output.locator("progress").count() == 0


def test_faults_raise_clear_errors(lab):
    lab.run("""
faults = {
    "const a = 1;\\na.b.c();": r"line 2: TypeError.*\\n +a.b.c\\(\\);",
    "let let": "SyntaxError",
    "renderer.setAnimationLoop(() => {})": "return a function of the time",
    "camera = null": "a camera in camera",
    "return () => { throw new Error('later') }": "line 1: Error: later",
    "return () => renderer.forceContextLoss()": "context was lost",
}
for code, message in faults.items():
    with pytest.raises(BrowserError, match=message):
        await glab.capture(Scene(code, width=2, height=2))
with pytest.raises(BrowserError, match="line 1: ReferenceError: .*oops"):
    await glab.capture(Canvas("oops()"))
with pytest.raises(BrowserError, match="wood could not be loaded"):
    code = "scene.background = new THREE.TextureLoader().load(files.wood)"
    await glab.capture(Scene(code, files={"wood": b"no picture"}, width=2, height=2))
with pytest.raises(BrowserError, match="material does not compile"):
    await glab.capture(Scene('''scene.add(new THREE.Mesh(new THREE.PlaneGeometry(),
      new THREE.ShaderMaterial({ fragmentShader: "oops" })))''', width=2, height=2))
with pytest.raises(TimeoutError, match="0.5 s"):
    await glab.capture(Scene("await new Promise(() => {})"), timeout=0.5)
close((await glab.capture(FLAG)).numpy(), FLAG)
""")


def test_one_scenes_settings_do_not_reach_another(lab):
    lab.run("""
plain = Scene("if (!renderer.shadowMap.enabled) throw 'no shadows'", width=2, height=2)
meddler = Scene('''
  renderer.autoClear = renderer.autoClearColor = renderer.shadowMap.enabled = false;
  renderer.setClearColor("red");
  renderer.setClearAlpha(0.5);''', width=2, height=2)
close((await glab.capture(meddler, "GA")).numpy(), [0, 0.5])
close((await glab.capture(plain)).numpy(), [0, 0, 0, 1])
""")


def test_a_canvas_can_be_drawn_on(lab):
    output = lab.run("pad = Canvas(width=200, height=60, brush_color='red'); pad")
    expect_pixel(output, 10, 50, (255, 255, 255))
    box = output.locator("canvas").bounding_box()
    scale, mouse = box["width"] / 200, lab.page.mouse
    mouse.move(box["x"] + 20 * scale, box["y"] + 10 * scale)
    mouse.down()
    mouse.move(box["x"] + 80 * scale, box["y"] + 10 * scale)
    mouse.up()
    expect_pixel(output, 10, 50, (255, 0, 0))
    lab.run("""
drawn = (await glab.capture(pad, "RGB")).numpy()
close(drawn[8:12, 20:80], [1, 0, 0]), close(drawn[20:], 1), close(drawn[:, 90:], 1)
pad.clear()
close((await glab.capture(pad)).numpy(), 1)
""")


def test_a_gltf_model_loads_with_the_files_beside_it(lab):
    corners = np.float32([[-1, -1, 0], [1, -1, 0], [-1, 1, 0]])
    data = corners.tobytes() + np.float32([[0, 1], [0, 1], [0, -0.2]]).tobytes()
    views = [{"buffer": 0, "byteLength": 36}, {"buffer": 0, "byteOffset": 36, "byteLength": 24}]
    floats = {"componentType": 5126, "count": 3}
    model = {
        "asset": {"version": "2.0"},
        "extensionsUsed": ["KHR_materials_unlit"],
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [
            {"primitives": [{"attributes": {"POSITION": 0, "TEXCOORD_0": 1}, "material": 0}]}
        ],
        "materials": [
            {
                "pbrMetallicRoughness": {"baseColorTexture": {"index": 0}},
                "extensions": {"KHR_materials_unlit": {}},
            }
        ],
        "textures": [{"source": 0}],
        "images": [{"uri": "green%20paint.png"}],
        "buffers": [{"byteLength": 60, "uri": f"data:;base64,{base64.b64encode(data).decode()}"}],
        "bufferViews": views,
        "accessors": [
            {"bufferView": 0, "type": "VEC3", "min": [-1, -1, 0], "max": [1, 1, 0], **floats},
            {"bufferView": 1, "type": "VEC2", **floats},
        ],
    }
    (lab.server.notebooks / "wedge.gltf").write_text(json.dumps(model))
    Image.new("RGB", (2, 2), "lime").save(lab.server.notebooks / "green paint.png")
    lab.run("""
frame = (await glab.capture(Scene.from_gltf("wedge.gltf", width=40, height=40), "RGB")).numpy()
close(frame[24, 15], [0, 1, 0])
close(frame[14, 26], frame[0, 0])
""")


def test_widgets_that_were_slow_to_start_still_hear_the_kernel(lab):
    with lab.slow_to_start():
        lab.run("""
glab.widgets.runtime.runtime().close()
picture = Picture(FLAG)
close((await glab.capture(picture, timeout=20)).numpy(), FLAG)
for image in (FLAG[::-1], FLAG[:, ::-1]):  # now the runtime is ready before the source is
    close((await glab.capture(image, timeout=20)).numpy(), image)""")
