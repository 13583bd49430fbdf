/** The inputs under an effect: one for each of its parameters. */
import type { AnyModel } from "@anywidget/types";
import { element, fill } from "../core/dom";
import { watch } from "../core/kernel";

export interface Parameter {
  name: string;
  kind: "float" | "int" | "bool";
  min: number;
  max: number;
  step: number;
}

export function input(
  type: string,
  label: string,
  changed: (node: HTMLInputElement) => void,
): HTMLInputElement {
  const node = Object.assign(element("input", "input"), { type, ariaLabel: label });
  node.dataset.lmSuppressShortcuts = "true";
  node.addEventListener("input", () => changed(node));
  return node;
}

/** Sets a trait at once in the browser, and tells the kernel. */
export function commit(model: AnyModel, trait: string, value: unknown): void {
  model.set(trait, value);
  model.save_changes();
}

export function short(value: number): string {
  return String(Number(value.toPrecision(4))).replace("Infinity", "inf");
}

export function sliders(model: AnyModel, signal: AbortSignal): HTMLElement {
  const root = element("div", "sliders");
  let refreshers: (() => void)[] = [];
  const row = ({ name, kind, min, max, step }: Parameter) => {
    const node = input(kind === "bool" ? "checkbox" : "range", name, ({ checked, value }) => {
      const values = { ...model.get("values"), [name]: kind === "bool" ? checked : Number(value) };
      commit(model, "values", values);
    });
    Object.assign(node, { min, max, step });
    const readout = element("span", "number");
    refreshers.push(() => {
      const value = model.get("values")[name] ?? 0;
      if (kind === "bool") node.checked = value;
      else [node.value, readout.textContent] = [value, short(value)];
    });
    return element("label", "slider", element("span", "label", name), node, readout);
  };
  const refresh = () => {
    for (const each of refreshers) each();
  };
  const rebuild = () => {
    refreshers = [];
    const parameters: Parameter[] = model.get("_effect").parameters;
    const longest = Math.max(0, ...parameters.map(({ name }) => name.length));
    root.style.setProperty("--glab-label", `${longest + 1}ch`);
    fill(root, ...parameters.map(row));
    refresh();
  };
  rebuild();
  watch(model, ["_effect"], rebuild, signal);
  watch(model, ["values"], refresh, signal);
  return root;
}
