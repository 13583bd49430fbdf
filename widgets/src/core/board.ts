import type { Axis } from "./grid";
import type { Sheet } from "./paint";
import { type Mark, Pane } from "./pane";

/** One way to show a tensor's elements. Both mappings give -1 where there is no counterpart. */
export interface Face {
  name: string;
  caption: string;
  sheet: Sheet;
  offsetOf(element: number): number;
  elementAt(offset: number): number;
  /** Outlines besides the one around the element itself. */
  marks?(focus: Focus): Mark[];
  /** Outlines that stay, whatever is pointed at. */
  fixed?: Mark[];
}

/** A cell of the face at that position on the board, and the element that it holds. */
export interface Focus {
  face: number;
  offset: number;
  element: number;
  pinned: boolean;
}

/** Where the pinned element is kept. */
export interface Selection {
  get(): number | null;
  set(element: number | null): void;
}

/** The mappings of a face that shows the tensor itself. */
export const DIRECT = { offsetOf: (at: number) => at, elementAt: (at: number) => at };

/** Panes that share a pointer and a selection. Its first face must hold every element. */
export class Board {
  panes: Pane[] = [];
  private faces: Face[] = [];
  private hovered: Focus | null = null;
  private pinnedFrom = 0;

  constructor(
    private readonly selection: Selection,
    private readonly onFocus: (focus: Focus | null) => void,
  ) {}

  /** Returns whether there are new panes to put on the page. */
  show(faces: Face[]): boolean {
    const names = (all: Face[]) => JSON.stringify(all.map(({ name }) => name));
    const fresh = names(faces) !== names(this.faces);
    this.faces = faces;
    this.hovered = null;
    if (fresh) {
      this.pinnedFrom = 0;
      this.panes = faces.map((_, face) => this.makePane(face));
    }
    faces.forEach(({ sheet, caption }, face) => {
      this.panes[face].show(sheet, caption);
    });
    return fresh;
  }

  /** Brings the pinned element into view, and fetches its value if need be. */
  showSelection(): void {
    const element = this.pinned()?.element;
    this.faces.forEach(({ offsetOf, sheet: { values } }, face) => {
      const offset = element === undefined ? -1 : offsetOf(element);
      if (offset < 0) return;
      this.panes[face].reveal(offset);
      if (values.at(offset) === undefined) values.loadCell(offset).then(() => this.showFocus());
    });
    this.showFocus();
  }

  /** Pins a cell, and zooms every pane in on it. */
  inspect(face: number, offset: number): void {
    const focus = this.focusOn(face, offset);
    this.hovered = null;
    this.pin(focus);
    this.panes.forEach((pane, each) => {
      const at = this.offsetIn(each, focus);
      if (at >= 0) pane.inspect(at);
    });
  }

  showFocus(): void {
    const pinned = this.pinned();
    const seen = this.hovered ?? pinned;
    const focus = seen && { ...seen, pinned: seen.element === pinned?.element };
    this.onFocus(focus); // first, so that it can measure the page before any of it changes
    this.faces.forEach((face, i) => {
      const marks: Mark[] = [];
      const add = (at: Focus, kind: string) => marks.push({ offset: this.offsetIn(i, at), kind });
      if (focus) add(focus, focus.pinned ? "pinned" : "pointed");
      if (pinned && !focus?.pinned) add(pinned, "pinned");
      if (focus && face.marks) marks.push(...face.marks(focus));
      marks.push(...(face.fixed ?? []));
      this.panes[i].mark(marks.filter(({ offset }) => offset >= 0));
    });
  }

  private makePane(face: number): Pane {
    const { name, sheet } = this.faces[face];
    return new Pane(name, sheet, {
      hover: (offset) => {
        if (this.hovered?.face === face && this.hovered.offset === offset) return;
        this.hovered = offset === null ? null : this.focusOn(face, offset);
        this.showFocus();
      },
      pick: (offset) => {
        const picked = offset === null ? null : this.focusOn(face, offset);
        this.pin(picked?.element === this.pinned()?.element ? null : picked);
      },
      inspect: (offset) => this.inspect(face, offset),
      fit: () => {
        for (const pane of this.panes) pane.fit();
      },
      step: (axis, by) => this.step(face, axis, by),
      drawn: () => this.showFocus(),
    });
  }

  private focusOn(face: number, offset: number): Focus {
    return { face, offset, element: this.faces[face].elementAt(offset), pinned: false };
  }

  private offsetIn(face: number, focus: Focus): number {
    if (face === focus.face) return focus.offset;
    return focus.element < 0 ? -1 : this.faces[face].offsetOf(focus.element);
  }

  private pinned(): Focus | null {
    const element = this.selection.get();
    if (element === null || this.faces.length === 0) return null;
    const offset = this.faces[this.pinnedFrom].offsetOf(element);
    if (offset >= 0) return this.focusOn(this.pinnedFrom, offset);
    return this.focusOn(0, this.faces[0].offsetOf(element));
  }

  private pin(focus: Focus | null): void {
    this.pinnedFrom = focus?.face ?? 0;
    this.selection.set(focus && focus.element >= 0 ? focus.element : null);
  }

  /** Moves the selection by some cells in one pane, and on over any padding. */
  private step(face: number, axis: Axis, by: number): void {
    const from = this.pinned();
    const start = from ? this.offsetIn(face, from) : -1;
    this.hovered = null;
    if (start < 0) {
      this.pinnedFrom = face;
      this.selection.set(from?.element ?? 0);
      return;
    }
    for (const offset of this.panes[face].viewport.grid.walk(start, axis, by)) {
      const next = this.focusOn(face, offset);
      if (next.element < 0) continue;
      this.pin(next);
      return;
    }
  }
}
