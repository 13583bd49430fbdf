"""The kernel's half of sources, effects and capture."""

import asyncio
import types
from typing import Annotated

import IPython
import ipywidgets
import numpy as np
import pytest

import glab
from glab import effects
from glab.errors import BrowserError
from glab.widgets import Canvas, Effect, Picture, Scene, TensorTexture
from glab.widgets.runtime import runtime

IMAGE = np.random.default_rng(0).random((4, 6, 3), np.float32)


def scaled(frame, gain=2.0, steps: Annotated[int, 1, 9] = 3, on=True, tint=(1, 1, 1, 1)):
    return glab.where(on, frame * gain * steps, 0) * glab.asarray(tint)


def ranges(effect):
    return {p["name"]: (p["kind"], p["min"], p["max"]) for p in effect._effect["parameters"]}


def test_sliders_are_made_as_interact_makes_them():
    found = ranges(Effect(IMAGE, scaled, tint=(0, 1, 0, 1)))
    assert (found["gain"], found["steps"]) == (("float", -2, 6), ("int", 1, 9))
    assert found["on"][0] == "bool"
    assert "tint" not in found

    effect = Effect(IMAGE, scaled, gain=(0, 1), steps=5, wipe=0)
    assert effect.values == {"gain": 1, "steps": 5, "on": True}
    assert (ranges(effect)["gain"], effect.wipe) == (("float", 0, 1), 0)


def test_a_widget_given_for_a_parameter_is_followed_both_ways():
    control = ipywidgets.FloatSlider(1.5, min=1, max=4)
    effect = Effect(IMAGE, scaled, gain=control)
    control.value = 3
    assert effect.values["gain"] == 3
    effect.set_state({"values": {"gain": 2}})
    assert control.value == 2


def test_a_swap_keeps_the_sliders_whose_defaults_stand():
    effect = Effect(IMAGE, scaled)
    effect.values = {"gain": 5, "steps": 7}
    effect.function = lambda frame, gain=2.0, steps=4: frame * gain * steps
    assert effect.values == {"gain": 5, "steps": 4}
    good = effect.function
    with pytest.raises(ZeroDivisionError):
        effect.function = lambda frame: 1 / 0
    assert effect.function is good
    assert "ZeroDivisionError" in effect.error


@pytest.mark.parametrize(
    "state",
    [
        {"values": {"gain": "2"}},
        {"values": {"steps": 1.5}},
        {"values": {"other": 1}},
        {"view": 99},
        {"wipe": 2},
        {"_effect": {}},
    ],
)
def test_faulty_state_from_the_browser_is_refused(state):
    effect = Effect(IMAGE, scaled)
    before = effect.get_state(list(state))
    effect.set_state(state)
    assert effect.error
    assert effect.get_state(list(state)) == before


@pytest.mark.parametrize("name", effects.__all__)
def test_every_pass_of_the_gallery_has_a_viewer(name):
    effect = Effect(Scene(width=160, height=90), getattr(effects, name))
    for index, step in enumerate(effect._effect["passes"][:-1]):
        effect.view = index
        program = effect._viewer["program"]
        height, width, _ = program["slots"][program["outputs"][0]]["shape"]
        assert height * width * step["lanes"] == np.prod(step["shape"])
    effect.view = len(effect._effect["passes"]) - 1
    assert effect._viewer is None


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Effect(3, scaled), "a source is a Scene"),
        (lambda: Effect(IMAGE, "blur"), "a function of a frame"),
        (lambda: Effect(IMAGE, scaled, gian=1), "no parameter 'gian'"),
        (lambda: Effect(IMAGE, scaled, gain=(4, 0)), "low, high"),
        (lambda: Effect(IMAGE, scaled, gain="high"), "gain must be a finite float"),
        (lambda: Effect(Canvas(), effects.fog), "only a 3D scene"),
        (lambda: Effect("shaeps", scaled), "the built-ins are"),
        (lambda: Scene("shaeps"), "the built-ins are"),
        (lambda: Scene("robot.glb"), "Scene.from_gltf"),
        (lambda: Scene(width=0), "from 1 to 8192"),
        (lambda: Canvas(height=2.5), "whole number"),
        (lambda: Canvas(colour="red"), "no option 'colour'"),
        (lambda: Picture(np.zeros((2, 3, 5))), "1 to 4 channels"),
        (lambda: Picture(np.full((2, 2), 200)), "use uint8"),
        (lambda: setattr(Picture(IMAGE), "width", 3), "glab.image.resize"),
        (lambda: setattr(TensorTexture(IMAGE), "tensor", IMAGE[1:]), "new TensorTexture"),
        (lambda: asyncio.run(glab.capture(IMAGE, "RGBX")), "X"),
        (lambda: asyncio.run(glab.capture(IMAGE, depth=True)), "only a 3D scene"),
        (lambda: asyncio.run(glab.capture(IMAGE, size=5)), "height, width"),
        (lambda: asyncio.run(glab.capture(IMAGE, timeout=0)), "positive"),
        (lambda: asyncio.run(glab.capture(IMAGE)), "no browser"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(glab.GlabError, match=message):
        make()


def test_an_effect_follows_its_source_and_closes_only_one_that_it_made():
    picture = Picture(IMAGE)
    borrowed, owning = Effect(picture, scaled), Effect(IMAGE, scaled)
    picture.image = IMAGE[:2, :5]
    assert (borrowed._effect["height"], borrowed._effect["width"]) == (2, 5)
    borrowed.close()
    owning.close()
    assert picture.comm is not None
    assert owning.source.comm is None
    with pytest.raises(ValueError, match="has been closed"):
        asyncio.run(glab.capture(borrowed))


def test_the_twin_of_an_effect_on_a_picture_shows_before_and_after():
    figure = Effect(IMAGE, lambda frame: frame[::-1]).figure()
    before, after = (axes.images[0].get_array()[..., :3] for axes in figure.axes)
    np.testing.assert_allclose([before, after], [IMAGE, IMAGE[::-1]], atol=1e-5)


def captured_with(monkeypatch, replies, **options):
    """Capture one pixel from a stand-in for the browser, which sends `(message, bytes)` pairs."""
    monkeypatch.setattr(IPython, "get_ipython", lambda: types.SimpleNamespace(kernel=object()))

    async def run():
        task = asyncio.create_task(glab.capture(IMAGE[:1, :1], "RG", progress=False, **options))
        await asyncio.sleep(0)
        (key,) = runtime()._requests
        for message, data in replies:
            runtime()._receive(None, {"request": key, "page": "a", **message}, [data])
        return await task

    try:
        return asyncio.run(run())
    finally:
        assert not runtime()._requests


def chunk(offset, value, **more):
    return {"about": {}, "offset": offset, "total": 8, **more}, np.float32(value).tobytes()


def test_only_the_first_tab_to_answer_is_heard(monkeypatch):
    replies = [chunk(0, 1), chunk(0, 7, page="b"), chunk(4, 7, page="b"), chunk(4, 2)]
    assert captured_with(monkeypatch, replies).tolist() == [[[1, 2]]]


@pytest.mark.parametrize(
    ("replies", "message"),
    [
        ([], "no browser answered"),
        ([chunk(0, 1)], "then was silent"),
        ([chunk(4, 1)], "does not fit"),
        ([chunk(0, [1, 2, 3])], "does not fit"),
    ],
)
def test_a_missing_or_damaged_reply_is_an_error(monkeypatch, replies, message):
    with pytest.raises(BrowserError, match=message):
        captured_with(monkeypatch, replies, timeout=0.05)


def test_an_effect_is_a_snapshot_until_it_is_refreshed():
    settings = {"gain": 0.375}
    effect = Effect("shapes", lambda frame, bias=0.0: frame * settings["gain"] + bias)
    effect.values, settings["gain"] = {"bias": 0.5}, 0.625
    assert "0.375" in effect._effect["program"]["passes"][0]["glsl"]
    effect.refresh()
    assert "0.625" in effect._effect["program"]["passes"][0]["glsl"]
    assert effect.values == {"bias": 0.5}
    assert effect._effect["passes"][0]["label"].startswith("0: lambda:")
