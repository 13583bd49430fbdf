// A model in TensorFlow.js's WebGL back end, with its default flags.

const wait = (results) => results.map((t) => t.flatten().slice(0, 1).dataSync());

globalThis.prepare = async ({ weightData, ...artifacts }, shape, values) => {
  if (!(await tf.setBackend("webgl"))) throw new Error("tfjs has no WebGL back end");
  const bytes = Uint8Array.from(atob(weightData), (c) => c.charCodeAt(0));
  const handler = tf.io.fromMemory({ ...artifacts, weightData: bytes.buffer });
  const load = artifacts.modelTopology.node ? tf.loadGraphModel : tf.loadLayersModel;
  globalThis.model = await load(handler);
  globalThis.x = tf.tensor(values, shape);
};

globalThis.results = () => tf.tidy(() => [model.predict(x)].flat().map((t) => [...t.dataSync()]));

const timed = (work) =>
  tf.tidy(() => {
    const start = performance.now();
    wait([work()].flat().slice(-1));
    return (performance.now() - start) / 1000;
  });

globalThis.seconds = () => timed(() => model.predict(x));
globalThis.waiting = () => timed(() => tf.ones([16, 16]).neg());
