import type { Rect } from "./dom";
import { AXES, type Axis, type Grid, type Pair, type Track } from "./grid";

/** Sizes in CSS pixels. */
const LARGEST_FITTED_CELL = 42;
const LARGEST_CELL = 64;
export const READABLE_CELL = 36;
const THINNEST_GRID = 18; // a 1 x 10,000 texture is drawn as a ribbon, not as a hair
const THINNEST_GAP = 1.5; // anything thinner would only make moiré
const SMALLEST_LANE = 2.5; // smaller lanes take turns, pixel by pixel, for the same reason
const WIDEST_IGNORED_GAP = 8; // the pointer may cross this without losing its cell

/** A track in view, with the pixels that it covers, `first` up to but excluding `end`. */
export interface Span extends Track {
  first: number;
  end: number;
}

/** The part of a grid that is in view: maps between cells and CSS pixels. */
export class Viewport {
  size: Pair = [1, 1];
  private zoom = 1; // 1 shows the whole grid
  private readonly origin: Pair = [0, 0];

  constructor(readonly grid: Grid) {}

  /** Pixels per cell when the whole grid is shown in `size`. */
  fittedCell(size = this.size): number {
    const [width, height] = this.grid.extent;
    return Math.min(size[0] / width, size[1] / height, LARGEST_FITTED_CELL);
  }

  get cell(): number {
    return this.fittedCell() * this.zoom;
  }

  get zoomed(): boolean {
    return this.zoom > 1;
  }

  get canZoomIn(): boolean {
    return this.fittedCell() < READABLE_CELL && this.cell < LARGEST_CELL - 0.01;
  }

  scale(axis: Axis): number {
    return Math.max(this.cell, THINNEST_GRID / this.grid.extent[axis]);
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

  resize(size: Pair): void {
    this.size = size;
    this.zoomBy(1, [0, 0]);
  }

  /** Zooms so that the point stays where it is. */
  zoomBy(factor: number, point: Pair = [this.size[0] / 2, this.size[1] / 2]): void {
    const anchor = AXES.map((axis) => this.origin[axis] + point[axis] / this.scale(axis));
    const most = this.fittedCell() < READABLE_CELL ? LARGEST_CELL / this.fittedCell() : 1;
    this.zoom = Math.min(Math.max(this.zoom * factor, 1), most);
    for (const axis of AXES) this.moveTo(axis, anchor[axis] - point[axis] / this.scale(axis));
  }

  panBy(pixels: Pair): void {
    for (const axis of AXES) this.moveTo(axis, this.origin[axis] + pixels[axis] / this.scale(axis));
  }

  centre(offset: number): void {
    const { x, y, width, height } = this.rect(offset);
    this.panBy([x + (width - this.size[0]) / 2, y + (height - this.size[1]) / 2]);
  }

  /** Brings a cell into view: by a nudge when it is near, to the centre when it is far. */
  reveal(offset: number): void {
    const { x, y, width, height } = this.rect(offset);
    const beyond: Pair = [
      Math.min(x, 0) + Math.max(x + width - this.size[0], 0),
      Math.min(y, 0) + Math.max(y + height - this.size[1], 0),
    ];
    if (Math.hypot(...beyond) > 2 * LARGEST_CELL) this.centre(offset);
    else this.panBy(beyond);
  }

  private moveTo(axis: Axis, origin: number): void {
    const most = this.grid.extent[axis] - this.size[axis] / this.scale(axis);
    this.origin[axis] = Math.max(Math.min(origin, most), 0);
  }

  private trackAt(axis: Axis, pixel: number, ignoredGap: number): Track | null {
    const scale = this.scale(axis);
    const [track, gap] = this.grid.nearest(axis, this.origin[axis] + (pixel + 0.5) / scale);
    if (gap * scale >= ignoredGap) return null;
    return scale < SMALLEST_LANE ? this.grid.inLane(axis, track, pixel) : track;
  }
}
