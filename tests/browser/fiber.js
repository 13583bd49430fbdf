// An exported pass under @react-three/postprocessing, with that composer's depth and normals.
import { Canvas, useThree } from "@react-three/fiber";
import { EffectComposer, EffectComposerContext } from "@react-three/postprocessing";
import { createElement as h, useContext, useMemo } from "react";
import { createRoot } from "react-dom/client";
import Pass from "./effect.js";

function Effect() {
  const camera = useThree((state) => state.camera);
  const normalTexture = useContext(EffectComposerContext).normalPass.texture;
  const pass = useMemo(() => new Pass({ camera, normalTexture }), [camera, normalTexture]);
  return h("primitive", { object: pass });
}

const wall = h("mesh", {}, h("planeGeometry", { args: [99, 99] }), h("meshBasicMaterial"));
const composer = h(EffectComposer, { enableNormalPass: true, multisampling: 0 }, h(Effect));
const style = { width: 40, height: 40 };
createRoot(document.body.appendChild(document.createElement("div"))).render(
  h(Canvas, { style, camera: { position: [0, 0, 5] } }, wall, composer),
);
