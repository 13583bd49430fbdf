"""`python -m glab doctor`: is there an OpenGL context, and does it compute correctly?"""

import platform
from collections.abc import Iterator
from importlib.metadata import version

import numpy as np

from glab.array import asarray
from glab.gl import default_device
from glab.layout import BUILT_IN

SOFTWARE_RENDERERS = ("llvmpipe", "softpipe", "swiftshader", "software", "basic render")


def doctor() -> int:
    """Print a report and return the exit status. With no context, raise `DeviceError`."""
    system = f"Python {platform.python_version()} on {platform.system()}"
    print(
        f"glab       {system}, moderngl {version('moderngl')}, NumPy {np.__version__}", flush=True
    )
    device = default_device()
    software = any(name in device.renderer.lower() for name in SOFTWARE_RENDERERS)
    print(f"renderer   {device.renderer}{': software, on the CPU' if software else ''}")
    print(f"textures   up to {device.capabilities.max_texture_size} texels a side")
    if faults := list(self_check()):
        print(f"self-check FAILED: {'; '.join(faults)}. Try a newer driver.")
        return 1
    print("self-check passed")
    return 0


def self_check() -> Iterator[str]:
    """Run a shader into each layout and one inside it, and name each that differs from NumPy."""
    array = np.arange(2 * 3 * 5, dtype=np.float32).reshape(2, 3, 5)
    for name in BUILT_IN:
        tensor = asarray(array).to_layout(name)
        if not np.array_equal(tensor.texels(), tensor.placement.pack(array)):
            yield f"wrong texels in the layout {name}"
        elif not np.array_equal((tensor + tensor).numpy(), array + array):
            yield f"wrong sums in the layout {name}"
