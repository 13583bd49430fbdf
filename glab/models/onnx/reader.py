"""Walks an ONNX graph: its inputs, its initialisers and its nodes."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, checker, numpy_helper, version_converter

from glab.errors import FileError, TooLargeError, UnsupportedError
from glab.gl import Device
from glab.io import files
from glab.models.network import MAX_LAYERS, Draft, Port, held_as
from glab.models.onnx import branches, operators
from glab.models.onnx.node import Node, Values, dtype_of
from glab.models.options import Options

_OLDEST = 18  # the opset that older files are converted to
_NEWEST = 29  # whose operators the translators were checked against
_STANDARD = ("", "ai.onnx")


def read_onnx(file: Path, device: Device) -> Draft:
    model = onnx.load_model_from_string(file.read_bytes())
    opset = next((each.version for each in model.opset_import if each.domain in _STANDARD), 0)
    if not opset or not model.graph.output:
        raise FileError("it is not an ONNX model, or is cut short: it has no opset or no outputs")
    return _Reader(_modernised(model, opset), opset, file.parent, device).read()


def _modernised(model: onnx.ModelProto, opset: int) -> onnx.ModelProto:
    if len(model.graph.node) > MAX_LAYERS:
        raise TooLargeError(f"it has more than {MAX_LAYERS:,} layers")
    branches.set_aside(model)
    if opset >= _OLDEST:
        return model
    context = checker.C.CheckerContext()  # the converter takes each node's form on trust
    context.ir_version = model.ir_version
    context.opset_imports = {each.domain: each.version for each in model.opset_import}
    for node in model.graph.node:
        if node.domain in _STANDARD and node.op_type != "Constant":
            checker.check_node(node, context)
    try:
        return version_converter.convert_version(model, _OLDEST)
    except (RuntimeError, version_converter.ConvertError) as error:
        raise UnsupportedError(
            f"onnx cannot convert it from opset {opset} ({str(error)[-200:]}); export it again "
            f"with opset {_OLDEST} or later"
        ) from None


class _Reader:
    def __init__(self, model: onnx.ModelProto, opset: int, folder: Path, device: Device) -> None:
        self.graph, self.folder, self.device = model.graph, folder, device
        self.opset, self.draft = opset, Draft()
        described = (*self.graph.value_info, *self.graph.output)
        claimed = {value.name: len(value.type.tensor_type.shape.dim) for value in described}
        self.values = Values(self.draft, claimed)

    def read(self) -> Draft:
        graph, draft = self.graph, self.draft
        attributes = [a.t for node in graph.node for a in node.attribute if a.HasField("t")]
        files.check_total(map(self._bytes, [*graph.initializer, *attributes]))
        for tensor in graph.initializer:
            with draft.reading("a constant", [], [tensor.name]):
                self.values.constant(tensor.name, self._array(tensor))
        given = {tensor.name for tensor in graph.initializer}  # old files list these as inputs too
        for value in (value for value in graph.input if value.name not in given):
            self._input(value)
        for node in graph.node:
            self._node(node)
        draft.outputs = {value.name: value.name for value in graph.output}
        return draft

    def _bytes(self, tensor: TensorProto) -> int:
        if len(tensor.dims) > 16 or min(tensor.dims, default=0) < 0:
            raise FileError(f"the shape of {tensor.name!r:.200} is damaged")
        return files.texture_bytes(tuple(tensor.dims), np.float32, self.device)

    def _array(self, tensor: TensorProto) -> np.ndarray:
        """onnx refuses external data that lies outside the folder."""
        nbytes = math.prod(tensor.dims) * dtype_of(tensor.data_type).itemsize
        with files.naming(f"the tensor {tensor.name!r:.200}"):
            lengths = {int(each.value) for each in tensor.external_data if each.key == "length"}
            if lengths - {nbytes}:
                raise FileError(f"its shape takes {nbytes:,} bytes, and its length says otherwise")
            if tensor.external_data and not lengths:  # or all the rest of its file would be read
                tensor.external_data.add(key="length", value=str(nbytes))
            try:
                return numpy_helper.to_array(tensor, str(self.folder))
            except checker.ValidationError as error:
                raise FileError(
                    "its data is in another file, which must lie inside the model's folder and not "
                    f"be a link; copy it there. onnx says: {error!s:.500}"
                ) from None

    def _input(self, value: onnx.ValueInfoProto) -> None:
        try:
            if not value.type.HasField("tensor_type"):
                raise UnsupportedError(f"the type {value.type.WhichOneof('value')}")
            dtype = dtype_of(value.type.tensor_type.elem_type)
        except UnsupportedError as error:
            raise UnsupportedError(f"glab lacks inputs with {error}") from None
        shape = None
        if value.type.tensor_type.HasField("shape"):
            sizes = value.type.tensor_type.shape.dim
            given = (n.dim_value if n.HasField("dim_value") else -1 for n in sizes)
            shape = tuple(None if n < 0 else n for n in given)
        self.draft.inputs[value.name] = Port(shape, held_as(dtype))
        self.values.note(value.name, dtype)

    def _node(self, given: onnx.NodeProto) -> None:
        had_graphs = given.domain == branches.DOMAIN
        is_standard = had_graphs or given.domain in _STANDARD
        kind = given.op_type if is_standard else f"{given.domain}.{given.op_type}"
        inputs, outputs = [name or None for name in given.input], [*filter(None, given.output)]
        others = []  # the outputs that a translator leaves out
        with self.draft.reading(kind, inputs, outputs):
            if kind not in operators.KINDS and not had_graphs:
                raise UnsupportedError
            if self.opset > _NEWEST and onnx.defs.get_schema(kind).since_version > _NEWEST:
                raise UnsupportedError(f"its meaning in opset {self.opset}")
            if self.opset > onnx.defs.onnx_opset_version():
                raise UnsupportedError(f"opset {self.opset}, which needs a newer onnx package")
            options = Options({a.name: self._attribute(a) for a in given.attribute})
            node = Node(self.values, kind, inputs, list(given.output), options, self.opset)
            count = branches.translate(node) if had_graphs else operators.translate(node)
            options.finish()
            others = outputs[count:]
        if others:
            with self.draft.reading(kind, inputs, others):
                raise UnsupportedError("its further outputs")

    def _attribute(self, attribute: onnx.AttributeProto) -> Any:
        value = onnx.helper.get_attribute_value(attribute)
        if isinstance(value, TensorProto):
            return self._array(value)
        return value.decode(errors="replace") if isinstance(value, bytes) else value
