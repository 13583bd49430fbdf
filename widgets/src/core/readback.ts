import { FAINT, PADDING, type Palette, parse, ramp, valueColours } from "./colours";
import type { Sheet } from "./paint";
import { LANE_LETTERS, Placement, type PlacementData } from "./placement";
import type { Cells, SheetData } from "./values";

export type Side = "tensor" | "texture";
export type ColourMode = "value" | "position" | "lane";
const GREY = 0x80848c;

/** Written by `readback_data` in `glab/views/sheets.py`. */
export interface ReadbackData {
  layout: string;
  dtype: string;
  placement: PlacementData;
  palette: Palette;
  special: Partial<Record<keyof Palette["special"], [count: number, first: number]>>;
  captions: Record<Side | "shape" | "bytes" | "padding", string>;
  padding: number;
  /** Empty for an empty tensor. */
  sheets: Partial<Record<Side, SheetData>>;
  /** The lanes that hold no element are values that were skipped, and not padding. */
  skips?: boolean;
}

/** A tensor and its texels in one layout, with the values that the browser has so far. */
export class Readback {
  readonly placement: Placement;
  readonly arrays: Record<Side, Cells> | null = null;

  constructor(
    readonly data: ReadbackData,
    load: (sheet: SheetData) => Cells,
  ) {
    this.placement = new Placement(data.placement);
    const { tensor, texture } = data.sheets;
    if (tensor && texture) this.arrays = { tensor: load(tensor), texture: load(texture) };
  }

  /** The two sheets, coloured by `mode`, with the lanes that are switched off drawn faintly. */
  sheets(
    mode: ColourMode = "value",
    lanes = LANE_LETTERS,
    palette = this.data.palette,
  ): Record<Side, Sheet> | null {
    if (!this.arrays) return null;
    const { placement, data } = this;
    const { dtype } = data;
    const laneCount = data.placement.lanes;
    const byValue = valueColours(palette);
    const byPosition = ramp(palette.position, 0, placement.size - 1);
    const byLane = palette.lanes.map(parse);
    const faint = [...LANE_LETTERS].map((letter) => (lanes.includes(letter) ? 0 : FAINT));

    const colour = (value: number, element: number, lane: number): number => {
      if (mode === "value" || !Number.isFinite(value)) return byValue(value) + faint[lane];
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
          if (element >= 0) return colour(value, element, slot % laneCount);
          return data.skips ? (mode === "value" ? byValue(value) : GREY) + FAINT : PADDING;
        },
      },
    };
  }
}
