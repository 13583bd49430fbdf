/** Textures in the formats that slots have: making them, and reading them back. */

type GL = WebGL2RenderingContext;
export type FormatCode = keyof typeof CODES;

export interface Format {
  width: number;
  height: number;
  layers: number;
  lanes: number;
  code: FormatCode; // a moderngl dtype
  layered: boolean;
}

export interface Texture extends Format {
  handle: WebGLTexture;
}

const CODES = {
  f4: { suffix: "32F", type: "FLOAT", array: Float32Array },
  f2: { suffix: "16F", type: "HALF_FLOAT", array: Uint16Array },
  f1: { suffix: "8", type: "UNSIGNED_BYTE", array: Uint8Array },
  i4: { suffix: "32I", type: "INT", array: Int32Array },
  u1: { suffix: "8UI", type: "UNSIGNED_BYTE", array: Uint8Array },
} as const;

/** For each format, the one way of reading it that WebGL2 always allows. */
const READS = {
  f4: ["RGBA", "FLOAT", Float32Array],
  f2: ["RGBA", "FLOAT", Float32Array],
  f1: ["RGBA", "UNSIGNED_BYTE", Uint8Array],
  i4: ["RGBA_INTEGER", "INT", Int32Array],
  u1: ["RGBA_INTEGER", "UNSIGNED_INT", Uint32Array],
} as const;

export function pixels(width: number, height: number, code: FormatCode = "f4"): Format {
  return { width, height, layers: 1, lanes: 4, code, layered: false };
}

/** The widest floats that the context can draw to. Asking for an extension also switches it on. */
export function floatTargets(gl: GL): "f4" | "f2" {
  if (gl.getExtension("EXT_color_buffer_float")) return "f4";
  if (gl.getExtension("EXT_color_buffer_half_float")) return "f2";
  checkContext(gl);
  throw new Error(
    "this device's WebGL2 cannot draw to float textures: it has neither EXT_color_buffer_float " +
      "nor EXT_color_buffer_half_float. Try another browser or device",
  );
}

/** The format, with half floats for float32 where only they can be drawn to, as on some phones. */
export function drawable(gl: GL, format: Format): Format {
  return format.code === "f4" ? { ...format, code: floatTargets(gl) } : format;
}

export function targetOf(gl: GL, format: Format): GLenum {
  return format.layered ? gl.TEXTURE_2D_ARRAY : gl.TEXTURE_2D;
}

/** A texture of zeros, or of `texels` laid out as (layers, height, width, lanes). It is left bound. */
export function createTexture(gl: GL, format: Format, texels?: ArrayBufferView): Texture {
  const { width, height, layers, lanes, code } = format;
  const { suffix, type, array } = CODES[code];
  const named = (name: string) => gl[name as keyof GL] as GLenum;
  const letters = "RGBA".slice(0, lanes);
  const target = targetOf(gl, format);
  const handle = gl.createTexture();
  gl.getError(); // an earlier error is the host's
  gl.bindTexture(target, handle);
  if (format.layered) gl.texStorage3D(target, 1, named(letters + suffix), width, height, layers);
  else gl.texStorage2D(target, 1, named(letters + suffix), width, height);
  gl.texParameteri(target, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
  gl.texParameteri(target, gl.TEXTURE_MAG_FILTER, gl.NEAREST);
  if (texels) {
    const bytes = new Uint8Array(texels.buffer, texels.byteOffset, texels.byteLength);
    const data = new array(bytes.slice().buffer); // a copy, since a message's buffer may be unaligned
    const order = named((lanes === 1 ? "RED" : letters) + (code[0] === "f" ? "" : "_INTEGER"));
    if (format.layered) {
      gl.texSubImage3D(target, 0, 0, 0, 0, width, height, layers, order, gl[type], data);
    } else gl.texSubImage2D(target, 0, 0, 0, width, height, order, gl[type], data);
  }
  if (gl.getError() !== gl.NO_ERROR) {
    gl.deleteTexture(handle);
    checkContext(gl);
    const limit = gl.getParameter(gl.MAX_TEXTURE_SIZE);
    throw new Error(
      `WebGL could not make a ${width}x${height} texture (its limit is ${limit} a side, ` +
        "memory allowing); use a smaller size",
    );
  }
  return { ...format, handle };
}

/** Four lanes for each texel of a rectangle of the bound framebuffer. */
export function readTexels(
  gl: GL,
  code: FormatCode,
  [x, y, width, height]: number[],
): Float32Array | Int32Array | Uint32Array | Uint8Array {
  const [order, type, array] = READS[code];
  const texels = new array(width * height * 4);
  gl.readPixels(x, y, width, height, gl[order], gl[type], texels);
  const error = gl.getError();
  checkContext(gl); // a lost context reads as zeros
  if (error !== gl.NO_ERROR) throw new Error(`WebGL error ${error} while drawing or reading back`);
  return texels;
}

export function checkContext(gl: GL): void {
  if (gl.isContextLost()) throw new Error("the WebGL context was lost; try again once it is back");
}
