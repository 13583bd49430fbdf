"""What is saved of a notebook, and one that a program runs where no browser can be started."""

import nbformat
import numpy as np
from nbclient import NotebookClient

import glab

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


def test_a_captured_face_is_not_in_a_cameras_saved_picture():
    camera = glab.widgets.Camera(width=8, height=8)
    blank = camera._still_now()
    camera._still = np.zeros((8, 8, 3))  # as `capture` leaves it
    assert camera.figure().axes[0].images
    assert camera._still_now() == blank
