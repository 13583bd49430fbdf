"""Tensors, and the functions on them. `glab` exports all of `__all__`."""

# The lists of names are packed, which the formatter would undo.
# fmt: off
# ruff: noqa: I001, RUF022
from glab.array import buffers, creation, image, indexing, nn, textures  # noqa: F401
from glab.array.buffers import can_convert_buffer, convert_buffer, from_buffer
from glab.array.creation import (
    arange, asarray, empty, empty_like, eye, from_dlpack, full, full_like, linspace, meshgrid,
    ones, ones_like, tril, triu, zeros, zeros_like,
)
from glab.array.dtypes import (
    bool, can_cast, finfo, float16, float32, iinfo, int32, isdtype, result_type, uint8,
)
from glab.array.elementwise import (
    abs, acos, acosh, add, asin, asinh, astype, atan, atan2, atanh, bitwise_and, bitwise_invert,
    bitwise_left_shift, bitwise_or, bitwise_right_shift, bitwise_xor, ceil, clip, conj,
    copysign, cos, cosh, divide, equal, exp, expm1, floor, floor_divide, greater, greater_equal,
    hypot, imag, isfinite, isinf, isnan, less, less_equal, log, log10, log1p, log2, logaddexp,
    logical_and, logical_not, logical_or, logical_xor, maximum, minimum, multiply, negative,
    nextafter, not_equal, positive, pow, real, reciprocal, remainder, round, sign, signbit, sin,
    sinh, sqrt, square, subtract, tan, tanh, trunc, where,
)
from glab.array.fusion import fuse
from glab.array.indexing import take, take_along_axis
from glab.array.kernels import kernel
from glab.array.manipulation import (
    broadcast_arrays, broadcast_to, concat, expand_dims, flip, matrix_transpose, moveaxis, pad,
    permute_dims, repeat, reshape, roll, squeeze, stack, tile, unstack,
)
from glab.array.products import matmul, tensordot, vecdot
from glab.array.reductions import (
    all, any, argmax, argmin, count_nonzero, cumulative_prod, cumulative_sum, diff, max, mean,
    min, prod, std, sum, var,
)
from glab.array.tensor import Tensor
from glab.array.textures import from_texture

__all__ = [
    "Tensor", "abs", "acos", "acosh", "add", "all", "any", "arange", "argmax", "argmin",
    "asarray", "asin", "asinh", "astype", "atan", "atan2", "atanh", "bitwise_and",
    "bitwise_invert", "bitwise_left_shift", "bitwise_or", "bitwise_right_shift", "bitwise_xor",
    "bool", "broadcast_arrays", "broadcast_to", "can_cast", "ceil", "clip", "concat", "conj",
    "copysign", "cos", "cosh", "count_nonzero", "cumulative_prod", "cumulative_sum", "diff",
    "divide", "empty", "empty_like", "equal", "exp", "expand_dims", "expm1", "eye", "finfo",
    "flip", "float16", "float32", "floor", "floor_divide", "from_dlpack", "from_texture",
    "full", "full_like", "fuse", "greater", "greater_equal", "hypot", "iinfo", "imag", "image",
    "int32", "isdtype", "isfinite", "isinf", "isnan", "kernel", "less", "less_equal",
    "linspace", "log", "log10", "log1p", "log2", "logaddexp", "logical_and", "logical_not",
    "logical_or", "logical_xor", "matmul", "matrix_transpose", "max", "maximum", "mean",
    "meshgrid", "min", "minimum", "moveaxis", "multiply", "negative", "nextafter", "nn",
    "not_equal", "ones", "ones_like", "pad", "permute_dims", "positive", "pow", "prod", "real",
    "reciprocal", "remainder", "repeat", "reshape", "result_type", "roll", "round", "sign",
    "signbit", "sin", "sinh", "sqrt", "square", "squeeze", "stack", "std", "subtract", "sum",
    "take", "take_along_axis", "tan", "tanh", "tensordot", "tile", "tril", "triu", "trunc",
    "uint8", "unstack", "var", "vecdot", "where", "zeros", "zeros_like",
    "can_convert_buffer", "convert_buffer", "from_buffer",
]
