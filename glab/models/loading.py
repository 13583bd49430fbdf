"""`glab.load_model`: from a file to a checked `Model`."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from glab.errors import FileError, GlabError, GlabTypeError
from glab.gl import Device, resolve_device
from glab.io import files, tfjs
from glab.models import other_formats, running
from glab.models.keras import read_layers
from glab.models.model import Model
from glab.models.network import Draft, Network
from glab.models.tfjs_graph import read_graph


def load_model(
    path: str | os.PathLike[str],
    device: Device | None = None,
    *,
    outputs: str | Iterable[str] | None = None,
) -> Model:
    """Read an `.onnx` or `.tflite` file, or a TensorFlow.js `model.json`, as a `Model`.

    device: The device that gets the weights. The default is `glab.default_device()`.
    outputs: The names of the layers whose results you want, in place of the file's own outputs.
        Only the layers that they need are run. List the file's outputs too if you want to keep
        them.

    The file is read only as data, and is checked before any weight is uploaded. If it leaves the
    height and width free, layers that do not fit together are found at the first call.

    **Formats.** ONNX files may have opsets 7 to 29, free sizes, arithmetic on shapes,
    `QuantizeLinear` and `DequantizeLinear`, and external data inside the model's folder. Of a
    `.tflite` file, the first subgraph is read, with float or quantised weights, dense or sparse. A
    TensorFlow.js model may be a graph model, or a Sequential or Functional layers model from Keras
    2, Keras 3 or TensorFlow.js, with nested or shared layers and `keras.ops`. Keras writes one with
    `tensorflowjs.converters.save_keras_model`. Floats of every width run as float32.

    **Layers.** These are supported:

    convolution: 1-D and 2-D convolutions may be grouped, dilated, causal, depthwise, separable or
        transposed, including MediaPipe's `Convolution2DTransposeBias`. ONNX and layers models may
        also have 3-D ones.
    products: Dense layers, matrix products, dot, einsum and embeddings.
    attention: Keras's `Attention`, `AdditiveAttention` and `MultiHeadAttention`, which may be
        causal or have an `attention_mask`; and ONNX's `Attention` on four axes, with no cache.
    pooling: Average and max pools; and the mean, sum, product, min, max, variance, argmin, argmax,
        top-k and running sums along axes.
    size: Bilinear and nearest resizes, upsampling, constant or mirrored padding, cropping, depth to
        space, space to batch, and their inverses. ONNX may also have cubic, antialiased, 1-D and
        3-D resizes, `GridSample` and `AffineGrid`.
    movement: Concat, stack, split, reshape, flatten, squeeze, transpose, slice, strided slice,
        tile, repeat, fill, range and gather; and ONNX's `ScatterND` and `Trilu`.
    arithmetic: The elementwise operators, comparisons, select, cast and rescaling.
    normalisation: Batch, layer, group, instance, local response, RMS and L2 normalisation, and
        Keras's `Normalization`.
    activations: ReLU, also clipped or leaky, PReLU, hard-swish, swish, sigmoid, hard sigmoid, tanh,
        ELU, SELU, GELU, mish, softplus, softsign and softmax.
    training: Dropout, noise and random augmentation do nothing, as in Keras's `predict`.

    glab refuses control flow, recurrent layers, non-maximum suppression, dilated pools, dilated
    transposed convolutions, ONNX's arithmetic on 8-bit and 16-bit integers, channels-first layers
    and cubic resizes outside ONNX, Keras's implicit masks, calls with `training=True`, and custom
    or `Lambda` layers. It does read the `If` that PyTorch writes for `squeeze`.

    **Where runtimes differ,** glab follows the one that the file is for. Bilinear `UpSampling2D`
    samples at pixel centres from Keras 2.4 on, and from the corner before that and in
    TensorFlow.js; Keras 2.2.4-tf did both, so its files are refused until you say which.
    `hard_sigmoid` is `relu6(x + 3) / 6` in Keras 3, and `clip(0.2 * x + 0.5, 0, 1)` in Keras 2 and
    TensorFlow.js. Dividing integers gives a float in Keras, rounds down in TensorFlow.js, and
    rounds towards zero in LiteRT. A nearest resize finds its pixel in float64 for TensorFlow.js,
    and otherwise in float32. In an exported effect it finds the pixel exactly, so at a tie it may
    take the neighbour. A bilinear resize of integers may also round a tie the other way from Keras
    3.

    A model with integer activations takes and returns LiteRT's integers, with int8 as int32. An
    ONNX model's convolutions, pools and resizes, and the elementwise layers between them, run with
    the channels last, and `ModelExplorer` shows them that way.

    >>> import glab
    >>> model = load_model(glab.samples.selfie_model())
    >>> model.inputs["input_1"].shape, model.outputs
    ((1, 256, 256, 3), ('activation_10',))
    """
    file, device = tfjs.manifest_at(path), resolve_device(device)
    wanted = None if outputs is None else [outputs] if isinstance(outputs, str) else list(outputs)
    if wanted is not None and not (wanted and all(isinstance(name, str) for name in wanted)):
        raise GlabTypeError(f"outputs is a list of layers' names, not {outputs!r}")
    with files.naming(file.parent):
        other_formats.refuse_folder(file)
    with files.naming(file):
        with np.errstate(all="ignore"):  # a damaged scale must not warn on the way to its error
            network = _read(file, device).finish(wanted)
            _check_shapes(network, device)
        return Model(file.name, network, device)


def _read(file: Path, device: Device) -> Draft:
    """A format's library is imported only for its own files."""
    files.check_total([files.file_size(file)])
    with file.open("rb") as stream:
        start = stream.read(8)
    if start[4:] == b"TFL3":
        from glab.models.tflite import read_tflite

        return read_tflite(file.read_bytes(), device)
    other_formats.refuse_file(file, start)
    if file.suffix.lower() == ".onnx" or start[:1] == b"\x08":  # the tag of its first field
        from glab.models.onnx import read_onnx

        return read_onnx(file, device)
    if file.suffix.lower() != ".json" and b"{" not in start:
        raise FileError("it is neither ONNX, a TFLite flatbuffer nor a TensorFlow.js model.json")
    document = tfjs.read_json(file)
    topology = document.get("modelTopology") if isinstance(document, dict) else None
    if not isinstance(topology, dict):
        raise FileError("it has no 'modelTopology'; for weights alone, use glab.load_tfjs_weights")
    weights = {}
    if "weightsManifest" in document or "weightSpecs" in document:
        found = tfjs.read_weights(document, file, device)
        weights = {name: v.astype(dtype) for name, v, dtype in found if dtype.kind != "U"}
    if "node" in topology:
        return read_graph(document, weights)
    groups = document.get("weightsManifest") or [{"weights": document.get("weightSpecs", ())}]
    specs = [spec for group in groups for spec in group["weights"]]
    return read_layers(
        topology, weights, {x["name"] for x in specs if x.get("group") == "optimizer"}
    )


def _check_shapes(network: Network, device: Device) -> None:
    """Layers that do not fit each other are found now, unless that depends on a free size."""
    shapes = {name: port.shape for name, port in network.inputs.items() if port.shape is not None}
    if len(shapes) < len(network.inputs) or any(None in shape[1:] for shape in shapes.values()):
        return

    def check(count: int) -> None:
        kinds = {
            name: (tuple(count if n is None else n for n in shape), network.inputs[name].dtype)
            for name, shape in shapes.items()
        }
        running.traced(network, kinds, device)

    try:
        check(1)
    except GlabError as error:
        try:
            check(24)  # a free first axis need not be a batch: a model may take its rows in groups
        except GlabError:
            raise error from error.__cause__
