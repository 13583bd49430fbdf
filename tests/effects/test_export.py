"""What the export writes and refuses. tests/browser/test_export.py runs the modules."""

import json
import re
import struct

import numpy as np
import pytest

import glab
from glab import effects, shading
from glab.effects.export import linking
from glab.errors import FileError, SizeError
from glab.io.gltf import gltf_files
from glab.widgets import Effect, Scene


def test_a_module_imports_only_three_and_quotes_its_python(tmp_path):
    module = glab.export_threejs(effects.tone_map, tmp_path / "tone.js").read_text()
    imports = re.findall(r'^import .* from "(.*)";$', module, re.MULTILINE)
    assert imports == ["three", "three/addons/postprocessing/Pass.js"]
    assert "export default class ToneMapPass extends Pass" in module
    assert "//   def tone_map(" in module
    assert {path.name for path in tmp_path.iterdir()} == {"tone.js", "tone.d.ts"}


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda frame: sum(glab.unstack(frame)) + frame, SizeError, "in unstack, at line"),
        (lambda frame: frame if frame.shape[0] > 500 else -frame, SizeError, "height"),
        (lambda frame: glab.roll(frame, int(frame.shape[1] / 4)), SizeError, "width // 4"),
        (
            lambda frame: frame + frame[:, round(frame.shape[1] / 4) :].max(),
            SizeError,
            "width // 4",
        ),
        (lambda frame: frame * np.linspace(0, 1, frame.shape[1]), SizeError, "of <lambda>"),
        (lambda frame, on=True: frame if on else -frame, TypeError, "glab.where"),
        (lambda frame: np.zeros(3), TypeError, "a glab tensor, not ndarray"),
        (lambda frame: frame[..., :2], ValueError, "1, 3 or 4 channels"),
        (lambda frame, gain: frame * gain, TypeError, "'gain' a default"),
        (lambda frame, enabled=True: frame * enabled, ValueError, "its own 'enabled'"),
        (np.zeros(3), TypeError, "a function of a frame"),
    ],
)
def test_what_cannot_be_exported_is_refused_and_nothing_is_written(
    tmp_path, function, error, message
):
    with pytest.raises(error, match=message) as caught:
        glab.export_threejs(function, tmp_path / "effect.js")
    assert isinstance(caught.value, glab.GlabError)
    assert not list(tmp_path.iterdir())


def test_faulty_options_are_named(tmp_path):
    with pytest.raises(ValueError, match=r"no parameter 'sigm' to set; it has \['sigma'\]"):
        glab.export_threejs(effects.blur, tmp_path / "blur.js", values={"sigm": 1})
    with pytest.raises(ValueError, match="sigma must be a finite float, not 'wide'"):
        glab.export_threejs(effects.blur, tmp_path / "blur.js", values={"sigma": "wide"})
    with pytest.raises(FileError, match="no such file or folder"):
        glab.export_threejs(effects.trails, tmp_path / "missing" / "trails.js")
    with pytest.raises(ValueError, match="would both be"):
        glab.export_threejs(effects.trails, tmp_path / "trails.html", demo=True)


def test_a_module_is_replaced_whole(tmp_path):
    path = tmp_path / "effect.js"
    path.write_text("old")
    with path.open() as reader:  # such as a development server
        glab.export_threejs(effects.trails, path)
        assert reader.read() == "old"
    assert "class TrailsPass" in path.read_text()
    assert {*tmp_path.iterdir()} == {path, tmp_path / "effect.d.ts"}


def test_a_whole_number_does_not_make_a_float_parameter_an_int(tmp_path):
    module = glab.export_threejs(effects.trails, tmp_path / "t.js", values={"decay": 1}).read_text()
    assert "uniform float decay;" in module


def test_a_glb_is_read_with_the_files_that_it_names(tmp_path):
    text = json.dumps({"asset": {}, "images": [{"uri": "a%20b.png"}, {"uri": "data:,"}]}).encode()
    model = b"glTF" + struct.pack("<III", 2, 20 + len(text), len(text)) + b"JSON" + text
    (tmp_path / "model.glb").write_bytes(model)
    with pytest.raises(FileNotFoundError, match=r"a b\.png"):
        gltf_files(tmp_path / "model.glb")
    (tmp_path / "a b.png").write_bytes(b"picture")
    assert gltf_files(tmp_path / "model.glb") == {"model.glb": model, "a%20b.png": b"picture"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"glTF\2\0\0\0\xff\0\0\0\0\0\0\0JSON", "truncated"),
        (b"[]", "not a glTF file"),
        (b'{"asset": {}, "extensionsRequired": ["KHR_texture_basisu"]}', "no decoder"),
        (b'{"asset": {}, "buffers": [{"uri": "file:///model.bin"}]}', "only files beside it"),
    ],
)
def test_a_model_that_cannot_be_shown_is_refused(tmp_path, content, message):
    (tmp_path / "model.gltf").write_bytes(content)
    with pytest.raises(FileError, match=message):
        gltf_files(tmp_path / "model.gltf")


def by_a_dict(frame):
    return frame * {640: 2.0}.get(frame.shape[1], 3.0)


def by_a_set(frame):
    return frame if frame.shape[:2] in {(360, 640)} else -frame


def by_its_type(frame):
    gain = 2.0 if isinstance(frame.shape[0], int) else 3.0
    return frame * gain


def by_its_digits(frame):
    return frame * len(str(frame.shape[1]))


def by_a_caught_error(frame):
    try:
        return frame / float(frame.shape[0])
    except ValueError:
        return frame * 0.5


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (by_a_dict, "width is looked up in a dict"),
        (by_a_set, "looked up in a dict or a set"),
        (by_its_type, r"(?s)differ from the live effect.*return frame \* gain"),
        (by_its_digits, r"(?s)differ from the live effect.*len\(str"),
        (by_a_caught_error, "differ from the live effect"),
    ],
)
def test_an_export_that_would_differ_from_the_live_effect_is_refused(function, cause, tmp_path):
    with pytest.raises(SizeError, match=cause):
        glab.export_threejs(function, tmp_path / "effect.js")
    assert list(tmp_path.iterdir()) == []


def test_an_effect_that_is_new_at_each_trace_is_warned_of(tmp_path):
    random = np.random.default_rng(0)
    with pytest.warns(RuntimeWarning, match="another result each time"):
        glab.export_threejs(lambda frame: frame * random.random(4), tmp_path / "effect.js")


def test_an_export_says_what_it_costs_at_1080p(tmp_path, capsys):
    def blur(frame, sigma=3.0):
        return glab.image.gaussian_blur(frame, sigma, radius=12)

    glab.export_threejs(blur, tmp_path / "blur.js")
    assert capsys.readouterr().out == "BlurPass: 3 passes, and 33 MB of textures at 1920×1080\n"
    with pytest.raises(ValueError, match="'exact' or 'fast'"):
        glab.export_threejs(glab.effects.blur, tmp_path / "blur.js", precision="low")


@pytest.mark.parametrize("host", ["three", "pmndrs"])
def test_a_module_holds_only_what_its_effect_uses(tmp_path, host):
    module = glab.export_threejs(effects.antialias, tmp_path / "smooth.js", host=host).read_bytes()
    assert len(module) < 25_000
    for word in ("Surfaces", "DISTANCE", "pointer", "SWAPS", "REPEATS", "// #"):
        assert word.encode() not in module


def test_a_host_and_its_names_are_checked(tmp_path):
    with pytest.raises(ValueError, match="'three', 'pmndrs' or 'webgpu', not 'r3f'"):
        glab.export_threejs(effects.sobel, tmp_path / "a.js", host="r3f")
    with pytest.raises(ValueError, match="its own 'screen'"):
        glab.export_threejs(lambda f, screen=1.0: f * screen, tmp_path / "a.js", host="pmndrs")
    glab.export_threejs(lambda f, screen=1.0, reset=True: f * screen * reset, tmp_path / "a.mjs")
    assert "reset()" not in (tmp_path / "a.d.mts").read_text()


def test_what_webgpu_cannot_take_is_refused_before_anything_is_written(tmp_path):
    turn = glab.kernel("mat2 m = mat2(1.0); return m[0][0] * x(i, j, c);", "i j c")
    with pytest.raises(ValueError, match="no WGSL, because of `mat2 m"):
        glab.export_threejs(lambda frame: turn(x=frame), tmp_path / "a.js", host="webgpu")
    with pytest.raises(ValueError, match="node has its own 'rgb'"):
        glab.export_threejs(lambda f, rgb=1.0: f * rgb, tmp_path / "a.js", host="webgpu")
    assert not [*tmp_path.iterdir()]


DEFAULTED = {
    "time": lambda frame, time=0.0: frame,
    "depth": lambda frame, depth=None: frame,
    "previous": lambda frame, previous=None: frame,
}


@pytest.mark.parametrize("name", DEFAULTED)
def test_an_input_with_a_default_is_refused_with_what_to_write(tmp_path, name):
    advice = f"{name} has a default in effect.*remove the default.*rename it"
    with pytest.raises(TypeError, match=advice):
        glab.export_threejs(DEFAULTED[name], tmp_path / "a.js")
    with pytest.raises(TypeError, match=advice):
        glab.widgets.Effect("shapes", DEFAULTED[name])


def test_a_value_makes_a_parameter_of_any_name(tmp_path):
    path = glab.export_threejs(lambda f, time: f * time, tmp_path / "a.js", values={"time": 2.5})
    assert "time: { value: 2.5 }" in path.read_text()
    assert "supplyTime" not in path.read_text()


@pytest.mark.parametrize("host", ["three", "pmndrs", "webgpu"])
def test_the_modules_of_an_export_can_share_one_scope(host):
    modules = json.loads((linking.STATIC / "export.json").read_bytes())
    own = rf"(runner|inputs|export|export/{host})/\w+"
    exported = [
        n for path, each in modules.items() if re.fullmatch(own, path) for n in each["exports"]
    ]
    # A host's own supplier takes the place of the general one, and so of all that only that needs.
    heads = [name for name in exported if re.match("supply|read|Exported|once|repeat", name)]
    absent = {"webgpu": {"ExportedPass", "supplyDepthBuffer", "supplyNormal", "supplySurfaces"}}
    code = linking.linked([name for name in heads if name not in absent.get(host, ())], host)
    names = re.findall(r"^(?:class|const|function) (\w+)", code, re.MULTILINE)
    assert len(names) == len(set(names)) > 30


def given_to(page):
    return json.loads(re.search(r"const given = (.*?\n});", page.read_text(), re.DOTALL)[1])


def test_an_effect_brings_its_chain_values_ranges_and_scene(tmp_path):
    glowing = Effect("neon", effects.bloom, sigma=(1, 2), strength=0.25)
    effect = Effect(glowing, effects.blur, sigma=(0.5, 1.5))
    more = {"sigma": 0.75}
    for what, values in [
        (effect, more),
        (effect, effect.values | more),
        (effect.function, effect.values | more),
        (effect.function, (more | effect.values).copy() | more),
    ]:
        module = glab.export_threejs(what, tmp_path / "a.js", values=values, demo=True).read_text()
        assert "class BloomBlurPass" in module
        assert "//   def bloom(" in module
        assert "//   def blur(" in module
        defaults = dict(re.findall(r"(\w+): { value: ([\d.]+) }", module))
        assert defaults == {
            "threshold": "0.8", "strength": "0.25", "bloom_sigma": "2.0", "sigma": "0.75",
        }  # fmt: skip
        given = given_to(tmp_path / "a.html")
        assert given["code"] == glowing.source.code
        ranges = {each["name"]: (each["min"], each["max"]) for each in given["controls"]}
        assert (ranges["bloom_sigma"], ranges["sigma"]) == ((1, 2), (0.5, 1.5))
    alone = glab.export_threejs(effect.function, tmp_path / "a.js", values=dict(effect.values))
    assert "class BlurPass" in alone.read_text()
    glab.export_threejs(effect, tmp_path / "a.js", values={"bloom_sigma": 1})
    assert "bloom_sigma: { value: 1.0 }" in (tmp_path / "a.js").read_text()


def test_an_effect_brings_its_precision_unless_one_is_named(tmp_path):
    effect = Effect("shapes", lambda frame: glab.exp(frame), precision="fast")
    assert "np_exp" not in glab.export_threejs(effect, tmp_path / "a.js").read_text()
    exact = glab.export_threejs(effect, tmp_path / "a.js", precision="exact")
    assert "np_exp" in exact.read_text()


def test_what_an_export_cannot_take_from_an_effect_is_said(tmp_path):
    outlined = Effect("shapes", effects.outline, selection=["box"])
    with pytest.raises(ValueError, match="one selection"):
        glab.export_threejs(Effect(outlined, effects.selective_bloom), tmp_path / "a.js")
    with pytest.raises(ValueError, match="no parameter 'gian'"):
        glab.export_threejs(Effect(outlined, effects.blur), tmp_path / "a.js", values={"gian": 1})
    with pytest.raises(TypeError, match="not Scene"):
        glab.export_threejs(Scene(), tmp_path / "a.js")
    gains = [2.0]
    effect = Effect("shapes", lambda frame: frame * gains[0])
    gains[0] = 3.0
    with pytest.warns(RuntimeWarning, match="changed since its snapshot"):
        glab.export_threejs(effect, tmp_path / "a.js")


@pytest.mark.parametrize("page", ["folder.html", "missing/a.html", "a.js/a.html"])
def test_no_file_is_replaced_if_one_cannot_be_written(tmp_path, page):
    (tmp_path / "folder.html").mkdir()
    for name in "a.js", "a.d.ts":
        (tmp_path / name).write_text("old")
    with pytest.raises(FileError):
        glab.export_threejs(effects.trails, tmp_path / "a.js", demo=tmp_path / page)
    assert [each.read_text() for each in tmp_path.iterdir() if each.is_file()] == ["old", "old"]


@pytest.mark.parametrize("kind", [shading.Image, shading.Texture])
def test_a_placeholder_is_not_embedded_unless_it_is_named(tmp_path, capsys, kind):
    photo = np.random.default_rng(0).random((1024, 1024, 3), np.float32)

    def exported(default, **options):
        def stamped(frame, stamp: kind = default):
            return frame[..., :3] + (
                stamp[0, 0] if kind is shading.Image else stamp.fetch(0, 0)[:3]
            )

        return glab.export_threejs(stamped, tmp_path / "a.js", **options).stat().st_size

    assert exported(0 * photo) < 40_000
    assert "left out" not in capsys.readouterr().out
    assert exported(photo) < 40_000
    assert "its stamp is left out, so set it to a texture" in capsys.readouterr().out
    assert exported(photo[:300, :300], values={"stamp": photo[:300, :300]}) > 300 * 300 * 16
