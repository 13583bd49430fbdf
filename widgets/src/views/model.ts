import "./model.css";
import { button, type Choice, Choices } from "../core/controls";
import { element, fill } from "../core/dom";
import { Pair } from "../core/pair";
import { Pane } from "../core/pane";
import { Readback, type ReadbackData } from "../core/readback";
import { type Traits, View } from "../core/view";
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

/** A model's layers, over the texel explorer for the one that is open. */
export class ModelExplorer extends View<ModelTraits> {
  private readonly table: LayerTable = new LayerTable(this.get("_table"), {
    sort: (column) => this.sort(column),
    open: (layer) => this.set("layer", layer),
    point: (layer) => this.describe(layer),
  });
  private readonly pair = new Pair(
    this.selectionIn(() => this.get("_data").readback?.placement.shape ?? [0]),
  );
  private readonly about = element("div", "about");
  private readonly parts = new Choices("show", (part) => this.set("part", part));
  private readonly layouts = new Choices("layout", (name) => this.set("texel_layout", name));
  private readonly inside = element("div", "inside");

  start(): void {
    const { name, totals, overflow } = this.get("_table");
    const title = element("span", "shape", element("b", "", name));
    const verdict =
      overflow === null
        ? element("span", "hint", "no overflow")
        : element("span", "choices alarm", this.overflowButton(overflow));
    const close = button("close", "Back to the whole table (Escape)", () => {
      this.set("layer", null);
      this.table.root.focus({ preventScroll: true });
    });
    const heading = [title, element("span", "hint", totals), element("span", "cost", verdict)];
    const controls = [this.parts.root, this.layouts.root, element("span", "cost", close)];
    fill(this.inside, element("div", "controls", ...controls), this.pair.root);
    fill(
      this.root,
      element("div", "toolbar", element("div", "title", ...heading), this.error),
      this.table.root,
      this.about,
      this.inside,
    );
    this.describe(null);
    addEventListener("resize", () => this.arrange(), { signal: this.signal });
    this.follow(["sort_by", "descending"], () =>
      this.table.sort(this.get("sort_by"), this.get("descending")),
    );
    this.follow(["_data"], () => this.showLayer());
    this.follow(["_data", "layer", "part", "texel_layout"], () => this.showControls());
    this.follow(["selection"], () => this.inside.hidden || this.pair.board.showSelection());
  }

  protected arrange(): void {
    this.table.choose(this.get("layer"));
    if (this.inside.hidden) return;
    this.pair.arrange();
    // What the notebook's bars and the rest of the widget leave; model.css sheds some below 640.
    const room = innerHeight - (innerHeight > 640 ? 560 : 355);
    Pane.arrange(this.pair.board.panes, Math.max(110, Math.min(room, 320)));
    this.pair.board.showFocus();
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
    this.inside.hidden = !readback;
    this.root.classList.toggle("glab-open", !!readback);
    if (readback) this.pair.show(new Readback(readback, this.load), { mode: "value" });
    this.arrange();
  }

  private showControls(): void {
    const data = this.get("_data");
    this.root.ariaBusy = String(data.layer !== this.get("layer"));
    this.table.choose(this.get("layer"));
    if (data.layer === null) return;
    const [part, layout] = [this.get("part"), this.get("texel_layout")];
    this.parts.update(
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
