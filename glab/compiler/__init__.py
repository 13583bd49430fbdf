"""From a graph of ops to a `Program`, a list of fragment-shader passes. Uses no GL."""

from glab.compiler.program import Pass, Program

__all__ = ["Pass", "Program"]
