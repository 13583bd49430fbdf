/** Colours are packed as 0xRRGGBB, since a frame can hold several hundred thousand of them. */

export const PADDING = -1;
/** Added to a colour to draw it faintly. */
export const FAINT = 1 << 24;

/** From `glab/views/colours.py`, so that a widget and its matplotlib twin agree. */
export interface Palette {
  value: string[];
  position: string[];
  lanes: string[];
  special: { nan: string; inf: string; "-inf": string };
  low: number;
  high: number;
}

export const parse = (hex: string): number => Number.parseInt(hex.slice(1), 16);

export const css = (colour: number): string =>
  `#${(colour & 0xffffff).toString(16).padStart(6, "0")}`;

/** Black or white, whichever reads better on the colour. */
export function ink(colour: number): string {
  const luma =
    0.299 * ((colour >> 16) & 255) + 0.587 * ((colour >> 8) & 255) + 0.114 * (colour & 255);
  return luma > 135 ? "#15171a" : "#ffffff";
}

/** Maps `low`..`high` onto evenly spaced stops. */
export function ramp(stops: string[], low: number, high: number): (value: number) => number {
  const colours = stops.map(parse);
  const table = Int32Array.from({ length: 256 }, (_, i) => {
    const at = (i / 255) * (colours.length - 1);
    const [a, b, t] = [colours[Math.floor(at)], colours[Math.ceil(at)], at % 1];
    const mix = (shift: number) =>
      Math.round(((a >> shift) & 255) * (1 - t) + ((b >> shift) & 255) * t) << shift;
    return mix(16) | mix(8) | mix(0);
  });
  if (!(high > low)) return () => table[128];
  return (value) => table[Math.round(255 * Math.min(Math.max((value - low) / (high - low), 0), 1))];
}

/** The palette's ramp for finite values, and its own colours for the others. */
export function valueColours(palette: Palette): (value: number) => number {
  const finite = ramp(palette.value, palette.low, palette.high);
  return (value) =>
    Number.isFinite(value) ? finite(value) : parse(palette.special[specialName(value)]);
}

export function specialName(value: number): keyof Palette["special"] {
  if (Number.isNaN(value)) return "nan";
  return value > 0 ? "inf" : "-inf";
}
