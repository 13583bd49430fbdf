/** Draws a scene's meshes again, as normals, velocities or a mask. It suits three.js r97 too. */
export class Surfaces {
  constructor(ShaderMaterial, lacking = /^$/) {
    const include = (names) =>
      names
        .split(" ")
        .map((name) => (lacking.test(name) ? "" : `#include <${name}>\n`))
        .join("");
    this._vertex = `${include("common batching_pars_vertex morphtarget_pars_vertex")}
      ${include("skinning_pars_vertex")}
      uniform mat4 now, before;
      uniform mat3 placing;
      varying vec4 vNow, vBefore;
      varying vec3 vFacing, vSeen;
      varying vec2 vMap;
      void main() {
        ${include("batching_vertex beginnormal_vertex morphinstance_vertex")}
        ${include("morphnormal_vertex skinbase_vertex skinnormal_vertex")}
        ${include("defaultnormal_vertex begin_vertex morphtarget_vertex")}
        ${include("skinning_vertex project_vertex")}
        vec4 local = vec4(transformed, 1.0);
        #ifdef USE_BATCHING
        local = batchingMatrix * local;
        #endif
        #ifdef USE_INSTANCING
        local = instanceMatrix * local;
        #endif
        vNow = now * local;
        vBefore = before * local;
        vFacing = transformedNormal;
        vSeen = mvPosition.xyz;
        vMap = (placing * vec3(uv, 1.0)).xy;
      }`;
    this._ShaderMaterial = ShaderMaterial;
    this._hidden = new ShaderMaterial({ visible: false });
    this._known = new Map(); // for each object, its matrices and its stand-in materials
  }

  /**
   * Calls `render` with each material swapped for one that draws `origin`. `isChosen(object)` makes
   * the mask, and `step` says that time has moved on since velocities were last drawn.
   */
  draw({ scene, camera, origin, width, height, isChosen, step }, render) {
    const { background, overrideMaterial } = scene;
    const lens = camera.projectionMatrix.clone().multiply(camera.matrixWorldInverse);
    const own = new Map();
    scene.traverseVisible((object) => object.material && own.set(object, object.material));
    for (const [object, materials] of own) {
      const now = lens.clone().multiply(object.matrixWorld);
      if (!this._known.has(object)) this._known.set(object, { now, before: now, standIns: [] });
      const known = this._known.get(object);
      if (origin === "velocity") {
        if (step || !now.equals(known.now)) known.before = step ? known.now : now;
        known.now = now;
      }
      let chosen = false;
      for (let each = object; each; each = each.parent) chosen ||= isChosen(each);
      const values = {
        kind: ["normal", "velocity", "mask"].indexOf(origin),
        chosen: Number(chosen),
        now: known.now,
        before: known.before,
        size: [width, height],
      };
      const standIns = [materials].flat().map((material, k) => {
        if (!object.isMesh || !material.visible || !material.depthWrite) return this._hidden;
        known.standIns[k] ??= this._standIn();
        return this._imitate(known.standIns[k], material, object.geometry, values);
      });
      object.material = Array.isArray(materials) ? standIns : standIns[0];
    }
    try {
      Object.assign(scene, { background: null, overrideMaterial: null });
      render();
    } finally {
      Object.assign(scene, { background, overrideMaterial });
      for (const [object, material] of own) object.material = material;
      this._forget((object) => !own.has(object));
    }
  }

  dispose() {
    this._forget(() => true);
  }

  _forget(isGone) {
    for (const [object, { standIns }] of this._known) {
      if (!isGone(object)) continue;
      for (const material of standIns) material?.dispose();
      this._known.delete(object);
    }
  }

  _imitate(standIn, material, { attributes }, values) {
    const { map = null, side, skinning, morphTargets } = material;
    const all = {
      ...values,
      map: material.alphaTest > 0 ? map : null,
      cutoff: map ? material.alphaTest : 0,
      placing: map?.matrix ?? [1, 0, 0, 0, 1, 0, 0, 0, 1],
      faceted: Boolean(material.flatShading || (attributes && !attributes.normal)),
    };
    for (const name in all) {
      standIn.uniforms[name] ??= {};
      standIn.uniforms[name].value = all[name];
    }
    if (standIn.side !== side) standIn.needsUpdate = true;
    return Object.assign(standIn, { side }, "skinning" in standIn && { skinning, morphTargets });
  }

  _standIn() {
    const fragmentShader = `uniform int kind;
      uniform bool faceted;
      uniform float chosen, cutoff;
      uniform vec2 size;
      uniform sampler2D map;
      varying vec4 vNow, vBefore;
      varying vec3 vFacing, vSeen;
      varying vec2 vMap;
      void main() {
        vec3 facing = normalize(faceted ? cross(dFdx(vSeen), dFdy(vSeen)) : vFacing);
        #ifdef DOUBLE_SIDED
        if (!faceted && !gl_FrontFacing) facing = -facing;
        #endif
        if (texture2D(map, vMap).a < cutoff) discard;
        vec2 moved = (vNow.xy / vNow.w - vBefore.xy / vBefore.w) * size / 2.0;
        if (vBefore.w <= 0.0) moved = vec2(0.0);  // it was behind the camera
        vec3 value = kind == 0 ? facing : kind == 1 ? vec3(-moved.y, moved.x, 0.0) : vec3(chosen);
        gl_FragColor = vec4(value, 1.0);
      }`;
    return new this._ShaderMaterial({ vertexShader: this._vertex, fragmentShader, blending: 0 });
  }
}
