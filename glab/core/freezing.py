"""`f.freeze`: a function as it is now, which runs none of its Python again."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from glab.compiler import Program
from glab.core.arguments import Parameters, StandIns
from glab.core.executable import Executable
from glab.core.scalars import derive, is_uniform, uniform_value
from glab.core.structures import CONTAINERS, items_of, leaves_of
from glab.core.tensor import Tensor, upload
from glab.core.trace import Trace, Traced, active, same_device
from glab.errors import GlabValueError, TraceError
from glab.gl import Device
from glab.layout import Layout
from glab.symbolic import Shape


class Frozen:
    """A snapshot of a fused function, made by `f.freeze`. Call it with like arguments."""

    def __init__(
        self,
        function: Callable[..., object],
        parameters: Parameters,
        device: Device,
        args: tuple[object, ...],
        kwargs: dict[str, object],
        repack: bool,
    ) -> None:
        self._parameters, self._device = parameters, device
        self._name = getattr(function, "__name__", "function")
        self._kinds, _, numbers = self._describe(args, kwargs)
        # Other objects are known by their id, so they must be kept alive.
        self._others = [
            x for x in leaves_of((args, kwargs)) if not isinstance(x, Tensor | np.ndarray)
        ]

        def stand_in(value: Any, name: str, nested: bool) -> object:
            if isinstance(value, Tensor | np.ndarray):
                layout = value.layout if isinstance(value, Tensor) else None
                return Traced(trace.input(self._tensor(value)._slot, name), layout)
            return trace.scalar(type(value), name) if _is_variable(value, nested) else value

        with Trace(device, fused=True) as trace:
            trace.values, trace.repack, swap = list(numbers), repack, StandIns(stand_in)
            named = parameters.named(args, kwargs)
            order = sorted(range(len(named)), key=lambda k: named[k][0])
            values = [value for _, value in named]
            for k in order:
                if named[k][0] not in parameters.static:
                    values[k] = swap.within(named[k][1], named[k][0])
            keywords = dict(zip(kwargs, values[len(args) :], strict=True))
            self._executable = Executable(trace, function(*values[: len(args)], **keywords))
        self._formulas = trace.formulas

    @property
    def program(self) -> Program:
        """The program that every call runs."""
        return self._executable.program

    def __repr__(self) -> str:
        return f"<frozen {self._name}{self._parameters.signature}>"

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if active.get() is not None:
            raise TraceError(f"a frozen function cannot be traced again; call {self._name} itself")
        kinds, tensors, numbers = self._describe(args, kwargs)
        if kinds != self._kinds:
            changed = [k for k in {**kinds, **self._kinds} if kinds.get(k) != self._kinds.get(k)]
            old, new = (_in_words(each.get(changed[0])) for each in (self._kinds, kinds))
            raise GlabValueError(
                f"{self._name} was frozen with {old} as {changed[0]}, and now has {new}; freeze it "
                "again with these arguments"
            )
        values = derive(self._formulas, numbers)
        if values is None:
            raise GlabValueError(
                f"these numbers make a step of {self._name} another type, or too large an int, "
                "than it was frozen with; freeze it again with them"
            )
        textures = [tensor._storage for tensor in tensors]
        return self._executable(self._device, textures, [uniform_value(v) for v in values])

    def _tensor(self, value: Tensor | np.ndarray) -> Tensor:
        tensor = value if isinstance(value, Tensor) else upload(value, None, self._device)
        same_device(self._device, tensor.device)
        return tensor

    def _describe(
        self, args: tuple[object, ...], kwargs: dict[str, object]
    ) -> tuple[dict[str, list[object]], list[Tensor], list[Any]]:
        """What must be alike in every call, by parameter; then the tensors and the numbers."""
        kinds: dict[str, list[object]] = {}
        tensors, numbers = [], []

        def visit(value: Any, static: bool, nested: bool = False) -> object:
            if isinstance(value, CONTAINERS):
                keys = tuple(value) if isinstance(value, dict) else ()
                return type(value), keys, *[visit(item, static, True) for item in items_of(value)]
            if isinstance(value, Tensor | np.ndarray) and not static:
                tensors.append(self._tensor(value))
                return _Texture(tensors[-1].dtype, value.shape, tensors[-1].layout)
            if _is_variable(value, nested) and not static:
                numbers.append(value)
                return type(value)
            if isinstance(value, Tensor | np.ndarray):
                return value.shape, value.dtype, np.asarray(value).tobytes()
            plain = isinstance(value, int | float | str | slice | range | np.generic | np.dtype)
            return repr(value) if plain or value is None else (type(value).__name__, id(value))

        for name, value in sorted(self._parameters.named(args, kwargs), key=lambda pair: pair[0]):
            kinds.setdefault(name, []).append(visit(value, name in self._parameters.static))
        return kinds, tensors, numbers


class _Texture(NamedTuple):
    dtype: np.dtype
    shape: Shape
    layout: Layout


def _is_variable(value: object, nested: bool) -> bool:
    """Within a tuple, list or dict, integers are compiled in, since they may be a shape or axes."""
    return is_uniform(value) and (not nested or isinstance(value, float | np.floating))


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
