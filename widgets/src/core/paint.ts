/** Draws cells on a canvas. The background stays clear, so the picture suits any theme. */

import { css, FAINT, ink, PADDING, specialName } from "./colours";
import type { Rect } from "./dom";
import type { Grid } from "./grid";
import { shortText } from "./numbers";
import type { Samples, Values } from "./values";
import type { Span, Viewport } from "./viewport";

/** An array as a pane shows it. */
export interface Sheet {
  grid: Grid;
  values: Values;
  dtype: string;
  /** 0xRRGGBB, perhaps plus FAINT; or PADDING. */
  colour(offset: number, value: number): number;
}

/** What is in view. */
export interface Frame extends Samples {
  cols: Span[];
  rows: Span[];
}

const SMALLEST_TILE = 6; // below this many pixels, cells are drawn as an image
const FAINT_ALPHA = 0.22;
const SMALLEST_NUMBERED = 13;
/** The least font size and margin: first at ease, then squeezed. */
const NUMBER_STYLES = [
  [9.5, 6],
  [8.5, 2],
];
const CHARACTER_WIDTH = 0.6; // of a monospace font, in ems

export class Painter {
  readonly context: CanvasRenderingContext2D;
  private ratio = 1;
  private family = "monospace";
  private hatch: CanvasPattern | string = "";

  constructor(private readonly canvas: HTMLCanvasElement) {
    this.context = canvas.getContext("2d") as CanvasRenderingContext2D;
  }

  /** Empties the canvas and sizes it for the screen. Drawing is then in CSS pixels. */
  clear(width: number, height: number): void {
    this.ratio = devicePixelRatio;
    this.canvas.width = Math.round(width * this.ratio);
    this.canvas.height = Math.round(height * this.ratio);
    this.context.scale(this.ratio, this.ratio);
    this.context.textAlign = "center";
    this.context.textBaseline = "middle";
    this.family = getComputedStyle(this.canvas).fontFamily;
    this.hatch = hatching(this.context, this.ratio);
  }

  frame(sheet: Sheet, viewport: Viewport, frame: Frame): void {
    const [width, height] = [viewport.scale(0), viewport.scale(1)];
    if (Math.min(width, height) < SMALLEST_TILE) {
      this.image(sheet, viewport, frame);
      return;
    }
    const label = this.labeller(sheet.dtype, frame.values, Math.min(width, height));
    eachCell(sheet, frame, (col, row, i, colour) => {
      const [x, y] = [viewport.toPixels(0, col.start), viewport.toPixels(1, row.start)];
      const [rect, value] = [{ x, y, width, height }, frame.values[i]];
      const text = frame.exact[i] && colour !== PADDING ? label(value) : "";
      this.tile(rect, colour, text);
      if (!text && colour !== PADDING && !Number.isFinite(value)) this.sign(rect, colour, value);
    });
  }

  /** Sets the largest font in which all the values fit a cell, and returns their formatter. */
  labeller(dtype: string, values: Float64Array, cell: number): (value: number) => string {
    for (const [font, margin] of cell < SMALLEST_NUMBERED ? [] : NUMBER_STYLES) {
      const room = Math.floor((cell - margin) / (font * CHARACTER_WIDTH));
      const label = (value: number) => shortText(value, dtype, room);
      // All or none, since a few numbers would look singled out. NaN and infinities have signs.
      if (values.some((value) => Number.isFinite(value) && !label(value))) continue;
      const longest = Math.max(...Array.from(values, (value) => label(value).length));
      const size = Math.min((cell - 8) / (longest * CHARACTER_WIDTH), cell * 0.48, 13);
      this.context.font = `${Math.max(size, font)}px ${this.family}`;
      return label;
    }
    return () => "";
  }

  tile(rect: Rect, colour: number, text = ""): void {
    const { context, ratio } = this;
    const snap = (pixels: number) => Math.round(pixels * ratio) / ratio;
    const side = Math.min(rect.width, rect.height);
    const seam = side < 10 ? 1 / ratio : snap(1);
    const [x, y] = [snap(rect.x), snap(rect.y)];
    const width = snap(rect.x + rect.width) - x - seam;
    const height = snap(rect.y + rect.height) - y - seam;
    const faint = colour >= FAINT;
    const alpha = context.globalAlpha;
    if (faint) context.globalAlpha *= FAINT_ALPHA;
    context.fillStyle = colour === PADDING ? this.hatch : css(colour);
    context.beginPath();
    context.roundRect(x, y, Math.max(width, 1), Math.max(height, 1), Math.min(side / 10, 3));
    context.fill();
    if (text && !faint) {
      context.fillStyle = ink(colour);
      context.fillText(text, x + width / 2, y + height / 2 + 0.5);
    }
    context.globalAlpha = alpha;
  }

  /** A cross for NaN and a triangle for an infinity, so that colour is not their only mark. */
  private sign({ x, y, width, height }: Rect, colour: number, value: number): void {
    if (colour >= FAINT) return;
    const { context } = this;
    const [cx, cy, r] = [x + width / 2 - 0.5, y + height / 2 - 0.5, Math.min(width, height) / 4];
    context.strokeStyle = context.fillStyle = ink(colour);
    context.lineWidth = Math.max(r / 3, 1);
    context.beginPath();
    if (specialName(value) === "nan") {
      for (const side of [-r, r]) {
        context.moveTo(cx - r, cy - side);
        context.lineTo(cx + r, cy + side);
      }
      context.stroke();
    } else {
      const up = Math.sign(value) * r;
      context.moveTo(cx, cy - up);
      context.lineTo(cx + r, cy + up);
      context.lineTo(cx - r, cy + up);
      context.fill();
    }
  }

  private image(sheet: Sheet, viewport: Viewport, frame: Frame): void {
    const [width, height] = viewport.size;
    const [colours, padding] = [new ImageData(width, height), new ImageData(width, height)];
    const [colourPixels, paddingPixels] = [colours, padding].map(
      ({ data }) => new Uint32Array(data.buffer),
    );
    eachCell(sheet, frame, (col, row, _, colour) => {
      const pixels = colour === PADDING ? paddingPixels : colourPixels;
      const alpha = colour >= FAINT ? 255 * FAINT_ALPHA : 255;
      const abgr =
        (alpha << 24) | ((colour & 255) << 16) | (colour & 0xff00) | ((colour >> 16) & 255);
      for (let y = row.first; y < row.end; y++) {
        for (let x = col.first; x < col.end; x++) pixels[y * width + x] = abgr;
      }
    });

    const { context } = this;
    const buffer = new OffscreenCanvas(width, height);
    const draw = (image: ImageData) => {
      buffer.getContext("2d")?.putImageData(image, 0, 0);
      context.drawImage(buffer, 0, 0);
    };
    context.imageSmoothingEnabled = false;
    draw(padding); // a stencil, which the hatching then replaces
    context.globalCompositeOperation = "source-in";
    context.fillStyle = this.hatch;
    context.fillRect(0, 0, width, height);
    context.globalCompositeOperation = "source-over";
    draw(colours);
  }
}

function eachCell(
  sheet: Sheet,
  { cols, rows, values }: Frame,
  visit: (col: Span, row: Span, i: number, colour: number) => void,
): void {
  let i = 0;
  for (const row of rows) {
    for (const col of cols) {
      if (sheet.grid.holds(col, row)) {
        visit(col, row, i, sheet.colour(col.offset + row.offset, values[i]));
      }
      i++;
    }
  }
}

function hatching(context: CanvasRenderingContext2D, ratio: number): CanvasPattern {
  const side = Math.round(6 * ratio);
  const tile = new OffscreenCanvas(side, side);
  const pen = tile.getContext("2d") as OffscreenCanvasRenderingContext2D;
  pen.fillStyle = "rgb(128 132 140 / 0.14)";
  pen.fillRect(0, 0, side, side);
  pen.strokeStyle = "rgb(128 132 140 / 0.6)";
  pen.lineWidth = ratio;
  for (const shift of [0, side, 2 * side]) {
    pen.moveTo(shift + side, -side);
    pen.lineTo(shift - 2 * side, 2 * side);
  }
  pen.stroke();
  const pattern = context.createPattern(tile, "repeat") as CanvasPattern;
  pattern.setTransform(new DOMMatrix().scale(1 / ratio));
  return pattern;
}
