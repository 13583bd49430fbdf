/** A compiled computation, as `glab/effects/description.py` writes it. Sizes may be named. */
import { type Env, type Expr, evaluate } from "../expr";
import type { Format, FormatCode } from "./textures";

export interface Slot {
  name: string;
  shape: Expr[];
  dtype: string;
  format: FormatCode;
  layered: boolean;
  width: Expr;
  height: Expr;
  layers: Expr;
  lanes: number;
}

export interface Pass {
  name: string;
  glsl: string;
  reads: Record<string, number>; // sampler name -> slot
  writes: number;
  targets: number; // layers written by each draw
  side?: number; // one draw covers at most this many texels squared
  scalars: Record<string, number>; // uniform name -> position among the scalars
  sizes: Record<string, Expr>;
}

export interface Program {
  passes: Pass[];
  slots: Slot[];
  inputs: number;
  outputs: number[];
}

/** The texture that a slot needs at these sizes, or null if it holds nothing. */
export function formatOf(slot: Slot, sizes: Env): Format | null {
  const [width, height, layers, ...shape] = [
    slot.width,
    slot.height,
    slot.layers,
    ...slot.shape,
  ].map((size) => evaluate(size, sizes));
  if (Math.min(width, height, layers, ...shape) <= 0) return null;
  return { width, height, layers, lanes: slot.lanes, code: slot.format, layered: slot.layered };
}
