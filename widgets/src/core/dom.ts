export type Child = Node | string | false;

export interface Rect {
  x: number;
  y: number;
  width: number;
  height: number;
}

/** An element with `glab-` classes. Strings become text nodes, so nothing is parsed as HTML. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  classes: string,
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const node = document.createElement(tag);
  for (const name of classes.split(" ")) if (name) node.classList.add(`glab-${name}`);
  fill(node, ...children);
  return node;
}

export function fill(parent: Element, ...children: Child[]): void {
  parent.replaceChildren(...children.filter((child) => child !== false));
}

/** Positions an absolutely placed element, in CSS pixels. */
export function place<T extends HTMLElement>(node: T, { x, y, width, height }: Partial<Rect>): T {
  const pixels = (value?: number) => (value === undefined ? "" : `${value}px`);
  Object.assign(node.style, {
    left: pixels(x),
    top: pixels(y),
    width: pixels(width),
    height: pixels(height),
  });
  return node;
}

/** Calls back when the element is shown or hidden, or its width or the pixel ratio changes. */
export function onResize(node: Element, callback: () => void, signal: AbortSignal): void {
  let width = 0;
  const observer = new ResizeObserver(() => {
    if (node.clientWidth === width) return;
    width = node.clientWidth;
    requestAnimationFrame(callback); // resizing inside the observer would be reported as a loop
  });
  observer.observe(node);
  signal.addEventListener("abort", () => observer.disconnect());

  const watchRatio = () => {
    const changed = () => {
      callback();
      watchRatio();
    };
    const query = matchMedia(`(resolution: ${devicePixelRatio}dppx)`);
    query.addEventListener("change", changed, { once: true, signal });
  };
  watchRatio();
}
