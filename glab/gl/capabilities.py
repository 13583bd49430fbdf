"""What a device can do, found by trying it: some hosts report their extensions wrongly."""

from __future__ import annotations

import dataclasses
import html
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import moderngl
import numpy as np

from glab.errors import GlabError, GlabTypeError, GlabValueError
from glab.gl import readback
from glab.gl.pool import Format, Storage
from glab.gl.runner import Runner

_FILL = "uniform vec4 value;\nout vec4 result;\nvoid main() { result = value; }\n"
_COMPUTE = """#version 430
layout(local_size_x = 1) in;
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

    def _rows(self) -> list[tuple[str, str]]:
        return [
            (name, ("yes" if value else "no") if isinstance(value, bool) else f"{value:,}")
            for name, value in vars(self).items()
        ]

    def __repr__(self) -> str:
        return "\n".join(f"{name:<18}{value:>12}" for name, value in self._rows())

    def _repr_html_(self) -> str:
        cell = '<tr><td style="text-align:left"><code>{}</code></td><td>{}</td></tr>'
        rows = "".join(cell.format(*map(html.escape, row)) for row in self._rows())
        head = '<tr><th style="text-align:left">capability</th><th>on this device</th></tr>'
        return f"<table><thead>{head}</thead><tbody>{rows}</tbody></table>"


def check_overrides(overrides: Mapping[str, Any]) -> None:
    kinds = {field.name: field.type for field in dataclasses.fields(Capabilities)}
    for name, value in overrides.items():
        if name not in kinds:
            raise GlabTypeError(f"{name!r} is not a capability; they are {', '.join(kinds)}")
        if kinds[name] == "bool" and not isinstance(value, bool):
            raise GlabTypeError(f"{name} must be True or False, not {value!r}")
        if kinds[name] == "int" and not (isinstance(value, int | np.integer) and value >= 1):
            raise GlabValueError(f"{name} must be a positive integer, not {value!r}")


def override(found: Capabilities, overrides: Mapping[str, Any]) -> Capabilities:
    for name, value in overrides.items():
        if value > getattr(found, name):
            raise GlabValueError(
                f"{name}={value} is more than this device has ({getattr(found, name)}); "
                "a capability can only be lowered"
            )
    return dataclasses.replace(
        found, **{n: type(getattr(found, n))(v) for n, v in overrides.items()}
    )


def probe(runner: Runner) -> Capabilities:
    ctx, gl = runner.ctx, runner.gl

    def works(trial: Callable[[], Any]) -> bool:
        try:
            return bool(trial()) & (not gl.take_error())
        except (GlabError, moderngl.Error):
            gl.take_error()
            return False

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
        transfer = readback.Transfer(
            runner, runner.pool.take(Format(1, 1, 1, 4, "f1", False), data)
        )
        ctx.finish()
        texels = transfer.poll()
        transfer.release()
        return texels is not None and np.array_equal(texels.ravel(), data)

    def compute() -> bool:
        buffer = ctx.buffer(bytes(4))
        try:
            buffer.bind_to_storage_buffer(0)
            runner.compile(_COMPUTE).program.run()
            ctx.memory_barrier()
            return bool(np.frombuffer(buffer.read(), np.uint32)[0] == 7)
        finally:
            buffer.release()

    def holds(side: int) -> bool:
        return works(lambda: runner.pool.take(Format(1, 1, side, 1, "f1", False)))

    float32, float16 = (works(lambda: round_trip(code, False)) for code in ("f4", "f2"))  # noqa: B023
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
        max_buffer_bytes=gl.integer(0x90DE) % 2**32 if computes else 0,
        max_work_groups=gl.integer(0x91BE, 0) if computes else 0,
    )
    runner.reset()
    return found
