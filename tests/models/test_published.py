"""Published models, against their makers' runtimes."""

import numpy as np
import pytest

import glab
from tests.models.references import FACE, SELFIE, UPSCALER, agree, litert, portrait, tfjs


@pytest.mark.parametrize(("path", "side"), [(SELFIE, 256), (FACE, 128)], ids=["selfie", "face"])
def test_a_mediapipe_model_agrees_with_litert(path, side):
    model, x = glab.load_model(path), portrait(side, side)
    agree(model, model(x), litert(path, x), 1e-3)


def test_the_upscaler_agrees_with_tfjs_at_any_size_and_batch():
    model = glab.load_model(UPSCALER.parent)
    x = np.concatenate([portrait(9, 14), portrait(9, 14)[:, ::-1]])
    agree(model, model(x), tfjs([{"path": UPSCALER, "inputs": [x]}])[0], 1e-3)


def test_the_sample_model_is_its_makers_and_has_their_licence():
    path = glab.samples.selfie_model()
    assert path.read_bytes() == SELFIE.read_bytes()
    notice = path.with_suffix(".LICENSE.txt").read_text()
    assert "@mediapipe/selfie_segmentation" in notice
    assert "Version 2.0, January 2004" in notice
