/** Answers the kernel's requests for frames, whether or not anything is displayed. */
import type { AnyModel } from "@anywidget/types";
import { stayInTouch } from "../core/kernel";
import { type Effect, type Part, Pipeline } from "./pipeline";
import { playerOf } from "./player";
import type { Model } from "./source";

const CHUNK = 4 << 20; // a message of over 10 MiB drops the websocket, with no error

interface Request {
  widget: string;
  settle: string[]; // widgets whose latest changes the frame must show
  width: number;
  height: number;
  time: number | null;
  effect: Effect | null; // compiled for this size, if it is not the widget's own
  reads: { part: Part; form: "stored" | "linear" | "seen"; lanes: number[] }[];
}

/** Requests are state and not messages, so those made before this code was loaded are not lost. */
export function serve(model: AnyModel, signal: AbortSignal): void {
  const page = Math.random().toString(36).slice(2); // every tab on the kernel answers
  let seen = new Set<string>();
  const answer = async (id: string, request: Request) => {
    const send = (content: object, ...buffers: ArrayBuffer[]) =>
      model.send({ request: id, page, ...content }, undefined, buffers);
    try {
      send({ started: true });
      const { data, ...about } = await fulfil(model, request);
      const total = data.byteLength;
      for (let offset = 0; offset < total; offset += CHUNK) {
        send({ about, offset, total }, data.slice(offset, offset + CHUNK));
      }
    } catch (error) {
      send({ error: error instanceof Error ? error.message : String(error) });
    }
  };
  const look = () => {
    const requests: Record<string, Request> = model.get("_requests");
    for (const id in requests) if (!seen.has(id)) answer(id, requests[id]);
    seen = new Set(Object.keys(requests));
  };
  model.on("change:_requests", look);
  signal.addEventListener("abort", () => model.off("change:_requests", look));
  look();
}

async function fulfil({ widget_manager: manager }: AnyModel, request: Request) {
  for (const id of request.settle) {
    const model = (await manager.get_model(id)) as Model & { initPromise?: Promise<void> };
    await model.initPromise; // pythreejs makes its objects asynchronously
    if (model.get("_key")) await stayInTouch(model); // it is one of glab's
    await model.state_change;
  }
  const player = await playerOf((await manager.get_model(request.widget)) as Model);
  const { width, height, reads } = request;
  const { source, model } = player;
  const own = String([width, height]) === String(source.size);
  const pipeline = own
    ? await player.ready()
    : new Pipeline(await source.prepare(), source, width, height);
  try {
    if (!own) pipeline.load(request.effect ?? undefined);
    const before = source.time;
    const time = request.time ?? before;
    if (request.time !== null || !source.playing) await source.seek(time);
    const values = model.get("values");
    pipeline.draw(time, values);
    if (request.time !== null) await source.seek(before);
    const lanes = reads.reduce((count, read) => count + read.lanes.length, 0);
    const data = new Float32Array(width * height * lanes);
    let at = 0;
    for (const { part, form, lanes } of reads) {
      const texels = pipeline.read(part, form);
      for (let i = 0; i < texels.length; i += 4) {
        for (const lane of lanes) data[at++] = texels[i + lane];
      }
    }
    return { data: data.buffer, time, values };
  } finally {
    if (own) player.wake(request.time !== null);
    else pipeline.dispose();
  }
}
