/** An effect's `pointer` input, from the mouse, a finger or the keyboard. */
import { asksFor } from "./pipeline";
import type { Player } from "./player";

const STRIDE = 0.02; // of the frame, for each press of an arrow key
const ARROWS: Record<string, number[]> = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
};

export function followPointer(player: Player, frame: HTMLElement, canvas: HTMLElement): void {
  const isWanted = () => !!player.effect && asksFor(player.effect, "pointer");
  const put = (...pointer: number[]) => {
    player.pointer = pointer;
    if (isWanted()) player.wake(true);
  };
  const point = ({ clientX, clientY, buttons }: PointerEvent) => {
    const box = canvas.getBoundingClientRect();
    put((clientY - box.top) / box.height, (clientX - box.left) / box.width, buttons & 1);
  };
  for (const name of ["pointermove", "pointerdown", "pointerup", "pointercancel"] as const) {
    frame.addEventListener(name, point);
  }
  const press = (event: KeyboardEvent) => {
    if (!isWanted() || !(event.key in ARROWS || event.key === " ")) return;
    const isDown = event.type === "keydown";
    const way = (isDown && ARROWS[event.key]) || [0, 0];
    const place = way.map((k, i) => Math.min(Math.max(player.pointer[i] + k * STRIDE, 0), 1));
    put(...place, event.key === " " ? Number(isDown) : player.pointer[2]);
    event.preventDefault();
  };
  canvas.addEventListener("focus", () =>
    canvas.toggleAttribute("data-lm-suppress-shortcuts", isWanted()),
  );
  canvas.addEventListener("keydown", press);
  canvas.addEventListener("keyup", press);
}
