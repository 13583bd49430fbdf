import { AXES, Grid, type GridData, type Track } from "./grid";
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

/** Values for a frame, row by row. Those that are not `exact` are a neighbour's, for now. */
export interface Samples {
  values: Float64Array;
  exact: Uint8Array;
}

class Patch {
  private readonly tracks: Track[][];
  private readonly numbers: Map<number, number>[];
  private readonly values: ArrayLike<number>;

  constructor(grid: Grid, { cols, rows, type, values }: PatchData) {
    this.tracks = AXES.map((axis) => [cols, rows][axis].map((at) => grid.through(axis, at)));
    this.numbers = [cols, rows].map((offsets) => new Map(offsets.map((at, i) => [at, i])));
    this.values = new ARRAYS[type](aligned(values));
  }

  /** For each wanted track: that track if we have it, or else the last of ours before it. */
  match(axis: number, wanted: Track[]): { at: number; exact: boolean; inside: boolean }[] {
    const ours = this.tracks[axis];
    let before = 0;
    return wanted.map(({ start, offset }) => {
      const at = this.numbers[axis].get(offset);
      if (at !== undefined) return { at, exact: true, inside: true };
      while (before + 1 < ours.length && ours[before + 1].start <= start) before++;
      const inside = start >= ours[0].start && start <= ours[ours.length - 1].start;
      return { at: before, exact: false, inside };
    });
  }

  value(col: number, row: number): number {
    return this.values[row * this.tracks[0].length + col];
  }
}

/** What the browser knows of an array: an overview, and whatever it has fetched since. */
export class Values {
  private readonly patches: { cell?: Patch; window?: Patch; overview: Patch };

  constructor(
    private readonly grid: Grid,
    overview: PatchData,
    private readonly fetch: FetchPatch,
  ) {
    this.patches = { cell: undefined, window: undefined, overview: new Patch(grid, overview) };
  }

  /** A cell's own value, if it is known. */
  at(offset: number): number | undefined {
    const [col, row] = AXES.map((axis) => this.grid.through(axis, offset));
    const { values, exact } = this.sample([col], [row]);
    return exact[0] ? values[0] : undefined;
  }

  sample(cols: Track[], rows: Track[]): Samples {
    const values = new Float64Array(cols.length * rows.length);
    const exact = new Uint8Array(values.length);
    const { overview, window, cell } = this.patches;
    for (const patch of [overview, window, cell]) {
      if (!patch) continue;
      const across = patch.match(0, cols);
      patch.match(1, rows).forEach((row, r) => {
        if (!row.inside && patch !== overview) return;
        for (let c = 0, i = r * cols.length; c < cols.length; c++, i++) {
          const col = across[c];
          if (exact[i] || (!col.inside && patch !== overview)) continue;
          values[i] = patch.value(col.at, row.at);
          exact[i] = Number(col.exact && row.exact);
        }
      });
    }
    return { values, exact };
  }

  async loadWindow(cols: Track[], rows: Track[]): Promise<void> {
    this.patches.window = await this.load(cols, rows);
  }

  async loadCell(offset: number): Promise<void> {
    const [col, row] = AXES.map((axis) => this.grid.through(axis, offset));
    this.patches.cell = await this.load([col], [row]);
  }

  private async load(cols: Track[], rows: Track[]): Promise<Patch> {
    const offsets = (tracks: Track[]) => tracks.map(({ offset }) => offset);
    return new Patch(this.grid, await this.fetch(offsets(cols), offsets(rows)));
  }
}
