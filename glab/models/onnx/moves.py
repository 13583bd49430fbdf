"""ONNX's operators that move elements, or work out sizes."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from glab.errors import UnsupportedError
from glab.models.network import moved_axis
from glab.models.onnx.node import Node


def _identity(n: Node) -> int:
    name, source = n.outputs[0], n.inputs[0] or ""
    n.options.finish()
    n.values.draft.aliases[name] = source
    if source in n.values.twins:
        n.values.twins[name] = n.values.twins[source]
    return 1


def _dropout(n: Node) -> int:
    n.options.harmless({"it matters only in training": ("seed",)})
    if n.input(2) is not None and (n.known(2) is None or n.known(2)):
        raise UnsupportedError("training_mode")
    return _identity(n)


def _constant(n: Node) -> int:
    keys = ("value", "value_float", "value_floats", "value_int", "value_ints")
    key = next((key for key in keys if key in n.options), "value")
    n.values.constant(n.outputs[0], np.asarray(n.options.get(key)))
    return 1


def _constant_of_shape(n: Node) -> int:
    value = n.options.get("value", np.zeros(1, np.float32))
    n.values.note(n.outputs[0], value.dtype)
    return n.result("expand", [n.constant("value", value.reshape(())), n.input(0)])


def _shape(n: Node) -> int:
    whole = n.step("whole", "shape", n.inputs)
    return n.result(
        "index", [whole], key=slice(n.options.get("start", 0), n.options.get("end", None))
    )


def _concat(n: Node) -> int:
    axis = n.options.get("axis")
    ranks = {n.values.twins[name][1] for name in n.inputs if name in n.values.twins}
    if len(ranks) != 1:
        return n.result("concat", n.inputs, axis=axis)
    (rank,) = ranks
    others = [n.values.channels_last(name or "", rank) for name in n.inputs[1:]]
    return n.spatial("concat", rank, others, axis=moved_axis(axis, rank))


def _pad(n: Node) -> int:
    mode = n.options.only("mode", "constant", "reflect", "edge", "wrap")
    rank, pads = n.twin_rank(), n.known(1)
    if not rank or pads is None or n.input(3):
        return n.result("pad_axes", n.inputs, mode=mode)
    axes = n.constant("axes", [moved_axis(axis, rank) for axis in range(rank)])
    return n.spatial("pad_axes", rank, [n.input(1), n.input(2), axes], mode=mode)


def _viewed(n: Node, made: int) -> int:
    """Views of a twin have twins too, since the moves before and after them cancel."""
    if rank := n.twin_rank():
        n.options.finish()
        for name in n.outputs[:made]:
            n.values.twins[name] = n.values.channels_last(name, rank), rank
    return made


def _split(n: Node) -> int:
    count = n.options.only("num_outputs", len(n.outputs))
    inputs = [n.input(0), n.constant("axis", n.options.get("axis", 0)), n.input(1)]
    return _viewed(n, n.result("split", inputs, count, count=count, last_is_shorter=True))


def _transpose(n: Node) -> int:
    return n.result("transpose", n.inputs, order=n.options.get("perm", None))


def _gather_nd(n: Node) -> int:
    n.options.only("batch_dims", 0)
    return n.result("gather_nd", n.inputs)


def _scatter_nd(n: Node) -> int:
    n.options.only("reduction", "none")
    return n.result("scatter_nd", n.inputs)


# Those whose first input may hold integers of any width, which their results then do too.
MOVES: dict[str, Callable[[Node], int]] = {
    "Identity": _identity,
    "Dropout": _dropout,
    "Concat": _concat,
    "Expand": lambda n: n.result("expand", n.inputs),
    "Flatten": lambda n: n.result("flatten", n.inputs, axis=n.options.get("axis", 1)),
    "Gather": lambda n: n.result("gather", n.inputs, axis=n.options.get("axis", 0)),
    "GatherElements": lambda n: n.result(
        "gather_elements", n.inputs, axis=n.options.get("axis", 0)
    ),
    "GatherND": _gather_nd,
    "Pad": _pad,
    "Reshape": lambda n: n.result(
        "reshape", n.inputs, keep_zeros=not n.options.get("allowzero", 0)
    ),
    "ScatterND": _scatter_nd,
    "Slice": lambda n: _viewed(n, n.result("slice_axes", n.inputs)),
    "Split": _split,
    "Squeeze": lambda n: n.result("squeeze", filter(None, n.inputs)),
    "Tile": lambda n: n.result("tile", n.inputs),
    "Transpose": _transpose,
    "Trilu": lambda n: n.result("triu" if n.options.get("upper", 1) else "tril", n.inputs),
    "Unsqueeze": lambda n: n.result("expand_dims", n.inputs),
}
SIZES: dict[str, Callable[[Node], int]] = {
    "Constant": _constant,
    "ConstantOfShape": _constant_of_shape,
    "Shape": _shape,
    "Size": lambda n: n.result("size", n.inputs),
}
