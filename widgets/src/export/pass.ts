import * as THREE from "three";
import type { Runner } from "../runner/runner";
import { beginFrame } from "./begin";
import { COPY } from "./copy";
import { type Format, type Texture, ThreeDevice } from "./device";
import { HOST, NAME, OPTIONS, SHADERS } from "./effect";
import { Pass, parameters, programFor, SUPPLIERS } from "./parts";
import type { PassFrame, Settings, Supply } from "./supplier";

type Target = THREE.WebGLRenderTarget;
type Options = Partial<Settings> & { convert?: boolean; [parameter: string]: unknown };

/**
 * Each export gives this class its own name. Parameters become properties, so its own members
 * start with an underscore.
 */
export default class ExportedPass extends Pass {
  [property: string]: unknown;
  readonly uniforms = parameters();
  declare readonly _device: ThreeDevice;
  declare readonly _supplies: Supply[];
  declare _program?: ReturnType<typeof programFor>;
  declare _runner?: Runner<Format, Texture>;
  declare _count: number;
  // What was drawn goes with a lost context, so the pass starts afresh in the restored one.
  private readonly _lost = () => this.dispose();

  constructor({ scene, camera, depthTexture, convert = true, ...options }: Options = {}) {
    super(NAME);
    Object.assign(this, { scene, camera, depthTexture });
    const names = Object.keys(this.uniforms);
    for (const name of names) {
      Object.defineProperty(this, name, {
        enumerable: true,
        get: () => this.uniforms[name].value,
        set: (next) => (this.uniforms[name].value = next),
      });
    }
    for (const name in options) {
      if ([...names, ...OPTIONS].includes(name)) this[name] = options[name] ?? this[name];
      else throw new Error(`${NAME} has no parameter ${name}; it has [${names}]`);
    }
    this._device = new ThreeDevice(convert);
    for (const glsl of [COPY, ...Object.values(SHADERS)]) this._device.add(glsl);
    this._supplies = SUPPLIERS.map((supplier) => supplier(this, this._device));
  }

  /** What three.js compiles depends on whether the target is the screen. */
  async compileAsync(renderer: THREE.WebGLRenderer): Promise<void> {
    const [before, target] = [renderer.getRenderTarget(), new THREE.WebGLRenderTarget()];
    this._device.renderer = renderer;
    this._device.probe();
    const compiling = [...this._device.meshes].map(([glsl, mesh]) => {
      renderer.setRenderTarget(this.renderToScreen && glsl.includes("CONVERT") ? null : target);
      return renderer.compileAsync(mesh, this._device.camera);
    });
    renderer.setRenderTarget(before);
    target.dispose();
    await Promise.all(compiling);
  }

  reset(): void {
    this._count = 0;
  }

  /** The size is read here, and not in setSize, so that it is always that of the real frame. */
  render(renderer: THREE.WebGLRenderer, output: Target, input: Target, dt = 0): void {
    if (HOST.inputFirst) [input, output] = [output, input];
    const [width, height] = [input.width, input.height].map(Math.floor);
    if (width < 1 || height < 1 || renderer.getContext().isContextLost()) return;
    const frame = beginFrame(this, programFor, input, width, height) as PassFrame;
    if (!frame.count) renderer.domElement.addEventListener("webglcontextlost", this._lost);
    const { runner, given } = Object.assign(frame, { renderer, input, output, dt });
    // The last pass draws straight to the output, unless it must be kept, stretched or tiled.
    const target = this.renderToScreen ? null : output;
    const fits = target !== null || fitsScreen(renderer, width, height);
    const direct = fits && this._program?.direct;
    if (direct) given.$result = target;
    const { autoClear } = renderer;
    this._device.renderer = renderer;
    renderer.autoClear = false;
    try {
      for (const supply of this._supplies) supply(frame);
      this._device.probe();
      frame.run(given);
      if (!direct) {
        this._device.draw({ glsl: COPY }, { map: runner.texture("$result"), fits }, target);
      }
    } finally {
      renderer.autoClear = autoClear;
    }
    this._count = frame.count + 1;
  }

  dispose(): void {
    this._device.renderer?.domElement.removeEventListener("webglcontextlost", this._lost);
    for (const each of [this._runner, ...this._device.owned]) each?.dispose();
    this._program = this._runner = undefined; // so that it starts afresh if it is used again
  }
}

function fitsScreen(renderer: THREE.WebGLRenderer, width: number, height: number): boolean {
  renderer.setRenderTarget(null);
  const { x, y, z, w } = renderer.getCurrentViewport(new THREE.Vector4());
  // At a pixel ratio such as 1.5, three.js rounds the viewport up and the canvas down.
  return !x && !y && [z - width, w - height].every((n) => n === 0 || n === 1);
}
