/** The GL side of one widget at one size: the source's frame, the effect's passes, the screen. */
import DISTANCE from "../../../glab/effects/distance.glsl";
import { jitterOf } from "../../../glab/effects/jitter.js";
import {
  createTexture,
  drawable,
  type Format,
  formatOf,
  Plan,
  type Program,
  pixels,
  Runner,
  type Texture,
} from "../runner";
import type { Host } from "./host";
import type { Control, Values } from "./inputs";
import { captured, LINEAR, presented } from "./shaders";
import type { Feed, FrameSource, Shot, Space, Surface, Tick } from "./source";

/** Where a host gets an input. `glab/effects/inputs.py` has the table. */
type ImageOrigin = "colour" | "picture" | "result" | "depth" | Surface;
type NumberOrigin = "camera" | "jitter" | "pointer" | "clock" | "step" | "count" | "fresh";
type Origin = ImageOrigin | NumberOrigin;

/** A compiled effect, from `glab/effects/description.py`. */
export interface Effect {
  name: string;
  width: number;
  height: number;
  program: Program;
  inputs: { name: string; origin: Origin; channels: number }[];
  constants: (DataView | null)[];
  scalars: string[]; // "tint.0" is the first number of `tint`
  swaps: [number, number][]; // an input slot, and the output that fills it for the next frame
  parameters: Control[];
  passes: { label: string; hint: string; heading: string; shape: number[]; lanes: number }[];
}

/** An effect, and all that the notebook has set for it. */
export interface Recipe {
  effect: Effect;
  values: Values;
  pictures: Record<string, FrameSource>;
  selection: string[] | null;
}

/** A program that unpacks what one pass wrote into pixels. */
export interface Viewer {
  slot: number;
  program: Program;
}

/** What can be read back: the result, the source's depth, or what a slot holds. */
export type Part = "output" | "depth" | number;

export const asksFor = ({ inputs }: Effect, ...origins: Origin[]): boolean =>
  inputs.some(({ origin }) => origins.includes(origin));

const passesOf = (program?: Program) => (program ? [...program.setup, ...program.passes] : []);

function numberAt(values: Values, key: string): number {
  const [name, k] = key.split(".");
  return Number(k === undefined ? values[name] : (values[name] as number[])?.[Number(k)]);
}

export class Pipeline {
  drawn = false; // whether there is a frame to look at
  effect?: Effect;
  shot?: Shot;
  output?: Texture;
  numbers: Values = {}; // what the last frame was given, by name
  private readonly runner: Runner;
  private readonly feed: Feed;
  private readonly own = new Map<string, Texture>();
  private readonly pictures = new Map<FrameSource, Pipeline>();
  private carried: Texture[][] = []; // a pair for each of the effect's swaps
  private last?: { time: number; pointer: number[]; count: number; dt: number; motion: number[] };
  private colour?: Texture;
  private viewer?: Viewer;
  private plan?: Plan;
  private unpacking?: Plan;

  /** `compiled` has the effects that are for this size and not their own, by widget. */
  constructor(
    readonly host: Host,
    source: FrameSource,
    readonly width: number,
    readonly height: number,
    compiled: object = {},
    private readonly recipe?: () => Recipe,
  ) {
    const limit = host.gl.getParameter(host.gl.MAX_TEXTURE_SIZE);
    if (limit && Math.max(width, height) > limit) {
      throw new Error(`a ${width}x${height} frame is past this browser's limit of ${limit} a side`);
    }
    this.feed = source.feed(host, width, height, compiled);
    this.runner = new Runner(host.gl);
  }

  /** Catches up with the recipe's effect, and shows one of its passes if there is a viewer. */
  load(viewer?: Viewer): void {
    const effect = this.recipe?.().effect;
    if (effect === this.effect && viewer === this.viewer) return;
    if (effect !== this.effect) this.reset();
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
      const { program, constants, swaps } = effect;
      const plan = new Plan(this.runner, program, {}, viewer ? [viewer.slot] : [], swaps.flat());
      this.plan = plan;
      constants.forEach((texels, i) => {
        const slot = program.inputs - constants.length + i;
        const format = formatOf(program.slots[slot], {});
        if (texels && format) plan.held[slot] = plan.own(format, texels);
      });
      this.unpacking = viewer && new Plan(this.runner, viewer.program);
      [this.effect, this.viewer] = [effect, viewer];
    });
  }

  /** Makes the next frame a first one. */
  reset(): void {
    for (const { handle } of this.carried.splice(0).flat()) this.host.gl.deleteTexture(handle);
    for (const each of [this.feed, ...this.pictures.values()]) each.reset?.();
    this.last = undefined;
    this.drawn = false;
  }

  /** Makes one frame. Nothing is read back. */
  draw(tick: Tick): void {
    const { plan, effect, viewer, unpacking } = this;
    const recipe = this.recipe?.();
    const { count, dt, motion } = this.advance(tick);
    const jitter =
      tick.jitter ?? (effect && asksFor(effect, "jitter") ? jitterOf(count) : undefined);
    const shot = this.feed.draw({ ...tick, jitter });
    this.shot = shot;
    this.colour = this.output = this.work(() => this.linear(shot));
    if (plan && effect && recipe) {
      const [down, across, pressed] = tick.pointer;
      const numbers: Record<NumberOrigin, Values[string]> = {
        camera: shot.space?.numbers ?? [],
        jitter: shot.space?.jitter ?? [],
        pointer: [down, across, ...motion, pressed],
        clock: tick.time,
        step: dt,
        count,
        fresh: count === 0,
      };
      this.numbers = { ...recipe.values };
      for (const { name, origin, channels } of effect.inputs) {
        if (!channels) this.numbers[name] = numbers[origin as NumberOrigin];
      }
      this.gather(plan, recipe, tick);
      this.work(() => {
        this.carry(plan, effect);
        plan.run(effect.scalars.map((key) => numberAt(this.numbers, key)));
        this.output = plan.held[effect.program.outputs.at(-1) as number] as Texture;
        if (viewer && unpacking) {
          unpacking.held[0] = plan.held[viewer.slot];
          unpacking.run([]);
        }
      });
    }
    this.drawn = true;
  }

  /** Copies the last frame to `screens`, with the part left of `wipe` as the source made it. */
  present(wipe: number, screens: Iterable<CanvasRenderingContext2D>): void {
    const { width, height } = this;
    const canvas = this.host.gl.canvas;
    if (canvas.width < width) canvas.width = width;
    if (canvas.height < height) canvas.height = height;
    const images = { before: this.colour as Texture, after: this.shown };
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
      [this.colour as Texture, this.shown].map((texture) => {
        const within = (t: number, n: number) => Math.max(0, Math.min(Math.floor(t * n), n - 1));
        const [column, row] = [within(u, texture.width), within(v, texture.height)];
        const values = this.runner.read(texture, 0, [column, texture.height - 1 - row, 1, 1]);
        return { row, column, values: [...values] };
      }),
    );
  }

  /** Four lanes a texel of the last frame, bottom row first: as stored, or for the user's eyes. */
  read(part: Part, form: "stored" | "linear" | "seen") {
    return this.work(() => {
      let colour = part === "depth" ? this.distance() : (this.output as Texture);
      if (typeof part === "number") colour = this.plan?.held[part] as Texture;
      if (form !== "stored") {
        const uniforms = { ...this.look(), colour, linear: Number(form === "linear") };
        colour = this.texture("captured");
        this.runner.draw(captured(this.shot as Shot), uniforms, colour);
      }
      return this.runner.read(colour);
    });
  }

  dispose(): void {
    this.reset();
    for (const each of [this.feed, ...this.pictures.values()]) each.dispose();
    this.plan?.dispose();
    this.unpacking?.dispose();
    for (const { handle } of this.own.values()) this.host.gl.deleteTexture(handle);
    this.runner.dispose();
  }

  private get shown(): Texture {
    const { unpacking } = this;
    return (unpacking?.held[unpacking.program.outputs[0]] ?? this.output) as Texture;
  }

  private get space(): Space {
    if (!this.shot?.space) throw new Error("only a 3D scene has depth");
    return this.shot.space;
  }

  /** A frame that is no step is the last one over again, from the same state. */
  private advance({ time, step, pointer }: Tick) {
    const { last } = this;
    if (last && !step) return last;
    for (const pair of this.carried) pair.reverse();
    const motion = [0, 1].map((k) => pointer[k] - (last?.pointer ?? pointer)[k]);
    const dt = Math.max(time - (last?.time ?? time), 0);
    this.last = { time, pointer, motion, dt, count: last ? last.count + 1 : 0 };
    return this.last;
  }

  /** Fills the slots of the images that the effect asks for. */
  private gather({ held }: Plan, { effect, pictures, selection }: Recipe, tick: Tick): void {
    for (const [source, pipeline] of this.pictures) {
      if (Object.values(pictures).includes(source)) continue;
      pipeline.dispose();
      this.pictures.delete(source);
    }
    const drawn = new Set<FrameSource>();
    const picture = (source?: FrameSource) => {
      if (!source) return this.work(() => this.texture("nothing"));
      const { host, width, height } = this;
      const pipeline = this.pictures.get(source) ?? new Pipeline(host, source, width, height);
      this.pictures.set(source, pipeline);
      if (!drawn.has(source)) pipeline.draw({ ...tick, jitter: undefined });
      drawn.add(source);
      return pipeline.output as Texture;
    };
    const images = effect.inputs.filter(({ channels }) => channels);
    images.forEach(({ name, origin }, slot) => {
      if (origin === "colour") held[slot] = this.colour as Texture;
      else if (origin === "picture") held[slot] = picture(pictures[name]);
      else if (origin === "depth") held[slot] = this.work(() => this.distance());
      else if (origin !== "result") held[slot] = this.space.surface(origin as Surface, selection);
    });
  }

  private carry({ held }: Plan, { swaps, program }: Effect): void {
    const { gl } = this.host;
    swaps.forEach((slots, k) => {
      const format = () => drawable(gl, formatOf(program.slots[slots[1]], {}) as Format);
      this.carried[k] ??= slots.map(() => createTexture(gl, format()));
      [held[slots[0]], held[slots[1]]] = this.carried[k];
    });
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
    const { depth, camera } = this.space;
    const { near, far, isPerspectiveCamera } = camera;
    const { width, height } = this;
    const projection = Number(!!isPerspectiveCamera);
    const uniforms = { map: depth, width, height, near, far, projection, reversed: 0 };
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
