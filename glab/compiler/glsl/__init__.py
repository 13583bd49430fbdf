"""All that is particular to GLSL: the printer, and the library of functions beside it."""
