import * as THREE from "three";
import type { Shader } from "../runner/program";
import { type Given, Runner } from "../runner/runner";
import type { Format, Texture, ThreeDevice } from "./device";
import { FRAMED } from "./effect";
import { programFor } from "./parts";
import type { PassFrame, Settings, Supply } from "./supplier";

// The effect's pixels are CSS pixels. At a pixel ratio of n, the frame is split into n * n images
// of that size, each with one device pixel of every CSS pixel. The effect runs on each, and the
// results are interleaved again, so a blur keeps its width and the picture keeps its detail.
export function interleaving(pass: Settings, device: ThreeDevice, ...shaders: Shader[]): Supply {
  const [split, tile, merge] = shaders;
  let [key, runners]: [string, Runner<Format, Texture>[]] = ["", []];
  const dispose = () => {
    for (const each of runners.splice(0)) each.dispose();
  };
  device.owned.push({ dispose });
  return (frame) => {
    const ratio = pass.pixelRatio ?? ratioOf(frame);
    const [n, width, height] = [ratio, frame.width / ratio, frame.height / ratio].map(Math.ceil);
    const wanted = String([n, width, height]);
    if (key !== wanted) {
      dispose();
      [key, frame.count] = [wanted, 0];
    }
    if (ratio === 1) return;
    while (runners.length < n * n) {
      const { textures, steps } = programFor(width, height);
      textures.$frame ??= textures.$result;
      textures.$tiles = { ...textures.$result, width: n * width, height: n * height };
      runners.push(new Runner(device, { textures, steps }));
    }
    frame.runners = runners;
    frame.run = ({ $result = frame.runner.texture("$result"), ...given }) => {
      const tiles = runners[0].texture("$tiles") as THREE.WebGLRenderTarget;
      const jitter = frame.jitter && { jitter: frame.jitter.map((by) => by / ratio) };
      runners.forEach((runner, k) => {
        const [column, row] = [k % n, Math.floor(k / n)];
        const own: Given<Texture> = { ...given, ...jitter };
        const place = { width, height, x: (column + 0.5) / n, y: (row + 0.5) / n };
        for (const name of FRAMED.filter((name) => given[name])) {
          const gain = name === "velocity" ? 1 / ratio : 1;
          own[name] = runner.texture(name);
          const map = given[name] as Texture;
          device.draw(split, { map, gain, ...place }, own[name] as never);
        }
        runner.run(own);
        const map = runner.texture("$result");
        device.draw(tile, { map }, tiles, [column * width, row * height, width, height]);
      });
      const whole = { map: tiles, n, width: frame.width, height: frame.height };
      device.draw(merge, whole, $result as never);
    };
  };
}

// A composer may have another pixel ratio than its renderer.
function ratioOf({ renderer, width, height }: PassFrame): number {
  const [{ x, y }, own] = [renderer.getSize(new THREE.Vector2()), renderer.getPixelRatio()];
  const isCanvas = width >= x && Math.abs(height - (y * width) / x) < 2;
  return isCanvas && Math.abs(width - x * own) >= 1 ? width / x : own;
}
