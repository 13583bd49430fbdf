import * as THREE from "three";
import type { Texture, ThreeDevice } from "./device";
import { NAME } from "./effect";
import { withNearest } from "./nearest";

// For an application's texture. If it is a shadow map's, this is the one that has the depths.
export function readable(name: string, map: THREE.Texture): THREE.Texture {
  const depths = map.renderTarget?.depthTexture;
  if (depths?.name.endsWith(".shadowMap")) return depths;
  const isPacked = !("isDepthTexture" in map) && map.type === THREE.UnsignedByteType;
  if (isPacked && map.name.endsWith(".shadowMap")) {
    throw new Error(`${NAME}'s ${name} is a packed shadow map; read the input shadow_map instead`);
  }
  return map;
}

// three.js leaves it to the shader to decode a video's colours.
export function isEncoded(map: THREE.Texture): boolean {
  return "isVideoTexture" in map && map.colorSpace === THREE.SRGBColorSpace;
}

// A shadow map's texture is set up to compare depths, and here they are to be read.
export function reading<T>({ renderer }: ThreeDevice, map: Texture, draw: () => T): T {
  if (!(map as THREE.DepthTexture | null)?.compareFunction) return draw();
  return withNearest(renderer.getContext() as WebGL2RenderingContext, 1, draw);
}
