import { compile, type Env, type Expr, evaluate } from "../expr";

export interface Step {
  name: string;
  expr: Expr;
}

/** What `Placement.describe()` returns. */
export interface PlacementData {
  shape: number[];
  axes: string[];
  layers: number;
  height: number;
  width: number;
  lanes: number;
  forward: Step[];
  backward: Step[];
  valid: Expr[];
  /** Elements share slots, so there are no steps back. */
  overlaps?: boolean;
}

export const LANE_LETTERS = "RGBA";
/** The axes of the texels array, outermost first. */
export const COORDINATES = ["layer", "y", "x", "lane"];

export function unravel(offset: number, shape: number[]): number[] {
  const index = shape.map(() => 0);
  for (let axis = shape.length - 1, rest = offset; axis >= 0; axis--) {
    index[axis] = rest % shape[axis];
    rest = Math.floor(rest / shape[axis]);
  }
  return index;
}

export function ravel(index: number[], shape: number[]): number {
  return index.reduce((offset, i, axis) => offset * shape[axis] + i, 0);
}

/** Runs a layout's steps. An *element* is an offset in the tensor, a *slot* one in its texels. */
export class Placement {
  readonly texelShape: number[];
  readonly size: number;
  readonly slotOf: (element: number) => number;
  /** Gives -1 for padding, and the first of the elements that share a slot. */
  readonly elementAt: (slot: number) => number;
  readonly padded: boolean;
  private readonly sharers = new Map<number, number[]>();

  constructor(readonly data: PlacementData) {
    const { shape, axes, forward, backward, valid } = data;
    this.texelShape = [data.layers, data.height, data.width, data.lanes];
    this.size = shape.reduce((a, b) => a * b, 1);
    const tensor = { names: axes, shape };
    const texels = { names: COORDINATES, shape: this.texelShape };
    this.slotOf = converter(tensor, forward, [], texels);
    for (let at = 0; data.overlaps && at < this.size; at++) {
      const slot = this.slotOf(at);
      if (!this.sharers.get(slot)?.push(at)) this.sharers.set(slot, [at]);
    }
    this.elementAt = data.overlaps
      ? (slot) => this.sharing(slot)[0] ?? -1
      : converter(texels, backward, valid, tensor);
    const held = data.overlaps ? this.sharers.size : this.size;
    this.padded = this.texelShape.reduce((a, b) => a * b) > held;
  }

  /** The elements in a slot, under a layout that overlaps. Under any other, none. */
  sharing(slot: number): number[] {
    return this.sharers.get(slot) ?? [];
  }

  /** The value of every name on the way from an element to its texel. */
  forward(element: number): Env {
    return work(this.data.axes, unravel(element, this.data.shape), this.data.forward);
  }

  backward(slot: number): Env {
    return work(COORDINATES, unravel(slot, this.texelShape), this.data.backward);
  }
}

function work(names: string[], values: number[], steps: Step[]): Env {
  const env = Object.fromEntries(names.map((name, i) => [name, values[i]]));
  for (const { name, expr } of steps) env[name] = evaluate(expr, env);
  return env;
}

interface Space {
  names: string[];
  shape: number[];
}

/** From an offset in one space to an offset in the other. It runs for every pixel of a frame. */
function converter(from: Space, steps: Step[], valid: Expr[], to: Space) {
  const names = [...from.names];
  const compiled = steps.map(({ name, expr }) => {
    const step = compile(expr, names);
    names.push(name);
    return step;
  });
  const conditions = valid.map((expr) => compile(expr, names));
  const results = to.names.map((name) => names.lastIndexOf(name));
  const known = new Float64Array(names.length);
  const rank = from.shape.length;
  return (offset: number): number => {
    for (let axis = rank - 1, rest = offset; axis >= 0; axis--) {
      const above = Math.floor(rest / from.shape[axis]);
      known[axis] = rest - above * from.shape[axis];
      rest = above;
    }
    for (let i = 0; i < compiled.length; i++) known[rank + i] = compiled[i](known);
    for (const holds of conditions) if (!holds(known)) return -1;
    let result = 0;
    for (let i = 0; i < results.length; i++) result = result * to.shape[i] + known[results[i]];
    return result;
  };
}
