/** What a source or an effect looks like in the notebook. */
import type { AnyModel } from "@anywidget/types";
import { button, Choices } from "../core/controls";
import { element, fill } from "../core/dom";
import { watch } from "../core/kernel";
import { EffectSource } from "./effect";
import { browse } from "./gallery";
import { commit, short, sliders } from "./inputs";
import { type Player, playerOf } from "./player";
import { followPointer } from "./pointer";
import { keepPictured } from "./snapshot";
import type { Model } from "./source";
import { wiper } from "./wipe";

const CLOCK_PERIOD = 400; // ms over which the frame time is averaged

export async function show(model: AnyModel, el: HTMLElement, signal: AbortSignal): Promise<void> {
  const player = await playerOf(model as Model);
  if (signal.aborted) return;
  player.hold(signal);
  const view = new View(player, signal);
  if (model.get("_kinds")) browse(model, view.root, view.title, signal);
  el.append(view.root);
  keepPictured(player, signal);
}

class View {
  readonly root = element("div", "widget live");
  private readonly canvas = element("canvas", "screen");
  private readonly frame = element("div", "frame", this.canvas);
  readonly title = element("b", "name");
  private readonly size = element("span", "caption");
  private readonly clock = element("span", "clock");
  private readonly hint = element("span", "hint");
  private readonly readout = element("div", "probe");
  private readonly error = element("pre", "error");
  private readonly glsl = element("pre", "glsl");
  private readonly play = button("", "Stop or start the clock", () =>
    commit(this.model, "playing", !this.model.get("playing")),
  );
  private readonly step = button("step", "Pause, and draw the next frame", () => {
    const presses = this.model.get("_presses");
    this.model.set("playing", false);
    commit(this.model, "_presses", { ...presses, steps: presses.steps + 1 });
  });
  private readonly reset = button("reset", "Forget what earlier frames left", () =>
    commit(this.model, "_presses", { resets: this.model.get("_presses").resets + 1, steps: 0 }),
  );
  private readonly probe = this.toggle("probe", "Read the values under the pointer", this.readout);
  private readonly passes = new Choices("pass", (label) => {
    const index = this.labels.indexOf(label);
    commit(this.model, "view", index === this.labels.length - 1 ? null : index);
  });
  private readonly model: Model;
  private pointer?: [number, number];
  private times: number[] = [];

  constructor(
    private readonly player: Player,
    signal: AbortSignal,
  ) {
    const { model, source, effect } = player;
    const { canvas, frame } = this;
    this.model = model;
    this.clock.title = "The time between frames while playing, or else to draw the last one";
    const code = this.toggle("GLSL", "Show the shader of the pass in view", this.glsl);
    const tools = element(
      "span",
      "tools",
      this.clock,
      this.play,
      this.step,
      this.reset,
      this.probe,
      !!effect && code,
    );
    fill(
      this.root,
      element("div", "bar", this.title, this.size, tools),
      frame,
      this.readout,
      this.error,
      element(
        "div",
        "panel",
        !!effect && sliders(model, signal),
        !!effect && this.passes.root,
        element("div", "row", ...source.attach(canvas, signal), this.hint),
      ),
      this.glsl,
    );
    if (effect) frame.append(wiper(model, frame, signal));
    this.listen(signal);
    this.describe();
  }

  /** The source that the widget stands for, or that its effect runs on. */
  private get input() {
    const { source } = this.player;
    return source instanceof EffectSource ? source.input : source;
  }

  private get labels(): string[] {
    const passes = this.player.effect?.passes ?? [];
    return passes.map(({ label }, i) => (i === passes.length - 1 ? "result" : label));
  }

  private toggle(label: string, hint: string, panel: HTMLElement): HTMLElement {
    const node = button(label, hint, () => {
      panel.hidden = !panel.hidden;
      node.ariaPressed = String(!panel.hidden);
      this.sample();
    });
    panel.hidden = true;
    node.ariaPressed = "false";
    return node;
  }

  private listen(signal: AbortSignal): void {
    const { player, canvas, frame, model } = this;
    const screen = canvas.getContext("2d") as CanvasRenderingContext2D;
    const observer = new IntersectionObserver((entries) => {
      if (entries.at(-1)?.isIntersecting) player.screens.add(screen);
      else player.screens.delete(screen);
      player.wake();
    });
    observer.observe(this.root);
    signal.addEventListener("abort", () => {
      observer.disconnect();
      player.screens.delete(screen);
    });

    canvas.tabIndex = 0;
    canvas.dataset.jpSuppressContextMenu = "true";
    canvas.addEventListener("pointerdown", () => canvas.focus({ preventScroll: true }));
    // Until the picture is clicked, the wheel scrolls the notebook.
    const scroll = (event: Event) => document.activeElement === canvas || event.stopPropagation();
    for (const name of ["wheel", "mousewheel"]) {
      frame.addEventListener(name, scroll, { capture: true, passive: true });
    }
    frame.addEventListener("pointermove", ({ clientX, clientY }) => {
      const box = canvas.getBoundingClientRect();
      this.pointer = [(clientX - box.left) / box.width, (clientY - box.top) / box.height];
      this.sample();
    });
    followPointer(player, frame, canvas);

    const describe = () => this.describe();
    watch(model, ["_effect", "_viewer", "_error", "view", "playing"], describe, signal);
    watch(this.input.model, ["width", "height", "_title"], describe, signal);
    player.addEventListener("frame", () => this.framed(), { signal });
    player.signal.addEventListener("abort", describe, { signal });
  }

  private describe(): void {
    const { effect, source } = this.player;
    const [width, height] = source.size;
    const name = this.input.model.get("_title");
    this.title.textContent = effect?.name ?? name;
    this.size.textContent = `${effect ? `on ${name} · ` : ""}${width} × ${height}`;
    this.root.style.setProperty("--glab-width", `${width}px`);
    this.root.style.setProperty("--glab-aspect", String(width / height));
    this.canvas.classList.toggle("glab-pixelated", width <= 200);
    this.play.textContent = this.model.get("playing") ? "pause" : "play";
    if (effect) {
      const viewed = this.model.get("view") ?? effect.passes.length - 1;
      this.passes.root.hidden = effect.passes.length < 2;
      this.passes.update(
        this.labels.map((value, i) => ({
          value,
          pressed: i === viewed,
          hint: effect.passes[i].hint,
        })),
      );
      const [heading, glsl] = [effect.passes[viewed]?.heading, effect.program.passes[viewed]?.glsl];
      this.glsl.textContent = `${heading ?? ""}${glsl ?? ""}`;
    }
    this.report();
  }

  private report(): void {
    const { player } = this;
    const closed = player.signal.aborted ? player.signal.reason : "";
    setText(this.error, closed || player.error || this.model.get("_error"));
    setText(this.hint, player.source.hint);
    this.play.hidden = !player.source.animated || !!closed;
    this.step.hidden = this.play.hidden || !player.effect;
    this.reset.hidden = this.step.hidden || !player.source.remembers;
    if (closed || player.error) {
      fill(this.clock);
      this.sample();
    }
  }

  private framed(): void {
    const { milliseconds, running, error } = this.player;
    this.report();
    if (error) return;
    this.times.push(milliseconds);
    const total = this.times.reduce((a, b) => a + b);
    if (!running || total > CLOCK_PERIOD || !this.clock.textContent) {
      const mean = running ? total / this.times.length : milliseconds;
      const rate = running && total > CLOCK_PERIOD ? ` · ${Math.round(1000 / mean)} fps` : "";
      this.clock.textContent = `${mean.toFixed(1)} ms${rate}`;
      this.times = [];
    }
    this.sample();
  }

  /** The only readback in a live view, so it happens only while the probe is on. */
  private sample(): void {
    const { pipeline, effect, error } = this.player;
    if (this.readout.hidden) return;
    const isTrue = pipeline?.drawn && !error && pipeline.effect === effect;
    if (!this.pointer || !isTrue || pipeline.host.gl.isContextLost()) {
      fill(this.readout, "point at the picture");
      return;
    }
    const viewed = this.model.get("_viewer") ? this.model.get("view") : null;
    const names = ["frame", viewed === null ? "result" : `pass ${viewed}`];
    const lanes = [4, effect?.passes[viewed]?.lanes ?? 4];
    const samples = pipeline.probe(...this.pointer).slice(0, effect ? 2 : 1);
    const lines = samples.map(({ row, column, values }, i) => {
      const numbers = values.slice(0, lanes[i]).map((v) => element("span", "value", short(v)));
      return element(
        "div",
        "",
        element("span", "at", `${names[i]}[${row}, ${column}]`),
        ...numbers,
      );
    });
    fill(this.readout, ...lines);
  }
}

function setText(node: HTMLElement, text: string): void {
  if (node.textContent !== text) node.textContent = text;
}
