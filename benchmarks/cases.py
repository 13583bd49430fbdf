"""The computations that are timed: each in glab, and in NumPy, which also checks every result."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import glab

LUMA = np.array([0.299, 0.587, 0.114, 0], np.float32)
ORDER = (4, 2, 0, 3, 1)
Shape = tuple[int, ...]


def noise(shape: Shape, seed: int) -> np.ndarray:
    """Values in -1..1. `tfjs.js` computes the very same ones."""
    bits = (np.arange(math.prod(shape), dtype=np.uint32) + np.uint32(seed << 24)) * np.uint32(
        2654435761
    )
    bits = (bits ^ (bits >> 15)) * np.uint32(2246822519)
    return ((bits >> 8).astype(np.float32) / 2**23 - 1).reshape(shape)


def chain(x: Any, y: Any, xp: Any = glab) -> Any:
    return xp.tanh(xp.sqrt(xp.maximum(x * y + 0.5, 0)) - x) * y + 1


def sobel(frame: Any, xp: Any = glab) -> Any:
    grey = xp.pad(frame @ LUMA, 1)
    smooth, slope = grey[:-2] + 2 * grey[1:-1] + grey[2:], grey[2:] - grey[:-2]
    gx, gy = smooth[:, 2:] - smooth[:, :-2], slope[:, :-2] + 2 * slope[:, 1:-1] + slope[:, 2:]
    return xp.sqrt(gx * gx + gy * gy)


def _numpy_conv2d(x: np.ndarray, w: np.ndarray) -> np.ndarray:
    windows = sliding_window_view(np.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)]), (3, 3), (1, 2))
    return np.tensordot(windows, w, ((4, 5, 3), (0, 1, 2)))


def _numpy_softmax(x: np.ndarray) -> np.ndarray:
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


@dataclass(frozen=True)
class Op:
    glab: Callable[..., Any]
    numpy: Callable[..., Any]
    shapes: tuple[Shape, ...]
    odd_shapes: tuple[Shape, ...]
    tolerance: float = 1e-4  # absolute


OPS = {
    "chain": Op(
        glab.fuse(chain),
        lambda x, y: chain(x, y, np),
        ((2048, 2048),) * 2,
        ((2047, 2049),) * 2,
        2e-3,
    ),
    "matmul": Op(glab.matmul, np.matmul, ((512, 512),) * 2, ((511, 513), (513, 511))),
    "conv2d": Op(
        lambda x, w: glab.nn.conv2d(x, w, padding="same"),
        _numpy_conv2d,
        ((1, 128, 128, 16), (3, 3, 16, 16)),
        ((1, 127, 129, 15), (3, 3, 15, 17)),
    ),
    "sum": Op(glab.sum, np.sum, ((2048, 2048),), ((2047, 2049),), 0.05),
    "softmax": Op(glab.nn.softmax, _numpy_softmax, ((1024, 1024),), ((1023, 1025),), 1e-7),
    "transpose": Op(
        lambda x: glab.permute_dims(x, ORDER),
        lambda x: x.transpose(ORDER).copy(),
        ((8, 16, 16, 32, 32),),
        ((7, 17, 15, 33, 31),),
        0,
    ),
    "sobel": Op(glab.fuse(sobel), lambda x: sobel(x, np), ((720, 1280, 4),), ((719, 1281, 4),)),
    "from_texture": Op(
        lambda texture: glab.from_texture(texture, "RGB", (texture.height, texture.width, 3)),
        lambda x: x[..., :3].copy(),
        ((1080, 1920, 4),),
        ((1079, 1921, 4),),
        0,
    ),
    "readback": Op(glab.Tensor.numpy, np.copy, ((2048, 2048),), ((2047, 2049),), 0),
}


def on_device(name: str, arrays: list[np.ndarray]) -> list[Any]:
    if name == "from_texture":
        return [glab.Texture(arrays[0].shape[1::-1], data=arrays[0])]
    return [glab.asarray(array) for array in arrays]
