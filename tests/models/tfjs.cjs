// Runs models in TensorFlow.js, on the CPU. See `tfjs` in references.py.
const fs = require("node:fs");
const path = require("node:path");
const tf = require("../../widgets/node_modules/@tensorflow/tfjs");

const one = (shape, ...layers) => {
  const input = tf.input({ shape });
  return tf.model({ inputs: input, outputs: layers.reduce((x, layer) => layer.apply(x), input) });
};

async function save(source, file) {
  const model = new Function("tf", "L", "one", source)(tf, tf.layers, one);
  // Variances must be positive, and no weight may be left at a neutral 0 or 1.
  for (const [k, weight] of model.weights.entries()) {
    const least = weight.name.includes("variance") ? 0.2 : -0.6;
    weight.write(tf.randomUniform(weight.shape, least, 0.7, "float32", k + 1));
  }
  const write = ({ modelTopology, weightSpecs, weightData }) => {
    const weightsManifest = [{ paths: ["weights.bin"], weights: weightSpecs }];
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, JSON.stringify({ modelTopology, weightsManifest }));
    fs.writeFileSync(path.join(path.dirname(file), "weights.bin"), Buffer.from(weightData));
    return {};
  };
  await model.save(tf.io.withSaveHandler(write));
  return model;
}

function load(file) {
  const { weightsManifest, ...artifacts } = JSON.parse(fs.readFileSync(file));
  const shards = weightsManifest.flatMap((group) => group.paths);
  const bytes = Buffer.concat(shards.map((s) => fs.readFileSync(path.join(path.dirname(file), s))));
  const handler = tf.io.fromMemory({
    ...artifacts,
    weightSpecs: weightsManifest.flatMap((group) => group.weights),
    weightData: new Uint8Array(bytes).buffer,
  });
  return artifacts.modelTopology.node ? tf.loadGraphModel(handler) : tf.loadLayersModel(handler);
}

async function main() {
  const answers = [];
  for (const job of JSON.parse(fs.readFileSync(0))) {
    const model = await (job.build ? save(job.build, job.path) : load(job.path));
    const inputs = job.inputs.map(([shape, x], k) => tf.tensor(x, shape, model.inputs[k].dtype));
    const results = [model.predict(inputs.length > 1 ? inputs : inputs[0])].flat();
    const names = model.outputNames ?? model.outputNodes.map((name) => name.replace(/:0$/, ""));
    answers.push(Object.fromEntries(results.map((y, k) => [names[k], [y.shape, [...y.dataSync()]]])));
  }
  console.log(JSON.stringify(answers));
}

main();
