import numpy as np
import pytest

import glab
from glab.widgets import PixelHistory

X = np.arange(24, dtype=np.float32).reshape(4, 6) - 8
W = np.ones((6, 5), np.float32)


def centred_product(x, w):
    product = x @ w
    return product - glab.max(product, axis=0)


def test_reads_go_through_every_pass_and_agree_with_a_planted_nan():
    history = PixelHistory(centred_product, X, w=W)
    history.set_state({"_picked": {"stage": history.stage, "index": [1, 2]}})
    assert history.stages[:3] == ["x", "w", "pass 0"]
    for name, array in (("x", X), ("w", W)):
        felt = []
        for index in np.ndindex(array.shape):
            spoilt = {"x": X.copy(), "w": W.copy()}
            spoilt[name][index] = np.nan
            product = spoilt["x"] @ spoilt["w"]
            felt += [list(index)] * int(np.isnan(product - product.max(0))[1, 2])
        assert history.reads[name].tolist() == felt
        sent = np.frombuffer(dict(history._reads["offsets"])[name], np.int32)
        assert sent.tolist() == np.ravel_multi_index(np.transpose(felt), array.shape).tolist()
    history.stage = "pass 0"
    assert (history.selection, history.reads, history._reads["offsets"]) == (None, {}, [])


def test_the_first_nan_is_found_before_the_pass_that_spreads_it():
    history = PixelHistory(lambda x, w: glab.nn.softmax(glab.sqrt(-x @ w) @ w.T), X, W)
    stage = history.find_nan()
    assert stage == history.stage != history.stages[-1]
    assert history.selection == tuple(np.argwhere(-X @ W < 0)[0])
    assert PixelHistory(centred_product, X, W).find_nan() is None


def test_constants_are_stages_and_another_device_may_close():
    with glab.Device() as device:
        history = PixelHistory(lambda x: x @ W, glab.asarray(X, device=device))
    history.selection = (3, 1)
    assert history.reads[history.stages[1]].tolist() == [[k, 1] for k in range(6)]


def test_a_function_without_elements_is_refused():
    with pytest.raises(ValueError, match="no elements"):
        PixelHistory(lambda x: x[:0], X)
