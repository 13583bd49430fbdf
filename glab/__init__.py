"""Tensors that live in GPU textures."""

from glab.errors import GlabError
from glab.layout import Layout, Placement, place

__all__ = ["GlabError", "Layout", "Placement", "place"]
