import type * as THREE from "three";
import type { Packing } from "./packing";
import { type Call, type Drawn, LISTED, POSED, Pose } from "./pose";
import { rewrite } from "./rewriting";
import { type Compiling, type LiveUniforms, standInFor } from "./standin";

export interface Drawing {
  renderer: THREE.WebGLRenderer;
  scene: THREE.Scene;
  camera: THREE.Camera;
  width: number;
  height: number;
  selection: Set<unknown>; // the objects in the mask, with their children
  step: boolean; // whether time has moved on since velocities were last drawn
}

/** What a renderer keeps about a material. r97 has `program`, and later ones the other two. */
interface Properties {
  uniforms?: LiveUniforms;
  currentProgram?: Program;
  program?: Program;
}
type Program = {
  diagnostics?: Record<"vertexShader" | "fragmentShader", { log: string }> & Status;
};
type Status = { runnable: boolean; programLog: string };

/** The stand-ins of one material, and what they were made from. */
interface Imitation {
  origin: unknown;
  standIns: Map<string, THREE.Material>;
}

// Draws a scene again with its own materials, rewritten so that they write surfaces. So whatever a
// material does to its vertices, its fragments and its depth, the surfaces agree with the frame.
export class Surfaces {
  declare private readonly _DataTexture: typeof THREE.DataTexture;
  declare private readonly _chunks: Record<string, string>;
  declare private readonly _isLegacy: boolean;
  declare private _call: Call & { pose?: Pose };
  private readonly _imitations = new Map<THREE.Material, Imitation>();
  private _poses = new Map<Drawn, Pose>();
  private readonly _uniforms: LiveUniforms = {};
  private _calls = 0;

  private readonly _forget = ({ target: material }: { target: THREE.Material }): void => {
    // A subclass's own `dispose` might free what a stand-in shares with it.
    const standIns = this._imitations.get(material)?.standIns.values() ?? [];
    for (const each of standIns) each.dispatchEvent({ type: "dispose" });
    material.removeEventListener("dispose", this._forget);
    this._imitations.delete(material);
  };

  /** `isLegacy` is for three.js r97. */
  constructor(
    DataTexture: typeof THREE.DataTexture,
    chunks: Record<string, string>,
    isLegacy = false,
  ) {
    Object.assign(this, { _DataTexture: DataTexture, _chunks: chunks, _isLegacy: isLegacy });
    for (const name of ["Unproject", "HasArea", "Chosen", "Cutoff", "Size"]) {
      this._uniforms[`glab${name}`] = { value: null };
    }
  }

  // Calls `render`, which is to draw the scene to `target`.
  draw(drawing: Drawing, packing: Packing, target: unknown, render: () => void): void {
    const { renderer, scene, width, height } = drawing;
    const [{ background }, { renderBufferDirect }] = [scene, renderer];
    const poses = packing.flat().includes("velocity") ? new Map<Drawn, Pose>() : undefined;
    let fault: Error | undefined;
    this._uniforms.glabSize.value = [width, height];
    this._uniforms.glabUnproject.value = inverseOf(drawing.camera.projectionMatrix);
    renderer.renderBufferDirect = (camera, where, geometry, material, object, group) => {
      const draw = (drawn: THREE.Material) =>
        renderBufferDirect.call(renderer, camera, where, geometry, drawn, object, group);
      // A mirror draws to a target of its own. So does transmission, which is not needed here.
      if (renderer.getRenderTarget() !== target)
        return void (camera === drawing.camera || draw(material));
      this._call = { object: object as Drawn, geometry, camera };
      if (poses) this._call.pose = this._poseFor(poses, drawing.step);
      try {
        this._drawObject(drawing, material, packing, draw);
      } catch (error) {
        fault ??= cannotFollow(object, material, error); // thrown later, so that three.js finishes
      }
    };
    try {
      scene.background = null;
      render();
    } finally {
      scene.background = background;
      renderer.renderBufferDirect = renderBufferDirect;
    }
    if (poses) this._keepPoses(this._withUnseen(poses, drawing));
    if (fault) throw fault;
  }

  // Makes the next frame a first one, in which nothing has moved.
  reset(): void {
    this._keepPoses(new Map());
  }

  dispose(): void {
    this.reset();
    for (const material of this._imitations.keys()) this._forget({ target: material });
  }

  private _drawObject(
    { renderer, selection }: Drawing,
    material: THREE.Material,
    packing: Packing,
    draw: (material: THREE.Material) => void,
  ): void {
    const { blending, depthWrite } = material;
    const blends = blending === 1 ? material.transparent : blending !== 0;
    if (!depthWrite && [2, 3, 4].includes(blending)) return; // it only lightens or darkens
    if ("isNodeMaterial" in material) throw new Error("it has no shader until it is built");
    const { object } = this._call;
    let chosen = false;
    for (let each: THREE.Object3D | null = object; each; each = each.parent) {
      chosen ||= selection.has(each);
    }
    const { glabChosen, glabHasArea, glabCutoff } = this._uniforms;
    glabChosen.value = Number(chosen);
    glabHasArea.value = Boolean(object.isMesh) && !(material as { wireframe?: true }).wireframe;
    const own = this._standInFor(renderer, material, packing);
    const drawWith = (cutoff: number, colorWrite: boolean) => {
      glabCutoff.value = cutoff;
      // three.js uploads a material's uniforms only when its id differs from the last one's.
      draw(Object.assign(own, { id: -2 - (this._calls++ % 2), colorWrite }));
    };
    const isPartial = material.alphaToCoverage || (blends && !depthWrite);
    drawWith(isPartial ? 0.5 : blends ? 0 : -1e30, material.colorWrite);
    if (blends && !isPartial) drawWith(-1e30, false); // what is invisible of it still hides things
    const { currentProgram, program = currentProgram } = renderer.properties.get(own) as Properties;
    const report = program?.diagnostics;
    if (report && !report.runnable) {
      throw new Error(report.vertexShader.log + report.fragmentShader.log || report.programLog);
    }
  }

  private _standInFor(renderer: THREE.WebGLRenderer, material: THREE.Material, packing: Packing) {
    const { uniforms: live, program } = renderer.properties.get(material) as Properties;
    const [origin, key] = [live ?? program, packing.join(" ")];
    let imitation = this._imitations.get(material);
    if (!imitation || imitation.origin !== origin) {
      this._forget({ target: material });
      material.addEventListener("dispose", this._forget);
      imitation = { origin, standIns: new Map() };
      this._imitations.set(material, imitation);
    }
    const change = (shader: Compiling) => this._rewrite(shader, material, packing);
    const found = imitation.standIns.get(key) ?? standInFor(material, live, key, change);
    imitation.standIns.set(key, found);
    return found;
  }

  private _rewrite(shader: Compiling, material: THREE.Material, packing: Packing): void {
    const { uniforms } = shader;
    const add = (name: string, get: () => unknown) => {
      uniforms[name] = Object.defineProperty({} as THREE.IUniform, "value", { get });
    };
    const follows = (name: string) => {
      const isPosed = Object.hasOwn(POSED, name);
      if (!isPosed && !uniforms[name]) return false;
      add(`glabThen_${name}`, () => {
        const now = isPosed ? POSED[name](this._call) : uniforms[name].value;
        const then = this._call.pose?.earlier(isPosed ? name : `${material.id} ${name}`, now);
        const isSorted = this._isLegacy && name === "morphTargetInfluences";
        return isSorted ? inSlots(then as number[], now) : then;
      });
      return true;
    };
    for (const name in LISTED) {
      const list = () => this._call.pose?.earlierList(name, this._call, this._DataTexture);
      add(name, list);
      add(`${name}Move`, () => Boolean(list()));
    }
    Object.assign(uniforms, this._uniforms);
    const isRaw = "isRawShaderMaterial" in material;
    rewrite(shader, packing, { isRaw, isLegacy: this._isLegacy, chunks: this._chunks }, follows);
  }

  private _poseFor(poses: Map<Drawn, Pose>, step: boolean): Pose {
    const { object } = this._call;
    const pose = poses.get(object) ?? this._poses.get(object) ?? new Pose();
    if (!poses.has(object)) pose.begin(this._call, step);
    poses.set(object, pose);
    return pose;
  }

  private _keepPoses(poses: Map<Drawn, Pose>): void {
    for (const [object, pose] of this._poses) if (!poses.has(object)) pose.dispose();
    this._poses = poses;
  }

  private _withUnseen(poses: Map<Drawn, Pose>, { scene, camera, step }: Drawing) {
    scene.traverseVisible((each) => {
      const [object, { geometry }] = [each as Drawn, each as Drawn];
      if (!geometry || poses.has(object)) return;
      const pose = this._poses.get(object) ?? new Pose();
      pose.noteUnseen({ object, geometry, camera }, step);
      poses.set(object, pose);
    });
    return poses;
  }
}

function inverseOf(matrix: THREE.Matrix4): THREE.Matrix4 {
  const copy = matrix.clone() as THREE.Matrix4 & { getInverse(of: THREE.Matrix4): THREE.Matrix4 };
  return copy.invert ? copy.invert() : copy.getInverse(matrix);
}

// r97 hands a shader only the eight morph targets that have the most influence now.
function inSlots(influences: number[], now: number[]): number[] {
  const order = [...now.keys()].sort((a, b) => Math.abs(now[b]) - Math.abs(now[a]));
  return Array.from({ length: 8 }, (_, k) => (now[order[k]] ? influences[order[k]] : 0));
}

function cannotFollow(object: THREE.Object3D, material: THREE.Material, cause: unknown): Error {
  const parent = object.parent?.name ? ` in "${object.parent.name}"` : "";
  const name = object.name ? `"${object.name}"` : `an unnamed ${object.type}${parent}`;
  return new Error(
    `the effect's inputs cannot follow the ${material.type} of ${name}. Give that object another ` +
      `material, or use only depth. The cause: ${(cause as Error).message}`,
  );
}
