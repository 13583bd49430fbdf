// three.js's own passes, on a scene's frame in half floats, for exported effects to race against.
import * as THREE from "three";
import { BokehPass } from "three/addons/postprocessing/BokehPass.js";
import { FilmPass } from "three/addons/postprocessing/FilmPass.js";
import { FXAAPass } from "three/addons/postprocessing/FXAAPass.js";
import { LUTPass } from "three/addons/postprocessing/LUTPass.js";

const [width, height] = [640, 360];
const renderer = new THREE.WebGLRenderer();
const [frame, result] = [0, 1].map(
  () => new THREE.WebGLRenderTarget(width, height, { type: THREE.HalfFloatType }),
);
const camera = new THREE.PerspectiveCamera(50, width / height, 1, 30);
const scene = new THREE.Scene();
for (let k = 0; k < 24; k++) {
  const box = new THREE.Mesh(new THREE.BoxGeometry(), new THREE.MeshNormalMaterial());
  box.position.set((k % 6) * 2 - 5, Math.floor(k / 6) * 1.5 - 2.2, -6 - ((k * 5) % 9));
  box.rotation.set(k, 2 * k, 0);
  scene.add(box);
}
renderer.setRenderTarget(frame);
renderer.render(scene, camera);

function table() {
  const values = Float32Array.from({ length: 33 ** 3 * 4 }, (_, i) => (i * 0.618) % 1);
  const halves = Uint16Array.from(values, THREE.DataUtils.toHalfFloat);
  const settings = { minFilter: THREE.LinearFilter, magFilter: THREE.LinearFilter };
  const texture = new THREE.Data3DTexture(halves, 33, 33, 33);
  return Object.assign(texture, settings, { type: THREE.HalfFloatType, needsUpdate: true });
}

const lut = table();
const STOCK = {
  FilmPass: () => new FilmPass(),
  FXAAPass: () => new FXAAPass(),
  LUTPass: () => new LUTPass({ lut }),
  BokehPass: () => new BokehPass(scene, camera, { focus: 7, aperture: 0.002, maxblur: 0.012 }),
};
const passes = {};

/** The seconds that some frames take. The first call for a pass makes and compiles it. */
export async function seconds(name, frames) {
  const Exported = STOCK[name] ? null : (await import(`/${name}.js`)).default;
  const start = performance.now();
  if (!passes[name]) {
    passes[name] = Exported ? new Exported({ scene, camera }) : STOCK[name]();
    passes[name].setSize(width, height);
  }
  for (let k = 0; k < frames; k++) {
    passes[name].render(renderer, result, frame, 0.01);
    renderer.readRenderTargetPixels(result, 0, 0, 1, 1, new Uint16Array(4));
  }
  return (performance.now() - start) / 1000 / frames;
}
