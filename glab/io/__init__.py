"""Files: images, NumPy's formats and TensorFlow.js weights."""

from glab.io.arrays import load
from glab.io.images import from_image, save_image
from glab.io.tfjs import load_tfjs_weights
from glab.io.threejs import export_threejs

__all__ = ["export_threejs", "from_image", "load", "load_tfjs_weights", "save_image"]
