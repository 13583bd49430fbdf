/** The numbers along a pane's edges and the labels above its blocks. */

import { element, place } from "./dom";
import type { Axis, Grid } from "./grid";
import type { Frame } from "./paint";
import type { Span, Viewport } from "./viewport";

const CHARACTER = 6; // pixels, at the size that core.css gives to ticks and labels
const LINE = 12;

type Tick = [at: number, text: string, block: Span];

/** The room that the row numbers need. */
export function leftMargin(grid: Grid): number {
  const last = (grid.digits[1][grid.data.plane].count - 1) * grid.data.row_step;
  return String(last).length * CHARACTER + 7;
}

export function rulers(viewport: Viewport, { cols, rows }: Frame): HTMLElement[] {
  // The last row of blocks may stop short, and then some columns end higher up.
  const bottom = (block: Span) => rows.findLast((row) => viewport.grid.holds(block, row))?.end;
  return [
    ...ticks(viewport, 0, cols).flatMap(([x, text, block]) => {
      const y = bottom(block);
      return y === undefined ? [] : [place(element("span", "tick tick-x", text), { x, y })];
    }),
    ...ticks(viewport, 1, rows).map(([y, text]) =>
      place(element("span", "tick tick-y", text), { y }),
    ),
    ...labels(viewport, cols, rows),
  ];
}

/** The first span in view of each block. */
function blocks(viewport: Viewport, axis: Axis, spans: Span[]): Span[] {
  const level = viewport.grid.data.plane - 1;
  if (level < 0) return spans.slice(0, 1);
  const starts = spans.map((span) => viewport.grid.bounds(axis, span, level)[0]);
  return spans.filter((_, i) => starts[i] !== starts[i - 1]);
}

function ticks(viewport: Viewport, axis: Axis, spans: Span[]): Tick[] {
  const { grid } = viewport;
  const { plane, row_step } = grid.data;
  const { count, size, gap } = grid.digits[axis][plane];
  const pitch = (size + gap) * viewport.scale(axis);
  const room = axis === 0 ? String(count - 1).length * CHARACTER + 7 : LINE + 1;
  if (plane > 0 && count * pitch < (count > 1 ? 2 : 1) * room) return [];
  const every = roundStep((pitch < room ? 1.8 * room : room) / pitch);

  const found: Tick[] = [];
  for (const block of blocks(viewport, axis, spans)) {
    const start = viewport.toPixels(axis, plane ? grid.bounds(axis, block, plane - 1)[0] : 0);
    const first = Math.max(Math.floor(-start / pitch / every), 0) * every;
    for (let n = first; n < count; n += every) {
      const at = start + n * pitch + (size * viewport.scale(axis)) / 2;
      if (at > viewport.size[axis]) break;
      const crowded = found.length > 0 && at - found[found.length - 1][0] < room;
      if (crowded && n === 0) found.pop(); // a block's 0 says more than its neighbour's last tick
      if (at >= 0) found.push([at, String(axis === 0 ? n : n * row_step), block]);
    }
  }
  return found;
}

/** The first of 1, 2, 5, 10, 20, ... that is at least `least`. */
function roundStep(least: number): number {
  const power = 10 ** Math.max(Math.floor(Math.log10(least)), 0);
  return power * ([1, 2, 5].find((step) => step * power >= least) ?? 10);
}

function labels(viewport: Viewport, cols: Span[], rows: Span[]): HTMLElement[] {
  const { grid } = viewport;
  const { levels, plane, label } = grid.data;
  if (plane === 0) return [];
  const stacked = grid.digits[1].slice(0, plane).findLast(({ count }) => count > 1);
  if (stacked && stacked.gap * viewport.scale(1) < LINE - 1) return [];
  const beside = grid.digits[0].slice(0, plane).findLast(({ count }) => count > 1);
  const { size } = grid.digits[0][plane - 1];
  const room = beside ? (size + beside.gap) * viewport.scale(0) - 3 : viewport.size[0];

  // [0,1,2] may shrink to 0,1,2 and, if every index has one digit, to 012.
  const bare = label.replace(/[[\]]|[a-z]+ /g, "");
  const terse = levels.slice(0, plane).every(({ count }) => count <= 10);
  const lastItems = levels.map(({ count }) => count - 1);
  const template = [label, bare, terse ? bare.replaceAll(",", "") : bare].find(
    (each) => filled(each, lastItems).length * CHARACTER <= room,
  );
  if (!template) return [];
  const longest = filled(template, lastItems).length * CHARACTER;

  const across = blocks(viewport, 0, cols).filter(({ first }, i, all) => {
    const next = all[i + 1]?.first ?? viewport.size[0] + 10;
    return next - first >= longest;
  });
  return blocks(viewport, 1, rows).flatMap((row) =>
    across
      .filter((col) => grid.holds(col, row))
      .map((col) => {
        const name = element(
          "span",
          "block-label",
          filled(template, grid.items(col.offset + row.offset)),
        );
        return place(name, { x: col.first, y: row.first });
      }),
  );
}

function filled(template: string, items: number[]): string {
  return template.replace(/\{(\d+)\}/g, (_, level) => `${items[level]}`);
}
