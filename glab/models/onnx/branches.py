"""Nodes that hold graphs of their own. glab reads one kind, and refuses the rest by name."""

from __future__ import annotations

from collections.abc import Iterator

import onnx

from glab.errors import UnsupportedError
from glab.models.onnx.node import Node

DOMAIN = "glab"  # onnx's converter leaves the nodes of an unknown domain alone


def set_aside(model: onnx.ModelProto) -> None:
    """Take the graphs out of the nodes, which get the values that those read as inputs."""
    model.opset_import.add(domain=DOMAIN, version=1)
    for node in model.graph.node:
        if graphs := _graphs(node):
            axes, read = _squeezed(node), [*node.input, *dict.fromkeys(_captured(graphs))]
            node.domain, node.input[:] = DOMAIN, read
            del node.attribute[:]
            if axes:
                node.attribute.append(onnx.helper.make_attribute("squeezed", axes))


def translate(n: Node) -> int:
    if "squeezed" not in n.options:
        raise UnsupportedError
    condition, x = n.inputs
    if x in n.values.narrow:
        n.values.note(n.outputs[0], n.values.narrow[x])
    return n.result("squeeze_if", [x, condition], axes=n.options.get("squeezed"))


def _graphs(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    return [each.g for each in node.attribute if each.HasField("g")]


def _captured(graphs: list[onnx.GraphProto]) -> Iterator[str]:
    for graph in graphs:
        own = {"", *(each.name for each in [*graph.input, *graph.initializer])}
        for node in graph.node:
            yield from (k for k in [*node.input, *_captured(_graphs(node))] if k not in own)
            own.update(node.output)


def _squeezed(node: onnx.NodeProto) -> list[int] | None:
    """The axes of PyTorch's `squeeze(dim)`, which it writes as an `If` on that axis's size."""
    branches = {each.name: each.g for each in node.attribute}
    if node.op_type != "If" or branches.keys() != {"then_branch", "else_branch"}:
        return None
    for graph in branches.values():
        ends = [each.name for each in graph.output]
        if graph.initializer or not graph.node or graph.node[-1].output != ends:
            return None
    (*before, squeeze), other = branches["then_branch"].node, branches["else_branch"].node
    kinds = [each.domain + each.op_type for each in (*before, squeeze, *other)]
    if kinds[-2:] != ["Squeeze", "Identity"] or squeeze.input[:1] != other[0].input:
        return None
    attributes = {a.name: a for each in (*before, squeeze) for a in each.attribute}
    if len(kinds) == 2 and attributes.keys() == {"axes"}:
        return list(attributes["axes"].ints)
    if kinds[:-2] == ["Constant"] and squeeze.input[1:] == before[0].output:
        value = attributes.get("value")
        if value and not value.t.external_data:
            return list(onnx.numpy_helper.to_array(value.t).ravel().tolist())
    return None
