import type { Pass } from "../runner/program";
import type { Step } from "../runner/runner";
import type { ThreeDevice } from "./device";
import { withNearest } from "./nearest";

// A pass that reads the frame's texels through a sampler, which must not filter them.
export function unfiltered(samplers: number, pass: Pass): Step {
  return (runner, given) => {
    const gl = (runner.device as unknown as ThreeDevice).renderer.getContext();
    withNearest(gl as WebGL2RenderingContext, samplers, () => runner.run(given, [pass]));
  };
}
