import { cards } from "../core/arithmetic";
import { type Child, element, fill } from "../core/dom";
import { fullText } from "../core/numbers";
import { LANE_LETTERS, unravel } from "../core/placement";
import type { Scene, Side } from "./scene";

/** One element and its slot in the texels, as reached from one side. Padding has element -1. */
export interface Focus {
  side: Side;
  element: number;
  slot: number;
}

/** The line that names what is pointed at, above the arithmetic that connects the two. */
export class Readout {
  private readonly answer = element("div", "answer");
  private readonly cards = element("div", "cards");
  readonly root = element("div", "readout", this.answer, this.cards);

  constructor() {
    this.answer.ariaLive = "polite";
  }

  /** Takes the height that either direction needs, so that pointing never moves the page. */
  reserve(scene: Scene): void {
    this.cards.style.minHeight = "";
    const heights = (["forward", "backward"] as const).map((direction) => {
      fill(this.cards, ...cards(scene.placement, direction));
      return this.cards.offsetHeight;
    });
    this.cards.style.minHeight = `${Math.max(...heights)}px`;
  }

  show(scene: Scene, focus: Focus | null, pinned: boolean): void {
    const { placement } = scene;
    if (!focus) {
      fill(
        this.answer,
        element("span", "hint", "Point at an element or a texel. Click to pin it."),
      );
      fill(this.cards, ...cards(placement, "forward"));
      return;
    }
    const ends = [describeElement(scene, focus), describeTexel(scene, focus)];
    const [from, to] = focus.side === "tensor" ? ends : ends.toReversed();
    const note = pinned && element("span", "hint pin-note", "pinned · arrows move · Esc clears");
    fill(this.answer, from, element("span", "arrow", " → "), to, note);
    const worked =
      focus.side === "tensor"
        ? cards(placement, "forward", placement.forward(focus.element))
        : cards(placement, "backward", placement.backward(focus.slot));
    fill(this.cards, ...worked);
  }
}

function describeElement({ arrays, data }: Scene, { element: at, slot }: Focus): HTMLElement {
  const text = (value?: number) => (value === undefined ? "…" : fullText(value, data.dtype));
  const held = arrays?.texture.values.at(slot);
  if (at < 0) return element("span", "element", `padding, holds ${text(held)}`);
  const value = arrays?.tensor.values.at(at) ?? held;
  const index = unravel(at, data.placement.shape).join(", ") || "()";
  const parts: Child[] = [`t[${index}] = `, element("b", "", text(value))];
  if (held !== undefined && !Object.is(held, value)) parts.push(`, stored as ${text(held)}`);
  return element("span", "element", ...parts);
}

function describeTexel({ placement, data }: Scene, { slot }: Focus): HTMLElement {
  const [layer, y, x, lane] = unravel(slot, placement.texelShape);
  const letter = element("b", "lane", LANE_LETTERS[lane]);
  letter.style.setProperty("--glab-accent", data.palette.lanes[lane]);
  const deep = data.placement.layers > 1 ? `, layer=${layer}` : "";
  return element("span", "location", `texel (x=${x}, y=${y}${deep}).`, letter);
}
