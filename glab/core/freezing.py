"""`f.freeze`: a function as it is now, which runs none of its Python again."""

import itertools
from typing import Any, NamedTuple

import numpy as np

from glab.compiler import Program
from glab.core import paths
from glab.core.dtypes import in_numpy, is_variable
from glab.core.executable import Executable
from glab.core.handles import View, origin
from glab.core.outcomes import Given, Outcome, give_back
from glab.core.recording import Recording, active, same_device
from glab.core.structures import CONTAINERS, items_of, leaves_of, mapped
from glab.core.tensor import Tensor, upload
from glab.core.tracing import Parameters, outer_write
from glab.errors import GlabValueError, TraceError
from glab.layout import Layout
from glab.symbolic import Shape

Named = list[tuple[str, Any]]


def _freeze(x: Any) -> Any:
    return x


_READ_ONLY: paths.Path = ((paths.Move(_freeze, None, _freeze), (), {}),)


class Frozen:
    """A snapshot of a fused function, made by `f.freeze`. Call it as you would call `f`."""

    def __init__(
        self, name: str, parameters: Parameters, named: Named, recording: Recording,
        outcome: Outcome,
    ) -> None:  # fmt: skip
        if outcome.outer:
            raise outer_write(outcome.outer[0][0].shape)
        self._name, self._parameters, self._device = name, parameters, recording.device
        self._order = [name for name, _ in named]
        self._kinds, _, tensors, numbers = self._describe(named)
        # Other objects are known by their id, so they must be kept alive.
        self._others = [x for x in leaves_of(named) if not isinstance(x, Tensor | np.ndarray)]
        places, result = itertools.count(), outcome.result
        self._structure = None if result is None else mapped(result, lambda _: next(places))
        self._changed, self._shared = outcome.arguments, _shared(outcome)
        self._is_lone = (
            len(outcome.values) == 1
            and self._structure == 0
            and not (self._changed or self._shared)
        )
        self._executable = Executable(
            recording, outcome.values[0] if self._is_lone else outcome.values
        )
        textures = [tensor._storage for tensor in tensors]
        self._program = self._executable.prepare(self._device, textures, numbers).program
        given = recording.scalars[: len(numbers)]
        self._unused = [scalar.name for scalar in given if scalar not in recording.used]

    @property
    def program(self) -> Program:
        """The program for the arguments that it was frozen with."""
        return self._program

    def __repr__(self) -> str:
        return f"<frozen {self._name}{self._parameters.signature}>"

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if active() is not None:
            raise TraceError(f"a frozen function cannot be traced again; call {self._name} itself")
        kinds, given, tensors, numbers = self._describe(self._parameters.named(args, kwargs))
        if kinds != self._kinds:
            name = next(k for k in kinds | self._kinds if kinds.get(k) != self._kinds.get(k))
            old, new = (_in_words(each.get(name)) for each in (self._kinds, kinds))
            raise GlabValueError(
                f"{self._name} was frozen with {old} as {name}, and now has {new}; freeze it "
                "again with these arguments"
            )
        results = self._executable(self._device, [tensor._storage for tensor in tensors], numbers)
        if self._is_lone:  # most calls, which should start quickly
            return results
        if self._changed:
            give_back(self._changed, results, given)
        for place, source, path in self._shared:
            target = [*given, *results][source]
            if path is None:  # a write could not be sent back, and must not be lost
                results[place]._link = View(results[place]._twin(), _READ_ONLY)
            elif isinstance(target, Tensor) and not path:
                results[place] = target
            elif isinstance(target, Tensor):
                base, start = origin(target)
                results[place]._link = View(base, start + path)
        return None if self._structure is None else mapped(self._structure, results.__getitem__)

    def _describe(
        self, named: Named
    ) -> tuple[dict[str, list[object]], list[Given], list[Tensor], list[Any]]:
        """What must be alike in every call, by parameter; the arrays, as tensors too; numbers."""
        kinds: dict[str, list[object]] = {}
        given, tensors, numbers = [], [], []

        def visit(value: Any, static: bool, nested: bool = False) -> object:
            if isinstance(value, CONTAINERS):
                keys = tuple(value) if isinstance(value, dict) else ()
                return type(value), keys, *[visit(item, static, True) for item in items_of(value)]
            if isinstance(value, (Tensor, np.ndarray)):
                if static:
                    return value.shape, value.dtype, np.asarray(value).tobytes()
                tensor = value if isinstance(value, Tensor) else upload(value, None, self._device)
                same_device(self._device, tensor.device)
                given.append(value)
                tensors.append(tensor)
                return _Texture(in_numpy(tensor.dtype), tensor.shape, tensor.layout)
            if is_variable(value, nested) and not static:
                numbers.append(value)
                return type(value)
            plain = isinstance(value, int | float | str | slice | range | np.generic | np.dtype)
            return repr(value) if plain or value is None else (type(value).__name__, id(value))

        # Keywords may come in any order, and the program takes them in that of the first call.
        if [name for name, _ in named] != self._order:
            named = sorted(named, key=lambda pair: [*self._order, pair[0]].index(pair[0]))
        for name, value in named:
            kinds.setdefault(name, []).append(visit(value, name in self._parameters.static))
        return kinds, given, tensors, numbers


def _shared(outcome: Outcome) -> list[tuple[int, int, paths.Path | None]]:
    """Each result that is a view: its place, its base's among arguments and results, its path.

    The path is None if it changes from call to call, as with `x[i]` for an argument `i`.
    """
    sources = [loan.stand_in for loan in outcome.lent] + outcome.leaves
    shared = []
    for place, leaf in enumerate(outcome.leaves):
        base, path = origin(leaf) if isinstance(leaf, Tensor) else (None, ())
        source = next((k for k, x in enumerate(sources) if x is base), None)
        if source not in (None, len(outcome.lent) + place):
            shared.append((place, source, path if paths.is_fixed(path) else None))
    return shared


class _Texture(NamedTuple):
    dtype: np.dtype
    shape: Shape
    layout: Layout


def _in_words(kinds: list[object] | None) -> str:
    match kinds:
        case None:
            return "nothing"
        case [_Texture() as kind]:
            return "a {} tensor of shape {} in the layout '{}'".format(*kind)
        case [type() as kind]:
            return f"a number of type {kind.__name__}"
        case [str() as text]:
            return text
    return "a value of its own"
