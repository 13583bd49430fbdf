import type { AnyModel, InitializeProps, RenderProps } from "@anywidget/types";
import "./core.css";
import "./view.css";
import type { Selection } from "./board";
import { Choices, meter } from "./controls";
import { element, onResize } from "./dom";
import { type Ask, connect, stayInTouch, watch } from "./kernel";
import { ravel, unravel } from "./placement";
import type { ColourMode, ReadbackData } from "./readback";
import { type Cells, loadCells, type SheetData } from "./values";

/** The traits that every `glab.widgets.view.View` has. `Data` is what its `_build` sends. */
export interface Traits<Data> {
  selection: number[] | null;
  _data: Data & { revision: number };
  _error: string;
}

/** The frame of a widget, and its line to the kernel. Controls do nothing but set traits. */
export abstract class View<T extends Traits<unknown>> {
  readonly root = element("div", "widget");
  protected readonly error = element("div", "error");
  private readonly ask: Ask;

  constructor(
    protected readonly model: AnyModel,
    protected readonly signal: AbortSignal,
  ) {
    this.ask = connect(model, signal);
    this.root.ariaBusy = "false";
    this.error.role = "alert";
    this.follow(["_error"], () => {
      this.error.textContent = this.get("_error");
    });
    onResize(this.root, () => this.arrange(), signal);
  }

  /** Builds the page and begins to follow the traits. */
  abstract start(): void;

  /** Gives the panes their sizes. */
  protected abstract arrange(): void;

  protected get<Name extends keyof T & string>(name: Name): T[Name] {
    return this.model.get(name);
  }

  protected set<Name extends keyof T & string>(name: Name, value: T[Name]): void {
    this.model.set(name, value);
    this.model.save_changes();
  }

  /** Calls back now, and whenever one of the traits changes. */
  protected follow(traits: (keyof T & string)[], callback: () => void): void {
    watch(this.model, traits, callback, this.signal);
    callback();
  }

  protected readonly load = (sheet: SheetData): Cells =>
    loadCells(sheet, this.get("_data").revision, this.ask);

  /** The `selection` trait, as an offset into a shape. */
  protected selectionIn(shape: () => number[]): Selection {
    return {
      get: () => offsetIn(shape(), this.get("selection")),
      set: (at) => this.set("selection", at === null ? null : unravel(at, shape())),
    };
  }

  /** Buttons for the `color_by` trait. */
  protected colourChoices(this: View<Traits<unknown> & { color_by: ColourMode }>): HTMLElement {
    const choices = new Choices("colour", (mode) => this.set("color_by", mode as ColourMode));
    this.follow(["color_by"], () => {
      const chosen = this.get("color_by");
      const modes = Object.entries(MODES);
      choices.update(modes.map(([value, hint]) => ({ value, hint, pressed: value === chosen })));
    });
    return choices.root;
  }
}

const MODES: Record<ColourMode, string> = {
  value: "Colour each cell by its value",
  position: "Colour each element by its place in row-major order",
  lane: "Colour each element by the lane that stores it",
};

/** Null unless the index lies in the shape: the two can arrive in separate messages. */
export function offsetIn(shape: number[], index: number[] | null): number | null {
  if (index?.length !== shape.length || index.some((i, axis) => i >= shape[axis])) return null;
  return ravel(index, shape);
}

export function shapeTitle({ captions, dtype }: ReadbackData): HTMLElement {
  return element("span", "shape", element("b", "", captions.shape), ` ${dtype}`);
}

export function cost({ captions, padding, placement }: ReadbackData): HTMLElement {
  const bar = !placement.shape.includes(0) && meter(1 - padding);
  return element("span", "cost", element("b", "", captions.bytes), bar, captions.padding);
}

type Maker = new (model: AnyModel, signal: AbortSignal) => { root: HTMLElement; start(): void };

/** The default export of an entry. The widget gets the class `glab-NAME`. */
export function entry(name: string, Kind: Maker) {
  return {
    initialize({ model }: InitializeProps): void {
      stayInTouch(model);
    },
    render({ model, el, signal }: RenderProps): void {
      const view = new Kind(model, signal);
      view.root.classList.add(`glab-${name}`);
      el.classList.add("glab-host");
      el.append(view.root);
      view.start();
    },
  };
}
