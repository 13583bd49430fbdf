// The benchmark's cases in TensorFlow.js, with its default flags.

function noise(shape, seed) {
  const values = new Float32Array(shape.reduce((a, b) => a * b));
  for (let i = 0; i < values.length; i++) {
    const bits = Math.imul(i + (seed << 24), 2654435761);
    values[i] = (Math.imul(bits ^ (bits >>> 15), 2246822519) >>> 8) / 2 ** 23 - 1;
  }
  return values;
}

function floatTexture([height, width], values) {
  const gl = tf.backend().gpgpu.gl;
  const texture = gl.createTexture();
  gl.bindTexture(gl.TEXTURE_2D, texture);
  for (const filter of [gl.TEXTURE_MIN_FILTER, gl.TEXTURE_MAG_FILTER]) {
    gl.texParameteri(gl.TEXTURE_2D, filter, gl.NEAREST);
  }
  gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA32F, width, height, 0, gl.RGBA, gl.FLOAT, values);
  return { texture, height, width, channels: "RGB" };
}

// Each takes the inputs, makes its constants, and returns the work to time. Of several, the
// fastest counts.
const LUMA = [0.299, 0.587, 0.114, 0];
const CASES = {
  wait: (x) => [() => x.neg()],
  chain(x, y) {
    const [half, one] = [tf.scalar(0.5), tf.scalar(1)];
    return [() => x.mul(y).add(half).relu().sqrt().sub(x).tanh().mul(y).add(one)];
  },
  matmul: (a, b) => [() => tf.matMul(a, b)],
  conv2d: (x, w) => [() => tf.conv2d(x, w, 1, "same")],
  sum: (x) => [() => x.sum()],
  softmax: (x) => [() => tf.softmax(x)],
  transpose: (x) => [() => x.transpose([4, 2, 0, 3, 1])],
  sobel(frame) {
    const [height, width] = frame.shape;
    const [luma, two] = [tf.tensor(LUMA), tf.scalar(2)];
    const toGrey = tf.tensor(LUMA, [1, 1, 4, 1]);
    const taps = [-1, -1, 0, -2, 1, -1, -2, 0, 0, 0, 2, 0, -1, 1, 0, 2, 1, 1];
    const toSlopes = tf.tensor(taps, [3, 3, 1, 2]);
    const byConvolution = () =>
      frame.conv2d(toGrey, 1, "same").conv2d(toSlopes, 1, "same").square().sum(-1).sqrt();
    const bySlices = () => {
      const grey = frame
        .mul(luma)
        .sum(-1)
        .pad([
          [1, 1],
          [1, 1],
        ]);
      const [up, level, down] = [0, 1, 2].map((i) => grey.slice([i, 0], [height, width + 2]));
      const shifted = (t, j) => t.slice([0, j], [height, width]);
      const [smooth, slope] = [up.add(down).add(level.mul(two)), down.sub(up)];
      const gx = shifted(smooth, 2).sub(shifted(smooth, 0));
      const gy = shifted(slope, 0).add(shifted(slope, 2)).add(shifted(slope, 1).mul(two));
      return gx.square().add(gy.square()).sqrt();
    };
    return [byConvolution, bySlices];
  },
  // tfjs has no sort, median or histogram as such. These are its nearest ops.
  sort: (x) => [() => tf.topk(x, x.size).values.reverse()],
  median: (x) => [
    () =>
      tf
        .topk(x, x.size / 2 + 1)
        .values.slice(x.size / 2 - 1, 2)
        .mean(),
  ],
  histogram(x) {
    const [one, scale, none] = [tf.scalar(1), tf.scalar(128), tf.tensor1d([])];
    return [() => tf.bincount(x.add(one).mul(scale).toInt().flatten(), none, 256)];
  },
  window_median(frame) {
    const middle = (a, b, c) => tf.maximum(a.minimum(b), a.maximum(b).minimum(c));
    const [least, most] = [
      (a, b, c) => a.minimum(b).minimum(c),
      (a, b, c) => a.maximum(b).maximum(c),
    ];
    const [height, width] = frame.shape;
    const across = (t) => [0, 1, 2].map((j) => t.slice([0, j, 0], [height, width, 3]));
    return [
      () => {
        const padded = frame.mirrorPad(
          [
            [1, 1],
            [1, 1],
            [0, 0],
          ],
          "symmetric",
        );
        const rows = [0, 1, 2].map((i) => padded.slice([i, 0, 0], [height, width + 2, 3]));
        const [low, mid, high] = [least, middle, most].map((f) => across(f(...rows)));
        return middle(most(...low), middle(...mid), least(...high));
      },
    ];
  },
  from_texture: (source) => [() => tf.tensor(source, [source.height, source.width, 3])],
  readback: (x) => [() => x.neg().neg()], // tfjs keeps what it has read, so each run needs a copy
};

// Reading one element is how tfjs is made to wait for the GPU.
const wait = (t) =>
  (t.rank
    ? t.slice(
        t.shape.map(() => 0),
        t.shape.map(() => 1),
      )
    : t
  ).dataSync();

globalThis.prepare = async (name, shapes) => {
  if (!(await tf.setBackend("webgl"))) throw new Error("tfjs has no WebGL back end");
  if (globalThis.variants) tf.engine().endScope();
  tf.engine().startScope();
  const make = name === "from_texture" ? floatTexture : (shape, values) => tf.tensor(values, shape);
  globalThis.variants = CASES[name](...shapes.map((shape, k) => make(shape, noise(shape, k))));
  return variants.length;
};

globalThis.everyNth = (variant, step) =>
  tf.tidy(() =>
    Array.from(
      variants[variant]()
        .dataSync()
        .filter((_, i) => i % step === 0),
    ),
  );

globalThis.seconds = (variant, readback) =>
  tf.tidy(() => {
    let start = performance.now();
    const result = variants[variant]();
    wait(result);
    if (readback) {
      start = performance.now();
      result.dataSync();
    }
    return (performance.now() - start) / 1000;
  });
