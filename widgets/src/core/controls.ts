import { type Child, element, fill } from "./dom";
import { scroller } from "./elastic";
import { Undo } from "./undo";

export function button(label: Child, hint: string, action: () => void): HTMLButtonElement {
  const node = element("button", "button", label);
  node.type = "button";
  node.title = hint;
  node.dataset.lmSuppressShortcuts = "true"; // so that Enter presses it
  node.addEventListener("click", () => node.ariaDisabled === "true" || action());
  return node;
}

/** Unlike `disabled`, this lets a button keep the focus. Tab passes it by. */
export function disable(node: HTMLButtonElement, off: boolean): void {
  Object.assign(node, { ariaDisabled: String(off), tabIndex: off ? -1 : 0 });
}

export interface Choice {
  value: string;
  pressed: boolean;
  hint?: string;
  disabled?: boolean;
  colour?: string;
}

/** A labelled row of buttons, for picking one choice or for toggling several. */
export class Choices {
  readonly root: HTMLElement;
  private readonly row = element("span", "choices");
  private buttons = new Map<string, HTMLButtonElement>();

  constructor(
    label: string,
    private readonly choose: (value: string) => void,
    private readonly menu?: Menu,
  ) {
    this.root = element("span", "control", element("span", "label", label), this.row);
    this.row.role = "group";
    this.row.ariaLabel = label;
  }

  update(choices: Choice[]): void {
    const values = choices.map(({ value }) => value);
    // Buttons are kept where they can be, so that the keyboard's focus survives.
    if (JSON.stringify(values) !== JSON.stringify([...this.buttons.keys()])) {
      this.buttons = new Map(
        values.map((each) => [each, button(each, "", () => this.choose(each))]),
      );
      fill(this.row, ...this.buttons.values(), this.menu?.root ?? false);
    }
    [...this.buttons.values()].forEach((node, i) => {
      const { pressed, hint = "", disabled = false, colour = "" } = choices[i];
      Object.assign(node, { ariaPressed: String(pressed), title: hint });
      disable(node, disabled);
      node.style.setProperty("--glab-accent", colour);
    });
  }
}

/** A drop-down list, for the choices that have no button. */
export class Menu {
  readonly root = element("select", "button menu");

  constructor(
    private readonly label: string,
    choose: (value: string) => void,
  ) {
    this.root.ariaLabel = label;
    this.root.dataset.lmSuppressShortcuts = "true";
    this.root.addEventListener("change", () => choose(this.root.value));
  }

  /** It shows `blank` while the chosen value is not among its own. */
  update(choices: Pick<Choice, "value" | "hint">[], chosen: string, blank = "more"): void {
    const current = choices.find(({ value }) => value === chosen);
    const options = choices.map(({ value, hint = "" }) =>
      Object.assign(new Option(value, value), { title: hint }),
    );
    fill(this.root, Object.assign(new Option(blank, ""), { hidden: true }), ...options);
    this.root.value = current?.value ?? "";
    this.root.title = current?.hint ?? this.label;
    this.root.classList.toggle("glab-chosen", current !== undefined);
  }
}

/** A labelled slider that shows its value. */
export class Slider {
  private readonly input = element("input", "range");
  private readonly label = element("span", "label");
  private readonly output = element("span", "slider-value");
  readonly root = element("label", "slider", this.label, this.input, this.output);

  constructor(change: (value: number) => void) {
    this.input.type = "range";
    this.input.dataset.lmSuppressShortcuts = "true";
    this.input.addEventListener("input", () => change(this.input.valueAsNumber));
  }

  update(label: string, [min, max]: number[], value: number, text = String(value)): void {
    Object.assign(this.input, { min, max, value, disabled: min >= max, ariaLabel: label });
    this.label.textContent = this.label.title = label;
    this.output.textContent = text;
  }
}

/** A slider for each axis. They are kept while the rank stays, so that a drag goes on. */
export class AxisSliders {
  readonly root = element("div", "sliders");
  private sliders: Slider[] = [];

  constructor(private readonly change: (axis: number, value: number) => void) {}

  ofRank(rank: number): Slider[] {
    if (rank !== this.sliders.length) {
      const make = (_: unknown, axis: number) => new Slider((value) => this.change(axis, value));
      this.sliders = Array.from({ length: rank }, make);
      fill(this.root, ...this.sliders.map(({ root }) => root));
    }
    return this.sliders;
  }
}

export function textField(label: string, classes: string, undo = new Undo()): HTMLInputElement {
  const input = element("input", `field ${classes}`);
  Object.assign(input, { type: "text", ariaLabel: label, spellcheck: false, autocomplete: "off" });
  input.dataset.lmSuppressShortcuts = "true";
  undo.serve(input);
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    // A notebook cancels this key's default action, which is what would commit the text.
    event.preventDefault();
    input.dispatchEvent(new Event("change"));
  });
  return input;
}

/** Source code, with a button that copies it. */
export class Code {
  private readonly text = element("pre", "source");
  private readonly copy = button("copy", "Copy to the clipboard", async () => {
    // A page served over plain HTTP has no clipboard, so the text is also left selected.
    getSelection()?.selectAllChildren(this.text);
    const writing = navigator.clipboard?.writeText(this.text.textContent ?? "");
    const done = await writing?.then(
      () => true,
      () => false,
    );
    this.copy.textContent = done ? "copied" : "selected";
  });
  readonly root: HTMLElement;

  constructor(label: string) {
    this.root = element("div", "code", element("span", "label", label), this.text, this.copy);
    this.root.dataset.code = label;
  }

  /** Long code takes a share of the window's height, from three lines to a dozen. */
  readonly elastic = scroller(this.text, 0.55, 58, 202);

  show(source: string): void {
    if (source === this.text.textContent) return;
    const parts = source.split(/(?<=^|\n)(\/\/.*)/); // comments fall at the odd places
    fill(this.text, ...parts.map((part, i) => (i % 2 ? element("span", "hint", part) : part)));
    this.copy.textContent = "copy";
    // A pass begins with library functions, and its own work is in main.
    const lines = source.split("\n");
    const start = Math.max(lines.indexOf("void main() {"), 0) / lines.length;
    requestAnimationFrame(() => this.text.scrollTo(0, start * this.text.scrollHeight));
  }
}

/** A bar that is filled to a fraction. */
export function meter(fraction: number, classes = ""): HTMLElement {
  const bar = element("span", `meter ${classes}`);
  bar.style.setProperty("--glab-filled", `${100 * fraction}%`);
  return bar;
}

/** A legend's entry: a small square and what it means. */
export function swatch(background: string, text: string, sign = ""): HTMLElement {
  const square = element("span", "swatch", sign);
  square.style.background = background;
  return element("span", "key", square, text);
}

export function rampKey(stops: string[], low: string, high: string): HTMLElement {
  const bar = element("span", "ramp");
  bar.style.background = `linear-gradient(to right, ${stops.join(", ")})`;
  return element("span", "key", low, bar, high);
}
