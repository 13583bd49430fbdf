import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glab
from glab.widgets import PixelHistory

X = np.arange(24, dtype=np.float32).reshape(4, 6) - 8
W = np.ones((6, 5), np.float32)


def repeated(count, step, x):
    return glab.fori_loop(0, count, lambda _, v: step(v), x)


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
        (lambda x: repeated(40, lambda v: glab.sqrt(v - 1), x + 34), r"sqrt .* iteration 5 of 40"),
        (lambda x: repeated(900, lambda v: glab.sqrt(v - 1) / 2, x), r"a loop too long to follow"),
        (lambda x: repeated(3, lambda v: v * 2, glab.log(x)), r"comes from log \([^)]*\)\.$"),
        (lambda x: repeated(9, lambda v: v * v, x) * 0, r"infinity in multiply .* 6 of 9; mul"),
        (lambda x: glab.sort(glab.sqrt(x), None), r"comes from sqrt "),
        (lambda x: glab.median(glab.sqrt(x)), r"comes from sqrt "),
        (lambda x: glab.interp(glab.sqrt(x), [0, 1], [1, 2]), r"comes from sqrt "),
        (lambda x: glab.where(x > 3, np.nan, x), r"was in a constant "),
        (lambda x: glab.zeros(2).at[[0, 1, 1, 0]].add(glab.sqrt(x[:, 0])), r"comes from sqrt "),
    ],
)
def test_a_nan_is_followed_to_the_op_that_made_it(function, story):
    assert re.search(story, PixelHistory(function, X).nan_cause)


@pytest.mark.parametrize(
    "discard", [lambda v: glab.where(glab.isnan(v), 0, v)[2:], lambda v: v[2:]]
)
def test_a_nan_that_is_replaced_or_cropped_is_not_blamed(discard):
    def harmless(x):
        return discard(glab.store(glab.sqrt(x)))

    history = PixelHistory(lambda x: glab.log(harmless(x) - 3), X)
    assert "comes from log" in history.nan_cause
    assert history.find_nan() == history.stages[-1]
    assert PixelHistory(harmless, X).nan_cause is None


def test_each_element_has_its_own_cause():
    history = PixelHistory(lambda x: glab.store(glab.sqrt(x)) + glab.log(9 - x), X)
    for history.selection, op in (((3, 5), "log"), ((0, 1), "sqrt")):
        assert f"comes from {op}" in history._reads["note"]
    history.set_state({"_picked": {"stage": history.stage, "index": [0, 1], "nan": True}})
    assert (history.stage, history.selection) == ("pass 0", (0, 1))
    history.selection = (2, 0)
    assert history.nan_cause is None


def test_a_nan_in_a_loop_of_passes_is_found():
    def spread(x):
        return glab.fori_loop(0, 3, lambda _, v: glab.sqrt(glab.roll(v, 1, axis=0)), x)

    history = PixelHistory(spread, X)
    assert re.search("from sqrt .* in iteration 1 of 3", history.nan_cause)
    later = history.stages[history.stages.index(history.find_nan()) + 1 :]
    assert not any(len(history.reads[name]) for name in later)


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


# Each maps (4, 6) to (4, 6) with positive weights, so that an element's reads are its gradient's.
ORDER = np.random.default_rng(0).integers(0, 6, (4, 6))
STEPS = [
    lambda xp, v: v.T.reshape(4, 6),
    lambda xp, v: v + xp.roll(v, (1, 2), (0, 1)),
    lambda xp, v: v + xp.sum(v, axis=0),
    lambda xp, v: xp.pad(v, ((1, 0), (0, 2)))[:4, 2:],
    lambda xp, v: xp.concat([v[::-2], v[:2, ::-1]]),
    lambda xp, v: xp.take_along_axis(v, xp.asarray(ORDER), axis=1),
    lambda xp, v: xp.tril(v) + v[1, 2],
    lambda xp, v: xp.repeat(xp.sum(v.reshape(2, 2, 6), axis=1), 2, axis=0),
]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(STEPS), min_size=1, max_size=4))
def test_reads_are_the_elements_that_numpy_feels(steps):
    def function(x, xp=glab):
        for step in steps:
            x = step(xp, x)
        return x * 2

    felt = np.array([function(one.reshape(4, 6), np) for one in np.eye(24)]).reshape(4, 6, 4, 6)
    history = glab.fuse(function).history(X)
    for index in np.ndindex(4, 6):
        assert history.reads(index)[0].tolist() == np.argwhere(felt[(..., *index)]).tolist()


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(STEPS), min_size=1, max_size=3), st.permutations(range(24)))
def test_of_two_nans_in_like_arguments_the_one_that_numpy_carries_there_is_blamed(steps, places):
    def moved(x, xp=glab):
        for step in steps:
            x = step(xp, x)
        return x

    a, b = (1 - 2 * np.eye(24, dtype="f4")[place].reshape(4, 6) for place in places[:2])
    history = PixelHistory(lambda a, b: moved(glab.log(a) + glab.sqrt(b)), a, b)
    by_log, by_sqrt = (np.isnan(moved(np.where(x < 0, np.nan, 1), np)) for x in (a, b))
    for op, alone in (("log", by_log & ~by_sqrt), ("sqrt", by_sqrt & ~by_log)):
        for history.selection in map(tuple, np.argwhere(alone)[:2].tolist()):
            assert f"comes from {op}" in history.nan_cause
    assert (history.nan_cause is not None) == (by_log | by_sqrt).any()


@pytest.mark.parametrize("step", STEPS[1:4] + STEPS[5:6])
def test_reads_go_through_loops_within_loops(step):
    def plain(x):
        for i in range(2):
            for _ in range(i + 1):
                x = step(np, x)
            x = x + x[i]
        return x

    def outer(i, x):
        x = repeated(i + 1, lambda v: step(glab, v), x)
        return x + x[i]

    felt = np.array([plain(one.reshape(4, 6)) for one in np.eye(24)]).reshape(4, 6, 4, 6)
    history = glab.fuse(lambda x: glab.fori_loop(0, 2, outer, x)).history(X)
    for index in np.ndindex(4, 6):
        assert history.reads(index)[0].tolist() == np.argwhere(felt[(..., *index)]).tolist()


def test_an_output_of_a_model_is_followed_without_listing_its_reads():
    model = glab.load_model(glab.samples.selfie_model())
    history = PixelHistory(lambda x: model(x), np.zeros((1, 256, 256, 3)), selection=(0, 9, 9, 0))
    assert dict(history._reads["counts"])["x"] == 256 * 256 * 3
    listed = [len(each) for region in history._regions.values() for each in region.factors.values()]
    assert sum(listed) < 100_000


def test_too_many_reads_are_refused(monkeypatch):
    monkeypatch.setattr("glab.compiler.provenance.regions.MOST_LISTED", 10)
    history = PixelHistory(lambda x: x.reshape(3, 8).sum(), X, selection=())
    assert "call the function on a smaller input" in history._reads["note"]


def test_the_story_of_a_nan_is_worked_out_only_when_asked_for():
    history = PixelHistory(glab.sqrt, X)
    assert not history._trails
    history.find_nan()
    assert "comes from sqrt" in history._reads["note"]
