"""Takes the manual's screenshots in a real JupyterLab: `python -m docs.screenshots [page ...]`.

It runs a page's examples in order, and each picture is the output of the example before it.
"""

import io
import re
import sys
from pathlib import Path

from PIL import Image

from tests.browser.jupyter import Lab
from tests.browser.scripted import open_lab

HERE = Path(__file__).parent
PAGES = ["widgets", "threejs", *(f"guides/{page.stem}" for page in HERE.glob("guides/*.md"))]
PARTS = re.compile(r"^```python\n(.*?)^```|images/([\w-]+\.(?:png|jpg))", re.MULTILINE | re.DOTALL)
STYLE = ".jp-OutputArea-output { max-width: 760px } .jp-RenderedHTML { padding: 12px }"


def photograph(lab: Lab, page: str) -> None:
    lab.reset()
    lab.page.add_style_tag(content=STYLE)
    for code, name in PARTS.findall((HERE / f"{page}.md").read_text("utf-8")):
        if code:
            output = lab.run(code)
            continue
        lab.theme("dark" if "dark" in name else "light")
        lab.page.wait_for_timeout(3000)  # for the widget, its 3D view and its animations
        shown = output.locator(".glab-widget, .jp-RenderedHTML:has(*)").first
        picture = Image.open(io.BytesIO(shown.screenshot())).convert("RGB")
        if name.endswith(".png"):  # a 3D scene has too many colours for this, and is a JPEG
            picture = picture.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1)
        picture.save(HERE / "images" / name, optimize=True)


if __name__ == "__main__":
    with open_lab(viewport={"width": 1000, "height": 1000}, device_scale_factor=2) as lab:
        for page in sys.argv[1:] or PAGES:
            photograph(lab, page)
