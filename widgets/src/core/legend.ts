import type { Palette } from "./colours";
import { button, rampKey, swatch } from "./controls";
import { element } from "./dom";
import { fullText, roundText } from "./numbers";
import { LANE_LETTERS } from "./placement";
import type { ColourMode, Scene } from "./scene";

const SPECIAL = [
  ["nan", "NaN", "×"],
  ["inf", "inf", "▲"],
  ["-inf", "-inf", "▼"],
] as const;

/** What the colours mean. A click on NaN or an infinity goes to the first one. */
export function legend(
  scene: Scene,
  mode: ColourMode,
  goTo: (element: number) => void,
  palette = scene.data.palette,
) {
  const { special, placement, skips } = scene.data;
  const keys = colourKeys(scene, mode, palette);
  if (scene.placement.padded) {
    keys.push(
      skips
        ? swatch("var(--glab-line)", "faint: not read")
        : swatch("var(--glab-hatch)", "padding"),
    );
  }
  for (const [name, text, sign] of SPECIAL) {
    const [count, first] = special[name] ?? [0, 0];
    const key = swatch(palette.special[name], `${count.toLocaleString("en")} ${text}`, sign);
    if (count) keys.push(button(key, `Go to the first ${text}`, () => goTo(first)));
  }
  if (placement.lanes === 4) {
    const lanes = [...LANE_LETTERS].map((letter) => element("span", "", letter));
    keys.push(element("span", "key key-texel", "texel", element("span", "texel", ...lanes)));
  }
  return keys;
}

function colourKeys(scene: Scene, mode: ColourMode, palette: Palette): HTMLElement[] {
  const { dtype, placement } = scene.data;
  if (mode === "position") return [rampKey(palette.position, "first", "last")];
  if (mode === "lane") {
    return palette.lanes.slice(0, placement.lanes).map((each, i) => swatch(each, LANE_LETTERS[i]));
  }
  const { value: stops, low, high } = palette;
  const text = (value: number) =>
    dtype === "bool" ? fullText(value, dtype) : roundText(value, dtype);
  if (low === high) return [swatch(stops[stops.length >> 1], text(low))];
  if (dtype === "bool")
    return [swatch(stops[0], text(0)), swatch(stops[stops.length - 1], text(1))];
  return [rampKey(stops, text(low), text(high))];
}
