import { FAINT, PADDING, type Palette, parse, ramp, specialName } from "../core/colours";
import { Grid, type GridData } from "../core/grid";
import type { Ask } from "../core/kernel";
import type { Sheet } from "../core/paint";
import { LANE_LETTERS, Placement, type PlacementData } from "../core/placement";
import { type PatchData, Values } from "../core/values";

export type Side = "tensor" | "texture";
export type ColourMode = "value" | "position" | "lane";
export const SIDES: readonly Side[] = ["tensor", "texture"];

/** Written by `glab/widgets/explorer.py`. */
export interface SceneData {
  revision: number;
  layout: string;
  layouts: { value: string; hint: string; disabled: boolean }[];
  dtype: string;
  placement: PlacementData;
  palette: Palette;
  special: Partial<Record<keyof Palette["special"], [count: number, first: number]>>;
  captions: Record<Side | "shape" | "bytes" | "padding", string>;
  padding: number;
  /** Empty for an empty tensor. */
  sheets: Partial<Record<Side, { grid: GridData; overview: PatchData }>>;
}

/** A tensor and its texels in one layout, with the values that the browser has so far. */
export class Scene {
  readonly placement: Placement;
  readonly arrays: Record<Side, { grid: Grid; values: Values }> | null = null;

  constructor(
    readonly data: SceneData,
    ask: Ask,
  ) {
    this.placement = new Placement(data.placement);
    const { tensor, texture } = data.sheets;
    if (!tensor || !texture) return;
    const array = (sheet: Side, { grid: gridData, overview }: typeof tensor) => {
      const grid = new Grid(gridData);
      const values = new Values(grid, overview, async (cols, rows) => {
        const request = { revision: data.revision, sheet, cols, rows };
        const [patch, [bytes]] = await ask<PatchData>("window", request);
        return { ...patch, values: bytes };
      });
      return { grid, values };
    };
    this.arrays = { tensor: array("tensor", tensor), texture: array("texture", texture) };
  }

  /** The two sheets, coloured by `mode`, with the lanes that are switched off drawn faintly. */
  sheets(mode: ColourMode, lanes: string): Record<Side, Sheet> | null {
    if (!this.arrays) return null;
    const { placement, data } = this;
    const { palette, dtype } = data;
    const laneCount = data.placement.lanes;
    const byValue = ramp(palette.value, palette.low, palette.high);
    const byPosition = ramp(palette.position, 0, placement.size - 1);
    const byLane = palette.lanes.map(parse);
    const faint = [...LANE_LETTERS].map((letter) => (lanes.includes(letter) ? 0 : FAINT));

    const colour = (value: number, element: number, lane: number): number => {
      if (!Number.isFinite(value)) return parse(palette.special[specialName(value)]) + faint[lane];
      if (mode === "value") return byValue(value) + faint[lane];
      return (mode === "lane" ? byLane[lane] : byPosition(element)) + faint[lane];
    };
    // Running the layout for each cell is the dear part of a frame, so skip it where it is idle.
    const needsLane = mode === "lane" || faint.slice(0, laneCount).includes(FAINT);
    const needsElement = mode === "position" || placement.padded;
    return {
      tensor: {
        ...this.arrays.tensor,
        dtype,
        colour: (element, value) =>
          colour(value, element, needsLane ? placement.slotOf(element) % laneCount : 0),
      },
      texture: {
        ...this.arrays.texture,
        dtype,
        colour: (slot, value) => {
          const element = needsElement ? placement.elementAt(slot) : 0;
          return element < 0 ? PADDING : colour(value, element, slot % laneCount);
        },
      },
    };
  }
}
