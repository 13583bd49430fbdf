/** A scene in the bundled three.js, built by the user's JavaScript. */
import * as THREE from "three";
import { OrbitControls } from "three/addons/controls/OrbitControls.js";
import { depthsOf } from "../inputs/lighting";
import { pixels } from "../runner";
import { GBuffer } from "../surfaces/gbuffer";
import { addonsFor } from "./addons";
import { currentHost, type Host } from "./host";
import { settle } from "./orbit";
import { commit } from "./parameters";
import { guarded, runSnippet } from "./snippet";
import { type Feed, FrameSource } from "./source";
import { drawScene, type SceneTargets } from "./space";

type Camera = THREE.PerspectiveCamera | THREE.OrthographicCamera;
type ThreeHost = Host<THREE.WebGLRenderer>;

/** Where the user has orbited to. */
export interface View {
  position: number[];
  target: number[];
  zoom: number;
}

// A texture that is still loading, or that failed to, would be captured as black.
let loading = Promise.resolve();
const failed: string[] = [];
THREE.DefaultLoadingManager.onError = (url) => failed.push(url);
THREE.DefaultLoadingManager.onStart = () => {
  loading = new Promise((resolve) => {
    THREE.DefaultLoadingManager.onLoad = resolve;
  });
};

/** The controls turn the camera to their target, so this puts that where the code left it looking. */
export function aim(controls: OrbitControls): void {
  const { object: camera, target } = controls;
  if (target.length() > 0) controls.update();
  else {
    const sight = camera.getWorldDirection(new THREE.Vector3());
    target.copy(camera.position).addScaledVector(sight, Math.abs(sight.dot(camera.position)) || 1);
  }
}

/** What one run of the code made. */
class World {
  scene = new THREE.Scene();
  camera: Camera = new THREE.PerspectiveCamera(45, 1, 0.1, 100);
  readonly controls = new OrbitControls(this.camera);
  selection: Iterable<THREE.Object3D> = [];
  update?: (time: number) => void;
  fault?: Error;
  private isSpent = false;
  private readonly urls: string[] = [];
  /** The renderer is shared, so the settings that the code makes on it are kept here. */
  readonly settings = {
    toneMapping: THREE.NoToneMapping as THREE.ToneMapping,
    toneMappingExposure: 1,
    outputColorSpace: THREE.SRGBColorSpace as string,
    clippingPlanes: [],
    localClippingEnabled: false,
    autoClear: true,
    autoClearColor: true,
    autoClearDepth: true,
    autoClearStencil: true,
    sortObjects: true,
    transmissionResolutionScale: 1,
  };
  private readonly shadowMap = { enabled: true, type: THREE.PCFShadowMap, autoUpdate: true };
  private clear: [THREE.ColorRepresentation, number] = [0, 1];

  constructor(readonly host: ThreeHost) {}

  async build(code: string, files: Record<string, BlobPart>, [width, height]: number[]) {
    const urls = Object.entries(files).map(([k, v]) => [k, URL.createObjectURL(new Blob([v]))]);
    this.urls.push(...urls.map(([, url]) => url));
    this.camera.position.set(0, 0, 5);
    this.resize(width, height);
    const { scene, camera, controls, selection } = this;
    const renderer = this.facade();
    const scope = { THREE, scene, camera, controls, selection, renderer, width, height };
    const named = Object.fromEntries(urls);
    const earlier = failed.length;
    this.apply();
    const { returned, final } = await runSnippet(code, {
      ...scope,
      ...addonsFor(named),
      files: named,
    });
    await loading;
    for (const url of failed.slice(earlier)) {
      const name = urls.find(([, own]) => own === url)?.[0] ?? (code.includes(url) && url);
      if (name)
        throw new Error(`${name} could not be loaded or decoded; a local file goes in files=`);
    }
    if (!final.scene?.isScene || !final.camera?.isCamera) {
      throw new Error("your JavaScript must leave a THREE.Scene in scene, and a camera in camera");
    }
    this.scene = final.scene;
    this.selection = final.selection;
    this.camera = controls.object = final.camera;
    this.update = guarded(returned, code);
    this.camera.updateProjectionMatrix();
    aim(controls);
    controls.saveState();
  }

  resize(width: number, height: number): void {
    if (!("aspect" in this.camera)) return;
    this.camera.aspect = width / height;
    this.camera.updateProjectionMatrix();
  }

  /** Puts this scene's settings on the renderer. */
  apply(): void {
    Object.assign(this.host.renderer, this.settings);
    Object.assign(this.host.renderer.shadowMap, this.shadowMap);
  }

  get view(): View {
    const { position, zoom } = this.camera;
    return { position: position.toArray(), target: this.controls.target.toArray(), zoom };
  }

  set view({ position, target, zoom }: View) {
    this.camera.position.fromArray(position);
    this.controls.target.fromArray(target);
    Object.assign(this.camera, { zoom }).updateProjectionMatrix();
    this.controls.update();
  }

  render(target: THREE.WebGLRenderTarget): void {
    const { renderer } = this.host;
    renderer.debug.onShaderError = (gl, program, ...shaders) => {
      const log = shaders.map((shader) => gl.getShaderInfoLog(shader)).join("");
      this.fault = new Error(
        `a material does not compile: ${log || gl.getProgramInfoLog(program)}`,
      );
    };
    renderer.setRenderTarget(target);
    renderer.setClearColor(...this.clear);
    if (!renderer.autoClear) renderer.clear(); // as a RenderPass does
    renderer.render(this.scene, this.camera);
    if (this.fault) throw this.fault;
  }

  /** Frees its GL objects. Says whether three.js can make them all again from what is left. */
  free(): boolean {
    if (this.isSpent) return false; // a BatchedMesh cannot be disposed of twice
    let whole = this.shadowMap.autoUpdate;
    const free = (value: unknown, depth: number): void => {
      if (!value || typeof value !== "object" || value instanceof THREE.Object3D) return;
      if (ArrayBuffer.isView(value)) return;
      if (value instanceof THREE.Texture && value.renderTarget) {
        whole = false;
        value.renderTarget.dispose();
      }
      if ("dispose" in value && typeof value.dispose === "function") value.dispose();
      if (depth > 0) for (const part of Object.values(value)) free(part, depth - 1);
    };
    this.scene.traverse((object) => {
      whole &&= !(object instanceof THREE.BatchedMesh);
      (object as { dispose?(): void }).dispose?.();
      const { geometry, material, skeleton, background, environment } = object as never;
      for (const part of [geometry, skeleton, background, environment]) free(part, 0);
      free([material].flat(), 4); // as deep as material.uniforms.name.value
    });
    this.isSpent = !whole;
    return whole;
  }

  dispose(): void {
    this.free();
    if (this.controls.domElement) this.controls.dispose();
    for (const url of this.urls) URL.revokeObjectURL(url);
  }

  private facade(): THREE.WebGLRenderer {
    const own = {
      shadowMap: this.shadowMap,
      setClearColor: (colour: THREE.ColorRepresentation, alpha = 1) => {
        this.clear = [new THREE.Color(colour), alpha];
      },
      setClearAlpha: (alpha: number) => {
        this.clear[1] = alpha;
      },
      getClearColor: (colour: THREE.Color) => colour.set(this.clear[0]),
      getClearAlpha: () => this.clear[1],
      setAnimationLoop: () => {
        throw new Error("glab runs the loop; to animate, return a function of the time");
      },
    };
    const owner = (key: string | symbol) =>
      [own, this.settings].find((each) => Object.hasOwn(each, key)) ?? this.host.renderer;
    return new Proxy(this.host.renderer, {
      get: (_, key) => Reflect.get(owner(key), key),
      // The renderer hears of it at once, since the code may draw with it, as PMREMGenerator does.
      set: (real, key, value) =>
        Reflect.set(owner(key), key, value) && Reflect.set(real, key, value),
    });
  }
}

export class SceneSource extends FrameSource {
  override ownsContext = true;
  override hint = "drag to orbit · click, then scroll to zoom";
  private world?: World;
  private building?: { key: unknown[]; done: Promise<void> };

  constructor(...args: ConstructorParameters<typeof FrameSource>) {
    super(...args);
    this.model.on("change:width change:height", () => this.world?.resize(...this.size));
    this.signal.addEventListener("abort", () => this.world?.dispose());
  }

  override get camera() {
    const orbit = this.world?.controls;
    if (!orbit?.enabled) return undefined;
    const reset = () => {
      orbit.reset();
      settle(orbit);
    };
    return { orbit, reset };
  }

  async prepare(): Promise<Host> {
    const host = currentHost();
    const key = [host, this.model.get("code"), this.model.get("_files")];
    if (!this.building?.key.every((part, i) => part === key[i])) {
      this.building = { key, done: this.build(host, key) };
    }
    const { building } = this;
    await building.done;
    return building === this.building ? host : this.prepare();
  }

  feed({ gl, renderer, colour }: ThreeHost, width: number, height: number): Feed {
    const floats = {
      type: colour.code === "f4" ? THREE.FloatType : THREE.HalfFloatType,
      minFilter: THREE.NearestFilter,
      magFilter: THREE.NearestFilter,
    };
    const target = new THREE.WebGLRenderTarget(width, height, {
      ...floats,
      depthTexture: new THREE.DepthTexture(width, height, THREE.FloatType),
      samples: this.model.get("antialias") ? colour.samples : 0,
    });
    const raw = (texture: unknown) => ({
      ...pixels(width, height, colour.code),
      handle: (renderer.properties.get(texture) as { __webglTexture: WebGLTexture }).__webglTexture,
    });
    renderer.initRenderTarget(target);
    if (gl.getError() === gl.OUT_OF_MEMORY) {
      target.dispose();
      throw new Error(`there is no room for a ${width}x${height} frame; use a smaller size`);
    }
    const buffer = new GBuffer();
    const targets: SceneTargets = {
      renderer,
      size: [width, height],
      render: () => {
        this.world?.render(target);
        return raw(target.texture);
      },
      renderSurfaces: (drawing, packing) => {
        this.world?.apply();
        return buffer.draw(drawing, packing).map(raw);
      },
      shadowDepths: (map) => ({ map: raw(depthsOf(map)), weights: [1] }),
      depth: () => raw(target.depthTexture),
    };
    const leave = this.lease();
    return {
      draw: (tick) => {
        const world = this.world as World;
        world.apply();
        world.update?.(tick.time);
        const { scene, camera, selection } = world;
        const drawn = drawScene({ scene, camera, selection, size: this.size }, targets, tick);
        return { ...drawn, premultiplied: true, look: world.settings };
      },
      reset: () => buffer.surfaces.reset(),
      dispose: () => {
        for (const each of [target, buffer]) each.dispose();
        leave();
      },
    };
  }

  override attach(surface: HTMLElement, signal: AbortSignal): HTMLElement[] {
    // The controls serve one element, so they go to whichever view is pressed or scrolled.
    const claim = () => {
      const controls = this.world?.controls;
      if (controls && controls.domElement !== surface) controls.connect(surface);
    };
    for (const name of ["pointerdown", "wheel"]) {
      surface.parentElement?.addEventListener(name, claim, {
        signal,
        capture: true,
        passive: true,
      });
    }
    return [];
  }

  protected override release(): void {
    if (this.world?.free() === false) this.building = undefined;
  }

  private async build(host: ThreeHost, key: unknown[]): Promise<void> {
    const world = new World(host);
    try {
      await world.build(this.model.get("code"), this.model.get("_files"), this.size);
    } catch (error) {
      world.dispose();
      throw error;
    }
    if (this.building?.key !== key || this.signal.aborted) return world.dispose();
    const view = this.model.get("_view");
    if (view.position) world.view = view;
    if (this.world && this.world.host !== host) {
      world.camera.copy(this.world.camera as never); // the context was lost, but the view is not
      world.controls.target.copy(this.world.controls.target);
    }
    this.world?.dispose();
    this.world = world;
    this.animated = world.update !== undefined;
    world.controls.addEventListener("change", this.changed);
    world.controls.addEventListener("end", () => commit(this.model, "_view", world.view));
  }
}
