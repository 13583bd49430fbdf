import type { AnyModel } from "@anywidget/types";
import { element, fill, onResize } from "../core/dom";
import type { Axis } from "../core/grid";
import { type Ask, connect, watch } from "../core/kernel";
import { Link } from "../core/link";
import type { Sheet } from "../core/paint";
import { type Mark, Pane } from "../core/pane";
import { ravel, unravel } from "../core/placement";
import { legend } from "./legend";
import { MORPH_DURATION, morph, places } from "./morph";
import { type Focus, Readout } from "./readout";
import { Scene, SIDES, type Side } from "./scene";
import { Toolbar, type Traits } from "./toolbar";

/** The tensor beside its texture. Pointing at either lights up the other. */
export class Explorer {
  private readonly toolbar: Toolbar;
  private readonly body = element("div", "body");
  private readonly link = new Link();
  private readonly legend = element("div", "legend");
  private readonly readout = new Readout();
  readonly root = element("div", "widget explorer");
  private readonly ask: Ask;
  private scene: Scene;
  private panes: Record<Side, Pane> | null = null;
  private hovered: Focus | null = null;
  private pinnedFrom: Side = "tensor";

  constructor(
    private readonly model: AnyModel<Traits>,
    signal: AbortSignal,
  ) {
    this.ask = connect(model, signal);
    this.scene = new Scene(model.get("_scene"), this.ask);
    this.toolbar = new Toolbar(model);
    fill(this.root, this.toolbar.root, this.body);
    watch(model, ["_scene"], () => this.changeScene(), signal);
    watch(model, ["lanes", "color_by"], () => this.showSheets(), signal);
    watch(model, ["texel_layout", "_error"], () => this.showControls(), signal);
    watch(model, ["selection"], () => this.showSelection(), signal);
    onResize(this.root, () => this.arrange(), signal);
    this.showSheets();
    this.showSelection();
  }

  private changeScene(): void {
    const [before, after] = [this.scene, new Scene(this.model.get("_scene"), this.ask)];
    const from = this.panes && places(before.placement, this.panes.texture.viewport);
    this.scene = after;
    this.hovered = null;
    const sheets = this.showSheets();
    this.arrange();
    this.showSelection();

    const moved =
      before.data.layout !== after.data.layout &&
      before.data.captions.shape === after.data.captions.shape;
    if (!(moved && from && sheets && this.panes)) return;
    const to = places(after.placement, this.panes.texture.viewport) ?? from;
    this.panes.texture.animate(morph(from, to, after.placement, sheets.texture), MORPH_DURATION);
  }

  private showControls(): void {
    this.toolbar.update();
    const waiting = this.model.get("texel_layout") !== this.scene.data.layout;
    this.root.ariaBusy = String(waiting);
  }

  private showSheets(): Record<Side, Sheet> | null {
    const { model, scene } = this;
    this.showControls();
    const sheets = scene.sheets(model.get("color_by"), model.get("lanes"));
    if (!sheets) {
      this.panes = null;
      fill(this.body, element("div", "empty", "This tensor has no elements, so it has no texels."));
      return null;
    }
    if (!this.panes) {
      const [tensor, texture] = SIDES.map((side) => this.makePane(side, sheets[side]));
      this.panes = { tensor, texture };
      const panes = element("div", "panes", tensor.root, texture.root, this.link.root);
      fill(this.body, panes, this.legend, this.readout.root);
    }
    for (const side of SIDES) this.panes[side].show(sheets[side], scene.data.captions[side]);
    const goTo = (at: number) => this.inspect(this.focusOn("tensor", at));
    fill(this.legend, ...legend(scene, model.get("color_by"), goTo));
    return sheets;
  }

  private makePane(side: Side, sheet: Sheet): Pane {
    return new Pane(side, sheet, {
      hover: (offset) => {
        this.hovered = offset === null ? null : this.focusOn(side, offset);
        this.showFocus();
      },
      pick: (offset) => {
        const picked = offset === null ? null : this.focusOn(side, offset);
        this.pin(picked?.element === this.pinned()?.element ? null : picked);
      },
      inspect: (offset) => this.inspect(this.focusOn(side, offset)),
      step: (axis, direction) => this.step(side, axis, direction),
      drawn: () => this.showFocus(),
    });
  }

  private arrange(): void {
    if (!this.panes) return;
    this.readout.reserve(this.scene);
    Pane.arrange(Object.values(this.panes));
    this.showFocus();
  }

  private focusOn(side: Side, offset: number): Focus {
    const { placement } = this.scene;
    return side === "tensor"
      ? { side, element: offset, slot: placement.slotOf(offset) }
      : { side, element: placement.elementAt(offset), slot: offset };
  }

  private pinned(): Focus | null {
    const index = this.model.get("selection");
    const { shape } = this.scene.data.placement;
    // The selection and the scene can arrive in separate messages.
    if (index?.length !== shape.length || index.some((i, axis) => i >= shape[axis])) return null;
    return { ...this.focusOn("tensor", ravel(index, shape)), side: this.pinnedFrom };
  }

  private pin(focus: Focus | null): void {
    const { shape } = this.scene.data.placement;
    this.pinnedFrom = focus?.side ?? "tensor";
    this.model.set("selection", focus && focus.element >= 0 ? unravel(focus.element, shape) : null);
    this.model.save_changes();
  }

  private inspect(focus: Focus): void {
    this.hovered = null;
    this.pin(focus);
    if (focus.element >= 0) this.panes?.tensor.inspect(focus.element);
    this.panes?.texture.inspect(focus.slot);
  }

  /** Moves the selection to the next element in one pane, over any padding. */
  private step(side: Side, axis: Axis, direction: 1 | -1): void {
    const from = this.pinned();
    this.hovered = null;
    if (!from) {
      this.pin({ ...this.focusOn("tensor", 0), side });
      return;
    }
    const start = side === "tensor" ? from.element : from.slot;
    for (const offset of this.scene.arrays?.[side].grid.walk(start, axis, direction) ?? []) {
      const next = this.focusOn(side, offset);
      if (next.element < 0) continue;
      this.pin(next);
      return;
    }
  }

  private showSelection(): void {
    const pinned = this.pinned();
    if (pinned && this.panes) {
      this.panes.tensor.reveal(pinned.element);
      this.panes.texture.reveal(pinned.slot);
      const values = this.scene.arrays?.texture.values;
      if (values?.at(pinned.slot) === undefined) {
        values?.loadCell(pinned.slot).then(() => this.showFocus());
      }
    }
    this.showFocus();
  }

  private showFocus(): void {
    if (!this.panes) return;
    const pinned = this.pinned();
    const focus = this.hovered ?? pinned;
    const isPinned = focus !== null && focus.slot === pinned?.slot;
    const marks: Record<Side, Mark[]> = { tensor: [], texture: [] };
    const add = ({ element, slot }: Focus, kind: string) => {
      if (element >= 0) marks.tensor.push({ offset: element, kind });
      marks.texture.push({ offset: slot, kind });
    };
    if (focus) add(focus, isPinned ? "pinned" : "pointed");
    if (pinned && !isPinned) add(pinned, "pinned");
    if (focus && this.scene.data.placement.lanes > 1) this.markTexel(focus, marks);

    const [from, to] = SIDES.map((side) => this.panes?.[side].mark(marks[side]) ?? null);
    this.link.join(focus && focus.element >= 0 ? from : null, to);
    this.readout.show(this.scene, focus, isPinned);
  }

  /** Outlines the whole texel, and the other elements that it holds. */
  private markTexel({ slot }: Focus, marks: Record<Side, Mark[]>): void {
    const { placement, arrays } = this.scene;
    const { lanes } = placement.data;
    marks.texture.push({ offset: slot, kind: "texel", level: arrays?.texture.grid.data.plane });
    for (let lane = 0; lane < lanes; lane++) {
      const other = slot - (slot % lanes) + lane;
      const offset = placement.elementAt(other);
      if (offset >= 0 && other !== slot) marks.tensor.push({ offset, kind: "neighbour" });
    }
  }
}
