"""The kernel's half of sources, effects and capture."""

import asyncio
import types
from typing import Annotated, Literal

import IPython
import ipywidgets
import numpy as np
import pytest

import glab
from glab import effects, shading
from glab.errors import BrowserError, TraceError
from glab.widgets import Camera, Canvas, Effect, Gallery, Picture, Scene, TensorTexture, Video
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


def test_changing_an_entry_of_values_moves_its_control_and_changing_a_copy_does_not():
    effect, heard = Effect(IMAGE, scaled), []
    effect.observe(lambda change: heard.append(change.new["gain"]), "values")
    held = effect.values
    held["gain"] = 3
    held.update(gain=4)
    effect.values |= {"gain": 5}
    effect.values.copy()["gain"] = 6
    assert heard == [3, 4, 5]
    assert effect.values["gain"] == 5
    with pytest.raises(ValueError, match="no slider 'gian'"):
        effect.values["gian"] = 1


def test_the_summary_is_of_the_effect_with_its_inputs_and_present_values():
    def spread(frame, depth, tint: shading.Color = "#ff8800", steps=20):
        blurred = glab.fori_loop(0, steps, lambda i, x: x + shading.shift(x, 1, 1), frame[..., :3])
        return blurred * tint / depth[..., None]

    effect = Effect("shapes", spread, steps=(1, 40), width=128, height=96)
    before = effect.summary()
    effect.values = {"steps": 30}
    assert effect.summary().passes == before.passes + 10
    assert effect.summary().fetches == before.fetches + 10 * 2 * 128 * 96


def test_the_summary_counts_the_loop_in_a_kernel_and_says_on_what():
    body = "float s = 0.0; for (int k = 0; k < taps; k++) s += x(row, col + k); return s;"
    streak = glab.kernel(body, axes="row col")

    def streaked(frame, taps=3):
        return streak(x=frame[..., 0], taps=taps)

    effect = Effect("shapes", streaked, taps=(1, 20), width=40, height=30)
    before = effect.summary()
    effect.values = {"taps": 13}
    assert effect.summary().fetches == before.fetches + 10 * 40 * 30
    assert "counted on a frame of noise" in repr(before)
    assert all(row.label.startswith("streaked:") for row in before.rows)


@pytest.mark.parametrize(("by", "error"), [(1, TraceError), (1.0, TypeError)])
def test_a_slider_as_a_shift_is_sent_to_sample(by, error):
    with pytest.raises(error, match=r"glab\.image\.sample"):
        Effect(IMAGE, lambda frame, by=by: shading.shift(frame, 0, by))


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
        pixels = effect._viewer["program"]["textures"]["$result"]
        assert pixels["height"] * pixels["width"] * step["lanes"] == np.prod(step["shape"])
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
    assert "0.375" in effect._effect["program"]["steps"][0]["glsl"]
    effect.refresh()
    assert "0.625" in effect._effect["program"]["steps"][0]["glsl"]
    assert effect.values == {"bias": 0.5}
    assert effect._effect["passes"][0]["label"].startswith("0: lambda:")


def glsl(effect):
    return effect._effect["program"]["steps"][-1]["glsl"]


def channel(frame, mode="r", gain=1.0, steps=2, tint: shading.Color = (1, 1, 1), shape=(1,)):
    return frame[..., :3] * tint * gain * steps * {"r": 0.125, "g": 0.375}[mode] * sum(shape)


def test_any_widget_with_a_value_is_followed():
    mode, steps = ipywidgets.Dropdown(options=["r", "g"]), ipywidgets.Dropdown(options=[2, 8])
    gain, tint = ipywidgets.FloatLogSlider(1, min=-2, max=1), ipywidgets.ColorPicker(value="red")
    shape = ipywidgets.IntRangeSlider(value=(1, 2))
    effect = Effect(IMAGE, channel, mode=mode, gain=gain, steps=steps, tint=tint, shape=shape)
    assert ranges(effect)["gain"] == ("float", 0.01, 10)
    mode.value, steps.value, tint.value, shape.value = "g", 8, "#0000ff", (30, 47)
    assert effect.values == {"mode": "g", "gain": 1, "steps": 8, "tint": (0, 0, 1)}
    assert "0.375" in glsl(effect)
    assert "77" in glsl(effect)
    effect.set_state({"values": {"mode": "r", "steps": 3, "tint": [0.2, 0, 1]}})
    assert (mode.value, steps.value, tint.value) == ("r", 8, "#7c00ff")
    assert effect.values == {"mode": "r", "gain": 1, "steps": 3, "tint": (0.2, 0, 1)}
    assert "0.125" in glsl(effect)


def test_a_choice_comes_from_a_list_or_a_literal():
    def flipped(frame, way: Literal["up", "left"] = "up"):
        return frame[::-1] if way == "up" else frame[:, ::-1]

    assert Effect(IMAGE, channel, mode=["g", "r"]).values["mode"] == "r"
    effect = Effect(IMAGE, flipped)
    effect.values = {"way": "left"}
    after = effect.figure().axes[1].images[0].get_array()[..., :3]
    np.testing.assert_allclose(after, IMAGE[:, ::-1], atol=1e-5)
    with pytest.raises(ValueError, match=r"one of \['up', 'left'\], not 'down'"):
        effect.values = {"way": "down"}


def test_a_new_input_leaves_a_parameter_of_its_name_alone():
    def old(frame, mask, dt=0.5, normal=(0, 0, 1, 1), pointer=2):
        return frame * mask * dt * np.array(normal) * pointer

    effect = Effect(IMAGE, old, mask=np.ones(4))
    assert effect.values == {"dt": 0.5, "pointer": 2}
    assert effect._effect["inputs"] == effect._effect["pictures"] == []


def test_a_size_goes_to_the_source_that_the_effect_makes():
    assert Effect("shapes", scaled, width=320).size == (360, 320)


def test_the_browser_cannot_name_a_file_for_an_image(tmp_path):
    glab.save_image(IMAGE, tmp_path / "own.png")
    effect = Effect(IMAGE, effects.transition)
    effect.set_state({"values": {"other": str(tmp_path / "own.png")}})
    assert (effect.values["other"], effect._pictures) == (None, {})


def keeps(value, first=0.0):
    def effect(frame, state):
        state.get("x", first)
        state["x"] = value
        return frame

    return effect


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Effect(IMAGE, channel, gain=ipywidgets.Button()), "cannot follow a Button"),
        (lambda: Effect(IMAGE, channel, tint="reddish"), "a CSS colour"),
        (lambda: Effect(IMAGE, channel, tint=(1, 2)), "tint is 3 numbers"),
        (lambda: Effect(IMAGE, effects.color_table, table=np.ones((2, 2, 9))), "up to 4 channels"),
        (lambda: Effect(IMAGE, effects.outline), "asks for mask, which only a 3D scene has"),
        (lambda: Effect(IMAGE, lambda frame, normals: frame), "name it after an input.*normal,"),
        (lambda: Effect(IMAGE, keeps([1.0, 2.0])), r"starts as float32 of shape \(\)"),
        (lambda: Effect(IMAGE, lambda frame, state: frame * state.get("x", 1.0)), "never set"),
        (lambda: Effect(IMAGE, lambda frame, state: frame * ("x" in state)), "first_value"),
        (lambda: Effect(IMAGE, lambda frame, state: state["x"]), "first_value"),
        (lambda: Effect(Scene(), scaled, width=320), r'Scene\("shapes", width=320\)'),
        (lambda: Effect("shapes", effects.outline, selection=3), "a list of names"),
        (lambda: Effect(IMAGE, scaled).step(-1), "a whole number"),
        (lambda: Gallery(name="blom"), "there is no effect 'blom'"),
        (lambda: Video(b"no video at all"), "AVI video, or is cut short"),
        (lambda: Camera(width=0), "from 1 to 8192"),
    ],
)
def test_a_faulty_parameter_state_or_source_is_named(make, message):
    with pytest.raises(glab.GlabError, match=message):
        make()


@pytest.mark.parametrize("name", ["color_table", "selective_bloom", "halftone", "occlusion"])
def test_the_gallerys_code_runs_as_pasted(name):
    gallery, pasted = Gallery(name=name, width=32, height=18), {}
    exec(gallery._code, pasted)
    assert "from glab.shading import " in gallery._code
    assert Effect(gallery.source, pasted[name]).values.keys() == gallery.values.keys()


def test_the_gallery_offers_only_what_suits_its_source():
    offered = {name for names in Gallery(IMAGE)._kinds.values() for name in names}
    assert {"fluid", "grain"} <= offered
    assert not offered & {"fog", "outline"}


def test_an_image_that_is_changed_in_place_and_set_again_is_taken_afresh():
    def both(frame, table: shading.Image = (0.0,), other: shading.Image = None):
        return other * table[0]

    table, other = np.float32([1]), IMAGE.copy()
    effect = Effect(IMAGE, both, table=table, other=other)
    table[0], other[...] = 7, 0.5
    effect.values = {"table": table, "other": other}
    (constant,) = effect._effect["constants"].values()
    assert np.frombuffer(constant["texels"], "f4")[0] == 7
    assert (effect._sources["other"].image[..., :3] == 0.5).all()


def test_each_effect_of_a_gallery_keeps_its_own_values():
    strength = ipywidgets.FloatSlider(1.0, min=0, max=3)
    gallery = Gallery(IMAGE, "bloom", sigma=(1, 2), strength=strength)
    gallery.values = {"threshold": 0.1, "strength": 2.5}
    gallery.name = "mip_bloom"
    assert gallery.values == {"threshold": 1, "strength": 1, "spread": 0.65}
    gallery.values = {"strength": 0.5}
    gallery.name = "blur"
    assert (gallery.values, ranges(gallery)["sigma"]) == ({"sigma": 3}, ("float", 0, 4))
    with pytest.raises(ValueError, match="only a 3D scene"):
        gallery.name = "fog"
    gallery.name = "bloom"
    assert gallery.values == {"threshold": 0.1, "strength": 2.5, "sigma": 2}
    assert strength.value == 2.5
    gallery.name = "mip_bloom"
    strength.value = 3
    assert gallery.values["strength"] == 0.5


def softened(mark):
    def soft(frame, gain=2.0):
        blurred = mark(glab.image.gaussian_blur(frame, 1.0), "blurred")
        return mark(blurred * mark(gain, "gain") * mark(0.5, "constant"), "result")

    return soft


def test_marks_change_no_pass_and_no_export(tmp_path):
    effects = [Effect(IMAGE, softened(mark)) for mark in (shading.mark, lambda x, name: x)]
    assert [each.marks for each in effects] == [["blurred", "gain", "constant", "result"], []]
    assert effects[0]._effect["program"] == effects[1]._effect["program"]
    modules = [glab.export_threejs(each, tmp_path / "a.js").read_text() for each in effects]
    assert modules[0] == modules[1]


def test_a_mark_stays_in_view_when_the_function_is_edited():
    effect = Effect(IMAGE, softened(shading.mark), view="gain")
    effect.refresh()
    assert effect.view == "gain"
    with pytest.raises(ValueError, match=r"no mark 'blur'; there are \['blurred'"):
        effect.view = "blur"
    effect.function = scaled
    assert effect.view is None


def test_a_mark_that_cannot_be_shown_leaves_the_others():
    def searching(frame):
        def step(i, x):
            return shading.mark(x * 2, "inner")

        return shading.mark(glab.fori_loop(0, 9, step, frame, until=lambda x: x > 1), "outer")

    with pytest.warns(RuntimeWarning, match="'inner' cannot be shown.*until"):
        assert Effect(IMAGE, searching).marks == ["outer"]
    with pytest.raises(TypeError, match=r"mark\(value, 'name'\)"):
        Effect(IMAGE, lambda frame: shading.mark("frame", frame))


def posed(
    frame,
    by: shading.Matrix = ((1, 0, 0),) * 3,
    tile: shading.Texture = None,
    sky: shading.CubeMap = None,
):
    return frame


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"by": np.eye(4)}, r"by is a matrix of shape \(3, 3\)"),
        ({"by": [[1, 2, 3], [4, 5], [6]]}, "each row of by is 3 numbers"),
        ({"tile": [1.0, 2.0]}, r"tile is \(height, width\)"),
        ({"sky": np.ones((5, 2, 2))}, r"sky is \(6, size, size\)"),
        ({"sky": [np.ones((k + 1, k + 1)) for k in range(6)]}, "the faces of sky differ"),
    ],
)
def test_a_faulty_matrix_or_texture_is_named(values, message):
    with pytest.raises(ValueError, match=message):
        Effect(IMAGE, posed).values = values


def test_a_count_far_past_its_slider_compiles_a_loop_of_draws():
    def counted(frame, steps=32):
        return glab.fori_loop(0, steps, lambda i, x: x + 1, frame)

    effect = Effect(np.zeros((4, 6, 4), "f4"), counted)
    for steps, passes in (40_000, 1), (70_000, 3):
        effect.values = {"steps": steps}
        assert len(effect._compiled.program.passes) == passes
    assert len(Effect(effect.source, counted, steps=(0, 10**6))._compiled.program.passes) == 3
