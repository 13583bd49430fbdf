"""Layouts: where a tensor's elements lie in a texture. Needs NumPy and no GL context."""

from glab.layout.layout import BUILT_IN, Layout
from glab.layout.placement import Location, Placement, place

__all__ = ["BUILT_IN", "Layout", "Location", "Placement", "place"]
