// Exponentials, logarithms and powers. GLSL's own are too rough near 0 and 1, and are undefined
// outside their domains, so these use series after an exact range reduction.

// In two steps, since 2^n itself may not fit a float.
float times_two_to(float a, int n) {
    int first = n >> 1;
    return a * intBitsToFloat((first + 127) << 23) * intBitsToFloat((n - first + 127) << 23);
}

// e^r - 1 for |r| <= 0.35.
float exp_series(float r) {
    float tail = 1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0 + r * (1.0 / 5040.0)));
    return r + r * r * (0.5 + r * (1.0 / 6.0 + r * tail));
}

// (q, n) with e^a = (1 + q) * 2^n. ln 2 is in two parts, so that n times the first is exact.
vec2 exp_parts(float a) {
    a = clamp(a, -110.0, 90.0);
    float n = floor(a * 1.44269504 + 0.5);
    return vec2(exp_series((a - n * 0.693145751953125) - n * 1.42860682e-6), n);
}

float np_exp(float a) {
    vec2 e = exp_parts(a);
    return is_nan(a) ? a : times_two_to(1.0 + e.x, int(e.y));
}

float np_expm1(float a) {
    vec2 e = exp_parts(a);
    return is_nan(a) || a == 0.0 ? a : e.y == 0.0 ? e.x : times_two_to(1.0 + e.x, int(e.y)) - 1.0;
}

float np_sinh(float a) {
    if (abs(a) > 20.0) {
        float root = np_exp(0.5 * abs(a));  // e^a overflows a little before sinh does
        return np_copysign(0.5 * root * root, a);
    }
    float t = np_expm1(abs(a));
    return np_copysign(0.5 * (t + t / (t + 1.0)), a);
}

float np_cosh(float a) {
    float root = np_exp(0.5 * abs(a));
    return 0.5 * root * root + 0.5 / (root * root);
}

float np_tanh(float a) {
    vec2 e = exp_parts(2.0 * min(abs(a), 10.0));
    float scale = intBitsToFloat((int(e.y) + 127) << 23);
    float t = e.x * scale + (scale - 1.0);  // e^(2a) - 1
    return is_nan(a) ? a : np_copysign(t / (t + 2.0), a);
}

// (m, n) with a = m * 2^n and 0.707 <= m < 1.415, for a positive a, subnormal or not.
vec2 mantissa_and_exponent(float a) {
    int bits = floatBitsToInt(a);
    bool subnormal = bits < 0x800000;
    if (subnormal) bits = floatBitsToInt(float(bits));
    int n = (bits - 0x3f3504f3) >> 23;
    return vec2(intBitsToFloat(bits - (n << 23)), float(subnormal ? n - 149 : n));
}

// atanh(s) - s for |s| <= 0.18. It gives logarithms: ln m = 2 atanh((m - 1) / (m + 1)).
float atanh_tail(float s) {
    float z = s * s;
    return s * z * (1.0 / 3.0 + z * (1.0 / 5.0 + z * (1.0 / 7.0 + z * (1.0 / 9.0 + z * (1.0 / 11.0)))));
}

// The logarithm to the base in which 2 and e have the logarithms given.
float logarithm(float a, float of_two, float of_e) {
    if ((floatBitsToInt(a) & 0x7fffffff) == 0) return -inf();
    if (is_negative(a)) return nan();
    vec2 parts = mantissa_and_exponent(a);
    float s = (parts.x - 1.0) / (parts.x + 1.0);
    return is_finite(a) ? parts.y * of_two + 2.0 * of_e * (s + atanh_tail(s)) : a;
}

float np_log(float a) { return logarithm(a, 0.693147181, 1.0); }

float np_log2(float a) { return logarithm(a, 1.0, 1.44269504); }

float np_log10(float a) { return logarithm(a, 0.301029996, 0.434294482); }

float np_log1p(float a) {
    float s = a / (2.0 + a);
    return abs(a) < 1e-10 ? a : abs(a) < 0.3 ? 2.0 * (s + atanh_tail(s)) : np_log(1.0 + a);
}

float np_logaddexp(float a, float b) {
    if (a == b) return a + 0.693147181;
    return (a > b ? a : b) + np_log1p(np_exp(-abs(a - b)));
}

float np_sqrt(float a) { return a < 0.0 ? nan() : sqrt(a); }

float np_hypot(float a, float b) {
    if (abs(a) == inf() || abs(b) == inf()) return inf();
    if (is_nan(a) || is_nan(b)) return nan();
    float large = max(abs(a), abs(b)), ratio = min(abs(a), abs(b)) / large;
    return large == 0.0 ? 0.0 : large * sqrt(1.0 + ratio * ratio);
}

float np_asinh(float a) {
    float t = abs(a);
    float moderate = np_log1p(t + t * t / (1.0 + sqrt(1.0 + t * t)));
    return np_copysign(t > 1e9 ? np_log(t) + 0.693147181 : moderate, a);
}

float np_acosh(float a) {
    float t = a - 1.0;
    return a < 1.0 ? nan() : a > 1e9 ? np_log(a) + 0.693147181 : np_log1p(t + sqrt(t * (t + 2.0)));
}

float np_atanh(float a) {
    float t = abs(a);
    return t > 1.0 ? nan() : np_copysign(0.5 * np_log1p(2.0 * t / (1.0 - t)), a);
}

// The first 12 bits of a float. The product of two such is exact.
float head(float a) { return uintBitsToFloat(floatBitsToUint(a) & 0xfffff000u); }

// a^b = 2^(b log2 a), for a finite a > 0. The exponent needs more bits than one float has.
float positive_power(float a, float b) {
    vec2 parts = mantissa_and_exponent(a);
    float m = parts.x, s = (m - 1.0) / (m + 1.0), s_head = head(s), below = head(m + 1.0);
    float s_rest = ((m - 1.0 - s_head * below) - s_head * (m - (below - 1.0))) / (m + 1.0);
    float large = 2.884765625 * s_head;  // 2 / ln 2 is 2.884765625 + 6.24456778e-4
    float small = 6.24456778e-4 * s_head + 2.88539008 * (s_rest + atanh_tail(s));
    float log_head = head(parts.y + large + small);
    float log_rest = ((parts.y - log_head) + large) + small;
    if (abs(b * log_head) > 200.0) return b * log_head > 0.0 ? inf() : 0.0;
    float exact = head(b) * log_head, rest = (b - head(b)) * log_head + b * log_rest;
    float n = floor(exact + rest + 0.5);
    return times_two_to(1.0 + exp_series(((exact - n) + rest) * 0.693147181), int(n));
}

// By multiplying, so that 3^2 is exactly 9. For 0 <= n < 16.
float small_power(float a, int n) {
    float a2 = a * a, a4 = a2 * a2;
    return ((n & 1) != 0 ? a : 1.0) * ((n & 2) != 0 ? a2 : 1.0)
        * ((n & 4) != 0 ? a4 : 1.0) * ((n & 8) != 0 ? a4 * a4 : 1.0);
}

float np_pow(float a, float b) {
    if (b == 0.0 || a == 1.0) return 1.0;
    if (is_nan(a) || is_nan(b)) return nan();
    bool whole = floor(b) == b, odd = whole && floor(0.5 * b) != 0.5 * b;
    if (whole && b > 0.0 && b < 16.0) return small_power(a, int(b));
    if (a < 0.0 && is_finite(a) && !whole) return nan();
    float t = abs(a), result = (t > 1.0) == (b > 0.0) ? inf() : 0.0;
    if (t == 1.0) result = 1.0;
    else if (t != 0.0 && is_finite(t) && is_finite(b)) result = positive_power(t, b);
    return odd ? np_copysign(result, a) : result;
}
