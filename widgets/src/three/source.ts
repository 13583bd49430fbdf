import type { AnyModel } from "@anywidget/types";
import type { Texture } from "../runner";
import type { Host } from "./host";

/** A widget's own Backbone model, which is one object however many views it has. */
export type Model = AnyModel & { state_change: Promise<unknown> };

export interface Lens {
  near: number;
  far: number;
  isPerspectiveCamera?: boolean;
  projectionMatrix: { elements: number[] };
}

/** One frame as its source has it, with the bottom row first. */
export interface Shot {
  colour: Texture;
  depth?: { buffer: Texture; camera: Lens };
  encoded?: boolean; // the values are sRGB, not linear
  alpha: "straight" | "premultiplied" | "opaque";
  look?: { toneMapping: number; toneMappingExposure: number; outputColorSpace: string };
}

/** The textures through which one consumer gets a source's frames, at one size. */
export interface Feed {
  draw(time: number): Shot;
  dispose(): void;
}

/** Something that makes frames. It fires "change" when a new one would look different, and
 * "jump" when its clock has been set. */
export abstract class FrameSource extends EventTarget {
  time = 0; // seconds for which it has been seen playing
  animated = false;
  hint = "";
  private readonly drivers = new Set<object>();
  private stamp = Number.NEGATIVE_INFINITY;

  constructor(
    readonly model: Model,
    protected readonly signal: AbortSignal,
  ) {
    super();
    model.on("change", this.changed);
  }

  readonly changed = (): void => void this.dispatchEvent(new Event("change"));

  get size(): [number, number] {
    return [this.model.get("width"), this.model.get("height")];
  }

  /** Moves the clock on, once for each animation frame however many widgets show the source. */
  advance(stamp: number, since: number): void {
    this.time += Math.max(0, stamp - Math.max(this.stamp, since)) / 1000;
    this.stamp = stamp;
  }

  get playing(): boolean {
    return this.drivers.size > 0;
  }

  /** Notes whether one of the widgets that show it is playing. */
  drive(driver: object, playing: boolean): void {
    const before = this.playing;
    if (playing) this.drivers.add(driver);
    else this.drivers.delete(driver);
    if (before !== this.playing) this.run(playing);
  }

  /** Sets the clock, and waits until a frame for that time can be drawn. */
  async seek(time: number): Promise<void> {
    this.time = time;
  }

  /** Seeks, and takes the widgets that show it along, paused or not. */
  async jump(time: number): Promise<void> {
    await this.seek(time);
    this.dispatchEvent(new Event("jump"));
  }

  /** The first widget has begun to play it, or the last has stopped. */
  protected run(_playing: boolean): void {}

  /** Gets ready to draw the model's present state, and says in which context. */
  abstract prepare(): Promise<Host>;

  abstract feed(host: Host, width: number, height: number): Feed;

  /** Lets the pointer work the source through `surface`. Returns controls for a toolbar. */
  attach(_surface: HTMLElement, _signal: AbortSignal): HTMLElement[] {
    return [];
  }

  /** Draws with the camera widened or narrowed to another frame's shape, so nothing stretches. */
  protected fitted(camera: Lens, width: number, height: number, draw: () => void): void {
    const { elements } = camera.projectionMatrix;
    const before = elements[0];
    elements[0] *= (this.size[0] * height) / (this.size[1] * width);
    try {
      draw();
    } finally {
      elements[0] = before;
    }
  }
}
