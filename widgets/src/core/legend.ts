import { button, rampKey, swatch } from "./controls";
import { element } from "./dom";
import { rangeTexts } from "./numbers";
import { LANE_LETTERS } from "./placement";
import type { ColourMode, Readback, ReadbackData } from "./readback";

const SPECIAL = [
  ["nan", "NaN", "×"],
  ["inf", "inf", "▲"],
  ["-inf", "-inf", "▼"],
] as const;

/** What the keys to an array's values are made from. */
export type Coloured = Pick<ReadbackData, "palette" | "dtype" | "special">;
type GoTo = (element: number) => void;

/** What the colours mean. */
export function legend(
  readback: Readback,
  mode: ColourMode,
  goTo: GoTo,
  palette = readback.data.palette,
) {
  const { data, placement } = readback;
  if (placement.size === 0) return [];
  const { lanes } = data.placement;
  const keys = {
    value: () => valueKeys({ ...data, palette }, placement.size),
    position: () => [rampKey(palette.position, "first", "last")],
    lane: () => palette.lanes.slice(0, lanes).map((each, i) => swatch(each, LANE_LETTERS[i])),
  }[mode]();
  if (placement.padded) {
    keys.push(
      data.skips
        ? swatch("var(--glab-line)", "faint: not read")
        : swatch("var(--glab-hatch)", "padding"),
    );
  }
  keys.push(...specialKeys(data, goTo));
  if (lanes === 4) {
    const letters = [...LANE_LETTERS].map((letter) => element("span", "", letter));
    keys.push(element("span", "key key-texel", "texel", element("span", "texel", ...letters)));
  }
  return keys;
}

/** The key to the finite values among `size`, if there are any. */
export function valueKeys({ palette, dtype, special }: Coloured, size: number): HTMLElement[] {
  const { value: stops, low, high } = palette;
  const [first, last] = rangeTexts(low, high, dtype);
  if (low === high) {
    const finite = Object.values(special).reduce((left, [count]) => left - count, size);
    return finite ? [swatch(stops[stops.length >> 1], first)] : [];
  }
  if (dtype === "bool") return [swatch(stops[0], first), swatch(stops[stops.length - 1], last)];
  return [rampKey(stops, first, last)];
}

/** A click on NaN or an infinity goes to the first one. */
export function specialKeys({ palette, special }: Coloured, goTo: GoTo): HTMLElement[] {
  return SPECIAL.flatMap(([name, text, sign]) => {
    const [count, first] = special[name] ?? [0, 0];
    const key = swatch(palette.special[name], `${count.toLocaleString("en")} ${text}`, sign);
    return count ? [button(key, `Go to the first ${text}`, () => goTo(first))] : [];
  });
}
