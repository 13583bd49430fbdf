"""Films the README's animation in a real JupyterLab: `python -m docs.animation`."""

import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont
from playwright.sync_api import Locator, expect

from tests.browser.explorer import Explorer, centre
from tests.browser.jupyter import PATIENCE, Lab
from tests.browser.scripted import open_lab

Point = tuple[float, float]
Shot = tuple[Image.Image, int]  # a picture, and the milliseconds for which it is shown

WIDTH, HEIGHT, STRIP = 800, 450, 40
FRAME = 80  # ms
NAVY, GREY = "#1d2440", "#9aa3bd"
POINTER = np.array([(0, 0), (0, 17), (4, 13), (7, 20), (10, 19), (7, 12), (12, 12)])
PRELUDE = """
import glab, numpy as np
from glab.widgets import Gallery, ModelExplorer, Scene
t = glab.asarray(np.arange(30).reshape(2, 3, 5))
model = glab.load_model(glab.samples.selfie_model())
photo = glab.image.resize(glab.samples.portrait(), (256, 256))
"""
# The page's animations follow `clock`, so that the film is smooth however slowly it is shot.
CLOCK = """() => {
  window.clock = performance.now();
  const request = requestAnimationFrame;
  window.requestAnimationFrame = (callback) => request(() => callback(clock));
  performance.now = () => clock;
}"""
TICK = """async (ms) => {
  clock += ms;
  for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
}"""


class Camera:
    """Films one widget, with the pointer drawn in."""

    def __init__(self, lab: Lab, code: str) -> None:
        lab.reset()
        self.page, self.at = lab.page, (0.0, 0.0)
        self.output = lab.run(f"w = {code}\nw.layout.width = '{WIDTH - 16}px'\nw")
        self.widget = self.output.locator(".glab-widget").first
        self.widget.evaluate("widget => widget.scrollIntoView({ block: 'end' })")
        self.page.wait_for_timeout(3000)

    def shoot(self, milliseconds: int = FRAME) -> Shot:
        self.page.evaluate(TICK, FRAME)
        box = self.widget.bounding_box()
        picture = Image.open(io.BytesIO(self.page.screenshot(clip=box))).convert("RGB")
        outline = POINTER + np.subtract(self.at, (box["x"], box["y"]))
        ImageDraw.Draw(picture).polygon([*map(tuple, outline)], "black", "white")
        return picture, milliseconds

    def glide(self, to: Point, frames: int = 4, rest: int = FRAME) -> Iterator[Shot]:
        for k, point in enumerate(np.linspace(self.at, to, frames + 1)[1:].tolist(), 1):
            self.at = point
            self.page.mouse.move(*point)
            yield self.shoot(rest if k == frames else FRAME)

    def press(self, control: Locator) -> Iterator[Shot]:
        yield from self.glide(centre(control.bounding_box()), 3)
        control.click()
        self.page.wait_for_timeout(2500)  # for the kernel


def layouts(lab: Lab) -> Iterator[Shot]:
    camera = Camera(lab, 'glab.show(t, "unpacked")')
    explorer = Explorer(camera.output)
    yield from camera.glide(explorer.element((0, 1, 3)), 1, rest=1000)
    yield from camera.glide(explorer.element((1, 1, 2)), rest=700)
    camera.page.mouse.click(*camera.at)
    for name in "packed", "dense":
        yield from camera.press(explorer.button("layout", name))
        yield from (camera.shoot() for _ in range(9))
        yield camera.shoot(900)


def effects(lab: Lab) -> Iterator[Shot]:
    scene = 'Scene("shapes", width=400, height=270)'
    camera = Camera(lab, f'Gallery({scene}, "sobel", wipe=0.85, playing=False)')
    expect(camera.widget.locator(".glab-clock")).to_contain_text("ms", timeout=PATIENCE * 1000)
    camera.page.add_style_tag(content=".glab-clock { display: none }")  # it would show film time
    box = camera.widget.locator(".glab-frame").bounding_box()

    def drag(start: float, end: float, frames: int) -> Iterator[Shot]:
        points = [(box["x"] + share * box["width"], centre(box)[1]) for share in (start, end)]
        yield from camera.glide(points[0], 1, rest=300)
        camera.page.mouse.down()
        yield from camera.glide(points[1], frames, rest=700)
        camera.page.mouse.up()

    yield from drag(0.85, 0.3, 9)  # the divider
    lab.value("setattr(w, 'name', 'toon')")
    expect(camera.widget).to_contain_text("def toon", timeout=PATIENCE * 1000)
    camera.page.wait_for_timeout(3000)
    yield from drag(0.55, 0.7, 10)  # the scene


def models(lab: Lab) -> Iterator[Shot]:
    camera = Camera(lab, "ModelExplorer(model, photo)")
    yield camera.shoot(1300)
    for row in 1, -1:
        lab.value(f"setattr(w, 'layer', w.table[{row}]['layer'])")
        camera.page.wait_for_timeout(4000)
        camera.widget.evaluate("widget => widget.scrollIntoView({ block: 'end' })")
        yield camera.shoot(1500)


ACTS = {
    layouts: "where each element goes",
    effects: "Python, on every frame",
    models: "a network, layer by layer",
}


def mounted(picture: Image.Image, playing: object) -> Image.Image:
    """The picture under a strip that names the three acts."""
    frame = Image.new("RGB", (WIDTH, HEIGHT), "white")
    picture.thumbnail((WIDTH - 16, HEIGHT - STRIP - 8), Image.Resampling.LANCZOS)
    frame.paste(picture, ((WIDTH - picture.width) // 2, (HEIGHT + STRIP - picture.height) // 2))
    draw, font = ImageDraw.Draw(frame), ImageFont.truetype(findfont("DejaVu Sans"), 14)
    draw.rectangle((0, 0, WIDTH, STRIP - 1), NAVY)
    for k, (act, words) in enumerate(ACTS.items()):
        left, right = k * WIDTH / 3, (k + 1) * WIDTH / 3
        colour, text = "white" if act is playing else GREY, f"{act.__name__.title()}: {words}"
        draw.text(((left + right) / 2, STRIP / 2 - 1), text, colour, font, "mm")
        if act is playing:
            draw.rectangle((left, STRIP - 4, right, STRIP - 1), "#f2704d")
    return frame


def main() -> None:
    with open_lab(viewport={"width": 1000, "height": HEIGHT + 76}) as lab:
        lab.reset()
        lab.run(PRELUDE)
        lab.page.evaluate(CLOCK)
        shots = [(mounted(picture, act), time) for act in ACTS for picture, time in act(lab)]
    (first, *rest), times = zip(*shots, strict=True)
    path = Path(__file__).parent / "images" / "glab.webp"
    first.save(path, save_all=True, append_images=rest, duration=times, quality=80, method=6)
    print(f"{path}: {len(times)} frames, {sum(times) / 1000} s, {path.stat().st_size / 1e6:.2f} MB")


if __name__ == "__main__":
    main()
