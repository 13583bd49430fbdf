"""Reads a TensorFlow.js graph model: TensorFlow's own ops, as JSON."""

from __future__ import annotations

import base64
from collections.abc import Sequence
from typing import Any

import numpy as np

from glab.errors import FileError, UnsupportedError
from glab.models.network import MAX_LAYERS, Draft, Network, Port

Json = dict[str, Any]
Translation = tuple[str, Sequence[str | None], Json]  # a layer's op, inputs and options

_UNCHANGED = (
    "EnsureShape", "Identity", "PlaceholderWithDefault", "Snapshot", "StopGradient",
    "FakeQuantWithMinMaxVars",  # tfjs does not round here either
)  # fmt: skip
_DTYPES = {
    "DT_FLOAT": "f4", "DT_HALF": "f4", "DT_DOUBLE": "f4", "DT_INT32": "i4", "DT_INT64": "i4",
    "DT_UINT8": "i4", "DT_INT8": "i4", "DT_BOOL": "?", 1: "f4", 3: "i4", 9: "i4", 10: "?",
}  # fmt: skip
# The ops that take a layer's inputs in its order, and have no attributes.
_ALIKE = {
    name.title().replace("_", ""): name
    for name in (  # noqa: SIM905
        "abs add broadcast_to ceil cos elu equal exp expand_dims floor gather_nd greater "
        "greater_equal less less_equal log log_softmax logical_and logical_not logical_or maximum "
        "minimum not_equal pad pow prelu reciprocal relu relu6 reshape round rsqrt selu shape "
        "sigmoid sign sin slice softmax softplus softsign sqrt square squared_difference tanh tile "
        "transpose"
    ).split()
} | {
    "AddN": "add", "AddV2": "add", "ArgMax": "argmax", "ArgMin": "argmin", "BiasAdd": "add",
    "BatchToSpaceND": "batch_to_space", "ClipByValue": "clip", "Div": "divide",
    "FloorDiv": "floor_divide", "FloorMod": "remainder", "Mul": "multiply", "Neg": "negative",
    "PadV2": "pad", "RealDiv": "divide", "SelectV2": "where", "SpaceToBatchND": "space_to_batch",
    "Sub": "subtract",
}  # fmt: skip
_FUSED = {
    "_FusedConv2D": "Conv2D",
    "FusedDepthwiseConv2dNative": "DepthwiseConv2dNative",
    "_FusedMatMul": "MatMul",
}
_FUSED_ACTIVATIONS = ("Relu", "Relu6", "Elu", "Sigmoid", "Tanh")


def read_graph(document: Json, weights: dict[str, np.ndarray]) -> Network:
    nodes, draft = document["modelTopology"]["node"], Draft()
    computed = []
    for node in nodes:
        name, op = str(node["name"]), node["op"]
        if op == "Const" and name in weights:
            draft.constants[name] = weights[name]
        elif op == "Placeholder":
            draft.inputs[name] = _port(_attributes(node))
        elif op in _UNCHANGED:
            draft.aliases[name] = _inputs(node)[0]
        elif op == "IdentityN":
            sources = _inputs(node)
            draft.aliases.update(zip(_outputs(name, len(sources)), sources, strict=True))
        elif op != "Const":
            computed.append(node)
    read = {value for node in nodes for value in _inputs(node)}
    signature = document.get("signature") or document.get("userDefinedMetadata", {}).get(
        "signature"
    )
    outputs = _listed(signature, "outputs") or {name: name for name in _ends(nodes)}
    results: dict[str, list[str]] = {}  # of each node, those that are read
    for value in sorted(read | set(outputs.values())):
        results.setdefault(value.partition(":")[0], []).append(value)
    for node in computed:
        try:
            _add(draft, node)
        except UnsupportedError as error:
            what = f"{node['op']} with {error}" if str(error) else str(node["op"])
            draft.refuse(what, _inputs(node), results.get(node["name"], []))
    ports, draft.inputs = draft.inputs, {}
    taken = {node["name"] for node in nodes}
    for key, name in _listed(signature, "inputs").items():
        if name in ports and key not in taken:
            draft.inputs[key], draft.aliases[name] = ports.pop(name), key
        elif name in ports:
            draft.inputs[name] = ports.pop(name)
    draft.inputs |= {name: port for name, port in ports.items() if name in read}
    return draft.finish(outputs)


def _listed(signature: Json | None, side: str) -> dict[str, str]:
    """The value that each of the signature's names stands for."""
    entries = (signature or {}).get(side, {}).items()
    return {k.removesuffix(":0"): v.get("name", k).removesuffix(":0") for k, v in entries}


def _ends(nodes: list[Json]) -> list[str]:
    """With no signature, the outputs are the nodes that nothing reads."""
    read = {name.lstrip("^").partition(":")[0] for node in nodes for name in node.get("input", ())}
    idle = ("Const", "NoOp", "Placeholder")
    return [node["name"] for node in nodes if node["name"] not in read and node["op"] not in idle]


def _inputs(node: Json) -> list[str]:
    """One that begins with "^" only orders the nodes."""
    return [name.removesuffix(":0") for name in node.get("input", ()) if name[0] != "^"]


def _outputs(name: str, count: int) -> list[str]:
    if not 0 < count <= MAX_LAYERS:
        raise FileError(f"{name!r:.200} has {count} outputs")
    return [name, *(f"{name}:{k}" for k in range(1, count))]


def _attributes(node: Json) -> Json:
    return {name: _decoded(value) for name, value in node.get("attr", {}).items()}


def _decoded(attribute: Json) -> Any:
    """Protocol buffers' JSON has integers as text, and text as base64 or as its bytes."""

    def one(kind: str, value: Any) -> Any:
        if kind == "s":
            text = base64.b64decode(value) if isinstance(value, str) else bytes(list(value))
            return text.decode(errors="replace")
        return int(value) if kind == "i" else float(value) if kind == "f" else value

    if "list" in attribute:
        return [one(kind, value) for kind, values in attribute["list"].items() for value in values]
    return next((one(kind, value) for kind, value in attribute.items()), None)


def _dtype(name: str | int) -> np.dtype:
    if name not in _DTYPES:
        raise UnsupportedError(f"tensors of type {name}")
    return np.dtype(_DTYPES[name])


def _port(a: Json) -> Port:
    dtype = _dtype(a.get("dtype", "DT_FLOAT"))
    if not (a.get("shape") or {}).get("dim"):
        return Port(None, dtype)
    sizes = [int(dim.get("size", -1)) for dim in a["shape"]["dim"]]
    return Port(tuple(None if n < 0 else n for n in sizes), dtype)


def _add(draft: Draft, node: Json) -> None:
    name, kind, x, a = node["name"], node["op"], _inputs(node), _attributes(node)
    if a.get("data_format", "NHWC") != "NHWC":
        raise UnsupportedError(f"the format {a['data_format']}")
    if kind not in _FUSED:
        op, inputs, options = _translate(draft, kind, x, a)
        count = a["num"] if op == "unstack" else options.get("count", 1)
        draft.add(name, op, inputs, _outputs(name, count), **options)
        return
    op, inputs, options = _translate(draft, _FUSED[kind], x[:2], a)
    after, extra = list(a.get("fused_ops", ())), x[2:]
    if after[:1] == ["BiasAdd"]:
        inputs = [*inputs, extra.pop(0)]
    match [each for each in after if each not in ("BiasAdd", "NoOp")]:
        case []:
            draft.add(name, op, inputs, **options)
        case [activation] if activation in _FUSED_ACTIVATIONS:
            draft.add(name, op, inputs, activation=activation.lower(), **options)
        case ["Prelu"]:
            draft.add(name, "prelu", [draft.add(f"{name} (linear)", op, inputs, **options), *extra])
        case ["LeakyRelu"]:
            linear = draft.add(f"{name} (linear)", op, inputs, **options)
            draft.add(name, "leaky_relu", [linear], slope=a.get("leakyrelu_alpha", 0.2))
        case _:
            raise UnsupportedError(" and ".join(after))


def _translate(draft: Draft, kind: str, x: list[str], a: Json) -> Translation:
    match kind:
        case _ if kind in _ALIKE:
            return _ALIKE[kind], x, {}
        case "Mean" | "Sum" | "Max" | "Min" | "Prod":
            return kind.lower(), x, {"keepdims": bool(a.get("keep_dims"))}
        case "Conv2D" | "DepthwiseConv2dNative" | "DepthwiseConv2d":
            op = "conv2d" if kind == "Conv2D" else "depthwise_conv2d"
            return op, x, _window(a) | {"dilations": a.get("dilations", [])[1:3] or 1}
        case "Conv2DBackpropInput":
            if set(a.get("dilations", ())) - {1}:
                raise UnsupportedError("dilation")
            return "conv2d_transpose", [x[2], x[1], None, x[0]], _window(a)
        case "MaxPool" | "AvgPool":
            return f"{kind[:3].lower()}_pool", x, _window(a) | {"window": a["ksize"][1:3]}
        case "MatMul":
            left = draft.transposed(x[0], (1, 0)) if a.get("transpose_a") else x[0]
            right = draft.transposed(x[1], (1, 0)) if a.get("transpose_b") else x[1]
            return "dense", [left, right], {}
        case "BatchMatMul" | "BatchMatMulV2":
            return "matmul", x, {"transposed": (a.get("adj_x"), a.get("adj_y"))}
        case "FusedBatchNorm" | "FusedBatchNormV2" | "FusedBatchNormV3":
            return "batch_norm", x, {"epsilon": a.get("epsilon", 1e-3)}
        case "ResizeBilinear" | "ResizeNearestNeighbor":
            flags = {name: bool(a.get(name)) for name in ("align_corners", "half_pixel_centers")}
            return "resize", x, flags | {"method": "nearest" if "Nearest" in kind else "bilinear"}
        case "DepthToSpace" | "SpaceToDepth":
            op = "depth_to_space" if kind == "DepthToSpace" else "space_to_depth"
            return op, x, {"block": a["block_size"]}
        case "MirrorPad":
            return "pad", x, {"mode": a["mode"].lower()}
        case "ConcatV2" | "Concat":
            axis = draft.resolved(x.pop(-1 if kind == "ConcatV2" else 0))
            if axis not in draft.constants:
                raise UnsupportedError("a computed axis")
            return "concat", x, {"axis": draft.constants[axis].item()}
        case "Pack" | "Unpack":
            return "stack" if kind == "Pack" else "unstack", x, {"axis": a.get("axis", 0)}
        case "Split":
            return "split", [x[1], x[0]], {"count": a["num_split"]}
        case "SplitV":
            return "split", [x[0], x[2], x[1]], {"count": a["num_split"]}
        case "Squeeze":
            return "squeeze", x, {"axes": a.get("squeeze_dims", a.get("axis", []))}
        case "StridedSlice":
            names = ("begin", "end", "ellipsis", "new_axis", "shrink_axis")
            return "strided_slice", x, {"masks": [a.get(f"{name}_mask", 0) for name in names]}
        case "Gather" | "GatherV2":
            if a.get("batch_dims"):
                raise UnsupportedError("batch_dims")
            return "gather", x, {}
        case "Cast":
            return "cast", x, {"dtype": _dtype(a["DstT"])}
        case "LeakyRelu":
            return "leaky_relu", x, {"slope": a.get("alpha", 0.2)}
    raise UnsupportedError


def _window(a: Json) -> Json:
    padding = a["padding"].lower()
    if padding == "explicit":
        padding = [a["explicit_paddings"][2:4], a["explicit_paddings"][4:6]]
    return {"strides": a["strides"][1:3], "padding": padding}
