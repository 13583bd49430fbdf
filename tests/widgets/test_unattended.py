"""A notebook that a program runs, on a machine where no browser can be started."""

import nbformat
from nbclient import NotebookClient

CELLS = [
    "import sys; sys.modules['playwright.async_api'] = None; import glab",
    "await glab.capture('shapes', timeout=9999)",
    "await glab.capture(glab.widgets.Camera(), timeout=9999)",
]


def test_awaiting_the_browser_is_refused_at_once_with_a_way_out():
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, CELLS)])
    NotebookClient(notebook, allow_errors=True, timeout=120).execute()
    scene, camera = (cell.outputs[0] for cell in notebook.cells[1:])
    assert scene.ename == camera.ename == "BrowserError"
    assert "pip install playwright" in scene.evalue
    assert "without --execute" in camera.evalue
