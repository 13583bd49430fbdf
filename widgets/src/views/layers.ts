import { button } from "../core/controls";
import { element, fill } from "../core/dom";
import { rowsMovedBy } from "../core/gestures";

export interface Layer {
  name: string;
  cells: string[];
  reads: string[];
  largest: string;
  fusedInto: string | null;
  bars: Record<string, number | undefined>;
}

/** Written by `table_data` in `glab/views/model.py`. */
export interface TableData {
  name: string;
  totals: string;
  overflow: string | null;
  columns: { name: string; title: string; hint: string; ranks: number[] }[];
  rows: Layer[];
}

interface Actions {
  sort(column: string): void;
  open(layer: string | null): void;
  point(layer: Layer | null): void;
}

const SVG = "http://www.w3.org/2000/svg";
const ROW = 20; // pixels; model.css takes this from --glab-row
const LANE = 5; // pixels between two wires, which can then be told apart
const MOST_LANES = 7; // further wires share the last, so that the names keep their room

function svg(tag: string, attributes: Record<string, string | number>): SVGElement {
  const node = document.createElementNS(SVG, tag) as SVGElement;
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  return node;
}

/** The layers as rows that can be sorted, with their connections drawn down the left. */
export class LayerTable {
  readonly root = element("div", "layers");
  private readonly body = element("div", "rows");
  private readonly wires = svg("svg", { class: "glab-wires", "aria-hidden": "true" });
  private readonly heads: HTMLElement[];
  private readonly rows: HTMLElement[];
  private readonly numbers: Map<string, number>;
  private readonly edges: { from: number; to: number; path: SVGElement }[] = [];
  private order: number[] = [];
  private cursor = -1;
  private opened = -1;

  constructor(
    private readonly data: TableData,
    private readonly actions: Actions,
  ) {
    const id = Math.random().toString(36).slice(2);
    this.numbers = new Map(data.rows.map(({ name }, k) => [name, k]));
    this.rows = data.rows.map((layer, k) => this.makeRow(layer, k, `glab-${id}-${k}`));
    this.heads = data.columns.map(({ name, title, hint }) => {
      const sort = button(title, hint, () => actions.sort(name));
      return Object.assign(element("span", "", sort), { role: "columnheader" });
    });
    const head = Object.assign(element("div", "row head", ...this.heads), { role: "row" });
    Object.assign(this.root, { role: "grid", tabIndex: 0, ariaLabel: "layers" });
    this.root.style.setProperty("--glab-row", `${ROW}px`);
    this.root.addEventListener("keydown", (event) => this.press(event));
    this.body.addEventListener("pointerleave", () => this.point(this.cursor));
    fill(this.root, head, this.body);
    this.drawWires();
  }

  readersOf(name: string): string[] {
    return this.data.rows.filter(({ reads }) => reads.includes(name)).map((row) => row.name);
  }

  sort(name: string, descending: boolean): void {
    const { columns } = this.data;
    const { ranks } = columns.find((column) => column.name === name) ?? columns[0];
    const sign = descending ? -1 : 1;
    this.order = ranks.map((_, k) => k).sort((a, b) => sign * (ranks[a] - ranks[b]));
    this.heads.forEach((head, k) => {
      head.ariaSort = columns[k].name !== name ? null : descending ? "descending" : "ascending";
    });
    this.root.classList.toggle("glab-in-order", name === "layer" && !descending);
    fill(this.body, this.wires, ...this.order.map((k) => this.rows[k]));
    this.root.scrollTop = 0;
    this.reveal(this.opened);
  }

  /** Marks the layer that is open. The table has then shrunk, so its row is brought into view. */
  choose(name: string | null): void {
    if (this.opened >= 0) this.rows[this.opened].ariaSelected = "false";
    this.opened = name === null ? -1 : (this.numbers.get(name) ?? -1);
    if (this.opened < 0) return;
    this.rows[this.opened].ariaSelected = "true";
    this.move(this.opened);
  }

  /** Puts the keyboard's cursor on a layer. */
  go(name: string): void {
    this.move(this.numbers.get(name) ?? 0);
  }

  private makeRow(layer: Layer, k: number, id: string): HTMLElement {
    const cells = layer.cells.map((text, column) => {
      const cell = element("span", "", element("bdi", "", text));
      const bar = layer.bars[this.data.columns[column].name];
      if (bar) cell.style.setProperty("--glab-filled", `${100 * bar}%`);
      cell.classList.toggle("glab-overflow", column > 1 && text === "overflow");
      return Object.assign(cell, { role: "gridcell", title: column < 7 ? text : "" });
    });
    const row = element("div", layer.fusedInto ? "row fused" : "row", ...cells);
    row.addEventListener("pointerenter", () => this.point(k));
    row.addEventListener("click", () => this.toggle(k));
    return Object.assign(row, { role: "row", id, ariaSelected: "false" });
  }

  /** Neighbours are joined by a straight line. A longer connection takes the nearest free lane. */
  private drawWires(): void {
    const links = this.data.rows.flatMap(({ reads }, to) =>
      reads.flatMap((name) => {
        const from = this.numbers.get(name);
        return from === undefined ? [] : [{ from, to, lane: 0 }];
      }),
    );
    const lanes: (typeof links)[] = [];
    for (const link of links.toSorted((a, b) => a.to - a.from - (b.to - b.from))) {
      if (link.to - link.from === 1) continue;
      const clear = ({ from, to }: typeof link) =>
        from === link.from || to <= link.from || from >= link.to;
      let lane = lanes.findIndex((taken) => taken.every(clear));
      if (lane < 0) lane = lanes.push([]) - 1;
      lanes[lane].push(link);
      link.lane = Math.min(lane + 1, MOST_LANES);
    }
    const x = 9 + LANE * Math.min(lanes.length, MOST_LANES);
    const y = (k: number) => (k + 0.5) * ROW;
    for (const { from, to, lane } of links) {
      const out = lane ? x - 2 - lane * LANE : x;
      const [top, bottom] = [y(from), y(to)];
      const d = `M${x} ${top}Q${out} ${top} ${out} ${top + 9}V${bottom - 9}Q${out} ${bottom} ${x} ${bottom}`;
      this.edges.push({ from, to, path: svg("path", { d }) });
    }
    const dots = this.rows.map((_, k) => svg("circle", { cx: x, cy: y(k), r: 2.5 }));
    fill(this.wires, ...this.edges.map(({ path }) => path), ...dots);
    this.root.style.setProperty("--glab-gutter", `${x + 5}px`);
  }

  private point(k: number): void {
    for (const node of this.body.querySelectorAll(".glab-linked"))
      node.classList.remove("glab-linked");
    for (const { from, to, path } of this.edges) {
      if (from !== k && to !== k) continue;
      path.classList.add("glab-linked");
      this.rows[from === k ? to : from].classList.add("glab-linked");
    }
    this.actions.point(this.data.rows[k] ?? null);
  }

  private toggle(k: number): void {
    this.move(k);
    this.actions.open(k === this.opened ? null : this.data.rows[k].name);
  }

  private move(k: number): void {
    this.rows[this.cursor]?.classList.remove("glab-cursor");
    this.cursor = k;
    this.rows[k].classList.add("glab-cursor");
    this.root.setAttribute("aria-activedescendant", this.rows[k].id);
    this.reveal(k);
    this.point(k);
  }

  /** `scrollIntoView` would move the notebook too. */
  private reveal(k: number): void {
    if (k < 0) return;
    const top = this.order.indexOf(k) * ROW;
    const room = this.root.clientHeight - this.body.offsetTop;
    const { scrollTop } = this.root;
    if (top < scrollTop || top + ROW > scrollTop + room)
      this.root.scrollTop = top - (room - ROW) / 2;
  }

  private press(event: KeyboardEvent): void {
    if (event.target !== this.root) return;
    const far = this.rows.length;
    const step = rowsMovedBy(event.key, far);
    if (step) {
      const at = Math.max(0, Math.min(this.order.indexOf(this.cursor) + step, far - 1));
      this.move(this.order[at]);
      if (this.opened >= 0) this.actions.open(this.data.rows[this.cursor].name);
    } else if ((event.key === "Enter" || event.key === " ") && !event.shiftKey) {
      this.toggle(this.cursor < 0 ? this.order[0] : this.cursor);
    } else return;
    event.preventDefault();
    event.stopPropagation();
  }
}
