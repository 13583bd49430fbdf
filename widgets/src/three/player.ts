/** Keeps one widget's frames coming while a view of it is on screen. */
import { CanvasSource } from "./drawing";
import { contexts } from "./host";
import { commit } from "./inputs";
import { PictureSource } from "./picture";
import { changesByItself, type Effect, Pipeline, type Viewer } from "./pipeline";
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

const players = new WeakMap<Model, Promise<Player>>();

/** The one player of a source or an effect. It lasts until the widget is closed. */
export function playerOf(model: Model): Promise<Player> {
  const start = async () => {
    const life = new AbortController();
    model.on("destroy", () => life.abort());
    const kind = model.get("_kind") as keyof typeof SOURCES | "effect";
    if (kind !== "effect") {
      return new Player(model, new SOURCES[kind](model, life.signal), life.signal);
    }
    const input = await model.widget_manager.get_model(model.get("_source"));
    const { source, signal } = await playerOf(input as Model);
    return new Player(model, source, AbortSignal.any([life.signal, signal]));
  };
  if (!players.has(model)) players.set(model, start());
  return players.get(model) as Promise<Player>;
}

/** Fires "frame" after each frame, and after each failure to make one. */
export class Player extends EventTarget {
  readonly screens = new Set<CanvasRenderingContext2D>(); // of the views that can be seen
  pipeline?: Pipeline;
  error = "";
  milliseconds = 0; // between frames while they run on, or else to make the last one
  private key: unknown[] = [];
  private waiting = false;
  private stale = true; // whether a new frame is needed, and not only a new look at the last
  private stamp?: number; // of the last frame, if the next follows straight on

  constructor(
    readonly model: Model,
    readonly source: FrameSource,
    readonly signal: AbortSignal,
  ) {
    super();
    const redraw = () => this.wake(true);
    model.on("change:_effect change:_viewer change:values change:playing", redraw);
    model.on("change:wipe", () => this.wake());
    source.addEventListener("change", redraw, { signal });
    source.addEventListener("jump", redraw, { signal });
    contexts.addEventListener("lost", () => setTimeout(redraw, RETRY), { signal });
    signal.addEventListener("abort", () => this.drop());
  }

  get effect(): Effect | undefined {
    return this.model.get("_effect");
  }

  /** Whether frames differ when nothing is touched. */
  get animated(): boolean {
    const { effect } = this;
    return this.source.animated || (!!effect && changesByItself(effect));
  }

  get running(): boolean {
    return this.stamp !== undefined;
  }

  /** Asks for the screens to be repainted. */
  wake(stale = false): void {
    this.stale ||= stale;
    if (this.waiting) return;
    this.waiting = true;
    requestAnimationFrame((stamp) => this.tick(stamp));
  }

  /** The widget's pipeline, brought up to date with the models. */
  async ready(): Promise<Pipeline> {
    const host = await this.source.prepare();
    if (this.signal.aborted) throw new Error("the widget, or its source, has been closed");
    // An effect is compiled for one size, and hears of a new one just after its source does.
    const { effect, source } = this;
    const [width, height] = effect ? [effect.width, effect.height] : source.size;
    const key = [host, width, height, ...source.size, source.model.get("antialias")];
    if (key.some((part, i) => part !== this.key[i])) this.drop();
    this.pipeline ??= new Pipeline(host, source, width, height);
    this.key = key;
    this.pipeline.load(effect, (this.model.get("_viewer") as Viewer | null) ?? undefined);
    return this.pipeline;
  }

  private async tick(stamp: number): Promise<void> {
    const since = this.stamp;
    this.stamp = undefined;
    let error = "";
    try {
      if (!this.screens.size || this.signal.aborted) return;
      const pipeline = await this.ready();
      const began = performance.now();
      const first = !pipeline.drawn;
      const playing = this.animated && this.model.get("playing");
      if (playing) this.source.advance(stamp, since ?? stamp);
      if (this.stale || playing || first) {
        pipeline.draw(this.source.time, this.model.get("values"));
      }
      this.stale = first; // its time is mostly that of compiling, so draw another
      pipeline.present(this.model.get("wipe") ?? 0, this.screens);
      this.milliseconds = since === undefined ? performance.now() - began : stamp - since;
      if (playing) this.stamp = stamp;
    } catch (reason) {
      error = reason instanceof Error ? reason.message : String(reason);
      this.stale = true;
    } finally {
      this.waiting = false;
      this.source.drive(this, this.running);
    }
    if (this.signal.aborted) return;
    this.error = error;
    if (error !== this.model.get("_fault")) commit(this.model, "_fault", error);
    this.dispatchEvent(new Event("frame"));
    if (this.running || (this.stale && !error && this.screens.size)) this.wake();
  }

  private drop(): void {
    this.pipeline?.dispose();
    this.pipeline = undefined;
  }
}
