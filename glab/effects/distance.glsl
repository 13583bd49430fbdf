// A depth buffer as the distance in front of the camera, in the scene's units.
uniform sampler2D map;
uniform float width, height, near, far;
uniform int projection;  // 0 orthographic, 1 perspective or 2 logarithmic
uniform int reversed;
out vec4 result;
void main() {
    float d = texture(map, gl_FragCoord.xy / vec2(width, height)).r;
    vec2 t = reversed == 1 ? vec2(d, 1.0 - d) : vec2(1.0 - d, d);
    result = vec4(projection == 0 ? t.x * near + t.y * far
                : projection == 1 ? near * far / (t.x * far + t.y * near)
                : exp2(d * log2(far + 1.0)) - 1.0);
}
