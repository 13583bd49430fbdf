import { IMAGES, NAME } from "./effect";

type Flags = Partial<Record<"isTexture" | "isCubeTexture" | "isData3DTexture", boolean>>;

export function checkImage(name: string, map: Flags): void {
  const isVolume = Boolean(IMAGES[name]);
  if (!map.isTexture || map.isCubeTexture || Boolean(map.isData3DTexture) !== isVolume) {
    const kind = isVolume ? "Data3DTexture" : "2D texture";
    throw new Error(`${NAME}'s ${name} must be a ${kind}, or null`);
  }
}
