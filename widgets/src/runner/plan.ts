/** A program at one set of sizes: its textures are made once, and it can be drawn many times. */
import { type Env, evaluate } from "../expr";
import { formatOf, type Program } from "./program";
import type { Runner, Uniforms } from "./runner";
import { createTexture, drawable, type Format, type Texture } from "./textures";

export class Plan {
  /** The texture in each slot. The caller fills the inputs' slots before `run`. */
  readonly held: (Texture | null)[];
  private readonly owned: Texture[] = [];
  private readonly uniforms: Uniforms[];

  /** Slots with one number in `textures` share a texture, but those that are `kept` do not. */
  constructor(
    private readonly runner: Runner,
    readonly program: Program,
    sizes: Env = {},
    textures: number[] = [],
    kept: number[] = [],
  ) {
    const { passes, slots } = program;
    this.held = slots.map(() => null);
    this.uniforms = passes.map((pass) =>
      Object.fromEntries(Object.entries(pass.sizes).map(([k, n]) => [k, evaluate(n, sizes)])),
    );
    const shared: Texture[] = [];
    try {
      for (const pass of passes) {
        runner.compile(pass.glsl);
        const format = formatOf(slots[pass.writes], sizes);
        if (format && !kept.includes(pass.writes)) {
          const owner = textures[pass.writes] ?? pass.writes;
          shared[owner] ??= this.own(format);
          this.held[pass.writes] = shared[owner];
        } else {
          // WebGL refuses a draw if an integer sampler has no texture, so an empty slot gets a texel.
          this.held[pass.writes] = this.own(format ?? placeholder(program, pass.writes));
        }
      }
    } catch (error) {
      this.dispose();
      throw error;
    }
  }

  run(scalars: readonly number[]): void {
    this.program.passes.forEach((pass, i) => {
      const uniforms = this.uniforms[i];
      for (const name in pass.scalars) uniforms[name] = scalars[pass.scalars[name]];
      for (const name in pass.reads) {
        const slot = pass.reads[name];
        this.held[slot] ??= this.own(placeholder(this.program, slot));
        uniforms[name] = this.held[slot];
      }
      const target = this.held[pass.writes] as Texture;
      this.runner.draw(pass.glsl, uniforms, target, pass.targets, pass.side);
    });
  }

  /** A texture that is deleted with the plan. */
  own(format: Format, texels?: ArrayBufferView): Texture {
    const { gl } = this.runner;
    const texture = createTexture(gl, texels ? format : drawable(gl, format), texels);
    this.owned.push(texture);
    return texture;
  }

  dispose(): void {
    for (const { handle } of this.owned.splice(0)) this.runner.gl.deleteTexture(handle);
  }
}

function placeholder({ slots, passes }: Program, slot: number): Format {
  const { lanes, format, layered } = slots[slot];
  const layers = passes.find((pass) => pass.writes === slot)?.targets ?? 1;
  return { width: 1, height: 1, layers, lanes, code: format, layered };
}
