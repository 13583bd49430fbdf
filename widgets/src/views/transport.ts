import { button, Slider } from "../core/controls";
import { element } from "../core/dom";

const TICK = 50; // ms
const SLOWEST = 8; // reads a second
const LONGEST = 20; // seconds to play a whole access

/** Play, pause and step through reads. `request` says which request each read belongs to. */
export class Transport {
  step = 0;
  private request: Int32Array = new Int32Array();
  private timer = 0;
  private readonly slider = new Slider((step) => this.goTo(step));
  private readonly toggle = button("play", "Play or pause", () =>
    this.timer ? this.goTo(this.step) : this.play(),
  );
  private readonly buttons = [
    this.toggle,
    button("‹", "Back one read", () => this.goTo(this.step - 1)),
    button("›", "Next read", () => this.goTo(this.wrapped() + 1)),
    button("»", "To the end of this warp's request", () =>
      this.goTo(this.request.lastIndexOf(this.request[this.wrapped()]) + 1),
    ),
  ];
  readonly root = element(
    "div",
    "transport",
    element("span", "choices", ...this.buttons),
    this.slider.root,
  );

  /** `moved` is called for every change, and `rested` where the position stays. */
  constructor(
    private readonly moved: () => void,
    private readonly rested: (step: number | null) => void,
    signal: AbortSignal,
  ) {
    for (const each of this.buttons.slice(1)) each.ariaLabel = each.title;
    signal.addEventListener("abort", () => this.pause());
  }

  /** Stops at a step, or for null at the end. */
  show(request: Int32Array, step: number | null): void {
    this.pause();
    this.request = request;
    this.move(step ?? request.length);
  }

  private wrapped(): number {
    return this.step % this.request.length;
  }

  private goTo(step: number): void {
    this.pause();
    this.move(step);
    this.rested(this.step === this.request.length ? null : this.step);
  }

  private play(): void {
    const [from, start, { length }] = [this.wrapped(), performance.now(), this.request];
    const rate = Math.max(SLOWEST, length / LONGEST) / 1000;
    this.toggle.textContent = "pause";
    this.move(from);
    this.timer = setInterval(() => {
      const step = from + Math.floor((performance.now() - start) * rate);
      if (step >= length) this.goTo(length);
      else if (step !== this.step) this.move(step);
    }, TICK);
  }

  private pause(): void {
    clearInterval(this.timer);
    this.timer = 0;
    this.toggle.textContent = "play";
  }

  private move(step: number): void {
    const { length } = this.request;
    this.step = Math.min(Math.max(step, 0), length);
    // Padded, so that the slider keeps its length while it is dragged.
    const text = `${String(this.step).padStart(String(length).length)} of ${length}`;
    this.slider.update("read", [0, length], this.step, text);
    this.moved();
  }
}
