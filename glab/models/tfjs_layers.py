"""Reads a TensorFlow.js layers model: a Keras model's configuration, as JSON."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from glab.errors import FileError, UnsupportedError
from glab.models.network import Draft, Network, Port

Json = dict[str, Any]
Translation = tuple[str, Sequence[str | None], Json]  # a layer's op, inputs and options
Reference = tuple[str, int, int]  # a layer, which call of it, and which result

_MODELS = ("Sequential", "Functional", "Model")
_ONLY_IN_TRAINING = (
    "ActivityRegularization", "AlphaDropout", "Dropout", "GaussianDropout", "GaussianNoise",
    "SpatialDropout1D", "SpatialDropout2D",
)  # fmt: skip
_ACTIVATIONS: dict[str | None, str | None] = {
    name: name
    for name in (  # noqa: SIM905
        "elu gelu gelu_new hard_sigmoid hard_swish leaky_relu log_softmax mish relu relu6 selu "
        "sigmoid silu softmax softplus softsign tanh"
    ).split()
} | {None: None, "linear": None, "swish": "silu", "hard_silu": "hard_swish", "exponential": "exp"}
_MERGES = ("Add", "Average", "Maximum", "Minimum", "Multiply", "Subtract")
_MOST_CALLS = 40_000  # nested models that are each called twice would double at every level


def read_layers(topology: Json, weights: dict[str, np.ndarray]) -> Network:
    version = str(topology.get("keras_version", ""))
    reader = _Reader(Draft(constants=dict(weights)), keras_3=version.startswith("3."))
    outputs = reader.model(topology.get("model_config", topology), "", None)
    return reader.draft.finish({name: name for name in outputs})


@dataclass
class _Reader:
    draft: Draft
    keras_3: bool
    calls: int = 0

    def model(self, model: Json, prefix: str, given: list[str] | None) -> list[str]:
        """Read one call of a model, and return its results. The outermost is `given` nothing."""
        if model["class_name"] not in _MODELS:
            raise UnsupportedError(f"it is a {model['class_name']!r:.80}, which needs its code")
        config = model["config"]
        layers = config if isinstance(config, list) else config["layers"]
        if model["class_name"] != "Sequential":
            return self._functional(config, prefix, given)
        values = given or [self._input(layers[0], config)]
        for layer in layers:
            if layer["class_name"] != "InputLayer":
                values = self._call(layer, prefix + layer["config"]["name"], values)
        return values

    def _input(self, layer: Json, model: Json | list[Json]) -> str:
        c = layer["config"]
        if layer["class_name"] in _MODELS and "batch_input_shape" not in c:
            return self._input((c if isinstance(c, list) else c["layers"])[0], c)
        shape = c.get("batch_input_shape") or c.get("batch_shape")
        shape = shape or (model.get("build_input_shape") if isinstance(model, dict) else None)
        if shape and not all(n is None or (type(n) is int and n > 0) for n in shape):
            raise FileError(f"an input has the shape {shape!r:.80}")
        name: str = c["name"] + ("" if layer["class_name"] == "InputLayer" else "_input")
        dtype = np.dtype("i4" if c.get("dtype") in ("int32", "int64", "uint8") else "f4")
        self.draft.inputs[name] = Port(tuple(shape) if shape else None, dtype)
        return name

    def _functional(self, config: Json, prefix: str, given: list[str] | None) -> list[str]:
        layers = {layer.get("name") or layer["config"]["name"]: layer for layer in config["layers"]}
        calls = {
            name: [list(_references(node)) for node in layer["inbound_nodes"]]
            for name, layer in layers.items()
        }
        outputs = list(_references(config["output_layers"]))
        read = [*outputs, *(each for nodes in calls.values() for node in nodes for each in node)]
        # Keras counts a nested model's own definition as its call number 0.
        from_1 = {name for name, call, _ in read if call and call == len(calls[name])}

        def value(name: str, call: int, result: int = 0) -> str:
            return prefix + name + f" (call {call + 1})" * (call > 0) + f":{result}" * (result > 0)

        def found(references: list[Reference]) -> list[str]:
            return [value(name, call - (name in from_1), k) for name, call, k in references]

        inputs = [name for name, _, _ in _references(config["input_layers"])]
        if given is None:
            for name in inputs:
                self._input(layers[name], config)
        else:
            self.draft.aliases.update(zip((prefix + name for name in inputs), given, strict=True))
        for name, nodes in calls.items():
            for call, node in enumerate(nodes):
                for k, result in enumerate(
                    self._call(layers[name], value(name, call), found(node))
                ):
                    if result != value(name, call, k):
                        self.draft.aliases[value(name, call, k)] = result
        return found(outputs)

    def _call(self, layer: Json, name: str, x: list[str]) -> list[str]:
        kind, c = layer["class_name"], layer["config"]
        self.calls += 1
        if self.calls > _MOST_CALLS:
            raise UnsupportedError(f"it has more than {_MOST_CALLS:,} layers")
        if kind in _MODELS:
            return self.model(layer, f"{name}/", x)
        if kind in _ONLY_IN_TRAINING:
            self.draft.aliases[name] = x[0]
            return [name]
        try:
            if c.get("data_format") == "channels_first":
                raise UnsupportedError("channels first")
            op, inputs, options = self._translate(kind, c, name, x)
            activation = self._activation(c.get("activation"))
            if op == "identity" and activation:
                op, activation = activation, None
            self.draft.add(name, op, inputs, activation=activation, **options)
        except UnsupportedError as error:
            self.draft.refuse(f"{kind} with {error}" if str(error) else str(kind), x, [name])
        return [name]

    def _activation(self, name: object) -> str | None:
        if not isinstance(name, str | None) or name not in _ACTIVATIONS:
            raise UnsupportedError(f"the activation {name}")
        return "relu6_sigmoid" if self.keras_3 and name == "hard_sigmoid" else _ACTIVATIONS[name]

    def _weight(self, layer: str, call: str, *names: str) -> str:
        """Converters may put the names of the models around a layer before its weights'."""
        known = self.draft.constants
        for name in names:
            if (own := f"{layer}/{name}") in known:
                return own
            for path in (f"/{call}/{name}", f"/{own}"):
                if len(found := [key for key in known if f"/{key}".endswith(path)]) == 1:
                    return found[0]
        raise FileError(f"the weight '{layer:.200}/{names[0]}' is missing")

    def _translate(self, kind: str, c: Json, name: str, x: list[str]) -> Translation:
        def weight(*names: str) -> str:
            return self._weight(c["name"], name, *names)

        def optional(flag: str, name: str) -> str | None:
            return weight(name) if c.get(flag, True) else None

        def biased(*names: str) -> list[str | None]:
            return [*x, weight(*names), optional("use_bias", "bias")]

        match kind:
            case _ if kind in _MERGES:
                return kind.lower(), x, {}
            case "Activation":
                return "identity", x, {}
            case "Conv2D":
                return "conv2d", biased("kernel"), _dilated_window(c)
            case "DepthwiseConv2D":
                return "depthwise_conv2d", biased("depthwise_kernel", "kernel"), _dilated_window(c)
            case "SeparableConv2D":
                first = [*x, weight("depthwise_kernel")]
                options = _dilated_window(c)
                x = [self.draft.add(f"{name} (depthwise)", "depthwise_conv2d", first, **options)]
                return "conv2d", biased("pointwise_kernel"), {}
            case "Conv2DTranspose":
                if np.any(np.ravel(c.get("dilation_rate") or 1) != 1) or c.get("output_padding"):
                    raise UnsupportedError("dilation or output_padding")
                return "conv2d_transpose", biased("kernel"), _window(c)
            case "Dense":
                return "dense", biased("kernel"), {}
            case "MaxPooling2D" | "AveragePooling2D":
                window = _window(c) | {"window": c["pool_size"], "strides": c.get("strides")}
                return "max_pool" if kind == "MaxPooling2D" else "avg_pool", x, window
            case "GlobalAveragePooling2D" | "GlobalMaxPooling2D":
                options = {"axes": (1, 2), "keepdims": bool(c.get("keepdims"))}
                return "max" if "Max" in kind else "mean", x, options
            case "BatchNormalization" | "LayerNormalization":
                inputs = [*x, optional("scale", "gamma"), optional("center", "beta")]
                axes, epsilon = np.ravel(c.get("axis", -1)).tolist(), c.get("epsilon", 1e-3)
                if c.get("rms_scaling") or (kind[0] == "B" and len(axes) > 1):
                    raise UnsupportedError("rms_scaling or several axes")
                if kind == "LayerNormalization":
                    return "layer_norm", inputs, {"axes": axes, "epsilon": epsilon}
                inputs += [weight("moving_mean"), weight("moving_variance")]
                return "batch_norm", inputs, {"axis": axes[0], "epsilon": epsilon}
            case "UpSampling2D" | "Resizing":
                method = c.get("interpolation") or ("nearest" if kind[0] == "U" else "bilinear")
                cropped = c.get("crop_to_aspect_ratio") or c.get("pad_to_aspect_ratio")
                if method not in ("nearest", "bilinear") or cropped:
                    raise UnsupportedError(
                        "a kept aspect ratio" if cropped else f"{method} sampling"
                    )
                if kind == "UpSampling2D":
                    return "upsample", x, {"factors": c["size"], "method": method}
                return "resize", x, {"size": (c["height"], c["width"]), "method": method}
            case "ZeroPadding2D":
                return "pad", x, {"widths": [(0, 0), *_sides(c["padding"]), (0, 0)]}
            case "Cropping2D":
                return "crop", x, {"widths": _sides(c["cropping"])}
            case "Concatenate":
                return "concat", x, {"axis": c.get("axis", -1)}
            case "Reshape":
                shape = [-1 if n is None else n for n in c["target_shape"]]
                return "reshape", x, {"shape": shape, "keep_batch": True}
            case "Flatten":
                return "flatten", x, {}
            case "Permute":
                return "transpose", x, {"order": (0, *c["dims"])}
            case "Rescaling":
                return "rescale", x, {"scale": c["scale"], "offset": c.get("offset", 0)}
            case "ReLU":
                slope, threshold = c.get("negative_slope") or 0, c.get("threshold") or 0
                return (
                    "relu",
                    x,
                    {"most": c.get("max_value"), "slope": slope, "threshold": threshold},
                )
            case "ThresholdedReLU":
                return "relu", x, {"threshold": c.get("theta", 1.0)}
            case "LeakyReLU":
                return "leaky_relu", x, {"slope": c.get("alpha", c.get("negative_slope", 0.3))}
            case "PReLU":
                return "prelu", [*x, weight("alpha")], {}
            case "ELU":
                return "elu", x, {"alpha": c.get("alpha", 1.0)}
            case "Softmax":
                return "softmax", x, {"axis": np.ravel(c.get("axis", -1)).item()}
        raise UnsupportedError


def _references(node: object) -> Iterator[Reference]:
    """The tensors named anywhere in a call's arguments, as Keras 2 or Keras 3 writes them."""
    match node:
        case [str(name), int(call), int(result), *keywords]:
            yield name, call, result
            yield from _references(keywords)
        case {"keras_history": history}:
            yield from _references(history)
        case dict() | list():
            for each in node.values() if isinstance(node, dict) else node:
                yield from _references(each)


def _window(c: Json) -> Json:
    return {"strides": c.get("strides") or 1, "padding": c.get("padding", "valid")}


def _dilated_window(c: Json) -> Json:
    return _window(c) | {"dilations": c.get("dilation_rate") or 1}


def _sides(widths: int | list[Any]) -> list[Sequence[int]]:
    pairs = widths if isinstance(widths, list) else [widths] * 2
    return [pair if isinstance(pair, list) else (pair, pair) for pair in pairs]
