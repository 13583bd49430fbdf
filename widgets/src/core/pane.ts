import { button } from "./controls";
import { element, fill, place, type Rect } from "./dom";
import { listen } from "./gestures";
import { AXES, type Axis, type Pair } from "./grid";
import type { Anchor } from "./link";
import { type Frame, Painter, type Sheet } from "./paint";
import { leftMargin, rulers } from "./rulers";
import { type Lit, spotlight } from "./spotlight";
import { READABLE_CELL, Viewport } from "./viewport";

/** Cells are named by their offset in the sheet's flat array. */
export interface PaneEvents {
  hover(offset: number | null): void;
  /** A click on a cell, or null for a click beside the cells or the Escape key. */
  pick(offset: number | null): void;
  inspect(offset: number): void;
  step(axis: Axis, direction: 1 | -1): void;
  /** The view has moved, or new values have arrived. */
  drawn(): void;
}

/** An outline with the class `glab-mark-KIND`, around a cell or the item of a level. */
export interface Mark {
  offset: number;
  kind: string;
  level?: number;
}

/** Paints over a frame, `progress` of the way through an animation. */
export type Overlay = (painter: Painter, progress: number) => void;

const TALLEST = 400;
const SHORTEST = 20;
const SMALLEST_MARK = 9;
const FETCH_DELAY = 50; // ms: values are fetched when the view comes to rest

/** A zoomable picture of one sheet, with a heading, rulers and marks. It knows no layout. */
export class Pane {
  readonly root: HTMLElement;
  private readonly canvas = element("canvas", "cells");
  private readonly painter = new Painter(this.canvas);
  private readonly lamp = element("div", "lamp");
  private readonly rulers = element("div", "rulers");
  private readonly marks = element("div", "marks");
  private readonly stage = element("div", "stage", this.canvas, this.lamp, this.rulers, this.marks);
  private readonly caption = element("span", "caption");
  private readonly zoomButtons = [
    button("−", "Zoom out (-)", () => this.zoom(0.5)),
    button("+", "Zoom in (+), or double-click a cell", () => this.zoom(2, this.marked())),
    button("fit", "Show everything (0)", () => this.zoom(0)),
  ];
  private readonly zoomBar = element("span", "zoom", ...this.zoomButtons);
  private pointer: Pair | null = null;
  private firstMark: Mark | undefined;
  private animation: { overlay: Overlay; start: number; duration: number } | null = null;
  private lit: Lit | null = null;
  private frame: Frame | null = null;
  private frameRequest = 0;
  private fetchTimer = 0;
  viewport: Viewport;

  constructor(
    name: string,
    private sheet: Sheet,
    private readonly on: PaneEvents,
  ) {
    this.viewport = new Viewport(sheet.grid);
    const heading = element("div", "heading", element("b", "", name), this.caption, this.zoomBar);
    this.root = element("div", "pane", heading, this.stage);
    this.root.dataset.pane = name;
    this.stage.role = "application";
    this.stage.ariaLabel = `${name}: arrow keys move the selection, + and - zoom`;
    listen(this.stage, {
      hover: (point) => {
        this.pointer = point;
        on.hover(point && this.viewport.pick(point));
      },
      click: (point) => on.pick(this.viewport.pick(point)),
      doubleClick: (point) => {
        const offset = this.viewport.pick(point);
        if (offset !== null) on.inspect(offset);
      },
      pan: (pixels) => {
        this.viewport.panBy(pixels);
        this.redraw();
      },
      zoom: (factor, point) => this.zoom(factor, point ?? this.marked()),
      step: on.step,
      escape: () => on.pick(null),
    });
  }

  /** Shows another sheet. The zoom is kept when its cells are arranged in the same way. */
  show(sheet: Sheet, caption: string): void {
    const same = JSON.stringify(sheet.grid.data) === JSON.stringify(this.viewport.grid.data);
    if (!same) this.viewport = new Viewport(sheet.grid);
    this.sheet = sheet;
    this.frame = null;
    this.animation = null;
    this.caption.textContent = this.caption.title = caption;
    this.redraw();
  }

  /** Gives the panes their share of the page, and one height that suits them all. */
  static arrange(panes: Pane[], tallest = TALLEST): void {
    const widths = panes.map(({ root, sheet }) => root.clientWidth - leftMargin(sheet.grid));
    if (widths.some((width) => width < 1)) return; // hidden, for now
    const heights = panes.map(({ viewport }, i) => {
      const fitted = viewport.fittedCell([widths[i], tallest]);
      return Math.max(fitted * viewport.grid.extent[1], fitted < READABLE_CELL ? tallest / 3 : 0);
    });
    const height = Math.ceil(Math.max(...heights, SHORTEST));
    panes.forEach((pane, i) => {
      pane.stage.style.marginLeft = `${leftMargin(pane.sheet.grid)}px`;
      pane.stage.style.height = `${height}px`;
      pane.viewport.resize([widths[i], height]);
      pane.draw();
    });
  }

  /** Outlines cells. */
  mark(marks: Mark[]): void {
    if (marks.length === 0 && !this.firstMark) return;
    this.firstMark = marks[0];
    const rects = marks.map(({ offset, level }) => visible(this.viewport.rect(offset, level)));
    const outlines = marks.map(({ kind }, i) =>
      place(element("div", `mark mark-${kind}`), rects[i]),
    );
    fill(this.marks, ...outlines.toReversed());
  }

  /** Where a cell is on the page, or the nearest point in view. */
  anchor(offset: number): Anchor {
    const { left, top } = this.stage.getBoundingClientRect();
    const { x, y, width, height } = visible(this.viewport.rect(offset));
    const { size, grid } = this.viewport;
    const within = (axis: Axis, at: number) => Math.min(Math.max(at, 0), size[axis]);
    return {
      y: top + within(1, y + height + 1),
      mark: [left + within(0, x), left + within(0, x + width)],
      sheet: [left, left + within(0, this.viewport.toPixels(0, grid.extent[0]))],
    };
  }

  /** Dims all but some cells, or with null dims none. The sheet is not painted again. */
  light(lit: Lit | null): void {
    if (lit === this.lit) return;
    this.lit = lit;
    this.shine();
  }

  reveal(offset: number): void {
    if (!this.viewport.zoomed) return;
    this.viewport.reveal(offset);
    this.redraw();
  }

  /** Zooms in on a cell until its number can be read. */
  inspect(offset: number): void {
    this.viewport.zoomBy(Math.max(READABLE_CELL / this.viewport.cell, 1));
    this.viewport.centre(offset);
    this.redraw();
  }

  /** Fades the sheet in beneath an overlay. */
  animate(overlay: Overlay, duration: number): void {
    if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
    this.animation = { overlay, start: performance.now(), duration };
    this.draw();
  }

  private shine(): void {
    const { lit, frame, lamp } = this;
    this.root.classList.toggle("glab-dimmed", lit !== null);
    if (!lit || !frame) {
      fill(lamp);
      return;
    }
    const canvas = lamp.querySelector("canvas") ?? lamp.appendChild(element("canvas", ""));
    spotlight(canvas, this.canvas, this.viewport, frame, lit);
  }

  private redraw(): void {
    this.root.ariaBusy = "true";
    this.frameRequest ||= requestAnimationFrame(() => this.draw());
  }

  private draw(): void {
    cancelAnimationFrame(this.frameRequest);
    clearTimeout(this.fetchTimer);
    this.frameRequest = 0;
    const { sheet, viewport, painter } = this;
    if (this.stage.clientHeight === 0) return; // `arrange` draws when the pane appears
    const [cols, rows] = AXES.map((axis) => viewport.spans(axis));
    const frame: Frame = { cols, rows, ...sheet.values.sample(cols, rows) };

    const { start = 0, duration = 0 } = this.animation ?? {};
    const progress = Math.min((performance.now() - start) / duration, 1);
    if (progress === 1) this.animation = null;
    place(this.canvas, { width: viewport.size[0], height: viewport.size[1] });
    painter.clear(...viewport.size);
    painter.context.globalAlpha = progress ** 8;
    painter.frame(sheet, viewport, frame);
    painter.context.globalAlpha = 1;
    this.animation?.overlay(painter, progress);
    this.frame = frame;
    this.shine();
    fill(this.rulers, ...rulers(viewport, frame));

    const [out, closer, fit] = this.zoomButtons;
    out.disabled = fit.disabled = !viewport.zoomed;
    closer.disabled = !viewport.canZoomIn;
    this.zoomBar.hidden = out.disabled && closer.disabled;
    this.root.classList.toggle("glab-zoomed", viewport.zoomed);
    this.root.classList.toggle("glab-animating", this.animation !== null);

    const complete = !frame.exact.includes(0);
    this.root.ariaBusy = String(!complete);
    if (this.animation) this.redraw();
    else if (!complete) {
      const fetch = () => sheet.values.loadWindow(cols, rows).then(() => this.redraw());
      this.fetchTimer = setTimeout(fetch, FETCH_DELAY);
    }
    this.on.drawn();
  }

  private zoom(factor: number, point?: Pair): boolean {
    const before = this.viewport.cell;
    this.viewport.zoomBy(factor, point);
    if (this.viewport.cell === before) return false;
    if (this.pointer) this.on.hover(this.viewport.pick(this.pointer));
    this.redraw();
    return true;
  }

  /** The centre of the first mark, if that is in view: zooming then keeps it there. */
  private marked(): Pair | undefined {
    if (!this.firstMark) return undefined;
    const { x, y, width, height } = this.viewport.rect(this.firstMark.offset);
    const centre: Pair = [x + width / 2, y + height / 2];
    const inView = AXES.every(
      (axis) => centre[axis] >= 0 && centre[axis] <= this.viewport.size[axis],
    );
    return inView ? centre : undefined;
  }
}

/** The rectangle without its seam, grown about its centre until it can be seen. */
function visible({ x, y, width, height }: Rect): Rect {
  const [w, h] = [width, height].map((side) => Math.max(side - 1, SMALLEST_MARK));
  return { x: x + (width - 1 - w) / 2, y: y + (height - 1 - h) / 2, width: w, height: h };
}
