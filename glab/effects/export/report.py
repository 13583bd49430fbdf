"""What an export costs at 1080p, besides its host's own targets, and a warning if that is much."""

import warnings
from collections import Counter
from collections.abc import Mapping

from glab.compiler import Pass
from glab.effects.compiling import FrameProgram
from glab.effects.export.hosts import Host
from glab.effects.export.suppliers import needs_of
from glab.effects.trial import measured, trial_size

_LARGEST_SIDE = 16384  # of a texture, on most GPUs
_MANY_DRAWS, _MANY_MEGABYTES = 100, 500


def report(name: str, effect: FrameProgram, host: Host) -> str:
    program = effect.program.at(height=1080, width=1920)
    summary, result = program.summary(), program.slots[program.outputs[-1]]
    rows = dict(zip(program.setup + program.passes, summary.rows, strict=True))
    # The result is counted in the summary, but is drawn straight to the host's target.
    frames = sum(needs.frames for needs in needs_of(effect, host).values()) - 1
    state = sum(program.slots[slot].nbytes for slot, _ in effect.state.values())
    constants = sum(texels.nbytes for texels in effect.constants if texels is not None)
    megabytes = (summary.nbytes + frames * result.nbytes + constants + state) / 1e6

    most = "up to " * any(repeat.until for repeat in program.repeats)  # since that may end early
    faults = [
        f"{pass_.label} stores shape {slot.shape}, which few devices can; use fewer values for "
        "each pixel, or sum them with glab.fori_loop"
        for pass_ in program.passes
        if max((slot := program.slots[pass_.writes]).placement.texel_shape) > _LARGEST_SIDE
    ]
    if summary.passes > _MANY_DRAWS:
        line, draws = _heaviest({pass_: row.draws for pass_, row in rows.items()})
        faults.append(
            f"{name} takes {most}{summary.passes:,} draws a frame, {draws:,} of them for {line}. "
            "A loop is one draw if each pixel needs only its own carry; otherwise lower its count"
        )
    if megabytes > _MANY_MEGABYTES:
        own = {p: row.nbytes for p, row in rows.items() if program.textures[p.writes] == p.writes}
        line, nbytes = _heaviest(own)
        faults.append(
            f"{name} takes {megabytes:,.0f} MB of textures, {nbytes / 1e6:,.0f} MB of them for "
            f"{line}. Keep fewer values for each pixel, work at a smaller size, or use glab.inline"
        )
    for fault in faults:
        warnings.warn(f"at 1920×1080, {fault}", RuntimeWarning, stacklevel=3)

    passes = f"{most}{summary.passes:,} pass{'es' * (summary.passes != 1)}"
    unset = "".join(
        f"; its {key} is empty until you set it to a texture" for key in effect.pictures
    )
    unset += "".join(f"; its {key} is left out, so set it to a texture" for key in effect.left_out)
    return f"{name}: {passes}, and {megabytes:.0f} MB of textures at 1920×1080{unset}"


def kernels_report(effect: FrameProgram) -> str:
    """What a count of passes does not show: how much a `glab.kernel`'s own loops fetch."""
    if not effect.program.has_kernels:
        return ""
    height, width = trial_size(effect)
    rows = measured(effect, height, width).summary().rows
    if any(row.fetches is None for row in rows):
        return "; a loop in its kernel is too long for its fetches to be counted"
    each = sum(row.draws * (row.fetches or 0) for row in rows) / (height * width)
    return f"; fetches for each pixel of a {width}×{height} frame of noise: {round(each, 1):,g}"


def _heaviest(costs: Mapping[Pass, int]) -> tuple[str, int]:
    """The line of Python whose passes cost most, and its cost."""
    by_line = Counter[str]()
    for pass_, cost in costs.items():
        _, place, text = pass_.origin
        function, _, number = place.rpartition(":")
        line = f"line {number} of {function}, `{text}`" if place else pass_.label
        by_line[f"{line} ({pass_.why})"] += cost
    return by_line.most_common(1)[0]
