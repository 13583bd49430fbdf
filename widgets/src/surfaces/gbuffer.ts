/** The targets that surfaces are drawn to, in every three.js but r97. */
import * as THREE from "three";
import type { Packing } from "./packing";
import { type Drawing, Surfaces } from "./surfaces";

export class GBuffer {
  readonly surfaces = new Surfaces(THREE.DataTexture, THREE.ShaderChunk);
  private _targets: THREE.WebGLRenderTarget[] = [];
  private _key = "";

  /** That of the last draw. */
  get depthTexture(): THREE.DepthTexture {
    return this._targets[0].depthTexture as THREE.DepthTexture;
  }

  // Draws the scene once, or once for each texture where the device cannot draw to them together.
  draw(drawing: Drawing, packing: Packing, stencilBuffer = false): THREE.Texture[] {
    const { renderer, scene, camera, width, height } = drawing;
    const key = String([width, height, packing.length, stencilBuffer]);
    if (key !== this._key) this._allocate(drawing, packing.length, stencilBuffer);
    this._key = key;
    const { shadowMap, debug } = renderer;
    const [{ autoUpdate }, settings] = [shadowMap, { ...debug }];
    const clear = [renderer.getClearColor(new THREE.Color()), renderer.getClearAlpha()] as const;
    try {
      shadowMap.autoUpdate = false;
      Object.assign(debug, { checkShaderErrors: true, onShaderError() {} }); // `surfaces` throws
      renderer.setClearColor(0, 0);
      this._targets.forEach((target, k) => {
        renderer.setRenderTarget(target);
        renderer.clear();
        const part = packing.slice(k, k + target.textures.length);
        this.surfaces.draw(drawing, part, target, () => renderer.render(scene, camera));
      });
    } finally {
      shadowMap.autoUpdate = autoUpdate;
      Object.assign(debug, settings);
      renderer.setClearColor(...clear);
    }
    return this._targets.flatMap(({ textures }) => textures);
  }

  dispose(): void {
    this.surfaces.dispose();
    this._free();
  }

  private _allocate({ renderer, width, height }: Drawing, count: number, stencilBuffer: boolean) {
    const hasFloats = renderer.extensions.has("EXT_color_buffer_float");
    const make = (count: number) => {
      const depthTexture = new THREE.DepthTexture(width, height, THREE.FloatType);
      if (stencilBuffer) {
        depthTexture.format = THREE.DepthStencilFormat;
        depthTexture.type = THREE.UnsignedInt248Type;
      }
      const type = hasFloats ? THREE.FloatType : THREE.HalfFloatType;
      const filters = { minFilter: THREE.NearestFilter, magFilter: THREE.NearestFilter };
      const options = { count, type, depthTexture, stencilBuffer, ...filters };
      return new THREE.WebGLRenderTarget(width, height, options);
    };
    this._free();
    this._targets = [make(count)];
    renderer.setRenderTarget(this._targets[0]);
    // Older Apple GPUs draw to 32 bytes at a time, which is two of these textures.
    const gl = renderer.getContext();
    if (gl.checkFramebufferStatus(gl.FRAMEBUFFER) === gl.FRAMEBUFFER_COMPLETE) return;
    this._free();
    this._targets = Array.from({ length: count }, () => make(1));
  }

  private _free(): void {
    for (const target of this._targets.splice(0)) target.dispose();
    this._key = "";
  }
}
