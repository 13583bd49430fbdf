"""Reads a `.tflite` file: each of its operators becomes a layer of the table."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
import tflite

from glab.errors import FileError, UnsupportedError
from glab.gl import Device
from glab.io import files
from glab.models import tflite_tensors as tensors
from glab.models.network import MAX_LAYERS, Draft, Network
from glab.models.tflite_tensors import vector

Names = list[str | None]
Translation = tuple[str, Sequence[str | None], dict[str, Any]]  # a layer's op, inputs and options

_OPTIONS = {v: k for k, v in vars(tflite.BuiltinOptions).items() if k[0].isupper() and v}
_ACTIVATIONS = {0: None, 1: "relu", 2: "relu_n1_to_1", 3: "relu6", 4: "tanh"}
_PADDINGS = {tflite.Padding.SAME: "same", tflite.Padding.VALID: "valid"}
# The operators that take a layer's inputs in its order, and have no options but an activation.
_ALIKE = {
    name.upper(): name
    for name in (  # noqa: SIM905
        "abs add broadcast_to ceil cos elu equal exp expand_dims floor gather_nd greater "
        "greater_equal hard_swish less less_equal log log_softmax logical_and logical_not "
        "logical_or maximum minimum not_equal pad pow prelu relu relu6 relu_0_to_1 relu_n1_to_1 "
        "round rsqrt shape sign sin slice sqrt square squared_difference tanh tile transpose"
    ).split()
} | {
    "ADD_N": "add", "ARG_MAX": "argmax", "ARG_MIN": "argmin", "BATCH_TO_SPACE_ND": "batch_to_space",
    "DENSIFY": "identity", "DEQUANTIZE": "identity", "FLOOR_DIV": "floor_divide",
    "FLOOR_MOD": "remainder", "L2_NORMALIZATION": "l2_norm", "LOGISTIC": "sigmoid",
    "MUL": "multiply", "NEG": "negative", "PADV2": "pad", "QUANTIZE": "identity",
    "SELECT_V2": "where", "SPACE_TO_BATCH_ND": "space_to_batch", "SUB": "subtract",
}  # fmt: skip
_REDUCTIONS = {
    "MEAN": "mean", "SUM": "sum", "REDUCE_MAX": "max", "REDUCE_MIN": "min", "REDUCE_PROD": "prod",
}  # fmt: skip


def is_tflite(start: bytes) -> bool:
    return start[4:8] == b"TFL3"


def read_tflite(content: bytes, device: Device) -> Network:
    return _Reader(content, device).network()


class _Reader:
    """Values are held as floats, also where the file quantises them: those are then rounded."""

    def __init__(self, content: bytes, device: Device) -> None:
        self.content, self.device, self.draft = content, device, Draft()
        self.model = tflite.Model.GetRootAs(content)
        if not self.model.SubgraphsLength():
            raise FileError("it has no graph")
        self.graph = self.model.Subgraphs(0)
        if max(self.graph.OperatorsLength(), self.graph.TensorsLength() // 4) > MAX_LAYERS:
            raise FileError(f"it is damaged, or has more than {MAX_LAYERS:,} layers")
        self.tensors: dict[str, tflite.Tensor] = {}
        for k in range(self.graph.TensorsLength()):
            name = (self.graph.Tensors(k).Name() or b"")[:1000].decode(errors="replace")
            while not name.strip() or name in self.tensors:
                name = f"{name}#{k}"
            self.tensors[name] = self.graph.Tensors(k)
        self.names = list(self.tensors)

    def network(self) -> Network:
        inputs = self._named(self.graph.InputsAsNumpy())
        self._constants(set(inputs))
        for name in filter(None, inputs):
            self.draft.inputs[name] = tensors.port_of(self.tensors[name])
        real = {name: self._real(name) for name in self.draft.inputs}
        for k in range(self.graph.OperatorsLength()):
            self._operator(self.graph.Operators(k), real)
        outputs = filter(None, self._named(self.graph.OutputsAsNumpy()))
        return self.draft.finish({name: self._stored(name, real) for name in outputs})

    def _named(self, indices: np.ndarray | int) -> Names:
        if np.size(indices) > MAX_LAYERS or not all(
            -1 <= k < len(self.names) for k in vector(indices)
        ):
            raise FileError("it refers to a tensor that it does not have")
        return [None if k < 0 else self.names[k] for k in vector(indices)]

    def _constants(self, inputs: set[str | None]) -> None:
        held = {name: self._bytes(t.Buffer()) for name, t in self.tensors.items()}
        held = {name: content for name, content in held.items() if name not in inputs}
        shapes = {name: tensors.shape_of(self.tensors[name]) for name in held}
        given = [name for name in held if len(held[name]) or 0 in shapes[name]]
        files.check_total(files.texture_bytes(shapes[n], np.float32, self.device) for n in given)
        made = {
            name
            for k in range(self.graph.OperatorsLength())
            for name in self._named(self.graph.Operators(k).OutputsAsNumpy())
        }
        for name in (name for name in given if name not in made):
            try:
                self.draft.constants[name] = tensors.values_of(self.tensors[name], held[name])
            except UnsupportedError as error:
                self.draft.refuse(str(error), [], [name])

    def _bytes(self, index: int) -> np.ndarray:
        if index and index >= self.model.BuffersLength():
            raise FileError("it refers to a buffer that it does not have")
        buffer = self.model.Buffers(index) if index else None
        if buffer is not None and buffer.Offset() > 1:  # it lies after the flatbuffer
            return np.frombuffer(self.content, np.uint8, buffer.Size(), buffer.Offset())
        return buffer.DataAsNumpy() if buffer and buffer.DataLength() else np.empty(0, np.uint8)

    def _real(self, name: str) -> str:
        """A quantised input comes as the whole numbers that LiteRT takes."""
        grid = tensors.grid_of(self.tensors[name])
        return self.draft.add(f"{name} (real)", "dequantize", [name], of=grid) if grid else name

    def _stored(self, name: str, real: dict[str, str]) -> str:
        tensor = self.tensors[name]
        if name in real or (grid := tensors.grid_of(tensor)) is None:
            return name
        dtype = tensors.held_as(tensors.stored_type(tensor))
        return self.draft.add(f"{name} (whole)", "quantize", [name], to=grid, dtype=dtype)

    def _operator(self, operator: tflite.Operator, real: dict[str, str]) -> None:
        if operator.OpcodeIndex() >= self.model.OperatorCodesLength():
            raise FileError("it refers to an operator that it does not have")
        code = self.model.OperatorCodes(operator.OpcodeIndex())
        number = max(code.BuiltinCode(), code.DeprecatedBuiltinCode())
        kind = tflite.BUILTIN_OPCODE2NAME.get(number, f"operator {number}")
        if kind == "CUSTOM":
            kind = f"custom {(code.CustomCode() or b'')[:200].decode(errors='replace')}"
        inputs = [name and real.get(name, name) for name in self._named(operator.InputsAsNumpy())]
        outputs = [name for name in self._named(operator.OutputsAsNumpy()) if name]
        try:
            self._layer(kind, operator, inputs, outputs)
        except UnsupportedError as error:
            self.draft.refuse(f"{kind} with {error}" if str(error) else kind, inputs, outputs)

    def _layer(self, kind: str, operator: tflite.Operator, x: Names, outputs: list[str]) -> None:
        options = _options(operator)
        op, inputs, settings = self._translate(kind, operator, options, x, outputs)
        fused = getattr(options, "FusedActivationFunction", lambda: 0)()
        if fused not in _ACTIVATIONS:
            raise UnsupportedError(f"fused activation {fused}")
        grid = tensors.grid_of(self.tensors[outputs[0]])
        if op == "identity" and grid is None and inputs[0]:
            self.draft.aliases[outputs[0]] = inputs[0]
        else:
            activation = _ACTIVATIONS[fused]
            self.draft.add(
                outputs[0], op, inputs, outputs, activation=activation, grid=grid, **settings
            )

    def _translate(
        self, kind: str, operator: tflite.Operator, o: Any, x: Names, outputs: list[str]
    ) -> Translation:
        def weights(*order: int) -> str:
            return self.draft.transposed(x[1] or "", order)

        def result_type() -> np.dtype:
            return tensors.held_as(tensors.stored_type(self.tensors[outputs[0]]))

        match kind:
            case _ if kind in _ALIKE:
                return _ALIKE[kind], x, {}
            case _ if kind in _REDUCTIONS:
                return _REDUCTIONS[kind], x, {"keepdims": bool(o and o.KeepDims())}
            case "CONV_2D":
                return "conv2d", [x[0], weights(1, 2, 3, 0), *x[2:]], _dilated_window(o)
            case "DEPTHWISE_CONV_2D":
                return "depthwise_conv2d", [x[0], weights(1, 2, 3, 0), *x[2:]], _dilated_window(o)
            case "TRANSPOSE_CONV":
                inputs = [x[2], weights(1, 2, 0, 3), x[3] if x[3:] else None, x[0]]
                return "conv2d_transpose", inputs, _window(o)
            case "custom Convolution2DTransposeBias":  # MediaPipe's, whose options are a C struct
                padding, across, down = struct.unpack_from("<3i", operator.CustomOptionsAsNumpy())
                window = {"strides": (down, across), "padding": {1: "same", 2: "valid"}[padding]}
                return "conv2d_transpose", [x[0], weights(1, 2, 0, 3), x[2]], window
            case "FULLY_CONNECTED":
                if o and o.WeightsFormat():
                    raise UnsupportedError("shuffled weights")
                flatten = not (o and o.KeepNumDims())
                return "dense", [x[0], weights(1, 0), *x[2:]], {"flatten": flatten}
            case "BATCH_MATMUL":
                return "matmul", x, {"transposed": (o.AdjX(), o.AdjY()) if o else (False, False)}
            case "AVERAGE_POOL_2D" | "MAX_POOL_2D":
                window = _window(o) | {"window": (o.FilterHeight(), o.FilterWidth())}
                return "max_pool" if kind == "MAX_POOL_2D" else "avg_pool", x, window
            case "RESIZE_BILINEAR" | "RESIZE_NEAREST_NEIGHBOR":
                return "resize", x, {
                    "method": kind.split("_")[1].lower(),
                    "align_corners": bool(o and o.AlignCorners()),
                    "half_pixel_centers": bool(o and o.HalfPixelCenters()),
                }  # fmt: skip
            case "DEPTH_TO_SPACE" | "SPACE_TO_DEPTH":
                return kind.lower(), x, {"block": o.BlockSize()}
            case "MIRROR_PAD":
                return "pad", x, {"mode": "symmetric" if o and o.Mode() else "reflect"}
            case "CONCATENATION" | "PACK" | "UNPACK":
                op = {"CONCATENATION": "concat", "PACK": "stack", "UNPACK": "unstack"}[kind]
                return op, x, {"axis": o.Axis() if o else 0}
            case "SPLIT":
                return "split", [x[1], x[0]], {"count": len(outputs)}
            case "SPLIT_V":
                return "split", [x[0], x[2], x[1]], {"count": len(outputs)}
            case "RESHAPE":
                if x[1:] and x[1] and len(tensors.shape_of(self.tensors[x[1]])) == 1:
                    return "reshape", x, {}
                return "reshape", x[:1], {"shape": vector(o.NewShapeAsNumpy())}
            case "SQUEEZE":
                return "squeeze", x, {"axes": vector(o.SqueezeDimsAsNumpy()) if o else []}
            case "STRIDED_SLICE":
                names = ("Begin", "End", "Ellipsis", "NewAxis", "ShrinkAxis")
                masks = [getattr(o, f"{name}Mask")() if o else 0 for name in names]
                return "strided_slice", x, {"masks": masks, "offset": bool(o and o.Offset())}
            case "GATHER":
                if o and o.BatchDims():
                    raise UnsupportedError("batch_dims")
                return "gather", x, {"axis": o.Axis() if o else 0}
            case "DIV":
                if result_type().kind != "f" and not tensors.grid_of(self.tensors[outputs[0]]):
                    raise UnsupportedError("integers")
                return "divide", x, {}
            case "CAST":
                return "cast", x, {"dtype": result_type()}
            case "LEAKY_RELU":
                return "leaky_relu", x, {"slope": o.Alpha()}
            case "GELU":
                return "gelu", x, {"approximate": bool(o and o.Approximate())}
            case "SOFTMAX":
                return "softmax", x, {"beta": o.Beta()}
        raise UnsupportedError


def _options(operator: tflite.Operator) -> Any:
    table, name = operator.BuiltinOptions(), _OPTIONS.get(operator.BuiltinOptionsType(), "")
    if table is None or not hasattr(tflite, name):
        return None
    options = getattr(tflite, name)()
    options.Init(table.Bytes, table.Pos)
    return options


def _window(o: Any) -> dict[str, Any]:
    return {"strides": (o.StrideH(), o.StrideW()), "padding": _PADDINGS[o.Padding()]}


def _dilated_window(o: Any) -> dict[str, Any]:
    return _window(o) | {"dilations": (o.DilationHFactor(), o.DilationWFactor())}
