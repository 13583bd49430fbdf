"""The gallery: one `Gallery` widget, with what its kernel would send for each effect."""

import html
import inspect

import glab
from glab.effects.gallery import KINDS
from glab.widgets import standalone
from glab.widgets.runtime import runtime
from glab.widgets.stills import framed

INTRODUCTION = """---
hide: [navigation, toc]
---
# Gallery

Each effect is the Python beside it, compiled to shaders and running in your browser. Drag the
divider to compare, and the scene to orbit. To write your own, see
[three.js effects](../docs/threejs.md).
"""


def pages() -> dict[str, str]:
    widget = glab.widgets.Gallery()
    first, states, sources = widget.name, {}, {}
    for name in [*glab.effects.__all__, first]:
        widget.name = name
        states[name] = standalone.state_of(widget)
        sources |= dict.fromkeys(widget._depends_on())
    varying = {k for state in states.values() for k in state if state[k] != states[first][k]}
    answers = {name: {k: state[k] for k in varying | {"values"}} for name, state in states.items()}
    parts = [INTRODUCTION, framed('src="live.html" title="The gallery"')]
    for kind, names in KINDS.items():
        parts += [f"## {kind.title()}", f'<div class="effects">{"".join(map(_card, names))}</div>']
    live = standalone.live_page(widget, [*sources, runtime()], {"name": answers})
    widget.close()
    return {"gallery/index.md": "\n\n".join(parts), "gallery/live.html": live}


def _card(name: str) -> str:
    summary = (inspect.getdoc(getattr(glab.effects, name)) or "").split("\n\n")[0]
    text = html.escape(" ".join(summary.replace("`", "").split()))
    link = f'href="live.html#name={name}" target="glab-page" onclick="window.scrollTo(0, 0)"'
    return f"<a {link}><b>{name}</b>{text}</a>"
