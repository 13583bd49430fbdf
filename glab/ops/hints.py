"""`store` and `inline`: a user's last word on which values get a texture."""

from glab.compiler.graph import Hint
from glab.core import Operand, Tensor, TensorLike, Traced, node_of
from glab.core.operation import operation
from glab.core.recording import active
from glab.ops.creation import asarray

__all__ = ["inline", "store"]


def store(x: Operand, /) -> Tensor:
    """Make a fused function or an effect write `x` to a texture of its own.

    Use the result in place of `x`. The values do not change, and anywhere else this only makes a
    copy. Inside `glab.fori_loop`, it makes every iteration take its own passes.

    >>> import glab
    >>> doubled = glab.fuse(lambda x: store(x * 2) + 1)
    >>> [row.why for row in doubled.program(glab.ones(4)).summary().rows]
    ['glab.store', 'the result']
    """
    return asarray(x).copy() if active() is None else _hinted(x, True)


def inline(x: Operand, /) -> Tensor:
    """Make a fused function or an effect compute `x` wherever it is read, and not store it.

    Use the result in place of `x`. The values do not change, and anywhere else this only makes a
    copy. All the work of the pass that would have stored `x` moves into the passes that read it.
    glab still stores it if a shader would otherwise exceed a limit of the driver's.

    >>> import glab
    >>> slope = glab.fuse(lambda x: glab.diff(inline(glab.sin(x) ** x), 4))
    >>> slope.program(glab.ones(10**6)).summary().passes
    1
    """
    return asarray(x).copy() if active() is None else _hinted(x, False)


@operation
def _hinted(x: TensorLike, stored: bool) -> Tensor:
    node = node_of(x)
    return Traced(Hint(node.shape, node.dtype, (node,), "cast", stored))
