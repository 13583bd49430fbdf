"""Writes small `.tflite` files, with LiteRT's own copy of the schema."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema


def table(kind, **fields):
    made = getattr(schema, f"{kind}T")()
    assert fields.keys() <= vars(made).keys()
    vars(made).update(fields)
    return made


class File:
    def __init__(self):
        self.graph = table("SubGraph", tensors=[], operators=[], inputs=[], outputs=[])
        self.model = table("Model", version=3, subgraphs=[self.graph], operatorCodes=[])
        self.model.buffers = [table("Buffer")]

    def tensor(self, shape=(), dtype="float32", scale=None, zero=0, axis=0, **fields):
        kind = getattr(schema.TensorType, str(dtype).upper())
        name = f"t{len(self.graph.tensors)}"
        made = table("Tensor", **{"shape": list(shape), "type": kind, "name": name} | fields)
        if scale is not None:
            scale = np.ravel(scale).tolist()
            made.quantization = table(
                "QuantizationParameters",
                scale=scale,
                zeroPoint=[zero] * len(scale),
                quantizedDimension=axis,
            )
        self.graph.tensors.append(made)
        return len(self.graph.tensors) - 1

    def input(self, *args, **kwargs):
        self.graph.inputs.append(self.tensor(*args, **kwargs))
        return self.graph.inputs[-1]

    def constant(self, values, **kwargs):
        values = values if isinstance(values, np.ndarray) else np.array(values, np.int32)
        self.model.buffers.append(table("Buffer", data=np.frombuffer(values.tobytes(), np.uint8)))
        return self.tensor(values.shape, values.dtype, buffer=len(self.model.buffers) - 1, **kwargs)

    def op(self, name, inputs, options=None, out=None, **fields):
        """Inputs that are not a tensor's number become constants. `options` names their table."""
        number = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        code = table("OperatorCode", builtinCode=number, deprecatedBuiltinCode=min(number, 127))
        code.customCode = name if number == schema.BuiltinOperator.CUSTOM else None
        self.model.operatorCodes.append(code)
        made = table("Operator", opcodeIndex=len(self.model.operatorCodes) - 1)
        made.inputs = [x if type(x) is int else self.constant(x) for x in inputs]
        made.outputs = [self.tensor()] if out is None else np.ravel(out).tolist()
        if options:
            made.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            made.builtinOptions = table(f"{options}Options", **fields)
        self.graph.operators.append(made)
        return made.outputs[0] if len(made.outputs) == 1 else made.outputs

    def save(self, path, outputs):
        self.graph.outputs = np.ravel(outputs).tolist()
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        path.write_bytes(builder.Output())
        return path


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).uniform(-1, 1, shape).astype(np.float32)


def small_network(path, side=6, gain=1.0):
    """Convolution, ReLU, convolution, a residual sum, a mean and a dense layer."""
    f = File()
    x = f.input((1, side, side, 3), name="picture")

    def conv(x, w, name):
        inputs, out = [x, w, noise(len(w))], f.tensor(name=name)
        return f.op("CONV_2D", inputs, "Conv2D", out, strideH=1, strideW=1)

    first = f.op("RELU", [conv(x, noise(5, 3, 3, 3), "first")], out=f.tensor(name="relu"))
    second = conv(first, noise(5, 3, 3, 5) * np.float32(gain), "second")
    total = f.op("ADD", [first, second], "Add", f.tensor(name="sum"))
    mean = f.op("MEAN", [total, [1, 2]], "Reducer", f.tensor(name="mean"))
    scores = f.op(
        "FULLY_CONNECTED", [mean, noise(2, 5), -1], "FullyConnected", f.tensor(name="scores")
    )
    return f.save(path, scores)
