"""Effects as three.js modules, and the JavaScript of the built-in scenes."""

from glab.io.threejs.export import export_threejs

__all__ = ["export_threejs"]
