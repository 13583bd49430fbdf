/** Turns the pointer, the wheel and the keyboard into a pane's actions. */

import { magnification } from "./dom";
import type { Axis, Pair } from "./grid";

export interface Gestures {
  hover(point: Pair | null): void;
  click(point: Pair): void;
  doubleClick(point: Pair): void;
  pan(pixels: Pair): void;
  /** Returns whether the view changed. */
  zoom(factor: number, point?: Pair): boolean;
  fit(): void;
  /** By a number of cells, which is infinite for the far end. */
  step(axis: Axis, by: number): void;
}

export const DRAG_THRESHOLD = 4; // pixels; a hand shakes less than this in a click

export function listen(target: HTMLElement, on: Gestures): void {
  const pointOf = (event: MouseEvent): Pair => {
    const { left, top } = target.getBoundingClientRect();
    const scale = magnification(target);
    return [(event.clientX - left) / scale, (event.clientY - top) / scale];
  };
  // Clicks use the point of the press. Their own is rounded, which could name another cell.
  const press = { at: [0, 0] as Pair, down: false, dragged: false };

  target.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    Object.assign(press, { at: pointOf(event), down: true, dragged: false });
    target.setPointerCapture(event.pointerId);
  });
  target.addEventListener("pointermove", (event) => {
    const at = pointOf(event);
    if (!press.down) return on.hover(at);
    const moved: Pair = [press.at[0] - at[0], press.at[1] - at[1]];
    if (!press.dragged && Math.hypot(...moved) < DRAG_THRESHOLD) return;
    Object.assign(press, { at, dragged: true });
    on.pan(moved);
  });
  target.addEventListener("lostpointercapture", () => {
    press.down = false;
  });
  target.addEventListener("pointerleave", () => on.hover(null));
  target.addEventListener("click", (event) => {
    target.focus({ preventScroll: true });
    if (!press.dragged && event.detail < 2) on.click(press.at);
  });
  target.addEventListener("dblclick", () => on.doubleClick(press.at));

  // The wheel scrolls the notebook until the pane has been clicked. A pinch arrives with ctrlKey.
  const wheel = (event: WheelEvent) => {
    const deliberate = event.ctrlKey || event.metaKey;
    if (!deliberate && document.activeElement !== target) return;
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
    const factor = Math.exp(-Math.min(Math.max(pixels * (deliberate ? 0.01 : 0.004), -0.5), 0.5));
    if (on.zoom(factor, pointOf(event)) || deliberate) event.preventDefault();
  };
  target.addEventListener("wheel", wheel, { passive: false });

  const keys: Record<string, (stride: number) => void> = {
    ArrowLeft: (stride) => on.step(0, -stride),
    ArrowRight: (stride) => on.step(0, stride),
    ArrowUp: (stride) => on.step(1, -stride),
    ArrowDown: (stride) => on.step(1, stride),
    Home: () => on.step(0, -Infinity),
    End: () => on.step(0, Infinity),
    PageUp: () => on.step(1, -Infinity),
    PageDown: () => on.step(1, Infinity),
    "+": () => on.zoom(2),
    "=": () => on.zoom(2),
    "-": () => on.zoom(0.5),
    "0": () => on.fit(),
  };
  target.tabIndex = 0;
  target.addEventListener("keydown", (event) => {
    const control = event.ctrlKey || event.metaKey; // with + or -, that zooms the browser
    if (!Object.hasOwn(keys, event.key) || event.altKey) return;
    if (control && !event.key.startsWith("Arrow")) return;
    keys[event.key]((event.shiftKey ? 10 : 1) * (control ? 100 : 1));
    event.preventDefault();
    event.stopPropagation();
  });
}

/** How far a key moves the cursor in a table of that many rows, if at all. */
export function rowsMovedBy(key: string, rows: number): number | undefined {
  return { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, End: rows, Home: -rows }[key];
}
