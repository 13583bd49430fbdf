"""Layouts: where a tensor's elements lie in a texture. Needs NumPy and no GL context."""

from glab.layout.layout import BUILT_IN, DENSE, NAMED, Layout, map_shape, resolve
from glab.layout.placement import Location, Placement, check_shape, integers, place
