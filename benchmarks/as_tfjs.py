"""A model as TensorFlow.js loads it. It cannot read `.tflite`, so those are written as graphs.

Biases and ReLUs are fused into convolutions, as tfjs's converter fuses them.
"""

import base64
import json
from pathlib import Path
from typing import Any

import numpy as np

from glab.models.network import Layer, Network

_ALIKE = {
    "add": "AddV2", "multiply": "Mul", "relu": "Relu", "sigmoid": "Sigmoid", "pad": "Pad",
}  # fmt: skip


def _attribute(value: Any) -> dict[str, Any]:
    if isinstance(value, list | tuple):
        parts = [_attribute(each).popitem() for each in value]
        return {"list": {parts[0][0]: [part for _, part in parts]}}
    if isinstance(value, str):
        return {"s": base64.b64encode(value.encode()).decode()}
    return {"b" if isinstance(value, bool) else "i": value}


class _Graph:
    def __init__(self, network: Network, shapes: dict[str, tuple[int, ...]]) -> None:
        self.network, self.shapes = network, shapes
        self.constants = dict(network.constants)
        self.nodes: list[dict[str, Any]] = []

    def add(self, name: str, op: str, inputs: Any, **attributes: Any) -> str:
        attr = {key: _attribute(value) for key, value in attributes.items()}
        self.nodes.append({"name": name, "op": op, "input": list(inputs), "attr": attr})
        return name

    def constant(self, values: Any) -> str:
        self.constants[name := f"constant {len(self.constants)}"] = np.asarray(values)
        return name

    def layer(self, layer: Layer) -> None:
        name, x, o = layer.name, list(layer.inputs), dict(layer.options)
        window = {"strides": (1, *o.get("strides", ()), 1), "padding": o.get("padding", "").upper()}
        readers = [each for each in self.network.layers if name in each.inputs]
        match layer.op:
            case "relu" if self._is_fused(x[0]):
                self.add(name, "Identity", x)
            case "conv2d" | "depthwise_conv2d":
                op = "_FusedConv2D" if layer.op == "conv2d" else "FusedDepthwiseConv2dNative"
                relu = [each.op for each in readers] == ["relu"]
                fused = ["BiasAdd"] + ["Relu"] * (relu or layer.activation == "relu")
                self.add(name, op, x, **window, dilations=[1] * 4, fused_ops=fused, num_args=1)
            case "conv2d_transpose":
                inputs = [self.constant(self.shapes[name]), x[1], x[0]]
                spread = self.add(f"{name} spread", "Conv2DBackpropInput", inputs, **window)
                self.add(name, "AddV2", [spread, x[2]])
            case "avg_pool" if self.shapes[name][1:3] == (1, 1):  # far quicker in tfjs as a mean
                self.add(name, "Mean", [x[0], self.constant([1, 2])], keep_dims=True)
            case "max_pool":
                self.add(name, "MaxPool", x, **window, ksize=(1, *o["window"], 1))
            case "hard_swish":
                raised = self.add(f"{name} raised", "AddV2", [x[0], self.constant(3.0)])
                gated = self.add(
                    f"{name} gated", "Mul", [x[0], self.add(f"{name} 6", "Relu6", [raised])]
                )
                self.add(name, "Mul", [gated, self.constant(1 / 6)])
            case "resize":
                self.add(name, "ResizeBilinear", x, **o)
            case "concat":
                self.add(name, "ConcatV2", [*x, self.constant(o["axis"])], N=len(x))
            case "reshape":
                self.add(name, "Reshape", [x[0], self.constant(self.shapes[name])])
            case _:
                self.add(name, _ALIKE[layer.op], x)

    def _is_fused(self, name: str) -> bool:
        (node,) = (node for node in self.nodes if node["name"] == name)
        return len(node["attr"].get("fused_ops", {}).get("list", {}).get("s", ())) > 1


def graph_model(network: Network, shapes: dict[str, tuple[int, ...]]) -> dict[str, Any]:
    graph = _Graph(network, shapes)
    for name in network.inputs:
        graph.add(name, "Placeholder", [])
    for layer in network.layers:
        graph.layer(layer)
    arrays = {
        k: v.astype("f4" if v.dtype.kind == "f" else "i4") for k, v in graph.constants.items()
    }
    constants = [{"name": name, "op": "Const"} for name in arrays]
    specs = [{"name": k, "shape": v.shape, "dtype": v.dtype.name} for k, v in arrays.items()]
    return {
        "modelTopology": {"node": constants + graph.nodes, "versions": {}},
        "weightSpecs": specs,
        "weightData": base64.b64encode(b"".join(v.tobytes() for v in arrays.values())).decode(),
    }


def layers_model(path: Path) -> dict[str, Any]:
    document = json.loads(path.read_bytes())
    groups = document.pop("weightsManifest")
    shards = b"".join(path.with_name(name).read_bytes() for g in groups for name in g["paths"])
    specs = [spec for group in groups for spec in group["weights"]]
    return document | {"weightSpecs": specs, "weightData": base64.b64encode(shards).decode()}
