function special(value: number): string | undefined {
  if (Number.isNaN(value)) return "NaN";
  if (!Number.isFinite(value)) return value > 0 ? "inf" : "-inf";
  return undefined;
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** A whole number in full, and any other as the shortest text that reads back as it. */
export function fullText(value: number, dtype: string): string {
  if (dtype === "bool") return value ? "True" : "False";
  if (!dtype.startsWith("float")) return String(value);
  if (Object.is(value, -0)) return "-0";
  if (Number.isSafeInteger(value)) return String(value); // or 65504 as a half would read 65500
  if (dtype === "float64") return special(value) ?? String(value);
  // A half has 11 significant bits; its subnormals are all 2^-24 apart.
  const halfStep = (near: number) =>
    2 ** (Math.max(Math.floor(Math.log2(Math.abs(near))), -14) - 10);
  const same = (other: number) =>
    dtype === "float16"
      ? Math.abs(other - value) < halfStep(other) / 2
      : Math.fround(other) === value;
  for (let digits = 1; digits < 9 && Number.isFinite(value); digits++) {
    const rounded = Number(value.toPrecision(digits));
    if (same(rounded)) return String(rounded);
  }
  return special(value) ?? value.toPrecision(9);
}

/** The value to about three digits, without trailing zeros. */
export function roundText(value: number, dtype: string): string {
  const text = shortText(value, dtype, 11);
  return text.includes("e") ? text : String(Number(text));
}

/** The ends of a range: rounded, unless they are too close for that. */
export function rangeTexts(low: number, high: number, dtype: string): string[] {
  const close = high - low < Math.max(-low, high) / 20;
  const text = dtype === "bool" || (close && low < high) ? fullText : roundText;
  return [text(low, dtype), text(high, dtype)];
}

/** The value to three digits, or to fewer to fit in `room` characters, or "" if it cannot. */
export function shortText(value: number, dtype: string, room: number): string {
  if (dtype === "bool") return value ? "T" : "F";
  return spellings(value, dtype).find((text) => text.length <= room) ?? "";
}

function spellings(value: number, dtype: string): string[] {
  const named = special(value);
  if (named) return [named];
  const size = Math.abs(value);
  const scientific = [2, 1, 0].map((digits) => value.toExponential(digits).replace("+", ""));
  // Rounded, large integers would all read the same. Their cells are widened, or can be zoomed.
  if (!dtype.startsWith("float")) return [String(value)];
  if (Number.isInteger(value) || size >= 100) return [value.toFixed(0), ...scientific];
  if (size < 0.001) return scientific;
  const decimals = size < 0.01 ? [4, 3, 2] : size < 1 ? [3, 2] : size < 10 ? [2, 1] : [1];
  const fixed = decimals.map((places) => value.toFixed(places));
  return [...fixed, ...fixed.map((text) => text.replace(/^(-?)0\./, "$1."))];
}
