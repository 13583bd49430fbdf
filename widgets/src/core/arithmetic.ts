/** A layout's steps as a row of cards: the formula above, the numbers filled in beneath. */

import { type Env, type Expr, evaluate, format } from "../expr";
import { element } from "./dom";
import { COORDINATES, type Placement, type Step } from "./placement";

export type Direction = "forward" | "backward";

/** With no `env`, the cards hold the formulas alone. Their sizes do not depend on it. */
export function cards(placement: Placement, direction: Direction, env?: Env): HTMLElement[] {
  const { data } = placement;
  const results = direction === "forward" ? COORDINATES : data.axes;
  const conditions = direction === "backward" ? data.valid : [];
  const widest = widestValues(placement);

  const step = ({ name, expr }: Step) => {
    const worked = (values: Env) => (Array.isArray(expr) ? `${format(expr, values)} = ` : "");
    const formula = element("span", "formula", element("b", "", name), ` = ${format(expr)}`);
    const numbers = env ? [worked(env), element("b", "", `${env[name]}`)] : [];
    const kind = results.includes(name) ? "card card-result" : "card";
    return card(kind, formula, numbers, `${worked(widest)}${widest[name]}`.length);
  };
  const condition = (expr: Expr) => {
    const holds = env && evaluate(expr, env) !== 0;
    const numbers = env ? [`${format(expr, env)} `, element("b", "", holds ? "yes" : "no")] : [];
    const formula = element("span", "formula", `${format(expr)} ?`);
    const kind = holds === false ? "card card-failed" : "card";
    return card(kind, formula, numbers, format(expr, widest).length + 4);
  };
  return [...worthShowing(placement, direction).map(step), ...conditions.map(condition)];
}

function card(kind: string, formula: Node, numbers: (Node | string)[], width: number) {
  const worked = element("span", "worked", ...numbers);
  worked.style.width = `${width}ch`;
  return element("div", kind, formula, worked);
}

/** Leaves out the constants that nothing uses, such as `layer = 0` in a texture of one layer. */
function worthShowing({ data }: Placement, direction: Direction): Step[] {
  const steps = data[direction];
  const used = new Set([...steps.map(({ expr }) => expr), ...data.valid].flatMap(namesIn));
  for (const name of direction === "forward" ? ["x", "y"] : data.axes) used.add(name);
  return steps.filter(({ name, expr }) => typeof expr !== "number" || used.has(name));
}

function namesIn(expr: Expr): string[] {
  if (typeof expr === "number") return [];
  return typeof expr === "string" ? [expr] : [...namesIn(expr[1]), ...namesIn(expr[2])];
}

/** A large value for each name, from the two ends of the mapping. */
function widestValues(placement: Placement): Env {
  const lastSlot = placement.texelShape.reduce((a, b) => a * b) - 1;
  const [a, b] = [placement.forward(placement.size - 1), placement.backward(lastSlot)];
  const names = Object.keys({ ...a, ...b });
  return Object.fromEntries(names.map((name) => [name, Math.max(a[name] ?? 0, b[name] ?? 0)]));
}
