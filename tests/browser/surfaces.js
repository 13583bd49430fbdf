// Objects that each draw themselves in another way. One is made at time 0, and may return a function
// that moves it. Whatever moves goes 0.25 to the right in a unit of time, at z = 0.
import * as THREE from "three";
import { Line2 } from "three/addons/lines/Line2.js";
import { LineGeometry } from "three/addons/lines/LineGeometry.js";
import { LineMaterial } from "three/addons/lines/LineMaterial.js";

const SPEED = 0.25;
const square = (parts = 1) => new THREE.PlaneGeometry(1, 1, parts, parts);
const basic = (options) => new THREE.MeshBasicMaterial(options);
const standard = (options) => new THREE.MeshStandardMaterial({ emissive: "white", ...options });
const mesh = (material, geometry = square()) => new THREE.Mesh(geometry, material);
const texture = (...texels) =>
  Object.assign(new THREE.DataTexture(new Uint8Array(texels.flat()), texels.length, 1), {
    needsUpdate: true,
  });
const half = () => texture([0, 0, 0, 0], [255, 255, 255, 255]);
const WHITE = "void main() { gl_FragColor = vec4(1.0); }";

/** The object, moved as a whole. */
const carried = (object) => [object, (time) => (object.position.x = SPEED * time)];

/** A square that its own shader shifts by the GLSL in `shift`. `set` changes the uniforms. */
function shiftedBy(shift, declarations, uniforms, set, defines = {}) {
  const vertexShader = `${declarations}
    void main() {
      gl_Position = projectionMatrix * modelViewMatrix * vec4(position + vec3(${shift}, 0, 0), 1.0);
    }`;
  const options = { uniforms, defines, vertexShader, fragmentShader: WHITE };
  return [mesh(new THREE.ShaderMaterial(options)), (time) => set(uniforms, SPEED * time)];
}

function morphing() {
  const geometry = square();
  geometry.morphAttributes.position = [square().translate(1, 0, 0).attributes.position];
  return geometry;
}

function skinned(material) {
  const geometry = square();
  const each = (...four) => Array(4).fill(four).flat();
  geometry.setAttribute("skinIndex", new THREE.Uint16BufferAttribute(each(0, 1, 0, 0), 4));
  geometry.setAttribute("skinWeight", new THREE.Float32BufferAttribute(each(0.5, 0.5, 0, 0), 4));
  const bones = [new THREE.Bone(), new THREE.Bone()];
  const object = new THREE.SkinnedMesh(geometry, material).add(...bones);
  object.bind(new THREE.Skeleton(bones));
  const move = (time) => {
    object.position.x = (SPEED / 2) * time;
    bones[1].position.x = SPEED * time;
  };
  return [object, move];
}

const shifted = (time, y = 0) => new THREE.Matrix4().makeTranslation(SPEED * time, y, 0);

export const CASES = {
  "alpha map": () => carried(mesh(basic({ alphaMap: half(), alphaTest: 0.5 }))),
  "alpha hash": () => carried(mesh(standard({ alphaHash: true, opacity: 0.5 }))),
  blended: () => carried(mesh(basic({ map: half(), transparent: true, side: THREE.DoubleSide }))),
  "no depth": () => carried(mesh(basic({ map: half(), transparent: true, depthWrite: false }))),
  wireframe: () => carried(mesh(basic({ wireframe: true }), square(2))),
  sprite: () => carried(new THREE.Sprite(new THREE.SpriteMaterial({ map: half() }))),
  points: () => carried(new THREE.Points(square(), new THREE.PointsMaterial({ size: 0.7 }))),
  transmission: () => carried(mesh(new THREE.MeshPhysicalMaterial({ transmission: 0.1 }))),
  clipped: () => {
    const clippingPlanes = [new THREE.Plane(new THREE.Vector3(1, 1, 0).normalize())];
    return carried(mesh(new THREE.MeshLambertMaterial({ emissive: "white", clippingPlanes })));
  },
  displaced: () => {
    const material = standard({ displacementMap: half(), displacementScale: 0, side: 2 });
    const object = mesh(Object.assign(material, { displacementBias: 1 }));
    return carried(object.translateZ(-1));
  },
  "fat line": () => {
    const geometry = new LineGeometry().setPositions([-0.5, -0.5, 0, 0.5, 0.3, 0]);
    return carried(new Line2(geometry, new LineMaterial({ linewidth: 5 })));
  },
  groups: () => {
    const geometry = square();
    geometry.addGroup(0, 3, 0);
    geometry.addGroup(3, 3, 1);
    return carried(mesh([basic(), basic({ visible: false })], geometry));
  },
  skinned: () => skinned(standard({ alphaMap: half(), alphaTest: 0.5 })),
  morphed: () => {
    const object = mesh(basic(), morphing());
    return [object, (time) => (object.morphTargetInfluences[0] = SPEED * time)];
  },
  instanced: () => {
    const object = new THREE.InstancedMesh(square().scale(1, 0.4, 1), basic(), 2);
    const move = (time) => {
      for (const k of [0, 1]) object.setMatrixAt(k, shifted(time, k - 0.5));
      object.instanceMatrix.needsUpdate = true;
    };
    return [object, move];
  },
  "instanced morphs": () => {
    const object = new THREE.InstancedMesh(morphing(), basic(), 2);
    object.setMatrixAt(0, shifted(0, 9));
    const move = (time) => {
      object.setMorphAt(1, { morphTargetInfluences: [SPEED * time] });
      object.morphTexture.needsUpdate = true;
    };
    return [object, move];
  },
  batched: () => {
    const object = new THREE.BatchedMesh(2, 4, 6, basic());
    const id = object.addInstance(object.addGeometry(square()));
    return [object, (time) => object.setMatrixAt(id, shifted(time))];
  },
  "moved vertices": () => {
    const object = mesh(basic());
    const move = (time) => {
      object.geometry.attributes.position.copy(
        square().translate(SPEED * time, 0, 0).attributes.position,
      );
      object.geometry.attributes.position.needsUpdate = true;
    };
    return [object, move];
  },
  "own shader": () => {
    const uniforms = { t: { value: 0 }, by: { value: [new THREE.Vector3(SPEED, 0, 0)] } };
    const vertexShader = `uniform float t; uniform vec3 by[1]; // void main() {
      vec3 bend(vec3 p) { float t = t; return p * vec3(0.5, 1.0, 1.0) + t * by[0]; }
      void main() { gl_Position = projectionMatrix * modelViewMatrix * vec4(bend(position), 1.0); }`;
    const fragmentShader = `out highp vec4 colour;
      void main() { if (int(gl_FragCoord.y) % 2 == 0) discard; colour = vec4(1.0); }`;
    const options = { uniforms, vertexShader, fragmentShader, glslVersion: THREE.GLSL3 };
    return [mesh(new THREE.ShaderMaterial(options)), (time) => (uniforms.t.value = time)];
  },
  "uniform named like a swizzle": () => {
    const uniforms = { x: { value: 0 } };
    const vertexShader = `uniform float x; struct Shift { float x; };
      void main() {
        vec3 p = vec3(position.x + Shift(x).x, position.yz);
        gl_Position = projectionMatrix * modelViewMatrix * vec4(p, 1.0);
      }`;
    const material = new THREE.ShaderMaterial({ uniforms, vertexShader, fragmentShader: WHITE });
    return [mesh(material), (time) => (uniforms.x.value = SPEED * time)];
  },
  "uniform that only a define reads": () =>
    shiftedBy("SHIFT(1.0)", "uniform float x;", { x: {} }, (u, by) => (u.x.value = by), {
      "SHIFT(gain)": "(x * gain)",
    }),
  "uniform in a chunk of the application's": () => {
    THREE.ShaderChunk.inner = "uniform float a; // uniform float b;\nfloat shift() { return a; }";
    THREE.ShaderChunk.outer = "#include <inner>";
    return shiftedBy("shift()", "#include <outer>", { a: {} }, (u, by) => (u.a.value = by));
  },
  "integer uniform": () =>
    shiftedBy("float(n) / 8.0", "uniform int n;", { n: {} }, (u, by) => (u.n.value = 8 * by)),
  "array of structs": () => {
    const declarations = `struct Wave { vec2 way; float gain; }; struct Sea { sampler2D map; };
      uniform Wave waves[NUM_WAVES]; uniform Sea sea; uniform float gain;`;
    const wave = { way: new THREE.Vector2(), gain: 0.5 };
    const uniforms = {
      waves: { value: [wave] },
      sea: { value: { map: null } },
      gain: { value: 2 },
    };
    const shift = "gain * waves[0].gain * waves[0].way.x";
    return shiftedBy(shift, declarations, uniforms, (_, by) => wave.way.setX(by), { NUM_WAVES: 1 });
  },
  "raw shader": () => {
    const vertexShader = `attribute vec3 position; uniform mat4 projectionMatrix, modelViewMatrix;
      void main() { gl_Position = projectionMatrix * modelViewMatrix * vec4(position.yxz * 0.7, 1.0); }`;
    const fragmentShader = `precision mediump float; ${WHITE}`;
    return carried(mesh(new THREE.RawShaderMaterial({ vertexShader, fragmentShader, side: 2 })));
  },
  // As three.js's own example has it: the application sets a uniform through the shader it kept.
  hooked: () => {
    const material = standard();
    material.onBeforeCompile = (shader) => {
      shader.uniforms.time = { value: 0 };
      shader.vertexShader = `uniform float time;\n${shader.vertexShader}`.replace(
        "#include <begin_vertex>",
        `vec3 transformed = position * 0.8 + vec3(${SPEED} * time, 0.0, 0.0);`,
      );
      material.userData.shader = shader;
    };
    const move = (time) => {
      if (material.userData.shader) material.userData.shader.uniforms.time.value = time;
    };
    return [mesh(material), move];
  },
};

/** These stand still, and have something to say of their surfaces. */
export const STILL = {
  "normal map": () => mesh(standard({ normalMap: texture([204, 128, 230, 255]) })),
  "turned by its shader": () => {
    const vertexShader = `void main() {
      gl_Position = projectionMatrix * modelViewMatrix * vec4(position.xy, -0.75 * position.x, 1.0);
    }`;
    return mesh(new THREE.ShaderMaterial({ vertexShader, fragmentShader: WHITE }));
  },
  "smooth and unlit": () => {
    const geometry = square();
    geometry.attributes.normal.array.set(Array(4).fill([0.6, 0, 0.8]).flat());
    const own = mesh(new THREE.ShaderMaterial(), geometry);
    return new THREE.Group().add(mesh(basic(), geometry), own.translateY(0.3).translateZ(0.1));
  },
  textured: () => {
    const [map, rough] = [texture([255, 102, 51, 255]), texture([0, 153, 51, 255])];
    const maps = { map, roughnessMap: rough, metalnessMap: rough };
    return mesh(
      standard({ ...maps, color: new THREE.Color(0.5, 1, 1), roughness: 0.5, metalness: 1 }),
    );
  },
  unfollowable: () => {
    const fragmentShader = `float glabCutoff; ${WHITE}`;
    return Object.assign(mesh(new THREE.ShaderMaterial({ fragmentShader })), { name: "odd one" });
  },
};
