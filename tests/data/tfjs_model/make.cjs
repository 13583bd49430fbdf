// Saves a small model with TensorFlow.js, and records what TensorFlow.js itself reads back.
const fs = require("node:fs");
const tf = require("@tensorflow/tfjs");

const write = (name, value) => fs.writeFileSync(name, `${JSON.stringify(value)}\n`);
const plain = (t) => ({ shape: t.shape, dtype: t.dtype, values: Array.from(t.dataSync()) });
const record = (named) => Object.fromEntries(named.map(([name, t]) => [name, plain(t)]));
const seeded = (seed) => ({
  kernelInitializer: tf.initializers.glorotUniform({ seed }),
  biasInitializer: tf.initializers.randomUniform({ seed: seed + 1 }),
});

async function saveModel() {
  const conv = { name: "conv", inputShape: [4, 4, 2], filters: 3, kernelSize: 3, activation: "relu" };
  const model = tf.sequential({
    layers: [
      tf.layers.conv2d({ ...conv, ...seeded(1) }),
      tf.layers.flatten(),
      tf.layers.dense({ name: "dense", units: 2, ...seeded(3) }),
    ],
  });
  await model.save(
    tf.io.withSaveHandler(async ({ weightSpecs, weightData, ...rest }) => {
      write("model.json", { ...rest, weightsManifest: [{ paths: ["./weights.bin"], weights: weightSpecs }] });
      fs.writeFileSync("weights.bin", Buffer.from(tf.io.CompositeArrayBuffer.join(weightData)));
      return { modelArtifactsInfo: {} };
    }),
  );
  const input = tf.randomUniform([1, 4, 4, 2], -1, 1, "float32", 5);
  const weights = record(model.weights.map((w) => [w.originalName, w.read()]));
  return { weights, input: plain(input), output: plain(model.predict(input)) };
}

// TensorFlow.js reads quantised weights but does not write them, so these bytes are set here.
async function saveQuantised() {
  const exact = await tf.io.encodeWeights({
    mask: tf.tensor([true, false, true], [3], "bool"),
    step: tf.scalar(821892087, "int32"),
    empty: tf.zeros([0, 2]),
  });
  const weight = (name, dtype, quantization) => ({ name, shape: [5], dtype, quantization });
  const quantised = [
    weight("bytes", "float32", { dtype: "uint8", scale: 0.0123, min: -1.7 }),
    weight("words", "float32", { dtype: "uint16", scale: 3.1e-5, min: -0.9 }),
    weight("halves", "float32", { dtype: "float16" }),
    weight("counts", "int32", { dtype: "uint8", scale: 0.5, min: -2 }),
  ];
  const bytes = Buffer.concat(
    [
      Uint8Array.of(0, 1, 127, 200, 255),
      Uint16Array.of(0, 1, 300, 40000, 65535),
      Uint16Array.of(0x0001, 0x3c00, 0xc248, 0x7bff, 0x3555),
      Uint8Array.of(0, 1, 3, 5, 255),
    ].map((values) => Buffer.from(values.buffer)),
  );
  const shards = {
    "group1-shard1of1.bin": Buffer.from(exact.data),
    "group2-shard1of2.bin": bytes.subarray(0, 16), // in the middle of a value
    "group2-shard2of2.bin": bytes.subarray(16),
  };
  for (const [name, content] of Object.entries(shards)) fs.writeFileSync(name, content);
  const [first, ...others] = Object.keys(shards);
  const manifest = [
    { paths: [first], weights: exact.specs },
    { paths: others, weights: quantised },
  ];
  write("manifest.json", manifest);
  const fetch = async (paths) => paths.map((p) => new Uint8Array(shards[p.replace("/", "")]).buffer);
  return record(Object.entries(await tf.io.weightsLoaderFactory(fetch)(manifest)));
}

tf.setBackend("cpu").then(async () =>
  write("expected.json", { model: await saveModel(), manifest: await saveQuantised() }),
);
