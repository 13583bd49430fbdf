"""ONNX files, against the standard's own cases and against onnxruntime."""

import os

import numpy as np
import onnx
import onnxruntime
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import helper, numpy_helper

import glab
from glab.effects.compiling import compile_effect
from glab.errors import FileError, GlabValueError, TooLargeError, UnsupportedError
from glab.models.onnx.operators import KINDS
from glab.widgets import ModelExplorer
from tests.effects.test_compiling import run_at_size
from tests.models.flatbuffer import noise
from tests.models.onnx_cases import cases, outcome
from tests.models.references import agree
from tests.models.test_bad_files import loads_or_is_named

SHAPE = (2, 4, 7, 6)
onnxruntime.set_default_logger_severity(3)


class Graph:
    def __init__(self, shape=SHAPE, opset=18):
        self.nodes, self.constants, self.opset = [], [], opset
        self.input = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, shape)

    def constant(self, values):
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def op(self, kind, *inputs, results=1, **attributes):
        inputs = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        names = [f"{kind}{len(self.nodes)}" + f"_{k}" * (k > 0) for k in range(results)]
        self.nodes.append(helper.make_node(kind, inputs, names, **attributes))
        return names if results > 1 else names[0]

    def conv(self, x, outs, ins, side=3, **attributes):
        w = noise(outs, ins, side, side, seed=len(self.nodes)) / side
        return self.op("Conv", x, w, noise(outs), **{"pads": [side // 2] * 4} | attributes)

    def save(self, path, *outputs, **options):
        ends = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self.nodes, "graph", [self.input], ends, self.constants)
        opsets = [helper.make_opsetid("", self.opset)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=9), path, **options)
        return path


def runtime(path, x):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path, options)
    return dict(
        zip((y.name for y in session.get_outputs()), session.run(None, {"x": x}), strict=True)
    )


def agrees(path, *shapes):
    model = glab.load_model(path)
    for x in (noise(*shape) for shape in shapes or [SHAPE]):
        agree(model, model(x), runtime(path, x))
    return model


@pytest.mark.xdist_group("onnx cases")
@pytest.mark.parametrize("kind", KINDS)
def test_each_of_the_standard_s_cases_is_right_or_refused(kind, tmp_path):
    found = {case.name: outcome(case, tmp_path) for case in cases()[kind]}
    for case in cases()[kind]:
        if "further outputs" in found[case.name]:
            found[case.name] = outcome(case, tmp_path, whole=False)
    assert not {k: v for k, v in found.items() if not v.startswith(("passed", "refused"))}
    assert "passed" in found.values()


@pytest.mark.xdist_group("onnx cases")
@pytest.mark.parametrize("kind", KINDS)
def test_an_unknown_attribute_on_any_kind_of_node_is_refused_by_name(kind, tmp_path):
    causes = []
    for case in cases()[kind]:
        model = onnx.ModelProto()
        model.CopyFrom(case.model)
        model.opset_import[0].version = max(model.opset_import[0].version, 18)
        model.graph.node[0].attribute.append(helper.make_attribute("mystery", 1))
        causes.append(outcome(type(case)(**vars(case) | {"model": model}), tmp_path))
    assert all(cause.startswith("refused") for cause in causes)
    assert any(f"{kind} with mystery=1" in cause for cause in causes)


def picture_layers(g):
    """Each layer that has a channels-last form, after a convolution, and so on a twin."""
    y, four = g.conv("x", 8, 4), (noise(8, seed=k) for k in range(3))
    squeezed = g.op("Sigmoid", g.conv(g.op("GlobalAveragePool", y), 8, 8, 1))
    halves = g.op("Split", y, [3, 5], axis=1, results=2)
    return [
        g.op("Mul", y, squeezed),
        g.op("Add", g.op("Mul", y, noise(8, 1, 1)), noise(6)),
        g.op("Sub", y, noise(1, 2, 1, 1, 1)),
        g.op("Add", g.conv(y, 4, 8), "x"),
        g.op("Div", y, g.op("ReduceL2", y, [1])),
        g.op("Add", y, g.op("ReduceMean", y, [0, 1, 2], keepdims=0)),
        g.op("PRelu", y, noise(8, 1, 1)),
        g.op("Clip", y, "", np.float32(0.5)),
        g.op("BatchNormalization", y, *four, noise(8) + 1.5),
        g.op("InstanceNormalization", y, noise(8), noise(8, seed=1)),
        g.op("LRN", y, size=3, alpha=0.5),
        g.conv(y, 16, 1, group=8, strides=[2, 1]),
        g.conv(y, 4, 4, group=2, dilations=[2, 1], pads=[0, 1, 2, 0]),
        g.op(
            "ConvTranspose",
            y,
            noise(8, 2, 3, 4),
            strides=[2, 2],
            pads=[1] * 4,
            output_padding=[1, 0],
        ),
        g.op("MaxPool", y, kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1),
        g.op(
            "AveragePool",
            y,
            kernel_shape=[3, 2],
            strides=[3, 2],
            pads=[1] * 4,
            ceil_mode=1,
            count_include_pad=1,
        ),
        g.op("Concat", g.op("Relu", halves[1]), "x", halves[0], axis=1),
        g.op("Concat", y, y, axis=-1),
        g.op("Pad", y, [0, 1, 2, 0, 0, 0, -1, 3], np.float32(0.5)),
        g.op("Pad", y, [0, 0, 2, 1, 0, 0, 1, 2], mode="reflect"),
        g.op("Tanh", g.op("Slice", y, [1, 5], [7, 0], [1, 3], [2, -2])),
        g.op("DepthToSpace", y, blocksize=2, mode="CRD"),
        g.op("Softmax", y, axis=1),
        g.op("Gemm", g.op("Flatten", y), noise(3, 336), noise(3), transB=1),
    ]


def test_layers_on_channels_last_twins_agree_with_onnxruntime(tmp_path):
    g = Graph()
    agrees(g.save(tmp_path / "m.onnx", *picture_layers(g)))


def network(g):
    first = g.op("Relu", g.conv("x", 8, 4))
    second = g.op("Relu", g.op("Add", g.conv(first, 8, 8), first))
    up = g.op(
        "Resize",
        g.op("MaxPool", second, kernel_shape=[2, 2], strides=[2, 2]),
        "",
        np.float32([1, 1, 2, 2]),
    )
    return g.conv(g.op("Concat", up, g.op("Neg", up), axis=1), 3, 16)


def test_channels_first_moves_axes_only_at_the_ends_and_in_no_pass_of_its_own(tmp_path):
    g = Graph(("n", 4, "h", "w"))
    model = agrees(g.save(tmp_path / "m.onnx", network(g)), SHAPE, (1, 4, 4, 10))
    assert model.inputs["x"].shape == (None, 4, None, None)
    moves = [k for k, layer in enumerate(model.layers) if "channels" in layer.name]
    assert moves == [0, len(model.layers) - 1]
    assert not [p for p in model.program(noise(*SHAPE)).passes if "channels" in p.label]
    assert len(ModelExplorer(model, noise(*SHAPE)).table) == len(model.layers)


def test_a_model_of_any_size_is_an_effect_of_any_size(tmp_path):
    g = Graph((1, 4, "h", "w"))
    model = glab.load_model(
        g.save(tmp_path / "m.onnx", g.conv(g.op("Relu", g.conv("x", 8, 4)), 3, 8))
    )
    effect = compile_effect(lambda frame: glab.moveaxis(model(glab.moveaxis(frame, -1, 0)), 0, -1))
    program = effect.program.at(height=5, width=7)
    assert program.slots[program.outputs[0]].shape == (5, 7, 4)


def test_a_decoder_that_pads_or_resizes_to_meet_its_skip_is_exported_for_any_size(tmp_path):
    g = Graph((1, 4, "h", "w"))
    small = g.op("MaxPool", "x", kernel_shape=[2, 2], strides=[2, 2])
    up, shape = g.op("Resize", small, "", np.float32([1, 1, 2, 2])), g.op("Shape", "x")
    short = g.op("Sub", shape, g.op("Shape", up))
    before = g.op("Div", short, 2)
    padded = g.op("Pad", up, g.op("Concat", before, g.op("Sub", short, before), axis=0))
    options = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    resized = g.op("Resize", small, "", "", shape, **options)
    path = g.save(tmp_path / "m.onnx", g.op("Add", padded, resized))
    model, x = glab.load_model(path), noise(1, 4, 7, 9)
    effect = compile_effect(lambda frame: glab.moveaxis(model(glab.moveaxis(frame, -1, 0)), 0, -1))
    got = run_at_size(effect, np.moveaxis(x[0], 0, -1))
    (wanted,) = runtime(path, x).values()
    np.testing.assert_allclose(got, np.moveaxis(wanted[0], 0, -1), atol=1e-6)


def test_sizes_are_worked_out_as_exporters_write_them(tmp_path):
    g = Graph(("n", 4, "h", "w"))
    shape = g.op("Shape", "x")
    batch = g.op("Unsqueeze", g.op("Gather", shape, 0), [0])
    rows = g.op("Reshape", "x", g.op("Concat", batch, [0], [-1], axis=0))
    halved = g.op(
        "Floor", g.op("Mul", g.op("Cast", g.op("Shape", "x", start=2), to=1), np.float32(0.5))
    )
    size = g.op("Concat", g.op("Slice", shape, [0], [2]), g.op("Cast", halved, to=7), axis=0)
    wanted = g.op("Concat", batch, [-1, -1], axis=0)
    ones = g.op(
        "ConstantOfShape", g.op("Shape", wanted), value=numpy_helper.from_array(np.ones(1, "i8"))
    )
    token = g.op("Expand", noise(1, 4, 1), g.op("Where", g.op("Equal", wanted, -1), ones, wanted))
    places = g.op("Cast", g.op("Range", 0, g.op("Gather", shape, 3), 1), to=1)
    outputs = g.op("Concat", token, rows, axis=2), g.op("Resize", "x", "", "", size, mode="linear")
    agrees(g.save(tmp_path / "m.onnx", *outputs, g.op("Add", "x", places)), SHAPE, (1, 4, 5, 19))


@settings(max_examples=25)
@given(
    st.sampled_from(["half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners"]),
    st.sampled_from(["linear", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]),
    st.tuples(*[st.sampled_from([0.2, 0.5, 0.75, 1, 1.5, 2, 3])] * 2),
)
def test_a_resize_takes_the_pixels_that_onnxruntime_does(
    tmp_path_factory, coordinates, mode, scales
):
    g = Graph()
    options = {"mode": "linear"} if mode == "linear" else {"nearest_mode": mode}
    options["coordinate_transformation_mode"] = coordinates
    sizes = [2, 4, int(7 * scales[0]), int(6 * scales[1])]
    by_scale = g.op("Resize", "x", "", np.float32([1, 1, *scales]), **options)
    by_size = g.op("Resize", "x", "", "", sizes, **options)
    agrees(g.save(tmp_path_factory.mktemp("resize") / "m.onnx", by_scale, by_size))


@pytest.mark.parametrize(
    ("shape", "scales", "options"),
    [
        (SHAPE, [1.1, 1.1], {"mode": "linear"}),
        (SHAPE, [1.1, 2], {"mode": "linear"}),
        (SHAPE, [1.1, 0.4], {"mode": "linear", "antialias": 1}),
        (SHAPE, [0.5, 1.5], {"mode": "cubic", "antialias": 1, "exclude_outside": 1}),
        (SHAPE, [2, 2], {"mode": "cubic", "coordinate_transformation_mode": "align_corners"}),
        ((2, 3, 5), [2], {}),
        ((1, 2, 3, 4, 5), [2, 1, 1.5], {"mode": "linear"}),
    ],
)
def test_a_resize_of_any_rank_and_filter(shape, scales, options, tmp_path):
    g = Graph(shape)
    y = g.op("Resize", g.op("Neg", "x"), "", np.float32([1, 1, *scales]), **options)
    agrees(g.save(tmp_path / "m.onnx", y), shape)


def test_warps_groups_volumes_and_masks_as_pytorch_writes_them(tmp_path):
    g = Graph(opset=17)
    y, volume = g.conv("x", 4, 4, 1), g.op("Unsqueeze", "x", [2])
    grid, places = noise(2, 3, 5, 2) * 1.5, np.int64([[1, 2], [0, -1]])
    outputs = [
        g.op("GridSample", y, grid),
        g.op("GridSample", y, grid, mode="nearest", padding_mode="reflection"),
        g.op("ConvTranspose", y, noise(4, 3, 4, 4), group=2, strides=[2, 2], pads=[1] * 4),
        g.op("ConvTranspose", volume, noise(4, 2, 2, 3, 2), strides=[2, 1, 2]),
        g.op("Conv", volume, noise(4, 1, 1, 3, 3), group=4),
        g.op("ScatterND", y, places, g.op("GatherND", "x", places[::-1].copy())),
        g.op("GatherElements", y, np.int64([[[[3, -1]], [[0, 2]]]]), axis=1),
        g.op("Add", y, g.op("Unsqueeze", "x", [1])),
    ]
    agrees(g.save(tmp_path / "m.onnx", *outputs))


def branch(g, kind, x, *constants):
    """A graph of one op on a value from outside it."""
    name = f"{kind} in {len(g.nodes)}"
    nodes = [
        helper.make_node("Constant", [], [f"{name}:{k}"], value=numpy_helper.from_array(values))
        for k, values in enumerate(map(np.asarray, constants))
    ]
    nodes.append(helper.make_node(kind, [x, *(node.output[0] for node in nodes)], [name]))
    return helper.make_graph(nodes, name, [], [helper.make_empty_tensor_value_info(name)])


@pytest.mark.parametrize("opset", [13, 18])
def test_the_if_of_a_squeeze_is_read_and_any_other_is_refused_by_name(opset, tmp_path):
    g = Graph((2, 4, "h", 6), opset)
    y = g.op("Relu", "x")
    is_one = g.op("Equal", g.op("Gather", g.op("Shape", y), [2]), [1])
    squeezed, other = (
        g.op("If", is_one, then_branch=branch(g, *op), else_branch=branch(g, "Identity", y))
        for op in (("Squeeze", y, [2]), ("Neg", y))
    )
    agrees(g.save(tmp_path / "m.onnx", squeezed), SHAPE, (2, 4, 1, 6))
    with pytest.raises(UnsupportedError, match=r"If \(1\)\. To stop .* outputs=\['Relu0'\]"):
        glab.load_model(g.save(tmp_path / "m.onnx", other))


def test_the_outputs_that_a_refusal_names_are_the_file_s_own(tmp_path):
    g = Graph()
    skip, plain = g.conv("x", 4, 4, 1), g.op("Neg", "x")
    y = g.op("Concat", skip, g.op("Hardmax", skip), plain, axis=1)
    path = g.save(tmp_path / "m.onnx", y)
    with pytest.raises(UnsupportedError, match=r"outputs=\['Conv0', 'Neg1'\]$"):
        glab.load_model(path)
    for layer in glab.load_model(path, outputs=skip).layers:
        assert glab.load_model(path, outputs=layer.name).layers[-1].name.startswith(layer.name)


@pytest.mark.parametrize("opset", [7, 9, 10, 11, 12, 13, 17])
def test_an_older_opset_keeps_its_meaning(opset, tmp_path):
    g = Graph(opset=opset)
    outputs = [
        g.op("Softmax", "x"),
        g.op("LogSoftmax", "x", axis=2),
        g.op("ReduceMean", "x", axes=[1]),
    ]
    for mode in ("nearest", "linear"):
        for scales in ([1, 1, 2, 2], [1, 1, 1.5, 2.5], *[[1, 1, 0.6, 0.5]] * (opset > 9)):
            scales = np.float32(scales)
            if opset < 9:
                outputs.append(g.op("Upsample", "x", mode=mode, scales=scales.tolist()))
            else:
                kind, region = (
                    "Upsample" if opset < 10 else "Resize",
                    [np.float32([])] * (opset > 10),
                )
                outputs.append(g.op(kind, "x", *region, scales, mode=mode))
    if opset < 11:
        outputs += [g.op("Clip", "x", min=-0.5), g.op("Pad", "x", pads=[0, 0, 1, 0] * 2, value=2.0)]
    if opset < 13:
        outputs += [
            g.op("Unsqueeze", "x", axes=[0, 3]),
            *g.op("Split", "x", axis=2, split=[3, 4], results=2),
        ]
    agrees(g.save(tmp_path / "m.onnx", *outputs))


def test_quantised_pairs_and_half_weights(tmp_path):
    g, scales = Graph(), noise(8) / 400 + 0.005
    w = g.op(
        "DequantizeLinear",
        (noise(8, 4, 3, 3) * 127).astype("i1"),
        scales,
        np.zeros(8, "i1"),
        axis=0,
    )
    grid = np.float32(1 / 64), np.uint8(100)
    x = g.op("DequantizeLinear", g.op("QuantizeLinear", "x", *grid), *grid)
    y = g.op("Conv", x, w, g.op("Cast", noise(8).astype("f2"), to=1))
    whole = g.op("QuantizeLinear", y, np.float32(0.5), np.int8(-3))
    model = agrees(g.save(tmp_path / "m.onnx", y, whole))
    assert [layer.op for layer in model.layers].count("dequantize_linear") == 1


def test_external_data_is_read_only_from_the_model_s_folder(tmp_path):
    (folder := tmp_path / "model").mkdir()
    g = Graph()
    options = {"save_as_external_data": True, "location": "weights.bin", "size_threshold": 0}
    path = g.save(folder / "m.onnx", g.conv("x", 8, 4), **options)
    agrees(path)
    (folder / "weights.bin").rename(tmp_path / "weights.bin")
    (folder / "link.bin").symlink_to(tmp_path / "weights.bin")
    for location in ("weights.bin", "../weights.bin", str(tmp_path / "weights.bin"), "link.bin"):
        model = onnx.load(path, load_external_data=False)
        for tensor in model.graph.initializer:
            tensor.external_data[0].value = location
        (folder / "moved.onnx").write_bytes(model.SerializeToString())
        with pytest.raises(FileError, match=r"moved\.onnx: the tensor 'c0': .* copy it there"):
            glab.load_model(folder / "moved.onnx")


@pytest.mark.parametrize("length", [None, 1 << 27])
def test_no_more_external_data_is_read_than_a_weight_takes(tmp_path, length):
    g = Graph()
    options = {"save_as_external_data": True, "location": "weights.bin", "size_threshold": 0}
    path = g.save(tmp_path / "m.onnx", g.op("Conv", "x", noise(8, 4, 3, 3)), **options)
    model = onnx.load(path, load_external_data=False)
    del (entries := model.graph.initializer[0].external_data)[1:]
    if length:
        entries.add(key="length", value=str(length))
    path.write_bytes(model.SerializeToString())
    os.truncate(tmp_path / "weights.bin", 1 << 27)
    loads_or_is_named(path)
    if length:
        with pytest.raises(FileError, match="1,152 bytes"):
            glab.load_model(path)
    else:
        agrees(path)


def test_a_weight_that_no_texture_could_hold_is_refused_before_it_is_read(tmp_path):
    g = Graph()
    y = g.op("Add", "x", noise(1))
    g.constants[0].dims[:] = [1 << 20] * 2
    with pytest.raises(TooLargeError):
        glab.load_model(g.save(tmp_path / "m.onnx", y))


def test_the_refusal_names_the_outputs_that_stop_before_it(tmp_path):
    g = Graph()
    boxes, scores = g.conv("x", 4, 4), g.op("Sigmoid", g.conv("x", 1, 4))
    kept = g.op("NonMaxSuppression", boxes, scores, g.op("Shape", "x"))
    path = g.save(tmp_path / "m.onnx", g.op("Neg", kept))
    with pytest.raises(UnsupportedError, match=r"NonMaxSuppression \(1\)\. To stop") as error:
        glab.load_model(path)
    model = eval(f"glab.load_model(path, {str(error.value).split('pass ')[1]})")
    g.nodes[-3:] = []
    x = noise(*SHAPE)
    agree(model, model(x), runtime(g.save(tmp_path / "cut.onnx", boxes, scores), x))
    with pytest.raises(GlabValueError, match=r"no layer 'sigmoid2'; .* \['Sigmoid2'"):
        glab.load_model(path, outputs=["sigmoid2"])


@settings(max_examples=120)
@given(st.sampled_from([11, 18]), st.data())
def test_a_damaged_file(tmp_path_factory, opset, data):
    g, path = Graph(opset=opset), tmp_path_factory.getbasetemp() / "damaged.onnx"
    y = g.op("MaxPool", g.op("Relu", g.conv("x", 1, 4, 1)), kernel_shape=[2, 2])
    content = bytearray(g.save(path, g.op("Softmax", g.op("Reshape", y, [2, -1]))).read_bytes())
    places = st.integers(0, len(content) - 1)
    for at, byte in data.draw(st.lists(st.tuples(places, st.integers(0, 255)), max_size=3)):
        content[at] = byte
    path.write_bytes(content[: data.draw(st.none() | places)])
    loads_or_is_named(path)


@pytest.mark.parametrize("shape", [(1, 3, 8, 6), (1, 8, 6, 3), ("n", 1, 8, 6), (1, 3, "h", "w")])
def test_the_advice_for_a_picture_of_the_wrong_shape_works(shape, tmp_path):
    graph = Graph(shape)
    model = glab.load_model(graph.save(tmp_path / "model.onnx", graph.op("Relu", "x")))
    x = glab.ones((10, 12, 4))
    with pytest.raises(GlabValueError, match="for a picture, use ") as caught:
        model(x)
    fitted = eval(str(caught.value).partition("for a picture, use ")[2])
    assert model(fitted).shape == tuple({"h": 10, "w": 12}.get(n, n) for n in shape[1:])
