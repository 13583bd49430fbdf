/** Runs a widget in the page that `glab/widgets/standalone.py` writes, in place of a kernel. */
import "../core/standalone.css";
import type { Control, Values } from "../three/inputs";

type State = Record<string, unknown>;

interface Saved {
  bundle: string;
  state: State;
  /** The traits that can change without a kernel. The others are refused. */
  local: string[];
  /** The widgets that it draws on. */
  others?: State[];
  /** For a trait and a value, what the kernel would have replied. `#trait=value` sets one. */
  answers?: Record<string, Record<string, State>>;
}

const REFUSAL = "This is a saved page, and that needs a running notebook.";

function revive(_: string, value: { base64?: string } | null): unknown {
  if (typeof value?.base64 !== "string") return value;
  return new DataView(Uint8Array.from(atob(value.base64), (letter) => letter.charCodeAt(0)).buffer);
}

const saved: Saved = JSON.parse(document.getElementById("glab")?.textContent ?? "", revive);

/** As much of ipywidgets' model as glab's widgets use. */
class Model {
  readonly widget_manager = {
    get_model: async (key: string) => models.find((each) => each.get("_key") === key),
  };
  private readonly listeners = new Map<string, Set<() => void>>();

  constructor(private readonly state: State) {}

  get(name: string): unknown {
    return this.state[name];
  }

  set(name: string, value: unknown): void {
    const answer = saved.answers?.[name]?.[String(value)];
    const isFree = this !== models[0] || saved.local.includes(name);
    if (answer) this.change({ ...answer, _error: "" });
    else if (isFree && !this.recompiles(name, value)) this.change({ [name]: value, _error: "" });
    else this.change({ [name]: this.state[name], _error: REFUSAL });
  }

  on(events: string, callback: () => void): void {
    for (const event of events.split(" ")) {
      this.listeners.set(event, (this.listeners.get(event) ?? new Set()).add(callback));
    }
  }

  off(events: string, callback: () => void): void {
    for (const event of events.split(" ")) this.listeners.get(event)?.delete(callback);
  }

  save_changes(): void {}

  send(): void {}

  /** An effect's choices are compiled into its shaders. */
  private recompiles(name: string, value: unknown): boolean {
    if (name !== "values") return false;
    const [before, after] = [this.state.values, value] as Values[];
    const { parameters } = this.state._effect as { parameters: Control[] };
    return parameters.some(({ kind, name }) => kind === "choice" && before[name] !== after[name]);
  }

  private change(traits: State): void {
    if (traits._error === this.state._error) delete traits._error;
    Object.assign(this.state, traits);
    for (const event of [...Object.keys(traits).map((name) => `change:${name}`), "change"]) {
      for (const callback of [...(this.listeners.get(event) ?? [])]) callback();
    }
  }
}

/**
 * Widgets size themselves to the window, so their frame is as tall as the window, and the element
 * around it is cut to what they take.
 */
function fitFrame(frame: HTMLElement, around: HTMLElement): void {
  document.documentElement.classList.add("glab-framed");
  Object.assign(frame.style, { display: "block", width: "100%", height: "100vh", border: "0" });
  around.style.overflow = "clip";
  new ResizeObserver(() => {
    const height = Math.ceil(document.body.getBoundingClientRect().height);
    if (height) around.style.height = frame.style.minHeight = `${height}px`;
  }).observe(document.body);
}

function followHash(): void {
  for (const [name, value] of new URLSearchParams(location.hash.slice(1))) {
    if (saved.answers?.[name]?.[value]) models[0].set(name, value);
  }
}

const models: Model[] = [saved.state, ...(saved.others ?? [])].map((state) => new Model(state));
const around = frameElement?.parentElement;
if (around?.classList.contains("glab-page")) fitFrame(frameElement as HTMLElement, around);
addEventListener("hashchange", followHash);
followHash();

const url = URL.createObjectURL(new Blob([saved.bundle], { type: "text/javascript" }));
const { default: widget } = await import(url);
const el = document.querySelector("main");
widget.render({ model: models[0], el, signal: new AbortController().signal });
