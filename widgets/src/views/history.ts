import "./history.css";
import { Board, DIRECT, type Focus } from "../core/board";
import { button, Code } from "../core/controls";
import { element, fill } from "../core/dom";
import { legend } from "../core/legend";
import { counted } from "../core/numbers";
import { textureFace } from "../core/pair";
import { Pane } from "../core/pane";
import { unravel } from "../core/placement";
import { Readback } from "../core/readback";
import { describeElement, describeTexel } from "../core/readout";
import { Lit } from "../core/spotlight";
import { aligned } from "../core/values";
import { offsetIn, type Traits, View } from "../core/view";
import { type StageData, StageList } from "./stages";

interface Data {
  name: string;
  nan: [stage: string, index: number[]] | null;
  story: string;
  stages: StageData[];
}

interface HistoryTraits extends Traits<Data> {
  stage: string;
  /** `at` makes a repeated pick a change. */
  _picked: { stage: string; index: number[] | null; at: number };
  _reads: {
    shown: string[];
    counts: [stage: string, number][];
    offsets: [stage: string, DataView][];
    problem: string;
  };
}

interface Tile {
  data: StageData;
  readback: Readback;
  board: Board;
  root: HTMLElement;
  tally: HTMLElement;
  focus: Focus | null;
}

const TALLEST = 120;

/** A strip of a function's inputs and passes, lit by what one element read. */
export class History extends View<HistoryTraits> {
  private tiles: Tile[] = [];
  private readonly strip = element("div", "tiles");
  private readonly list = new StageList(this.get("_data").stages, (name) => this.pick(name, null));
  private readonly answer = element("div", "answer");
  private readonly note = element("div", "note");
  private readonly code = new Code("GLSL");

  start(): void {
    const { name, stages } = this.get("_data");
    const passes = stages.filter(({ glsl }) => glsl !== null).length;
    const title = element(
      "span",
      "shape",
      element("b", "", name),
      ` ${passes} pass${passes === 1 ? "" : "es"}`,
    );
    const find = button("find the first NaN", "Go to the first pass that wrote a NaN", () =>
      this.findNaN(),
    );
    const tools = element("span", "cost", element("span", "choices", find));
    this.note.role = "status";
    fill(
      this.root,
      element("div", "toolbar", element("div", "title", title, tools), this.error),
      this.get("_reads").shown.length < stages.length && this.list.root,
      this.strip,
      element("div", "footer", element("div", "", this.answer, this.note), this.code.root),
    );
    this.follow(["stage", "selection", "_reads"], () => this.showReads());
  }

  protected arrange(): void {
    this.list.reveal();
    for (const side of [0, 1]) {
      Pane.arrange(
        this.tiles.flatMap(({ board }) => board.panes.slice(side, side + 1)),
        TALLEST,
      );
    }
  }

  private makeTile(data: StageData): Tile {
    const readback = new Readback(data.readback, this.load);
    const { shape } = data.readback.placement;
    const selection = {
      get: () => (this.get("stage") === data.name ? offsetIn(shape, this.get("selection")) : null),
      set: (at: number | null) => this.pick(data.name, at === null ? null : unravel(at, shape)),
    };
    const board = new Board(selection, (focus) => {
      tile.focus = focus;
      this.showFocus();
    });
    const { captions } = data.readback;
    const sheets = readback.sheets();
    if (sheets) {
      const tensor = { name: "tensor", caption: "", sheet: sheets.tensor, ...DIRECT };
      board.show([tensor, { ...textureFace(readback, sheets.texture), caption: "" }]);
    }
    const name = button(data.name, "Show this stage", () => this.pick(data.name, null));
    const role = data.result ? "result" : data.glsl === null ? "input" : "";
    const from =
      data.sources.length > 0 && element("span", "hint", `reads ${data.sources.join(", ")}`);
    const tally = element("b", "count");
    const keys = legend(readback, "value", (at) => board.inspect(0, at));
    const root = element(
      "div",
      "tile",
      element("div", "stage-name", name, element("span", "hint", role)),
      element(
        "div",
        "facts",
        element("span", "label", data.label || "\u00a0"),
        element("span", "", captions.shape),
        from || element("span", "hint", data.readback.dtype),
      ),
      ...board.panes.map((pane) => pane.root),
      element(
        "div",
        "facts",
        element("span", "", captions.texture),
        element("span", "", data.cost),
      ),
      element("div", "legend", ...keys),
      tally,
    );
    for (const fact of root.querySelectorAll<HTMLElement>(".glab-facts > *")) {
      fact.title = fact.textContent ?? ""; // in case it is cut short
    }
    root.dataset.stage = data.name;
    const tile: Tile = { data, readback, board, root, tally, focus: null };
    return tile;
  }

  private pick(stage: string, index: number[] | null): void {
    this.set("_picked", { stage, index, at: performance.now() });
  }

  private findNaN(): void {
    const { nan } = this.get("_data");
    if (nan) this.pick(...nan);
    else this.note.textContent = "No pass wrote a NaN.";
  }

  private showTiles(names: string[]): void {
    const old = new Map(this.tiles.map((tile) => [tile.data.name, tile]));
    if (JSON.stringify([...old.keys()]) === JSON.stringify(names)) return;
    const stages = this.get("_data").stages.filter(({ name }) => names.includes(name));
    this.tiles = stages.map((data) => old.get(data.name) ?? this.makeTile(data));
    fill(this.strip, ...this.tiles.map(({ root }) => root));
    this.arrange();
  }

  private showReads(): void {
    const { shown, counts, offsets, problem } = this.get("_reads");
    this.showTiles(shown);
    this.list.show(this.get("stage"), new Map(counts));
    const reads = new Map(offsets.map(([name, view]) => [name, new Int32Array(aligned(view))]));
    for (const { data, readback, board, root, tally } of this.tiles) {
      const chosen = data.name === this.get("stage");
      const elements = chosen ? undefined : reads.get(data.name);
      const slots = elements?.map(readback.placement.slotOf);
      const texels = slots && countTexels(slots, readback);
      board.panes[0]?.light(elements ? new Lit(elements) : null);
      board.panes[1]?.light(slots ? new Lit(slots) : null);
      board.showSelection();
      root.ariaCurrent = String(chosen);
      tally.textContent = texels
        ? `${elements?.length.toLocaleString("en")} read, ${counted(texels, "texel")}`
        : texels === 0
          ? "not read"
          : "";
      if (chosen)
        this.code.show(
          data.glsl ?? `// ${JSON.stringify(data.name)} is an input, so it has no shader.`,
        );
    }
    this.note.textContent = problem || this.nanNote();
  }

  private nanNote(): string {
    const { nan, story } = this.get("_data");
    const chosen = [this.get("stage"), this.get("selection")];
    return JSON.stringify(nan) === JSON.stringify(chosen) ? story : "";
  }

  private showFocus(): void {
    const lit = this.tiles.filter(({ focus }) => focus);
    const { data, readback, focus } = lit.find((tile) => !tile.focus?.pinned) ?? lit[0] ?? {};
    if (!data || !readback || !focus) {
      fill(this.answer, element("span", "hint", "Click an element to light all that it read."));
      return;
    }
    const slot = focus.face === 1 ? focus.offset : readback.placement.slotOf(focus.element);
    const what = describeElement(readback, { side: "tensor", element: focus.element, slot });
    const arrow = element("span", "arrow", " → ");
    fill(
      this.answer,
      element("span", "hint", `${data.name}: `),
      what,
      arrow,
      describeTexel(readback, slot),
    );
  }
}

function countTexels(slots: Int32Array, { placement }: Readback): number {
  const [layers, height, width, lanes] = placement.texelShape;
  const touched = new Uint8Array(layers * height * width);
  for (const slot of slots) touched[Math.floor(slot / lanes)] = 1;
  return touched.reduce((a, b) => a + b, 0);
}
