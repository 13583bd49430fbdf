/** A pythreejs `Renderer`'s live scene, drawn by its own three.js (r97) into float textures. */

import { createTexture, pixels } from "../runner";
import { Surfaces } from "../surfaces/surfaces";
import { type Host, pythreejsHost } from "./host";
import { type Feed, FrameSource, type Model } from "./source";
import { drawScene, type SceneTargets } from "./space";

// biome-ignore lint/suspicious/noExplicitAny: pythreejs and three.js r97 come without types
type Untyped = any;

const CHANGES = "change childchange rerender";
const PACKED_DEPTH = [32, 24, 16, 8].map((bits) => 255 / 2 ** bits); // the weights of its bytes
const LINEAR_ENCODING = 3000; // THREE.LinearEncoding in r97

let isOurRenderer = false; // whether the renderer that is drawing is glab's
const shared = new WeakSet<object>();

/** r97 has one `needsUpdate`, which the first renderer to draw clears. This makes it one for each. */
function shareUpdates(material: Untyped): void {
  if (!material || shared.has(material)) return;
  shared.add(material);
  const flags = { ours: true, theirs: material.needsUpdate };
  Object.defineProperty(material, "needsUpdate", {
    get: () => (isOurRenderer ? flags.ours : flags.theirs),
    set: (value) => {
      if (isOurRenderer || value) flags.ours = value;
      if (!isOurRenderer) flags.theirs = value;
    },
  });
}

let found: Promise<Record<string, Untyped>> | undefined;

/** pythreejs does not export three.js, so its classes are taken from the view of an empty scene. */
async function findClasses(manager: Untyped, id: string) {
  const model = await manager.get_model(id);
  await model.initPromise;
  const view = await manager.create_view(model);
  const DataTexture = model.get("scene").obj.overrideMaterial.map.constructor;
  const classes = { Renderer: view.renderer.constructor, View: view.constructor, DataTexture };
  view.renderScene = () => {}; // a frame that is already asked for would claim a context again
  view.remove();
  return classes;
}

export class PythreejsSource extends FrameSource {
  private theirs: Untyped; // the model of the user's Renderer
  private classes: Record<string, Untyped> = {};
  private heard: Untyped[] = [];
  override ownsContext = true;

  constructor(...args: ConstructorParameters<typeof FrameSource>) {
    super(...args);
    this.signal.addEventListener("abort", () => this.listenTo([]));
  }

  override get camera() {
    const orbit = this.theirs && this.controls.find((each: Untyped) => "enableRotate" in each);
    return orbit && { orbit };
  }

  async prepare(): Promise<Host> {
    const manager = this.model.widget_manager;
    found ??= findClasses(manager, this.model.get("_empty_renderer"));
    this.classes = await found;
    const theirs: Untyped = await manager.get_model(this.model.get("_renderer"));
    await theirs.initPromise;
    await Promise.all([theirs.get("scene").initPromise, theirs.get("camera").initPromise]);
    // A Renderer passes on the changes of only the scene and the camera that it was made with.
    this.listenTo([theirs, theirs.get("scene"), theirs.get("camera")]);
    this.theirs = theirs;
    this.hint = this.controls.length ? "drag to orbit · click, then scroll to zoom" : "";
    return pythreejsHost(this.classes.Renderer);
  }

  feed(host: Host<Untyped>, width: number, height: number): Feed {
    const { renderer } = host;
    const made = (antialias: boolean) => host.raw(() => new Target(host, width, height, antialias));
    const target = made(this.theirs.get("_antialias"));
    const others: Target[] = []; // r97 draws to one texture at a time
    const surfaces = new Surfaces(this.classes.DataTexture, {}, true);
    const drawTo = (drawn: Target) => {
      this.render(renderer, drawn, drawn !== target);
      host.raw(() => drawn.resolve());
      return drawn.colour;
    };
    const targets: SceneTargets = {
      renderer,
      size: [width, height],
      render: () => {
        drawTo(target);
        this.objects.scene.traverseVisible(checkMaterials);
        return target.colour;
      },
      renderSurfaces: (drawing, packing) =>
        packing.map((part, k) => {
          others[k] ??= made(false);
          surfaces.draw(drawing, [part], others[k], () => drawTo(others[k]));
          return others[k].colour;
        }),
      shadowDepths: ({ texture }) => ({
        map: { ...target.colour, handle: renderer.properties.get(texture).__webglTexture },
        weights: PACKED_DEPTH,
      }),
      depth: () => target.depth,
    };
    const leave = this.lease();
    return {
      draw: (tick) => {
        const { scene, camera } = this.objects;
        scene.ipymodel?.trigger("beforeRender", scene, renderer, camera);
        const drawn = drawScene({ scene, camera, selection: [], size: this.size }, targets, tick);
        // An animation steps on this event and asks for a frame, so this one must be over by then.
        queueMicrotask(() => scene.ipymodel?.trigger("afterRender", scene, renderer, camera));
        return {
          ...drawn,
          encoded: true, // r97 converts nothing, so what it draws is what the screen shows
          premultiplied: true,
          opaque: !this.theirs.get("_alpha"),
        };
      },
      reset: () => surfaces.reset(),
      dispose: () => {
        for (const each of [target, surfaces, ...others]) each.dispose();
        leave();
      },
    };
  }

  private listenTo(models: Untyped[]): void {
    for (const model of this.heard) model.off(CHANGES, this.changed);
    this.heard = this.signal.aborted ? [] : models;
    for (const model of this.heard) model.on(CHANGES, this.changed);
  }

  private get objects(): { scene: Untyped; camera: Untyped } {
    return { scene: this.theirs.get("scene").obj, camera: this.theirs.get("camera").obj };
  }

  private render(renderer: Untyped, to: Target, isSurface: boolean) {
    const { scene, camera } = this.objects;
    // A view of theirs knows how to put the widget's settings on a renderer.
    const view = Object.assign(Object.create(this.classes.View.prototype), { renderer });
    view.model = this.theirs;
    view.updateProperties(true);
    if (isSurface) renderer.setClearColor(0, 0);
    renderer.shadowMap.autoUpdate = !isSurface;
    shareUpdates(scene.overrideMaterial);
    scene.traverse(({ material }: Untyped) => [material].flat().forEach(shareUpdates));
    isOurRenderer = true;
    try {
      renderer.render(scene, camera, to, true);
    } finally {
      isOurRenderer = false;
      renderer.setRenderTarget(null);
    }
  }

  override attach(surface: HTMLElement, signal: AbortSignal): HTMLElement[] {
    const joined = new Set<Untyped>();
    const join = () => {
      for (const control of this.controls) {
        joined.add(control);
        const home = control.domElement;
        control.enabled = true;
        control.connectEvents(surface);
        control.addEventListener("change", this.changed);
        // pythreejs disconnects from `domElement` when it freezes a view, so that stays its own.
        if (home !== document) control.domElement = home;
      }
    };
    surface.addEventListener("pointerenter", join, { signal });
    signal.addEventListener("abort", () => {
      for (const control of joined) {
        const home = control.domElement;
        control.domElement = surface;
        control.dispose();
        control.domElement = home === surface ? document : home;
      }
    });
    this.signal.addEventListener("abort", () => {
      for (const control of joined) control.removeEventListener("change", this.changed);
    });
    return [];
  }

  protected override release(): void {
    // Any other renderer that draws them makes its own again.
    this.theirs?.get("scene")?.obj?.traverse(({ geometry, material, shadow }: Untyped) => {
      const materials = [material ?? []].flat();
      const textures = materials.flatMap(Object.values).filter((part) => part?.isTexture);
      for (const each of [geometry, shadow?.map, ...materials, ...textures]) each?.dispose();
    });
  }

  /** Those that move a camera; a Picker belongs to pythreejs's own views. */
  private get controls(): Untyped[] {
    const models: (Model & { obj: Untyped })[] = this.theirs?.get("controls") ?? [];
    return models.map((model) => model.obj).filter((control) => control?.object);
  }
}

function checkMaterials(object: Untyped): void {
  for (const material of [object.material].flat()) {
    const report = material?.program?.diagnostics;
    if (report && !report.runnable) {
      const log = report.vertexShader.log + report.fragmentShader.log || report.programLog;
      throw new Error(`a material does not compile: ${log}`);
    }
  }
}

/** Stands in for r97's render target, which has neither antialiasing nor float depth. */
class Target {
  readonly texture = { isTexture: true, encoding: LINEAR_ENCODING, generateMipmaps: false };
  readonly viewport;
  readonly scissor;
  readonly scissorTest = false;
  readonly colour;
  readonly depth;
  private readonly drawn: WebGLFramebuffer;
  private readonly resolved: WebGLFramebuffer;
  private readonly buffers: WebGLRenderbuffer[];

  constructor(
    private readonly host: Host<Untyped>,
    readonly width: number,
    readonly height: number,
    antialias: boolean,
  ) {
    const { gl, renderer } = host;
    this.viewport = this.scissor = { x: 0, y: 0, z: width, w: height };
    this.colour = createTexture(gl, pixels(width, height, host.colour.code));
    this.depth = { ...this.colour, handle: gl.createTexture() };
    gl.bindTexture(gl.TEXTURE_2D, this.depth.handle);
    gl.texStorage2D(gl.TEXTURE_2D, 1, gl.DEPTH_COMPONENT32F, width, height);
    [this.drawn, this.resolved] = [gl.createFramebuffer(), gl.createFramebuffer()];
    const parts = [
      [gl.COLOR_ATTACHMENT0, host.colour.format, this.colour],
      [gl.DEPTH_ATTACHMENT, gl.DEPTH_COMPONENT32F, this.depth],
    ] as const;
    this.buffers = parts.map(([point, format, texture]) => {
      const buffer = gl.createRenderbuffer();
      const samples = antialias ? host.colour.samples : 0;
      gl.bindRenderbuffer(gl.RENDERBUFFER, buffer);
      gl.renderbufferStorageMultisample(gl.RENDERBUFFER, samples, format, width, height);
      gl.bindFramebuffer(gl.FRAMEBUFFER, this.drawn);
      gl.framebufferRenderbuffer(gl.FRAMEBUFFER, point, gl.RENDERBUFFER, buffer);
      gl.bindFramebuffer(gl.FRAMEBUFFER, this.resolved);
      gl.framebufferTexture2D(gl.FRAMEBUFFER, point, gl.TEXTURE_2D, texture.handle, 0);
      return buffer;
    });
    renderer.properties.get(this).__webglFramebuffer = this.drawn;
  }

  resolve(): void {
    const { gl } = this.host;
    const whole = [0, 0, this.width, this.height] as const;
    gl.bindFramebuffer(gl.READ_FRAMEBUFFER, this.drawn);
    gl.bindFramebuffer(gl.DRAW_FRAMEBUFFER, this.resolved);
    gl.blitFramebuffer(...whole, ...whole, gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT, gl.NEAREST);
  }

  dispose(): void {
    const { gl } = this.host;
    for (const framebuffer of [this.drawn, this.resolved]) gl.deleteFramebuffer(framebuffer);
    for (const buffer of this.buffers) gl.deleteRenderbuffer(buffer);
    for (const { handle } of [this.colour, this.depth]) gl.deleteTexture(handle);
  }
}
