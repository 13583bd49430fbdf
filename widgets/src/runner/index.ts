export { Plan } from "./plan";
export { formatOf, type Program } from "./program";
export { Runner } from "./runner";
export { preserving } from "./state";
export {
  createTexture,
  drawable,
  type Format,
  floatTargets,
  pixels,
  type Texture,
} from "./textures";
