import type { Rect } from "./dom";
import { AXES, type Axis, type Grid, type Pair, type Track } from "./grid";

/** Sizes in CSS pixels. */
const LARGEST_FITTED_CELL = 56; // so that a tiny tensor does not fill the page
const LARGEST_CELL = 64; // zooming further would show nothing more
export const READABLE_CELL = 36; // it holds five characters
export const SMALLEST_NUMBERED = 13; // the height of a cell that holds a line of text
const THINNEST_BLOCK = 48; // a 1 x 10,000 texture is drawn as a ribbon, not as a hair,
const WIDEST_STRETCHED = 24; // but none of its cells is stretched beyond this
const THINNEST_GAP = 1.5; // anything thinner would only make moiré
const SMALLEST_LANE = 2.5; // smaller channels are blended, for the same reason
const WIDEST_IGNORED_GAP = 8; // the pointer may cross this without losing its cell
const CLEARANCE = 12; // between the pin and the edge of the view, which its outline needs

/** A track in view, with the pixels that it covers, `first` up to but excluding `end`. */
export interface Span extends Track {
  first: number;
  end: number;
}

/**
 * The size of a cell when `extent` cells fill `room`. It is square, unless spare room can thicken
 * a thin block, or widen the cell towards the `wanted` pixels that its digits need.
 */
export function fittedCell(extent: Pair, block: Pair, room: Pair, wanted: number): Pair {
  const most = AXES.map((axis) => room[axis] / extent[axis]);
  const side = Math.min(...most, LARGEST_FITTED_CELL);
  const [width, height] = AXES.map((axis) =>
    Math.max(side, Math.min(most[axis], THINNEST_BLOCK / block[axis], WIDEST_STRETCHED)),
  );
  const widens = height >= SMALLEST_NUMBERED && most[0] >= wanted;
  return [widens ? Math.max(width, Math.min(most[0], 1.25 * wanted)) : width, height];
}

/** The part of a grid that is in view: maps between cells and CSS pixels. */
export class Viewport {
  size: Pair = [1, 1];
  sized = false;
  private fitted: Pair = [1, 1];
  private wanted = 0;
  private zoom = 1; // 1 shows the whole grid
  private readonly origin: Pair = [0, 0];

  constructor(public grid: Grid) {}

  /** The shorter side of a cell. */
  get cell(): number {
    return Math.min(...this.fitted) * this.zoom;
  }

  get zoomed(): boolean {
    return this.zoom > 1;
  }

  get canZoomIn(): boolean {
    return this.zoom < this.closest() - 0.001;
  }

  /** The side of a square cell whose number can be read. */
  get readable(): number {
    return Math.max(READABLE_CELL, 1.25 * this.wanted);
  }

  /** Whether a pixel's channels are too small to be told apart along an axis. */
  blends(axis: Axis): boolean {
    return this.grid.data.period[axis] > 1 && this.scale(axis) < SMALLEST_LANE;
  }

  scale(axis: Axis): number {
    return Math.max(this.cell, this.fitted[axis]);
  }

  toPixels(axis: Axis, position: number): number {
    return (position - this.origin[axis]) * this.scale(axis);
  }

  /** The rectangle of a cell or, given a level, of that level's item around the cell. */
  rect(offset: number, level = this.grid.data.levels.length - 1): Rect {
    const { grid } = this;
    return {
      x: this.toPixels(0, grid.start(0, offset, level)),
      y: this.toPixels(1, grid.start(1, offset, level)),
      width: grid.digits[0][level].size * this.scale(0),
      height: grid.digits[1][level].size * this.scale(1),
    };
  }

  /** Every track in view, or one for each pixel when cells are smaller than that. */
  spans(axis: Axis): Span[] {
    const spans: Span[] = [];
    for (let pixel = 0; pixel < this.size[axis]; pixel++) {
      const track = this.trackAt(axis, pixel, THINNEST_GAP);
      if (!track) continue;
      const last = spans.at(-1);
      if (last?.offset === track.offset) last.end = pixel + 1;
      else spans.push({ ...track, first: pixel, end: pixel + 1 });
    }
    return spans;
  }

  /** The offset of the cell that is drawn at a point. */
  pick(point: Pair): number | null {
    if (AXES.some((axis) => point[axis] < 0 || point[axis] >= this.size[axis])) return null;
    const [col, row] = AXES.map((axis) =>
      this.trackAt(axis, Math.floor(point[axis]), WIDEST_IGNORED_GAP),
    );
    return col && row && this.grid.holds(col, row) ? col.offset + row.offset : null;
  }

  /** Takes a new size, and perhaps another arrangement. What was at the centre stays there. */
  resize(size: Pair, grid = this.grid, fitted?: Pair, wanted = 0): void {
    const [col, row] = AXES.map(
      (axis) =>
        this.grid.nearest(axis, this.origin[axis] + this.size[axis] / this.scale(axis) / 2)[0],
    );
    const [cell, moved] = [this.cell, grid !== this.grid || `${size}` !== `${this.size}`];
    Object.assign(this, { size, grid, wanted, sized: true });
    this.fitted = fitted ?? fittedCell(grid.extent, grid.extent, size, wanted);
    if (this.zoomed) this.zoom = cell / Math.min(...this.fitted);
    this.zoomBy(1, [0, 0]);
    if (moved && this.zoomed) this.centre(col.offset + row.offset);
  }

  /** Zooms so that the point stays where it is. */
  zoomBy(factor: number, point: Pair = [this.size[0] / 2, this.size[1] / 2]): void {
    const anchor = AXES.map((axis) => this.origin[axis] + point[axis] / this.scale(axis));
    this.zoom = Math.min(Math.max(this.zoom * factor, 1), this.closest());
    for (const axis of AXES) this.moveTo(axis, anchor[axis] - point[axis] / this.scale(axis));
  }

  panBy(pixels: Pair): void {
    for (const axis of AXES) this.moveTo(axis, this.origin[axis] + pixels[axis] / this.scale(axis));
  }

  centre(offset: number): void {
    const { x, y, width, height } = this.rect(offset);
    this.panBy([x + (width - this.size[0]) / 2, y + (height - this.size[1]) / 2]);
  }

  /** Brings a cell clear of the edges: by a nudge when it is near, to the centre when it is far. */
  reveal(offset: number): void {
    const { x, y, width, height } = this.rect(offset);
    const past = (axis: Axis, start: number, length: number) => {
      const clear = Math.min(CLEARANCE, Math.max((this.size[axis] - length) / 2, 0));
      return Math.min(start - clear, 0) + Math.max(start + length + clear - this.size[axis], 0);
    };
    const beyond: Pair = [past(0, x, width), past(1, y, height)];
    if (Math.hypot(...beyond) > 2 * LARGEST_CELL) this.centre(offset);
    else this.panBy(beyond);
  }

  /** The greatest zoom. */
  private closest(): number {
    const side = Math.min(...this.fitted);
    const legible = side >= READABLE_CELL && this.fitted[0] >= this.wanted;
    return legible ? 1 : Math.max(LARGEST_CELL, this.readable) / side;
  }

  private moveTo(axis: Axis, origin: number): void {
    const most = this.grid.extent[axis] - this.size[axis] / this.scale(axis);
    this.origin[axis] = Math.max(Math.min(origin, most), 0);
  }

  private trackAt(axis: Axis, pixel: number, ignoredGap: number): Track | null {
    const scale = this.scale(axis);
    const [track, gap] = this.grid.nearest(axis, this.origin[axis] + (pixel + 0.5) / scale);
    if (gap * scale >= ignoredGap) return null;
    if (!this.blends(axis)) return track;
    // The channels take turns, pixel by pixel, so that any run of pixels has them all.
    const period = this.grid.data.period[axis];
    return this.grid.numbered(axis, track.number - (track.number % period) + (pixel % period));
  }
}
