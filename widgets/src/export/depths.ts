/** A shadow map's texture is set up to compare depths, and here they are to be read. */
import type * as THREE from "three";

export const compares = (map: unknown) => Boolean((map as THREE.DepthTexture)?.compareFunction);
