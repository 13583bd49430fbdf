import "./model.css";
import { button, type Choice, Choices } from "../core/controls";
import { element, fill } from "../core/dom";
import { type Elastic, scroller } from "../core/elastic";
import { SideBySide } from "../core/pair";
import { Readback, type ReadbackData } from "../core/readback";
import { type Traits, ViewWidget } from "../core/view";
import { type Layer, LayerTable, type TableData } from "./layers";

type Data =
  | { layer: null; readback?: undefined }
  | { layer: string; readback: ReadbackData; parts: string[]; layouts: Omit<Choice, "pressed">[] };

interface ModelTraits extends Traits<Data> {
  layer: string | null;
  part: string;
  texel_layout: string;
  sort_by: string;
  descending: boolean;
  _table: TableData;
}

const HINTS: Record<string, string | undefined> = {
  activations: "The layer's result, in 32 bits",
  "half floats": "Its result with half floats here and in every layer before",
  error: "The difference between those two",
};

/** Over an open layer: the table's share of the panes' height, and the pixels of its first row. */
const TABLE = { share: 0.5, least: 44 };

/** A model's layers, over the texel explorer for the one that is open. */
export class ModelExplorer extends ViewWidget<ModelTraits> {
  private readonly table: LayerTable = new LayerTable(this.get("_table"), {
    sort: (column) => this.sort(column),
    open: (layer) => this.set("layer", layer),
    point: (layer) => this.describe(layer),
  });
  private readonly pair = new SideBySide(this.selection, this.goTo.root, () => this.fit());
  private readonly about = element("div", "about");
  private readonly partChoices = new Choices("show", (part) => this.set("part", part));
  private readonly layouts = new Choices("layout", (name) => this.set("texel_layout", name));
  private readonly closer = button("close the layer", "Back to the whole table (Escape)", () =>
    this.close(),
  );
  private readonly inside = element("div", "inside");

  start(): void {
    const { name, totals, overflow } = this.get("_table");
    const title = element("span", "shape", element("b", "", name));
    const verdict =
      overflow === null
        ? element("span", "hint", "no overflow")
        : element("span", "choices alarm", this.overflowButton(overflow));
    const heading = [
      title,
      element("span", "hint", totals),
      element("span", "cost", verdict, this.closer),
    ];
    const controls = [this.partChoices.root, this.layouts.root];
    fill(this.inside, element("div", "controls", ...controls), this.pair.root);
    fill(
      this.root,
      element("div", "toolbar", element("div", "title", ...heading), this.error),
      this.table.root,
      this.about,
      this.inside,
    );
    this.describe(null);
    this.follow(["sort_by", "descending"], () =>
      this.table.sort(this.get("sort_by"), this.get("descending")),
    );
    this.follow(["_data", "layer", "part", "texel_layout"], () => this.showControls());
    this.follow(["_data"], () => this.showLayer());
    this.follow(["selection"], () => this.inside.hidden || this.pair.board.showSelection());
  }

  protected shape(): number[] | null {
    return this.get("_data").readback?.placement.shape ?? null;
  }

  protected contents(): Elastic[] {
    const open = !this.inside.hidden;
    const table = scroller(this.table.root, open ? TABLE.share : 1, TABLE.least);
    const settle = () => this.table.choose(this.get("layer"));
    return [{ ...table, settle }, ...(open ? this.pair.contents() : [])];
  }

  /** After the pin, the open layer is closed. */
  protected escape(): boolean {
    if (!this.inside.hidden && super.escape()) return true;
    if (this.get("layer") === null) return false;
    this.close();
    return true;
  }

  private close(): void {
    this.set("layer", null);
    this.table.root.focus({ preventScroll: true });
  }

  private overflowButton(layer: string): HTMLElement {
    return button(`first overflow: ${layer}`, "Go to the first layer that overflows", () => {
      this.table.go(layer);
      this.table.root.focus({ preventScroll: true });
      this.set("layer", layer);
      this.set("part", "half floats");
    });
  }

  /** Figures start with the largest, and a second click turns the order round. */
  private sort(column: string): void {
    const again = column === this.get("sort_by");
    this.set("descending", again ? !this.get("descending") : !["layer", "op"].includes(column));
    this.set("sort_by", column);
  }

  private showLayer(): void {
    const { readback } = this.get("_data");
    this.inside.hidden = this.closer.hidden = !readback;
    this.root.classList.toggle("glab-open", !!readback);
    if (readback) this.pair.show(new Readback(readback, this.load), { mode: "value" });
    else this.fit();
  }

  private showControls(): void {
    const data = this.get("_data");
    this.root.ariaBusy = String(data.layer !== this.get("layer"));
    this.table.choose(this.get("layer"));
    if (data.layer === null) return;
    const [part, layout] = [this.get("part"), this.get("texel_layout")];
    this.partChoices.update(
      data.parts.map((value) => ({ value, hint: HINTS[value], pressed: value === part })),
    );
    this.layouts.update(data.layouts.map((each) => ({ ...each, pressed: each.value === layout })));
  }

  private describe(layer: Layer | null): void {
    if (!layer) {
      fill(this.about, "Click a layer to see its activations and weights, or a heading to sort.");
      return;
    }
    const readers = this.table.readersOf(layer.name);
    const facts = [
      `reaches ${layer.largest}`,
      layer.reads.length > 0 && `reads ${layer.reads.join(", ")}`,
      readers.length > 0 && `feeds ${readers.join(", ")}`,
      layer.fusedInto && `runs in the pass of ${layer.fusedInto}`,
    ];
    fill(this.about, element("b", "", layer.name), ` ${facts.filter(Boolean).join(" · ")}`);
    this.about.title = this.about.textContent ?? "";
  }
}
