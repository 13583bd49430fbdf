"""A node of an ONNX graph, as its translator sees it, and the order of each value's axes.

A file's pictures are channels-first, and the layers' are channels-last, so that channels fill a
texel's lanes. A value that a spatial layer makes has a *twin* in that order. Elementwise layers
work on twins, and so the axes move only where something needs the file's order. Such a move is a
view, and a move that nothing reads is dropped.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx

from glab.errors import UnsupportedError
from glab.models.network import CHANNELS_LAST, Draft
from glab.models.options import Options

_DTYPES: dict[int, np.dtype] = {
    onnx.helper.np_dtype_to_tensor_dtype(dtype): dtype
    for dtype in map(np.dtype, ("f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "?"))
}


def dtype_of(number: int) -> np.dtype:
    if number not in _DTYPES:
        names = {value: name for name, value in onnx.TensorProto.DataType.items()}
        raise UnsupportedError(f"tensors of type {names.get(number, number)}")
    return _DTYPES[number]


class Values:
    """What is known of the graph's values before it runs."""

    def __init__(self, draft: Draft, claimed: dict[str, int]) -> None:
        self.draft = draft
        self.claimed = claimed  # the ranks that the file notes. No result depends on them
        self.twins: dict[str, tuple[str, int]] = {}  # with their ranks
        self.narrow: dict[str, np.dtype] = {}  # integers of under 32 bits, by their file's dtype

    def note(self, name: str, dtype: np.dtype) -> None:
        if dtype.kind in "iu" and dtype.itemsize < 4:
            self.narrow[name] = dtype

    def constant(self, name: str, values: np.ndarray) -> str:
        self.draft.constants[name] = (
            values.astype(np.float32) if values.dtype.kind == "f" else values
        )
        self.note(name, values.dtype)
        return name

    def known(self, name: str | None) -> np.ndarray | None:
        return None if name is None else self.draft.constants.get(self.draft.resolved(name))

    def rank(self, name: str | None) -> int | None:
        if name in self.twins:
            return self.twins[name][1]
        if (values := self.known(name)) is not None:
            return values.ndim
        port = self.draft.inputs.get(name or "")
        return None if port is None or port.shape is None else len(port.shape)

    def channels_last(self, name: str, rank: int | None) -> str:
        """The value, broadcast to `rank` axes if that is known, with its second one last."""
        if name in self.twins and rank in (None, self.twins[name][1]):
            return self.twins[name][0]
        moved, values = f"{name} (channels last of {rank or 'all'})", self.known(name)
        if values is not None and not values.ndim:
            return name
        if values is not None:
            return self.constant(moved, np.moveaxis(np.array(values, ndmin=rank or 0), 1, -1))
        if moved not in self.draft.moved:
            self.draft.moved[self.draft.add(moved, "channels_last", [name], rank=rank)] = name
        return moved


@dataclass(frozen=True)
class Node:
    values: Values
    kind: str
    inputs: list[str | None]
    outputs: list[str]
    options: Options
    opset: int  # of the file, before it was converted

    def input(self, k: int) -> str | None:
        return self.inputs[k] if k < len(self.inputs) else None

    def known(self, k: int) -> np.ndarray | None:
        """An input's values, if it is a constant."""
        return self.values.known(self.input(k))

    def constant(self, what: str, values: Any) -> str:
        return self.values.constant(f"{self.outputs[0]} ({what})", np.asarray(values))

    def step(self, what: str, op: str, inputs: Iterable[str | None], **options: Any) -> str:
        """Add a layer on the way to the result."""
        return self.values.draft.add(f"{self.outputs[0]} ({what})", op, inputs, **options)

    def result(self, op: str, inputs: Iterable[str | None], made: int = 1, **options: Any) -> int:
        """Add the layer that gives the first `made` outputs, in the file's order. Returns that."""
        self.values.draft.add(self.outputs[0], op, inputs, self.outputs[:made], **options)
        return made

    def spatial(
        self, op: str, rank: int | None, others: Iterable[str | None], **options: Any
    ) -> int:
        """As `result`, for a layer whose first input and result are channels-last."""
        first = self.values.channels_last(self.inputs[0] or "", rank)
        return self._with_twin(op, [first, *others], rank, options)

    def elementwise(self, op: str, inputs: Iterable[str | None], **options: Any) -> int:
        """As `result`, on twins if an input has one."""
        inputs = list(inputs)
        ranks = (self.values.rank(k) or self.values.claimed.get(k or "", 0) for k in inputs)
        rank = max(ranks, default=0)
        if not any(self.values.twins.get(name or "", ("", -1))[1] == rank for name in inputs):
            return self.result(op, inputs, **options)
        moved = [name and self.values.channels_last(name, rank) for name in inputs]
        return self._with_twin(op, moved, rank, options)

    def twin_rank(self) -> int | None:
        """The rank of the first input, if it has a twin."""
        return self.values.twins.get(self.inputs[0] or "", ("", None))[1]

    def _with_twin(
        self, op: str, inputs: list[str | None], rank: int | None, options: dict[str, Any]
    ) -> int:
        name, draft = self.outputs[0], self.values.draft
        twin = name + CHANNELS_LAST
        draft.add(name, op, inputs, [twin], **options)
        draft.add(f"{name} (channels first)", "moveaxis", [twin], [name], source=-1, destination=1)
        self.options.finish()  # a node that is refused must leave no twin
        draft.moved[twin] = name
        if rank is not None:
            self.values.twins[name] = twin, rank
        return 1
