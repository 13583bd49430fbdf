import "./comparison.css";
import { Board, DIRECT, type Face, type Focus } from "../core/board";
import { AxisSliders, Choices, meter, Slider } from "../core/controls";
import { element, fill } from "../core/dom";
import type { Elastic } from "../core/elastic";
import type { Parts } from "../core/fit";
import { legend } from "../core/legend";
import { counted } from "../core/numbers";
import { textureFace } from "../core/pair";
import { unravel } from "../core/placement";
import { Readback, type ReadbackData } from "../core/readback";
import { answerRow, describeElement, describeTexel } from "../core/readout";
import { paneRow } from "../core/row";
import { Lit } from "../core/spotlight";
import { cost, shapeTitle, type Traits, ViewWidget } from "../core/view";

interface Data {
  own: ReadbackData;
  names: string[];
  reaches: Record<string, number[]>;
  largest: number;
  layouts: { name: string; readback?: ReadbackData; problem?: string }[];
}

interface ComparisonTraits extends Traits<Data> {
  shape: number[];
  max_texture_size: number;
  access: string;
}

/** A layout that fits, and the parts of its tile that follow the pointer. */
interface Column {
  readback: Readback;
  tally: HTMLElement;
}

const HINTS: Record<string, string> = {
  element: "One element",
  row: "Every element along the width",
  column: "Every element along the height",
  window: "3×3 elements, as a convolution reads them",
  channels: "All the channels of one pixel",
};
const LONGEST_AXIS = 16; // on a slider, unless the axis has been longer
const MOST_COUNTED = 1 << 16; // elements, while pointing
const TENSOR_SHARE = { above: 0.6, beside: 1.5 }; // of the height of the textures

/** One tensor in several layouts, with the texels that an access touches in each. */
export class Comparison extends ViewWidget<ComparisonTraits> {
  private own = new Readback(this.get("_data").own, this.load);
  private columns: Column[] = [];
  private longest: number[] = [];
  private shownFor = "";
  private readonly board = new Board(this.selection, (focus) => this.showAccess(focus));
  private readonly title = element("div", "title");
  private readonly tensor = element("div", "own");
  private readonly answer = element("div", "answer");
  private readonly legend = element("div", "legend");
  private readonly tiles = element("div", "tiles");
  private readonly accesses = new Choices("access", (access) => this.set("access", access));
  private readonly limit = new Slider((stop) => this.set("max_texture_size", this.limits()[stop]));
  private readonly sliders = new AxisSliders((axis, size) =>
    this.set("shape", this.get("shape").with(axis, size)),
  );

  start(): void {
    const toolbar = element("div", "toolbar", this.title, this.error);
    const knobs = element("div", "knobs", this.sliders.root, this.limit.root);
    const readout = element("div", "readout", answerRow(this.answer, this.goTo.root));
    fill(
      this.root,
      toolbar,
      element("div", "compared", knobs, this.tensor, this.tiles),
      this.legend,
      readout,
    );
    this.follow(["_data", "shape", "max_texture_size", "access"], () => this.showControls());
    this.follow(["_data"], () => this.showReadback());
    this.follow(["selection", "access"], () => this.board.showSelection());
  }

  protected shape(): number[] | null {
    return this.get("_data").own.placement.shape;
  }

  protected contents(): Elastic[] {
    const { panes } = this.board;
    const share = TENSOR_SHARE[this.root.matches(".glab-low") ? "beside" : "above"];
    return [paneRow(panes.slice(0, 1), share), paneRow(panes.slice(1))];
  }

  protected parts(): Parts {
    return { sizes: ".glab-knobs" };
  }

  /** The stops of the limit's slider: every small size, and then powers of two. */
  private limits(): number[] {
    const { largest } = this.get("_data");
    const stops = Array.from({ length: 32 }, (_, i) => (i < 16 ? i + 1 : 2 ** (i - 11)));
    return [...stops.filter((stop) => stop < largest), largest];
  }

  private showControls(): void {
    const { names, reaches } = this.get("_data");
    const [shape, limit] = [this.get("shape"), this.get("max_texture_size")];
    this.longest = shape.map((n, axis) => Math.max(n, this.longest[axis] ?? LONGEST_AXIS));
    this.sliders.ofRank(shape.length).forEach((slider, axis) => {
      slider.update(names[axis] ?? "", [1, this.longest[axis]], shape[axis]);
    });
    const stops = this.limits();
    const stop = stops.findIndex((each) => each >= limit);
    this.limit.update("size limit", [0, stops.length - 1], stop, String(limit));
    this.accesses.update(
      Object.entries(HINTS).map(([value, hint]) => ({
        value,
        hint,
        pressed: value === this.get("access"),
        disabled: value !== "element" && !reaches[value].some(Boolean),
      })),
    );
  }

  private showReadback(): void {
    const { own, layouts } = this.get("_data");
    this.own = new Readback(own, this.load);
    this.columns = [];
    this.shownFor = "";
    const sheet = this.own.sheets()?.tensor;
    const caption = own.captions.tensor;
    const faces: Face[] = sheet ? [{ name: "tensor", caption, sheet, ...DIRECT }] : [];
    const tiles = layouts.map(({ name, readback: data, problem }) => {
      const readback = data && new Readback(data, this.load);
      const texture = readback?.sheets()?.texture;
      const tile = element("div", "tile");
      tile.dataset.layout = name;
      if (!readback || !texture) {
        const why = element("div", "hint", problem ?? "No elements, so no texels.");
        fill(tile, element("div", "heading", element("b", "", name)), why);
        return { tile, face: 0 };
      }
      const tally = element("div", "tally");
      fill(
        tile,
        element("div", "facts", readback.data.captions.texture, cost(readback.data)),
        tally,
      );
      this.columns.push({ readback, tally });
      return {
        tile,
        face: faces.push({ ...textureFace(readback, texture, name), caption: "" }) - 1,
      };
    });
    this.board.show(faces);
    for (const { tile, face } of tiles) if (face) tile.prepend(this.board.panes[face].root);
    fill(this.tensor, this.board.panes[0]?.root ?? false);
    fill(this.tiles, ...tiles.map(({ tile }) => tile));
    fill(this.title, shapeTitle(own), element("span", "cost", this.accesses.root));
    const padded =
      this.columns.find(({ readback }) => readback.placement.padded)?.readback ?? this.own;
    fill(this.legend, ...legend(padded, "value", (at) => this.board.inspect(0, at)));
    this.fit();
    this.board.showSelection();
  }

  private showAccess(focus: Focus | null): void {
    const [at, access] = [focus?.element ?? -1, this.get("access")];
    const { placement } = this.own;
    const elements =
      at < 0 ? null : accessed(placement.data.shape, at, this.get("_data").reaches[access]);
    if (elements) {
      const seen = focus?.face ? this.columns[focus.face - 1].readback : this.own;
      const spot = { side: "tensor", element: at, slot: seen.placement.slotOf(at) } as const;
      const count = counted(elements.length, "element");
      const how = elements.length === MOST_COUNTED ? `counting the first ${count}` : count;
      fill(this.answer, describeElement(seen, spot), element("span", "hint", `${access}: ${how}`));
    } else {
      fill(
        this.answer,
        element("span", "hint", focus ? "Padding." : "Point at an element or a texel."),
      );
    }
    if (this.shownFor === `${at} ${access}`) return;
    this.shownFor = `${at} ${access}`;

    const dims = elements && access !== "element";
    this.board.panes[0]?.light(dims ? new Lit(elements) : null);
    const counts = this.columns.map(({ readback }, i) => {
      const slots = elements?.map(readback.placement.slotOf) ?? new Int32Array();
      this.board.panes[i + 1].light(dims ? new Lit(slots) : null);
      return new Set(slots.map((slot) => slot / readback.placement.data.lanes)).size;
    });
    this.columns.forEach(({ readback, tally }, i) => {
      const count = element("b", "", counted(counts[i], "texel"));
      const bar = meter(counts[i] / Math.max(...counts), "bar");
      tally.classList.toggle("glab-fewest", counts[i] === Math.min(...counts));
      if (!elements) fill(tally);
      else fill(tally, count, bar, describeTexel(readback, readback.placement.slotOf(at), ""));
    });
  }
}

/** The elements within `reach` of one, along each axis. */
function accessed(shape: number[], at: number, reach: number[]): Int32Array {
  let offsets = [0];
  unravel(at, shape).forEach((i, axis) => {
    const first = Math.max(i - reach[axis], 0);
    const length = Math.min(Math.min(i + reach[axis] + 1, shape[axis]) - first, MOST_COUNTED);
    offsets = offsets.flatMap((each) =>
      Array.from({ length }, (_, k) => each * shape[axis] + first + k),
    );
  });
  return Int32Array.from(offsets);
}
