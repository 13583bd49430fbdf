import type { ThreeDevice } from "./device";
import { IMAGES } from "./effect";
import { checkImage } from "./image";
import { isEncoded, readable, reading } from "./sampling";
import type { Settings, Supply } from "./supplier";

const IMAGE = /* glsl */ `
uniform sampler2D map;
uniform bool encoded;
in vec2 vUv;
out vec4 result;
void main() {
  result = encoded ? sRGBTransferEOTF(texture(map, vUv)) : texture(map, vUv);
}`;

// A volume's planes lie one above another, and its corners stay its corners.
const VOLUME = /* glsl */ `
uniform highp sampler3D map;
uniform int planes, rows, columns;
out vec4 result;
void main() {
  ivec2 p = ivec2(gl_FragCoord.xy), at = ivec2(p.y / rows, p.y % rows);
  vec3 own = vec3(textureSize(map, 0));
  vec3 share = vec3(at, p.x) / vec3(max(ivec3(planes, rows, columns) - 1, 1));
  result = textureLod(map, (share * (own - 1.0) + 0.5) / own, 0.0);
}`;

// An application's texture is resampled to the size that the passes expect. Without one, a table
// keeps its exported values, and a picture reads as zeros.
export function supplyImages({ uniforms }: Settings, device: ThreeDevice): Supply {
  for (const volume of Object.values(IMAGES)) device.add(volume ? VOLUME : IMAGE);
  return ({ given, draw }) => {
    for (const [name, volume] of Object.entries(IMAGES)) {
      const map = uniforms[name].value;
      if (!map) continue;
      checkImage(name, map);
      const values = { map: readable(name, map), encoded: isEncoded(map), ...volume };
      given[name] = reading(device, values.map, () => draw(name, volume ? VOLUME : IMAGE, values));
    }
  };
}
