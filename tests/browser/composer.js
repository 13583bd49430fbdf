// An EffectComposer on float targets, in stock three.js, whose scene is pixels that a test supplies.
import * as THREE from "three";
import { EffectComposer } from "three/addons/postprocessing/EffectComposer.js";
import { OutputPass } from "three/addons/postprocessing/OutputPass.js";
import { RenderPass } from "three/addons/postprocessing/RenderPass.js";

export { OutputPass, THREE };
export const renderer = new THREE.WebGLRenderer({ alpha: true, preserveDrawingBuffer: true });
export const camera = new THREE.PerspectiveCamera(50, 1, 1, 30);
export let composer;

const uniforms = { colours: { value: null }, distances: { value: null } };
const material = new THREE.ShaderMaterial({
  uniforms,
  blending: THREE.NoBlending,
  vertexShader: "void main() { gl_Position = vec4(position.xy, 0.0, 1.0); }",
  fragmentShader: `uniform sampler2D colours, distances;
    uniform mat4 projectionMatrix;
    void main() {
      gl_FragColor = texelFetch(colours, ivec2(gl_FragCoord.xy), 0);
      float z = -texelFetch(distances, ivec2(gl_FragCoord.xy), 0).r;
      vec4 clip = projectionMatrix * vec4(0.0, 0.0, z, 1.0);
      gl_FragDepth = clip.z / clip.w * 0.5 + 0.5;
    }`,
});
const quad = new THREE.Mesh(new THREE.PlaneGeometry(2, 2), material);
quad.frustumCulled = false;
export const scene = new THREE.Scene().add(quad);

export function start(passes) {
  for (const pass of composer?.passes ?? []) pass.dispose();
  composer?.dispose();
  const depthTexture = new THREE.DepthTexture(1, 1, THREE.FloatType);
  const target = new THREE.WebGLRenderTarget(1, 1, { type: THREE.FloatType, depthTexture });
  composer = new EffectComposer(renderer, target);
  for (const pass of [new RenderPass(scene, camera), ...passes]) composer.addPass(pass);
}

export function render({ width, height, screen, delta, ...images }) {
  for (const [name, text] of Object.entries(images)) {
    const data = new Float32Array(Uint8Array.fromBase64(text).buffer);
    const format = name === "colours" ? THREE.RGBAFormat : THREE.RedFormat;
    uniforms[name].value?.dispose();
    uniforms[name].value = new THREE.DataTexture(data, width, height, format, THREE.FloatType);
    uniforms[name].value.needsUpdate = true;
  }
  const [across, up] = screen ?? [width, height];
  renderer.setSize(across, up);
  composer.setSize(width, height);
  composer.renderToScreen = screen !== null;
  composer.render(delta);
  const gl = renderer.getContext();
  const pixels = new (screen ? Uint8Array : Float32Array)(across * up * 4);
  if (screen) {
    renderer.resetState(); // which binds the screen for reading
    gl.readPixels(0, 0, across, up, gl.RGBA, gl.UNSIGNED_BYTE, pixels);
  } else renderer.readRenderTargetPixels(composer.readBuffer, 0, 0, width, height, pixels);
  if (gl.getError()) throw new Error("a WebGL error");
  return new Uint8Array(pixels.buffer).toBase64();
}
