"""Notebook code and page probes that the tests of sources and effects share."""

import base64
import io

import numpy as np
from PIL import Image

PRELUDE = '''
import numpy as np, pytest, pythreejs as p3, glab
from glab import effects
from glab.errors import BrowserError
from glab.widgets import Canvas, Effect, Picture, Scene, TensorTexture

def close(found, expected, atol=1e-4):
    np.testing.assert_allclose(found, np.broadcast_to(expected, found.shape), atol=atol, rtol=0)

def decode(v):
    return np.where(v <= 0.04045, v / 12.92, ((v + 0.055) / 1.055) ** 2.4)

# 4 rows of 6: red at the top left and grey at the top right, on blue.
FLAG = np.tile(np.float32([0, 0, 1, 1]), (4, 6, 1))
FLAG[:2, :3], FLAG[:2, 3:] = [1, 0, 0, 1], [*[128 / 255] * 3, 1]
FLAG_CANVAS = """
  const boxes = [["blue", 0, 2, 6, 2], ["red", 0, 0, 3, 2], ["#808080", 3, 0, 3, 2]];
  for (const [colour, ...box] of boxes) {
    ctx.fillStyle = colour;
    ctx.fillRect(...box);
  }"""
FLAG_SCENE = """
  scene.background = new THREE.Color("blue");
  const camera = new THREE.OrthographicCamera(-3, 3, 2, -2, 1, 9);
  for (const [color, x, z] of [["red", -1.5, -2], ["#808080", 1.5, -4]]) {
    const material = new THREE.MeshBasicMaterial({ color });
    const mesh = new THREE.Mesh(new THREE.PlaneGeometry(3, 2), material);
    mesh.position.set(x, 1, z);
    scene.add(mesh);
  }"""
FLAG_DEPTH = np.float32([[2] * 3 + [4] * 3] * 2 + [[9] * 6] * 2)[..., None]

def flag_renderer(scale=1, **options):
    meshes = [
        p3.Mesh(p3.PlaneGeometry(3, 2), p3.MeshBasicMaterial(color=colour), position=(x, 1, z))
        for colour, x, z in [("red", -1.5, -2), ("#808080", 1.5, -4)]
    ]
    scene = p3.Scene(children=meshes, background="blue")
    camera = p3.OrthographicCamera(-3, 3, 2, -2, 1, 9)
    return p3.Renderer(scene, camera, width=6 * scale, height=4 * scale, **options)
'''

# Counts calls on every WebGL2 context, and remembers the one that drew last.
SPY = """() => {
  if (window.spy) return;
  window.spy = { calls: {} };
  const proto = WebGL2RenderingContext.prototype;
  const kinds = ["Texture", "Framebuffer", "Renderbuffer", "Program", "Sampler", "Buffer"];
  const names = ["readPixels", "linkProgram", "drawArrays"];
  spy.live = new Set();
  for (const name of [...names, ...kinds.flatMap((kind) => [`create${kind}`, `delete${kind}`])]) {
    const original = proto[name];
    spy.calls[name] = 0;
    proto[name] = function (...args) {
      const result = original.apply(this, args);
      spy.calls[name]++;
      if (name === "drawArrays") spy.gl = this;
      if (name.startsWith("create")) spy.live.add(result);
      if (name.startsWith("delete")) spy.live.delete(args[0]);
      return result;
    };
  }
  const send = WebSocket.prototype.send;
  spy.calls.comm = 0;
  WebSocket.prototype.send = function (data) {
    const text = typeof data === "string" ? data : new TextDecoder().decode(data);
    if (text.includes("comm_msg")) spy.calls.comm++;
    send.call(this, data);
  };
}"""


def prepared(lab):
    """The body of a fixture. Afterwards nothing goes on rendering, or weighs on a reload."""
    lab.page.evaluate(SPY)
    lab.run(PRELUDE)
    yield lab
    lab.reset()
    lab.run("import ipywidgets; ipywidgets.Widget.close_all()")


def shown(output):
    """The widget's canvas as RGBA in 0..1."""
    url = output.locator("canvas").evaluate("canvas => canvas.toDataURL()")
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))) / 255


def expect_pixel(output, row, column, colour):
    """Wait until the canvas has this RGB colour, in bytes, at a pixel."""
    output.scroll_into_view_if_needed(timeout=60_000)
    output.page.wait_for_function(
        """([canvas, row, column, colour]) => {
          const { data } = canvas.getContext("2d").getImageData(column, row, 1, 1);
          return data[3] > 0 && colour.every((value, i) => Math.abs(value - data[i]) <= 1);
        }""",
        arg=[output.locator("canvas").element_handle(), row, column, list(colour)],
        timeout=60_000,
    )


def calls(page):
    return page.evaluate("spy.calls")


def wait_for_draws(page, count):
    page.wait_for_function("n => spy.calls.drawArrays >= n", arg=calls(page)["drawArrays"] + count)


def wait_frames(page, count):
    page.evaluate("async n => { while (n--) await new Promise(requestAnimationFrame); }", count)
