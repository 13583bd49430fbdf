/**
 * Makes a vertex shader able to run as it did in the last frame. Each value that moves is renamed
 * to a variable, which `glabChoose` sets to this frame's value or to the last one's.
 */

const DECLARED = {
  mat4: "modelMatrix modelViewMatrix projectionMatrix viewMatrix",
  mat3: "normalMatrix",
  vec3: "cameraPosition",
};
const NUMBERS = "float|u?int|bool|[iub]?vec[234]|mat[234]";
const STRUCT = /\bstruct\s+(\w+)\s*{([^}]*)}/g;
const SWIZZLE = /^([xyzw]{1,4}|[rgba]{1,4})$/;
// A word, or else a declaration or a member, which is matched whole so that it is not renamed.
const GLSL_WORD = /\buniform\b[^;]*;|\bstruct\b[^}]*}|\.\s*\w+|\w+/g;
const IN_CHUNKS = /^(bindMatrix|morphTarget|displacement(Scale|Bias)$)/;
const OF_LIGHTS = /NUM_(DIR|POINT|SPOT|HEMI|RECT_AREA)_LIGHT/; // the sizes of three.js's own arrays

// Lists of numbers come in textures. Each has a flag, since most lists do not change.
const LISTS = /* glsl */ `
bool glabBefore;
uniform highp sampler2D glabBones, glabBatch, glabInstances, glabMorphs, glabPositions;
uniform bool glabBonesMove, glabBatchMove, glabInstancesMove, glabMorphsMove, glabPositionsMove;
vec4 glabTexel(highp sampler2D list, int i) {
  int width = textureSize(list, 0).x;
  return texelFetch(list, ivec2(i % width, i / width), 0);
}
float glabNumber(highp sampler2D list, int i) { return glabTexel(list, i / 4)[i % 4]; }
mat4 glabMatrix(highp sampler2D list, int i) {
  return mat4(glabTexel(list, 4 * i), glabTexel(list, 4 * i + 1),
              glabTexel(list, 4 * i + 2), glabTexel(list, 4 * i + 3));
}`;

const INSTANCED_MORPHS = /* glsl */ `$&
#ifdef USE_INSTANCING_MORPH
if (glabBefore && glabMorphsMove) {
  int first = gl_InstanceID * (MORPHTARGETS_COUNT + 1);
  morphTargetBaseInfluence = glabNumber(glabMorphs, first);
  for (int i = 0; i < MORPHTARGETS_COUNT; i++) morphTargetInfluences[i] = glabNumber(glabMorphs, first + i + 1);
}
#endif`;

// Matches the uniforms that can be copied: numbers, and structs that hold nothing else.
function uniformsIn(text: string): RegExp {
  let types = NUMBERS;
  const typed = () => `(?:(?:low|medium|high)p\\s+)?(${types})\\s+([^;]+);`;
  for (const [, name, members] of text.matchAll(STRUCT)) {
    if (new RegExp(`^(\\s*${typed()})+\\s*$`).test(members)) types += `|${name}`;
  }
  return new RegExp(`\\buniform\\s+${typed()}`, "g");
}

function movingIn(declarators: string): { name: string; size: string }[] {
  return declarators.split(",").flatMap((each) => {
    const [, name, size = ""] = each.match(/(\w+)\s*(\[.*\])?/) as string[];
    return IN_CHUNKS.test(name) || OF_LIGHTS.test(size) ? [] : [{ name, size }];
  });
}

export interface Motion {
  follows(uniform: string): boolean; // whether its value in the last frame can be had
  inFull(text: string): string; // with the chunks and the defines that three.js would add
}

/** Gives the new text, and the statements that run it for the last frame. */
export function withMotion(source: string, isRaw: boolean, { follows, inFull }: Motion) {
  const own = inFull(source.replace(/#include <morphinstance_vertex>/, INSTANCED_MORPHS));
  const [declarations, names] = [uniformsIn(own), new Set<string>()];
  // A macro named `x` would also rename the swizzle or the member in `p.x`.
  const macroFor = (name: string) =>
    SWIZZLE.test(name) || new RegExp(`\\.\\s*${name}\\b`).test(own) ? `glabOwn_${name}` : name;
  const renamed = (type: string, name: string, earlier: string, when = "glabBefore") => {
    names.add(name);
    return `
${type} glab_${name};
void glabChoose_${name}() { glab_${name} = ${name}; if (${when}) glab_${name} = ${earlier}; }
#define ${macroFor(name)} glab_${name}
`;
  };
  const uniform = (type: string, name: string) =>
    follows(name)
      ? `\nuniform ${type} glabThen_${name};${renamed(type, name, `glabThen_${name}`)}`
      : "";
  const attribute = (type: string, name: string, list: string, earlier: string) =>
    renamed(type, name, earlier, `glabBefore && ${list}Move`);
  const matrices = (get: string, list: string) =>
    `#define ${get}(i) (glabBefore && ${list}Move ? glabMatrix(${list}, int(i)) : ${get}(i))`;
  const given = (chunk: RegExp, condition: string, text: () => string) =>
    chunk.test(own) ? `\n#if ${condition}\n${text()}\n#endif\n` : "";

  const moving = [...own.matchAll(declarations)].flatMap(([, , list]) => movingIn(list));
  const followed = moving.map(({ name }) => name).filter(follows);
  const apart = own.replace(GLSL_WORD, (name) => (followed.includes(name) ? macroFor(name) : name));
  const itsOwn = apart.replace(declarations, (declaration, type: string, list: string) => {
    const twins = movingIn(list).map(({ name, size }) => uniform(type + size, name));
    return declaration + twins.join("");
  });
  const ofChunks = [
    given(/<skinning_pars_vertex>|mat4 getBoneMatrix/, "defined(USE_SKINNING)", () =>
      [uniform("mat4", "bindMatrixInverse"), matrices("getBoneMatrix", "glabBones")].join("\n"),
    ),
    given(/<batching_pars_vertex>|mat4 getBatchingMatrix/, "defined(USE_BATCHING)", () =>
      matrices("getBatchingMatrix", "glabBatch"),
    ),
    given(
      /<morphtarget_pars_vertex>|uniform float morphTargetInfluences/,
      "defined(USE_MORPHTARGETS) && !defined(USE_INSTANCING_MORPH)",
      () => `${uniform("float[morphTargetInfluences.length()]", "morphTargetInfluences")}
#ifdef MORPHTARGETS_COUNT${uniform("float", "morphTargetBaseInfluence")}\n#endif`,
    ),
    given(
      /<displacementmap_pars_vertex>|uniform float displacementScale/,
      "defined(USE_DISPLACEMENTMAP)",
      () => [uniform("float", "displacementScale"), uniform("float", "displacementBias")].join(""),
    ),
  ];
  const ofThree = () => [
    ...Object.entries(DECLARED).flatMap(([type, all]) =>
      all.split(" ").map((name) => uniform(type, name)),
    ),
    attribute("vec3", "position", "glabPositions", "glabTexel(glabPositions, gl_VertexID).xyz"),
    "#ifdef USE_INSTANCING",
    attribute(
      "mat4",
      "instanceMatrix",
      "glabInstances",
      "glabMatrix(glabInstances, gl_InstanceID)",
    ),
    "#endif",
  ];
  const body = itsOwn.replace(/void\s+\w*main\w*\s*\(/i, (main) => ofChunks.join("") + main);
  const text = [LISTS, ...(isRaw ? [] : ofThree()), body].join("\n");
  const choices = [...names].map(
    (name) => `#ifdef ${macroFor(name)}\nglabChoose_${name}();\n#endif`,
  );
  const choose = `void glabChoose(bool before) {\nglabBefore = before;\n${choices.join("\n")}\n}`;
  return [`${text}\n${choose}`, "glabChoose(true); glabMain();"];
}
