"""The only part of glab that talks to OpenGL."""

from glab.gl.capabilities import Capabilities
from glab.gl.device import Device, Memory, default_device
from glab.gl.texture import Texture

__all__ = ["Capabilities", "Device", "Memory", "Texture", "default_device"]
