/** The flight of each element to its new texel when the layout changes. */

import type { Rect } from "./dom";
import type { Sheet } from "./paint";
import type { Overlay } from "./pane";
import type { Placement } from "./placement";
import type { Viewport } from "./viewport";

export const MORPH_DURATION = 750; // ms: long enough for the eye to follow one element
const MOST_ELEMENTS = 4096; // more would be too small to follow
const STAGGER = 0.3; // the last element leaves this far into the animation

/** Where each element lies in a texture's pane, or null if there are too many. */
export function places(placement: Placement, viewport: Viewport): Rect[] | null {
  if (placement.size > MOST_ELEMENTS) return null;
  return Array.from({ length: placement.size }, (_, i) => viewport.rect(placement.slotOf(i)));
}

export function morph(from: Rect[], to: Rect[], placement: Placement, texture: Sheet): Overlay {
  const slots = from.map((_, element) => placement.slotOf(element));
  const values = slots.map((slot) => texture.values.at(slot) ?? 0);
  const colours = slots.map((slot, i) => texture.colour(slot, values[i]));
  const [width, height] = [
    Math.min(from[0].width, to[0].width),
    Math.min(from[0].height, to[0].height),
  ];

  return (painter, progress) => {
    const label = painter.labeller(texture.dtype, values, width, height);
    from.forEach((start, i) => {
      const late = (STAGGER * i) / from.length;
      const t = Math.min(Math.max((progress - late) / (1 - STAGGER), 0), 1);
      const eased = t * t * (3 - 2 * t);
      const mix = (key: keyof Rect) => start[key] + (to[i][key] - start[key]) * eased;
      const rect = { x: mix("x"), y: mix("y"), width: mix("width"), height: mix("height") };
      painter.tile(rect, colours[i], label(values[i]));
    });
  };
}
