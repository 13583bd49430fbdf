import { type Child, element, fill } from "./dom";

export function button(label: Child, hint: string, action: () => void): HTMLButtonElement {
  const node = element("button", "button", label);
  node.type = "button";
  node.title = hint;
  node.dataset.lmSuppressShortcuts = "true"; // so that Enter presses it
  node.addEventListener("click", action);
  return node;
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
      fill(this.row, ...this.buttons.values());
    }
    [...this.buttons.values()].forEach((node, i) => {
      const { pressed, hint = "", disabled = false, colour = "" } = choices[i];
      Object.assign(node, { ariaPressed: String(pressed), title: hint, disabled });
      node.style.setProperty("--glab-accent", colour);
    });
  }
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
