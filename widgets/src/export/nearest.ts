// Calls `draw`, which is to read `count` textures. A sampler object overrides their own settings,
// so that none of them filters, or compares depths.
export function withNearest<T>(gl: WebGL2RenderingContext, count: number, draw: () => T): T {
  const sampler = gl.createSampler();
  gl.samplerParameteri(sampler, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
  gl.samplerParameteri(sampler, gl.TEXTURE_MAG_FILTER, gl.NEAREST);
  for (let unit = 0; unit < count; unit++) gl.bindSampler(unit, sampler);
  try {
    return draw();
  } finally {
    gl.deleteSampler(sampler); // which unbinds it
  }
}
