"""The form that every reader gives: layers that read and write values by name."""

from __future__ import annotations

import difflib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from glab.errors import FileError, GlabError, GlabValueError, TooLargeError, UnsupportedError

MAX_LAYERS = 10_000
CHANNELS_LAST = " (channels last)"  # ends the name of a value whose second axis glab has moved last


def moved_axis(axis: int, rank: int) -> int:
    """Where an axis of the file's lies once the second one is moved last."""
    return [0, rank - 1, *range(1, rank - 1)][axis]


class Port(NamedTuple):
    """What a model takes as one input. A size that is free is None."""

    shape: tuple[int | None, ...] | None  # None if the file does not say
    dtype: np.dtype


def held_as(dtype: np.dtype) -> np.dtype:
    """The dtype in which glab computes with one that a file names."""
    return dtype if dtype in (np.uint8, bool) else np.dtype("f4" if dtype.kind == "f" else "i4")


class Grid(NamedTuple):
    """The values of a quantised tensor: `scale * (q - zero)`, for whole `q` in `low..high`."""

    scale: float
    zero: int
    low: int
    high: int


@dataclass(frozen=True, eq=False)
class Layer:
    """`op` and `activation` are rows of the table in `layers/`."""

    name: str
    op: str
    inputs: tuple[str | None, ...]  # None for one that is left out
    outputs: tuple[str, ...]
    options: Mapping[str, Any] = field(default_factory=dict)
    activation: str | None = None
    grid: Grid | None = None  # that the results are rounded to


@dataclass(frozen=True, eq=False)
class Network:
    inputs: dict[str, Port]
    outputs: dict[str, str]  # the value that each one is
    layers: tuple[Layer, ...]  # each after those that it reads
    constants: dict[str, np.ndarray]
    signature: dict[str, str]  # the input that each name in the file's signature stands for
    half: frozenset[str] = frozenset()  # the values that are rounded to half floats
    keep: tuple[str, ...] = ()  # the layers that were kept out of that


@dataclass
class Draft:
    """A network that is being read. Its layers may come in any order."""

    inputs: dict[str, Port] = field(default_factory=dict)
    constants: dict[str, np.ndarray] = field(default_factory=dict)
    aliases: dict[str, str] = field(default_factory=dict)  # values that are another, unchanged
    moved: dict[str, str] = field(default_factory=dict)  # or another with its axes in a new order
    signature: dict[str, str] = field(default_factory=dict)
    outputs: dict[str, str] = field(default_factory=dict)  # the value that each one is
    layers: list[Layer] = field(default_factory=list)
    unknown: dict[Layer, str] = field(default_factory=dict)

    def add(
        self,
        name: str,
        op: str,
        inputs: Iterable[str | None],
        outputs: Sequence[str] | None = None,
        *,
        activation: str | None = None,
        grid: Grid | None = None,
        **options: object,
    ) -> str:
        """Add a layer, whose one output is by default called `name` too. Returns `name`."""
        if len(self.layers) >= MAX_LAYERS:
            raise TooLargeError(f"it has more than {MAX_LAYERS:,} layers")
        given = (name,) if outputs is None else tuple(outputs)
        self.layers.append(Layer(name, op, tuple(inputs), given, options, activation, grid))
        return name

    @contextmanager
    def reading(
        self, kind: str, inputs: Iterable[str | None], outputs: Sequence[str]
    ) -> Iterator[None]:
        """Translate one op of the file in this block. What the block refuses is only noted.

        It matters only if an output of the model needs the op, and `finish` then lists them all.
        """
        before = len(self.layers)
        try:
            yield
        except UnsupportedError as error:
            what = f"{kind:.80} with {error!s:.200}" if str(error) else f"{kind:.80}"
            added = self.layers[before:]
            self.layers[before:] = [x for x in added if set(x.outputs).isdisjoint(outputs)]
            for name in outputs:
                self.aliases.pop(name, None)
                self.constants.pop(name, None)
            self.add(what, what, inputs, outputs)
            self.unknown[self.layers[-1]] = what
        except GlabError:
            raise
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            where = f"{kind:.80} {outputs[0]!r:.200}" if outputs else f"a {kind:.80}"
            raise FileError(f"{where} is damaged ({cause})") from error

    def resolved(self, name: str) -> str:
        for _ in range(len(self.aliases) + 1):
            if name not in self.aliases:
                return name
            name = self.aliases[name]
        raise FileError(f"{name!r} is computed from itself")

    def transposed(self, name: str, order: Sequence[int]) -> str:
        """A value with its axes in another order. Weights are rearranged here, once."""
        source = self.resolved(name)
        new = f"{source} (axes {''.join(map(str, order))})"
        if source in self.constants:
            self.constants[new] = self.constants[source].transpose(order)
        elif not any(layer.name == new for layer in self.layers):
            self.add(new, "transpose", [source], order=tuple(order))
            self.moved[new] = source
        return new

    def finish(self, wanted: Sequence[str] | None = None) -> Network:
        """The layers that the outputs need, in order. Names all the unknown ops in one error.

        `wanted` names other outputs than the file's: some of those, or any inner values.
        """
        makers = {value: layer for layer in self.layers for value in layer.outputs}
        named = {x.name: value for value, x in reversed(makers.items()) if x.name not in makers}
        named |= self.outputs
        outputs = self.outputs if wanted is None else {k: named.get(k, k) for k in wanted}
        if not outputs or not self.inputs:
            raise FileError(f"the model has no {'inputs' if outputs else 'outputs'}")
        given = self.inputs.keys() | self.constants.keys()
        if len(makers) < sum(len(layer.outputs) for layer in self.layers) or given & makers.keys():
            raise FileError("two of its values have one name")
        for name in (name for name in wanted or () if name not in named):
            if self.resolved(name) not in makers:
                like = difflib.get_close_matches(name, [*self.outputs, *makers], 3, 0.3)
                raise GlabValueError(f"it has no layer {name!r}; the most like it are {like}")

        def sources(values: Iterable[str | None]) -> list[Layer]:
            names = [self.resolved(value) for value in values if value is not None]
            return [makers[name] for name in names if name in makers]

        needed = set(_sources_first(sources(outputs.values()), lambda x: sources(x.inputs)))
        order = _sources_first([x for x in self.layers if x in needed], lambda x: sources(x.inputs))
        if unknown := Counter(what for layer, what in self.unknown.items() if layer in needed):
            listed = ", ".join(f"{what} ({n})" for what, n in sorted(unknown.items()))
            last = self._last_before_unknown(order, outputs.values())
            advice = f". To stop before them, pass outputs={last}" if 0 < len(last) <= 32 else ""
            raise UnsupportedError(f"it uses ops that glab lacks: {listed}{advice}")
        layers, known = [], set(given)
        for layer in order:
            inputs = tuple(name and self._known(name, known) for name in layer.inputs)
            layers.append(replace(layer, inputs=inputs))
            known.update(layer.outputs)
        results = {name: self._known(value, known) for name, value in outputs.items()}
        used = {name for layer in layers for name in layer.inputs} | set(results.values())
        constants = {name: values for name, values in self.constants.items() if name in used}
        return Network(self.inputs, results, tuple(layers), constants, self.signature)

    def _last_before_unknown(self, order: list[Layer], outputs: Iterable[str]) -> list[str]:
        """The values that glab can compute from the inputs, and at which it would have to stop."""
        computed, blocked, ends = set(self.inputs), set[str](), [*map(self.resolved, outputs)]
        for layer in order:
            read = [self.resolved(name) for name in layer.inputs if name is not None]
            if layer in self.unknown or not blocked.isdisjoint(read):
                blocked.update(layer.outputs)
                ends += read
            elif layer.op != "shape" and not computed.isdisjoint(read):
                computed.update(layer.outputs)
        in_file = (self.resolved(self.moved.get(k, k)) for k in ends if k in computed)
        return [k for k in dict.fromkeys(in_file) if k not in self.inputs]

    def _known(self, name: str, known: set[str]) -> str:
        if (source := self.resolved(name)) not in known:
            raise FileError(f"{source!r:.200} is read, but is missing or computed from itself")
        return source


def results_of(name: str, count: int) -> list[str]:
    """The names of a layer's results."""
    if not 0 < count <= MAX_LAYERS:
        raise FileError(f"{name!r:.200} has {count} outputs")
    return [name, *(f"{name}:{k}" for k in range(1, count))]


def _sources_first(roots: list[Layer], sources: Callable[[Layer], list[Layer]]) -> list[Layer]:
    order, seen = [], set()
    stack = [(layer, False) for layer in reversed(roots)]
    while stack:
        layer, done = stack.pop()
        if done:
            order.append(layer)
        elif layer not in seen:
            seen.add(layer)
            stack += [(layer, True), *((source, False) for source in reversed(sources(layer)))]
    return order
