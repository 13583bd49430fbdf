"""Effects as three.js modules, and the JavaScript of the built-in scenes."""
