import type { AnyModel } from "@anywidget/types";
import { Choices } from "../core/controls";
import { element, fill } from "../core/dom";
import { LANE_LETTERS } from "../core/placement";
import type { ColourMode, SceneData } from "./scene";

export interface Traits {
  texel_layout: string;
  lanes: string;
  color_by: ColourMode;
  selection: number[] | null;
  _scene: SceneData;
  _error: string;
}

const MODES: Record<ColourMode, string> = {
  value: "Colour each cell by its value",
  position: "Colour each element by its place in row-major order",
  lane: "Colour each element by the lane that stores it",
};

/** The tensor's shape and cost, and the controls, which do nothing but set traits. */
export class Toolbar {
  private readonly title = element("div", "title");
  private readonly layouts = new Choices("layout", (name) => this.set("texel_layout", name));
  private readonly modes = new Choices("colour", (mode) =>
    this.set("color_by", mode as ColourMode),
  );
  private readonly lanes = new Choices("lanes", (toggled) => {
    const on = this.model.get("lanes");
    const letters = [...LANE_LETTERS].filter(
      (letter) => on.includes(letter) !== (letter === toggled),
    );
    this.set("lanes", letters.join(""));
  });
  private readonly error = element("div", "error");
  readonly root = element(
    "div",
    "toolbar",
    this.title,
    element("div", "controls", this.layouts.root, this.lanes.root, this.modes.root),
    this.error,
  );

  constructor(private readonly model: AnyModel<Traits>) {
    this.error.role = "alert";
  }

  update(): void {
    const { model } = this;
    const { captions, dtype, padding, layouts, placement, palette } = model.get("_scene");
    const meter = element("span", "meter");
    meter.hidden = placement.shape.includes(0);
    meter.style.setProperty("--glab-filled", `${100 * (1 - padding)}%`);
    fill(
      this.title,
      element("span", "shape", element("b", "", captions.shape), ` ${dtype}`),
      element("span", "cost", element("b", "", captions.bytes), meter, captions.padding),
    );
    this.layouts.update(
      layouts.map((each) => ({ ...each, pressed: each.value === model.get("texel_layout") })),
    );
    this.lanes.update(
      [...LANE_LETTERS].map((value, lane) => ({
        value,
        pressed: lane < placement.lanes && model.get("lanes").includes(value),
        disabled: lane >= placement.lanes,
        hint:
          lane < placement.lanes ? `Show or dim lane ${value}` : `These texels have no ${value}`,
        colour: palette.lanes[lane],
      })),
    );
    this.modes.update(
      Object.entries(MODES).map(([value, hint]) => ({
        value,
        hint,
        pressed: value === model.get("color_by"),
      })),
    );
    this.error.textContent = model.get("_error");
  }

  private set<Name extends keyof Traits>(name: Name, value: Traits[Name]): void {
    this.model.set(name, value);
    this.model.save_changes();
  }
}
