/** Wraps a material's own shaders, so that they write surfaces in place of a colour. */
import { type Motion, withMotion } from "./motion";
import { lanesOf, type Packing } from "./packing";

/** What `onBeforeCompile` is given. Its `#include` lines have not been resolved yet. */
export interface Sources {
  vertexShader: string;
  fragmentShader: string;
  glslVersion?: string;
  defines?: Record<string, unknown>;
}

export interface Dialect {
  isRaw: boolean; // three.js declares nothing for it
  isLegacy: boolean; // r97, which has one output and converts no colours
  chunks: Record<string, string>; // `ShaderChunk`, to which an application may add its own
}

// Where three.js's chunks declare a value, and how to keep it once their block has run.
const KEPT: [RegExp, string][] = [
  [/<normal_fragment_begin>|float faceDirection =/, "glabNormal = normal;"],
  [/vec4 diffuseColor =/, "glabColor = diffuseColor.rgb;"],
  [/<roughnessmap_fragment>|float roughnessFactor =/, "glabRoughness = roughnessFactor;"],
  [/<metalnessmap_fragment>|float metalnessFactor =/, "glabMetalness = metalnessFactor;"],
];
const VALUES = {
  normal: "glabFinalNormal()",
  base_color: "glabColor",
  velocity: "glabVelocity()",
  mask: "glabChosen",
  roughness: "glabRoughness",
  metalness: "glabMetalness",
};
const VARYINGS = "varying highp vec4 glabFacing; varying highp vec3 glabSeen, glabNow, glabThen;";
const COMMENT = /\/\*[\s\S]*?\*\/|\/\/.*/g;
const OUTPUT = /(?:layout\s*\([^)]*\)\s*)?\bout\s+((?:\w+p\s+)?vec4\s+(\w+)\s*;)/g;

// A vertex shader that leaves a vertex where it is leaves its normal too.
const PLAIN_NORMAL = /* glsl */ `
  vec4 plain = vec4(position, 1.0);
  vec3 facing = normal;
  #ifdef USE_INSTANCING
  plain = instanceMatrix * plain;
  facing = transpose(inverse(mat3(instanceMatrix))) * facing;
  #endif
  #ifdef FLIP_SIDED
  facing = -facing;
  #endif
  plain = projectionMatrix * modelViewMatrix * plain;
  glabFacing = vec4(normalMatrix * facing, distance(plain, gl_Position) < 1e-4 * length(plain));`;

const FUNCTIONS = /* glsl */ `
// The normal that the material shades with, or else that of its vertices, or else of its triangle.
vec3 glabFinalNormal() {
  vec3 across = cross(normalize(dFdx(glabSeen)), normalize(dFdy(glabSeen)));
  vec3 facet = glabHasArea && length(across) > 0.0 ? across : vec3(0.0, 0.0, 1.0);
  vec3 facing = glabFacing.w > 0.999 ? glabFacing.xyz : vec3(0.0);
  #ifdef FLAT_SHADED
  facing = vec3(0.0);
  #elif defined(DOUBLE_SIDED)
  facing *= gl_FrontFacing ? 1.0 : -1.0;
  #endif
  return normalize(length(glabNormal) > 0.5 ? glabNormal : length(facing) > 0.0 ? facing : facet);
}
vec2 glabVelocity() {
  vec2 moved = (glabNow.xy / glabNow.z - glabThen.xy / glabThen.z) * glabSize / 2.0;
  return glabThen.z > 0.0 ? vec2(-moved.y, moved.x) : vec2(0.0);  // or it was behind the camera
}`;

const DECODE = /* glsl */ `
  vec3 curve = pow((max(glabColor, 0.0) + 0.055) / 1.055, vec3(2.4));
  glabColor = mix(glabColor / 12.92, curve, greaterThan(glabColor, vec3(0.04045)));`;

/** `follows` is asked of each uniform whether its value in the last frame can be had. */
export function rewrite(
  sources: Sources,
  packing: Packing,
  dialect: Dialect,
  follows: (uniform: string) => boolean,
): void {
  const [vertex, fragment] = [sources.vertexShader, sources.fragmentShader].map((text) => {
    const bare = text.replace(COMMENT, " ");
    return dialect.isRaw ? bare.replace(/#extension.*/g, "") : bare; // which GLSL 3 has built in
  });
  const inFull = (text: string) => redefined(sources.defines) + included(text, dialect.chunks);
  const moves = packing.flat().includes("velocity");
  sources.glslVersion = "300 es";
  sources.vertexShader = wrapVertex(vertex, dialect, moves ? { follows, inFull } : undefined);
  sources.fragmentShader = wrapFragment(fragment, packing, dialect);
}

function included(text: string, chunks: Dialect["chunks"]): string {
  return text.replace(/^[ \t]*#include +<([\w./]+)>/gm, (line, name: string) =>
    name in chunks ? included(chunks[name].replace(COMMENT, " "), chunks) : line,
  );
}

function redefined(defines: Sources["defines"]): string {
  const texts = Object.entries(defines ?? {}).filter(([, value]) => typeof value === "string");
  return texts
    .map(([head, text]) => `#undef ${head.split("(")[0]}\n#define ${head} ${text}\n`)
    .join("");
}

function wrapVertex(own: string, dialect: Dialect, motion?: Motion) {
  // An unlit material works out its normals only for an environment map.
  const lit = own.replace(/#if.*USE_ENVMAP.*(?=\s*#include <beginnormal_vertex>)/, "#if 1");
  const kept = atEndOfBlock(
    lit,
    /<defaultnormal_vertex>/,
    "glabFacing = vec4(transformedNormal, 1.0);",
  );
  const [text, before] = motion ? withMotion(kept, dialect.isRaw, motion) : [kept, ""];
  return `${heading(dialect, "#define attribute in\n#define varying out")}
uniform mat4 glabUnproject;
#define main glabMain
${text}
#undef main
void main() {
  glabFacing = vec4(0.0);
  ${before}
  glabThen = gl_Position.xyw;
  ${before && "glabChoose(false);"}
  glabMain();
  glabNow = gl_Position.xyw;
  glabSeen = (glabUnproject * gl_Position).xyz;
  ${kept === lit && !dialect.isRaw ? PLAIN_NORMAL : ""}
}`;
}

function wrapFragment(own: string, packing: Packing, dialect: Dialect): string {
  const hasOutput = dialect.isLegacy && !dialect.isRaw; // three.js has declared it
  const colour = [...own.matchAll(OUTPUT)][0]?.[2];
  const text = KEPT.reduce((so, each) => atEndOfBlock(so, ...each), own.replace(OUTPUT, "$1"));
  const outputs = packing.map((_, k) => `layout(location = ${k}) out vec4 glabOutput${k};`);
  const stores = packing.map((surfaces, k) => {
    const values = [...surfaces.map((name) => VALUES[name]), "0.0", "0.0", "0.0"];
    const lanes = values.slice(0, surfaces.length + 4 - lanesOf(surfaces));
    return `${hasOutput ? "gl_FragColor" : `glabOutput${k}`} = vec4(${lanes.join(", ")});`;
  });
  return `${heading(dialect, "#define varying in")}
${colour || hasOutput ? "" : "highp vec4 pc_fragColor;\n#define gl_FragColor pc_fragColor"}
highp vec3 glabNormal = vec3(0.0), glabColor = vec3(0.0);
highp float glabRoughness = 1.0, glabMetalness = 0.0;
#define main glabMain
${text}
#undef main
precision highp float;
uniform bool glabHasArea;
uniform float glabChosen, glabCutoff;
uniform vec2 glabSize;
${hasOutput ? "" : outputs.join("\n")}
${FUNCTIONS}
void main() {
  glabMain();
  vec4 drawn = ${colour ?? "gl_FragColor"};
  ${text.includes("glabColor") ? "" : "glabColor = drawn.rgb;"}
  ${dialect.isLegacy ? DECODE : ""}
  ${stores.join("\n  ")}
  if (drawn.a <= glabCutoff) discard;
}`;
}

// A raw shader may be in GLSL 1, which has only one output.
function heading({ isRaw, isLegacy }: Dialect, keywords: string): string {
  if (!isRaw) return VARYINGS;
  const functions = "#define texture2D texture\n#define textureCube texture";
  return `${isLegacy ? "#version 300 es\n" : ""}${keywords}\n${functions}\n${VARYINGS}`;
}

// Puts a statement at the end of the block in which `marker` is found, if there is one.
function atEndOfBlock(text: string, marker: RegExp, statement: string): string {
  for (let at = text.search(marker), depth = 0; at >= 0 && at < text.length; at++) {
    depth += Number(text[at] === "{") - Number(text[at] === "}");
    if (depth < 0) return `${text.slice(0, at)}\n${statement}\n${text.slice(at)}`;
  }
  return text;
}
