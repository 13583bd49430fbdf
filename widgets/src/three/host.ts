/** The WebGL2 contexts. Browsers allow few, so all widgets share one for each three.js. */
import { WebGLRenderer } from "three";
import { preserving } from "../runner";

export interface Host<Renderer = unknown> {
  gl: WebGL2RenderingContext;
  renderer: Renderer;
  /** Does raw GL work without leaving the renderer's idea of the state wrong. */
  raw<T>(work: () => T): T;
  samples: number; // for antialiasing a float target; 0 if the driver cannot
}

/** Fires "lost" when any of the contexts is. */
export const contexts = new EventTarget();

function open<R>(make: (options: object) => R, raw: (renderer: R) => Host["raw"]): Host<R> {
  const canvas = document.createElement("canvas");
  const gl = canvas.getContext("webgl2", { antialias: false, depth: false });
  if (!gl?.getExtension("EXT_color_buffer_float")) {
    throw new Error("this browser has no WebGL2 that can draw to float textures");
  }
  gl.getExtension("EXT_float_blend");
  canvas.addEventListener("webglcontextlost", (event) => {
    event.stopImmediatePropagation(); // or three.js would have it restored, next to its replacement
    contexts.dispatchEvent(new Event("lost"));
  });
  const counts = gl.getInternalformatParameter(gl.RENDERBUFFER, gl.RGBA32F, gl.SAMPLES) ?? [];
  const renderer = make({ canvas, context: gl, alpha: true });
  return { gl, renderer, raw: raw(renderer), samples: Math.min(4, Math.max(0, ...counts)) };
}

let current: Host<WebGLRenderer> | undefined;
let legacy: Host | undefined;

/** The context of the bundled three.js. A lost one is replaced, since it may never come back. */
export function currentHost(): Host<WebGLRenderer> {
  if (current && !current.gl.isContextLost()) return current;
  current = open(
    (options) => new WebGLRenderer(options),
    (renderer) => (work) => {
      try {
        return work();
      } finally {
        renderer.resetState();
      }
    },
  );
  return current;
}

/** The context of pythreejs's three.js. It is outside that library's pool, which freezes views. */
export function legacyHost<R extends { context: WebGL2RenderingContext }>(
  Renderer: new (options: object) => R,
): Host<R> {
  if (!legacy || legacy.gl.isContextLost()) {
    legacy = open(
      (options) => new Renderer(options),
      (renderer) => (work) => preserving(renderer.context, work),
    );
  }
  return legacy as Host<R>;
}
