/** The shader of the pass in view, as GLSL and as WGSL side by side. */
import type { AnyModel } from "@anywidget/types";
import { element } from "../core/dom";
import { type Ask, connect } from "../core/kernel";

const WAITING = `// Waiting for the kernel, which prints the WGSL.
// If it has restarted, or this page is a saved one,
// run the cell in a notebook to see it.`;

export class Listing {
  readonly glsl = pane("GLSL");
  readonly wgsl = pane("WGSL");
  readonly root = element("div", "listing", this.glsl, this.wgsl);
  private readonly ask: Ask;
  private index = 0;
  private asked = "";

  constructor(model: AnyModel, signal: AbortSignal) {
    this.ask = connect(model, signal);
    this.root.hidden = true;
  }

  show(index: number, glsl: string): void {
    this.index = index;
    this.glsl.textContent = glsl;
    this.refresh();
  }

  /** The browser runs the GLSL, so it has that. The kernel prints the WGSL once it is wanted. */
  async refresh(): Promise<void> {
    const wanted = `${this.index} ${this.glsl.textContent}`;
    this.root.hidden = Boolean(this.glsl.hidden && this.wgsl.hidden);
    if (this.wgsl.hidden || wanted === this.asked) return;
    this.asked = wanted;
    this.wgsl.textContent = WAITING;
    const [{ wgsl }] = await this.ask<{ wgsl: string }>("wgsl", { pass: this.index });
    if (wanted === this.asked) this.wgsl.textContent = wgsl;
  }
}

function pane(language: string): HTMLElement {
  const node = element("pre", "shader");
  return Object.assign(node, { tabIndex: 0, role: "region", ariaLabel: language });
}
