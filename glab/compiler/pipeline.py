"""The compiler's stages, in order."""

from collections.abc import Sequence

from glab.compiler.glsl import printer
from glab.compiler.graph import Input, Node, integers
from glab.compiler.link import link
from glab.compiler.lower import passes as lower
from glab.compiler.lower.converter import converter
from glab.compiler.program import Program
from glab.compiler.schedule.scheduler import schedule
from glab.compiler.slot import Slot
from glab.compiler.target import Target
from glab.layout import Layout


def compile_graph(
    inputs: Sequence[Input],
    outputs: Sequence[tuple[Node, Layout]],
    target: Target,
    *,
    hoist: bool = False,
    repack: bool = True,
    pack_constants: bool = False,
) -> tuple[Program, dict[int, Node]]:
    """The program that computes each output in its layout, and the node that each slot holds.

    With `hoist`, what depends only on constant inputs becomes the program's setup. With
    `pack_constants`, the caller will pack those inputs as their slots in the program say. The last
    stage, printing, waits until a pass is asked for its text.
    """
    assert len({node.slot for node in inputs}) == len(inputs), "a slot stands for one texture"
    roots = integers.in_32_bits([node for node, _ in outputs])
    roots, plan = schedule(roots, target, hoist, repack)
    outputs = [(root, layout) for root, (_, layout) in zip(roots, outputs, strict=True)]
    passes = lower.Passes(inputs, outputs, plan, printer.vocabulary(target.fast), pack_constants)
    program = link(passes, tuple(passes.outputs[output] for output in outputs))
    return program, passes.holds


def compile_converter(source: Slot, destination: Slot) -> str:
    """The compute shader that moves a tensor between two slots. It has nothing to schedule."""
    return printer.to_glsl(converter(source, destination, printer.vocabulary(False)), Target())
