"""A widget as one HTML file: its bundle, its state, and a stand-in for the kernel."""

import base64
import html
import json
from pathlib import Path
from typing import Any

from glab.widgets.base import bundled

PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>{title}</title>
<link rel="icon" href="data:,">
<style>{css}</style>
<main></main>
<script type="application/json" id="glab">{data}</script>
<script type="module">{script}</script>
</html>
"""


def page(
    entry: str, title: str, state: dict[str, Any], local: list[str], path: str | Path | None
) -> str:
    """`local` names the traits that can change without a kernel."""
    data = {"bundle": bundled(f"{entry}.js"), "state": state, "local": local}
    text = PAGE.format(
        title=html.escape(title),
        css=bundled(f"{entry}.css") + bundled("standalone.css"),
        # With no "<" in it, no text of the user's can end the script element.
        data=json.dumps(data, default=_buffer).replace("<", "\\u003c"),
        script=bundled("standalone.js"),
    )
    if path is not None:
        from glab.io import files  # it loads Pillow, which would delay every widget

        files.write(files.as_path(path), text.encode())
    return text


def _buffer(content: bytes) -> dict[str, str]:
    return {"base64": base64.b64encode(content).decode()}
