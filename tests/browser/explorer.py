"""Reads and works a view as a person does: by its labels, rulers and pixels."""

import copy
import re

from playwright.sync_api import expect

expect.set_options(timeout=30_000)

PIXELS = """canvas => {
  const { width, height } = canvas;
  const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
  const box = canvas.getBoundingClientRect();
  let right = 0, bottom = 0;
  for (let i = 0; i < width * height; i++) {
    if (!data[4 * i + 3]) continue;
    right = Math.max(right, (i % width) + 1);
    bottom = Math.floor(i / width) + 1;
  }
  return { x: box.x, y: box.y, width: right, height: bottom };
}"""
COLOUR = """(canvas, [x, y]) => {
  const box = canvas.getBoundingClientRect();
  return [...canvas.getContext("2d").getImageData(x - box.x, y - box.y, 1, 1).data];
}"""


def centre(box):
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


class Explorer:
    """`side` is "tensor" or "texture", and points are in page coordinates."""

    def __init__(self, output, kind="explorer", settles=True):
        self.root = self.scope = output.locator(f".glab-{kind}")
        self.mouse = output.page.mouse
        self.answer = self.root.locator(".glab-answer")
        if settles:
            self.settle()

    def settle(self):
        """Wait until the kernel has answered and nothing moves, with the widget in view."""
        expect(self.root).to_have_attribute("aria-busy", "false")
        self.root.evaluate("root => root.scrollIntoView({ block: 'center' })")
        expect(
            self.root.locator(".glab-pane:not([aria-busy=false]), .glab-animating")
        ).to_have_count(0)

    def button(self, group, name):
        return self.root.get_by_role("group", name=group).get_by_role(
            "button", name=name, exact=True
        )

    def press(self, group, name):
        self.button(group, name).click()
        self.settle()

    def pane(self, side):
        return self.scope.locator(f"[data-pane='{side}']")

    def within(self, selector):
        """The same widget, with its panes looked for in one part of it."""
        part = copy.copy(self)
        part.scope = self.root.locator(selector)
        return part

    def is_bright(self, side, point):
        """Whether a cell is among those lit, in a pane whose other cells are dimmed."""
        return self.pane(side).locator(".glab-lamp > canvas").evaluate(COLOUR, point)[3] > 0

    def painted(self, side):
        """The box around everything that is drawn."""
        return self.pane(side).locator(".glab-cells").evaluate(PIXELS)

    def element(self, index, side="tensor"):
        """The centre of an element of rank 2 or more, found by its block's label and the rulers."""
        *block, row, col = index
        corner = self.painted(side)
        if block:
            label = f"[{','.join(map(str, block))}]"
            box = self.pane(side).get_by_text(label, exact=True).bounding_box()
            corner = {"x": box["x"], "y": box["y"] + box["height"]}

        def tick(axis, number):
            name = "xy"[axis]
            ticks = self.pane(side).locator(f".glab-tick-{name}:text-is('{number}')").all()
            places = [centre(each.bounding_box())[axis] for each in ticks]
            return min(place for place in places if place > corner[name])

        return tick(0, col), tick(1, row)

    def lane(self, size, x, y, lane):
        """The centre of a lane in a one-layer texture whose `size` is (width, height, lanes)."""
        width, height, lanes = size
        box = self.painted("texture")
        dx, dy = (0.5, 0.5) if lanes == 1 else (0.25 + lane % 2 / 2, 0.25 + lane // 2 / 2)
        return box["x"] + (x + dx) / width * box["width"], box["y"] + (y + dy) / height * box[
            "height"
        ]

    def mark(self, side, kind="pointed"):
        return self.pane(side).locator(f".glab-mark-{kind}")

    def is_lit(self, side, point, kind="pointed"):
        box = self.mark(side, kind).bounding_box()
        return 0 < point[0] - box["x"] < box["width"] and 0 < point[1] - box["y"] < box["height"]

    def colour(self, side, kind="pointed"):
        """The RGBA of the marked cell, read above its number. A small cell's mark overhangs it."""
        # In one step, or the notebook could scroll between finding the mark and reading the pixel.
        read = f"""pane => {{
          const box = pane.querySelector(".glab-mark-{kind}").getBoundingClientRect();
          const y = box.y + (box.height > 10 ? 2 : box.height / 2);
          return ({COLOUR})(pane.querySelector(".glab-cells"), [box.x + box.width / 2, y]);
        }}"""
        self.mark(side, kind).wait_for()
        return tuple(self.pane(side).evaluate(read))

    def reading(self):
        """The index and the value that the readout names."""
        expect(self.answer).to_contain_text(re.compile(r"\] = [^…]"))
        index, value = re.search(r"t\[(.*)\] = ([\w.+-]+)", self.answer.inner_text()).groups()
        return tuple(map(int, re.findall(r"\d+", index))), value
