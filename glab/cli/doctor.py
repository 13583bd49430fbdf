"""`python -m glab doctor`: is there an OpenGL context, and does it compute correctly?"""

import platform
from collections.abc import Iterator
from importlib.metadata import version

import numpy as np

from glab import ops
from glab.gl import default_device
from glab.layout import BUILT_IN
from glab.ops import asarray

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
    if rough := list(inexact_functions()):  # the lab is still of use, so this is no failure
        print(f"warning    on this driver, these differ from NumPy: {', '.join(rough)}")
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


def inexact_functions() -> Iterator[str]:
    """Try functions that drivers differ on, at tiny, huge and special values."""
    values = np.array([0, 1e-8, 0.7, -3, 80, 1e30, np.inf, -np.inf, np.nan], np.float32)
    for name in ("exp", "log", "sin", "tanh"):
        with np.errstate(all="ignore"):
            expected = getattr(np, name)(values)
        found = getattr(ops, name)(values).numpy()
        if not np.allclose(found, expected, rtol=1e-5, atol=0, equal_nan=True):
            yield name
