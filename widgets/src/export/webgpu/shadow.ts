import * as TSL from "three/tsl";
import type * as THREE from "three/webgpu";
import { isReversed, shadowOf } from "../../inputs/lighting";
import { withNearest } from "../nearest";
import type { NodeDevice } from "./device";
import type { NodeSettings, NodeSupply } from "./parts";

// glab reads the map with its bottom row first, as it lies in memory.
const shadowDepth = TSL.Fn(
  ([map, reversed]: THREE.TextureNode[], { renderer }: THREE.NodeBuilder) => {
    const { x, y } = TSL.screenCoordinate;
    const row = "isWebGPUBackend" in renderer.backend ? TSL.screenSize.y.sub(y) : y;
    const depth = map.load(TSL.ivec2(TSL.vec2(x, row))).x;
    return TSL.vec4(TSL.mix(depth, depth.oneMinus(), reversed.x));
  },
);
const drawShadow = ({ map, reversed }: Record<string, THREE.TextureNode>) =>
  shadowDepth(map, reversed);

export function supplyShadow(_: NodeSettings, device: NodeDevice): NodeSupply {
  return ({ light, runner, given, renderer }) => {
    const { width, height, depthTexture } = shadowOf(light());
    const [map, target] = [depthTexture as THREE.DepthTexture, runner.texture("shadow_map")];
    (target as THREE.RenderTarget).setSize(width, height);
    const draw = () => device.draw(drawShadow, { map, reversed: isReversed(light()) }, target);
    const [context, { compareFunction }] = [renderer.getContext(), map];
    try {
      map.compareFunction = null; // so that the shader is built to read it
      if (context instanceof WebGL2RenderingContext) withNearest(context, 1, draw);
      else draw();
    } finally {
      map.compareFunction = compareFunction;
    }
    given.shadow_map = Object.assign(target, { rows: height, columns: width });
  };
}
