import { AXES, type Axis, Grid, type GridData, type Pair, type Track } from "./grid";
import type { Ask } from "./kernel";

const ARRAYS = {
  float64: Float64Array,
  float32: Float32Array,
  int32: Int32Array,
  uint8: Uint8Array,
};

/** The values where some columns cross some rows, row by row. See `glab/views/sheets.py`. */
export interface PatchData {
  cols: number[];
  rows: number[];
  type: keyof typeof ARRAYS;
  values: DataView;
}

export interface SheetData {
  name: string;
  grid: GridData;
  overview: PatchData;
}

export interface Cells {
  grid: Grid;
  values: Values;
}

/** A sheet's cells, which fetch what the overview lacks from that `revision` of the data. */
export function loadCells(data: SheetData, revision: number, ask: Ask): Cells {
  const grid = new Grid(data.grid);
  const values = new Values(grid, data.overview, async (cols, rows) => {
    const request = { revision, sheet: data.name, cols, rows };
    const [patch, [bytes]] = await ask<PatchData>("window", request);
    return { ...patch, values: bytes };
  });
  return { grid, values };
}

/** A copy, because a message's buffers are not aligned. */
export function aligned(view: DataView): ArrayBuffer {
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength).slice().buffer;
}

type FetchPatch = (cols: number[], rows: number[]) => Promise<PatchData>;

/** How well a frame knows a cell. A stand-in is the value of a cell nearby. */
export const [UNKNOWN, STAND_IN, EXACT] = [0, 1, 2];

/** Values for a frame, row by row. */
export interface Samples {
  values: Float64Array;
  known: Uint8Array;
}

/** Some columns and rows of an arrangement, and how many cells away a stand-in may be along each. */
interface Wanted {
  grid: Grid;
  cols: Track[];
  rows: Track[];
  reach: Pair;
}

/** The evenly spread cells of `Grid.sample` in Python. It serves any arrangement of the blocks. */
class Overview {
  readonly values: Iterable<number> & ArrayLike<number>;
  private readonly taken: Pair;

  constructor(
    private readonly grid: Grid,
    { cols, rows, type, values }: PatchData,
  ) {
    this.taken = [cols.length, rows.length];
    this.values = new ARRAYS[type](aligned(values));
  }

  fill({ values, known }: Samples, { grid, cols, rows, reach }: Wanted): void {
    const { levels } = grid.data;
    const uneven = levels.flatMap(({ count, cols }, k) =>
      cols !== this.grid.data.levels[k].cols || count % cols ? k : [],
    );
    let runs: Run[] = [];
    let runsFor: string | undefined;
    rows.forEach((row, r) => {
      // Rows that differ in no rearranged or ragged level cross the same columns of ours.
      const key = uneven.map((k) => row.digits[k]).join();
      if (key !== runsFor) runs = this.runs(grid, cols, row);
      runsFor = key;
      for (const { first, across } of runs) {
        const { number } = this.grid.through(1, cols[first].offset + row.offset);
        const [at, away] = this.before(1, number);
        if (away > reach[1]) continue;
        for (let c = 0, i = r * cols.length + first; c < across.length; c++, i++) {
          const aside = across[c][1];
          if (aside > reach[0]) continue;
          values[i] = this.values[at * this.taken[0] + across[c][0]];
          known[i] = away || aside ? STAND_IN : EXACT;
        }
      }
    });
  }

  /** Splits a row of the frame into runs that each lie along one row of ours. */
  private runs(grid: Grid, cols: Track[], row: Track): Run[] {
    const runs: Run[] = [];
    let last = -1;
    cols.forEach((col, first) => {
      if (!grid.holds(col, row)) {
        last = -1;
        return;
      }
      const [x, y] = AXES.map((axis) => this.grid.through(axis, col.offset + row.offset).number);
      if (y !== last) runs.push({ first, across: [] });
      runs[runs.length - 1].across.push(this.before(0, x));
      last = y;
    });
    return runs;
  }

  /** The last of our tracks up to that one that has the same channel, and how far back it is. */
  private before(axis: Axis, number: number): Pair {
    const period = this.grid.data.period[axis];
    const [total, taken] = [this.grid.tracks[axis] / period, this.taken[axis] / period];
    const pixel = Math.floor(number / period);
    const k = Math.floor(((pixel + 1) * taken - 1) / total);
    return [k * period + (number % period), (pixel - Math.floor((k * total) / taken)) * period];
  }
}

interface Run {
  first: number;
  across: Pair[];
}

/** The cells that were last fetched. It serves only the arrangement that asked for them. */
class Fetched {
  private readonly values: ArrayLike<number>;

  constructor(
    readonly grid: Grid,
    private readonly tracks: Track[][],
    { type, values }: PatchData,
  ) {
    this.values = new ARRAYS[type](aligned(values));
  }

  fill({ values, known }: Samples, { cols, rows, reach }: Wanted): void {
    const across = this.match(0, cols, reach[0]);
    this.match(1, rows, reach[1]).forEach(([row, down], r) => {
      for (let c = 0, i = r * cols.length; down && c < cols.length; c++, i++) {
        const how = Math.min(down, across[c][1]);
        if (how === UNKNOWN || how < known[i]) continue;
        values[i] = this.values[row * this.tracks[0].length + across[c][0]];
        known[i] = how;
      }
    });
  }

  /** For each wanted track: ours that is nearest and has the same channel, and how good it is. */
  private match(axis: Axis, wanted: Track[], reach: number): Pair[] {
    const [ours, period] = [this.tracks[axis], this.grid.data.period[axis]];
    let near = 0;
    return wanted.map(({ number }) => {
      const distance = (k: number) =>
        (ours[k].number - number) % period ? Infinity : Math.abs(ours[k].number - number);
      while (near + 1 < ours.length && ours[near].number < number) near++;
      let best = near;
      const last = Math.min(near + 2 * period, ours.length - 1);
      for (let k = Math.max(near - 2 * period, 0); k <= last; k++) {
        if (distance(k) < distance(best)) best = k;
      }
      const inside = number >= ours[0].number && number <= ours[ours.length - 1].number;
      const close = inside && Number.isFinite(distance(best)) && distance(best) <= reach;
      return [best, distance(best) === 0 ? EXACT : close ? STAND_IN : UNKNOWN];
    });
  }
}

/** What the browser knows of an array: an overview, and whatever it has fetched since. */
export class Values {
  private readonly overview: Overview;
  private window: Fetched | undefined;
  private readonly cells = new Map<number, number>();
  private characters: number | undefined;

  constructor(
    private readonly grid: Grid,
    overview: PatchData,
    private readonly fetch: FetchPatch,
  ) {
    this.overview = new Overview(grid, overview);
  }

  /** The length of the longest number in the overview, if they are whole numbers. */
  get longest(): number {
    if (this.characters === undefined) {
      let [low, high] = [0, 0];
      for (const value of this.overview.values) {
        low = Math.min(low, value);
        high = Math.max(high, value);
      }
      this.characters = Math.max(String(low).length, String(high).length);
    }
    return this.characters;
  }

  /** A cell's own value, if it is known. */
  at(offset: number): number | undefined {
    const grid = this.window?.grid ?? this.grid;
    const [cols, rows] = AXES.map((axis) => [grid.through(axis, offset)]);
    const { values, known } = this.sample({ grid, cols, rows, reach: [0, 0] });
    return known[0] ? values[0] : this.cells.get(offset);
  }

  sample(wanted: Wanted): Samples {
    const size = wanted.cols.length * wanted.rows.length;
    const samples = { values: new Float64Array(size), known: new Uint8Array(size) };
    this.overview.fill(samples, wanted);
    if (this.window?.grid === wanted.grid) this.window.fill(samples, wanted);
    return samples;
  }

  async loadWindow({ grid, cols, rows }: Wanted): Promise<void> {
    const [across, down] = [cols, rows].map((tracks) => tracks.map(({ offset }) => offset));
    this.window = new Fetched(grid, [cols, rows], await this.fetch(across, down));
  }

  async loadCell(offset: number): Promise<void> {
    const { type, values } = await this.fetch([offset], [0]);
    this.cells.set(offset, new ARRAYS[type](aligned(values))[0]);
  }
}
