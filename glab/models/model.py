"""`Model`: a network with its weights on a device, called as a function of tensors."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from glab import ops
from glab.compiler import Program
from glab.core import Operand, Tensor, upload
from glab.core.dtypes import in_numpy
from glab.core.freezing import Frozen
from glab.core.fusion import fuse
from glab.core.handles import as_array, version_of
from glab.core.recording import active, same_device
from glab.errors import GlabError, GlabTypeError, GlabValueError
from glab.gl import Device, resolve_device
from glab.models import batches, precision, running
from glab.models.network import Layer, Network, Port

Given = Operand | Mapping[str, Operand]
MAX_SNAPSHOTS = 16  # sets of input shapes that a model keeps compiled


class Model:
    """A neural network that you call like a function of tensors. `glab.load_model` makes one.

    Pass the inputs in the order of `inputs`, by keyword, or as one dict; the names in the file's
    signature work too. They are not scaled or resized for you, and their axes are in the file's
    order. The height and width may be anything where the file leaves them free. A call returns a
    tensor, or a dict by output name if there are several. The model is compiled once for each set
    of input shapes.

    If the file leaves the first axis free, the model runs on that whole axis at once, as it does in
    its own runtime, and may mix the rows. If the first axis is 1, you may still pass a batch, and
    each item gets the answer that it would get alone: the items run together where glab can prove
    that this holds, and otherwise one after another. If you leave the batch axis out, glab adds it
    to the inputs and removes it from the results.

    On a device with `float_bits=16`, the weights and each layer's result are rounded to half
    floats, and the sums within a layer are not. Such a device refuses a model from
    `with_half_floats` that keeps any layer in float32.
    """

    def __init__(self, name: str, network: Network, device: Device) -> None:
        if network.keep and device.float_bits == 16:
            raise GlabValueError(
                f"{name} keeps layers in float32, and {device} has only half floats; use a device "
                "with float_bits=32"
            )
        self.name, self._network, self.device = name, network, device
        self._weights = {name: self._upload(name) for name in running.weight_names(network)}
        self._versions = {name: version_of(x) for name, x in self._weights.items()}
        self._snapshots: dict[object, Frozen] = {}  # the least recently used first
        self._for_batches: dict[object, Network | None] = {}

    def _upload(self, name: str) -> Tensor:
        values = self._network.constants[name]
        if name in self._network.half:
            return as_array(precision.upload_half(values, self.device))
        return as_array(upload(values, None, self.device))

    @property
    def network(self) -> Network:
        self._take_changes()
        return self._network

    def _take_changes(self) -> None:
        """Catch up with weights that were changed in place."""
        for name, weight in self._weights.items():
            if version_of(weight) != self._versions[name]:
                self._set_constant(name, weight.numpy())

    def _set_constant(self, name: str, values: np.ndarray) -> None:
        old = self._network.constants
        self._network = replace(
            self._network, constants=old | {name: values.astype(old[name].dtype)}
        )
        if name in self._network.half:
            self._weights[name][...] = self._upload(name)
        self._versions[name] = version_of(self._weights[name])
        self._snapshots.clear()
        self._for_batches.clear()

    @property
    def weights(self) -> Weights:
        """The weights by name, with their axes in the order that glab's ops take them.

        Where that is not the file's order, the name says so: "w (axes 2310)" is the file's `w`
        transposed by `(2, 3, 1, 0)`.

        Assigning a weight, or changing it in place, changes the model from the next call on.
        """
        return Weights(self)

    @property
    def inputs(self) -> dict[str, Port]:
        """The `shape` and `dtype` of each input, by name. A size that is free is None."""
        return dict(self.network.inputs)

    @property
    def outputs(self) -> tuple[str, ...]:
        """The names of the results."""
        return tuple(self.network.outputs)

    @property
    def layers(self) -> tuple[Layer, ...]:
        """The layers, in the order in which they run. Each has a `name` and an `op`.

        An ONNX layer has the name of its node's output, and not of the node. glab adds layers that
        move the channels last for its convolutions, and back again.
        """
        return self.network.layers

    def __repr__(self) -> str:
        inputs = ", ".join(f"{name}: {_in_words(port)}" for name, port in self.inputs.items())
        count = sum(weight.size for weight in self.weights.values())
        facts = f"{len(self.layers)} layers, {count:,} weights"
        return f"<Model {self.name}({inputs}) -> {', '.join(self.outputs)}; {facts}>"

    def to_device(self, device: Device) -> Model:
        """The same model on another device, with the same weights."""
        device = resolve_device(device)
        return self if device is self.device else Model(self.name, self.network, device)

    def with_half_floats(self, keep: str | Iterable[str] = ()) -> Model:
        """The same model with its weights, inputs and layers' results rounded to half floats.

        The layers that `keep` names stay in float32, with the weights and inputs that they read.
        `glab.widgets.ModelExplorer` shows which are worth keeping. A layer that only moves values,
        such as a reshape, rounds nothing. An export stores the rounded weights in half the bytes,
        but the textures between passes keep 32 bits, so the model runs no faster.

        >>> import glab
        >>> model = glab.load_model(glab.samples.selfie_model())
        >>> mixed = model.with_half_floats(keep=["conv2d", "activation_10"])
        """
        names = precision.layer_names(self.network, keep)
        return Model(self.name, precision.in_half_floats(self.network, names), self.device)

    def __call__(self, /, *args: Given, **kwargs: Operand) -> Any:
        tensors = self.bind(*args, **kwargs)
        if active() is not None:  # part of a fused function or an effect
            return self._results(tensors)
        return self.snapshot(tensors)(tensors)

    def program(self, /, *args: Given, **kwargs: Operand) -> Program:
        """The program that these inputs would run. Its passes are labelled by layer."""
        return self.snapshot(self.bind(*args, **kwargs)).program

    def bind(self, /, *args: Given, **kwargs: Operand) -> dict[str, Tensor]:
        """The arguments of a call, as tensors by input name."""
        names = list(self._network.inputs)
        named: list[tuple[str, Any]] = list(kwargs.items())
        if len(args) == 1 and isinstance(args[0], Mapping):
            named, args = [*args[0].items(), *named], args[1:]
        given: dict[str, Any] = dict(zip(names, args, strict=False))
        given |= {self._network.signature.get(name, name): value for name, value in named}
        count = len(args) + len(named)
        if count != len(names) or given.keys() != set(names):
            signed = [name for name in self.network.signature if name not in names]
            also = f" (in its signature, {signed})" if signed else ""
            raise GlabTypeError(
                f"{self.name} takes the inputs {names}{also}, each once; got {count}, as "
                f"{list(given)}"
            )
        for value in given.values():
            if isinstance(value, Tensor) and value.device is not self.device:
                raise GlabValueError(
                    f"{self.name} is on {self.device} and its input on {value.device}; use "
                    "model.to_device(x.device), or glab.load_model(path, device=...)"
                )
        return {name: ops.asarray(given[name], device=self.device) for name in names}

    def prepared(self, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """The inputs as the first layers take them: checked, with a batch axis, in their dtype."""
        result = {}
        for name, x in tensors.items():
            port = self.network.inputs[name]
            batched = x[None] if self._lacks_batch(name, x) else x
            self._check(name, port, batched, x.shape)
            result[name] = batched if x.dtype == port.dtype else ops.astype(batched, port.dtype)
        return result

    def _lacks_batch(self, name: str, x: Tensor) -> bool:
        shape = self.network.inputs[name].shape
        return bool(shape and shape[0] in (1, None) and x.ndim == len(shape) - 1 > 0)

    def _check(self, name: str, port: Port, x: Tensor, given: tuple[int, ...]) -> None:
        wanted = f"{self.name} takes {name!r} as {_in_words(port)}"
        if (x.dtype.kind == "f") != (port.dtype.kind == "f"):
            raise GlabTypeError(
                f"{wanted}, not {x.dtype}; scale it to the range that the model expects, and "
                f"convert it with glab.astype(x, glab.{port.dtype})"
            )
        if port.shape is None:
            return
        free = (None, *port.shape[1:]) if batches.is_for_one(port) else port.shape
        sizes = zip(free, x.shape, strict=False)
        # A named size must not be compared: an effect would then hold for that size alone.
        if x.ndim != len(free) or not all(
            n is None or (type(m) is int and m == n) for n, m in sizes
        ):
            raise GlabValueError(f"{wanted}, not shape {given}{_advice_for_picture(free)}")

    def snapshot(self, tensors: dict[str, Tensor]) -> Frozen:
        """The model compiled for inputs like these, which come from `bind`."""
        self._take_changes()
        key = tuple((x.shape, in_numpy(x.dtype), x.layout) for x in tensors.values())
        frozen = self._snapshots.pop(key, None) or fuse(self._results).freeze(tensors)
        self._snapshots[key] = frozen
        if len(self._snapshots) > MAX_SNAPSHOTS:
            del self._snapshots[next(iter(self._snapshots))]
        return frozen

    def _results(self, tensors: dict[str, Tensor]) -> Any:
        recording = active()
        same_device(self.device, recording.device if recording else self.device)
        inputs = self.prepared(tensors)
        try:
            results = self._batch(inputs)
        except GlabError as error:
            shapes = " and ".join(str(x.shape) for x in inputs.values())
            raise type(error)(f"{self.name}, given {shapes}: {error}") from error.__cause__
        if all(self._lacks_batch(name, x) for name, x in tensors.items()):
            results = {name: y[0] if y.shape[:1] == (1,) else y for name, y in results.items()}
        results = {name: y.copy() for name, y in results.items()}  # no views of inputs or weights
        return results if len(results) > 1 else next(iter(results.values()))

    def _batch(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        """A model that was saved for one item takes many: together if it can, or else in turn."""
        if network := self.network_for(inputs):
            return self._run(network, inputs)
        items = [
            self._run(self.network, {name: x[k : k + 1] for name, x in inputs.items()})
            for k in range(len(next(iter(inputs.values()))))
        ]
        join = {k: ops.concat if y.shape[:1] == (1,) else ops.stack for k, y in items[0].items()}
        return {name: join[name]([item[name] for item in items]) for name in join}

    def network_for(self, inputs: Mapping[str, Tensor]) -> Network | None:
        """The layers that take this whole batch; None if its items must be run in turn."""
        kinds = {name: (x.shape, x.dtype) for name, x in inputs.items()}
        if not all(type(n) is int for shape, _ in kinds.values() for n in shape):
            return batches.network_for(self.network, kinds, self.device)
        if (key := tuple(kinds.values())) not in self._for_batches:
            self._for_batches[key] = batches.network_for(self.network, kinds, self.device)
        return self._for_batches[key]

    def _run(self, network: Network, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        values = running.run(network, self._weights, inputs)
        results = {name: values[value] for name, value in network.outputs.items()}
        return {
            name: ops.asarray(y, device=self.device) if isinstance(y, np.ndarray) else y
            for name, y in results.items()
        }


class Weights(Mapping[str, Tensor]):
    """A model's weights. Assigning one changes the model."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def __getitem__(self, name: str) -> Tensor:
        return self._model._weights[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._model._weights)

    def __len__(self) -> int:
        return len(self._model._weights)

    def __repr__(self) -> str:
        return repr(self._model._weights)

    def __setitem__(self, name: str, value: Operand) -> None:
        model = self._model
        if name not in self:
            raise GlabValueError(f"{model.name} has no weight {name!r}; see list(model.weights)")
        if value is self[name]:  # as `weights[name] *= 2` ends
            return
        old, values = model.network.constants[name], np.asarray(value)
        if values.shape != old.shape or not np.can_cast(values.dtype, old.dtype, "same_kind"):
            raise GlabValueError(
                f"the weight {name!r} is {old.dtype} of shape {old.shape}, not {values.dtype} of "
                f"shape {values.shape}"
            )
        model._weights[name] = as_array(upload(values.astype(old.dtype), None, model.device))
        model._set_constant(name, values)


def _in_words(port: Port) -> str:
    if port.shape is None:
        return str(port.dtype)
    return f"{port.dtype} ({', '.join('any' if n is None else str(n) for n in port.shape)})"


def _advice_for_picture(shape: tuple[int | None, ...]) -> str:
    """How to fit a (height, width, channels) picture to an input, if that looks like one."""
    if len(shape) != 4:
        return ""
    is_last = shape[3] in range(1, 5)
    channels, size = (shape[3], shape[1:3]) if is_last else (shape[1], shape[2:])
    if channels not in range(1, 5):
        return ""
    code = f"x[..., :{channels}]"
    code = code if None in size else f"glab.image.resize({code}, {size})"
    return f"; for a picture, use {code if is_last else f'glab.moveaxis({code}, -1, -3)'}"
