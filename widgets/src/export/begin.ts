import type { Size } from "../runner/program";
import { type Device, type Given, type Program, Runner } from "../runner/runner";
import type { Settings } from "./supplier";

/** A pass or a node. It keeps a program for the frame's size, and counts the frames drawn with it. */
interface Owner<Format extends Size, Texture> extends Pick<Settings, "uniforms"> {
  _device: Device<Format, Texture>;
  _program?: Program<Format>;
  _runner?: Runner<Format, Texture>;
  _count: number;
}

/** What every host's frame starts with. A new size starts afresh. */
export function beginFrame<Format extends Size, Texture>(
  owner: Owner<Format, Texture>,
  programFor: (width: number, height: number) => Program<Format>,
  $frame: NoInfer<Texture>,
  width: number,
  height: number,
) {
  const size = owner._program?.textures.$result;
  if (size?.width !== width || size.height !== height) {
    owner._program = programFor(width, height);
    owner._runner?.dispose();
    owner._runner = new Runner(owner._device, owner._program);
    owner._count = 0;
  }
  const { _runner: runner, _count: count, uniforms } = owner as Required<typeof owner>;
  const given: Given<Texture> = { $frame };
  for (const name in uniforms) given[name] = uniforms[name].value;
  return { runner, runners: [runner], run: runner.run.bind(runner), given, width, height, count };
}
