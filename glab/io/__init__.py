"""Files: images, NumPy's formats, TensorFlow.js weights and glTF."""
