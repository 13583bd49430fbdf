"""What a device can do, found by trying it: some hosts report their extensions wrongly."""

from __future__ import annotations

import dataclasses
import html
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import islice

import moderngl
import numpy as np

from glab.errors import GlabError, GlabTypeError, GlabValueError
from glab.gl import readback
from glab.gl.pool import Format, Storage
from glab.gl.runner import Runner

_MAX_STORAGE_BLOCK_SIZE, _MAX_WORK_GROUP_COUNT = 0x90DE, 0x91BE
_FILL = "uniform vec4 value;\nout vec4 result;\nvoid main() { result = value; }\n"
_PRECISE = f"#extension GL_ARB_gpu_shader5 : require\nprecise float f;\n{_FILL}"
_COMPUTE = """layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Result { uint result; };
void main() { result = 7u; }
"""


@dataclass(frozen=True)
class Capabilities:
    """What a device can do. Pass any field to `glab.Device` to make it do less."""

    float32_render: bool
    float16_render: bool
    float_readback: bool
    fences: bool
    compute_shaders: bool
    max_texture_size: int
    max_layers: int
    max_targets: int  # textures that one draw may write
    max_buffer_bytes: int  # of a shader storage buffer
    max_work_groups: int  # along one axis of a dispatch

    def _rows(self) -> Iterator[tuple[str, str]]:
        for name, value in vars(self).items():
            yield name, ("yes" if value else "no") if isinstance(value, bool) else f"{value:,}"

    def __repr__(self) -> str:
        return "\n".join(f"{name:<18}{value:>12}" for name, value in self._rows())

    def _repr_html_(self) -> str:
        cell = '<tr><td style="text-align:left"><code>{}</code></td><td>{}</td></tr>'
        rows = "".join(cell.format(*map(html.escape, row)) for row in self._rows())
        head = '<tr><th style="text-align:left">capability</th><th>on this device</th></tr>'
        return f"<table><thead>{head}</thead><tbody>{rows}</tbody></table>"


def check_overrides(overrides: Mapping[str, int]) -> None:
    kinds = {field.name: field.type for field in dataclasses.fields(Capabilities)}
    for name, value in overrides.items():
        if name not in kinds:
            raise GlabTypeError(f"{name!r} is not a capability; they are {', '.join(kinds)}")
        if kinds[name] == "bool" and not isinstance(value, bool):
            raise GlabTypeError(f"{name} must be True or False, not {value!r}")
        whole = isinstance(value, int | np.integer) and not isinstance(value, bool)
        if kinds[name] == "int" and not (whole and value >= 1):
            raise GlabValueError(f"{name} must be a positive integer, not {value!r}")


def override(found: Capabilities, overrides: Mapping[str, int]) -> Capabilities:
    for name, value in overrides.items():
        if value > getattr(found, name):
            raise GlabValueError(
                f"{name}={value} is more than this device has ({getattr(found, name)}); "
                "a capability can only be lowered"
            )
    return dataclasses.replace(
        found, **{n: type(getattr(found, n))(v) for n, v in overrides.items()}
    )


def probe(runner: Runner) -> tuple[Capabilities, bool]:
    """What the device can do, and whether its GLSL has `precise`."""
    ctx, gl = runner.ctx, runner.gl

    def works(trial: Callable[[], object]) -> bool:
        try:
            passed = bool(trial())
        except (GlabError, moderngl.Error):
            passed = False
        return not gl.take_error() and passed

    def filled(code: str) -> tuple[Storage, np.ndarray]:
        """A texture drawn with values that no smaller format holds."""
        values = np.array([1 + 2**-10 + 2**-20, -2.5, 60000, 0.001], code)
        shader = runner.compile(_FILL)
        shader.set({"value": tuple(values.tolist())})
        target = runner.pool.take(Format(1, 1, 1, 4, code, False))
        runner.draw(shader, [], target)
        gl.check("a trial draw")
        return target, values

    def round_trip(code: str, floats_readable: bool) -> bool:
        target, values = filled(code)
        return np.array_equal(readback.read(runner, target, floats_readable).ravel(), values)

    def fence() -> bool:
        data = np.arange(4, dtype=np.uint8)
        source = runner.pool.take(Format(1, 1, 1, 4, "f1", False), data)
        with ExitStack() as cleanup:
            for texels in islice(readback.read_in_steps(runner, source, True, cleanup), 100):
                if texels is None:
                    gl.Finish()
                    time.sleep(0.001)  # zink may pass a fence a moment after a finish
        return texels is not None and np.array_equal(texels.ravel(), data)

    def compute() -> bool:
        with ExitStack() as cleanup:
            buffer = runner.pool.scratch(4, cleanup)
            buffer.clear()
            buffer.bind_to_storage_buffer(0)
            runner.compile(_COMPUTE, compute=True).dispatch()
            ctx.memory_barrier()
            return bool(np.frombuffer(buffer.read(), np.uint32)[0] == 7)

    def holds(side: int) -> bool:
        strips = (Format(1, 1, side, 1, "f1", False), Format(1, side, 1, 1, "f1", False))
        return works(lambda: all(map(runner.pool.take, strips)))

    float32 = works(lambda: round_trip("f4", False))
    float16 = works(lambda: round_trip("f2", False))
    computes = ctx.version_code >= 430 and works(compute)
    side = min(ctx.info["GL_MAX_TEXTURE_SIZE"], *ctx.info["GL_MAX_VIEWPORT_DIMS"])
    while side > 64 and not holds(side):
        side //= 2
    found = Capabilities(
        float32_render=float32,
        float16_render=float16,
        float_readback=works(lambda: round_trip("f4" if float32 else "f2", True)),
        fences=works(fence),
        compute_shaders=computes,
        max_texture_size=side,
        max_layers=ctx.info["GL_MAX_ARRAY_TEXTURE_LAYERS"],
        max_targets=min(ctx.info["GL_MAX_DRAW_BUFFERS"], 8),
        max_buffer_bytes=gl.integer(_MAX_STORAGE_BLOCK_SIZE) % 2**32 if computes else 0,
        max_work_groups=gl.integer(_MAX_WORK_GROUP_COUNT, 0) if computes else 0,
    )
    precise = works(lambda: runner.compile(_PRECISE))
    runner.reset()
    return found, precise
