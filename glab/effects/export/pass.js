// $heading
import * as THREE from "three";
import { FullScreenQuad, Pass } from "three/addons/postprocessing/Pass.js";

// The parameters and their defaults. Each is an option of the constructor and a property.
const PARAMETERS = $parameters;
const INTEGERS = $integers;

// What the effect takes from its host, and the name that the passes know each by.
const INPUTS = $inputs;

// What the passes take for granted about the frame's size.
const CONDITIONS = $conditions;

// The tensors that the function captured.
const CONSTANTS = $constants;

// The textures between passes. A size is [width, height, layers] in texels.
const TARGETS = $targets;

// The passes, in order. The last one writes the result. One draw covers at most `side` texels
// squared, since Windows resets a GPU whose draw takes two seconds.
const PASSES = $passes;

// This many of the first passes depend only on constants, so they are drawn once for each size.
const SETUP = $setup;

// The passes from `start` to before `stop` are drawn `turns` times, and `swaps` swap after each.
const REPEATS = $repeats;

// Whether a pass reads the frame through its sampler's linear filter.
const FILTERS_FRAME = $filtered;

/**
 * An EffectComposer pass: `composer.addPass(new $name($example))`.
 *
 * It works in linear light, so it belongs before an OutputPass. When it draws to the screen, it
 * applies the renderer's tone mapping and colour space itself, unless `convert` is false.
 *
 * An effect that reads depth needs `camera`. Given `scene` too, it draws the depth for itself.
 * Otherwise it reads `depthTexture`, or straight after a RenderPass that of the composer's target.
 */
export default class $name extends Pass {
  constructor({ scene, camera, depthTexture, convert = true, ...parameters } = {}) {
    super();
    if (INPUTS.depth && !camera) throw new Error("$name reads depth, so it needs a camera option");
    Object.assign(this, { scene, camera, depthTexture });
    this.uniforms = {};
    for (const [name, value] of Object.entries({ ...PARAMETERS, ...parameters })) {
      if (!Object.hasOwn(PARAMETERS, name)) {
        throw new Error(`$name has no parameter ${name}; it has [${Object.keys(PARAMETERS)}]`);
      }
      this.uniforms[name] = INTEGERS.includes(name) ? integer(name) : {};
      this.uniforms[name].value = value ?? PARAMETERS[name];
      Object.defineProperty(this, name, {
        enumerable: true,
        get: () => this.uniforms[name].value,
        set: (next) => (this.uniforms[name].value = next),
      });
    }

    // Each texture has one uniform, which all the passes that read it share.
    this._textures = { [INPUTS.colour]: { value: null } };
    this._targets = {};
    for (const [name, make] of Object.entries(CONSTANTS)) {
      this._textures[name] = { value: Object.assign(make(), { needsUpdate: true }) };
    }
    for (const [name, layout] of Object.entries({ ...FRAME_TARGETS, ...TARGETS })) {
      const { size, layered, filter = THREE.NearestFilter, ...format } = layout;
      const options = { depthBuffer: false, ...format, minFilter: filter, magFilter: filter };
      const target = layered
        ? new THREE.WebGLArrayRenderTarget(1, 1, 1, options)
        : new THREE.WebGLRenderTarget(1, 1, options);
      this._targets[name] = Object.assign(target, { sizeFor: size });
      this._textures[name] = { value: target.texture };
    }
    this._targets.scene.depthTexture = new THREE.DepthTexture(1, 1, THREE.FloatType);
    this._materials = PASSES.map(({ glsl, like, reads, scalars, sizes, turns, writes }) => {
      const uniforms = { layer: { value: 0 } };
      for (const key in reads) uniforms[key] = this._textures[reads[key]];
      for (const key in scalars) uniforms[key] = this.uniforms[scalars[key]];
      for (const key in { ...sizes, ...turns }) uniforms[key] = { value: 0 };
      return material(glsl ?? PASSES[like].glsl, uniforms, convert && writes === "result");
    });
    this._copy = material(COPY, { map: { value: null }, fits: { value: true } }, convert);
    this._distance = material(DISTANCE, {
      map: { value: null },
      width: { value: 0 },
      height: { value: 0 },
      near: { value: 0 },
      far: { value: 0 },
      projection: { value: 0 },
      reversed: { value: 0 },
    });
    this._quad = new FullScreenQuad();
    this._viewport = new THREE.Vector4();
    this._size = new THREE.Vector2();
  }

  render(renderer, writeBuffer, readBuffer, deltaTime = 0) {
    // The size is read here, and not in setSize, so that it is always that of the real frame.
    const width = Math.floor(readBuffer.width);
    const height = Math.floor(readBuffer.height);
    if (width < 1 || height < 1) return;
    if (width !== this._size.x || height !== this._size.y) this._resize(renderer, width, height);

    const { autoClear } = renderer;
    const targets = this._targets;
    const output = this.renderToScreen ? null : writeBuffer;
    // The last pass draws straight to the output, unless it must be kept, stretched or split.
    const fits = output !== null || this._fitsScreen(renderer);
    const direct = fits && !INPUTS.result && width * height <= PASSES.at(-1).side ** 2;
    renderer.autoClear = false;
    try {
      this._textures[INPUTS.colour].value = this._readable(renderer, readBuffer.texture);
      if (INPUTS.depth)
        this._measureDepth(renderer, this._findDepth(renderer, writeBuffer, readBuffer));
      if (INPUTS.result) this._swap(INPUTS.result, "result");
      for (const i of this._order(width, height)) {
        const { writes, side } = PASSES[i];
        const target = direct && writes === "result" ? output : targets[writes];
        this._draw(renderer, this._materials[i], target, side);
      }
      if (!direct) {
        this._copy.uniforms.map.value = targets.result.texture;
        this._copy.uniforms.fits.value = fits;
        this._draw(renderer, this._copy, output);
      }
    } finally {
      renderer.autoClear = autoClear;
    }
    if (INPUTS.clock) this.uniforms[INPUTS.clock].value += deltaTime;
  }

  dispose() {
    for (const name in CONSTANTS) this._textures[name].value.dispose();
    for (const target of Object.values(this._targets)) target.dispose();
    for (const each of [...this._materials, this._copy, this._distance]) each.dispose();
    this._quad.dispose();
    this._size.set(0, 0); // so that it starts afresh if it is used again
  }

  // The number of each pass to draw, in turn.
  *_order(width, height) {
    const turns = REPEATS.map(() => 0);
    const known = { width, height, uniforms: this.uniforms, turns };
    for (let i = this._isSetUp ? SETUP : 0; i < PASSES.length; ) {
      const starting = REPEATS.findIndex(({ start }) => start === i);
      if (starting >= 0 && turns[starting] >= REPEATS[starting].turns(known)) {
        [i, turns[starting]] = [REPEATS[starting].stop, 0];
        continue;
      }
      const { uniforms } = this._materials[i];
      for (const key in PASSES[i].turns) uniforms[key].value = turns[PASSES[i].turns[key]];
      yield i++;
      const ending = REPEATS.findIndex(({ stop }) => stop === i);
      if (ending < 0) continue;
      for (const [a, b] of REPEATS[ending].swaps) this._swap(a, b);
      [i, turns[ending]] = [REPEATS[ending].start, turns[ending] + 1];
    }
    this._isSetUp = true;
  }

  _swap(a, b) {
    [this._targets[a], this._targets[b]] = [this._targets[b], this._targets[a]];
    for (const name of [a, b]) this._textures[name].value = this._targets[name].texture;
  }

  // The frame, or a copy of it if a pass needs a linear filter that it lacks.
  _readable(renderer, frame) {
    const float32 = frame.type === THREE.FloatType;
    const filters = !float32 || renderer.extensions.has("OES_texture_float_linear");
    if (!FILTERS_FRAME || (filters && frame.magFilter === THREE.LinearFilter)) return frame;
    this._copy.uniforms.map.value = frame;
    this._copy.uniforms.fits.value = true;
    this._draw(renderer, this._copy, this._targets.filtered);
    return this._targets.filtered.texture;
  }

  _resize(renderer, width, height) {
    const refuse = (reason) => {
      throw new Error(`$name cannot run at ${width}x${height}: ${reason}`);
    };
    for (const [text, holds] of Object.entries(CONDITIONS)) {
      if (!holds(width, height)) refuse(`it needs ${text}`);
    }
    const floats = renderer.extensions.has("EXT_color_buffer_float");
    if (!floats && !renderer.extensions.has("EXT_color_buffer_half_float")) {
      refuse("this device has neither EXT_color_buffer_float nor EXT_color_buffer_half_float");
    }
    for (const [name, target] of Object.entries(this._targets)) {
      const { texture } = target;
      if (!floats && texture.type === THREE.FloatType) texture.type = THREE.HalfFloatType;
      const size = target.sizeFor(width, height).map((n) => Math.max(n, 1));
      if (Math.max(...size) > renderer.capabilities.maxTextureSize) {
        refuse(`${name} would take ${size.join("x")} texels, which is past this device's limit`);
      }
      target.setSize(...size);
    }
    PASSES.forEach(({ sizes }, i) => {
      for (const key in sizes) this._materials[i].uniforms[key].value = sizes[key](width, height);
    });
    if (INPUTS.result) renderer.initRenderTarget(this._targets.result); // zeros, to begin with
    this._size.set(width, height);
    this._isSetUp = false;
  }

  _fitsScreen(renderer) {
    renderer.setRenderTarget(null);
    const { x, y, z, w } = renderer.getCurrentViewport(this._viewport);
    // At a pixel ratio such as 1.5, three.js rounds the viewport up and the canvas down.
    const spare = [z - this._size.x, w - this._size.y];
    return x === 0 && y === 0 && spare.every((n) => n === 0 || n === 1);
  }

  _draw(renderer, material, target, side = Infinity) {
    this._quad.material = material;
    const split = target !== null && target.width * target.height > side ** 2;
    for (let layer = 0; layer < (target?.depth ?? 1); layer++) {
      if (material.uniforms.layer) material.uniforms.layer.value = layer;
      if (split) this._drawSquares(renderer, target, layer, side);
      else {
        renderer.setRenderTarget(target, layer);
        this._quad.render(renderer);
      }
    }
  }

  _drawSquares(renderer, target, layer, side) {
    for (let y = 0; y < target.height; y += side) {
      for (let x = 0; x < target.width; x += side) {
        target.viewport.set(x, y, side, side); // which does not move gl_FragCoord
        renderer.setRenderTarget(target, layer);
        this._quad.render(renderer);
        renderer.getContext().flush();
      }
    }
    target.viewport.set(0, 0, target.width, target.height);
  }

  _findDepth(renderer, writeBuffer, readBuffer) {
    if (this.scene) {
      renderer.setRenderTarget(this._targets.scene);
      renderer.clear();
      renderer.render(this.scene, this.camera);
      return this._targets.scene.depthTexture;
    }
    // A composer's two buffers take turns, so either one's depth stands for the one just drawn.
    const composers = [readBuffer.depthTexture, writeBuffer?.depthTexture];
    if (this.depthTexture && !composers.includes(this.depthTexture)) return this.depthTexture;
    // Another pass leaves that depth stale or wiped. The sign of one is its full-screen triangle,
    // which is no proof, so a texture that the caller named gets only a warning.
    const { autoReset, render } = renderer.info;
    const advice =
      "$name reads depth, so give it the scene option. The composer's depthTexture will do " +
      "only straight after the RenderPass";
    if (!autoReset || render.triangles === 1 || !readBuffer.depthTexture) {
      if (!this.depthTexture) throw new Error(advice);
      if (autoReset && !this._warned) console.warn(advice);
      this._warned = true;
    }
    return readBuffer.depthTexture ?? this.depthTexture;
  }

  _measureDepth(renderer, map) {
    const { near, far, isPerspectiveCamera } = this.camera;
    const { logarithmicDepthBuffer, reversedDepthBuffer } = renderer.capabilities;
    const { uniforms } = this._distance;
    uniforms.map.value = map;
    uniforms.width.value = this._size.x;
    uniforms.height.value = this._size.y;
    uniforms.near.value = near;
    uniforms.far.value = far;
    uniforms.projection.value = !isPerspectiveCamera ? 0 : logarithmicDepthBuffer ? 2 : 1;
    uniforms.reversed.value = reversedDepthBuffer ? 1 : 0;
    this._draw(renderer, this._distance, this._targets[INPUTS.depth]);
  }
}

// three.js gives a target its memory on first use, so those that are never drawn to cost nothing.
const WHOLE_FRAME = { type: THREE.FloatType, size: (width, height) => [width, height, 1] };
const FRAME_TARGETS = {
  result: WHOLE_FRAME,
  ...(INPUTS.result && { [INPUTS.result]: WHOLE_FRAME }),
  ...(INPUTS.depth && { [INPUTS.depth]: { ...WHOLE_FRAME, format: THREE.RedFormat } }),
  filtered: { ...WHOLE_FRAME, type: THREE.HalfFloatType, filter: THREE.LinearFilter },
  scene: { ...WHOLE_FRAME, type: THREE.UnsignedByteType, depthBuffer: true },
};

const VERTEX = /* glsl */ `
out vec2 vUv;
void main() {
    vUv = uv;
    gl_Position = vec4(position.xy, 0.0, 1.0);
}`;

const COPY = /* glsl */ `
uniform sampler2D map;
uniform bool fits;
in vec2 vUv;
out vec4 result;
void main() {
    result = texture(map, fits ? gl_FragCoord.xy / vec2(textureSize(map, 0)) : vUv);
$conversion
}`;

const DISTANCE = /* glsl */ `
$distance`;

// A uniform that refuses a fraction, which WebGL would silently cut off.
function integer(name) {
  let current;
  return {
    get value() {
      return current;
    },
    set value(next) {
      if (!Number.isInteger(Number(next))) {
        throw new Error(`$name's ${name} is an int in Python, so it cannot be ${next}`);
      }
      current = next;
    },
  };
}

function material(glsl, uniforms, convert = false) {
  return new THREE.ShaderMaterial({
    name: "$name",
    glslVersion: THREE.GLSL3,
    precision: "highp",
    uniforms,
    vertexShader: VERTEX,
    fragmentShader: glsl,
    defines: { CONVERT: convert, NO_INVARIANT: navigator.userAgent.includes("Firefox") },
    blending: THREE.NoBlending,
    depthTest: false,
    depthWrite: false,
  });
}
