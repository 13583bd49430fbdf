"""The only part of glab that talks to OpenGL."""

from glab.gl.contexts import GLBuffer, GLTexture
from glab.gl.device import Device, default_device, resolve_device
from glab.gl.pool import Format, Storage, format_of
from glab.gl.texture import Texture
