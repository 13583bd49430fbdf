/** Turns the pointer, the wheel and the keyboard into a pane's actions. */

import type { Axis, Pair } from "./grid";

export interface Gestures {
  hover(point: Pair | null): void;
  click(point: Pair): void;
  doubleClick(point: Pair): void;
  pan(pixels: Pair): void;
  /** Returns whether the view changed. */
  zoom(factor: number, point?: Pair): boolean;
  step(axis: Axis, direction: 1 | -1): void;
  escape(): void;
}

export const DRAG_THRESHOLD = 4;

export function listen(target: HTMLElement, on: Gestures): void {
  const pointOf = (event: MouseEvent): Pair => {
    const { left, top } = target.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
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

  const keys: Record<string, () => void> = {
    ArrowLeft: () => on.step(0, -1),
    ArrowRight: () => on.step(0, 1),
    ArrowUp: () => on.step(1, -1),
    ArrowDown: () => on.step(1, 1),
    "+": () => on.zoom(2),
    "=": () => on.zoom(2),
    "-": () => on.zoom(0.5),
    "0": () => on.zoom(0),
    Escape: () => on.escape(),
  };
  target.tabIndex = 0;
  target.dataset.lmSuppressShortcuts = "true"; // or JupyterLab takes the keys first
  target.addEventListener("keydown", (event) => {
    if (!Object.hasOwn(keys, event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
    keys[event.key]();
    event.preventDefault();
    event.stopPropagation();
  });
}
