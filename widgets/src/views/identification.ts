import "./identification.css";
import { Board, DIRECT, type Face, type Focus } from "../core/board";
import { PADDING, valueColours } from "../core/colours";
import { button, Code, meter, swatch } from "../core/controls";
import { element, fill } from "../core/dom";
import type { Elastic } from "../core/elastic";
import type { Parts } from "../core/fit";
import { type Coloured, specialKeys, valueKeys } from "../core/legend";
import { counted, fullText } from "../core/numbers";
import { LANE_LETTERS, Placement, type PlacementData, unravel } from "../core/placement";
import { answerRow } from "../core/readout";
import { paneRow } from "../core/row";
import { Lit } from "../core/spotlight";
import { aligned, type SheetData } from "../core/values";
import { type Traits, ViewWidget } from "../core/view";

interface Data extends Coloured {
  verdict: string;
  fits: boolean;
  shape: number[];
  ranking: { name: string; assumptions: string[]; mismatches: number }[];
  /** Null when no explanation has room, and then "expected" is the only sheet. */
  placement: PlacementData | null;
  /** What the dump holds for a value of 1, and whether its values differ from the decoded ones. */
  scale?: number;
  converted?: boolean;
  code?: string;
  wrong: DataView;
  sheets: Record<string, SheetData>;
}

interface IdentificationTraits extends Traits<Data> {
  choice: number;
}

const LISTED = 5; // the rest are seldom near; setting `choice` shows them
const RANKING = { share: 0.45, least: 2 }; // of the panes' height; rows

/** The explanations of a dump, over the expected array, the decoded one and the dump itself. */
export class Identification extends ViewWidget<IdentificationTraits> {
  private readonly size = this.get("_data").shape.reduce((a, b) => a * b, 1);
  private faces: Face[] = [];
  private placement: Placement | null = null;
  private wrong = new Lit(new Int32Array());
  private readonly board = new Board(this.selection, (focus) => this.showFocus(focus));
  private readonly ranking = element("div", "ranking");
  private readonly panes = element("div", "panes");
  private readonly legend = element("div", "legend");
  private readonly answer = element("div", "answer");
  private readonly code = new Code("undo");

  start(): void {
    const { verdict, fits, code } = this.get("_data");
    const said = element("div", fits ? "verdict verdict-fits" : "verdict", verdict);
    const toolbar = element("div", "toolbar", said, this.ranking, this.error);
    fill(
      this.root,
      toolbar,
      this.panes,
      this.legend,
      element("div", "readout", answerRow(this.answer, this.goTo.root)),
      code !== undefined && element("div", "footer", this.code.root),
    );
    this.showRanking();
    this.follow(["_data"], () => this.showReadback());
    this.follow(["selection"], () => this.board.showSelection());
  }

  protected shape(): number[] | null {
    return this.get("_data").shape;
  }

  protected contents(): Elastic[] {
    const ranking = { stretch: (height: number) => this.fitRanking(height * RANKING.share) };
    return [ranking, paneRow(this.board.panes), this.code.elastic];
  }

  /** Only whole rows are shown, and the rest are scrolled to. */
  private fitRanking(height: number): void {
    const row = this.ranking.firstElementChild?.getBoundingClientRect().height || 1;
    this.ranking.style.maxHeight = `${row * Math.max(Math.floor(height / row), RANKING.least)}px`;
  }

  protected parts(): Parts {
    return this.get("_data").code === undefined ? {} : { code: ".glab-footer" };
  }

  private showRanking(): void {
    const rows = this.get("_data").ranking.map(({ name, assumptions, mismatches }, i) => {
      const hint = [`${name}.`, ...assumptions].join(" ");
      const row = button(element("span", "", name), hint, () => this.set("choice", i));
      const score = mismatches ? `${mismatches.toLocaleString("en")} wrong` : "all match";
      row.append(meter(1 - mismatches / this.size, "bar"), element("span", "", score));
      row.classList.toggle("glab-exact", mismatches === 0);
      return row;
    });
    fill(this.ranking, ...rows);
    this.follow(["choice"], () => {
      rows.forEach((row, i) => {
        row.ariaPressed = String(i === this.get("choice"));
        row.hidden = i >= LISTED && i > this.get("choice");
      });
    });
  }

  private showReadback(): void {
    const data = this.get("_data");
    const placement = data.placement && new Placement(data.placement);
    const byValue = valueColours(data.palette);
    this.placement = placement;
    this.code.show(data.code ?? "");
    this.wrong = new Lit(new Int32Array(aligned(data.wrong)));
    this.faces = ["expected", "decoded", "dump"].flatMap((name): Face[] => {
      if (!data.sheets[name]) return [];
      const cells = { ...this.load(data.sheets[name]), dtype: data.sheets[name].overview.type };
      if (name !== "dump" || !placement) {
        const sheet = { ...cells, colour: (_: number, value: number) => byValue(value) };
        return [{ name, caption: "", sheet, ...DIRECT }];
      }
      const { slotOf, elementAt } = placement;
      const colour = (slot: number, value: number) =>
        elementAt(slot) < 0 ? PADDING : byValue(value / (data.scale ?? 1));
      return [{ name, caption: "", sheet: { ...cells, colour }, offsetOf: slotOf, elementAt }];
    });
    if (this.board.show(this.faces)) fill(this.panes, ...this.board.panes.map(({ root }) => root));
    const { offsets } = this.wrong;
    this.faces.forEach(({ offsetOf }, i) => {
      this.board.panes[i].light(offsets.length ? new Lit(offsets.map(offsetOf)) : null);
    });
    const next = () => {
      const from = this.selection.get() ?? -1;
      this.board.inspect(0, offsets.find((at) => at > from) ?? offsets[0]);
    };
    const label = `${counted(offsets.length, "difference")} lit · go to the next`;
    fill(
      this.legend,
      ...valueKeys(data, this.size),
      ...specialKeys(data, (at) => this.board.inspect(0, at)),
      placement?.padded === true && swatch("var(--glab-hatch)", "not used"),
      offsets.length > 0 && element("span", "choices key-texel", button(label, "", next)),
    );
    this.fit();
    this.board.showSelection();
  }

  private showFocus(focus: Focus | null): void {
    if (!focus) {
      fill(this.answer, element("span", "hint", "Point at a value to find it in the dump."));
      return;
    }
    const text = (face: number, offset: number) => {
      const { values, dtype } = this.faces[face].sheet;
      const value = values.at(offset);
      return element("b", "", value === undefined ? "…" : fullText(value, dtype));
    };
    const { element: at } = focus;
    if (at < 0) {
      fill(this.answer, element("span", "", "not used, holds ", text(focus.face, focus.offset)));
      return;
    }
    const index = unravel(at, this.get("_data").shape).join(", ") || "()";
    fill(this.answer, element("span", "", `expected[${index}] = `, text(0, at)));
    if (!this.placement) return;
    const slot = this.placement.slotOf(at);
    const [layer, y, x, lane] = unravel(slot, this.placement.texelShape);
    const stored = this.get("_data").converted ? [", stored as ", text(2, slot)] : [];
    const texel = ` in texel (x=${x}, y=${y}`;
    const deep = this.placement.data.layers > 1 ? `, layer=${layer}` : "";
    this.answer.append(
      element(
        "span",
        this.wrong.has(at) ? "differs" : "arrow",
        this.wrong.has(at) ? " ≠ " : " matches ",
      ),
      element("span", "", text(1, at), ...stored, `${texel}${deep}).${LANE_LETTERS[lane]}`),
    );
  }
}
