/** Draws full-screen passes with raw WebGL2, so it can work inside anybody's context. */
import { checkContext, floatTargets, readTexels, type Texture, targetOf } from "./textures";

type GL = WebGL2RenderingContext;

const MAX_SHADERS = 256; // kept compiled; the largest built-in effects need a few dozen
const SAMPLERS = ["", "i", "u"].flatMap((kind) => [`${kind}sampler2D`, `${kind}sampler2DArray`]);
const PRECISIONS = ["float", "int", ...SAMPLERS].map((type) => `precision highp ${type};`);
const QUIRKS = navigator.userAgent.includes("Firefox") ? "#define NO_INVARIANT\n" : "";
const HEADER = `#version 300 es\n${QUIRKS}${PRECISIONS.join(" ")}\n#line 1\n`;
// One triangle that covers the target.
const VERTEX = `void main() {
    gl_Position = vec4(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0, 0.0, 1.0);
}`;
export const SWITCHES = [
  "BLEND",
  "CULL_FACE",
  "DEPTH_TEST",
  "DITHER",
  "RASTERIZER_DISCARD",
  "SAMPLE_ALPHA_TO_COVERAGE",
  "SCISSOR_TEST",
  "STENCIL_TEST",
] as const;
export const PIXEL_STORE = {
  PACK_ALIGNMENT: 1,
  UNPACK_ALIGNMENT: 1,
  UNPACK_FLIP_Y_WEBGL: 0,
  UNPACK_PREMULTIPLY_ALPHA_WEBGL: 0,
} as const;
export const UNITS = 16; // the texture units that every WebGL2 has

/** A value for each uniform, by name. */
export type Uniforms = Record<string, number | (Texture & { linear?: boolean })>;

interface Shader {
  program: WebGLProgram;
  uniforms: { name: string; type: GLenum; location: WebGLUniformLocation | null }[];
}

export class Runner {
  private readonly shaders = new Map<string, Shader>(); // least recently used first
  private readonly framebuffer: WebGLFramebuffer;
  private readonly vertices: WebGLVertexArrayObject;
  // Nearest and linear. With its own sampler, a host's texture is complete whatever its filter.
  private readonly samplers: WebGLSampler[];
  private attached = 0;
  private units = 0;

  constructor(readonly gl: GL) {
    floatTargets(gl);
    this.framebuffer = gl.createFramebuffer();
    this.vertices = gl.createVertexArray();
    this.samplers = [gl.NEAREST, gl.LINEAR].map((filter) => {
      const sampler = gl.createSampler();
      for (const name of [gl.TEXTURE_MIN_FILTER, gl.TEXTURE_MAG_FILTER]) {
        gl.samplerParameteri(sampler, name, filter);
      }
      for (const name of [gl.TEXTURE_WRAP_S, gl.TEXTURE_WRAP_T]) {
        gl.samplerParameteri(sampler, name, gl.CLAMP_TO_EDGE);
      }
      return sampler;
    });
  }

  /** Does `work` in a known GL state. Putting the host's state back is the caller's job. */
  session<T>(work: () => T): T {
    const { gl } = this;
    checkContext(gl);
    for (const name of SWITCHES) gl.disable(gl[name]);
    for (const [name, value] of Object.entries(PIXEL_STORE)) {
      gl.pixelStorei(gl[name as keyof typeof PIXEL_STORE], value);
    }
    gl.colorMask(true, true, true, true);
    gl.activeTexture(gl.TEXTURE0);
    gl.bindVertexArray(this.vertices);
    try {
      return work();
    } finally {
      for (; this.units > 0; this.units--) gl.bindSampler(this.units - 1, null);
      if (this.attached) this.attach(null, 0, 0); // an attached texture outlives its deletion
      gl.bindVertexArray(null);
    }
  }

  /**
   * Draws a fragment shader over every texel of `target`, `targets` layers at a time. One draw
   * covers at most `side` texels squared, since Windows resets a GPU whose draw takes two seconds.
   */
  draw(glsl: string, uniforms: Uniforms, target: Texture, targets = 1, side = Infinity): void {
    const { gl } = this;
    const layer = this.use(glsl, uniforms);
    const split = target.width * target.height > side ** 2;
    const [across, up] = split ? [side, side] : [target.width, target.height];
    for (let first = 0; first < target.layers; first += targets) {
      this.attach(target, first, targets);
      if (layer && target.layered) gl.uniform1i(layer, first);
      for (let y = 0; y < target.height; y += up) {
        for (let x = 0; x < target.width; x += across) {
          gl.viewport(x, y, across, up); // which does not move gl_FragCoord
          gl.drawArrays(gl.TRIANGLES, 0, 3);
          if (split) gl.flush();
        }
      }
    }
  }

  /** Draws a fragment shader on the bottom left of the context's canvas. */
  present(glsl: string, uniforms: Uniforms, width: number, height: number): void {
    const { gl } = this;
    this.use(glsl, uniforms);
    gl.bindFramebuffer(gl.FRAMEBUFFER, null);
    gl.viewport(0, 0, width, height);
    gl.drawArrays(gl.TRIANGLES, 0, 3);
  }

  /** Four lanes for each texel of a layer, or of the rectangle [x, y, width, height] of it. */
  read(texture: Texture, layer = 0, rectangle = [0, 0, texture.width, texture.height]) {
    this.attach(texture, layer, 1);
    return readTexels(this.gl, texture.code, rectangle);
  }

  compile(glsl: string): Shader {
    const shader = this.shaders.get(glsl) ?? this.link(glsl);
    this.shaders.delete(glsl);
    this.shaders.set(glsl, shader);
    if (this.shaders.size > MAX_SHADERS) this.forget(this.shaders.keys().next().value as string);
    return shader;
  }

  forget(glsl: string): void {
    this.gl.deleteProgram(this.shaders.get(glsl)?.program ?? null);
    this.shaders.delete(glsl);
  }

  dispose(): void {
    for (const glsl of [...this.shaders.keys()]) this.forget(glsl);
    this.gl.deleteFramebuffer(this.framebuffer);
    this.gl.deleteVertexArray(this.vertices);
    for (const sampler of this.samplers) this.gl.deleteSampler(sampler);
  }

  /** Sets the uniforms that the driver kept, and returns the location of `layer`. */
  private use(glsl: string, values: Uniforms): WebGLUniformLocation | null {
    const { gl } = this;
    const { program, uniforms } = this.compile(glsl);
    let layer = null;
    let unit = 0;
    gl.useProgram(program);
    for (const { name, type, location } of uniforms) {
      const value = Object.hasOwn(values, name) ? values[name] : undefined;
      if (value === undefined) {
        if (name === "layer") layer = location;
      } else if (typeof value === "number") {
        if (type === gl.FLOAT) gl.uniform1f(location, value);
        else gl.uniform1i(location, value);
      } else {
        gl.activeTexture(gl.TEXTURE0 + unit);
        gl.bindTexture(targetOf(gl, value), value.handle);
        gl.bindSampler(unit, this.samplers[value.linear ? 1 : 0]);
        this.units = Math.max(this.units, unit + 1);
        gl.uniform1i(location, unit++);
      }
    }
    return layer;
  }

  private attach(target: Texture | null, layer: number, count: number): void {
    const { gl } = this;
    gl.bindFramebuffer(gl.FRAMEBUFFER, this.framebuffer);
    for (let k = 0; k < Math.max(count, this.attached); k++) {
      const point = gl.COLOR_ATTACHMENT0 + k;
      const handle = target && k < count ? target.handle : null;
      if (target?.layered) gl.framebufferTextureLayer(gl.FRAMEBUFFER, point, handle, 0, layer + k);
      else gl.framebufferTexture2D(gl.FRAMEBUFFER, point, gl.TEXTURE_2D, handle, 0);
    }
    if (count !== this.attached) {
      gl.drawBuffers(Array.from({ length: count }, (_, k) => gl.COLOR_ATTACHMENT0 + k));
    }
    this.attached = count;
  }

  private link(glsl: string): Shader {
    const { gl } = this;
    const program = gl.createProgram();
    const stages = [VERTEX, glsl].map((source, i) => {
      const stage = gl.createShader(i ? gl.FRAGMENT_SHADER : gl.VERTEX_SHADER);
      if (!stage) throw new Error("the WebGL context was lost while a shader was being compiled");
      gl.shaderSource(stage, HEADER + source);
      gl.compileShader(stage);
      gl.attachShader(program, stage);
      return stage;
    });
    gl.linkProgram(program);
    const linked = gl.getProgramParameter(program, gl.LINK_STATUS);
    const log = linked ? "" : gl.getShaderInfoLog(stages[1]) || gl.getProgramInfoLog(program);
    for (const stage of stages) gl.deleteShader(stage);
    if (!linked) {
      gl.deleteProgram(program);
      checkContext(gl);
      throw new Error(`the browser refused a shader\n${withLines(log ?? "", glsl)}`);
    }
    const length = gl.getProgramParameter(program, gl.ACTIVE_UNIFORMS);
    const uniforms = Array.from({ length }, (_, i) => {
      const { name, type } = gl.getActiveUniform(program, i) as WebGLActiveInfo;
      return { name, type, location: gl.getUniformLocation(program, name) };
    });
    return { program, uniforms };
  }
}

/** The driver's complaints, each followed by the line that it is about. */
function withLines(log: string, glsl: string): string {
  const lines = glsl.split("\n");
  return log
    .replaceAll("\0", "")
    .replace(/^ERROR: 0:(\d+): (.*)$/gm, (_, n, text) => `${text}\n    ${lines[n - 1]?.trim()}`);
}
