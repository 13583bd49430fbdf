import { button } from "../core/controls";
import { element } from "../core/dom";
import type { ReadbackData } from "../core/readback";

export interface StageData {
  name: string;
  label: string;
  cost: string;
  glsl: string | null;
  result: boolean;
  sources: string[];
  readback: ReadbackData;
}

const HEADINGS = ["stage", "from", "holds", "read", "shape", "cost"];

/** Every stage of a long program, a row each. */
export class StageList {
  readonly root: HTMLElement;
  private readonly rows = new Map<string, { row: HTMLElement; tally: HTMLElement }>();

  constructor(stages: StageData[], choose: (name: string) => void) {
    for (const { name, label, cost, readback } of stages) {
      const special = Object.keys(readback.special).map((kind) => kind.replace("nan", "NaN"));
      const from = element("td", "label", label || "input");
      const facts = [readback.captions.shape, cost].map((text) => element("td", "", text));
      const tally = element("td", "count");
      const row = element(
        "tr",
        "",
        element(
          "td",
          "",
          button(name, "Show this stage", () => {}),
        ),
        from,
        element("td", "holds", special.join(" ")),
        tally,
        ...facts,
      );
      from.title = label;
      row.addEventListener("click", () => choose(name));
      this.rows.set(name, { row, tally });
    }
    const head = element("tr", "", ...HEADINGS.map((text) => element("th", "", text)));
    const body = element("tbody", "", ...[...this.rows.values()].map(({ row }) => row));
    this.root = element("div", "stages", element("table", "", element("thead", "", head), body));
  }

  show(chosen: string, counts: Map<string, number>): void {
    for (const [name, { row, tally }] of this.rows) {
      row.ariaCurrent = String(name === chosen);
      const count = name !== chosen && counts.get(name);
      tally.textContent = count ? count.toLocaleString("en") : "";
    }
    this.reveal();
  }

  /** Scrolls the list, and never the page, to the chosen row. */
  reveal(): void {
    const row = this.root.querySelector<HTMLElement>('[aria-current="true"]');
    if (!row) return;
    const { scrollTop, clientHeight } = this.root;
    const above = row.offsetTop - scrollTop;
    if (above < row.offsetHeight || above > clientHeight - row.offsetHeight)
      this.root.scrollTop = row.offsetTop - clientHeight / 2;
  }
}
