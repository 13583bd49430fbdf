/** What an object was drawn with, in this frame and in the last. */
import type * as THREE from "three";

/** Any object that is drawn. Only some kinds have each of these. */
export type Drawn = THREE.Mesh &
  Partial<Pick<THREE.SkinnedMesh, "skeleton" | "bindMatrixInverse">> &
  Partial<Pick<THREE.InstancedMesh, "instanceMatrix" | "morphTexture">> & {
    _matricesTexture?: THREE.DataTexture; // a BatchedMesh's, which has no public way to list them
  };

/** One call of `renderBufferDirect`. */
export interface Call {
  object: Drawn;
  geometry: THREE.BufferGeometry;
  camera: THREE.Camera;
}

// The uniforms that three.js sets from the object and the camera, and not from the material.
export const POSED: Record<string, (call: Call) => unknown> = {
  modelMatrix: ({ object }) => object.matrixWorld,
  modelViewMatrix: ({ object }) => object.modelViewMatrix,
  normalMatrix: ({ object }) => object.normalMatrix,
  projectionMatrix: ({ camera }) => camera.projectionMatrix,
  viewMatrix: ({ camera }) => camera.matrixWorldInverse,
  cameraPosition: ({ camera }) => camera.matrixWorld.elements.slice(12, 15),
  bindMatrixInverse: ({ object }) => object.bindMatrixInverse,
  morphTargetInfluences: ({ object }) => object.morphTargetInfluences,
  morphTargetBaseInfluence: ({ object, geometry }) =>
    geometry.morphTargetsRelative ? 1 : object.morphTargetInfluences?.reduce((a, b) => a - b, 1),
};

// The lists that motion.ts reads from textures. A list that has not changed is the same array.
export const LISTED: Record<string, (call: Call) => Float32Array | undefined> = {
  glabBones: ({ object }) => object.skeleton?.boneMatrices?.slice(),
  glabBatch: ({ object }) => texelsOf(object._matricesTexture),
  glabMorphs: ({ object }) => texelsOf(object.morphTexture),
  glabInstances: ({ object: { instanceMatrix: all } }) =>
    all && copyOf(all, all.version, () => Float32Array.from(all.array)),
  glabPositions: ({ geometry }) => positionsOf(geometry.attributes.position),
};

const ROW = 1024; // texels
const copies = new WeakMap<object, { version: number; numbers: Float32Array }>();

export class Pose {
  private _now = new Map<string, unknown>();
  private _then = new Map<string, unknown>();
  private _placing: number[] = [];
  private readonly _textures = new Map<string, { of: Float32Array; texture: THREE.DataTexture }>();

  /** A frame that is no step is the last one again. If that has been moved, it has no past. */
  begin({ object, camera }: Call, step: boolean): void {
    const placing = [...object.modelViewMatrix.elements, ...camera.projectionMatrix.elements];
    if (step) this._then = this._now;
    else if (placing.some((n, k) => n !== this._placing[k])) this._then = new Map();
    [this._now, this._placing] = [new Map(), placing];
  }

  // An object that was culled may come into view in the next frame.
  noteUnseen(call: Call, step: boolean): void {
    const { object, camera } = call;
    object.modelViewMatrix.multiplyMatrices(camera.matrixWorldInverse, object.matrixWorld);
    this.begin(call, step);
    for (const name of ["modelMatrix", "modelViewMatrix", "projectionMatrix", "viewMatrix"]) {
      this.earlier(name, POSED[name](call));
    }
  }

  // Notes a uniform's value, and gives the one that it had in the last frame.
  earlier(name: string, value: unknown): unknown {
    this._now.set(name, snapshotOf(value));
    return this._then.get(name) ?? value;
  }

  // The same for a list, as a texture; or null if it has not changed.
  earlierList(name: string, call: Call, DataTexture: typeof THREE.DataTexture) {
    if (!this._now.has(name)) this._now.set(name, LISTED[name](call));
    const [now, then] = [this._now.get(name), this._then.get(name)] as Float32Array[];
    if (!then || then === now || then.length !== now?.length) return null;
    let held = this._textures.get(name);
    if (held?.of.length !== then.length) {
      const width = Math.min(Math.ceil(then.length / 4), ROW);
      const height = Math.ceil(then.length / 4 / width);
      held?.texture.dispose();
      const [RGBA, FLOAT] = [1023, 1015] as const; // as in every three.js
      const texture = new DataTexture(
        new Float32Array(width * height * 4),
        width,
        height,
        RGBA,
        FLOAT,
      );
      held = { of: now, texture };
    }
    if (held.of !== then) {
      held.texture.image.data?.set(then);
      held.texture.needsUpdate = true;
    }
    this._textures.set(name, { ...held, of: then });
    return held.texture;
  }

  dispose(): void {
    for (const { texture } of this._textures.values()) texture.dispose();
  }
}

function snapshotOf(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(snapshotOf);
  if (value?.constructor === Object) {
    return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, snapshotOf(each)]));
  }
  return (value as THREE.Matrix4)?.clone?.() ?? (value as Float32Array)?.slice?.() ?? value;
}

function copyOf(source: object, version: number, copy: () => Float32Array): Float32Array {
  if (copies.get(source)?.version !== version) copies.set(source, { version, numbers: copy() });
  return copies.get(source)?.numbers as Float32Array;
}

function texelsOf(texture?: THREE.DataTexture | null): Float32Array | undefined {
  if (!texture) return undefined;
  return copyOf(texture, texture.version, () => Float32Array.from(texture.image.data ?? []));
}

function positionsOf(all?: THREE.BufferAttribute | THREE.InterleavedBufferAttribute) {
  if (!all?.array) return undefined; // an application may drop the array once it is uploaded
  return copyOf(all, ("data" in all ? all.data : all).version, () => {
    const numbers = new Float32Array(all.count * 4);
    for (let i = 0; i < all.count; i++) {
      numbers[4 * i] = all.getX(i);
      numbers[4 * i + 1] = all.getY(i);
      numbers[4 * i + 2] = all.itemSize > 2 ? all.getZ(i) : 0;
    }
    return numbers;
  });
}
