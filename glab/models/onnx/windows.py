"""ONNX's operators on pictures, each as a channels-last layer."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from glab.errors import UnsupportedError
from glab.models.layers.resizes import Sampling
from glab.models.onnx.node import Node


def _window(n: Node, rank: int, *auto: str) -> dict[str, Any]:
    a, pads = n.options, n.options.get("pads", [0] * 2 * rank)
    if len(pads) != 2 * rank:
        a.refuse("pads")
    mode = a.only("auto_pad", "NOTSET", "VALID", *auto)
    if mode != "NOTSET" and any(pads):
        a.refuse("auto_pad", "pads")
    padding = "same" if mode == "SAME_UPPER" else list(zip(pads[:rank], pads[rank:], strict=True))
    return {"strides": a.get("strides", [1] * rank), "padding": padding}


def _undilated(n: Node) -> None:
    if set(n.options.get("dilations", [1])) != {1}:
        n.options.refuse("dilations")


def _filter(n: Node) -> tuple[str, int]:
    """The weights with their window first, then their second axis and their first; its rank."""
    window, weights = n.options.get("kernel_shape", None), n.known(1)
    rank = len(window) if window else (n.values.rank(n.input(1)) or 0) - 2
    if not 1 <= rank <= 3:
        raise UnsupportedError(f"a window of {rank} axes" if rank > 0 else "no kernel_shape")
    if window and weights is not None and list(weights.shape[2:]) != window:
        n.options.refuse("kernel_shape")
    return n.values.draft.transposed(n.input(1) or "", (*range(2, rank + 2), 1, 0)), rank


def _conv(n: Node) -> int:
    (w, rank), weights = _filter(n), n.known(1)
    options = _window(n, rank, "SAME_UPPER") | {"dilations": n.options.get("dilations", [1] * rank)}
    op, groups = f"conv{rank}d", n.options.get("group", 1)
    if groups > 1 and rank < 3 and weights is not None and weights.shape[1] == 1:
        op = f"depthwise_{op}"
    else:
        options["groups"] = groups
    return n.spatial(op, rank + 2, [w, n.input(2)], **options)


def _conv_transpose(n: Node) -> int:
    w, rank = _filter(n)
    _undilated(n)
    window, weights = n.options.get("kernel_shape", None), n.known(1)
    if not window and weights is None:
        raise UnsupportedError("no kernel_shape")
    options, extra = _window(n, rank), n.options.get("output_padding", [0] * rank)
    sizes = zip(window or getattr(weights, "shape", ())[2:], options["padding"], extra, strict=True)
    options["reach"] = [k - sum(pair) + more for k, pair, more in sizes]
    options["groups"] = n.options.get("group", 1)
    return n.spatial(f"conv{rank}d_transpose", rank + 2, [w, n.input(2)], **options)


def _pool(n: Node) -> int:
    a, window = n.options, n.options.get("kernel_shape")
    _undilated(n)
    a.harmless({"it orders the indices, which are refused": ("storage_order",)})
    if not 1 <= len(window) <= 3:
        a.refuse("kernel_shape")
    counted = n.kind == "AveragePool" and bool(a.get("count_include_pad", 0))
    options = _window(n, len(window), *["SAME_UPPER"] * (not counted))
    options |= {"window": window, "ceil": bool(a.get("ceil_mode", 0)), "count_padding": counted}
    op = ("max_pool" if n.kind == "MaxPool" else "avg_pool") + "1d" * (len(window) == 1)
    return n.spatial(op, len(window) + 2, [], **options)


def _global_pool(n: Node) -> int:
    op, rank = "max" if "Max" in n.kind else "mean", n.values.rank(n.input(0))
    return n.spatial(op, rank, [], axes=slice(1, -1), keepdims=True)


def _resize(n: Node) -> int:
    a, methods = n.options, {"nearest": "nearest", "linear": "bilinear", "cubic": "cubic"}
    a.only("keep_aspect_ratio_policy", "stretch")
    a.harmless({"only cropping uses it": ("extrapolation_value",)})
    coordinates = ("half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners")
    how = Sampling(
        methods[a.only("mode", *methods)],
        a.only("coordinate_transformation_mode", *coordinates),
        a.only("nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
        bool(a.get("antialias", 0)),
        a.get("cubic_coeff_a", -0.75),
        bool(a.get("exclude_outside", 0)),
    )
    if n.opset < 11:  # onnx's converter does not write down what the op then did
        how = how._replace(coordinates="asymmetric", rounding="by direction")
    axes, rank = a.get("axes", None), n.values.rank(n.input(0))
    if not (rank or axes):
        rank = max(np.size(v) if (v := n.known(k)) is not None else 0 for k in (2, 3)) or None
    return n.spatial("resample", rank, [n.input(2), n.input(3)], axes=axes, how=how)


def _grid_sample(n: Node) -> int:
    a, corners = n.options, bool(n.options.get("align_corners", 0))
    method = (
        "nearest" if a.only("mode", "linear", "bilinear", "nearest") == "nearest" else "bilinear"
    )
    modes = {
        "zeros": "constant",
        "border": "edge",
        "reflection": "reflect" if corners else "symmetric",
    }
    options = {"method": method, "mode": modes[a.only("padding_mode", *modes)], "corners": corners}
    return n.spatial("grid_sample", n.values.rank(n.input(0)), n.inputs[1:], **options)


def _batch_norm(n: Node) -> int:
    n.options.harmless({"it matters only in training": ("momentum",)})
    epsilon = n.options.get("epsilon", 1e-5)
    if n.options.get("training_mode", 0) or any(n.outputs[1:]):  # as for standardised weights
        return n.result("batch_standardise", n.inputs[:3], epsilon=epsilon)
    if rank := n.twin_rank():
        return n.spatial("batch_norm", rank, n.inputs[1:], epsilon=epsilon)
    return n.result("batch_norm", n.inputs, axis=1, epsilon=epsilon)


def _group_norm(n: Node) -> int:
    n.options.harmless({"glab computes in float32": ("stash_type",)})
    groups = n.options.get("num_groups") if n.kind == "GroupNormalization" else -1
    options = {"groups": groups, "epsilon": n.options.get("epsilon", 1e-5)}
    return n.spatial("group_norm", n.values.rank(n.input(0)), n.inputs[1:], **options)


def _local_response(n: Node) -> int:
    defaults = {"alpha": 1e-4, "beta": 0.75, "bias": 1.0}
    options = {key: n.options.get(key, default) for key, default in defaults.items()}
    rank = n.values.rank(n.input(0))
    return n.spatial("local_response_norm", rank, [], size=n.options.get("size"), **options)


def _depth_to_space(n: Node) -> int:
    op = "depth_to_space" if n.options.only("mode", "DCR", "CRD") == "DCR" else "pixel_shuffle"
    return n.spatial(op, 4, [], block=n.options.get("blocksize"))


def _space_to_depth(n: Node) -> int:
    n.options.only("mode", "DCR")
    return n.spatial("space_to_depth", 4, [], block=n.options.get("blocksize"))


OPERATORS: dict[str, Callable[[Node], int]] = {
    "Conv": _conv,
    "ConvTranspose": _conv_transpose,
    "AveragePool": _pool,
    "MaxPool": _pool,
    "GlobalAveragePool": _global_pool,
    "GlobalMaxPool": _global_pool,
    "Resize": _resize,
    "GridSample": _grid_sample,
    "AffineGrid": lambda n: n.result(
        "affine_grid", n.inputs, corners=bool(n.options.get("align_corners", 0))
    ),
    "BatchNormalization": _batch_norm,
    "GroupNormalization": _group_norm,
    "InstanceNormalization": _group_norm,
    "LRN": _local_response,
    "DepthToSpace": _depth_to_space,
    "SpaceToDepth": _space_to_depth,
}
