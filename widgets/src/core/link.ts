import type { Rect } from "./dom";

const SVG = "http://www.w3.org/2000/svg";

/** A curve that joins two marks. It covers the positioned element that it is put in. */
export class Link {
  readonly root = document.createElementNS(SVG, "svg");
  private readonly paths = ["halo", "line"].map((name) => {
    const path = document.createElementNS(SVG, "path");
    path.classList.add(`glab-link-${name}`);
    return path;
  });

  constructor() {
    this.root.classList.add("glab-link");
    this.root.append(...this.paths);
  }

  /** Joins the right edge of one rectangle to the left edge of another, in page coordinates. */
  join(from: Rect | null, to: Rect | null): void {
    let curve = "";
    if (from && to && from.x + from.width < to.x) {
      const { left, top } = this.root.getBoundingClientRect();
      const [x0, y0] = [from.x + from.width - left + 2, from.y + from.height / 2 - top];
      const [x1, y1] = [to.x - left - 2, to.y + to.height / 2 - top];
      const middle = (x0 + x1) / 2;
      curve = `M${x0} ${y0} C${middle} ${y0} ${middle} ${y1} ${x1} ${y1}`;
    }
    for (const path of this.paths) path.setAttribute("d", curve);
  }
}
