export { Plan } from "./plan";
export { formatOf, type Program } from "./program";
export { Runner } from "./runner";
export { createTexture, pixels, type Texture } from "./textures";
