"""Integer expressions that know their range, and sizes that have a name in place of a value."""

from glab.symbolic.expr import Expr, Index, Shape
