import "./coordinates.css";
import { AxisSliders, Code } from "../core/controls";
import { type Child, element, fill } from "../core/dom";
import type { Elastic } from "../core/elastic";
import type { Parts } from "../core/fit";
import { DRAG_THRESHOLD } from "../core/gestures";
import { unravel } from "../core/placement";
import { describeTexel, type Spot } from "../core/readout";
import { Explorer } from "./explorer";

/** The parts of an ipywidgets model that it takes to show it inside another widget. */
interface Embeddable {
  widget_manager: { create_view(model: Embeddable): Promise<{ el: HTMLElement; remove(): void }> };
}

const SPACE_SHARE = 1.45; // the 3D view's height, over that of the panes

/** An explorer with a slider for each axis, the chain from index to UV, a 3D view and GLSL. */
export class Coordinates extends Explorer<{ names: string[]; glsl: string }> {
  private readonly chain = element("div", "chain");
  private readonly space = element("div", "space");
  private readonly key = element("div", "hint space-key");
  private readonly code = new Code("GLSL");
  private readonly sliders = new AxisSliders((axis, value) => {
    const index = this.get("selection") ?? this.get("_data").names.map(() => 0);
    this.set("selection", index.with(axis, value));
  });

  start(): void {
    this.pair.onSpot = (spot) => fill(this.chain, ...this.links(spot));
    super.start();
    const left = element("div", "walk", this.sliders.root, this.chain);
    const top = element("div", "above", left, element("div", "spatial", this.space, this.key));
    this.pair.root.before(top);
    this.root.append(element("div", "footer", this.code.root));
    this.follow(["_data", "selection"], () => {
      const { names, placement, glsl } = this.get("_data");
      const index = this.get("selection");
      const digits = String(Math.max(...placement.shape, 1) - 1).length;
      top.hidden = placement.shape.includes(0);
      this.sliders.ofRank(names.length).forEach((slider, axis) => {
        const [at, size] = [index?.[axis], placement.shape[axis]];
        // Padded, so that no slider changes its length while it is dragged.
        const [now, last] = [at ?? "–", size - 1].map((n) => String(n).padEnd(digits));
        slider.update(names[axis], [0, size - 1], at ?? 0, `${now} in 0..${last}`);
      });
      this.key.textContent = this.key.title = spaceKey(names);
      this.code.show(glsl);
    });
    this.follow(["_data"], () => this.fit());
    this.embed();
  }

  protected contents(): Elastic[] {
    const space = {
      stretch: (height: number) =>
        this.space.style.setProperty("--glab-tallest", `${Math.round(SPACE_SHARE * height)}px`),
    };
    return [...super.contents(), space, this.code.elastic];
  }

  protected parts(): Parts {
    return { sliders: ".glab-walk", "3D": ".glab-spatial", GLSL: ".glab-footer" };
  }

  /** Four rows, whichever way they are walked, so that pointing never moves the page. */
  private links(spot: Spot | null): HTMLElement[] {
    const rows: Child[][] = spot ? this.worked(spot) : [[], [], [], []];
    const named = ["index", "offset", "texel", "UV"].map((name, i) => {
      const [result = "", how = ""] = rows[i];
      const row = element("div", "link-row", element("span", "label", name));
      row.append(element("b", "", result), element("span", "hint", how));
      row.dataset.link = name;
      return row;
    });
    return spot?.side === "texture" ? named.toReversed() : named;
  }

  private worked({ side, element: at, slot }: Spot): Child[][] {
    const { shape, width, height } = this.readback.data.placement;
    const [, y, x] = unravel(slot, this.readback.placement.texelShape);
    const uv = [(x + 0.5) / width, (y + 0.5) / height].map((n) =>
      Number(n.toFixed(String(Math.max(width, height)).length + 2)),
    );
    const index = unravel(at, shape);
    const strides = shape.map((_, axis) => shape.slice(axis + 1).reduce((a, b) => a * b, 1));
    const sum = index.map((i, axis) => `${i}*${strides[axis]}`).join(" + ");
    const floored = `floor(${uv[0]}*${width}, ${uv[1]}*${height})`;
    const back = side === "texture";
    return [
      at < 0
        ? ["none", "this lane is padding"]
        : [`[${index.join(", ")}]`, back ? `${at} // (${strides.join(", ")}) % shape` : ""],
      at < 0 ? ["none"] : [String(at), back ? "by the layout's steps, below" : sum],
      [describeTexel(this.readback, slot, ""), back ? floored : "by the layout's steps, below"],
      [
        `(${uv.join(", ")})`,
        back ? "the texel's centre" : `(${x}.5 / ${width}, ${y}.5 / ${height})`,
      ],
    ];
  }

  private async embed(): Promise<void> {
    const id: string | undefined = this.model.get("_space");
    if (id === "") {
      this.model.on("change:_space", () => this.signal.aborted || this.embed());
      return;
    }
    if (id === undefined) {
      fill(this.space, element("div", "empty", "The 3D view needs a notebook."));
      this.key.hidden = true;
      return;
    }
    // pythreejs would pick at the end of an orbit too.
    let pressed = [0, 0];
    const press = (event: MouseEvent) => {
      pressed = [event.clientX, event.clientY];
    };
    const click = (event: MouseEvent) => {
      const moved = Math.hypot(event.clientX - pressed[0], event.clientY - pressed[1]);
      if (moved >= DRAG_THRESHOLD) event.stopPropagation();
    };
    this.space.addEventListener("mousedown", press, { capture: true });
    this.space.addEventListener("click", click, { capture: true });
    this.space.addEventListener("contextmenu", (event) => event.stopPropagation());
    const renderer = (await this.model.widget_manager.get_model(id)) as unknown as Embeddable;
    const view = await renderer.widget_manager.create_view(renderer);
    fill(this.space, view.el);
    this.fit();
    if (this.signal.aborted) view.remove();
    else this.signal.addEventListener("abort", () => view.remove());
  }
}

function spaceKey(names: string[]): string {
  const ways = ["→", "↓", "↗"].slice(0, names.length).map((way, i) => `${names.at(-1 - i)} ${way}`);
  const blocks = names.length > 3 ? [`blocks: ${names.slice(0, -3).join(", ")}`] : [];
  const axes = [ways.join("  "), ...blocks].filter(Boolean).join(" · ");
  return `${axes}\ndrag to orbit, click to pick`;
}
