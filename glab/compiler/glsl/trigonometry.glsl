// Trigonometry. GLSL's own is accurate to about 1e-4 on some drivers, and only for small angles.

// The high 32 bits of a 64-bit product.
uint high_product(uint m, uint w) {
    uint low = (m & 0xffffu) * (w & 0xffffu);
    uint middle = (m & 0xffffu) * (w >> 16) + (low >> 16);
    return (m >> 16) * (w >> 16) + (middle >> 16) + (((middle & 0xffffu) + (m >> 16) * (w & 0xffffu)) >> 16);
}

// 96 bits of 2 / pi, starting `first` - 32 bits after the point.
uvec3 two_over_pi(int first) {
    uvec4 words = uvec4(0u, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u);
    if (first >= 32) words = uvec4(words.yzw, 0xf534ddc0u);
    if (first >= 64) words = uvec4(words.yzw, 0xdb629599u);
    if (first >= 96) words = uvec4(words.yzw, 0x3c439041u);
    if (first >= 128) words = uvec4(words.yzw, 0xfe5163abu);
    return (words.xyz << (first & 31)) | ((words.yzw >> 1) >> (31 - (first & 31)));
}

// (sine, cosine) of |a|. Quarter turns are taken off in integers (Payne and Hanek's method), so an
// angle of any size keeps its precision.
vec2 sine_and_cosine(float a) {
    uint bits = magnitude_bits(a), m = (bits & 0x7fffffu) | 0x800000u;
    uvec3 w = two_over_pi(max(int(bits >> 23) - 120, 0));
    uint low = m * w.y + high_product(m, w.z);
    uint turns = m * w.x + high_product(m, w.y) + uint(low < m * w.y);
    uint quadrant = (turns + 0x20000000u) >> 30;
    float r = (float(int(turns - (quadrant << 30))) + float(low >> 8) / 16777216.0) * 1.46291808e-9;
    if (abs(a) < 0.78) {
        r = abs(a);
        quadrant = 0u;
    }
    float z = r * r;
    float s = r + r * z * (-1.0 / 6.0 + z * (1.0 / 120.0 + z * (-1.0 / 5040.0 + z * (1.0 / 362880.0))));
    float c = 1.0 + z * (-0.5 + z * (1.0 / 24.0 + z * (-1.0 / 720.0 + z * (1.0 / 40320.0 - z / 3628800.0))));
    vec2 turned = vec2(s, c);
    if ((quadrant & 1u) != 0u) turned = vec2(c, -s);
    if ((quadrant & 2u) != 0u) turned = -turned;
    if (!is_finite(a)) turned = vec2(nan());
    return turned;
}

float np_sin(float a) { return sine_and_cosine(a).x * np_copysign(1.0, a); }

float np_cos(float a) { return sine_and_cosine(a).y; }

float np_tan(float a) {
    vec2 both = sine_and_cosine(a);
    return both.x / both.y * np_copysign(1.0, a);
}

// For 0 <= t <= 1.
float small_atan(float t) {
    bool shifted = t > 0.414213562;
    float s = (t - float(shifted)) / ((shifted ? t : 0.0) + 1.0), z = s * s;
    float tail = 1.0 / 9.0 + z * (-1.0 / 11.0 + z * (1.0 / 13.0 + z * (-1.0 / 15.0 + z * (1.0 / 17.0))));
    float angle = s + s * z * (-1.0 / 3.0 + z * (1.0 / 5.0 + z * (-1.0 / 7.0 + z * tail)));
    return angle + (shifted ? 0.785398163 : 0.0);
}

float np_atan2(float y, float x) {
    float small = min(abs(y), abs(x)), large = max(abs(y), abs(x)), ratio = small / large;
    if (small == large) ratio = float(small != 0.0);  // two zeros or two infinities
    float angle = small_atan(ratio);
    if (abs(y) > abs(x)) angle = 1.57079633 - angle;
    if (is_negative(x)) angle = 3.14159265 - angle;
    if (is_nan(y) || is_nan(x)) angle = nan();
    return np_copysign(angle, y);
}

float np_atan(float a) { return np_atan2(a, 1.0); }

float np_asin(float a) { return np_atan2(a, np_sqrt((1.0 - a) * (1.0 + a))); }

float np_acos(float a) { return np_atan2(np_sqrt((1.0 - a) * (1.0 + a)), a); }
