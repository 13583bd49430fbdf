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

/** Replaces the children. The keyboard's focus stays where it was, or goes to what took its place. */
export function fill(parent: Element, ...children: Child[]): void {
  const focused = parent.ownerDocument.activeElement;
  const stops = () => [
    ...parent.querySelectorAll<HTMLElement>("button, input, select, [tabindex]"),
  ];
  const at = parent.contains(focused) ? stops().indexOf(focused as HTMLElement) : -1;
  parent.replaceChildren(...children.filter((child) => child !== false));
  if (at < 0) return;
  const now = stops();
  (now.find((each) => each === focused) ?? now[at] ?? now.at(-1))?.focus({ preventScroll: true });
}

/** How much the page enlarges an element, as a slide show does. */
export function magnification(node: HTMLElement): number {
  const { width } = node.getBoundingClientRect();
  return Math.abs(width - node.offsetWidth) > 1 ? width / node.offsetWidth : 1;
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

/** Calls back when the device pixel ratio changes. */
export function onPixelRatio(callback: () => void, signal: AbortSignal): void {
  const changed = () => {
    callback();
    onPixelRatio(callback, signal);
  };
  const query = matchMedia(`(resolution: ${devicePixelRatio}dppx)`);
  query.addEventListener("change", changed, { once: true, signal });
}
