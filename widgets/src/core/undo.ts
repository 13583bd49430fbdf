const PAUSE = 600; // ms without typing, after which a new step begins

/** Ctrl+Z for a field. JupyterLab cancels the browser's own, which would also miss what code sets. */
export class Undo {
  private readonly past: string[] = [];
  private future: string[] = [];
  private text?: string;
  private typedAt = Number.NEGATIVE_INFINITY;

  note(text: string, typed = false): void {
    if (text === this.text) return;
    const goesOn = typed && performance.now() - this.typedAt < PAUSE;
    if (this.text !== undefined && !goesOn) this.past.push(this.text);
    this.typedAt = typed ? performance.now() : Number.NEGATIVE_INFINITY;
    [this.text, this.future] = [text, []];
  }

  /** Follows the field, and takes the keys while the focus is within `scope`. */
  serve(input: HTMLInputElement, scope: HTMLElement = input): void {
    input.addEventListener("beforeinput", () => this.note(input.value));
    input.addEventListener("input", () => this.note(input.value, true), { capture: true });
    input.addEventListener("change", () => {
      this.typedAt = Number.NEGATIVE_INFINITY;
    });
    scope.addEventListener("keydown", (event) => {
      const key = event.key.toLowerCase();
      if (!(event.ctrlKey || event.metaKey) || !["z", "y"].includes(key)) return;
      event.preventDefault();
      event.stopPropagation();
      this.note(input.value);
      const isBack = key === "z" && !event.shiftKey;
      const text = (isBack ? this.past : this.future).pop();
      if (text === undefined) return;
      (isBack ? this.future : this.past).push(input.value);
      [this.text, input.value, this.typedAt] = [text, text, Number.NEGATIVE_INFINITY];
      input.dispatchEvent(new Event("input"));
    });
  }
}
