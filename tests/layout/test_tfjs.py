"""The built-in layouts against textures recorded from TensorFlow.js."""

import math

import numpy as np

import glab


def test_texels(recorded):
    for case in recorded("layouts"):
        p = glab.place(case["shape"], case["layout"], case["max_texture_size"])
        assert p.texel_shape == (1, case["height"], case["width"], case["channels"]), case
        array = np.arange(1, math.prod(p.shape) + 1).reshape(p.shape)
        texels = np.array(case["texels"])
        assert np.array_equal(p.unpack(texels), array), case
        texels[case["stray"]] = 0
        assert np.array_equal(p.pack(array).ravel(), texels), case


def test_texture_sizes(recorded):
    for case in recorded("texture_shapes") + recorded("texture_shapes_narrow"):
        limit, narrow = case["max_texture_size"], case.get("narrow")
        p = glab.place(case["shape"], case["layout"], limit, narrow=narrow)
        assert (p.height, p.width) == (case["height"], case["width"]), case
