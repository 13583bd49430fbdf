/** A 2D canvas, drawn on by the user's JavaScript and with the pointer. */
import { button } from "../core/controls";
import { element } from "../core/dom";
import { watch } from "../core/kernel";
import { createTexture, pixels } from "../runner";
import { currentHost, type Host } from "./host";
import { commit, input } from "./inputs";
import { guarded, runSnippet } from "./snippet";
import { type Feed, Source } from "./source";

export class CanvasSource extends Source {
  override hint = "drag to draw";
  // Strokes have a layer of their own, so that an animation does not wipe them out.
  private readonly ink = layer();
  private readonly merged = layer();
  private page = layer();
  private update?: (time: number) => void;
  private building?: { key: string; done: Promise<void> };

  constructor(...args: ConstructorParameters<typeof Source>) {
    super(...args);
    this.model.on("change:_clears", () => this.clear());
  }

  async prepare(): Promise<Host> {
    const key = JSON.stringify([this.size, this.model.get("code")]);
    if (this.building?.key !== key) this.building = { key, done: this.build(key) };
    const { building } = this;
    await building.done;
    return building === this.building ? currentHost() : this.prepare();
  }

  feed({ gl, raw }: Host): Feed {
    const colour = raw(() => createTexture(gl, pixels(...this.size, "f1")));
    return {
      draw: (time) => {
        this.update?.(time);
        const { merged } = this;
        merged.reset();
        merged.fillStyle = this.model.get("background") ?? "transparent";
        merged.fillRect(0, 0, ...this.size);
        for (const { canvas } of [this.page, this.ink]) merged.drawImage(canvas, 0, 0);
        raw(() => {
          gl.bindTexture(gl.TEXTURE_2D, colour.handle);
          gl.pixelStorei(gl.UNPACK_FLIP_Y_WEBGL, true);
          gl.pixelStorei(gl.UNPACK_PREMULTIPLY_ALPHA_WEBGL, false);
          gl.texSubImage2D(gl.TEXTURE_2D, 0, 0, 0, gl.RGBA, gl.UNSIGNED_BYTE, merged.canvas);
          gl.pixelStorei(gl.UNPACK_FLIP_Y_WEBGL, false);
        });
        return { colour, encoded: true, alpha: "straight" };
      },
      dispose: () => gl.deleteTexture(colour.handle),
    };
  }

  override attach(surface: HTMLElement, signal: AbortSignal): HTMLElement[] {
    const { model, ink } = this;
    let last: [number, number] | undefined;
    const stroke = (event: PointerEvent) => {
      const box = surface.getBoundingClientRect();
      const x = ((event.clientX - box.left) / box.width) * this.size[0];
      const y = ((event.clientY - box.top) / box.height) * this.size[1];
      ink.strokeStyle = model.get("brush_color");
      ink.lineWidth = model.get("brush_size");
      ink.lineCap = "round";
      ink.beginPath();
      ink.moveTo(...(last ?? [x - 0.01, y])); // a line of no length would leave no dot
      ink.lineTo(x, y);
      ink.stroke();
      last = [x, y];
      this.changed();
    };
    const press = (event: PointerEvent) => {
      if (event.button !== 0) return;
      surface.setPointerCapture(event.pointerId);
      last = undefined;
      stroke(event);
    };
    const drag = (event: PointerEvent) =>
      surface.hasPointerCapture(event.pointerId) && stroke(event);
    surface.addEventListener("pointerdown", press, { signal });
    surface.addEventListener("pointermove", drag, { signal });
    surface.style.cursor = "crosshair";

    const colour = input("color", "brush colour", ({ value }) =>
      commit(model, "brush_color", value),
    );
    const size = input("range", "brush size", ({ value }) => commit(model, "brush_size", +value));
    Object.assign(size, { min: 1, max: 64 });
    const refresh = () => {
      ink.strokeStyle = model.get("brush_color"); // reading it back gives any CSS colour as hex
      if (/^#\w{6}$/.test(String(ink.strokeStyle))) colour.value = String(ink.strokeStyle);
      size.value = model.get("brush_size");
    };
    refresh();
    watch(model, ["brush_color", "brush_size"], refresh, signal);
    return [
      element("span", "control", element("span", "label", "brush"), colour, size),
      button("clear", "Rub out the strokes", () => this.clear()),
    ];
  }

  private clear(): void {
    this.ink.reset();
    this.changed();
  }

  private async build(key: string): Promise<void> {
    const [width, height] = this.size;
    const [ctx, code] = [layer(), this.model.get("code")];
    for (const { canvas } of [ctx, this.ink, this.merged]) {
      if (canvas.width !== width || canvas.height !== height) {
        Object.assign(canvas, { width, height });
      }
    }
    const { returned } = await runSnippet(code, { ctx, canvas: ctx.canvas, width, height });
    if (this.building?.key !== key) return;
    this.page = ctx;
    this.update = guarded(returned, code);
    this.animated = this.update !== undefined;
  }
}

function layer(): CanvasRenderingContext2D {
  return element("canvas", "").getContext("2d") as CanvasRenderingContext2D;
}
