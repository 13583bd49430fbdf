"""Tensors to and from others' textures and buffers, and what a dump of texels holds."""
