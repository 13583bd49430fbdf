"""Runs a `Program` on a page's WebGL2, through the runner that the widgets use."""

import base64
import json
from dataclasses import replace

import numpy as np

from glab.effects.compiling import WEBGL2
from glab.effects.description import runnable
from tests.browser.chromium import load_module

# Bytes travel as base64 and the rest as one string: Playwright is slow to send nested values.
RUN = """request => {
  const { program, inputs, scalars, sizes } = JSON.parse(request);
  window.runner ??= new passes.Runner(document.createElement("canvas").getContext("webgl2"));
  return runner.session(() => {
    const plan = new passes.Plan(runner, program, sizes);
    const format = (slot) => passes.formatOf(program.slots[slot], sizes);
    try {
      inputs.forEach((text, slot) => {
        if (!text || !format(slot)) return;
        plan.held[slot] = plan.own(format(slot), Uint8Array.fromBase64(text));
      });
      plan.run(scalars.map(Number));
      return program.outputs.map((slot) => format(slot) && {
        ...format(slot),
        data: Array.from({ length: format(slot).layers }, (_, layer) =>
          new Uint8Array(runner.read(plan.held[slot], layer).buffer).toBase64()),
      });
    } finally {
      plan.dispose();
    }
  });
}"""
STORED = {"f4": "f4", "f2": "f2", "f1": "u1", "i4": "i4", "u1": "u1"}
READ_AS = {"f4": "f4", "f2": "f4", "f1": "u1", "i4": "i4", "u1": "u4"}


class BrowserRunner:
    def __init__(self, page, target=WEBGL2):
        self.page, self.target = page, target
        load_module(page, "runner/index.ts", "passes")

    def run(self, program, inputs, scalars, sizes=None):
        """The texels of each output slot, or None for an empty one. Shaders are cached."""
        passes = tuple(replace(pass_, target=self.target) for pass_ in program.passes)
        request = {
            "program": runnable(replace(program, passes=passes, setup=())),
            "inputs": [
                None if texels is None else _encode(texels, slot.format)
                for texels, slot in zip(inputs, program.slots, strict=False)
            ],
            "scalars": [json.dumps(float(value)) for value in scalars],  # "NaN", "-Infinity"
            "sizes": sizes or {},
        }
        results = self.page.evaluate(RUN, json.dumps(request, default=int))
        return {slot: r and _decode(r) for slot, r in zip(program.outputs, results, strict=True)}


def _encode(texels, code):
    texels = np.asarray(texels)
    if code == "i4" and texels.dtype == np.float32:  # floats in an integer texture are their bits
        texels = texels.view(np.int32)
    return base64.b64encode(texels.astype(STORED[code]).tobytes()).decode()


def _decode(result):
    data = b"".join(map(base64.b64decode, result["data"]))
    shape = (result["layers"], result["height"], result["width"], 4)
    texels = np.frombuffer(data, READ_AS[result["code"]]).reshape(shape)
    return texels[..., : result["lanes"]].astype(STORED[result["code"]])
