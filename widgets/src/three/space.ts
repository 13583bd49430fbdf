/** What the two kinds of 3D scene share: drawing through a camera, and their surfaces. */
import type { Camera } from "../inputs/frame";
import { addJitter } from "../inputs/jittering";
import { lightOf } from "../inputs/lighting";
import type { Texture } from "../runner";
import { type Packed, type Packing, pack, placesOf } from "../surfaces/packing";
import type { Drawing } from "../surfaces/surfaces";
import type { SceneInputs, Tick } from "./source";

const MOST_NAMED = 20; // objects in a message; a glTF file may have thousands

interface SceneObject {
  name: string;
  ipymodel?: { model_id: string }; // pythreejs's widget
}

export interface SceneView {
  scene: { traverse(visit: (object: SceneObject) => void): void };
  camera: Camera;
  selection: Iterable<unknown>; // the scene's own choice of objects
  size: [number, number]; // the source's
}

/** How a feed draws a scene, whichever three.js it has. */
export interface SceneTargets {
  renderer: unknown;
  size: [number, number]; // the frame's
  /** Draws the scene as it stands to the target for its colours. */
  render(): Texture;
  renderSurfaces(drawing: Drawing, packing: Packing): Texture[];
  shadowDepths: SceneInputs["shadowDepths"];
  depth(): Texture; // of the target for its colours
}

/** Draws a frame's colours. Its surfaces are drawn only when they are asked for. */
export function drawScene(view: SceneView, targets: SceneTargets, tick: Tick) {
  const { step, jitter = [0, 0], inputs = [] } = tick;
  const { scene, camera, size: own } = view;
  const { renderer, render, size } = targets;
  const [width, height] = size;
  // The camera is widened or narrowed to another frame's shape, so that nothing stretches.
  const fitted = <T>(by: number[], draw: () => T): T => {
    const { elements } = camera.projectionMatrix;
    const before = [...elements];
    elements[0] *= (own[0] * height) / (own[1] * width);
    addJitter(elements, by, width, height);
    try {
      return draw();
    } finally {
      Object.assign(elements, before);
    }
  };
  const colour = fitted(jitter, render);
  const copy = ({ elements }: Camera["matrixWorld"]) => ({ elements: [...elements] });
  let drawn: { names: string; surfaces: Packed<Texture> } | undefined;
  const space: SceneInputs = {
    camera: {
      near: camera.near,
      far: camera.far,
      isPerspectiveCamera: camera.isPerspectiveCamera,
      projectionMatrix: fitted([0, 0], () => copy(camera.projectionMatrix)),
      matrixWorld: copy(camera.matrixWorld),
      matrixWorldInverse: copy(camera.matrixWorldInverse),
    },
    jitter,
    depthBuffer: { map: targets.depth(), logarithmic: false, reversed: false },
    shadowDepths: targets.shadowDepths,
    light: (name) => lightOf(scene as never, name === null ? undefined : named(scene, [name])[0]),
    surfaces(names) {
      // Each effect of a chain has its own mask, so another selection takes another draw.
      if (drawn?.names === JSON.stringify(names)) return drawn.surfaces;
      const selection = new Set(inputs.includes("mask") ? masked(view, names) : []);
      const drawing = { renderer, scene, camera, width, height, selection, step: step && !drawn };
      const packing = pack(inputs);
      const maps = fitted([0, 0], () =>
        targets.renderSurfaces(drawing as unknown as Drawing, packing),
      );
      drawn = { names: JSON.stringify(names), surfaces: placesOf(packing, maps) };
      return drawn.surfaces;
    },
  };
  return { colour, space };
}

function masked({ scene, selection }: SceneView, names: string[] | null): Iterable<unknown> {
  if (names) return named(scene, names);
  if (typeof selection === "object" && Symbol.iterator in Object(selection)) return selection;
  throw new Error(
    "your JavaScript must leave a list of objects in selection, for the mask; " +
      "write selection.push(object)",
  );
}

export function named(scene: SceneView["scene"], selection: string[]): SceneObject[] {
  const all: SceneObject[] = [];
  scene.traverse((object) => all.push(object));
  return selection.flatMap((name) => {
    const found = all.filter((each) =>
      [each.name, `IPY_MODEL_${each.ipymodel?.model_id}`].includes(name),
    );
    if (found.length || name.startsWith("IPY_MODEL_")) return found;
    const names = [...new Set(all.map((each) => each.name).filter(Boolean))].slice(0, MOST_NAMED);
    throw new Error(`the effect names "${name}", but the scene's objects are [${names}]`);
  });
}
