import re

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


@pytest.mark.parametrize(
    ("function", "story"),
    [
        (lambda x: glab.exp(99 * x) / glab.exp(99 * x).sum(), r"infinity in exp \(.*; divide \("),
        (lambda x: ((1 / x) @ W) @ (W.T - 1), r"infinity in divide \(.*; multiply \("),
        (lambda x: (1 / x).sum(axis=0) - (1 / x).max(), r"infinity in divide .*; subtract "),
        (lambda x: glab.sqrt(x) + glab.exp(99 * -x), r"comes from sqrt \(lambda:\d+\)\.$"),
        (lambda x: glab.where(x > 0, glab.sqrt(x), glab.log(x)), r"comes from log "),
        (lambda x: x + np.full(6, np.nan), r"was in \w+ already"),
        (lambda x: glab.fori_loop(0, 40, lambda _, v: glab.sqrt(v), x), r"comes from a loop"),
    ],
)
def test_a_nan_is_followed_to_the_op_that_made_it(function, story):
    assert re.search(story, PixelHistory(function, X).nan_cause)


def test_a_nan_in_a_loop_of_passes_is_found():
    def spread(x):
        return glab.fori_loop(0, 3, lambda _, v: glab.sqrt(glab.roll(v, 1, axis=0)), x)

    assert "is the first to write a NaN" in PixelHistory(spread, X).nan_cause


def test_a_hundred_layers_are_labelled_and_followed():
    def network(x, w):
        for k in range(100):
            with glab.scope(f"layer {k}"):
                x = glab.nn.relu(glab.nn.conv2d(x, w, padding="same"))
        return x

    history = PixelHistory(network, np.ones((24, 24, 8)), np.ones((3, 3, 8, 8)) / 72)
    assert history.nan_cause is None
    fifth = [name for name, label in history.labels.items() if label == "layer 4"][-1]
    border = (history._shape(fifth)[0] - 24) // 2  # a pass may hold the next one's padding
    history.stage, history.selection = fifth, (12 + border, 11 + border, 0)
    box = [[12 + i, 11 + j, c] for i in range(-5, 6) for j in range(-5, 6) for c in range(8)]
    assert history.reads["x"].tolist() == box
    history.stage, history.selection = history.stages[-1], (0, 0, 0)
    assert dict(history._reads["counts"])["x"] == 24 * 24 * 8
    assert {"x", history.stage} <= dict(history._reads["offsets"]).keys()
    assert len(history._reads["offsets"]) <= 6


def test_constants_are_stages_and_another_device_may_close():
    with glab.Device() as device:
        history = PixelHistory(lambda x: x @ W, glab.asarray(X, device=device))
    history.selection = (3, 1)
    assert history.reads[history.stages[1]].tolist() == [[k, 1] for k in range(6)]


def test_a_function_without_elements_is_refused():
    with pytest.raises(ValueError, match="no elements"):
        PixelHistory(lambda x: x[:0], X)
