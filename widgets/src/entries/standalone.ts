/** Runs a widget in the page that `glab/widgets/standalone.py` writes, in place of a kernel. */
import "../core/standalone.css";

interface Saved {
  bundle: string;
  state: Record<string, unknown>;
  /** The traits that can change without a kernel. The others are refused. */
  local: string[];
}

function revive(_: string, value: { base64?: string } | null): unknown {
  if (typeof value?.base64 !== "string") return value;
  return new DataView(Uint8Array.from(atob(value.base64), (letter) => letter.charCodeAt(0)).buffer);
}

const saved: Saved = JSON.parse(document.getElementById("glab")?.textContent ?? "", revive);
const events = new EventTarget();

function change(name: string, value: unknown): void {
  saved.state[name] = value;
  events.dispatchEvent(new Event(`change:${name}`));
}

const model = {
  get: (name: string) => saved.state[name],
  set(name: string, value: unknown): void {
    const allowed = saved.local.includes(name);
    change(name, allowed ? value : saved.state[name]);
    change("_error", allowed ? "" : "This is a saved page, and that needs a running notebook.");
  },
  on: (name: string, callback: () => void) => events.addEventListener(name, callback),
  off: (name: string, callback: () => void) => events.removeEventListener(name, callback),
  save_changes(): void {},
  send(): void {},
};

const url = URL.createObjectURL(new Blob([saved.bundle], { type: "text/javascript" }));
const { default: widget } = await import(url);
widget.render({ model, el: document.querySelector("main"), signal: new AbortController().signal });
