import { textField } from "./controls";
import { element } from "./dom";

/** A field that shows the pinned index, and pins one that is typed. */
export class IndexField {
  private readonly input = textField("index", "index");
  readonly root = element("label", "control go", element("span", "label", "go to"), this.input);
  private shape: number[] = [];

  /** `refuse` is told what is wrong with the text, or "" when nothing is any longer. */
  constructor(
    private readonly pin: (index: number[] | null) => void,
    private readonly refuse: (problem: string) => void,
  ) {
    this.input.addEventListener("change", () => this.commit());
  }

  show(shape: number[] | null, index: number[] | null): void {
    this.shape = shape ?? [];
    this.root.hidden = !shape?.length || shape.includes(0);
    const last = this.shape.map((n) => n - 1).join(", ");
    this.input.style.width = `calc(${Math.max(last.length, 5)}ch + 16px)`;
    this.input.title = `Type an index up to [${last}], and press Enter. The key [ comes here.`;
    this.input.placeholder = "index";
    this.input.value = index?.join(", ") ?? "";
    this.complain("");
  }

  focus(): void {
    this.input.focus({ preventScroll: true });
    this.input.select();
  }

  /** Takes 1, 2, 3 with or without brackets. Negative numbers count from the end, as in NumPy. */
  private commit(): void {
    const { shape } = this;
    const text = this.input.value.trim();
    const parts = text
      .replace(/^t(?=\[)/, "")
      .split(/[\s,()[\]]+/)
      .filter(Boolean);
    const index = parts.map((part, axis) => Number(part) + (Number(part) < 0 ? shape[axis] : 0));
    const outside = index.findIndex((i, axis) => i < 0 || i >= shape[axis]);
    const last = shape.map((n) => n - 1).join(", ");
    if (
      parts.length > 0 &&
      (parts.length !== shape.length || !parts.every((part) => /^-?\d+$/.test(part)))
    ) {
      this.complain(`an index has a whole number for each axis, such as ${last}; not ${text}`);
    } else if (outside >= 0) {
      this.complain(
        `axis ${outside} runs from 0 to ${shape[outside] - 1}, so it has no ${parts[outside]}`,
      );
    } else {
      this.complain("");
      this.pin(parts.length ? index : null);
    }
  }

  private complain(problem: string): void {
    if (problem || this.input.ariaInvalid === "true") this.refuse(problem);
    this.input.ariaInvalid = String(problem !== "");
  }
}
