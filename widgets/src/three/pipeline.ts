/** The GL side of one widget at one size: the source's frame, the effect's passes, the screen. */
import DISTANCE from "../../../glab/effects/distance.glsl";
import {
  createTexture,
  drawable,
  formatOf,
  Plan,
  type Program,
  pixels,
  Runner,
  type Texture,
} from "../runner";
import type { Host } from "./host";
import type { Parameter } from "./inputs";
import { captured, LINEAR, presented } from "./shaders";
import type { Feed, FrameSource, Shot } from "./source";

/** Where a host gets an input. `glab/effects/inputs.py` has the table. */
type Origin = "colour" | "depth" | "result" | "clock";

/** A compiled effect, from `glab/effects/description.py`. */
export interface Effect {
  name: string;
  width: number;
  height: number;
  program: Program;
  inputs: { name: string; origin: Origin; channels: number }[]; // images first, in slot order
  constants: (DataView | null)[];
  scalars: string[];
  parameters: Parameter[];
  passes: { label: string; hint: string; heading: string; shape: number[]; lanes: number }[];
}

/** A program that unpacks what one pass wrote into pixels. */
export interface Viewer {
  slot: number;
  program: Program;
}

export type Part = Origin | "output";

/** Whether an effect's frames differ when its source's do not. */
export const changesByItself = ({ inputs }: Effect): boolean =>
  inputs.some(({ origin }) => origin === "clock" || origin === "result");

const passesOf = (program?: Program) => (program ? [...program.setup, ...program.passes] : []);

export class Pipeline {
  drawn = false; // whether there is a frame to look at
  private readonly runner: Runner;
  private readonly feed: Feed;
  private readonly own = new Map<string, Texture>();
  private readonly parts: Partial<Record<Part, Texture>> = {};
  private shot?: Shot;
  private effect?: Effect;
  private viewer?: Viewer;
  private plan?: Plan;
  private unpacking?: Plan;

  constructor(
    readonly host: Host,
    source: FrameSource,
    readonly width: number,
    readonly height: number,
  ) {
    const limit = host.gl.getParameter(host.gl.MAX_TEXTURE_SIZE);
    if (limit && Math.max(width, height) > limit) {
      throw new Error(`a ${width}x${height} frame is past this browser's limit of ${limit} a side`);
    }
    this.feed = source.feed(host, width, height);
    this.runner = new Runner(host.gl);
  }

  /** Switches to this effect, and to showing one of its passes if there is a viewer. */
  load(effect?: Effect, viewer?: Viewer): void {
    if (effect === this.effect && viewer === this.viewer) return;
    this.drawn = false;
    this.work(() => {
      const wanted = [effect, viewer].flatMap((each) => passesOf(each?.program));
      for (const plan of [this.plan, this.unpacking]) {
        plan?.dispose();
        for (const { glsl } of passesOf(plan?.program)) {
          if (!wanted.some((pass) => pass.glsl === glsl)) this.runner.forget(glsl);
        }
      }
      this.effect = this.viewer = this.plan = this.unpacking = undefined;
      if (!effect) return;
      const { program, inputs, constants } = effect;
      const plan = new Plan(this.runner, program, {}, viewer ? [viewer.slot] : []);
      this.plan = plan;
      constants.forEach((texels, i) => {
        const slot = inputs.filter(({ channels }) => channels).length + i;
        const format = formatOf(program.slots[slot], {});
        if (texels && format) plan.held[slot] = plan.own(format, texels);
      });
      inputs.forEach(({ origin }, slot) => {
        if (origin === "result") plan.held[slot] = plan.own(pixels(this.width, this.height));
      });
      this.unpacking = viewer && new Plan(this.runner, viewer.program);
      [this.effect, this.viewer] = [effect, viewer];
    });
  }

  /** Makes one frame. Nothing is read back. */
  draw(time: number, values: Record<string, number | boolean> = {}): void {
    const shot = this.feed.draw(time);
    const { parts, plan, effect, viewer, unpacking } = this;
    this.shot = shot;
    this.work(() => {
      parts.colour = parts.output = this.linear(shot);
      if (!plan || !effect) return;
      const { held } = plan;
      const [output] = effect.program.outputs;
      const numbers = { ...values };
      effect.inputs.forEach(({ name, origin, channels }, slot) => {
        if (origin === "colour") held[slot] = parts.colour as Texture;
        if (origin === "depth") held[slot] = this.distance();
        if (origin === "result") [held[slot], held[output]] = [held[output], held[slot]];
        if (origin === "clock") numbers[name] = time;
        if (channels) parts[origin] = held[slot] as Texture;
      });
      plan.run(effect.scalars.map((name) => Number(numbers[name])));
      parts.output = held[output] as Texture;
      if (viewer && unpacking) {
        unpacking.held[0] = held[viewer.slot];
        unpacking.run([]);
      }
    });
    this.drawn = true;
  }

  /** Copies the last frame to `screens`, with the part left of `wipe` as the source made it. */
  present(wipe: number, screens: Iterable<CanvasRenderingContext2D>): void {
    const { width, height } = this;
    const canvas = this.host.gl.canvas;
    if (canvas.width < width) canvas.width = width;
    if (canvas.height < height) canvas.height = height;
    const images = { before: this.parts.colour as Texture, after: this.shown };
    const uniforms = { ...this.look(), ...images, split: wipe * width };
    this.work(() => this.runner.present(presented(this.shot as Shot), uniforms, width, height));
    for (const screen of screens) {
      if (screen.canvas.width !== width || screen.canvas.height !== height) {
        Object.assign(screen.canvas, { width, height });
      }
      screen.globalCompositeOperation = "copy";
      screen.drawImage(canvas, 0, canvas.height - height, width, height, 0, 0, width, height);
    }
  }

  /** The pixel under a point given in fractions from the top left, before and after the effect. */
  probe(u: number, v: number): { row: number; column: number; values: number[] }[] {
    return this.work(() =>
      [this.parts.colour as Texture, this.shown].map((texture) => {
        const within = (t: number, n: number) => Math.max(0, Math.min(Math.floor(t * n), n - 1));
        const [column, row] = [within(u, texture.width), within(v, texture.height)];
        const values = this.runner.read(texture, 0, [column, texture.height - 1 - row, 1, 1]);
        return { row, column, values: [...values] };
      }),
    );
  }

  /** RGBA floats of the last frame, bottom row first: as stored, or for the user's eyes. */
  read(part: Part, form: "stored" | "linear" | "seen"): Float32Array {
    return this.work(() => {
      let colour = part === "depth" ? this.distance() : (this.parts[part] as Texture);
      if (form !== "stored") {
        const uniforms = { ...this.look(), colour, linear: Number(form === "linear") };
        colour = this.texture("captured");
        this.runner.draw(captured(this.shot as Shot), uniforms, colour);
      }
      return this.runner.read(colour) as Float32Array;
    });
  }

  dispose(): void {
    this.feed.dispose();
    this.plan?.dispose();
    this.unpacking?.dispose();
    for (const { handle } of this.own.values()) this.host.gl.deleteTexture(handle);
    this.runner.dispose();
  }

  private get shown(): Texture {
    const { unpacking } = this;
    return (unpacking?.held[unpacking.program.outputs[0]] ?? this.parts.output) as Texture;
  }

  private work<T>(work: () => T): T {
    return this.host.raw(() => this.runner.session(work));
  }

  private look(): Record<string, number> {
    const { alpha, look } = this.shot as Shot;
    return {
      premultiplied: Number(alpha === "premultiplied"),
      toneMappingExposure: look?.toneMappingExposure ?? 1,
    };
  }

  private linear({ colour, encoded, alpha }: Shot): Texture {
    const { width, height } = this;
    const { gl } = this.host;
    const filtered = passesOf(this.effect?.program).some(({ filters }) => filters.length);
    const code = filtered && !gl.getExtension("OES_texture_float_linear") ? "f2" : "f4";
    const usable = drawable(gl, { ...colour, code }).code;
    const readable = colour.code !== "f4" || usable === "f4";
    if (readable && !encoded && colour.width === width && colour.height === height) return colour;
    const flags = { encoded: Number(encoded), opaque: Number(alpha === "opaque") };
    const target = this.texture(`linear ${code}`, code);
    this.runner.draw(LINEAR, { ...this.look(), ...flags, colour, width, height }, target);
    return target;
  }

  private distance(): Texture {
    const depth = this.shot?.depth;
    if (!depth) throw new Error("only a 3D scene has depth");
    const { near, far, isPerspectiveCamera } = depth.camera;
    const { width, height } = this;
    const projection = Number(!!isPerspectiveCamera);
    const uniforms = { map: depth.buffer, width, height, near, far, projection, reversed: 0 };
    const target = this.texture("distance");
    this.runner.draw(DISTANCE, uniforms, target);
    return target;
  }

  private texture(name: string, code: "f4" | "f2" = "f4"): Texture {
    const { gl } = this.host;
    const texture =
      this.own.get(name) ?? createTexture(gl, drawable(gl, pixels(this.width, this.height, code)));
    this.own.set(name, texture);
    return texture;
  }
}
