/** What the two kinds of 3D scene share: drawing through a camera, and their surfaces. */
import { shake } from "../../../glab/effects/jitter.js";
import type { Surfaces } from "../../../glab/effects/surfaces.js";
import type { Texture } from "../runner";
import type { Lens, Space, Surface, Tick } from "./source";

const MOST_NAMED = 20; // objects in a message; a glTF file may have thousands

interface Thing {
  name: string;
  ipymodel?: { model_id: string }; // pythreejs's widget
}

export interface Shooting {
  scene: { traverse(visit: (object: Thing) => void): void };
  camera: Lens;
  own: [number, number]; // the source's size
  size: [number, number]; // the frame's
  selection: Iterable<unknown>; // the scene's own choice of objects
  surfaces: Surfaces;
  /** Draws the scene as it stands to the target for its colours, or for one of its surfaces. */
  render(origin?: Surface): Texture;
}

/** Draws a frame's colours. Its surfaces are drawn only when they are asked for. */
export function shoot(shooting: Shooting, { step, jitter = [0, 0] }: Tick) {
  const { scene, camera, own, size, render } = shooting;
  const [width, height] = size;
  // The camera is widened or narrowed to another frame's shape, so that nothing stretches.
  const fitted = <T>(by: number[], draw: () => T): T => {
    const { elements } = camera.projectionMatrix;
    const before = [...elements];
    elements[0] *= (own[0] * height) / (own[1] * width);
    shake(elements, [by[0], by[1]], width, height);
    try {
      return draw();
    } finally {
      Object.assign(elements, before);
    }
  };
  const colour = fitted(jitter, render);
  const matrices = [camera.projectionMatrix, camera.matrixWorldInverse, camera.matrixWorld];
  const elements = fitted([0, 0], () => matrices.flatMap((matrix) => matrix.elements));
  const drawn: Partial<Record<Surface, Texture>> = {};
  const surface: Space["surface"] = (origin, selection) => {
    if (origin !== "mask" && drawn[origin]) return drawn[origin];
    const chosen = new Set(
      origin === "mask" && selection ? named(scene, selection) : shooting.selection,
    );
    const isChosen = (object: unknown) => chosen.has(object);
    const job = { scene, camera, origin, width, height, isChosen, step };
    const draw = () => {
      drawn[origin] = render(origin);
    };
    fitted([0, 0], () => shooting.surfaces.draw(job, draw));
    return drawn[origin] as Texture;
  };
  return { colour, camera, jitter, surface, numbers: [...elements, camera.near, camera.far] };
}

export function named(scene: Shooting["scene"], selection: string[]): Thing[] {
  const all: Thing[] = [];
  scene.traverse((object) => all.push(object));
  return selection.flatMap((name) => {
    const found = all.filter((each) =>
      [each.name, `IPY_MODEL_${each.ipymodel?.model_id}`].includes(name),
    );
    if (found.length || name.startsWith("IPY_MODEL_")) return found;
    const names = [...new Set(all.map((each) => each.name).filter(Boolean))].slice(0, MOST_NAMED);
    throw new Error(`the selection names "${name}", but the scene's objects are [${names}]`);
  });
}
