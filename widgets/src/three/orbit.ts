/** Works orbit controls, of either three.js, by the wheel and the keyboard. */

interface Vector {
  toArray(): number[];
  fromArray(parts: number[]): unknown;
}

export interface Orbit {
  object: { position: Vector; zoom: number; updateProjectionMatrix(): void };
  target: Vector;
  enableRotate: boolean;
  enableZoom: boolean;
  update(): unknown;
  dispatchEvent(event: { type: "change" } | { type: "end" }): void;
}

const TURN = Math.PI / 24; // a press; twelve make a quarter turn
const CLOSER = 1.15;
const POLE = 0.01; // radians short of straight up or down, where "up" would flip
/** For each key: how far the camera goes to the right and down, and how much it magnifies. */
const MOVES: Record<string, number[]> = {
  ArrowLeft: [-TURN, 0, 1],
  ArrowRight: [TURN, 0, 1],
  ArrowUp: [0, -TURN, 1],
  ArrowDown: [0, TURN, 1],
  "+": [0, 0, CLOSER],
  "=": [0, 0, CLOSER],
  "-": [0, 0, 1 / CLOSER],
};

/** Returns whether the key is one that moves the camera. */
export function orbitByKey(orbit: Orbit, key: string): boolean {
  if (!Object.hasOwn(MOVES, key)) return false;
  const [right, down, magnify] = MOVES[key];
  if (!(magnify === 1 ? orbit.enableRotate : orbit.enableZoom)) return true;
  const { object: camera } = orbit;
  const target = orbit.target.toArray();
  const [x, y, z] = camera.position.toArray().map((part, i) => part - target[i]);
  const isFlat = "isOrthographicCamera" in camera;
  const far = Math.hypot(x, y, z) / (isFlat ? 1 : magnify);
  const around = Math.atan2(x, z) + right;
  const tilt = Math.min(Math.max(Math.atan2(Math.hypot(x, z), y) + down, POLE), Math.PI - POLE);
  const way = [
    Math.sin(tilt) * Math.sin(around),
    Math.cos(tilt),
    Math.sin(tilt) * Math.cos(around),
  ];
  camera.position.fromArray(way.map((part, i) => target[i] + far * part));
  if (isFlat) camera.zoom *= magnify;
  settle(orbit);
  return true;
}

/** Turns the camera to its target, and tells all that listen, as the end of a drag does. */
export function settle(orbit: Orbit): void {
  orbit.object.updateProjectionMatrix();
  orbit.update();
  orbit.dispatchEvent({ type: "change" });
  orbit.dispatchEvent({ type: "end" });
}

/** Until `surface` is clicked or reached with Tab, the wheel over `frame` scrolls the page. */
export function wheelOnceFocused(frame: HTMLElement, surface: HTMLElement): void {
  surface.tabIndex = 0;
  surface.dataset.jpSuppressContextMenu = "true"; // the right button pans
  surface.addEventListener("pointerdown", () => surface.focus({ preventScroll: true }));
  const scroll = (event: Event) => surface.matches(":focus-within") || event.stopPropagation();
  for (const name of ["wheel", "mousewheel"]) {
    frame.addEventListener(name, scroll, { capture: true, passive: true });
  }
}
