function special(value: number): string | undefined {
  if (Number.isNaN(value)) return "NaN";
  if (!Number.isFinite(value)) return value > 0 ? "inf" : "-inf";
  return undefined;
}

/** The shortest text that reads back as the same value. */
export function fullText(value: number, dtype: string): string {
  if (dtype === "bool") return value ? "True" : "False";
  if (!dtype.startsWith("float")) return String(value);
  if (Object.is(value, -0)) return "-0";
  // A half has 11 significant bits; its subnormals are all 2^-24 apart.
  const halfStep = 2 ** (Math.max(Math.floor(Math.log2(Math.abs(value))), -14) - 10);
  const same = (other: number) =>
    dtype === "float16" ? Math.abs(other - value) < halfStep / 4 : Math.fround(other) === value;
  for (let digits = 1; digits < 9 && Number.isFinite(value); digits++) {
    const rounded = Number(value.toPrecision(digits));
    if (same(rounded)) return String(rounded);
  }
  return special(value) ?? value.toPrecision(9);
}

/** The value in at most `room` characters and to `most` digits, or "" if that would mislead. */
export function shortText(value: number, dtype: string, room: number, most = 3): string {
  if (dtype === "bool") return value ? "T" : "F";
  const whole = Number.isInteger(value) && Math.abs(value) < 2 ** 31;
  const texts = [special(value) ?? (whole ? String(value) : "")];
  for (let digits = most; digits > 0 && Number.isFinite(value); digits--) {
    const rounded = Number(value.toPrecision(digits));
    const fixed = Math.abs(value) < 10 ** digits || Math.abs(value) < 1;
    if (fixed && !whole) texts.push(String(rounded), String(rounded).replace(/^(-?)0\./, "$1."));
    if (!whole && Math.abs(value) >= 10 ** digits) texts.push(value.toFixed(0));
    if (room > 4) texts.push(rounded.toExponential().replace("+", ""));
  }
  if (Math.abs(value) < 0.1 && room > 2) texts.push(value.toFixed(2).replace(/^(-?)0\./, "$1."));
  return texts.find((text) => text && text.length <= room) ?? "";
}
