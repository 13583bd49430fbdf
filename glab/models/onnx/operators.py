"""ONNX's operators, as layers of the table: the arithmetic here, and the list of them all."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from glab.errors import UnsupportedError
from glab.models.network import moved_axis
from glab.models.onnx import windows
from glab.models.onnx.moves import MOVES, SIZES
from glab.models.onnx.node import Node, dtype_of

Translator = Callable[[Node], int]  # it returns how many of the node's outputs it has made


def _elementwise(op: str, **defaults: Any) -> Translator:
    """An operator whose attributes are named as its layer's options are."""

    def translate(n: Node) -> int:
        options = {key: n.options.get(key, default) for key, default in defaults.items()}
        return n.elementwise(op, n.inputs, **options)

    return translate


def _clip(n: Node) -> int:
    return n.elementwise("clip", n.inputs) if any(n.inputs[1:]) else MOVES["Identity"](n)


def _gelu(n: Node) -> int:
    approximate = n.options.only("approximate", "none", "tanh") == "tanh"
    return n.elementwise("gelu", n.inputs, approximate=approximate)


def _cast(n: Node) -> int:
    n.options.harmless({"only floats of 8 bits use it": ("saturate", "round_mode")})
    dtype = dtype_of(n.options.get("to"))
    n.values.note(n.outputs[0], dtype)
    if (values := n.known(0)) is not None and values.dtype.kind == dtype.kind == "f":
        n.values.constant(n.outputs[0], values.astype(dtype))
        return 1
    return n.elementwise("cast", n.inputs, dtype=dtype)


def _quantized(n: Node) -> int:
    a, scale = n.options, n.known(1)
    a.only("block_size", 0)
    a.harmless(
        {"only floats of 8 bits use it": ("saturate",), "glab computes in float32": ("precision",)}
    )
    axis, asked = a.get("axis", 1), a.get("output_dtype", 0)
    inputs, options = [n.input(k) for k in range(3)], dict[str, Any]()
    if n.kind == "QuantizeLinear":
        zero = n.values.narrow.get(n.input(2) or "")
        options["dtype"] = dtype_of(asked) if asked else zero or np.dtype(np.uint8)
        if n.input(2) and zero is None:
            raise UnsupportedError("a zero point that is not of 8 or 16 bits")
        n.values.note(n.outputs[0], options["dtype"])
    elif (
        (weights := n.known(0)) is not None
        and scale is not None
        and (n.input(2) is None or n.known(2) is not None)
    ):
        shape = [-1 if k == axis % weights.ndim else 1 for k in range(weights.ndim)]
        zeros = np.zeros(1) if n.known(2) is None else np.asarray(n.known(2))
        steps = weights.astype(np.int64) - zeros.astype(np.int64).reshape(shape)
        n.values.constant(n.outputs[0], np.asarray(steps.astype(np.float32) * scale.reshape(shape)))
        return 1
    op = "quantize_linear" if n.kind == "QuantizeLinear" else "dequantize_linear"
    if scale is not None and scale.size == 1:
        return n.elementwise(op, inputs, axis=None, **options)
    return n.result(op, inputs, axis=axis, **options)


def _reduce(op: str, n: Node, **options: Any) -> int:
    keepdims, axes = bool(n.options.get("keepdims", 1)), n.known(1)
    if n.input(1) and axes is None:
        raise UnsupportedError("computed axes")
    listed = [] if axes is None else axes.tolist()
    if not n.options.get("noop_with_empty_axes", 0) and not listed:
        return n.result(op, n.inputs[:1], axes=None, keepdims=keepdims, **options)
    if keepdims and (rank := n.twin_rank()):
        moved = [moved_axis(axis, rank) for axis in listed]
        return n.spatial(op, rank, [], axes=moved, keepdims=True, **options)
    return n.result(op, n.inputs[:1], axes=listed, keepdims=keepdims, **options)


def _search(op: str, n: Node) -> int:
    n.options.only("select_last_index", 0)
    keepdims = bool(n.options.get("keepdims", 1))
    return n.result(op, n.inputs, axis=n.options.get("axis", 0), keepdims=keepdims)


def _top_k(n: Node) -> int:
    n.options.harmless({"a result may be sorted either way": ("sorted",)})
    largest = bool(n.options.get("largest", 1))
    return n.result("top_k", n.inputs, 2, axis=n.options.get("axis", -1), largest=largest)


def _cumsum(n: Node) -> int:
    flags = {key: bool(n.options.get(key, 0)) for key in ("exclusive", "reverse")}
    return n.result("cumsum", n.inputs, **flags)


def _layer_norm(op: str, count: int, n: Node) -> int:
    n.options.harmless({"glab computes in float32": ("stash_type",)})
    axes, epsilon = slice(n.options.get("axis", -1), None), n.options.get("epsilon", 1e-5)
    return n.result(op, [n.input(k) for k in range(count)], axes=axes, epsilon=epsilon)


def _attention(n: Node) -> int:
    n.options.only("softcap", 0)
    n.options.only("qk_matmul_output_mode", 0)
    n.options.harmless({"glab computes in float32": ("softmax_precision",)})
    if any(n.inputs[4:]):
        raise UnsupportedError("a cache of keys and values")
    options = {"scale": n.options.get("scale", None), "causal": bool(n.options.get("is_causal", 0))}
    return n.result("attention", n.inputs[:4], **options)


def _is_inf(n: Node) -> int:
    above, below = (bool(n.options.get(f"detect_{sign}", 1)) for sign in ("positive", "negative"))
    return n.elementwise("isinf", n.inputs, above=above, below=below)


def _gemm(n: Node) -> int:
    a, (x, w, bias) = n.options, (n.input(k) or "" for k in range(3))
    x = n.values.draft.transposed(x, (1, 0)) if a.get("transA", 0) else x
    w = n.values.draft.transposed(w, (1, 0)) if a.get("transB", 0) else w
    if (alpha := a.get("alpha", 1.0)) != 1:
        x = n.step("scaled", "multiply", [x, n.constant("alpha", alpha)])
    if (beta := a.get("beta", 1.0)) != 1 and bias:
        bias = n.step("scaled bias", "multiply", [bias, n.constant("beta", beta)])
    return n.result("dense", [x, w, bias or None])


_ALIKE = {
    **{name.capitalize(): name for name in (  # noqa: SIM905
        "abs add ceil cos cosh equal erf exp floor greater less log mish reciprocal relu round "
        "sigmoid sign sin sinh softplus softsign sqrt tan tanh where"
    ).split()},
    "Acos": "arccos", "And": "logical_and", "Asin": "arcsin", "Atan": "arctan",
    "GreaterOrEqual": "greater_equal", "HardSwish": "hard_swish", "LessOrEqual": "less_equal",
    "Max": "maximum", "Mean": "average", "Min": "minimum", "Mul": "multiply", "Neg": "negative",
    "Not": "logical_not", "Or": "logical_or", "Pow": "power", "PRelu": "prelu", "Sub": "subtract",
    "IsNaN": "isnan", "Sum": "add", "Xor": "logical_xor",
}  # fmt: skip

_ARITHMETIC: dict[str, Translator] = {
    **{kind: _elementwise(op) for kind, op in _ALIKE.items()},
    "Div": lambda n: n.elementwise("divide", n.inputs, integers="truncated"),
    "Mod": lambda n: n.elementwise("fmod" if n.options.get("fmod", 0) else "remainder", n.inputs),
    "Clip": _clip,
    "IsInf": _is_inf,
    "LeakyRelu": lambda n: n.elementwise(
        "leaky_relu", n.inputs, slope=n.options.get("alpha", 0.01)
    ),
    "Elu": _elementwise("elu", alpha=1.0),
    "Celu": _elementwise("celu", alpha=1.0),
    "Selu": _elementwise("selu", alpha=1.6732632423543772, gamma=1.0507009873554805),
    "HardSigmoid": _elementwise("hard_sigmoid", alpha=0.2, beta=0.5),
    "Gelu": _gelu,
    "Softmax": lambda n: n.result("softmax", n.inputs, axes=n.options.get("axis", -1)),
    "LogSoftmax": lambda n: n.result("log_softmax", n.inputs, axes=n.options.get("axis", -1)),
    "LayerNormalization": partial(_layer_norm, "layer_norm", 3),
    "RMSNormalization": partial(_layer_norm, "rms_norm", 2),
    "Attention": _attention,
    **{f"Reduce{op.capitalize()}": partial(_reduce, op) for op in ("max", "min", "prod", "sum")},
    "ReduceMean": partial(_reduce, "mean", truncate=True),
    "ReduceL1": partial(_reduce, "sum_abs"),
    "ReduceLogSumExp": partial(_reduce, "log_sum_exp"),
    "ReduceL2": partial(_reduce, "norm"),
    "ArgMax": partial(_search, "argmax"),
    "ArgMin": partial(_search, "argmin"),
    "TopK": _top_k,
    "CumSum": _cumsum,
    "Range": lambda n: n.result("range", n.inputs),
    "Gemm": _gemm,
    "MatMul": lambda n: n.result("matmul", n.inputs),
    "Einsum": lambda n: n.result("einsum", n.inputs, equation=n.options.get("equation")),
    **windows.OPERATORS,
}
_CONVERSIONS = {"Cast": _cast, "QuantizeLinear": _quantized, "DequantizeLinear": _quantized}
KINDS: dict[str, Translator] = _ARITHMETIC | _CONVERSIONS | MOVES | SIZES


def translate(n: Node) -> int:
    """Returns how many of the node's outputs it has made."""
    narrow = [n.values.narrow[name] for name in n.inputs if name in n.values.narrow]
    if narrow and n.kind in _ARITHMETIC:  # it would wrap or saturate, as 32 bits do not
        raise UnsupportedError(f"arithmetic in {narrow[0]}")
    if n.kind in MOVES and n.inputs[0] in n.values.narrow:
        n.values.narrow |= dict.fromkeys(n.outputs, narrow[0])
    return KINDS[n.kind](n)
