/** In page coordinates: the level of a mark's lower edge, its sides, and those of its sheet. */
export interface Anchor {
  y: number;
  mark: [left: number, right: number];
  sheet: [left: number, right: number];
}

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

  /** Runs along the seams between rows, where it hides no number, and bends between the sheets. */
  join(from: Anchor | null, to: Anchor | null): void {
    let curve = "";
    if (from && to) {
      const { left, top } = this.root.getBoundingClientRect();
      const [y0, y1] = [from.y - top, to.y - top];
      const [x0, x1, x2, x3] = [from.mark[1], from.sheet[1], to.sheet[0] - 8, to.mark[0]].map(
        (x) => x - left,
      );
      const middle = (x1 + x2) / 2;
      curve = `M${x0} ${y0} H${x1} C${middle} ${y0} ${middle} ${y1} ${x2} ${y1} H${x3}`;
    }
    for (const path of this.paths) path.setAttribute("d", curve);
  }
}
