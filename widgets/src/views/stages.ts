import { button } from "../core/controls";
import { element } from "../core/dom";
import { type Elastic, scroller } from "../core/elastic";
import { rowsMovedBy } from "../core/gestures";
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

const HEADINGS = ["stage", "from", "shape", "cost", "read", "holds"];
const HEIGHT = { share: 0.6, least: 76, most: 320 }; // of the panes' height; from 2 rows to 12

/** Every stage of a long program, a row each. */
export class StageList {
  readonly root: HTMLElement;
  readonly elastic: Elastic;
  private readonly rows = new Map<
    string,
    { row: HTMLElement; tally: HTMLElement; opener: HTMLElement }
  >();

  constructor(stages: StageData[], choose: (name: string) => void) {
    for (const { name, label, cost, readback } of stages) {
      const special = Object.keys(readback.special).map((kind) => kind.replace("nan", "NaN"));
      const from = element("td", "label", label || "input");
      const facts = [readback.captions.shape, cost].map((text) => element("td", "", text));
      const tally = element("td", "count");
      const opener = button(name, "Show this stage; the arrow keys go to the others", () => {});
      const row = element(
        "tr",
        "",
        element("td", "", opener),
        from,
        ...facts,
        tally,
        element("td", "holds", special.join(" ")),
      );
      from.title = label;
      row.addEventListener("click", () => choose(name));
      this.rows.set(name, { row, tally, opener });
    }
    const head = element("tr", "", ...HEADINGS.map((text) => element("th", "", text)));
    const body = element("tbody", "", ...[...this.rows.values()].map(({ row }) => row));
    this.root = element("div", "stages", element("table", "", element("thead", "", head), body));
    const { share, least, most } = HEIGHT;
    this.elastic = { ...scroller(this.root, share, least, most), settle: () => this.reveal() };
    this.root.addEventListener("keydown", (event) => {
      const step = rowsMovedBy(event.key, stages.length);
      if (!step) return;
      const from = [...this.rows.values()].findIndex(({ opener }) => opener === event.target);
      const { name } = stages[Math.max(0, Math.min(from + step, stages.length - 1))];
      this.rows.get(name)?.opener.focus({ preventScroll: true });
      choose(name);
      event.preventDefault();
    });
  }

  show(chosen: string, counts: Map<string, number>): void {
    for (const [name, { row, tally, opener }] of this.rows) {
      row.ariaCurrent = String(name === chosen);
      opener.tabIndex = name === chosen ? 0 : -1; // the table is one stop for Tab
      const count = name !== chosen && counts.get(name);
      tally.textContent = count ? count.toLocaleString("en") : "";
    }
    this.reveal();
  }

  /** Scrolls the list, and never the page, to the chosen row. */
  private reveal(): void {
    const row = this.root.querySelector<HTMLElement>('[aria-current="true"]');
    if (!row) return;
    const { scrollTop, clientHeight } = this.root;
    const above = row.offsetTop - scrollTop;
    if (above < row.offsetHeight || above > clientHeight - row.offsetHeight)
      this.root.scrollTop = row.offsetTop - clientHeight / 2;
  }
}
