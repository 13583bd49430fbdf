import * as TSL from "three/tsl";
import type * as THREE from "three/webgpu";
import { IMAGES } from "../effect";
import { checkImage } from "../image";
import { asStored, fromBottom, type NodeDevice } from "./device";
import type { NodeSettings, NodeSupply } from "./parts";

type Given = { map: THREE.TextureNode } & Record<string, THREE.Node<"float">>;

// A render target has its top at v = 0, and any other texture its bottom, as on a mesh.
function resampled({ map, isTable, isTarget }: Given): THREE.Node {
  const at = TSL.mix(fromBottom(), asStored(), isTable).div(TSL.screenSize);
  return map.sample(TSL.mix(at, at.flipY(), isTarget));
}

// A volume's planes lie one above another, and its corners stay its corners.
function unstacked({ map, planes, rows, columns, ...own }: Given): THREE.Node {
  const { x, y } = asStored().floor();
  const plane = y.add(0.5).div(rows).floor();
  const most = TSL.vec3(planes, rows, columns).sub(1).max(1);
  const share = TSL.vec3(plane, y.sub(plane.mul(rows)), x).div(most);
  const size = TSL.vec3(own.width, own.height, own.depth);
  return map.sample(share.mul(size.sub(1)).add(0.5).div(size)).level(TSL.float(0));
}

// An application's texture is resampled to the size that the passes expect. Without one, a table
// keeps its exported values, and a picture reads as zeros.
export function supplyImages({ uniforms }: NodeSettings, device: NodeDevice): NodeSupply {
  return ({ given, runner }) => {
    for (const [name, volume] of Object.entries(IMAGES)) {
      const map = uniforms[name].value;
      if (!map) {
        if (!given[name]) delete given[name];
        continue;
      }
      checkImage(name, map);
      const [isTable, target] = [given[name] !== map, runner.texture(name)];
      const { width, height, depth } = map.image;
      if (volume) device.draw(unstacked, { map, ...volume, width, height, depth }, target);
      else device.draw(resampled, { map, isTable, isTarget: map.isRenderTargetTexture }, target);
      given[name] = target;
    }
  };
}
