/** Where each cell of a flat array sits on a plane. `glab/views/grid.py` chooses the arrangement. */

export type Axis = 0 | 1;
export type Pair = [x: number, y: number];
export const AXES: readonly Axis[] = [0, 1];

export interface Level {
  count: number;
  stride: number;
  cols: number;
  gap: Pair;
}

export interface GridData {
  levels: Level[];
  plane: number;
  label: string;
  row_step: number;
}

/** One level, seen along one axis. Lengths are in cells. */
interface Digit {
  count: number;
  stride: number;
  size: number;
  gap: number;
}

/** A column or a row of cells. A cell's offset is the sum of its column's and its row's. */
export interface Track {
  offset: number;
  start: number;
  digits: number[];
}

export class Grid {
  readonly extent: Pair = [1, 1];
  readonly digits: [Digit[], Digit[]] = [[], []];
  private readonly ragged: number[];

  constructor(readonly data: GridData) {
    for (const { count, stride, cols, gap } of data.levels.toReversed()) {
      const counts = [cols, Math.ceil(count / cols)];
      const strides = [stride, stride * cols];
      for (const axis of AXES) {
        const size = this.extent[axis];
        this.digits[axis].unshift({
          count: counts[axis],
          stride: strides[axis],
          size,
          gap: gap[axis],
        });
        this.extent[axis] = counts[axis] * (size + gap[axis]) - gap[axis];
      }
    }
    this.ragged = data.levels.flatMap(({ count, cols }, level) => (count % cols ? [level] : []));
  }

  /** Which item of each level holds the cell. */
  items(offset: number): number[] {
    return this.data.levels.map(({ count, stride }) => Math.floor(offset / stride) % count);
  }

  /** The column (axis 0) or the row (axis 1) through a cell. */
  through(axis: Axis, offset: number): Track {
    const digits = this.items(offset).map((item, level) => {
      const { cols } = this.data.levels[level];
      return axis === 0 ? item % cols : Math.floor(item / cols);
    });
    return this.track(axis, digits);
  }

  /** The track nearest to a position, and the width of the gap that the position is in, or 0. */
  nearest(axis: Axis, position: number): [Track, number] {
    let rest = position;
    let inGap = rest < 0 || rest > this.extent[axis] ? Number.POSITIVE_INFINITY : 0;
    const digits = this.digits[axis].map(({ count, size, gap }) => {
      const digit = Math.min(Math.max(Math.floor((rest + gap / 2) / (size + gap)), 0), count - 1);
      rest -= digit * (size + gap);
      if (rest < 0 || rest > size) inGap ||= gap;
      return digit;
    });
    return [this.track(axis, digits), inGap];
  }

  /** The same texel's track through another lane, counting round. Without lanes, the same track. */
  inLane(axis: Axis, track: Track, turn: number): Track {
    const level = this.data.plane + 1;
    const lanes = this.digits[axis].at(level);
    return lanes ? this.track(axis, track.digits.with(level, turn % lanes.count)) : track;
  }

  /** False where a level's last row stops short. */
  holds(col: Track, row: Track): boolean {
    for (const level of this.ragged) {
      const { count, cols } = this.data.levels[level];
      if (row.digits[level] * cols + col.digits[level] >= count) return false;
    }
    return true;
  }

  /** The cells that follow this one in a straight line, to the edge of the grid. */
  *walk(offset: number, axis: Axis, direction: 1 | -1): Generator<number> {
    const tracks = AXES.map((each) => this.through(each, offset));
    const { digits } = tracks[axis];
    const last = this.digits[axis].map(({ count }) => count - 1);
    for (;;) {
      const level = digits.findLastIndex((digit, i) => digit !== (direction > 0 ? last[i] : 0));
      if (level < 0) return;
      digits[level] += direction;
      for (let i = level + 1; i < digits.length; i++) digits[i] = direction > 0 ? 0 : last[i];
      tracks[axis] = this.track(axis, digits);
      if (this.holds(tracks[0], tracks[1])) yield tracks[0].offset + tracks[1].offset;
    }
  }

  /** Where the item of `level` around a cell starts. It allocates nothing: a hover needs many. */
  start(axis: Axis, offset: number, level: number): number {
    let start = 0;
    for (let i = 0; i <= level; i++) {
      const { count, stride, cols } = this.data.levels[i];
      const { size, gap } = this.digits[axis][i];
      const item = Math.floor(offset / stride) % count;
      start += (axis === 0 ? item % cols : Math.floor(item / cols)) * (size + gap);
    }
    return start;
  }

  /** The start and length of the item of `level` that a track runs through. */
  bounds(axis: Axis, track: Track, level: number): Pair {
    const { start } = this.track(axis, track.digits.slice(0, level + 1));
    return [start, this.digits[axis][level].size];
  }

  private track(axis: Axis, digits: number[]): Track {
    const track = { offset: 0, start: 0, digits };
    digits.forEach((digit, level) => {
      const { stride, size, gap } = this.digits[axis][level];
      track.offset += digit * stride;
      track.start += digit * (size + gap);
    });
    return track;
  }
}
