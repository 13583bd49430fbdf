/** Keeps one widget's frames coming while a view of it is on screen. */
import { CanvasSource } from "./drawing";
import { type Compiled, EffectSource } from "./effect";
import { contexts, type Host } from "./host";
import type { Effect, Viewer } from "./loaded";
import { commit } from "./parameters";
import { PictureSource } from "./picture";
import { Pipeline } from "./pipeline";
import { PythreejsSource } from "./pythreejs";
import { SceneSource } from "./scene";
import type { FrameSource, Model } from "./source";
import { CameraSource, VideoSource } from "./video";

const SOURCES = {
  camera: CameraSource,
  video: VideoSource,
  canvas: CanvasSource,
  picture: PictureSource,
  pythreejs: PythreejsSource,
  scene: SceneSource,
};
const RETRY = 500; // ms before a lost context is replaced
const IDLE = 3000; // ms with no view and no capture, after which GL objects are given back
const MOST_REMEMBERED = 8; // effects that keep their state between captures with no view
const STEP = 1 / 60; // s; a frame of the usual display, as `Effect.step` promises
const CLOSED = "the widget, or its source, has been closed";
const NO_KERNEL = "the kernel has stopped, so this no longer plays; run the cell again";

const players = new WeakMap<Model, Promise<Player>>();
const remembered = new Set<Player>(); // the least recently used first

/** A frame that the kernel asks for. */
export interface Capture {
  width: number;
  height: number;
  time: number | null;
  compiled: Compiled;
}

/** Fires "compiling" before shaders are, which can stop the page for long, and "compiled" after. */
export const shaders = new EventTarget();

/** The one player of a source or an effect. It lasts until the widget is closed. */
export function playerOf(model: Model): Promise<Player> {
  const find = async (id: string) =>
    (await playerOf((await model.widget_manager.get_model(id)) as Model)).source;
  const start = async () => {
    const life = new AbortController();
    model.on("destroy", () => life.abort(CLOSED));
    model.on("comm_live_update", () => model.comm_live || life.abort(NO_KERNEL));
    const kind = model.get("_kind") as keyof typeof SOURCES | "effect";
    if (kind !== "effect") return new Player(model, new SOURCES[kind](model, life.signal));
    const input = await find(model.get("_source"));
    const signal = AbortSignal.any([life.signal, input.signal]);
    return new Player(model, new EffectSource(model, signal, input, find));
  };
  if (!players.has(model)) players.set(model, start());
  return players.get(model) as Promise<Player>;
}

/** Fires "frame" after each frame, and after each failure to make one. */
export class Player extends EventTarget {
  readonly screens = new Set<CanvasRenderingContext2D>(); // of the views that can be seen
  readonly signal: AbortSignal;
  pipeline?: Pipeline;
  pointer = [0.5, 0.5, 0];
  error = "";
  milliseconds = 0; // between frames while they run on, or else to make the last one
  private time?: number; // of the last frame, which a pause holds even if the source plays on
  private key: unknown[] = [];
  private done = { resets: 0, steps: 0 }; // of those that the model counts
  private users = 0; // views and captures
  private timer?: number;
  private waiting = false;
  private stale = true; // whether a new frame is needed, and not only a new look at the last
  private stamp?: number; // of the last frame, if the next follows straight on

  constructor(
    readonly model: Model,
    readonly source: FrameSource,
  ) {
    super();
    const { signal } = source;
    this.signal = signal;
    const redraw = () => this.wake(true);
    const jump = () => {
      this.time = undefined;
      redraw();
    };
    model.on("change:_viewer change:view change:_presses", redraw);
    model.on("change:wipe change:playing", () => this.wake());
    source.addEventListener("change", redraw, { signal });
    source.addEventListener("jump", jump, { signal });
    contexts.addEventListener("lost", () => setTimeout(redraw, RETRY), { signal });
    signal.addEventListener("abort", () => this.drop());
  }

  get effect(): Effect | undefined {
    return this.model.get("_effect");
  }

  get running(): boolean {
    return this.stamp !== undefined;
  }

  /** Keeps the GL objects for as long as a view lasts. */
  hold(view: AbortSignal): void {
    this.users++;
    view.addEventListener("abort", () => this.leave(false));
  }

  /** Asks for the screens to be repainted. */
  wake(stale = false): void {
    this.stale ||= stale;
    if (this.waiting) return;
    this.waiting = true;
    requestAnimationFrame((stamp) => this.tick(stamp));
  }

  /** Draws a frame for the kernel to `read`. Only an effect that is playing is moved on by it. */
  async capture<T>(capture: Capture, read: (pipeline: Pipeline) => T): Promise<T> {
    const { source } = this;
    const { width, height, time, compiled } = capture;
    const [paused, viewed] = [!this.model.get("playing"), this.users++ > 0];
    try {
      await this.ready();
      const own = String([width, height]) === String(source.size);
      const holds = own && paused && viewed && time === null && !this.stale && this.pipeline?.drawn;
      if (holds) return read(this.pipeline as Pipeline);
      const before = source.time;
      await source.seek(time ?? undefined);
      const now = time ?? (paused ? this.time : undefined) ?? source.time;
      const tick = {
        time: now,
        step: !paused && (time !== null || !this.running),
        pointer: this.pointer,
      };
      const draw = (pipeline: Pipeline) => {
        pipeline.draw(tick);
        return read(pipeline);
      };
      try {
        return await this.compiling(own, (host) => {
          if (own) return draw(this.current(host));
          const pipeline = this.open(host, width, height, compiled);
          try {
            pipeline.load();
            return draw(pipeline);
          } finally {
            pipeline.dispose();
          }
        });
      } finally {
        if (time !== null) await source.seek(before);
        if (own) this.wake(time !== null);
      }
    } finally {
      this.leave(source.remembers);
    }
  }

  /** Prepares the source, and carries out the presses of reset and step. */
  private async ready(): Promise<void> {
    await this.source.prepare();
    const { resets = 0, steps = 0 } = this.model.get("_presses") ?? {};
    if (resets !== this.done.resets) {
      this.pipeline?.reset();
      this.done = { resets, steps: 0 };
    }
    const draw = (step: boolean) =>
      this.compiling(true, (host) => {
        const pipeline = this.current(host);
        this.time ??= this.source.time;
        if (step || !pipeline.drawn)
          pipeline.draw({ time: this.time, dt: STEP, step, pointer: this.pointer });
      });
    while (this.done.steps < steps) {
      this.done.steps++;
      await draw(false);
      const next = (this.time ?? this.source.time) + STEP;
      this.time = await this.source.step(next, this.done.steps === steps);
      await draw(true);
    }
  }

  /** Does `work` in the source's context, with notice if it may have shaders to compile. */
  private async compiling<T>(own: boolean, work: (host: Host) => T): Promise<T> {
    const cold = !own || !this.pipeline?.drawn || this.pipeline.effect !== this.effect;
    let host = await this.source.prepare();
    if (cold) shaders.dispatchEvent(new Event("compiling"));
    try {
      if (cold) {
        await nextTask(); // so that the notice leaves first
        host = await this.source.prepare();
      }
      if (this.signal.aborted) throw new Error(this.signal.reason);
      return work(host);
    } finally {
      if (cold) host.gl.getError(); // which waits for the driver
      if (cold) shaders.dispatchEvent(new Event("compiled"));
    }
  }

  /** The widget's pipeline, brought up to date with the models. */
  private current(host: Host): Pipeline {
    const key = [host, ...this.source.key];
    if (key.length !== this.key.length || key.some((part, i) => part !== this.key[i])) this.drop();
    this.pipeline ??= this.open(host, ...this.source.size, {});
    this.key = key;
    const [view, viewer] = [this.model.get("view"), this.model.get("_viewer") as Viewer | null];
    this.pipeline.load(typeof view === "string" ? view : (viewer ?? undefined));
    return this.pipeline;
  }

  private open(host: Host, width: number, height: number, compiled: Compiled): Pipeline {
    const { source } = this;
    if (source instanceof EffectSource) return source.pipeline(host, width, height, compiled);
    return new Pipeline(host, source, width, height);
  }

  private async tick(stamp: number): Promise<void> {
    const { source } = this;
    const since = this.stamp;
    let [error, playing] = ["", false];
    try {
      if (!this.screens.size || this.signal.aborted) return;
      await this.ready();
      await this.compiling(true, (host) => {
        const pipeline = this.current(host);
        const began = performance.now();
        const first = !pipeline.drawn;
        const step = source.animated && this.model.get("playing");
        if (step) source.advance(stamp, since ?? stamp);
        if (step || this.time === undefined) this.time = source.time;
        if (this.stale || step || first) {
          const dt = since === undefined ? 0 : undefined;
          pipeline.draw({ time: this.time, dt, step, pointer: this.pointer });
        }
        this.stale = first; // its time is mostly that of compiling, so draw another
        pipeline.present(this.model.get("wipe") ?? 0, this.screens);
        this.milliseconds = since === undefined ? performance.now() - began : stamp - since;
        playing = step;
      });
    } catch (reason) {
      error = reason instanceof Error ? reason.message : String(reason);
      this.stale = true;
    } finally {
      this.waiting = false;
      this.stamp = playing ? stamp : undefined;
      source.drive(this, playing);
    }
    if (this.signal.aborted) return;
    this.error = error;
    if (error !== this.model.get("_fault")) commit(this.model, "_fault", error);
    this.dispatchEvent(new Event("frame"));
    if (this.running || (this.stale && !error && this.screens.size)) this.wake();
  }

  /** A rerun cell's widgets are never closed, so GL objects go when nothing uses them. */
  private leave(remembers: boolean): void {
    clearTimeout(this.timer);
    remembered.delete(this);
    if (--this.users > 0) return;
    const rest = (player: Player) => player.users || player.drop();
    if (remembers) remembered.add(this);
    else this.timer = setTimeout(() => rest(this), IDLE);
    for (const oldest of [...remembered].slice(0, -MOST_REMEMBERED)) rest(oldest);
  }

  private drop(): void {
    this.pipeline?.dispose();
    this.pipeline = undefined;
    remembered.delete(this);
  }
}

/** Unlike a timer, it is not held back in a hidden tab. */
function nextTask(): Promise<unknown> {
  const { port1, port2 } = new MessageChannel();
  return new Promise((resolve) => {
    port1.onmessage = resolve;
    port2.postMessage(null);
  });
}
