"""What `course.py` runs in a notebook's kernel, to get a page for each of its widgets."""

import json

import ipywidgets

from glab.views import sheets
from glab.widgets import LocalityPlayer, TexelExplorer, standalone
from glab.widgets.view import ViewWidget

MOST_ELEMENTS = 4096  # beyond this, a copy for each button would weigh too much


def page(key: str) -> str:
    """It is "" for a widget that is better shown as its picture."""
    widget = ipywidgets.widget_serialization["from_json"](f"IPY_MODEL_{key}", None)
    if not isinstance(widget, ViewWidget):
        return widget._page()
    saved = json.loads(widget.to_html().partition('id="glab">')[2].partition("</script>")[0])
    state, local = saved["state"], saved["local"]
    return standalone.page(widget.entry, repr(widget), state, local, None, answers=answers(widget))


def answers(widget: ViewWidget) -> standalone.Answers:
    """What the kernel would send for each of the buttons that the course asks readers to press."""
    if isinstance(widget, TexelExplorer) and widget.tensor.size <= MOST_ELEMENTS:
        trait = "texel_layout"
        values = [each["value"] for each in widget._data["layouts"] if not each["disabled"]]
    elif isinstance(widget, LocalityPlayer):
        trait, values = "access", widget._data["accesses"]
    else:
        return {}
    replies = {}
    for revision, value in enumerate(values):
        data = sheets.for_browser(widget._attempt(trait, value).data, sheets.WINDOW_CELLS)[0]
        replies[value] = {trait: value, "_data": data | {"revision": revision}}
    return {trait: replies}
