"""Loads exported modules into a page that has three.js exactly as npm ships it."""

import base64
import itertools
import json
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np

import glab

THREE = Path(__file__).parents[2] / "widgets/node_modules/three"
IMPORTS = {"three": "/three/build/three.module.js", "three/addons/": "/three/examples/jsm/"}
PAGE = f'<script type="importmap">{json.dumps({"imports": IMPORTS})}</script>'


class Composer:
    """The page's globals are `rig`, which is composer.js, and `passes`."""

    def __init__(self, page, folder):
        self.page, self.folder = page, folder
        self.numbers = itertools.count()
        page.route("**/*", self._serve)  # answered here, so no server is needed
        page.goto("http://127.0.0.1/")
        page.evaluate("async () => { window.rig = await import('/composer.js'); }")

    def load(self, function, options="{}", count=1, **export):
        """Start a composer with `count` of the function's passes. `options` is JavaScript."""
        name = f"effect{next(self.numbers)}.js"
        glab.export_threejs(function, self.folder / name, **export)
        self.page.evaluate(f"""async () => {{
          const {{ default: Effect }} = await import("/{name}");
          const options = {{ camera: rig.camera, ...{options} }};
          window.passes = Array.from({{ length: {count} }}, () => new Effect(options));
          rig.start(passes);
        }}""")

    def render(self, frame, depth=None, screen=None, delta=0):
        """The composer's result, top row first; as bytes if drawn on a `(height, width)` screen."""
        height, width, _ = frame.shape
        depth = np.full((height, width), 2) if depth is None else depth
        request = {"width": width, "height": height, "screen": screen and screen[::-1]}
        request |= {"colours": _encode(frame), "distances": _encode(depth), "delta": delta}
        data = base64.b64decode(self.page.evaluate("request => rig.render(request)", request))
        pixels = np.frombuffer(data, np.uint8 if screen else np.float32)
        return pixels.reshape(*(screen or (height, width)), 4)[::-1]

    def _serve(self, route):
        path = urlsplit(route.request.url).path
        if path == "/":
            return route.fulfill(body=PAGE, content_type="text/html")
        if path.startswith("/three/"):
            file = THREE / path.removeprefix("/three/")
        else:
            file = (Path(__file__).parent if path == "/composer.js" else self.folder) / path[1:]
        return route.fulfill(path=file, content_type="text/javascript")


def _encode(image):
    return base64.b64encode(image[::-1].astype(np.float32).tobytes()).decode()
