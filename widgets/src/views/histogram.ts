import { css, type Palette, ramp } from "../core/colours";
import { button, disable, textField } from "../core/controls";
import { element, fill } from "../core/dom";
import { counted, roundText } from "../core/numbers";

export type Range = [low: number, high: number];
const STOPS = 200; // of a handle: a few pixels each

/** A histogram in the ramp's colours, with a handle and a field for each end of the ramp. */
export class Histogram {
  private readonly bars = element("div", "bars");
  private readonly handles = [0, 1].map(() => element("input", "handle"));
  private readonly fields = ["low", "high"].map((end) => textField(`${end} value`, "number"));
  private readonly reset = button("all", "Stretch the ramp over all values", () =>
    this.change(null),
  );
  readonly root = element(
    "div",
    "histogram",
    element("div", "plot", this.bars, ...this.handles),
    element(
      "div",
      "ends",
      this.fields[0],
      element("span", "label", "value range", this.reset),
      this.fields[1],
    ),
  );
  private whole: Range = [0, 1];
  private range: Range = [0, 1];

  constructor(private readonly change: (range: Range | null) => void) {
    this.handles.forEach((handle, end) => {
      Object.assign(handle, {
        type: "range",
        max: STOPS,
        ariaLabel: `${end ? "high" : "low"} end`,
      });
      handle.addEventListener("input", () => {
        const [low, high] = this.whole;
        this.move(end, low + ((high - low) * handle.valueAsNumber) / STOPS);
      });
      const field = this.fields[end];
      field.addEventListener("change", () =>
        this.move(end, Number(field.value.trim() || Number.NaN)),
      );
    });
  }

  /** The bins span the palette's own range. */
  show(counts: number[], palette: Palette, range: Range | null): void {
    this.whole = [palette.low, palette.high];
    this.range = range ?? this.whole;
    disable(this.reset, range === null);
    const colour = ramp(palette.value, ...this.range);
    const width = (palette.high - palette.low) / counts.length;
    const bars = counts.map((count, bin) => {
      const [bar, from] = [element("span", "bin"), palette.low + bin * width];
      // By the square root, so that one common value does not flatten the rest.
      bar.style.height = `${100 * Math.sqrt(count / Math.max(...counts, 1))}%`;
      bar.style.background = css(colour(from + width / 2));
      bar.title = `${counted(count, "value")} from ${roundText(from, "float32")}`;
      return bar;
    });
    fill(this.bars, ...bars);
    this.showEnds();
  }

  private move(end: number, value: number): void {
    const range = this.range.with(end, value) as Range;
    if (Number.isFinite(value) && range[0] < range[1]) this.change(range);
    else this.showEnds();
  }

  private showEnds(): void {
    const [low, high] = this.whole;
    this.range.forEach((value, end) => {
      this.handles[end].valueAsNumber =
        high > low ? (STOPS * (value - low)) / (high - low) : end * STOPS;
      // Enough digits to tell the ends apart.
      const shared = high > low ? Math.log10(Math.max(-low, high) / (high - low)) : 10;
      this.fields[end].value = String(
        Number(value.toPrecision(4 + Math.max(Math.ceil(shared), 0))),
      );
    });
  }
}
